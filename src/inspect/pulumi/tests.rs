//! Every catalog sample as a stack would hold it, and how absent outputs count.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;

use crate::catalog::pulumi::outputs_of;
use crate::catalog::tests::{assert_none, is_chosen};
use crate::catalog::{self, ResourceType};
use crate::inspect::samples::{Sample, samples_of};
use crate::inspect::testing::{World, state_of as terraform_state};
use crate::inspect::{Finding, Status};
use crate::repair::{self, Accept, Import, ImportItem, Operation};
use crate::state::pulumi::testing::{export, resource, state_of, urn};
use crate::state::{Dialect, State};
use crate::tenant::Service;
use crate::value::{Path, Value};

const GROUP: &str = "okta:group/group:Group";
const SCOPE: &str = "okta:auth/serverScope:ServerScope";

/// One resource named `it`, or none, under a provider of this release.
fn stack(token: &str, outputs: Option<Value>, version: Option<&str>) -> State {
    let provider_type = format!("pulumi:providers:{}", token.split(':').next().unwrap());
    let provider = urn(&provider_type, "default");
    let entry = outputs.map(|outputs| resource(token, "it", outputs, json!({ "provider": format!("{provider}::p1") })));
    let mut document = export(entry.as_slice());
    document["deployment"]["resources"][1] =
        json!({ "urn": provider, "custom": true, "id": "p1", "type": provider_type, "inputs": { "version": version } });
    state_of(&document)
}

fn finding(state: State, token: &str, tenant: &Value) -> Finding {
    World::new(vec![Arc::new(state)], tenant.clone()).finding(&urn(token, "it"))
}

fn repaired(state: State, tenant: &Value, operation: &dyn Operation) -> Result<State, String> {
    let world = World::new(vec![Arc::new(state)], tenant.clone());
    let (_, after) = repair::testing::carried_out(&world, operation).map_err(|refusal| refusal.0.text)?;
    Ok(Arc::into_inner(after).unwrap())
}

fn drift(finding: &Finding) -> Vec<String> {
    finding.changes.iter().filter(|change| change.is_drift()).map(|change| change.path.to_string()).collect()
}

