//! Rehearses staged repairs with the user's own tool: what the next plan does without them, and with them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{ViaProvider, with_address};
use crate::plan::{Action, Plan, ResourceChange};
use crate::session::{SessionError, StagedRepair};
use crate::state::{Edit, State};
use crate::store::StoreError;
use crate::tool::terraform::{PlanOptions, Refresh};
use crate::tool::{Overlay, ToolError};
use crate::value::text::counted;
use crate::value::{Mask, Maskable, Masked};

/// It holds addresses, attribute names and the tool's messages, but no values.
#[derive(Debug, Clone, Default)]
pub struct Rehearsal {
    /// `terraform`, `tofu` or `pulumi`.
    pub tool: String,
    /// Each resource that the repairs touch or that either plan would change, the touched ones first.
    pub rows: Vec<RehearsedResource>,
    /// What stopped the plan with the repairs.
    pub errors: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct RehearsedResource {
    pub address: String,
    pub is_touched: bool,
    pub before: PlannedEffect,
    pub after: PlannedEffect,
}

/// What one plan would do to one resource.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PlannedEffect {
    Nothing,
    /// With the attributes that an update changes, or that force a replacement.
    Pending(Action, BTreeSet<String>),
    /// The plan stopped at an error before it got there.
    Unknown,
}

impl Maskable for Rehearsal {
    fn hide_secrets(&mut self, mask: &Mask) {
        self.errors.hide_secrets(mask);
    }
}

impl Rehearsal {
    /// Why the repairs should not be written. With none, the plan is clean for what they touch.
    pub fn objections(&self) -> Vec<String> {
        let failures = self.errors.iter().map(|error| format!("the plan fails: {error}"));
        let pending = self.rows.iter().filter(|row| row.is_objection());
        failures.chain(pending.map(|row| format!("{}: {}", row.address, row.after))).collect()
    }

    /// For any front to show as they are.
    pub fn lines(&self) -> Vec<String> {
        let (same, shown): (Vec<_>, Vec<_>) = self.rows.iter().partition(|it| !it.is_touched && it.before == it.after);
        let rows = shown.iter().map(|row| format!("{}: {} -> {}", row.address, row.before, row.after));
        let rest = (!same.is_empty()).then(|| format!("{} pending either way", counted(same.len(), "other change")));
        let errors = self.errors.iter().map(|error| format!("error: {error}"));
        rows.chain(rest).chain(errors).chain(self.notes.iter().map(|note| format!("note: {note}"))).collect()
    }
}

impl RehearsedResource {
    /// Something is still pending for a repaired resource, or newly pending for another.
    pub fn is_objection(&self) -> bool {
        match (&self.before, &self.after) {
            (_, PlannedEffect::Nothing | PlannedEffect::Unknown) => false,
            _ if self.is_touched => true,
            (PlannedEffect::Pending(was, old), PlannedEffect::Pending(is, new)) => {
                let is_milder = (*was, *is) == (Action::Replace, Action::Update);
                !(is_milder || was == is && new.is_subset(old))
            }
            // If the plan failed before, the repair is blamed only for a change that destroys something.
            (PlannedEffect::Unknown, PlannedEffect::Pending(is, _)) => matches!(is, Action::Delete | Action::Replace),
            (PlannedEffect::Nothing, _) => true,
        }
    }
}

impl fmt::Display for PlannedEffect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => f.write_str("no change"),
            Self::Unknown => f.write_str("not reached"),
            Self::Pending(action, names) if names.is_empty() => write!(f, "{action}"),
            Self::Pending(action, names) => write!(f, "{action} ({})", Vec::from_iter(names.clone()).join(", ")),
        }
    }
}

impl ViaProvider<'_> {
    /// Plans twice: the stored state with the stored code, and the staged state with the staged code.
    pub fn rehearse(&self) -> Result<Masked<Rehearsal>, SessionError> {
        let session = self.session;
        let edited: Overlay =
            session.staged_code(self.project).into_iter().map(|edit| (edit.path, edit.after)).collect();
        // Edited code is planned in a linked copy of the project, which changes values such as `path.cwd`. So either
        // both plans run in such a copy or neither does.
        let run = |state: &State, overlay: &Overlay, refresh| {
            let overlay = (!edited.is_empty()).then_some(overlay);
            self.run_plan(state, &PlanOptions { refresh, overlay, ..PlanOptions::default() })
        };
        let after = run(self.state(), &edited, Refresh::First)?;
        let before = match run(&session.projects[self.project].loaded.state, &Overlay::new(), Refresh::First) {
            Err(SessionError::Store(StoreError::Tool(ToolError::Failed { .. }))) => None,
            other => Some(other?.plan),
        };
        let touched = session.staged_repairs(self.project).flat_map(StagedRepair::addresses).map(ToString::to_string);
        let touched: BTreeSet<String> = touched.collect();
        let mut rehearsal = Rehearsal {
            tool: self.tool_name(),
            rows: compare(before.as_ref(), &after.plan, &touched),
            errors: after.errors.iter().map(with_address).collect(),
            notes: Vec::new(),
        };
        let mut edits = session.staged_repairs(self.project).flat_map(|staged| &staged.repair.edits);
        let changes_an_id = edits.any(|edit| matches!(edit, Edit::Set { attribute, .. } if attribute == "id"));
        let is_clean = rehearsal.objections().is_empty();
        if is_clean && self.state().stack().is_some() {
            // Pulumi refreshes only when it is asked to, so the next update may well start from the stored values.
            let unrefreshed = run(self.state(), &edited, Refresh::Never)?;
            rehearsal.errors.extend(unrefreshed.errors.iter().map(with_address));
            rehearsal.rows.extend(pending_without_refresh(&unrefreshed.plan, &touched));
        } else if is_clean && changes_an_id {
            rehearsal.notes = stale_copies(&after.plan, &run(self.state(), &edited, Refresh::Never)?.plan);
        }
        Ok(session.secrets().mask(rehearsal))
    }
}

