//! Restores between two versions of a state, beside a tenant in memory.

use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;

use super::testing::{carried_out, planned};
use super::{Refusal, Repair, RepairFile, Restore};
use crate::compare::OtherState;
use crate::hint::Hint;
use crate::inspect::testing::okta::{group, id, live_group};
use crate::inspect::testing::{World, state_of};
use crate::state::pulumi::testing as stack;
use crate::state::{Edit, Frame, StackForm, State};
use crate::value::testing::seeded;
use crate::value::{Secrets, Value};

const GROUP: &str = "okta:group/group:Group";

fn parsed(document: &Value) -> Arc<State> {
    Arc::new(State::parse(format!("{document:#}")).unwrap())
}

fn document(resources: &[(&str, Value)]) -> Value {
    serde_json::from_str(state_of(resources).text()).unwrap()
}

fn restore(copy: &State, patterns: &[&str]) -> Restore {
    let from = Arc::new(OtherState::new("copy".to_owned(), State::parse(copy.text().to_owned()).unwrap(), false));
    Restore { from, patterns: patterns.iter().map(ToString::to_string).collect(), is_lineage_confirmed: false }
}

/// A tenant that has the groups with these numbers, each named for its number.
fn world(here: &Arc<State>, live: &[u32]) -> World {
    World::new(vec![Arc::clone(here)], live.iter().map(|number| live_group(*number, &number.to_string())).collect())
}

fn numbered(number: u32) -> Value {
    group(number, &number.to_string())
}

fn notes(repair: &Repair) -> String {
    repair.notes.iter().map(|note| note.worded(|hint| format!("[{hint:?}]")) + "\n").collect()
}

fn refusal(world: &World, operation: &Restore) -> (String, Option<Hint>) {
    let Err(Refusal(notice)) = planned(world, operation) else { panic!("it was not refused") };
    (notice.text, notice.hint)
}

fn bound(state: &State) -> Vec<(&str, &str)> {
    state.objects().iter().map(|it| (it.address.as_str(), it.id().unwrap().trim_start_matches(['0', 'g']))).collect()
}

#[test]
fn only_what_the_tenant_backs_returns_unless_it_is_named() {
    let copy = state_of(&[
        ("okta_group.gone", numbered(1)),
        ("okta_group.lost", numbered(2)),
        ("okta_group.newer_here", group(3, "old")),
        ("okta_group.newer_there", numbered(4)),
        ("thing.unknown", json!({"id": "x"})),
    ]);
    let here = state_of(&[("okta_group.newer_here", numbered(3)), ("okta_group.newer_there", group(4, "old"))]);
    let world = world(&here, &[2, 3, 4]);
    let (repair, after) = carried_out(&world, &restore(&copy, &[])).unwrap();
    let expected = [
        ("okta_group.lost", numbered(2)),
        ("okta_group.newer_here", numbered(3)),
        ("okta_group.newer_there", numbered(4)),
    ];
    assert_eq!(after.text(), state_of(&expected).text());
    assert!(notes(&repair).contains("Left out: thing.unknown: Not checked"), "{}", notes(&repair));

    let (repair, after) = carried_out(&world, &restore(&copy, &["*"])).unwrap();
    assert_eq!(after.text(), copy.text());
    assert!(notes(&repair).contains("okta_group.gone: the tenant no longer has"), "{}", notes(&repair));
    assert!(notes(&repair).contains("okta_group.newer_here: the tenant agrees with the entry that is replaced"));
}

#[test]
fn a_tenant_that_cannot_be_read_backs_nothing() {
    let (copy, here) = (state_of(&[("okta_group.a", numbered(1))]), state_of(&[]));
    let world = World::new(vec![here], json!({format!("/groups/{}", id("00g", 1)): 403}));
    assert_eq!(refusal(&world, &restore(&copy, &[])).1, Some(Hint::RestoreByName));
    assert_eq!(carried_out(&world, &restore(&copy, &["okta_group.a"])).unwrap().1.text(), copy.text());
}

#[test]
fn an_empty_state_beside_the_wrong_tenant_is_not_called_right() {
    let copy = state_of(&[("okta_group.a", numbered(1)), ("okta_group.b", numbered(2)), ("okta_group.c", numbered(3))]);
    assert!(refusal(&world(&state_of(&[]), &[9]), &restore(&copy, &[])).0.contains("WRONG TENANT"));
}

