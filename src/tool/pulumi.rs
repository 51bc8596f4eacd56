//! The user's `pulumi`, run in a project folder.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Cancel, ToolError, process};

pub const PROJECT_FILES: [&str; 3] = ["Pulumi.yaml", "Pulumi.yml", "Pulumi.json"];

/// Without it a self-managed backend will not even export a stack that breaks a rule. An import still checks them all.
const LOAD_ANY_STACK: &str = "--disable-integrity-checking";

pub struct Pulumi {
    program: PathBuf,
    folder: PathBuf,
    /// Named in every call, so that a `pulumi stack select` meanwhile cannot redirect a write.
    pub stack: String,
}

impl Pulumi {
    /// Without a `stack`, this asks which one is selected.
    pub fn new(folder: &Path, program: Option<&Path>, stack: Option<&str>) -> Result<Self, ToolError> {
        let program = match program {
            // A path is relative to where statemend runs, and a bare name is looked up.
            Some(path) if path.components().count() > 1 => std::path::absolute(path).map_err(ToolError::io(path))?,
            other => other.unwrap_or(Path::new("pulumi")).to_owned(),
        };
        let mut tool = Self { program, folder: folder.to_owned(), stack: stack.unwrap_or_default().to_owned() };
        if tool.stack.is_empty() {
            let said = tool.run(&["stack", "--show-name"], b"")?;
            let name = String::from_utf8_lossy(&said).split_whitespace().last().map(str::to_owned);
            tool.stack = name.ok_or(ToolError::NoStack)?;
        }
        Ok(tool)
    }

    /// Secrets stay encrypted.
    pub fn export(&self) -> Result<Vec<u8>, ToolError> {
        self.run(&["stack", "export", &format!("--stack={}", self.stack)], b"")
    }

    /// Replaces the stack, whatever it holds by now.
    pub fn import(&self, deployment: &[u8]) -> Result<(), ToolError> {
        self.run(&["stack", "import", &format!("--stack={}", self.stack)], deployment).map(drop)
    }

    fn run(&self, words: &[&str], input: &[u8]) -> Result<Vec<u8>, ToolError> {
        let mut command = Command::new(&self.program);
        command.args(words).args(["--non-interactive", "--color=never", LOAD_ANY_STACK]);
        command.current_dir(&self.folder).env("PULUMI_SKIP_UPDATE_CHECK", "true");
        let finished = process::run(&mut command, input, &Cancel::default())?;
        if !finished.status.success() && finished.stderr.contains("the stack is currently locked") {
            let holder = finished.stderr.lines().find_map(|line| Some(line.split_once(": created by ")?.1));
            return Err(ToolError::Locked { holder: holder.unwrap_or("another process").to_owned() });
        }
        finished.output()
    }
}
