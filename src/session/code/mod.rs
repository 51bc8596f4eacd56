//! The configuration's half of each repair.

mod draft;
mod export;
mod repairs;

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::Read;
use std::path::Path;

use draft::Draft;

use super::{Project, Request, Session, SessionError};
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
    let root = &project.store.location().project;
    // Every command does this, so only the root's files that could have such a block are parsed.
    let files_in = |folder: &Path| {
        let names = if folder.as_os_str().is_empty() { sources_in(root) } else { BTreeSet::new() };
        let files = names.into_iter().map(|name| (name.clone(), read_source(&root.join(name))));
        let has_provider = |bytes: &Vec<u8>| memchr::memmem::find(bytes, b"provider").is_some();
        files.filter(|(_, content)| content.as_ref().is_ok_and(has_provider)).collect()
    };
    let providers = Configuration::load(files_in, None, is_opentofu(&project.loaded.state)).provider_arguments();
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
        let root = &self.location(project).project;
        let staged = self.staged_files(project);
        let files_in = |folder: &Path| {
            let folder = root.join(folder);
            let edited = staged.iter().filter(|edit| edit.path.parent() == Some(&folder));
            let mut edited: HashMap<String, Option<Vec<u8>>> = edited
                .filter_map(|edit| Some((edit.path.file_name()?.to_str()?.to_owned(), edit.after.clone())))
                .collect();
            let names: BTreeSet<String> = sources_in(&folder).into_iter().chain(edited.keys().cloned()).collect();
            let content = |name: String| match edited.remove(&name) {
                Some(staged) => Some((name, Ok(staged?))),
                None => Some((name.clone(), read_source(&folder.join(name)))),
            };
            names.into_iter().filter_map(content).collect()
        };
        let data = self.options.variables.get("TF_DATA_DIR").filter(|folder| !folder.is_empty());
        let manifest = read_source(&root.join(data.map_or(".terraform", String::as_str)).join(hcl::MODULE_MANIFEST));
        Configuration::load(files_in, manifest.as_deref().ok(), is_opentofu(&self.states()[project]))
    }
}

impl From<CodeError> for SessionError {
    fn from(error: CodeError) -> Self {
        Self::refused(error.to_string())
    }
}

fn sources_in(folder: &Path) -> BTreeSet<String> {
    let names =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(|name| hcl::is_source(name) && folder.join(name).is_file()).collect()
}

/// One byte past the limit is enough for the file to be refused by name.
fn read_source(path: &Path) -> hcl::Content {
    let mut bytes = Vec::new();
    let read = fs::File::open(path).and_then(|file| file.take(hcl::MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests;
