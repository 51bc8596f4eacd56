//! The text about the selected row: what happened, what could do harm, and which key repairs it.

use ratatui::style::Style;

use super::list::Group;
use super::{Focus, MainAction, MainScreen};
use crate::detail::AttributeTable;
use crate::diff::ChangeKind;
use crate::hint::Notice;
use crate::inspect::{CodeKind, Status};
use crate::plan::Explained;
use crate::report::Summary;
use crate::tui::context::Context;
use crate::tui::hints::Place;
use crate::tui::items::{Item, MAX_REMEDIES, Source};
use crate::tui::jobs::Slot;
use crate::tui::keys::{Action, BrowseAction, DiffAction, ProjectAction, RepairAction};
use crate::tui::text::{self, BAD, CAUTION, FAINT, KEY, Line, NEW, PLAIN, STRONG, line, marked_pair, shortened, span};

const MAX_CODE_DIFFERENCES: usize = 20;
const MAX_VALUE_WIDTH: usize = 200;

#[derive(Default)]
pub struct Commentary {
    /// Above the attributes.
    pub above: Vec<Line>,
    /// Below the changed attributes, so that a long explanation of the plan does not push those out of view.
    pub below: Vec<Line>,
}

impl Commentary {
    pub fn of(screen: &MainScreen, place: &Place, cx: &Context) -> Self {
        let Some(item) = screen.selected(cx) else {
            let above = screen.list.selected_group().map(|group| about_group(group, cx));
            return Self { above: above.unwrap_or_default(), below: Vec::new() };
        };
        let mut above = Vec::from_iter(verdict(item, place));
        above.extend(code_lines(item, &screen.pane.table));
        above.extend(warnings(item));
        let mut below = item.planned.as_ref().map(|it| explain_plan(it, item.is_staged, cx)).unwrap_or_default();
        if item.is_only_planned() {
            above.append(&mut below);
        }
        let offers = offers(screen, item, cx);
        if !offers.is_empty() {
            above.push(offers_line(&offers));
        }
        above.extend(screen.pane.table.note.as_ref().map(|note| indented(&text::sentence(note), FAINT)));
        Self { above, below }
    }
}

