//! A project with one write ahead of it, and what its files hold before and after that write.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

pub const KILLED: i32 = 137;
pub const SEATS: usize = 60;
const NOBODY: u32 = 65534;
const STATE: &str = "terraform.tfstate";
const CONFIGURATION: &str = "resource \"terraform_data\" \"seat\" {\n  count = 60\n  input = \"a seat\"\n}\n";

type Files = BTreeMap<PathBuf, Vec<u8>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Finish,
    Restore,
}

pub struct Bench {
    root: TempDir,
    program: PathBuf,
    user: Option<u32>,
    /// The write.
    pub arguments: &'static [&'static str],
    /// The project and the history.
    start: Files,
    before: Files,
    after: Files,
}

impl Way {
    pub fn flag(self) -> &'static str {
        if self == Self::Finish { "--finish" } else { "--restore" }
    }
}

impl Bench {
    pub fn all() -> [Self; 3] {
        [Self::shrinking(), Self::growing(), Self::new(&[], &["ignore", "*.seat", "input", "--in-config", "--write"])]
    }

    /// Makes the state shorter and creates a file.
    pub fn shrinking() -> Self {
        let repairs: [&[&str]; 2] = [
            &["forget", "terraform_data.bulk", "--out", "../repair.json"],
            &["ignore", "*.seat", "input", "--out", "../repair.json"],
        ];
        Self::new(&repairs, &["apply", "../repair.json", "--write"])
    }

    /// Makes the state much longer, shortens the configuration and removes a file.
    pub fn growing() -> Self {
        let writes: [&[&str]; 2] =
            [&["ignore", "*.seat", "input", "--in-config", "--write"], &["forget", "terraform_data.bulk", "--write"]];
        Self::new(&writes, &["rollback", "1", "--write"])
    }

