//! Brings entries back from another version of the state, as they were stored there.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::prelude::*;
use crate::code::eval::Standing;
use crate::compare::{Choice, Judgement, OtherState, Pair, Reading, Verdict, Versions};
use crate::state::pulumi::StackEdit;
use crate::state::{Copier, Restoration, Role};
use crate::value::text::{counted, listed};

const OUTPUT_PREFIX: &str = "output.";

pub struct Restore {
    pub from: Arc<OtherState>,
    /// Addresses, whole resources, modules, globs or `output.NAME`. With none, all that the tenant backs.
    pub patterns: Vec<String>,
    /// The operator has said that the copy is of this state, although its lineage differs.
    pub is_lineage_confirmed: bool,
}

#[derive(Debug, thiserror::Error)]
enum RestoreRefusal {
    #[error("{0} is the output of `show -json`, which lacks private data and dependencies; restore from a state file")]
    Shown(String),
    #[error("{0} belongs to another stack or project, so none of its URNs fits here; name a copy of this stack")]
    OtherStack(String),
    #[error("{0} has another lineage, so it may be the state of another project or workspace")]
    OtherLineage(String),
    #[error("{name} has no {pattern}{}", .nearest.as_ref().map(|it| format!(". Did you mean {it}?")).unwrap_or_default())]
    NotInCopy { name: String, pattern: String, nearest: Option<String> },
}

impl Hinted for RestoreRefusal {
    fn hint(&self) -> Option<Hint> {
        match self {
            Self::OtherLineage(_) => Some(Hint::ConfirmLineage),
            Self::NotInCopy { nearest: None, .. } => Some(Hint::CompareCopy),
            Self::Shown(_) | Self::OtherStack(_) | Self::NotInCopy { .. } => None,
        }
    }
}

impl Restore {
    /// Whether the copy may be of another state, so that restoring from it waits for a confirmation.
    pub fn has_other_lineage(state: &State, from: &OtherState) -> bool {
        let is_unused = state.lineage().is_none() && state.objects().is_empty();
        !from.is_shown && !is_unused && !state.is_same_lineage(&from.state)
    }

    fn require_usable(&self, state: &State) -> Result<(), Refusal> {
        let name = self.from.name.clone();
        if let (Some(own), Some(copy)) = (state.stack(), self.from.state.stack()) {
            copy.require_known_features()?;
            let differ = |own: Option<&str>, copy: Option<&str>| own.zip(copy).is_some_and(|(own, copy)| own != copy);
            if differ(own.names().0, copy.names().0) || differ(own.names().1, copy.names().1) {
                return Err(RestoreRefusal::OtherStack(name).into());
            }
        }
        if state.dialect() != self.from.state.dialect() {
            Err(RestoreRefusal::OtherStack(name).into())
        } else if self.from.is_shown {
            Err(RestoreRefusal::Shown(name).into())
        } else if Self::has_other_lineage(state, &self.from) && !self.is_lineage_confirmed {
            Err(RestoreRefusal::OtherLineage(name).into())
        } else {
            Ok(())
        }
    }

    /// The addresses and the outputs that the patterns stand for in the copy.
    fn named(&self) -> Result<(HashSet<&Address>, IndexSet<&str>), Refusal> {
        let (copy, mut addresses, mut outputs) = (&self.from.state, HashSet::new(), IndexSet::new());
        for pattern in &self.patterns {
            let wanted = pattern.strip_prefix(OUTPUT_PREFIX);
            let is_wanted = |name: &&str| wanted.is_some_and(|wanted| wanted == *name || wanted == "*");
            let found: Vec<&str> = copy.outputs().iter().map(|it| it.name.as_str()).filter(is_wanted).collect();
            match copy.select(pattern) {
                Ok(selection) => addresses.extend(selection.resources.into_iter().map(|it| &it.address)),
                Err(_) if !found.is_empty() => outputs.extend(found),
                Err(error) => {
                    let nearest =
                        if let crate::state::EditError::NoSuchAddress { nearest, .. } = error { nearest } else { None };
                    let (name, pattern) = (self.from.name.clone(), pattern.clone());
                    return Err(RestoreRefusal::NotInCopy { name, pattern, nearest }.into());
                }
            }
        }
        Ok((addresses, outputs))
    }

