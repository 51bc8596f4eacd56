//! What the demo finds, and that it finds nothing else.

use serde_json::Value;

use crate::support::{Demo, PLAN, STACK, STATE};

fn check(demo: &Demo, more: &[&str]) -> Vec<Value> {
    let arguments = [&["check", "-s", STATE, "-s", STACK, "--format", "json"], more].concat();
    demo.run(&arguments).exits(2).json()["resources"].as_array().unwrap().clone()
}

fn text<'a>(value: &'a Value, name: &str) -> &'a str {
    value[name].as_str().unwrap_or_default()
}

#[test]
fn only_the_planted_faults_are_findings() {
    let resources = check(&Demo::start(), &[]);
    let describe = |resource: &Value| {
        let changes = resource["changes"].as_array().unwrap().iter().filter(|change| change["kind"] == "drift");
        let leaves = changes.map(|change| text(change, "path").rsplit("_fulfillment.").next().unwrap());
        let words = [text(resource, "status"), text(resource, "address")].into_iter().chain(leaves);
        words.chain((resource["tainted"] == true).then_some("tainted")).collect::<Vec<_>>().join(" ")
    };
    let is_finding = |resource: &&Value| resource["status"] != "in_sync" || resource["tainted"] == true;
    let mut findings: Vec<_> = resources.iter().filter(is_finding).map(describe).collect();
    findings.sort();
    assert_eq!(
        findings,
        [
            "drifted okta_app_oauth.portal redirect_uris[1]",
            "drifted okta_group.finance description",
            "drifted okta_group_memberships.it_admins users[1]",
            "drifted okta_group_rule.interns status",
            "drifted pingfederate_authentication_policies_fragment.step_up assurance.value",
            "id_changed okta_group_role.read_only",
            "in_sync pingfederate_authentication_policies.sso tainted",
            "missing okta_group.interns",
        ]
    );
    assert_eq!(resources.len(), 63);
}

#[test]
fn unmanaged_objects_are_told_from_built_in_ones() {
    let resources = check(&Demo::start(), &["--unmanaged"]);
    let labels = |builtin: bool| {
        let is_wanted = |found: &&Value| found["status"] == "unmanaged" && (found["builtin"] == true) == builtin;
        let mut labels: Vec<_> = resources.iter().filter(is_wanted).map(|found| text(found, "name")).collect();
        labels.retain(|label| !label.is_empty());
        labels.sort_unstable();
        labels
    };
    let (stores, others): (Vec<_>, Vec<_>) = labels(false).into_iter().partition(|label| label.starts_with("store-"));
    assert_eq!(stores, (1..=50).map(|number| format!("store-{number:02}")).collect::<Vec<_>>());
    assert_eq!(
        others,
        [
            "Legacy form",
            "READ_ONLY_ADMIN",
            "Shift Rota",
            "Trade Fair Crew",
            "Trade fair, no MFA",
            "approver",
            "break.glass@example.com"
        ]
    );
    assert!(resources.iter().any(|found| found["status"] == "unmanaged" && found["type"] == "okta_user_admin_roles"));
    let builtin = labels(true);
    assert!(["Everyone", "Okta Admin Console", "Shoppers"].iter().all(|label| builtin.contains(label)), "{builtin:?}");
}

#[test]
fn the_rule_of_the_deleted_group_is_said_to_name_it() {
    let demo = Demo::start();
    let group = demo.instance("okta_group.interns");
    let warning = format!("names {}, which no longer exists", text(&group["attributes"], "id"));
    demo.run(&["check", "okta_group_rule.interns"]).exits(2).says(&warning);
}

#[test]
fn the_plan_changes_what_the_findings_and_incidents_lead_to() {
    let explanation = Demo::start().run(&["explain", PLAN, "--format", "json"]).exits(2).json();
    let describe = |change| ["address", "action", "cause"].map(|name| text(change, name)).join(" ");
    let mut changes: Vec<_> = explanation["changes"].as_array().unwrap().iter().map(describe).collect();
    changes.sort();
    assert_eq!(
        changes,
        [
            "okta_app_group_assignments.dashboard update noise",
            "okta_app_oauth.portal update drift",
            "okta_group.finance update drift",
            "okta_group.interns create drift",
            "okta_group_memberships.it_admins update drift",
            "okta_group_role.read_only create drift",
            "okta_group_rule.interns replace unknown_value",
            "pingfederate_authentication_policies.sso replace tainted",
            "pingfederate_authentication_policies_fragment.step_up update drift",
            "pingone_environment.shop update changed_value",
            "pingone_resource_attribute.nickname replace unknown_value",
            "pingone_schema_attribute.loyalty_number replace unknown_value",
        ]
    );
    assert_eq!(explanation["cautions"], serde_json::json!([]));
}

#[test]
fn the_client_secret_is_never_printed() {
    let (demo, app) = (Demo::start(), "okta_app_oauth.portal");
    let instance = demo.instance(app);
    let secret = text(&instance["attributes"], "client_secret");
    assert!(secret.len() > 8 && demo.read(PLAN).contains(secret));
    let commands: [&[&str]; 5] = [
        &["show", app],
        &["check", app, "--all"],
        &["check", app, "--format", "json"],
        &["explain", PLAN, "--format", "json"],
        &["accept", app],
    ];
    for command in commands {
        let run = demo.run(command).says("redirect_uris");
        assert!(!run.stdout.contains(secret) && !run.stderr.contains(secret), "{command:?}");
    }
}
