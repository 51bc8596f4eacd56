//! Plans and imports, always on a private copy of a state.

use std::collections::HashSet;

use super::sandbox::{Sandbox, flag};
use super::{Terraform, run_reader};
use crate::state::State;
use crate::tool::{Cancel, Overlay, ToolError, process};
use crate::value::{Value, text};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Refresh {
    #[default]
    First,
    /// Compares the state with the live objects, and not with the configuration.
    Only,
    /// Compares the state with the configuration as it is stored, stale values and all.
    Never,
}

#[derive(Default)]
pub struct PlanOptions<'a> {
    pub refresh: Refresh,
    /// Empty to plan everything.
    pub targets: &'a [String],
    /// Plans in a linked copy of the project with these files changed. `abspath(path.root)` has another value there.
    pub overlay: Option<&'a Overlay>,
}

/// A plan, which may have stopped at errors. Nothing in it is masked.
pub struct Planned {
    /// What `show -json` prints.
    pub json: Vec<u8>,
    /// The addresses that were refreshed successfully. Any other keeps its stored values in the plan, and looks in sync.
    pub read: HashSet<String>,
    pub errors: Vec<Diagnostic>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub address: Option<String>,
    pub message: String,
}

impl Terraform {
    /// What the next plan would do if `state` were the stored one. It runs the project's providers and data sources.
    pub fn plan(&self, state: &State, options: &PlanOptions, cancel: &Cancel) -> Result<Planned, ToolError> {
        self.project.refresh_cache(cancel)?;
        let sandbox = Sandbox::new(self, options.overlay)?.with_state(state, cancel)?;
        let file = sandbox.scratch.join("plan");
        let mut plan = sandbox.operation("plan");
        plan.arg("-json").arg(flag("-out=", &file));
        plan.args(options.targets.iter().map(|address| format!("-target={address}")));
        plan.args(match options.refresh {
            Refresh::First => None,
            Refresh::Only => Some("-refresh-only"),
            Refresh::Never => Some("-refresh=false"),
        });
        let mut finished = process::run(&mut plan, b"", cancel)?;
        let (read, errors) = events(&finished.stdout);
        if !file.exists() || (!finished.status.success() && errors.is_empty()) {
            finished.stderr.extend(errors.iter().map(|error| format!("\n{}", error.message)));
            return Err(finished.failure());
        }
        let shown = run_reader(sandbox.command(&["show"]).arg("-json").arg(&file), b"", cancel)?;
        // What stopped the plan often stops `show` too, whose own message then hides the cause.
        if !shown.status.success() && !errors.is_empty() {
            finished.stderr.extend(errors.iter().map(|error| format!("\n{}", error.message)));
            return Err(finished.failure());
        }
        Ok(Planned { json: shown.output()?, read, errors })
    }

    /// `state` with one more object, as the provider itself imports it. Its lineage is not the real one.
    pub fn import(&self, state: &State, address: &str, id: &str, cancel: &Cancel) -> Result<State, ToolError> {
        self.project.refresh_cache(cancel)?;
        let sandbox = Sandbox::new(self, None)?.with_state(state, cancel)?;
        process::run(sandbox.operation("import").args(["-backup=-", "--", address, id]), b"", cancel)?.output()?;
        State::read(&sandbox.pull(cancel)?).map_err(|_| ToolError::Unreadable { command: self.name() })
    }
}

fn events(stream: &[u8]) -> (HashSet<String>, Vec<Diagnostic>) {
    let (mut read, mut errors) = (HashSet::new(), Vec::new());
    for event in stream.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok()) {
        let diagnostic = &event["diagnostic"];
        if event["type"] == "refresh_complete" {
            read.extend(event["hook"]["resource"]["addr"].as_str().map(str::to_owned));
        } else if diagnostic["severity"] == "error" {
            let parts = ["summary", "detail"].into_iter().filter_map(|part| diagnostic[part].as_str());
            let parts = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ");
            let message = parts.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
            let address = diagnostic["address"].as_str().map(str::to_owned);
            errors.push(Diagnostic { address, message: text::printable(&message).into_owned() });
        }
    }
    (read, errors)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_completed_refresh_counts_as_read() {
        let stream = br#"{"type":"refresh_start","hook":{"resource":{"addr":"a.failed"}}}
not an event
{"type":"refresh_complete","hook":{"resource":{"addr":"a.read"}}}
{"type":"diagnostic","diagnostic":{"severity":"warning","summary":"old"}}
{"type":"diagnostic","diagnostic":{"severity":"error","summary":"denied","detail":"Code: 403\n\n  no","address":"a.failed"}}"#;
        let (read, errors) = events(stream);
        assert_eq!(read, ["a.read".to_owned()].into());
        assert_eq!(errors, [Diagnostic { address: Some("a.failed".into()), message: "denied: Code: 403 no".into() }]);
    }
}
