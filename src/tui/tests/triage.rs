//! A morning with many findings: their order, folds and causes, the decisions on them, and the ways around.

use std::fs;

use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use serde_json::{Value, json};

use super::{Driver, World};
use crate::tui::jobs::{Job, Slot};
use crate::tui::message::Message;

const STATE: &str = "terraform.tfstate";

impl World {
    fn edit_entries(&self, type_name: &str, mut edit: impl FnMut(&mut Value)) {
        self.edit(STATE, |state| {
            let resources = state["resources"].as_array_mut().unwrap().iter_mut();
            let own = resources.filter(|it| it["type"] == type_name && it["mode"] == "managed");
            own.flat_map(|it| it["instances"].as_array_mut().unwrap()).for_each(|it| edit(&mut it["attributes"]));
        });
    }

    /// Every group has a new description, Support was made again, and one admin role is in no state.
    pub(super) fn after_a_clean_up() -> Self {
        let world = Self::new();
        let state = world.read(STATE).replace("00g6e0zazcRowzNcL5d7", "00g0support0lost05d7");
        fs::write(world.path(STATE), state).unwrap();
        world.edit_entries("okta_group", |group| group["description"] = json!("To be written"));
        world.edit(STATE, |state| {
            let resources = state["resources"].as_array_mut().unwrap();
            resources.retain(|it| it["type"] != "okta_group_role" || it["name"] == "read_only");
        });
        // Otherwise the code would declare the role, and would undo the groups' descriptions in its own way.
        for file in fs::read_dir(world.path("")).unwrap().map(|entry| entry.unwrap().path()) {
            if file.extension().is_some_and(|extension| extension == "tf") {
                fs::remove_file(file).unwrap();
            }
        }
        world
    }

    /// Nothing but groups that equal the tenant's, and no code.
    fn without_findings() -> Self {
        let world = Self::after_a_clean_up();
        world.edit(STATE, |state| state["resources"].as_array_mut().unwrap().retain(|it| it["name"] == "warehouse"));
        world.edit_entries("okta_group", |group| group["description"] = json!("Packs and ships orders"));
        world
    }
}

impl Driver<'_> {
    fn row_of(&mut self, text: &str) -> usize {
        let screen = self.screen((150, 60));
        screen.lines().position(|line| line.contains(text)).unwrap_or_else(|| panic!("{text:?} is not on:\n{screen}"))
    }

    /// Moves down the list to the row that shows this text.
    #[track_caller]
    pub(super) fn select_row(&mut self, text: &str) -> &mut Self {
        self.press("g");
        for _ in 0..self.model.main.list.rows.len() {
            if self.screen((150, 60)).lines().any(|line| line.starts_with("│>") && line.contains(text)) {
                return self;
            }
            self.press("j");
        }
        panic!("no row shows {text:?}:\n{}", self.screen((150, 60)));
    }

    /// Where the key bar shows this text at 80x24.
    fn in_bar(&mut self, text: &str) -> u16 {
        self.screen((80, 24)).lines().last().unwrap().find(text).unwrap() as u16
    }

    fn click_bar(&mut self, column: u16) -> &mut Self {
        self.screen((80, 24));
        let kind = MouseEventKind::Down(MouseButton::Left);
        self.send(Message::Input(Event::Mouse(MouseEvent { kind, column, row: 23, modifiers: KeyModifiers::NONE })));
        self.run_jobs()
    }
}

#[test]
fn security_leads_effects_nest_and_equal_changes_fold() {
    let world = World::after_a_clean_up();
    let mut ui = world.open_state();
    assert!(ui.row_of("redirect_uris") < ui.row_of(" groups "));
    assert!(ui.row_of("ORG_ADMIN in no state") < ui.row_of(" groups "));
    ui.hides("Support › READ_ONLY_ADMIN").select_row("Support").shows("that follow");
    ui.press("Enter").shows("Support › READ_ONLY_ADMIN").press("h").hides("Support › READ_ONLY_ADMIN");
    ui.press("r Enter").shows("1 staged");
}

#[test]
fn a_key_on_a_fold_acts_on_all_of_it_but_never_accepts_what_is_to_be_reverted() {
    let world = World::after_a_clean_up();
    let mut ui = world.open_state();
    ui.find("okta_group.finance").press("R").shows("1 to revert").shows("apply -target=okta_group.finance");
    ui.press("a").shows("It is marked to revert").press("Esc h a").shows(" staged, 1 to revert");
    ui.press("w").shows("reverts 1 marked").press("R e G").shows("Revert `okta_group.finance`: `description` back to");
    assert!(ui.copied[0].ends_with("apply -target=okta_group.finance"), "{}", ui.copied[0]);
    ui.press("Esc y").shows("Written").shows("1 to revert");
    assert!(ui.model.exit_messages().contains(&ui.copied[0]));
    // Beside Finance, only the two groups whose objects are gone keep the old text.
    assert_eq!(world.read(STATE).matches("To be written").count(), 3);
}

#[test]
fn what_no_apply_would_put_back_cannot_be_marked() {
    let world = World::new();
    let mut ui = world.open_state();
    ui.find("role.read_only").press("R").shows("would create it a second time");
    ui.find("Trade Fair Crew").press("R").shows("no apply will touch it");
    ui.find("okta_group.finance").press("R R").hides("to revert").press("w").shows("Nothing is staged");
}

