//! The real Pulumi CLI on a local backend, with a Python program and a stand-in for the Okta plugin.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use crate::world::{GROUP, PROVIDER, World, urn};

const APP: &str = "okta:app/oAuth:OAuth";
const ASSIGNMENT: &str = "okta:app/groupAssignment:GroupAssignment";
const CHECKPOINT: &str = "backend/.pulumi/stacks/shop/dev.json";

fn group(name: &str) -> Value {
    json!({ "type": GROUP, "inputs": { "name": name, "description": "From the program" } })
}

/// A project whose stack `dev` has this program deployed.
fn deployed(program: &Value) -> World {
    let tools =
        PathBuf::from(env::var_os("STATEMEND_TEST_TOOLS").expect("STATEMEND_TEST_TOOLS is not set")).join("pulumi/bin");
    assert!(tools.join("pulumi").exists(), "{} has no pulumi; run .ci/install-tools", tools.display());
    let mut world = World::new(&Value::Null, json!({}));
    let path = format!("{}:{}/tests/pulumi/real:/usr/bin:/bin", tools.display(), env!("CARGO_MANIFEST_DIR"));
    let inside = |name| world.path(name).display().to_string();
    world.variables = vec![
        ("PATH", path),
        ("HOME", inside("user")),
        ("USER", "tester".to_owned()),
        ("OBJECTS", inside("objects.json")),
        ("PULUMI_BACKEND_URL", format!("file://{}", inside("backend"))),
        ("PULUMI_CONFIG_PASSPHRASE", "words for tests".to_owned()),
        ("PULUMI_SKIP_UPDATE_CHECK", "true".to_owned()),
        ("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true".to_owned()),
        ("PYTHONDONTWRITEBYTECODE", "1".to_owned()),
    ];
    world.state = ".".to_owned();
    ["backend", "user"].iter().for_each(|name| fs::create_dir(world.path(name)).unwrap());
    world.put("Pulumi.yaml", "name: shop\nruntime: python\n");
    world.put("__main__.py", include_str!("real/program.py"));
    world.put("objects.json", "{}");
    world.put("program.json", program.to_string());
    pulumi(&world, "stack init base").unwrap();
    pulumi(&world, "stack init dev").unwrap();
    pulumi(&world, "config set --secret okta:apiToken first-token").unwrap();
    pulumi(&world, "up --yes --skip-preview").unwrap();
    world
}

/// Standard output, or all that a failure said.
fn pulumi(world: &World, words: &str) -> Result<String, String> {
    let mut command = Command::new("pulumi");
    command.args(words.split(' ')).arg("--non-interactive").current_dir(world.path("")).env_clear();
    let done = command.envs(world.variables.clone()).env("OKTA_API_TOKEN", "token-for-tests").output().unwrap();
    let [out, err] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if done.status.success() { Ok(out) } else { Err(out + &err) }
}

fn edit(world: &World, file: &str, change: impl FnOnce(&mut Value)) {
    let mut json = serde_json::from_str(&world.text(file)).unwrap();
    change(&mut json);
    world.put(file, json.to_string());
}

/// The real backend, the project's settings, the selected stack and the provider's objects.
fn real_files(world: &World) -> BTreeMap<PathBuf, Vec<u8>> {
    fn below(path: &Path) -> Vec<(PathBuf, Vec<u8>)> {
        match fs::read_dir(path) {
            Ok(entries) => entries.flat_map(|entry| below(&entry.unwrap().path())).collect(),
            Err(_) => vec![(path.to_owned(), fs::read(path).unwrap_or_default())],
        }
    }
    let names =
        ["backend", "Pulumi.dev.yaml", "user/.pulumi/workspaces", "user/.pulumi/credentials.json", "objects.json"];
    names.iter().flat_map(|name| below(&world.path(name))).collect()
}

#[test]
#[ignore = "needs the real tools"]
fn each_change_of_a_real_preview_gets_its_cause() {
    let app = |kind, secret| json!({ "type": APP, "inputs": { "label": "Portal", "type": kind, "clientBasicSecret": secret } });
    let assignment = json!({ "type": ASSIGNMENT, "inputs": { "appId": "${app}", "groupId": "${ops}" } });
    let world = deployed(&json!({
        "ops": group("Ops"), "old": group("Sales"), "app": app("web", "secret:first-of-two"), "access": assignment,
    }));
    let program = json!({
        "ops": group("Ops"), "new": group("Sales"), "app": app("native", "secret:second-of-two"), "access": assignment,
    });
    world.put("program.json", program.to_string());
    edit(&world, "objects.json", |objects| {
        objects.as_object_mut().unwrap().values_mut().find(|it| it["name"] == "Ops").unwrap()["description"] =
            "By hand".into();
    });
    world.put("preview.json", pulumi(&world, "preview --json --refresh").unwrap());

    let before = real_files(&world);
    for source in ["preview.json", "--run"] {
        let printed = world.streams(2, &["explain", source, "--format", "json"]).0;
        let report: Value = serde_json::from_str(&printed).unwrap();
        let changes = report["changes"].as_array().unwrap();
        let causes: BTreeMap<&str, &str> = changes
            .iter()
            .map(|it| (it["address"].as_str().unwrap().rsplit("::").next().unwrap(), it["cause"].as_str().unwrap()))
            .collect();
        let expected = [
            ("access", "unknown_value"),
            ("app", "changed_value"),
            ("new", "renamed"),
            ("old", "renamed"),
            ("ops", "drift"),
        ];
        assert_eq!(causes, expected.into(), "{printed}");
        assert!(
            changes.iter().any(|it| it["address"] == urn(APP, "app") && it["warnings"][0].is_object()),
            "{printed}"
        );
        assert!(
            ["of-two", "first-token", "terraform", "ignore_changes"].iter().all(|word| !printed.contains(word)),
            "{printed}"
        );
    }
    assert!(before == real_files(&world));
}

