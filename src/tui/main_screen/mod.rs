//! The main screen: the list, and the diff of its selected row. Each section of its keys has a file of its own.

mod browse_keys;
mod commentary;
mod diff_keys;
mod filter;
mod groups;
mod list;
mod list_view;
mod marks;
mod offers;
mod pane;
mod pane_view;
mod project_keys;
mod repair_keys;
mod revert_keys;
mod row;

use list::List;
use pane::DiffPane;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use tui_input::InputRequest;

use super::component::{Component, Flow, Keys, Mouse};
use super::context::{Context, Effect};
use super::items::{Item, ItemKey, Source};
use super::jobs::{Job, Slot};
use super::keys::{
    Action, Binding, BrowseAction, DiffAction, GlobalAction, Motion, ProjectAction, RepairAction, TypingAction,
};
use super::widgets::apply_edits;
use crate::code::hcl::Place;
use crate::detail::AttributeRow;
use crate::inspect::ProjectId;
use crate::value::Value;

/// From this width on, the diff is beside the list. On a narrower screen it is below.
const SIDE_BY_SIDE_WIDTH: u16 = 190;

pub struct MainScreen {
    pub list: List,
    pub pane: DiffPane,
    focus: Focus,
    /// Where each jump started, the latest last.
    jumps: Vec<ItemKey>,
    captures_mouse: bool,
    /// Where the list's rows and the diff were last drawn, for the mouse.
    rows_area: Rect,
    pane_area: Rect,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Focus {
    List,
    Filter,
    Diff,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MainAction {
    Repair(RepairAction),
    /// [`RepairAction::Remedy`], with the digit that was pressed.
    NumberedRemedy(usize),
    Diff(DiffAction),
    Browse(BrowseAction),
    Project(ProjectAction),
    Filter(TypingAction),
    /// Only from the palette. The model handles their keys.
    Global(GlobalAction),
}

impl Action for MainAction {
    /// In the order of the key bar.
    fn all() -> Vec<Self> {
        let repair = RepairAction::all().into_iter().map(Self::Repair);
        let diff = DiffAction::all().into_iter().map(Self::Diff);
        let browse = BrowseAction::all().into_iter().map(Self::Browse);
        repair.chain(diff).chain(browse).chain(ProjectAction::all().into_iter().map(Self::Project)).collect()
    }

    fn binding(self) -> &'static Binding {
        match self {
            Self::Repair(action) => action.binding(),
            Self::NumberedRemedy(_) => RepairAction::Remedy.binding(),
            Self::Diff(action) => action.binding(),
            Self::Browse(action) => action.binding(),
            Self::Project(action) => action.binding(),
            Self::Filter(action) => action.binding(),
            Self::Global(action) => action.binding(),
        }
    }

    fn for_key(self, key: &str) -> Self {
        match key.parse() {
            Ok(number) if self == Self::Repair(RepairAction::Remedy) => Self::NumberedRemedy(number),
            _ => self,
        }
    }
}

impl MainScreen {
    pub fn new(cx: &Context) -> Self {
        Self {
            list: List::new(cx.session.project_count() > 0),
            pane: DiffPane::default(),
            focus: Focus::List,
            jumps: Vec::new(),
            captures_mouse: true,
            rows_area: Rect::default(),
            pane_area: Rect::default(),
        }
    }

    pub fn after_switch(old: &Self, cx: &Context) -> Self {
        let mut screen = Self { captures_mouse: old.captures_mouse, ..Self::new(cx) };
        screen.list.set_scope(old.list.scope());
        screen
    }

    /// Brings the list up to date with the items, and the diff with the list's cursor.
    pub fn refresh(&mut self, cx: &mut Context) {
        cx.items.recount();
        self.list.arrange(&cx.items);
        let selected = self.selected(cx);
        if selected.is_none() && self.focus == Focus::Diff {
            self.focus = Focus::List;
        }
        let Some(job) = self.pane.follow(selected, cx.code_revision) else { return };
        let unread = selected.filter(|item| item.source == Source::Unread).and_then(Item::target);
        cx.run(job);
        if let Some(target) = unread {
            cx.run(Job::CheckFirst(target));
        }
    }

