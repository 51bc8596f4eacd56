use serde_json::json;

use super::guide::{Guide, ROLES};
use super::*;
use crate::inspect::testing::okta::{group, id, live_group, live_rule};
use crate::inspect::testing::{World, state_of};
use crate::tenant::{Halt, Service};
use crate::value::{MASK, Value};

fn read(world: &World, service: Service, view: &View) -> Page {
    let question = |inspector| match page(inspector, &[service.into()], view) {
        (page, needs) if needs.is_empty() => Ok(page.into_inner()),
        (_, needs) => Err(Halt::Pending(needs)),
    };
    world.ask(question).unwrap()
}

/// The page that these rows lead to, one after the other.
fn follow(world: &World, service: Service, names: &[&str]) -> Page {
    names.iter().fold(read(world, service, &View::Start), |page, name| {
        let row = page.rows.iter().find(|row| row.name == *name);
        read(
            world,
            service,
            row.and_then(|it| it.opens.as_ref()).unwrap_or_else(|| panic!("{name}: {:?}", lines(&page))),
        )
    })
}

fn lines(page: &Page) -> Vec<String> {
    let line = |row: &Row| format!("{}{} | {}", "  ".repeat(row.depth), row.name, row.detail);
    page.rows.iter().map(|row| line(row).trim_end_matches([' ', '|']).to_owned()).collect()
}

fn user(number: u32, login: &str) -> Value {
    json!({ "id": id("00u", number), "status": "ACTIVE", "profile": { "login": login } })
}

fn app(number: u32) -> Value {
    let policy = json!({ "href": format!("https://example.okta.com/api/v1/policies/{}", id("rst", 1)) });
    json!({ "id": id("0oa", number), "label": format!("App {number}"), "signOnMode": "BOOKMARK", "_links": { "accessPolicy": policy } })
}

fn okta() -> Value {
    let ([ops, directory], [ann, bob], wiki) =
        ([1, 2].map(|it| id("00g", it)), [1, 2].map(|it| id("00u", it)), id("0oa", 1));
    let (policy, zone) = (id("rst", 1), id("nzo", 1));
    let role = |label, by| json!({ "id": id("gra", 1), "label": label, "type": "X", "assignmentType": by });
    let rule = |number, name, priority| {
        let zones: Vec<&String> = [&zone].into_iter().filter(|_| priority == 1).collect();
        let conditions = json!({ "network": { "connection": "ZONE", "include": zones } });
        json!({ "id": id("rul", number), "type": "ACCESS_POLICY", "name": name, "priority": priority, "conditions": conditions })
    };
    let mut tenant = json!({
        format!("/groups/{directory}"): { "id": directory, "type": "APP_GROUP", "profile": { "name": "Domain admins" } },
        format!("/groups/{directory}/roles"): [role("Super Administrator", "GROUP")],
        format!("/groups/{directory}/users"): [user(2, "bob")],
        format!("/groups/{ops}/users"): [user(1, "ann")],
        format!("/users/{ann}"): user(1, "ann"),
        format!("/users/{bob}"): user(2, "bob"),
        format!("/users/{ann}/groups"): [live_group(1, "Ops").1],
        format!("/users/{ann}/roles"): [role("Help Desk Administrator", "USER")],
        format!("/users/{bob}/roles"): [role("Super Administrator", "GROUP")],
        "/iam/assignees/users": [{ "id": ann }, { "id": bob }],
        format!("/apps/{wiki}"): app(1),
        format!("/apps/{wiki}/groups"): [{ "id": ops, "priority": 0 }],
        format!("/apps/{wiki}/users"): [{ "id": ann, "scope": "GROUP" }, { "id": id("00u", 9), "scope": "USER" }],
        format!("/policies/{policy}"): { "id": policy, "type": "ACCESS_POLICY", "name": "Two factors" },
        format!("/policies/{policy}/rules"): [rule(1, "Catch-all", 99), rule(2, "Office", 1)],
        format!("/zones/{zone}"): { "id": zone, "type": "IP", "name": "Office" },
    });
    tenant.as_object_mut().unwrap().extend([live_group(1, "Ops"), live_rule(1, 1, 2)]);
    tenant
}

fn okta_lines(tenant: &Value, names: &[&str]) -> Vec<String> {
    lines(&follow(&World::new(Vec::new(), tenant.clone()), Service::Okta, names))
}

#[test]
fn the_guides_load_and_name_only_what_exists() {
    for service in Service::ALL {
        let (guide, tenant) = (Guide::load(service).unwrap(), Tenant::from(service));
        let of_kind = |kind: &String| types_of(&tenant).find(|it| it.is_one_of(std::slice::from_ref(kind)));
        let origin = |kind: Option<&String>| match kind.map(|kind| of_kind(kind).unwrap()) {
            Some(resource_type) => {
                Origin::Object(LiveObject { resource_type, tenant: tenant.clone(), locator: Locator::default() })
            }
            None => Origin::Tenant(tenant.clone()),
        };
        let named = guide.relations.iter().flat_map(|it| it.from.iter().chain(&it.of).chain(&it.replaces));
        named.chain(guide.log_targets.values()).for_each(|kind| assert!(of_kind(kind).is_some(), "{kind}"));
        for relation in guide.relations.iter().filter(|it| it.from.as_deref() != Some("policy")) {
            assert!(
                origin(relation.from.as_ref()).relation(&relation.name).is_some(),
                "{:?} {}",
                relation.from,
                relation.name
            );
        }
        for sort in &guide.administrators {
            assert!(guide.relations.iter().any(|it| it.name == sort.holders), "{}", sort.holders);
        }
        assert!(guide.relations.iter().any(|it| it.name == ROLES));
    }
}

