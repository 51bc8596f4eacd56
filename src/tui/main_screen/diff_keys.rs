//! The keys of the diff pane.

use std::sync::Arc;

use super::commentary::Commentary;
use super::{Focus, MainScreen, require, require_selection};
use crate::detail::AttributeRow;
use crate::inspect::Reference;
use crate::tui::component::DialogKind;
use crate::tui::context::Context;
use crate::tui::dialogs::{Page, Question};
use crate::tui::items::ItemKey;
use crate::tui::jobs::{Job, Query};
use crate::tui::keys::{Action, BrowseAction, DiffAction};
use crate::tui::message::Command;
use crate::tui::text::{PLAIN, STRONG, line};
use crate::tui::widgets::Unchanged;

pub fn check(screen: &MainScreen, action: DiffAction, cx: &Context) -> Result<(), String> {
    match action {
        DiffAction::NextChange | DiffAction::PreviousChange | DiffAction::Details => require_selection(screen, cx),
        DiffAction::Follow => require(
            reference_under_cursor(screen).is_some(),
            "Select an ID that refers to something in the diff first.",
        ),
        DiffAction::Reveal => require(
            screen.focused_row().is_some_and(AttributeRow::is_secret),
            format!("Select a masked value in the diff first; {} goes there.", BrowseAction::SwitchPane.key()),
        ),
        DiffAction::EditCode => {
            require_selection(screen, cx)?;
            require(cx.code_revision > 0, "The code is still being read.")?;
            require(screen.code_place(cx).is_some(), "statemend found no code that declares it.")
        }
        DiffAction::ToggleNoise | DiffAction::ToggleIgnored | DiffAction::CycleUnchanged => Ok(()),
    }
}

pub fn perform(screen: &mut MainScreen, action: DiffAction, cx: &mut Context) {
    match action {
        DiffAction::NextChange | DiffAction::PreviousChange => {
            screen.focus = Focus::Diff;
            if !screen.pane.move_to_change(action == DiffAction::NextChange) {
                cx.say("No further change is shown here.");
            }
        }
        DiffAction::Details => show_details(screen, cx),
        DiffAction::ToggleNoise => screen.pane.change_toggles(|it| it.shows_noise = !it.shows_noise),
        DiffAction::ToggleIgnored => screen.pane.change_toggles(|it| it.hides_ignored = !it.hides_ignored),
        DiffAction::CycleUnchanged => {
            let (next, message) = match screen.pane.toggles.unchanged {
                Unchanged::WithValue => (Unchanged::All, "Showing every attribute, empty ones too."),
                Unchanged::All => (Unchanged::None, "Showing only changes."),
                Unchanged::None => (Unchanged::WithValue, "Showing changes, then the attributes that have a value."),
            };
            screen.pane.change_toggles(|it| it.unchanged = next);
            cx.say(message);
        }
        DiffAction::Follow => follow(screen, cx),
        DiffAction::EditCode => {
            if let Some(place) = screen.code_place(cx) {
                cx.command(Command::Edit(cx.session.edit_request(screen.project(cx), place)));
            }
        }
        DiffAction::Reveal => {
            let Some((item, row)) = screen.selected(cx).zip(screen.focused_row()) else { return };
            let question = format!("Show {} in clear? Anyone who sees this screen will see it.", row.path);
            let reveal = Job::Query(Query::Reveal(Arc::clone(&item.finding), row.path.clone()));
            cx.open(Question::new("Reveal a secret", vec![line(question, PLAIN)], reveal));
        }
    }
}

/// The commentary on a page of its own, for a screen on which it does not fit.
fn show_details(screen: &MainScreen, cx: &mut Context) {
    let Some(item) = screen.selected(cx) else { return };
    let place = cx.place.inside(DialogKind::Other);
    let Commentary { verdict, actions, reasons } = Commentary::of(screen, &place, screen.pane_area.width.into(), cx);
    let name = item.finding.address().map_or_else(|| item.title(), ToString::to_string);
    cx.open(Page::copyable(
        item.status_text(),
        [vec![line(format!(" {name}"), STRONG)], verdict, actions, reasons].concat(),
    ));
}

fn reference_under_cursor(screen: &MainScreen) -> Option<&Reference> {
    let row = screen.focused_row()?;
    let values = [&row.live, &row.stored].into_iter().flatten();
    values.flat_map(|value| screen.pane.table.references_in(value)).find(|reference| !reference.is_dead())
}

fn follow(screen: &mut MainScreen, cx: &mut Context) {
    let Some(reference) = reference_under_cursor(screen).cloned() else { return };
    let key = match reference {
        Reference::Managed { target, .. } => ItemKey::at(target),
        Reference::Unmanaged(finding) => {
            let key = ItemKey::of(&finding);
            if !cx.items.all().contains_key(&key) {
                cx.items.record(vec![*finding]);
            }
            key
        }
        Reference::Dead | Reference::Unknown => return,
    };
    screen.jump(&key, cx);
}
