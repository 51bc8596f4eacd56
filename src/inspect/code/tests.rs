use std::sync::Arc;

use serde_json::json;

use super::*;
use crate::code::eval::testing::{files, state_of};
use crate::code::eval::{Settings, evaluate};
use crate::inspect::testing::World;
use crate::inspect::testing::okta::{group, id, live_group, live_scope, live_server};
use crate::tenant::gather;
use crate::value::{Mask, Path, Secrets, Value};

struct Case {
    world: World,
    evaluation: Evaluation,
}

impl Case {
    fn new(code: &str, stored: &[(&str, Value)], live: impl IntoIterator<Item = (String, Value)>) -> Self {
        let state = Arc::new(state_of(stored));
        let evaluation = evaluate(&files(&[("main.tf", code)]), &Settings::default(), &state, None);
        Self { world: World::new(vec![state], live.into_iter().collect()), evaluation }
    }

    fn ask<T>(&self, question: impl Fn(CodeInspector) -> Result<T, Halt>) -> T {
        let evaluation = &self.evaluation;
        self.world
            .ask(|inspector| question(CodeInspector { inspector, project: ProjectId::FIRST, evaluation }))
            .unwrap()
    }

    fn all(&self) -> Vec<CodeFinding> {
        let mut findings = self.ask(|it| {
            let compared = gather(it.evaluation.instances().iter().map(|instance| it.findings_of(instance)))?;
            Ok([it.structural_findings(), compared.concat()].concat())
        });
        CodeFinding::drop_contested_matches(&mut findings, &Mask::new(&Secrets::default(), Vec::new(), &[]));
        findings
    }

    fn findings(&self) -> Vec<String> {
        let line = |finding: &CodeFinding| {
            let detail = match &finding.kind {
                CodeKind::Differs { path, code, state, live } => {
                    format!("{path}: {code} {state} {live} at {}", finding.place.as_ref().unwrap())
                }
                CodeKind::NotInState { import_id, .. } => {
                    format!("not in state {}", import_id.as_deref().unwrap_or("-"))
                }
                other => other.words().to_owned(),
            };
            format!("{} {detail}", finding.address.as_deref().unwrap_or("*"))
        };
        self.all().iter().map(line).collect()
    }
}

const NOTHING: [&str; 0] = [];

fn named(code_name: &str, rest: &str, stored: &str, live: &str) -> Vec<String> {
    let code = format!("resource \"okta_group\" \"a\" {{\n  name = {code_name}\n{rest}\n}}\nvariable \"unset\" {{}}");
    Case::new(&code, &[("okta_group.a", group(1, stored))], [live_group(1, live)]).findings()
}

