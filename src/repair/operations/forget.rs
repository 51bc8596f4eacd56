//! Drops resources from the state and leaves their objects alone.

use std::collections::HashSet;

use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::prelude::*;
use crate::code::hcl::{self, CodeError};

use crate::state::terraform::TerraformAddress;
use crate::value::text::counted;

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

    /// Forgetting is often a step towards importing again, so removing the block is only offered.
    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        let mut draft = Draft::new(context);
        let mut blocks = IndexMap::new();
        let mut is_any_declared = false;
        for address in &repair.subjects {
            let address = address.terraform()?;
            match (draft.configuration.place_of(address), draft.configuration.block_key(address)) {
                (Ok(place), Ok(key)) => drop(blocks.entry(key).or_insert((address, place))),
                (Err(CodeError::NotDeclared(_) | CodeError::NoModule(_)), _) => continue,
                _ => {}
            }
            is_any_declared = true;
        }
        let mut without = draft.configuration.clone();
        for (done, (address, place)) in blocks.values().enumerate() {
            context.planner.advance(Step::EditingCode, done, blocks.len())?;
            if !draft.instances_of(address).is_empty() {
                draft.note(Note::by_hand(format!("{place} declares it among other instances; take its key out there")));
                continue;
            }
            if let Err(obstacle) = without.remove_resource(address) {
                draft.obstacle(&obstacle);
            }
            let it = if repair.subjects.len() == 1 { "it".to_owned() } else { address.block().to_string() };
            draft.note(Note::by_hand(format!("{place} still declares {it}")));
        }
        draft.offer(&without);
        if !is_any_declared {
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

fn left_alone(count: usize) -> &'static str {
    if count == 1 { "The object itself is left alone." } else { "The objects themselves are left alone." }
}

/// `removed` takes no keys, so one instance among others is first moved to a name that nothing has.
fn unused_name_for(address: &TerraformAddress) -> TerraformAddress {
    let digest = Sha256::digest(address.to_string());
    let suffix: String = digest.iter().take(4).map(|byte| format!("{byte:02x}")).collect();
    TerraformAddress { module: Vec::new(), name: format!("forgotten_{suffix}"), key: None, ..address.clone() }
}
