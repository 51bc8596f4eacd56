//! Changes cells, and adds and removes rows.

use std::rc::Rc;

use super::escaped_for;
use crate::code::hcl::Splices;
use crate::code::source::change::FileChanges;
use crate::code::source::layout::Layout;
use crate::value::{Value, scalar_text};

pub(super) fn write(layout: &Rc<Layout>, changes: &FileChanges, mut splices: Splices) -> Option<String> {
    for (range, value) in &changes.replaced {
        splices.replace(range.clone(), &escaped_for(layout, cell(&value.to_json()?, &layout.text()[range.clone()])?));
    }
    for (id, table) in &changes.containers {
        let rows = layout.root().at(*id);
        // A new member would be a new column, which changes every row.
        if !table.inserted.is_empty() {
            return None;
        }
        for row in table.removed.iter().map(|id| rows.at(*id)) {
            splices.replace(row.range.start..splices.next_line(row.range.end), "");
        }
        let model = rows.children().next_back()?;
        let mut lines = String::new();
        for row in &table.appended {
            let row = row.to_json()?;
            let cells = model.children().map(|above| cell(&row[above.name.as_deref()?], quoting_of(above.text())));
            lines.push_str(&(cells.collect::<Option<Vec<_>>>()?.join(",") + "\n"));
        }
        splices.insert_lines_after(model.range.end, &escaped_for(layout, lines));
    }
    if changes.renamed.is_empty() { splices.finish() } else { None }
}

/// A new row copies the quotes of the row above only where that row did not need them.
fn quoting_of(above: &str) -> &str {
    if needs_quotes(above.trim_matches('"')) { "" } else { above }
}

fn needs_quotes(text: &str) -> bool {
    text.contains([',', '"', '\r', '\n']) || text.trim() != text
}

fn cell(value: &Value, old: &str) -> Option<String> {
    let text = if value.is_null() { "" } else { scalar_text(value)? };
    Some(if old.starts_with('"') || needs_quotes(text) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text.into()
    })
}
