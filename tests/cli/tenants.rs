//! Which tenant a resource is read from, and several states of one tenant.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde_json::json;

use crate::project::{CHECK, PROVIDER, Project, group, state_of, statuses};
use crate::support::{Run, STATE};
use crate::tenant::{TOKEN, Tenant, group_id, live_group};

/// A group under the default provider, and one under the alias `eu` that the default tenant has a double of.
fn with_alias() -> Project {
    let mut abroad = group("abroad", 2, "Abroad", "");
    abroad["provider"] = json!(format!("{PROVIDER}.eu"));
    Project::new(&[abroad, group("home", 1, "Home", "")], [live_group(1, "Home", ""), live_group(2, "Abroad", "")])
}

#[test]
fn an_unmapped_alias_is_unreadable_and_never_read_from_the_default_tenant() {
    let project = with_alias();
    let run = project.run(CHECK).exits(1).says("statemend.toml").says("okta.eu");
    assert_eq!(statuses(&run), ["unreadable", "in_sync"]);
    project.run(&["accept", "okta_group.abroad"]).exits(1).says("statemend.toml");
    assert!(project.tenant.seen().iter().all(|seen| !seen.uri.contains(&group_id(2))));
}

#[test]
fn a_mapped_alias_is_read_from_its_own_tenant_with_its_own_token() {
    let (project, europe) = (with_alias(), Tenant::start([live_group(2, "Abroad", "Changed there")]));
    project.write("statemend.toml", "[aliases]\n\"okta.eu\" = \"EU_\"\n");
    assert_eq!(statuses(&project.run(CHECK).exits(1).says("EU_")), ["unreadable", "in_sync"]);
    let variables = [("EU_STATEMEND_OKTA_URL", europe.url.as_str()), ("EU_OKTA_API_TOKEN", "european-token")];
    let run = Run::of(project.command(CHECK).envs(variables)).exits(2).says("Changed there");
    assert_eq!(statuses(&run), ["drifted", "in_sync"]);
    assert!(europe.seen().iter().all(|seen| seen.authorization == "SSWS european-token"));
    assert!(project.tenant.seen().iter().all(|seen| seen.authorization == format!("SSWS {TOKEN}")));
}

#[test]
fn the_provider_block_names_the_org_unless_a_variable_names_another() {
    let project = Project::new(&[group("a", 1, "A", "")], []);
    project.write("main.tf", "provider \"okta\" {\n  org_name = \"acme\"\n  base_url = \"okta.invalid\"\n}\n");
    // The test's own server stands in as a proxy that lets nothing through, and so shows where a read would go.
    project.tenant.fail(|_| Some(StatusCode::FORBIDDEN.into_response()));
    let check = || {
        let mut command = project.unconnected(&["check"]);
        command.env("OKTA_API_TOKEN", TOKEN).env("HTTPS_PROXY", &project.tenant.url);
        command
    };
    Run::of(check().env("OKTA_ORG_NAME", "staging")).exits(1).says("acme").says("staging");
    assert!(project.tenant.seen().is_empty());
    Run::of(&mut check()).exits(1).says("acme.okta.invalid");
    let seen = &project.tenant.seen()[0];
    assert_eq!([&*seen.method, &seen.uri, &seen.authorization], ["CONNECT", "acme.okta.invalid:443", ""]);
}

#[test]
fn in_what_looks_like_another_tenant_a_repair_is_only_previewed_until_confirmed() {
    let names = ["a", "b", "c", "d"];
    let stored: Vec<_> = names.iter().zip(1..).map(|(name, number)| group(name, number, name, "")).collect();
    let project = Project::new(&stored, names.iter().zip(51..).map(|(name, number)| live_group(number, name, "")));
    let checked = project.run(CHECK).exits(2);
    assert!(checked.json()["wrong_tenant"] == true && checked.stderr.contains("WRONG TENANT"));
    assert!(!project.run(&["check"]).exits(2).stdout.contains("$ statemend"));
    let (before, id) = (project.read(STATE), group_id(51));
    for repair in [
        &["rebind", "okta_group.a", "--write"][..],
        &["rebind", "okta_group.*", "--out", "r.json"],
        &["rebind", "okta_group.a", &id, "--write"],
        &["import", "okta_group.e", &id, "--export"],
        &["accept", "okta_group.a", "--write"],
    ] {
        project.run(repair).exits(1).says("WRONG TENANT").says("--confirm-tenant");
    }
    project.run(&["rebind", "okta_group.a", &group_id(51)]).exits(0).says("WRONG TENANT");
    assert_eq!(project.read(STATE), before);
    project.run(&["rebind", "okta_group.a", "--confirm-tenant", "--write"]).exits(0);
    assert!(project.read(STATE).contains(&group_id(51)));
}

