use serde_json::json;

use super::*;
use crate::code::eval::testing::files;
use crate::code::eval::{Settings, evaluate};
use crate::value::Value;

const OKTA: &str = r#"provider["registry.terraform.io/okta/okta"]"#;
const REQUIRED: &str = "terraform {\n required_providers {\n okta = { source = \"okta/okta\", configuration_aliases = [okta.us] }\n }\n}\n";
const GROUP: &str = "resource \"okta_group\" \"a\" {}\n";

#[derive(Default)]
struct Case<'c> {
    code: &'c [(&'c str, &'c str)],
    locked: &'c [&'c str],
    /// The installed provider's resource schemas.
    schemas: Option<Value>,
}

fn entry(type_name: &str, provider: &str, instances: Value) -> Value {
    json!({"mode": "managed", "type": type_name, "name": "a", "provider": provider, "instances": instances})
}

fn group(provider: &str) -> Value {
    entry("okta_group", provider, json!([{"attributes": {"id": "00g1"}}]))
}

fn from(source: &str) -> Value {
    group(&format!("provider[\"{source}\"]"))
}

impl Case<'_> {
    fn flaws(&self, resource: Value) -> Vec<Flaw> {
        let state = State::parse(json!({"version": 4, "resources": [resource]}).to_string()).unwrap();
        let evaluation = evaluate(&files(self.code), &Settings::default(), &state, None);
        let installed =
            |types| json!({"provider_schemas": {"registry.terraform.io/okta/okta": {"resource_schemas": types}}});
        let schemas = self.schemas.as_ref().map(|types| serde_json::from_str(&installed(types).to_string()).unwrap());
        let locked: Vec<String> = self.locked.iter().map(ToString::to_string).collect();
        let installation = Installation {
            evaluation: Some(&evaluation),
            has_generated_code: false,
            locked: &locked,
            schemas: schemas.as_ref(),
        };
        broken_entries(&state, installation).into_iter().map(|entry| entry.flaw).collect()
    }

    /// The configurations that could replace a lost one.
    fn remaining(&self, resource: Value) -> Option<Vec<String>> {
        match &self.flaws(resource)[..] {
            [] => None,
            [Flaw::ProviderGone { remaining, .. }] => Some(remaining.iter().map(|it| it.reference.clone()).collect()),
            other => panic!("{other:?}"),
        }
    }

    fn new_source(&self, resource: Value) -> Option<String> {
        match &self.flaws(resource)[..] {
            [] => None,
            [Flaw::SourceChanged { new: Some(new), .. }] => Some(new.reference.clone()),
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn a_lost_provider_configuration_matters_only_where_no_block_declares_the_resource() {
    let (eu, in_module) = (format!("{OKTA}.eu"), format!("module.m.{OKTA}"));
    let with = |code: &str, provider: &str| {
        let main = format!("{REQUIRED}{code}");
        Case { code: &[("main.tf", &main), ("m/main.tf", "")], ..Case::default() }.remaining(group(provider))
    };
    assert_eq!(with("", &eu), Some(vec![OKTA.to_owned()]));
    assert_eq!(with("", &in_module), Some(vec![OKTA.to_owned()]));
    assert_eq!(with("module \"m\" { source = \"./m\" }", &in_module), Some(vec![OKTA.to_owned()]));
    let two = "provider \"okta\" {}\nprovider \"okta\" { alias = \"us\" }\n";
    assert_eq!(with(two, &eu), Some(vec![OKTA.to_owned(), format!("{OKTA}.us")]));
    for (code, provider) in [
        ("", OKTA),
        (GROUP, &eu),
        ("resource \"okta_group\" \"a\" { count = 0 }", &eu),
        ("resource \"okta_group\" \"b\" {}\nmoved {\n from = okta_group.a\n to = okta_group.b\n}\n", &eu),
        ("provider \"okta\" { alias = \"eu\" }", &eu),
        ("module \"m\" { source = \"acme/m/okta\" }", &in_module),
    ] {
        assert_eq!(with(code, provider), None, "{code}");
    }
    assert_eq!(Case::default().remaining(group(&eu)), None);
}

#[test]
fn a_source_has_changed_only_if_neither_the_code_nor_the_lock_file_has_the_stored_one() {
    let main = format!("{REQUIRED}{GROUP}");
    let locking = |locked| Case { code: &[], locked, schemas: None };
    let new_source = |locked, resource| Case { code: &[("main.tf", &main)], ..locking(locked) }.new_source(resource);
    let (old, new) = ("registry.terraform.io/oktadeveloper/okta", "registry.terraform.io/okta/okta");
    let (on_opentofu, both) = ("registry.opentofu.org/okta/okta", [old, new]);
    assert_eq!(new_source(&[], from(old)).as_deref(), Some(OKTA));
    assert_eq!(new_source(&both[1..], group("provider.okta.eu")), Some(format!("{OKTA}.eu")));
    assert_eq!(new_source(&both[1..], from(on_opentofu)).as_deref(), Some(OKTA));
    assert_eq!(new_source(&both, from(old)), None);
    assert_eq!(new_source(&["registry.opentofu.org/okta/okta"], from(new)), None);
    assert_eq!(new_source(&[], from(on_opentofu)), None);
    assert_eq!(new_source(&[], from("registry.terraform.io/Okta/okta")), None);
    assert_eq!(Case { code: &[("main.tf", GROUP)], ..Case::default() }.new_source(from(old)), None);
    let json = r#"{"terraform": {"required_providers": {"okta": {"source": "okta/okta"}}}, "resource": {"okta_group": {"a": {}}}}"#;
    assert_eq!(
        Case { code: &[("main.tf.json", json)], ..Case::default() }.new_source(from(old)).as_deref(),
        Some(OKTA)
    );
}

#[test]
fn a_namesake_is_never_taken_for_the_same_provider() {
    let main =
        "terraform {\n required_providers {\n pingfederate = { source = \"pingidentity/pingfederate\" }\n }\n}\n";
    let stored = r#"provider["registry.terraform.io/iwarapter/pingfederate"]"#;
    let resource = entry("pingfederate_oauth_client", stored, json!([{"attributes": {}}]));
    let flaws = Case { code: &[("main.tf", main)], ..Case::default() }.flaws(resource);
    assert!(matches!(flaws[..], [Flaw::SourceChanged { new: None, .. }]), "{flaws:?}");
}

#[test]
fn an_entry_is_held_against_the_schema_of_its_own_version_or_an_older_one() {
    let rule = json!({"nesting_mode": "list", "block": {"attributes": {"name": {"type": "string"}}}});
    let block = json!({"attributes": {"id": {"type": "string"}, "tags": {"type": ["map", "string"]}}, "block_types": {"rule": rule}});
    let case = Case { schemas: Some(json!({"okta_group": {"version": 1, "block": block}})), ..Case::default() };
    let flaws = |version: u8, attributes: &Value| {
        case.flaws(entry("okta_group", OKTA, json!([{"schema_version": version, "attributes": attributes}])))
    };
    let stored = json!({"id": "1", "gone": null, "tags": {"any": "x"}, "rule": [{"name": "n", "old": 1}]});
    let unknown: Vec<Path> = ["gone", "rule[0].old"].map(|path| path.parse().unwrap()).into();
    assert_eq!(flaws(0, &stored), []);
    assert_eq!(flaws(1, &stored), [Flaw::UnknownAttributes(unknown.clone())]);
    assert_eq!(flaws(2, &stored), [Flaw::NewerSchema { stored: 2, installed: 1, unknown: Some(unknown) }]);
    assert_eq!(flaws(2, &json!({"tags": ["x"]})), [Flaw::NewerSchema { stored: 2, installed: 1, unknown: None }]);
    assert_eq!(case.flaws(entry("okta_novelty", OKTA, json!([{"attributes": {}}]))), [Flaw::UnknownType]);
}

#[test]
fn a_deposed_entry_is_a_twin_only_if_all_that_finds_the_object_is_equal() {
    let flaws = |type_name, current: Value, deposed: Value| {
        let instances = json!([{"attributes": current}, {"deposed": "00000001", "attributes": deposed}]);
        Case::default().flaws(entry(type_name, OKTA, instances))
    };
    let assignment = |app: &str| json!({"id": "00g1", "group_id": "00g1", "app_id": app});
    assert_eq!(flaws("okta_app_group_assignment", assignment("0oa1"), assignment("0oa1")), [Flaw::DeposedTwin]);
    assert_eq!(flaws("okta_app_group_assignment", assignment("0oa1"), assignment("0oa2")), []);
    assert_eq!(flaws("other_thing", json!({"id": "x"}), json!({"id": "x"})), [Flaw::DeposedTwin]);
    assert_eq!(flaws("other_thing", json!({"id": null}), json!({"id": null})), []);
}

#[test]
fn a_type_counts_as_renamed_once_the_code_or_the_provider_has_left_the_old_name() {
    let stored = || entry("okta_user_schema", OKTA, json!([{"attributes": {"id": "desk"}}]));
    let (old, new) = ("resource \"okta_user_schema\" \"a\" {}", "resource \"okta_user_schema_property\" \"a\" {}");
    let renamed = [Flaw::RenamedType("okta_user_schema_property")];
    assert_eq!(Case { code: &[("main.tf", new)], ..Case::default() }.flaws(stored()), renamed);
    assert_eq!(Case { code: &[("main.tf", old)], ..Case::default() }.flaws(stored()), []);
    let schemas = Some(json!({"okta_user_schema_property": {"block": {"attributes": {"id": {"type": "string"}}}}}));
    assert_eq!(Case { code: &[("main.tf", old)], locked: &[], schemas }.flaws(stored()), renamed);
}
