//! The evaluator beside the real Terraform and OpenTofu: every value that it calls known must be the plan's.
//!
//! The projects are in `tests/real_tools/evaluate`. These are unit tests because the binary does not print the values.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use super::testing::{expression_cases, files_under, fixtures, state_of};
use super::{Data, Evaluation, Settings, Standing, Traced, VariableArgument, evaluate};
use crate::state::State;
use crate::value::Value;

struct Project {
    scratch: TempDir,
    program: &'static str,
    settings: Settings,
}

#[derive(Debug, Default)]
struct Tally {
    known: usize,
    unknown: usize,
}

fn tools() -> PathBuf {
    env::var_os("STATEMEND_TEST_TOOLS").expect("STATEMEND_TEST_TOOLS is not set").into()
}

fn in_both_tools(fixture: &str) -> [Project; 2] {
    ["terraform", "tofu"].map(|program| {
        let scratch = TempDir::new().unwrap();
        let mirror = scratch.path().join("mirror");
        fs::create_dir(&mirror).unwrap();
        for host in ["registry.terraform.io", "registry.opentofu.org"] {
            link_files(&tools().join("plugins/registry.terraform.io"), &mirror.join(host));
        }
        let mirrored = format!("provider_installation {{\n filesystem_mirror {{ path = {mirror:?} }}\n}}\n");
        fs::write(scratch.path().join("cli.tfrc"), mirrored).unwrap();
        let settings =
            Settings { workspace: Some("default".into()), is_opentofu: program == "tofu", ..Settings::default() };
        let project = Project { scratch, program, settings };
        project.copy(fixture);
        project
    })
}

