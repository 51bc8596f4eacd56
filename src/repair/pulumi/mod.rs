//! Repairs of a Pulumi stack, and what they mean for its program.

mod import_file;
mod issues;
mod program;

pub use program::Program;

use super::toolchain::Toolchain;
use super::{CodeChanges, CodeContext, Exported, Exporting, Note, Operation, Refusal, Repair, StateIssue};
use crate::catalog::pulumi::Release;
use crate::catalog::{self, Kind, ResourceType};
use crate::hint::{Hint, Hinted, Notice};
use crate::inspect::ProjectId;
use crate::state::pulumi::{Pending, Stack};
use crate::state::{Address, Edit, EditError, NewResource, Provider, Resource, State};
use crate::tenant::PulumiPackage;
use crate::value::text::listed;
use crate::value::{Path, Step, Value};

pub(super) struct Pulumi;

#[derive(Debug, thiserror::Error)]
enum StackRefusal {
    #[error("this is Terraform state, and that repair is for Pulumi stacks")]
    NotAStack,
    #[error(
        "the stack has no {0} provider, and only Pulumi can make one for a bridged package; deploy or import one {0} resource with Pulumi first"
    )]
    NoProvider(&'static str),
}

impl Hinted for StackRefusal {
    fn hint(&self) -> Option<Hint> {
        None
    }
}

pub(super) fn stack_of(state: &State) -> Result<&Stack, Refusal> {
    Ok(state.stack().ok_or(StackRefusal::NotAStack)?)
}

pub(super) fn pending_on<'s>(state: &'s State, address: &str) -> Result<&'s Pending, Refusal> {
    let found = stack_of(state)?.pending().iter().find(|pending| pending.entry.urn == address);
    Ok(found.ok_or_else(|| EditError::NothingPending(address.to_owned()))?)
}

impl Toolchain for Pulumi {
    fn code_for(
        &self,
        operation: &dyn Operation,
        repair: &Repair,
        context: &CodeContext,
    ) -> Result<CodeChanges, Refusal> {
        Ok(operation.advise_program(repair, &Program::of(context)?))
    }

    fn export(&self, repairs: &[(&dyn Operation, Exporting)]) -> Result<Exported, Refusal> {
        import_file::of(repairs.iter().map(|(_, exporting)| exporting))
    }

    fn issues(&self, project: ProjectId, state: &State) -> Vec<StateIssue> {
        state.stack().map_or_else(Vec::new, |stack| issues::of(project, stack))
    }

    fn cautions(&self, state: &State) -> Vec<Notice> {
        state.stack().map_or_else(Vec::new, issues::cautions)
    }

    fn check_import(&self, state: &State, _: &Address, resource_type: &ResourceType) -> Result<(), Refusal> {
        let package = resource_type.service.provider();
        let is_provider = |object: &Resource| object.type_name.strip_prefix("pulumi:providers:") == Some(package);
        if resource_type.service.info().pulumi_package != PulumiPackage::Generated
            || state.objects().iter().any(is_provider)
        {
            return Ok(());
        }
        Err(StackRefusal::NoProvider(package).into())
    }

    /// A sibling does not show the names, since null outputs are left out. The package's release does.
    fn import_template(
        &self,
        state: &State,
        resource_type: &ResourceType,
        provider: &Provider,
        _: Option<&Resource>,
    ) -> (Value, Option<Note>) {
        const GUESSED: &str = "The stack does not say which release of the package it uses; for Okta, the property names are those of release 6.";
        let version = state.provider_version(provider);
        (resource_type.outputs_in(version.and_then(Release::parse)), version.is_none().then(|| Note::remark(GUESSED)))
    }

    fn finish_import(&self, state: &State, resource_type: &ResourceType, new: &mut NewResource) -> Option<String> {
        let release = state.provider_version(&new.provider).and_then(Release::parse);
        let is_input = |name: &String| {
            resource_type.attributes.get(name).is_some_and(|it| resource_type.release_takes(release, it))
        };
        new.configured.retain(is_input);
        new.read_only_paths = resource_type.attributes.nested_computed_paths(&new.attributes);
        if new.secret_paths.is_empty() {
            return None;
        }
        let paths: Vec<String> = new.secret_paths.iter().map(ToString::to_string).collect();
        Some(format!("Left for `pulumi refresh`, which can encrypt them: {}.", paths.join(", ")))
    }

    fn undeclared_forecast(&self, count: usize) -> Note {
        Note::forecast(match count {
            1 => {
                "Unless the program declares this resource, the next `pulumi up` tries to DELETE the object. The entry is protected, so that update fails instead."
            }
            _ => {
                "The next `pulumi up` tries to DELETE each of these objects that the program does not declare. The entries are protected, so that update fails instead."
            }
        })
    }

    fn may_omit(&self, resource: &Resource, path: &Path) -> bool {
        let Ok(known) = catalog::type_of(resource) else { return false };
        let Some((Step::Name(_), outer)) = path.steps().split_last() else { return false };
        let holder = known.attributes.at(&outer.iter().cloned().collect());
        known.attributes.at(path).is_some() && holder.is_none_or(|holder| holder.kind == Kind::Object)
    }

    /// Pulumi imports a resource again, in place of its entry, when the program's `import` option is not the stored one.
    fn notes_on_new_ids(&self, state: &State, edits: &[Edit]) -> Vec<Note> {
        let rebound = edits.iter().filter_map(|edit| match edit {
            Edit::Set { address, attribute, .. } if attribute == "id" => state.stack_entry(state.get(address)?),
            _ => None,
        });
        let (imported, others): (Vec<_>, Vec<_>) = rebound.partition(|entry| !entry.import_id.is_empty());
        let mut notes = Vec::new();
        if !imported.is_empty() {
            notes.push(Note::by_hand(format!(
                "{} came in by the program's `import` option ({}). Remove that option: given the new ID, Pulumi would import it again and replace this entry.",
                listed(imported.iter().map(|entry| &entry.urn)),
                listed(imported.iter().map(|entry| &entry.import_id))
            )));
        }
        if !others.is_empty() {
            notes.push(Note::by_hand(
                "If the program has an `import` option with the old ID, remove it, or the next update fails.",
            ));
        }
        notes
    }
}
