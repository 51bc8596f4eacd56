//! Marker secrets, planted in the state, responses, a plan and the credentials, reach no output and no other file.

use serde_json::{Value, json};

use crate::project::{CHECK, Project, files_in, group, plan_of, resource};
use crate::support::{Run, STATE};
use crate::tenant::{TOKEN, error, group_id, live_group};

const MARKER: &str = "marker-";
const APP: &str = "0oa00000000000000001";
const NEW_APP: &str = "0oa00000000000000002";
/// What a careless operator pasted into the tenant's plain fields.
const PASTED: &str = "see marker-marked, marker-named, marker-output, marker-in-json and marker-api-token";

fn live_app(id: &str, label: &str) -> (String, Value) {
    let secret = format!("marker-live-{label}");
    let client = json!({"client_id": id, "client_secret": secret});
    let settings =
        json!({"oauthClient": {"application_type": "web", "client_uri": format!("https://example.com/?s={secret}")}});
    let body = json!({
        "id": id, "name": "oidc_client", "label": label, "signOnMode": "OPENID_CONNECT", "status": "ACTIVE",
        "credentials": {"oauthClient": client}, "settings": settings,
    });
    (format!("/apps/{id}"), body)
}

fn planted() -> Project {
    let attributes = json!({
        "id": "none", "result": "marker-marked", "api_key": "marker-named", "note": PASTED,
        "settings": "{\"password\":\"marker-in-json\"}", "tags": {"marker-named": "a"},
    });
    let mut vault = resource("other_vault.it", attributes);
    vault["instances"][0]["sensitive_attributes"] = json!([[{"type": "get_attr", "value": "result"}]]);
    let app = json!({
        "id": APP, "client_id": APP, "label": "Portal", "type": "web", "client_secret": "marker-stored", "client_uri": "",
    });
    let mut drifted = group("drifted", 2, "Drifted", "was marker-marked");
    drifted["instances"][0]["attributes"]["custom_profile_attributes"] = json!("{}");
    let mut changed = live_group(2, "Drifted", PASTED);
    changed.1["profile"]["marker-named"] = json!("as a key");
    changed.1["profile"]["apiToken"] = json!("marker-live-profile");
    changed.1["profile"]["name"] = json!("Drifted marker-unprojected");
    changed.1["source"] = json!({"clientSecret": "marker-unprojected"});
    let project = Project::new(
        &[resource("okta_app_oauth.portal", app), drifted, group("lost", 3, PASTED, ""), vault],
        [
            live_app(APP, "Portal"),
            live_app(NEW_APP, "Other"),
            changed,
            live_group(33, PASTED, ""),
            live_group(5, "marker-named", PASTED),
        ],
    );
    let outputs = json!({"key": {"value": "marker-output", "type": "string", "sensitive": true}});
    project.write(STATE, project.read(STATE).replace("\"outputs\": {}", &format!("\"outputs\": {outputs}")));
    let blocks = "resource \"okta_app_oauth\" \"portal\" {\n  label = \"Portal\"\n  client_uri = \"\"\n}\n\n\
                  resource \"okta_group\" \"drifted\" {\n  name = \"Drifted\"\n  description = \"was\"\n}\n";
    project.write("main.tf", blocks);
    project
}

#[track_caller]
fn assert_clean(what: impl std::fmt::Debug, text: &str) {
    let leaks: Vec<&str> = text.lines().filter(|line| line.contains(MARKER)).collect();
    assert!(leaks.is_empty(), "{what:?} leaks:\n{}", leaks.join("\n"));
}

#[track_caller]
fn clean(what: &[&str], run: Run) -> Run {
    assert_clean(what, &format!("{}\n{}", run.stdout, run.stderr));
    run
}

/// Every file of the project and of statemend's own folder, but the state, its backups and the plan.
fn assert_files_clean(project: &Project) {
    let private = project.home().exists().then(|| files_in(&project.home()));
    for (path, bytes) in project.files().into_iter().chain(private.into_iter().flatten()) {
        if ![STATE, "before.state", "after.state.zst", "plan.json"].iter().any(|name| path.ends_with(name)) {
            assert_clean(&path, &String::from_utf8_lossy(&bytes));
        }
    }
}

#[test]
fn reports_hold_no_secret() {
    let project = planted();
    for address in ["other_vault.it", "okta_app_oauth.portal", "okta_group.drifted"] {
        clean(&[address], project.run(&["show", address])).exits(0).says("(secret)");
    }
    for format in ["text", "json", "markdown"] {
        let arguments = ["check", "--all", "--unmanaged", "--format", format];
        clean(&arguments, project.run(&arguments)).exits(2).says("see (secret), (secret)");
    }
}

#[test]
fn an_explained_plan_holds_no_secret() {
    let project = planted();
    let mut plan = plan_of(PASTED, "now marker-variable");
    let change = &mut plan["resource_changes"][0]["change"];
    (change["after"]["name"], change["after_sensitive"]) = (json!("marker-planned"), json!({"name": true}));
    plan["variables"] = json!({"word": {"value": "marker-variable"}});
    plan["configuration"]["root_module"]["variables"] = json!({"word": {"sensitive": true}});
    project.write("plan.json", plan.to_string());
    for format in ["text", "json", "markdown"] {
        let arguments = ["explain", "plan.json", "--format", format];
        clean(&arguments, project.run(&arguments)).exits(2);
    }
    for remedy in ["1", "2", "3"] {
        let arguments = ["explain", "plan.json", "--remedy", remedy, "--write"];
        clean(&arguments, project.run(&arguments));
    }
    assert_files_clean(&project);
}

