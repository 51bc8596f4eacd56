//! Takes live values into the state, and into the code where that states them.

use indexmap::IndexMap;

use super::prelude::*;
use crate::code::eval::{Evaluation, Standing};
use crate::code::hcl::CodeError;
use crate::code::source::Goal;
use crate::diff::{self, Change, ChangeKind, Comparison, Effect, Reason, Sides};
use crate::inspect::{Inspector, Managed, mask_for};
use crate::repair::terraform::{reach_by_renaming_keys, would_renaming_keys_help};
use crate::value::text::counted;
use crate::value::{Path, Pattern, Value, collect_named_secrets};

#[derive(Clone, PartialEq)]
pub struct Accept {
    pub addresses: Vec<Address>,
    /// With none, all drift.
    pub paths: Vec<Pattern>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum AcceptRefusal {
    #[error("the object of {0} is gone, so there is nothing to accept")]
    Gone(Address),
    #[error("a live value of {0} is masked in this snapshot, so it can be accepted only from the tenant itself")]
    Masked(Address),
    #[error("`{0}` changed as a whole; accept that path instead")]
    ChangedAsAWhole(Path),
    #[error("the tenant does not reveal `{0}`")]
    Unchecked(Path),
    #[error("nothing is stored at `{0}`")]
    NoSuchPath(Path),
}

impl Hinted for AcceptRefusal {
    fn hint(&self) -> Option<Hint> {
        match self {
            Self::Gone(_) => Some(Hint::RebindOrForget),
            Self::Masked(_) => Some(Hint::GoOnline),
            Self::ChangedAsAWhole(_) => None,
            Self::Unchecked(_) => Some(Hint::SetValue),
            Self::NoSuchPath(_) => Some(Hint::ShowDifferences),
        }
    }
}

/// One resource with the live values taken.
struct Accepted<'a> {
    resource: &'a Resource,
    attributes: Value,
    summary: String,
    secrets: Vec<String>,
}

impl Operation for Accept {
    fn source(&self, _: &State) -> Source {
        Source::Tenant
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        let (readable, unreadable) = planner.readable(self.addresses.iter());
        let batch = planner
            .each(readable.iter().copied(), |address| self.accept(planner.inspector(), planner.managed(address)?))?;
        let accepted: Vec<Accepted> = batch.planned.into_iter().flatten().collect();
        let left_out = left_out(batch.refused, !accepted.is_empty())?;
        let mut repair = match accepted.is_empty() {
            true => Repair::unneeded(&readable, "has no drift to accept", "have no drift to accept"),
            false => Repair::of_lines("accept the drift of", accepted.iter().map(|it| it.summary.clone()).collect())
                .with(Note::forecast(format!(
                    "The next {} still reverts whatever the configuration sets otherwise; change it there too, or ignore it there.",
                    planner.state.dialect().plan_word()
                ))),
        };
        for Accepted { resource, attributes, secrets, .. } in accepted {
            repair.set_changed(&resource.address, resource.attributes(), &attributes);
            repair.subjects.push(resource.address.clone());
            repair.secrets.extend(secrets);
        }
        repair.notes.extend(left_out.into_iter().chain(unreadable));
        repair.notes.extend(toolchain_of(planner.state).notes_on_new_ids(planner.state, &repair.edits));
        Ok(repair)
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        keep_accepted_in_code(repair, context, Keys::Stay)
    }

    fn advise_program(&self, repair: &Repair, program: &Program) -> CodeChanges {
        let mut changed: IndexMap<&Address, Vec<String>> = IndexMap::new();
        for edit in &repair.edits {
            if let Edit::Set { address, attribute, .. } = edit {
                changed.entry(address).or_default().push(attribute.clone());
            }
        }
        program.advise(|language| {
            let piece = |(address, names): (&&Address, &Vec<String>)| {
                let resource = program.state.get(address)?;
                let code = program.declare(resource, resource.attributes(), names, |declaration| {
                    let advice = format!("To keep the accepted values, give {} these properties:", declaration.name);
                    let properties = declaration.properties(language);
                    if properties.is_empty() { properties } else { language.comment(&advice) + &properties }
                });
                code.filter(|code| !code.is_empty())
            };
            changed.iter().filter_map(piece).collect()
        })
    }

    fn export_hcl(&self, _: &Exporting) -> Result<Vec<String>, Refusal> {
        Err(NoBlock::NoSuchBlock.into())
    }
}

