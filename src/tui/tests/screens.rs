//! Every view at 80x24 and at 200x50. After a change of wording, `INSTA_UPDATE=always` takes the new screens.

use std::collections::HashMap;

use ratatui::style::{Color, Modifier};

use super::{Driver, World};
use crate::inspect::ProjectId;
use crate::live::AuditEvent;
use crate::session::{Options, Rehearsal};
use crate::store::HistoryEntry;
use crate::tui::message::{Message, RateLimit, Reply};

const NOON: &str = "2026-01-15T12:00:00Z";

#[track_caller]
fn assert_snapshot(name: &str, screens: &str) {
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, screens);
    });
}

impl Driver<'_> {
    #[track_caller]
    pub(super) fn looks_like(&mut self, name: &str) -> &mut Self {
        let screens = format!("{}\n\n{}", self.screen((80, 24)), self.screen((200, 50)));
        // The demo's log is dated from now.
        let time = regex::Regex::new(r"log: \d{4}-\d\d-\d\d \d\d:\d\d").unwrap();
        assert_snapshot(name, &time.replace_all(&screens, "log: 2026-01-15 12:00"));
        self
    }

    fn given(&mut self, message: Message) -> &mut Self {
        self.send(message);
        self.run_jobs()
    }
}

#[test]
fn findings_and_diffs() {
    let world = World::new();
    let mut ui = world.start(&world.project.states(), world.options(), Some(world.project.plan()));
    let waiting = ui.model.prepare();
    ui.send(Message::RateLimit(RateLimit {
        api_used_percent: Some(50),
        wait_seconds: Some(12),
        seconds_left: Some(40),
    }));
    ui.looks_like("first_frame").obey(waiting);
    ui.given(Message::RateLimit(RateLimit::default())).looks_like("findings");
    ui.press("o").looks_like("grouped_by_type").press("o").looks_like("grouped_by_module").press("o");
    ui.find("step_up").press("Tab").looks_like("deep_leaf").press("Enter").looks_like("whole_value").press("Esc Esc");
    ui.find("policies.sso").press("~ Tab").looks_like("noise").press("~ Esc");
    ui.find("nickname")
        .press("Tab")
        .looks_like("needless_replacement")
        .press(":details")
        .looks_like("details")
        .press("Esc Esc");
    ui.find("assignments.dashboard").press("Tab").looks_like("plan_that_never_settles").press("Esc");
    ui.find("okta_app_oauth.portal").press("Tab");
    assert_snapshot("one_column", &ui.screen((48, 24)));
    ui.press("Esc")
        .find("okta_group.support")
        .press(":raw_state")
        .looks_like("raw_state")
        .press("Esc :used_by")
        .looks_like("used_by");
    ui.press("Esc ?").looks_like("help").press("Esc :").paste("re").looks_like("palette").press("Esc");
    let [actor, what, outcome, client] =
        ["IT Lead (it.lead@example.com)", "group.profile.update", "SUCCESS", "Firefox"].map(String::from);
    let event = AuditEvent { at: NOON.parse().unwrap(), actor, what, outcome, client, targets: Vec::new() };
    ui.given(Message::Reply(Reply::Log(vec![event]))).looks_like("who_changed_it");
}