    /// The project of the selected row, or else the one that is listed, or the first.
    pub fn project(&self, cx: &Context) -> ProjectId {
        self.selected(cx).and_then(|item| item.finding.project()).or(self.list.scope()).unwrap_or(ProjectId::FIRST)
    }

    pub fn jump(&mut self, to: &ItemKey, cx: &mut Context) {
        let from = self.list.selected_key().cloned();
        if self.list.reveal(to, &cx.items) {
            self.jumps.extend(from);
            self.focus = Focus::List;
            cx.say(format!("{} jumps back.", BrowseAction::JumpBack.key()));
        }
    }

    /// After a plan, its findings are above the cursor, unless that is on a finding already.
    pub fn show_new_findings(&mut self, cx: &Context) {
        if self.focus == Focus::List
            && !self.selected(cx).is_some_and(Item::needs_attention)
            && self.list.selected_fold().is_none()
        {
            self.list.unpin_cursor();
        }
    }

    pub fn selected<'c>(&self, cx: &'c Context) -> Option<&'c Item> {
        self.list.selected(&cx.items)
    }

    /// The attribute under the diff's cursor, if the diff has the focus.
    fn focused_row(&self) -> Option<&AttributeRow> {
        if self.focus == Focus::Diff { self.pane.row() } else { None }
    }

    /// Where the code sets the attribute under the cursor. In the list, where it sets the first value that differs.
    /// Failing those, where it declares the resource.
    fn code_place<'s>(&'s self, cx: &'s Context) -> Option<&'s Place> {
        let of_value = if self.focused_row().is_some() {
            self.pane.code_at_cursor().map(|cell| &cell.place)
        } else {
            let of_finding = self.selected(cx)?.code.iter().find_map(|finding| finding.place.as_ref());
            of_finding.or_else(|| self.pane.code_at_first_drift().map(|cell| &cell.place))
        };
        of_value.or(self.pane.code.as_ref().map(|code| &code.block))
    }

    fn perform_in_filter(&mut self, action: TypingAction, cx: &mut Context) {
        match action {
            TypingAction::Submit => self.focus = Focus::List,
            TypingAction::Cancel => {
                self.focus = Focus::List;
                self.clear_filter(cx);
            }
            TypingAction::Down => self.list.move_cursor(Motion::Down, &cx.items),
            TypingAction::Up => self.list.move_cursor(Motion::Up, &cx.items),
        }
    }

    fn clear_filter(&mut self, cx: &mut Context) {
        self.list.filter.input.reset();
        self.filter_changed(cx);
    }

    fn filter_changed(&mut self, cx: &mut Context) {
        self.list.filter_changed();
        match self.list.filter.possible_id() {
            Some(id) => cx.run(Job::FindId(id.to_owned())),
            None => drop(cx.cancel(Slot::FindId)),
        }
    }
}

impl Keys for MainScreen {
    type Action = MainAction;

    fn actions(&self) -> Vec<MainAction> {
        if self.focus == Focus::Filter {
            return TypingAction::all().into_iter().map(MainAction::Filter).collect();
        }
        MainAction::all()
    }

    fn why_not(&self, action: MainAction, cx: &Context) -> Option<String> {
        match action {
            MainAction::Repair(action) => repair_keys::check(self, action, cx),
            MainAction::NumberedRemedy(_) => repair_keys::check(self, RepairAction::Remedy, cx),
            MainAction::Diff(action) => diff_keys::check(self, action, cx),
            MainAction::Browse(action) => browse_keys::check(self, action, cx),
            MainAction::Project(action) => project_keys::check(self, action, cx),
            MainAction::Filter(_) | MainAction::Global(_) => Ok(()),
        }
        .err()
    }

    fn is_suggested(&self, action: MainAction, cx: &Context) -> bool {
        match action {
            MainAction::Repair(action) => repair_keys::is_suggested(self, action, cx),
            MainAction::Diff(DiffAction::EditCode) => self.selected(cx).is_some_and(|item| !item.code.is_empty()),
            MainAction::Diff(_) => self.focus == Focus::Diff,
            MainAction::Project(ProjectAction::Plan) => {
                cx.plan.is_none() && cx.items.counts.attention == 0 && cx.is_live()
            }
            MainAction::Browse(action) => action == BrowseAction::SwitchPane || self.focus == Focus::List,
            MainAction::NumberedRemedy(_) | MainAction::Project(_) | MainAction::Filter(_) | MainAction::Global(_) => {
                true
            }
        }
    }

