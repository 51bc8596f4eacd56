//! What a folder's files say about its backend, workspace and tool. No program is run.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use hcl_edit::structure::Body;

use crate::state::terraform::OPENTOFU_HOST;
use crate::tool::ToolError;
use crate::value::{Value, text};

pub const DEFAULT_WORKSPACE: &str = "default";
pub const STATE_FILE: &str = "terraform.tfstate";
pub const WORKSPACES_FOLDER: &str = "terraform.tfstate.d";
pub const LOCK_FILE: &str = ".terraform.lock.hcl";

/// A root module. It has no `Debug`, since the saved settings hold the backend's credentials.
#[derive(Clone)]
pub struct RootModule {
    pub folder: PathBuf,
    pub workspace: String,
    /// `.terraform`, unless `TF_DATA_DIR` moves it.
    pub(super) data: PathBuf,
    /// The backend settings that `init` saved.
    pub(super) saved: Option<Value>,
    pub(super) declared: Declared,
}

/// What the configuration's `terraform` blocks hold.
#[derive(Clone, Default)]
pub(super) struct Declared {
    pub has_files: bool,
    pub has_tofu_files: bool,
    pub backend: Option<String>,
    pub encryption: bool,
}

impl RootModule {
    /// `folder` is absolute. The workspace is resolved once, here, and set on every child process.
    pub fn read(folder: &Path, workspace: Option<&str>) -> Result<Self, ToolError> {
        let data = folder.join(variable("TF_DATA_DIR").unwrap_or_else(|| ".terraform".to_owned()));
        let selected = read_text(&data.join("environment"))?.map(|name| name.trim().to_owned());
        let workspace = (workspace.map(str::to_owned).or_else(|| variable("TF_WORKSPACE")).or(selected))
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| DEFAULT_WORKSPACE.to_owned());
        if workspace.contains(['/', '\\']) || workspace == ".." {
            return Err(ToolError::Refused(format!(
                "`{}` is not a workspace's name; `terraform workspace list` shows them",
                text::printable(&workspace)
            )));
        }
        Ok(Self { folder: folder.to_owned(), workspace, saved: saved(&data)?, data, declared: declared(folder)? })
    }

    /// The backend's type, such as `local` or `s3`.
    pub fn backend(&self) -> Result<&str, ToolError> {
        let saved = self.saved.as_ref().and_then(|saved| saved["backend"]["type"].as_str());
        match (self.declared.backend.as_deref(), saved) {
            (None, None) => Ok("local"),
            (Some(declared), Some(saved)) if declared == saved => Ok(saved),
            (None, Some(saved)) => Ok(saved),
            (Some(declared), _) => Err(ToolError::Refused(format!(
                "{} declares the {} backend but is not initialised for it; run `{} init` there",
                self.folder.display(),
                text::printable(declared),
                self.program().display()
            ))),
        }
    }

    /// Where the local backend keeps this workspace's state.
    pub fn local_file(&self) -> PathBuf {
        let setting = |name: &str| self.saved.as_ref()?["backend"]["config"][name].as_str().filter(|s| !s.is_empty());
        if self.workspace == DEFAULT_WORKSPACE {
            return self.folder.join(setting("path").unwrap_or(STATE_FILE));
        }
        self.folder.join(setting("workspace_dir").unwrap_or(WORKSPACES_FOLDER)).join(&self.workspace).join(STATE_FILE)
    }

    pub fn is_encrypted(&self) -> bool {
        self.declared.encryption || (self.declared.has_files && variable("TF_ENCRYPTION").is_some())
    }

    /// Terragrunt keeps the backend and the working folder to itself.
    pub fn is_wrapped(&self) -> bool {
        self.folder.join("terragrunt.hcl").is_file()
    }

    pub fn has_configuration(&self) -> bool {
        self.declared.has_files
    }

    /// The tool that initialised the project. The other one can drop resources from the state without a word.
    pub fn program(&self) -> PathBuf {
        let locked = fs::read_to_string(self.folder.join(LOCK_FILE)).unwrap_or_default();
        let is_opentofu = self.is_encrypted()
            || self.declared.has_tofu_files
            || locked.contains(OPENTOFU_HOST)
            || locked.contains("\"tofu init\"")
            || self.folder.join(".opentofu-version").exists()
            || (locked.is_empty() && !is_on_path("terraform") && is_on_path("tofu"));
        if is_opentofu { "tofu" } else { "terraform" }.into()
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_on_path(program: &str) -> bool {
    let name = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(&name).is_file())
}

fn read_text(path: &Path) -> Result<Option<String>, ToolError> {
    match fs::read(path) {
        Ok(bytes) => match text::decode(&bytes) {
            Ok(text) => Ok(Some(text.into_owned())),
            Err(error) => Err(ToolError::Refused(format!("{}: {error}", path.display()))),
        },
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(ToolError::io(path)(error)),
    }
}

fn saved(data: &Path) -> Result<Option<Value>, ToolError> {
    let path = data.join(STATE_FILE);
    let Some(text) = read_text(&path)? else { return Ok(None) };
    let settings: Value = serde_json::from_str(&text)
        .map_err(|_| ToolError::Refused(format!("{} is damaged; run `terraform init -reconfigure`", path.display())))?;
    Ok(settings["backend"]["type"].as_str().is_some_and(|kind| !kind.is_empty()).then_some(settings))
}

fn declared(folder: &Path) -> Result<Declared, ToolError> {
    let entries = fs::read_dir(folder).map_err(ToolError::io(folder))?;
    let mut names: Vec<String> = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    // An override file's backend wins, so those are read last.
    names.sort_by_key(|name| name.starts_with("override.") || name.contains("_override."));
    let mut declared = Declared::default();
    for name in &names {
        let stem = name.strip_suffix(".json").unwrap_or(name);
        let path = folder.join(name);
        if name.starts_with('.') || !(stem.ends_with(".tf") || stem.ends_with(".tofu")) || !path.is_file() {
            continue;
        }
        declared.has_files = true;
        declared.has_tofu_files |= stem.ends_with(".tofu");
        let source = read_text(&path)?.unwrap_or_default();
        if !source.contains("terraform") || !["backend", "cloud", "encryption"].iter().any(|word| source.contains(word))
        {
            continue;
        }
        let understood = if stem == name {
            source.parse().ok().map(|body| declared.add_hcl(&body))
        } else {
            serde_json::from_str(&source).ok().map(|body| declared.add_json(&body))
        };
        understood.ok_or_else(|| {
            ToolError::Refused(format!(
                "{} has a syntax error, so its backend is unknown; mend it, or pass the state file itself",
                path.display()
            ))
        })?;
    }
    Ok(declared)
}

impl Declared {
    fn add_hcl(&mut self, body: &Body) {
        for block in body.get_blocks("terraform").flat_map(|settings| settings.body.blocks()) {
            self.add(block.ident.as_str(), block.labels.first().map(|label| label.as_str()));
        }
    }

    fn add_json(&mut self, body: &Value) {
        for (name, block) in json_blocks(&body["terraform"]) {
            self.add(name, json_blocks(block).next().map(|(label, _)| label.as_str()));
        }
    }

    fn add(&mut self, block: &str, label: Option<&str>) {
        match block {
            "backend" => self.backend = label.map(str::to_owned),
            "cloud" => self.backend = Some("cloud".to_owned()),
            "encryption" => self.encryption = true,
            _ => {}
        }
    }
}

/// In JSON syntax a block is an object, or a list of them.
fn json_blocks(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_object).flatten()
}
