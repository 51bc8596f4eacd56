//! Edits are judged by the exact text that results.

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::catalog::{self, Attribute};
use crate::code::testing::{MemoryFiles, project};
use crate::state::terraform::TerraformAddress;
use crate::value::testing::{any_value, seeded};
use crate::value::{MASK, Value};

pub(super) fn at(address: &str) -> TerraformAddress {
    address.parse().unwrap()
}

pub(super) fn only_edit(configuration: &Configuration) -> String {
    let [edit] = &configuration.edits()[..] else { panic!("{:?}", configuration.edits()) };
    edit.after.clone()
}

/// The file after a change, which must come out the same when it is saved with CRLF and a BOM.
pub(super) fn edited(text: &str, change: impl Fn(&mut Configuration)) -> String {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let [plain, saved_on_windows] = [text.to_owned(), windows(text)].map(|text| {
        let mut configuration = project(&[("main.tf", &text)]);
        change(&mut configuration);
        only_edit(&configuration)
    });
    assert_eq!(saved_on_windows, windows(&plain));
    plain
}

fn ignoring(text: &str, paths: &[&str]) -> String {
    let paths: Vec<String> = paths.iter().map(|path| (*path).to_owned()).collect();
    edited(text, |configuration| assert!(configuration.ignore_changes(&at("a_b.c"), &paths).unwrap()))
}

fn known_groups(_: &Attribute, id: &str) -> Option<String> {
    id.strip_prefix("00g").map(|name| format!("okta_group.{name}.id"))
}

fn group_id(reference: &crate::value::Path) -> Option<Value> {
    let text = reference.to_string();
    let name = text.trim_start_matches("data.").strip_prefix("okta_group.")?.strip_suffix(".id")?;
    Some(format!("00g{name}").into())
}

fn keep(
    configuration: &mut Configuration,
    address: &str,
    name: &str,
    old: &Value,
    new: &Value,
) -> Result<Kept, CodeError> {
    let address = at(address);
    let attribute = catalog::find(&address.type_name).and_then(|found| found.attributes.get(name));
    configuration.keep_value(&address, (name, attribute), (old, new), (&known_groups, &group_id))
}

/// The inside of a block after one of its values is changed.
fn keeping(type_name: &str, body: &str, name: &str, old: Value, new: Value) -> String {
    let (head, address) = (format!("resource \"{type_name}\" \"c\" {{\n"), format!("{type_name}.c"));
    let text = edited(&format!("{head}{body}}}\n"), |it| drop(keep(it, &address, name, &old, &new).unwrap()));
    text.strip_prefix(&head).unwrap().strip_suffix("}\n").unwrap().to_owned()
}

#[test]
fn a_new_lifecycle_block_leaves_comments_escapes_and_heredocs_alone() {
    let body = "# why\nresource \"a_b\" \"c\" { # here\n  x = \"\\u00e9\" // kept\n  y = <<-EOT\n      deep\n  EOT\n";
    assert_eq!(
        ignoring(&format!("{body}}}\n# end"), &["x"]),
        format!("{body}\n  lifecycle {{\n    ignore_changes = [x]\n  }}\n}}\n# end")
    );
}