fn link_files(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten() {
        if entry.path().is_dir() {
            link_files(&entry.path(), &to.join(entry.file_name()));
        } else {
            std::os::unix::fs::symlink(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

impl Project {
    fn folder(&self) -> PathBuf {
        self.scratch.path().join("project")
    }

    fn write(&self, path: impl AsRef<Path>, text: &str) {
        let path = self.folder().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn copy(&self, fixture: &str) {
        files_under(&fixtures().join(fixture)).iter().for_each(|(path, text)| self.write(path, text));
    }

    fn run(&self, arguments: &[&str]) -> String {
        let mut command = Command::new(tools().join("bin").join(self.program));
        command.args(arguments).current_dir(self.folder()).env_clear().env("HOME", self.scratch.path());
        command.env("PATH", "/usr/bin:/bin").env("CHECKPOINT_DISABLE", "1").env("TF_INPUT", "0");
        command.env("TF_CLI_CONFIG_FILE", self.scratch.path().join("cli.tfrc"));
        command.envs(self.settings.environment.iter().map(|(name, text)| (format!("TF_VAR_{name}"), text)));
        if matches!(arguments[0], "plan" | "apply") {
            command.args(self.settings.arguments.iter().map(|argument| match argument {
                VariableArgument::File(path) => format!("-var-file={}", path.display()),
                VariableArgument::Value { name, text } => format!("-var={name}={text}"),
            }));
        }
        let output = command.output().unwrap();
        assert!(output.status.success(), "{} {arguments:?}: {}", self.program, String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn state(&self) -> State {
        fs::read(self.folder().join("terraform.tfstate"))
            .map_or_else(|_| state_of(&[]), |bytes| State::read(&bytes).unwrap())
    }

    /// Holds an evaluation to the tool's plan: the same instances, from the same entries, with the same values.
    fn judge(&self) -> Tally {
        let (state, mut tally) = (self.state(), Tally::default());
        let evaluation = evaluate(&files_under(&self.folder()), &self.settings, &state, None);
        self.run(&["plan", "-out=../plan"]);
        let plan: Value = serde_json::from_str(&self.run(&["show", "-json", "../plan"])).unwrap();
        let mut planned = BTreeSet::new();
        for resource in plan["resource_changes"].as_array().unwrap().iter().filter(|it| it["mode"] == "managed") {
            let (address, change) = (resource["address"].as_str().unwrap(), &resource["change"]);
            let stored_at = state.get(resource["previous_address"].as_str().unwrap_or(address)).map(|it| &it.address);
            match (change["actions"][0].as_str().unwrap(), stored_at.map(|stored| evaluation.standing(stored))) {
                ("delete", Some(Standing::Undeclared)) | ("forget", Some(Standing::Removed)) => continue,
                ("delete" | "forget", _) => panic!("{} does not keep {address}", self.program),
                _ => planned.insert(address),
            };
            let instance =
                evaluation.instance(address).unwrap_or_else(|| panic!("{address}: {:?}", problems(&evaluation)));
            assert_eq!(instance.stored_at.as_ref(), stored_at, "{address}");
            assert_eq!(
                instance.import_id.as_ref().and_then(Traced::text),
                change["importing"]["id"].as_str(),
                "{address}"
            );
            for member in instance.arguments.members().unwrap() {
                let (name, at) = (&*member.name, format!("{} {address}.{}", self.program, member.name));
                compare(&member.value, &change["after"][name], &change["after_sensitive"][name], &at, &mut tally);
            }
        }
        assert_eq!(evaluation.instances().iter().map(|it| it.address.as_str()).collect::<BTreeSet<_>>(), planned);
        tally
    }

    /// Before the first apply most values are known, and after it all are.
    fn judge_before_and_after_apply(&self) {
        self.run(&["init"]);
        let before = self.judge();
        assert!(before.known > before.unknown, "{before:?}");
        self.run(&["apply", "-auto-approve"]);
        let after = self.judge();
        assert!(after.unknown == 0 && after.known >= before.known, "{after:?}");
    }
}

fn problems(evaluation: &Evaluation) -> Vec<String> {
    let unknowns = evaluation.expansions().iter().filter_map(|expansion| expansion.unknown.as_ref());
    unknowns.chain(evaluation.problem()).map(ToString::to_string).collect()
}

fn compare(ours: &Traced, planned: &Value, is_sensitive: &Value, at: &str, tally: &mut Tally) {
    assert!(*is_sensitive != true || ours.is_sensitive || !ours.is_known(), "{at} is sensitive");
    match &ours.data {
        Data::Unknown(_) => tally.unknown += 1,
        Data::List(_) if ours.width() > 0 => {
            assert_eq!(planned.as_array().map(Vec::len), Some(ours.width()), "{at}");
            for (index, item) in ours.items().unwrap().iter().enumerate() {
                compare(item, &planned[index], &is_sensitive[index], &format!("{at}[{index}]"), tally);
            }
        }
        Data::Map(_) if ours.width() > 0 => {
            // The provider adds a block's other attributes.
            let is_block = matches!(ours.origin.form(), super::Form::Block | super::Form::Dynamic { .. });
            assert!(is_block || !ours.is_known() || planned.as_object().unwrap().len() == ours.width(), "{at}");
            for member in ours.members().unwrap() {
                let name = &*member.name;
                compare(&member.value, &planned[name], &is_sensitive[name], &format!("{at}.{name}"), tally);
            }
        }
        _ => {
            assert_eq!(ours.to_json().as_ref(), Some(planned), "{at}");
            tally.known += 1;
        }
    }
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn the_recorded_answers_are_those_of_the_tools() {
    let (cases, code) = expression_cases();
    for project in in_both_tools("expressions") {
        project.write("cases.tf", &code);
        project.run(&["apply", "-auto-approve"]);
        let outputs: Value = serde_json::from_str(&project.run(&["output", "-json"])).unwrap();
        for (at, case) in cases.iter().enumerate().filter(|(_, case)| case.answer != "varies") {
            assert_eq!(outputs[format!("e{at}")]["value"], case.answer, "{}: {}", project.program, case.expression);
        }
    }
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn variables_and_data_files() {
    for mut project in in_both_tools("data-driven") {
        let environment = [("from_environment", "environment"), ("from_tfvars", "environment"), ("token", "12")];
        project.settings.environment = environment.map(|(name, text)| (name.into(), text.into())).into();
        let value = |name: &str, text: &str| VariableArgument::Value { name: name.into(), text: text.into() };
        let file = VariableArgument::File("./env/prod.tfvars".into());
        project.settings.arguments =
            vec![value("from_file", "earlier"), file, value("from_argument", "[1, \"2\"]"), value("raw_text", "[1]")];
        project.judge_before_and_after_apply();
    }
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn local_and_downloaded_modules() {
    for project in in_both_tools("modules") {
        let source = project.folder().join("fetched");
        project
            .write("fetched.tf", &format!("module \"fetched\" {{\n  source = \"file://{}\"\n}}\n", source.display()));
        project.judge_before_and_after_apply();
    }
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn override_and_json_files() {
    in_both_tools("overrides").iter().for_each(Project::judge_before_and_after_apply);
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn nested_and_dynamic_blocks() {
    for project in in_both_tools("blocks") {
        project.run(&["init"]);
        assert_eq!(project.judge().unknown, 0);
    }
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn moved_removed_and_import_blocks() {
    for project in in_both_tools("refactored/before") {
        project.run(&["init"]);
        project.run(&["apply", "-auto-approve"]);
        project.copy("refactored");
        project.run(&["init"]);
        assert_eq!(project.judge().unknown, 0);
    }
}
