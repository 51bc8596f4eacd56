//! What guards access: its mark in the reports, its place in them, and `--fail-on security`.

use serde_json::{Value, json};

use crate::project::{Project, group, resource};
use crate::tenant::{group_id, live_group};

const ON_SECURITY: &[&str] = &["check", "--fail-on", "security"];
const ZONE: &str = "nzo00000000000000001";

fn live_role(group: u32, number: u32, role_type: &str) -> (String, Value) {
    let id = format!("gra{number:017}");
    (format!("/groups/{}/roles/{id}", group_id(group)), json!({"id": id, "type": role_type, "status": "ACTIVE"}))
}

#[test]
fn a_zone_leads_the_report_and_fails_where_a_description_does_not() {
    let zone = resource("okta_network_zone.office", json!({"id": ZONE, "name": "Office", "type": "IP"}));
    let project = |zone_name: &str| {
        let live_zone = (format!("/zones/{ZONE}"), json!({"id": ZONE, "name": zone_name, "type": "IP"}));
        Project::new(&[group("ops", 1, "Ops", ""), zone.clone()], [live_group(1, "Ops", "On call"), live_zone])
    };
    project("Office").run(ON_SECURITY).exits(0);

    let project = project("Anywhere");
    let text = project.run(ON_SECURITY).exits(2).says("or revert it: ").says("apply -target=okta_group.ops").stdout;
    assert!(text.find("okta_network_zone.office  (security)").unwrap() < text.find("okta_group.ops").unwrap());
    let found = project.run(&["check", "--format", "json"]).json();
    assert_eq!([0, 1].map(|at| found["resources"][at]["security"].clone()), [false, true]);
}

#[test]
fn an_admin_role_in_no_state_fails_where_the_state_manages_its_sort_or_on_request() {
    let groups = [group("ops", 1, "Ops", ""), group("interns", 2, "Interns", "")];
    let live = || [live_group(1, "Ops", ""), live_group(2, "Interns", ""), live_role(2, 2, "SUPER_ADMIN")];

    let without_roles = Project::new(&groups, live());
    without_roles.run(ON_SECURITY).exits(0).says("Interns › SUPER_ADMIN").says("Not counted: 1 unmanaged admin role");
    without_roles.run(&[ON_SECURITY, &["--unmanaged"]].concat()).exits(2);

    let (held, body) = live_role(1, 1, "ORG_ADMIN");
    let role = json!({"id": body["id"], "group_id": group_id(1), "role_type": "ORG_ADMIN"});
    let stored = [&groups[..], &[resource("okta_group_role.ops", role)]].concat();
    let with_roles = Project::new(&stored, live().into_iter().chain([(held, body)]));
    with_roles.run(&["check"]).exits(0);
    with_roles.run(ON_SECURITY).exits(2).says("Interns › SUPER_ADMIN  (security: admin role)");
}