#[test]
fn ignore_changes_follows_each_layout() {
    let block = |inside: &str| format!("resource \"a_b\" \"c\" {{\n  lifecycle {{{inside}}}\n}}\n");
    for (before, after) in [
        ("\n    ignore_changes = [a]\n  ", "\n    ignore_changes = [a, x]\n  "),
        ("\n    ignore_changes = []\n  ", "\n    ignore_changes = [x]\n  "),
        (" ignore_changes = [a,] ", " ignore_changes = [a, x] "),
        (" ignore_changes = [a /* b */] ", " ignore_changes = [a, /* b */ x] "),
        (
            "\n    ignore_changes = [\n      a # why\n    ]\n  ",
            "\n    ignore_changes = [\n      a, # why\n      x,\n    ]\n  ",
        ),
        (
            "\n    ignore_changes = [\n      # none\n    ]\n  ",
            "\n    ignore_changes = [\n      # none\n      x,\n    ]\n  ",
        ),
        ("\n    prevent_destroy = true\n  ", "\n    prevent_destroy = true\n    ignore_changes  = [x]\n  "),
        (" prevent_destroy = true ", "\n    prevent_destroy = true\n\n    ignore_changes = [x]\n  "),
        ("", "\n    ignore_changes = [x]\n  "),
    ] {
        assert_eq!(ignoring(&block(before), &["x"]), block(after));
    }
    assert_eq!(
        ignoring("resource \"a_b\" \"c\" { x = 1 }\n", &["x"]),
        "resource \"a_b\" \"c\" {\n  x = 1\n\n  lifecycle {\n    ignore_changes = [x]\n  }\n}\n"
    );
}

#[test]
fn what_is_ignored_already_is_not_added() {
    for list in ["all", "[tags]", "[\"tags\"]", "[tags.0]"] {
        let text = format!("resource \"a_b\" \"c\" {{\n  lifecycle {{\n    ignore_changes = {list}\n  }}\n}}\n");
        let mut configuration = project(&[("main.tf", &text)]);
        assert_eq!(configuration.ignore_changes(&at("a_b.c"), &["tags[0].name".to_owned()]), Ok(false), "{list}");
        assert!(configuration.edits().is_empty());
    }
}

#[test]
fn prevent_destroy_lines_up_with_its_neighbour() {
    let block = |inside: &str| format!("resource \"a_b\" \"c\" {{\n  lifecycle {{\n{inside}  }}\n}}\n");
    let protect = |text: &str| edited(text, |it| assert!(it.prevent_destroy(&at("a_b.c")).unwrap()));
    assert_eq!(
        protect(&block("    ignore_changes = [a]\n")),
        block("    ignore_changes  = [a]\n    prevent_destroy = true\n")
    );
    assert_eq!(protect(&block("    prevent_destroy = false # no\n")), block("    prevent_destroy = true # no\n"));
}

#[test]
fn an_override_that_replaces_the_list_is_the_one_edited() {
    let overriding = "resource \"a_b\" \"c\" {\n  lifecycle { ignore_changes = [a] }\n}\n";
    let mut configuration = project(&[("main.tf", "resource \"a_b\" \"c\" {}\n"), ("a_override.tf", overriding)]);
    configuration.ignore_changes(&at("a_b.c"), &["x".to_owned()]).unwrap();
    assert_eq!(only_edit(&configuration), overriding.replace("[a]", "[a, x]"));
}

#[test]
fn modules_are_followed_and_downloaded_ones_are_never_edited() {
    let calls = "module \"one\" { source = \"./team\" }\nmodule \"two\" { source = \"./x/../team/\" }\n\
                 module \"far\" { source = \"acme/far/okta\" }\nmodule \"new\" { source = \"acme/new/okta\" }\n";
    let block = "\nresource \"a_b\" \"c\" {}\n";
    let mut configuration = project(&[
        ("main.tf", calls),
        ("team/main.tf", block),
        (".terraform/modules/far/main.tf", "module \"near\" { source = \"./near\" }\n"),
        (".terraform/modules/far/near/main.tf", block),
    ]);
    let shared = at("module.one[\"x\"].a_b.c[0]");
    assert_eq!(configuration.place_of(&shared).unwrap().to_string(), "team/main.tf:2");
    let others =
        ["module.one[\"x\"].a_b.c[0]", "module.one[\"x\"].a_b.c[1]", "module.two.a_b.c", "a_b.c", "module.two.a_b.cd"];
    assert_eq!(configuration.sharing(&shared, others), others[1..3]);
    assert!(matches!(
        configuration.prevent_destroy(&at("module.far.module.near.a_b.c")),
        Err(CodeError::Downloaded(_))
    ));
    assert!(matches!(configuration.prevent_destroy(&at("module.new.a_b.c")), Err(CodeError::NotInstalled(_))));
    assert!(matches!(configuration.prevent_destroy(&at("module.none.a_b.c")), Err(CodeError::NoModule(_))));
    assert!(configuration.edits().is_empty());
}

