//! The lines above and below the panes: the header, warnings, the status line and the key bar.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::component::DialogKind;
use super::context::Context;
use super::dialogs;
use super::jobs::Slot;
use super::keys::{Action, Binding, BrowseAction, GlobalAction, ProjectAction, RepairAction, TypingAction};
use super::model::Model;
use super::text::{
    CAUTION, FAINT, KEY, Line, NEW, PLAIN, SELECTED, STRONG, Span, line, padded, sentence, shortened, span, wrap,
};

use crate::catalog;
use crate::inspect::ProjectId;
use crate::value::text::counted;

const MAX_WARNING_LINES: usize = 2;
const MAX_STATUS_LINES: usize = 3;
/// Below this width the key bar shortens its longest name.
const WIDE_KEY_BAR: usize = 100;
const GAP: &str = "   ";

pub fn top(model: &Model, width: usize) -> Vec<Line> {
    let mut lines = header(model, width);
    let warnings = dialogs::warnings(&model.cx, &model.cx.place);
    if let Some((warning, style)) = warnings.first() {
        let more = match warnings.len() - 1 {
            0 => String::new(),
            count if model.dialogs.is_empty() => format!(" ({} shows {count} more)", ProjectAction::Notices.key()),
            count => format!(" (and {count} more)"),
        };
        let room = (width - 8) * MAX_WARNING_LINES - more.width();
        let warning = line(format!(" {}{more}", shortened(warning, room)), *style);
        lines.extend(wrap(&warning, width).into_iter().take(MAX_WARNING_LINES));
    }
    lines
}

/// One line if everything fits, and otherwise two, so that the state and the tenant are always named.
fn header(model: &Model, width: usize) -> Vec<Line> {
    let cx = &model.cx;
    let state = match cx.session.project_count() {
        0 => "no state, browsing".to_owned(),
        1 => cx.session.state_title(ProjectId::FIRST),
        count if model.main.list.scope().is_some() => {
            format!("{} (only this of {count} states)", cx.session.state_title(model.main.project(cx)))
        }
        count => format!("{} (1 of {count} states)", cx.session.state_title(model.main.project(cx))),
    };
    let tenants = cx.overview.tenants.join(", ");
    let name = span(" statemend ", SELECTED.patch(STRONG));
    let counters: Vec<Span> = counters(cx).into_iter().flat_map(|part| [span(GAP, PLAIN), part]).collect();
    let first = |room: usize| vec![name.clone(), span(format!(" {}", shortened(&state, room)), STRONG)];
    let whole: Line =
        first(width).into_iter().chain([span(format!("{GAP}{tenants}"), PLAIN)]).chain(counters.clone()).collect();
    if whole.width() <= width {
        return vec![whole];
    }
    let room = width.saturating_sub(counters.iter().map(Span::width).sum::<usize>() + 1).max(width / 3);
    let second = padded(line(format!(" {}", shortened(&tenants, room)), PLAIN), room + 1);
    vec![first(width - name.width() - 1).into(), second.spans.into_iter().chain(counters).collect()]
}

fn counters(cx: &Context) -> Vec<Span> {
    let (counts, mut parts) = (&cx.items.counts, Vec::new());
    if cx.session.staged_count() > 0 {
        parts.push(span(format!("{} staged", cx.session.staged_count()), NEW.patch(STRONG)));
    }
    if counts.reverted > 0 {
        parts.push(span(format!("{} to revert", counts.reverted), NEW.patch(STRONG)));
    }
    if cx.session.is_read_only() {
        parts.push(span("read-only", STRONG));
    }
    if cx.session.is_offline() {
        parts.push(span("offline", STRONG));
    }
    if let Some(taken) = cx.overview.snapshot_taken {
        parts.push(span(format!("SNAPSHOT, {} old", age(taken)), CAUTION));
    }
    if counts.stored > 0 {
        parts.push(span(format!("{}/{} read", counts.read, counts.stored), PLAIN));
    }
    if let Some(used) = cx.rate_limit.api_used_percent {
        parts.push(span(format!("API {used}%"), PLAIN));
    }
    parts
}

fn age(taken: jiff::Timestamp) -> String {
    match jiff::Timestamp::now().duration_since(taken).as_mins().max(0) as usize {
        minutes @ ..120 => counted(minutes, "minute"),
        minutes @ ..2880 => counted(minutes / 60, "hour"),
        minutes => counted(minutes / 1440, "day"),
    }
}

