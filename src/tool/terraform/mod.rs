//! The user's `terraform` or `tofu`, run in one project and workspace.

mod plan;
pub mod project;
mod sandbox;
mod schema;
mod variables;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use plan::{Diagnostic, PlanOptions, Refresh};
pub use project::RootModule;

use super::process::{self, Finished};
use super::{Cancel, ToolError};
use crate::value::text;

#[derive(Clone)]
pub struct Terraform {
    program: PathBuf,
    project: RootModule,
    /// statemend's private folder, for scratch space and cached schemas.
    home: PathBuf,
    /// `-var` and `-var-file` arguments.
    variables: Vec<String>,
}

impl Terraform {
    pub fn new(project: RootModule, program: Option<&Path>, home: &Path, variables: &[String]) -> Self {
        // The child starts in the project, where a relative path would mean something else.
        let anchored = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let program = match program {
            Some(path) if path.components().count() > 1 => anchored(path),
            Some(name) => name.to_owned(),
            None => project.program(),
        };
        Self { program, project, home: anchored(home), variables: variables.to_vec() }
    }

    /// `terraform`, `tofu`, or whatever the user named.
    pub fn name(&self) -> String {
        self.program.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The backend's state, decrypted. Takes no lock.
    pub fn pull(&self, cancel: &Cancel) -> Result<Vec<u8>, ToolError> {
        process::run(self.command(&["state", "pull"]).args(self.key_variables()), b"", cancel)?.output()
    }

    /// Stores a state under the backend's lock. Never forced, so the tool refuses one that is not the newest.
    pub fn push(&self, state: &[u8], cancel: &Cancel) -> Result<(), ToolError> {
        let finished =
            process::run(self.command(&["state", "push"]).args(self.key_variables()).arg("-"), state, cancel)?;
        if finished.status.success() { Ok(()) } else { Err(push_refusal(&finished)) }
    }

    /// The JSON form of a saved plan, which holds secrets in clear.
    pub fn show_plan(&self, plan: &Path, cancel: &Cancel) -> Result<Vec<u8>, ToolError> {
        let plan = std::path::absolute(plan).map_err(ToolError::io(plan))?;
        process::run(self.command(&["show"]).args(self.key_variables()).arg("-json").arg(plan), b"", cancel)?.output()
    }

    /// Those that the environment gives this subcommand, then ours, which win.
    fn variables_for(&self, subcommand: &str) -> Vec<String> {
        let mut names =
            vec!["TF_CLI_ARGS".to_owned(), "TF_CLI_ARGS_plan".to_owned(), format!("TF_CLI_ARGS_{subcommand}")];
        names.dedup();
        let inherited = names.iter().filter_map(|name| env::var(name).ok()).flat_map(|line| variables::among(&line));
        inherited.chain(self.variables.iter().cloned()).collect()
    }

    /// OpenTofu may need a variable for the key. Terraform takes none outside plans and imports.
    fn key_variables(&self) -> Vec<String> {
        if self.project.is_encrypted() { self.variables_for("plan") } else { Vec::new() }
    }

    /// Inherited arguments are dropped: a `-target` fakes a clean plan, and a `-force` or `-lock=false` loses writes.
    fn command(&self, subcommand: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(subcommand).arg("-no-color").current_dir(&self.project.folder);
        for (name, _) in env::vars_os() {
            if ["TF_CLI_ARGS", "TF_LOG"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.envs([("CHECKPOINT_DISABLE", "1"), ("TF_IN_AUTOMATION", "1"), ("TF_INPUT", "0")]);
        // HCP refuses `default` as a name, and unset means the same unless another workspace is selected.
        if self.project.workspace == project::DEFAULT_WORKSPACE && !self.project.data.join("environment").exists() {
            command.env_remove("TF_WORKSPACE");
        } else {
            command.env("TF_WORKSPACE", &self.project.workspace);
        }
        command
    }
}

fn push_refusal(finished: &Finished) -> ToolError {
    let said = finished.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    // The pg backend keeps no record of the holder, and prints the asker's own details in its place.
    if said.contains("Workspace is already locked") || said.contains("locked for workspace creation") {
        return ToolError::Locked { holder: describe_holder("", "", "") };
    }
    if said.contains("Error acquiring the state lock") && said.contains("Lock Info:") {
        return ToolError::Locked { holder: lock_holder(&finished.stderr) };
    }
    let is_outdated = ["cannot import state with", "cannot overwrite existing state"].iter().any(|s| said.contains(s));
    if is_outdated { ToolError::Outdated } else { finished.failure() }
}

fn lock_holder(said: &str) -> String {
    let field = |name: &str| said.lines().find_map(|line| line.trim().strip_prefix(name)).map_or("", str::trim);
    describe_holder(field("Who:"), field("Operation:"), field("Created:"))
}

/// The fields of Terraform's lock information, any of which may be empty, as a phrase.
pub fn describe_holder(who: &str, operation: &str, since: &str) -> String {
    let mut holder = if who.is_empty() { "another program" } else { who }.to_owned();
    if !operation.is_empty() {
        holder += &format!(" for {}", operation.trim_start_matches("OperationType").to_lowercase());
    }
    if !since.is_empty() {
        holder += &format!(" since {since}");
    }
    text::printable(&holder).into_owned()
}