#[test]
fn several_states_share_what_is_managed_and_are_written_apart() {
    let live =
        [live_group(1, "A", ""), live_group(2, "B", "New"), live_group(3, "Twice", ""), live_group(4, "None", "")];
    let project = Project::new(&[group("a", 1, "A", ""), group("twice", 3, "Twice", "")], live);
    let other = state_of(&[group("b", 2, "B", ""), group("twice", 3, "Twice", "")]);
    project.write("other/terraform.tfstate", other.replace("0d5e7c1a", "ffffffff"));
    let run = |arguments: &[&str]| project.run(&[arguments, &["-s", ".", "--state", "other"]].concat());
    let checked = run(&["check", "--unmanaged", "--format", "json"]).exits(2);
    assert_eq!(statuses(&checked), ["in_sync", "in_sync", "drifted", "in_sync", "unmanaged"]);
    let resources = &checked.json()["resources"];
    assert_eq!([&resources[0]["state"], &resources[2]["state"]], [0, 1]);
    assert_eq!(resources[1]["warnings"][0]["kind"], "bound_twice");
    assert_eq!(resources[4]["import_id"], group_id(4));

    let first = project.read(STATE);
    run(&["forget", "okta_group.twice", "--write"]).exits(1).says("more than one of the states");
    run(&["rebind", "okta_group.a", &group_id(2), "--write"]).exits(1).says("already bound to okta_group.b");
    run(&["accept", "okta_group.b", "--write"]).exits(0);
    assert!(project.read("other/terraform.tfstate").contains("New"));
    assert_eq!(project.read(STATE), first);
}

#[test]
fn projects_whose_providers_name_different_tenants_are_not_opened_together() {
    let project = Project::new(&[group("a", 1, "A", "")], [live_group(1, "A", ""), live_group(2, "B", "")]);
    project.write("other/terraform.tfstate", state_of(&[group("b", 2, "B", "")]));
    let check = || project.run(&["check", "-s", ".", "-s", "other"]);
    project.write("main.tf", "provider \"pingone\" {\n  region = \"Europe\"\n}\n");
    project.write("other/main.tf", "provider \"pingone\" {\n  region = \"NorthAmerica\"\n}\n");
    check().exits(1).says("different tenants").says("NorthAmerica");

    let code = "variable \"org\" {}\nprovider \"okta\" {\n  org_name = \"acme-${var.org}\"\n}\n";
    for (folder, org) in [(".", "prod"), ("other", "staging")] {
        project.write(&format!("{folder}/main.tf"), code);
        project.write(&format!("{folder}/terraform.tfvars"), format!("org = \"{org}\"\n"));
    }
    check().exits(1).says("different tenants").says("acme-staging");
    assert!(project.tenant.seen().is_empty());
    project.write("other/terraform.tfvars", "org = \"prod\"\n");
    check().exits(0);
}

#[test]
fn a_stacks_provider_is_checked_against_the_variables_and_never_gives_the_address() {
    let project = Project::new(&[], [live_group(1, "A", "")]);
    let write_stack = |file: &str, settings: serde_json::Value| {
        let provider = "urn:pulumi:prod::p::pulumi:providers:okta::default";
        let resources = json!([
            {"urn": provider, "custom": true, "id": "p1", "type": "pulumi:providers:okta", "outputs": settings},
            {"urn": "urn:pulumi:prod::p::okta:group/group:Group::a", "custom": true, "id": group_id(1),
             "type": "okta:group/group:Group", "provider": format!("{provider}::p1"), "outputs": {"name": "A"}},
        ]);
        project.write(file, json!({"version": 3, "deployment": {"manifest": {}, "resources": resources}}).to_string());
    };
    write_stack("prod.json", json!({"orgName": "acme", "httpProxy": project.tenant.url}));
    write_stack("staging.json", json!({"orgName": "acme-staging"}));
    project.run(&["check", "-s", "prod.json", "-s", "staging.json"]).exits(1).says("different tenants");
    let check = ["check", "-s", "prod.json"];
    Run::of(project.command(&check).env("OKTA_ORG_NAME", "acme-staging")).exits(1).says("another tenant");
    Run::of(project.unconnected(&check).env("OKTA_API_TOKEN", TOKEN)).exits(1).says("no Okta org is named");
    assert!(project.tenant.seen().is_empty());
    Run::of(project.command(&check).env("OKTA_ORG_NAME", "acme")).exits(0);
}
