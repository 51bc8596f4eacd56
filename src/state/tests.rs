//! What holds for both formats: batches of edits, and selection.

use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;

use super::pulumi::StackEdit;
use super::pulumi::testing::{ROOT, export, resource, state_of, urn};
use super::{Address, Edit, EditError, NewResource, Provider, State};
use crate::value::testing::seeded;
use crate::value::{SIGNATURE_KEY, Value};

const THING: &str = "okta:index/thing:Thing";
const TERRAFORM_PROVIDER: &str = "provider[\"registry.terraform.io/okta/okta\"]";

fn terraform_document(resources: Vec<Value>) -> Value {
    json!({"version": 4, "serial": 1, "lineage": "l", "outputs": {"o": {"value": "x", "type": "string"}}, "resources": resources})
}

fn terraform_resource(module: &str, name: &str, instances: Vec<Value>) -> Value {
    json!({"module": module, "mode": "managed", "type": "thing", "name": name, "provider": TERRAFORM_PROVIDER, "instances": instances})
}

fn instance(key: Value, dependencies: &[&str]) -> Value {
    json!({"index_key": key, "status": "tainted", "schema_version": 0, "attributes": {"id": "1", "v": null}, "dependencies": dependencies})
}

fn terraform_resources() -> Vec<Value> {
    let mut deposed = instance(1.into(), &["thing.d"]);
    deposed["deposed"] = "00000001".into();
    vec![
        terraform_resource(
            "",
            "a",
            vec![instance(0.into(), &[]), instance(1.into(), &[]), deposed, instance("k".into(), &[])],
        ),
        terraform_resource(
            "",
            "b",
            vec![instance(0.into(), &["thing.a"]), instance(1.into(), &["thing.a", "thing.c"])],
        ),
        terraform_resource("", "c", vec![]),
        terraform_resource("", "d", vec![instance(Value::Null, &["thing.b", "thing.a"])]),
        terraform_resource("module.m[0]", "a", vec![instance(0.into(), &["thing.d"])]),
    ]
}

fn terraform_addresses() -> Vec<Address> {
    let resources = ["thing.a", "thing.b", "thing.c", "thing.d", "thing.e", "module.m[0].thing.a"];
    resources.iter().flat_map(|name| ["", "[0]", "[1]", "[\"k\"]"].map(|key| format!("{name}{key}").into())).collect()
}

fn reference(to: &str) -> Value {
    json!({ SIGNATURE_KEY: "5cf8f73096256a8f31e491e813e4eb8e", "urn": to, "id": "1" })
}

fn component(types: &str, name: &str, parent: &str, dependencies: &[&str]) -> Value {
    json!({"urn": urn(types, name), "type": types.rsplit('$').next(), "parent": parent, "dependencies": dependencies})
}

fn stack_entries() -> Vec<Value> {
    let (a, b, c) = (urn(THING, "a"), urn(THING, "b"), urn(THING, "c"));
    let thing = |name, more| resource(THING, name, json!({"id": "1", "v": reference(&a)}), more);
    vec![
        thing("a", json!({"taint": true, "inputs": {"v": reference(&a)}})),
        thing("a", json!({"delete": true})),
        thing("b", json!({"dependencies": [a], "propertyDependencies": {"v": [a], "w": null}})),
        thing("c", json!({"taint": true})),
        component("my:x:Team", "t", ROOT, &[&c]),
        resource(
            &format!("my:x:Team${THING}"),
            "d",
            json!({"id": "1"}),
            json!({"parent": urn("my:x:Team", "t"), "deletedWith": b}),
        ),
        component("my:x:Org", "o", ROOT, &[]),
    ]
}

fn stack_addresses() -> Vec<Address> {
    let parents = ["", "my:x:Team$", "my:x:Org$"];
    let things =
        parents.iter().flat_map(|parent| ["a", "b", "c", "d"].map(|name| urn(&format!("{parent}{THING}"), name)));
    let components =
        [urn("my:x:Team", "t"), urn("my:x:Org$my:x:Team", "t"), urn("my:x:Org", "o"), urn("my:x:Org", "p")];
    things.chain(components).map(Address::from).collect()
}

fn insert(address: &Address, provider: Arc<Provider>, refers_to: &Address) -> Edit {
    Edit::Insert(Box::new(NewResource {
        address: address.clone(),
        provider,
        schema_version: 0,
        attributes: json!({"id": "new", "v": reference(refers_to)}),
        configured: vec!["v".to_owned()],
        secret_paths: Vec::new(),
        read_only_paths: Vec::new(),
        references: vec![("v".to_owned(), refers_to.clone())],
    }))
}

