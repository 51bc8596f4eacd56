//! Which side the tenant agrees with.

use std::sync::Arc;

use serde_json::json;

use super::{Difference, OtherState, Verdict, Versions};
use crate::inspect::ProjectId;
use crate::inspect::testing::okta::{group, id, live_group};
use crate::inspect::testing::{World, state_of};
use crate::state::State;
use crate::state::pulumi::testing as stack;
use crate::state::terraform::read_shown;
use crate::value::{MASK, SECRET_SIGNATURE, SIGNATURE_KEY, Secrets, Value};

fn other(state: &State) -> OtherState {
    OtherState::new("copy".to_owned(), State::parse(state.text().to_owned()).unwrap(), false)
}

fn judged(here: &Arc<State>, other: &OtherState, tenant: Value) -> Vec<Difference> {
    let (world, versions) = (World::new(vec![Arc::clone(here)], tenant), Versions { here, other });
    let describe = |pair: super::Pair| {
        let judgement = world.ask(|inspector| versions.judge(inspector, ProjectId::FIRST, pair)).unwrap();
        pair.describe(judgement, false, &Secrets::default()).into_inner()
    };
    versions.pairs().into_iter().map(describe).collect()
}

#[test]
fn the_verdict_follows_existence_and_then_each_value() {
    use Verdict::{Here, Neither, Other};
    let described =
        |number, name: &str, text: &str| json!({"id": id("00g", number), "name": name, "description": text});
    let unread = |flag: bool| json!({"id": id("00g", 1), "name": "live", "skip_users": flag});
    let tenant: Value = [live_group(1, "live"), live_group(2, "live")].into_iter().collect();
    for (here, copy, expected) in [
        (None, Some(group(1, "live")), Some(Other)),
        (None, Some(group(1, "drifted")), Some(Other)),
        (None, Some(group(9, "live")), Some(Here)),
        (Some(group(1, "live")), None, Some(Here)),
        (Some(group(9, "live")), None, Some(Other)),
        (Some(group(1, "live")), Some(group(1, "old")), Some(Here)),
        (Some(group(1, "old")), Some(group(1, "live")), Some(Other)),
        (Some(group(1, "old")), Some(group(1, "older")), Some(Neither)),
        (Some(described(1, "live", "old")), Some(described(1, "old", "")), Some(Neither)),
        (Some(group(9, "live")), Some(group(1, "live")), Some(Other)),
        (Some(group(8, "live")), Some(group(9, "live")), Some(Neither)),
        (Some(json!({"id": "", "name": "live"})), Some(group(1, "live")), Some(Other)),
        (Some(group(1, "live")), Some(group(2, "live")), None),
        (Some(unread(true)), Some(unread(false)), None),
    ] {
        let state = |side: &Option<Value>| state_of(&Vec::from_iter(side.clone().map(|it| ("okta_group.a", it))));
        let found = judged(&state(&here), &other(&state(&copy)), tenant.clone());
        assert_eq!(found[0].verdict, expected, "{here:?} against {copy:?}");
        assert!(expected.is_some() || found[0].remark.is_some());
    }
}

#[test]
fn a_mark_on_either_side_hides_both_values() {
    let marked = |note: &str| {
        let mut state: Value = serde_json::from_str(state_of(&[("thing.a", json!({"note": note}))]).text()).unwrap();
        state["resources"][0]["instances"][0]["sensitive_attributes"] =
            json!([[{"type": "get_attr", "value": "note"}]]);
        Arc::new(State::parse(state.to_string()).unwrap())
    };
    let plain = state_of(&[("thing.a", json!({"note": "two"}))]);
    for (here, copy) in [(&marked("one"), &plain), (&plain, &marked("one"))] {
        let change = judged(here, &other(copy), json!({})).remove(0).changes.remove(0);
        assert_eq!([change.here, change.other], [MASK, MASK]);
    }
}

#[test]
fn ciphertexts_prove_only_equality() {
    let clear = |text: &str| json!({SIGNATURE_KEY: SECRET_SIGNATURE, "plaintext": format!("\"{text}\"")});
    let state = |secret: &Value| {
        Arc::new(stack::state_of(&stack::export(&[stack::resource(
            "x:y:Z",
            "a",
            json!({"id": "1", "s": secret}),
            json!({}),
        )])))
    };
    for (here, copy, expected) in [
        (stack::sealed("a"), stack::sealed("a"), (0, 0)),
        (stack::sealed("a"), stack::sealed("b"), (0, 1)),
        (stack::sealed("a"), clear("b"), (0, 1)),
        (clear("a"), clear("b"), (1, 0)),
    ] {
        let found = judged(&state(&here), &other(&state(&copy)), json!({})).remove(2);
        assert_eq!((found.changes.len(), found.unchecked.len()), expected);
        assert!(found.changes.iter().all(|change| change.here == MASK && change.other == MASK));
    }
}

#[test]
fn show_output_gives_addresses_marks_and_taints_and_never_guesses_an_alias() {
    let source = "registry.terraform.io/okta/okta";
    let like = state_of(&[("okta_group.a", group(1, "a"))]).text().replace("okta\\\"]", "okta\\\"].eu");
    let shown = json!({"format_version": "1.0", "values": {"root_module": {
        "resources": [{"address": "okta_group.a", "mode": "managed", "type": "okta_group", "name": "a", "provider_name": source,
            "values": {"list": ["x", "y"]}, "sensitive_values": {"list": [false, true]}}],
        "child_modules": [{"address": "module.m[0]", "resources": [{"address": "module.m[0].okta_group.b[\"k\"]",
            "mode": "managed", "type": "okta_group", "name": "b", "index": "k", "tainted": true, "provider_name": source}]}],
    }}});
    let state = read_shown(&shown.to_string(), &State::parse(like).unwrap()).unwrap();
    let [a, b] = ["okta_group.a", "module.m[0].okta_group.b[\"k\"]"].map(|address| state.get(address).unwrap());
    assert_eq!((a.marks()[0].to_string(), a.provider.alias.as_deref()), ("list[1]".to_owned(), Some("eu")));
    assert!(b.tainted && b.provider.alias.as_ref().is_some_and(|alias| alias != "eu"));
}
