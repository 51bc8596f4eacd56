//! Pages of text: the help, the notices, a whole value, a secret, the log.

use ratatui::style::Style;

use super::{Dialog, Model, Page};
use crate::live::AuditEvent;
use crate::tui::keys::{Binding, Scope};
use crate::tui::text::{self, BAD, CAUTION, FAINT, KEY, Line, PLAIN, STRONG, line, span};
use crate::value::text::counted;
use crate::value::{Path, Value};

const HELP: &str = "Keys";
const SIGNS: &str =
    "In the diff: ~ changed, + only live, - only in the state, = noise, x ignored, ? not compared, p planned.";

impl Model {
    /// What must stay in view, worst first.
    pub fn warnings(&self) -> Vec<(String, Style)> {
        let mut warnings: Vec<(String, Style)> =
            self.list.wrong_tenants.iter().map(|wrong| (wrong.to_string(), BAD)).collect();
        if self.has_changed_underneath {
            warnings.push((
                "The state or a file changed after it was loaded. Ctrl-r loads it, and replays what is staged."
                    .to_owned(),
                BAD,
            ));
        }
        if self.lacks_credentials() {
            warnings.push(("No credentials, so nothing is compared. ! names the variables.".to_owned(), CAUTION));
        }
        let is_listed = |caution: &&String| self.facts.issues.iter().any(|issue| issue.text == **caution);
        let cautions = self
            .facts
            .cautions
            .iter()
            .filter(|it| !is_listed(it))
            .chain(self.plan.iter().flat_map(|plan| &plan.cautions));
        warnings.extend(cautions.map(|caution| (caution.clone(), CAUTION)));
        warnings
    }

    pub(super) fn show_help(&mut self) {
        if matches!(self.dialogs.last(), Some(Dialog::Page(page)) if page.title == HELP) {
            return self.close_dialog();
        }
        let row = |binding: &Binding| {
            let keys = span(format!("  {:<14}", binding.shown_keys().join(" ")), KEY);
            Line::from(vec![keys, span(binding.help, PLAIN)])
        };
        let mut lines = Vec::new();
        for (scope, title) in Scope::TITLED.iter().filter(|(scope, _)| self.scopes().contains(scope)) {
            lines.push(line(title, STRONG));
            lines.extend(scope.bindings().iter().map(row).chain([Line::default()]));
        }
        lines.push(line(SIGNS, PLAIN));
        self.dialogs.push(Dialog::Page(Page::new(HELP, lines)));
    }

    pub(super) fn show_notices(&mut self) {
        let mut lines = Vec::new();
        let mut section = |title: &str, style, items: Vec<String>| {
            if !items.is_empty() {
                lines.push(line(title, style));
                lines.extend(items.iter().map(|item| line(format!("  {item}"), PLAIN)).chain([Line::default()]));
            }
        };
        let has_state = !self.session.projects().is_empty();
        section("Not connected", BAD, self.facts.unconnected.clone());
        if self.lacks_credentials() {
            let meanwhile = match has_state {
                true => "Until then the state can be browsed and edited; Esc shows it.",
                false => {
                    "No state is open either: run statemend in a project folder, pass --state, or try `statemend demo`."
                }
            };
            section(
                "What to do",
                STRONG,
                vec![
                    "Set those variables, as for the provider, and start statemend again.".to_owned(),
                    meanwhile.to_owned(),
                ],
            );
        }
        let warnings =
            self.warnings().into_iter().map(|(words, _)| words).filter(|words| !words.starts_with("No credentials"));
        section("Warnings", CAUTION, warnings.collect());
        let place =
            |project| format!("{} ({})", self.session.state_title(project), self.session.location(project).backend);
        section("States", STRONG, (0..self.session.projects().len()).map(place).collect());
        section("Tenants", STRONG, self.facts.tenants.clone());
        let lists = self.search.child_lists_left;
        let children = (lists > 0).then(|| format!("Below managed parents: C reads those {}.", counted(lists, "list")));
        let unsearched = self.search.unsearched.iter().filter(|_| !self.lacks_credentials());
        let unsearched = unsearched.map(|skipped| format!("{}: {}", skipped.type_name, skipped.failure.message));
        section("Not searched for unmanaged objects", STRONG, children.into_iter().chain(unsearched).collect());
        self.dialogs.push(Dialog::Page(Page::new("Notices", lines)));
    }

    /// The value under the cursor, however long.
    pub(super) fn show_value(&mut self) {
        let Some(row) = self.pane.row() else { return };
        let text = |value: &Option<Value>| value.as_ref().map(|value| self.pane.sheet.text(value));
        let mut sides = [&row.stored, &row.live, &row.planned].map(|side| text(side).map(|text| line(text, PLAIN)));
        if let (Some(stored), Some(live)) = (text(&row.stored), text(&row.live)) {
            [sides[0], sides[1]] = text::marked_pair(&stored, &live).map(Some);
        }
        let mut lines = vec![line(row.path.to_string(), STRONG)];
        lines.extend(row.reason.as_ref().map(|reason| line(reason, FAINT)));
        lines.extend(row.is_unchecked.then(|| line("The tenant does not reveal it, so it was not compared.", FAINT)));
        for (name, side) in ["state", "live", "planned"].into_iter().zip(sides) {
            lines.extend(side.into_iter().flat_map(|side| [Line::default(), line(name, STRONG), side]));
        }
        self.dialogs.push(Dialog::Page(Page::new("Value", lines).copying(row.path.to_string())));
    }

    pub(super) fn show_secret(&mut self, path: &Path, sides: [Option<Value>; 2]) {
        let mut lines = Vec::new();
        for (name, side) in ["state", "live"].into_iter().zip(&sides) {
            let shown = match side {
                Some(value) if crate::value::is_sealed(value) => {
                    line("(kept as a Pulumi secret; `pulumi stack export --show-secrets` opens it)", FAINT)
                }
                Some(value) => line(crate::value::display(value), PLAIN),
                None => line("(not known)", FAINT),
            };
            lines.extend([line(name, STRONG), shown]);
        }
        self.dialogs.push(Dialog::Page(Page::new(format!("{path}, in clear until Esc"), lines)));
    }

    pub(super) fn show_log(&mut self, events: &[AuditEvent]) {
        if events.is_empty() {
            return self.say("The tenant's log has no recent change to it.");
        }
        let entry = |event: &AuditEvent| {
            let details: Vec<&str> = [&event.what, &event.outcome, &event.client]
                .into_iter()
                .map(String::as_str)
                .filter(|it| !it.is_empty())
                .collect();
            [
                line(format!("{}  {}", event.at.strftime("%F %T UTC"), event.actor), STRONG),
                line(format!("  {}", details.join(" · ")), PLAIN),
            ]
        };
        let lines: Vec<Line> = events.iter().flat_map(entry).collect();
        let text = lines.iter().map(Line::to_string).collect::<Vec<_>>().join("\n");
        self.dialogs.push(Dialog::Page(Page::new("Who changed it, newest first", lines).copying(text)));
    }

    pub(super) fn show_blocks(&mut self, blocks: String) {
        let file_name = Some(if blocks.starts_with('{') { "import.json" } else { "repairs.tf" });
        let page = Page::new("For the tool itself to carry out", text::lines(&blocks, PLAIN)).copying(blocks);
        self.dialogs.push(Dialog::Page(Page { file_name, ..page }));
    }
}