impl Accept {
    /// `None` if it has no drift.
    fn accept<'a>(&self, inspector: Inspector<'a>, managed: Managed<'a>) -> Result<Option<Accepted<'a>>, Stop> {
        let resource = managed.resource();
        let (address, stored) = (&resource.address, resource.attributes());
        let mut examined = inspector.examine(managed)?.ok_or_else(|| AcceptRefusal::Gone(address.clone()))?;
        self.list_untracked(inspector, managed, &mut examined.comparison)?;
        let take = |stored: &Value, changes: &[&Change]| -> Result<Value, Refusal> {
            if changes.iter().any(|change| inspector.is_masked(&change.right)) {
                return Err(AcceptRefusal::Masked(address.clone()).into());
            }
            Ok(diff::take_right(stored, changes.iter().copied())?)
        };
        let mut taken = self.chosen(&examined.comparison, stored)?;
        if taken.is_empty() {
            return Ok(None);
        }
        let attributes = take(stored, &taken)?;
        let uncovered =
            if self.paths.is_empty() { inspector.uncovered_by(managed, &examined, &attributes)? } else { Vec::new() };
        let attributes = take(&attributes, &uncovered.iter().collect::<Vec<_>>())?;
        taken.extend(&uncovered);
        let what = match taken.as_slice() {
            [only] => inspector.mask(managed, &[&examined.object.body]).hide_path(&only.path).to_string(),
            several => counted(several.len(), "live value"),
        };
        let mut secrets = Vec::new();
        collect_named_secrets(&examined.object.body, &mut secrets);
        Ok(Some(Accepted { resource, attributes, summary: format!("accept {what} in {address}"), secrets }))
    }

    /// The diff only counts the members that a resource does not track. Naming their list asks for the members.
    fn list_untracked<'a>(
        &self,
        inspector: Inspector<'a>,
        managed: Managed<'a>,
        comparison: &mut Comparison,
    ) -> Result<(), Stop> {
        let is_named = |change: &Change| {
            let is_count = change.effect == Effect::Keep && matches!(change.reason, Some(Reason::Untracked(_)));
            is_count && self.paths.iter().any(|pattern| pattern.covers(&change.path))
        };
        if !comparison.changes.iter().any(is_named) {
            return Ok(());
        }
        let ((reader, locator), stored) = (inspector.reader_of(managed)?, managed.resource().attributes());
        let Some(object) = reader.object(locator)? else { return Ok(()) };
        let (attributes, live) = (Some(&reader.resource_type.attributes), reader.project(&object, stored)?);
        let lists: Vec<Path> = comparison.changes.iter().filter(|it| is_named(it)).map(|it| it.path.clone()).collect();
        let is_member = |change: &Change| {
            let is_element =
                |list: &Path| change.path.starts_with(list) && change.path.steps().len() == list.steps().len() + 1;
            change.effect == Effect::Add && lists.iter().any(is_element)
        };
        let additions = comparison.changes.iter().filter(|known| known.effect == Effect::Add);
        let reported: std::collections::HashSet<Value> = additions.map(|known| known.right.clone()).collect();
        for mut added in
            diff::compare(Sides::STATE_REFRESHED, attributes, stored, &live).changes.into_iter().filter(is_member)
        {
            if let Some(element) = attributes.and_then(|all| all.at(&added.path)) {
                added.right = element.storable(&added.right, &Value::Null);
            }
            if !reported.contains(&added.right) {
                comparison.changes.push(Change { kind: ChangeKind::Noise, ..added });
            }
        }
        Ok(())
    }

    /// Naming a path takes its ignored changes too, and its noise if it has nothing else.
    pub(super) fn chosen<'c>(
        &self,
        comparison: &'c Comparison,
        stored: &Value,
    ) -> Result<Vec<&'c Change>, AcceptRefusal> {
        if self.paths.is_empty() {
            return Ok(comparison.to_take(Change::is_drift));
        }
        let mut wanted: Vec<(&Pattern, bool)> = Vec::new();
        for pattern in &self.paths {
            let below = || comparison.changes.iter().filter(|it| it.effect != Effect::Keep && pattern.covers(&it.path));
            if below().next().is_none() {
                require_equal_at(comparison, stored, pattern)?;
            }
            wanted.push((pattern, below().all(|change| change.kind == ChangeKind::Noise)));
        }
        Ok(comparison.to_take(|change| {
            let is_named = |(pattern, takes_noise): &(&Pattern, bool)| {
                pattern.covers(&change.path) && (*takes_noise || change.kind != ChangeKind::Noise)
            };
            change.effect != Effect::Keep && wanted.iter().any(is_named)
        }))
    }
}

/// A path with no change is fine only if it was compared and is equal.
fn require_equal_at(comparison: &Comparison, stored: &Value, pattern: &Pattern) -> Result<(), AcceptRefusal> {
    let Ok(path) = pattern.to_string().parse::<Path>() else { return Ok(()) };
    let contains_it = |change: &&Change| change.kind != ChangeKind::Noise && path.starts_with(&change.path);
    if let Some(whole) = comparison.changes.iter().find(contains_it) {
        Err(AcceptRefusal::ChangedAsAWhole(whole.path.clone()))
    } else if comparison.unchecked.iter().any(|skipped| path.starts_with(skipped)) {
        Err(AcceptRefusal::Unchecked(path))
    } else if path.get(stored).is_none() {
        Err(AcceptRefusal::NoSuchPath(path))
    } else {
        Ok(())
    }
}

