//! `statemend explain`.

mod markdown;
mod text;

use std::path::PathBuf;

use serde_json::json;

use super::args::{Format, Global};
use super::{CliError, Outcome, output, repair, runtime, verify};
use crate::inspect::ProjectId;
use crate::plan::{Action, Cause, Difference, DifferenceKind, Explanation, UNKNOWN};
use crate::report::named_value;
use crate::session::{ExplainedPlan, Session};
use crate::tool::Cancel;
use crate::value::Value;
use crate::value::text::{counted, printable_json};

/// Text and Markdown cut a value here. JSON has all of it.
const WIDEST_VALUE: usize = 200;
/// And they show this many differences for one resource.
const MOST_DIFFERENCES: usize = 25;

#[derive(clap::Args)]
#[command(mut_group("RepairFlags", |group| group.requires("remedy")))]
pub struct Arguments {
    /// A saved plan, or the output of `show -json` for one
    #[arg(required_unless_present = "run")]
    plan: Option<PathBuf>,
    /// Make the plan instead, with the project's own tool, on a private copy of the state
    #[arg(long, conflicts_with = "plan")]
    run: bool,
    #[arg(long, value_enum, default_value_t, conflicts_with = "remedy")]
    format: Format,
    /// Preview the remedy with this number, as any repair; repeat it for several
    #[arg(long, value_name = "N", value_delimiter = ',')]
    remedy: Vec<usize>,
    /// Exit with status 2 only for these kinds of finding
    #[arg(long, value_enum, value_delimiter = ',', value_name = "KINDS", conflicts_with = "remedy")]
    fail_on: Vec<FailOn>,
    #[command(flatten)]
    flags: repair::RepairFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum FailOn {
    /// Any pending change
    Change,
    /// A change with a warning
    Danger,
}

pub fn run(global: &Global, arguments: &Arguments) -> Result<Outcome, CliError> {
    let session = match Session::open(&global.paths(), global.options()?) {
        Ok(session) => session,
        // A plan can be explained without a state, unless one was named or a remedy needs it.
        Err(_) if global.state.is_empty() && arguments.remedy.is_empty() && !arguments.run => {
            output::tell("No state opens here, so the plan is explained alone. --state names one.");
            Session::open(&[], global.options()?)?
        }
        Err(error) => return Err(error.into()),
    };
    let explained = match &arguments.plan {
        Some(path) => session.plans().read(path, &Cancel::default())?,
        None if session.states().len() > 1 => {
            return Err(CliError::Message("--run plans one project; pass just that one with --state".to_owned()));
        }
        None => verify::cancellable("Planning", |cancel| session.plans().make(ProjectId::FIRST, cancel))?,
    };
    let explained = runtime()?.block_on(session.plans().confirm(&explained));
    explained.cautions.iter().for_each(|caution| output::warn(caution));
    if !arguments.remedy.is_empty() {
        return carry_out(&session, &explained, arguments);
    }
    let explanation = &*explained.explanation;
    match arguments.format {
        Format::Text => output::print(|out| text::write(out, explanation, arguments.plan.as_deref()))?,
        Format::Markdown => output::print_plain(&markdown::page(explanation, &explained.cautions))?,
        Format::Json => output::print_plain(&printable_json(&format!("{:#}", as_json(&explained))))?,
    }
    let counts_all = arguments.fail_on.is_empty() || arguments.fail_on.contains(&FailOn::Change);
    Ok(if explanation.changes.iter().any(|change| counts_all || !change.warnings.is_empty()) {
        Outcome::Findings
    } else if explanation.errored {
        Outcome::Incomplete
    } else {
        Outcome::Done
    })
}

fn carry_out(session: &Session, explained: &ExplainedPlan, arguments: &Arguments) -> Result<Outcome, CliError> {
    let fix = |number: &usize| {
        let found = number.checked_sub(1).and_then(|at| explained.explanation.remedies().nth(at));
        let (change, remedy) =
            found.ok_or_else(|| format!("there is no remedy {number}; run it without --remedy to list them"))?;
        Ok((change, remedy.fix.as_ref().ok_or_else(|| format!("remedy {number} is for you to do: {}", remedy.text))?))
    };
    let fixes: Vec<_> = arguments.remedy.iter().map(fix).collect::<Result<_, String>>().map_err(CliError::Message)?;
    repair::carry_out(session, explained.project, &arguments.flags, |_| Ok(explained.request(fixes)))
}

fn as_json(explained: &ExplainedPlan) -> Value {
    let mut changes = json!(explained.explanation.changes);
    let remedies = changes.as_array_mut().into_iter().flatten().filter_map(|change| change["remedies"].as_array_mut());
    remedies.flatten().zip(1..).for_each(|(remedy, number)| remedy["number"] = json!(number));
    json!({"format_version": 1, "errored": explained.explanation.errored, "cautions": *explained.cautions, "changes": changes,
        "drift": explained.explanation.drift})
}

/// `3 changes: 1 to update, 2 to replace; 2 with warnings`.
fn summary(explanation: &Explanation) -> String {
    let changes = &explanation.changes;
    let drifted = match explanation.drift.len() {
        0 => String::new(),
        count => format!("; {count} changed outside, with nothing to apply"),
    };
    if changes.is_empty() {
        return format!("no resource has a pending change{drifted}");
    }
    let actions = [Action::Create, Action::Update, Action::Replace, Action::Delete, Action::Forget];
    let counts = actions.map(|action| (changes.iter().filter(|change| change.action == action).count(), action));
    let counts: Vec<String> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, it)| format!("{count} to {it}")).collect();
    let warned = Some(changes.iter().filter(|change| !change.warnings.is_empty()).count()).filter(|count| *count > 0);
    let warned = warned.map(|count| format!("; {count} with warnings")).unwrap_or_default();
    format!("{}: {}{warned}{drifted}", counted(changes.len(), "change"), counts.join(", "))
}

fn shown(value: &Value) -> String {
    let text = if value == UNKNOWN { UNKNOWN.to_owned() } else { named_value(value, &Default::default()) };
    text.char_indices().nth(WIDEST_VALUE).map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

/// The differences to show, those that matter first, and how many are left out.
fn chosen(differences: &[Difference]) -> (Vec<&Difference>, usize) {
    let mut sorted: Vec<&Difference> = differences.iter().collect();
    sorted.sort_by_key(|difference| (!difference.forces_replacement, difference.kind == DifferenceKind::Noise));
    sorted.truncate(MOST_DIFFERENCES);
    (sorted, differences.len().saturating_sub(MOST_DIFFERENCES))
}

fn remarks(difference: &Difference) -> String {
    let mut remarks = Vec::new();
    if difference.forces_replacement {
        remarks.push("forces replacement".to_owned());
    }
    if difference.origin.cause() == Cause::Drift {
        remarks.push("reverts drift".to_owned());
    }
    let cause = difference.origin.cause();
    if !matches!(cause, Cause::ChangedValue | Cause::Drift | Cause::UnknownValue | Cause::Noise) {
        remarks.push(cause.to_string());
        return remarks.join("; ");
    }
    remarks.extend(difference.reason.iter().map(|reason| format!("noise: {reason}")));
    remarks.join("; ")
}