#[test]
fn a_block_is_called_absent_only_when_every_file_was_read() {
    let json = r#"{"resource": {"a_b": {"generated": {}}}}"#;
    let mut configuration = project(&[("main.tf", ""), ("made.tf.json", json)]);
    assert_eq!(configuration.place_of(&at("a_b.c")), Err(CodeError::NotDeclared("a_b.c".to_owned())));
    assert!(configuration.place_of(&at("a_b.generated")).is_ok());
    assert!(matches!(configuration.prevent_destroy(&at("a_b.generated")), Err(CodeError::Json(_))));
    let broken = project(&[("main.tf", "\nresource \"a_b\" \"c\" {{")]).place_of(&at("a_b.c")).unwrap_err();
    assert!(broken.to_string().starts_with("main.tf:2 cannot be read"), "{broken}");
}

#[test]
fn provider_blocks_give_their_literals_by_alias() {
    let text = "provider \"okta\" {\n  org_name = \"acme\"\n  api_token = var.token\n  max_retries = 3\n\
                scopes = [\"a\", \"b\"]\n  hosts { api = \"x\" }\n}\n\
                provider \"okta\" {\n  alias = \"eu\"\n  org_name = \"acme-eu\"\n  base_url = \"okta.com\"\n}\n";
    let overriding = "provider \"okta\" {\n  alias = \"eu\"\n  org_name = var.org\n}\n";
    let pairs =
        |pairs: &[(&str, &str)]| pairs.iter().map(|(key, value)| ((*key).to_owned(), (*value).to_owned())).collect();
    assert_eq!(
        provider_arguments(&MemoryFiles::of(&[("main.tf", text), ("override.tf", overriding)]), false),
        [
            (
                "okta".to_owned(),
                None,
                pairs(&[("org_name", "acme"), ("max_retries", "3"), ("scopes", "a,b"), ("hosts.api", "x")])
            ),
            ("okta".to_owned(), Some("eu".to_owned()), pairs(&[("base_url", "okta.com")])),
        ]
    );
}

#[test]
fn old_ids_are_found_as_whole_words() {
    let text = "locals {\n  a = \"isMember(00g1abcdefgh234567)\"\n  b = \"00g1abcdefgh2345678\"\n  sso = \"sso\"\n  c = \"an sso\"\n}\n";
    let configuration = project(&[("main.tf", text), ("prod.tfvars", "group = \"00g1abcdefgh234567\"")]);
    let found = configuration.mentions(&["00g1abcdefgh234567", "sso"]);
    let places: Vec<Vec<String>> = found.iter().map(|places| places.iter().map(Place::to_string).collect()).collect();
    assert_eq!(places, [vec!["main.tf:2", "prod.tfvars:1"], vec!["main.tf:4"]]);
}

#[test]
fn a_literal_is_changed_added_or_removed() {
    let body = "  name = \"Ops\" # team\n";
    assert_eq!(
        keeping("okta_group", body, "name", json!("Ops"), json!("${x} \"y\"")),
        "  name = \"$${x} \\\"y\\\"\" # team\n"
    );
    assert_eq!(
        keeping("okta_group", body, "description", json!(null), json!("New")),
        "  name        = \"Ops\" # team\n  description = \"New\"\n"
    );
    assert_eq!(keeping("okta_group", "  description = \"Old\"\n", "description", json!("Old"), json!(null)), "");
}

