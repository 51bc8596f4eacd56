//! Ignore rules: the dialog for a new one, with ever wider scopes, and the list of those there are.

use indexmap::IndexSet;
use jiff::civil::Date;

use super::dialog::Kind;
use super::prompt::Purpose;
use super::{Key, List, Model, Picker};
use crate::diff::{Change, ChangeKind, IgnoreRule};
use crate::inspect::Finding;
use crate::repair::Operation;
use crate::session::{Request, Target};
use crate::state::terraform::TerraformAddress;
use crate::tui::keys::Action;
use crate::tui::message::{Job, Slot};
use crate::tui::text::{CAUTION, FAINT, Line, PLAIN, STRONG, line, span};
use crate::value::text::counted;
use crate::value::{Path, Pattern, Segment, Step};

/// From the list, scopes are offered for no more paths than this. The diff's cursor reaches the others.
const MOST_PATHS: usize = 6;
const MOST_LISTED: usize = 200;

pub(super) struct Ignoring {
    pub reason: Option<String>,
    pub until: Option<Date>,
    project: usize,
    /// Its own address first, then wider ones.
    addresses: IndexSet<String>,
    /// Each with what it would hide.
    scopes: Vec<(IgnoreRule, String)>,
    in_config: bool,
}

impl Ignoring {
    pub fn lines(&self) -> (Vec<Line>, Vec<Line>) {
        let item = |(rule, reach): &(IgnoreRule, String)| {
            Line::from(vec![
                span(rule.path.to_string(), STRONG),
                span(format!(" in {}  ", rule.address), PLAIN),
                span(reach, FAINT),
            ])
        };
        let settings = format!(
            "reason: {} · until: {} · in configuration: {}",
            self.reason.as_deref().unwrap_or("none"),
            self.until.map_or_else(|| "no end".to_owned(), |until| until.to_string()),
            if self.in_config { "yes" } else { "no" },
        );
        (self.scopes.iter().map(item).collect(), vec![line(settings, PLAIN)])
    }

    pub fn request(&self, at: usize) -> Option<Request> {
        let rule = IgnoreRule { reason: self.reason.clone(), until: self.until, ..self.scopes.get(at)?.0.clone() };
        Some(Request::new(self.project, vec![Operation::Ignore { rule, in_config: self.in_config }]))
    }

    /// Offers a path at every address, and gives the position of the narrowest.
    pub fn add_path(&mut self, path: Pattern, list: &List) -> usize {
        let first = self.scopes.len();
        self.addresses.clone().into_iter().for_each(|address| self.add(address, path.clone(), list));
        first
    }

    fn add(&mut self, address: String, path: Pattern, list: &List) {
        let rule = IgnoreRule { address, path, reason: None, until: None };
        let covered: Vec<_> = covered(list, self.project, &rule).collect();
        let count = |kind| covered.iter().filter(|(_, change)| change.kind == kind).count();
        let resources = covered.iter().map(|(finding, _)| &finding.address).collect::<IndexSet<_>>().len();
        let noise =
            Some(count(ChangeKind::Noise)).filter(|count| *count > 0).map(|count| format!(", covers {count} noise"));
        let reach = format!(
            "hides {}{} in {}",
            count(ChangeKind::Drift),
            noise.unwrap_or_default(),
            counted(resources, "resource")
        );
        self.scopes.push((rule, reach));
    }
}

fn covered<'l>(
    list: &'l List,
    project: usize,
    rule: &'l IgnoreRule,
) -> impl Iterator<Item = (&'l Finding, &'l Change)> {
    let is_covered = move |finding: &&Finding| {
        finding.state == project
            && !finding.changes.is_empty()
            && finding.address.as_ref().is_some_and(|it| rule.covers_address(it))
    };
    let changes = move |finding: &'l Finding| {
        finding.changes.iter().filter(|it| rule.path.covers(&it.path)).map(move |it| (finding, it))
    };
    list.findings().filter(is_covered).flat_map(changes)
}

fn at_any_index(path: &Path) -> Pattern {
    path.steps()
        .iter()
        .map(|step| if let Step::Index(_) = step { Segment::AnyIndex } else { Segment::Exact(step.clone()) })
        .collect()
}

