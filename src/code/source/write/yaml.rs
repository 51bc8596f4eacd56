//! Changes a YAML file. New values take the quoting, indentation and style of what they replace, or of their neighbours.

use std::rc::Rc;

use super::{brackets, escaped_for};
use crate::code::eval::yaml_reads_as_text;
use crate::code::hcl::Splices;
use crate::code::source::change::{ContainerChanges, FileChanges};
use crate::code::source::layout::{Layout, Node, Shape};
use crate::value::Value;
use crate::value::text::{printable, printable_json};

const DEFAULT_STEP: usize = 2;

pub(super) fn write(layout: &Rc<Layout>, changes: &FileChanges, mut splices: Splices) -> Option<String> {
    for (range, value) in &changes.replaced {
        let (value, old) = (value.to_json()?, &layout.text()[range.clone()]);
        let node = layout
            .innermost(range)
            .ancestors()
            .take_while(|node| node.shape != Shape::File)
            .filter(|it| it.range == *range)
            .last();
        let text = match node {
            Some(node) if is_block(&node) && is_filled(&value) => {
                let lines = block_lines(&value, column(&node), Some(&node));
                lines.trim().to_owned()
            }
            Some(node) if is_block(&node) => {
                replace_block(&mut splices, &node, &flow(&value, None));
                continue;
            }
            Some(node) if value.is_array() || value.is_object() => flow(&value, Some(&node)),
            Some(node) => block_scalar(&value, old).unwrap_or_else(|| scalar(&value, old, is_in_flow(&node))),
            None => flow_like(&value, old),
        };
        let gap = if range.is_empty() { " " } else { "" };
        splices.replace(range.clone(), &escaped_for(layout, format!("{gap}{text}")));
    }
    for (range, name) in &changes.renamed {
        let key = scalar(&name.as_str().into(), &layout.text()[range.clone()], is_in_flow(&layout.innermost(range)));
        splices.replace(range.clone(), &escaped_for(layout, key));
    }
    for (id, change) in &changes.containers {
        let container = layout.root().at(*id);
        if is_block(&container) {
            change_block(&mut splices, &container, change)?;
            continue;
        }
        let (last, mut added) = (container.children().next_back(), Vec::new());
        for (name, value) in change.additions() {
            let key = name.map(|name| key(name, last.as_ref(), true) + ": ").unwrap_or_default();
            added.push(escaped_for(layout, key + &flow(&value.to_json()?, last.as_ref())));
        }
        brackets::change_entries(&mut splices, &container, &change.removed, &added);
    }
    splices.finish()
}

fn change_block(splices: &mut Splices, container: &Node, change: &ContainerChanges) -> Option<()> {
    let entries: Vec<Node> = container.children().collect();
    let last = entries.last();
    let line_above = |last: &Node| splices.text[..splices.line_start(entry_start(last))].lines().next_back();
    let is_spaced = |last: &Node| line_above(last).is_some_and(|line| line.trim().is_empty());
    let gap = if entries.len() > 1 && last.is_some_and(is_spaced) { "\n" } else { "" };
    let mut lines = String::new();
    for (name, value) in change.additions() {
        lines.extend([gap, &entry_lines(name, &value.to_json()?, column(container), last)]);
    }
    if lines.is_empty() && change.removed.len() == entries.len() {
        replace_block(splices, container, if container.shape == Shape::List { "[]" } else { "{}" });
        return Some(());
    }
    for (at, entry) in entries.iter().enumerate().filter(|(_, entry)| change.removed.contains(&entry.id)) {
        let start = entry_start(entry);
        if splices.starts_line(start) {
            splices.replace(splices.line_start(start)..splices.next_line(entry.range.end), "");
        } else {
            // It shares its line with the dash of the enclosing list.
            splices.replace(start..entry_start(entries.get(at + 1)?), "");
        }
    }
    splices.insert_lines_after(container.range.end, &escaped_for(&container.layout, lines));
    Some(())
}

/// Replaces a block collection with a value that fits on the line of its key.
fn replace_block(splices: &mut Splices, node: &Node, new: &str) {
    match node.key.as_ref().and_then(|key| Some(key.end + splices.text[key.end..].find(':')? + 1)) {
        Some(after_colon) => {
            splices.replace(after_colon..after_colon, &format!(" {new}"));
            splices.replace(splices.line_start(node.range.start)..splices.next_line(node.range.end), "");
        }
        None => splices.replace(node.range.clone(), new),
    }
}

/// Where an entry's key or dash is.
fn entry_start(entry: &Node) -> usize {
    let text = entry.layout.text();
    let dash = || {
        let before = text[..entry.range.start].trim_end();
        // An anchor or a tag may stand between the dash and the value.
        if before.ends_with('-') { Some(before.len() - 1) } else { before.rfind("- ") }
    };
    entry.key.as_ref().map(|key| key.start).or_else(dash).unwrap_or(entry.range.start)
}

fn is_block(node: &Node) -> bool {
    matches!(node.shape, Shape::List | Shape::Map) && !node.text().starts_with(['[', '{']) && !is_in_flow(node)
}

fn is_in_flow(node: &Node) -> bool {
    node.ancestors().skip(1).any(|outer| outer.shape != Shape::File && outer.text().starts_with(['[', '{']))
}

fn is_filled(value: &Value) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty())
        || value.as_object().is_some_and(|members| !members.is_empty())
}

