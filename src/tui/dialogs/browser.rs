//! The tenant as pages that lead to each other. A page is read when it is opened.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use tui_input::{Input, InputRequest};

use super::browser_page::OpenPage;
use crate::browse::{Page, Row, View};
use crate::session::{Session, Work};
use crate::tui::component::{Component, Flow, Keys, Mouse};
use crate::tui::context::{Context, Effect};
use crate::tui::items::ItemKey;
use crate::tui::jobs::{Errand, Job};
use crate::tui::keys::{BrowserAction, Motion, TypingAction};
use crate::tui::widgets::{apply_edits, draw_input};
use crate::value::Masked;

/// The pages from the first one opened to the one in view.
pub struct Browser {
    earlier: Vec<OpenPage>,
    page: OpenPage,
}

/// Takes the keys while the browser's filter is typed.
struct FilterLine(Input);

pub fn open_browser(view: View, cx: &mut Context) {
    read(view, cx, |page, cx| cx.open(Browser::new(page.into_inner())));
}

fn read(view: View, cx: &mut Context, show: impl Fn(Masked<Page>, &mut Context) + Send + Sync + 'static) {
    let ask = async move |session: &Session, _: Work<'_>| session.browse(&view).await;
    cx.run(Job::Errand(Errand::new("Reading the tenant", ask, show)));
}

impl Browser {
    pub fn new(page: Page) -> Self {
        Self { earlier: Vec::new(), page: OpenPage::new(page) }
    }

    fn descend(&mut self, page: Page) {
        self.earlier.push(std::mem::replace(&mut self.page, OpenPage::new(page)));
    }

    /// Returns whether there was an earlier page.
    fn ascend(&mut self) -> bool {
        self.earlier.pop().map(|earlier| self.page = earlier).is_some()
    }

    /// A row that is no object of its own stands for the object whose page it is on.
    fn listed(&self, cx: &Context) -> Option<ItemKey> {
        let subject = self.page.selected().filter(|row| row.object.is_some() || row.event.is_some());
        let key = ItemKey::Finding(subject.or(self.page.subject())?.handle()?);
        cx.items.all().contains_key(&key).then_some(key)
    }
}

impl Keys for Browser {
    type Action = BrowserAction;

    fn why_not(&self, action: BrowserAction, cx: &Context) -> Option<String> {
        let row = self.page.selected();
        let (is_possible, reason) = match action {
            BrowserAction::Open => (row.is_some_and(|row| row.opens.is_some()), "This row leads nowhere."),
            BrowserAction::Back => (!self.earlier.is_empty(), "This is the first page."),
            BrowserAction::Show => (self.listed(cx).is_some(), "The main list does not have it."),
            BrowserAction::Copy => (row.is_some(), "There is nothing to copy here."),
            BrowserAction::Filter | BrowserAction::Start => (true, ""),
        };
        (!is_possible).then(|| reason.to_owned())
    }

    fn perform(&mut self, action: BrowserAction, cx: &mut Context) -> Flow {
        let follow = |view, cx: &mut Context| {
            read(view, cx, |page, cx| cx.update_dialog(|browser: &mut Self, _| browser.descend(page.into_inner())));
        };
        match (action, self.page.selected()) {
            (BrowserAction::Open, Some(Row { opens: Some(view), .. })) => follow(view.clone(), cx),
            (BrowserAction::Start, _) => follow(View::Start, cx),
            (BrowserAction::Copy, Some(Row { id: Some(id), .. })) => cx.copy(id, "the ID"),
            (BrowserAction::Copy, Some(row)) => {
                cx.copy(if row.detail.is_empty() { &row.name } else { &row.detail }, "the text")
            }
            (BrowserAction::Filter, _) => cx.open(FilterLine(Input::new(self.page.filter().to_owned()))),
            (BrowserAction::Back, _) => drop(self.ascend()),
            (BrowserAction::Show, _) => {
                self.listed(cx).into_iter().for_each(|key| cx.request(Effect::Jump(key)));
                return Flow::Close;
            }
            (BrowserAction::Open | BrowserAction::Copy, _) => {}
        }
        Flow::Stay
    }
}

impl Component for Browser {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &Context) {
        let trail: Vec<&str> = self.earlier.iter().chain([&self.page]).map(OpenPage::title).collect();
        let trail = trail.join(" › ");
        self.page.draw(frame, area, &trail, cx.session.project_count() > 0);
    }

    fn move_cursor(&mut self, motion: Motion, _cx: &mut Context) {
        self.page.move_cursor(motion);
    }

    fn back(&mut self, _cx: &mut Context) -> Flow {
        if !self.page.filter().is_empty() {
            self.page.set_filter("");
        } else if !self.ascend() {
            return Flow::Close;
        }
        Flow::Stay
    }

    fn mouse(&mut self, mouse: Mouse, _cx: &mut Context) {
        match mouse {
            Mouse::Wheel(motion, _) => self.page.move_cursor(motion),
            Mouse::Click(position) => self.page.select_at(position),
        }
    }
}

impl Keys for FilterLine {
    type Action = TypingAction;

    fn perform(&mut self, action: TypingAction, cx: &mut Context) -> Flow {
        cx.update_dialog(move |browser: &mut Browser, _| match action {
            TypingAction::Submit => {}
            TypingAction::Cancel => browser.page.set_filter(""),
            TypingAction::Down => browser.page.move_cursor(Motion::Down),
            TypingAction::Up => browser.page.move_cursor(Motion::Up),
        });
        if matches!(action, TypingAction::Down | TypingAction::Up) { Flow::Stay } else { Flow::Close }
    }
}

impl Component for FilterLine {
    fn draw(&mut self, frame: &mut Frame, area: Rect, _cx: &Context) {
        let [_, line] = Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(area);
        frame.render_widget(ratatui::widgets::Clear, line);
        draw_input(frame, line, "/ ", self.0.value(), Some(self.0.cursor()));
    }

    fn move_cursor(&mut self, _motion: Motion, _cx: &mut Context) {}

    fn is_floating(&self) -> bool {
        true
    }

    fn is_typing(&self) -> bool {
        true
    }

    fn edit_text(&mut self, edits: &[InputRequest], cx: &mut Context) {
        if apply_edits(&mut self.0, edits) {
            let text = self.0.value().to_owned();
            cx.update_dialog(move |browser: &mut Browser, _| browser.page.set_filter(&text));
        }
    }
}