    /// Other states read the outputs, so a state that lost everything gets those back too.
    fn lost_outputs<'s>(&'s self, state: &State) -> impl Iterator<Item = &'s str> {
        let has_lost_all = self.patterns.is_empty() && state.managed().next().is_none() && state.outputs().is_empty();
        self.from.state.outputs().iter().filter(move |_| has_lost_all).map(|output| output.name.as_str())
    }
}

impl Operation for Restore {
    fn source(&self, _: &State) -> Source {
        if self.patterns.is_empty() { Source::Tenant } else { Source::Findings }
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        let (state, inspector, are_named) = (&**planner.state, planner.inspector(), !self.patterns.is_empty());
        self.require_usable(state)?;
        let (versions, copier) = (Versions { here: state, other: &self.from }, Copier::new(&self.from.state, state));
        let (named, mut outputs) = self.named()?;
        let mut pairs = versions.pairs();
        pairs.retain(|pair| match *pair {
            _ if are_named && !named.contains(&pair.either().address) => false,
            Pair::Both { here, other } if are_named => {
                !copier.is_unchanged(other, here) || here.provider != other.provider
            }
            Pair::Both { here, other } => !versions.differences(here, other).0.is_empty(),
            Pair::OnlyHere(_) | Pair::OnlyOther(_) => true,
        });
        let judged = planner.all(pairs, |pair| Ok((pair, versions.judge(inspector, planner.project, pair)?)))?;
        let doubt = if are_named { None } else { versions.doubt(inspector, planner.project)? };
        let choices = versions.choose((inspector.inventory, planner.project), &copier, &judged, are_named);
        let chosen = || judged.iter().zip(&choices).filter(|(_, choice)| choice.is_taken()).map(|(judged, _)| judged);

        let mut taken: Vec<&Resource> = chosen().filter_map(|(pair, _)| pair.other()).collect();
        let structure = versions.structure_for(&taken);
        structure.iter().try_for_each(|resource| copier.check(resource))?;
        taken.extend(structure);
        // The objects lie in one list, so this is the copy's order.
        taken.sort_by_key(|resource| std::ptr::from_ref(*resource));
        let mut parts = Vec::new();
        if !taken.is_empty() {
            parts.extend(copier.secrets_provider());
            outputs.extend(self.lost_outputs(state));
        }
        for resource in &taken {
            parts.push(Restoration::Entry(Box::new(copier.entry(resource)?)));
        }
        let value_in =
            |state: &State, name: &str| state.outputs().iter().find(|it| it.name == name).map(|it| it.value.clone());
        outputs.retain(|name| value_in(state, name) != value_in(&self.from.state, name));
        for output in outputs.iter().filter_map(|name| copier.output(name)) {
            parts.push(output?);
        }

        let subjects: IndexSet<Address> = taken.iter().map(|resource| resource.address.clone()).collect();
        let left = judged.iter().zip(&choices).filter(|((pair, _), _)| !subjects.contains(&pair.either().address));
        let left_out = notes_on_left_out(left, state);
        let name = &self.from.name;
        if parts.is_empty() {
            return match (doubt, left_out.first()) {
                (Some(wrong), _) => Err(Refusal(wrong.to_string().into()).into()),
                (None, Some(Notice { text, hint })) => {
                    Err(Refusal(Notice { text: format!("nothing was restored: {text}"), hint: *hint }).into())
                }
                (None, None) if are_named => Ok(Repair::new(format!("the state already has that as {name} does"))),
                (None, None) => Ok(Repair::new(format!("{name} has nothing better, by what the tenant holds"))),
            };
        }
        let lines = parts.iter().filter_map(|part| match part {
            Restoration::Entry(entry) => Some(format!("restore {} from {name}", entry.address)),
            Restoration::Output { name: output, .. } => Some(format!("restore {OUTPUT_PREFIX}{output} from {name}")),
            Restoration::SecretsProvider(_) => None,
        });
        let mut repair = Repair::of_lines("restore", lines.collect());
        if !repair.details.is_empty() {
            let outputs = parts.iter().filter(|part| matches!(part, Restoration::Output { .. })).count();
            let counts = [(taken.len(), "resource"), (outputs, "output")].into_iter().filter(|(count, _)| *count > 0);
            repair.summary =
                format!("restore {} from {name}", listed(counts.map(|(count, noun)| counted(count, noun))));
        }
        repair.edits = parts.into_iter().map(Edit::Restore).collect();
        repair.notes.extend(notes_on_taken(chosen(), state));
        repair.notes.extend(left_out.into_iter().map(Note::LeftOut));
        repair.notes.extend(notes_on_kept(&judged, &choices));
        mend_links(state, &mut repair)?;
        Ok(Repair { subjects: subjects.into_iter().collect(), doubt, ..repair })
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        let mut draft = Draft::new(context);
        let evaluation = draft.evaluate();
        let is_new = |address: &&Address| {
            context.planner.state.get(address).is_none()
                && context.after.get(address).is_some_and(|it| it.role == Role::Managed)
        };
        let (mut undeclared, mut unknown, mut count) = (Vec::new(), Vec::new(), 0);
        for address in repair.subjects.iter().filter(is_new) {
            count += 1;
            match evaluation.standing(address) {
                Standing::Declared(_) => {}
                Standing::Undeclared => undeclared.push(address),
                Standing::Removed | Standing::Unknown(_) => unknown.push(address),
            }
        }
        if evaluation.has_code() && !undeclared.is_empty() {
            let it = it_or_them(undeclared.len());
            draft.note(Note::Doubt(
                format!(
                    "The configuration does not declare {}, so the next plan DESTROYS {it}. Bring the code back too, or \
                     restore only the others by name",
                    listed(undeclared)
                )
                .into(),
            ));
        } else if evaluation.has_code() && unknown.is_empty() && count > 0 {
            let it = it_or_them(count);
            draft.forecast(format!("The configuration declares what returns, so the next plan no longer creates {it}"));
        }
        Ok(draft.finish())
    }

