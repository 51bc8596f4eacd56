//! Gives imported resources their blocks and keys, or their declarations in a Pulumi program.

use std::collections::HashSet;

use super::inserted;
use crate::catalog::Route;
use crate::code::eval::Standing;
use crate::code::hcl::{CodeError, NewBlock, References};
use crate::code::source::Goal;
use crate::repair::operations::prelude::*;
use crate::repair::terraform::{FirstPlan, replacement_risk, type_of_new};
use crate::state::NewResource;
use crate::state::pulumi::Urn;
use crate::value::text::listed;
use crate::value::{Mask, Path};

/// Gives each new resource the block or the key that it lacks. Returns whether all of them are then certainly declared.
pub fn declare_all(draft: &mut Draft, edits: &[Edit]) -> Result<bool, Refusal> {
    Ok(declare_each(draft, edits)?.are_all_declared)
}

pub(super) struct Declared {
    pub are_all_declared: bool,
    /// The resources that had no block.
    pub undeclared: HashSet<Address>,
    /// Whether the first plan of the new blocks is sure to be empty.
    pub is_clean: bool,
}

pub(super) fn declare_each(draft: &mut Draft, edits: &[Edit]) -> Result<Declared, Refusal> {
    let all: Vec<&NewResource> = inserted(edits).collect();
    let (mut are_all_declared, mut keyed) = (true, Vec::new());
    let (mut undeclared, mut first_plan) = (HashSet::new(), FirstPlan::default());
    for (done, new) in all.iter().enumerate() {
        draft.context.planner.advance(Step::EditingCode, done, all.len())?;
        let address = new.address.terraform()?;
        let has_keys = address.key.is_some() || address.module.iter().any(|step| step.key.is_some());
        draft.changes.notes.extend(replacement_risk(&draft.configuration, new));
        match draft.configuration.place_of(address) {
            Ok(_) if has_keys || !address.module.is_empty() || draft.configuration.is_repeated(address) => {
                keyed.push(*new)
            }
            Ok(_) => {}
            Err(_) => {
                undeclared.insert(new.address.clone());
                are_all_declared &= add_block(draft, new, &mut first_plan)?;
            }
        }
    }
    are_all_declared &= keyed.is_empty() || add_keys(draft, &keyed)?;
    draft.changes.notes.extend(first_plan.notes());
    Ok(Declared { are_all_declared, undeclared, is_clean: first_plan.is_clean() })
}

/// Adds each key that the blocks of these resources lack, to the list or map that gives their keys.
fn add_keys(draft: &mut Draft, resources: &[&NewResource]) -> Result<bool, Refusal> {
    let evaluation = draft.evaluate();
    let lacking: Vec<_> =
        resources.iter().filter(|new| !matches!(evaluation.standing(&new.address), Standing::Declared(_))).collect();
    let goal = |new: &&&NewResource| Goal::AddKey {
        address: new.address.clone(),
        values: mask_of(draft, new).hide(&Path::default(), &new.attributes),
    };
    let goals: Vec<Goal> = lacking.iter().map(goal).collect();
    let mut refusals = Vec::new();
    for (new, outcome) in lacking.into_iter().zip(draft.reach(&evaluation, &goals)?) {
        match outcome {
            Ok(reached) if reached.differing.is_empty() => {}
            Ok(reached) => {
                let names = listed(reached.differing.iter().map(|name| format!("`{name}`")));
                let text = format!(
                    "The new entry cannot give {} its live {names}, which the next plan may change",
                    new.address
                );
                draft.note(Note::by_hand(text));
            }
            Err(obstacle) => refusals.push((&new.address, "", obstacle.notice())),
        }
    }
    let are_all_declared = refusals.is_empty();
    draft.note_refusals(refusals);
    Ok(are_all_declared)
}

fn mask_of<'d>(draft: &Draft<'d>, new: &NewResource) -> Mask<'d> {
    Mask::new(draft.context.secrets, new.secret_paths.clone(), &[&new.attributes])
}

/// The code for a new resource. `None` if the catalog does not describe it.
pub fn new_block(
    draft: &Draft,
    new: &NewResource,
    route: Route,
    references: References,
) -> Result<Option<NewBlock>, CodeError> {
    let (Ok(address), Some(known)) = (new.address.terraform(), type_of_new(new)) else { return Ok(None) };
    if let (Route::ImportBlock { .. }, Some(why)) = (route, known.import_block_refusal(&new.attributes)) {
        return Err(CodeError::Refused(format!("an `import` block would fail, since {why}")));
    }
    // A module gets the root's aliases through its call, under names of its own.
    let names_provider = new.provider.module.is_some() || address.module.is_empty();
    let provider = match &new.provider.alias {
        Some(alias) if names_provider => Some(format!("{}.{alias}", new.provider.package)),
        _ => None,
    };
    let mut declaration = known.declaration(&new.attributes, route);
    // The declaration has hidden what is marked, more finely than a mark does. Under another root no mark applies, so
    // this hides only copies of those values, and secrets known by name or from elsewhere.
    declaration.arguments = mask_of(draft, new).hide(&Path::name("arguments"), &declaration.arguments);
    NewBlock::new(address, &known.attributes, declaration, provider, references).map(Some)
}

/// The code for a new resource, which refers to what its module declares.
pub(super) fn referring_block(draft: &Draft, new: &NewResource, route: Route) -> Result<Option<NewBlock>, CodeError> {
    let module = new.address.terraform().map_or(&[][..], |address| &address.module);
    new_block(draft, new, route, &|attribute, id| draft.reference(&new.address, module, attribute, id))
}

fn add_block(draft: &mut Draft, new: &NewResource, first_plan: &mut FirstPlan) -> Result<bool, Refusal> {
    let address = new.address.terraform()?;
    let block = match referring_block(draft, new, Route::State) {
        Ok(Some(block)) => block,
        Ok(None) => return Ok(false),
        Err(obstacle) => {
            draft.obstacle(&obstacle);
            return Ok(false);
        }
    };
    let mut edited = draft.configuration.clone();
    match edited.add_resource(&block) {
        Ok(_) if address.module.iter().all(|step| step.key.is_none()) => {
            draft.configuration = edited;
            first_plan.add(&block);
            return Ok(true);
        }
        Ok(place) => {
            draft.offer(&edited);
            draft.note(Note::by_hand(format!(
                "A block at {place} would make one in every instance of its module, so it is not written"
            )));
        }
        Err(obstacle) => {
            draft.offer_text(block.text());
            draft.note(Note::ByHand(Notice {
                text: format!("Add the block above yourself: {obstacle}"),
                hint: obstacle.hint(),
            }));
        }
    }
    Ok(false)
}

/// A declaration of each new resource, for a Pulumi program.
pub fn declarations(program: &Program, edits: &[Edit]) -> CodeChanges {
    program.advise(|language| {
        let declaration = |new: &NewResource| {
            let resource = program.state.get(&new.address)?;
            let entry = program.state.stack_entry(resource)?;
            let mut code = program.declare(resource, &new.attributes, &new.configured, |it| it.code(language))?;
            if Urn::parse(&new.address).ok()?.parent_types().is_some() {
                code += &language.comment(&format!("Add the option `parent`: {}", entry.parent));
            }
            if let Some(provider) = Urn::of_provider(&entry.provider).filter(|provider| !provider.is_default_provider())
            {
                code += &language.comment(&format!("Add the option `provider`: {provider}"));
            }
            for (property, target) in &new.references {
                code += &language.comment(&format!("Use the `id` of {target} in place of the plain ID in {property}"));
            }
            Some(code)
        };
        inserted(edits).filter_map(declaration).collect()
    })
}
