//! Entries that stop the real tool, mended by the commands that `check` prints, and then planned.

use serde_json::{Value, json};

use crate::harness::{Project, Tool};
use crate::stand_in::StandIn;

for_both_tools!(
    a_lost_provider_configuration,
    a_choice_between_provider_configurations,
    a_changed_source,
    a_newer_schema_version,
    an_attribute_that_the_schema_lacks,
    a_deposed_twin,
    a_renamed_type,
    one_write_mends_everything,
);

const TWO_PETS: &str = "resource \"random_pet\" \"it\" {\n  count = 2\n}\n";

/// A project that was applied, and whose first resource was then changed like this.
fn damaged(tool: Tool, configuration: &str, damage: impl FnOnce(&mut Value)) -> Project {
    let project = Project::new(tool, configuration).applied();
    let mut state: Value = serde_json::from_str(&project.read("terraform.tfstate")).unwrap();
    damage(&mut state["resources"][0]);
    project.write("terraform.tfstate", &format!("{state:#}\n"));
    project
}

fn change_provider(resource: &mut Value, change: impl FnOnce(&str) -> String) {
    resource["provider"] = change(resource["provider"].as_str().unwrap()).into();
}

fn add_twin(resource: &mut Value) {
    let mut twin = resource["instances"][0].clone();
    twin["deposed"] = "0000000a".into();
    resource["instances"].as_array_mut().unwrap().insert(1, twin);
}

#[track_caller]
fn assert_fails(project: &Project, arguments: &[&str]) {
    assert!(!project.tool_command(arguments).output().unwrap().status.success());
}

/// Runs each command that `check` prints, and gives them.
#[track_caller]
fn follow_advice(project: &Project) -> Vec<String> {
    let said = project.statemend(&["check", "--offline"], 2);
    let commands: Vec<&str> = said.out.lines().filter_map(|line| line.strip_prefix("  $ statemend ")).collect();
    for command in &commands {
        let words = shlex::split(command).unwrap();
        project.statemend(&words.iter().map(String::as_str).chain(["--write"]).collect::<Vec<_>>(), 0);
    }
    let after = project.statemend_command(&["check", "--offline", "--format", "json"]).output().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&after.stdout).unwrap()["broken"], json!([]));
    commands.into_iter().map(str::to_owned).collect()
}

fn a_lost_provider_configuration(tool: Tool) {
    let project = damaged(tool, TWO_PETS, |resource| {
        resource["module"] = "module.retired".into();
        change_provider(resource, |reference| format!("module.retired.{reference}"));
    });
    assert_fails(&project, &["plan"]);
    project.statemend(&["mend"], 0).says("DESTROYS");
    assert_eq!(follow_advice(&project), ["mend --only provider module.retired.random_pet.it"]);
    assert!(project.tool(&["plan", "-no-color"]).contains("2 to destroy"));
}

fn a_choice_between_provider_configurations(tool: Tool) {
    let providers = "provider \"random\" {}\nprovider \"random\" {\n  alias = \"us\"\n}\n";
    let project = damaged(tool, &format!("{providers}{TWO_PETS}"), |resource| {
        resource["name"] = "old".into();
        change_provider(resource, |reference| format!("{reference}.eu"));
    });
    project.statemend(&["check"], 2).says("default and us").never_says("$ statemend mend");
    project.statemend(&["mend", "--write"], 1).says("--provider");
    project.statemend(&["mend", "--provider", "us", "--write"], 0);
    assert!(project.tool(&["plan", "-no-color"]).contains("2 to destroy"));
}

fn a_changed_source(tool: Tool) {
    let project = damaged(tool, TWO_PETS, |it| change_provider(it, |old| old.replace("hashicorp", "former")));
    assert_fails(&project, &["plan"]);
    assert_eq!(follow_advice(&project), ["mend --only source random_pet.it"]);
    assert!(project.is_clean());
}

fn a_newer_schema_version(tool: Tool) {
    let project = damaged(tool, "resource \"terraform_data\" \"it\" {}\n", |resource| {
        resource["instances"][0]["schema_version"] = 7.into();
        resource["instances"][0]["attributes"]["novelty"] = true.into();
    });
    assert_fails(&project, &["plan"]);
    assert_eq!(follow_advice(&project), ["mend --only schema terraform_data.it"]);
    assert!(project.is_clean());
}

fn an_attribute_that_the_schema_lacks(tool: Tool) {
    let project = damaged(tool, TWO_PETS, |resource| {
        for instance in resource["instances"].as_array_mut().unwrap() {
            instance["attributes"]["dropped"] = "planted-value".into();
            instance["sensitive_attributes"] = json!([[{"type": "get_attr", "value": "dropped"}]]);
        }
    });
    assert_fails(&project, &["show", "-json"]);
    project.statemend(&["unset", "random_pet.it", "dropped"], 0).never_says("planted-value");
    assert_eq!(follow_advice(&project), ["unset random_pet.it dropped"]);
    project.tool(&["show", "-json"]);
    assert!(project.is_clean());
}

fn a_deposed_twin(tool: Tool) {
    let project = damaged(tool, TWO_PETS, add_twin);
    assert!(project.tool(&["plan", "-no-color"]).contains("1 to destroy"));
    assert_eq!(follow_advice(&project), ["mend --only deposed 'random_pet.it[0]'"]);
    assert!(project.is_clean());
}

fn a_renamed_type(tool: Tool) {
    let source = "registry.terraform.io/okta/okta";
    let provider = StandIn::start(source, "okta_user_schema_property", &["id", "index"]);
    let main = format!(
        "terraform {{\n  required_providers {{\n    okta = {{ source = \"{source}\" }}\n  }}\n}}\n\n\
         resource \"okta_user_schema_property\" \"desk\" {{\n  index = \"desk\"\n}}\n"
    );
    let project = Project::new(tool, &main).with([("TF_REATTACH_PROVIDERS", provider.reattach.clone())]);
    let instance = json!({"schema_version": 0, "attributes": {"id": "desk", "index": "desk"}});
    let resource = json!({
        "mode": "managed", "type": "okta_user_schema", "name": "desk", "provider": format!("provider[\"{source}\"]"),
        "instances": [instance],
    });
    let state =
        json!({"version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "l", "resources": [resource]});
    project.write("terraform.tfstate", &state.to_string());
    assert_fails(&project, &["plan"]);
    project.statemend(&["move", "okta_user_schema.desk", "okta_group.desk"], 1).says("differ in type");
    assert_eq!(follow_advice(&project), ["move okta_user_schema.desk okta_user_schema_property.desk"]);
    assert!(project.is_clean());
}

fn one_write_mends_everything(tool: Tool) {
    let project = damaged(tool, TWO_PETS, |resource| {
        change_provider(resource, |old| old.replace("hashicorp", "former"));
        resource["instances"][1]["attributes"]["dropped"] = 1.into();
        add_twin(resource);
    });
    project.statemend(&["check"], 2).says("3 flaws in the state");
    let serial =
        || serde_json::from_str::<Value>(&project.read("terraform.tfstate")).unwrap()["serial"].as_u64().unwrap();
    let before = serial();
    project.statemend(&["mend", "--out", "mend.json"], 0);
    for _ in 0..2 {
        project.statemend(&["apply", "mend.json", "--write"], 0);
    }
    assert_eq!(serial(), before + 1);
    assert!(project.is_clean());
}