type Choice = (u8, prop::sample::Index, prop::sample::Index);

/// An edit of a resource that the state has. Whether it is allowed is left to chance.
fn random_edit(state: &State, addresses: &[Address], (kind, first, second): &Choice) -> Option<Edit> {
    let stored: Vec<&Address> = addresses.iter().filter(|address| state.get(address).is_some()).collect();
    let (address, other) = ((*stored.get(first.index(stored.len().max(1)))?).clone(), second.get(addresses));
    let set = |attribute: &str, value| Edit::Set { address: address.clone(), attribute: attribute.to_owned(), value };
    Some(match kind {
        0 => set("id", format!("id{}", second.index(9)).into()),
        1 => set("v", second.get(&[json!(null), json!({"b": 1, "a": 2}), json!({"a": [1], "b": 1})]).clone()),
        2 => set("v", json!([reference(other)])),
        3 => Edit::Untaint { address },
        4 | 5 => Edit::Forget { address },
        6 | 7 => insert(other, state.provider_for(other, "okta", "okta/okta").ok()?, &address),
        8 => Edit::SetOutput { name: "o".to_owned(), value: reference(&address) },
        9 => Edit::Stack(StackEdit::Unprotect { address }),
        10 => Edit::Stack(StackEdit::Mend),
        _ => Edit::Move { from: address, to: other.clone() },
    })
}

/// Applies the edits that succeed one at a time, and then all of them in one batch.
fn check_batch(
    document: &Value,
    indented: bool,
    addresses: &[Address],
    choices: &[Choice],
) -> Result<(), TestCaseError> {
    let text = if indented { format!("{document:#}") } else { document.to_string() };
    let original = State::parse(text.clone()).unwrap();
    let (mut state, mut edits, mut refused) = (State::parse(text).unwrap(), Vec::new(), None);
    for choice in choices {
        let Some(edit) = random_edit(&state, addresses, choice) else { continue };
        match state.apply(std::slice::from_ref(&edit)) {
            Ok(next) => {
                state = next;
                edits.push(edit);
            }
            Err(error) => refused = Some(([&edits[..], &[edit]].concat(), error)),
        }
    }
    let batched = original.apply(&edits).unwrap();
    prop_assert_eq!(batched.text(), state.text(), "{:?}", edits);
    if let Some((edits, alone)) = refused {
        let in_batch = original.apply(&edits).unwrap_err();
        prop_assert_eq!((in_batch.index, in_batch.to_string()), (Some(edits.len() - 1), alone.to_string()));
    }
    Ok(())
}

fn choices() -> impl Strategy<Value = Vec<Choice>> {
    prop::collection::vec((0..20u8, any::<prop::sample::Index>(), any::<prop::sample::Index>()), 0..40)
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_terraform_batch_gives_the_same_bytes_as_single_edits(
        shuffled in prop::option::of(Just(terraform_resources()).prop_shuffle()),
        indented: bool,
        choices in choices(),
    ) {
        let document = terraform_document(shuffled.unwrap_or_else(terraform_resources));
        check_batch(&document, indented, &terraform_addresses(), &choices)?;
    }

    #[test]
    fn a_pulumi_batch_gives_the_same_bytes_as_single_edits(indented: bool, choices in choices()) {
        check_batch(&export(&stack_entries()), indented, &stack_addresses(), &choices)?;
    }

    #[test]
    fn a_sorted_terraform_state_stays_sorted(choices in choices()) {
        let mut state = state_of(&terraform_document(terraform_resources()));
        for choice in &choices {
            let edits: Vec<Edit> = random_edit(&state, &terraform_addresses(), choice).into_iter().collect();
            state = state.apply(&edits).unwrap_or(state);
        }
        let addresses = state.objects().iter().map(|object| object.address.terraform().unwrap());
        prop_assert!(addresses.map(|it| (it.module_text(), &it.name, &it.key)).is_sorted());
    }
}

#[test]
fn dependents_follow_each_instance_and_leave_the_old_block_with_the_last() {
    let state = state_of(&terraform_document(terraform_resources()));
    let moves = state.moves("thing.a", "thing.e").unwrap().into_iter().map(|(from, to)| Edit::Move { from, to });
    let moves: Vec<Edit> = moves.collect();
    let after = |edits| state.apply(edits).unwrap().get("thing.d").unwrap().dependencies().to_vec();
    assert_eq!(after(&moves[..2]), ["thing.a", "thing.b", "thing.e"]);
    assert_eq!(after(&moves), ["thing.b", "thing.e"]);
}