    fn advise_program(&self, _: &Repair, _: &Program) -> CodeChanges {
        CodeChanges::default()
    }

    fn export_hcl(&self, _: &Exporting) -> Result<Vec<String>, Refusal> {
        Err(NoBlock::NoSuchBlock.into())
    }
}

/// A restored entry of a stack may name one that stays away, or one that now stands after it.
fn mend_links(state: &State, repair: &mut Repair) -> Result<(), Refusal> {
    if state.stack().is_none() {
        return Ok(());
    }
    let breaches = state.apply(&repair.edits)?.stack().map(|stack| stack.breaches()).unwrap_or_default();
    let mends: IndexSet<_> =
        breaches.iter().filter(|it| it.is_mendable).map(|it| Note::remark(it.rule.mend())).collect();
    repair.edits.extend((!mends.is_empty()).then_some(Edit::Stack(StackEdit::Mend)));
    repair.notes.extend(mends);
    Ok(())
}

/// Gathers addresses under the sentence that is to be said of them.
#[derive(Default)]
struct Grouped<'a>(IndexMap<Notice, Vec<&'a Address>>);

impl<'a> Grouped<'a> {
    fn add(&mut self, pair: Pair<'a>, said: impl Into<Notice>) {
        self.0.entry(said.into()).or_default().push(&pair.either().address);
    }

    fn notices(self) -> impl Iterator<Item = Notice> {
        self.0
            .into_iter()
            .map(|(said, addresses)| Notice { text: format!("{}: {}", listed(addresses), said.text), ..said })
    }
}

