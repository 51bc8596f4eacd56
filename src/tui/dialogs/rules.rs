//! The list of ignore rules, with what each one hides.

use ratatui::Frame;
use ratatui::layout::Rect;

use crate::diff::{ChangeKind, IgnoreRule};
use crate::inspect::ProjectId;
use crate::repair::Unignore;
use crate::report::address_of;
use crate::tui::component::{Component, Flow, Keys};
use crate::tui::context::Context;
use crate::tui::jobs::Slot;
use crate::tui::keys::{Action, Motion, RepairAction, RulesAction};
use crate::tui::text::{CAUTION, FAINT, Line, PLAIN, STRONG, line, span};
use crate::tui::widgets::{Picker, TextView};

const MAX_DIFFERENCES_LISTED: usize = 200;

struct RulesDialog {
    picker: Picker,
    /// Each rule with its project. Never empty.
    rules: Vec<(ProjectId, IgnoreRule)>,
    rows: Vec<Line>,
}

pub fn open_rules(cx: &mut Context) {
    let rules = cx.session.ignore_rules();
    if rules.is_empty() {
        return cx.say(format!("There are no ignore rules. {} on a difference adds one.", RepairAction::Ignore.key()));
    }
    let rows = rules.iter().map(|(project, rule)| row(*project, rule, cx)).collect();
    let mut dialog = RulesDialog { picker: Picker::new("Ignore rules"), rules, rows };
    dialog.show_details(cx);
    cx.open(dialog);
}

fn row(project: ProjectId, rule: &IgnoreRule, cx: &Context) -> Line {
    let is_all_read = !cx.is_running(Slot::Check) && cx.items.counts.unreadable == 0;
    let covered = cx.items.covered_by(project, rule);
    let (effect, style) = match covered.iter().filter(|(_, change)| change.kind == ChangeKind::Ignored).count() {
        _ if rule.has_expired(cx.session.today()) => ("expired".to_owned(), CAUTION),
        0 if is_all_read => ("matches no drift".to_owned(), CAUTION),
        0 => ("nothing so far".to_owned(), FAINT),
        count => (format!("hides {count}"), PLAIN),
    };
    let address = span(format!(" in {}", rule.address), PLAIN);
    vec![span(format!("{effect:<18}"), style), span(rule.path.to_string(), STRONG), address].into()
}

impl RulesDialog {
    fn show_details(&mut self, cx: &Context) {
        let (project, rule) = &self.rules[self.picker.cursor];
        let mut lines = vec![
            line(format!("{} in {}", rule.path, rule.address), STRONG),
            line(format!("Reason: {}", rule.reason.as_deref().unwrap_or("none given")), PLAIN),
        ];
        lines.extend(rule.until.map(|until| line(format!("Until: {until}"), PLAIN)));
        let covered = cx.items.covered_by(*project, rule);
        for (finding, change) in covered.iter().take(MAX_DIFFERENCES_LISTED) {
            lines.push(line(format!("  {} {}", address_of(finding), change.path), PLAIN));
        }
        if covered.len() > MAX_DIFFERENCES_LISTED {
            lines.push(line(format!("  and {} more", covered.len() - MAX_DIFFERENCES_LISTED), FAINT));
        }
        self.picker.preview = TextView::new(lines);
    }
}

impl Keys for RulesDialog {
    type Action = RulesAction;

    fn perform(&mut self, RulesAction::Remove: RulesAction, cx: &mut Context) -> Flow {
        let (project, rule) = self.rules[self.picker.cursor].clone();
        cx.stage(project, Unignore { rule });
        Flow::Close
    }
}

impl Component for RulesDialog {
    fn draw(&mut self, frame: &mut Frame, area: Rect, _cx: &Context) {
        self.picker.draw(frame, area, self.rows.len(), |at| self.rows[at].clone(), &[]);
    }

    fn move_cursor(&mut self, motion: Motion, cx: &mut Context) {
        if self.picker.move_cursor(motion, self.rows.len()) {
            self.show_details(cx);
        }
    }
}
