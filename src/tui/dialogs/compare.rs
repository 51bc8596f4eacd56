//! The state beside a copy of it, or the tenant beside a snapshot: what differs, and for a state the way to restore.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::Rect;

use super::{Prompt, Question};
use crate::compare::{Against, Difference, Presence, Report, Unread, Verdict};
use crate::repair::Restore;
use crate::report::{comparison, named_value};
use crate::session::{Filter, Named, Request, Session, Version, Work};
use crate::tui::component::{Component, DialogKind, Flow, Keys, Mouse};
use crate::tui::context::Context;
use crate::tui::jobs::{Errand, Job, SessionView};
use crate::tui::keys::{Action, CompareAction, Motion};
use crate::tui::text::{BAD, CAUTION, FAINT, Line, PLAIN, STRONG, line, sentence, span};
use crate::tui::widgets::{Picker, TextView};
use crate::value::text::{counted, listed};

/// A page lists at most this many changes of one object.
const MOST_CHANGES_SHOWN: usize = 200;

pub struct CompareDialog {
    picker: Picker,
    report: Report,
    /// `None` against a snapshot.
    copy: Option<RestoreSource>,
    rows: Vec<Row>,
    /// Positions among the report's differences.
    marked: BTreeSet<usize>,
    filter: String,
}

struct RestoreSource {
    version: Version,
    has_other_lineage: bool,
}

#[derive(Clone, Copy)]
enum Row {
    Difference(usize),
    Unread(usize),
}

/// Asks what to compare with. A copy that lies beside the state is filled in.
pub fn open_compare(cx: &mut Context) {
    let copies = cx.overview.copies.clone();
    let introduction = copies.iter().map(|copy| line(&copy.notice.text, CAUTION)).collect();
    let suggested = copies.first().map(|copy| copy.name.clone()).unwrap_or_default();
    let help = "A state file, a backup, `show -json` output, a number from the history, or a snapshot.";
    let prompt = Prompt::for_text("Compare with", help, move |name, cx| {
        let path = match copies.into_iter().find(|copy| copy.name == name) {
            Some(copy) => copy.path,
            None if name.parse::<u32>().is_ok() => PathBuf::from(&name),
            None => cx.folder.join(&name),
        };
        compare(path, name, cx);
    });
    cx.open(prompt.with_introduction(introduction).with_text(suggested));
}

fn compare(path: PathBuf, name: String, cx: &mut Context) {
    let ask = async move |session: &Session, _: Work<'_>| {
        let (named, all) = (Named::read(&path, session.options())?.called(&name), Filter::new(None));
        if let Some(saved) = named.snapshot(session.options())? {
            // What was read when the screen opened is not "now".
            session.inspection().refresh();
            return Ok((session.inspection().compare_with_snapshot(&saved, &all).await, None, None));
        }
        let (next, version) = session.with_version(named)?;
        let report = next.inspection().compare_with_version(&version, &all).await;
        let has_other_lineage = Restore::has_other_lineage(&next.states()[version.project], &version.other);
        let remodelled = (next.damage(version.project).is_some() && next.staged().is_empty()).then_some(next);
        Ok((report, Some(RestoreSource { version, has_other_lineage }), remodelled))
    };
    let show = |(report, copy, remodelled): (Report, Option<RestoreSource>, Option<Session>), cx: &mut Context| {
        // The stand-in for a lost state has taken the copy's lineage. It has no resources, so no row changes.
        if let Some(session) = remodelled.filter(|_| cx.session.staged_count() == 0) {
            cx.session = SessionView::new(session);
        }
        let dialog = CompareDialog::new(report, copy, cx);
        cx.open(dialog);
    };
    cx.run(Job::Errand(Errand::new("Comparing", ask, show)));
}

impl CompareDialog {
    fn new(report: Report, copy: Option<RestoreSource>, cx: &Context) -> Self {
        let [here, other] = report.against.sides();
        let picker = Picker::new(format!("{other}: {}   {here}: {}", report.other, report.here));
        let mut dialog =
            Self { picker, report, copy, rows: Vec::new(), marked: BTreeSet::new(), filter: String::new() };
        dialog.set_filter(String::new(), cx);
        dialog
    }

    fn difference(&self, at: usize) -> &Difference {
        let Report { resources, outputs, .. } = &self.report;
        resources.get(at).unwrap_or_else(|| &outputs[at - resources.len()])
    }