#[test]
fn a_group_a_user_and_an_app_lead_to_each_other() {
    let tenant = okta();
    assert_eq!(okta_lines(&tenant, &["groups", "Ops"])[..4], ["members", "rules", "apps", "roles"]);
    assert_eq!(okta_lines(&tenant, &["groups", "Ops", "members"]), ["ann"]);
    assert_eq!(okta_lines(&tenant, &["groups", "Ops", "rules"]), ["rule | in group_assignments"]);
    assert_eq!(okta_lines(&tenant, &["groups", "Ops", "apps"]), ["App 1 | priority 0"]);
    assert_eq!(okta_lines(&tenant, &["groups", "Domain admins", "roles"]), ["Super Administrator"]);
    assert_eq!(okta_lines(&tenant, &["users", "ann", "groups"]), ["Ops"]);
    assert_eq!(okta_lines(&tenant, &["users", "ann", "apps"]), ["App 1 | assigned by GROUP"]);
    assert_eq!(okta_lines(&tenant, &["users", "ann", "roles"]), ["Help Desk Administrator | assigned by USER"]);
    assert_eq!(okta_lines(&tenant, &["apps", "App 1", "groups"]), ["Ops | priority 0"]);
    let lost = format!("{} | assigned by USER, not found", id("00u", 9));
    assert_eq!(okta_lines(&tenant, &["apps", "App 1", "users"]), ["ann | assigned by GROUP", &lost]);
}

#[test]
fn with_many_apps_a_groups_own_list_is_read() {
    let mut tenant = okta();
    tenant["/apps"] = (1..=26).map(app).collect();
    tenant[format!("/groups/{}/apps", id("00g", 1))] = json!([app(7)]);
    assert_eq!(okta_lines(&tenant, &["groups", "Ops", "apps"]), ["App 7"]);
}

#[test]
fn an_apps_policy_has_its_rules_in_order_and_a_zone_knows_them() {
    let rules = okta_lines(&okta(), &["apps", "App 1", "policy", "Two factors", "rules"]);
    assert_eq!(rules, ["Office | priority 1", "Catch-all | priority 99"]);
    let users = okta_lines(&okta(), &["network zones", "Office", "used by policy rules"]);
    assert_eq!(users, ["Two factors › Office | in network_includes"]);
}

#[test]
fn administrators_are_listed_by_role_with_those_of_a_directorys_group() {
    let expected = [
        "Super Administrator | 1 holder",
        "  Domain admins",
        "    bob",
        "Help Desk Administrator | 1 holder",
        "  ann | assigned by USER",
    ];
    assert_eq!(okta_lines(&okta(), &["administrators"]), expected);
}

#[test]
fn a_refused_read_is_a_gap_and_the_rest_is_still_shown() {
    let mut tenant = okta();
    tenant["/iam/assignees/users"] = 403.into();
    let page = follow(&World::new(Vec::new(), tenant), Service::Okta, &["administrators"]);
    assert_eq!(page.gaps, ["Could not read the users with an admin role: refused"]);
    assert_eq!(page.rows.len(), 3);
}

#[test]
fn an_objects_page_reads_none_of_its_relations() {
    let mut tenant = okta();
    for list in ["users", "roles", "apps"] {
        tenant[format!("/groups/{}/{list}", id("00g", 1))] = 403.into();
    }
    assert_eq!(follow(&World::new(Vec::new(), tenant), Service::Okta, &["groups", "Ops"]).gaps, [""; 0]);
}

#[test]
fn a_row_names_its_resource_and_a_secret_stays_masked() {
    let state = state_of(&[("okta_group.ops", group(1, "Ops")), ("a_b.c", json!({ "password": "hunter2hunter2" }))]);
    let mut tenant = okta();
    tenant[format!("/groups/{}", id("00g", 1))]["profile"]["description"] = "it is hunter2hunter2".into();
    let world = World::new(vec![state], tenant);
    let groups = follow(&world, Service::Okta, &["groups"]);
    let addresses: Vec<_> = groups.rows.iter().map(|row| row.target.as_ref().map(|it| it.address.as_str())).collect();
    assert_eq!(addresses, [None, Some("okta_group.ops")]);
    assert!(groups.rows[1].detail.ends_with(MASK));
    assert!(
        lines(&follow(&world, Service::Okta, &["groups", "Ops", "attributes"]))
            .contains(&format!("description | it is {MASK}"))
    );
}

