//! The guided import: the objects, their addresses, and the three ways to finish.

use std::collections::HashSet;

use super::dialog::Kind;
use super::entry::short_address;
use super::menus::Choice;
use super::prompt::Purpose;
use super::{Dialog, Key, Model, Picker};
use crate::inspect::Finding;
use crate::repair::{Import, Operation};
use crate::session::{Addresses, Request, import_order, in_dialect};
use crate::state::State;
use crate::tui::keys::Action;
use crate::tui::message::{Job, Question};
use crate::tui::text::{FAINT, Line, PLAIN, STRONG, line, span};
use crate::value::text::counted;

pub(super) struct Importing {
    pub project: usize,
    pub items: Vec<Item>,
}

pub(super) struct Item {
    pub import: Import,
    finding: Finding,
    is_ticked: bool,
    /// How it came to be here, if it was not picked.
    relation: Option<&'static str>,
}

impl Importing {
    pub fn lines(&self) -> (Vec<Line>, Vec<Line>) {
        let item = |item: &Item| {
            let finding = &item.finding;
            let remarks = [
                finding.label.as_deref(),
                Some(&*item.import.import_id),
                item.relation,
                finding.builtin.then_some("built in"),
            ];
            Line::from(vec![
                span(if item.is_ticked { "[x] " } else { "[ ] " }, PLAIN),
                span(short_address(&item.import.address), if item.is_ticked { STRONG } else { FAINT }),
                span(format!("  {}", remarks.into_iter().flatten().collect::<Vec<_>>().join(" · ")), PLAIN),
            ])
        };
        let count = format!(
            "{} of {} ticked. Space ticks; c and f add children and references.",
            self.ticked().count(),
            counted(self.items.len(), "object")
        );
        (self.items.iter().map(item).collect(), vec![line(count, FAINT)])
    }

    pub fn preview(&self, at: usize) -> Option<Job> {
        let operation = Operation::Import(self.items.get(at)?.import.clone());
        Some(Job::Preview { request: Request::new(self.project, vec![operation]), candidate: None })
    }

    pub fn check_address(&self, state: &State, at: usize, typed: &str) -> Result<String, String> {
        let address = Addresses::check(state, typed, &self.items[at].finding.type_name)?;
        let is_taken = self.items.iter().enumerate().any(|(other, item)| other != at && item.import.address == address);
        if is_taken { Err("another object of this import has this address".to_owned()) } else { Ok(address) }
    }

    fn ticked(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| item.is_ticked)
    }

    fn request(&self) -> Option<Request> {
        let operations: Vec<Operation> = self.ticked().map(|item| Operation::Import(item.import.clone())).collect();
        (!operations.is_empty()).then(|| Request::new(self.project, operations))
    }

    /// Gives how many were new.
    fn add(&mut self, state: &State, mut findings: Vec<Finding>, relation: Option<&'static str>) -> usize {
        let mut known: HashSet<Key> = self.items.iter().map(|item| Key::of(&item.finding)).collect();
        findings.retain(|finding| finding.import_id.is_some() && known.insert(Key::of(finding)));
        findings.sort_by(|one, other| (&one.label, &one.import_id).cmp(&(&other.label, &other.import_id)));
        let mut addresses = Addresses::new(state, self.items.iter().map(|item| item.import.address.clone()));
        let (count, is_alone) = (findings.len(), self.items.is_empty() && findings.len() == 1);
        self.items.extend(findings.into_iter().map(|finding| Item {
            import: Import {
                address: addresses.suggest(&finding),
                import_id: finding.import_id.clone().unwrap_or_default(),
                alias: finding.tenant.as_ref().and_then(|tenant| tenant.alias.clone()),
                values: Vec::new(),
            },
            is_ticked: is_alone || !finding.builtin,
            finding,
            relation,
        }));
        let order = import_order(self.items.iter().map(|item| item.finding.type_name.as_str()));
        self.items.sort_by_key(|item| order.iter().position(|name| *name == item.finding.type_name));
        count
    }
}

