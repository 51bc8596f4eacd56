//! Adds and removes the comma-separated entries between brackets: in JSON, YAML's flow style, and HCL on one line.

use std::collections::BTreeSet;

use crate::code::hcl::Splices;
use crate::code::source::layout::Node;

/// `added` are whole entries. Each goes on a line of its own if the last entry has one.
pub(super) fn change_entries(splices: &mut Splices, container: &Node, removed: &BTreeSet<usize>, added: &[String]) {
    let entries: Vec<Node> = container.children().collect();
    let inside = container.range.start + 1..container.range.end - 1;
    let (Some(first), Some(last)) = (entries.first(), entries.last()) else {
        return splices.replace(inside.start..inside.start, &added.join(", "));
    };
    let separator = match &entries[..] {
        _ if splices.starts_line(last.extent().start) => format!(",\n{}", splices.indent_at(last.extent().start)),
        [one, next, ..] if splices.text[one.range.end..next.extent().start] == *"," => ",".to_owned(),
        _ => ", ".to_owned(),
    };
    let Some(last_kept) = entries.iter().rposition(|entry| !removed.contains(&entry.id)) else {
        let range = if added.is_empty() { inside } else { first.extent().start..last.range.end };
        return splices.replace(range, &added.join(&separator));
    };
    for pair in entries[..=last_kept].windows(2).filter(|pair| removed.contains(&pair[0].id)) {
        splices.replace(pair[0].extent().start..pair[1].extent().start, "");
    }
    let added: String = added.iter().flat_map(|entry| [separator.as_str(), entry]).collect();
    splices.replace(entries[last_kept].range.end..last.range.end, &added);
}
