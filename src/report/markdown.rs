//! Markdown for a pull request or an incident channel, in which a tenant's text cannot become markup.

use super::page::{COMMENT_BYTES, Page};
use super::{Report, Unopened, address_of, commands, named_value, reason_of};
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
    page(report).whole()
}

/// The same, cut to the size of one comment on a pull request.
pub fn comment(report: &Report) -> String {
    page(report).within(COMMENT_BYTES, "`--all` writes the whole report.")
}

fn page(report: &Report) -> Page {
    let heading: Vec<String> = report.heading.iter().map(|part| text(part)).collect();
    let mut page = Page::default();
    page.add("", "title", true, format!("## statemend: {}\n\n{}\n", report.summary_line(), heading.join(" · ")));
    for warning in report.all_warnings() {
        page.add("", "warnings", true, format!("\n> **{}**\n", text(&warning)));
    }
    for Unopened { root, reason } in &report.unopened {
        let line = format!("- {}: {}\n", code(root), text(&reason.worded(commands::word)));
        page.add("\n### Not opened\n\n", "roots not opened", true, line);
    }
    for issue in &report.issues {
        let root = report.named_root(issue.project).map(|root| format!(" in {}", code(root))).unwrap_or_default();
        let mut part = format!("\n### Broken state{root}\n\n{}\n", text(&issue.notice.text));
        part.extend(commands::command_for_issue(report, issue).map(|command| format!("\n{}\n", code(&command))));
        page.add("", "flaws of a state", true, part);
    }
    let sorted = report.by_severity();
    for finding in sorted.iter().filter(|it| it.needs_repair() || it.address().is_some() && !it.warnings.is_empty()) {
        page.add("", finding.verdict(), finding.is_security(), section(report, finding));
    }
    add_code(&mut page, report);
    for finding in sorted.iter().filter(|it| it.status == Status::Unreadable) {
        let line = format!("- {}: {}\n", subject(report, finding), text(&reason_of(finding).unwrap_or_default()));
        page.add("\n### Unreadable\n\n", "unreadable", false, line);
    }
    for finding in sorted.iter().filter(|it| it.status == Status::Unmanaged) {
        page.add("\n### Unmanaged\n\n", "unmanaged", finding.is_unheld_admin_role(), unmanaged_line(finding));
    }
    for (name, reason) in &report.unsearched {
        let line = format!("- {}: {}\n", code(name), text(&reason.worded(commands::word)));
        page.add("\n### Not searched\n\n", "types not searched", false, line);
    }
    for (_, command) in &report.plans {
        page.add("\n### To plan only what differs\n\n", "plan commands", false, format!("- {}\n", code(command)));
    }
    page
}

fn unmanaged_line(finding: &Finding) -> String {
    let id = finding.import_id.as_deref().or(finding.id.as_deref()).unwrap_or_default();
    let name = finding.child_name.as_ref().or(finding.label.as_ref()).map_or("", String::as_str);
    let remark = super::remark_on_unmanaged(finding).map(|it| format!(" ({})", text(&it))).unwrap_or_default();
    let warnings: String = finding.warnings.iter().map(|it| format!(". {}", text(&it.message))).collect();
    format!("- {} {} {}{remark}{warnings}\n", code(&finding.type_name), code(id), text(name))
}

fn add_code(page: &mut Page, report: &Report) {
    const TABLE: &str =
        "\n### Code\n\n| address | path | code | live | written at |\n| --- | --- | --- | --- | --- |\n";
    let mut others = Vec::new();
    for finding in &report.code {
        let CodeKind::Differs { path, code, live, .. } = &finding.kind else {
            others.push(finding);
            continue;
        };
        let [code, live] = [code, live].map(|value| named_value(value, &Default::default()));
        let place = finding.place.as_ref().map(ToString::to_string).unwrap_or_default();
        let cells = [report.subject_of(finding), path.to_string(), code, live, place].map(|it| cell(&it));
        page.add(TABLE, "different values in code", finding.is_security(), format!("| {} |\n", cells.join(" | ")));
    }
    for finding in others {
        let mut line = format!("- {}", code(&report.subject_of(finding)));
        line.extend(finding.place.as_ref().map(|place| format!(" ({})", code(&place.to_string()))));
        line += &format!(": {}. {}", finding.kind.words(), text(&finding.advice()));
        if let CodeKind::NotInState { import_id: Some(id), .. } = &finding.kind {
            line += &format!(" Its import ID is {}.", code(id));
        }
        page.add("\n### Code and state\n\n", finding.kind.words(), finding.is_security(), line + "\n");
    }
}

fn subject(report: &Report, finding: &Finding) -> String {
    let root = finding.project().and_then(|project| report.named_root(project));
    code(address_of(finding)) + &root.map(|root| format!(" in {}", code(root))).unwrap_or_default()
}

fn section(report: &Report, finding: &Finding) -> String {
    let (address, status) = (subject(report, finding), finding.verdict());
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