#[test]
fn an_event_is_linked_to_the_resource_that_it_describes_most_exactly() {
    let [ops, wiki] = [id("00g", 1), id("0oa", 1)];
    let assignment = json!({ "id": ops, "app_id": wiki, "group_id": ops });
    let state = state_of(&[("okta_group.ops", group(1, "Ops")), ("okta_app_group_assignment.ops", assignment)]);
    let world = World::new(vec![state], okta());
    let change = |targets: &[(&String, &str)]| LoggedChange {
        event: Event {
            at: jiff::Timestamp::UNIX_EPOCH,
            actor: "a".into(),
            what: "b".into(),
            outcome: "c".into(),
            client: "d".into(),
        },
        targets: targets
            .iter()
            .map(|(id, kind)| LoggedTarget { id: id.to_string(), kind: kind.to_string(), name: String::new() })
            .collect(),
    };
    let page = world.ask(|inspector| {
        let changes = vec![
            change(&[(&ops, "UserGroup")]),
            change(&[(&ops, "UserGroup"), (&wiki, "AppInstance")]),
            change(&[(&id("00u", 1), "User")]),
        ];
        Ok(timeline(inspector, &Origin::Tenant(Service::Okta.into()), changes, String::new()))
    });
    let rows = page.unwrap().into_inner().rows;
    let addresses: Vec<_> = rows.iter().map(|row| row.target.as_ref().map(|it| it.address.as_str())).collect();
    assert_eq!(addresses, [Some("okta_group.ops"), Some("okta_app_group_assignment.ops"), None]);
    assert_eq!(read(&world, Service::Okta, rows[2].opens.as_ref().unwrap()).title, "user ann");
}

#[test]
fn pingone_is_browsed_by_environment() {
    let [home, staff, ann, portal, admin] =
        [1, 2, 3, 4, 5].map(|number| format!("00000000-0000-4000-8000-{number:012}"));
    let at = |rest: String| format!("/environments/{home}{rest}");
    let access = json!({ "group": { "type": "ANY_GROUP", "groups": [{ "id": staff }] } });
    let role = json!({ "id": admin, "role": { "id": admin }, "scope": { "type": "ENVIRONMENT", "id": home } });
    let tenant = json!({
        at(String::new()): { "id": home, "name": "Production" },
        at(format!("/groups/{staff}")): { "id": staff, "name": "Staff" },
        at(format!("/groups/{staff}/roleAssignments")): [role],
        at(format!("/users/{ann}")): { "id": ann, "username": "ann" },
        at(format!("/users/{ann}/memberOfGroups")): [{ "id": staff, "name": "Staff", "type": "DIRECT" }],
        at(format!("/applications/{portal}")): { "id": portal, "name": "Portal", "type": "WEB_APP", "protocol": "OPENID_CONNECT", "accessControl": access },
        "/roles": [{ "id": admin, "name": "Environment Admin" }],
    });
    let world = World::new(Vec::new(), tenant);
    let inside =
        |names: &[&str]| lines(&follow(&world, Service::PingOne, &[&["environments", "Production"], names].concat()));
    assert_eq!(inside(&["users", "ann", "groups"]), ["Staff | DIRECT"]);
    assert_eq!(inside(&["users", "ann", "apps"]), ["Portal | through Staff"]);
    assert_eq!(inside(&["groups", "Staff", "members"]), ["ann"]);
    let holder = format!("  Staff | over ENVIRONMENT, {home}");
    assert_eq!(inside(&["administrators"]), ["Environment Admin | 1 holder", &holder, "    ann"]);
}

#[test]
fn pingfederates_policy_tree_is_nested_and_leads_to_its_adapters() {
    let step = |context| json!({ "action": { "type": "DONE", "context": context } });
    let source = json!({ "type": "AUTHN_SOURCE", "authenticationSource": { "type": "IDP_ADAPTER", "sourceRef": { "id": "form" } } });
    let tree = json!({ "name": "Staff", "enabled": true, "rootNode": { "action": source, "children": [step("Fail"), step("Success")] } });
    let tenant = json!({
        "/authenticationPolicies/default": { "authnSelectionTrees": [tree] },
        "/idp/adapters/form": { "id": "form", "name": "Login form" },
        "/oauth/clients/portal": { "clientId": "portal", "name": "Portal", "defaultAccessTokenManagerRef": { "id": "jwt" } },
        "/oauth/accessTokenManagers/jwt": { "id": "jwt", "name": "Tokens" },
        "/administrativeAccounts/root": { "username": "root", "roles": ["ADMINISTRATOR"], "active": false, "auditor": true },
    });
    let world = World::new(Vec::new(), tenant);
    let at = |names: &[&str]| lines(&follow(&world, Service::PingFederate, names));
    assert_eq!(
        at(&["policies", "tree"]),
        ["Staff", "  Login form | authn source", "    Fail → done", "    Success → done"]
    );
    assert_eq!(at(&["policies", "tree", "Login form", "used by authentication policies"]).len(), 1);
    assert!(at(&["clients", "Portal"]).contains(&"Tokens | its default_access_token_manager_ref".to_owned()));
    assert_eq!(
        at(&["administrators"]),
        ["ADMINISTRATOR | 1 holder", "  root | disabled", "AUDITOR | 1 holder", "  root | disabled"]
    );
}
