//! `snapshot`, and `compare` against one.

use std::fs;

use serde_json::json;

use crate::project::{Project, group};
use crate::support::{Run, STATE};
use crate::tenant::{TOKEN, Tenant, error, live_group};

fn two_groups() -> Project {
    Project::new(&[group("a", 1, "A", "")], [live_group(1, "A", ""), live_group(2, "B", "")])
}

#[test]
fn a_snapshot_needs_no_state_is_private_and_never_replaces_a_file() {
    let project = two_groups();
    project.run(&["snapshot", STATE]).exits(1).says("already exists");
    fs::remove_file(project.folder().join(STATE)).unwrap();
    Run::of(&mut project.unconnected(&["snapshot", "none.json"])).exits(1).says("OKTA_");
    project.run(&["snapshot", "none.json", "--offline"]).exits(1).says("offline");
    project.run(&["snapshot", "now.json"]).exits(0).says("Saved 2 objects").says("Not saved: ");
    assert_eq!(project.files().len(), 1);
    assert!(!project.read("now.json").contains(TOKEN));
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(fs::metadata(project.folder().join("now.json")).unwrap().permissions().mode() & 0o077, 0);
    }
    project.run(&["compare", "now.json"]).exits(0).says("2 the same").says("not compared");
    project.write(STATE, "");
    project.run(&["restore", "now.json", "--write"]).exits(1).says("is a snapshot");
}

#[test]
fn what_changed_has_its_address_and_an_outage_is_no_deletion() {
    let mut project = two_groups();
    project.run(&["snapshot", "then.json"]).exits(0);
    project.tenant = Tenant::start([live_group(1, "A", "Edited"), live_group(2, "B", ""), live_group(3, "C", "")]);
    let report = project.run(&["compare", "then.json", "--format", "json"]).exits(2).json();
    let facts = |at: usize| ["address", "name", "side"].map(|name| report["resources"][at][name].clone());
    assert_eq!(
        [facts(0), facts(1)],
        [[json!("okta_group.a"), json!("A"), json!("differs")], [json!(null), json!("C"), json!("only_here")]]
    );
    assert_eq!(report["against"], "past");
    project.run(&["compare", "then.json", "B"]).exits(0);

    project.tenant.fail(|_| Some(error(403, "E0000006", "You do not have permission")));
    for mut command in [project.command(&[]), project.unconnected(&[])] {
        let report = Run::of(command.args(["compare", "then.json", "--format", "json"])).exits(1).json();
        assert_eq!((&report["resources"], &report["same"]), (&json!([]), &json!(0)));
    }
}
