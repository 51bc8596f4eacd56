//! Markdown for a pull request or an incident channel, in which a tenant's text cannot become markup.

use super::{Report, address_of, commands, named_value, reason_of};
use crate::inspect::{CodeKind, Finding, Status};
use crate::repair::{Note, Preview};
use crate::value::Masked;
use crate::value::text::printable;

/// Prose with every character that could start markup, a link or a mention made harmless.
pub fn text(plain: &str) -> String {
    let mut escaped = String::with_capacity(plain.len());
    for character in printable(plain).chars() {
        match character {
            // An escaped `@` still notifies, and an escaped `:` or `.` can still form a link.
            '@' => escaped.push_str("@\u{200b}"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '#' | '~' | '&' | '!' | '$' => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(character),
        }
    }
    escaped.replace("://", ":\u{200b}//").replace("www.", "www\u{200b}.")
}

/// A code span that no backtick in the text can end.
pub fn code(plain: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(plain) + 1);
    let pad = if plain.contains('`') || plain.is_empty() { " " } else { "" };
    format!("{fence}{pad}{}{pad}{fence}", printable(plain))
}

/// A code span inside a table, where even code must escape `|`.
pub fn cell(plain: &str) -> String {
    code(plain).replace('|', "\\|")
}

fn longest_backtick_run(plain: &str) -> usize {
    plain.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

pub fn findings(report: &Report) -> String {
    let heading: Vec<String> = report.heading.iter().map(|part| text(part)).collect();
    let mut page = format!("## statemend: {}\n\n{}\n", report.summary_line(), heading.join(" · "));
    page.extend(report.all_warnings().map(|warning| format!("\n> **{}**\n", text(&warning))));
    for issue in &report.issues {
        page += &format!("\n### Broken state\n\n{}\n", text(&issue.notice.text));
        let command = commands::command_for_issue(issue, report.root(issue.project));
        page.extend(command.map(|command| format!("\n{}\n", code(&command))));
    }
    let sorted = report.by_severity();
    page.extend(
        sorted
            .iter()
            .filter(|finding| finding.needs_repair() || finding.address().is_some() && !finding.warnings.is_empty())
            .map(|it| section(it)),
    );
    page += &code_section(report);
    let list = |title: &str, status: Status, line: &dyn Fn(&Finding) -> String| {
        let lines: String =
            sorted.iter().filter(|it| it.status == status).map(|it| format!("- {}\n", line(it))).collect();
        if lines.is_empty() { lines } else { format!("\n### {title}\n\n{lines}") }
    };
    let address = |finding: &Finding| code(address_of(finding));
    page += &list("Unreadable", Status::Unreadable, &|it| {
        format!("{}: {}", address(it), text(&reason_of(it).unwrap_or_default()))
    });
    page += &list("Unmanaged", Status::Unmanaged, &|it| {
        let id = it.import_id.as_deref().or(it.id.as_deref()).unwrap_or_default();
        let builtin = super::remark_on_unmanaged(it).map(|remark| format!(" ({remark})")).unwrap_or_default();
        let warnings: String = it.warnings.iter().map(|it| format!(". {}", text(&it.message))).collect();
        format!(
            "{} {} {}{builtin}{warnings}",
            code(&it.type_name),
            code(id),
            text(it.child_name.as_ref().or(it.label.as_ref()).map_or("", String::as_str))
        )
    });
    if !report.unsearched.is_empty() {
        page += "\n### Not searched\n\n";
        page.extend(
            report
                .unsearched
                .iter()
                .map(|(name, reason)| format!("- {}: {}\n", code(name), text(&reason.worded(commands::word)))),
        );
    }
    page
}

fn code_section(report: &Report) -> String {
    let (mut rows, mut bullets) = (String::new(), String::new());
    for finding in &report.code {
        let subject = report.subject_of(finding);
        let place = finding.place.as_ref().map(ToString::to_string);
        if let CodeKind::Differs { path, code, live, .. } = &finding.kind {
            let [code, live] = [code, live].map(|value| named_value(value, &Default::default()));
            let cells = [subject, path.to_string(), code, live, place.unwrap_or_default()].map(|it| cell(&it));
            rows += &format!("| {} |\n", cells.join(" | "));
            continue;
        }
        bullets += &format!("- {}", code(&subject));
        bullets.extend(place.map(|place| format!(" ({})", code(&place))));
        bullets += &format!(": {}. {}", finding.kind.words(), text(&finding.advice()));
        if let CodeKind::NotInState { import_id: Some(id), .. } = &finding.kind {
            bullets += &format!(" Its import ID is {}.", code(id));
        }
        bullets.push('\n');
    }
    if !rows.is_empty() {
        rows.insert_str(0, "| address | path | code | live | written at |\n| --- | --- | --- | --- | --- |\n");
    }
    let parts: Vec<String> = [rows, bullets].into_iter().filter(|part| !part.is_empty()).collect();
    if parts.is_empty() { String::new() } else { format!("\n### Code\n\n{}", parts.join("\n")) }
}

fn section(finding: &Finding) -> String {
    let address = code(address_of(finding));
    let status = if finding.tainted && finding.status == Status::InSync { "tainted" } else { finding.status_words() };
    let security = if finding.is_security() { " (security)" } else { "" };
    let mut section = format!("\n### {address}: {status}{security}\n\n{}\n", text(&finding.advice()));
    section.extend(
        finding.follows_from.iter().map(|it| format!("\nThis follows from the loss of {}.\n", code(&it.address))),
    );
    let candidates = finding.candidates.iter().map(|it| format!("- Candidate {}: {}\n", code(&it.id), text(&it.why)));
    let bullets: String =
        finding.warnings.iter().map(|it| format!("- {}\n", text(&it.message))).chain(candidates).collect();
    if !bullets.is_empty() {
        section += &format!("\n{bullets}");
    }
    let drift = finding.changes.iter().filter(|change| change.is_drift());
    let rows: String = drift
        .map(|it| {
            row(&it.path.to_string(), &named_value(&it.left, &finding.names), &named_value(&it.right, &finding.names))
        })
        .collect();
    if !rows.is_empty() {
        section += &format!("\n| path | state | live |\n| --- | --- | --- |\n{rows}");
    }
    section
}

fn row(path: &str, left: &str, right: &str) -> String {
    format!("| {} | {} | {} |\n", cell(path), cell(left), cell(right))
}

/// The findings that are left to an apply, under the command that reverts them.
pub fn reverts(commands: &[(String, Vec<Finding>)]) -> String {
    let mut page = String::new();
    for (command, findings) in commands {
        page.push('\n');
        for finding in findings {
            let drift = finding.changes.iter().filter(|change| change.is_drift() && !finding.is_unrefreshed(change));
            let values = drift.map(|it| {
                format!("{} back to {}", code(&it.path.to_string()), code(&named_value(&it.left, &finding.names)))
            });
            let values = values.reduce(|all, next| format!("{all}, {next}"));
            page += &format!(
                "- Revert {}: {}\n",
                code(address_of(finding)),
                values.as_deref().unwrap_or("as the code has it")
            );
        }
        page += &format!("\n{}\n", code(command));
    }
    if page.is_empty() { page } else { format!("\n## To revert with an apply\n{page}") }
}

/// One repair, for a report of what was done.
pub fn repair(summary: &str, notes: &[Note], previews: &[Masked<Preview>]) -> String {
    let mut section = format!("\n### {}\n\n", text(summary));
    section.extend(notes.iter().map(|note| format!("- {}\n", text(&note.worded(commands::word)))));
    let (with_values, bare): (Vec<_>, Vec<_>) = previews.iter().partition(|preview| !preview.values.is_empty());
    section.extend(bare.iter().map(|it| format!("- {}\n", code(&format!("{} {}", it.sign.symbol(), it.heading)))));
    for preview in with_values {
        section += &format!("\n{}\n\n| path | before | after |\n| --- | --- | --- |\n", code(&preview.heading));
        let shown = |value| named_value(value, &Default::default());
        section
            .extend(preview.values.iter().map(|it| row(&it.path.to_string(), &shown(&it.before), &shown(&it.after))));
    }
    section
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_become_markup() {
        assert_eq!(text("<b>[x](y) @all\n# h"), "\\<b\\>\\[x\\](y) @\u{200b}all\\\\n\\# h");
        assert_eq!(cell("a`|``b"), "``` a`\\|``b ```");
    }
}
