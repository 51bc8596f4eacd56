//! Changes a JSON file, in its own indentation.

use std::rc::Rc;

use super::{brackets, escaped_for};
use crate::code::hcl::Splices;
use crate::code::source::change::FileChanges;
use crate::code::source::layout::Layout;
use crate::value::Value;
use crate::value::splice::Style;

pub(super) fn write(layout: &Rc<Layout>, changes: &FileChanges, mut splices: Splices) -> Option<String> {
    let style = Style { newline: "\n", ..Style::of(layout.text(), false) };
    let render = |value: &Value, indent: &str, is_on_one_line: bool| {
        let text = if is_on_one_line { on_one_line(value) } else { style.render(value, 0) };
        escaped_for(layout, text.replace('\n', &format!("\n{indent}")))
    };
    for (range, value) in &changes.replaced {
        let indent = if value.is_collection() { splices.indent_at(range.start) } else { "" };
        let is_on_one_line = !layout.text()[range.clone()].contains('\n');
        splices.replace(range.clone(), &render(&value.to_json()?, indent, is_on_one_line));
    }
    for (range, name) in &changes.renamed {
        splices.replace(range.clone(), &render(&name.as_str().into(), "", true));
    }
    for (id, change) in &changes.containers {
        let container = layout.root().at(*id);
        let last = container.children().next_back();
        let indent = last.as_ref().map_or("", |last| splices.indent_at(last.extent().start));
        let is_on_one_line = last.is_none_or(|last| !last.text().contains('\n'));
        let mut added = Vec::new();
        for (name, value) in change.additions() {
            let key = name.map(|name| render(&name.into(), "", true) + ": ").unwrap_or_default();
            added.push(key + &render(&value.to_json()?, indent, is_on_one_line));
        }
        brackets::change_entries(&mut splices, &container, &change.removed, &added);
    }
    splices.finish()
}

fn on_one_line(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(on_one_line).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => {
            let member =
                |(name, value): (&String, &Value)| format!("{}: {}", Value::from(name.as_str()), on_one_line(value));
            format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}
