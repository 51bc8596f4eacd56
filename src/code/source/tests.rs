//! Edits at the source, judged by the exact text that results.

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::code::eval::testing::state_of;
use crate::code::eval::{VariableArgument, evaluate};
use crate::code::hcl::Configuration;
use crate::code::testing::project;
use crate::state::terraform::TerraformAddress;
use crate::value::MASK;
use crate::value::testing::{any_value, seeded};

const A: &str = "okta_group.it[\"a\"]";

/// The ID `00gNAME` belongs to `okta_group.NAME` in the root module.
fn referrer(_: &Address, module: &[ModuleStep], _: &Attribute, id: &str) -> Option<String> {
    id.strip_prefix("00g").filter(|_| module.is_empty()).map(|name| format!("okta_group.{name}.id"))
}

struct Run {
    configuration: Configuration,
    report: Report,
}

fn run(files: &[(&str, &str)], stored: &[(&str, Value)], goals: &[Goal]) -> Run {
    let mut settings = Settings { workspace: Some("prod".into()), ..Settings::default() };
    if files.iter().any(|(name, _)| *name == "prod.tfvars") {
        settings.arguments.push(VariableArgument::File("prod.tfvars".into()));
    }
    let (mut configuration, state) = (project(files), state_of(stored));
    let evaluation = evaluate(&configuration, &settings, &state, None);
    let inputs = Inputs {
        settings: &settings,
        state: &state,
        evaluation: &evaluation,
        referrer: &referrer,
        keeps_going: &|_| true,
    };
    let report = edit_at_source(&mut configuration, inputs, goals);
    Run { configuration, report }
}

impl Run {
    /// The text of the only file that changed, when every goal was met.
    #[track_caller]
    fn text(&self) -> String {
        assert!(self.report.outcomes.iter().all(Result::is_ok), "{:?}", self.report.outcomes);
        let [edit] = &self.configuration.edits()[..] else { panic!("{:?}", self.configuration.edits()) };
        edit.after.clone()
    }

    #[track_caller]
    fn refusal(&self) -> String {
        assert!(self.configuration.edits().is_empty(), "{}", self.configuration.edits()[0].diff());
        self.report.outcomes[0].clone().unwrap_err().to_string()
    }
}

fn set(address: &str, name: &str, old: Value, new: Value) -> Goal {
    let attribute = typing::Typing::of(&address.into(), name).attribute;
    Goal::Set { address: address.into(), name: name.into(), attribute, old, new }
}

fn describe(address: &str, new: &str) -> Goal {
    set(address, "description", json!("(old)"), json!(new))
}

fn add(address: &str, values: Value) -> Goal {
    Goal::AddKey { address: address.into(), values }
}

fn drop_key(address: &str) -> Goal {
    Goal::DropKey { address: address.into() }
}

/// Groups made from the entries of a data file.
fn reader(file: &str, arguments: &str) -> String {
    let entries = match file.rsplit('.').next().unwrap() {
        "csv" => format!("{{ for row in csvdecode(file(\"{file}\")) : row.key => row }}"),
        "tfvars" => "var.teams".to_owned(),
        syntax => format!("{syntax}decode(file(\"{file}\"))"),
    };
    format!(
        "variable \"teams\" {{ default = {{}} }}\nresource \"okta_group\" \"it\" {{\n  for_each = {entries}\n{arguments}\n}}\n"
    )
}

/// A data file after the goals, which must come out the same when it is saved with CRLF.
#[track_caller]
fn data(file: &str, text: &str, arguments: &str, goals: &[Goal]) -> String {
    let main = reader(file, arguments);
    let plain = run(&[("main.tf", &main), (file, text)], &[], goals).text();
    let windows = run(&[("main.tf", &main), (file, &text.replace('\n', "\r\n"))], &[], goals).text();
    assert_eq!(windows, plain.replace('\n', "\r\n"));
    plain
}