/// The last line of the screen, and the columns at which each binding stands in it.
pub struct KeyBar {
    pub line: Line,
    pub places: Vec<(Range<usize>, &'static Binding)>,
}

pub fn status(model: &Model, width: usize) -> Vec<Line> {
    let cx = &model.cx;
    let status = if let Some((message, style)) = &cx.status {
        line(format!(" {message}"), *style)
    } else if let Some(activity) = foreground_status(cx) {
        line(format!(" {activity}"), STRONG)
    } else {
        line(format!(" {}", background_status(model)), FAINT)
    };
    wrap(&status, width).into_iter().take(MAX_STATUS_LINES).collect()
}

fn foreground_status(cx: &Context) -> Option<String> {
    let activity = cx.foreground_activity()?;
    let mut status = format!("{}…", activity.label?);
    if let Some(progress) = activity.progress.filter(|progress| progress.total > 1) {
        status += &format!(" {}: {} of {}.", sentence(progress.step.words()), progress.done, progress.total);
    }
    if !cx.is_running(Slot::Write) {
        status += &format!(" {} cancels", GlobalAction::Back.key());
    }
    Some(status + &rate_limit_status(cx))
}

fn rate_limit_status(cx: &Context) -> String {
    let waiting = cx.rate_limit.wait_seconds.map(|seconds| format!(" Waiting {seconds} s for the rate limit."));
    let left = cx.rate_limit.seconds_left.map(|seconds| format!(" About {seconds} s left."));
    waiting.into_iter().chain(left).collect()
}

fn background_status(model: &Model) -> String {
    let cx = &model.cx;
    let reading = [
        (Slot::Check, "Reading the tenant"),
        (Slot::Plan, "Reading the plan"),
        (Slot::CodeFindings, "Reading the code"),
        (Slot::Search, "Looking for unmanaged objects"),
    ];
    if let Some((_, label)) = reading.iter().find(|(slot, _)| cx.is_running(*slot)) {
        format!("{label}…{}", rate_limit_status(cx))
    } else if !model.dialogs.is_empty() || cx.lacks_credentials() {
        String::new()
    } else if cx.is_plan_older_than_write {
        format!("The plan is older than the last write; {} plans again.", ProjectAction::Plan.key())
    } else if !cx.items.unknown_code.is_empty() {
        format!(
            "Some of the code could not be worked out, and is not compared; {} says why.",
            ProjectAction::Notices.key()
        )
    } else if cx.search.unsearched.iter().any(|it| catalog::find(it.type_name).is_some_and(|found| found.admin_role)) {
        format!("Some admin roles could not be looked for; {} says why.", ProjectAction::Notices.key())
    } else if cx.search.child_lists_left > 0 {
        let (key, lists) = (BrowseAction::Children.key(), cx.search.child_lists_left);
        format!("{key} looks for unmanaged children too, in {lists} lists.")
    } else if !cx.search.unsearched.is_empty() {
        format!("Some types could not be searched for unmanaged objects; {} says why.", ProjectAction::Notices.key())
    } else {
        String::new()
    }
}

/// As many of the suggested keys as fit, and always the way out.
pub fn key_bar(model: &Model, width: usize) -> KeyBar {
    let top = model.top();
    let spans_of = |binding: &Binding| {
        let is_cramped = width < WIDE_KEY_BAR && binding.name == RepairAction::Review.binding().name;
        let name = if is_cramped { "write" } else { binding.name };
        let name = if binding.keys.is_empty() { " ".to_owned() } else { format!(" {name} ") };
        [span(format!(" {}", binding.key()), KEY), span(name, PLAIN)]
    };
    let way_out = if top.is_typing() {
        vec![TypingAction::Cancel.binding()]
    } else if model.dialogs.is_empty() {
        vec![GlobalAction::Help.binding(), GlobalAction::Quit.binding()]
    } else if top.kind() == DialogKind::Question {
        Vec::new()
    } else {
        vec![GlobalAction::Back.binding(), GlobalAction::Help.binding()]
    };
    let width_of = |binding: &Binding| spans_of(binding).iter().map(Span::width).sum::<usize>();
    let mut room = width.saturating_sub(way_out.iter().map(|binding| width_of(binding)).sum());
    let mut shown = top.bindings_for_bar(&model.cx);
    shown.retain(|binding| room.checked_sub(width_of(binding)).inspect(|left| room = *left).is_some());

    let mut bar = KeyBar { line: Line::default(), places: Vec::new() };
    for binding in shown.into_iter().chain(way_out) {
        let start = bar.line.width();
        bar.line.spans.extend(spans_of(binding));
        bar.places.push((start..bar.line.width(), binding));
    }
    if model.dialogs.is_empty() && top.is_typing() {
        bar.line.push_span(span("  a name, an ID, status:security, attr:uri, value:x", FAINT));
    }
    bar
}
