//! Looks for stale credentials in a stack, by the files and variables that Pulumi itself would use. It sends nothing.

use std::fs;
use std::sync::Arc;

use super::{Project, Session};
use crate::inspect::{CredentialSources, ProjectId, StaleCredential};
use crate::repair::{Prescription, StateIssue, Unset};
use crate::state::pulumi::{PassphraseKey, Stack};
use crate::tool::preview::ProjectFolder;
use crate::value::{Path, Value};

impl Session {
    pub(super) fn stale_credentials(&self, id: ProjectId) -> Vec<StateIssue> {
        let (project, state) = (&self.projects[id], &self.states()[id]);
        let Some(stack) = state.stack() else { return Vec::new() };
        let settings = settings_of(project, stack);
        let derive = || PassphraseKey::derive(&self.passphrase(project)?, stack.salt()?);
        let sources = CredentialSources {
            variables: &self.options.variables,
            settings: settings.as_ref().map(<[Value; 2]>::each_ref),
            decrypt: &|ciphertext| project.passphrase_key.get_or_init(derive).as_ref()?.open(ciphertext),
            now: jiff::Timestamp::now(),
        };
        let issue = |stale: StaleCredential| {
            let (address, path) = (stale.provider.clone(), Path::name(&stale.property));
            StateIssue {
                project: id,
                address: Some(address.clone()),
                notice: stale.to_string().into(),
                operation: Some(Arc::new(Unset { addresses: vec![address.clone()], path: path.clone() })),
                prescription: Some(Prescription::Unset { address, path }),
            }
        };
        sources.stale_in(state).into_iter().map(issue).collect()
    }

    fn passphrase(&self, project: &Project) -> Option<String> {
        let variables = &self.options.variables;
        variables.get("PULUMI_CONFIG_PASSPHRASE").cloned().or_else(|| {
            let file = project.store.location().project.join(variables.get("PULUMI_CONFIG_PASSPHRASE_FILE")?);
            Some(fs::read_to_string(file).ok()?.trim().to_owned())
        })
    }
}

/// What the project's file and the stack's own hold. Without both, nothing is known about the configuration.
fn settings_of(project: &Project, stack: &Stack) -> Option<[Value; 2]> {
    let (Some(name), Some(project_name)) = stack.names() else { return None };
    let folder = ProjectFolder::read(&project.store.location().project).ok()?.filter(|it| it.name() == project_name)?;
    let own = folder.stack_settings(name).ok()??;
    Some([folder.settings, own])
}
