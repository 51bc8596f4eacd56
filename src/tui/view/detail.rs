//! The diff pane: what happened and which key mends it, then the attributes.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::list::highlighted;
use super::table::Table;
use super::{framed, put};
use crate::diff::ChangeKind;
use crate::inspect::Status;
use crate::plan::Explained;
use crate::report::Summary;
use crate::tui::keys::{Action, key_for};
use crate::tui::model::{Entry, Focus, Model, Origin};
use crate::tui::text::{self, BAD, CAUTION, FAINT, KEY, Line, PLAIN, STRONG, line, span, wrap_all};

/// The list's summary is worked out for every frame, so a larger group goes without one.
const MOST_SUMMED: usize = 20_000;

pub fn draw(frame: &mut Frame, model: &Model, area: Rect) {
    let Some(entry) = model.list.selected() else {
        let inner = framed(frame, area, "", "", false);
        return put(frame, inner, wrap_all(&about_group(model), inner.width.into()));
    };
    let (pane, has_focus) = (&model.pane, model.focus == Focus::Diff);
    let (width, height) = (usize::from(area.width).saturating_sub(2), usize::from(area.height).saturating_sub(2));
    pane.height.set(height);
    let table = Table::new(&pane.sheet, &pane.shown, pane.toggles, width);
    let mut above = wrap_all(&prose(model, entry), width);
    above.extend(table.heading());
    let cursor = pane.cursor.filter(|at| has_focus && *at < pane.shown.len());
    let item = |at: usize| match at.checked_sub(above.len()) {
        None => vec![above[at].clone()],
        Some(row) => {
            let mut lines = table.row(&pane.shown[row]);
            if let Some(first) = lines.first_mut().filter(|_| cursor == Some(row)) {
                *first = highlighted(std::mem::take(first), width);
                first.spans.iter_mut().take(1).for_each(|lead| lead.content = ">".into());
            }
            lines
        }
    };
    let count = above.len() + pane.shown.len();
    let top = cursor
        .map_or(0, |row| top_showing(above.len() + row, pane.top.get(), height.saturating_sub(1), |at| item(at).len()));
    pane.top.set(top);
    let mut lines: Vec<Line> = table.heading().filter(|_| top >= above.len()).into_iter().collect();
    let mut next = top;
    while next < count && lines.len() < height {
        lines.extend(item(next));
        next += 1;
    }
    let is_cut = next < count || lines.len() > height;
    let more = is_cut.then_some(if has_focus { "more below" } else { "more below: Tab" });
    let foot: Vec<String> =
        pane.breadcrumb().filter(|_| has_focus).into_iter().chain(more.map(str::to_owned)).collect();
    let title = format!("{} · {}", entry.title(), entry.status_words());
    let inner = framed(frame, area, &title, &foot.join(" · "), has_focus);
    put(frame, inner, lines);
}

/// The first item to draw so that all of item `wanted` fits, scrolling as little as possible.
fn top_showing(wanted: usize, top: usize, height: usize, lines_of: impl Fn(usize) -> usize) -> usize {
    let mut used = 0;
    let fitting = (top.min(wanted)..=wanted).rev().take_while(|at| {
        used += lines_of(*at);
        used <= height
    });
    fitting.last().unwrap_or(wanted)
}

fn about_group(model: &Model) -> Vec<Line> {
    let list = &model.list;
    let Some(group) = list.selected_group() else { return Vec::new() };
    let judged = group.members.iter().map(|at| &list.entries[*at]).filter(|entry| entry.is_judged());
    let is_all_well = list.counts.attention == 0 && list.counts.stored > 0 && list.counts.read == list.counts.stored;
    let mut lines: Vec<Line> =
        is_all_well.then(|| line(" Nothing that was compared needs a repair.", text::NEW)).into_iter().collect();
    if group.members.len() <= MOST_SUMMED && judged.clone().next().is_some() {
        lines.push(line(format!(" {}.", Summary::of(judged.map(|entry| &*entry.finding))), PLAIN));
    }
    let opens = if group.is_open { "folds it" } else { "opens it" };
    lines.push(hints(&[(Action::Open, opens), (Action::Mark, "marks all of it"), (Action::Group, "groups otherwise")]));
    lines
}

fn hints(offered: &[(Action, &str)]) -> Line {
    offered
        .iter()
        .flat_map(|(action, words)| [span(format!(" {}", key_for(*action)), KEY), span(format!(" {words} "), PLAIN)])
        .collect()
}

