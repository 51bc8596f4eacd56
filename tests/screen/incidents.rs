//! The demo's five incidents, an ignore rule and a large import, from the keys to the files.

use crate::support::{Demo, STACK, STATE};
use crate::terminal::Terminal;
use crate::{EVERYTHING, command, open};

#[test]
fn assignments_that_never_settle_are_explained_and_pinned_in_the_configuration() {
    let demo = Demo::start();
    let (state, code) = (demo.read(STATE), demo.read("apps.tf"));
    let mut ui = open(&demo, EVERYTHING);
    ui.select("assignments.dashboard", "okta_app_group_assignments.dashboard").wait_for("planned");
    ui.press("x").wait_for("group[*].priority in okta_app_group_assignments.dashboard").press("q").wait_for("remedy");
    ui.press("1").wait_for("1 staged").write_and_quit();
    assert_eq!(demo.read(STATE), state);
    assert!(demo.read("apps.tf").matches("priority").count() > code.matches("priority").count());
}

#[test]
fn a_lost_role_takes_four_keys_on_a_small_screen() {
    let demo = Demo::start();
    let mut ui = Terminal::start(command(&demo, &[]), 80, 24);
    ui.wait_for("┌ okta_group_role.read_only · ID changed").press("r\rwy").wait_for("Written");
    assert_eq!(demo.instance("okta_group_role.read_only")["attributes"]["id"], "gra7o3n3hiJGzAlnn5d7");
    assert_eq!(demo.read_json(STATE)["outputs"]["support_role_id"]["value"], "gra7o3n3hiJGzAlnn5d7");
    assert_eq!(demo.read_json(STATE)["serial"], 42);
    demo.run(&["check", "okta_group_role.read_only"]).exits(0);
}

#[test]
fn a_needless_replacement_is_traced_and_guarded_against() {
    let demo = Demo::start();
    let mut ui = open(&demo, EVERYTHING);
    ui.select("nickname", "pingone_resource_attribute.nickname").wait_for("data.pingone_resource.openid");
    ui.wait_for("will not change").press("1").wait_for("1 staged");
    ui.select("loyalty_number", "pingone_schema_attribute.loyalty_number")
        .press("2")
        .wait_for("2 staged")
        .write_and_quit();
    let code = demo.read("shop.tf");
    assert!(code.contains("ignore_changes = [resource_id]") && code.contains("prevent_destroy = true"), "{code}");
}

#[test]
fn a_tainted_tree_is_shown_equal_and_untainted_and_a_deep_leaf_has_a_breadcrumb() {
    let demo = Demo::start();
    let address = "pingfederate_authentication_policies.sso";
    let before = demo.instance(address);
    let mut ui = open(&demo, EVERYTHING);
    ui.select("step_up", "pingfederate_authentication_policies_fragment.step_up");
    ui.wait_for(r#"root_node > "No" > "Fail" > "Success" > action"#);
    ui.select("policies.sso", address)
        .wait_for("It equals the tenant")
        .press("t")
        .wait_for("1 staged")
        .write_and_quit();
    assert_eq!(before["status"], "tainted");
    assert!(demo.instance(address)["status"].is_null());
    assert_eq!(demo.instance(address)["attributes"], before["attributes"]);
}

#[test]
fn a_pulumi_import_shows_what_it_assumes_and_ends_in_a_file_that_a_pipeline_applies() {
    let demo = Demo::start();
    let urn = "urn:pulumi:prod::timesheets::okta:index/appUserSchemaProperty:AppUserSchemaProperty::approver";
    let mut ui = open(&demo, EVERYTHING);
    ui.select("approver", "okta_app_user_schema_property").press("i").wait_for("> stack.json").press("\r");
    ui.wait_for(urn).wait_for("Assumed").press("o\r").wait_for("Saved");
    assert!(!demo.read(STACK).contains(urn));
    demo.run(&["apply", "repairs.statemend.json", "-s", STACK, "--write"]).exits(0);
    assert!(demo.read(STACK).contains(urn));
    demo.run(&["check", "approver", "-s", STACK]).exits(0);
}

#[test]
fn an_ignore_rule_is_written_with_its_reason() {
    let demo = Demo::start();
    let mut ui = open(&demo, &[]);
    ui.select("group.finance", "okta_group.finance").press("x").wait_for("hides 1 in 1 resource");
    ui.press("eFinance edits it\r\r").wait_for("1 staged").write_and_quit();
    assert!(demo.read("statemend.toml").contains("Finance edits it"));
    demo.run(&["check", "okta_group.finance"]).exits(0);
}

#[test]
fn fifty_groups_are_imported_with_a_handful_of_keys() {
    let demo = Demo::start();
    let mut ui = open(&demo, &[]);
    ui.press("/type:okta_group status:unmanaged store-\r").wait_for("50 of ").press("*i").wait_for("50 of 50 objects");
    ui.press("\r").wait_for("50 staged").write_and_quit();
    assert_eq!(
        demo.run(&["list", "okta_group.store_"]).stdout.lines().filter(|it| it.ends_with(char::is_numeric)).count(),
        50
    );
    let code = demo.read("directory.tf");
    for number in 1..=50 {
        assert!(code.contains(&format!("resource \"okta_group\" \"store_{number:02}\"")));
        assert_eq!(
            demo.instance(&format!("okta_group.store_{number:02}"))["attributes"]["name"],
            format!("store-{number:02}")
        );
    }
    demo.run(&["check", "okta_group.store_"]).exits(0);
}
