//! A Terragrunt without `render`, `exec` and `info print`, or a wrapper of the user's. It can only forward commands
//! to the tool, so every command goes through it. The working folder is read only to learn about the backend.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;

use super::{CACHE_FOLDER, Route, TerraformBlock, Unit};
use crate::tool::terraform::project;
use crate::tool::{Cancel, process};
use crate::value::Value;

/// Two levels of hashes, and then the module's path within its source.
const DEEPEST_WORKING_FOLDER: usize = 10;

/// Stops an old Terragrunt from running `init`, which creates the selected workspace. The name changed over time.
pub const NO_AUTO_INIT: [(&str, &str); 2] = [("TERRAGRUNT_NO_AUTO_INIT", "true"), ("TERRAGRUNT_AUTO_INIT", "false")];

/// What `terragrunt terragrunt-info` says.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct OldInfo {
    working_dir: PathBuf,
}

/// What `terragrunt render-json` says.
#[derive(Deserialize)]
struct OldRendered {
    terraform: Option<TerraformBlock>,
    inputs: Option<BTreeMap<String, Value>>,
}

impl Unit {
    /// Nothing here is an error: if the program cannot work at all, the first pull says why.
    pub(super) fn learn_by_forwarding(&mut self) {
        // This makes the program fill its cache and run `init`. A pull could create a workspace that is named.
        let words = if self.workspace.is_none() { ["state", "pull"] } else { ["workspace", "list"] };
        let mut command = self.command(&words);
        if self.workspace.is_some() {
            command.envs(NO_AUTO_INIT);
        }
        if let Err(error) = process::run(&mut command, b"", &Cancel::default()) {
            tracing::debug!(%error, "could not have the wrapper prepare its working folder");
        }

        let stated = self.ask::<OldInfo>(&["terragrunt-info"]).ok().map(|info| self.folder.join(info.working_dir));
        let stated = stated.filter(|folder| folder.is_dir());
        let found = stated.clone().or_else(|| initialised_folder(&self.folder));
        self.working_folder = found.clone().unwrap_or_else(|| self.folder.clone());
        let has_settings = stated.is_some() && self.read_old_settings();
        self.tool = self.terragrunt.clone();
        self.route = Route::Forwarded {
            has_working_folder: found.is_some(),
            is_environment_known: has_settings && self.is_terragrunt_itself(),
        };
    }

    /// Whether the program runs Terraform and not OpenTofu, if it says so.
    pub fn runs_terraform(&self) -> Option<bool> {
        let printed = process::run(&mut self.command(&["version"]), b"", &Cancel::default()).ok()?.output().ok()?;
        String::from_utf8_lossy(&printed).lines().find_map(|line| match line.split_once(" v")?.0 {
            "Terraform" => Some(true),
            "OpenTofu" => Some(false),
            _ => None,
        })
    }

    /// `render-json` can only write to a file, and inputs can be secrets, so that file is the pipe.
    fn read_old_settings(&mut self) -> bool {
        if !cfg!(unix) {
            return false;
        }
        let Ok(rendered) = self.ask::<OldRendered>(&["render-json", "--terragrunt-json-out", "/dev/stdout"]) else {
            return false;
        };
        for (name, value) in rendered.inputs.unwrap_or_default() {
            // Terragrunt lets a variable that is already set win over an input.
            let variable = format!("TF_VAR_{name}");
            if !value.is_null() && env::var_os(&variable).is_none() {
                self.environment.push((variable, value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
            }
        }
        self.add_settings(rendered.terraform.unwrap_or_default());
        true
    }
}

/// The folder in the cache where the tool was initialised, else the unit's own. A changed source leaves an old folder
/// behind, so of several the newest is taken, but only if they all name the same backend.
fn initialised_folder(unit: &Path) -> Option<PathBuf> {
    let mut found = Vec::new();
    collect_initialised(&unit.join(CACHE_FOLDER), DEEPEST_WORKING_FOLDER, &mut found);
    if found.is_empty() && is_initialised(unit) {
        return Some(unit.to_owned());
    }
    let backend = |folder: &PathBuf| {
        let saved: Value = serde_json::from_slice(&fs::read(folder.join(".terraform/terraform.tfstate")).ok()?).ok()?;
        let workspace = fs::read(folder.join(".terraform/environment")).ok();
        Some((saved["backend"]["type"].clone(), saved["backend"]["config"].clone(), workspace))
    };
    let backends: Vec<_> = found.iter().map(backend).collect();
    if backends.windows(2).any(|pair| pair[0].is_none() || pair[0] != pair[1]) {
        return None;
    }
    found.into_iter().max_by_key(|folder| fs::metadata(folder).and_then(|it| it.modified()).ok())
}

fn collect_initialised(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    if is_initialised(folder) {
        found.push(folder.to_owned());
    } else if depth > 0 {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            if !is_hidden && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                collect_initialised(&entry.path(), depth - 1, found);
            }
        }
    }
}

fn is_initialised(folder: &Path) -> bool {
    [".terraform", project::STATE_FILE].iter().any(|name| folder.join(name).exists())
        && project::source_files(folder).is_ok_and(|names| !names.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tool::scratch::write_private;

    #[test]
    fn several_cached_folders_count_only_if_they_name_one_backend() {
        let unit = tempfile::tempdir().unwrap();
        let initialise = |name: &str, key: &str| {
            let folder = unit.path().join(CACHE_FOLDER).join(name);
            let saved = format!(r#"{{"backend": {{"type": "s3", "config": {{"key": "{key}"}}}}}}"#);
            write_private(&folder.join("main.tf"), b"").unwrap();
            write_private(&folder.join(".terraform/terraform.tfstate"), saved.as_bytes()).unwrap();
            folder
        };
        write_private(&unit.path().join(project::STATE_FILE), b"a leftover").unwrap();
        assert_eq!(initialised_folder(unit.path()), None);
        let first = initialise("a/b/app", "prod");
        assert_eq!(initialised_folder(unit.path()), Some(first));
        initialise("a/c/app", "prod");
        assert!(initialised_folder(unit.path()).is_some());
        initialise("a/d/app", "test");
        assert_eq!(initialised_folder(unit.path()), None);
    }
}
