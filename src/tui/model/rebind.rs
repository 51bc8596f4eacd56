//! The rebind dialog: candidates, each compared with the state, and what a rebind to it would change.

use std::sync::Arc;

use super::dialog::Kind;
use super::prompt::Purpose;
use super::{Model, Picker};
use crate::inspect::{Candidate, Finding};
use crate::repair::Operation;
use crate::session::{Request, Target};
use crate::tui::keys::Action;
use crate::tui::message::Job;
use crate::tui::text::{CAUTION, FAINT, Line, NEW, PLAIN, STRONG, line, span};

pub(super) struct Rebinding {
    target: Target,
    finding: Arc<Finding>,
    candidates: Vec<Candidate>,
}

impl Rebinding {
    pub fn lines(&self) -> (Vec<Line>, Vec<Line>) {
        let item = |candidate: &Candidate| {
            let verdict = if candidate.certain { span("certain ", NEW) } else { span("possible", CAUTION) };
            Line::from(vec![verdict, span(format!("  {}  ", candidate.id), STRONG), span(&candidate.why, PLAIN)])
        };
        let none = self
            .candidates
            .is_empty()
            .then(|| line("No free object matches it. Paste an ID, or press e to type one.", FAINT));
        (self.candidates.iter().map(item).collect(), none.into_iter().collect())
    }

    pub fn preview(&self, at: usize) -> Option<Job> {
        let id = self.candidates.get(at)?.id.clone();
        Some(Job::Preview { request: self.request(at)?, candidate: Some((Arc::clone(&self.finding), id)) })
    }

    /// Gives its position.
    pub fn add(&mut self, id: String) -> usize {
        self.candidates.iter().position(|known| known.id == id).unwrap_or_else(|| {
            self.candidates.push(Candidate { id, certain: false, why: "given by you".to_owned() });
            self.candidates.len() - 1
        })
    }

    fn request(&self, at: usize) -> Option<Request> {
        let (address, id) = (self.target.address.clone(), Some(self.candidates.get(at)?.id.clone()));
        Some(Request::new(self.target.project, vec![Operation::Rebind { address, id }]))
    }
}

impl Model {
    pub(super) fn rebind(&mut self) {
        let [entry] = self.list.chosen()[..] else { return self.rebind_marked() };
        let Some(target) = entry.target() else { return };
        let finding = Arc::clone(&entry.finding);
        if entry.is_judged() && finding.tenant.is_none() {
            return self.prompt(Purpose::RebindByProvider(target), "");
        }
        let title = format!("Rebind {}", entry.title());
        let candidates = finding.candidates.clone();
        self.open_picker(Picker::new(title, Kind::Rebind(Rebinding { target, finding, candidates })));
    }

    /// Only those with one certain candidate.
    fn rebind_marked(&mut self) {
        self.stage_each(|entry, address| {
            matches!(&entry.finding.candidates[..], [only] if only.certain)
                .then_some(Operation::Rebind { address, id: None })
        });
    }

    pub(super) fn perform_in_rebind(&mut self, action: Action) {
        let Some(Picker { kind: Kind::Rebind(rebinding), cursor, .. }) = self.picker() else { return };
        match rebinding.request(*cursor).filter(|_| action == Action::Choose) {
            Some(request) => {
                self.close_dialog();
                self.run(Job::Stage(vec![request]));
            }
            None => self.prompt(Purpose::Candidate, ""),
        }
    }
}
