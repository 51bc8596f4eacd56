//! Changes a module's file or a variable file, and leaves it as `fmt` would if it was so before.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use hcl_edit::structure::{Block, Body as ParsedBody};

use super::{brackets, escape_template};
use crate::code::hcl::{Body, Code, INDENT, Splices, aligned_lines, key, realigned, span_of};
use crate::code::source::change::{ContainerChanges, FileChanges};
use crate::code::source::layout::{Layout, Node, Shape};
use crate::state::terraform::quote;
use crate::value::Value;
use crate::value::text::printable;

pub(super) fn write(layout: &Rc<Layout>, changes: &FileChanges, mut splices: Splices) -> Option<String> {
    let body = layout.body.as_ref()?;
    for (range, value) in &changes.replaced {
        let (node, old) = (layout.innermost(range), &layout.text()[range.clone()]);
        if let Some(heredoc) = heredoc(value, old) {
            splices.replace(range.clone(), &heredoc);
        } else if node.parent().is_some_and(|parent| !parent.text().contains('\n') && parent.shape != Shape::File) {
            splices.replace(range.clone(), &value.on_one_line());
        } else {
            splices.replace_value(range.clone(), value);
        }
    }
    for (range, name) in &changes.renamed {
        splices.replace(range.clone(), &spell_key(name, &layout.text()[range.clone()]));
    }
    let mut blocks = HashMap::new();
    collect_blocks(body, &mut blocks);
    for (id, change) in &changes.containers {
        let container = layout.root().at(*id);
        match container.shape {
            Shape::Block => {
                change.removed.iter().for_each(|id| splices.remove(container.at(*id).extent()));
                let arguments = change.inserted.clone().into_iter().collect();
                let added = Body { arguments, blocks: change.blocks.clone(), ..Body::default() };
                splices.add_to_block(blocks.get(&container.range)?, &added);
            }
            Shape::File => {
                let members = change.inserted.iter().map(|(name, value)| (key(name), value.render("")));
                splices.insert_lines_after(container.range.end.saturating_sub(1), &aligned_lines(members, "", ""));
            }
            _ => change_collection(&mut splices, &container, change),
        }
    }
    realigned(layout.text(), body, splices.finish()?)
}

fn collect_blocks<'b>(body: &'b ParsedBody, found: &mut HashMap<Range<usize>, &'b Block>) {
    for block in body.blocks() {
        found.insert(span_of(block), block);
        collect_blocks(&block.body, found);
    }
}

fn change_collection(splices: &mut Splices, container: &Node, change: &ContainerChanges) {
    let close = container.range.end - 1;
    let last = container.children().next_back();
    let has_line_per_entry =
        splices.starts_line(close) && container.children().all(|it| splices.starts_line(it.extent().start));
    let is_on_one_line = |node: &Node| !node.text().contains('\n');
    let is_in_one_line = container.parent().is_some_and(|parent| is_on_one_line(&parent));
    if last.is_none() && !has_line_per_entry && !container.has_comments() {
        let whole = match container.shape {
            Shape::List => Code::List(change.appended.clone()),
            _ => Code::Object(change.inserted.clone().into_iter().collect()),
        };
        let text = if is_in_one_line { whole.on_one_line() } else { whole.render(splices.indent_at(close)) };
        return splices.replace(container.range.clone(), &text);
    }
    let indent = match &last {
        Some(last) => splices.indent_at(last.extent().start).to_owned(),
        None => format!("{}{INDENT}", splices.indent_at(close)),
    };
    let is_compact =
        is_on_one_line(container) || last.as_ref().is_some_and(|it| it.shape == Shape::Map && is_on_one_line(it));
    let render = |value: &Code| if is_compact { value.on_one_line() } else { value.render(&indent) };
    let last_key = last.as_ref().and_then(|last| splices.text.get(last.key.clone()?)).unwrap_or_default();
    let members = change.inserted.iter().map(|(name, value)| (spell_key(name, last_key), render(value)));
    let elements = change.appended.iter().map(render);
    if !has_line_per_entry {
        let added: Vec<String> = members.map(|(key, value)| format!("{key} = {value}")).chain(elements).collect();
        return brackets::change_entries(splices, container, &change.removed, &added);
    }
    change.removed.iter().for_each(|id| splices.remove(container.at(*id).extent()));
    let last_kept = container.children().rfind(|entry| !change.removed.contains(&entry.id));
    let has_comma = last_kept.as_ref().is_some_and(|kept| splices.has_comma(kept.range.end));
    if let Some(kept) = last_kept
        && !has_comma
        && !change.appended.is_empty()
    {
        splices.replace(kept.range.end..kept.range.end, ",");
    }
    let mut lines = aligned_lines(members, &indent, if has_comma { "," } else { "" });
    lines.extend(elements.map(|element| format!("{indent}{element},\n")));
    let at = last.map_or(splices.line_start(close), |last| splices.next_line(last.range.end));
    splices.replace(at..at, &lines);
}

fn spell_key(name: &str, neighbour: &str) -> String {
    if neighbour.starts_with('"') { quote(name) } else { key(name) }
}

/// New text for a heredoc, if it can be written as one. In a file with CRLF, a heredoc's value would have CRLF too.
fn heredoc(value: &Code, old: &str) -> Option<String> {
    let (Code::Scalar(Value::String(text)), true) = (value, old.starts_with("<<") && !old.contains('\r')) else {
        return None;
    };
    let (opening, rest) = old.split_once('\n')?;
    let closing = rest.rsplit('\n').next()?;
    let lines: Vec<&str> = text.strip_suffix('\n')?.split('\n').collect();
    let is_indented = opening.starts_with("<<-");
    let fits =
        |line: &&str| line.trim() != closing.trim() && printable(&line.replace('\t', " ")) == line.replace('\t', " ");
    if !lines.iter().all(fits)
        || is_indented && lines.iter().all(|line| line.is_empty() || line.starts_with([' ', '\t']))
    {
        return None;
    }
    let indents = rest.lines().filter(|line| is_indented && !line.trim().is_empty() && *line != closing);
    let indent = indents.map(|line| &line[..line.len() - line.trim_start().len()]).min_by_key(|indent| indent.len());
    let line = |line: &&str| {
        format!("{}{}\n", if line.is_empty() { "" } else { indent.unwrap_or_default() }, escape_template(line))
    };
    Some(format!("{opening}\n{}{closing}", lines.iter().map(line).collect::<String>()))
}
