//! Finds the IDs in a resource's attributes, and looks up the object behind each, which may have been deleted.

use std::collections::{BTreeMap, HashSet};

use super::{Examined, Finding, Inspector, Managed, Target, Warning, WarningKind};
use crate::catalog::{self, Locator, ResourceType};
use crate::state::Dialect;
use crate::tenant::{Halt, Tenant, gather};
use crate::value::{Masked, Path, Value};

/// Each lookup can cost a request, so one resource gets no more than this many.
const MOST_LOOKUPS: usize = 200;

/// An ID in a resource's attributes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mention {
    pub path: Path,
    pub id: String,
    pub targets: &'static [String],
    /// The ID is one word of a longer text.
    pub is_within: bool,
}

/// What an ID names.
#[derive(Debug, Clone)]
pub enum Reference {
    Managed {
        target: Target,
        name: Masked<Option<String>>,
    },
    Unmanaged(Box<Finding>),
    Dead,
    /// It could not be looked up.
    Unknown,
}

impl Reference {
    pub fn is_dead(&self) -> bool {
        matches!(self, Self::Dead)
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Managed { target, name } => name.as_deref().or(Some(&target.address)),
            Self::Unmanaged(finding) => finding.label.as_deref(),
            Self::Dead => Some("deleted"),
            Self::Unknown => None,
        }
    }
}

/// Every ID that the catalog says these attributes hold.
pub fn mentions(resource_type: &'static ResourceType, attributes: &Value) -> Vec<Mention> {
    let mut found = Vec::new();
    resource_type.attributes.visit(attributes, |path, attribute, value| {
        let Some(text) = value.as_str().filter(|text| !text.is_empty() && !attribute.refers_to.is_empty()) else {
            return;
        };
        let mention = |id: &str| Mention {
            path: path.clone(),
            id: id.to_owned(),
            targets: &attribute.refers_to,
            is_within: attribute.ref_within,
        };
        if attribute.ref_within {
            found.extend(catalog::ids_within(resource_type.service, text).map(mention));
        } else {
            found.push(mention(text));
        }
    });
    found
}

impl<'a> Inspector<'a> {
    /// What each ID names, up to a limit.
    fn look_up_all(
        &self,
        managed: Managed<'a>,
        mentions: impl Iterator<Item = Mention>,
    ) -> Result<Vec<(Mention, Reference)>, Halt> {
        let mut seen = HashSet::new();
        let distinct = mentions.filter(|mention| seen.insert((mention.id.clone(), mention.targets))).take(MOST_LOOKUPS);
        gather(
            distinct.map(|mention| self.look_up(managed, mention.targets, &mention.id).map(|found| (mention, found))),
        )
    }

    /// Warnings about references to deleted objects, and the names of the IDs in its changes. Nothing is masked yet.
    pub(super) fn follow_references(
        &self,
        managed: Managed<'a>,
        examined: &Examined,
    ) -> Result<(Vec<Warning>, BTreeMap<String, String>), Halt> {
        let Some((resource_type, _)) = managed.known() else { return Ok(Default::default()) };
        let drift = examined.comparison.changes.iter().filter(|change| change.is_drift());
        let mut changed = Vec::new();
        drift
            .flat_map(|change| [&change.left, &change.right])
            .for_each(|value| crate::value::collect_texts(value, &mut changed));
        let within = changed.iter().flat_map(|text| catalog::ids_within(resource_type.service, text));
        let changed: HashSet<&str> = changed.iter().map(String::as_str).chain(within).collect();
        let is_changed = |mention: &Mention| changed.contains(mention.id.as_str());
        // Reading the object has just shown that its parent and its members exist, so they cannot be dead.
        let may_be_dead = |mention: &Mention| {
            !resource_type.is_aggregate() && !resource_type.locating.iter().any(|name| name == mention.path.attribute())
        };
        let stored = mentions(resource_type, managed.resource().attributes()).into_iter().filter(is_changed);
        let live = mentions(resource_type, &examined.live)
            .into_iter()
            .filter(|mention| is_changed(mention) || may_be_dead(mention));
        let live: Vec<Mention> = live.collect();
        let is_live: HashSet<String> = live.iter().map(|mention| mention.id.clone()).collect();
        let found = self.look_up_all(managed, live.into_iter().chain(stored))?;
        let warning = |(mention, _): &(Mention, Reference)| Warning {
            kind: WarningKind::DeadReference,
            message: format!("{} names {}, which no longer exists.", mention.path, mention.id),
        };
        let dead = found
            .iter()
            .filter(|(mention, found)| found.is_dead() && is_live.contains(&mention.id))
            .map(warning)
            .collect();
        let named = found.iter().filter(|(mention, _)| is_changed(mention));
        Ok((dead, named.filter_map(|(mention, found)| Some((mention.id.clone(), found.name()?.to_owned()))).collect()))
    }

    /// A lookup only adds a name or a warning, so its failure does not make the resource unreadable.
    pub fn look_up(&self, managed: Managed<'a>, targets: &[String], id: &str) -> Result<Reference, Halt> {
        match self.try_look_up(managed, targets, id) {
            Err(Halt::Unreadable(_)) => Ok(Reference::Unknown),
            other => other,
        }
    }

    fn try_look_up(&self, managed: Managed<'a>, targets: &[String], id: &str) -> Result<Reference, Halt> {
        let (own, locator) = self.reader_of(managed)?;
        match self.inventory.target(own.tenant, targets, id) {
            Some(target) if self.is_gone(target)? => Ok(Reference::Dead),
            Some(target) => Ok(self.reference_to(target)),
            None => self.look_up_unmanaged((own.tenant, managed.dialect(), locator), targets, id),
        }
    }

    pub fn reference_to(&self, managed: Managed) -> Reference {
        let name = managed.known().and_then(|(resource_type, _)| resource_type.label(managed.resource().attributes()));
        Reference::Managed { target: managed.target(), name: self.secrets.mask(name) }
    }

    /// Looks in the tenant for an ID that no state holds. The referring object's `locator` supplies any parent.
    pub fn look_up_unmanaged(
        &self,
        (tenant, dialect, locator): (&Tenant, Dialect, &Locator),
        targets: &[String],
        id: &str,
    ) -> Result<Reference, Halt> {
        if !catalog::looks_like_id(tenant.service, id) {
            return Ok(Reference::Unknown);
        }
        let types = catalog::types(tenant.service, dialect);
        let types: Vec<_> = types.filter(|found| found.is_one_of(targets) && found.has_own_id()).collect();
        let (mut tried, mut verdict) = (HashSet::new(), Reference::Unknown);
        for resource_type in types.iter().copied().filter(|found| tried.insert(&found.object)) {
            let attributes = locator.clone().with(&resource_type.identity.attribute, id).to_attributes();
            let Ok(place) = resource_type.locate(&attributes) else { return Ok(Reference::Unknown) };
            let Some(object) = self.reader(resource_type, tenant).object(&place)? else {
                verdict = Reference::Dead;
                continue;
            };
            // Several types can share an endpoint, as Okta's apps do. Prefer one that is searched for.
            let alike = types.iter().copied().filter(|other| other.object == resource_type.object);
            let fitting = alike.filter(|other| self.reader(other, tenant).is_of_type(&object.body));
            let reader = self.reader(
                fitting.min_by_key(|other| other.why_not_searched().is_some()).unwrap_or(resource_type),
                tenant,
            );
            return Ok(Reference::Unmanaged(Box::new(self.unmanaged_finding(&reader, dialect, &object, None)?)));
        }
        Ok(verdict)
    }
}
