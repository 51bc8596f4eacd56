use std::path::PathBuf;
use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;

use super::limits::Limit;
use super::testing::{evaluated, expression_cases, files, files_under, fixtures, state_of};
use super::*;
use crate::state::Address;
use crate::value::Value;

fn at(evaluation: &Evaluation, address: &str, path: &str) -> Traced {
    let instance = evaluation.instance(address).unwrap_or_else(|| panic!("{address}: {:?}", evaluation.problem()));
    instance.arguments.at(&path.parse().unwrap()).unwrap()
}

/// The value of an expression, beside other code.
fn value_of(expression: &str, beside: &str, entries: &[(&str, Value)]) -> Traced {
    let code = format!("resource \"t\" \"it\" {{\n  v = {expression}\n}}\n{beside}\n");
    at(&evaluated(&[("main.tf", &code)], entries), "t.it", "v")
}

fn reason(value: &Traced) -> Reason {
    value.first_unknown().unwrap_or_else(|| panic!("{value:?} is known")).reason().clone()
}

fn written(origin: &Origin) -> String {
    let span = origin.span().unwrap();
    format!("{span} {}", span.text())
}

/// Each vacancy as `where: key.below`.
fn vacancies(value: &Traced) -> Vec<String> {
    let describe = |vacancy: &Vacancy| {
        let slot = match &vacancy.slot {
            Slot::Member { container: span, name } | Slot::Argument { call: span, name } => format!("{span}: {name}"),
            Slot::RootVariable { name } => format!("var.{name}"),
            Slot::Null(span) => format!("{span}: {}", span.text()),
        };
        let below: crate::value::Path = vacancy.below.iter().cloned().collect();
        format!("{slot} {below}").trim_end().to_owned()
    };
    value.origin.vacancies().iter().map(describe).collect()
}

