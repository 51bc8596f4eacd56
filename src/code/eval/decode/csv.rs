//! `csvdecode`: a header, then rows of the same width, with Go's strict rules for quotes.

use std::ops::Range;

use csv_core::ReadFieldResult;

use super::Locator;
use crate::code::eval::origin::Form;
use crate::code::eval::traced::{Data, ListKind, MapKind, Member, Traced, composed};
use crate::code::eval::types::Type;
use crate::code::eval::unknown::{Outcome, Stop};

pub(super) fn decode(text: &str, locator: &Locator) -> Outcome<Traced> {
    if text.match_indices('\r').any(|(at, _)| !text[at..].starts_with("\r\n")) {
        return Err(Stop::unsupported("CSV with a carriage return that ends no line"));
    }
    let content = |cell: &Range<usize>| {
        unquote(text.get(cell.clone()).unwrap_or_default())
            .ok_or_else(|| locator.error(cell.start, "a quote is misplaced"))
    };
    let mut rows = cell_ranges(text).into_iter();
    let header = rows.next().ok_or_else(|| locator.error(0, "the CSV has no header line"))?;
    let mut columns = Vec::new();
    for (at, cell) in header.iter().enumerate() {
        columns.push((composed(&content(cell)?), locator.origin(cell.clone(), Form::Key), at));
    }
    columns.sort_by(|left, right| left.0.cmp(&right.0));
    if columns.windows(2).any(|pair| pair[0].0 == pair[1].0) {
        return Err(locator.error(0, "two columns have the same name"));
    }
    let mut items = Vec::new();
    for row in rows {
        let range = row.first().map_or(0, |cell| cell.start)..row.last().map_or(0, |cell| cell.end);
        if row.len() != header.len() {
            return Err(locator.error(range.start, "the row does not have as many cells as the header"));
        }
        let mut members = Vec::with_capacity(columns.len());
        for (name, name_origin, at) in &columns {
            let value = Data::text(&content(&row[*at])?).traced(locator.origin(row[*at].clone(), Form::Literal));
            members.push(Member { name: name.clone(), name_origin: name_origin.clone(), value });
        }
        items.push(Data::map(MapKind::Object, members).traced(locator.origin(range, Form::Literal)));
    }
    let element = items.first().map_or(Type::Any, Type::of);
    Ok(Data::list(ListKind::List(element), items).traced(locator.origin(0..text.len(), Form::Literal)))
}

/// The cells of each row, with their quotes. A byte order mark stays in the first cell, as it does in the tools.
fn cell_ranges(text: &str) -> Vec<Vec<Range<usize>>> {
    let (mut reader, mut discarded) = (csv_core::Reader::new(), [0; 1024]);
    let (mut rows, mut row) = (Vec::new(), Vec::new());
    let (mut start, mut position) = (0, 0);
    loop {
        let (result, consumed, _) = reader.read_field(&text.as_bytes()[position..], &mut discarded);
        position += consumed;
        match result {
            ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
            ReadFieldResult::End => return rows,
            ReadFieldResult::Field { record_end } => {
                // What was consumed ends with the separator, and may start with line breaks that were left over.
                let end = position - usize::from(consumed > 0);
                let cell = text.get(start..end).unwrap_or_default().trim_start_matches(['\r', '\n']);
                row.push(end - cell.len()..end);
                start = position;
                if record_end {
                    rows.push(std::mem::take(&mut row));
                }
            }
        }
    }
}

fn unquote(cell: &str) -> Option<String> {
    if !cell.contains('"') {
        return Some(cell.to_owned());
    }
    let inner = cell.strip_prefix('"')?.strip_suffix('"')?;
    if inner.replace("\"\"", "").contains('"') {
        return None;
    }
    Some(inner.replace("\"\"", "\"").replace("\r\n", "\n"))
}