#[test]
fn an_insert_inherits_the_dependencies_of_an_earlier_insert() {
    let state = state_of(&terraform_document(terraform_resources()));
    let provider = || Arc::clone(&state.providers()[0]);
    let (d, x, y) = ("thing.d".into(), "thing.x".into(), "thing.y".into());
    let after = state.apply(&[insert(&x, provider(), &d), insert(&y, provider(), &x)]).unwrap();
    assert_eq!(after.get(&y).unwrap().dependencies(), ["thing.a", "thing.b", "thing.d", "thing.x"]);
}

#[test]
fn a_new_parent_is_moved_up_together_with_what_it_needs() {
    let state = state_of(&export(&stack_entries()));
    let to = urn(&format!("my:x:Team${THING}"), "b");
    let after = state.apply(&[Edit::Move { from: urn(THING, "b").into(), to: to.into() }]).unwrap();
    let names: Vec<&str> = after.objects()[2..].iter().filter_map(|it| it.address.rsplit("::").next()).collect();
    assert_eq!((names, after.problems()), (vec!["a", "a", "c", "t", "b", "d", "o"], Vec::new()));
}

#[test]
fn a_forget_that_leaves_dependents_is_named_by_its_index() {
    let untaint = Edit::Untaint { address: urn(THING, "c").into() };
    let edits = [untaint.clone(), Edit::Forget { address: urn(THING, "a").into() }, untaint];
    assert_eq!(state_of(&export(&stack_entries())).apply(&edits).unwrap_err().index, Some(1));
}

fn selected(state: &State, pattern: &str) -> (Vec<String>, bool) {
    let selection = state.select(pattern).unwrap();
    (selection.resources.iter().map(|resource| resource.address.to_string()).collect(), selection.is_exact)
}

#[test]
fn a_pattern_selects_an_address_a_glob_a_resource_or_a_module() {
    let single = |module| terraform_resource(module, "x", vec![instance(Value::Null, &[])]);
    let keyed = |name, keys: &[Value]| {
        terraform_resource("", name, keys.iter().map(|key| instance(key.clone(), &[])).collect())
    };
    let state = state_of(&terraform_document(vec![
        keyed("a", &[json!("*"), json!("?"), json!("é")]),
        keyed("ab", &[json!(2), json!(10)]),
        single("module.a[0]"),
        single("module.a[1].module.b"),
        single("module.ab"),
    ]));
    let (in_a, in_b) = ("module.a[0].thing.x", "module.a[1].module.b.thing.x");
    for (pattern, expected, is_exact) in [
        ("thing.a[\"*\"]", &["thing.a[\"*\"]"][..], true),
        ("thing.a[\"\\u00e9\"]", &["thing.a[\"é\"]"], true),
        ("thing.a[\"?*", &["thing.a[\"?\"]"], false),
        ("thing.a", &["thing.a[\"*\"]", "thing.a[\"?\"]", "thing.a[\"é\"]"], false),
        ("thing.ab", &["thing.ab[2]", "thing.ab[10]"], false),
        ("thing.*[1*]", &["thing.ab[10]"], false),
        ("module.a", &[in_a, in_b], false),
        ("module.a[1]", &[in_b], false),
        ("module.a[*].thing.x", &[in_a], false),
        ("module.ab", &["module.ab.thing.x"], false),
    ] {
        assert_eq!(
            selected(&state, pattern),
            (expected.iter().map(ToString::to_string).collect(), is_exact),
            "{pattern}"
        );
    }
    for (pattern, expected) in
        [("thnig.ab*", "thing.ab[2]"), ("modlue.ab", "module.ab.thing.x"), ("thing.ab[3]", "thing.ab[2]")]
    {
        let Err(EditError::NoSuchAddress { nearest, .. }) = state.select(pattern) else { panic!("{pattern}") };
        assert_eq!(nearest.as_deref(), Some(expected));
    }
}

#[test]
fn a_component_selects_its_descendants_and_the_root_only_itself() {
    let state = state_of(&export(&stack_entries()));
    let (team, member) = (urn("my:x:Team", "t"), urn(&format!("my:x:Team${THING}"), "d"));
    assert_eq!(selected(&state, &team), (vec![team.clone(), member.clone()], false));
    assert_eq!(selected(&state, "*Team$*"), (vec![member], false));
    for exact in [ROOT.to_owned(), urn("my:x:Org", "o"), urn(THING, "a")] {
        assert_eq!(selected(&state, &exact), (vec![exact.clone()], true));
    }
}
