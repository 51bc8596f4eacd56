//! The tenant's log, with each change linked to the resource or the object that it concerns.

use super::guide::Guide;
use super::{Event, Origin, Page, Row, Topic, View, in_own_names, relations};
use crate::inspect::{Inspector, Managed};
use crate::value::Masked;

/// One event of the log. The IDs are not masked.
pub struct LoggedChange {
    pub event: Event,
    pub targets: Vec<LoggedTarget>,
}

pub struct LoggedTarget {
    pub id: String,
    /// What the log calls this sort of object.
    pub kind: String,
    pub name: String,
}

/// This reads nothing: an object that no state holds is looked up only when its row is opened.
pub fn timeline(inspector: Inspector, scope: &Origin, changes: Vec<LoggedChange>, remark: String) -> Masked<Page> {
    let rows = changes.into_iter().map(|change| row(inspector, scope, change)).collect();
    inspector.secrets.mask(Page { remark: Some(remark), ..Page::new(Topic::Timeline, rows) })
}

fn row(inspector: Inspector, scope: &Origin, LoggedChange { event, targets }: LoggedChange) -> Row {
    let held = holder(inspector, scope, &targets);
    let name_of = |target: &LoggedTarget| {
        let own =
            inspector.inventory.with_id(&target.id).find_map(|it| it.known()?.0.label(it.resource().attributes()));
        Some(target.name.clone()).filter(|name| !name.is_empty()).or(own).unwrap_or_else(|| target.id.clone())
    };
    let mut names: Vec<String> = targets.iter().map(name_of).collect();
    names.dedup();
    let row = Row { name: names.join(" › "), event: Some(event), ..Row::default() };
    let object = held.and_then(|it| in_own_names(it.known()?.0, scope.tenant(), it.locator()?));
    if let Some(object) = object {
        let (kind, origin) =
            (relations::words(object.resource_type, &object.resource_type.name), Origin::Object(object.clone()));
        let (id, target) = (origin.id().map(str::to_owned), held.map(Managed::target));
        return Row { kind, id, target, object: Some(object), opens: Some(View::Relations(origin)), ..row };
    }
    let kinds = &Guide::of(scope.tenant().service).log_targets;
    let known = targets.iter().rev().find_map(|target| Some((target, kinds.get(&target.kind)?)));
    let opens = known.map(|(target, kind)| View::Mentioned { origin: scope.clone(), kind, id: target.id.clone() });
    let subject = known.map(|(target, _)| target).or(targets.last());
    Row {
        kind: subject.map(|it| it.kind.clone()).unwrap_or_default(),
        id: subject.map(|it| it.id.clone()),
        opens,
        ..row
    }
}

/// The resource that the event describes most exactly. A child that borrows its ID, as a group's assignment to an app
/// does, counts only if the event names its parent too.
fn holder<'a>(inspector: Inspector<'a>, scope: &Origin, targets: &[LoggedTarget]) -> Option<Managed<'a>> {
    let is_named = |id: &str| Some(id) == scope.id() || targets.iter().any(|target| target.id == id);
    let fit = |managed: Managed<'a>| {
        let (resource_type, tenant) = managed.known()?;
        let borrows_id = !resource_type.targets_of(&resource_type.identity.attribute).is_empty();
        let named = managed.locator()?.iter().filter(|(_, id)| is_named(id)).count();
        let is_meant = resource_type.is_listable() && (!borrows_id || named == resource_type.locating.len());
        (is_meant && tenant == scope.tenant()).then_some((named, managed))
    };
    let candidates = targets.iter().flat_map(|target| inspector.inventory.with_id(&target.id));
    candidates.filter_map(fit).max_by_key(|(named, _)| *named).map(|(_, managed)| managed)
}