    fn set_filter(&mut self, text: String, cx: &Context) {
        let wanted = text.to_lowercase();
        let is_wanted = |it: &Difference| it.title().to_lowercase().contains(&wanted);
        let differences = self.report.differences().enumerate().filter(|(_, it)| is_wanted(it));
        let unread = (0..self.report.unread.len()).map(Row::Unread);
        self.rows = differences.map(|(at, _)| Row::Difference(at)).chain(unread).collect();
        (self.filter, self.picker.cursor) = (text, 0);
        self.show_selected(cx);
    }

    /// The selected difference, if the copy has an entry for it that can be asked for by name.
    fn selected_restorable(&self) -> Option<usize> {
        let Row::Difference(at) = *self.rows.get(self.picker.cursor)? else { return None };
        (self.difference(at).side != Presence::OnlyHere && !self.difference(at).is_deposed).then_some(at)
    }

    fn show_selected(&mut self, cx: &Context) {
        self.picker.preview = TextView::new(match self.rows.get(self.picker.cursor) {
            Some(Row::Difference(at)) => details(self.report.against, self.difference(*at), cx),
            Some(Row::Unread(at)) => unread_details(&self.report.unread[*at], cx),
            None if self.filter.is_empty() => vec![line("Nothing differs.", PLAIN)],
            None => vec![line("Nothing that differs matches the filter.", PLAIN)],
        });
    }

    fn row(&self, row: Row) -> Line {
        let (at, difference) = match row {
            Row::Difference(at) => (at, self.difference(at)),
            Row::Unread(at) => {
                let subjects = listed(&self.report.unread[at].subjects);
                return vec![span("  not compared  ", FAINT), span(subjects, FAINT)].into();
            }
        };
        let mark = match self.marked.contains(&at) {
            true => span("* ", STRONG),
            false => span(if difference.is_security { "! " } else { "  " }, BAD),
        };
        let mut spans = vec![mark, span(format!("{:12}", self.report.against.words(difference.side)), CAUTION)];
        if self.report.against == Against::State {
            let verdict =
                difference.verdict.map_or("unchecked".to_owned(), |it| format!("{} ✓", Verdict::words(Some(it))));
            let verdict = if difference.verdict == Some(Verdict::Neither) { "neither".to_owned() } else { verdict };
            spans.push(span(format!("{verdict:11}"), if difference.is_restorable { STRONG } else { FAINT }));
        }
        let paths = listed(difference.changes.iter().map(|change| &change.subject));
        spans.extend([span(difference.title(), STRONG), span(format!("  {paths}"), PLAIN)]);
        spans.into()
    }

    fn restore(&self, patterns: Vec<String>, cx: &mut Context) {
        let Some(RestoreSource { version, has_other_lineage }) = &self.copy else { return };
        let restore = Restore { from: Arc::clone(&version.other), patterns, is_lineage_confirmed: *has_other_lineage };
        let job = Job::Stage(vec![Request::one(version.project, restore)]);
        if !has_other_lineage {
            return cx.run(job);
        }
        let warning = format!("{} has another lineage, so it may be the state of another project.", version.other.name);
        cx.open(Question::new(
            "Another lineage",
            vec![line(warning, BAD), line("Restore from it all the same?", STRONG)],
            job,
        ));
    }
}

fn details(against: Against, difference: &Difference, cx: &Context) -> Vec<Line> {
    let mut lines = vec![line(difference.title(), STRONG)];
    lines.extend(difference.verdict_sentence().map(|verdict| line(verdict, PLAIN)));
    lines.extend(difference.remark.iter().map(|remark| line(cx.word(remark), CAUTION)));
    for change in difference.changes.iter().take(MOST_CHANGES_SHOWN) {
        lines.push(line(format!("~ {}", change.subject), STRONG));
        let values = [(&change.here, Verdict::Here), (&change.other, Verdict::Other)];
        for (side, (value, own)) in against.sides().into_iter().zip(values) {
            let mark = span(if change.verdict == Some(own) { "  ✓ the tenant" } else { "" }, STRONG);
            let value = span(named_value(value, &difference.names), PLAIN);
            lines.push(vec![span(format!("    {side:5}  "), FAINT), value, mark].into());
        }
    }
    if difference.changes.len() > MOST_CHANGES_SHOWN {
        lines.push(line(format!("and {} more", difference.changes.len() - MOST_CHANGES_SHOWN), FAINT));
    }
    if !difference.unchecked.is_empty() {
        lines.push(line(format!("unchecked: {}", listed(&difference.unchecked)), FAINT));
    }
    let facts = [difference.address.as_ref().and(difference.name.as_deref()), difference.id.as_deref()];
    lines.push(line(facts.into_iter().flatten().collect::<Vec<_>>().join(" · "), FAINT));
    lines
}

