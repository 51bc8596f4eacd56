//! Switches to one of the open states, or to another workspace of one.

use super::menu::{Menu, MenuRow};
use crate::hint::Notice;
use crate::inspect::ProjectId;
use crate::session::{Session, Work};
use crate::tui::context::{Context, Effect};
use crate::tui::jobs::{Errand, Job};
use crate::tui::keys::{Action, RepairAction};
use crate::tui::text::{CAUTION, FAINT, PLAIN, STRONG, line, span};

enum Choice {
    /// With `None`, all the open states.
    List(Option<ProjectId>),
    Open(ProjectId, String),
}

/// Listing workspaces may run the tool, so that is done only for `current`.
pub fn open_switch(current: ProjectId, cx: &mut Context) {
    let ask = async move |session: &Session, work: Work<'_>| {
        Ok(session.other_workspaces(current, work.cancel).map_err(|error| session.notice(&error).into_inner()))
    };
    cx.run(Job::Errand(Errand::new("Listing the workspaces", ask, move |listed, cx| show(current, listed, cx))));
}

fn show(current: ProjectId, workspaces: Result<Vec<String>, Notice>, cx: &mut Context) {
    let row = |verb: &str, name: String, detail: &str, value| MenuRow {
        label: vec![span(format!("{verb:<6}"), FAINT), span(name, STRONG)].into(),
        details: vec![line(detail, PLAIN)],
        value,
    };
    let mut rows = Vec::new();
    if cx.session.project_count() > 1 {
        let all = format!("all {} open states", cx.session.project_count());
        rows.push(row("list", all, "Lists them together.", Choice::List(None)));
        for project in cx.session.projects() {
            let detail = "Lists only its resources, and the unmanaged objects. The other states stay open.";
            rows.push(row("list", cx.session.state_title(project), detail, Choice::List(Some(project))));
        }
    }
    let names = workspaces.unwrap_or_else(|error| {
        cx.warn(format!("The workspaces could not be listed. {}", cx.word(&error)));
        Vec::new()
    });
    for name in names {
        let title = format!("{} · {name}", cx.session.state_name(current));
        let detail = "Opens it in place of the present workspace, which stays selected for the tool itself.";
        let mut row = row("open", title, detail, Choice::Open(current, name));
        row.details.push(line("The credentials stay the same. --var and --var-file are dropped.", CAUTION));
        rows.push(row);
    }
    if !rows.is_empty() {
        cx.open(Menu::new("Switch", rows, choose));
    } else if cx.status.is_none() {
        cx.say("There is no other workspace, and no other open state. A state opened as a file has no workspaces.");
    }
}

fn choose(choice: &Choice, cx: &mut Context) {
    match choice {
        Choice::List(scope) => cx.request(Effect::Scope(*scope)),
        Choice::Open(..) if cx.session.staged_count() + cx.items.counts.reverted > 0 => {
            let review = RepairAction::Review.key();
            cx.warn(format!("Something is staged or marked to revert. Finish or undo that first; {review} shows it."));
        }
        Choice::Open(project, name) => cx.run(Job::Switch(*project, name.clone())),
    }
}
