//! The dialog for a new ignore rule. It offers ever wider scopes, each with what it would hide.

use indexmap::IndexSet;
use jiff::civil::Date;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::{Prompt, required};
use crate::diff::{ChangeKind, IgnoreRule};
use crate::inspect::{Finding, ProjectId, Target};
use crate::repair::Ignore;
use crate::session::Request;
use crate::tui::component::{Component, Flow, Keys};
use crate::tui::context::Context;
use crate::tui::jobs::Job;
use crate::tui::keys::{IgnoreAction, Motion};
use crate::tui::text::{FAINT, Line, PLAIN, STRONG, line, span};
use crate::tui::widgets::{Picker, TextView};
use crate::value::text::counted;
use crate::value::{Path, Pattern, Segment, Step};

/// From the list, scopes are offered for at most this many paths. The others can be selected in the diff.
const MAX_PATHS: usize = 6;

pub struct IgnoreDialog {
    picker: Picker,
    project: ProjectId,
    /// The resource's own address, and then patterns that match more.
    addresses: IndexSet<String>,
    scopes: Vec<Scope>,
    reason: Option<String>,
    until: Option<Date>,
    in_configuration: bool,
}

struct Scope {
    rule: IgnoreRule,
    /// What the rule would hide.
    effect: String,
}

impl IgnoreDialog {
    /// Without a path, it offers scopes for the resource's differences.
    pub fn new(finding: &Finding, target: Target, path: Option<Path>, cx: &mut Context) -> Self {
        let wider_addresses = match target.address.terraform() {
            Ok(address) => vec![address.resource().to_string(), format!("*{}.*", finding.type_name)],
            Err(_) => vec![format!("*{}::*", finding.type_name)],
        };
        let mut dialog = Self {
            picker: Picker::new("Ignore, narrowest first"),
            project: target.project,
            addresses: [target.address.to_string()].into_iter().chain(wider_addresses).collect(),
            scopes: Vec::new(),
            reason: None,
            until: None,
            in_configuration: false,
        };
        let paths = path.clone().map_or_else(|| differing_paths(finding), |path| vec![path]);
        let mut general: IndexSet<Pattern> = paths.iter().map(at_any_index).collect();
        general.truncate(MAX_PATHS);
        let whole_attribute = paths.first().map(|path| Pattern::from(&Path::name(path.attribute())));
        let own: IndexSet<Pattern> =
            path.iter().map(Pattern::from).chain(general.clone()).chain(whole_attribute).collect();
        for pattern in own {
            dialog.add_scope(target.address.to_string(), pattern, cx);
        }
        for address in dialog.addresses.clone().into_iter().skip(1) {
            for pattern in &general {
                dialog.add_scope(address.clone(), pattern.clone(), cx);
            }
        }
        dialog.load_preview(cx);
        dialog
    }

    fn add_scope(&mut self, address: String, path: Pattern, cx: &Context) {
        let rule = IgnoreRule { address, path, reason: None, until: None };
        let covered = cx.items.covered_by(self.project, &rule);
        let count = |kind| covered.iter().filter(|(_, change)| change.kind == kind).count();
        let resources = covered.iter().map(|(finding, _)| finding.address()).collect::<IndexSet<_>>().len();
        let mut effect = format!("hides {}", count(ChangeKind::Drift));
        if count(ChangeKind::Noise) > 0 {
            effect += &format!(", covers {} noise", count(ChangeKind::Noise));
        }
        effect += &format!(" in {}", counted(resources, "resource"));
        self.scopes.push(Scope { rule, effect });
    }

    /// Offers the path at every address, and selects the narrowest.
    fn add_path(&mut self, path: &Pattern, cx: &Context) {
        self.picker.cursor = self.scopes.len();
        for address in self.addresses.clone() {
            self.add_scope(address, path.clone(), cx);
        }
    }

    fn request(&self) -> Option<Request> {
        let scope = self.scopes.get(self.picker.cursor)?;
        let rule = IgnoreRule { reason: self.reason.clone(), until: self.until, ..scope.rule.clone() };
        Some(Request::one(self.project, Ignore { rule, in_config: self.in_configuration }))
    }

    fn load_preview(&mut self, cx: &mut Context) {
        self.picker.load_preview(self.request().map(|request| Job::Preview { request, candidate: None }), cx);
    }