fn verdict(item: &Item, place: &Place) -> Option<Line> {
    match &item.source {
        Source::Unread => Some(indented("Not compared yet. These are the stored values.", FAINT)),
        // The key that mends it is offered below.
        Source::StackIssue if item.stack_mend().is_some() => {
            Some(indented(&item.stack_issue.as_ref()?.notice.text, PLAIN))
        }
        Source::StackIssue => Some(indented(&place.word(&item.stack_issue.as_ref()?.notice), PLAIN)),
        Source::NotInState => None,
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

fn about_group(group: &Group, cx: &Context) -> Vec<Line> {
    let (counts, mut lines) = (&cx.items.counts, Vec::new());
    let is_comparing = cx.is_running(Slot::Check) || cx.is_running(Slot::CodeFindings);
    if !is_comparing && counts.read > 0 && counts.attention + counts.unread + counts.unreadable == 0 {
        lines.push(indented("Nothing that was compared needs a repair.", NEW));
    }
    let members = group.members.iter().filter_map(|at| cx.items.all().get_index(*at));
    let mut findings = members.filter(|(_, item)| item.is_checked()).map(|(_, item)| &*item.finding).peekable();
    if findings.peek().is_some() {
        lines.push(indented(&format!("{}.", Summary::of(findings)), PLAIN));
    }
    lines.push(offers_line(&[
        (MainAction::Browse(BrowseAction::Open), if group.is_open { "folds it" } else { "opens it" }),
        (MainAction::Browse(BrowseAction::Mark), "marks all of it"),
        (MainAction::Browse(BrowseAction::Group), "groups otherwise"),
    ]));
    lines
}

/// The keys that repair this item or show more of it, each with what it does.
fn offers(screen: &MainScreen, item: &Item, cx: &Context) -> Vec<(MainAction, &'static str)> {
    use MainAction::{Browse, Diff, Project, Repair};
    let (finding, toggles, mut offers) = (&item.finding, screen.pane.toggles, Vec::new());
    if finding.tainted {
        offers.push((Repair(RepairAction::Untaint), "untaints it"));
    }
    if item.stack_mend().is_some() {
        offers.push((Repair(RepairAction::Mend), "mends it"));
    }
    if item.is_checked() && !item.is_unconnected() {
        offers.extend(match finding.status {
            Status::IdChanged => vec![(Repair(RepairAction::Rebind), "rebinds it")],
            Status::Missing => {
                vec![
                    (Repair(RepairAction::Forget), "forgets it"),
                    (Repair(RepairAction::Rebind), "rebinds it to an ID"),
                ]
            }
            Status::Drifted => vec![
                (Repair(RepairAction::Accept), "accepts"),
                (Repair(RepairAction::Ignore), "ignores"),
                (Browse(BrowseAction::WhoChanged), "says who did it"),
            ],
            Status::Unmanaged => {
                vec![
                    (Repair(RepairAction::Import), "imports it"),
                    (Browse(BrowseAction::Children), "finds its children"),
                ]
            }
            Status::Unsupported if finding.is_one_off() => Vec::new(),
            Status::Unsupported => vec![(Project(ProjectAction::ViaProvider), "reads it through the provider")],
            Status::Unreadable => vec![(Project(ProjectAction::Reload), "tries again")],
            Status::InSync => Vec::new(),
        });
    }
    if item.is_only_declared() {
        let effect = if item.declared_match().is_some() { "imports it" } else { "imports it by ID" };
        offers.push((Repair(RepairAction::Import), effect));
    }
    if item.is_undeclared() && finding.status != Status::Missing {
        offers.push((Repair(RepairAction::Forget), "forgets it, and keeps the object"));
        offers.push((Repair(RepairAction::Move), "moves it"));
    }
    if item.code.iter().any(|finding| finding.place.is_some()) {
        offers.push((Diff(DiffAction::EditCode), "edits the code"));
    }
    if item.is_staged {
        offers.push((Repair(RepairAction::Review), "reviews and writes"));
    }
    offers.retain(|(action, _)| cx.why_never(action.binding().class).is_none());
    // In the list, these keys would act on the marked rows instead of this one.
    if screen.focus != Focus::Diff && screen.list.mark_count() > 0 {
        offers.clear();
    }
    if !toggles.shows_noise && finding.count(ChangeKind::Noise) > 0 {
        offers.push((Diff(DiffAction::ToggleNoise), "explains the noise"));
    }
    if toggles.hides_ignored && finding.count(ChangeKind::Ignored) > 0 {
        offers.push((Diff(DiffAction::ToggleIgnored), "shows what is ignored"));
    }
    offers
}

fn explain_plan(planned: &Explained, is_staged: bool, cx: &Context) -> Vec<Line> {
    let title = if is_staged { "Plan before this repair" } else { "Plan" };
    let action = span(format!("{title}: {}. ", planned.action), CAUTION);
    let mut lines: Vec<Line> = vec![vec![span(" ", PLAIN), action, span(&planned.why, PLAIN)].into()];
    for link in &planned.chain {
        lines.push(vec![span("  <- ", FAINT), span(link.to_string(), PLAIN)].into());
    }
    lines.extend(planned.evidence.as_ref().map(|evidence| indented(&evidence.text, STRONG)));
    let (can_stage, mut number) = (cx.why_never(RepairAction::Remedy.binding().class).is_none(), 0);
    for remedy in &planned.remedies {
        let marker = if can_stage && remedy.fix.is_some() && number < MAX_REMEDIES {
            number += 1;
            span(format!("  {number} "), KEY)
        } else {
            span("  - ", FAINT)
        };
        lines.push(vec![marker, span(&remedy.text, PLAIN), span(format!(" ({})", remedy.kind), FAINT)].into());
    }
    lines
}

fn indented(text: &str, style: Style) -> Line {
    line(format!(" {text}"), style)
}

fn offers_line(offers: &[(MainAction, &str)]) -> Line {
    let spans = |(action, effect): &(MainAction, &str)| {
        [span(format!(" {}", action.key()), KEY), span(format!(" {effect} "), PLAIN)]
    };
    offers.iter().flat_map(spans).collect()
}
