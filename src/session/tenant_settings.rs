//! Collects what each project says about its tenants, for `live` to compare and combine.

use std::collections::{BTreeSet, HashMap, HashSet};

use heck::ToSnakeCase;

use super::{Options, Project, SessionError};

use crate::live::{self, ProjectSettings};

use crate::state::{Provider, State};
use crate::tenant::{Service, Tenant};
use crate::value::is_empty;

type Arguments = HashMap<Tenant, HashMap<String, Option<String>>>;

pub(super) fn live_settings(projects: &[Project], options: &Options) -> Result<live::Settings, SessionError> {
    let projects = projects.iter().map(project_settings).collect::<Vec<_>>();
    let settings = live::Settings {
        variables: options.variables.clone(),
        api_share: options.api_share,
        offline: options.offline,
        memory_limit: memory_limit(options)?,
        secrets: std::sync::Arc::clone(&options.secrets),
        ..live::Settings::default()
    };
    settings
        .with_projects(&projects)
        .map_err(|error| SessionError::refused(format!("{error}; open them one at a time")))
}

pub(super) fn memory_limit(options: &Options) -> Result<live::MemoryLimit, SessionError> {
    live::MemoryLimit::from_variables(&options.variables).map_err(SessionError::refused)
}

fn project_settings(project: &Project) -> ProjectSettings {
    let (folder, state) = (&project.store.location().project, &project.loaded.state);
    let providers: HashSet<&Provider> = state.managed().map(|resource| &*resource.provider).collect();
    let mut arguments = stored_arguments(state, &providers);
    for (tenant, literals) in project.provider_literals() {
        arguments.entry(tenant).or_default().extend(literals.into_iter().map(|(name, value)| (name, Some(value))));
    }
    ProjectSettings {
        name: folder.display().to_string(),
        tenants: tenant_names(&providers),
        prefixes: project.settings.prefixes.clone(),
        arguments,
    }
}

/// Every name that a provider's tenant may go by. One that is configured in a module can carry the module's name.
fn tenant_names(providers: &HashSet<&Provider>) -> BTreeSet<Tenant> {
    let mut tenants = BTreeSet::new();
    for provider in providers {
        let Some(service) = Service::of_provider(&provider.package) else { continue };
        tenants.insert(Tenant { service, alias: provider.alias.clone() });
        if let Some(module) = &provider.module {
            let parts: Vec<&str> = [module].into_iter().chain(&provider.alias).map(String::as_str).collect();
            tenants.insert(Tenant { service, alias: Some(parts.join(".")) });
        }
    }
    tenants
}

/// The settings that pick a tenant, where the state itself stores its providers' configurations, as Pulumi's does.
fn stored_arguments(state: &State, providers: &HashSet<&Provider>) -> Arguments {
    let mut arguments = Arguments::new();
    for provider in providers {
        let Some(service) = Service::of_provider(&provider.package) else { continue };
        // Such a reference is the provider's address, then its ID.
        let Some(stored) = provider.reference.rsplit_once("::").and_then(|(address, _)| state.get(address)) else {
            continue;
        };
        let settings = service.info().tenant_settings.iter().flat_map(|setting| setting.names);
        let wanted: Vec<&str> = settings.map(|(argument, _)| *argument).collect();
        let known = arguments.entry(Tenant { service, alias: provider.alias.clone() }).or_default();
        for (name, value) in stored.attributes().as_object().into_iter().flatten() {
            let name = name.to_snake_case();
            if wanted.contains(&name.as_str()) && !is_empty(value) {
                // An encrypted value is an object, and so counts as unknown.
                known.insert(name, value.as_str().map(str::to_owned));
            }
        }
    }
    arguments
}