#[test]
fn expressions_give_what_the_tools_give() {
    let ((cases, code), mut files) = (expression_cases(), files_under(&fixtures().join("expressions")));
    files.insert("cases.tf".into(), code.into());
    let settings =
        Settings { workspace: Some("default".into()), project_folder: Some("/project".into()), ..Settings::default() };
    let evaluation = evaluate(&files, &settings, &state_of(&[]), None);
    assert_eq!((evaluation.problem(), evaluation.other_values().len()), (None, cases.len()));
    let mut faults = Vec::new();
    for (case, OtherValue { value, .. }) in cases.iter().zip(evaluation.other_values()) {
        if value.text() != case.must_be_known.then_some(&*case.answer) {
            faults.push(format!(
                "{}\n  wanted {}\n  gave   {}",
                case.expression,
                case.answer,
                value.text().unwrap_or(&format!("{value:?}"))
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let is_tried = |name: &&str| cases.iter().any(|case| case.expression.contains(&format!("{name}(")));
    assert_eq!(functions::names().find(|name| !is_tried(name)), None);
}

#[test]
fn an_unknown_says_why_and_spreads_no_further_than_it_must() {
    let code = "variable \"v\" {}";
    let missing = Reason::MissingVariable("v".into());
    for expression in [
        "upper(var.v)",
        "\"a${var.v}\"",
        "try(var.v.a, 1)",
        "can(var.v.a)",
        "toset([var.v])",
        "var.v ? 1 : 1",
        "try([var.v.a], 1)",
    ] {
        assert_eq!(reason(&value_of(expression, code, &[])), missing, "{expression}");
    }
    let partly = "[length([var.v]), { a = var.v, b = 2 }.b, var.v && false, keys({ k = var.v }), true ? 3 : var.v]";
    assert_eq!(value_of(partly, code, &[]).to_json(), Some(json!([1, 2, false, ["k"], 3])));
    assert_eq!(reason(&value_of("try(timestamp(), 1)", "", &[])), Reason::Function("timestamp".into()));
    let mistake = value_of("try(local.typo, 1)", "", &[]);
    assert_eq!(mistake.first_unknown().unwrap().to_string(), "local.typo is not declared");
}

#[test]
fn what_is_known_beneath_an_unknown_stays_visible() {
    for expression in ["format(\"%s%s\", \"seen\", var.v)", "\"seen${var.v}\"", "\"seen\" == var.v", "bcrypt(\"seen\")"]
    {
        let value = value_of(expression, "variable \"v\" {}", &[]);
        assert!(
            !value.is_known() && value.origin.form().inputs().iter().any(|it| it.text() == Some("seen")),
            "{expression}"
        );
    }
    let code = "variable \"v\" {}\nresource \"t\" \"it\" {\n for_each = var.v\n a = each.key\n b = 1\n}";
    let evaluation = evaluated(&[("main.tf", code)], &[]);
    let [OtherValue { kind: OtherKind::UnexpandedBlock, name, value }] = evaluation.other_values() else { panic!() };
    assert_eq!(format!("{name} {value:?}"), r#"t.it {"a": (unknown: var.v has no value), "b": 1}"#);
}

#[test]
fn a_value_that_fails_its_validation_is_unknown() {
    let with = |condition: &str| {
        value_of(
            "var.v",
            &format!("variable \"v\" {{\n default = 5\n validation {{ condition = {condition} }}\n}}"),
            &[],
        )
    };
    assert_eq!(with("var.v < 3").first_unknown().unwrap().to_string(), "main.tf:6: var.v fails its validation");
    assert!(with("var.v > 3").is_known() && with("can(var.other + local.x)").is_known());
}

#[test]
fn only_variables_that_resources_need_are_missing() {
    let code = r#"
        variable "teams" {}
        variable "token" {}
        variable "region" { default = "eu" }
        variable "size" { default = 1 }
        provider "okta" { api_token = var.token }
        resource "t" "team" { for_each = var.teams }
        resource "t" "it" { v = [var.region, var.size] }
    "#;
    let project = files(&[
        ("main.tf", code),
        ("env/us.tfvars", "region = \"us\""),
        ("example.tfvars", "size = 2"),
        ("none.tfvars", ""),
    ]);
    let state = state_of(&[("t.team[\"a\"]", json!({}))]);
    let evaluation = evaluate(&project, &Settings::default(), &state, None);
    assert_eq!(evaluation.missing_variables(), ["region", "teams"]);
    assert_eq!(evaluation.other_variable_files(), ["none.tfvars", "env/us.tfvars"].map(PathBuf::from));
    assert_eq!(
        format!("{:?}", at(&evaluation, "t.it", "v")),
        "[(unknown: var.region is set in env/us.tfvars, which is not in use), 1]"
    );
    assert!(matches!(evaluation.standing(&Address::from("t.team[\"a\"]")), Standing::Unknown(_)));
    assert_eq!(evaluation.files().count(), 1);

    let choosing =
        |name: &str| Settings { arguments: vec![VariableArgument::File(name.into())], ..Settings::default() };
    assert_eq!(at(&evaluate(&project, &choosing("none.tfvars"), &state, None), "t.it", "v[0]").text(), Some("eu"));
    let mistyped = at(&evaluate(&project, &choosing("typo.tfvars"), &state, None), "t.it", "v[1]");
    assert_eq!(mistyped.first_unknown().unwrap().to_string(), "typo.tfvars: it does not exist");
}

#[test]
fn code_that_cannot_be_read_leaves_its_entries_unknown() {
    let root = "module \"broken\" { source = \"./broken\" }\nmodule \"absent\" { source = \"acme/x/okta\" }";
    let evaluation =
        evaluated(&[("main.tf", root), ("broken/a.tf", "resource \"t\" \"a\" {}"), ("broken/b.tf", "\n}")], &[]);
    let why = |address: &str| match evaluation.standing(&address.into()) {
        Standing::Unknown(unknown) => unknown.to_string(),
        _ => String::new(),
    };
    assert!(why("module.broken.t.a").starts_with("broken/b.tf:2: "));
    assert_eq!(why("module.absent[0].module.deep.t.a"), "module.absent is not installed");
    assert_eq!(why("module.other.t.a"), "");
    for code in ["resource \"t\" \"a\" {}\nresource \"t\" \"a\" {}", "resource \"t\" {}"] {
        assert!(evaluated(&[("main.tf", code)], &[]).problem().is_some(), "{code}");
    }
    assert!(!evaluated(&[("terraform.tfvars", "")], &[]).has_code());
}

#[test]
fn an_empty_heredoc_does_not_swallow_the_code_after_it() {
    let code = "resource \"t\" \"a\" {\n  v = <<EOT\nEOT\n}\nresource \"t\" \"b\" {\n  v = <<EOT\nb\nEOT\n}\n";
    let evaluation = evaluated(&[("main.tf", code)], &[]);
    assert!(evaluation.problem().is_some() || evaluation.instances().len() == 2);
}

#[test]
fn references_take_the_state_unless_the_code_has_moved_on() {
    let code = "resource \"g\" \"a\" {\n name = \"same\"\n note = \"new\"\n}\nresource \"g\" \"lost\" { name = \"Lost\" }\n\
                data \"g\" \"same\" { name = \"x\" }\ndata \"g\" \"stale\" { name = \"new\" }";
    let entries = [
        ("g.a", json!({"id": "1", "name": "same", "note": "old", "set": ["x"]})),
        ("data.g.same", json!({"id": "2", "name": "x"})),
        ("data.g.stale", json!({"id": "3", "name": "old"})),
    ];
    let value = |expression: &str| value_of(expression, code, &entries);
    assert_eq!(value("[g.a.id, data.g.same.id, g.lost.name]").to_json(), Some(json!(["1", "2", "Lost"])));
    assert!(matches!(value("g.a.id").origin.form(), Form::Stored { address } if *address == "g.a"));
    assert_eq!(written(&value("g.a.name").origin), "main.tf:5 \"same\"");
    assert_eq!(reason(&value("g.a.note")), Reason::Outdated("g.a".into()));
    assert_eq!(reason(&value("data.g.stale.id")), Reason::Outdated("data.g.stale".into()));
    for uncertain in ["[for k, v in g.a.set : k]", "g.a.set == [\"x\"]", "keys(g.lost)", "lookup(g.lost, \"x\", 1)"] {
        assert!(!value(uncertain).is_known(), "{uncertain}");
    }
    assert_eq!(value("try(flatten([[g.lost.id]]), [])").awaited_attribute(), None);
    assert_eq!(value("flatten([[g.lost.id]])[0]").awaited_attribute(), Some((&"g.lost".into(), "id")));
    assert_eq!(value("\"x${g.lost.id}\"").awaited_attribute(), None);
}

#[test]
fn sensitivity_follows_a_value_through_everything() {
    let code = "variable \"s\" {\n default = { k = \"hunter2\" }\n sensitive = true\n}";
    for expression in [
        "var.s.k",
        "\"a${var.s.k}\"",
        "values(var.s)[0]",
        "keys(var.s)[0]",
        "merge(var.s, {}).k",
        "[for k, v in var.s : k][0]",
        "jsonencode({ a = var.s })",
        "jsondecode(jsonencode(var.s)).k",
        "lookup(var.s, \"x\", 1)",
        "{ (var.s.k) = 1 }",
        "var.s.k == \"a\" ? 1 : 2",
        "flatten([[var.s.k]])[0]",
        "tolist(toset([var.s.k]))[0]",
        "split(\"t\", var.s.k)[0]",
        "coalesce(null, var.s.k)",
        "try(var.s.k, 1)",
        "zipmap([var.s.k], [1])",
        "{ hunter2 = 1 }[var.s.k]",
        "one([var.s.k])",
        "\"%{ for k, v in var.s }.%{ endfor }\"",
        "concat([var.s.k], [])[0]",
        "{ for v in [var.s.k] : v => 1 }",
    ] {
        assert!(value_of(expression, code, &[]).is_sensitive, "{expression}");
    }
    assert!(!value_of("merge({ a = var.s.k }, { b = 1 }).b", code, &[]).is_sensitive);
    let keyed = format!("{code}\nresource \"t\" \"it\" {{ for_each = toset([var.s.k]) }}");
    assert!(evaluated(&[("main.tf", &keyed)], &[]).instances().is_empty());
    for failing in ["{}[var.s.k]", "file(var.s.k)", "tonumber(var.s.k)"] {
        assert!(!format!("{:?}", value_of(failing, code, &[])).contains("hunter2"), "{failing}");
    }
}

#[test]
fn a_value_remembers_where_it_is_written() {
    let code = r#"variable "apps" { type = map(object({ urls = set(string), size = string })) }
        module "app" {
          source   = "./app"
          for_each = var.apps
          settings = each.value
        }
        resource "t" "row" {
          for_each = { for row in csvdecode(file("rows.csv")) : row.key => row }
          title    = each.value.title
          yaml     = yamldecode(file("a.yaml")).é
          json     = jsonencode({ list = jsondecode(file("a.json")).list })
          template = yamldecode(templatefile("t.yaml", { x = "made" }))
        }"#;
    let evaluation = evaluated(
        &[
            ("main.tf", code),
            ("app/main.tf", "variable \"settings\" {}\nresource \"t\" \"it\" { v = var.settings }"),
            ("terraform.tfvars", "\u{feff}apps = {\r\n  wiki = { urls = [\"b\", \"a\"], size = 1.50 }\r\n}\r\n"),
            ("rows.csv", "key,title\r\n\r\né,\"a, b\"\r\n"),
            ("a.yaml", "\u{feff}# ü\né: 'x' # note\n"),
            ("a.json", "{\"é\": 0,\n \"list\": [1, \"two\"]}"),
            ("t.yaml", "a: ${x}\nb: kept\n"),
        ],
        &[],
    );
    let (app, row) = ("module.app[\"wiki\"].t.it", "t.row[\"é\"]");
    for (address, path, expected) in [
        (app, "v.urls[0]", "terraform.tfvars:2 \"a\""),
        (app, "v.urls", "terraform.tfvars:2 [\"b\", \"a\"]"),
        (app, "v.size", "terraform.tfvars:2 1.50"),
        (row, "title", "rows.csv:3 \"a, b\""),
        (row, "yaml", "a.yaml:2 'x'"),
        (row, "json.list[1]", "a.json:2 \"two\""),
        (row, "template.b", "t.yaml:2 kept"),
    ] {
        let value = at(&evaluation, address, path);
        assert_eq!(written(&value.origin), expected);
        assert!(matches!(value.origin.form(), Form::Literal) && !value.origin.is_default(), "{path}");
    }
    assert!(matches!(at(&evaluation, row, "template.a").origin.form(), Form::Computed));
    assert_eq!(written(&evaluation.instance(row).unwrap().key.as_ref().unwrap().origin), "rows.csv:3 é");
    let Repetition::ForEach(apps) = &evaluation.expansion("module.app").unwrap().repetition else { panic!() };
    assert_eq!(written(&apps.members().unwrap()[0].name_origin), "terraform.tfvars:2 wiki");
}

#[test]
fn yaml_spans_are_exactly_what_is_written() {
    let text = "plain: two\n  lines  # c\nquoted: \"a \\\" b\"   # c\nblock: |- # c |\n  é\n\n  two\n\nempty:\nflat:\n- a\n- - n\n-\n\
                indented:\n  - k: v\n    l: [1, {m: 2} ]  # c\n  # after\nanchor: &x\n  a: 1\nalias: *x\nfolded: >\n  f\nnested:\n- - 1\nflow:\n- [1]\nlast: {}";
    let document = decode(Syntax::Yaml, &SourceFile::new("a.yaml".into(), text.into(), false)).unwrap();
    let span = |path: &str| document.at(&path.parse().unwrap()).unwrap().origin.span().unwrap().clone();
    let expected = [
        ("plain", "two\n  lines"),
        ("quoted", "\"a \\\" b\""),
        ("block", "|- # c |\n  é\n\n  two"),
        ("empty", ""),
        ("flat", "- a\n- - n\n-"),
        ("flat[1]", "- n"),
        ("indented", "- k: v\n    l: [1, {m: 2} ]"),
        ("indented[0]", "k: v\n    l: [1, {m: 2} ]"),
        ("indented[0].l[1]", "{m: 2}"),
        ("alias", "a: 1"),
        ("folded", ">\n  f"),
        ("nested", "- - 1"),
        ("nested[0]", "- 1"),
        ("flow", "- [1]"),
        ("last", "{}"),
    ];
    assert_eq!(
        expected.map(|(path, _)| (path, span(path).text().to_owned())),
        expected.map(|(path, text)| (path, text.to_owned()))
    );
    assert!(text[..span("empty").range.start].ends_with("empty:"));
    assert_eq!(document.origin.span().unwrap().text(), text);
    assert_eq!(
        ["no", "12", "2020-01-02", "~", "1_000", "0x1F", "Ops", "1.2.3"].map(yaml_reads_as_text),
        [false, false, false, false, false, false, true, true]
    );
}

#[test]
fn a_default_says_where_an_override_could_go() {
    let code = r#"variable "unset" { default = { a = 1 } }
        variable "typed" { type = object({ note = optional(string), sso = optional(object({ on = optional(bool, true) }), {}) }) }
        module "app" { source = "./app" }
        locals { team = yamldecode(file("a.yaml")).team }
        resource "t" "it" {
          root     = var.unset.a
          optional = coalesce(var.typed.note, "none")
          nested   = var.typed.sso.on
          tried    = try(local.team.sso.url, "none")
          looked   = lookup(local.team, "note", "none")
          blank    = local.team.blank != null ? local.team.blank : "none"
          merged   = merge({ size = 1 }, local.team).size
          anchored = local.team.shared
          given    = try(local.team.name, "none")
        }"#;
    let evaluation = evaluated(
        &[
            ("main.tf", code),
            ("app/main.tf", "variable \"v\" { default = 1 }\nresource \"t\" \"it\" { v = var.v }"),
            ("terraform.tfvars", "typed = {}"),
            ("a.yaml", "base: &base {shared: 1}\nteam:\n  <<: *base\n  name: Ops\n  blank: ~\n"),
        ],
        &[],
    );
    for (path, expected, is_default) in [
        ("root", "var.unset a", true),
        ("optional", "terraform.tfvars:1: note", true),
        ("nested", "terraform.tfvars:1: sso on", true),
        ("tried", "a.yaml:3: sso url", true),
        ("looked", "a.yaml:3: note", true),
        ("blank", "a.yaml:5: ~", true),
        ("merged", "a.yaml:3: size", false),
        ("anchored", "a.yaml:3: shared", false),
    ] {
        let value = at(&evaluation, "t.it", path);
        assert_eq!(
            (vacancies(&value).first().map(String::as_str), value.origin.is_default()),
            (Some(expected), is_default),
            "{path}"
        );
    }
    assert!(vacancies(&at(&evaluation, "t.it", "given")).is_empty());
    assert_eq!(vacancies(&at(&evaluation, "module.app.t.it", "v")), ["main.tf:3: v"]);
}

#[test]
fn ignore_changes_is_read_in_every_spelling() {
    let ignored = |list: &str, other: &str| {
        let block = |list: &str| format!("resource \"t\" \"it\" {{\n lifecycle {{ ignore_changes = {list} }}\n}}");
        let evaluation = evaluated(&[("main.tf", &block(list)), ("override.tf", &block(other))], &[]);
        ["a", "b[0].c", "b[1]", "m.k"].map(|path| evaluation.instances()[0].ignored.covers(&path.parse().unwrap()))
    };
    assert_eq!(ignored("[\"a\", b.0, m[\"k\"]]", "[]"), [true, true, false, true]);
    assert_eq!(ignored("[a]", "[b]"), [false, true, true, false]);
    assert_eq!(ignored("all", "[]"), [true; 4]);
}

#[test]
fn runaway_code_ends_at_a_limit() {
    let chain = |first: &str, next: &str, length: usize| {
        let links = (1..=length).map(|at| format!("l{at} = {}\n", next.replace('@', &format!("local.l{}", at - 1))));
        value_of(&format!("local.l{length}"), &format!("locals {{\nl0 = {first}\n{}}}", links.collect::<String>()), &[])
    };
    assert_eq!(reason(&chain("1", "[@, @]", 40)), Reason::Limit(Limit::Size));
    assert_eq!(reason(&chain("\"0123456789\"", "\"${@}${@}\"", 40)), Reason::Limit(Limit::Size));
    assert_eq!(reason(&chain("1", "[@]", 500)), Reason::Limit(Limit::Depth));
    assert_eq!(reason(&chain("1", "abs(@)", 2_500)), Reason::Limit(Limit::Depth));
    assert_eq!(chain("1", "abs(@)", 1_500).to_json(), Some(json!(1)));
    for large in [
        "format(\"%99999999999d\", 1)",
        "setproduct(range(999), range(999), range(999))",
        "indent(99999999999, \"\\n\")",
    ] {
        assert_eq!(reason(&value_of(large, "", &[])), Reason::Limit(Limit::Size), "{large}");
    }
    let doubled = (1..=20).map(|at| format!("l{at} = [local.l{0}, local.l{0}]\n", at - 1)).collect::<String>();
    let costly =
        value_of("[for i in range(99) : one([local.l20]) == null]", &format!("locals {{\nl0 = 1\n{doubled}}}"), &[]);
    assert_eq!(reason(&costly), Reason::Limit(Limit::Steps));
    assert!(!value_of("local.a", "locals {\n a = local.b\n b = local.a\n}", &[]).is_known());
    let limit = |code: &str| {
        evaluated(&[("main.tf", code)], &[]).expansions().last().unwrap().unknown.clone().unwrap().reason().clone()
    };
    assert_eq!(limit("resource \"t\" \"it\" { count = 1e15 }"), Reason::Limit(Limit::Instances));
    assert_eq!(limit("module \"again\" { source = \"./\" }"), Reason::Limit(Limit::Modules));
    let laughs = (1..40).map(|at| format!("a{at}: &a{at} [*a{0}, *a{0}]\n", at - 1)).collect::<String>();
    let laughs = SourceFile::new("a.yaml".into(), format!("a0: &a0 x\n{laughs}").into(), false);
    assert!(!decode(Syntax::Yaml, &laughs).unwrap().is_known());
    let endless = evaluated(
        &[("main.tf", "resource \"t\" \"it\" { v = templatefile(\"t\", {}) }"), ("t", "a${templatefile(\"t\", {})}")],
        &[],
    );
    assert_eq!(reason(&at(&endless, "t.it", "v")), Reason::Limit(Limit::Depth));
}

#[test]
fn an_earlier_evaluation_lends_only_unchanged_files() {
    let mut project =
        files(&[("main.tf", "resource \"t\" \"it\" { v = yamldecode(file(\"a.yaml\")) }"), ("a.yaml", "old")]);
    let (settings, state) = (Settings::default(), state_of(&[]));
    let earlier = evaluate(&project, &settings, &state, None);
    project.insert("a.yaml".into(), "new".into());
    let later = evaluate(&project, &settings, &state, Some(&earlier));
    assert_eq!(at(&later, "t.it", "v").text(), Some("new"));
    assert_eq!(
        earlier.files().zip(later.files()).map(|(old, new)| Arc::ptr_eq(old, new)).collect::<Vec<_>>(),
        [false, true]
    );
}

#[test]
fn providers_are_evaluated_alone() {
    let code = "variable \"org\" { default = \"acme\" }\nmodule \"m\" { source = \"./m\" }\nprovider \"okta\" { org_name = var.org }";
    let project =
        files(&[("main.tf", code), ("m/main.tf", "provider \"okta\" {\n alias = \"b\"\n org_name = \"other\"\n}")]);
    let found = providers(&project, &Settings::default(), &state_of(&[]));
    let found: Vec<_> = found.iter().map(|it| format!("{it} {:?}", it.arguments.member("org_name").unwrap())).collect();
    assert_eq!(found, ["provider.okta \"acme\"", "module.m.provider.okta.b \"other\""]);
}

#[test]
fn a_resource_s_provider_is_followed_through_module_calls() {
    let root = r#"resource "okta_group" "plain" {}
        resource "okta_group" "eu" { provider = okta.eu }
        resource "okta_group" "keyed" { provider = okta.by_org["a"] }
        module "inherits" { source = "./m" }
        module "own" { source = "./own" }
        module "mapped" {
          source    = "./m"
          providers = { okta = okta.eu }
        }"#;
    let group = "resource \"okta_group\" \"it\" {}";
    let own = "provider \"okta\" { org_name = \"x\" }\nmodule \"deep\" { source = \"../m\" }";
    let evaluation = evaluated(&[("main.tf", root), ("m/main.tf", group), ("own/main.tf", own)], &[]);
    let choice = |address: &str| {
        let provider = evaluation.instance(address).unwrap().provider.as_deref()?;
        Some((provider.module.as_deref(), provider.alias.as_deref()))
    };
    assert_eq!(choice("okta_group.plain"), Some((None, None)));
    assert_eq!(choice("okta_group.eu"), Some((None, Some("eu"))));
    assert_eq!(choice("okta_group.keyed"), None);
    assert_eq!(choice("module.inherits.okta_group.it"), Some((None, None)));
    assert_eq!(choice("module.mapped.okta_group.it"), Some((None, Some("eu"))));
    assert_eq!(choice("module.own.module.deep.okta_group.it"), Some((Some("module.own"), None)));
}

fn spans_are_sound(value: &Traced) -> bool {
    let parts = value
        .items()
        .unwrap_or_default()
        .into_iter()
        .chain(value.members().unwrap_or_default().into_iter().map(|it| it.value));
    value.origin.span().is_none_or(|span| span.file.text.get(span.range.clone()).is_some())
        && parts.into_iter().all(|it| spans_are_sound(&it))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: proptest::test_runner::RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_data_file_is_decoded_or_refused(text in r#"(- |: |\n|\r\n|  |é|a|1|"|'|\[|\]|\{|\}|,|\||>| #|&a |\*a|\? |\u{feff}){0,14}"#) {
        let file = SourceFile::new("data".into(), text.into(), false);
        for syntax in [Syntax::Yaml, Syntax::Json, Syntax::Csv] {
            prop_assert!(decode(syntax, &file).is_none_or(|value| spans_are_sound(&value)));
        }
    }
}
