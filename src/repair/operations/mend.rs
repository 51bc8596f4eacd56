//! Mends the entries of a Terraform state that stop the tool, or that make it delete a live object.

use std::collections::HashMap;
use std::sync::Arc;

use super::prelude::*;
use crate::inspect::{BrokenEntry, Flaw, is_same_object};
use crate::state::terraform::{ProviderSource, TerraformAddress, with_source};
use crate::state::{EntryChange, Provider};
use crate::value::Path;
use crate::value::text::listed;

/// The entries are in the order in which they were found, which puts a change of address last.
pub struct Mend {
    pub entries: Vec<BrokenEntry>,
    /// The provider configuration to use where several are left, as [`configuration_name`] spells it.
    pub provider: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub(in crate::repair) enum MendRefusal {
    #[error("Any of the configurations {0} could stand in, and they may lead to different accounts")]
    SeveralProviders(String),
    #[error(
        "Those are different providers, which store other attributes. Forget the entry, and import its object again"
    )]
    OtherProvider,
    #[error("The stored values do not fit the installed schema. Install the newer provider again")]
    DoesNotFit,
    #[error(
        "Install a provider version that has it, or forget the entry and import its object as the type that replaced it"
    )]
    UnknownType,
}

impl Hinted for MendRefusal {
    fn hint(&self) -> Option<Hint> {
        matches!(self, Self::SeveralProviders(_)).then_some(Hint::ChooseProvider)
    }
}

