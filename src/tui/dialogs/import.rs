//! The import dialog: the objects, their addresses, and three ways to finish.

use std::collections::HashSet;

use indexmap::IndexSet;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::menu::{Menu, MenuRow};
use super::save::save_repairs;
use super::{Prompt, required};
use crate::inspect::{Finding, Handle, LiveObject, ProjectId, import_order};
use crate::repair::{Import, ImportItem};
use crate::session::Request;
use crate::state::Address;
use crate::tui::component::{Component, DialogKind, Flow, Keys};
use crate::tui::context::Context;
use crate::tui::items::{ItemKey, short_address};
use crate::tui::jobs::{Job, Query};
use crate::tui::keys::{Action, ImportAction, MenuAction, Motion};
use crate::tui::message::Relation;
use crate::tui::text::{FAINT, Line, PLAIN, STRONG, hidden, line, span};
use crate::tui::widgets::{Picker, TextView};
use crate::value::text::counted;
use crate::value::{Path, is_secret_name};

pub struct ImportDialog {
    picker: Picker,
    project: ProjectId,
    /// Never empty.
    rows: Vec<ImportRow>,
}

struct ImportRow {
    import: ImportItem,
    finding: Finding,
    is_ticked: bool,
    /// The address that the code already has for it.
    declared_at: Option<Address>,
    /// `None` if the operator picked it.
    relation: Option<Relation>,
}

/// With several states open, it first asks which one gets the objects, unless one state's code declares them all.
pub fn open_import(objects: Vec<Finding>, cx: &mut Context) {
    if let [only] = cx.session.projects()[..] {
        return open_for_project(only, &objects, cx);
    }
    let declared = cx.items.declared_targets();
    let declaring = objects.iter().map(|object| Some(declared.get(live_object(object)?)?.project));
    if let [Some(project)] = declaring.collect::<IndexSet<_>>().into_iter().collect::<Vec<_>>()[..] {
        return open_for_project(project, &objects, cx);
    }
    let next_step =
        format!("{} goes on to the addresses and the code. Nothing is staged yet.", MenuAction::Choose.key());
    let row = |project| MenuRow {
        label: line(cx.session.state_title(project), PLAIN),
        details: vec![line(&next_step, FAINT)],
        value: project,
    };
    let mut rows: Vec<_> = cx.session.projects().into_iter().map(row).collect();
    let likely = objects.first().and_then(|object| project_of_parent(object, cx));
    rows.sort_by_key(|row| Some(row.value) != likely);
    cx.open(Menu::new("Import into which state?", rows, move |project, cx| open_for_project(*project, &objects, cx)));
}

fn live_object(finding: &Finding) -> Option<&LiveObject> {
    if let Handle::Unmanaged(object) = &finding.handle { Some(object) } else { None }
}

/// A child's import ID starts with its parent's ID.
fn project_of_parent(child: &Finding, cx: &Context) -> Option<ProjectId> {
    let (parent_id, _) = child.import_id.as_ref()?.split_once('/')?;
    cx.items.findings().filter(|it| it.id.as_deref() == Some(parent_id)).find_map(Finding::project)
}

fn open_for_project(project: ProjectId, objects: &[Finding], cx: &mut Context) {
    let picker = Picker::new(format!("Import into {}", cx.session.state_title(project)));
    let mut dialog = ImportDialog { picker, project, rows: Vec::new() };
    let importable = objects.iter().filter_map(|object| cx.session.as_importable(project, object)).collect();
    // An object can be marked twice: as unmanaged, and by the address that declares it.
    let picked = objects.iter().map(|object| &object.handle).collect::<HashSet<_>>().len();
    let added = dialog.add(importable, None, cx);
    if added == 0 {
        return cx.complain("The provider cannot import this type.");
    }
    if added < picked {
        cx.say(format!("Left out {} that the provider cannot import.", counted(picked - added, "object")));
    }
    dialog.load_preview(cx);
    cx.open(dialog);
}