fn notes_on_taken<'j>(taken: impl Iterator<Item = &'j (Pair<'j>, Judgement)> + Clone, state: &State) -> Vec<Note> {
    let (mut doubts, mut remarks, mut new) = (Grouped::default(), Grouped::default(), 0);
    let apply = state.dialect().conventions().apply_word;
    let deposed = taken.clone().filter_map(|(pair, _)| pair.other().filter(|other| other.deposed.is_some()));
    let deposed: HashSet<_> = deposed.map(|it| (&it.address, it.id())).collect();
    for (pair, judgement) in taken {
        let (pair, Some(other)) = (*pair, pair.other()) else { continue };
        if other.deposed.is_some() {
            doubts.add(pair, format!("a deposed object returns too, and the next {apply} DESTROYS it"));
            continue;
        }
        new += usize::from(pair.here().is_none() && other.role == Role::Managed);
        if other.tainted {
            doubts.add(pair, format!("tainted in the copy, so the next {apply} REPLACES the object"));
        }
        let is_dropped = |here: &Resource| here.id() != other.id() && !deposed.contains(&(&here.address, here.id()));
        if pair.here().is_some_and(is_dropped)
            && !matches!(judgement.here, Some(Reading::Gone))
            && other.role == Role::Managed
        {
            remarks.add(pair, "the entry that is replaced has another ID, and no state will then hold that object");
        }
        match (&judgement.other, judgement.verdict) {
            (Some(Reading::Gone), _) => doubts.add(pair, "the tenant no longer has the copy's object"),
            (_, Some(Verdict::Here)) => doubts.add(pair, "the tenant agrees with the entry that is replaced"),
            (Some(Reading::Unknown(why)), _) if other.role == Role::Managed => {
                remarks.add(pair, format!("not checked, since {}", why.text));
            }
            (Some(found), _) if found.has_drift() => {
                remarks.add(pair, Notice::new("changed in the tenant since the copy was made", Hint::ShowDifferences));
            }
            _ => {}
        }
        let unrevealed = listed(judgement.changes.iter().filter(|it| it.verdict.is_none()).map(|it| &it.subject));
        if judgement.verdict == Some(Verdict::Other)
            && !unrevealed.is_empty()
            && pair.here().is_some_and(|it| it.id() == other.id())
        {
            remarks.add(pair, format!("{unrevealed} also comes from the copy, though the tenant cannot confirm that"));
        }
    }
    let forecast = (new > 0).then(|| {
        let conventions = state.dialect().conventions();
        let code = conventions.code_word;
        Note::forecast(format!("The next {apply} DESTROYS any restored object that the {code} no longer declares"))
    });
    doubts.notices().map(Note::Doubt).chain(forecast).chain(remarks.notices().map(Note::Remark)).collect()
}

fn notes_on_left_out<'j>(
    left: impl Iterator<Item = (&'j (Pair<'j>, Judgement), &'j Choice)>,
    state: &State,
) -> Vec<Notice> {
    let mut grouped = Grouped::default();
    for ((pair, judgement), choice) in left {
        match choice {
            Choice::Take | Choice::Keep => {}
            // The tool rebuilds these by itself.
            Choice::Unchecked if pair.either().role != Role::Managed => {}
            Choice::Unchecked => {
                let why = judgement.remark.as_ref().map_or("Not checked", |remark| &remark.text);
                grouped.add(*pair, Notice::new(why, Hint::RestoreByName));
            }
            Choice::BoundTo(holder) if holder.is_in_another_state => {
                grouped.add(*pair, format!("its object is bound to {} in another state", holder.address));
            }
            Choice::BoundTo(holder) => {
                let can_move = pair.here().is_none() && state.get(&holder.address).is_some();
                let text = format!("its object is already bound to {}", holder.address);
                grouped.add(*pair, Notice { text, hint: can_move.then_some(Hint::MoveInstead) });
            }
            Choice::Needs(urn) => grouped.add(*pair, format!("the stack lacks {urn}; restore that with it")),
            Choice::Unfit(why) => grouped.add(*pair, why.notice()),
        }
    }
    grouped.notices().collect()
}

fn notes_on_kept(judged: &[(Pair, Judgement)], choices: &[Choice]) -> Vec<Note> {
    let mut grouped = Grouped::default();
    for ((pair, judgement), _) in judged.iter().zip(choices).filter(|(_, choice)| matches!(choice, Choice::Keep)) {
        match (pair, judgement.verdict) {
            _ if pair.either().deposed.is_some() => {}
            (Pair::OnlyOther(_), _) => grouped.add(*pair, "not restored, since the object is gone"),
            (Pair::Both { .. }, Some(Verdict::Here)) => grouped.add(*pair, "kept, since the tenant agrees with it"),
            (Pair::Both { .. }, _) => grouped.add(*pair, "kept, since the tenant agrees with neither version"),
            (Pair::OnlyHere(_), Some(Verdict::Other)) => {
                let text = "kept, though the copy lacks it and its object is gone";
                grouped.add(*pair, Notice::new(text, Hint::RebindOrForget));
            }
            (Pair::OnlyHere(_), _) => {}
        }
    }
    grouped.notices().map(Note::Remark).collect()
}
