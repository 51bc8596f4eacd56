//! Plans that the real tools make are explained, and each remedy is shown to do what it says.

use serde_json::Value;

use crate::harness::{Project, Tool, finish};

for_both_tools!(
    applying_the_root_first_ends_a_needless_replacement,
    ignore_changes_ends_a_needless_replacement,
    dropping_depends_on_ends_a_needless_replacement,
    prevent_destroy_stops_a_needless_replacement,
    unknown_values_are_traced_through_modules_and_locals,
    each_remedy_for_noise_a_rename_and_a_taint_cleans_the_plan,
    the_event_stream_is_refused_with_the_right_command,
    filling_a_gap_ends_a_replacement,
    pinning_a_lookup_ends_the_change_that_it_caused,
    a_table_pins_each_instance_of_a_block,
);

const DEFERRED: &str = r#"resource "terraform_data" "root" {
  input = "first"
}

data "local_file" "team" {
  filename   = "team.txt"
  depends_on = [terraform_data.root]
}

resource "random_id" "grant" {
  byte_length = 4
  keepers     = { team = data.local_file.team.content, role = "viewer" }
}
"#;

fn edit(project: &Project, old: &str, new: &str) {
    let text = project.read("main.tf");
    assert!(text.contains(old), "no {old:?} in:\n{text}");
    project.write("main.tf", &text.replace(old, new));
}

/// Saves a plan, and gives what statemend says of the binary file.
fn explained(project: &Project) -> Value {
    project.tool(&["plan", "-out=tfplan"]);
    project.statemend(&["explain", "tfplan", "--format", "json"], 2).json()
}

fn addresses(explanation: &Value) -> Vec<&str> {
    explanation["changes"].as_array().unwrap().iter().map(|change| change["address"].as_str().unwrap()).collect()
}

fn change<'e>(explanation: &'e Value, address: &str) -> &'e Value {
    let found = explanation["changes"].as_array().unwrap().iter().find(|change| change["address"] == address);
    found.unwrap_or_else(|| panic!("no {address} in {explanation:#}"))
}

fn remedy<'c>(change: &'c Value, words: &str) -> &'c Value {
    let found = change["remedies"].as_array().unwrap().iter().find(|it| it["text"].as_str().unwrap().contains(words));
    found.unwrap_or_else(|| panic!("no remedy says {words:?} in {change:#}"))
}

fn carry_out(project: &Project, remedy: &Value) {
    project.statemend(&["explain", "tfplan", "--remedy", &remedy["number"].to_string(), "--write"], 0);
}

/// A project whose plan replaces `random_id.grant` for nothing, and the explanation of that change.
fn needless_replacement(tool: Tool) -> (Project, Value) {
    let project = Project::new(tool, DEFERRED);
    project.write("team.txt", "ops");
    let project = project.applied();
    edit(&project, "first", "second");
    let grant = change(&explained(&project), "random_id.grant").clone();
    assert_eq!(
        [&grant["action"], &grant["cause"], &grant["root"]],
        ["replace", "unknown_value", "terraform_data.root"]
    );
    assert_eq!(grant["chain"][0]["address"], "data.local_file.team");
    assert_eq!(grant["remedies"].as_array().unwrap().len(), 4, "each needs a test: {grant:#}");
    (project, grant)
}

fn applying_the_root_first_ends_a_needless_replacement(tool: Tool) {
    let (project, grant) = needless_replacement(tool);
    let before = project.attributes("grant");
    let command = remedy(&grant, "root alone")["text"].as_str().unwrap().split('`').nth(1).unwrap().replace('\'', "");
    let words: Vec<&str> = command.split(' ').chain(["-auto-approve"]).collect();
    assert_eq!(words[0], tool.program());
    project.tool(&words[1..]);
    assert!(project.is_clean());
    assert_eq!(project.attributes("grant"), before);
}

fn ignore_changes_ends_a_needless_replacement(tool: Tool) {
    let (project, grant) = needless_replacement(tool);
    carry_out(&project, remedy(&grant, "ignore_changes = [keepers[\"team\"]]"));
    project.tool(&["fmt", "-check"]);
    assert_eq!(addresses(&explained(&project)), ["terraform_data.root"]);
    edit(&project, "viewer", "editor");
    assert_eq!(change(&explained(&project), "random_id.grant")["cause"], "changed_value", "the other key still counts");
}

fn dropping_depends_on_ends_a_needless_replacement(tool: Tool) {
    let (project, grant) = needless_replacement(tool);
    remedy(&grant, "Drop the depends_on that makes data.local_file.team wait");
    edit(&project, "depends_on = [terraform_data.root]", "");
    assert_eq!(addresses(&explained(&project)), ["terraform_data.root"]);
}

fn prevent_destroy_stops_a_needless_replacement(tool: Tool) {
    let (project, grant) = needless_replacement(tool);
    carry_out(&project, remedy(&grant, "prevent_destroy"));
    finish(&mut project.tool_command(&["plan", "-out=tfplan"]), 1).says("cannot be destroyed");
    for source in ["tfplan", "--run"] {
        let errored = project.statemend(&["explain", source, "--format", "json"], 2);
        errored.says("stopped at an error");
        assert_eq!(change(&errored.json(), "random_id.grant")["root"], "terraform_data.root");
    }
}

