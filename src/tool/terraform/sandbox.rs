//! Runs the tool against a candidate state, away from the backend, its lock and the project's files.
//!
//! With a backend, the tool ignores `-state`. So it gets a private data folder whose saved settings name a local
//! backend but keep the real backend's hash, which the tool accepts without a new `init`. That relies on an
//! undocumented file, so nothing else runs until a pull has returned the candidate.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::project::{DEFAULT_WORKSPACE, STATE_FILE, WORKSPACES_FOLDER};
use super::{Terraform, run_reader};
use crate::state::State;
use crate::tool::scratch::{Overlay, Scratch, write_private};
use crate::tool::{Cancel, ToolError, platform};
use crate::value::splice::{self, ShapeError, Style};

pub struct Sandbox<'t> {
    tool: &'t Terraform,
    pub scratch: Scratch,
    /// Where the tool plans: the project, or a linked copy of it.
    folder: PathBuf,
    /// Where `state pull` and `state push` reach the candidate, if anywhere.
    state_folder: Option<PathBuf>,
    candidate: PathBuf,
}

impl Terraform {
    /// Opens an encrypted copy of the state with the project's own keys.
    pub fn decrypt(&self, copy: &[u8], cancel: &Cancel) -> Result<Vec<u8>, ToolError> {
        let sandbox = Sandbox::new(self, None)?;
        if sandbox.state_folder.is_some() {
            sandbox.require_isolation(sandbox.pull(cancel)?.trim_ascii().is_empty())?;
        }
        write_private(&sandbox.candidate, copy).map_err(ToolError::io(&sandbox.candidate))?;
        sandbox.pull(cancel)
    }
}

impl<'t> Sandbox<'t> {
    /// The sandbox has no state until [`Self::with_state`].
    pub fn new(tool: &'t Terraform, overlay: Option<&Overlay>) -> Result<Self, ToolError> {
        let project = &tool.project;
        if project.forwarding_unit().is_some() {
            return Err(ToolError::NeedsNewerTerragrunt { program: tool.name() });
        }
        project.backend()?;
        let scratch = Scratch::new(&tool.home)?;
        let folder = match (overlay, &project.unit) {
            (None, _) => project.folder.clone(),
            (Some(overlay), None) => scratch.linked_copy("configuration", &project.folder, overlay)?,
            (Some(overlay), Some(unit)) => {
                scratch.linked_copy("configuration", &project.folder, &unit.overlay_in_cache(overlay))?
            }
        };
        let (state_folder, state_root) = if project.saved.is_some() {
            (Some(folder.clone()), scratch.join("state"))
        } else if project.is_encrypted() {
            // Only a push can encrypt the candidate, and with no backend it writes beside the configuration.
            let own_files = [STATE_FILE, WORKSPACES_FOLDER, "terraform.tfstate.backup", ".terraform.tfstate.lock.info"];
            let stateless = own_files.map(|name| (project.folder.join(name), None)).into();
            let copy = scratch.linked_copy("state", &project.folder, &stateless)?;
            (Some(copy.clone()), copy)
        } else {
            (None, scratch.join("state"))
        };
        let candidate = match project.workspace.as_str() {
            DEFAULT_WORKSPACE => state_root.join(STATE_FILE),
            other => state_root.join(WORKSPACES_FOLDER).join(other).join(STATE_FILE),
        };
        let sandbox = Self { tool, scratch, folder, state_folder, candidate };
        sandbox.create_data_folder(&state_root).map_err(ToolError::io(&sandbox.scratch.join("data")))?;
        Ok(sandbox)
    }

    /// Puts the candidate in, under a lineage of its own that no real state has.
    pub fn with_state(self, state: &State, cancel: &Cancel) -> Result<Self, ToolError> {
        let mark = uuid::Uuid::new_v4().to_string();
        let text = splice::edit(state.text(), &Style::of(state.text(), true), |root| {
            root.open()?.set("lineage", &mark.as_str().into())
        });
        let text = text.map_err(|error: ShapeError| ToolError::Refused(error.to_string()))?;
        if self.tool.project.is_encrypted() {
            self.require_isolation(self.pull(cancel)?.trim_ascii().is_empty())?;
            run_reader(self.state_command("push").arg("-"), text.as_bytes(), cancel)?.output()?;
            self.require_isolation(self.candidate.exists())?;
        } else {
            write_private(&self.candidate, text.as_bytes()).map_err(ToolError::io(&self.candidate))?;
            if self.state_folder.is_some() {
                self.require_isolation(memchr::memmem::find(&self.pull(cancel)?, mark.as_bytes()).is_some())?;
            }
        }
        Ok(self)
    }

    /// The candidate as it is now, decrypted.
    pub fn pull(&self, cancel: &Cancel) -> Result<Vec<u8>, ToolError> {
        match self.state_folder {
            Some(_) => run_reader(&mut self.state_command("pull"), b"", cancel)?.output(),
            None => std::fs::read(&self.candidate).map_err(ToolError::io(&self.candidate)),
        }
    }

    /// A subcommand that only reads the configuration and the providers.
    pub fn command(&self, subcommand: &[&str]) -> Command {
        let mut command = self.tool.command(subcommand);
        command.current_dir(&self.folder).env("TF_DATA_DIR", self.scratch.join("data"));
        command
    }

    /// `plan` or `import`, on the candidate.
    pub fn operation(&self, subcommand: &str) -> Command {
        let mut command = self.command(&[subcommand]);
        command.args(["-input=false", "-lock=false"]);
        if self.tool.project.saved.is_none() {
            command.arg(flag("-state=", &self.candidate));
        }
        command
    }

    fn state_command(&self, verb: &str) -> Command {
        let mut command = self.command(&["state", verb]);
        command.current_dir(self.state_folder.as_ref().unwrap_or(&self.folder));
        command
    }

    fn create_data_folder(&self, state_root: &Path) -> std::io::Result<()> {
        let (project, data) = (&self.tool.project, self.scratch.join("data"));
        platform::create_private_folder(&data)?;
        self.candidate.parent().map_or(Ok(()), platform::create_private_folder)?;
        for shared in ["providers", "modules"].into_iter().filter(|name| project.data.join(name).exists()) {
            platform::link(&project.data.join(shared), &data.join(shared))?;
        }
        let Some(mut settings) = project.saved.clone() else { return Ok(()) };
        let place = |name| state_root.join(name).to_string_lossy().into_owned();
        settings["backend"]["type"] = "local".into();
        settings["backend"]["config"] = json!({"path": place(STATE_FILE), "workspace_dir": place(WORKSPACES_FOLDER)});
        write_private(&data.join(STATE_FILE), settings.to_string().as_bytes())
    }

    fn require_isolation(&self, is_isolated: bool) -> Result<(), ToolError> {
        if is_isolated { Ok(()) } else { Err(ToolError::NotIsolated { program: self.tool.name() }) }
    }
}

/// `-name=` and a path, which need not be UTF-8.
pub fn flag(name: &str, path: &Path) -> OsString {
    [name.as_ref(), path.as_os_str()].into_iter().collect()
}
