//! Collects what each project says about its tenants, for `live` to compare and combine.

use std::collections::HashMap;
use std::sync::Arc;

use heck::ToLowerCamelCase;

use super::files::DiskFiles;
use super::{Options, Project, SessionError, parallel};
use crate::code::eval::{self, Traced};
use crate::hint::{Hint, Notice};
use crate::inspect::{providers_of, tenant_among};
use crate::live::{self, ProjectSettings};
use crate::state::{Provider, State};
use crate::tenant::{Service, Tenant};
use crate::value::is_empty;

/// The values of the settings that pick a tenant, by argument. `None` is a value that cannot be worked out.
type Arguments = HashMap<String, Option<String>>;

pub(super) fn settings_of(projects: &[Project], options: &Options) -> Vec<ProjectSettings> {
    parallel::map(projects, |project| project_settings(project, options, projects.len() > 1))
}

pub(super) fn live_settings(projects: &[ProjectSettings], options: &Options) -> Result<live::Settings, SessionError> {
    let refuse =
        |error: live::DifferentTenants| SessionError::refused(Notice::new(error.to_string(), Hint::OpenOneState));
    common_settings(options)?.with_projects(projects).map_err(refuse)
}

/// The position of each project that cannot share its tenants with the others, in order, with the reason.
pub(super) fn misfits(projects: &[ProjectSettings], options: &Options) -> Result<Vec<(usize, String)>, SessionError> {
    Ok(common_settings(options)?.misfits(projects))
}

fn common_settings(options: &Options) -> Result<live::Settings, SessionError> {
    Ok(live::Settings {
        variables: options.variables.clone(),
        api_share: options.api_share,
        offline: options.offline,
        memory_limit: memory_limit(options)?,
        secrets: Arc::clone(&options.secrets),
        ..live::Settings::default()
    })
}

pub(super) fn memory_limit(options: &Options) -> Result<live::MemoryLimit, SessionError> {
    live::MemoryLimit::from_variables(&options.variables).map_err(SessionError::refused)
}

fn project_settings(project: &Project, options: &Options, is_one_of_several: bool) -> ProjectSettings {
    let state = &project.loaded.state;
    let providers = providers_of(state);
    // Evaluating costs too much for every command, and only a comparison of projects needs it.
    let blocks = if is_one_of_several && state.dialect().conventions().uses_terraform {
        let files = DiskFiles::new(&project.store.location().code);
        eval::providers(&files, &project.evaluation_settings(options), state)
    } else {
        Vec::new()
    };
    let mut derived: HashMap<Tenant, Arguments> = HashMap::new();
    for provider in &providers {
        let Some(service) = Service::of_provider(&provider.package) else { continue };
        let arguments = derived.entry(tenant_among(&providers, service, provider)).or_default();
        let module = provider.module.as_deref().unwrap_or_default();
        let block = blocks
            .iter()
            .find(|block| block.name == provider.package && block.module == module && block.alias == provider.alias);
        for (name, _) in service.info().tenant_settings.iter().flat_map(|setting| setting.names) {
            let value = match block {
                Some(block) => evaluated_argument(&block.arguments, name),
                None => stored_argument(state, provider, name),
            };
            if let Some(value) = value {
                arguments.insert((*name).to_owned(), value);
            }
        }
    }
    ProjectSettings {
        name: project.store.location().project.display().to_string(),
        prefixes: project.settings.prefixes.clone(),
        literals: project.provider_literals(),
        derived,
    }
}

/// `None` if the block does not set the argument. A dotted name leads into a nested block.
fn evaluated_argument(block: &Traced, name: &str) -> Option<Option<String>> {
    let value = match name.split_once('.') {
        Some((nested, name)) => block.member(nested)?.item(0)?.member(name)?,
        None => block.member(name)?,
    };
    if value.is_null() { None } else { Some(value.text().map(str::to_owned)) }
}

/// The same from the provider's own entry, in a state that has one, as a Pulumi stack does.
fn stored_argument(state: &State, provider: &Provider, name: &str) -> Option<Option<String>> {
    // Such a reference is the provider's address, then its ID.
    let stored = state.get(provider.reference.rsplit_once("::")?.0)?;
    let value = stored.attributes().get(name.to_lower_camel_case()).filter(|value| !is_empty(value))?;
    // An encrypted value is an object, and so counts as unknown.
    Some(value.as_str().map(str::to_owned))
}