#[test]
fn repairs() {
    let world = World::new();
    let rules = "version = 1\n[[ignore]]\naddress = \"okta_group.finance\"\npath = \"description\"\nreason = \"Finance edits it\"\n\
                 [[ignore]]\naddress = \"okta_user.*\"\npath = \"title\"\n\
                 [[ignore]]\naddress = \"okta_app_oauth.*\"\npath = \"redirect_uris\"\nuntil = \"2020-01-01\"\n";
    std::fs::write(world.path("statemend.toml"), rules).unwrap();
    let mut ui = world.open();
    ui.press(":rules").looks_like("rules").press("Esc r").looks_like("rebind").press("Enter").looks_like("staged");
    ui.find("okta_app_oauth.portal").press("Tab x").looks_like("ignore").press("t").paste("soon").looks_like("prompt");
    ui.press("Esc Esc a w").looks_like("review");
    let rehearsal = Rehearsal {
        tool: "terraform".to_owned(),
        errors: vec!["no valid credentials".to_owned()],
        ..Rehearsal::default()
    };
    ui.given(Message::Rehearsed(vec![rehearsal])).looks_like("rehearsal").press("Esc Esc q").looks_like("quit");
    ui.press("n").find("store-0 status:unmanaged").press("* i Enter").looks_like("import").press("Esc Esc Esc");
    let entry = HistoryEntry {
        number: 1,
        time: NOON.parse().unwrap(),
        user: "operator@example.com".to_owned(),
        summary: vec!["untaint okta_group.support".to_owned()],
        changes_state: true,
        serial_before: Some(40),
        serial_after: Some(41),
        files: vec![world.path("directory.tf")],
        abandoned: false,
    };
    ui.given(Message::Reply(Reply::History { interrupted: Vec::new(), writes: vec![(ProjectId::FIRST, entry)] }))
        .looks_like("history");
    ui.press("Esc w y :history Enter").looks_like("rollback");
}

#[test]
fn triage() {
    let world = World::after_a_clean_up();
    let mut ui = world.open_state();
    ui.looks_like("morning").select_row("ORG_ADMIN in no state").looks_like("unheld_admin_role");
    ui.select_row("Support").press("Enter").looks_like("cause").press("h").select_row(" groups ").looks_like("fold");
    ui.press("a")
        .select_row("redirect_uris")
        .press("R")
        .looks_like("revert")
        .press("w j j j")
        .looks_like("review_of_a_batch");
    World::new().open().press(":switch").looks_like("switch");
}

#[test]
fn a_broken_state() {
    let world = World::new();
    world.edit("terraform.tfstate", |state| {
        let groups = state["resources"].as_array_mut().unwrap().iter_mut().filter(|it| it["type"] == "okta_group");
        for instances in groups.filter(|it| it["mode"] == "managed").take(2).map(|it| &mut it["instances"]) {
            let mut twin = instances[0].clone();
            twin["deposed"] = "00000001".into();
            instances.as_array_mut().unwrap().push(twin);
        }
    });
    let mut ui = world.open_state();
    ui.looks_like("broken").press("Enter").shows("2 staged").press("u :mend w y").shows("Written").hides("· broken");
    assert!(!world.read("terraform.tfstate").contains("deposed"));
}

#[test]
fn the_code() {
    let world = World::with_code_findings();
    let mut ui = world.open_state();
    ui.find("status:code")
        .looks_like("code_not_in_state")
        .find("status:differs")
        .press("Tab")
        .looks_like("code_differs");
    World::with_missing_variable().open_state().press(":variables").looks_like("variables");
}

#[test]
fn without_credentials_and_without_a_state() {
    let world = World::new();
    let options = Options { variables: HashMap::new(), ..world.options() };
    let mut ui = world.open_with(&[world.path("terraform.tfstate")], options, None);
    ui.looks_like("no_credentials").press("Esc").find("okta_group.support").looks_like("no_credentials_browsing");
    world.open_with(&[], world.options(), None).find("Trade Fair Crew").press("Esc").looks_like("browser");
}

#[test]
fn without_colour_the_text_is_the_same_and_changes_are_still_marked() {
    let world = World::new();
    let mut ui = world.open_with(&[world.path("terraform.tfstate")], world.options(), None);
    ui.find("okta_group.finance");
    let [coloured, plain] = [true, false].map(|has_colour| ui.buffer((200, 50), has_colour).content);
    assert!(coloured.iter().any(|cell| cell.fg != Color::Reset));
    assert!(coloured.iter().all(|cell| cell.bg == Color::Reset), "a background suits only light or only dark");
    assert!(plain.iter().all(|cell| cell.fg == Color::Reset));
    assert!(plain.iter().zip(&coloured).all(|(one, other)| one.symbol() == other.symbol()));
    let with = |modifier| {
        plain.iter().filter(|cell| cell.modifier.contains(modifier)).map(|it| it.symbol()).collect::<String>()
    };
    assert!(with(Modifier::REVERSED).contains("Finance"));
    assert!(!with(Modifier::UNDERLINED).trim().is_empty());
}