#[test]
fn the_filter_finds_attributes_values_and_both_ends_but_no_letters_in_an_id() {
    let world = World::new();
    let mut ui = world.open_state();
    ui.find("attr:redirect").shows("1 of ").shows("┌ okta_app_oauth.portal");
    ui.find("status:security status:drift attr:description").shows("┌ okta_group.finance");
    ui.find("attr:description value:\"no such text\"").shows("Nothing matches").hides("okta_group.finance");
    ui.find("Support READ_ONLY status:id").shows("1 of ").shows("┌ okta_group_role.read_only");
    // Both are part of Support's ID.
    ui.find("zazcRow").shows("Nothing matches").find("6zzRwzN").shows("Nothing matches");
    ui.find("wrhouse").shows("match loosely").find("warehouse").hides("loosely");
}

#[test]
fn one_reading_of_the_log_says_who_did_it() {
    let world = World::new();
    let mut ui = world.open_state();
    ui.shows("2h it.lead@").shows("by IT Lead (it.lead@example.com): group.privilege.grant");
    let readings = |ui: &Driver| ui.started.iter().filter(|slot| **slot == Slot::Log).count();
    let before = readings(&ui);
    assert_eq!(readings(ui.press("r Enter")), before);
}

#[test]
fn the_actions_show_on_a_small_screen_for_every_finding() {
    let world = World::new();
    let mut ui = world.open();
    for (filter, action) in [
        ("role.read_only", "r rebinds it"),
        ("okta_app_oauth.portal", "a keeps the live value"),
        ("step_up", "a keeps the live value"),
        ("policies.sso", "t untaints it"),
        ("attribute.nickname", "│ 1 "),
    ] {
        let screen = ui.find(filter).screen((80, 24));
        assert!(screen.contains(action), "{screen}");
    }
}

#[test]
fn with_no_findings_the_pane_says_what_a_plan_would_add() {
    let world = World::without_findings();
    let mut ui = world.open_state();
    for roles in ["okta_group_role", "okta_user_admin_roles"] {
        ui.find(&format!("status:unmanaged type:{roles}")).press("* i Enter w y Esc");
    }
    ui.select_row("in sync").shows("p runs a plan, which finds").hides("okta_group.warehouse");
}

#[test]
fn after_a_plan_the_cursor_goes_to_its_findings() {
    let world = World::new();
    let mut ui = world.open();
    let plan = ui.model.cx.plan.take().unwrap();
    ui.press("G").model.cx.run(Job::MakePlan(plan.project));
    ui.model.cx.take_commands();
    ui.send(Message::Plan(plan));
    ui.model.prepare();
    assert_eq!(ui.model.main.list.cursor, 0);
}

#[test]
fn the_key_bar_can_be_clicked_and_a_double_click_never_writes() {
    let world = World::new();
    let (mut ui, before) = (world.open_state(), world.files());
    let rebind = ui.in_bar("rebind");
    ui.click_bar(rebind).shows("Rebind okta_group_role").press("Enter G");
    let review = ui.in_bar("w write");
    ui.click_bar(review).shows("Review 1 repair");
    assert_eq!(ui.in_bar("y write"), review);
    ui.click_bar(review);
    assert!(world.files() == before);
    ui.click_bar(review).shows("Written");
}

#[test]
fn another_workspace_is_opened_and_one_open_state_is_listed_alone() {
    let world = World::new();
    fs::create_dir_all(world.path("terraform.tfstate.d/staging")).unwrap();
    let staging = world.read(STATE).replace("\"serial\": 41", "\"serial\": 7");
    fs::write(world.path("terraform.tfstate.d/staging/terraform.tfstate"), staging).unwrap();
    let mut ui = world.open_with(&[world.path("")], world.options(), None);
    ui.press("r Enter :switch Enter").shows("Finish or undo that first").press("u :switch Enter");
    ui.shows("staging · serial 7").find("okta_group.finance").press("R").shows("$ TF_WORKSPACE=staging ");
    ui.press("R").find("role.read_only").press("r Enter w y").shows("staging · serial 8");
    assert!(world.read(STATE).contains("\"serial\": 41"));

    let mut ui = world.open();
    ui.press(":switch j j Enter").shows("only this of 2 states").find("okta_group.finance").shows("Nothing matches");
}

#[test]
fn prompts_and_receipts_name_what_they_are_about() {
    let world = World::new();
    let mut ui = world.open_state();
    ui.find("Trade Fair Crew").press(":import_by_ID").shows("> okta_group.trade_fair_crew 00g").press("Esc");
    ui.find("okta_group.finance").press(":protect w y").shows("Written: directory.tf.");
    ui.press("Esc").select_row(" unmanaged").press(":children").shows("more unmanaged object");
}

#[test]
fn a_remedy_is_staged_on_every_marked_row_that_has_its_like() {
    let world = World::new();
    let mut ui = world.open();
    ui.find("status:replace type:pingone").shows("2 of ").press("* 2").shows("Staged: ");
    let staged = ui.model.cx.session.staged_targets();
    assert!(["nickname", "loyalty_number"].iter().all(|name| staged.iter().any(|it| it.address.ends_with(name))));
}