#[test]
#[ignore = "needs the real tools"]
fn a_rehearsal_judges_a_repair_and_leaves_the_real_stack_alone() {
    let reference = json!({ "stack": "organization/shop/base" });
    let world = deployed(&json!({ "base": reference, "old": group("Ops") }));
    world.put("program.json", json!({ "base": reference, "new": group("Ops") }).to_string());
    let [old, new, wrong] = ["old", "new", "wrong"].map(|name| urn(GROUP, name));

    let before = real_files(&world);
    world.says(1, &["move", &old, &wrong, "--verify", "--write"], &["would not be clean", &format!("{wrong}: delete")]);
    assert!(before == real_files(&world));
    world.says(0, &["move", &old, &new, "--verify", "--write"], &[&format!("{new}: create -> no change"), "Written"]);
    assert_eq!(fs::read_dir(world.path("home/scratch")).unwrap().count(), 0);
    pulumi(&world, "preview --expect-no-changes").unwrap();
}

/// An import spells the deployment's name with a capital.
fn entries_of(file: &mut Value) -> &mut Vec<Value> {
    let name = if file["checkpoint"]["Latest"].is_object() { "Latest" } else { "latest" };
    file["checkpoint"][name]["resources"].as_array_mut().unwrap()
}

/// Runs the one command that `check` prints.
fn follow_advice(world: &World, expected: &str) {
    let said = world.says(2, &["check", "--offline"], &[expected]);
    let commands: std::collections::BTreeSet<&str> =
        said.lines().filter_map(|line| line.trim().strip_prefix("$ statemend ")).collect();
    let [command] = Vec::from_iter(commands)[..] else { panic!("{said}") };
    let words = shlex::split(command).unwrap();
    world.says(0, &words.iter().map(String::as_str).chain(["--write"]).collect::<Vec<_>>(), &["Written"]);
    world.says(0, &["stack", "status"], &[]);
}

#[test]
#[ignore = "needs the real tools"]
fn the_entries_that_make_pulumi_fail_are_found_and_mended() {
    let mut world = deployed(&json!({ "ops": group("Ops") }));
    let damage = |world: &World, change: &dyn Fn(&mut Vec<Value>)| {
        edit(world, CHECKPOINT, |file| change(entries_of(file)));
        fs::remove_file(world.path(&format!("{CHECKPOINT}.attrs"))).unwrap();
    };

    damage(&world, &|entries| entries.push(entries[2].clone()));
    assert!(pulumi(&world, "preview").unwrap_err().contains("duplicate resource"));
    follow_advice(&world, "with the same content");
    world.state = CHECKPOINT.to_owned();
    world.says(0, &["list"], &[&urn(GROUP, "ops")]);
    world.state = ".".to_owned();

    damage(&world, &|entries| entries[2]["provider"] = format!("{}::lost", PROVIDER.replace("4_12", "4_9")).into());
    assert!(pulumi(&world, "preview").unwrap_err().contains("unknown provider"));
    follow_advice(&world, "in its place");
    pulumi(&world, "preview --expect-no-changes").unwrap();

    world.put("accepted-token", "token-for-tests");
    pulumi(&world, "config set --secret okta:apiToken token-for-tests").unwrap();
    assert!(pulumi(&world, "refresh --preview-only").unwrap_err().contains("401"));
    follow_advice(&world, "is not the one in the stack's configuration");
    pulumi(&world, "refresh --preview-only --expect-no-changes").unwrap();
}

#[test]
#[ignore = "needs the real tools"]
fn a_recursive_check_reads_a_real_stack_beside_a_project_that_has_none() {
    let world = deployed(&json!({ "ops": group("Ops") }));
    world.put("later/Pulumi.yaml", "name: later\nruntime: python\n");
    let before = real_files(&world);
    let printed = world.streams(1, &["check", "--recursive", "--format", "json"]).0;
    let report: Value = serde_json::from_str(&printed).unwrap();
    let ops = report["resources"].as_array().unwrap().iter().find(|it| it["address"] == urn(GROUP, "ops")).unwrap();
    assert_eq!([&ops["root"], &ops["status"], &report["unopened"][0]["root"]], [".", "missing", "later"], "{printed}");
    assert!(before == real_files(&world));
}
