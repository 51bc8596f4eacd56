//! What is said about the selected row: what happened, what will hurt, and which key mends it.

use super::{Dialog, Entry, Focus, Model, Origin, Page};
use crate::diff::ChangeKind;
use crate::inspect::Status;
use crate::plan::Explained;
use crate::report::Summary;
use crate::tui::keys::{Action, key_for};
use crate::tui::text::{self, BAD, CAUTION, FAINT, KEY, Line, NEW, PLAIN, STRONG, line, span};

#[derive(Default)]
pub struct Prose {
    /// Above the diff.
    pub lead: Vec<Line>,
    /// After the changes, so that a long explanation of the plan does not push them out of view.
    pub rest: Vec<Line>,
}

impl Model {
    pub fn prose(&self) -> Prose {
        let Some(entry) = self.list.selected() else { return Prose { lead: self.about_group(), rest: Vec::new() } };
        let (finding, planned) = (&entry.finding, entry.planned.as_deref());
        let is_only_planned = entry.is_only_planned();
        let mut lead = match &entry.origin {
            Origin::Unread => vec![said("Not compared yet. These are the stored values.", FAINT)],
            Origin::Issue { text, .. } => vec![said(text, PLAIN)],
            Origin::Planned => Vec::new(),
            _ if is_only_planned && finding.status == Status::InSync => Vec::new(),
            _ => vec![said(&finding.advice(), PLAIN)],
        };
        let of_plan = planned.iter().filter(|_| !entry.is_staged).flat_map(|planned| &planned.warnings);
        let of_plan: Vec<&String> = of_plan.map(|warning| &warning.message).collect();
        let own =
            finding.warnings.iter().map(|it| &it.message).filter(|own| !of_plan.iter().any(|it| it.contains(*own)));
        let warning = |words: &String| Line::from(vec![span(" ! ", BAD), span(words, PLAIN)]);
        lead.extend(of_plan.iter().copied().chain(own).map(warning));
        let mut rest = planned.map(|planned| self.explanation(planned, entry.is_staged)).unwrap_or_default();
        if is_only_planned {
            lead.append(&mut rest);
        }
        lead.extend(Some(self.offers(entry)).filter(|offered| !offered.is_empty()).map(|offered| hints(&offered)));
        lead.extend(self.pane.sheet.note.as_ref().map(|note| said(&text::sentence(note), FAINT)));
        Prose { lead, rest }
    }

    /// The same on a page, for a screen on which it does not fit.
    pub(super) fn show_prose(&mut self) {
        let Some(entry) = self.list.selected() else { return };
        let Prose { lead, rest } = self.prose();
        let name = said(&entry.finding.address.clone().unwrap_or_else(|| entry.title()), STRONG);
        let lines: Vec<Line> = [name].into_iter().chain(lead).chain(rest).collect();
        let text = lines.iter().map(Line::to_string).collect::<Vec<_>>().join("\n");
        self.dialogs.push(Dialog::Page(Page::new(entry.status_words(), lines).copying(text)));
    }

    fn about_group(&self) -> Vec<Line> {
        let (list, counts) = (&self.list, &self.list.counts);
        let Some(group) = list.selected_group() else { return Vec::new() };
        let is_all_well = counts.read > 0 && counts.attention + counts.unread + counts.unreadable == 0;
        let mut lines = Vec::from_iter(is_all_well.then(|| said("Nothing that was compared needs a repair.", NEW)));
        let judged = group.members.iter().map(|at| &list.entries[*at]).filter(|entry| entry.is_judged());
        if judged.clone().next().is_some() {
            lines.push(said(&format!("{}.", Summary::of(judged.map(|entry| &*entry.finding))), PLAIN));
        }
        let opens = if group.is_open { "folds it" } else { "opens it" };
        lines.push(hints(&[
            (Action::Open, opens),
            (Action::Mark, "marks all of it"),
            (Action::Group, "groups otherwise"),
        ]));
        lines
    }

    /// The keys that mend this entry, or show more of it.
    fn offers(&self, entry: &Entry) -> Vec<(Action, &'static str)> {
        let (finding, toggles) = (&entry.finding, self.pane.toggles);
        let mut offered = match finding.status {
            _ if matches!(entry.origin, Origin::Issue { mend: Some(_), .. }) => vec![(Action::Mend, "mends it")],
            _ if !entry.is_judged() || entry.is_unconnected() => Vec::new(),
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
        offered.extend(entry.is_staged.then_some((Action::Review, "reviews and writes")));
        offered.retain(|(action, _)| {
            self.why_never(*action).is_none() && (self.focus == Focus::Diff || self.list.marks.is_empty())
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

    fn explanation(&self, planned: &Explained, is_staged: bool) -> Vec<Line> {
        let title = if is_staged { "Plan before this repair" } else { "Plan" };
        let mut lines = vec![Line::from(vec![
            span(" ", PLAIN),
            span(format!("{title}: {}. ", planned.action), CAUTION),
            span(&planned.why, PLAIN),
        ])];
        lines.extend(
            planned.chain.iter().map(|link| Line::from(vec![span("  <- ", FAINT), span(link.to_string(), PLAIN)])),
        );
        lines.extend(planned.evidence.as_ref().map(|evidence| said(&evidence.text, STRONG)));
        let mut numbers = (1..=9).filter(|_| self.why_never(Action::Remedy).is_none());
        lines.extend(planned.remedies.iter().map(|remedy| {
            let number = remedy.fix.as_ref().and_then(|_| numbers.next());
            let key = number.map_or_else(|| span("  - ", FAINT), |number| span(format!("  {number} "), KEY));
            Line::from(vec![key, span(&remedy.text, PLAIN), span(format!(" ({})", remedy.kind), FAINT)])
        }));
        lines
    }
}

fn said(words: &str, style: ratatui::style::Style) -> Line {
    line(format!(" {words}"), style)
}

fn hints(offered: &[(Action, &str)]) -> Line {
    let hint = |(action, words): &(Action, &str)| {
        [span(format!(" {}", key_for(*action)), KEY), span(format!(" {words} "), PLAIN)]
    };
    offered.iter().flat_map(hint).collect()
}