    fn perform(&mut self, action: MainAction, cx: &mut Context) -> Flow {
        match action {
            MainAction::Repair(action) => repair_keys::perform(self, action, cx),
            MainAction::NumberedRemedy(number) => repair_keys::stage_remedy(self, number, cx),
            MainAction::Diff(action) => diff_keys::perform(self, action, cx),
            MainAction::Browse(action) => browse_keys::perform(self, action, cx),
            MainAction::Project(action) => project_keys::perform(self, action, cx),
            MainAction::Global(action) => cx.request(Effect::Global(action)),
            MainAction::Filter(action) => self.perform_in_filter(action, cx),
        }
        Flow::Stay
    }
}

impl Component for MainScreen {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &Context) {
        let [list_area, pane_area] = if area.width >= SIDE_BY_SIDE_WIDTH {
            Layout::horizontal([Constraint::Fill(1); 2]).areas(area)
        } else {
            // A share of the whole screen, so that a status of two lines does not move the border.
            let list_height =
                if self.focus == Focus::Diff { 0 } else { (frame.area().height * 9 / 20).min(area.height) };
            Layout::vertical([Constraint::Length(list_height), Constraint::Fill(1)]).areas(area)
        };
        self.rows_area = list_view::draw(frame, list_area, &mut self.list, self.focus, cx);
        self.pane_area = pane_area;
        pane_view::draw(frame, pane_area, self, cx);
    }

    fn move_cursor(&mut self, motion: Motion, cx: &mut Context) {
        match self.focus {
            Focus::Diff => self.pane.move_cursor(motion),
            Focus::List | Focus::Filter => self.list.move_cursor(motion, &cx.items),
        }
    }

    fn back(&mut self, cx: &mut Context) -> Flow {
        // The status line promises that Esc cancels, so that comes first.
        if cx.foreground_activity().is_some() && (cx.cancel(Slot::Tool) || cx.cancel(Slot::Plan)) {
            cx.say("Cancelled.");
        } else if self.focus == Focus::Diff {
            self.focus = Focus::List;
        } else if self.list.filter.is_set() {
            self.clear_filter(cx);
        } else {
            self.list.clear_marks();
        }
        Flow::Stay
    }

    fn mouse(&mut self, mouse: Mouse, cx: &mut Context) {
        let is_on_pane = |at| self.pane_area.contains(at) && self.selected(cx).is_some();
        match mouse {
            Mouse::Wheel(motion, at) if is_on_pane(at) => {
                self.focus = Focus::Diff;
                self.pane.move_cursor(motion);
            }
            Mouse::Wheel(motion, _) => self.list.move_cursor(motion, &cx.items),
            Mouse::Click(at) if is_on_pane(at) => self.focus = Focus::Diff,
            Mouse::Click(at) if self.rows_area.contains(at) => {
                self.focus = Focus::List;
                self.list.select_row(self.list.top + usize::from(at.y - self.rows_area.y), &cx.items);
            }
            Mouse::Click(_) => {}
        }
    }

    fn is_typing(&self) -> bool {
        self.focus == Focus::Filter
    }

    fn edit_text(&mut self, edits: &[InputRequest], cx: &mut Context) {
        if apply_edits(&mut self.list.filter.input, edits) {
            self.filter_changed(cx);
        }
    }

    fn prepare_paste(&mut self, cx: &mut Context) {
        self.clear_filter(cx);
        self.focus = Focus::Filter;
    }
}

/// For the checks of the key sections: `Err` with the reason unless the condition holds.
fn require(condition: bool, reason: impl Into<String>) -> Result<(), String> {
    if condition { Ok(()) } else { Err(reason.into()) }
}

fn require_selection(screen: &MainScreen, cx: &Context) -> Result<(), String> {
    require(
        screen.selected(cx).is_some(),
        format!("Select a resource first; {} opens a group.", BrowseAction::Open.key()),
    )
}

/// A value as the operator would type it: text as it is, and anything else as JSON.
fn as_typed(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
