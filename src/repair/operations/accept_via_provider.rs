//! Takes what the project's own provider reads into the state, for drift that statemend cannot read itself.

use super::Accept;
use super::prelude::*;
use crate::diff::{self, Sides};
use crate::inspect::{Inspector, Managed, ProviderReading};
use crate::repair::ProviderJob;
use crate::value::collect_texts;
use crate::value::text::counted;

pub struct AcceptViaProvider(pub Accept);

#[derive(Debug, thiserror::Error)]
enum ReadingRefusal {
    #[error("the provider no longer finds the object of {0}, so there is nothing to accept")]
    Gone(Address),
    #[error("{0}: {1}")]
    Failed(Address, String),
    #[error("the installed provider stores `{1}` of {0} in a newer form; run `apply -refresh-only` instead")]
    Upgraded(Address, String),
}

impl Hinted for ReadingRefusal {
    fn hint(&self) -> Option<Hint> {
        matches!(self, Self::Gone(_)).then_some(Hint::RebindOrForget)
    }
}

impl Operation for AcceptViaProvider {
    fn source(&self, _: &State) -> Source {
        Source::Provider(ProviderJob::Accept(self.0.clone()))
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        self.0.plan(planner)
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        self.0.edit_hcl(repair, context)
    }

    fn advise_program(&self, repair: &Repair, program: &Program) -> CodeChanges {
        self.0.advise_program(repair, program)
    }

    fn export_hcl(&self, exporting: &Exporting) -> Result<Vec<String>, Refusal> {
        self.0.export_hcl(exporting)
    }
}

impl Accept {
    /// The repair for what the provider read of each resource.
    pub fn of_readings<'a>(
        &self,
        inspector: Inspector<'a>,
        readings: Vec<(Managed<'a>, ProviderReading)>,
    ) -> Result<Repair, Refusal> {
        let (mut taken, mut lines, mut refused) = (Repair::default(), Vec::new(), Vec::new());
        for (managed, reading) in readings {
            let address = &managed.resource().address;
            match self.take_reading(inspector, managed, reading, &mut taken) {
                Ok(0) => {}
                Ok(count) => lines.push(format!("accept {} in {address}", counted(count, "live value"))),
                Err(refusal) => refused.push((address.clone(), refusal)),
            }
        }
        let left_out = left_out(refused, !lines.is_empty())?;
        if lines.is_empty() {
            return Ok(Repair::unneeded(&self.addresses, "has no drift to accept", "have no drift to accept"));
        }
        let forecast = "The next plan still reverts whatever the configuration sets otherwise; change it there too.";
        let Repair { summary, details, .. } = Repair::of_lines("accept the drift of", lines);
        taken.notes.extend([Note::forecast(forecast)].into_iter().chain(left_out));
        Ok(Repair { summary, details, ..taken })
    }

    /// Returns how many values it took.
    fn take_reading(
        &self,
        inspector: Inspector,
        managed: Managed,
        reading: ProviderReading,
        repair: &mut Repair,
    ) -> Result<usize, Refusal> {
        let (address, own) = (&managed.resource().address, managed.resource().attributes());
        let (stored, live, marks) = match reading {
            ProviderReading::Found { stored, live, marks } => (stored, live, marks),
            ProviderReading::Gone => return Err(ReadingRefusal::Gone(address.clone()).into()),
            ProviderReading::Failed(why) => return Err(ReadingRefusal::Failed(address.clone(), why).into()),
        };
        let mut comparison = match managed.known() {
            Some((known, _)) => diff::compare(Sides::STATE_LIVE, Some(&known.attributes), stored, live),
            None => diff::compare(Sides::STATE_REFRESHED, None, stored, live),
        };
        inspector.apply_rules(managed, &mut comparison.changes);
        let changes = self.chosen(&comparison, stored)?;
        // A plan shows the entry after the provider's schema upgrade, which the state's own entry has not had.
        let mut names = changes.iter().map(|change| change.path.attribute());
        if let Some(name) = names.find(|name| own.get(name) != stored.get(name)) {
            return Err(ReadingRefusal::Upgraded(address.clone(), name.to_owned()).into());
        }
        if !changes.is_empty() {
            repair.set_changed(address, stored, &diff::take_right(stored, changes.iter().copied())?);
            repair.subjects.push(address.clone());
            for value in marks.iter().flat_map(|mark| [mark.get(stored), mark.get(live)]).flatten() {
                collect_texts(&value, &mut repair.secrets);
            }
        }
        Ok(changes.len())
    }
}
