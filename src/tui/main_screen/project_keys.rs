//! The keys that concern the whole project rather than a row.

use super::revert_keys::NO_COMMAND_IN_WRONG_TENANT;
use super::{MainAction, MainScreen, require};
use crate::browse::{Topic, View};
use crate::inspect::ProjectId;
use crate::triage;
use crate::tui::component::Keys;
use crate::tui::context::Context;
use crate::tui::dialogs::{self, Page, Palette, VariablesDialog};
use crate::tui::jobs::{Job, Query, Slot};
use crate::tui::keys::{Action, GlobalAction, ProjectAction};
use crate::tui::message::Command;

pub fn check(screen: &MainScreen, action: ProjectAction, cx: &Context) -> Result<(), String> {
    if action == ProjectAction::Variables {
        require(cx.code_revision > 0, "The code is still being read.")?;
        return require(
            cx.session.can_read_code(project_for_variables(screen, cx)),
            "Only Terraform code has variables.",
        );
    }
    require(action != ProjectAction::Switch || cx.session.project_count() > 0, "No state is open.")?;
    require(action != ProjectAction::Targets || !cx.appliers.is_empty(), "The code is still being read.")?;
    require(action != ProjectAction::Targets || cx.items.wrong_tenants.is_empty(), NO_COMMAND_IN_WRONG_TENANT)?;
    let needs_all_findings = matches!(action, ProjectAction::Snapshot | ProjectAction::ViaProvider);
    require(!needs_all_findings || !cx.is_running(Slot::Check), "The tenant is still being read.")
}

/// The selected row's project, unless only another one lacks variables.
fn project_for_variables(screen: &MainScreen, cx: &Context) -> ProjectId {
    let own = screen.project(cx);
    let lacking = ProjectId::each(&cx.variables).filter(|(_, variables)| !variables.missing.is_empty());
    lacking.map(|(project, _)| project).min_by_key(|project| *project != own).unwrap_or(own)
}

fn show_cheap_plans(cx: &mut Context) {
    let targets =
        triage::plan_targets(cx.items.findings(), cx.items.code_findings(), &cx.items.wrong_tenants).into_iter();
    let commands: Vec<String> = targets.map(|(project, it)| cx.appliers[project].plan_command(it)).collect();
    if commands.is_empty() {
        return cx.say(format!("No command: nothing differs so far, or over {} resources do.", triage::MAX_TARGETS));
    }
    cx.open(Page::of_text("To plan only what differs", commands.join("\n\n")));
}

pub fn perform(screen: &mut MainScreen, action: ProjectAction, cx: &mut Context) {
    match action {
        ProjectAction::Plan => cx.run(Job::MakePlan(screen.project(cx))),
        ProjectAction::Targets => show_cheap_plans(cx),
        ProjectAction::ViaProvider => {
            let stored = cx.items.findings().filter(|finding| finding.address().is_some());
            cx.run(Job::ReadViaProvider(stored.cloned().collect()));
        }
        ProjectAction::Variables => {
            let project = project_for_variables(screen, cx);
            cx.open(VariablesDialog::new(project, &cx.variables[project], cx));
        }
        ProjectAction::Adopt => dialogs::open_adoption(cx),
        ProjectAction::Switch => dialogs::open_switch(screen.project(cx), cx),
        ProjectAction::Related => {
            let readable = screen.selected(cx).map(|item| &item.finding).filter(|finding| finding.tenant.is_some());
            let view = readable.map_or(View::Start, |finding| View::Of(finding.handle.clone()));
            dialogs::open_browser(view, cx);
        }
        ProjectAction::Administrators => dialogs::open_browser(View::Scopes(Topic::Administrators), cx),
        ProjectAction::Timeline => dialogs::open_browser(View::Scopes(Topic::Timeline), cx),
        ProjectAction::Rules => dialogs::open_rules(cx),
        ProjectAction::History => cx.query(Query::History),
        ProjectAction::Report => cx.export_report(),
        ProjectAction::Snapshot => cx.open(dialogs::save_snapshot()),
        ProjectAction::Compare => dialogs::open_compare(cx),
        ProjectAction::Reload => cx.run(Job::Reload),
        ProjectAction::Notices => cx.open(dialogs::notices(cx)),
        ProjectAction::Mouse => {
            screen.captures_mouse = !screen.captures_mouse;
            cx.command(Command::CaptureMouse(screen.captures_mouse));
            cx.say(if screen.captures_mouse {
                "The mouse is on."
            } else {
                "The mouse is off, so text can be selected."
            });
        }
        ProjectAction::Palette => {
            let others = MainAction::all().into_iter().filter(|other| *other != MainAction::Project(action));
            let others = others.chain([GlobalAction::Help, GlobalAction::Quit].map(MainAction::Global));
            cx.open(Palette::new(others.map(|other| (other, screen.refusal(other, cx))).collect()));
        }
    }
}
