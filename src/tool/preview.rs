//! `pulumi preview` on a private copy of a stack, in a private backend. The real backend is never named to Pulumi.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use super::pulumi::{PROJECT_FILES, command_in};
use super::scratch::{Scratch, write_private};
use super::{Cancel, ToolError, process};
use crate::code::pulumi::{settings_in, stack_settings_file};
use crate::state::State;
use crate::state::pulumi::Checkpoint;
use crate::value::{Value, text};

/// A folder with a `Pulumi.yaml`.
pub struct ProjectFolder {
    file: PathBuf,
    /// What the file holds.
    pub settings: Value,
}

/// Runs one project's program. It also runs the providers, which read the tenant.
pub struct Previewer {
    program: PathBuf,
    project: ProjectFolder,
    stack: String,
    home: PathBuf,
}

impl ProjectFolder {
    /// `None` if the folder has no project.
    pub fn read(folder: &Path) -> Result<Option<Self>, ToolError> {
        let Some(file) = PROJECT_FILES.iter().map(|name| folder.join(name)).find(|file| file.is_file()) else {
            return Ok(None);
        };
        Ok(Some(Self { settings: read_settings(&file)?.unwrap_or_default(), file }))
    }

    pub fn name(&self) -> &str {
        self.settings["name"].as_str().unwrap_or_default()
    }

    pub fn stack_file(&self, stack: &str) -> PathBuf {
        stack_settings_file(&self.file, &self.settings, stack)
    }

    /// `None` if the stack has no settings file.
    pub fn stack_settings(&self, stack: &str) -> Result<Option<Value>, ToolError> {
        read_settings(&self.stack_file(stack))
    }
}

fn read_if_present(file: &Path) -> Result<Option<Vec<u8>>, ToolError> {
    match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(ToolError::io(file)),
    }
}

fn read_settings(file: &Path) -> Result<Option<Value>, ToolError> {
    let Some(bytes) = read_if_present(file)? else { return Ok(None) };
    let settings = text::decode(&bytes).ok().and_then(|text| settings_in(&text));
    let refusal = || ToolError::Refused(format!("{} is not valid YAML or JSON; correct it", file.display()));
    settings.map(Some).ok_or_else(refusal)
}

impl Previewer {
    /// `stack` is the stack's name for a state that does not hold it. Refuses unless the folder has the state's project.
    pub fn new(
        folder: &Path,
        state: &State,
        stack: &str,
        program: Option<&Path>,
        home: &Path,
    ) -> Result<Self, ToolError> {
        let (own_stack, own_project) = state.stack().map_or((None, None), |stack| stack.names());
        let project = ProjectFolder::read(folder)?.filter(|found| own_project.is_none_or(|own| own == found.name()));
        let project = project.ok_or_else(|| {
            ToolError::Refused(format!(
                "a preview runs the program, and {} has no Pulumi.yaml of this stack's project. Open the project's \
                 folder, or a state file inside it",
                folder.display()
            ))
        })?;
        let stack = own_stack.or(stack.rsplit('/').next()).unwrap_or_default().to_owned();
        let program = process::locate(program.unwrap_or(Path::new("pulumi")));
        Ok(Self { program, project, stack, home: home.to_owned() })
    }

    /// What `pulumi preview --json` would print if `state` were the stored one. It may record errors, and is not masked.
    pub fn preview(&self, state: &State, refreshes: bool, cancel: &Cancel) -> Result<Vec<u8>, ToolError> {
        let scratch = Scratch::new(&self.home)?;
        let backend = scratch.join("backend");
        let full_name = self.fill(&backend.join(".pulumi"), state)?;
        // Pulumi adds a salt to the settings of a stack that has none, so it gets a copy of them too.
        let real_settings = self.project.stack_file(&self.stack);
        let settings = scratch.join("settings").join(real_settings.file_name().unwrap_or_default());
        let content = read_if_present(&real_settings)?.unwrap_or_else(|| b"{}".to_vec());
        write_private(&settings, &content).map_err(ToolError::io(&settings))?;

        let url = format!("file://{}", backend.display());
        self.require_isolated(&url, cancel)?;
        let mut command = self.command(&url, &["preview", "--json", "--show-sames"]);
        command.arg(format!("--stack={full_name}")).arg(format!("--refresh={refreshes}"));
        let finished = process::run(command.arg("--config-file").arg(&settings), b"", cancel)?;
        let has_digest = finished.stdout.trim_ascii_start().starts_with(b"{");
        let records_error = || memchr::memmem::find(&finished.stdout, br#""severity": "error""#).is_some();
        if finished.status.success() || has_digest && records_error() {
            Ok(finished.stdout)
        } else {
            Err(finished.failure())
        }
    }

    /// Writes the files itself, since `pulumi stack init` would also change the project's selected stack and settings.
    /// Returns the copy's full name.
    fn fill(&self, bookkeeping: &Path, state: &State) -> Result<String, ToolError> {
        let checkpoints = Checkpoint::all_for(state, self.project.name(), &self.stack).unwrap_or_default();
        let Some(own) = checkpoints.first() else {
            return Err(ToolError::Refused(
                "the stack or its project has no name that Pulumi accepts; check Pulumi.yaml".to_owned(),
            ));
        };
        let file = |it: &Checkpoint| bookkeeping.join("stacks").join(&it.project).join(format!("{}.json", it.stack));
        write_private(&bookkeeping.join("meta.yaml"), b"version: 1\n")
            .and_then(|()| checkpoints.iter().try_for_each(|it| write_private(&file(it), it.text.as_bytes())))
            .map_err(ToolError::io(bookkeeping))?;
        Ok(own.full_name())
    }

    /// A wrapper may choose the backend itself, and the preview would then judge the real stack.
    fn require_isolated(&self, url: &str, cancel: &Cancel) -> Result<(), ToolError> {
        let printed = process::run(&mut self.command(url, &["whoami", "--json"]), b"", cancel)?.output()?;
        if serde_json::from_slice::<Value>(&printed).is_ok_and(|user| user["url"] == url) {
            return Ok(());
        }
        Err(ToolError::NotIsolated { program: self.program.display().to_string() })
    }

    fn command(&self, url: &str, words: &[&str]) -> Command {
        let mut command = command_in(self.project.file.parent().unwrap_or(Path::new(".")), &self.program, words);
        // These stand for flags, such as one that saves a plan or limits the targets.
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PULUMI_OPTION_")) {
            command.env_remove(name);
        }
        command.env_remove("PULUMI_ENABLE_STREAMING_JSON_PREVIEW").env("PULUMI_BACKEND_URL", url);
        // A local backend would otherwise expect a passphrase for a stack whose secrets Pulumi Cloud holds.
        command.env("PULUMI_FALLBACK_TO_STATE_SECRETS_MANAGER", "true");
        command
    }
}
