//! What a printed command must repeat to mean the same project as this session does.

use std::path::Path;

use super::Session;
use crate::code::eval::VariableArgument;
use crate::inspect::ProjectId;
use crate::store::from_here;
use crate::tool::terraform::project::DEFAULT_WORKSPACE;
use crate::triage::Applier;
use crate::value::{MASK, Masked, is_secret_name};

impl Session {
    /// It names the folder, the workspace and the variables with which the project was compared. Blocks.
    pub fn applier(&self, id: ProjectId) -> Masked<Applier> {
        let (project, location) = (&self.projects[id], self.location(id));
        let folder = self.folder_from_here(id);
        let with_folder = |option: &str| folder.iter().map(|folder| format!("{option}={folder}")).collect::<Vec<_>>();
        let words = |words: &[&str]| words.iter().map(ToString::to_string).collect::<Vec<_>>();

        if !self.states()[id].dialect().conventions().uses_terraform {
            let stack = self.states()[id].workspace().filter(|_| location.backend == "local");
            let stack = format!("--stack={}", stack.unwrap_or(&location.workspace));
            // Without a refresh, Pulumi does not see drift.
            let words = [words(&["pulumi", "up", "--refresh", &stack]), with_folder("--cwd")].concat();
            return self.secrets().mask(Applier {
                environment: Vec::new(),
                words,
                verbs: ["up", "preview"],
                target_option: "--target=",
            });
        }

        let tool = project.store.terraform().ok();
        let is_unit = tool.as_ref().is_some_and(|tool| tool.root_module().unit.is_some());
        let mut words = if is_unit {
            [words(&["terragrunt", "apply"]), with_folder("--working-dir")].concat()
        } else {
            let name = tool.map_or_else(|| "terraform".to_owned(), |tool| tool.name());
            [vec![name], with_folder("-chdir"), words(&["apply"])].concat()
        };
        for argument in project.evaluation_settings(&self.options).arguments {
            words.push(match argument {
                VariableArgument::File(file) => format!("-var-file={}", file.display()),
                VariableArgument::Value { name, text } if self.is_secret_variable(&name, &text) => {
                    format!("-var={name}={MASK}")
                }
                VariableArgument::Value { name, text } => format!("-var={name}={text}"),
            });
        }
        // The folder may have another workspace selected than the one that was asked for.
        let names_workspace = location.workspace != DEFAULT_WORKSPACE || self.options.store.workspace.is_some();
        let environment = Vec::from_iter(names_workspace.then(|| ("TF_WORKSPACE", location.workspace.clone())));
        self.secrets().mask(Applier { environment, words, verbs: ["apply", "plan"], target_option: "-target=" })
    }

    /// The options that chose the workspace, the tool and the variables, each with its value. Secrets are left out.
    pub(super) fn repeated_options(&self) -> Vec<(&'static str, String)> {
        let store = &self.options.store;
        let mut options = Vec::from_iter(store.workspace.clone().map(|name| ("--workspace", name)));
        options.extend(store.program.as_ref().map(|program| ("--program", program.display().to_string())));
        for argument in &store.plan_arguments {
            match argument.split_once('=') {
                Some(("-var-file", file)) => {
                    options.push(("--var-file", from_here(Path::new(file)).display().to_string()))
                }
                Some(("-var", given))
                    if given.split_once('=').is_some_and(|(name, text)| !self.is_secret_variable(name, text)) =>
                {
                    options.push(("--var", given.to_owned()));
                }
                _ => {}
            }
        }
        options.retain(|(_, value)| *self.secrets().mask(value.clone()) == *value);
        options
    }

    /// The value is tested alone, since a short secret is not looked for inside longer text.
    fn is_secret_variable(&self, name: &str, text: &str) -> bool {
        is_secret_name(name) || *self.secrets().mask(text.to_owned()) != *text
    }

    /// `None` for the current folder.
    fn folder_from_here(&self, id: ProjectId) -> Option<String> {
        Some(from_here(&self.location(id).project).display().to_string()).filter(|folder| !folder.is_empty())
    }
}
