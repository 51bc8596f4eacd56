//! Edits to the configuration and exported blocks, judged by the real tools.

use std::collections::BTreeMap;

use crate::harness::{Project, Tool, finish};

#[path = "../support/mod.rs"]
pub mod support;

for_both_tools!(
    an_ignore_rule_in_configuration_ends_a_diff_until_it_is_rolled_back,
    each_ignored_path_is_one_that_works,
    a_local_module_is_edited_for_all_its_instances,
    a_move_renames_the_block_and_its_references,
    renames_and_moving_back_spare_a_workspace_at_any_earlier_name,
    renamed_keys_and_modules_spare_a_workspace_at_the_old_ones,
    exported_blocks_move_and_forget_without_destroying,
    generated_code_passes_fmt,
);

fn an_ignore_rule_in_configuration_ends_a_diff_until_it_is_rolled_back(tool: Tool) {
    let main = |note: &str| {
        format!("\u{feff}# Kept.\r\nresource \"terraform_data\" \"it\" {{\r\n  input = \"{note}\" # why\r\n}}\r\n")
    };
    let project = Project::new(tool, &main("first")).applied();
    project.write("main.tf", &main("second"));
    assert!(!project.is_clean());
    project.statemend(&["ignore", "terraform_data.it", "input", "--in-config", "--verify", "--write"], 0);
    assert!(project.is_clean());
    let lifecycle = "# why\r\n\r\n  lifecycle {\r\n    ignore_changes = [input]\r\n  }\r\n";
    assert_eq!(project.read("main.tf"), main("second").replace("# why\r\n", lifecycle));
    project.statemend(&["rollback", "--write"], 0);
    assert_eq!(project.read("main.tf"), main("second"));
    assert!(!project.is_clean() && !project.path("statemend.toml").exists());
}

fn each_ignored_path_is_one_that_works(tool: Tool) {
    let main = r#"resource "random_id" "map" {
  byte_length = 4
  keepers     = { "a.b" = "first", other = "kept" }
}

resource "random_shuffle" "list" {
  input = ["kept", "first"]
}

resource "terraform_data" "any" {
  input = tomap({ key = "first" })
}
"#;
    let project = Project::new(tool, main).applied();
    project.write("main.tf", &main.replace("first", "second"));
    for (address, path, written) in [
        ("random_id.map", "keepers[\"a.b\"]", "[keepers[\"a.b\"]]"),
        ("random_shuffle.list", "input[1]", "[input[1]]"),
        ("terraform_data.any", "input.key", "hides every change to `input`"),
    ] {
        project.statemend(&["ignore", address, path, "--in-config", "--write"], 0).says(written);
    }
    project.statemend(&["ignore", "random_id.map", "hex", "--in-config"], 1).says("would do nothing");
    project.tool(&["fmt", "-check"]);
    assert!(project.is_clean());
    project.write("main.tf", &project.read("main.tf").replace("kept", "changed"));
    project.statemend(&["explain", "--run"], 2).says("2 to replace");
}

fn a_local_module_is_edited_for_all_its_instances(tool: Tool) {
    let calls = "module \"one\" {\n  source = \"../common\"\n}\n\nmodule \"two\" {\n  source = \"../common\"\n}\n";
    let module = |prefix: &str| format!("resource \"random_pet\" \"it\" {{\n  prefix = \"{prefix}\"\n}}\n");
    let project = Project::new(tool, calls);
    project.write("../common/main.tf", &module("first"));
    let project = project.applied();
    project.write("../common/main.tf", &module("second"));
    let said =
        project.statemend(&["ignore", "module.one.random_pet.it", "prefix", "--in-config", "--verify", "--write"], 0);
    said.says("also applies to module.two.random_pet.it").says("outside this project");
    assert!(project.is_clean());
}

fn a_move_renames_the_block_and_its_references(tool: Tool) {
    let main = "resource \"random_pet\" \"old\" {}\n\noutput \"name\" {\n  value = \"pet ${random_pet.old.id}\"\n}\n";
    let project = Project::new(tool, main).applied();
    project.statemend(&["move", "random_pet.old", "random_pet.new", "--write"], 0);
    let moved = "\nmoved {\n  from = random_pet.old\n  to   = random_pet.new\n}\n";
    assert_eq!(project.read("main.tf"), main.replace("old", "new") + moved);
    assert!(project.is_clean());
}

