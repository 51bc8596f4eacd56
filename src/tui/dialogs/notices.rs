//! The warnings that stay in view, and the page that lists them with the states and tenants.

use ratatui::style::Style;

use super::Page;
use crate::hint::{Hint, Notice};
use crate::inspect::{CodeFinding, ProjectId};
use crate::tui::component::DialogKind;
use crate::tui::context::Context;
use crate::tui::hints::Place;
use crate::tui::keys::{Action, BrowseAction, GlobalAction, ProjectAction};
use crate::tui::text::{BAD, CAUTION, Line, PLAIN, STRONG, line};
use crate::value::text::{counted, listed};

/// For the header, worst first.
pub fn warnings(cx: &Context, place: &Place) -> Vec<(String, Style)> {
    let mut warnings: Vec<_> = dangers(cx, place).into_iter().map(|danger| (danger, BAD)).collect();
    if cx.lacks_credentials() {
        let mut text = "No credentials, so nothing is compared.".to_owned();
        if place.dialogs.is_empty() {
            text += &format!(" {} names the variables.", ProjectAction::Notices.key());
        }
        warnings.push((text, CAUTION));
    }
    warnings.extend(cautions(cx, place).into_iter().map(|caution| (caution, CAUTION)));
    warnings
}

fn dangers(cx: &Context, place: &Place) -> Vec<String> {
    let mut dangers: Vec<String> = cx.items.wrong_tenants.iter().map(ToString::to_string).collect();
    for root in &cx.overview.unopened {
        dangers.push(format!("{} was not opened: {}", root.root, root.reason.text));
    }
    if cx.is_outdated {
        dangers.push(place.word(&Notice::new("The state or a file changed after it was loaded.", Hint::Reload)));
    }
    dangers
}

fn cautions(cx: &Context, place: &Place) -> Vec<String> {
    let (overview, mut cautions) = (&cx.overview, Vec::new());
    for caution in &overview.cautions {
        // A stack issue has a row of its own.
        if !overview.issues.iter().any(|issue| issue.notice == *caution) {
            cautions.push(place.word(caution));
        }
    }
    cautions.extend(cx.broken.cautions.iter().map(|caution| place.word(caution)));
    if overview.needs_consent {
        let text = "The state is encrypted, or may be, and its backup would not be, so it cannot be written.";
        cautions.push(place.word(&Notice::new(text, Hint::AllowClearBackups)));
    }
    if !place.dialogs.contains(&DialogKind::Variables) {
        cautions.extend(missing_variables(cx, place));
    }
    cautions.extend(cx.plan.iter().flat_map(|plan| plan.cautions.to_vec()));
    cautions
}

fn missing_variables(cx: &Context, place: &Place) -> Vec<String> {
    let mut warnings = Vec::new();
    for (project, variables) in ProjectId::each(&cx.variables).filter(|(_, it)| !it.missing.is_empty()) {
        let mut text = format!("No value for {}", listed(variables.missing.iter().map(|name| format!("var.{name}"))));
        if cx.variables.len() > 1 {
            text += &format!(" in {}", cx.session.state_name(project));
        }
        let remedy = if variables.offered.is_empty() {
            "Start statemend with --var-file or --var.".to_owned()
        } else {
            let files = listed(variables.offered.iter().map(|file| file.display().to_string()));
            place.on_main(ProjectAction::Variables, &format!("offers {files}"))
        };
        warnings.push(format!("{text}, so some code is not compared. {remedy}"));
    }
    warnings
}

fn describe_unknown(finding: &CodeFinding) -> String {
    let subject = finding.address.as_ref().map_or("The whole project", |address| address.as_str());
    let place = finding.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
    format!("{subject}{place}. {}", finding.advice())
}

pub fn notices(cx: &Context) -> Page {
    let (session, place) = (&cx.session, cx.place.inside(DialogKind::Other));
    let mut lines = Vec::new();
    let mut add_section = |title: &str, style, texts: Vec<String>| {
        if !texts.is_empty() {
            lines.push(line(title, style));
            lines.extend(texts.iter().map(|text| line(format!("  {text}"), PLAIN)));
            lines.push(Line::default());
        }
    };
    add_section("Not connected", BAD, cx.overview.unconnected.iter().map(|it| place.word(it)).collect());
    if cx.lacks_credentials() {
        let remedy = "Set those variables, as for the provider, and start statemend again.".to_owned();
        let meanwhile = if session.project_count() > 0 {
            format!("Until then the state can be browsed and edited; {} shows it.", GlobalAction::Back.key())
        } else {
            place.word(&Notice::new("No state is open either.", Hint::OpenStateOrDemo))
        };
        add_section("What to do", STRONG, vec![remedy, meanwhile]);
    }
    add_section("Warnings", CAUTION, [dangers(cx, &place), cautions(cx, &place)].concat());
    let describe_state = |project| format!("{} ({})", session.state_title(project), session.backend(project));
    add_section("States", STRONG, session.projects().into_iter().map(describe_state).collect());
    add_section("Tenants", STRONG, cx.overview.tenants.clone());

    add_section(
        "Code that could not be worked out",
        STRONG,
        cx.items.unknown_code.iter().map(describe_unknown).collect(),
    );

    let mut unsearched = Vec::new();
    if cx.search.child_lists_left > 0 {
        let effect = format!("reads those {}", counted(cx.search.child_lists_left, "list"));
        unsearched.push(format!("Children of managed parents. {}", place.on_main(BrowseAction::Children, &effect)));
    }
    if !cx.lacks_credentials() {
        unsearched.extend(cx.search.unsearched.iter().map(|it| format!("{}: {}", it.type_name, it.failure.message)));
    }
    add_section("Not searched for unmanaged objects", STRONG, unsearched);
    Page::new("Notices", lines)
}