#[test]
fn a_value_differs_only_if_drift_does_not_already_show_it() {
    assert_eq!(named("\"A\"", "", "B", "B"), [r#"okta_group.a name: "A" "B" "B" at main.tf:2"#]);
    for (stored, live) in [("A", "A"), ("A", "B"), ("B", "A"), ("B", "C")] {
        assert_eq!(named("\"A\"", "", stored, live), NOTHING, "{stored} {live}");
    }
}

#[test]
fn nothing_is_claimed_of_what_is_unknown_unset_or_ignored() {
    assert_eq!(named("var.unset", "", "B", "B"), NOTHING);
    assert_eq!(named("null", "", "B", "B"), NOTHING);
    assert_eq!(named("\"A\"", "lifecycle { ignore_changes = [name] }", "B", "B"), NOTHING);
    let refused = [(format!("/groups/{}", id("00g", 1)), json!(403)), ("/groups".to_owned(), json!(403))];
    let code = "resource \"okta_group\" \"a\" { name = \"A\" }";
    assert_eq!(Case::new(code, &[("okta_group.a", group(1, "B"))], refused).findings(), NOTHING);
}

#[test]
fn a_sensitive_value_is_masked_on_every_side() {
    let found = named("sensitive(\"A\")", "", "B", "B");
    assert_eq!(found, [r#"okta_group.a name: "(secret)" "(secret)" "(secret)" at main.tf:2"#]);
}

#[test]
fn a_stored_lookup_proves_nothing() {
    let code =
        "data \"okta_group\" \"other\" {}\nresource \"okta_group\" \"a\" { name = \"${data.okta_group.other.name}!\" }";
    let stored = [("data.okta_group.other", group(2, "Old")), ("okta_group.a", group(1, "New!"))];
    assert_eq!(Case::new(code, &stored, [live_group(1, "New!")]).findings(), NOTHING);
}

#[test]
fn a_set_is_compared_member_by_member() {
    let server = |audiences: Value| json!({"id": id("aus", 1), "name": "api", "audiences": audiences});
    let code = "resource \"okta_auth_server\" \"a\" {\n audiences = [\n \"code\",\n \"both\",\n ]\n}";
    let live = [(format!("/authorizationServers/{}", id("aus", 1)), server(json!(["both", "drift", "stored"])))];
    let case = Case::new(code, &[("okta_auth_server.a", server(json!(["both", "stored"])))], live);
    assert_eq!(
        case.findings(),
        [
            r#"okta_auth_server.a audiences[0]: "code" null null at main.tf:3"#,
            r#"okta_auth_server.a audiences[3]: null "stored" "stored" at main.tf:2"#
        ]
    );
    let paths = ["audiences[0]", "audiences[1]", "name"].map(|path| path.parse::<Path>().unwrap());
    let column = case.ask(|it| Ok(it.column(&"okta_auth_server.a".into(), &paths))).unwrap();
    let cells: Vec<_> =
        column.cells.iter().map(|cell| cell.as_ref().map(|it| (it.value.clone(), it.place.line))).collect();
    assert_eq!(cells, [Some((Ok(json!("both")), 4)), None, None]);
}

#[test]
fn a_member_dropped_from_a_shared_list_differs_and_a_stranger_does_not() {
    let (group, users) = (id("00g", 1), [1, 2, 3].map(|number| id("00u", number)));
    let findings = |configured: &[&String]| {
        let code =
            format!("resource \"okta_group_memberships\" \"a\" {{\n group_id = {group:?}\n users = {configured:?}\n}}");
        let stored = json!({"id": group, "group_id": group, "track_all_users": false, "users": users[..2]});
        let members =
            users.iter().map(|user| (format!("/groups/{group}/users/{user}"), json!({"id": user, "status": "ACTIVE"})));
        Case::new(&code, &[("okta_group_memberships.a", stored)], members.chain([live_group(1, "A")])).findings()
    };
    assert_eq!(findings(&[&users[1], &users[0]]), NOTHING);
    assert_eq!(findings(&[&users[0], &users[1], &users[2]]), NOTHING);
    assert_eq!(
        findings(&[&users[0]]),
        [format!("okta_group_memberships.a users[1]: null {0:?} {0:?} at main.tf:3", users[1])]
    );
}

#[test]
fn moved_removed_and_import_blocks_are_respected() {
    let code = r#"resource "okta_group" "new" { name = "Renamed" }
        resource "okta_group" "imported" { name = "I" }
        resource "okta_group" "planned" { name = "P" }
        resource "okta_group" "unknown" { count = var.unset }
        variable "unset" {}
        moved {
          from = okta_group.old
          to   = okta_group.new
        }
        removed { from = okta_group.forgotten }
        import {
          to = okta_group.imported
          id = "x"
        }"#;
    let names = ["old", "forgotten", "left", "unknown[0]"].map(|name| format!("okta_group.{name}"));
    let stored: Vec<_> = names.iter().zip(1..).map(|(name, number)| (name.as_str(), group(number, "A"))).collect();
    assert_eq!(
        Case::new(code, &stored, [live_group(1, "A"), live_group(9, "I")]).findings(),
        [
            "okta_group.unknown unknown",
            "okta_group.left not in code",
            r#"okta_group.old name: "Renamed" "A" "A" at main.tf:1"#,
            "okta_group.planned not in state -"
        ]
    );
    for unusable in ["provider \"okta\" {}", "resource \"okta_group\" {"] {
        assert_eq!(Case::new(unusable, &stored, []).findings(), ["* unknown"]);
    }
}

#[test]
fn a_lost_address_is_matched_through_a_lost_parent() {
    let code = r#"resource "okta_auth_server" "api" { name = "api" }
        resource "okta_auth_server_scope" "read" {
          auth_server_id = okta_auth_server.api.id
          name           = "read"
        }"#;
    let live = |servers: &[u32]| {
        servers.iter().flat_map(|at| [live_server(*at, "api"), live_scope(*at, *at, "read")]).collect::<Vec<_>>()
    };
    let case = Case::new(code, &[], live(&[2]));
    let (server, scope) = (id("aus", 2), id("scp", 2));
    assert_eq!(
        case.findings(),
        [
            format!("okta_auth_server.api not in state {server}"),
            format!("okta_auth_server_scope.read not in state {server}/{scope}")
        ]
    );
    for servers in [&[][..], &[2, 3]] {
        assert!(
            Case::new(code, &[], live(servers)).all().iter().all(|finding| finding.object.is_none()),
            "{servers:?}"
        );
    }
}

#[test]
fn an_object_that_is_held_or_wanted_twice_is_no_match() {
    let block = |name: &str| format!("resource \"okta_group\" \"{name}\" {{ name = \"A\" }}\n");
    let code = block("a") + &block("b");
    assert_eq!(
        Case::new(&code, &[], [live_group(1, "A")]).findings(),
        ["okta_group.a not in state -", "okta_group.b not in state -"]
    );
    assert_eq!(
        Case::new(&code, &[("okta_group.a", group(1, "A"))], [live_group(1, "A")]).findings(),
        ["okta_group.b not in state -"]
    );
}

#[test]
fn a_list_of_members_matches_only_if_it_was_applied() {
    let (group, member) = (id("00g", 1), id("00u", 1));
    let is_matched = |user: &str| {
        let code =
            format!("resource \"okta_group_memberships\" \"a\" {{\n group_id = {group:?}\n users = [{user:?}]\n}}");
        let live = [
            live_group(1, "A"),
            (format!("/groups/{group}/users/{member}"), json!({"id": member, "status": "ACTIVE"})),
        ];
        Case::new(&code, &[], live).all()[0].object.is_some()
    };
    assert!(is_matched(&member) && !is_matched(&id("00u", 2)));
}
