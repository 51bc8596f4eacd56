//! Finds the members of a list that no resource manages, where the provider reads only those that it holds.
//!
//! A rule that somebody adds to a policy changes what the managed rules do, and no plan shows it.

use std::collections::HashSet;

use super::conflicts::{covered_family, covered_type};
use super::examine::Examined;
use super::{Inspector, Managed};
use crate::catalog::ResourceType;
use crate::diff::{Change, ChangeKind, Effect};
use crate::value::{Path, Step, Value};

impl<'a> Inspector<'a> {
    /// Adds drift for each member that the service did not make and that no open state holds.
    pub(super) fn report_strays(&self, managed: Managed<'a>, examined: &mut Examined) {
        let (Some((resource_type, tenant)), Some(member_type)) = (managed.known(), covered_type(managed)) else {
            return;
        };
        let Some((name, attribute)) = resource_type.attributes.iter().find(|(_, attribute)| attribute.subset) else {
            return;
        };
        let (Some(element), Some(family), Some(key)) = (attribute.element(), covered_family(managed), managed.key())
        else {
            return;
        };
        let stored = &managed.resource().attributes()[name];
        // If a member's ID is encrypted or missing, any live member may be that one.
        if stored.is_object() || items(stored).any(|member| id_of(member).is_none()) {
            return;
        }

        let mut accounted: HashSet<&str> = self.inventory.family(&family).filter_map(Managed::own_id).collect();
        for holder in self.inventory.holders(&key).chain([managed]) {
            accounted.extend(items(&holder.resource().attributes()[name]).filter_map(id_of));
        }
        let members = self.reader(member_type, tenant);
        accounted.extend(items(&examined.object.body).filter(|body| members.is_builtin(body)).filter_map(id_of));

        let strays =
            items(&examined.live[name]).filter(|member| id_of(member).is_some_and(|id| !accounted.contains(id)));
        for (position, stray) in (items(stored).count()..).zip(strays) {
            let mut path = Path::name(name);
            path.push(Step::Index(position));
            let (kind, effect, right) = (ChangeKind::Drift, Effect::Add, element.storable(stray, &stored[0]));
            examined.comparison.changes.push(Change { path, kind, effect, left: Value::Null, right, reason: None });
        }
    }
}

/// Whether a change is one that [`Inspector::report_strays`] made: the diff itself adds no member to a subset.
pub(super) fn is_stray(resource_type: &ResourceType, change: &Change) -> bool {
    let is_subset = resource_type.attributes.get(change.path.attribute()).is_some_and(|it| it.subset);
    resource_type.covers.is_some() && is_subset && change.effect == Effect::Add && change.path.steps().len() == 2
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn id_of(member: &Value) -> Option<&str> {
    member["id"].as_str()
}
