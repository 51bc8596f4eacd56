//! `statemend browse`.

use std::io::{self, Write};

use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::args::Global;
use super::output::{self, FAINT, STRONG};
use super::{CliError, Outcome, runtime};
use crate::browse::{Page, Row, Topic, View};
use crate::inspect::{Handle, ProjectId, Target};
use crate::session::{Session, SessionError};
use crate::store::StoreError;
use crate::value::Value;
use crate::value::text::{listed, printable, printable_json};

/// A longer cell pushes the rest of its own line along, and no other.
const WIDEST_COLUMN: usize = 48;

#[derive(clap::Args)]
pub struct Arguments {
    /// Each word opens one row of the page before, by its name or ID: `groups Ops members`. The first may also be an
    /// address, `administrators` or `timeline`
    path: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(global: &Global, arguments: &Arguments) -> Result<Outcome, CliError> {
    let session = match Session::open(&global.paths(), global.options()?) {
        Err(SessionError::Store(StoreError::NoState(_))) if global.state.is_empty() => {
            Session::open(&[], global.options()?)?
        }
        other => other?,
    };
    let first = arguments.path.first().and_then(|word| start_at(&session, word));
    let (rest, runtime) = (&arguments.path[usize::from(first.is_some())..], runtime()?);
    let mut page = runtime.block_on(session.browse(&first.unwrap_or(View::Start)))?;
    for word in rest {
        let next = pick(&page, word).map_err(CliError::Message)?.clone();
        page = runtime.block_on(session.browse(&next))?;
    }
    page.gaps.iter().for_each(|gap| output::warn(gap));
    match arguments.format {
        Format::Text => output::print(|out| write_text(out, &page))?,
        Format::Json => output::print_plain(&printable_json(&format!("{:#}", as_json(&page))))?,
    }
    Ok(if page.gaps.is_empty() { Outcome::Done } else { Outcome::Incomplete })
}

fn start_at(session: &Session, word: &str) -> Option<View> {
    let topic = [Topic::Administrators, Topic::Timeline].into_iter().find(|topic| topic.to_string() == word);
    let stored = ProjectId::each(session.states()).find_map(|(project, state)| {
        Some(Handle::Managed(Target { project, address: state.lookup(word)?.address.clone() }))
    });
    topic.map(View::Scopes).or(stored.map(View::Of))
}

/// The one row with this name or ID, or else the one whose name contains the word.
fn pick<'p>(page: &'p Page, word: &str) -> Result<&'p View, String> {
    let (lower, rows) = (word.to_lowercase(), || page.rows.iter().filter(|row| row.opens.is_some()));
    let mut found: Vec<&Row> =
        rows().filter(|row| row.id.as_deref() == Some(word) || row.name.to_lowercase() == lower).collect();
    if found.is_empty() {
        found.extend(rows().filter(|row| row.name.to_lowercase().contains(&lower)));
    }
    let named = |row: &Row| row.id.as_ref().map_or_else(|| row.name.clone(), |id| format!("{} ({id})", row.name));
    match found.first().and_then(|row| row.opens.as_ref()) {
        Some(view) if found.iter().all(|row| row.opens.as_ref() == Some(view)) => Ok(view),
        Some(_) => {
            Err(format!("`{word}` could mean {}; give the whole name or the ID", listed(found.into_iter().map(named))))
        }
        None => {
            let gaps: String = page.gaps.iter().map(|gap| format!("\n  {gap}")).collect();
            Err(format!("there is no `{word}` under {}; leave it out to see what there is{gaps}", page.title))
        }
    }
}

fn cells(row: &Row) -> Vec<String> {
    let address = row.target.as_ref().map(|target| target.address.to_string()).unwrap_or_default();
    let cells = match &row.event {
        Some(it) => vec![
            it.at.strftime("%F %T").to_string(),
            it.actor.clone(),
            row.name.clone(),
            address,
            it.outcome.clone(),
            it.what.clone(),
        ],
        None => {
            let name = format!("{}{}", "  ".repeat(row.depth), row.name);
            vec![name, row.kind.clone(), row.detail.clone(), row.id.clone().unwrap_or_default(), address]
        }
    };
    cells.iter().map(|cell| printable(cell).into_owned()).collect()
}

fn write_text(out: &mut dyn Write, page: &Page) -> io::Result<()> {
    writeln!(out, "{STRONG}{}{STRONG:#}", printable(&page.title))?;
    let table: Vec<Vec<String>> = page.rows.iter().map(cells).collect();
    let widest = |column: usize| table.iter().filter_map(|cells| Some(cells.get(column)?.width())).max().unwrap_or(0);
    let widths: Vec<usize> =
        (0..table.first().map_or(0, Vec::len)).map(|column| widest(column).min(WIDEST_COLUMN)).collect();
    for cells in &table {
        let used = cells.iter().zip(&widths).filter(|(_, width)| **width > 0);
        let line: String =
            used.map(|(cell, width)| format!("  {cell}{}", " ".repeat(width.saturating_sub(cell.width())))).collect();
        writeln!(out, "{}", line.trim_end())?;
    }
    let nothing = (page.rows.is_empty() && page.gaps.is_empty()).then_some("None.");
    page.remark.as_deref().or(nothing).into_iter().try_for_each(|remark| writeln!(out, "{FAINT}{remark}{FAINT:#}"))
}

fn as_json(page: &Page) -> Value {
    let row = |row: &Row| {
        let event = row.event.as_ref().map(
            |it| json!({ "at": it.at, "actor": it.actor, "what": it.what, "outcome": it.outcome, "client": it.client }),
        );
        json!({
            "name": row.name, "depth": row.depth, "kind": row.kind, "id": row.id, "detail": row.detail,
            "type": row.object.as_ref().map(|object| &object.resource_type.name),
            "address": row.target.as_ref().map(|target| &target.address), "opens": row.opens.is_some(), "event": event,
        })
    };
    let rows: Value = page.rows.iter().map(row).collect();
    json!({ "format_version": 1, "title": page.title, "remark": page.remark, "gaps": page.gaps, "rows": rows })
}
