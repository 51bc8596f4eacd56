//! Plain lists to choose from: the palette, an object's users, and past writes.

use std::cmp::Reverse;
use std::sync::Arc;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use tui_input::Input;

use super::dialog::{Intent, Kind};
use super::{Dialog, Key, Model, Picker};
use crate::repair::Operation;
use crate::session::{Rollback, Use};
use crate::store::HistoryEntry;
use crate::tui::keys::{self, Action, Binding, Scope};
use crate::tui::message::{Job, Question};
use crate::tui::text::{BAD, CAUTION, FAINT, KEY, Line, PLAIN, STRONG, line, span};

#[derive(Clone)]
pub(super) enum Choice {
    Jump(Key),
    Rollback(usize, u32),
    ImportInto(usize),
}

impl Model {
    /// Each item comes with what choosing it does, and with what is shown below while it is selected.
    pub(super) fn open_menu(&mut self, title: &str, items: Vec<(Line, Choice, Vec<Line>)>) {
        let (items, choices) = items.into_iter().map(|(item, choice, details)| (item, (choice, details))).unzip();
        self.open_picker(Picker { items, ..Picker::new(title, Kind::Menu(choices)) });
    }

    pub(super) fn choose_from_menu(&mut self) {
        let Some(Dialog::Picker(Picker { kind, cursor, .. })) = self.dialogs.pop() else { return };
        match kind {
            Kind::Palette(actions) => actions.get(cursor).into_iter().for_each(|action| self.perform(*action, None)),
            Kind::Rules(rules) if let Some((project, rule)) = rules.get(cursor).cloned() => {
                self.stage(project, Operation::Unignore { rule })
            }
            Kind::Menu(choices) => match choices.into_iter().nth(cursor).map(|(choice, _)| choice) {
                Some(Choice::Jump(key)) => self.jump(&key),
                Some(Choice::ImportInto(project)) => self.begin_import_into(project),
                Some(Choice::Rollback(project, number)) => self.run(Job::Ask(Question::Rollback(project, number))),
                None => {}
            },
            _ => {}
        }
    }

    pub(super) fn show_palette(&mut self) {
        self.open_picker(Picker {
            input: Some(Input::default()),
            ..Picker::new("Commands", Kind::Palette(Vec::new()))
        });
    }

    /// Call it with the palette off the stack, so that each action is judged as it would be on the main screen.
    pub(super) fn fill_palette(&self, picker: &mut Picker) {
        let typed = picker.input.as_ref().map_or("", |input| input.value().trim()).to_lowercase();
        let matcher = SkimMatcherV2::default();
        let closeness = |binding: &Binding| {
            let by_name = matcher.fuzzy_match(binding.name, &typed);
            (by_name.is_some() || binding.help.to_lowercase().contains(&typed))
                .then_some((binding.name.starts_with(&typed), by_name))
        };
        let offered = keys::bindings(Scope::MAIN)
            .filter(|it| !matches!(it.action, Action::Move(_) | Action::Palette | Action::Back));
        let mut found: Vec<_> =
            offered.filter_map(|binding| Some((closeness(binding)?, self.why_not(binding.action), binding))).collect();
        found.sort_by_key(|(closeness, why_not, _)| (Reverse(*closeness), why_not.is_some()));
        let item = |(_, why_not, binding): &(_, Option<&str>, &Binding)| {
            let style = |enabled| if why_not.is_some() { FAINT } else { enabled };
            let help = why_not.map_or_else(|| binding.help.to_owned(), |reason| format!("({reason})"));
            Line::from(vec![
                span(format!("{:<7}", binding.shown_key()), style(KEY)),
                span(format!("{:<17}", binding.name), style(STRONG)),
                span(help, style(PLAIN)),
            ])
        };
        picker.items = found.iter().map(item).collect();
        (picker.kind, picker.cursor) = (Kind::Palette(found.iter().map(|(.., binding)| binding.action).collect()), 0);
    }

    pub(super) fn show_uses(&mut self, uses: Vec<Use>) {
        if uses.is_empty() {
            return self.say("No resource in the open states refers to it.");
        }
        let item = |Use { target, path }| {
            let words = Line::from(vec![span(&target.address, STRONG), span(format!("  {path}"), PLAIN)]);
            (words.clone(), Choice::Jump(Key::Address(target)), vec![words, line("Enter jumps to it.", FAINT)])
        };
        self.open_menu("Used by", uses.into_iter().map(item).collect());
    }

    pub(super) fn show_history(&mut self, entries: Vec<(usize, HistoryEntry)>) {
        if entries.is_empty() {
            return self.say("statemend has not written to this state.");
        }
        let item = |(project, entry): (usize, HistoryEntry)| {
            let summary = if entry.abandoned { "interrupted, and undone".to_owned() } else { entry.summary.join("; ") };
            let words = Line::from(vec![
                span(format!("{:>3}  {}  ", entry.number, entry.time.strftime("%F %R UTC")), PLAIN),
                span(summary, STRONG),
            ]);
            let serials = entry
                .serial_before
                .zip(entry.serial_after)
                .map(|(before, after)| format!(", serial {before} to {after}"));
            let mut details = vec![line(
                format!("By {} in {}{}", entry.user, self.session.location(project).name, serials.unwrap_or_default()),
                PLAIN,
            )];
            details.extend(entry.summary.iter().map(|summary| line(format!("  {summary}"), PLAIN)));
            details
                .extend(entry.files.iter().map(|file| line(format!("  file {}", self.relative(project, file)), PLAIN)));
            details.push(line("Enter shows the rollback to just before this write.", FAINT));
            (words, Choice::Rollback(project, entry.number), details)
        };
        self.open_menu("History, newest first", entries.into_iter().map(item).collect());
    }

    pub(super) fn confirm_rollback(&mut self, rollback: Arc<Rollback>) {
        if !rollback.is_change() {
            return self.say("Everything is already as it was before that write.");
        }
        let (number, title) = (rollback.entry().number, self.session.state_title(rollback.project));
        let mut words =
            vec![line(format!("Return {title} to just before write {number}? This writes at once."), STRONG)];
        words.extend(
            rollback.discards_others_work().then(|| line("It also discards changes that statemend did not make.", BAD)),
        );
        words.extend(rollback.warnings().iter().map(|warning| line(warning, CAUTION)));
        let folder =
            format!("{}{}", self.session.location(rollback.project).project.display(), std::path::MAIN_SEPARATOR);
        words.extend(
            rollback.changes.iter().map(|change| line(format!("  {}", change.replacen(&folder, "", 1)), PLAIN)),
        );
        self.ask("Roll back", words, Intent::Run(Box::new(Job::RollBack(rollback))));
    }

    pub(super) fn relative(&self, project: usize, file: &std::path::Path) -> String {
        file.strip_prefix(&self.session.location(project).project).unwrap_or(file).display().to_string()
    }
}
