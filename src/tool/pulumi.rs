//! The user's `pulumi`, run in a project folder.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::process::{self, Finished};
use super::{Cancel, ToolError, Upload};
use crate::value::{Value, text};

pub const PROJECT_FILES: [&str; 3] = ["Pulumi.yaml", "Pulumi.yml", "Pulumi.json"];

/// Lets statemend read a stack that breaks a rule. On an import it would also switch off Pulumi's check of our work.
const READ_BROKEN_STACKS: &str = "--disable-integrity-checking";

pub struct Pulumi {
    program: PathBuf,
    folder: PathBuf,

    /// `ORGANIZATION/PROJECT/STACK`. Every call names it, since a bare name means the default organization's stack,
    /// and the selection can change at any time.
    stack: String,
}

impl Pulumi {
    /// Asks for the full name of `stack`, or of the selected one.
    pub fn new(folder: &Path, program: Option<&Path>, stack: Option<&str>) -> Result<Self, ToolError> {
        let program = process::locate(program.unwrap_or(Path::new("pulumi")));
        let mut tool = Self { program, folder: folder.to_owned(), stack: String::new() };
        let mut command = tool.command(&["stack", "--show-name", "--fully-qualify-stack-names", READ_BROKEN_STACKS]);
        let named = stack.filter(|name| !name.is_empty());
        command.args(named.map(|name| format!("--stack={name}")));
        let printed = read(&mut command)?;
        let printed = String::from_utf8_lossy(&printed);
        let full_name = printed.split_whitespace().last().ok_or(ToolError::NoStack)?;
        // Before 3.122 Pulumi prints the bare name all the same, which says less than the user did.
        tool.stack = if full_name.contains('/') { full_name } else { named.unwrap_or(full_name) }.to_owned();
        Ok(tool)
    }

    pub fn stack(&self) -> &str {
        &self.stack
    }

    /// The URL of the backend that the project is logged in to. It may hold credentials.
    pub fn backend_url(&self) -> Result<String, ToolError> {
        let user: Value = serde_json::from_slice(&read(&mut self.command(&["whoami", "--json"]))?).unwrap_or_default();
        let url = user["url"].as_str().map(str::to_owned);
        url.ok_or_else(|| ToolError::Unreadable { command: "pulumi whoami".to_owned() })
    }

    /// Secrets stay encrypted.
    pub fn export(&self) -> Result<Vec<u8>, ToolError> {
        read(&mut self.command(&["stack", "export", &format!("--stack={}", self.stack), READ_BROKEN_STACKS]))
    }

    /// Replaces the stack, whatever it holds by now.
    /// `log` is for [`process::run_to_end`].
    pub fn import(&self, deployment: &[u8], log: &Path) -> Upload {
        let mut command = self.command(&["stack", "import", &format!("--stack={}", self.stack)]);
        match process::run_to_end(&mut command, deployment, log) {
            Ok(finished) => Upload { lock_warning: self.lock_warning(&finished), result: import_result(finished) },
            Err(error) => Upload { result: Err(error), lock_warning: None },
        }
    }

    fn lock_warning(&self, import: &Finished) -> Option<String> {
        let (_, rest) = import.stderr.split_once("there was a problem deleting the lock at ")?;
        let lock = rest.split([',', '?', '\n']).next().unwrap_or_default().rsplit('/').next().unwrap_or_default();
        let stack = crate::value::text::shell_word(&self.stack);
        let warning = format!(
            "Pulumi could not remove its lock {lock}. If no update is running, run `pulumi cancel --stack {stack}`."
        );
        Some(text::printable(&warning).into_owned())
    }

    fn command(&self, words: &[&str]) -> Command {
        command_in(&self.folder, &self.program, words)
    }
}

pub(super) fn command_in(folder: &Path, program: &Path, words: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(words).args(["--non-interactive", "--color=never"]);
    command.current_dir(folder).env("PULUMI_SKIP_UPDATE_CHECK", "true");
    command
}

fn read(command: &mut Command) -> Result<Vec<u8>, ToolError> {
    process::run(command, b"", &Cancel::default())?.output()
}

fn import_result(finished: Finished) -> Result<(), ToolError> {
    if !finished.status.success() && finished.says("the stack is currently locked") {
        let holder = finished.stderr.lines().find_map(|line| Some(line.split_once(": created by ")?.1));
        return Err(ToolError::Locked { holder: holder.unwrap_or("another process").to_owned() });
    }
    finished.output().map(drop)
}