fn column(node: &Node) -> usize {
    node.layout.text()[..node.range.start].chars().rev().take_while(|character| *character != '\n').count()
}

/// The counterpart in `model` of one of a value's parts.
fn part_of(model: Option<&Node>, name: Option<&str>) -> Option<Node> {
    name.map_or_else(|| model?.children().next_back(), |name| model?.child(name))
}

fn parts(value: &Value) -> Vec<(Option<&str>, &Value)> {
    let members = value.as_object().into_iter().flatten().map(|(name, member)| (Some(name.as_str()), member));
    members.chain(value.as_array().into_iter().flatten().map(|item| (None, item))).collect()
}

fn block_lines(value: &Value, at: usize, model: Option<&Node>) -> String {
    parts(value).into_iter().map(|(name, part)| entry_lines(name, part, at, part_of(model, name).as_ref())).collect()
}

/// One entry of a block collection whose keys or dashes are at the column `at`.
fn entry_lines(name: Option<&str>, value: &Value, at: usize, model: Option<&Node>) -> String {
    let indent = " ".repeat(at);
    let lead = name.map_or_else(|| "-".to_owned(), |name| key(name, model, false) + ":");
    let collection = model.filter(|model| model.is_collection());
    if !is_filled(value) || collection.is_some_and(|model| !is_block(model)) {
        let old = model.map_or("", Node::text);
        let text = if value.is_array() || value.is_object() { flow(value, model) } else { scalar(value, old, false) };
        return format!("{indent}{lead} {text}\n");
    }
    if name.is_none() {
        return format!("{indent}- {}", block_lines(value, at + 2, collection).trim_start());
    }
    let same_shape = collection.filter(|model| (model.shape == Shape::List) == value.is_array());
    let step = same_shape.and_then(|model| column(model).checked_sub(column(&model.parent()?)));
    format!("{indent}{lead}\n{}", block_lines(value, at + step.unwrap_or(DEFAULT_STEP), collection))
}

fn key(name: &str, neighbour: Option<&Node>, in_flow: bool) -> String {
    let written = neighbour.and_then(|node| node.layout.text().get(node.key.clone()?));
    scalar(&name.into(), written.unwrap_or_default(), in_flow)
}

fn flow(value: &Value, model: Option<&Node>) -> String {
    let part = |(name, part): (Option<&str>, &Value)| {
        let model = part_of(model, name);
        name.map(|name| key(name, model.as_ref(), true) + ": ").unwrap_or_default() + &flow(part, model.as_ref())
    };
    let inside = parts(value).into_iter().map(part).collect::<Vec<_>>().join(", ");
    let is_padded =
        !inside.is_empty() && model.is_some_and(|model| model.text().get(1..2) == Some(" ") && !is_block(model));
    let pad = if is_padded { " " } else { "" };
    match value {
        Value::Array(_) => format!("[{pad}{inside}{pad}]"),
        Value::Object(_) => format!("{{{pad}{inside}{pad}}}"),
        _ => scalar(value, model.map_or("", Node::text), true),
    }
}

/// For a template file whose structure is unknown. What is valid in flow style is valid anywhere.
fn flow_like(value: &Value, old: &str) -> String {
    if value.is_array() || value.is_object() { flow(value, None) } else { scalar(value, old, true) }
}

/// Text keeps the quotes of `old`, and gets double quotes if it would not be read back as the same text.
fn scalar(value: &Value, old: &str, in_flow: bool) -> String {
    let Value::String(text) = value else { return value.to_string() };
    let is_printable = printable(text) == *text;
    if old.starts_with('\'') && is_printable {
        format!("'{}'", text.replace('\'', "''"))
    } else if !old.starts_with('"') && is_printable && can_be_plain(text, in_flow) {
        text.clone()
    } else {
        printable_json(&value.to_string()).into_owned()
    }
}

fn can_be_plain(text: &str, in_flow: bool) -> bool {
    let has_syntax = text.starts_with(|first| "-?:,[]{}#&*!|>'\"%@`".contains(first))
        || text.starts_with("...")
        || text.contains(": ")
        || text.contains(" #")
        || text.ends_with(':')
        || in_flow && text.contains([',', '[', ']', '{', '}', ':', '?']);
    !has_syntax && text.trim() == text && yaml_reads_as_text(text)
}

/// New text for a `|` or `>` scalar, if it can be written as one.
fn block_scalar(value: &Value, old: &str) -> Option<String> {
    let (header, body) = old.strip_prefix(['|', '>'])?.split_once('\n')?;
    let text = value.as_str()?;
    let (content, chomping) = text.strip_suffix('\n').map_or((text, "-"), |content| (content, ""));
    let fits = content.trim() == content
        && yaml_reads_as_text(text)
        && content.split('\n').all(|line| printable(line) == line);
    let first = body.lines().find(|line| fits && !content.is_empty() && !line.trim().is_empty())?;
    let indent = &first[..first.len() - first.trim_start().len()];
    let style = if content.contains('\n') { "|" } else { &old[..1] };
    let comment = header.trim_start_matches(|it: char| it.is_ascii_digit() || "+-".contains(it)).trim_end();
    let lines =
        content.split('\n').map(|line| if line.is_empty() { "\n".to_owned() } else { format!("\n{indent}{line}") });
    Some(format!("{style}{chomping}{comment}{}", lines.collect::<String>()))
}
