//! Finds the folders below a folder that may have a state.

use std::fs;
use std::path::{Path, PathBuf};

use hcl_edit::structure::Body;
use walkdir::{DirEntry, WalkDir};

use super::StoreError;
use crate::tool::pulumi::PROJECT_FILES;
use crate::tool::terraform::project::{LOCK_FILE, STATE_FILE, WORKSPACES_FOLDER, source_files};
use crate::tool::terragrunt;

/// They hold other people's code, or the states of the root above them.
const PASSED_OVER: [&str; 3] = ["node_modules", "site-packages", WORKSPACES_FOLDER];
/// The one hidden folder with roots in it: Terragrunt generates a stack's units there.
const GENERATED_UNITS: &str = ".terragrunt-stack";

/// What a folder's files show it to be. Only opening it tells whether it has a state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    /// Only code, as a child module has too.
    Code,
    /// It has been initialised, or is a Terragrunt unit.
    Initialised,
    /// It has a state of some workspace, or is a Pulumi project.
    State,
}

/// Each such folder in the order of the paths, the given one included. A folder that cannot be listed has its error.
/// Links are not followed.
pub fn find_roots(folder: &Path) -> Vec<(PathBuf, Result<Sign, StoreError>)> {
    let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
    let mut found = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || is_searched(entry)) {
        match entry {
            Ok(entry) => found.extend(sign_of(entry.path()).map(|sign| (as_typed(entry.path()), Ok(sign)))),
            Err(error) => {
                let path = as_typed(error.path().unwrap_or(folder));
                let cause = error.into_io_error().unwrap_or_else(|| std::io::ErrorKind::Other.into());
                found.push((path.clone(), Err(StoreError::io("list", &path)(cause))));
            }
        }
    }
    let units: Vec<PathBuf> = found.iter().map(|(path, _)| path.clone()).filter(|it| terragrunt::is_unit(it)).collect();
    let has_unit_below = |path: &Path| units.iter().any(|it| it != path && (path == "." || it.starts_with(path)));
    found.retain(|(path, _)| !(has_unit_below(path) && only_has_shared_settings(path)));
    found
}

fn is_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.file_type().is_dir() && (name == GENERATED_UNITS || !name.starts_with('.') && !PASSED_OVER.contains(&&*name))
}

/// `teams/red` for `./teams/red`.
fn as_typed(path: &Path) -> PathBuf {
    path.strip_prefix(".").ok().filter(|rest| *rest != "").unwrap_or(path).to_owned()
}

fn sign_of(folder: &Path) -> Option<Sign> {
    let has = |name: &&str| folder.join(name).exists();
    if folder.is_file() || [STATE_FILE, WORKSPACES_FOLDER].iter().chain(&PROJECT_FILES).any(has) {
        Some(Sign::State)
    } else if terragrunt::is_unit(folder) {
        Some(Sign::Initialised)
    } else {
        has_code(folder).then(|| if [LOCK_FILE, ".terraform"].iter().any(has) { Sign::Initialised } else { Sign::Code })
    }
}

fn has_code(folder: &Path) -> bool {
    source_files(folder).is_ok_and(|names| !names.is_empty())
}

/// Older layouts name the file that all units include `terragrunt.hcl` too. It has no code, and names none.
fn only_has_shared_settings(folder: &Path) -> bool {
    let names_code = |body: Body| {
        body.has_blocks("include") || body.get_blocks("terraform").any(|block| block.body.has_attribute("source"))
    };
    let body = fs::read_to_string(folder.join("terragrunt.hcl")).ok().and_then(|text| text.parse().ok());
    body.is_some_and(|body| !names_code(body)) && !has_code(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roots_units_and_projects_are_found_and_caches_and_shared_settings_are_not() {
        let scratch = tempfile::TempDir::new().unwrap();
        for (file, text) in [
            ("live/terragrunt.hcl", "remote_state {}\n"),
            ("live/prod/terragrunt.hcl", "include {}\n"),
            ("live/prod/.terragrunt-cache/a/b/main.tf", ""),
            ("live/prod/below/terragrunt.hcl", ""),
            ("modules/group/main.tf", ""),
            ("new/.terraform.lock.hcl", ""),
            ("new/.terraform/modules/other/terraform.tfstate", ""),
            ("new/main.tofu", ""),
            ("notes/readme.md", ""),
            ("old/terraform.tfstate.d/prod/terraform.tfstate", ""),
            ("stack/Pulumi.yaml", ""),
            ("stack/node_modules/example/Pulumi.yaml", ""),
        ] {
            let path = scratch.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let found = find_roots(scratch.path()).into_iter().map(|(path, sign)| (path, sign.unwrap()));
        let wanted = [
            ("live/prod", Sign::Initialised),
            ("live/prod/below", Sign::Initialised),
            ("modules/group", Sign::Code),
            ("new", Sign::Initialised),
            ("old", Sign::State),
            ("stack", Sign::State),
        ];
        assert_eq!(found.collect::<Vec<_>>(), wanted.map(|(path, sign)| (scratch.path().join(path), sign)));
    }
}
