//! The keys that move around the list and look up the selected row.

use std::sync::Arc;

use super::{Focus, MainScreen, as_typed, require, require_selection};
use crate::inspect::Finding;
use crate::tui::context::Context;
use crate::tui::dialogs;
use crate::tui::items::Item;
use crate::tui::jobs::{Job, Query, Slot};
use crate::tui::keys::{BrowseAction, Class};
use crate::value::text::counted;

pub fn check(screen: &MainScreen, action: BrowseAction, cx: &Context) -> Result<(), String> {
    let selected = screen.selected(cx);
    match action {
        BrowseAction::SwitchPane | BrowseAction::Copy => require_selection(screen, cx),
        BrowseAction::UsedBy | BrowseAction::WhoChanged | BrowseAction::RawResponse => require(
            selected.is_some_and(|item| item.finding.tenant.is_some()),
            "Select an object that statemend can read first.",
        ),
        BrowseAction::RawState => {
            require(selected.is_some_and(Item::is_stored), "Select a resource of the state first.")
        }
        BrowseAction::JumpBack => require(!screen.jumps.is_empty(), "No jump was made."),
        BrowseAction::Filter | BrowseAction::Open | BrowseAction::Close | BrowseAction::Group => Ok(()),
        BrowseAction::Mark | BrowseAction::MarkAll | BrowseAction::Children => Ok(()),
    }
}

pub fn perform(screen: &mut MainScreen, action: BrowseAction, cx: &mut Context) {
    let is_in_diff = screen.focus == Focus::Diff;
    match action {
        BrowseAction::SwitchPane if is_in_diff => screen.focus = Focus::List,
        BrowseAction::SwitchPane => enter_diff(screen, cx),
        BrowseAction::Filter => screen.focus = Focus::Filter,
        BrowseAction::Open if is_in_diff => {
            if !screen.pane.toggle_block()
                && let Some(row) = screen.pane.row()
            {
                cx.open(dialogs::whole_value(&screen.pane.table, row, screen.pane.code_at_cursor()));
            }
        }
        BrowseAction::Open if let Some(mend) = screen.selected(cx).and_then(Item::state_mend) => {
            match cx.why_not(Class::Change) {
                Some(reason) => cx.warn(reason),
                None if cx.is_running(Slot::Stage) => cx.warn("Another repair is still being staged."),
                None => cx.run(Job::Stage(vec![mend])),
            }
        }
        BrowseAction::Open => match screen.list.selected_group() {
            Some(group) => screen.list.set_group_open(!group.is_open, &cx.items),
            None => enter_diff(screen, cx),
        },
        BrowseAction::Close if is_in_diff => {
            if !screen.pane.fold_block() {
                screen.focus = Focus::List;
            }
        }
        BrowseAction::Close => screen.list.set_group_open(false, &cx.items),
        BrowseAction::Mark => screen.list.toggle_mark(&cx.items),
        BrowseAction::MarkAll => screen.list.toggle_all_marks(&cx.items),
        BrowseAction::Group => screen.list.cycle_grouping(),
        BrowseAction::JumpBack => {
            if screen.jumps.pop().is_some_and(|key| !screen.list.reveal(&key, &cx.items)) {
                cx.say("That is no longer in the list.");
            }
        }
        BrowseAction::UsedBy => {
            if let Some(item) = screen.selected(cx) {
                dialogs::open_used_by(Arc::clone(&item.finding), cx);
            }
        }
        BrowseAction::WhoChanged => look_up(screen, Query::WhoChanged, cx),
        BrowseAction::RawState => look_up(screen, Query::RawState, cx),
        BrowseAction::RawResponse => look_up(screen, Query::RawResponse, cx),
        BrowseAction::Copy => copy(screen, cx),
        BrowseAction::Children => search_children(screen, cx),
    }
}

/// Below the unmanaged objects among the marked rows, the selected group or the selected row. For any other row, below
/// every managed parent.
fn search_children(screen: &MainScreen, cx: &mut Context) {
    let chosen: Vec<&Item> = match screen.list.selected_group().filter(|_| screen.list.mark_count() == 0) {
        Some(group) => group.items(&cx.items).collect(),
        None => screen.list.chosen(&cx.items).collect(),
    };
    let parents: Vec<Finding> =
        chosen.iter().filter(|it| it.is_unmanaged()).map(|it| Finding::clone(&it.finding)).collect();
    let is_for_managed = parents.is_empty() || parents.len() < chosen.len();
    let below = match is_for_managed {
        true => "every managed resource".to_owned(),
        false => counted(parents.len(), "object"),
    };
    cx.search.all_children |= is_for_managed;
    cx.search.parents.extend(parents);
    cx.search.count_before = Some(cx.items.all().len());
    cx.say(format!("Looking for unmanaged children below {below}."));
    cx.search_unmanaged();
}

fn enter_diff(screen: &mut MainScreen, cx: &Context) {
    screen.focus = Focus::Diff;
    // If only the plan changes it, the explanation comes first, and a cursor on a row would scroll that away.
    if !screen.selected(cx).is_some_and(Item::is_only_planned) {
        screen.pane.place_cursor();
    }
}

fn look_up(screen: &MainScreen, query: fn(Arc<Finding>) -> Query, cx: &mut Context) {
    if let Some(item) = screen.selected(cx) {
        cx.query(query(Arc::clone(&item.finding)));
    }
}

fn copy(screen: &MainScreen, cx: &mut Context) {
    let Some(finding) = screen.selected(cx).map(|item| &item.finding) else { return };
    let value = screen.focused_row().and_then(|row| row.live.as_ref().or(row.stored.as_ref()));
    let (text, what) = match (value, finding.address()) {
        (Some(value), _) => (as_typed(value), "the value"),
        (None, Some(address)) => (address.to_string(), "the address"),
        (None, None) => (finding.import_id.clone().or(finding.id.clone()).unwrap_or_default(), "the import ID"),
    };
    cx.copy(&text, what);
}
