//! Past writes, and the question before one is rolled back.

use std::path::MAIN_SEPARATOR;
use std::sync::Arc;

use super::Question;
use super::menu::{Menu, MenuRow};
use crate::session::Rollback;
use crate::store::HistoryEntry;
use crate::tui::context::Context;
use crate::tui::jobs::{Job, Query, SessionView};
use crate::tui::keys::{Action, MenuAction};
use crate::tui::text::{BAD, CAUTION, FAINT, PLAIN, STRONG, line, span};

pub fn open_history(writes: Vec<(usize, HistoryEntry)>, cx: &mut Context) {
    if writes.is_empty() {
        return cx.say("statemend has not written to this state.");
    }
    let rows = writes.iter().map(|(project, write)| row(*project, write, &cx.session)).collect();
    cx.open(Menu::new("History, newest first", rows, |query: &Query, cx| cx.query(query.clone())));
}

fn row(project: usize, write: &HistoryEntry, session: &SessionView) -> MenuRow<Query> {
    let summary = if write.abandoned { "interrupted, and undone".to_owned() } else { write.summary.join("; ") };
    let when = span(format!("{:>3}  {}  ", write.number, write.time.strftime("%F %R UTC")), PLAIN);
    let mut origin = format!("By {} in {}", write.user, session.state_name(project));
    if let (Some(before), Some(after)) = (write.serial_before, write.serial_after) {
        origin += &format!(", serial {before} to {after}");
    }
    let mut details = vec![line(origin, PLAIN)];
    details.extend(write.summary.iter().map(|summary| line(format!("  {summary}"), PLAIN)));
    for file in &write.files {
        details.push(line(format!("  file {}", session.relative_path(project, file)), PLAIN));
    }
    details.push(line(format!("{} shows the rollback to just before this write.", MenuAction::Choose.key()), FAINT));
    let value = Query::Rollback { project, number: write.number };
    MenuRow { label: vec![when, span(summary, STRONG)].into(), details, value }
}

pub fn confirm_rollback(rollback: Arc<Rollback>, cx: &mut Context) {
    if !rollback.is_change() {
        return cx.say("Everything is already as it was before that write.");
    }
    let (number, title) = (rollback.entry().number, cx.session.state_title(rollback.project));
    let mut lines = vec![line(format!("Return {title} to just before write {number}? This writes at once."), STRONG)];
    if rollback.discards_others_work() {
        lines.push(line("It also discards changes that statemend did not make.", BAD));
    }
    lines.extend(rollback.warnings().iter().map(|warning| line(warning, CAUTION)));
    let folder = format!("{}{MAIN_SEPARATOR}", cx.session.project_folder(rollback.project).display());
    lines.extend(rollback.changes.iter().map(|change| line(format!("  {}", change.replacen(&folder, "", 1)), PLAIN)));
    cx.open(Question::new("Roll back", lines, Job::RollBack(rollback)));
}
