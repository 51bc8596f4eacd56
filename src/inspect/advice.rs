//! Findings in plain sentences.

use super::{FindingView, Status, WarningKind};
use crate::diff::ChangeKind;
use crate::value::text::counted;

impl FindingView {
    /// What happened, and what the next plan will do about it.
    pub fn advice(&self) -> String {
        let plan = self.dialect.plan_word();
        let taint =
            if self.tainted { format!(" It is tainted, so the next {plan} would replace it.") } else { String::new() };
        let sentence = match (self.status, self.candidates.as_slice()) {
            (Status::IdChanged, [only]) => {
                format!(
                    "Its ID is gone, but {} matches ({}). The next {plan} would try to create it again.",
                    only.id, only.why
                )
            }
            (Status::IdChanged, several) => {
                format!(
                    "Its ID is gone, and {} objects could be it. The next {plan} would try to create it again.",
                    several.len()
                )
            }
            (Status::Missing, _) => {
                format!("It was deleted, and nothing like it is free. The next {plan} would create it again.")
            }
            (Status::Drifted, _) if self.warnings.iter().any(|it| it.kind == WarningKind::DeadReference) => format!(
                "{} changed in the tenant, and it names an object that is gone. Mend that first: it may be the cause.",
                counted(self.count(ChangeKind::Drift), "value")
            ),
            (Status::Drifted, _) => self.advice_on_drift(),
            (Status::Unreadable, _) => {
                format!("It could not be read: {}", self.failure.as_ref().map_or("", |failure| &failure.message))
            }
            (Status::Unsupported, _) => match &self.why_unsupported {
                Some(why) => format!("Nothing was compared, since {why}."),
                None => "statemend cannot read this resource itself, so nothing was compared.".to_owned(),
            },
            (Status::Unmanaged, _) if let Some(reason) = &self.why_exempt => {
                format!("It is unmanaged on purpose: {reason}")
            }
            (Status::Unmanaged, _) if self.builtin => {
                "The service made this object, and no open state manages it.".to_owned()
            }
            (Status::Unmanaged, _) => format!("No open state manages it, so no {plan} will touch it."),
            (Status::InSync, _) => self.advice_on_unmet_code().unwrap_or_else(|| self.agreement()),
        };
        sentence + &taint
    }

    fn agreement(&self) -> String {
        let mut sentence = "It equals the tenant".to_owned();
        let set_aside = [
            (self.count(ChangeKind::Noise), "harmless difference"),
            (self.count(ChangeKind::Ignored), "ignored change"),
        ];
        let set_aside: Vec<String> =
            set_aside.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count, noun)).collect();
        if !set_aside.is_empty() {
            sentence += &format!(", apart from {}", set_aside.join(" and "));
        }
        if !self.unchecked.is_empty() {
            sentence += &format!("; {} could not be compared", counted(self.unchecked.len(), "value"));
        }
        sentence + "."
    }
}