impl Model {
    pub(super) fn begin_import(&mut self) {
        if self.session.projects().len() == 1 {
            return self.begin_import_into(0);
        }
        let choice = |project| {
            let details = vec![line("Enter goes on to the addresses and the code. Nothing is staged yet.", FAINT)];
            (line(self.session.state_title(project), PLAIN), Choice::ImportInto(project), details)
        };
        let mut projects: Vec<usize> = (0..self.session.projects().len()).collect();
        let likely = self.parent_project();
        projects.sort_by_key(|project| Some(*project) != likely);
        self.open_menu("Import into which state?", projects.into_iter().map(choice).collect());
    }

    /// The state that holds the parent of the first object chosen, whose import ID starts with the parent's ID.
    fn parent_project(&self) -> Option<usize> {
        let chosen = self.list.chosen().into_iter().find(|entry| entry.is_unmanaged())?;
        let (parent, _) = chosen.finding.import_id.as_ref()?.split_once('/')?;
        self.list.findings().find(|it| it.address.is_some() && it.id.as_deref() == Some(parent)).map(|it| it.state)
    }

    pub(super) fn begin_import_into(&mut self, project: usize) {
        let state = &self.session.states()[project];
        let chosen = self.list.chosen().into_iter().filter(|entry| entry.is_unmanaged());
        let findings: Vec<Finding> =
            chosen.clone().filter_map(|entry| in_dialect(&entry.finding, state.dialect())).collect();
        let (picked, mut importing) = (chosen.count(), Importing { project, items: Vec::new() });
        match importing.add(state, findings, None) {
            0 => return self.complain("The provider cannot import this type."),
            added if added < picked => {
                self.say(format!("Left out {} that the provider cannot import.", counted(picked - added, "object")))
            }
            _ => {}
        }
        self.open_picker(Picker::new(
            format!("Import into {}", self.session.state_title(project)),
            Kind::Import(importing),
        ));
    }

    pub(super) fn add_to_import(&mut self, findings: Vec<Finding>, relation: &'static str) {
        let Some(Dialog::Picker(Picker { kind: Kind::Import(importing), .. })) = self.dialogs.last_mut() else {
            return;
        };
        let added = importing.add(&self.session.states()[importing.project], findings, Some(relation));
        self.say(if added == 0 {
            "Found no more unmanaged objects.".to_owned()
        } else {
            format!("Added {}.", counted(added, "object"))
        });
        self.refresh_picker();
    }

    pub(super) fn perform_in_import(&mut self, action: Action) {
        let Some(Picker { kind: Kind::Import(importing), cursor, .. }) = self.picker() else { return };
        let ticked = importing.ticked().map(|item| item.finding.clone()).collect();
        let request = importing.request();
        let item = &mut importing.items[*cursor];
        match (action, request) {
            (Action::Mark, _) => {
                item.is_ticked = !item.is_ticked;
                *cursor = (*cursor + 1).min(importing.items.len() - 1);
                self.refresh_picker();
            }
            (Action::Edit, _) => {
                let address = item.import.address.clone();
                self.prompt(Purpose::ImportAddress, &address);
            }
            (Action::Set, _) => self.prompt(Purpose::ImportValue, ""),
            (_, None) => self.complain("Nothing is ticked; Space ticks a row."),
            (Action::Children, _) => self.run(Job::Ask(Question::Children(ticked))),
            (Action::Referred, _) => self.run(Job::Ask(Question::Referred(ticked))),
            (Action::Blocks, Some(request)) => self.run(Job::Ask(Question::Blocks(vec![request]))),
            (Action::SaveRepairs, Some(request)) => {
                self.prompt(Purpose::SaveRepairs(vec![request]), super::review::REPAIR_FILE)
            }
            (_, Some(request)) => self.run(Job::Stage(vec![request])),
        }
    }

    /// The dialog stays open until its imports are staged, so that a refusal loses no edited address.
    pub(super) fn end_import(&mut self) {
        self.dialogs.retain(|dialog| !matches!(dialog, Dialog::Picker(Picker { kind: Kind::Import(_), .. })));
    }
}