#[test]
fn no_object_is_bound_twice_but_two_entries_can_swap_theirs() {
    let thing = json!({"id": "bucket"});
    let copy = state_of(&[("okta_group.a", numbered(1)), ("okta_group.b", numbered(2)), ("thing.old", thing.clone())]);
    let moved = state_of(&[("okta_group.b", numbered(2)), ("okta_group.moved", numbered(1)), ("thing.new", thing)]);
    for patterns in [&[][..], &["okta_group.a"], &["thing.old"]] {
        let (text, hint) = refusal(&world(&moved, &[1, 2]), &restore(&copy, patterns));
        assert!(text.contains("already bound") && hint == Some(Hint::MoveInstead), "{text}");
    }
    let swapped = state_of(&[("okta_group.a", numbered(2)), ("okta_group.b", numbered(1))]);
    let after = carried_out(&world(&swapped, &[1, 2]), &restore(&copy, &["okta_group.*"])).unwrap().1;
    assert_eq!(bound(&after), [("okta_group.a", "1"), ("okta_group.b", "2")]);
    assert!(refusal(&world(&swapped, &[1, 2]), &restore(&copy, &["okta_group.a"])).0.contains("okta_group.b"));

    // `b` cannot take its object, so it keeps the one that `a` wants.
    let chained = state_of(&[("okta_group.b", numbered(1)), ("okta_group.c", numbered(2))]);
    assert!(refusal(&world(&chained, &[1, 2]), &restore(&copy, &["okta_group.*"])).0.contains("already bound"));

    let mut elsewhere = document(&[("okta_group.z", numbered(1))]);
    elsewhere["lineage"] = "another".into();
    let both = World::new(vec![state_of(&[]), parsed(&elsewhere)], [live_group(1, "1")].into_iter().collect());
    assert!(refusal(&both, &restore(&copy, &["okta_group.a"])).0.contains("okta_group.z in another state"));
}

#[test]
fn a_replacement_that_an_apply_could_not_store_returns_with_its_deposed_half() {
    let here = state_of(&[("okta_group.a", numbered(1))]);
    let mut copy = document(&[("okta_group.a", numbered(2))]);
    let deposed = json!({"deposed": "00000001", "schema_version": 0, "attributes": numbered(1)});
    copy["resources"][0]["instances"].as_array_mut().unwrap().push(deposed);
    let copy = parsed(&copy);
    let (repair, after) = carried_out(&world(&here, &[1, 2]), &restore(&copy, &[])).unwrap();
    assert_eq!(after.text(), copy.text());
    assert!(notes(&repair).contains("DESTROYS it"));

    let after = carried_out(&world(&here, &[2]), &restore(&copy, &[])).unwrap().1;
    assert_eq!(bound(&after), [("okta_group.a", "2")]);
    let dropped_on_purpose = state_of(&[("okta_group.a", numbered(2))]);
    assert!(planned(&world(&dropped_on_purpose, &[1, 2]), &restore(&copy, &[])).unwrap().edits.is_empty());
}

#[test]
fn another_lineage_waits_for_a_confirmation_and_the_state_keeps_its_own() {
    let mut copy = document(&[("okta_group.a", numbered(1))]);
    copy["lineage"] = "another".into();
    let (world, operation) = (world(&state_of(&[]), &[1]), restore(&parsed(&copy), &[]));
    assert_eq!(refusal(&world, &operation).1, Some(Hint::ConfirmLineage));
    let after = carried_out(&world, &Restore { is_lineage_confirmed: true, ..operation }).unwrap().1;
    assert_eq!((after.lineage(), after.objects().len()), (Some("l"), 1));
}

fn recorded(world: &World, operation: &Restore) -> Result<RepairFile, Refusal> {
    let (state, repair) = (&world.inventory.states()[0], planned(world, operation)?);
    let (mut file, secrets) = (RepairFile::new(state), Secrets::default());
    file.record(state, &repair, (&secrets.mask(String::new()), &secrets.mask(Vec::new())), &secrets)?;
    RepairFile::read(&file.to_bytes())
}

#[test]
fn a_repair_file_replays_a_restore_once_and_refuses_every_kind_of_secret() {
    let here = state_of(&[("okta_group.b", group(2, "old"))]);
    let copy = state_of(&[("okta_group.a", numbered(1)), ("okta_group.b", numbered(2))]);
    let file = recorded(&world(&here, &[1, 2]), &restore(&copy, &[])).unwrap();
    assert_eq!(here.apply(&file.replay_on(&here).unwrap().edits).unwrap().text(), copy.text());
    assert!(file.replay_on(&copy).unwrap().edits.is_empty());
    assert!(file.replay_on(&state_of(&[("okta_group.b", group(2, "changed since"))])).is_err());

    for (field, value) in [
        ("attributes", json!({"id": "1", "password": "hunter22"})),
        ("sensitive_attributes", json!([[{"type": "get_attr", "value": "note"}]])),
        ("private", json!("eyJ0b2tlbiI6Imh1bnRlcjIyIn0=")),
    ] {
        let mut copy = document(&[("thing.a", json!({"id": "1", "note": "hunter22"}))]);
        copy["resources"][0]["instances"][0][field] = value;
        let refusal = recorded(&world(&here, &[]), &restore(&parsed(&copy), &["thing.a"])).err().unwrap().0.text;
        assert!(refusal.contains("never holds") && !refusal.contains("hunter22"), "{field}: {refusal}");
    }
}

fn stack_group(number: u32, more: Value) -> Value {
    stack::resource(GROUP, &number.to_string(), json!({"id": id("00g", number), "name": number.to_string()}), more)
}

