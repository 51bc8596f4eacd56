//! One line of typed text: what it is for, its check while typing, and what becomes of it.

use jiff::civil::Date;
use tui_input::Input;

use super::dialog::Kind;
use super::{Dialog, Model};
use crate::repair::{Import, Operation};
use crate::session::{Request, Target};
use crate::tui::message::{Job, Question};
use crate::value::{Path, Pattern};

pub struct Prompt {
    pub input: Input,
    /// Why the text will not do.
    pub problem: Option<String>,
    purpose: Purpose,
}

pub(super) enum Purpose {
    Set { target: Target, path: Path, is_secret: bool },
    Move(Target),
    Candidate,
    RebindByProvider(Target),
    ImportById,
    ImportAddress,
    ImportValue,
    Reason,
    Until,
    IgnoredPath,
    SaveRepairs(Vec<Request>),
    SaveText(String),
    Snapshot,
}

impl Prompt {
    /// Its title, and a line of help.
    pub fn words(&self) -> (String, &'static str) {
        let (title, help) = match &self.purpose {
            Purpose::Set { path, .. } => {
                return (format!("Set {path}"), "Text for a text attribute, and JSON for any other.");
            }
            Purpose::Move(_) => ("Move to", "The new address. The configuration must use it too."),
            Purpose::Candidate => ("Rebind to", "The ID of the object to compare with."),
            Purpose::RebindByProvider(_) => {
                ("Rebind to", "The import ID. The project's own provider reads the object.")
            }
            Purpose::ImportById => ("Import", "The new address, a space, and the import ID."),
            Purpose::ImportAddress => ("Address", "Where the object goes in the state."),
            Purpose::ImportValue => ("Set a value", "PATH=VALUE, for an attribute that the tenant does not reveal."),
            Purpose::Reason => ("Reason", "Why, for whoever reads the rule."),
            Purpose::Until => ("Until", "The last day on which the rule holds, as YYYY-MM-DD; empty for no end."),
            Purpose::IgnoredPath => ("Path to ignore", "With *, [*] or ** at any depth."),
            Purpose::SaveRepairs(_) => ("Save a repair file", "`statemend apply` applies it. It holds no secrets."),
            Purpose::SaveText(_) => ("Save as", "A new file."),
            Purpose::Snapshot => ("Save a snapshot", "A new file of what was read, masked. --snapshot opens it."),
        };
        (title.to_owned(), help)
    }

    /// The text as it may be shown, character for character.
    pub fn shown(&self) -> String {
        let text = self.input.value();
        let hidden = |text: &str| "*".repeat(text.chars().count());
        match (&self.purpose, text.split_once('=')) {
            (Purpose::Set { is_secret: true, .. }, _) => hidden(text),
            (Purpose::ImportValue, Some((path, value))) if path.split('.').any(crate::value::is_secret_name) => {
                format!("{path}={}", hidden(value))
            }
            _ => text.to_owned(),
        }
    }
}

impl Model {
    pub(super) fn prompt(&mut self, purpose: Purpose, text: &str) {
        self.dialogs.push(Dialog::Prompt(Prompt { input: Input::new(text.to_owned()), problem: None, purpose }));
    }

    pub(super) fn check_prompt(&mut self) {
        let Some(Dialog::Prompt(prompt)) = self.dialogs.last() else { return };
        let problem = self.problem_with(&prompt.purpose, prompt.input.value().trim()).err();
        if let Some(Dialog::Prompt(prompt)) = self.dialogs.last_mut() {
            prompt.problem = problem;
        }
    }

    fn problem_with(&self, purpose: &Purpose, text: &str) -> Result<(), String> {
        let states = self.session.states();
        match purpose {
            Purpose::Set { .. } | Purpose::Reason => Ok(()),
            Purpose::Until => until(text, self.session.today()).map(drop),
            _ if text.is_empty() => Err("type something, or leave with Esc".to_owned()),
            Purpose::Move(from) => {
                let state = &states[from.project];
                let moves = state.moves(&from.address, text).map_err(|error| error.to_string())?;
                let taken = moves.iter().find(|(_, to)| state.get(to).is_some());
                taken.map_or(Ok(()), |(_, to)| Err(format!("the state already has {to}")))
            }
            Purpose::ImportById => {
                let (address, _) = address_and_id(text)?;
                states[self.project()].spell(address).map(drop).map_err(|error| error.to_string())
            }
            Purpose::ImportAddress => self
                .dialogs
                .iter()
                .rev()
                .find_map(|dialog| match dialog {
                    Dialog::Picker(super::Picker { kind: Kind::Import(importing), cursor, .. }) => {
                        Some(importing.check_address(&states[importing.project], *cursor, text).map(drop))
                    }
                    _ => None,
                })
                .unwrap_or(Ok(())),
            Purpose::ImportValue => assignment(text).map(drop),
            Purpose::IgnoredPath => text.parse::<Pattern>().map(drop).map_err(|error| error.to_string()),
            _ => Ok(()),
        }
    }