/// What becomes of a value that is also an instance's key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keys {
    Stay,
    MayChange,
}

pub(super) fn keep_accepted_in_code(
    repair: &Repair,
    context: &CodeContext,
    keys: Keys,
) -> Result<CodeChanges, Refusal> {
    let mut draft = Draft::new(context);
    if !draft.configuration.is_empty() && keep_in_code(&mut draft, &repair.edits, keys)? {
        draft.forecast("The configuration agrees, so the next plan keeps what is accepted");
    }
    Ok(draft.finish())
}

/// Makes the configuration ask for the accepted values. Returns whether the next plan then keeps all of them.
fn keep_in_code(draft: &mut Draft, edits: &[Edit], keys: Keys) -> Result<bool, Refusal> {
    let (context, evaluation) = (draft.context, draft.evaluate());
    let (mut goals, mut refusals) = (Vec::new(), Vec::new());
    for edit in edits {
        let Edit::Set { address, attribute: name, value } = edit else { continue };
        let managed = context.planner.managed(address)?;
        let attribute = managed.known().and_then(|(known, _)| known.attributes.get(name));
        let instance =
            if let Standing::Declared(instance) = evaluation.standing(address) { Some(instance) } else { None };
        let is_stated =
            instance.is_some_and(|instance| instance.arguments.member(name).is_some_and(|it| !it.is_null()));
        let is_ignored = instance.is_some_and(|instance| instance.ignored.covers(&Path::name(name)));
        if is_ignored || attribute.is_some_and(|attribute| attribute.computed) && !is_stated {
            continue;
        }
        let stored = managed.resource();
        let accepted = context.after.get(address).map_or(&Value::Null, Resource::attributes);
        let mask = mask_for(context.secrets, &stored.type_name, Some(stored), &[accepted]);
        let [old, new] = [&stored.attributes()[name], value].map(|side| mask.hide(&Path::name(name), side));
        if attribute.is_some_and(|attribute| attribute.service_only.contains(value)) {
            let text = format!("No configuration can ask for `{name}` = {new}; mend its cause in the tenant");
            refusals.push((address, name.as_str(), text.into()));
        } else if old == new {
            let text = format!("`{name}` holds a secret; change it where the configuration gets it");
            refusals.push((address, name.as_str(), text.into()));
        } else {
            goals.push(Goal::Set { address: address.clone(), name: name.clone(), attribute, old, new });
        }
    }
    let outcomes = goals.iter().zip(draft.reach(&evaluation, &goals)?);
    let (missed, mut obstacles): (Vec<&Goal>, Vec<Option<CodeError>>) =
        outcomes.filter_map(|(goal, outcome)| Some((goal, Some(outcome.err()?)))).unzip();
    let mut could_rename_keys = false;
    match keys {
        _ if missed.is_empty() => {}
        Keys::Stay => could_rename_keys = would_renaming_keys_help(draft, &missed)?,
        Keys::MayChange => {
            let renamed = obstacles.iter_mut().zip(reach_by_renaming_keys(draft, &missed)?);
            renamed.for_each(|(obstacle, outcome)| *obstacle = outcome.map_or(obstacle.take(), Result::err));
        }
    }
    for (goal, obstacle) in missed.into_iter().zip(obstacles) {
        if let (Goal::Set { address, name, new, .. }, Some(obstacle)) = (goal, obstacle) {
            refusals.push((address, name, advice(draft, &evaluation, address, obstacle, new)));
        }
    }
    let does_code_agree = refusals.is_empty();
    draft.note_refusals(refusals);
    if could_rename_keys {
        draft.note(Note::by_hand(Notice::new(
            "The key can change with the value, which moves the entry.",
            Hint::RenameKeys,
        )));
    }
    Ok(does_code_agree)
}

/// Names the value to write only for a line that serves this instance alone.
fn advice(draft: &Draft, evaluation: &Evaluation, address: &Address, obstacle: CodeError, live: &Value) -> Notice {
    if let (CodeError::ByHand { place, problem }, Standing::Declared(instance)) =
        (&obstacle, evaluation.standing(address))
        && let Ok(parts) = address.terraform()
        && parts.module.is_empty()
        && draft.instances_of(parts).len() == 1
        && instance.block.file.path == place.file
        && (instance.block.line()..=instance.block.file.line_at(instance.block.range.end)).contains(&place.line)
    {
        return format!("{place}: {problem}. To keep the live value, make it {live}").into();
    }
    obstacle.notice()
}