    fn reason_prompt(&self) -> Prompt<Option<String>> {
        let parse = |text: &str, _: &Context| Ok(required(text).ok().map(str::to_owned));
        let submit = |reason, cx: &mut Context| update(cx, |dialog, _| dialog.reason = reason);
        Prompt::new("Reason", "Why, for whoever reads the rule.", parse, submit)
            .with_text(self.reason.clone().unwrap_or_default())
    }

    fn until_prompt(&self) -> Prompt<Option<Date>> {
        let help = "The last day on which the rule holds, as YYYY-MM-DD; empty for no end.";
        let submit = |until, cx: &mut Context| update(cx, move |dialog, _| dialog.until = until);
        Prompt::new("Until", help, |text, cx| parse_last_day(text.trim(), cx.session.today()), submit)
            .with_text(self.until.map(|until| until.to_string()).unwrap_or_default())
    }

    fn path_prompt(&self) -> Prompt<Pattern> {
        let parse = |text: &str, _: &Context| required(text)?.parse::<Pattern>().map_err(|error| error.to_string());
        let submit = |path, cx: &mut Context| update(cx, move |dialog, cx| dialog.add_path(&path, cx));
        let selected = self.scopes.get(self.picker.cursor).map(|scope| scope.rule.path.to_string());
        Prompt::new("Path to ignore", "With *, [*] or ** at any depth.", parse, submit)
            .with_text(selected.unwrap_or_default())
    }
}

fn update(cx: &mut Context, change: impl FnOnce(&mut IgnoreDialog, &Context) + 'static) {
    cx.update_dialog(|dialog: &mut IgnoreDialog, cx| {
        change(dialog, cx);
        dialog.load_preview(cx);
    });
}

/// The drifted paths, or the other differences if there is no drift. Nested paths come first.
fn differing_paths(finding: &Finding) -> Vec<Path> {
    let has_drift = finding.changes.iter().any(|change| change.is_drift());
    let changes = finding.changes.iter().filter(|change| change.is_drift() == has_drift);
    let mut paths: Vec<Path> = changes.map(|change| change.path.clone()).collect();
    paths.sort_by_key(|path| path.steps().len() == 1);
    paths
}

fn at_any_index(path: &Path) -> Pattern {
    let segment =
        |step: &Step| if let Step::Index(_) = step { Segment::AnyIndex } else { Segment::Exact(step.clone()) };
    path.steps().iter().map(segment).collect()
}

fn parse_last_day(text: &str, today: Date) -> Result<Option<Date>, String> {
    if text.is_empty() {
        return Ok(None);
    }
    match text.parse::<Date>() {
        Ok(date) if date >= today => Ok(Some(date)),
        Ok(_) => Err("that date has passed, so the rule would hide nothing".to_owned()),
        Err(_) => Err("write the date as YYYY-MM-DD".to_owned()),
    }
}

impl Scope {
    fn line(&self) -> Line {
        let address = span(format!(" in {}  ", self.rule.address), PLAIN);
        vec![span(self.rule.path.to_string(), STRONG), address, span(&self.effect, FAINT)].into()
    }
}

impl Keys for IgnoreDialog {
    type Action = IgnoreAction;

    fn perform(&mut self, action: IgnoreAction, cx: &mut Context) -> Flow {
        match action {
            IgnoreAction::Stage if let Some(request) = self.request() => {
                cx.run(Job::Stage(vec![request]));
                return Flow::Close;
            }
            IgnoreAction::Stage | IgnoreAction::OwnPath => cx.open(self.path_prompt()),
            IgnoreAction::Reason => cx.open(self.reason_prompt()),
            IgnoreAction::Until => cx.open(self.until_prompt()),
            IgnoreAction::InConfiguration => {
                self.in_configuration = !self.in_configuration;
                self.load_preview(cx);
            }
        }
        Flow::Stay
    }
}

impl Component for IgnoreDialog {
    fn draw(&mut self, frame: &mut Frame, area: Rect, _cx: &Context) {
        let settings = format!(
            "reason: {} · until: {} · in configuration: {}",
            self.reason.as_deref().unwrap_or("none"),
            self.until.map_or_else(|| "no end".to_owned(), |until| until.to_string()),
            if self.in_configuration { "yes" } else { "no" },
        );
        self.picker.draw(frame, area, self.scopes.len(), |at| self.scopes[at].line(), &[line(settings, PLAIN)]);
    }

    fn move_cursor(&mut self, motion: Motion, cx: &mut Context) {
        if self.picker.move_cursor(motion, self.scopes.len()) {
            self.load_preview(cx);
        }
    }

    fn preview(&mut self) -> Option<&mut TextView> {
        Some(&mut self.picker.preview)
    }
}