    pub(super) fn finish_prompt(&mut self) {
        self.check_prompt();
        let is_ready = |dialog: &mut Dialog| matches!(dialog, Dialog::Prompt(Prompt { problem: None, .. }));
        let Some(Dialog::Prompt(Prompt { input, purpose, .. })) = self.dialogs.pop_if(is_ready) else { return };
        let text = input.value().trim().to_owned();
        match purpose {
            Purpose::Set { target: Target { project, address }, path, is_secret } => {
                self.stage(project, Operation::Set { address, path, value: input.value().to_owned(), is_secret });
            }
            Purpose::Move(from) => self.stage(from.project, Operation::Move { from: from.address, to: text }),
            Purpose::RebindByProvider(Target { project, address }) => {
                self.run(Job::StageByProvider(project, Operation::Rebind { address, id: Some(text) }));
            }
            Purpose::ImportById => {
                let (address, id) = address_and_id(&text).unwrap_or_default();
                let import = Import { address: address.to_owned(), import_id: id.to_owned(), ..Import::default() };
                self.run(Job::StageByProvider(self.project(), Operation::Import(import)));
            }
            Purpose::SaveRepairs(requests) => {
                self.run(Job::Ask(Question::SaveRepairs(requests, self.folder.join(text))))
            }
            Purpose::SaveText(content) => self.run(Job::Ask(Question::SaveText(content, self.folder.join(text)))),
            Purpose::Snapshot => {
                let unmanaged = self.list.findings().filter(|finding| finding.address.is_none());
                self.run(Job::Ask(Question::Snapshot(unmanaged.cloned().collect(), self.folder.join(text))));
            }
            other => self.give_to_picker(&other, text),
        }
    }

    fn give_to_picker(&mut self, purpose: &Purpose, text: String) {
        let today = self.session.today();
        let Some(Dialog::Picker(picker)) = self.dialogs.last_mut() else { return };
        match (purpose, &mut picker.kind) {
            (Purpose::Candidate, Kind::Rebind(rebinding)) => picker.cursor = rebinding.add(text),
            (Purpose::ImportAddress, Kind::Import(importing)) => importing.items[picker.cursor].import.address = text,
            (Purpose::ImportValue, Kind::Import(importing)) => {
                importing.items[picker.cursor].import.values.extend(assignment(&text))
            }
            (Purpose::Reason, Kind::Ignore(ignoring)) => ignoring.reason = Some(text).filter(|text| !text.is_empty()),
            (Purpose::Until, Kind::Ignore(ignoring)) => ignoring.until = until(&text, today).ok().flatten(),
            (Purpose::IgnoredPath, Kind::Ignore(ignoring)) if let Ok(path) = text.parse() => {
                picker.cursor = ignoring.add_path(path, &self.list);
            }
            _ => {}
        }
        self.refresh_picker();
    }
}

fn until(text: &str, today: Date) -> Result<Option<Date>, String> {
    match text.parse::<Date>() {
        _ if text.is_empty() => Ok(None),
        Ok(date) if date >= today => Ok(Some(date)),
        Ok(_) => Err("that date has passed, so the rule would hide nothing".to_owned()),
        Err(_) => Err("write the date as YYYY-MM-DD".to_owned()),
    }
}

fn assignment(text: &str) -> Result<(Path, String), String> {
    let (path, value) = text.split_once('=').ok_or("write it as PATH=VALUE")?;
    Ok((path.parse().map_err(|error| format!("{error}"))?, value.to_owned()))
}

/// An address may hold a space in its key, so the ID is the last word.
fn address_and_id(text: &str) -> Result<(&str, &str), String> {
    text.rsplit_once(' ')
        .map(|(address, id)| (address.trim(), id))
        .ok_or_else(|| "add a space and the import ID".to_owned())
}
