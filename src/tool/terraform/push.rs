//! `state push`, the only command that statemend runs to change a backend.

use std::path::Path;

use super::lock::LockInfo;
use super::project::DEFAULT_WORKSPACE;
use super::{Terraform, with_optional_variables};
use crate::tool::process::{self, Finished};
use crate::tool::{ToolError, Upload};
use crate::value::text;

const LOCK_REFUSED: &str = "Error acquiring the state lock";
const UNLOCK_FAILED: &str = "Error releasing the state lock";
const IGNORE_REMOTE_VERSION: &str = "-ignore-remote-version";

impl Terraform {
    /// Stores a state under the backend's lock. It is never forced, so the tool refuses one that is not the newest.
    /// `log` is for [`process::run_to_end`].
    pub fn push(&self, state: &[u8], log: &Path) -> Upload {
        let finished = match self.run_locking("push", &["-"], state, log) {
            Ok(finished) => finished,
            Err(error) => return Upload { result: Err(error), lock_warning: None },
        };
        // The tool exits with 0 after a failed unlock.
        let lock_warning = if finished.says(UNLOCK_FAILED) { self.lock_warning(&finished, log) } else { None };
        let result = if finished.status.success() { Ok(()) } else { Err(self.push_error(&finished)) };
        Upload { result, lock_warning }
    }

    fn run_locking(&self, verb: &str, arguments: &[&str], input: &[u8], log: &Path) -> Result<Finished, ToolError> {
        let mut command = self.command(&["state", verb]);
        if self.may_ignore_remote_version() {
            command.arg(IGNORE_REMOTE_VERSION);
        }
        with_optional_variables(command.args(arguments), |command| process::run_to_end(command, input, log))
    }

    /// The one inherited flag that is kept, since it cannot lose anyone's write.
    fn may_ignore_remote_version(&self) -> bool {
        let lines =
            ["TF_CLI_ARGS", "TF_CLI_ARGS_state_push"].into_iter().filter_map(|name| self.project.variable(name));
        let mut words = lines.flat_map(|line| shlex::split(&line).unwrap_or_default());
        words.any(|word| word.trim_end_matches("=true").trim_start_matches('-') == &IGNORE_REMOTE_VERSION[1..])
    }

    fn push_error(&self, push: &Finished) -> ToolError {
        if !push.says(UNLOCK_FAILED)
            && let Some(lock) = LockInfo::in_error(&push.stderr)
        {
            return ToolError::Locked { holder: lock.holder() };
        }
        if push.says("cannot import state with") || push.says("cannot overwrite existing state") {
            return ToolError::Outdated;
        }
        if push.says(IGNORE_REMOTE_VERSION) && !self.may_ignore_remote_version() {
            return ToolError::PinnedVersion { program: self.name(), said: push.failure().to_string() };
        }
        push.failure()
    }

    /// `None` if the lock turns out to be free, or to be someone else's by now.
    ///
    /// A failed unlock may not give the lock's ID, but a refused attempt to lock does. The attempt is a dry run of
    /// removing a resource that does not exist.
    fn lock_warning(&self, push: &Finished, log: &Path) -> Option<String> {
        let mut lock = LockInfo::in_error(&push.stderr);
        match self.run_locking("rm", &["-dry-run", "statemend_lock_probe.none"], b"", log) {
            Ok(probe) if probe.says(LOCK_REFUSED) || probe.says(UNLOCK_FAILED) => {
                let held = LockInfo::in_error(&probe.stderr);
                let is_other_operation = |held: &LockInfo| !["", "state-push"].contains(&held.operation.as_str());
                if probe.says(LOCK_REFUSED) && held.as_ref().is_some_and(is_other_operation) {
                    return None;
                }
                lock = held.or(lock);
            }
            Ok(probe) if probe.status.success() || probe.says("Invalid target address") => return None,
            _ => tracing::debug!("could not learn who holds the lock"),
        }
        let (program, folder) = (self.as_the_user_runs_it(), self.project.user_folder().display());
        let warning = match lock.map(|lock| lock.id).filter(|id| !id.is_empty()) {
            Some(id) => format!(
                "The backend did not release lock {id}, which blocks every plan and apply. Unless someone else is \
                 working on this state, run `{program} force-unlock {}` in {folder}",
                text::shell_word(&id)
            ),
            None => format!(
                "The backend may not have released its lock. If `{program} plan` in {folder} then reports a lock that \
                 nobody is using, pass its ID to `{program} force-unlock`"
            ),
        };
        Some(text::printable(&warning).into_owned())
    }

    fn as_the_user_runs_it(&self) -> String {
        let program = match &self.project.unit {
            Some(unit) => text::shell_word(&unit.program().to_string_lossy()).to_string(),
            None => self.name(),
        };
        if self.project.workspace == DEFAULT_WORKSPACE && !self.project.data.join("environment").exists() {
            return program;
        }
        format!("TF_WORKSPACE={} {program}", text::shell_word(&self.project.workspace))
    }
}