/// `before` is absent where the stored state gave no plan at all.
fn compare(before: Option<&Plan>, after: &Plan, touched: &BTreeSet<String>) -> Vec<RehearsedResource> {
    let [before, after] = [before, Some(after)].map(|plan| {
        let managed = plan.iter().flat_map(|plan| &plan.changes).filter(|change| !change.is_data);
        let known: BTreeMap<String, PlannedEffect> = managed.map(|change| (name_of(change), effect(change))).collect();
        (known, if plan.is_none_or(|plan| plan.errored) { PlannedEffect::Unknown } else { PlannedEffect::Nothing })
    });
    let pending = before.0.iter().chain(&after.0).filter(|(_, effect)| **effect != PlannedEffect::Nothing);
    let others: BTreeSet<&String> = pending.map(|(address, _)| address).filter(|it| !touched.contains(*it)).collect();
    let row = |address: &String| {
        let [before, after] =
            [&before, &after].map(|(known, otherwise)| known.get(address).unwrap_or(otherwise).clone());
        RehearsedResource { address: address.clone(), is_touched: touched.contains(address), before, after }
    };
    touched.iter().chain(others).map(row).collect()
}

fn name_of(change: &ResourceChange) -> String {
    change
        .deposed
        .as_ref()
        .map_or_else(|| change.address.to_string(), |key| format!("{} (deposed {key})", change.address))
}

fn effect(change: &ResourceChange) -> PlannedEffect {
    let names = match change.action {
        Action::NoOp => return PlannedEffect::Nothing,
        Action::Replace => change.replace_paths.iter().map(|path| path.attribute().to_owned()).collect(),
        Action::Update => {
            let planned = change.after.as_object().into_iter().flatten();
            let differing =
                planned.filter(|(name, value)| change.before[name] != **value).map(|(name, _)| name.clone());
            differing.chain(change.unknown.iter().map(|path| path.attribute().to_owned())).collect()
        }
        _ => BTreeSet::new(),
    };
    PlannedEffect::Pending(change.action, names)
}

fn pending_without_refresh(unrefreshed: &Plan, touched: &BTreeSet<String>) -> Vec<RehearsedResource> {
    let row = |change: &ResourceChange| RehearsedResource {
        address: format!("{} without --refresh", change.address),
        is_touched: true,
        before: PlannedEffect::Unknown,
        after: effect(change),
    };
    unrefreshed.pending().filter(|change| touched.contains(&name_of(change))).map(row).collect()
}

/// Finds copies of an old ID that a rebind left behind, which a plan's refresh would hide.
fn stale_copies(refreshed: &Plan, unrefreshed: &Plan) -> Vec<String> {
    let is_new = |change: &&ResourceChange| refreshed.change(&change.address).is_some_and(|it| !it.is_pending());
    let note = |change: &ResourceChange| {
        format!("{} is clean only after a refresh; with -refresh=false: {}", change.address, effect(change))
    };
    unrefreshed.pending().filter(is_new).map(note).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each change is an address, an action, and the attribute that it alters.
    fn plan(errored: bool, changes: &[(&str, &str, &str)]) -> Plan {
        let change = |(address, action, name): &(&str, &str, &str)| {
            let change = json!({"actions": [action], "before": {*name: 1}, "after": {*name: 2}});
            json!({"address": address, "mode": "managed", "type": "thing", "change": change})
        };
        let changes: Vec<_> = changes.iter().map(change).collect();
        let document = json!({"format_version": "1.2", "errored": errored, "resource_changes": changes});
        Plan::read(document.to_string().as_bytes()).unwrap()
    }

    fn objections(before: &Plan, after: &Plan) -> Vec<String> {
        let rows = compare(Some(before), after, &["thing.repaired".to_owned()].into());
        Rehearsal { rows, ..Rehearsal::default() }.objections()
    }

    #[test]
    fn an_unrelated_pending_change_is_no_objection() {
        let before = plan(false, &[("thing.repaired", "create", ""), ("thing.other", "update", "name")]);
        let after = plan(false, &[("thing.repaired", "no-op", ""), ("thing.other", "update", "name")]);
        assert_eq!(objections(&before, &after), [""; 0]);
    }

    #[test]
    fn what_is_still_pending_or_newly_pending_is_one() {
        let before = plan(false, &[("thing.repaired", "update", "name"), ("thing.other", "update", "name")]);
        let after =
            [("thing.repaired", "update", "name"), ("thing.other", "update", "size"), ("thing.z", "delete", "")];
        assert_eq!(
            objections(&before, &plan(false, &after)),
            ["thing.repaired: update (name)", "thing.other: update (size)", "thing.z: delete"]
        );
    }

    #[test]
    fn after_a_failing_plan_only_harm_elsewhere_is_one() {
        let after = plan(false, &[("thing.updated", "update", "name"), ("thing.deleted", "delete", "")]);
        assert_eq!(objections(&plan(true, &[]), &after), ["thing.deleted: delete"]);
    }
}
