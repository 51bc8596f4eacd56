//! The text about the selected row, in the order in which it is needed: the verdict, what can be done, and why.

use ratatui::style::Style;

use super::groups::{Group, Head};
use super::row::{Columns, RowText};
use super::{MainScreen, offers};
use crate::detail::AttributeTable;
use crate::hint::Notice;
use crate::inspect::{CodeKind, Status};
use crate::plan::Explained;
use crate::tui::context::Context;
use crate::tui::hints::Place;
use crate::tui::items::{Item, ItemKey, MAX_REMEDIES, Source};
use crate::tui::jobs::Slot;
use crate::tui::keys::{Action, ProjectAction, RepairAction};
use crate::tui::text::{self, BAD, CAUTION, FAINT, KEY, Line, NEW, PLAIN, STRONG, line, marked_pair, shortened, span};

const MAX_CODE_DIFFERENCES: usize = 20;
const MAX_VALUE_WIDTH: usize = 200;
/// More than a pane has room for.
const MAX_MEMBERS: usize = 60;

/// The changed attributes stand between the verdict and the actions.
#[derive(Default)]
pub struct Commentary {
    pub verdict: Vec<Line>,
    pub actions: Vec<Line>,
    pub reasons: Vec<Line>,
}

impl Commentary {
    pub fn of(screen: &MainScreen, place: &Place, width: usize, cx: &Context) -> Self {
        let mut it = Self { actions: Vec::from_iter(offers::line(screen, cx)), ..Self::default() };
        let Some(item) = screen.selected(cx) else {
            if let Some(group) = screen.list.selected_group() {
                it.verdict = about_group(screen, group, cx);
                it.reasons = if group.head == Head::Alike { members(group, width, cx) } else { Vec::new() };
            }
            return it;
        };
        it.verdict.extend(verdict(item, place));
        if let Some(planned) = &item.planned {
            let lead = if item.is_only_planned() { &mut it.verdict } else { &mut it.reasons };
            lead.push(plan_line(planned, item.is_staged));
            it.reasons.extend(
                planned.chain.iter().map(|link| vec![span("  <- ", FAINT), span(link.to_string(), PLAIN)].into()),
            );
            it.reasons.extend(planned.evidence.as_ref().map(|evidence| indented(&evidence.text, STRONG)));
            it.actions.extend(remedies(planned, cx));
        }
        it.verdict.extend(warnings(item));
        it.verdict.extend(code_lines(item, &screen.pane.table));
        it.actions.extend(revert_command(item, cx));
        it.reasons.extend(origin(item, cx));
        it.reasons.extend(screen.pane.table.note.as_ref().map(|note| indented(&text::sentence(note), FAINT)));
        it
    }
}

fn verdict(item: &Item, place: &Place) -> Option<Line> {
    match &item.source {
        Source::Unread => Some(indented("Not compared yet. These are the stored values.", FAINT)),
        // The key that mends it is offered below.
        Source::StateIssue if item.state_mend().is_some() => {
            Some(indented(&item.state_issue.as_ref()?.notice.text, PLAIN))
        }
        Source::StateIssue => Some(indented(&place.word(&item.state_issue.as_ref()?.notice), PLAIN)),
        Source::NotInState => None,
        _ if item.finding.is_unheld_admin_role() => Some(indented(
            "It gives administrative rights, and no open state holds it. No apply will remove it: do that in the console, or import it.",
            PLAIN,
        )),
        _ if (item.is_only_planned() || !item.code.is_empty()) && item.finding.status == Status::InSync => None,
        Source::Compared | Source::ComparedByProvider | Source::Unmanaged(_) => {
            let hint = item.finding.failure.as_ref().and_then(|failure| failure.hint);
            Some(indented(&place.word(&Notice { text: item.finding.advice(), hint }), PLAIN))
        }
    }
}

fn code_lines(item: &Item, table: &AttributeTable) -> Vec<Line> {
    let mut lines = Vec::from_iter(item.code.first().map(|finding| indented(&finding.advice(), PLAIN)));
    for finding in item.code.iter().take(MAX_CODE_DIFFERENCES) {
        match &finding.kind {
            CodeKind::Differs { path, code, live, .. } => {
                let place = finding.place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
                let [code, live] = [code, live].map(|value| shortened(&table.text(value), MAX_VALUE_WIDTH));
                let [code, live] = marked_pair(&code, &live);
                lines.push(vec![span(" c ", CAUTION), span(path.to_string(), STRONG), span(place, PLAIN)].into());
                for (name, value) in [("code", code), ("live", live)] {
                    lines.push([span(format!("     {name}  "), FAINT)].into_iter().chain(value.spans).collect());
                }
            }
            CodeKind::NotInState { import_id: Some(id), .. } => {
                lines.push(indented(&format!("Its import ID is {id}."), PLAIN))
            }
            CodeKind::NotInState { .. } | CodeKind::NotInCode | CodeKind::Unknown { .. } => {}
        }
    }
    if item.code.len() > MAX_CODE_DIFFERENCES {
        lines.push(indented(&format!("  and {} more", item.code.len() - MAX_CODE_DIFFERENCES), FAINT));
    }
    lines
}

