//! The browser on the demo, with and without a state.

use super::{Driver, World};
use crate::browse::{Event, Page, Row};
use crate::tui::dialogs::Browser;

impl Driver<'_> {
    /// Opens the first row that matches.
    fn follow(&mut self, text: &str) -> &mut Self {
        self.press("/").paste(text).press("Enter Enter")
    }
}

#[test]
fn a_group_leads_to_its_members_and_back_to_the_main_list() {
    let world = World::new();
    let mut ui = world.open_state();
    ui.find("okta_group.it_admins").press("b").shows("members ›").shows("used by group roles ›");
    ui.press("Enter").looks_like("browser_members");
    ui.press("Esc").follow("roles").shows("Organization Administrator").press("Esc Esc s").hides("members ›");
    assert!(ui.model.dialogs.is_empty());
}

#[test]
fn administrators_need_no_state() {
    let world = World::new();
    let mut ui = world.open_with(&[], world.options(), None);
    ui.press(":administrators").shows("pingfederate").press("Enter").looks_like("browser_administrators");
    ui.press("/").paste("read-only").press("Enter").shows("Support").hides("Super");
    ui.press("Esc").shows("Super").press("Esc Esc");
    assert!(ui.model.dialogs.is_empty());
}

#[test]
fn the_policy_tree_is_nested() {
    let world = World::new();
    let mut ui = world.open_state();
    ui.find("authentication_policies.sso").press("b Enter").looks_like("browser_tree");
}

#[test]
fn an_event_of_the_timeline_leads_to_its_resource() {
    let world = World::new();
    let mut ui = world.open_state();
    ui.press(":timeline Enter").shows("in the last 90 days").press("/").paste("group.profile.update").press("Enter");
    ui.shows("okta_group.finance").press("s").hides("in the last 90 days").shows("okta_group.finance");
}

/// The demo's events are dated from now, so these have times of their own.
#[test]
fn the_timeline() {
    let row = |name: &str, what: &str, outcome: &str| {
        let (actor, client) = ("IT Lead (it.lead@example.com)".to_owned(), "Firefox".to_owned());
        let at = "2026-01-15T12:00:00Z".parse().unwrap();
        let event = Event { at, actor, what: what.to_owned(), outcome: outcome.to_owned(), client };
        Row { name: name.to_owned(), event: Some(event), ..Row::default() }
    };
    let rows = vec![
        row("Support › Read-only Administrator", "group.privilege.grant (Grant group privilege)", "SUCCESS"),
        row("Office\u{1b}[2J", "zone.update", "FAILURE (not allowed)"),
    ];
    let remark = Some("2 changes in the last 90 days, newest first, in UTC.".to_owned());
    let world = World::new();
    let mut ui = world.open_state();
    ui.model.dialogs.push(Box::new(Browser::new(Page {
        title: "timeline".to_owned(),
        rows,
        remark,
        ..Page::default()
    })));
    ui.looks_like("browser_timeline");
}