/// Runs a check on each sample with Terraform's finding for it, its renamed type and its outputs.
fn demand(check: impl Fn(&Sample, &Finding, &'static ResourceType, Value) -> Option<String>) {
    let mut problems = Vec::new();
    for service in Service::ALL {
        let pairs = catalog::types(service, Dialect::Terraform).zip(catalog::types(service, Dialect::Pulumi));
        for (original, renamed) in pairs.filter(|(original, _)| is_chosen(&original.name)) {
            for sample in samples_of(original) {
                let address = format!("{}.it", original.name);
                let state = terraform_state(&[(&address, sample.attributes.clone())]);
                let expected = World::new(vec![state], sample.tenant.clone()).finding(&address);
                let problem = check(&sample, &expected, renamed, outputs_of(&original.attributes, &sample.attributes));
                problems.extend(problem.map(|problem| format!("{} ({}): {problem}", renamed.name, sample.about)));
            }
        }
    }
    assert_none(&problems);
}

#[test]
fn every_sample_gives_terraforms_finding_in_pulumis_names() {
    demand(|sample, expected, renamed, outputs| {
        let found = finding(stack(&renamed.name, Some(outputs.clone()), None), &renamed.name, &sample.tenant);
        // A sample states only some attributes, and in a stack the others count as null.
        let is_stated = |path: &&Path| path.get(&outputs).is_some();
        let own_name = |path: &Path| renamed.attributes.get(path.attribute()).map(|attribute| attribute.name.clone());
        let changes = found.changes.iter().filter(|change| change.is_drift());
        let stated = changes.filter(|change| {
            !change.left.is_null() || is_stated(&&change.path) || change.effect != crate::diff::Effect::Replace
        });
        let drifting: BTreeSet<String> = stated.filter_map(|change| own_name(&change.path)).collect();
        let unchecked = found.unchecked.iter().filter(is_stated).count();
        let is_same = matches!(found.status, Status::InSync | Status::Drifted)
            && drifting == sample.drift
            && found.import_id == expected.import_id
            && found.label == expected.label
            && unchecked <= expected.unchecked.len();
        (!is_same).then(|| {
            format!("{:?} {:?}, unchecked {:?}, {:?}", found.status, drift(&found), found.unchecked, found.failure)
        })
    });
}

#[test]
fn every_sample_imports_into_a_stack_in_sync() {
    demand(|sample, expected, renamed, _| {
        let import_id = expected.import_id.clone().filter(|_| sample.drift.is_empty())?;
        let import = Import::of(vec![ImportItem::typed(urn(&renamed.name, "it").into(), import_id)]);
        ["4.12.0", "7.0.0"].into_iter().take(if renamed.service == Service::Okta { 2 } else { 1 }).find_map(|version| {
            match repaired(stack(&renamed.name, None, Some(version)), &sample.tenant, &import) {
                Ok(state) => Some(finding(state, &renamed.name, &sample.tenant))
                    .filter(|found| found.status != Status::InSync)
                    .map(|found| format!("on {version}: {:?} {:?} {:?}", found.status, drift(&found), found.failure)),
                Err(refusal) => Some(refusal).filter(|why| !why.contains("cannot be managed")),
            }
        })
    });
}

#[test]
fn every_listed_sample_is_found_again_under_a_wrong_id() {
    demand(|sample, expected, renamed, mut outputs| {
        let own = &renamed.identity.attribute;
        if !sample.drift.is_empty()
            || renamed.keys.is_empty()
            || !renamed.is_listable()
            || renamed.keys.concat().contains(&Path::name(own))
        {
            return None;
        }
        outputs[own] = "lost".into();
        let found = finding(stack(&renamed.name, Some(outputs), None), &renamed.name, &sample.tenant);
        let is_found = found.candidates.first().is_some_and(|first| first.certain);
        (!is_found).then(|| format!("{:?} in place of {:?}: {:?}", found.status, expected.id, found.candidates))
    });
}

#[test]
fn a_value_added_where_the_output_is_absent_is_drift_and_can_be_accepted() {
    let tenant =
        json!({ "/groups/g1": { "id": "g1", "profile": { "name": "Ops", "description": "Night shift", "floor": 3 } } });
    let state = || stack(GROUP, Some(json!({ "id": "g1", "name": "Ops" })), None);
    assert_eq!(drift(&finding(state(), GROUP, &tenant)), ["description", "customProfileAttributes"]);
    let accept = Accept { addresses: vec![urn(GROUP, "it").into()], paths: Vec::new() };
    assert_eq!(finding(repaired(state(), &tenant, &accept).unwrap(), GROUP, &tenant).status, Status::InSync);
}

#[test]
fn a_nested_read_only_value_is_an_output_of_an_import_and_no_input() {
    let application = catalog::find("pingone_application").unwrap();
    let types = catalog::types(Service::PingOne, Dialect::Pulumi);
    let token = &types.clone().find(|it| it.name.ends_with(":Application")).unwrap().name;
    let sample = samples_of(application).into_iter().find(|it| it.attributes["oidc_options"].is_object()).unwrap();
    let [environment, id] = ["environment_id", "id"].map(|name| sample.attributes[name].as_str().unwrap());
    let import = Import::of(vec![ImportItem::typed(urn(token, "it").into(), format!("{environment}/{id}"))]);
    let state = repaired(stack(token, None, Some("7.0.0")), &sample.tenant, &import).unwrap();
    let entry = state.entry(state.get(&urn(token, "it")).unwrap()).unwrap();
    let [input, output] = ["inputs", "outputs"].map(|side| &entry[side]["oidcOptions"]);
    assert!(output["clientId"].is_string() && input["type"].is_string() && input.get("clientId").is_none());
}

#[test]
fn an_import_states_only_what_the_release_takes_as_input() {
    let token = "okta:index/roleSubscription:RoleSubscription";
    let tenant = json!({ "/roles/ORG_ADMIN/subscriptions/AD_AGENT": { "notificationType": "AD_AGENT", "status": "subscribed" } });
    let import = Import::of(vec![ImportItem::typed(urn(token, "it").into(), "ORG_ADMIN/AD_AGENT".to_owned())]);
    for (version, status, role) in [("6.1.0", json!("subscribed"), "roleType"), ("7.0.0", Value::Null, "roleRef")] {
        let state = repaired(stack(token, None, Some(version)), &tenant, &import).unwrap();
        let inputs = &state.entry(state.find(&urn(token, "it")).unwrap()).unwrap()["inputs"];
        assert_eq!((&inputs["status"], &inputs[role]), (&status, &json!("ORG_ADMIN")));
    }
}

#[test]
fn an_absent_list_is_added_whole() {
    let token = "okta:index/userSchemaProperty:UserSchemaProperty";
    let property = json!({ "title": "Size", "type": "string", "enum": ["S", "M"] });
    let tenant = json!({ "/meta/schemas/user/default": { "definitions": { "custom": { "properties": { "size": property } } } } });
    let outputs = json!({ "id": "size", "index": "size", "title": "Size", "type": "string" });
    let found = finding(stack(token, Some(outputs), None), token, &tenant);
    let changes: Vec<_> = found.changes.iter().map(|change| (change.path.to_string(), &change.right)).collect();
    assert_eq!(changes, [("enums".to_owned(), &json!(["S", "M"]))]);
}

#[test]
fn an_absent_output_counts_only_in_a_release_that_has_it() {
    let tenant = json!({ "/authorizationServers/a1/scopes/s1": { "id": "s1", "name": "read", "optional": true } });
    let under = |version| {
        finding(
            stack(SCOPE, Some(json!({ "id": "s1", "authServerId": "a1", "name": "read" })), version),
            SCOPE,
            &tenant,
        )
    };
    assert_eq!(drift(&under(Some("4.4.0"))), ["optional"]);
    let (older, unknown) = (under(Some("4.3.0")), under(None));
    assert_eq!((older.status, older.unchecked.clone()), (Status::InSync, Vec::new()));
    assert_eq!((unknown.status, unknown.unchecked.clone()), (Status::InSync, vec![Path::name("optional")]));
}

#[test]
fn either_spelling_of_a_renamed_list_is_compared_and_the_other_is_not_missed() {
    let token = "okta:policy/signon:Signon";
    let conditions = json!({ "people": { "groups": { "include": ["g2"] } } });
    let tenant =
        json!({ "/policies/p1": { "id": "p1", "type": "OKTA_SIGN_ON", "name": "Staff", "conditions": conditions } });
    for (version, name) in [("6.1.0", "groupsIncludeds"), ("7.0.0", "groupsIncluded")] {
        let under = |groups: Value| {
            let mut outputs = json!({ "id": "p1", "name": "Staff" });
            groups.as_array().into_iter().for_each(|groups| outputs[name] = groups.clone().into());
            drift(&finding(stack(token, Some(outputs), Some(version)), token, &tenant))
        };
        assert_eq!(under(json!(["g2"])), [""; 0]);
        assert_eq!(under(json!([])), [format!("{name}[0]")]);
        assert_eq!(under(Value::Null), [name]);
    }
}
