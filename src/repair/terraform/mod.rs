//! Repairs of Terraform's and OpenTofu's state and configuration.

mod draft;
mod export;
mod first_plan;
mod issues;
mod moves;
mod pins;
mod rekeys;

pub(super) use draft::Draft;
pub(super) use export::NoBlock;
pub(super) use first_plan::{FirstPlan, import_block_route, replacement_risk, type_of_new};
pub use issues::issues_of_entries;
pub(super) use moves::{follow_moves, moves_in};
pub(super) use pins::{Pin, pin, pin_lookup};
pub(super) use rekeys::{reach_by_renaming_keys, would_renaming_keys_help};

use super::operations::ImportRefusal;
use super::toolchain::Toolchain;
use super::{CodeChanges, CodeContext, Exported, Exporting, Note, Operation, Refusal, Repair, StateIssue};
use crate::catalog::ResourceType;
use crate::hint::Notice;
use crate::inspect::ProjectId;
use crate::state::{Address, Edit, NewResource, Provider, Resource, State};
use crate::value::{Path, Value};

pub(super) struct Terraform;

impl Toolchain for Terraform {
    fn code_for(
        &self,
        operation: &dyn Operation,
        repair: &Repair,
        context: &CodeContext,
    ) -> Result<CodeChanges, Refusal> {
        operation.edit_hcl(repair, context)
    }

    fn export(&self, repairs: &[(&dyn Operation, Exporting)]) -> Result<Exported, Refusal> {
        export::blocks(repairs)
    }

    fn issues(&self, _: ProjectId, _: &State) -> Vec<StateIssue> {
        Vec::new()
    }

    fn cautions(&self, state: &State) -> Vec<Notice> {
        let problems = state.problems().into_iter();
        problems.map(|it| format!("{} {}.", it.address.as_deref().unwrap_or("The state"), it.message).into()).collect()
    }

    fn check_import(&self, _: &State, address: &Address, _: &ResourceType) -> Result<(), Refusal> {
        if address.terraform()?.is_data { Err(ImportRefusal::DataSource(address.clone()).into()) } else { Ok(()) }
    }

    fn import_template(
        &self,
        _: &State,
        _: &ResourceType,
        _: &Provider,
        sibling: Option<&Resource>,
    ) -> (Value, Option<Note>) {
        const GUESSED: &str =
            "No resource of this type is in the state, so the attribute names are those of the newest provider known.";
        match sibling {
            Some(sibling) => (sibling.attributes().clone(), None),
            None => (Value::Null, Some(Note::remark(GUESSED))),
        }
    }

    fn finish_import(&self, _: &State, _: &ResourceType, _: &mut NewResource) -> Option<String> {
        None
    }

    fn undeclared_forecast(&self, count: usize) -> Note {
        Note::forecast(match count {
            1 => "Unless the configuration declares this resource, the next plan DESTROYS the object.",
            _ => "The next plan DESTROYS each of these objects that the configuration does not declare.",
        })
    }

    fn may_omit(&self, _: &Resource, _: &Path) -> bool {
        false
    }

    fn notes_on_new_ids(&self, _: &State, _: &[Edit]) -> Vec<Note> {
        Vec::new()
    }
}
