//! Everything that an apply would take away with one change, and the ways round that are particular to each danger.

use std::collections::{HashMap, HashSet};

use super::holders::Holders;
use super::questions::member_id;
use super::{
    Action, Difference, Fix, Knowledge, Plan, Remedy, RemedyKind, ResourceChange, Warning, WarningKind, losses,
};
use crate::catalog::{self, DangerEffect, ResourceType};
use crate::value::scalar_text;
use crate::value::text::listed;

pub(super) struct Dangers<'p> {
    knowledge: Knowledge<'p>,
    holders: Holders<'p>,
    /// The plan's child objects by their parent's ID, each with the types that its parent can have.
    children: HashMap<&'p str, Vec<(&'p ResourceChange, &'static [String])>>,
    /// The names that the plan itself has for IDs.
    labels: HashMap<&'p str, String>,
}

/// Nothing in it is masked.
#[derive(Default)]
pub(super) struct Hazards {
    pub warnings: Vec<Warning>,
    pub ways_round: Vec<Remedy>,
}

impl<'p> Dangers<'p> {
    pub fn new(plan: &'p Plan, knowledge: Knowledge<'p>) -> Self {
        let (mut children, mut labels): (HashMap<_, Vec<_>>, _) = (HashMap::new(), HashMap::new());
        for change in plan.changes.iter().filter(|change| !change.is_data && change.deposed.is_none()) {
            let Some(known) = change.resource_type else { continue };
            labels.extend(change.before["id"].as_str().zip(known.label(&change.before)));
            let Some(parent) = &known.parent else { continue };
            if let Some(id) = known.spellings(parent).find_map(|name| scalar_text(&change.before[name])) {
                children.entry(id).or_default().push((change, known.targets_of(parent)));
            }
        }
        Self { knowledge, holders: Holders::new(plan, knowledge.state), children, labels }
    }

    /// The differences are not masked.
    pub fn of(&self, change: &ResourceChange, differences: &[Difference]) -> Hazards {
        match change.action {
            _ if change.destroys => self.of_destroying(change),
            Action::Update if change.before != change.after || !change.unknown.is_empty() => {
                self.of_updating(change, differences)
            }
            _ => Hazards::default(),
        }
    }

    fn of_destroying(&self, change: &ResourceChange) -> Hazards {
        let mut hazards = Hazards::default();
        if let Some(survivor) = self.holders.survivor(change) {
            let holds = if survivor.is_import { "imports" } else { "still holds" };
            let holder = if survivor.address == change.address { "the current entry" } else { &survivor.address };
            let message = format!("This deletes the very object that {holder} {holds}: both have the same ID.");
            hazards.warnings.push(Warning { kind: WarningKind::SharedId, message });
            let fix = match (&change.deposed, change.action) {
                (Some(_), _) => (survivor.address == change.address).then_some(Fix::DropDeposed),
                (None, Action::Delete) => Some(Fix::Forget),
                _ => None,
            };
            let text = "Drop just this entry from the state. The object stays, and so does its other entry.";
            hazards.ways_round.extend(fix.map(|fix| Remedy::new(RemedyKind::StateRepair, text, Some(fix))));
        }
        if change.is_import {
            let message = "The object is imported and then destroyed, in the same apply.".to_owned();
            hazards.warnings.push(Warning { kind: WarningKind::ImportDestroyed, message });
        }
        let Some(known) = change.resource_type else { return hazards };
        let warning = |danger: &catalog::Danger| Warning {
            kind: match danger.effect {
                DangerEffect::Refused => WarningKind::Refused,
                DangerEffect::LosesData => WarningKind::LosesData,
                DangerEffect::Outage => WarningKind::Outage,
                DangerEffect::NewCredentials => WarningKind::NewCredentials,
            },
            message: danger.text.clone(),
        };
        hazards.warnings.extend(known.dangers_of(&change.before).map(warning).chain(self.lost_children(change, known)));
        hazards
    }

    fn of_updating(&self, change: &ResourceChange, differences: &[Difference]) -> Hazards {
        let mut hazards = Hazards::default();
        let name_of = |id: &str| {
            let name = self.knowledge.readings.and_then(|it| it.names.get(id)).or_else(|| self.labels.get(id));
            name.filter(|_| *self.knowledge.secrets.mask(id.to_owned()) == id).cloned()
        };
        for loss in losses::lost_members(change, differences) {
            hazards.warnings.push(loss.warning(name_of));
            hazards.ways_round.extend(loss.ways_round(change));
        }
        self.add_unlisted_members(change, &mut hazards);
        let results = losses::uncertain_results(change, differences);
        hazards.warnings.extend(losses::new_secrets(change, differences, &results));
        if let Some(warning) = losses::new_ids(&results) {
            hazards.warnings.push(warning);
            let text = "To keep the ID, make the change in the console and plan again, or try a newer provider.";
            hazards.ways_round.push(Remedy::new(RemedyKind::ConsoleChange, text, None));
        }
        hazards
    }

    /// An update sends the whole of a list, and so drops the members that other resources manage one by one.
    fn add_unlisted_members(&self, parent: &ResourceChange, hazards: &mut Hazards) {
        let Some(known) = parent.resource_type else { return };
        for (name, list) in known.attributes.owned_lists(&parent.after) {
            let members = parent.after[name].as_array().into_iter().flatten();
            let planned: HashSet<String> = members.filter_map(|member| member_id(Some(list), member)).collect();
            let is_unlisted = |child: &&ResourceChange| {
                child.resource_type.is_some_and(|own| {
                    let id = scalar_text(&child.before[&own.identity.attribute]);
                    own.is_one_of(list.covers.as_slice()) && id.is_some_and(|id| !planned.contains(id))
                })
            };
            let names = listed(self.children_of(parent, known).filter(is_unlisted).map(|child| &child.address));
            if !names.is_empty() {
                let message = format!("The update sends the whole of `{name}`, which undoes {names}.");
                hazards.warnings.push(Warning { kind: WarningKind::RemovesMembers, message });
                let text = |switch| format!("Set `{switch}`, so that this resource leaves `{name}` to the others.");
                hazards
                    .ways_round
                    .extend(list.skip_if().map(|it| Remedy::new(RemedyKind::ConfigurationChange, text(it), None)));
            }
        }
    }

    /// A child that the plan deletes for good is left out, since it is listed as a change of its own.
    fn children_of(&self, parent: &ResourceChange, known: &ResourceType) -> impl Iterator<Item = &'p ResourceChange> {
        let id = scalar_text(&parent.before[&known.identity.attribute]).filter(|_| known.has_own_id());
        let children = id.and_then(|id| self.children.get(id)).into_iter().flatten();
        let children = children.filter(|(_, targets)| known.is_one_of(targets)).map(|(child, _)| *child);
        children.filter(|child| child.address != parent.address && !child.after.is_null())
    }

    fn lost_children(&self, parent: &ResourceChange, known: &ResourceType) -> Option<Warning> {
        let (replaced, unnoticed): (Vec<_>, Vec<_>) = self.children_of(parent, known).partition(|child| child.destroys);
        let mut sentences = Vec::new();
        for (children, fate) in [(replaced, "to be made again"), (unnoticed, "which this plan does not make again")] {
            if !children.is_empty() {
                let names = listed(children.iter().map(|child| &child.address));
                sentences.push(format!("With it goes what it holds: {names}, {fate}."));
            }
        }
        (!sentences.is_empty()).then(|| Warning { kind: WarningKind::TakesChildren, message: sentences.join(" ") })
    }
}