fn unknown_values_are_traced_through_modules_and_locals(tool: Tool) {
    let main = r#"variable "password" {
  default   = "correct-horse"
  sensitive = true
}
resource "terraform_data" "unrelated" { input = "first ${var.password}" }
module "team" {
  source   = "./team"
  for_each = { a = "first", b = "same", c = "first" }
  note     = each.value
}
module "seat" {
  source   = "./seat"
  for_each = module.team
  team     = each.value.note
}
locals { note = module.team["c"].note }
resource "random_pet" "hidden" {
  prefix     = local.note
  depends_on = [terraform_data.unrelated]
}
resource "null_resource" "follower" { triggers = { seat = module.seat["c"].id } }
"#;
    let project = Project::new(tool, main);
    let team = "variable \"note\" {}\nresource \"terraform_data\" \"it\" { input = var.note }\n\
                output \"note\" { value = terraform_data.it.output }\n";
    let seat = "variable \"team\" {}\nresource \"random_pet\" \"it\" { prefix = var.team }\n\
                output \"id\" { value = random_pet.it.id }\n";
    project.write("team/main.tf", team);
    project.write("seat/main.tf", seat);
    let project = project.applied();
    edit(&project, "first", "second");
    let explanation = explained(&project);
    for (address, key) in [("module.seat[\"a\"].random_pet.it", "a"), ("null_resource.follower", "c")] {
        assert_eq!(change(&explanation, address)["root"], format!("module.team[\"{key}\"].terraform_data.it"));
    }
    let hidden = change(&explanation, "random_pet.hidden");
    assert!(hidden["chain"][0]["inferred"] == true && hidden["root"].as_str().unwrap().starts_with("module.team["));
    for format in ["text", "json", "markdown"] {
        project.statemend(&["explain", "tfplan", "--format", format], 2).says("(secret)").never_says("correct-horse");
    }
}

fn each_remedy_for_noise_a_rename_and_a_taint_cleans_the_plan(tool: Tool) {
    let main = r#"resource "random_shuffle" "order" {
  input = ["a", "b"]
}

resource "terraform_data" "layout" {
  input = "{\"text\": \"$${a} $$${b} %%{c} \\\\ é\u202e\"}"
}

resource "random_pet" "old" {
  prefix = "team"
}

resource "random_pet" "broken" {}
"#;
    let project = Project::new(tool, main).applied();
    edit(&project, r#"["a", "b"]"#, r#"["b", "a"]"#);
    edit(&project, r#"{\"text\": "#, r#"{ \"text\" :"#);
    edit(&project, "\"old\"", "\"new\"");
    project.tool(&["taint", "random_pet.broken"]);
    let explanation = explained(&project);
    let cases = [
        ("random_shuffle.order", "noise", ["Pin", "ignore_changes"]),
        ("terraform_data.layout", "noise", ["Pin", "ignore_changes"]),
        ("random_pet.new", "renamed", ["`moved` block", "Move "]),
        ("random_pet.broken", "tainted", ["Untaint", "Untaint"]),
    ];
    for choice in 0..2 {
        let numbers = cases.map(|(address, cause, remedies)| {
            assert_eq!(change(&explanation, address)["cause"], cause);
            remedy(change(&explanation, address), remedies[choice])["number"].to_string()
        });
        project.statemend(&["explain", "tfplan", "--remedy", &numbers.join(","), "--write"], 0);
        project.tool(&["fmt", "-check"]);
        // A move that is still to be recorded is not a change, but the exit code counts it.
        project.statemend(&["explain", "--run"], 0).says("no resource has a pending change");
        assert!(choice == 0 || project.is_clean());
        project.statemend(&["rollback", "--write"], 0);
    }
}

fn filling_a_gap_ends_a_replacement(tool: Tool) {
    let project = Project::new(tool, "resource \"random_pet\" \"it\" {}\n").applied();
    let mut state: Value = serde_json::from_str(&project.read("terraform.tfstate")).unwrap();
    state["resources"][0]["instances"][0]["attributes"].as_object_mut().unwrap().remove("separator").unwrap();
    project.write("terraform.tfstate", &state.to_string());
    let pet = change(&explained(&project), "random_pet.it").clone();
    assert_eq!([&pet["action"], &pet["cause"]], ["replace", "state_gap"]);
    carry_out(&project, remedy(&pet, "Fill in `separator`"));
    assert!(project.is_clean());
}

fn pinning_a_lookup_ends_the_change_that_it_caused(tool: Tool) {
    let project = Project::new(tool, &DEFERRED.replace("depends_on = [terraform_data.root]", ""));
    project.write("team.txt", "operations");
    let project = project.applied();
    project.write("team.txt", "marketing");
    let grant = change(&explained(&project), "random_id.grant").clone();
    assert_eq!([&grant["cause"], &grant["lookups"][0]["before"]], ["changed_lookup", "operations"]);
    carry_out(&project, remedy(&grant, "Pin the lookup"));
    assert!(project.is_clean());
}

fn a_table_pins_each_instance_of_a_block(tool: Tool) {
    let main = "resource \"random_pet\" \"it\" {\n  for_each = toset([\"a\", \"b\"])\n  prefix   = each.key\n}\n";
    let project = Project::new(tool, main).applied();
    edit(&project, "  prefix   = each.key\n", "");
    let explanation = explained(&project);
    let numbers = ["a", "b"].map(|key| {
        let pet = change(&explanation, &format!("random_pet.it[\"{key}\"]"));
        assert_eq!(pet["cause"], "not_configured");
        remedy(pet, "Pin the live value")["number"].to_string()
    });
    project.statemend(&["explain", "tfplan", "--remedy", &numbers.join(","), "--write"], 0);
    project.tool(&["fmt", "-check"]);
    assert!(project.is_clean());
}

fn the_event_stream_is_refused_with_the_right_command(tool: Tool) {
    let project = Project::new(tool, "resource \"terraform_data\" \"it\" {}\n").applied();
    project.write("events.json", &project.tool(&["plan", "-json"]));
    project.write("shown.json", &project.tool(&["show", "-json"]));
    for file in ["events.json", "shown.json", "terraform.tfstate"] {
        project.statemend(&["explain", file], 1).says("show -json tfplan");
    }
}
