//! What a root module's files say about its backend, workspace and tool.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use hcl_edit::structure::Body;

use crate::state::terraform::OPENTOFU_HOST;
use crate::tool::terragrunt::{Route, Unit};
use crate::tool::{Cancel, ToolError};
use crate::value::{Value, text};

pub const DEFAULT_WORKSPACE: &str = "default";
pub const STATE_FILE: &str = "terraform.tfstate";
pub const WORKSPACES_FOLDER: &str = "terraform.tfstate.d";
pub const LOCK_FILE: &str = ".terraform.lock.hcl";
const STATE_STORE: &str = "state_store";

/// A root module. It has no `Debug`, since the saved settings hold the backend's credentials.
#[derive(Clone)]
pub struct RootModule {
    pub folder: PathBuf,
    pub workspace: String,
    /// The Terragrunt unit whose working folder this is.
    pub unit: Option<Arc<Unit>>,
    /// `.terraform`, unless `TF_DATA_DIR` moves it.
    pub(super) data: PathBuf,
    /// The backend settings that `init` saved.
    pub(super) saved: Option<Value>,
    pub(super) declared: Declared,
}

/// Whether the backend keeps the state encrypted, so that a plain copy would expose it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encryption {
    Off,
    On,
    /// A wrapper stands in the way, and may turn it on.
    Unknown,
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
        Self::read_in(folder, workspace, None)
    }

    pub fn of_unit(unit: Arc<Unit>, workspace: Option<&str>) -> Result<Self, ToolError> {
        Self::read_in(&unit.working_folder.clone(), workspace, Some(unit))
    }

    /// The same module and workspace, as the files are now.
    pub fn reread(&self) -> Result<Self, ToolError> {
        Self::read_in(&self.folder, Some(&self.workspace), self.unit.clone())
    }

    fn read_in(folder: &Path, workspace: Option<&str>, unit: Option<Arc<Unit>>) -> Result<Self, ToolError> {
        let variable = |name| variable(unit.as_deref(), name);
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
        let (saved, declared) = (saved(&data)?, declared(folder)?);
        Ok(Self { folder: folder.to_owned(), workspace, unit, data, saved, declared })
    }

    /// The folder in which the user runs commands.
    pub fn user_folder(&self) -> &Path {
        self.unit.as_ref().map_or(&self.folder, |unit| &unit.folder)
    }

    /// The unit, if every command has to go through its program.
    pub fn forwarding_unit(&self) -> Option<&Unit> {
        self.unit.as_deref().filter(|unit| unit.is_forwarded())
    }

    /// Whether a wrapper keeps the state somewhere that this folder does not show.
    pub fn is_backend_hidden(&self) -> bool {
        let Some(Route::Forwarded { has_working_folder, .. }) = self.unit.as_ref().map(|unit| unit.route) else {
            return false;
        };
        !has_working_folder || !self.backend().is_ok_and(|backend| backend != "local" || self.local_file().exists())
    }

    /// An environment variable as the tool will see it. An empty one counts as unset.
    pub fn variable(&self, name: &str) -> Option<String> {
        variable(self.unit.as_deref(), name)
    }

    /// The backend's settings as `init` saved them, credentials included.
    pub fn backend_settings(&self) -> &Value {
        self.saved.as_ref().map_or(&Value::Null, |saved| &saved["backend"]["config"])
    }

    /// Under Terragrunt, brings the cached copy of the code up to date.
    pub(super) fn refresh_cache(&self, cancel: &Cancel) -> Result<(), ToolError> {
        self.unit.as_ref().map_or(Ok(()), |unit| unit.refresh(cancel))
    }

    /// The backend's type, such as `local` or `s3`.
    pub fn backend(&self) -> Result<&str, ToolError> {
        self.backend_under(None)
    }

    /// The same, with advice that names the program which the operator chose.
    pub fn backend_under(&self, chosen: Option<&Path>) -> Result<&str, ToolError> {
        let saved = self.saved.as_ref().and_then(|saved| saved["backend"]["type"].as_str());
        match (self.declared.backend.as_deref(), saved) {
            (Some(STATE_STORE), _) => Err(ToolError::Refused(format!(
                "{} keeps its state in a `state_store`, which statemend cannot reach; open a file from `state pull` instead",
                self.folder.display()
            ))),
            (None, None) => Ok("local"),
            (Some(declared), Some(saved)) if declared == saved => Ok(saved),
            (None, Some(saved)) => Ok(saved),
            (Some(declared), _) => Err(ToolError::Refused(format!(
                "{} declares the {} backend but is not initialised for it; run `{} init` there",
                self.folder.display(),
                text::printable(declared),
                chosen.map_or_else(|| self.program(), Path::to_owned).display()
            ))),
        }
    }

    /// Where the local backend keeps this workspace's state.
    pub fn local_file(&self) -> PathBuf {
        if self.workspace == DEFAULT_WORKSPACE {
            return self.local_path("path", STATE_FILE);
        }
        self.local_path("workspace_dir", WORKSPACES_FOLDER).join(&self.workspace).join(STATE_FILE)
    }

    /// The local backend's workspaces, in order.
    pub fn local_workspaces(&self) -> Vec<String> {
        let entries = fs::read_dir(self.local_path("workspace_dir", WORKSPACES_FOLDER)).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.path().is_dir());
        let mut names: Vec<String> = folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names.insert(0, DEFAULT_WORKSPACE.to_owned());
        names
    }

    fn local_path(&self, setting: &str, default: &str) -> PathBuf {
        self.folder.join(self.backend_settings()[setting].as_str().filter(|path| !path.is_empty()).unwrap_or(default))
    }

    pub fn is_encrypted(&self) -> bool {
        self.declared.encryption || (self.declared.has_files && self.variable("TF_ENCRYPTION").is_some())
    }

    /// A wrapper can set `TF_ENCRYPTION` unseen, so behind one this takes evidence, and may run the wrapper for it.
    pub fn encryption(&self) -> Encryption {
        if self.is_encrypted() {
            return Encryption::On;
        }
        let Some(unit) = self.forwarding_unit() else { return Encryption::Off };
        let is_hidden = self.is_backend_hidden();
        if !is_hidden && self.backend().is_ok_and(|backend| backend == "local") {
            #[derive(serde::Deserialize)]
            struct Stored {
                encrypted_data: Option<serde::de::IgnoredAny>,
            }
            if let Ok(stored) = serde_json::from_slice::<Stored>(&fs::read(self.local_file()).unwrap_or_default()) {
                return if stored.encrypted_data.is_some() { Encryption::On } else { Encryption::Off };
            }
        }
        if !is_hidden && matches!(unit.route, Route::Forwarded { is_environment_known: true, .. }) {
            return Encryption::Off;
        }
        // Only OpenTofu can encrypt a state.
        let is_terraform =
            unit.runs_terraform().unwrap_or_else(|| !is_hidden && self.program() == Path::new("terraform"));
        if is_terraform { Encryption::Off } else { Encryption::Unknown }
    }

    pub fn has_configuration(&self) -> bool {
        self.declared.has_files
    }

    /// The tool that initialised the project. The other one can silently drop resources from the state.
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