impl Model {
    /// Without a path, for each of the resource's differences.
    pub(super) fn begin_ignore(&mut self, target: Target, path: Option<Path>) {
        let Some(entry) = self.list.entries.get(&Key::Address(target.clone())) else { return };
        let finding = &entry.finding;
        let mut changes: Vec<&Change> = finding.changes.iter().collect();
        changes.sort_by_key(|change| (!change.is_drift(), change.path.steps().len() == 1));
        let has_drift = changes.first().is_some_and(|change| change.is_drift());
        let all = changes.into_iter().filter(|change| change.is_drift() == has_drift).map(|change| change.path.clone());
        let paths: Vec<Path> = path.clone().map_or_else(|| all.collect(), |path| vec![path]);
        let addresses = match target.address.parse::<TerraformAddress>() {
            Ok(address) => vec![address.resource().to_string(), format!("*{}.*", finding.type_name)],
            Err(_) => vec![format!("*{}::*", finding.type_name)],
        };
        let addresses: IndexSet<String> = [target.address.clone()].into_iter().chain(addresses).collect();
        let general: IndexSet<Pattern> = paths.iter().map(at_any_index).collect();
        let general = || general.iter().take(MOST_PATHS).cloned();
        let wholes = paths.iter().take(1).map(|path| Pattern::from(&Path::name(path.attribute())));
        let own: IndexSet<Pattern> = path.iter().map(Pattern::from).chain(general()).chain(wholes).collect();
        let mut ignoring = Ignoring {
            reason: None,
            until: None,
            project: target.project,
            addresses: addresses.clone(),
            scopes: Vec::new(),
            in_config: false,
        };
        own.into_iter().for_each(|path| ignoring.add(target.address.clone(), path, &self.list));
        for address in addresses.iter().skip(1) {
            general().for_each(|path| ignoring.add(address.clone(), path, &self.list));
        }
        self.open_picker(Picker::new("Ignore, narrowest first", Kind::Ignore(ignoring)));
    }

    pub(super) fn perform_in_ignore(&mut self, action: Action) {
        let Some(Picker { kind: Kind::Ignore(ignoring), cursor, .. }) = self.picker() else { return };
        let (purpose, text) = match (action, ignoring.request(*cursor)) {
            (Action::Edit, _) => (Purpose::Reason, ignoring.reason.clone()),
            (Action::Until, _) => (Purpose::Until, ignoring.until.map(|until| until.to_string())),
            (Action::InConfig, _) => {
                ignoring.in_config = !ignoring.in_config;
                return self.refresh_picker();
            }
            (Action::Choose, Some(request)) => {
                self.close_dialog();
                return self.run(Job::Stage(vec![request]));
            }
            _ => (Purpose::IgnoredPath, ignoring.scopes.get(*cursor).map(|(rule, _)| rule.path.to_string())),
        };
        self.prompt(purpose, &text.unwrap_or_default());
    }

    pub(super) fn show_rules(&mut self) {
        let of_project =
            |(project, rules): (usize, &Vec<IgnoreRule>)| rules.clone().into_iter().map(move |rule| (project, rule));
        let rules: Vec<(usize, IgnoreRule)> = self.session.rules().iter().enumerate().flat_map(of_project).collect();
        if rules.is_empty() {
            return self.say("There are no ignore rules. x on a difference adds one.");
        }
        let is_complete = !self.is_running(Slot::Check) && self.list.counts.unreadable == 0;
        let item = |(project, rule): &(usize, IgnoreRule)| {
            let hidden =
                covered(&self.list, *project, rule).filter(|(_, change)| change.kind == ChangeKind::Ignored).count();
            let verdict = match hidden {
                _ if rule.has_expired(self.session.today()) => ("expired".to_owned(), CAUTION),
                0 if is_complete => ("matches no drift".to_owned(), CAUTION),
                0 => ("nothing so far".to_owned(), FAINT),
                count => (format!("hides {count}"), PLAIN),
            };
            let words = [span(rule.path.to_string(), STRONG), span(format!(" in {}", rule.address), PLAIN)];
            [span(format!("{:<18}", verdict.0), verdict.1)].into_iter().chain(words).collect()
        };
        let items = rules.iter().map(item).collect();
        self.open_picker(Picker { items, ..Picker::new("Ignore rules", Kind::Rules(rules)) });
    }

    pub(super) fn rule_details(&self, project: usize, rule: &IgnoreRule) -> Vec<Line> {
        let mut lines = vec![
            line(format!("{} in {}", rule.path, rule.address), STRONG),
            line(format!("Reason: {}", rule.reason.as_deref().unwrap_or("none given")), PLAIN),
        ];
        lines.extend(rule.until.map(|until| line(format!("Until: {until}"), PLAIN)));
        let mut covered = covered(&self.list, project, rule);
        let place = |(finding, change): (&Finding, &Change)| {
            line(format!("  {} {}", finding.address.as_deref().unwrap_or_default(), change.path), PLAIN)
        };
        lines.extend(covered.by_ref().take(MOST_LISTED).map(place));
        lines.extend(
            Some(covered.count()).filter(|rest| *rest > 0).map(|rest| line(format!("  and {rest} more"), FAINT)),
        );
        lines
    }
}
