//! Edits are judged by the exact text that results.

use serde_json::json;

use super::*;
use crate::catalog::{self, Attribute};
use crate::code::testing::{MemoryFiles, project};
use crate::state::terraform::TerraformAddress;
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
    let is_same_block = |other| configuration.block_key(&at(other)) == configuration.block_key(&shared);
    assert_eq!(["module.two.a_b.c", "a_b.c", "module.two.a_b.cd"].map(is_same_block), [true, false, false]);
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

fn generated(address: &str, values: Value) -> NewBlock {
    let address = at(address);
    let known = catalog::find(&address.type_name).unwrap();
    let declaration = known.declaration(&values, catalog::Route::State);
    NewBlock::new(&address, &known.attributes, declaration, None, &known_groups).unwrap()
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
    assert!(generate::is_stated(&status, &json!("ACTIVE")) && !generate::is_stated(&status, &json!("BROKEN")));
}

#[test]
fn a_secret_becomes_a_variable_and_the_block_goes_beside_its_kind() {
    let new = generated(
        "okta_group.new",
        json!({"name": "New", "custom_profile_attributes": json!({"apiKey": MASK}).to_string()}),
    );
    let mut configuration = project(&[("groups.tf", "resource \"okta_group\" \"old\" {}"), ("main.tf", "")]);
    assert_eq!(configuration.add_resource(&new).unwrap().to_string(), "groups.tf:3");
    let [groups, example, variables] = &configuration.edits()[..] else { panic!() };
    assert!(groups.after.ends_with("    apiKey = var.group_new_apikey\n  })\n}\n"), "{}", groups.after);
    let about = "The custom_profile_attributes.apiKey of okta_group.new";
    assert_eq!((&variables.before, variables.path.to_str()), (&None, Some("variables.tf")));
    assert_eq!(
        variables.after,
        format!(
            "variable \"group_new_apikey\" {{\n  description = \"{about}\"\n  type        = string\n  sensitive   = true\n}}\n"
        )
    );
    assert!(variables.diff().contains(about), "a description is no secret");
    assert_eq!(example.path.to_str(), Some(EXAMPLE_FILE));
    assert_eq!(example.after, format!("# {about}\n# group_new_apikey = \"\"\n\n"));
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
