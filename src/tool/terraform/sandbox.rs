//! Runs the tool against a candidate state, away from the backend, its lock and the project's files.
//!
//! With a backend, the tool ignores `-state`. So it gets a private data folder whose saved settings name a local
//! backend under the real one's hash, which it takes without a new `init`. That file is the tool's own business, so
//! before anything else runs, a pull has to return the candidate.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::Terraform;
use super::project::{DEFAULT_WORKSPACE, STATE_FILE, WORKSPACES_FOLDER};
use crate::state::State;
use crate::tool::scratch::{Overlay, Scratch, write_private};
use crate::tool::{Cancel, ToolError, platform, process};
use crate::value::splice::{self, ShapeError, Style};

pub struct Sandbox<'t> {
    tool: &'t Terraform,
    pub scratch: Scratch,
    /// Where the tool plans: the project, or its twin.
    folder: PathBuf,
    /// Where `state pull` and `state push` reach the candidate, if anywhere.
    state_folder: Option<PathBuf>,
    candidate: PathBuf,
}

impl<'t> Sandbox<'t> {
    /// With no state in it yet.
    pub fn new(tool: &'t Terraform, overlay: Option<&Overlay>) -> Result<Self, ToolError> {
        let project = &tool.project;
        if project.is_wrapped() {
            return Err(ToolError::Refused(
                "statemend cannot keep Terragrunt away from the real backend, so it runs no plan through it; pass \
                 the initialised folder under .terragrunt-cache with --state"
                    .to_owned(),
            ));
        }
        project.backend()?;
        let scratch = Scratch::new(&tool.home)?;
        let twin = overlay.map(|overlay| scratch.twin("configuration", &project.folder, overlay)).transpose()?;
        let folder = twin.unwrap_or_else(|| project.folder.clone());
        let (state_folder, home_of_state) = if project.saved.is_some() {
            (Some(folder.clone()), scratch.join("state"))
        } else if project.is_encrypted() {
            // Only a push can encrypt the candidate, and with no backend it writes beside the configuration.
            let own_files = [STATE_FILE, WORKSPACES_FOLDER, "terraform.tfstate.backup", ".terraform.tfstate.lock.info"];
            let stateless = own_files.map(|name| (project.folder.join(name), None)).into();
            let twin = scratch.twin("state", &project.folder, &stateless)?;
            (Some(twin.clone()), twin)
        } else {
            (None, scratch.join("state"))
        };
        let candidate = match project.workspace.as_str() {
            DEFAULT_WORKSPACE => home_of_state.join(STATE_FILE),
            other => home_of_state.join(WORKSPACES_FOLDER).join(other).join(STATE_FILE),
        };
        let sandbox = Self { tool, scratch, folder, state_folder, candidate };
        sandbox.furnish(&home_of_state).map_err(ToolError::io(&sandbox.scratch.join("data")))?;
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
            self.require(self.pull(cancel)?.trim_ascii().is_empty())?;
            process::run(self.state_command("push").arg("-"), text.as_bytes(), cancel)?.output()?;
            self.require(self.candidate.exists())?;
        } else {
            write_private(&self.candidate, text.as_bytes()).map_err(ToolError::io(&self.candidate))?;
            if self.state_folder.is_some() {
                self.require(memchr::memmem::find(&self.pull(cancel)?, mark.as_bytes()).is_some())?;
            }
        }
        Ok(self)
    }

    /// The candidate as it is now, decrypted.
    pub fn pull(&self, cancel: &Cancel) -> Result<Vec<u8>, ToolError> {
        match self.state_folder {
            Some(_) => process::run(&mut self.state_command("pull"), b"", cancel)?.output(),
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
        command.args(["-input=false", "-lock=false"]).args(self.tool.variables_for(subcommand));
        if self.tool.project.saved.is_none() {
            command.arg(flag("-state=", &self.candidate));
        }
        command
    }

    fn state_command(&self, verb: &str) -> Command {
        let mut command = self.command(&["state", verb]);
        command.current_dir(self.state_folder.as_ref().unwrap_or(&self.folder)).args(self.tool.key_variables());
        command
    }

    fn furnish(&self, home_of_state: &Path) -> std::io::Result<()> {
        let (project, data) = (&self.tool.project, self.scratch.join("data"));
        platform::create_private_folder(&data)?;
        self.candidate.parent().map_or(Ok(()), platform::create_private_folder)?;
        for shared in ["providers", "modules"].into_iter().filter(|name| project.data.join(name).exists()) {
            platform::link(&project.data.join(shared), &data.join(shared))?;
        }
        let Some(mut settings) = project.saved.clone() else { return Ok(()) };
        let place = |name| home_of_state.join(name).to_string_lossy().into_owned();
        settings["backend"]["type"] = "local".into();
        settings["backend"]["config"] = json!({"path": place(STATE_FILE), "workspace_dir": place(WORKSPACES_FOLDER)});
        write_private(&data.join(STATE_FILE), settings.to_string().as_bytes())
    }

    fn require(&self, is_isolated: bool) -> Result<(), ToolError> {
        is_isolated.then_some(()).ok_or_else(|| {
            ToolError::Refused(format!(
                "`{}` would not use a private copy of the state, so nothing was run; name the tool itself, and no \
                 wrapper, with --program",
                self.tool.name()
            ))
        })
    }
}

/// `-name=` and a path, which need not be UTF-8.
pub fn flag(name: &str, path: &Path) -> OsString {
    [name.as_ref(), path.as_os_str()].into_iter().collect()
}