#[test]
fn previews_repair_files_code_and_history_hold_no_secret() {
    let (project, by_hand) = (planted(), group_id(5));
    for repair in [
        &["accept", "okta_group.drifted"][..],
        &["accept", "okta_app_oauth.portal"],
        &["rebind", "okta_group.lost"],
        &["import", "okta_group.new", &by_hand],
        &["import", "okta_app_oauth.new", NEW_APP],
        &["set", "other_vault.it", "note", "gone"],
        &["set", "other_vault.it", "tags.marker-named", "b"],
        &["set", "other_vault.it", "result", "marker-typed"],
        &["move", "other_vault.it", "other_vault.moved"],
        &["forget", "okta_app_oauth.portal"],
    ] {
        for ending in [&["--export"][..], &["--out", "repair.json"]] {
            clean(repair, project.run(&[repair, ending].concat()));
        }
        clean(repair, project.run(&[repair, &["--write"]].concat())).exits(0).says("Written");
        assert_files_clean(&project);
        clean(repair, project.run(&["rollback", "--write"])).exits(0);
        std::fs::remove_file(project.folder().join("repair.json")).ok();
    }
    clean(&["history"], project.run(&["history"])).exits(0);
}

#[test]
fn a_typed_secret_is_stored_and_never_shown() {
    let (project, set) = (planted(), ["set", "other_vault.it", "note", "-"]);
    let with = |ending: &[&str]| clean(ending, project.run_with_input(&[&set, ending].concat(), "marker-typed\r\n"));
    with(&["--out", "repair.json"]).exits(1).says("never holds");
    with(&["--write"]).exits(0).says("(secret)");
    assert!(project.read(STATE).contains("\"note\": \"marker-typed\""));
    assert_files_clean(&project);
}

#[test]
fn errors_hold_no_secret() {
    let project = planted();
    project.write("damaged.tfstate", project.read(STATE).replace("\"serial\": 7", "\"serial\": \"marker-named\""));
    clean(&["damaged"], project.run(&["list", "-s", "damaged.tfstate"])).exits(1);
    for file in [STATE, "damaged.tfstate"] {
        for command in [&["apply"][..], &["explain"], &["check", "--snapshot"]] {
            clean(command, project.run(&[command, &[file]].concat())).exits(1);
        }
    }
    project.tenant.fail(|_| Some(error(403, "E0000006", &format!("{TOKEN} may not read marker-stored"))));
    for arguments in [CHECK, &["check", "--unmanaged"], &["accept", "okta_group.drifted"]] {
        clean(arguments, project.run(arguments)).exits(1);
    }
}

#[test]
fn a_marked_secret_stays_marked_when_accept_moves_it_within_its_list() {
    let uris = |uris: &[&str]| uris.iter().map(|uri| format!("https://*.example.com/{uri}")).collect::<Value>();
    let attributes =
        json!({"id": APP, "redirect_uris": uris(&["gone", "marker-in-uri"]), "wildcard_redirect": "SUBDOMAIN"});
    let mut app = resource("okta_app_oauth.portal", attributes);
    let second = json!({"type": "index", "value": {"value": 1, "type": "number"}});
    app["instances"][0]["sensitive_attributes"] = json!([[{"type": "get_attr", "value": "redirect_uris"}, second]]);
    let mut live = live_app(APP, "Portal");
    live.1["settings"]["oauthClient"] =
        json!({"redirect_uris": uris(&["marker-in-uri"]), "wildcard_redirect": "SUBDOMAIN"});
    let project = Project::new(&[app], [live]);
    for arguments in [&["accept", "okta_app_oauth.portal", "--write"][..], &["show", "okta_app_oauth.portal"]] {
        clean(arguments, project.run(arguments)).exits(0);
    }
    assert!(!project.read(STATE).contains("gone"));
}

#[test]
fn a_url_loses_only_its_credentials_and_a_flag_is_no_secret() {
    use crate::project::{Project, group, resource};

    let disk = resource("other_disk.d", serde_json::json!({"id": "1", "encrypted": "false"}));
    let url = "https://svc:planted-one@wiki.example/a?page=2&token=planted-two";
    let project = Project::new(&[group("a", 1, "A", ""), disk], [crate::tenant::live_group(1, "A", url)]);
    let shown = "https://svc:(secret)@wiki.example/a?page=2&token=(secret)";
    project.run(&["check"]).exits(2).says(shown);
    project.run(&["accept", "okta_group.a", "--out", "r.json"]).exits(1).says("is a secret");
    project.run(&["accept", "okta_group.a", "--write"]).exits(0).says(shown);
    project.run(&["show", "okta_group.a"]).exits(0).says(shown);
    assert!(project.read(crate::support::STATE).contains("planted-two"));
    assert_eq!(project.run(&["show", "other_disk.d"]).exits(0).json()["encrypted"], "false");
}
