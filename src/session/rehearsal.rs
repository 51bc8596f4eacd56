//! Rehearses staged repairs with the user's own tool: what the next plan does without them, and with them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Session, SessionError};
use crate::inspect::secrets_of;
use crate::plan::{Action, Plan, ResourceChange};
use crate::repair::{Operation, SETTINGS_FILE};
use crate::state::{Dialect, Edit, State};
use crate::store::StoreError;
use crate::tool::terraform::{Diagnostic, PlanOptions, Refresh};
use crate::tool::{Cancel, Overlay, Terraform, ToolError};
use crate::value::text::counted;

/// It holds addresses, names and scrubbed messages, but no values.
#[derive(Debug, Clone, Default)]
pub struct Rehearsal {
    /// `terraform` or `tofu`.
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

/// A plan as the tool made it. Only its errors are masked.
pub(super) struct Run {
    pub plan: Plan,
    pub read: std::collections::HashSet<String>,
    pub errors: Vec<Diagnostic>,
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
            // Where the plan failed before, only harm is laid at the repair's door.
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

impl Session {
    /// Plans twice, on private copies of the stored and the staged state, with the staged configuration. Blocks.
    pub fn rehearse(&self, project: usize, cancel: &Cancel) -> Result<Rehearsal, SessionError> {
        let tool = self.planner(project)?;
        let (stored, staged) = (&self.projects[project].loaded.state, &self.states()[project]);
        let code = self.staged_files(project).into_iter().filter(|edit| !edit.path.ends_with(SETTINGS_FILE));
        let (edited, unedited): (Overlay, _) = (code.map(|edit| (edit.path, edit.after)).collect(), Overlay::new());
        // A twin can make differences of its own, so either both plans run in one or neither does.
        let run = |state: &State, overlay: &Overlay, refresh| {
            let overlay = (!edited.is_empty()).then_some(overlay);
            self.run_plan(&tool, state, &PlanOptions { refresh, overlay, ..PlanOptions::default() }, cancel)
        };
        let after = run(staged, &edited, Refresh::First)?;
        let before = match run(stored, &unedited, Refresh::First) {
            Err(SessionError::Store(StoreError::Tool(ToolError::Failed { .. }))) => None,
            other => Some(other?.plan),
        };
        let mut rehearsal = Rehearsal {
            tool: tool.name(),
            rows: compare(before.as_ref(), &after.plan, &self.touched(project)),
            errors: after.errors.iter().map(with_address).collect(),
            notes: Vec::new(),
        };
        if self.changes_an_id(project) && rehearsal.objections().is_empty() {
            rehearsal.notes = stale_copies(&after.plan, &run(staged, &edited, Refresh::Never)?.plan);
        }
        Ok(rehearsal)
    }

    /// The project's tool, for work that reaches the tenant.
    pub(super) fn planner(&self, project: usize) -> Result<Terraform, SessionError> {
        if self.options.offline || self.options.snapshot.is_some() {
            return Err(SessionError::refused(
                "the provider would reach the tenant; leave out --offline and --snapshot",
            ));
        }
        if self.states()[project].dialect() != Dialect::Terraform {
            return Err(SessionError::refused(
                "only Terraform and OpenTofu can be run on a private copy of a state; use `pulumi preview` after writing",
            ));
        }
        Ok(self.projects[project].store.terraform()?)
    }

    pub(super) fn run_plan(
        &self,
        tool: &Terraform,
        state: &State,
        options: &PlanOptions,
        cancel: &Cancel,
    ) -> Result<Run, SessionError> {
        let planned = tool.plan(state, options, cancel).map_err(|error| self.tool_error(error))?;
        let plan = Plan::read(&planned.json).map_err(|error| {
            SessionError::refused(format!("the plan that {} made cannot be read: {error}", tool.name()))
        })?;
        let mut errors = planned.errors;
        if !errors.is_empty() {
            let of_plan = secrets_of(&[], plan.secret_texts());
            for error in &mut errors {
                error.message = self.secrets().scrub(&of_plan.scrub(&error.message)).into_owned();
            }
        }
        Ok(Run { plan, read: planned.read, errors })
    }

    /// A provider may quote a secret in what it says.
    pub(super) fn tool_error(&self, mut error: ToolError) -> SessionError {
        if let ToolError::Failed { said, .. } = &mut error {
            *said = self.secrets().scrub(said).into_owned();
        }
        StoreError::Tool(error).into()
    }

    fn touched(&self, project: usize) -> BTreeSet<String> {
        let state = &self.states()[project];
        let mut touched: BTreeSet<String> =
            self.staged_edits(project).flat_map(Edit::addresses).map(ToString::to_string).collect();
        let stages = self.staged.iter().filter(|stage| stage.project == project);
        for operation in stages.flat_map(|stage| &stage.request.operations) {
            if let Operation::Ignore { rule, .. } = operation {
                let covered = state.managed().filter(|resource| rule.covers_address(&resource.address));
                touched.extend(covered.map(|resource| resource.address.to_string()));
            }
            touched
                .extend(operation.address().and_then(|typed| state.find(typed).ok()).map(|it| it.address.to_string()));
        }
        touched
    }

    fn changes_an_id(&self, project: usize) -> bool {
        self.staged_edits(project).any(|edit| matches!(edit, Edit::Set { attribute, .. } if attribute == "id"))
    }

    fn staged_edits(&self, project: usize) -> impl Iterator<Item = &Edit> {
        self.staged_repairs().filter(move |(own, _)| *own == project).flat_map(|(_, staged)| &staged.repair.edits)
    }
}

pub(super) fn with_address(error: &Diagnostic) -> String {
    error.address.as_ref().map_or_else(|| error.message.clone(), |address| format!("{address}: {}", error.message))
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
    change.deposed.as_ref().map_or_else(|| change.address.clone(), |key| format!("{} (deposed {key})", change.address))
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

/// A refresh papers over copies of an old ID that a rebind left behind.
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
