//! A plan's remedies: each one that is offered can be written, and does what it says.

use super::*;
use crate::plan::Cause;
use crate::plan::testing::block;
use crate::session::ExplainedPlan;

impl Fixture {
    fn explained(&self, built: &TestPlan) -> ExplainedPlan {
        let plans = self.session.plans();
        block_on(plans.confirm(&plans.explain(built.plan(), &Cancel::default())))
    }

    /// Writes the remedy of one sort for each of the first `count` changes, and gives a file with its spacing collapsed.
    fn remedied(&self, built: &TestPlan, sort: &Fix, count: usize, file: &str) -> String {
        let explained = self.explained(built);
        let changes = explained.explanation.changes.iter().take(count);
        let fixes =
            changes.map(|change| (change, change.fix_like(sort).unwrap_or_else(|| panic!("{:#?}", change.remedies))));
        let staged = stage(&self.session, explained.request(fixes)).unwrap();
        self.written(&staged, file).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn reopened(self) -> Self {
        Self { session: self.session.reloaded().unwrap(), ..self }
    }
}

const PIN: Fix = Fix::KeepLive { attributes: Vec::new(), paths: Vec::new() };

fn assignment(group: &str, priority: Value) -> Value {
    json!({"id": group, "app_id": "0oa", "group_id": group, "priority": priority})
}

#[test]
fn instances_of_one_block_are_pinned_through_a_table_one_after_another() {
    let main = "resource \"okta_app_group_assignment\" \"crew\" {\n  for_each = toset([\"a\", \"b\", \"c\"])\n  app_id   = \"0oa\"\n  group_id = each.key\n}\n";
    let stored = [("a", 1), ("b", 2), ("c", 3)].map(|(key, priority)| {
        (format!("okta_app_group_assignment.crew[\"{key}\"]"), assignment(key, priority.into()))
    });
    let plan_of = |stored: &[(String, Value)]| {
        let unset = |live: &Value| assignment(live["id"].as_str().unwrap(), Value::Null);
        stored.iter().fold(TestPlan::new(), |built, (address, live)| built.update(address, live.clone(), unset(live)))
    };
    let fixture = Fixture::new(main, &stored.each_ref().map(|(address, it)| (address.as_str(), it.clone())));
    let code = fixture.remedied(&plan_of(&stored), &PIN, 1, "main.tf");
    assert!(
        code.contains("priority = try(local.crew_priority[each.key], null)") && code.contains("{ a = 1 }"),
        "{code}"
    );
    let code = fixture.reopened().remedied(&plan_of(&stored[1..]), &PIN, 2, "main.tf");
    assert!(code.contains("crew_priority = { a = 1 b = 2 c = 3 }"), "{code}");
}

#[test]
fn a_dynamic_block_in_a_repeated_resource_is_pinned_for_that_instance_alone() {
    let main = r#"resource "okta_app_group_assignments" "all" {
  for_each = toset(["x", "y"])
  app_id   = each.key
  dynamic "group" {
    for_each = ["a", "b"]
    content {
      id = group.value
    }
  }
}
"#;
    let side = |app: &str, [a, b]: [Value; 2]| json!({"id": app, "app_id": app, "group": [{"id": "a", "priority": a}, {"id": "b", "priority": b}]});
    let (x, live) = ("okta_app_group_assignments.all[\"x\"]", side("x", [json!(1), json!(0)]));
    let fixture = Fixture::new(
        main,
        &[(x, live.clone()), ("okta_app_group_assignments.all[\"y\"]", side("y", [json!(0), json!(1)]))],
    );
    let code =
        fixture.remedied(&TestPlan::new().update(x, live, side("x", [Value::Null, Value::Null])), &PIN, 1, "main.tf");
    assert!(code.contains(r#"priority = try(local.all_priority["${each.key}/${group.value}"], null)"#), "{code}");
    assert!(code.contains(r#"all_priority = { "x/a" = 1 "x/b" = 0 }"#), "{code}");
}

#[test]
fn a_group_that_would_lose_the_app_is_added_to_a_list_of_bare_keys() {
    let main = "resource \"okta_app_group_assignments\" \"all\" {\n  dynamic \"group\" {\n    for_each = [\"a\"]\n    \
                content {\n      id = group.value\n    }\n  }\n}\n";
    let [a, b] = [("a", 0), ("b", 1)].map(|(id, priority)| json!({"id": id, "priority": priority, "profile": "{}"}));
    let (address, live) = ("okta_app_group_assignments.all", json!({"id": "x", "group": [a, b]}));
    let built = TestPlan::new().update(address, live.clone(), json!({"id": "x", "group": [a]}));
    let code = Fixture::new(main, &[(address, live)]).remedied(&built, &PIN, 1, "main.tf");
    assert!(code.contains("for_each = [\"a\", \"b\"]") && code.contains("all_priority = { b = 1 }"), "{code}");
}

#[test]
fn taking_one_live_value_leaves_the_codes_other_changes() {
    let main = "resource \"okta_group\" \"ops\" {\n  name = \"Ops\"\n  custom_profile_attributes = jsonencode({ desk = \"old\", floor = 2 })\n}\n";
    let side = |desk: &str, floor: u8| json!({"id": OPS, "name": "Ops", "custom_profile_attributes": json!({"desk": desk, "floor": floor}).to_string()});
    let built = TestPlan::new().update("okta_group.ops", side("console", 1), side("old", 2));
    let fixture = Fixture::new(main, &[("okta_group.ops", side("old", 1))]);
    let explained = fixture.explained(&built.drift("okta_group.ops", side("old", 1), side("console", 1)));
    let (change, keep) = explained.explanation.remedies().find(|(_, it)| it.text.starts_with("Keep the live")).unwrap();
    let staged = stage(&fixture.session, explained.request([(change, keep.fix.as_ref().unwrap())])).unwrap();
    assert!(fixture.written(&staged, "main.tf").contains("{ desk = \"console\", floor = 2 }"));
}

#[test]
fn a_gap_is_filled_in_even_where_the_entry_lacks_the_attribute() {
    let (address, stored) = ("okta_app_signon_policy.it", json!({"id": "rst1", "name": "A"}));
    let (before, after) =
        (json!({"id": "rst1", "name": "A", "catch_all": null}), json!({"id": LATER, "name": "A", "catch_all": true}));
    let built = TestPlan::new().replace(address, "catch_all", before, after);
    let state = Fixture::new("", &[(address, stored)]).remedied(
        &built,
        &Fix::Fill { paths: Vec::new() },
        1,
        "terraform.tfstate",
    );
    assert!(state.contains("\"catch_all\": true") && state.contains("\"id\": \"rst1\""), "{state}");
    let other = Fixture::new("", &[(address, json!({"id": "rst2", "name": "A"}))]).explained(&built);
    assert!(other.explanation.remedies().all(|(_, remedy)| remedy.fix.is_none()), "another object, and no code");
}

#[test]
fn a_remedy_that_would_be_refused_is_not_offered_as_a_fix() {
    let main = OPS_BLOCK.replace("\"Old\"", "md5(\"x\")");
    let built =
        TestPlan::new().update("okta_group.ops", group(OPS, "Old"), group(OPS, "9dd4e461268c8034f5c8564e155c67a6"));
    let explained = Fixture::new(&main, &[("okta_group.ops", group(OPS, "Old"))]).explained(&built);
    let [pin, ignore] = &explained.explanation.changes[0].remedies[..] else { panic!() };
    assert!(pin.fix.is_none() && pin.text.contains("cannot write this: main.tf:3") && ignore.fix.is_some(), "{pin:?}");
}

#[test]
fn a_lookup_is_pinned_where_it_is_used() {
    let main = format!(
        "data \"okta_group\" \"found\" {{\n  name = \"Ops\"\n}}\nlocals {{\n  ops = data.okta_group.found.id\n}}\n{}",
        OPS_BLOCK.replace("\"Old\"", "local.ops")
    );
    let fixture = Fixture::new(&main, &[("okta_group.found", group(NEW, "")), ("okta_group.ops", group(OPS, NEW))]);
    let file = fixture.folder.path().join("project/terraform.tfstate");
    fs::write(&file, fs::read_to_string(&file).unwrap().replacen("\"managed\"", "\"data\"", 1)).unwrap();
    let built = TestPlan::new()
        .update("okta_group.ops", group(OPS, NEW), group(OPS, "00g3-other"))
        .answered("data.okta_group.found", group("00g3-other", ""))
        .configuration(json!({"resources": [block("okta_group.ops", "description", &["local.ops"])]}));
    let sort = Fix::PinLookup { source: String::new(), attribute: String::new() };
    assert!(fixture.reopened().remedied(&built, &sort, 1, "main.tf").contains(&format!("ops = \"{NEW}\"")));
}

#[test]
fn explained_changes_are_remembered_without_their_values_unless_read_only() {
    let built = TestPlan::new().update("okta_group.ops", group(OPS, "Old"), group(OPS, "Wanted"));
    let cause_after_an_apply = |read_only| {
        let mut fixture = Fixture::new(OPS_BLOCK, &[("okta_group.ops", group(OPS, "Old"))]);
        fixture.session.options = Arc::new(Options { read_only, ..fixture.session.options().clone() });
        assert_eq!(fixture.explained(&built).explanation.changes[0].cause, Cause::ChangedValue);
        let kept = fs::read_dir(fixture.folder.path().join("home/explained")).into_iter().flatten();
        let kept: String = kept.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap()).collect();
        assert!(kept.is_empty() == read_only && !kept.contains("Wanted"), "{kept}");
        let file = fixture.folder.path().join("project/terraform.tfstate");
        fs::write(&file, fs::read_to_string(&file).unwrap().replace("\"serial\": 1", "\"serial\": 2")).unwrap();
        fixture.reopened().explained(&built).explanation.changes[0].cause
    };
    assert_eq!([false, true].map(cause_after_an_apply), [Cause::Recurring, Cause::ChangedValue]);
}

#[test]
fn a_forecast_goes_by_the_code() {
    let advice = |main: String| {
        let fixture = Fixture::new(&main, &[("okta_group.ops", group(OPS, "Old"))]).live_group(OPS, "New");
        let (inspection, mut advice) = (fixture.session.inspection(), String::new());
        block_on(
            inspection.check(&inspection.targets(&Filter::new(None)), Urgency::First, |_, it| advice = it.advice()),
        );
        advice
    };
    assert!(advice(OPS_BLOCK.to_owned()).contains("would change it back"));
    assert!(advice(OPS_BLOCK.replace("Old", "New")).contains("only the state is behind"));
    let ignoring = OPS_BLOCK.replace("}\n", "  lifecycle {\n    ignore_changes = [description]\n  }\n}\n");
    assert!(advice(ignoring).contains("only the state is behind"));
}
