//! What the demo finds, and that it finds nothing else.

use serde_json::Value;

use crate::support::{Demo, STACK, STATE};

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
