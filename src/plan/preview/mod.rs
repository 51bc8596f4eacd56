//! Reads what `pulumi preview --json` prints as a [`Plan`].
//!
//! A preview lists steps, not resources. One resource can have a refresh step and up to three for a replacement, and an
//! unchanged one has none.

mod values;

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;

use self::values::Reported;
use super::read::{malformed, on_one_line};
use super::{Action, Plan, PlanError, ResourceChange};
use crate::catalog;
use crate::state::pulumi::{StackEntry, Urn, drop_bookkeeping};
use crate::state::{Address, Dialect, Resource, Role, State};
use crate::value::{Path, Value, collect_named_secrets};

/// What a step's `replaceReasons` has when the resource moves to another provider.
const PROVIDER: &str = "provider";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Digest {
    config: Value,
    steps: Option<Vec<Step>>,
    diagnostics: Option<Vec<Diagnostic>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Diagnostic {
    urn: String,
    message: String,
    severity: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Step {
    op: Operation,
    urn: String,
    old_state: Option<Side>,
    new_state: Option<Side>,
    diff_reasons: Option<Vec<String>>,
    replace_reasons: Option<Vec<String>>,
    detailed_diff: Option<IndexMap<String, PropertyDiff>>,
}

#[derive(Deserialize)]
struct PropertyDiff {
    /// `add`, `update` or `delete`, with `-replace` where it forces a replacement.
    kind: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Operation {
    Same,
    Create,
    Update,
    Delete,
    Replace,
    CreateReplacement,
    DeleteReplaced,
    Read,
    ReadReplacement,
    Refresh,
    Discard,
    DiscardReplaced,
    RemovePendingReplace,
    Import,
    ImportReplacement,
    Diff,
    ExtendParameterize,
    #[serde(other)]
    Other,
}

/// A resource as the stack holds it, or as the program declares it.
#[derive(Default, Deserialize)]
#[serde(try_from = "Value")]
struct Side {
    entry: StackEntry,
    inputs: Value,
    outputs: Value,
    /// The inputs that the provider filled in.
    defaults: Vec<String>,
    is_retained: bool,
}

impl TryFrom<Value> for Side {
    type Error = serde_json::Error;

    fn try_from(mut json: Value) -> Result<Self, Self::Error> {
        let entry = StackEntry::deserialize(&json)?;
        let defaults = Vec::deserialize(&json["inputs"]["__defaults"]).unwrap_or_default();
        let [inputs, mut outputs] = ["inputs", "outputs"].map(|name| {
            let mut properties = Value::Object(
                json.get_mut(name).and_then(Value::as_object_mut).map(std::mem::take).unwrap_or_default(),
            );
            drop_bookkeeping(&mut properties);
            properties
        });
        if !entry.id.is_empty() && !outputs["id"].is_string() {
            outputs["id"] = entry.id.as_str().into();
        }
        Ok(Self { entry, inputs, outputs, defaults, is_retained: json["retainOnDelete"] == true })
    }
}

pub(super) fn read(text: &str) -> Result<Plan, PlanError> {
    let digest: Digest = serde_json::from_str(text).map_err(malformed)?;
    let (refreshes, steps) = split_off_refresh(digest.steps.unwrap_or_default());
    let (refreshes, steps) = (by_urn(&refreshes), by_urn(&steps));
    let mut changes: Vec<ResourceChange> = steps.values().flat_map(|steps| changes_of(steps)).collect();
    leave_results_unknown(&mut changes, &steps);
    let later = |urn: &str| steps.get(urn).map_or(&[][..], Vec::as_slice);
    let drift = refreshes.values().flatten().filter_map(|refresh| drift_of(refresh, later(&refresh.urn))).collect();

    let mut plan = Plan::of(Dialect::Pulumi, changes, drift);
    plan.is_refreshed = !refreshes.is_empty();
    plan.errors = errors_in(digest.diagnostics.unwrap_or_default());
    plan.errored = !plan.errors.is_empty();
    let mut config = digest.config;
    values::seal(&mut config);
    collect_named_secrets(&config, &mut plan.other_secrets);
    Ok(plan)
}

impl Plan {
    /// Adds the stack's resources that a preview left out because nothing happens to them.
    pub fn with_unchanged(mut self, state: &State) -> Self {
        if self.dialect != Dialect::Pulumi || state.dialect() != Dialect::Pulumi {
            return self;
        }
        let moved: HashSet<Address> = self.changes.iter().filter_map(|it| it.previous_address.clone()).collect();
        let is_gone = |address: &str| self.drift_of(address).is_some_and(|drift| drift.after.is_null());
        let is_left_out = |resource: &&Resource| {
            self.change(&resource.address).is_none()
                && !moved.contains(&resource.address)
                && !is_gone(&resource.address)
        };
        let unchanged = |resource: &Resource| ResourceChange {
            resource_type: catalog::type_of(resource).ok(),
            provider: resource.provider.package.clone(),
            before: resource.attributes().clone(),
            after: resource.attributes().clone(),
            before_marks: resource.marks().to_vec(),
            ..ResourceChange::new(resource.address.clone(), resource.type_name.to_string(), Action::NoOp)
        };
        for change in state.managed().filter(is_left_out).map(unchanged).collect::<Vec<_>>() {
            self.change_at.insert(change.address.clone(), self.changes.len());
            self.changes.push(change);
        }
        self
    }
}

fn errors_in(diagnostics: Vec<Diagnostic>) -> Vec<String> {
    let sentence = |Diagnostic { urn, message, .. }: Diagnostic| {
        let message = message.trim_start().strip_prefix("error:").unwrap_or(&message);
        on_one_line(&if urn.is_empty() { message.to_owned() } else { format!("{urn}: {message}") })
    };
    let mut errors: IndexSet<String> =
        diagnostics.into_iter().filter(|it| it.severity == "error").map(sentence).collect();
    if errors.len() > 1 {
        errors.shift_remove("preview failed");
    }
    errors.into_iter().collect()
}

/// Pulumi rewrites a refresh step that found something as an `update` or a `delete`. Only its place tells it from the
/// program's own: the refresh ends when the program registers the stack's root.
fn split_off_refresh(steps: Vec<Step>) -> (Vec<Step>, Vec<Step>) {
    let is_root = |step: &Step| step.side().is_some_and(|side| side.entry.is_root());
    let root = steps.iter().position(|step| step.op != Operation::Refresh && is_root(step));
    let is_destroy = root.is_some_and(|root| steps[root].op == Operation::Delete);
    let has_refresh = steps.iter().any(|step| step.op == Operation::Refresh);
    let end = if has_refresh && !is_destroy { root.unwrap_or(steps.len()) } else { 0 };
    let (mut refreshes, mut others, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for (at, step) in steps.into_iter().enumerate() {
        let is_rewritten =
            at < end && matches!(step.op, Operation::Update | Operation::Delete) && !seen.contains(&step.urn);
        seen.insert(step.urn.clone());
        if step.op == Operation::Refresh || is_rewritten { &mut refreshes } else { &mut others }.push(step);
    }
    (refreshes, others)
}

/// Components and the root only group resources, so their steps are left out.
fn by_urn(steps: &[Step]) -> IndexMap<&str, Vec<&Step>> {
    let mut by_urn: IndexMap<&str, Vec<&Step>> = IndexMap::new();
    for step in steps.iter().filter(|step| step.side().is_none_or(|side| side.entry.custom)) {
        by_urn.entry(&step.urn).or_default().push(step);
    }
    by_urn
}

/// What happens to a URN's current object, and to each old half of an earlier replacement.
fn changes_of(steps: &[&Step]) -> Vec<ResourceChange> {
    use Operation::*;
    let find = |wanted: &[Operation]| wanted.iter().find_map(|op| steps.iter().copied().find(|step| step.op == *op));
    let is_removal = |step: &&Step| matches!(step.op, Delete | DeleteReplaced | RemovePendingReplace | Discard);
    let is_old_half =
        |step: &Step| step.op == DeleteReplaced || step.old_state.as_ref().is_some_and(|it| it.entry.delete);
    let main = find(&[
        Replace,
        CreateReplacement,
        ImportReplacement,
        Update,
        Create,
        Import,
        Same,
        Read,
        ReadReplacement,
        Other,
    ])
    .or_else(|| steps.iter().copied().find(|step| is_removal(step) && !is_old_half(step)));
    let mut current = main.map(Step::change);
    if let Some(change) = &mut current {
        change.is_import = find(&[Import, ImportReplacement]).is_some();
    }
    let is_main = |step: &Step| {
        main.is_some_and(|main| {
            std::ptr::eq(main, step) || main.action() == Action::Replace && main.old_id() == step.old_id()
        })
    };
    let old_halves = steps.iter().copied().filter(|step| is_removal(step) && is_old_half(step) && !is_main(step));
    let deposed = old_halves
        .zip(1..)
        .map(|(step, number)| ResourceChange { deposed: Some(format!("delete-{number}")), ..step.change() });
    current.into_iter().chain(deposed).collect()
}

/// A create has no outputs yet. The deletes of its type show which ones the provider will add.
fn leave_results_unknown(changes: &mut [ResourceChange], steps: &IndexMap<&str, Vec<&Step>>) {
    let mut results: HashMap<&str, IndexSet<&String>> = HashMap::new();
    for old in
        steps.values().flatten().filter(|step| step.op == Operation::Delete).filter_map(|it| it.old_state.as_ref())
    {
        results.entry(&old.entry.type_token).or_default().extend(old.results());
    }
    for change in changes.iter_mut().filter(|change| change.action == Action::Create) {
        let computed = change.catalog_attributes().into_iter().flat_map(|it| it.iter()).filter(|(_, it)| it.computed);
        let seen = results.get(change.type_name.as_str()).into_iter().flatten().copied();
        let names = seen.chain(computed.map(|(name, _)| name)).map(String::as_str).chain(["id"]);
        let absent = names.filter(|name| change.after.get(name).is_none()).map(Path::name);
        change.unknown = change.unknown.iter().cloned().chain(absent).collect::<IndexSet<_>>().into_iter().collect();
    }
}

/// A refresh step does not always show what it read, but the resource's next step starts from that.
fn drift_of(refresh: &Step, later: &[&Step]) -> Option<ResourceChange> {
    let stored =
        refresh.old_state.as_ref().filter(|stored| !stored.entry.delete && stored.entry.role() == Role::Managed)?;
    let is_gone = refresh.op == Operation::Delete || later.iter().any(|step| step.op == Operation::Create);
    let from_later = later.iter().filter_map(|step| step.old_state.as_ref()).find(|it| it.entry.id == stored.entry.id);
    let mut after = if is_gone { Value::Null } else { from_later.or(refresh.new_state.as_ref())?.outputs.clone() };
    let mut before = stored.outputs.clone();
    values::state_absent_as_null(&mut before, &mut after);
    if before == after {
        return None;
    }
    [&mut before, &mut after].into_iter().for_each(values::seal);
    let action = if is_gone { Action::Delete } else { Action::Update };
    Some(ResourceChange { before, after, destroys: false, ..refresh.blank(action) })
}

impl Side {
    /// The outputs that the provider gave, and the program did not.
    fn results(&self) -> impl Iterator<Item = &String> {
        self.outputs.as_object().into_iter().flat_map(|it| it.keys()).filter(|name| self.inputs.get(name).is_none())
    }
}

impl Step {
    fn side(&self) -> Option<&Side> {
        self.new_state.as_ref().or(self.old_state.as_ref())
    }

    fn old_id(&self) -> Option<&str> {
        self.old_state.as_ref().map(|old| old.entry.id.as_str())
    }

    /// Whether the object outlives its entry.
    fn keeps_object(&self) -> bool {
        self.old_state.as_ref().is_some_and(|old| old.is_retained || old.entry.external)
    }

    fn action(&self) -> Action {
        use Operation::*;
        match self.op {
            Create => Action::Create,
            Update => Action::Update,
            Replace | CreateReplacement | ImportReplacement => Action::Replace,
            Delete | DeleteReplaced if !self.keeps_object() => Action::Delete,
            Delete | DeleteReplaced | RemovePendingReplace | Discard | DiscardReplaced => Action::Forget,
            Same | Import | Read | ReadReplacement | Refresh | Diff | ExtendParameterize => Action::NoOp,
            Other => Action::Other,
        }
    }

    fn blank(&self, action: Action) -> ResourceChange {
        let token = Urn::parse(&self.urn).map_or("", Urn::type_token);
        let mut values = self.old_state.as_ref().map(|old| old.outputs.clone()).unwrap_or_default();
        values::seal(&mut values);
        ResourceChange {
            resource_type: catalog::type_in_plan(token, "", &values).ok(),
            provider: token.split(':').next().unwrap_or_default().to_owned(),
            ..ResourceChange::new(self.urn.as_str().into(), token.to_owned(), action)
        }
    }

    fn change(&self) -> ResourceChange {
        let (old, new, action) = (self.old_state.as_ref(), self.new_state.as_ref(), self.action());
        let mut change = self.blank(action);
        change.destroys &= !self.keeps_object();
        change.is_data =
            [old, new].into_iter().flatten().all(|side| side.entry.role() == Role::Data) && self.side().is_some();
        change.before = old.map(|old| old.outputs.clone()).unwrap_or_default();
        change.previous_address = old
            .map(|old| &old.entry.urn)
            .filter(|urn| !urn.is_empty() && **urn != self.urn)
            .map(|urn| urn.as_str().into());
        let reported = self.reported();
        if let Some(new) = new.filter(|_| !matches!(action, Action::Delete | Action::Forget)) {
            change.after = match old {
                Some(_) => values::planned(&new.inputs, &change.before, &reported),
                None => new.inputs.clone(),
            };
            let names = new.inputs.as_object().into_iter().flat_map(|inputs| inputs.keys());
            change.inputs = Some(names.filter(|name| !new.defaults.contains(name)).cloned().collect());
            change.waits_for = new.entry.property_sources().map(|(name, urn)| (name.to_owned(), urn.into())).collect();
        }
        if let (Some(old), Some(new), Action::Replace) = (old, new, action) {
            self.add_replacement(&mut change, old, new);
        }
        change.unknown = values::take_unknown(&mut change.after);
        let mut marks = values::tell_secrets_apart(&mut change.before, &mut change.after, &reported);
        marks.extend(
            [old, new].into_iter().flatten().flat_map(|it| &it.entry.additional_secret_outputs).map(Path::name),
        );
        (change.before_marks, change.after_marks) = (marks.clone(), marks);
        change
    }

    fn add_replacement(&self, change: &mut ResourceChange, old: &Side, new: &Side) {
        change.reason = old.entry.taint.then(|| "replace_because_tainted".to_owned());
        let detailed = self.detailed_diff.iter().flatten().filter(|(_, diff)| diff.kind.ends_with("-replace"));
        change.replace_paths = detailed.filter_map(|(path, _)| path.parse().ok()).collect();
        for name in self.replace_reasons.iter().flatten() {
            let path = name.parse().unwrap_or_else(|_| Path::name(name));
            if !change.forces(&path) {
                change.replace_paths.push(path);
            }
        }
        // The provider is no property, but showing it as one gives the replacement its reason.
        if change.forces(&Path::name(PROVIDER)) && old.entry.provider != new.entry.provider {
            change.before[PROVIDER] = old.entry.provider.as_str().into();
            change.after[PROVIDER] = new.entry.provider.as_str().into();
        }
        for name in old.results().filter(|name| new.inputs.get(name).is_none()) {
            if !change.forces(&Path::name(name)) {
                change.after[name] = values::UNKNOWN.into();
            }
        }
    }

    /// Where the provider sees a difference. One that says nothing is taken to see every changed input.
    fn reported(&self) -> Reported {
        let (Some(old), Some(new), false) = (&self.old_state, &self.new_state, self.action() == Action::NoOp) else {
            return Reported::default();
        };
        let mut paths: Vec<Path> =
            self.detailed_diff.iter().flatten().filter_map(|(path, _)| path.parse().ok()).collect();
        let detailed: HashSet<String> = paths.iter().map(|path| path.attribute().to_owned()).collect();
        let named = self.diff_reasons.iter().chain(&self.replace_reasons).flatten();
        let named = named.map(|name| name.parse().unwrap_or_else(|_| Path::name(name)));
        paths.extend(named.filter(|path| !detailed.contains(path.attribute())));
        if paths.is_empty() {
            let names = [old, new].into_iter().filter_map(|side| side.inputs.as_object()).flat_map(|it| it.keys());
            paths.extend(names.filter(|name| old.inputs[name] != new.inputs[name]).map(Path::name));
        }
        Reported::new(paths)
    }
}

#[cfg(test)]
mod tests;
