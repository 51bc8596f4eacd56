//! An explanation as a comment for a pull request.

use super::{MOST_DIFFERENCES, chosen, remarks, shown, summary};
use crate::plan::{Difference, Drifted, Explained, Explanation};
use crate::report::markdown::{cell, code, text};
use crate::value::text::counted;

/// GitHub refuses a comment of more than 65,536 characters.
const LONGEST_PAGE: usize = 64_000;

pub(super) fn page(explanation: &Explanation, cautions: &[String]) -> String {
    let mut page = format!("## statemend: {}\n", summary(explanation));
    page.extend(cautions.iter().map(|caution| format!("\n> **{}**\n", prose(caution))));
    let sections = explanation.changes.iter().map(section).chain(explanation.drift.iter().map(drift_section));
    for (at, section) in sections.enumerate() {
        if page.len() + section.len() > LONGEST_PAGE {
            let rest = counted(explanation.changes.len() + explanation.drift.len() - at, "more change");
            return page + &format!("\n{rest} did not fit; `statemend explain` shows them all.\n");
        }
        page += &section;
    }
    page
}

fn section(change: &Explained) -> String {
    let deposed = if change.deposed.is_some() { ", deposed" } else { "" };
    let mut section = format!("\n### {} {} ({}{deposed})\n", change.action, code(&change.address), change.cause);
    section.extend(change.warnings.iter().map(|warning| format!("\n> **Warning:** {}\n", prose(&warning.message))));
    section += &format!("\n{}\n", prose(&change.why));
    if !change.chain.is_empty() {
        section.push('\n');
        section.extend(change.chain.iter().map(|link| format!("1. {}\n", prose(&link.to_string()))));
    }
    let (differences, more) = chosen(&change.differences);
    if !differences.is_empty() {
        section += "\n| path | state | live | planned | note |\n| --- | --- | --- | --- | --- |\n";
        section.extend(differences.into_iter().map(row));
    }
    if more > 0 {
        section += &format!("\nAnd {more} more.\n");
    }
    section.extend(change.evidence.iter().map(|evidence| format!("\n{}\n", prose(&evidence.text))));
    if !change.remedies.is_empty() {
        section.push('\n');
        section
            .extend(change.remedies.iter().map(|remedy| format!("- **{}:** {}\n", remedy.kind, prose(&remedy.text))));
    }
    section
}

fn drift_section(drifted: &Drifted) -> String {
    let what = if drifted.is_deleted { "deleted outside" } else { "changed outside" };
    let mut section = format!("\n### drift {} ({what})\n", code(&drifted.address));
    if !drifted.differences.is_empty() {
        section += "\n| path | state | live |\n| --- | --- | --- |\n";
    }
    for value in drifted.differences.iter().take(MOST_DIFFERENCES) {
        let [path, state, live] = [value.path.to_string(), shown(&value.state), shown(&value.live)].map(|it| cell(&it));
        section += &format!("| {path} | {state} | {live} |\n");
    }
    if drifted.differences.len() > MOST_DIFFERENCES {
        section += &format!("\nAnd {} more.\n", drifted.differences.len() - MOST_DIFFERENCES);
    }
    section
}

fn row(difference: &Difference) -> String {
    let [state, live, planned] = [&difference.state, &difference.live, &difference.planned].map(|it| cell(&shown(it)));
    format!(
        "| {} | {state} | {live} | {planned} | {} |\n",
        cell(&difference.path.to_string()),
        text(&remarks(difference))
    )
}

/// Escapes a sentence, and shows its backticked parts as code. A backtick in a user's text only changes which parts.
fn prose(sentence: &str) -> String {
    let part = |(at, part): (usize, &str)| match at % 2 {
        1 => code(part),
        _ if part.is_empty() && at > 0 => " ".to_owned(),
        _ => text(part),
    };
    sentence.split('`').enumerate().map(part).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::plan::testing::TestPlan;

    #[test]
    fn a_plans_text_cannot_break_out_of_its_cell_or_sentence() {
        let hostile = "x` | <img src=a>\n# @team [a](b)";
        let draft =
            TestPlan::new().update("a_b.c", json!({"tags": {hostile: hostile}}), json!({"tags": {hostile: "b"}}));
        let page = page(&draft.explain(), &[]);
        let row = page.lines().rfind(|line| line.starts_with('|')).unwrap();
        assert_eq!(row.replace("\\|", "").matches('|').count(), 6, "{page}");
        assert!(page.contains("\\<img src=a\\>\\\\n\\# @\u{200b}team \\[a\\](b)"), "{page}");
        assert_eq!(page.lines().filter(|line| line.starts_with('#')).count(), 2, "{page}");
    }

    #[test]
    fn a_long_plan_is_cut_to_fit_a_comment_with_its_warnings_kept() {
        let creates =
            (0..1500).fold(TestPlan::new(), |draft, number| draft.create(&format!("a_b.c[{number}]"), json!({})));
        let page = page(&creates.delete("okta_app_oauth.last", json!({"id": "0oa1"})).explain(), &[]);
        assert!(page.len() < 65_536 && page.contains("**Warning:**") && page.ends_with("shows them all.\n"));
    }
}
