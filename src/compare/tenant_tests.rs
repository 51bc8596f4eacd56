//! A tenant beside its own past, and beside another tenant.

use serde_json::json;

use super::{Against, Hosts, Presence, Report, Step, Survey, Tenants};
use crate::inspect::Inventory;
use crate::inspect::testing::World;
use crate::inspect::testing::okta::{id, live_group, live_rule, live_scope, live_server};
use crate::tenant::{Service, Tenant};
use crate::value::{Secrets, Value};

fn surveyed(tenant: Value) -> Survey {
    let (world, mut survey) = (World::new(Vec::new(), tenant), Survey::default());
    let mut waiting = Step::at_top(&[Service::Okta.into()]);
    while !waiting.is_empty() {
        let run = |step: Step| {
            let result = world.ask(|inspector| step.run(inspector.answers));
            (step, result)
        };
        let results = survey.next_round(&mut waiting).into_iter().map(run).collect();
        waiting.extend(survey.record(results));
    }
    survey
}

fn compared(here: &[(String, Value)], other: &[(String, Value)], other_host: &str) -> Report {
    let [here, other] = [here, other].map(|objects| surveyed(objects.iter().cloned().collect()));
    let (tenant, is_same_place) = (Tenant::from(Service::Okta), other_host == "prod.example");
    let hosts = [Hosts { tenant, here: Some("prod.example".to_owned()), other: other_host.to_owned(), is_same_place }];
    let (inventory, secrets) = (Inventory::new(Vec::new()), Secrets::default());
    Tenants { here: &here, other: &other, hosts: &hosts, inventory: &inventory, secrets: &secrets }.compare(|_| true)
}

fn lines(report: &Report) -> Vec<String> {
    let line = |it: &super::Difference| {
        let paths: String = it.changes.iter().map(|change| format!(" {}", change.subject)).collect();
        format!("{} {}{paths}", report.against.words(it.side), it.title())
    };
    let mut lines: Vec<String> = report.resources.iter().map(|it| line(it)).collect();
    lines.sort();
    lines
}

fn is_unread(report: &Report, type_name: &str) -> bool {
    report.unread.iter().any(|unread| unread.subjects.iter().any(|subject| subject == type_name))
}

fn member(group: u32, user: u32) -> (String, Value) {
    (format!("/groups/{}/users", id("00g", group)), json!([{"id": id("00u", user)}]))
}

#[test]
fn the_past_is_paired_by_id_even_under_another_host() {
    let then = [
        live_group(1, "Old name"),
        live_group(2, "Deleted"),
        member(2, 1),
        live_group(3, "Same"),
        live_group(5, "Too"),
    ];
    let now = [
        live_group(1, "New name"),
        live_group(3, "Same"),
        member(3, 1),
        live_group(4, "Deleted"),
        live_group(5, "Too"),
    ];
    for host in ["prod.example", "login.example"] {
        let report = compared(&now, &then, host);
        let expected = [
            "changed okta_group  New name name",
            "changed okta_group_memberships  Same users",
            "gone okta_group  Deleted",
            "new okta_group  Deleted",
        ];
        assert_eq!((report.against, lines(&report)), (Against::Past, expected.map(String::from).to_vec()));
    }
}

#[test]
fn what_either_side_could_not_read_is_neither_the_same_nor_gone_nor_new() {
    let whole = [live_server(1, "api"), live_scope(1, 1, "read"), live_group(1, "A")];
    for refused in ["/authorizationServers".to_owned(), format!("/authorizationServers/{}/scopes", id("aus", 1))] {
        let partial = [live_server(1, "api"), live_group(1, "A"), (refused, json!(403))];
        for (here, other, is_incomplete) in [(&whole, &partial, false), (&partial, &whole, true)] {
            let report = compared(here, other, "prod.example");
            assert_eq!((lines(&report), report.is_incomplete), (Vec::new(), is_incomplete));
            assert!(is_unread(&report, "okta_auth_server_scope") && report.same < 3);
        }
    }
}

#[test]
fn another_tenant_is_paired_by_name_and_its_references_by_their_targets() {
    let tenant = |base: u32, assigns: u32| {
        let (a, b) = (base + 1, base + 2);
        let servers =
            [live_server(a, "one"), live_server(b, "two"), live_scope(a, a, "read"), live_scope(b, b, "read")];
        [vec![live_group(a, "A"), live_group(b, "B"), live_rule(a, base + assigns, b)], servers.to_vec()].concat()
    };
    let report = compared(&tenant(0, 1), &tenant(50, 1), "staging.example");
    assert_eq!((report.against, lines(&report), report.same), (Against::OtherTenant, Vec::new(), 7));

    let report = compared(&tenant(0, 1), &tenant(50, 2), "staging.example");
    let [rule] = &report.resources[..] else { panic!("{:?}", lines(&report)) };
    assert!(rule.changes.iter().all(|change| change.subject.to_string().starts_with("group_assignments")));
    assert_eq!([&rule.names[&id("00g", 1)], &rule.names[&id("00g", 52)]], ["A", "B"]);
}

#[test]
fn namesakes_are_never_paired_by_chance_and_what_names_them_is_unchecked() {
    let twins = |base: u32| {
        vec![live_group(base + 1, "Twin"), live_group(base + 2, "Twin"), live_rule(base, base + 1, base + 1)]
    };
    let mut other = twins(50);
    other.push(live_group(59, "Extra"));
    let report = compared(&twins(0), &other, "staging.example");
    assert_eq!((report.resources.len(), report.resources[0].side, report.same), (1, Presence::OnlyOther, 0));
    assert!(is_unread(&report, "okta_group") && is_unread(&report, "okta_group_rule"));
}