fn unread_details(unread: &Unread, cx: &Context) -> Vec<Line> {
    let subjects = unread.subjects.iter().map(|subject| line(format!("  {subject}"), PLAIN));
    [line(cx.word(&unread.why), CAUTION)].into_iter().chain(subjects).collect()
}

impl Keys for CompareDialog {
    type Action = CompareAction;

    fn actions(&self) -> Vec<CompareAction> {
        if self.copy.is_some() { CompareAction::all() } else { vec![CompareAction::Filter, CompareAction::Report] }
    }

    fn why_not(&self, action: CompareAction, _cx: &Context) -> Option<String> {
        let is_shown = self.copy.as_ref().is_some_and(|copy| copy.version.other.is_shown);
        let reason = match action {
            CompareAction::Filter | CompareAction::Report => return None,
            _ if is_shown => {
                "The output of `show -json` lacks private data and dependencies, so it cannot be restored."
            }
            CompareAction::RestoreBacked if self.report.restorable_count() == 0 => {
                "The tenant backs nothing that the copy could bring back."
            }
            CompareAction::Restore if !self.marked.is_empty() => return None,
            CompareAction::Restore | CompareAction::Mark if self.selected_restorable().is_none() => {
                "The copy has no entry of its own for this row."
            }
            CompareAction::RestoreBacked | CompareAction::Restore | CompareAction::Mark => return None,
        };
        Some(reason.to_owned())
    }

    fn perform(&mut self, action: CompareAction, cx: &mut Context) -> Flow {
        match action {
            CompareAction::RestoreBacked => self.restore(Vec::new(), cx),
            CompareAction::Restore => {
                let selected = self.selected_restorable().filter(|_| self.marked.is_empty());
                let chosen = self.marked.iter().copied().chain(selected);
                self.restore(
                    chosen.filter_map(|at| Some(self.difference(at).address.as_ref()?.to_string())).collect(),
                    cx,
                );
            }
            CompareAction::Mark => {
                if let Some(at) = self.selected_restorable().filter(|at| !self.marked.remove(at)) {
                    self.marked.insert(at);
                }
                self.move_cursor(Motion::Down, cx);
            }
            CompareAction::Filter => {
                let apply =
                    |text, cx: &mut Context| cx.update_dialog(|dialog: &mut Self, cx| dialog.set_filter(text, cx));
                let help = "Part of an address, a type or a name. Nothing shows all.";
                cx.open(
                    Prompt::new("Filter", help, |text, _| Ok(text.trim().to_owned()), apply).with_text(&self.filter),
                );
            }
            CompareAction::Report => {
                cx.open(super::save::save_text(comparison::markdown(&self.report), "comparison.md"))
            }
        }
        if matches!(action, CompareAction::RestoreBacked | CompareAction::Restore) { Flow::Close } else { Flow::Stay }
    }
}

impl Component for CompareDialog {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &Context) {
        let mut remark: Vec<Line> = self.report.warnings.iter().map(|warning| line(cx.word(warning), BAD)).collect();
        remark.push(line(sentence(&self.report.summary_line()), PLAIN));
        if self.report.restorable_count() > 0 && self.refusal(CompareAction::RestoreBacked, cx).is_none() {
            let (key, count) =
                (CompareAction::RestoreBacked.key(), counted(self.report.restorable_count(), "resource"));
            remark.push(line(format!("{key} stages the restore of the {count} that the tenant backs."), STRONG));
        }
        remark.extend((!self.filter.is_empty()).then(|| line(format!("Only what matches {}", self.filter), FAINT)));
        let mut picker = std::mem::take(&mut self.picker);
        picker.draw(frame, area, self.rows.len(), |at| self.row(self.rows[at]), &remark);
        self.picker = picker;
    }

    fn kind(&self) -> DialogKind {
        DialogKind::Compare
    }

    fn mouse(&mut self, mouse: Mouse, cx: &mut Context) {
        if self.picker.mouse(mouse, self.rows.len()) {
            self.show_selected(cx);
        }
    }

    fn move_cursor(&mut self, motion: Motion, cx: &mut Context) {
        if self.picker.move_cursor(motion, self.rows.len()) {
            self.show_selected(cx);
        }
    }
}
