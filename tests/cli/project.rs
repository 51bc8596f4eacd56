//! A scratch project, in a folder whose name has spaces and accents.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Run, STATE, statemend};
use crate::tenant::{TOKEN, Tenant, group_id, live_group};

pub const PROVIDER: &str = "provider[\"registry.terraform.io/okta/okta\"]";

/// The configuration of [`Project::troubled`].
pub const MAIN_TF: &str = r#"resource "okta_group" "calm" {
  name = "Calm"
}

resource "okta_group" "drifted" {
  name        = "Drifted"
  description = "Café"
}

resource "okta_group" "lost" {
  name = "Lost"
}

resource "okta_group" "tainted" {
  name = "Tainted"
}
"#;

pub struct Project {
    pub tenant: Tenant,
    scratch: TempDir,
}

pub fn resource(address: &str, attributes: Value) -> Value {
    let (type_name, name) = address.split_once('.').unwrap();
    let instance = json!({"schema_version": 0, "attributes": attributes, "sensitive_attributes": []});
    json!({"mode": "managed", "type": type_name, "name": name, "provider": PROVIDER, "instances": [instance]})
}

pub fn group(label: &str, number: u32, name: &str, description: &str) -> Value {
    resource(&format!("okta_group.{label}"), json!({"description": description, "id": group_id(number), "name": name}))
}

pub fn state_of(resources: &[Value]) -> String {
    let state = json!({
        "version": 4, "terraform_version": "1.9.0", "serial": 7, "lineage": "0d5e7c1a-0000-4000-8000-000000000001",
        "outputs": {}, "resources": resources, "check_results": null,
    });
    format!("{state:#}\n")
}

/// A plan that changes the description of `okta_group.drifted`.
pub fn plan_of(before: &str, after: &str) -> Value {
    let side = |description| json!({"description": description, "id": group_id(2), "name": "Drifted"});
    let change = json!({"actions": ["update"], "before": side(before), "after": side(after), "after_unknown": {}});
    let entry = json!({"address": "okta_group.drifted", "mode": "managed", "type": "okta_group", "change": change});
    json!({"format_version": "1.2", "resource_changes": [entry], "configuration": {"root_module": {}}})
}

impl Project {
    pub fn new(resources: &[Value], live: impl IntoIterator<Item = (String, Value)>) -> Self {
        let project = Self { tenant: Tenant::start(live), scratch: TempDir::new().unwrap() };
        fs::create_dir(project.folder()).unwrap();
        project.write(STATE, state_of(resources));
        project
    }

    /// Four groups, each named for what is wrong with it, and the unmanaged group 5.
    pub fn troubled() -> Self {
        let mut tainted = group("tainted", 4, "Tainted", "");
        tainted["instances"][0]["status"] = json!("tainted");
        let stored = [
            group("calm", 1, "Calm", ""),
            group("drifted", 2, "Drifted", "Café"),
            group("lost", 3, "Lost", ""),
            tainted,
        ];
        let live = [
            live_group(1, "Calm", ""),
            live_group(2, "Drifted", "Tea room"),
            live_group(33, "Lost", ""),
            live_group(4, "Tainted", ""),
            live_group(5, "By hand", ""),
        ];
        let project = Self::new(&stored, live);
        project.write("main.tf", MAIN_TF);
        project
    }

    pub fn folder(&self) -> PathBuf {
        self.scratch.path().join("équipe réseau")
    }

    pub fn home(&self) -> PathBuf {
        self.scratch.path().join("my hôme")
    }

    /// A command in the project's folder, with no way to a tenant.
    pub fn unconnected(&self, arguments: &[&str]) -> Command {
        let mut command = statemend();
        command.args(arguments).current_dir(self.folder()).env("STATEMEND_HOME", self.home());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.unconnected(arguments);
        command.env("STATEMEND_OKTA_URL", &self.tenant.url).env("OKTA_API_TOKEN", TOKEN);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &str) -> Run {
        let file = self.scratch.path().join("input");
        fs::write(&file, input).unwrap();
        Run::of(self.command(arguments).stdin(Stdio::from(fs::File::open(file).unwrap())))
    }

    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        let path = self.folder().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder().join(file)).unwrap()
    }

    /// The state's text without its serial, which every write raises.
    pub fn content(&self) -> String {
        self.read(STATE).split_inclusive('\n').filter(|line| !line.contains("\"serial\"")).collect()
    }

    /// Every file of the project.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files_in(&self.folder())
    }
}

pub fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let content = |path: PathBuf| match path.is_dir() {
        true => files_in(&path),
        false => [(path.clone(), fs::read(path).unwrap())].into(),
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| content(entry.unwrap().path())).collect()
}

/// Each resource's status in the output of `check --format json`.
pub fn statuses(run: &Run) -> Vec<String> {
    run.json()["resources"].as_array().unwrap().iter().map(|it| it["status"].as_str().unwrap().to_owned()).collect()
}

pub const CHECK: &[&str] = &["check", "--format", "json"];