impl ImportDialog {
    pub fn add_related(&mut self, objects: Vec<Finding>, relation: Relation, cx: &mut Context) {
        match self.add(objects, Some(relation), cx) {
            0 => cx.say("Found no more unmanaged objects."),
            added => cx.say(format!("Added {}.", counted(added, "object"))),
        }
        self.load_preview(cx);
    }

    /// Returns how many of the objects were new.
    fn add(&mut self, mut objects: Vec<Finding>, relation: Option<Relation>, cx: &Context) -> usize {
        let mut known: HashSet<ItemKey> = self.rows.iter().map(|row| ItemKey::of(&row.finding)).collect();
        objects.retain(|object| object.import_id.is_some() && known.insert(ItemKey::of(object)));
        objects.sort_by(|one, other| (&one.label, &one.import_id).cmp(&(&other.label, &other.import_id)));
        let mut declared = cx.items.declared_targets();
        declared.retain(|_, target| target.project == self.project);
        // An address that is declared for another object must not be made up for one of these.
        let reserved =
            cx.items.all().values().filter(|item| item.is_only_declared()).filter_map(|item| item.finding.address());
        let taken = self.rows.iter().map(|row| &row.import.address).chain(reserved).map(ToString::to_string).collect();
        let addresses = cx.session.suggest_addresses(self.project, &objects, taken);
        let (old_count, is_only_one) = (self.rows.len(), self.rows.is_empty() && objects.len() == 1);
        for (finding, address) in objects.into_iter().zip(addresses) {
            let Some(object) = live_object(&finding) else { continue };
            let declared_at = declared.get(object).map(|target| target.address.clone());
            let Some(import) = ImportItem::of_object(declared_at.clone().unwrap_or_else(|| address.into()), object)
            else {
                continue;
            };
            let is_ticked = is_only_one || declared_at.is_some() || !finding.is_expected();
            self.rows.push(ImportRow { import, finding, is_ticked, declared_at, relation });
        }
        let order = import_order(self.rows.iter().map(|row| row.finding.type_name.as_str()));
        self.rows.sort_by_cached_key(|row| order.iter().position(|name| *name == row.finding.type_name));
        self.rows.len() - old_count
    }

    fn selected(&mut self) -> &mut ImportRow {
        &mut self.rows[self.picker.cursor]
    }

    fn ticked(&self) -> impl Iterator<Item = &ImportRow> {
        self.rows.iter().filter(|row| row.is_ticked)
    }

    fn request(&self) -> Request {
        Request::one(self.project, Import::of(self.ticked().map(|row| row.import.clone()).collect()))
    }

    fn find_related(&self, relation: Relation, cx: &mut Context) {
        cx.query(Query::Related(self.ticked().map(|row| row.finding.clone()).collect(), relation));
    }

    fn load_preview(&mut self, cx: &mut Context) {
        let request = Request::one(self.project, Import::of(vec![self.selected().import.clone()]));
        self.picker.load_preview(Some(Job::Preview { request, candidate: None }), cx);
    }

    fn address_prompt(&self) -> Prompt<Address> {
        let (project, row) = (self.project, &self.rows[self.picker.cursor]);
        let type_name = row.finding.type_name.clone();
        let mut taken: HashSet<Address> = self.rows.iter().map(|row| row.import.address.clone()).collect();
        taken.remove(&row.import.address);
        let parse = move |text: &str, cx: &Context| {
            let address = Address::from(cx.session.check_import_address(project, required(text)?, &type_name)?);
            if taken.contains(&address) {
                return Err("another object of this import has this address".to_owned());
            }
            Ok(address)
        };
        let submit = |address, cx: &mut Context| update_selected(cx, |import| import.address = address);
        Prompt::new("Address", "Where the object goes in the state.", parse, submit)
            .with_text(row.import.address.as_str())
    }
}