fn stack_with_component() -> Value {
    let team =
        json!({"urn": stack::urn("my:x:Team", "t"), "custom": false, "type": "my:x:Team", "parent": stack::ROOT});
    let mut member = stack_group(2, json!({"parent": team["urn"], "dependencies": [stack::urn(GROUP, "1")]}));
    member["urn"] = stack::urn(&format!("my:x:Team${GROUP}"), "2").into();
    member["outputs"]["token"] = stack::sealed("v1:abc");
    let mut export = stack::export(&[stack_group(1, json!({})), team, member, stack_group(3, json!({}))]);
    export["deployment"]["secrets_providers"] = json!({"type": "passphrase", "state": {"salt": "one"}});
    export
}

fn without(export: &Value, positions: &[usize]) -> Value {
    let mut export = export.clone();
    positions.iter().rev().for_each(|at| drop(export["deployment"]["resources"].as_array_mut().unwrap().remove(*at)));
    export
}

#[test]
fn a_stack_gets_its_entries_back_in_place_with_the_components_and_providers_that_they_need() {
    let whole = stack_with_component();
    let copy = parsed(&whole);
    for lost in [&[3, 4][..], &[2, 3, 4], &[1], &[0, 1, 2, 3, 4, 5]] {
        let here = parsed(&without(&whole, lost));
        let after = carried_out(&world(&here, &[1, 2, 3]), &restore(&copy, &[])).unwrap().1;
        assert_eq!(after.text(), copy.text(), "{lost:?}");
    }
    let after = carried_out(&world(&parsed(&without(&whole, &[2, 3, 4])), &[2, 3]), &restore(&copy, &[])).unwrap().1;
    assert_eq!((after.objects().len(), after.problems()), (5, Vec::new()));

    let frame =
        Frame { stack_form: Some(StackForm::Checkpoint("organization/shop/dev".to_owned())), ..Frame::default() };
    let lost = Arc::new(copy.emptied(&frame).unwrap());
    let after = carried_out(&world(&lost, &[1, 2, 3]), &restore(&copy, &[])).unwrap().1;
    assert_eq!(serde_json::from_str::<Value>(after.text()).unwrap()["checkpoint"]["latest"], whole["deployment"]);
}

#[test]
fn a_stack_takes_no_secret_that_it_could_not_decrypt_and_no_urn_of_another() {
    let whole = stack_with_component();
    let mut here = without(&whole, &[3, 4]);
    here["deployment"]["secrets_providers"]["state"]["salt"] = "two".into();
    assert!(refusal(&world(&parsed(&here), &[1, 2, 3]), &restore(&parsed(&whole), &[])).0.contains("another key"));

    here["deployment"].as_object_mut().unwrap().remove("secrets_providers");
    let after = carried_out(&world(&parsed(&here), &[1, 2, 3]), &restore(&parsed(&whole), &[])).unwrap().1;
    assert_eq!(serde_json::from_str::<Value>(after.text()).unwrap(), whole);

    let other = State::parse(whole.to_string().replace("pulumi:dev::", "pulumi:prod::")).unwrap();
    let confirmed = Restore { is_lineage_confirmed: true, ..restore(&other, &[]) };
    assert!(refusal(&world(&parsed(&here), &[1, 2, 3]), &confirmed).0.contains("another stack"));
}

#[test]
fn an_entry_follows_a_provider_that_was_made_again() {
    let copy = parsed(&stack::export(&[stack_group(1, json!({}))]));
    let here = Arc::new(State::parse(format!("{:#}", stack::export(&[])).replace("\"p1\"", "\"p2\"")).unwrap());
    let after = carried_out(&world(&here, &[1]), &restore(&copy, &[])).unwrap().1;
    assert_eq!(after.text(), copy.text().replace("p1\"", "p2\""));
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn what_was_forgotten_returns_byte_for_byte(forgotten in prop::bits::u8::between(0, 6), is_indented: bool) {
        let instance = |key: Value, number: u32| json!({
            "index_key": key, "schema_version": 1, "attributes": {"big": 9_007_199_254_740_993_u64, "id": id("x", number)},
            "sensitive_attributes": [], "private": "AAEC", "dependencies": ["thing.z"], "unknown_field": {"b": 1, "a": 2},
        });
        let resource = |name: &str, instances: Vec<Value>| json!({
            "module": "module.m[\"a b\"]", "mode": "managed", "type": "thing", "name": name,
            "provider": "provider[\"h/n/p\"].eu", "instances": instances,
        });
        let keyed = (0..).zip(["", "a\"b", "é"]).map(|(number, key)| instance(key.into(), number)).collect();
        let counted = (3..6).map(|number| instance(number.into(), number)).collect();
        let whole = json!({"version": 4, "serial": 1, "lineage": "l", "resources": [resource("a", keyed), resource("b", counted)]});
        let copy = State::parse(if is_indented { format!("{whole:#}") } else { whole.to_string() }).unwrap();
        let lost = copy.objects().iter().enumerate().filter(|(at, _)| forgotten >> at & 1 == 1);
        let edits: Vec<Edit> = lost.map(|(_, it)| Edit::Forget { address: it.address.clone() }).collect();
        let here = Arc::new(copy.apply(&edits).unwrap());
        let after = carried_out(&world(&here, &[]), &restore(&copy, &["module.m"])).unwrap().1;
        prop_assert_eq!(after.text(), copy.text());
    }
}