fn variable(unit: Option<&Unit>, name: &str) -> Option<String> {
    let from_unit = unit.and_then(|unit| unit.environment.iter().rfind(|(own, _)| own == name));
    from_unit.map(|(_, value)| value.clone()).or_else(|| env::var(name).ok()).filter(|value| !value.is_empty())
}

fn is_on_path(program: &str) -> bool {
    let name = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(&name).is_file())
}

/// Invalid bytes are replaced, since Terraform accepts them in comments and this text is never written back.
fn read_text(path: &Path) -> Result<Option<String>, ToolError> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())),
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

/// The names of a module's configuration files.
pub fn source_files(folder: &Path) -> io::Result<Vec<String>> {
    let is_source = |name: &String| {
        let stem = name.strip_suffix(".json").unwrap_or(name);
        !name.starts_with('.') && (stem.ends_with(".tf") || stem.ends_with(".tofu")) && folder.join(name).is_file()
    };
    let names = fs::read_dir(folder)?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    Ok(names.filter(is_source).collect())
}

fn declared(folder: &Path) -> Result<Declared, ToolError> {
    let mut names = source_files(folder).map_err(ToolError::io(folder))?;
    // An override file's backend wins, so those are read last.
    names.sort_by_key(|name| name.starts_with("override.") || name.contains("_override."));
    let mut declared = Declared { has_files: !names.is_empty(), ..Declared::default() };
    for name in &names {
        let (path, is_json) = (folder.join(name), name.ends_with(".json"));
        declared.has_tofu_files |= name.trim_end_matches(".json").ends_with(".tofu");
        let source = match read_text(&path) {
            Ok(source) => source.unwrap_or_default(),
            Err(error) => {
                tracing::debug!(%error, "skipped a configuration file");
                continue;
            }
        };
        let may_matter = ["backend", "cloud", "encryption", STATE_STORE].iter().any(|word| source.contains(word));
        if !may_matter || !source.contains("terraform") {
            continue;
        }
        let parsed = if is_json {
            serde_json::from_str(&source).ok().map(|body| declared.add_json(&body))
        } else {
            source.parse().ok().map(|body| declared.add_hcl(&body))
        };
        if parsed.is_none() {
            return Err(ToolError::Refused(format!(
                "{} has a syntax error, so the backend is unknown; fix it, or open the state file itself",
                path.display()
            )));
        }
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
            "cloud" | STATE_STORE => self.backend = Some(block.to_owned()),
            "encryption" => self.encryption = true,
            _ => {}
        }
    }
}

/// In JSON syntax a block is an object, or a list of them.
fn json_blocks(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_object).flatten()
}
