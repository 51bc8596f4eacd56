//! Drops resources from the state and leaves their objects alone.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use sha2::{Digest, Sha256};

use super::prelude::*;
use crate::code::eval::{Evaluation, Standing};
use crate::code::hcl::{self, CodeError, Configuration};
use crate::code::source::Goal;
use crate::state::terraform::TerraformAddress;
use crate::value::text::{counted, listed};

const EXPORT_ADVICE: &str = "# Take it out of the configuration in the same change.\n";

pub struct Forget {
    pub addresses: Vec<Address>,
}

impl Operation for Forget {
    fn source(&self, _: &State) -> Source {
        Source::Findings
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        let state = planner.state;
        let resources = planner.resources(&self.addresses)?;
        let subjects: Vec<Address> = resources.iter().map(|resource| resource.address.clone()).collect();
        let (plan, it) = (state.dialect().plan_word(), it_or_them(subjects.len()));
        let mut repair =
            Repair::of_lines("forget", subjects.iter().map(|address| format!("forget {address}")).collect()).with(
                Note::forecast(format!(
                    "{} While the configuration declares {it}, the next {plan} will create {it} again.",
                    left_alone(subjects.len())
                )),
            );
        let deposed = subjects.iter().map(|address| state.deposed_at(address).count()).sum();
        if deposed > 0 {
            let text = format!("{} will be forgotten too, and never destroyed.", counted(deposed, "deposed object"));
            repair.notes.insert(Note::remark(text));
        }
        let edits = subjects.iter().map(|address| Edit::Forget { address: address.clone() }).collect();
        Ok(Repair { edits, subjects, shows_only_addresses: true, ..repair })
    }

    /// Forgetting is often a step towards importing again, so taking it out of the code is only offered.
    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        let mut draft = Draft::new(context);
        if !offer_removal(&mut draft, &repair.subjects)? {
            let count = repair.subjects.len();
            draft.forecast(format!("{} No block declares {}.", left_alone(count), it_or_them(count)));
        }
        Ok(draft.finish())
    }

    fn advise_program(&self, _: &Repair, _: &Program) -> CodeChanges {
        CodeChanges::default()
    }

    fn export_hcl(&self, exporting: &Exporting) -> Result<Vec<String>, Refusal> {
        let remaining = exporting.state.managed().filter_map(|other| other.address.terraform().ok());
        let remaining: HashSet<TerraformAddress> = remaining.map(TerraformAddress::block).collect();
        let (mut blocks, mut removed) = (Vec::new(), HashSet::new());
        for address in &exporting.repair.subjects {
            let address = address.terraform()?;
            if remaining.contains(&address.block()) {
                let aside = unused_name_for(address);
                blocks.extend([
                    format!("{EXPORT_ADVICE}{}", hcl::moved_block(address, &aside)),
                    hcl::removed_block(&aside),
                ]);
            } else if !address.is_data && removed.insert(address.block()) {
                blocks.push(format!("{EXPORT_ADVICE}{}", hcl::removed_block(address)));
            }
        }
        Ok(blocks)
    }
}

/// Offers to remove each block that has no instance left, and each key of the others. Returns whether the code may
/// still declare any of the addresses.
fn offer_removal(draft: &mut Draft, forgotten: &[Address]) -> Result<bool, Refusal> {
    let (mut blocks, mut keyed, mut may_be_declared) = (IndexMap::new(), Vec::new(), false);
    for whole in forgotten {
        let address = whole.terraform()?;
        let is_in_repeated_module = address.module.iter().any(|step| step.key.is_some());
        let Ok(key) = draft.configuration.block_key(address) else {
            may_be_declared |= !matches!(draft.configuration.place_of(address), Err(CodeError::NoModule(_)));
            continue;
        };
        if is_in_repeated_module || !draft.instances_of(address).is_empty() {
            keyed.push(whole);
        } else {
            blocks.entry(key).or_insert(address);
        }
    }
    let mut without = draft.configuration.clone();
    if !keyed.is_empty() {
        let evaluation = draft.evaluate();
        keyed.retain(|address| !matches!(evaluation.standing(address), Standing::Undeclared | Standing::Removed));
        keyed.retain(|address| address.terraform().is_ok_and(|address| !address.is_data));
        may_be_declared |= !keyed.is_empty();
        without = drop_keys(draft, &evaluation, &keyed)?;
    }
    for (done, address) in blocks.values().enumerate() {
        draft.context.planner.advance(Step::EditingCode, done, blocks.len())?;
        match draft.configuration.place_of(address) {
            Err(CodeError::NotDeclared(_)) => continue,
            Err(_) => {}
            Ok(place) => {
                without.remove_resource(address).unwrap_or_else(|obstacle| draft.obstacle(&obstacle));
                let it = if forgotten.len() == 1 { "it".to_owned() } else { address.block().to_string() };
                draft.note(Note::by_hand(format!("{place} still declares {it}")));
            }
        }
        may_be_declared = true;
    }
    draft.offer(&without);
    Ok(may_be_declared)
}

/// The configuration without those of the keys whose removal changes nothing else.
fn drop_keys(draft: &mut Draft, evaluation: &Evaluation, addresses: &[&Address]) -> Result<Configuration, Refusal> {
    let goals: Vec<Goal> = addresses.iter().map(|address| Goal::DropKey { address: (*address).clone() }).collect();
    let (without, report) = draft.reaching(evaluation, &goals)?;
    let (mut places, mut refusals) = (IndexSet::new(), Vec::new());
    for (address, outcome) in addresses.iter().zip(report.outcomes) {
        match outcome {
            Ok(reached) => places.extend(reached.places),
            Err(obstacle) => refusals.push((*address, "", obstacle.notice())),
        }
    }
    if !places.is_empty() {
        draft.note(Note::by_hand(format!(
            "The code still has the key at {}. Any other workspace that reads it there destroys its own object once it is gone",
            listed(places)
        )));
    }
    draft.note_refusals(refusals);
    Ok(without)
}

fn left_alone(count: usize) -> &'static str {
    if count == 1 { "The object itself is left alone." } else { "The objects themselves are left alone." }
}

/// `removed` takes no keys, so one instance among others is first moved to a name that nothing has.
fn unused_name_for(address: &TerraformAddress) -> TerraformAddress {
    let digest = Sha256::digest(address.to_string());
    let suffix: String = digest.iter().take(4).map(|byte| format!("{byte:02x}")).collect();
    TerraformAddress { module: Vec::new(), name: format!("forgotten_{suffix}"), key: None, ..address.clone() }
}
