//! Finds the backend that a path stands for.

use std::fs;
use std::path::Path;

use super::backend::Backend;
use super::local::LocalFile;
use super::remote::Remote;
use super::{Location, Options, StoreError};
use crate::tool::Terraform;
use crate::tool::terraform::RootModule;
use crate::tool::terraform::project::{DEFAULT_WORKSPACE, WORKSPACES_FOLDER};

pub fn backend(path: &Path, options: &Options) -> Result<Box<dyn Backend>, StoreError> {
    let is_folder = fs::metadata(path).map_err(StoreError::io("open", path))?.is_dir();
    let path = std::path::absolute(path).map_err(StoreError::io("open", path))?;
    if let Some(found) = super::pulumi::backend(&path, options)? {
        return Ok(found);
    }
    if is_folder { in_project(&path, options) } else { Ok(Box::new(file(&path, options))) }
}

fn file(path: &Path, options: &Options) -> LocalFile {
    let folder = path.parent().unwrap_or(path);
    let workspaces = folder.parent().filter(|parent| parent.ends_with(WORKSPACES_FOLDER));
    let (project, workspace) = match workspaces.and_then(Path::parent) {
        Some(project) => (project, name(folder)),
        None => (folder, options.workspace.clone().unwrap_or_else(|| DEFAULT_WORKSPACE.to_owned())),
    };
    LocalFile::new(path, Location { project: project.to_owned(), name: name(path), workspace, backend: "local".into() })
}

fn in_project(folder: &Path, options: &Options) -> Result<Box<dyn Backend>, StoreError> {
    let project = RootModule::read(folder, options.workspace.as_deref())?;
    let backend = match (project.is_wrapped(), &options.program) {
        (false, _) => project.backend()?,
        (true, Some(_)) => "terragrunt",
        (true, None) => {
            return Err(StoreError::NeedsTerragrunt(folder.to_owned()));
        }
    };
    let location = Location {
        project: folder.to_owned(),
        name: name(folder.canonicalize().as_deref().unwrap_or(folder)),
        workspace: project.workspace.clone(),
        backend: backend.to_owned(),
    };
    let (file, is_encrypted) = (project.local_file(), project.is_encrypted());
    if backend == "local" && !file.exists() {
        return Err(StoreError::NoState(folder.to_owned()));
    }
    if backend == "local" && !is_encrypted {
        return Ok(Box::new(LocalFile::new(&file, location)));
    }
    Ok(Box::new(Remote { tool: terraform(project, options), location, is_encrypted }))
}

pub fn terraform(project: RootModule, options: &Options) -> Terraform {
    Terraform::new(project, options.program.as_deref(), &options.home, &options.plan_arguments)
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