fn value_prompt() -> Prompt<(Path, String)> {
    let parse = |text: &str, _: &Context| {
        let (path, value) = required(text)?.split_once('=').ok_or("write it as PATH=VALUE")?;
        Ok((path.parse().map_err(|error| format!("{error}"))?, value.to_owned()))
    };
    let mask = |text: &str| match text.split_once('=') {
        Some((path, value)) if path.split('.').any(is_secret_name) => format!("{path}={}", hidden(value)),
        _ => text.to_owned(),
    };
    let submit = |value, cx: &mut Context| update_selected(cx, |import| import.values.push(value));
    Prompt::new("Set a value", "PATH=VALUE, for an attribute that the tenant does not reveal.", parse, submit)
        .with_mask(mask)
}

fn update_selected(cx: &mut Context, update: impl FnOnce(&mut ImportItem) + 'static) {
    cx.update_dialog(|dialog: &mut ImportDialog, cx| {
        update(&mut dialog.selected().import);
        dialog.load_preview(cx);
    });
}

impl ImportRow {
    fn line(&self) -> Line {
        let relation = self.relation.map(|relation| match relation {
            Relation::Child => "child",
            Relation::Referred => "referred to",
        });
        let builtin = self.finding.builtin.then_some("built in");
        let declared = (self.declared_at.as_ref() == Some(&self.import.address)).then_some("declared");
        let remarks = [declared, self.finding.label.as_deref(), self.finding.import_id.as_deref(), relation, builtin];
        Line::from(vec![
            span(if self.is_ticked { "[x] " } else { "[ ] " }, PLAIN),
            span(short_address(&self.import.address), if self.is_ticked { STRONG } else { FAINT }),
            span(format!("  {}", remarks.into_iter().flatten().collect::<Vec<_>>().join(" · ")), PLAIN),
        ])
    }
}

impl Keys for ImportDialog {
    type Action = ImportAction;

    fn why_not(&self, action: ImportAction, _cx: &Context) -> Option<String> {
        let is_about_one_row =
            matches!(action, ImportAction::Tick | ImportAction::EditAddress | ImportAction::SetValue);
        if is_about_one_row || self.ticked().next().is_some() {
            return None;
        }
        Some(format!("Nothing is ticked; {} ticks a row.", ImportAction::Tick.key()))
    }

    fn perform(&mut self, action: ImportAction, cx: &mut Context) -> Flow {
        match action {
            ImportAction::Stage => cx.run(Job::Stage(vec![self.request()])),
            ImportAction::EditAddress => cx.open(self.address_prompt()),
            ImportAction::Blocks => cx.query(Query::Blocks(Some(self.request()))),
            ImportAction::SaveRepairs => cx.open(save_repairs(Some(self.request()))),
            ImportAction::AddChildren => self.find_related(Relation::Child, cx),
            ImportAction::AddReferred => self.find_related(Relation::Referred, cx),
            ImportAction::Tick => {
                self.selected().is_ticked ^= true;
                self.move_cursor(Motion::Down, cx);
            }
            ImportAction::SetValue => cx.open(value_prompt()),
        }
        Flow::Stay
    }
}

impl Component for ImportDialog {
    fn draw(&mut self, frame: &mut Frame, area: Rect, _cx: &Context) {
        let [tick, children, referred] =
            [ImportAction::Tick, ImportAction::AddChildren, ImportAction::AddReferred].map(Action::key);
        let (ticked, objects) = (self.ticked().count(), counted(self.rows.len(), "object"));
        let remark = format!(
            "{ticked} of {objects} ticked. {tick} ticks; {children} and {referred} add children and references."
        );
        self.picker.draw(frame, area, self.rows.len(), |at| self.rows[at].line(), &[line(remark, FAINT)]);
    }

    fn move_cursor(&mut self, motion: Motion, cx: &mut Context) {
        if self.picker.move_cursor(motion, self.rows.len()) {
            self.load_preview(cx);
        }
    }

    fn kind(&self) -> DialogKind {
        DialogKind::Import
    }

    fn preview(&mut self) -> Option<&mut TextView> {
        Some(&mut self.picker.preview)
    }
}
