//! The configuration's half of each repair.

mod draft;
mod export;
mod files;
mod repairs;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use draft::Draft;
use files::DiskFiles;

use super::{Project, Request, Session, SessionError};
use crate::code::ProjectFiles;
use crate::code::hcl::{self, CodeError, Configuration};
use crate::repair::{Operation, Repair};
use crate::state::terraform::is_opentofu;
use crate::state::{Dialect, State};
use crate::store::FileEdit;
use crate::tenant::{Service, Tenant};

#[derive(Clone, Default)]
pub struct CodeEdits {
    /// Written with the state.
    pub files: Vec<FileEdit>,
    /// Masked text to show: the diff of each file, and code that the operator has to add.
    pub listings: Vec<String>,
    /// The block that an import needs, where the configuration lacked one.
    pub new_block: Option<String>,
}

/// The literal arguments of the project's provider blocks.
pub(super) fn provider_literals(project: &Project) -> HashMap<Tenant, HashMap<String, String>> {
    let files = DiskFiles::new(&project.store.location().working_folder, Vec::new());
    let providers = hcl::provider_arguments(&files, is_opentofu(&project.loaded.state));
    let tenant = |(name, alias, arguments): (String, _, _)| {
        Some((Tenant { service: Service::of_provider(&name)?, alias }, arguments))
    };
    providers.into_iter().filter_map(tenant).collect()
}

impl Session {
    /// `self` is the session before the repair, and `after` the state after it.
    pub(super) fn code_for(
        &self,
        request: &Request,
        operation: &Operation,
        repair: &mut Repair,
        after: &State,
    ) -> Result<CodeEdits, SessionError> {
        if after.dialect() == Dialect::Pulumi {
            return self.stack_code(request, operation, repair, after);
        }
        let is_code_only = match operation {
            Operation::PreventDestroy { .. } | Operation::Configure { .. } => true,
            Operation::Ignore { in_config: true, .. } => false,
            Operation::Ignore { .. } | Operation::Set { .. } | Operation::Apply(_) => return Ok(CodeEdits::default()),
            _ if repair.edits.is_empty() => return Ok(CodeEdits::default()),
            _ => false,
        };
        if is_code_only && !request.with_code {
            return Err(SessionError::refused(
                "this changes only the configuration, which --state-only leaves alone and no repair file holds; use --write",
            ));
        }
        let mut draft = Draft::new(self, request.project, after, repair);
        draft.follow(operation)?;
        Ok(draft.finish(request.with_code))
    }

    /// A project's configuration, with the staged edits.
    fn configuration(&self, project: usize) -> Configuration {
        let files = DiskFiles::new(&self.location(project).code, self.staged_files(project));
        let data = self.options.variables.get("TF_DATA_DIR").filter(|folder| !folder.is_empty());
        let manifest = files.read(&Path::new(data.map_or(".terraform", String::as_str)).join(hcl::MODULE_MANIFEST));
        Configuration::load(Arc::new(files), manifest.as_deref().ok(), is_opentofu(&self.states()[project]))
    }
}

impl From<CodeError> for SessionError {
    fn from(error: CodeError) -> Self {
        Self::refused(error.to_string())
    }
}

#[cfg(test)]
mod tests;
