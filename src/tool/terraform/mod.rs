//! The user's `terraform` or `tofu`, run in one root module and workspace.

mod lock;
mod plan;
pub mod project;
mod push;
mod sandbox;
mod schema;
pub(super) mod variables;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use lock::describe_holder;
pub use plan::{Diagnostic, PlanOptions, Refresh};
pub use project::{Encryption, RootModule};

use super::process::{self, Finished};
use super::{Cancel, ToolError, terragrunt};

/// How a command that may not need variables rejects them. Each comes before it reaches the backend.
const VARIABLES_REJECTED: [&str; 3] =
    ["flag provided but not defined: -var", "Value for undeclared variable", "Failed to read variables file"];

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
        let program = match (&project.unit, program) {
            (Some(unit), _) => unit.tool.clone(),
            (None, Some(program)) => process::locate(program),
            (None, None) => project.program(),
        };
        let home = std::path::absolute(home).unwrap_or_else(|_| home.to_owned());
        Self { program, project, home, variables: variables.to_vec() }
    }

    /// `terraform`, `tofu`, or whatever the user named.
    pub fn name(&self) -> String {
        self.program.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn root_module(&self) -> &RootModule {
        &self.project
    }

    /// The backend's state, decrypted. It takes no lock, but several backends create a workspace that they lack.
    pub fn pull(&self, cancel: &Cancel) -> Result<Vec<u8>, ToolError> {
        run_reader(&mut self.command(&["state", "pull"]), b"", cancel)?.output()
    }

    /// The workspaces that the backend has. It creates none.
    pub fn workspaces(&self, cancel: &Cancel) -> Result<Vec<String>, ToolError> {
        let list = || self.command(&["workspace", "list"]);
        let is_forwarded = self.project.forwarding_unit().is_some();
        let mut command = list();
        if is_forwarded {
            // The program may run `init` first, which creates the workspace that is named.
            command.env_remove("TF_WORKSPACE");
        }
        let mut finished = run_reader(&mut command, b"", cancel)?;
        if is_forwarded && !finished.status.success() && finished.says("TF_WORKSPACE") {
            finished = run_reader(list().envs(terragrunt::NO_AUTO_INIT), b"", cancel)?;
        }
        if !finished.status.success() && finished.says("workspaces not supported") {
            return Ok(vec![project::DEFAULT_WORKSPACE.to_owned()]);
        }
        let printed = finished.output()?;
        let printed = String::from_utf8_lossy(&printed);
        let names = printed.lines().filter_map(|line| line.strip_prefix("* ").or_else(|| line.strip_prefix("  ")));
        Ok(names.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty() && !name.contains(' ')).collect())
    }

    /// The JSON form of a saved plan, which holds secrets in clear.
    pub fn show_plan(&self, plan: &Path, cancel: &Cancel) -> Result<Vec<u8>, ToolError> {
        let plan = std::path::absolute(plan).map_err(ToolError::io(plan))?;
        run_reader(self.command(&["show"]).arg("-json").arg(plan), b"", cancel)?.output()
    }

    /// Terragrunt's, those that the environment gives a plan or this subcommand, and then ours. The last one wins.
    fn variables_for(&self, own_setting: &str) -> Vec<String> {
        let mut settings = vec!["TF_CLI_ARGS", "TF_CLI_ARGS_plan", own_setting];
        settings.dedup();
        let lines = settings.into_iter().filter_map(|name| self.project.variable(name));
        let mut arguments: Vec<String> = lines.flat_map(|line| variables::among(&line)).collect();
        arguments.extend(self.project.unit.iter().flat_map(|unit| unit.arguments.iter().cloned()));
        arguments.extend(self.variables.iter().cloned());
        arguments
    }

    /// Inherited arguments are dropped: a `-target` fakes a clean plan, and a `-force` or `-lock=false` loses writes.
    fn command(&self, subcommand: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(subcommand).arg("-no-color").current_dir(&self.project.folder);
        if let Some(unit) = &self.project.unit {
            unit.prepare(&mut command);
        }
        remove_from_environment(&mut command, &["TF_CLI_ARGS", "TF_LOG"]);
        command.envs([("CHECKPOINT_DISABLE", "1"), ("TF_IN_AUTOMATION", "1"), ("TF_INPUT", "0")]);

        // Every user of the machine can read a process's arguments, but not its environment.
        let setting = format!("TF_CLI_ARGS_{}", subcommand.join("_"));
        let variables = self.variables_for(&setting);
        if !variables.is_empty() {
            let line = shlex::Quoter::new().allow_nul(true).join(variables.iter().map(String::as_str));
            command.env(setting, line.unwrap_or_default());
        }

        // HCP refuses `default` as a name, and unset means the same unless another workspace is selected.
        if self.project.workspace == project::DEFAULT_WORKSPACE && !self.project.data.join("environment").exists() {
            command.env_remove("TF_WORKSPACE");
        } else {
            command.env("TF_WORKSPACE", &self.project.workspace);
        }
        command
    }
}

/// Runs any subcommand but `plan` and `import` that takes no lock on the real state.
fn run_reader(command: &mut Command, input: &[u8], cancel: &Cancel) -> Result<Finished, ToolError> {
    with_optional_variables(command, |command| process::run(command, input, cancel))
}

/// Newer releases need variables outside plans too, for a backend, a module source or a key. Older ones reject them,
/// so after a rejection the command runs again without.
fn with_optional_variables(
    command: &mut Command,
    run: impl Fn(&mut Command) -> Result<Finished, ToolError>,
) -> Result<Finished, ToolError> {
    let first = run(command)?;
    let is_rejected = VARIABLES_REJECTED.iter().any(|phrase| first.says(phrase));
    if first.status.success() || !is_rejected || first.says("the state lock") {
        return Ok(first);
    }
    tracing::debug!(command = first.command, "the tool rejected the variables, so it runs again without them");
    remove_from_environment(command, &["TF_CLI_ARGS"]);
    let mut second = run(command)?;
    if !second.status.success() && !first.says(VARIABLES_REJECTED[0]) {
        second.stderr += &first.stderr;
    }
    Ok(second)
}

fn remove_from_environment(command: &mut Command, prefixes: &[&str]) {
    let added: Vec<OsString> = command.get_envs().map(|(name, _)| name.to_owned()).collect();
    for name in env::vars_os().map(|(name, _)| name).chain(added) {
        if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
}
