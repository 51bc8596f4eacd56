//! Mends the broken integrity rules of a Pulumi stack that have a safe mend.

use super::prelude::*;
use crate::repair::pulumi::stack_of;
use crate::state::pulumi::{Breach, StackEdit};
use crate::value::text::counted;

pub struct MendStack;

#[derive(Debug, thiserror::Error)]
#[error("there is no safe mend: {0}. {remedy}", remedy = .0.rule.remedy())]
struct NoSafeMend(Breach);

impl Hinted for NoSafeMend {
    fn hint(&self) -> Option<Hint> {
        None
    }
}

impl Operation for MendStack {
    fn source(&self, _: &State) -> Source {
        Source::State
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        let stack = stack_of(planner.state)?;
        stack.require_known_features()?;
        let (mendable, others): (Vec<_>, Vec<_>) = stack.breaches().into_iter().partition(|breach| breach.is_mendable);
        if mendable.is_empty() {
            return match others.into_iter().next() {
                Some(first) => Err(NoSafeMend(first).into()),
                None => Ok(Repair::new("the stack breaks none of Pulumi's integrity rules")),
            };
        }
        let mut repair = Repair::new(format!("mend {}", counted(mendable.len(), "broken rule")));
        repair.edits.push(Edit::Stack(StackEdit::Mend));
        repair.notes.extend(mendable.iter().map(|breach| Note::remark(breach.rule.mend())));
        repair.notes.extend(others.iter().map(|it| Note::by_hand(format!("Not mended: {it}. {}.", it.rule.remedy()))));
        Ok(repair)
    }

    fn edit_hcl(&self, _: &Repair, _: &CodeContext) -> Result<CodeChanges, Refusal> {
        Ok(CodeChanges::default())
    }

    fn advise_program(&self, _: &Repair, _: &Program) -> CodeChanges {
        CodeChanges::default()
    }

    fn export_hcl(&self, _: &Exporting) -> Result<Vec<String>, Refusal> {
        Err(NoBlock::NoSuchBlock.into())
    }
}
