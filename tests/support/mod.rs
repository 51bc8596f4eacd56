//! Starts `statemend demo --serve` in a scratch folder, and runs the real binary against it.
//!
//! Declare it as `pub mod`, so that what one test binary leaves unused is no dead code.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_statemend");
pub const STATE: &str = "terraform.tfstate";
pub const STACK: &str = "pulumi/stack.json";
pub const PLAN: &str = "plan.json";

/// The binary with a cleared environment, so that it never sees the developer's credentials.
pub fn statemend() -> Command {
    let mut command = Command::new(BINARY);
    command.env_clear().stdin(Stdio::null());
    // Windows cannot open a socket without it.
    command.envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
    command
}

/// The demo's project and tenant. Dropping it stops the server and removes the folder.
pub struct Demo {
    server: Child,
    scratch: TempDir,
    variables: Vec<(String, String)>,
}

impl Demo {
    pub fn start() -> Self {
        let scratch = TempDir::new().unwrap();
        let mut command = statemend();
        command.args(["demo", "--serve", "project"]).current_dir(&scratch);
        let server = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let home = scratch.path().join("home").display().to_string();
        let mut demo = Self { server, scratch, variables: vec![("STATEMEND_HOME".to_owned(), home)] };

        // The exports come in one write, which a pipe keeps whole.
        let mut buffer = [0; 4096];
        let length = demo.server.stdout.as_mut().unwrap().read(&mut buffer).unwrap();
        if length == 0 {
            panic!("the demo did not start: {:?}", demo.server.stderr.take().map(std::io::read_to_string));
        }
        for line in str::from_utf8(&buffer[..length]).unwrap().lines() {
            let (name, value) = line.strip_prefix("export ").unwrap().split_once('=').unwrap();
            demo.variables.push((name.to_owned(), value.to_owned()));
        }
        demo
    }

    /// The whole environment of a command: the demo's exports and a `STATEMEND_HOME` of its own.
    pub fn variables(&self) -> &[(String, String)] {
        &self.variables
    }

    pub fn variable(&self, name: &str) -> &str {
        &self.variables.iter().find(|(own, _)| own == name).unwrap().1
    }

    pub fn folder(&self) -> PathBuf {
        self.scratch.path().join("project")
    }

    /// A command that runs in the project's folder.
    pub fn command(&self) -> Command {
        let mut command = statemend();
        command.envs(self.variables.iter().cloned()).current_dir(self.folder());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.command().args(arguments))
    }

    /// A file of the project.
    pub fn read(&self, file: impl AsRef<Path>) -> String {
        fs::read_to_string(self.folder().join(file)).unwrap()
    }

    pub fn read_json(&self, file: impl AsRef<Path>) -> Value {
        serde_json::from_str(&self.read(file)).unwrap()
    }

    /// The first instance of a resource of the Terraform state, such as `okta_group.support`; null if there is none.
    pub fn instance(&self, address: &str) -> Value {
        let is_at = |resource: &&Value| {
            let parts = ["module", "type", "name"].map(|part| resource[part].as_str());
            resource["mode"] == "managed" && parts.into_iter().flatten().collect::<Vec<_>>().join(".") == address
        };
        let state = self.read_json(STATE);
        let resource = state["resources"].as_array().unwrap().iter().find(is_at);
        resource.map_or(Value::Null, |resource| resource["instances"][0].clone())
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

/// A finished command.
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let is_said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(is_said, "{text:?} is not in:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}{}", self.stdout, self.stderr))
    }
}
