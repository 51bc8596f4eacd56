//! Finds the backend that a path stands for.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use super::backend::Backend;
use super::history::History;
use super::local::LocalFile;
use super::remote::Remote;
use super::{Location, Options, StoreError, copies, disk, files, place};
use crate::tool::terraform::RootModule;
use crate::tool::terraform::project::{DEFAULT_WORKSPACE, WORKSPACES_FOLDER};
use crate::tool::terragrunt::{self, Unit};
use crate::tool::{Cancel, Terraform};

pub struct Found {
    pub backend: Box<dyn Backend>,
    /// What earlier releases filed this state's history under, where that differs.
    pub old_history_key: Option<String>,
    pub unit: Option<Arc<Unit>>,
}

impl Found {
    pub fn plain(backend: impl Backend + 'static) -> Self {
        Self { backend: Box::new(backend), old_history_key: None, unit: None }
    }
}

pub fn backend(path: &Path, options: &Options) -> Result<Found, StoreError> {
    let is_folder = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && may_be_lost(path, disk::folder_of(path), options) => {
            false
        }
        found => found.map_err(StoreError::io("open", path))?.is_dir(),
    };
    let path = std::path::absolute(path).map_err(StoreError::io("open", path))?;
    if let Some(found) = super::pulumi::backend(&path, options)? {
        return Ok(found);
    }
    if is_folder { in_project(&path, options) } else { Ok(Found::plain(file(&path, options))) }
}

/// Whether a missing file is opened all the same: to restore it, or to say what it can be restored from.
fn may_be_lost(file: &Path, project: &Path, options: &Options) -> bool {
    let Ok(real) = files::real_path(file) else { return false };
    options.allows_lost
        || copies::has_left_traces(file, project)
        || History::new(&options.home, &real.display().to_string()).folder.exists()
}

pub fn terraform(module: RootModule, options: &Options) -> Terraform {
    Terraform::new(module, options.program.as_deref(), &options.home, &options.plan_arguments)
}

fn file(path: &Path, options: &Options) -> LocalFile {
    let folder = path.parent().unwrap_or(path);
    let workspaces = folder.parent().filter(|parent| parent.ends_with(WORKSPACES_FOLDER));
    let (project, workspace) = match workspaces.and_then(Path::parent) {
        Some(project) => (project, name(folder)),
        None => (folder, options.workspace.clone().unwrap_or_else(|| DEFAULT_WORKSPACE.to_owned())),
    };
    LocalFile::new(path, Location::new(project, name(path), workspace, "local"))
}

fn in_project(folder: &Path, options: &Options) -> Result<Found, StoreError> {
    let workspace = options.workspace.as_deref();
    let module =
        if terragrunt::is_unit(folder) { in_unit(folder, options)? } else { RootModule::read(folder, workspace)? };
    let program = options.program.as_deref();
    let backend =
        if module.is_backend_hidden() { place::HIDDEN_BACKEND } else { module.backend_under(program)? }.to_owned();
    let unit = module.unit.clone();
    let real_folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let mut location = Location::new(folder, name(&real_folder), module.workspace.clone(), &backend);
    if let Some(unit) = &unit {
        location.code = unit.code_folder().to_owned();
        location.working_folder.clone_from(&unit.working_folder);
    }

    // A program that forwards commands may do more than the file shows, so it is never bypassed.
    let is_local = backend == "local" && module.forwarding_unit().is_none();
    if is_local && !module.local_file().exists() {
        require_workspace(&module.workspace, || Ok(module.local_workspaces()))?;
        if !may_be_lost(&module.local_file(), folder, options) {
            return Err(StoreError::NoState(folder.to_owned()));
        }
    }
    let old_key = if unit.is_some() {
        // Earlier releases did not see a workspace that was selected in the cache.
        let named = workspace.map(str::to_owned).or_else(|| std::env::var("TF_WORKSPACE").ok());
        place::behind_wrapper(&real_folder, named.as_deref().unwrap_or(DEFAULT_WORKSPACE))
    } else {
        format!("{} {backend} {}", real_folder.display(), module.workspace)
    };
    if is_local && !module.is_encrypted() {
        let backend = Box::new(LocalFile::new(&module.local_file(), location));
        return Ok(Found { backend, old_history_key: unit.is_some().then_some(old_key), unit });
    }
    let (place, encryption) = (place::of_root_module(&module)?, module.encryption());
    let tool = terraform(module, options);
    if !is_local {
        require_workspace(&location.workspace, || Ok(tool.workspaces(&Cancel::default())?))?;
    }
    let upload_log = History::new(&options.home, &place).upload_log();
    let old_history_key = Some(old_key).filter(|key| *key != place);
    Ok(Found { backend: Box::new(Remote { tool, location, place, encryption, upload_log }), old_history_key, unit })
}

fn in_unit(folder: &Path, options: &Options) -> Result<RootModule, StoreError> {
    let open = |for_terragrunt: Option<&str>| {
        let unit = Unit::open(folder, options.program.as_deref(), for_terragrunt)?;
        RootModule::of_unit(Arc::new(unit), options.workspace.as_deref())
    };
    let module = match std::env::var("TF_WORKSPACE").ok().filter(|name| !name.is_empty()) {
        None => open(None)?,
        Some(inherited) => {
            // The unit's settings may read TF_WORKSPACE, but Terragrunt's `init` creates the workspace that it names.
            // So the name is first checked without it, where the unit allows that.
            let name = options.workspace.clone().unwrap_or(inherited);
            if name != DEFAULT_WORKSPACE
                && let Ok(module) = open(None)
                && let Ok(known) = terraform(module, options).workspaces(&Cancel::default())
            {
                require_workspace(&name, || Ok(known))?;
            }
            open(Some(&name))?
        }
    };
    let set_by_unit =
        module.forwarding_unit().and_then(|unit| unit.environment.iter().rfind(|it| it.0 == "TF_WORKSPACE"));
    match set_by_unit {
        Some((_, fixed)) if *fixed != module.workspace => Err(StoreError::Refused(format!(
            "this unit sets TF_WORKSPACE to `{fixed}`, so Terragrunt cannot reach the workspace `{}` from it",
            module.workspace
        ))),
        _ => Ok(module),
    }
}

/// This has to come before any pull, which would create a mistyped workspace on S3 and several other backends.
fn require_workspace(name: &str, list: impl FnOnce() -> Result<Vec<String>, StoreError>) -> Result<(), StoreError> {
    if name == DEFAULT_WORKSPACE {
        return Ok(());
    }
    let known = list()?;
    if known.iter().any(|other| other == name) {
        return Ok(());
    }
    Err(StoreError::NoSuchWorkspace { name: name.to_owned(), known })
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