    fn new(preparation: &[&[&str]], arguments: &'static [&'static str]) -> Self {
        let (root, program) = (TempDir::new().unwrap(), env!("CARGO_BIN_EXE_statemend").into());
        let [start, before, after] = <[Files; 3]>::default();
        let mut bench = Self { root, program, user: None, arguments, start, before, after };
        fs::create_dir(bench.path("project")).unwrap();
        fs::write(bench.path("project/main.tf"), CONFIGURATION).unwrap();
        fs::write(bench.path("project").join(STATE), format!("{:#}\n", state())).unwrap();
        preparation.iter().for_each(|arguments| assert_eq!(bench.run(arguments), 0, "{arguments:?}"));
        (bench.start, bench.before) = (files(bench.root.path()), bench.project());
        assert_eq!(bench.run(arguments), 0, "{arguments:?}");
        bench.after = bench.project();
        let changed = bench.before.keys().chain(bench.after.keys());
        let changed = changed.filter(|path| bench.before.get(*path) != bench.after.get(*path));
        assert!(changed.collect::<std::collections::BTreeSet<_>>().len() >= 2, "{arguments:?} changes one file only");
        bench.reset();
        bench
    }

    /// Permissions do not bind root, so under root statemend runs as `nobody`.
    pub fn unprivileged(mut self) -> Self {
        if fs::metadata(self.root.path()).unwrap().uid() == 0 {
            let copy = self.path("statemend");
            assert!(Command::new("cp").arg(&self.program).arg(&copy).status().unwrap().success());
            let owner = format!("{NOBODY}:{NOBODY}");
            assert!(Command::new("chown").args(["-R", &owner]).arg(self.root.path()).status().unwrap().success());
            (self.program, self.user) = (copy, Some(NOBODY));
        }
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn reset(&self) -> &Self {
        ["project", "home"].iter().for_each(|name| drop(fs::remove_dir_all(self.path(name))));
        for (path, content) in &self.start {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        self
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.in_project(Command::new(&self.program), arguments)
    }

    /// statemend, started by a shell that first runs this line.
    pub fn shell(&self, line: &str) -> Command {
        let script = format!("{line}; exec \"$0\" \"$@\"");
        self.in_project(Command::new("/bin/sh"), &["-c", &script, self.program.to_str().unwrap()])
    }

    pub fn run(&self, arguments: &[&str]) -> i32 {
        self.command(arguments).output().unwrap().status.code().unwrap()
    }

    pub fn write_with(&self, fault: &str) -> i32 {
        self.command(self.arguments).env("STATEMEND_FAULT", fault).output().unwrap().status.code().unwrap()
    }

    pub fn is_as_before(&self) -> bool {
        self.project() == self.before
    }

    /// Fails if a tool could load anything but the project as it was, or as it should become.
    #[track_caller]
    pub fn require_never_wrong(&self) {
        let known = |files: &Files| {
            let mut files = without_serial(files.clone());
            files.retain(|path, _| self.before.contains_key(path) || self.after.contains_key(path));
            files
        };
        let (now, before, after) = (known(&self.project()), known(&self.before), known(&self.after));
        let state = self.path("project").join(STATE);
        for path in before.keys().chain(after.keys()).filter(|path| **path != state) {
            assert!([before.get(path), after.get(path)].contains(&now.get(path)), "{path:?} is neither old nor new");
        }
        if !self.is_state_torn() && before[&state] != after[&state] {
            assert!(now == before || now == after, "the state loads, but is wrong or disagrees with the code");
        }
    }

    /// An empty file does not count, since Terraform takes it for an empty state.
    pub fn is_state_torn(&self) -> bool {
        let content = fs::read(self.path("project").join(STATE)).unwrap();
        let first_value = serde_json::Deserializer::from_slice(&content).into_iter::<Value>().next();
        first_value.is_some_and(|value| value.is_err())
    }

    pub fn is_as_after(&self) -> bool {
        self.project() == self.after
    }

    /// The first fault point at which a kill leaves the state torn.
    pub fn first_tearing_step(&self) -> u32 {
        let tears = |step: &u32| self.reset().write_with(&format!("kill:{step}")) == KILLED && self.is_state_torn();
        (1..100).find(tears).unwrap()
    }

    /// Fails unless every file is old or every file is new, after a recovery if one is offered. Says whether it was.
    #[track_caller]
    pub fn require_whole(&self, way: Way) -> bool {
        self.require_never_wrong();
        let is_restored = || without_serial(self.project()) == without_serial(self.before.clone());
        match self.run(&["recover"]) {
            0 => assert!(is_restored() || self.project() == self.after, "a write is half done, and nothing says so"),
            2 => {
                assert_eq!(self.run(&["forget", "terraform_data.seat[0]", "--write"]), 1, "wrote over half a write");
                assert_eq!(self.run(&["recover", way.flag()]), 0);
                assert!(
                    if way == Way::Finish { self.project() == self.after } else { is_restored() },
                    "{way:?} failed"
                );
                assert_eq!(self.run(&["recover"]), 0);
                return true;
            }
            other => panic!("recover ended with {other}"),
        }
        false
    }

    fn in_project(&self, mut command: Command, arguments: &[&str]) -> Command {
        command.args(arguments).current_dir(self.path("project")).env_clear().env("STATEMEND_HOME", self.path("home"));
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    /// A lock-info file that a kill left behind blocks nobody.
    fn project(&self) -> Files {
        let mut files = files(&self.path("project"));
        files.retain(|path, _| !path.to_str().unwrap().ends_with(".lock.info"));
        files
    }
}

fn files(folder: &Path) -> Files {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { files(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() })
        .collect()
}

/// Restoring a state that was already written raises its serial.
fn without_serial(files: Files) -> BTreeMap<PathBuf, Vec<String>> {
    let lines = |content: &[u8]| {
        String::from_utf8_lossy(content)
            .split('\n')
            .filter(|line| !line.contains("\"serial\""))
            .map(Into::into)
            .collect()
    };
    files.into_iter().map(|(path, content)| (path, lines(&content))).collect()
}

fn state() -> Value {
    let resource = |name: &str, instances: Vec<Value>| {
        let provider = "provider[\"terraform.io/builtin/terraform\"]";
        json!({"mode": "managed", "type": "terraform_data", "name": name, "provider": provider, "instances": instances})
    };
    let seat = |index| json!({"index_key": index, "schema_version": 0, "attributes": {"id": format!("seat-{index}"), "input": "a seat"}});
    let bulk = json!({"schema_version": 0, "attributes": {"id": "bulk", "input": "filler ".repeat(10_000)}});
    let resources = [resource("bulk", vec![bulk]), resource("seat", (0..SEATS).map(seat).collect())];
    json!({"version": 4, "terraform_version": "1.9.0", "serial": 7, "lineage": "faults", "outputs": {}, "resources": resources})
}