/// The module also has a Latin-1 comment, a move between keys, and a caller that moved the resource into it.
fn renames_and_moving_back_spare_a_workspace_at_any_earlier_name(tool: Tool) {
    let root = "module \"m\" {\n  source = \"./m\"\n}\n\nmoved {\n  from = terraform_data.top\n  to   = module.m.terraform_data.x\n}\n";
    let module = "resource \"terraform_data\" \"x\" {\n  for_each = toset([\"k\"])\n}\n\n\
                  output \"id\" {\n  value = resource.terraform_data.x[\"k\"].id\n}\n\n\
                  moved {\n  from = terraform_data.x[0]\n  to   = terraform_data.x[\"k\"]\n}\n";
    let project = Project::new(tool, root);
    project.write("m/main.tf", module);
    std::fs::write(project.path("m/notes.tf"), b"# caf\xe9\n").unwrap();
    let project = project.applied();
    let mut earlier_states = Vec::new();
    for (old, new) in [("x", "a"), ("a", "b"), ("b", "c"), ("c", "a")] {
        earlier_states.push(project.read("terraform.tfstate"));
        let [old, new] = [old, new].map(|name| format!("module.m.terraform_data.{name}"));
        project.statemend(&["move", &old, &new, "--write"], 0);
    }
    assert!(project.is_clean());
    for state in earlier_states {
        project.write("terraform.tfstate", &state);
        assert!(project.tool(&["apply", "-auto-approve"]).contains("0 added, 0 changed, 0 destroyed"));
    }
}

fn renamed_keys_and_modules_spare_a_workspace_at_the_old_ones(tool: Tool) {
    let root = "module \"team\" {\n  source   = \"./m\"\n  for_each = yamldecode(file(\"teams.yaml\"))\n}\n\n\
                module \"solo\" {\n  source = \"./m\"\n}\n\noutput \"all\" {\n  value = length(module.solo)\n}\n";
    let project = Project::new(tool, root);
    project.write("m/main.tf", "resource \"terraform_data\" \"one\" {}\nresource \"terraform_data\" \"two\" {}\n");
    project.write("teams.yaml", "a: 1 # first\nb: 2\n");
    let project = project.applied();
    let earlier_state = project.read("terraform.tfstate");
    project.statemend(&["move", "module.team[\"a\"]", "module.team[\"no\"]", "--write"], 0);
    assert_eq!(project.read("teams.yaml"), "\"no\": 1 # first\nb: 2\n");
    assert!(project.is_clean());
    project.statemend(&["move", "module.solo", "module.single", "--write"], 0).says("terraform init");
    project.tool(&["init"]);
    assert!(project.is_clean());
    project.write("terraform.tfstate", &earlier_state);
    assert!(project.tool(&["apply", "-auto-approve"]).contains("0 added, 0 changed, 0 destroyed"));
}

fn exported_blocks_move_and_forget_without_destroying(tool: Tool) {
    let file = |name: &str| {
        format!("resource \"local_file\" \"{name}\" {{\n  filename = \"{name}.txt\"\n  content  = \"\"\n}}\n")
    };
    let keyed = |keys: &str| {
        format!(
            "resource \"local_file\" \"keyed\" {{\n  for_each = toset([{keys}])\n  filename = \"${{each.key}}.txt\"\n  content  = \"\"\n}}\n"
        )
    };
    let project = Project::new(tool, &[file("whole"), file("old"), keyed("\"a\", \"b\"")].concat()).applied();
    let repairs: [&[&str]; 3] = [
        &["forget", "local_file.whole"],
        &["forget", "local_file.keyed[\"a\"]"],
        &["move", "local_file.old", "local_file.new"],
    ];
    let blocks = repairs.map(|repair| project.statemend(&[repair, &["--export"]].concat(), 0).out);
    project.write("repairs.tf", &blocks.join("\n"));
    project.write("main.tf", &[file("old").replace("\"old\"", "\"new\""), keyed("\"b\"")].concat());
    project.tool(&["fmt", "-check"]);
    assert!(project.tool(&["apply", "-auto-approve"]).contains("0 added, 0 changed, 0 destroyed"));
    assert_eq!(project.tool(&["state", "list"]), "local_file.keyed[\"b\"]\nlocal_file.new\n");
    assert!(["whole.txt", "a.txt", "old.txt"].iter().all(|name| project.path(name).exists()));
}

/// Imports one of each type that the demo's tenant has unmanaged.
fn generated_code_passes_fmt(tool: Tool) {
    let demo = support::Demo::start();
    let project = Project::new(tool, "");
    project.write(support::STATE, &demo.read(support::STATE));
    let statemend = |arguments: &[&str], exit: i32| {
        let tenant = demo.variables().iter().filter(|(name, _)| name != "STATEMEND_HOME").cloned();
        finish(project.statemend_command(arguments).envs(tenant), exit)
    };
    project.write("main.tf", "locals {}\n");
    let report = statemend(&["check", "--unmanaged", "--format", "json"], 2).json();
    let unmanaged = report["resources"].as_array().unwrap().iter().filter(|found| found["status"] == "unmanaged");
    let imports: BTreeMap<&str, &str> =
        unmanaged.filter_map(|it| it["type"].as_str().zip(it["import_id"].as_str())).collect();
    assert!(imports.len() >= 3, "{imports:?}");
    for (type_name, id) in &imports {
        statemend(&["import", &format!("{type_name}.imported"), id, "--write"], 0).says("now declares it");
    }
    assert_eq!(project.read("statemend.tf").matches("\"imported\" {").count(), imports.len());
    project.tool(&["fmt", "-check", "-diff"]);
}