fn prose(model: &Model, entry: &Entry) -> Vec<Line> {
    let finding = &entry.finding;
    let said = |words: &str, style| line(format!(" {words}"), style);
    let planned = entry.planned.as_deref();
    let plan_warnings = planned.iter().flat_map(|planned| &planned.warnings).map(|warning| &warning.message);
    let mut warnings: Vec<&String> = plan_warnings.collect();
    let own: Vec<&String> = finding
        .warnings
        .iter()
        .map(|it| &it.message)
        .filter(|own| !warnings.iter().any(|it| it.contains(*own)))
        .collect();
    warnings.extend(own);
    let mut lines: Vec<Line> = match &entry.origin {
        Origin::Unread => vec![said("Not compared yet. These are the stored values.", FAINT)],
        Origin::Issue { text, .. } => vec![said(text, PLAIN)],
        Origin::Planned => Vec::new(),
        // Where the plan is the whole trouble, "it equals the tenant" would only push that out of view.
        _ if planned.is_some() && finding.status == Status::InSync && !finding.tainted => Vec::new(),
        _ => vec![said(&finding.advice(), PLAIN)],
    };
    lines.extend(warnings.into_iter().map(|warning| Line::from(vec![span(" ! ", BAD), span(warning, PLAIN)])));
    lines.extend(Some(offers(model, entry)).filter(|offered| !offered.is_empty()).map(|offered| hints(&offered)));
    lines.extend(
        planned.map(|planned| explanation(planned, model.why_not(Action::Remedy).is_none())).unwrap_or_default(),
    );
    lines.extend(model.pane.sheet.note.as_ref().map(|note| said(&text::sentence(note), FAINT)));
    lines
}

/// The keys that mend this entry, or show more of it.
fn offers(model: &Model, entry: &Entry) -> Vec<(Action, &'static str)> {
    let (finding, toggles) = (&entry.finding, model.pane.toggles);
    let mut offered = match finding.status {
        _ if matches!(entry.origin, Origin::Issue { .. }) => vec![(Action::Mend, "mends it")],
        _ if !entry.is_judged() => Vec::new(),
        Status::IdChanged => vec![(Action::Rebind, "rebinds it")],
        Status::Missing => vec![(Action::Forget, "forgets it"), (Action::Rebind, "rebinds it to an ID")],
        Status::Drifted => {
            vec![(Action::Accept, "accepts"), (Action::Ignore, "ignores"), (Action::Who, "says who did it")]
        }
        Status::Unmanaged => vec![(Action::Import, "imports it"), (Action::Children, "finds its children")],
        Status::Unsupported => vec![(Action::ViaProvider, "reads it through the provider")],
        Status::Unreadable => vec![(Action::Reload, "tries again")],
        Status::InSync => Vec::new(),
    };
    offered.splice(0..0, finding.tainted.then_some((Action::Untaint, "untaints it")));
    offered.retain(|(action, _)| {
        model.focus == Focus::Diff && !model.session.options().read_only || model.why_not(*action).is_none()
    });
    let is_hidden = |kind, is_shown: bool| !is_shown && finding.count(kind) > 0;
    offered.extend(
        is_hidden(ChangeKind::Noise, toggles.shows_noise).then_some((Action::ToggleNoise, "explains the noise")),
    );
    offered.extend(
        is_hidden(ChangeKind::Ignored, !toggles.hides_ignored)
            .then_some((Action::ToggleIgnored, "shows what is ignored")),
    );
    offered
}

fn explanation(planned: &Explained, can_stage: bool) -> Vec<Line> {
    let mut lines =
        vec![Line::from(vec![span(format!(" Plan: {}. ", planned.action), CAUTION), span(&planned.why, PLAIN)])];
    lines.extend(planned.chain.iter().map(|link| line(format!("   <- {link}"), PLAIN)));
    lines.extend(planned.evidence.as_ref().map(|evidence| line(format!(" {}", evidence.text), STRONG)));
    let mut numbers = (1..=9).filter(|_| can_stage);
    lines.extend(planned.remedies.iter().map(|remedy| {
        let key = remedy
            .fix
            .as_ref()
            .and_then(|_| numbers.next())
            .map_or_else(|| span("  - ", FAINT), |it| span(format!("  {it} "), KEY));
        Line::from(vec![key, span(&remedy.text, PLAIN), span(format!(" ({})", remedy.kind), FAINT)])
    }));
    lines
}
