//! A comparison as JSON and as Markdown. Scripts rely on every JSON field: add to them, and never change one.

use serde_json::json;

use super::markdown::{cell, code, text};
use super::{commands, named_value};
use crate::compare::{Against, Difference, Report, Unread, ValueDifference, Verdict};
use crate::hint::Notice;
use crate::value::text::{listed, printable_json};
use crate::value::{Masked, Value};

pub fn json(report: &Report) -> String {
    let entries = |differences: &[Masked<Difference>]| differences.iter().map(|it| entry(it)).collect::<Value>();
    let unread = |unread: &Unread| json!({"subjects": unread.subjects, "reason": worded(&unread.why)});
    let document = json!({
        "format_version": 1,
        "against": report.against,
        "here": *report.here,
        "other": *report.other,
        "same": report.same,
        "warnings": report.warnings.iter().map(worded).collect::<Value>(),
        "unread": report.unread.iter().map(unread).collect::<Value>(),
        "resources": entries(&report.resources),
        "outputs": entries(&report.outputs),
    });
    printable_json(&format!("{document:#}")).into_owned()
}

fn worded(notice: &Notice) -> String {
    notice.worded(commands::word)
}

fn entry(difference: &Difference) -> Value {
    let change = |it: &ValueDifference| json!({"path": it.subject.to_string(), "here": it.here, "other": it.other, "tenant_agrees_with": it.verdict});
    json!({
        "address": difference.address,
        "type": difference.type_name,
        "id": difference.id,
        "name": difference.name,
        "side": difference.side,
        "tenant_agrees_with": difference.verdict,
        "changes": difference.changes.iter().map(change).collect::<Value>(),
        "unchecked": difference.unchecked,
        "deposed": difference.is_deposed,
        "security": difference.is_security,
        "restorable": difference.is_restorable,
        "reason": difference.remark.as_ref().map(worded),
    })
}

pub fn markdown(report: &Report) -> String {
    let [here, other] = report.against.sides();
    let mut page = format!("## statemend: {}\n\n", report.summary_line());
    page += &format!("- {here}: {}\n- {other}: {}\n", text(&report.here), text(&report.other));
    page.extend(report.warnings.iter().map(|warning| format!("\n> **{}**\n", text(&worded(warning)))));
    let asks_tenant = report.against == Against::State;
    if report.differences().next().is_some() {
        let (heading, rule) = if asks_tenant { (" tenant agrees with |", " --- |") } else { ("", "") };
        page +=
            &format!("\n| what | side | path | {here} | {other} |{heading}\n| --- | --- | --- | --- | --- |{rule}\n");
    }
    for difference in report.differences() {
        let row = |values: [String; 3], verdict| {
            let verdict = if asks_tenant { format!(" {} |", Verdict::words(verdict)) } else { String::new() };
            let (title, side) = (cell(&difference.title()), report.against.words(difference.side));
            format!("| {title} | {side} | {} |{verdict}\n", values.join(" | "))
        };
        if difference.changes.is_empty() {
            page += &row(Default::default(), difference.verdict);
        }
        for change in &difference.changes {
            let [here, other] = [&change.here, &change.other].map(|value| named_value(value, &difference.names));
            page += &row([change.subject.to_string(), here, other].map(|it| cell(&it)), change.verdict);
        }
    }
    if !report.unread.is_empty() {
        page += "\n### Not compared\n\n";
    }
    for Unread { subjects, why } in report.unread.iter() {
        page += &format!("- {}: {}\n", listed(subjects.iter().map(|it| code(it))), text(&worded(why)));
    }
    page
}