/// What mending one flaw comes to.
pub(in crate::repair) enum Cure<'f> {
    Provider(&'f Arc<Provider>),
    Source(&'f Arc<Provider>),
    Reshape { version: Option<u64>, unknown: &'f [Path] },
    DropTwins,
    Retype(&'static str),
}

impl<'f> Cure<'f> {
    pub fn of(flaw: &'f Flaw, chosen: Option<&str>) -> Result<Self, MendRefusal> {
        Ok(match flaw {
            Flaw::ProviderGone { remaining, .. } => {
                let is_meant =
                    |it: &&Arc<Provider>| chosen.map_or(remaining.len() == 1, |name| configuration_name(it) == name);
                let several =
                    || MendRefusal::SeveralProviders(listed(remaining.iter().map(|it| configuration_name(it))));
                Self::Provider(remaining.iter().find(is_meant).ok_or_else(several)?)
            }
            Flaw::SourceChanged { new, .. } => Self::Source(new.as_ref().ok_or(MendRefusal::OtherProvider)?),
            Flaw::NewerSchema { installed, unknown, .. } => {
                Self::Reshape { version: Some(*installed), unknown: unknown.as_ref().ok_or(MendRefusal::DoesNotFit)? }
            }
            Flaw::UnknownAttributes(unknown) => Self::Reshape { version: None, unknown },
            Flaw::DeposedTwin => Self::DropTwins,
            Flaw::RenamedType(name) => Self::Retype(name),
            Flaw::UnknownType => return Err(MendRefusal::UnknownType),
        })
    }
}

/// `default`, `eu`, or with the module that has the block, `module.a.default`.
fn configuration_name(provider: &Provider) -> String {
    let alias = provider.alias.as_deref().unwrap_or("default");
    provider.module.as_ref().map_or_else(|| alias.to_owned(), |module| format!("{module}.{alias}"))
}

pub(in crate::repair) fn retyped(address: &Address, type_name: &str) -> Result<Address, Refusal> {
    Ok(TerraformAddress { type_name: type_name.to_owned(), ..address.terraform()?.clone() }.into())
}

impl Mend {
    pub fn of(entries: Vec<BrokenEntry>) -> Self {
        Self { entries, provider: None }
    }

    /// Drops the deposed objects at each address that are its current one.
    pub fn deposed_twins(addresses: Vec<Address>) -> Self {
        Self::of(addresses.into_iter().map(|address| BrokenEntry { address, flaw: Flaw::DeposedTwin }).collect())
    }
}

/// The repair so far, with the source that it has given each entry.
#[derive(Default)]
struct Mending<'m> {
    repair: Repair,
    sources: HashMap<&'m Address, ProviderSource>,
}

impl<'m> Mending<'m> {
    /// Returns a line for the history, or `None` if the entry needs nothing now.
    fn cure(&mut self, state: &State, address: &'m Address, cure: Cure) -> Result<Option<String>, Refusal> {
        let (edits_before, repair) = (self.repair.edits.len(), &mut self.repair);
        let change = |change| Edit::Entry { address: address.clone(), change };
        let line = match cure {
            Cure::Source(new) => {
                self.sources.extend(ProviderSource::of(new).map(|source| (address, source)));
                repair.edits.push(change(EntryChange::Provider(Arc::clone(new))));
                format!("give {address} the provider {}", new.reference)
            }
            Cure::Provider(chosen) => {
                let source = self.sources.get(address);
                let new = source.map_or_else(|| Arc::clone(chosen), |source| Arc::new(with_source(chosen, source)));
                repair.edits.push(change(EntryChange::Provider(Arc::clone(&new))));
                format!("give {address} the provider {}", new.reference)
            }
            Cure::Reshape { version, unknown } => {
                let stored = state.find(address)?.attributes();
                let mut kept = stored.clone();
                // One that is gone already needs nothing.
                unknown.iter().for_each(|path| _ = path.remove(&mut kept));
                repair.reshape(address, stored, &kept);
                repair.edits.extend(version.map(EntryChange::SchemaVersion).map(change));
                format!("fit {address} to the installed provider")
            }
            Cure::DropTwins => {
                let current = state.find(address)?;
                let twins = state.deposed_at(address).filter(|deposed| is_same_object(current, deposed));
                repair
                    .edits
                    .extend(twins.filter_map(|it| it.deposed.clone()).map(EntryChange::DropDeposed).map(change));
                format!("drop the deposed twin of {address}")
            }
            Cure::Retype(name) => {
                let to = retyped(address, name)?;
                repair.edits.push(Edit::Move { from: address.clone(), to: to.clone() });
                repair.subjects.push(to.clone());
                return Ok(Some(format!("move {address} to {to}")));
            }
        };
        repair.subjects.push(address.clone());
        Ok((repair.edits.len() > edits_before).then_some(line))
    }
}

fn note_on(flaw: &Flaw) -> Option<Note> {
    Some(match flaw {
        Flaw::ProviderGone { would_be_destroyed: true, .. } => Note::Doubt(
            "No block declares the resource, so once it has a provider the next plan DESTROYS its object. To keep the \
             object, forget the entry or move it to a declared address."
                .into(),
        ),
        Flaw::SourceChanged { stored, wanted, .. } => {
            Note::remark(format!("This is right only if {wanted} continues {stored}, as a fork or under a new name."))
        }
        Flaw::NewerSchema { .. } => Note::Doubt(
            "The values have the types that the installed provider expects, but the newer one may have meant something \
             else by them. If the downgrade was an accident, install the newer provider again instead."
                .into(),
        ),
        Flaw::DeposedTwin => Note::forecast("The current entry stays, and the next apply no longer deletes its object."),
        _ => return None,
    })
}

impl Operation for Mend {
    fn source(&self, _: &State) -> Source {
        Source::State
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        let (mut mending, mut lines, mut refused) = (Mending::default(), Vec::new(), Vec::new());
        for (done, BrokenEntry { address, flaw }) in self.entries.iter().enumerate() {
            planner.advance(Step::Planning, done, self.entries.len())?;
            let cure = Cure::of(flaw, self.provider.as_deref()).map_err(Refusal::from);
            match cure.and_then(|cure| mending.cure(planner.state, address, cure)) {
                Ok(None) => {}
                Ok(Some(line)) => {
                    lines.push(line);
                    mending.repair.notes.extend(note_on(flaw));
                }
                Err(refusal) => refused.push((address.clone(), refusal)),
            }
        }
        mending.repair.notes.extend(left_out(refused, !lines.is_empty())?);
        if lines.is_empty() {
            return Ok(Repair::new("no entry needs that mend"));
        }
        let Repair { summary, details, .. } = Repair::of_lines("mend", lines);
        let summary = if details.is_empty() { summary } else { format!("mend {} flaws", details.len()) };
        Ok(Repair { summary, details, ..mending.repair })
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        let mut draft = Draft::new(context);
        crate::repair::terraform::follow_moves(&mut draft, &repair.edits)?;
        Ok(draft.finish())
    }

    fn advise_program(&self, _: &Repair, _: &Program) -> CodeChanges {
        CodeChanges::default()
    }

    fn export_hcl(&self, _: &Exporting) -> Result<Vec<String>, Refusal> {
        Err(NoBlock::NoSuchBlock.into())
    }
}
