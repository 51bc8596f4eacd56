//! State files on disk: the tool reads what we write, and shares their lock with us.

use crate::harness::{Project, Running, Tool, finish, read_until};

for_both_tools!(
    the_tool_lists_the_same_addresses_after_each_write,
    an_apply_that_waits_for_our_lock_loses_nothing,
    the_tool_refuses_a_half_written_state_and_leaves_it_recoverable,
    a_rehearsal_uses_the_workspace_the_variables_and_the_staged_code,
);

const AWKWARD: &str = r#"
resource "terraform_data" "plain" { input = { note = "<a & b>", size = 9007199254740993 } }
resource "terraform_data" "counted" { count = 3 }
resource "terraform_data" "keyed" {
  for_each = toset(["", "a.b", "say \"hi\"", "$${x}", "two\nlines", "é]"])
  input    = terraform_data.plain.id
}
module "team" {
  source   = "../modules/team"
  for_each = toset(["a b", "c"])
}
"#;

fn sorted(lines: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = lines.lines().collect();
    lines.sort_unstable();
    lines
}

fn the_tool_lists_the_same_addresses_after_each_write(tool: Tool) {
    let project = Project::new(tool, AWKWARD);
    project.write("../modules/team/main.tf", r#"resource "terraform_data" "seat" {}"#);
    let project = project.applied();
    project.tool(&["taint", "terraform_data.counted[1]"]);
    let writes: [(&[&str], usize); 7] = [
        (&["untaint", "terraform_data.counted[1]"], 12),
        (&["set", "terraform_data.plain", "input.note", "changed"], 12),
        (&["forget", r#"terraform_data.keyed["two\nlines"]"#], 11),
        (&["move", r#"terraform_data.keyed["say \"hi\""]"#, r#"module.new["$${y}"].terraform_data.moved[0]"#], 11),
        (&["move", r#"module.team["a b"]"#, "module.solo"], 11),
        (&["forget", "terraform_data.plain"], 10),
        (&["rollback", "2"], 12),
    ];
    for (arguments, count) in writes {
        project.statemend(&[arguments, &["--write"]].concat(), 0);
        let (ours, theirs) = (project.statemend(&["list"], 0).out, project.tool(&["state", "list"]));
        assert_eq!((sorted(&ours), count), (sorted(&theirs), theirs.lines().count()), "after {arguments:?}");
        project.tool(&["show", "-json"]);
    }
    assert!(project.is_clean());
}

fn an_apply_that_waits_for_our_lock_loses_nothing(tool: Tool) {
    let project = Project::new(tool, r#"resource "terraform_data" "kept" { count = 2 }"#).applied();
    project.tool(&["taint", "terraform_data.kept[0]"]);
    let id = project.attributes("kept")["id"].clone();
    project.write("added.tf", r#"resource "terraform_data" "added" {}"#);

    let mut untaint = project.statemend_command(&["untaint", "terraform_data.kept[0]", "--write"]);
    let mut ours = Running::start(untaint.env("STATEMEND_FAULT", "wait:1"));
    read_until(&mut ours.0.stderr, "waiting");
    let mut apply = Running::start(&mut project.tool_command(&["apply", "-auto-approve", "-lock-timeout=2m"]));
    read_until(&mut apply.0.stdout, "Acquiring state lock");
    project.statemend(&["forget", "terraform_data.kept[1]", "--write"], 1).says("lock").says("for statemend");

    assert_eq!((ours.exit_code(), apply.exit_code()), (Some(0), Some(0)));
    assert_eq!(project.attributes("kept")["id"], id, "the apply missed the untaint, and replaced the object");
    assert!(project.is_clean());
    project.statemend(&["rollback", "--write"], 1).says("terraform_data.added").says("--discard-newer");
}

fn the_tool_refuses_a_half_written_state_and_leaves_it_recoverable(tool: Tool) {
    let project = Project::new(tool, "resource \"terraform_data\" \"old\" {}\n").applied();
    let id = project.attributes("old")["id"].clone();
    let mut rename = project.statemend_command(&["move", "terraform_data.old", "terraform_data.new", "--write"]);
    for step in 1.. {
        assert!(!rename.env("STATEMEND_FAULT", format!("kill:{step}")).output().unwrap().status.success());
        if project.read("main.tf").contains("\"new\"") {
            break;
        }
        project.statemend(&["recover", "--restore"], 0);
    }
    finish(&mut project.tool_command(&["apply", "-auto-approve"]), 1);
    project.statemend(&["recover", "--finish"], 0).says("Finished");
    assert_eq!(project.attributes("new")["id"], id);
    assert!(project.is_clean());
}

fn a_rehearsal_uses_the_workspace_the_variables_and_the_staged_code(tool: Tool) {
    let configuration = "variable \"note\" {}\n\nresource \"terraform_data\" \"a\" {\n  input = var.note\n}\n\n\
                         module \"team\" {\n  source = \"../modules/team\"\n}\n";
    let project = Project::new(tool, configuration);
    project.write("../modules/team/main.tf", r#"resource "terraform_data" "seat" {}"#);
    project.tool(&["init"]);
    project.tool(&["workspace", "new", "staging"]);
    project.tool(&["apply", "-auto-approve", "-var=note=old"]);
    project.tool(&["taint", "terraform_data.a"]);
    let before = Project::files_under(&project.path(""));

    let untaint = ["untaint", "terraform_data.a", "--verify"];
    project.statemend(&untaint, 1).says("No value for required variable");
    project.statemend(&[&untaint[..], &["--var", "note=old"]].concat(), 0).says("a: replace -> no change");
    let project = project.with([("TF_CLI_ARGS_plan", "-var 'note=new one' -target=module.team".to_owned())]);
    project.statemend(&untaint, 1).says("terraform_data.a: update (input");
    assert_eq!(Project::files_under(&project.path("")), before);

    project.statemend(&["untaint", "terraform_data.a", "--write"], 0).says("staging");
    let ignore = ["ignore", "terraform_data.a", "input", "--in-config", "--verify"];
    project.statemend(&ignore, 0).says("-> no change");
    assert_eq!(project.read("main.tf"), configuration);
}