fn warnings(item: &Item) -> Vec<Line> {
    let mut messages: Vec<&String> = Vec::new();
    if !item.is_staged {
        messages.extend(item.planned.iter().flat_map(|planned| &planned.warnings).map(|warning| &warning.message));
    }
    for warning in &item.finding.warnings {
        // The plan and the check can both quote the same danger from the catalog.
        if !messages.iter().any(|shown| shown.contains(&warning.message)) {
            messages.push(&warning.message);
        }
    }
    messages.into_iter().map(|message| vec![span(" ! ", BAD), span(message, PLAIN)].into()).collect()
}

fn about_group(screen: &MainScreen, group: &Group, cx: &Context) -> Vec<Line> {
    let (counts, mut lines) = (&cx.items.counts, Vec::new());
    let is_comparing = cx.is_running(Slot::Check) || cx.is_running(Slot::CodeFindings);
    if !is_comparing && counts.read > 0 && counts.attention + counts.unread + counts.unreadable == 0 {
        lines.push(indented("Nothing that was compared needs a repair.", NEW));
    }
    let can_plan = cx.session.project_count() > 0 && cx.session.can_read_code(screen.project(cx));
    if !is_comparing && counts.attention == 0 && cx.plan.is_none() && can_plan && cx.is_live() {
        let effect = " runs a plan, which finds what no comparison can: loops that never settle, and replacements.";
        lines.push(vec![span(format!(" {}", ProjectAction::Plan.key()), KEY), span(effect, STRONG)].into());
    }
    let summary = &group.digest(&cx.items).summary;
    if group.head == Head::Alike {
        lines.push(indented("The same happened to each of these, and a repair here acts on them all.", PLAIN));
    } else if summary.by_status.values().any(|count| *count > 0) {
        lines.push(indented(&format!("{summary}."), PLAIN));
    }
    lines
}

fn members(fold: &Group, width: usize, cx: &Context) -> Vec<Line> {
    let rows: Vec<RowText> = fold.items(&cx.items).take(MAX_MEMBERS).map(|it| RowText::of(it, &cx.items)).collect();
    let columns = Columns::fitting(rows.iter(), width);
    rows.iter().map(|row| [span(" ", PLAIN)].into_iter().chain(row.spans(&columns)).collect()).collect()
}

fn plan_line(planned: &Explained, is_staged: bool) -> Line {
    let title = if is_staged { "Plan before this repair" } else { "Plan" };
    vec![span(" ", PLAIN), span(format!("{title}: {}. ", planned.action), CAUTION), span(&planned.why, PLAIN)].into()
}

fn remedies(planned: &Explained, cx: &Context) -> Vec<Line> {
    let (can_stage, mut number) = (cx.why_never(RepairAction::Remedy.binding().class).is_none(), 0);
    let mut lines = Vec::new();
    for remedy in &planned.remedies {
        let marker = if can_stage && remedy.fix.is_some() && number < MAX_REMEDIES {
            number += 1;
            span(format!(" {number} "), KEY)
        } else {
            span(" - ", FAINT)
        };
        lines.push(vec![marker, span(&remedy.text, PLAIN), span(format!(" ({})", remedy.kind), FAINT)].into());
    }
    lines
}

fn revert_command(item: &Item, cx: &Context) -> Option<Line> {
    let target = item.finding.target().filter(|_| item.is_reverted)?;
    let command = target.project.within(&cx.appliers)?.command([&target.address]);
    Some(vec![span(" $ ", FAINT), span(command, STRONG)].into())
}

/// What it follows from, and what the tenant's log says.
fn origin(item: &Item, cx: &Context) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(cause) = item.finding.follows_from.clone().and_then(|it| cx.items.all().get(&ItemKey::at(it))) {
        lines.push(indented(&format!("This follows from the loss of {}. Start there.", cause.title()), PLAIN));
    }
    if let Some(event) = cx.items.last_change(item) {
        let (time, actor, what) = (event.at.strftime("%F %R UTC"), &event.actor, &event.what);
        lines.push(indented(&format!("Latest in the log: {time}, by {actor}: {what}."), PLAIN));
    }
    lines
}

fn indented(text: &str, style: Style) -> Line {
    line(format!(" {text}"), style)
}
