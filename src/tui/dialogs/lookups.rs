//! What can be looked up about the selected row: a whole value, a secret, the tenant's log, and who refers to it.

use std::sync::Arc;

use super::Page;
use super::menu::{Menu, MenuRow};
use crate::detail::{AttributeRow, AttributeTable, Use};
use crate::inspect::{CodeCell, Finding};
use crate::live::AuditEvent;
use crate::repair::Exported;
use crate::session::{Session, Work};
use crate::tui::context::{Context, Effect};
use crate::tui::items::ItemKey;
use crate::tui::jobs::{Errand, Job};
use crate::tui::keys::{Action, GlobalAction, MenuAction};
use crate::tui::text::{self, CAUTION, FAINT, Line, PLAIN, STRONG, line, marked_pair, span};
use crate::value::{self, Path, Value};

/// Every side of one attribute, however long.
pub fn whole_value(table: &AttributeTable, row: &AttributeRow, code: Option<&CodeCell>) -> Page {
    let texts = [&row.stored, &row.live, &row.planned].map(|side| side.as_ref().map(|value| table.text(value)));
    let mut sides = texts.each_ref().map(|text| text.as_ref().map(|text| line(text, PLAIN)));
    if let [Some(stored), Some(live), _] = &texts {
        [sides[0], sides[1]] = marked_pair(stored, live).map(Some);
    }
    let mut lines = vec![line(row.path.to_string(), STRONG)];
    lines.extend(row.reason.as_ref().map(|reason| line(reason, FAINT)));
    if row.is_unchecked {
        lines.push(line("The tenant does not reveal it, so it was not compared.", FAINT));
    }
    if let Some(code) = code {
        lines.extend([Line::default(), line(format!("code, at {}", code.place), STRONG)]);
        lines.push(match &code.value {
            Ok(value) => line(table.text(value), PLAIN),
            Err(reason) => line(format!("Unknown: {reason}"), FAINT),
        });
        if code.is_default {
            lines.push(line("This is a default, which other resources may share.", FAINT));
        }
        if code.is_ignored {
            lines.push(line("ignore_changes covers it, so no plan changes it.", FAINT));
        }
    }
    for (name, side) in ["state", "live", "planned"].into_iter().zip(sides) {
        if let Some(side) = side {
            lines.extend([Line::default(), line(name, STRONG), side]);
        }
    }
    Page::new("Value", lines).copying(row.path.to_string())
}

/// The page cannot be copied.
pub fn secret(path: &Path, stored: Option<&Value>, live: Option<&Value>) -> Page {
    let mut lines = Vec::new();
    for (name, side) in [("state", stored), ("live", live)] {
        lines.push(line(name, STRONG));
        lines.push(match side {
            Some(value) if value::is_sealed(value) => {
                line("(kept as a Pulumi secret; `pulumi stack export --show-secrets` opens it)", FAINT)
            }
            Some(value) => line(value::display(value), PLAIN),
            None => line("(not known)", FAINT),
        });
    }
    Page::new(format!("{path}, in clear until {}", GlobalAction::Back.key()), lines)
}

/// The notes are shown, but not copied or saved.
pub fn blocks(exported: Exported, file_name: &'static str) -> Page {
    let mut lines: Vec<Line> = exported.notes.iter().map(|note| line(note, CAUTION)).collect();
    lines.extend(text::lines(&exported.text, PLAIN));
    Page::new("For the tool itself to carry out", lines).copying(exported.text).savable_as(file_name)
}

pub fn open_log(events: &[AuditEvent], cx: &mut Context) {
    if events.is_empty() {
        return cx.say("The tenant's log has no recent change to it.");
    }
    let mut lines = Vec::new();
    for event in events {
        let mut details = vec![event.what.as_str(), &event.outcome, &event.client];
        details.retain(|detail| !detail.is_empty());
        lines.push(line(format!("{}  {}", event.at.strftime("%F %T UTC"), event.actor), STRONG));
        lines.push(line(format!("  {}", details.join(" · ")), PLAIN));
    }
    cx.open(Page::copyable("Who changed it, newest first", lines));
}

pub fn open_used_by(finding: Arc<Finding>, cx: &mut Context) {
    let ask = async move |session: &Session, _: Work<'_>| Ok(session.inspection().uses(&finding).into_inner());
    cx.run(Job::Errand(Errand::new("Looking for what refers to it", ask, show_uses)));
}

fn show_uses(uses: Vec<Use>, cx: &mut Context) {
    if uses.is_empty() {
        return cx.say("No resource in the open states refers to it.");
    }
    let row = |Use { target, path }| {
        let label = Line::from(vec![span(&target.address, STRONG), span(format!("  {path}"), PLAIN)]);
        let details = vec![label.clone(), line(format!("{} jumps to it.", MenuAction::Choose.key()), FAINT)];
        MenuRow { label, details, value: ItemKey::at(target) }
    };
    let rows = uses.into_iter().map(row).collect();
    cx.open(Menu::new("Used by", rows, |key: &ItemKey, cx| cx.request(Effect::Jump(key.clone()))));
}
