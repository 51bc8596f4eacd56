//! Where an object or a text appears: in other resources, and in the tenant's log.

use crate::inspect::{Finding, Inspector, Managed, Target, mentions};
use crate::tenant::Tenant;
use crate::value::{Mask, Maskable, Path, Value, collect_texts};

/// A resource that holds an object's ID.
#[derive(Debug, Clone)]
pub struct Use {
    pub target: Target,
    pub path: Path,
}

/// What to ask a tenant's log about. The IDs are not masked.
pub struct LogSubject<'f> {
    pub tenant: &'f Tenant,
    pub id: &'f str,
    pub environment: Option<&'f str>,
}

impl Maskable for Use {
    fn hide_secrets(&mut self, mask: &Mask) {
        self.path.hide_secrets(mask);
    }
}

/// The resources that refer to an object.
pub fn uses(inspector: Inspector, finding: &Finding) -> Vec<Use> {
    let Some((reader, locator)) = inspector.locate(finding) else { return Vec::new() };
    let used_type = reader.resource_type;
    let (true, Some(id)) = (used_type.has_own_id(), locator.get(&used_type.identity.attribute)) else {
        return Vec::new();
    };
    let mut uses = Vec::new();
    for user in inspector.inventory.managed().filter(|managed| managed.resource().may_mention(id)) {
        let Some((user_type, _)) = user.known().filter(|(_, tenant)| *tenant == reader.tenant) else { continue };
        for mention in mentions(user_type, user.resource().attributes()) {
            if mention.id == id && used_type.is_one_of(mention.targets) {
                uses.push(Use { target: user.target(), path: mention.path });
            }
        }
    }
    uses
}

/// The resources that show this text in their attributes. Secrets are not searched, or a search could guess them.
pub fn holding(inspector: Inspector, text: &str) -> Vec<Target> {
    let holds = |value: &Value| {
        let mut texts = Vec::new();
        collect_texts(value, &mut texts);
        texts.iter().any(|stored| stored.contains(text))
    };
    let shows = |managed: &Managed| {
        let stored = managed.resource().attributes();
        holds(stored) && holds(&inspector.mask(*managed, &[]).hide(&Path::default(), stored))
    };
    inspector
        .inventory
        .managed()
        .filter(|managed| managed.resource().may_mention(text))
        .filter(shows)
        .map(Managed::target)
        .collect()
}

/// A setting has no ID of its own, so the log is asked about its parent.
pub fn log_subject<'f>(inspector: Inspector<'f>, finding: &'f Finding) -> Option<LogSubject<'f>> {
    let (reader, locator) = inspector.locate(finding)?;
    let (resource_type, tenant) = (reader.resource_type, reader.tenant);
    let names = [&resource_type.identity.attribute].into_iter().chain(&resource_type.parent);
    let stored_id = || inspector.managed(finding)?.resource().id();
    let id = names.filter_map(|name| locator.get(name)).next().or_else(stored_id)?;
    Some(LogSubject { tenant, id, environment: resource_type.container_attribute().and_then(|name| locator.get(name)) })
}
