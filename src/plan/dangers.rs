//! What destroying an object would do: the catalog's dangers, and the managed objects that would go with it.

use std::collections::HashMap;

use super::listed;
use super::{Plan, ResourceChange, Warning, WarningKind};
use crate::catalog::{self, DangerEffect, ResourceType};
use crate::value::scalar_text;

pub(super) struct Dangers<'p> {
    /// By the ID of their parent, each with the kinds of object that the parent can be.
    children: HashMap<&'p str, Vec<(&'p ResourceChange, &'static [String])>>,
}

impl<'p> Dangers<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        for change in plan.changes.iter().filter(|change| !change.is_data && change.deposed.is_none()) {
            let Some(known) = catalog::find(&change.type_name) else { continue };
            let Some(parent) = &known.parent else { continue };
            if let Some(id) = known.spellings(parent).find_map(|name| scalar_text(&change.before[name])) {
                children.entry(id).or_default().push((change, known.targets_of(parent)));
            }
        }
        Self { children }
    }

    pub fn of(&self, change: &ResourceChange) -> Vec<Warning> {
        let Some(known) = catalog::find(&change.type_name).filter(|_| change.destroys) else { return Vec::new() };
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
        let id = scalar_text(&parent.before[&known.identity.attribute]).filter(|_| known.has_own_id())?;
        let children = self.children.get(id)?.iter().filter(|(_, targets)| known.is_one_of(targets));
        // A child that the plan deletes for good is its own, visible, change.
        let (remade, unnoticed): (Vec<_>, Vec<_>) = children
            .map(|(child, _)| *child)
            .filter(|child| child.address != parent.address && !child.after.is_null())
            .partition(|child| child.destroys);
        let sentence = |children: Vec<&ResourceChange>, fate: &str| {
            let names = listed(children.iter().map(|child| &child.address));
            (!children.is_empty()).then(|| format!("With it goes what it holds: {names}, {fate}."))
        };
        let sentences =
            [sentence(remade, "to be made again"), sentence(unnoticed, "which this plan does not make again")];
        let message = sentences.into_iter().flatten().collect::<Vec<_>>().join(" ");
        (!message.is_empty()).then_some(Warning { kind: WarningKind::TakesChildren, message })
    }
}
