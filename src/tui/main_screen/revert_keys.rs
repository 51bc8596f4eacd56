//! Marks findings for the next apply to put back. Nothing is staged or written: the mark yields a command.

use super::{MainScreen, require};
use crate::inspect::Target;
use crate::tui::context::Context;
use crate::tui::items::Item;
use crate::tui::keys::{Action, RepairAction};
use crate::value::text::counted;

pub const NO_COMMAND_IN_WRONG_TENANT: &str =
    "This may be the wrong tenant, where an apply would create everything again. Check the credentials.";

pub fn check(screen: &MainScreen, cx: &Context) -> Result<(), String> {
    let reasons: Vec<_> = screen.list.samples(&cx.items).map(Item::why_no_revert).collect();
    let reason = reasons.first().copied().flatten().unwrap_or("Select a finding first.");
    require(reasons.contains(&None), reason)?;
    require(cx.items.wrong_tenants.is_empty(), NO_COMMAND_IN_WRONG_TENANT)?;
    require(!cx.appliers.is_empty(), "The code is still being read.")
}

/// Takes the marks off if all the chosen rows have one.
pub fn toggle(screen: &mut MainScreen, cx: &mut Context) {
    let (fitting, others): (Vec<&Item>, Vec<&Item>) =
        screen.list.chosen(&cx.items).partition(|item| item.why_no_revert().is_none());
    let is_reverted = !fitting.iter().all(|item| item.is_reverted);
    let targets: Vec<Target> = fitting.into_iter().filter_map(Item::target).collect();
    let findings = counted(targets.len(), "finding");
    let mut message = match is_reverted {
        true => format!("Marked {findings} to revert. {} gives the command.", RepairAction::Review.key()),
        false => format!("Took the revert mark off {findings}."),
    };
    if !others.is_empty() {
        message += &format!(" It did not apply to {}.", counted(others.len(), "row"));
    }
    cx.items.set_reverted(targets, is_reverted);
    screen.list.clear_marks();
    cx.say(message);
}
