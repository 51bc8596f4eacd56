//! What destroying an object would do: the catalog's dangers, and the managed objects that would go with it.

use std::collections::HashMap;

use super::{Plan, ResourceChange, Warning, WarningKind};
use crate::catalog::{self, DangerEffect, ResourceType};
use crate::value::scalar_text;
use crate::value::text::listed;

pub(super) struct Dangers<'p> {
    /// The plan's child objects by their parent's ID, each with the types that its parent can have.
    children: HashMap<&'p str, Vec<(&'p ResourceChange, &'static [String])>>,
}

impl<'p> Dangers<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        for change in plan.changes.iter().filter(|change| !change.is_data && change.deposed.is_none()) {
            let Some(known) = change.resource_type else { continue };
            let Some(parent) = &known.parent else { continue };
            if let Some(id) = known.spellings(parent).find_map(|name| scalar_text(&change.before[name])) {
                children.entry(id).or_default().push((change, known.targets_of(parent)));
            }
        }
        Self { children }
    }

    pub fn of(&self, change: &ResourceChange) -> Vec<Warning> {
        let (Some(known), true) = (change.resource_type, change.destroys) else { return Vec::new() };
        let warning = |danger: &catalog::Danger| Warning {
            kind: match danger.effect {
                DangerEffect::Refused => WarningKind::Refused,
                DangerEffect::LosesData => WarningKind::LosesData,
                DangerEffect::Outage => WarningKind::Outage,
                DangerEffect::NewCredentials => WarningKind::NewCredentials,
            },
            message: danger.text.clone(),
        };
        known.dangers_of(&change.before).map(warning).chain(self.children_of(change, known)).collect()
    }

    fn children_of(&self, parent: &ResourceChange, known: &ResourceType) -> Option<Warning> {
        if !known.has_own_id() {
            return None;
        }
        let id = scalar_text(&parent.before[&known.identity.attribute])?;
        let children = self.children.get(id)?.iter().filter(|(_, targets)| known.is_one_of(targets));
        // A child that the plan deletes for good is already listed as a change of its own.
        let (replaced, unnoticed): (Vec<_>, Vec<_>) = children
            .map(|(child, _)| *child)
            .filter(|child| child.address != parent.address && !child.after.is_null())
            .partition(|child| child.destroys);
        let mut sentences = Vec::new();
        for (children, fate) in [(replaced, "to be made again"), (unnoticed, "which this plan does not make again")] {
            if !children.is_empty() {
                let names = listed(children.iter().map(|child| &child.address));
                sentences.push(format!("With it goes what it holds: {names}, {fate}."));
            }
        }
        if sentences.is_empty() {
            return None;
        }
        Some(Warning { kind: WarningKind::TakesChildren, message: sentences.join(" ") })
    }
}