/// The inside of a lone resource block after one of its values changes.
#[track_caller]
fn block(type_name: &str, body: &str, name: &str, old: Value, new: Value) -> String {
    let groups =
        "resource \"okta_group\" \"a\" {}\nresource \"okta_group\" \"b\" {}\nresource \"okta_group\" \"c\" {}\n";
    let head = format!("\u{feff}variable \"open\" {{}}\n{groups}resource \"{type_name}\" \"it\" {{\n");
    let stored = ["a", "b", "c"].map(|name| (format!("okta_group.{name}"), json!({"id": format!("00g{name}")})));
    let stored: Vec<(&str, Value)> =
        stored.iter().map(|(address, values)| (address.as_str(), values.clone())).collect();
    let goal = set(&format!("{type_name}.it"), name, old, new);
    let text = run(&[("main.tf", &format!("{head}{body}}}\n"))], &stored, &[goal]).text();
    text.strip_prefix(&head).unwrap().strip_suffix("}\n").unwrap().to_owned()
}

const DESCRIPTION: &str = "  description = each.value.text";

#[test]
fn a_literal_is_changed_added_or_removed() {
    let body = "  name = \"Ops\" # team\n";
    assert_eq!(
        block("okta_group", body, "name", json!("Ops"), json!("${x} \"y\"")),
        "  name = \"$${x} \\\"y\\\"\" # team\n"
    );
    assert_eq!(
        block("okta_group", body, "description", json!(null), json!("New")),
        "  name        = \"Ops\" # team\n  description = \"New\"\n"
    );
    assert_eq!(block("okta_group", "  description = \"Old\"\n", "description", json!("Old"), json!(null)), "");
}

#[test]
fn a_block_is_aligned_again_only_if_it_was_before() {
    let (old, new) = (json!("Ops"), json!("Operations"));
    assert_eq!(
        block("a_b", "  name = \"Ops\" # one\n  n    = 1     # two\n", "name", old.clone(), new.clone()),
        "  name = \"Operations\" # one\n  n    = 1            # two\n"
    );
    assert_eq!(block("a_b", "  name = \"Ops\"\n  n    = 1\n", "name", old.clone(), json!(null)), "  n = 1\n");
    assert_eq!(block("a_b", "  name = \"Ops\"\n  n=1\n", "name", old, new), "  name = \"Operations\"\n  n=1\n");
}

