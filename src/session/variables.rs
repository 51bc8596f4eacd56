//! Where a project's variables come from: the environment, the command line, Terragrunt and `statemend.toml`.

use std::path::PathBuf;

use super::project::settings_path;
use super::{Options, Project, Session, SessionError};
use crate::code::eval::{self, VariableArgument};
use crate::inspect::ProjectId;
use crate::repair::Settings;
use crate::state::terraform::is_opentofu;
use crate::store::update_file;

impl Project {
    /// What a plan of this project would be given.
    pub fn evaluation_settings(&self, options: &Options) -> eval::Settings {
        let (store, location) = (&self.store, self.store.location());
        let variable = |name: &str| options.variables.get(name).filter(|text| !text.is_empty());
        let environment = store.wrapper_variables().iter().map(|(name, text)| (name, text)).chain(&options.variables);
        let environment =
            environment.filter_map(|(name, text)| Some((name.strip_prefix("TF_VAR_")?.to_owned(), text.clone())));
        let from_environment = ["TF_CLI_ARGS", "TF_CLI_ARGS_plan"].map(|name| shlex::split(variable(name)?));
        let words = from_environment.iter().flatten().flatten().chain(store.wrapper_arguments());
        let mut arguments = variable_arguments(words.chain(&options.store.plan_arguments));
        let has_file = arguments.iter().any(|argument| matches!(argument, VariableArgument::File(_)));
        let remembered = self.settings.variable_files.get(&location.workspace).filter(|_| !has_file);
        let remembered = self.chosen_variable_files.as_ref().or(remembered);
        if let Some(files) = remembered {
            arguments.retain(|argument| !matches!(argument, VariableArgument::File(_)));
            arguments.splice(0..0, files.iter().cloned().map(VariableArgument::File));
        }
        // A state file under a name of its own does not say which workspace it is from.
        let is_loose_file = self.root.is_file() && !self.root.ends_with("terraform.tfstate");
        let is_workspace_known = options.store.workspace.is_some() || !is_loose_file;
        eval::Settings {
            reads_every_file: false,
            workspace: is_workspace_known.then(|| location.workspace.clone()),
            project_folder: std::path::absolute(&location.code).ok(),
            data_folder: variable("TF_DATA_DIR").map(PathBuf::from),
            working_folder: (location.working_folder != location.code).then(|| location.working_folder.clone()),
            is_opentofu: is_opentofu(&self.loaded.state),
            trusts_defaults: remembered.is_some(),
            environment: environment.collect(),
            arguments,
        }
    }
}

impl Session {
    /// Evaluates a project with these files from now on, and remembers them for its workspace unless the session is
    /// read-only. No files at all means that the defaults are right. Blocks.
    pub fn with_variable_files(&self, project: ProjectId, files: Vec<PathBuf>) -> Result<Self, SessionError> {
        let mut next = self.clone();
        let chosen = &mut next.projects[self.require_open(project)?];
        if !self.options.read_only {
            let (path, workspace) = (settings_path(&chosen.store), &chosen.store.location().workspace);
            update_file(&path, |old| {
                let edited = Settings::with_variable_files(old.unwrap_or_default(), workspace, &files);
                edited.map(Some).map_err(SessionError::file(&path))
            })?;
        }
        chosen.chosen_variable_files = Some(files);
        Ok(next.with_fresh_view())
    }
}

/// Picks `-var` and `-var-file` out of the tool's arguments. Each may be followed by `=` or by another word.
fn variable_arguments<'w>(mut words: impl Iterator<Item = &'w String>) -> Vec<VariableArgument> {
    let mut arguments = Vec::new();
    while let Some(word) = words.next() {
        let (flag, attached) = word.split_once('=').map_or((word.as_str(), None), |(flag, text)| (flag, Some(text)));
        if !matches!(flag, "-var" | "--var" | "-var-file" | "--var-file") {
            continue;
        }
        let Some(operand) = attached.or_else(|| words.next().map(String::as_str)) else { break };
        if flag.ends_with("file") {
            arguments.push(VariableArgument::File(operand.into()));
        } else if let Some((name, text)) = operand.split_once('=') {
            arguments.push(VariableArgument::Value { name: name.to_owned(), text: text.to_owned() });
        }
    }
    arguments
}
