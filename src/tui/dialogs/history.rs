//! Past writes, with the ways to roll one back and to recover one that was interrupted.

use std::path::MAIN_SEPARATOR;
use std::sync::Arc;

use super::Question;
use super::menu::{Menu, MenuRow};
use crate::inspect::ProjectId;
use crate::session::Rollback;
use crate::store::{HistoryEntry, Interrupted, Recovery};
use crate::tui::context::Context;
use crate::tui::jobs::{Job, Query, SessionView};
use crate::tui::keys::{Action, Class, MenuAction};
use crate::tui::text::{BAD, CAUTION, FAINT, Line, PLAIN, STRONG, line, span};
use crate::value::text::counted;

/// A page lists at most this many repairs of one write.
const MAX_SUMMARY_LINES: usize = 200;

enum Choice {
    RollBack { project: ProjectId, number: u32 },
    Recover { project: ProjectId, how: Recovery, question: Vec<Line> },
}

pub fn open_history(interrupted: &[(ProjectId, Interrupted)], writes: &[(ProjectId, HistoryEntry)], cx: &mut Context) {
    let mut rows = Vec::new();
    for (project, write) in interrupted {
        rows.extend([Recovery::Finish, Recovery::Restore].map(|how| recovery_row(*project, write, how, &cx.session)));
    }
    rows.extend(writes.iter().map(|(project, write)| write_row(*project, write, &cx.session)));
    if rows.is_empty() {
        return cx.say("statemend has not written to this state.");
    }
    cx.open(Menu::new("History, newest first", rows, choose));
}

fn choose(choice: &Choice, cx: &mut Context) {
    if let Some(reason) = cx.why_not(Class::Change) {
        return cx.warn(reason);
    }
    match *choice {
        Choice::RollBack { project, number } => cx.query(Query::Rollback { project, number }),
        Choice::Recover { project, how, ref question } => {
            cx.open(Question::new("Recover", question.clone(), Job::Recover(project, how)));
        }
    }
}

fn recovery_row(project: ProjectId, write: &Interrupted, how: Recovery, session: &SessionView) -> MenuRow<Choice> {
    let (number, state) = (write.entry.number, session.state_name(project));
    let action = match how {
        Recovery::Finish => format!("Finish the interrupted write {number}"),
        Recovery::Restore => format!("Restore what was there before the interrupted write {number}"),
    };
    let folder = format!("{}{MAIN_SEPARATOR}", session.project_folder(project).display());
    let mut question = vec![line(format!("{action} to {state}? This writes at once."), STRONG)];
    let mut details = describe(project, &write.entry, session);
    details.push(line("How far it got:", PLAIN));
    for (part, progress) in write.parts() {
        let part = line(format!("  {}: {}", part.replacen(&folder, "", 1), progress.describe()), CAUTION);
        question.push(part.clone());
        details.push(part);
    }
    details.push(line(format!("{} asks before it writes.", MenuAction::Choose.key()), FAINT));
    MenuRow { label: line(action, BAD), details, value: Choice::Recover { project, how, question } }
}

fn write_row(project: ProjectId, write: &HistoryEntry, session: &SessionView) -> MenuRow<Choice> {
    let summary = match write.summary.len() {
        _ if write.abandoned => "interrupted, and undone".to_owned(),
        ..=3 => write.summary.join("; "),
        count => counted(count, "repair"),
    };
    let when = span(format!("{:>3}  {}  ", write.number, write.time.strftime("%F %R UTC")), PLAIN);
    let mut details = describe(project, write, session);
    for file in &write.files {
        details.push(line(format!("  file {}", session.relative_path(project, file)), PLAIN));
    }
    details.push(line(format!("{} shows the rollback to just before this write.", MenuAction::Choose.key()), FAINT));
    let value = Choice::RollBack { project, number: write.number };
    MenuRow { label: vec![when, span(summary, STRONG)].into(), details, value }
}

fn describe(project: ProjectId, write: &HistoryEntry, session: &SessionView) -> Vec<Line> {
    let mut origin = format!("By {} in {}", write.user, session.state_name(project));
    if let (Some(before), Some(after)) = (write.serial_before, write.serial_after) {
        origin += &format!(", serial {before} to {after}");
    }
    let mut lines = vec![line(origin, PLAIN)];
    lines.extend(write.summary.iter().take(MAX_SUMMARY_LINES).map(|summary| line(format!("  {summary}"), PLAIN)));
    if write.summary.len() > MAX_SUMMARY_LINES {
        lines.push(line(format!("  and {} more", write.summary.len() - MAX_SUMMARY_LINES), FAINT));
    }
    lines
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
