//! The rebind dialog: the candidates, each compared with the state, and what rebinding to it would change.

use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::Rect;

use super::Prompt;
use crate::inspect::{Candidate, Finding, Target};
use crate::repair::{NewId, Rebind};
use crate::session::Request;
use crate::tui::component::{Component, Flow, Keys};
use crate::tui::context::Context;
use crate::tui::items::Item;
use crate::tui::jobs::Job;
use crate::tui::keys::{Action, Motion, RebindAction};
use crate::tui::text::{CAUTION, FAINT, Line, NEW, PLAIN, STRONG, line, span};
use crate::tui::widgets::{Picker, TextView};

pub struct RebindDialog {
    picker: Picker,
    target: Target,
    finding: Arc<Finding>,
    candidates: Vec<Candidate>,
}

impl RebindDialog {
    pub fn new(item: &Item, target: Target, cx: &mut Context) -> Self {
        let mut dialog = Self {
            picker: Picker::new(format!("Rebind {}", item.title())),
            target,
            finding: Arc::clone(&item.finding),
            candidates: item.finding.candidates.clone(),
        };
        dialog.load_preview(cx);
        dialog
    }

    fn selected_id(&self) -> Option<String> {
        self.candidates.get(self.picker.cursor).map(|candidate| candidate.id.clone())
    }

    fn request(&self, id: String) -> Request {
        let is_listed = self.finding.candidates.iter().any(|candidate| candidate.id == id);
        let id = if is_listed { NewId::Picked(id) } else { NewId::Typed(id) };
        Request::one(self.target.project, Rebind::one(self.target.address.clone(), id))
    }

    fn load_preview(&mut self, cx: &mut Context) {
        let preview = |id: String| Job::Preview {
            request: self.request(id.clone()),
            candidate: Some((Arc::clone(&self.finding), id)),
        };
        self.picker.load_preview(self.selected_id().map(preview), cx);
    }

    fn select_id(&mut self, id: String, cx: &mut Context) {
        self.picker.cursor = self.candidates.iter().position(|known| known.id == id).unwrap_or(self.candidates.len());
        if self.picker.cursor == self.candidates.len() {
            self.candidates.push(Candidate { id, certain: false, why: "given by you".to_owned() });
        }
        self.load_preview(cx);
    }
}

fn ask_for_id(cx: &mut Context) {
    cx.open(Prompt::for_text("Rebind to", "The ID of the object to compare with.", |id, cx| {
        cx.update_dialog(|dialog: &mut RebindDialog, cx| dialog.select_id(id, cx));
    }));
}

fn row(candidate: &Candidate) -> Line {
    let certainty = if candidate.certain { span("certain ", NEW) } else { span("possible", CAUTION) };
    vec![certainty, span(format!("  {}  ", candidate.id), STRONG), span(&candidate.why, PLAIN)].into()
}

impl Keys for RebindDialog {
    type Action = RebindAction;

    fn perform(&mut self, action: RebindAction, cx: &mut Context) -> Flow {
        match (action, self.selected_id()) {
            (RebindAction::Stage, Some(id)) => {
                cx.run(Job::Stage(vec![self.request(id)]));
                Flow::Close
            }
            (RebindAction::Stage, None) | (RebindAction::TypeId, _) => {
                ask_for_id(cx);
                Flow::Stay
            }
        }
    }
}

impl Component for RebindDialog {
    fn draw(&mut self, frame: &mut Frame, area: Rect, _cx: &Context) {
        let mut remark = Vec::new();
        if self.candidates.is_empty() {
            let key = RebindAction::TypeId.key();
            remark.push(line(format!("No free object matches it. Paste an ID, or press {key} to type one."), FAINT));
        }
        self.picker.draw(frame, area, self.candidates.len(), |at| row(&self.candidates[at]), &remark);
    }

    fn move_cursor(&mut self, motion: Motion, cx: &mut Context) {
        if self.picker.move_cursor(motion, self.candidates.len()) {
            self.load_preview(cx);
        }
    }

    fn prepare_paste(&mut self, cx: &mut Context) {
        ask_for_id(cx);
    }

    fn preview(&mut self) -> Option<&mut TextView> {
        Some(&mut self.picker.preview)
    }
}
