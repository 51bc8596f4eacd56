//! A throwaway project, and the programs that run in it with nothing inherited from the user's shell.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::Value;
use tempfile::TempDir;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Terraform,
    OpenTofu,
}

pub struct Project {
    root: TempDir,
    tool: Tool,
    variables: BTreeMap<String, String>,
}

/// What a program printed.
pub struct Said {
    pub out: String,
    pub err: String,
}

/// A child that is killed if a test fails before it ends.
pub struct Running(pub Child);

/// The folder that holds the tools' `bin` and `plugins`.
pub fn tools() -> PathBuf {
    let prefix = PathBuf::from(env::var_os("STATEMEND_TEST_TOOLS").expect("STATEMEND_TEST_TOOLS is not set"));
    assert!(prefix.join("bin/terraform").exists(), "{} holds no tools; run .ci/install-tools", prefix.display());
    prefix
}

impl Tool {
    pub fn program(self) -> &'static str {
        if self == Self::Terraform { "terraform" } else { "tofu" }
    }
}

impl Project {
    /// `main.tf` holds the configuration. Every provider is `hashicorp/NAME`, from a mirror on disk.
    pub fn new(tool: Tool, configuration: &str) -> Self {
        let project = Self { root: TempDir::new().unwrap(), tool, variables: BTreeMap::new() };
        let mirror = project.outside("mirror");
        for host in ["registry.terraform.io", "registry.opentofu.org"] {
            link_files(&tools().join("plugins/registry.terraform.io"), &mirror.join(host));
        }
        let settings = format!("provider_installation {{\n filesystem_mirror {{ path = {mirror:?} }}\n}}\n");
        fs::write(project.outside("cli.tfrc"), settings).unwrap();
        project.write("main.tf", configuration);
        project
    }

    /// Sets variables for the tool and for statemend alike.
    pub fn with(mut self, variables: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        self.variables.extend(variables.into_iter().map(|(name, value)| (name.to_owned(), value)));
        self
    }

    /// After `init` and `apply`.
    pub fn applied(self) -> Self {
        self.tool(&["init"]);
        self.tool(&["apply", "-auto-approve"]);
        self
    }

    /// A path in the project's folder, whose name has a space and an accent.
    pub fn path(&self, name: &str) -> PathBuf {
        self.outside("équipe ops").join(name)
    }

    /// A path beside the project's folder.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes a shell script beside the project, and gives its path.
    pub fn script(&self, name: &str, body: &str) -> String {
        // A file that this process has open for writing cannot be run, and another thread's child may share it.
        let (draft, path) = (self.outside("draft"), self.outside(name));
        fs::write(&draft, format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(&draft, fs::Permissions::from_mode(0o755)).unwrap();
        finish(Command::new("cp").arg(&draft).arg(&path), 0);
        path.to_str().unwrap().to_owned()
    }

    /// Runs the tool, which must succeed, and gives its output.
    pub fn tool(&self, arguments: &[&str]) -> String {
        finish(&mut self.tool_command(arguments), 0).out
    }

    /// The judge: whether an ordinary plan has nothing to do.
    pub fn is_clean(&self) -> bool {
        let output = self.tool_command(&["plan", "-detailed-exitcode"]).output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 2)), "{}", String::from_utf8_lossy(&output.stderr));
        output.status.success()
    }

    pub fn pull(&self) -> Value {
        let mut state: Value = serde_json::from_str(&self.tool(&["state", "pull"])).unwrap();
        state["check_results"].take();
        state
    }

    /// The stored attributes of the resource with this name.
    pub fn attributes(&self, name: &str) -> Value {
        let state = self.pull();
        let resource = state["resources"].as_array().unwrap().iter().find(|resource| resource["name"] == name);
        resource.unwrap()["instances"][0]["attributes"].clone()
    }

    /// Runs statemend, which must end with this exit code.
    pub fn statemend(&self, arguments: &[&str], exit: i32) -> Said {
        finish(&mut self.statemend_command(arguments), exit)
    }

    pub fn tool_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&tools().join("bin").join(self.tool.program()));
        command.args(arguments).env("TF_INPUT", "0");
        command
    }

    pub fn statemend_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(Path::new(env!("CARGO_BIN_EXE_statemend")));
        command.args(arguments);
        command
    }

    /// Every file under a folder with its content, without following links.
    pub fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(folder).into_iter().flatten().map(Result::unwrap) {
            match entry.file_type().unwrap() {
                kind if kind.is_dir() => files.extend(Self::files_under(&entry.path())),
                kind if kind.is_file() => drop(files.insert(entry.path(), fs::read(entry.path()).unwrap())),
                _ => {}
            }
        }
        files
    }

    /// Of Terraform and OpenTofu, only the chosen one is on the path, as on most machines.
    pub fn command(&self, program: &Path) -> Command {
        let bin = self.outside("bin");
        if fs::create_dir(&bin).is_ok() {
            for name in [self.tool.program(), "terragrunt"] {
                symlink(tools().join("bin").join(name), bin.join(name)).unwrap();
            }
        }
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().stdin(Stdio::null());
        command.env("PATH", format!("{}:/usr/bin:/bin", bin.display())).env("HOME", self.root.path());
        command.env("TF_CLI_CONFIG_FILE", self.outside("cli.tfrc")).env("STATEMEND_HOME", self.outside("home"));
        command.env("CHECKPOINT_DISABLE", "1").env("AWS_EC2_METADATA_DISABLED", "true").envs(&self.variables);
        command
    }
}

impl Said {
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.out.contains(text) || self.err.contains(text), "no {text:?} in:\n{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(!self.out.contains(text) && !self.err.contains(text), "{text:?} in:\n{}\n{}", self.out, self.err);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    /// Closes its input and waits for its end.
    pub fn exit_code(&mut self) -> Option<i32> {
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The tools do not follow a link to a folder in a mirror.
fn link_files(from: &Path, to: &Path) {
    if !from.is_dir() {
        return symlink(from, to).unwrap();
    }
    fs::create_dir_all(to).unwrap();
    fs::read_dir(from).unwrap().map(Result::unwrap).for_each(|it| link_files(&it.path(), &to.join(it.file_name())));
}

/// Reads a child's output up to the line that holds this text.
pub fn read_until(pipe: &mut Option<impl Read>, text: &str) {
    let mut lines = BufReader::new(pipe.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(text)), "the program ended without saying {text:?}");
}

pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !is_so() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(100));
    }
}

#[track_caller]
pub fn finish(command: &mut Command, exit: i32) -> Said {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let said = Said { out: String::from_utf8(stdout).unwrap(), err: String::from_utf8(stderr).unwrap() };
    assert_eq!(status.code(), Some(exit), "{:?}\n{}\n{}", command.get_args(), said.out, said.err);
    said
}