#[test]
fn a_block_is_lined_up_again_only_if_it_was_before() {
    let (old, new) = (json!("Ops"), json!("Operations"));
    assert_eq!(
        keeping("a_b", "  name = \"Ops\" # one\n  n    = 1     # two\n", "name", old.clone(), new.clone()),
        "  name = \"Operations\" # one\n  n    = 1            # two\n"
    );
    assert_eq!(keeping("a_b", "  name = \"Ops\"\n  n    = 1\n", "name", old.clone(), json!(null)), "  n = 1\n");
    assert_eq!(keeping("a_b", "  name = \"Ops\"\n  n=1\n", "name", old, new), "  name = \"Operations\"\n  n=1\n");
}

#[test]
fn only_the_members_that_differ_are_touched() {
    let json = "  custom_profile_attributes = jsonencode({\n    cost = var.cost # billing\n    tier = 1\n    old  = true\n  })\n";
    let (old, new) = (json!(r#"{"cost":"7","old":true,"tier":1}"#), json!(r#"{"cost":"7","tier":2,"zone":"a"}"#));
    assert_eq!(
        keeping("okta_group", json, "custom_profile_attributes", old, new),
        "  custom_profile_attributes = jsonencode({\n    cost = var.cost # billing\n    tier = 2\n    zone = \"a\"\n  })\n"
    );
    let set = "  group_assignments = [\n    okta_group.b.id, # second\n    data.okta_group.a.id,\n  ]\n";
    assert_eq!(
        keeping("okta_group_rule", set, "group_assignments", json!(["00ga", "00gb"]), json!(["00gb", "00gc"])),
        "  group_assignments = [\n    okta_group.b.id, # second\n    okta_group.c.id,\n  ]\n"
    );
}

#[test]
fn blocks_are_paired_by_their_key() {
    let block = |id: &str, priority: u8| {
        format!("\n  group {{\n    id       = okta_group.{id}.id\n    priority = {priority}\n  }}\n")
    };
    let group = |id: &str, priority: u8| json!({"id": format!("00g{id}"), "priority": priority, "profile": "{}"});
    let (old, new) = (json!([group("a", 1), group("b", 2)]), json!([group("b", 5), group("c", 6)]));
    assert_eq!(
        keeping(
            "okta_app_group_assignments",
            &format!("  app_id = \"x\"\n{}{}", block("b", 2), block("a", 1)),
            "group",
            old,
            new
        ),
        format!("  app_id = \"x\"\n{}{}", block("b", 5), block("c", 6))
    );
}

#[test]
fn an_expression_a_dynamic_block_or_a_secret_is_reported_with_its_line() {
    let text = "\nresource \"a_b\" \"c\" {\n  name = \"x-${var.y}\"\n  dynamic \"group\" {}\n  key = \"old\"\n}\n";
    let mut configuration = project(&[("main.tf", text)]);
    let mut refusal =
        |name, new| keep(&mut configuration, "a_b.c", name, &json!("old"), &json!(new)).unwrap_err().to_string();
    assert!(refusal("name", "new").starts_with("main.tf:3: `name` is an expression"));
    assert!(refusal("group", "new").starts_with("main.tf:4: `group` comes from a `dynamic` block"));
    assert!(refusal("key", MASK).starts_with("main.tf:5: `key` holds a secret"));
    assert!(configuration.edits().is_empty());
}

fn generated(address: &str, values: Value) -> NewBlock {
    let address = at(address);
    NewBlock::new(&address, &catalog::find(&address.type_name).unwrap().attributes, &values, None, &known_groups)
        .unwrap()
}

#[test]
fn a_generated_block_has_references_and_no_computed_or_default_values() {
    let values = json!({"id": "0pr1", "name": "${evil}", "expression_type": "urn:okta:expression:1.0", "users_excluded": [],
        "expression_value": "isMemberOfGroup(\"00gops\")", "group_assignments": ["00gdev", "other"]});
    let text = generated("okta_group_rule.sync[\"a\"]", values).text();
    for line in [
        "resource \"okta_group_rule\" \"sync\" {\n  for_each = toset([\"a\"])\n\n",
        "  name              = \"$${evil}\"\n",
        "  expression_value  = \"isMemberOfGroup(\\\"${okta_group.ops.id}\\\")\"\n",
        "  group_assignments = [okta_group.dev.id, \"other\"]\n",
    ] {
        assert!(text.contains(line), "{text}");
    }
    assert_eq!(text.lines().count(), 7, "{text}");
}

#[test]
fn a_value_that_only_the_service_sets_is_never_written() {
    let mut status = Attribute::default();
    status.service_only.push(json!("BROKEN"));
    let mut configuration = project(&[("main.tf", "resource \"a_b\" \"c\" {}\n")]);
    let sides = (&json!("ACTIVE"), &json!("BROKEN"));
    let kept = configuration.keep_value(&at("a_b.c"), ("status", Some(&status)), sides, (&known_groups, &group_id));
    assert!(kept.unwrap_err().to_string().contains("only the service") && !generate::is_stated(&status, sides.1));
}

#[test]
fn a_secret_becomes_a_variable_and_the_block_goes_beside_its_kind() {
    let new = generated(
        "okta_group.new",
        json!({"name": "New", "custom_profile_attributes": json!({"apiKey": MASK}).to_string()}),
    );
    let mut configuration = project(&[("groups.tf", "resource \"okta_group\" \"old\" {}"), ("main.tf", "")]);
    assert_eq!(configuration.add_resource(&new).unwrap().to_string(), "groups.tf:3");
    let [groups, variables] = &configuration.edits()[..] else { panic!() };
    assert!(
        groups.after.ends_with("    apiKey = var.new_custom_profile_attributes_apikey\n  })\n}\n"),
        "{}",
        groups.after
    );
    assert_eq!(variables.before, None);
    assert_eq!(variables.after, "variable \"new_custom_profile_attributes_apikey\" {\n  sensitive = true\n}\n");
    assert!(configuration.add_resource(&new).unwrap_err().to_string().contains("already declares"));
}

#[test]
fn refactoring_blocks_quote_their_keys_and_never_destroy() {
    let keyed = at("module.m[\"${a}\"].a_b.c[0]");
    assert_eq!(
        import_block(&keyed, "x/${y}"),
        "import {\n  to = module.m[\"$${a}\"].a_b.c[0]\n  id = \"x/$${y}\"\n}\n"
    );
    assert_eq!(moved_block(&at("a_b.c"), &at("a_b.d")), "moved {\n  from = a_b.c\n  to   = a_b.d\n}\n");
    assert_eq!(
        removed_block(&keyed),
        "removed {\n  from = module.m.a_b.c\n\n  lifecycle {\n    destroy = false\n  }\n}\n"
    );
}

#[test]
fn a_preview_hides_the_secrets_around_an_edit() {
    let text = "resource \"a_b\" \"c\" {\r\n  client_secret = \"hunter2\"\r\n  note = \"\u{202e}\"\r\n}\r\n";
    let mut configuration = project(&[("main.tf", text)]);
    configuration.prevent_destroy(&at("a_b.c")).unwrap();
    assert_eq!(
        configuration.edits()[0].diff(),
        "--- main.tf\n+++ main.tf\n@@ -2,3 +2,7 @@\n   client_secret = (secret)\n   note = \"\\u202e\"\n\
         +\n+  lifecycle {\n+    prevent_destroy = true\n+  }\n }\n"
    );
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn an_edited_argument_reads_back_as_the_new_value(old in any_value(), new in any_value()) {
        let wrapped = |value: &Value| crate::value::encode_embedded(json!({"v": value}));
        let (name, address) = ("custom_profile_attributes", "okta_group.c");
        let mut configuration = project(&[("main.tf", &generated(address, json!({name: wrapped(&json!([old]))})).text())]);
        keep(&mut configuration, address, name, &wrapped(&json!([old])), &wrapped(&json!([new]))).unwrap();
        let block = configuration.deciding_block(&at(address), |_| true).unwrap().block;
        prop_assert_eq!(literal::literal(&block.body.get_attribute(name).unwrap().value), Some(wrapped(&json!([new]))));
    }
}
