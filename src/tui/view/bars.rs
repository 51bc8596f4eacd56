//! The lines above and below the panes: the header, warnings, the status line and the key bar.

use unicode_width::UnicodeWidthStr;

use crate::tui::keys::{self, Action, Scope};
use crate::tui::message::Slot;
use crate::tui::model::Model;
use crate::tui::text::{
    CAUTION, FAINT, KEY, Line, NEW, PLAIN, SELECTED, STRONG, Span, line, padded, shortened, span, wrap,
};

const MOST_WARNING_LINES: usize = 2;
const MOST_NOTICE_LINES: usize = 3;
const GAP: &str = "   ";

pub fn top(model: &Model, width: usize) -> Vec<Line> {
    let mut lines = header(model, width);
    let warnings = model.warnings();
    if let Some((words, style)) = warnings.first() {
        let more = if warnings.len() > 1 { format!(" (! shows {} more)", warnings.len() - 1) } else { String::new() };
        let room = (width - 8) * MOST_WARNING_LINES - more.width();
        lines.extend(
            wrap(&line(format!(" {}{more}", shortened(words, room)), *style), width)
                .into_iter()
                .take(MOST_WARNING_LINES),
        );
    }
    lines
}

/// One line where all fits, and otherwise two, so that the state and the tenant are always named.
fn header(model: &Model, width: usize) -> Vec<Line> {
    let session = &model.session;
    let state = match session.projects().len() {
        0 => "no state, browsing".to_owned(),
        1 => session.state_title(0),
        count => {
            let own = model.list.selected().map_or(0, |entry| entry.finding.state);
            format!("{} (1 of {count} states)", session.state_title(own))
        }
    };
    let tenants = model.facts.tenants.join(", ");
    let name = span(" statemend ", SELECTED.patch(STRONG));
    let status: Vec<Span> = status(model).into_iter().flat_map(|part| [span(GAP, PLAIN), part]).collect();
    let first = |room: usize| vec![name.clone(), span(format!(" {}", shortened(&state, room)), STRONG)];
    let whole: Line =
        first(width).into_iter().chain([span(format!("{GAP}{tenants}"), PLAIN)]).chain(status.clone()).collect();
    if whole.width() <= width {
        return vec![whole];
    }
    let room = width.saturating_sub(status.iter().map(Span::width).sum::<usize>() + 1).max(width / 3);
    let second = padded(line(format!(" {}", shortened(&tenants, room)), PLAIN), room + 1);
    vec![first(width - name.width() - 1).into(), second.spans.into_iter().chain(status).collect()]
}

fn status(model: &Model) -> Vec<Span> {
    let (counts, pace, options) = (&model.list.counts, model.pace, model.session.options());
    let part = |text: String| span(text, PLAIN);
    let parts = [
        Some(model.staged_count())
            .filter(|count| *count > 0)
            .map(|count| span(format!("{count} staged"), NEW.patch(STRONG))),
        options.read_only.then(|| span("read-only", STRONG)),
        options.offline.then(|| span("offline", STRONG)),
        model.facts.snapshot_age.as_ref().map(|age| span(format!("SNAPSHOT, {age} old"), CAUTION)),
        (counts.stored > 0).then(|| part(format!("{}/{} read", counts.read, counts.stored))),
        pace.api_used_percent.map(|used| part(format!("API {used}%"))),
    ];
    parts.into_iter().flatten().collect()
}

pub fn bottom(model: &Model, width: usize) -> Vec<Line> {
    let status = match (model.activity(), &model.notice) {
        (_, Some((words, style))) => line(format!(" {words}"), *style),
        (Some(activity), None) => line(format!(" {activity}{}", wait(model)), STRONG),
        (None, None) => line(format!(" {}", background(model)), FAINT),
    };
    wrap(&status, width).into_iter().take(MOST_NOTICE_LINES).chain([key_bar(model, width)]).collect()
}

fn wait(model: &Model) -> String {
    let waiting = model.pace.wait_seconds.map(|seconds| format!(" Waiting {seconds} s for the rate limit."));
    let left = model.pace.seconds_left.map(|seconds| format!(" About {seconds} s left."));
    waiting.into_iter().chain(left).collect()
}

fn background(model: &Model) -> String {
    let search = &model.search;
    match () {
        () if model.is_running(Slot::Check) => format!("Reading the tenant…{}", wait(model)),
        () if model.is_running(Slot::Plan) => format!("Reading the plan…{}", wait(model)),
        () if model.is_running(Slot::Search) => format!("Looking for unmanaged objects…{}", wait(model)),
        () if !model.dialogs.is_empty() || model.lacks_credentials() => String::new(),
        () if model.is_plan_older_than_write => "The plan is older than the last write; p plans again.".to_owned(),
        () if search.child_lists_left > 0 => {
            format!("C looks for unmanaged children too, in {} lists.", search.child_lists_left)
        }
        () if !search.unsearched.is_empty() => {
            "Some types could not be searched for unmanaged objects; ! says why.".to_owned()
        }
        () => String::new(),
    }
}

/// As many of the keys on offer as fit, and always the way out.
fn key_bar(model: &Model, width: usize) -> Line {
    let entry = |key: &str, name: &str| [span(format!(" {key}"), KEY), span(format!(" {name} "), PLAIN)];
    let last: Vec<Span> = match model.scopes().first() {
        Some(Scope::Repair) => [entry("?", "help"), entry("q", "quit")].concat(),
        Some(Scope::Typing) => entry("Esc", "cancel").into(),
        Some(Scope::Question) => Vec::new(),
        _ => [entry("Esc", "back"), entry("?", "help")].concat(),
    };
    let is_typing_filter = model.dialogs.is_empty() && model.scopes() == [Scope::Typing];
    let mut room = width.saturating_sub(last.iter().map(Span::width).sum());
    let mut bar = Vec::new();
    for binding in
        keys::bindings(model.scopes()).filter(|binding| binding.is_on_bar && model.is_offered(binding.action))
    {
        let name = if binding.action == Action::Review && width < 100 { "write" } else { binding.name };
        let spans = entry(binding.shown_key(), name);
        if let Some(left) = room.checked_sub(spans.iter().map(Span::width).sum()) {
            room = left;
            bar.extend(spans);
        }
    }
    let hint = is_typing_filter.then(|| span("  a name, an ID, status:drifted, type:group", FAINT));
    bar.into_iter().chain(last).chain(hint).collect()
}