#[test]
fn only_the_members_and_elements_that_differ_are_touched() {
    let json =
        "  custom_profile_attributes = jsonencode({\n    cost = \"7\" # billing\n    tier = 1\n    old  = true\n  })\n";
    let (old, new) = (json!(r#"{"cost":"7","old":true,"tier":1}"#), json!(r#"{"cost":"7","tier":2,"zone":"a"}"#));
    assert_eq!(
        block("okta_group", json, "custom_profile_attributes", old, new),
        "  custom_profile_attributes = jsonencode({\n    cost = \"7\" # billing\n    tier = 2\n    zone = \"a\"\n  })\n"
    );
    let set = "  group_assignments = [\n    okta_group.b.id, # second\n    okta_group.a.id,\n    var.open,\n  ]\n";
    assert_eq!(
        block("okta_group_rule", set, "group_assignments", json!(["00ga", "00gb", "x"]), json!(["00gb", "x", "00gc"])),
        "  group_assignments = [\n    okta_group.b.id, # second\n    var.open,\n    okta_group.c.id,\n  ]\n"
    );
}

#[test]
fn a_heredoc_stays_one_and_its_json_keeps_its_layout() {
    let heredoc =
        |tier: u8| format!("  custom_profile_attributes = <<-JSON\n    {{\n      \"tier\": {tier}\n    }}\n  JSON\n");
    let [old, new] = [1, 2].map(|tier| json!(format!("{{\"tier\":{tier}}}")));
    assert_eq!(block("okta_group", &heredoc(1), "custom_profile_attributes", old, new), heredoc(2));
}

#[test]
fn blocks_are_paired_by_their_key() {
    let group = |id: &str, priority: u8| {
        format!("\n  group {{\n    id       = okta_group.{id}.id\n    priority = {priority}\n  }}\n")
    };
    let stored = |id: &str, priority: u8| json!({"id": format!("00g{id}"), "priority": priority, "profile": "{}"});
    let (old, new) = (json!([stored("a", 1), stored("b", 2)]), json!([stored("b", 5), stored("c", 6)]));
    assert_eq!(
        block(
            "okta_app_group_assignments",
            &format!("  app_id = \"x\"\n{}{}", group("b", 2), group("a", 1)),
            "group",
            old,
            new
        ),
        format!("  app_id = \"x\"\n{}{}", group("b", 5), group("c", 6))
    );
}

#[test]
fn a_dynamic_block_is_edited_in_its_collection() {
    let body = |entries: &str| {
        format!(
            "  dynamic \"group\" {{\n    for_each = [\n{entries}    ]\n    content {{\n      id       = group.value.which\n      \
             priority = group.value.rank\n    }}\n  }}\n"
        )
    };
    let entry = |id: &str, rank: u8| format!("      {{ which = okta_group.{id}.id, rank = {rank} }},\n");
    let stored = |id: &str, priority: u8| json!({"id": format!("00g{id}"), "priority": priority});
    let (old, new) = (json!([stored("a", 1), stored("b", 2)]), json!([stored("b", 5), stored("c", 6)]));
    assert_eq!(
        block("okta_app_group_assignments", &body(&(entry("a", 1) + &entry("b", 2))), "group", old, new),
        body(&(entry("b", 5) + &entry("c", 6)))
    );
}

#[test]
fn a_block_that_a_flag_switches_is_switched_off() {
    let arguments = "  dynamic \"rule\" {\n    for_each = each.value.live ? [1] : []\n    content { size = 1 }\n  }";
    let goals = [set(A, "rule", json!([{"size": 1}]), json!([]))];
    assert_eq!(data("t.yaml", "a:\n  live: true\n", arguments, &goals), "a:\n  live: false\n");
}

#[test]
fn what_cannot_be_followed_is_refused_with_its_line() {
    let main = "variable \"v\" {}\nresource \"a_b\" \"c\" {\n  name = md5(\"x\")\n  key = \"old\"\n  open = var.v\n}\n";
    let refusal =
        |name, new: &str| run(&[("main.tf", main)], &[], &[set("a_b.c", name, json!("old"), json!(new))]).refusal();
    assert!(refusal("name", "new").starts_with("main.tf:3: `name` is an expression"));
    assert!(refusal("key", MASK).starts_with("main.tf:4: `key` holds a secret"));
    assert!(refusal("open", "new").contains("`open` is an expression"));
}

#[test]
fn yaml_keeps_its_quotes_and_comments_and_text_stays_text() {
    for (old, new, written) in [
        ("Old # why", "New", "New # why"),
        ("'Old'", "it's", "'it''s'"),
        ("\"Old\"", "New", "\"New\""),
        ("Old", "no", "\"no\""),
        ("Old", "12", "\"12\""),
        ("Old", "a: b # c", "\"a: b # c\""),
        ("Old", "two\nlines", "\"two\\nlines\""),
        ("| # why\n    Old", "one\n\ntwo\n", "| # why\n    one\n\n    two"),
        (">-\n    Old", "New", ">-\n    New"),
    ] {
        let yaml = |value: &str| format!("# Teams\na:\n  text: {value}\nb: {{text: Other}}\n");
        assert_eq!(data("t.yaml", &yaml(old), DESCRIPTION, &[describe(A, new)]), yaml(written));
    }
    assert_eq!(data("t.yaml", "a:\n  text:\n", DESCRIPTION, &[describe(A, "New")]), "a:\n  text: New\n");
    assert_eq!(data("t.yaml", "a: {text: Old}\n", DESCRIPTION, &[describe(A, "x, y")]), "a: {text: \"x, y\"}\n");
}

#[test]
fn list_elements_come_and_go_in_each_syntax() {
    let change = |new: Value| [set(A, "users", json!(["x", "y"]), new)];
    let edited = |file: &str, text: &str, new| data(file, text, "  users = each.value.list", &change(new));
    let yaml = "a:\n  list:\n  - x # first\n  - 'y'\n  other: 1\n";
    assert_eq!(edited("t.yaml", yaml, json!(["x", "y", "z"])), yaml.replace("'y'\n", "'y'\n  - 'z'\n"));
    assert_eq!(edited("t.yaml", yaml, json!(["y"])), yaml.replace("  - x # first\n", ""));
    assert_eq!(edited("t.yaml", yaml, json!([])), "a:\n  list: []\n  other: 1\n");
    assert_eq!(edited("t.yaml", "a:\n  list: [x, \"y\"]", json!(["y", "w", "z"])), "a:\n  list: [\"y\", \"w\", \"z\"]");
    let json = |items: &str| format!("{{\n\t\"a\": {{\n\t\t\"list\": [\n\t\t\t{items}\n\t\t]\n\t}}\n}}\n");
    assert_eq!(edited("t.json", &json("\"x\",\n\t\t\t\"y\""), json!(["x"])), json("\"x\""));
    assert_eq!(
        edited("prod.tfvars", "teams = { a = { list = [\"x\", \"y\"] } }", json!(["y"])),
        "teams = { a = { list = [\"y\"] } }"
    );
}

#[test]
fn a_csv_cell_is_quoted_when_it_has_to_be() {
    let edited = |new| data("t.csv", "key,text\na,Old\nb,\"Other\"\n", DESCRIPTION, &[describe(A, new)]);
    assert_eq!(edited("Head, \"Payroll\""), "key,text\na,\"Head, \"\"Payroll\"\"\"\nb,\"Other\"\n");
    let flag = [set(A, "on", json!(true), json!(false))];
    assert_eq!(data("t.csv", "key,on\na,true\n", "  on = each.value.on == \"true\"", &flag), "key,on\na,false\n");
    let list = [set(A, "users", json!(["x"]), json!(["x", "y"]))];
    assert_eq!(data("t.csv", "key,who\na,x\n", "  users = split(\";\", each.value.who)", &list), "key,who\na,x;y\n");
}

#[test]
fn templates_functions_and_conditions_are_undone() {
    let yaml = "a:\n  text: old\n  live: true\nb:\n  text: old\n  live: true\n";
    for (expression, new, from, to) in [
        ("\"Team ${each.value.text}!\"", "Team new!", "old", "new"),
        ("upper(each.value.text)", "NEW", "old", "new"),
        ("format(\"<%s>\", each.value.text)", "<new>", "old", "new"),
        ("each.value.live ? \"Yes\" : \"No\"", "No", "true", "false"),
    ] {
        let arguments = format!("  description = {expression}");
        assert_eq!(data("t.yaml", yaml, &arguments, &[describe(A, new)]), yaml.replacen(from, to, 1));
    }
    let chosen = |text: &str| format!("  name = terraform.workspace == \"prod\" ? \"{text}\" : \"Test\"\n");
    assert_eq!(block("okta_group", &chosen("Old"), "name", json!("Old"), json!("New")), chosen("New"));
}

#[test]
fn a_default_is_overridden_and_never_changed() {
    let yaml = "a:\n  name: A\nb:\n  name: B\n";
    for expression in [
        "try(each.value.text, \"Default\")",
        "lookup(each.value, \"text\", \"Default\")",
        "merge({ text = \"Default\" }, each.value).text",
    ] {
        let edited = data("t.yaml", yaml, &format!("  description = {expression}"), &[describe(A, "New")]);
        assert_eq!(edited, "a:\n  name: A\n  text: New\nb:\n  name: B\n");
    }
    let merged = "a:\n  <<: &usual\n    text: Default\n  name: A\nb: *usual\n";
    assert_eq!(data("t.yaml", merged, DESCRIPTION, &[describe(A, "New")]), merged.replace("A\n", "A\n  text: New\n"));
}

#[test]
fn an_unset_module_variable_gets_an_argument_that_several_goals_share() {
    let module = "variable \"place\" {\n  type    = object({ city = optional(string, \"Oslo\"), zip = optional(string), state = optional(string) })\n  \
                  default = {}\n}\nresource \"okta_user\" \"it\" {\n  city     = var.place.city\n  zip_code = var.place.zip\n  state    = var.place.state\n}\n";
    let goals = [("zip_code", "1"), ("state", "Viken")]
        .map(|(name, new)| set("module.m.okta_user.it", name, json!(null), json!(new)));
    assert_eq!(
        run(&[("main.tf", "module \"m\" {\n  source = \"./m\"\n}\n"), ("m/main.tf", module)], &[], &goals).text(),
        "module \"m\" {\n  source = \"./m\"\n  place = {\n    state = \"Viken\"\n    zip   = \"1\"\n  }\n}\n"
    );
}

#[test]
fn a_root_default_is_overridden_only_in_a_variable_file_in_use() {
    let main = "variable \"v\" { default = { a = \"A\", b = \"B\" } }\nresource \"okta_group\" \"it\" {\n  description = var.v.a\n}\n";
    let goals = [describe("okta_group.it", "New")];
    let edited = run(&[("main.tf", main), ("prod.tfvars", "# Prod\n")], &[], &goals).text();
    assert_eq!(edited, "# Prod\nv = {\n  a = \"New\"\n  b = \"B\"\n}\n");
    assert!(run(&[("main.tf", main)], &[], &goals).refusal().contains("no .tfvars file is in use"));
}

#[test]
fn a_value_that_others_share_changes_only_when_they_all_hold_the_new_one() {
    let main = "locals { text = \"Old\" }\nresource \"okta_group\" \"it\" {\n  for_each = toset([\"a\", \"b\"])\n  description = local.text\n}\n";
    let other = |text: &str| [("okta_group.it[\"b\"]", json!({"description": text}))];
    let refusal = run(&[("main.tf", main)], &other("Old"), &[describe(A, "New")]).refusal();
    assert!(
        refusal.starts_with("main.tf:1") && refusal.ends_with("change `description` of okta_group.it[\"b\"]"),
        "{refusal}"
    );
    let agreed = run(&[("main.tf", main)], &other("New"), &[describe(A, "New")]);
    assert_eq!(
        (agreed.text(), &agreed.report.followers[..]),
        (main.replace("Old", "New"), &[other("")[0].0.into()][..])
    );
    run(&[("main.tf", main)], &[], &[describe(A, "One"), describe("okta_group.it[\"b\"]", "Two")]).refusal();
}

#[test]
fn a_module_outside_the_project_is_edited_only_through_its_arguments() {
    let module =
        "variable \"name\" {}\nresource \"okta_group\" \"it\" {\n  name = var.name\n  description = \"Old\"\n}\n";
    let files = [("main.tf", "module \"m\" {\n  source = \"../m\"\n  name   = \"Old\"\n}\n"), ("../m/main.tf", module)];
    let address = "module.m.okta_group.it";
    assert!(run(&files, &[], &[describe(address, "New")]).refusal().contains("outside this project"));
    assert_eq!(
        run(&files, &[], &[set(address, "name", json!("Old"), json!("New"))]).text(),
        files[0].1.replace("Old", "New")
    );
}

#[test]
fn beside_a_file_that_does_not_parse_only_a_blocks_own_literals_are_edited() {
    let main = "locals { text = \"Old\" }\nresource \"okta_group\" \"it\" {\n  name = \"Ops\"\n  description = local.text\n}\n";
    let files = [("main.tf", main), ("broken.tf", "resource {{")];
    assert!(run(&files, &[], &[describe("okta_group.it", "New")]).refusal().starts_with("broken.tf:1 cannot be read"));
    assert_eq!(
        run(&files, &[], &[set("okta_group.it", "name", json!("Ops"), json!("Dev"))]).text(),
        main.replace("Ops", "Dev")
    );
}

#[test]
fn offenders_in_a_large_batch_cost_the_others_nothing() {
    let yaml = |text: &str| (0..300).map(|at| format!("- name: n{at}\n  text: {text}\n")).collect::<String>();
    let main = "resource \"okta_group\" \"it\" {\n  for_each = { for it in yamldecode(file(\"t.yaml\")) : it.name => it }\n  \
                name = each.value.name\n  description = each.value.text\n}\n";
    let address = |at| format!("okta_group.it[\"n{at}\"]");
    let both = |at| [describe(&address(at), "New"), set(&address(at), "name", json!("n"), json!(format!("m{at}")))];
    let done = run(&[("main.tf", main), ("t.yaml", &yaml("Old"))], &[], &(0..300).flat_map(both).collect::<Vec<_>>());
    assert_eq!(done.configuration.edits()[0].after, yaml("New"));
    let is_explained =
        |outcome: &Result<_, CodeError>| outcome.as_ref().is_err_and(|it| it.to_string().contains("the address"));
    assert!(done.report.outcomes.chunks(2).all(|pair| pair[0].is_ok() && is_explained(&pair[1])));
}

#[test]
fn a_new_key_is_shaped_like_its_neighbour() {
    let arguments = "  name = each.value.name\n  description = each.value.text";
    let goals = [add("okta_group.it[\"ops\"]", json!({"name": "Ops", "description": "no"}))];
    for (file, text, end, added) in [
        (
            "t.yaml",
            "a:\n    text: T # why\n    owner: Ann\n    name: A\n",
            "",
            "ops:\n    text: \"no\"\n    name: Ops\n",
        ),
        ("t.csv", "name,key,owner,text\nA,a,Ann,T", "", "\nOps,ops,,no"),
        (
            "t.json",
            "{\n  \"a\": {\"name\": \"A\", \"text\": \"T\"}",
            "\n}",
            ",\n  \"ops\": {\"name\": \"Ops\", \"text\": \"no\"}",
        ),
        (
            "prod.tfvars",
            "teams = {\n  dev = { name = \"A\", text = \"T\" }\n",
            "}\n",
            "  ops = { name = \"Ops\", text = \"no\" }\n",
        ),
    ] {
        assert_eq!(data(file, &format!("{text}{end}"), arguments, &goals), format!("{text}{added}{end}"));
    }
}

#[test]
fn a_key_that_joins_two_values_goes_into_its_own_inner_list() {
    let main = "locals {\n  pairs = flatten([for team, users in yamldecode(file(\"t.yaml\")) : [for user in users : { team = team, user = user }]])\n}\n\
                resource \"a_b\" \"it\" {\n  for_each = { for pair in local.pairs : \"${pair.team}/${pair.user}\" => pair }\n  user = each.value.user\n}\n";
    let files = [("main.tf", main), ("t.yaml", "dev:\n  - ann\nops:\n  - bob\n  - cy\n")];
    let goals = [add("a_b.it[\"dev/zed\"]", json!({"user": "zed"})), drop_key("a_b.it[\"ops/bob\"]")];
    assert_eq!(run(&files, &[], &goals).text(), "dev:\n  - ann\n  - zed\nops:\n  - cy\n");
}

#[test]
fn a_list_of_keys_follows_the_ids_that_it_stands_for() {
    let main = |keys: &str| {
        format!(
            "resource \"okta_group\" \"it\" {{\n  for_each = toset([\"a\", \"b\", \"c\"])\n}}\n\
             resource \"okta_group_rule\" \"it\" {{\n  group_assignments = [for key in [{keys}] : okta_group.it[key].id]\n}}\n"
        )
    };
    let stored = [
        (A, json!({"id": "1"})),
        ("okta_group.it[\"b\"]", json!({"id": "2"})),
        ("okta_group.it[\"c\"]", json!({"id": "3"})),
    ];
    let goals = [set("okta_group_rule.it", "group_assignments", json!(["1", "2"]), json!(["2", "3"]))];
    assert_eq!(run(&[("main.tf", &main("\"a\", \"b\""))], &stored, &goals).text(), main("\"b\", \"c\""));
}

#[test]
fn names_in_one_cell_follow_the_ids_that_they_stand_for() {
    let main = "resource \"okta_group\" \"it\" {\n  for_each = toset([\"a\", \"b\", \"c\"])\n}\nresource \"okta_group_rule\" \"it\" {\n  \
                group_assignments = [for name in split(\",\", csvdecode(file(\"t.csv\"))[0].groups) : okta_group.it[trimspace(name)].id]\n}\n";
    let stored = [
        (A, json!({"id": "1"})),
        ("okta_group.it[\"b\"]", json!({"id": "2"})),
        ("okta_group.it[\"c\"]", json!({"id": "3"})),
    ];
    let goals = [set("okta_group_rule.it", "group_assignments", json!(["1", "2"]), json!(["2", "3"]))];
    assert_eq!(
        run(&[("main.tf", main), ("t.csv", "groups\n\"a, b\"\n")], &stored, &goals).text(),
        "groups\n\"b, c\"\n"
    );
}

#[test]
fn a_repeated_module_call_gets_no_argument_for_one_instance() {
    let module = "variable \"on\" {}\nvariable \"text\" { default = \"Old\" }\n\
                  resource \"okta_group\" \"it\" {\n  count = var.on\n  description = var.text\n}\n";
    let main = "module \"m\" {\n  source = \"./m\"\n  for_each = { a = 1, b = 0 }\n  on = each.value\n}\n";
    let goals = [describe("module.m[\"a\"].okta_group.it[0]", "New")];
    assert!(run(&[("main.tf", main), ("m/main.tf", module)], &[], &goals).refusal().contains("no place to override"));
}

#[test]
fn a_key_is_dropped_or_renamed_unless_something_else_needs_it() {
    let rename = || Goal::RenameKey { from: A.into(), to: "okta_group.it[\"no\"]".into() };
    let yaml = "# Teams\na:\n  text: A\nb:\n  text: B\n";
    assert_eq!(data("t.yaml", yaml, DESCRIPTION, &[drop_key(A)]), "# Teams\nb:\n  text: B\n");
    assert_eq!(data("t.yaml", yaml, DESCRIPTION, &[rename()]), yaml.replace("a:", "\"no\":"));
    assert_eq!(data("t.csv", "key,text\na,A\nb,B\n", DESCRIPTION, &[drop_key(A)]), "key,text\nb,B\n");
    let needy = reader("t.yaml", DESCRIPTION) + &format!("output \"id\" {{ value = {A}.id }}\n");
    for goal in [drop_key(A), rename()] {
        let refusal = run(&[("main.tf", &needy), ("t.yaml", yaml)], &[], &[goal]).refusal();
        assert!(refusal.contains("invalid: main.tf:6"), "{refusal}");
    }
}

#[test]
fn an_old_id_is_replaced_in_the_files_in_use_unless_it_is_a_key() {
    let (old, new) = ("00g1aaaaaaaaaaaaaaaa", "00g2bbbbbbbbbbbbbbbb");
    let goals = [Goal::ReplaceId { old: old.into(), new: new.into() }];
    let (main, yaml) = (reader("t.yaml", DESCRIPTION), format!("a:\n  text: isMember({old})\n"));
    let files = [("main.tf", main.as_str()), ("t.yaml", &yaml), ("other.tfvars", &format!("id = \"{old}\"\n"))];
    assert_eq!(run(&files, &[], &goals).text(), yaml.replace(old, new));
    let keyed = format!("{old}:\n  text: T\n");
    assert!(run(&[("main.tf", &main), ("t.yaml", &keyed)], &[], &goals).refusal().contains("the address"));
}

#[test]
fn addresses_differ_in_keys_only_within_one_block() {
    let differ = |from: &str, to: &str| differ_in_keys(&from.parse::<TerraformAddress>().unwrap().into(), &to.into());
    assert!(
        differ("module.m[0].a_b.c", "module.m[1].a_b.c")
            && !differ("a_b.c", "a_b.c[0]")
            && !differ("a_b.c[0]", "a_b.d[0]")
    );
}

proptest! {
    #![proptest_config(seeded(60))]

    /// The proof reads the value back, so an outcome without a refusal is a round trip.
    #[test]
    fn any_text_can_be_written_in_any_syntax(new in "[ -~\té\u{2028}\n]{1,12}") {
        for (file, text) in [
            ("t.yaml", "a:\n  text: (old)\n"),
            ("t.yaml", "a: {text: '(old)'}\n"),
            ("t.yaml", "a:\n  text: |\n    (old)\n"),
            ("t.json", "{\"a\": {\"text\": \"(old)\"}}"),
            ("t.csv", "key,text\na,(old)\n"),
            ("prod.tfvars", "teams = {\n  a = {\n    text = <<-EOT\n      (old)\n    EOT\n  }\n}\n"),
        ] {
            let done = run(&[("main.tf", &reader(file, DESCRIPTION)), (file, text)], &[], &[describe(A, &new)]);
            prop_assert!(done.report.outcomes[0].as_ref().is_ok_and(|it| !it.places.is_empty()), "{text} {:?}", done.report);
        }
    }

    #[test]
    fn any_json_can_become_any_other(old in any_value(), new in any_value()) {
        let encoded = |value: &Value| crate::value::encode_embedded(json!({"v": [value, 1]}));
        let main = reader("t.json", "  custom_profile_attributes = jsonencode(each.value)");
        let text = format!("{:#}", json!({"a": {"v": [old, 1]}}));
        let goals = [set(A, "custom_profile_attributes", encoded(&old), encoded(&new))];
        let done = run(&[("main.tf", &main), ("t.json", &text)], &[], &goals);
        if done.report.outcomes[0].is_ok() && old != new {
            let written: Value = serde_json::from_str(&done.configuration.text("t.json".as_ref()).unwrap()).unwrap();
            prop_assert_eq!(&written["a"]["v"][0], &new);
        }
    }
}

/// Renames the group `a` to `b`, and gives the edited files and the state's moves.
fn rekeyed(files: &[(&str, &str)], stored: &[(&str, Value)]) -> Option<Result<[Vec<String>; 2], String>> {
    let (configuration, settings, state) = (project(files), Settings::default(), state_of(stored));
    let evaluation = evaluate(&configuration, &settings, &state, None);
    let inputs = Inputs {
        settings: &settings,
        state: &state,
        evaluation: &evaluation,
        referrer: &referrer,
        keeps_going: &|_| true,
    };
    let outcome = Rekeyer::new(&evaluation).reach(&configuration, inputs, &set(A, "name", json!("a"), json!("b")))?;
    Some(outcome.map_err(|error| error.to_string()).map(|done| {
        let texts = done.configuration.edits().into_iter().map(|edit| edit.after).collect();
        [texts, done.moves.iter().map(|edit| edit.addresses()[1].to_string()).collect()]
    }))
}

#[test]
fn a_renamed_key_takes_along_what_names_it_and_spares_what_only_looks_like_it() {
    let main = |key: &str| {
        reader("t.yaml", "  name = each.key\n  description = each.value.text")
            + "resource \"a_b\" \"each\" {\n  for_each = okta_group.it\n  group = each.value.id\n}\n\
               resource \"a_b\" \"some\" {\n  label = \"a\"\n  groups = [for key in [\"KEY\"] : okta_group.it[key].id]\n}\n\
               output \"id\" { value = okta_group.it[\"KEY\"].id }\n"
                .replace("KEY", key)
                .as_str()
    };
    let stored = [
        (A, json!({"id": "1", "name": "b", "description": "a"})),
        ("a_b.each[\"a\"]", json!({"id": "2", "group": "1"})),
        ("a_b.some", json!({"id": "3", "label": "a", "groups": ["1"]})),
    ];
    let [texts, moves] =
        rekeyed(&[("main.tf", &main("a")), ("t.yaml", "a: # ours\n  text: a\n")], &stored).unwrap().unwrap();
    assert_eq!(texts, [main("b"), "b: # ours\n  text: a\n".to_owned()]);
    assert_eq!(moves, ["okta_group.it[\"b\"]", "a_b.each[\"b\"]"]);
}

#[test]
fn a_key_stays_if_another_value_is_made_from_it_or_its_new_name_is_taken() {
    let stored = [(A, json!({"id": "1", "name": "b", "description": "Team a"}))];
    let with = |arguments: &str, yaml: &str, more: &str| {
        rekeyed(&[("main.tf", &(reader("t.yaml", arguments) + more)), ("t.yaml", yaml)], &stored)
    };
    let derived = with("  name = each.key\n  description = \"Team ${each.key}\"", "a: {}\n", "").unwrap().unwrap_err();
    assert!(derived.starts_with("t.yaml:1") && derived.contains("change `description`"), "{derived}");
    assert!(with("  name = each.key", "a: {}\nb: {}\n", "").unwrap().is_err());
    let import = format!("import {{\n  to = {A}\n  id = \"1\"\n}}\n");
    assert!(with("  name = each.key", "a: {}\n", &import).unwrap().unwrap_err().contains("`import` block"));
    assert!(with("  name = each.value.name", "a: {name: a}\n", "").is_none());
}
