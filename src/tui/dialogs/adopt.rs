//! The adoption dialog: what adopting the tenant would take and leave out, before it is staged.

use std::path::PathBuf;
use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::Rect;

use super::Prompt;
use crate::repair::Note;
use crate::report::adoption::AdoptionReport;
use crate::session::{Request, Scope, Session, Stage, Work};
use crate::tui::component::{Component, DialogKind, Flow, Keys, Mouse};
use crate::tui::context::Context;
use crate::tui::hints::Place;
use crate::tui::jobs::{Errand, Job, Slot};
use crate::tui::keys::{Action, AdoptAction, Motion};
use crate::tui::text::{self, CAUTION, FAINT, Line, PLAIN, STRONG, line};
use crate::tui::widgets::TextView;

pub struct AdoptDialog {
    choices: Choices,
    /// `None` if there is nothing to adopt.
    request: Option<Request>,
    view: TextView,
}

#[derive(Clone, Default)]
struct Choices {
    scope: Scope,
    as_blocks: bool,
}

/// What one set of choices comes to.
struct Outlook {
    choices: Choices,
    request: Request,
    stage: Arc<Stage>,
    report: AdoptionReport,
}

pub fn open_adoption(cx: &mut Context) {
    survey(Choices::default(), cx, |outlook, cx| cx.open(AdoptDialog::new(outlook)));
}

fn survey(choices: Choices, cx: &mut Context, show: fn(Outlook, &mut Context)) {
    let folder: PathBuf = cx.folder.join(".");
    let ask = async move |session: &Session, work: Work<'_>| {
        let session = session.starting(&folder)?;
        let survey = session.survey(&choices.scope, work).await?;
        let request = survey.request(choices.as_blocks);
        let (staged, stage) = session.preview(request.clone(), work).await?;
        let report = staged.adoption_report(&survey, &stage).into_inner();
        Ok(Outlook { choices: choices.clone(), request, stage, report })
    };
    cx.run(Job::Errand(Errand::new("Searching the whole tenant", ask, show)));
}

fn choose(choices: Choices, cx: &mut Context) {
    survey(choices, cx, |outlook, cx| {
        cx.update_dialog(|dialog: &mut AdoptDialog, _| *dialog = AdoptDialog::new(outlook))
    });
}

impl AdoptDialog {
    fn new(Outlook { choices, request, stage, report }: Outlook) -> Self {
        let place = Place::default().inside(DialogKind::Adopt);
        let mut lines: Vec<Line> =
            stage.repairs.iter().map(|staged| line(text::sentence(&staged.summary), STRONG)).collect();
        lines.push(line(choices.words(), FAINT));
        let notes = stage.repairs.iter().flat_map(|staged| staged.notes.iter());
        let (remarks, urgent): (Vec<&Note>, Vec<&Note>) = notes.partition(|note| matches!(note, Note::Remark(_)));
        let word = |note: &Note, style| text::lines(&note.worded(|hint| place.word_hint(hint)), style);
        lines.extend(urgent.into_iter().flat_map(|note| word(note, CAUTION)));
        for (heading, section) in report.sections(|hint| place.word_hint(hint)) {
            lines.extend([Line::default(), line(heading, STRONG)]);
            lines.extend(section.iter().flat_map(|text| text::lines(&format!("  {text}"), PLAIN)));
        }
        lines.push(Line::default());
        lines.extend(remarks.into_iter().flat_map(|note| word(note, PLAIN)));
        Self { choices, request: stage.is_change().then_some(request), view: TextView::new(lines) }
    }

    fn filter_prompt(&self) -> Prompt<Option<String>> {
        let choices = self.choices.clone();
        let parse = |text: &str, _: &Context| Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()));
        let submit =
            move |filter, cx: &mut Context| choose(Choices { scope: Scope { filter, ..choices.scope }, ..choices }, cx);
        Prompt::new("Adopt only", "Part of the new address, the type or the name, or a pattern with *.", parse, submit)
            .with_text(self.choices.scope.filter.clone().unwrap_or_default())
    }
}

impl Choices {
    fn words(&self) -> String {
        let which = match (&self.scope.filter, self.scope.only_declared) {
            (None, false) => "Everything".to_owned(),
            (None, true) => "What the code declares".to_owned(),
            (Some(filter), false) => format!("What matches {filter}"),
            (Some(filter), true) => format!("What the code declares and matches {filter}"),
        };
        let form = if self.as_blocks { "import blocks" } else { "the state" };
        format!("{which}, into {form} and the code. {} stages it for review.", AdoptAction::Stage.key())
    }
}

impl Keys for AdoptDialog {
    type Action = AdoptAction;

    fn why_not(&self, action: AdoptAction, cx: &Context) -> Option<String> {
        let is_pulumi = cx.session.projects().first().is_some_and(|project| !cx.session.can_read_code(*project));
        match action {
            AdoptAction::Stage if self.request.is_none() => Some("There is nothing to adopt.".to_owned()),
            AdoptAction::Stage if cx.is_running(Slot::Query) => Some("The tenant is still being searched.".to_owned()),
            AdoptAction::Blocks | AdoptAction::Declared if is_pulumi => Some("That needs Terraform code.".to_owned()),
            _ => None,
        }
    }

    fn perform(&mut self, action: AdoptAction, cx: &mut Context) -> Flow {
        let mut choices = self.choices.clone();
        match action {
            AdoptAction::Stage => {
                if let Some(request) = self.request.clone() {
                    cx.run(Job::Adopt(cx.folder.join("."), request));
                }
                return Flow::Close;
            }
            AdoptAction::Filter => {
                cx.open(self.filter_prompt());
                return Flow::Stay;
            }
            AdoptAction::People => choices.scope.without_people ^= true,
            AdoptAction::Declared => choices.scope.only_declared ^= true,
            AdoptAction::Blocks => choices.as_blocks ^= true,
        }
        choose(choices, cx);
        Flow::Stay
    }
}

impl Component for AdoptDialog {
    fn draw(&mut self, frame: &mut Frame, area: Rect, _cx: &Context) {
        self.view.draw(frame, area, "Adopt the tenant", true);
    }

    fn move_cursor(&mut self, motion: Motion, _cx: &mut Context) {
        self.view.scroll(motion);
    }

    fn mouse(&mut self, mouse: Mouse, _cx: &mut Context) {
        self.view.mouse(mouse);
    }

    fn kind(&self) -> DialogKind {
        DialogKind::Adopt
    }
}
