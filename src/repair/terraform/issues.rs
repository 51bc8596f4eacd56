//! Broken entries in words. Those with the same flaw make one issue.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::hint::{Hinted, Notice};
use crate::inspect::{BrokenEntry, Flaw, ProjectId};
use crate::repair::operations::{Cure, retyped};
use crate::repair::{Mend, Prescription, StateIssue};
use crate::state::{Address, State};
use crate::value::text::listed;
use crate::value::{Path, Step};

pub fn issues_of_entries(project: ProjectId, state: &State, entries: Vec<BrokenEntry>) -> Vec<StateIssue> {
    let mut groups: IndexMap<String, Vec<BrokenEntry>> = IndexMap::new();
    for entry in entries {
        groups.entry(trouble(&entry.flaw)).or_default().push(entry);
    }
    let issue = |(trouble, entries): (String, Vec<BrokenEntry>)| {
        let text = format!("{}: {trouble}", listed(entries.iter().map(|entry| &entry.address)));
        let address = Some(entries[0].address.clone());
        match entries.iter().find_map(|entry| Cure::of(&entry.flaw, None).err()) {
            Some(refusal) => {
                let notice = Notice { text: format!("{text} {refusal}."), hint: refusal.hint() };
                StateIssue { project, address, notice, operation: None, prescription: None }
            }
            None => StateIssue {
                project,
                address,
                notice: text.into(),
                prescription: Some(prescription(state, &entries)),
                operation: Some(Arc::new(Mend::of(entries))),
            },
        }
    };
    groups.into_iter().map(issue).collect()
}

fn trouble(flaw: &Flaw) -> String {
    match flaw {
        Flaw::ProviderGone { stored, would_be_destroyed, .. } => format!(
            "stored under {}, a provider configuration that the code no longer has, so every plan fails.{}",
            stored.reference,
            if *would_be_destroyed {
                " No block declares it either: once it has a provider, the next plan destroys its object, unless you forget it."
            } else {
                ""
            }
        ),
        Flaw::SourceChanged { stored, wanted, .. } => format!(
            "stored under the provider {stored}, while the project uses {wanted}. Every plan fails unless both are installed."
        ),
        Flaw::NewerSchema { stored, installed, .. } => format!(
            "written by a newer provider, in schema version {stored}. The installed one has version {installed}, so every plan fails."
        ),
        Flaw::UnknownAttributes(paths) => {
            let names: indexmap::IndexSet<String> = paths.iter().map(name_without_positions).collect();
            format!(
                "the installed provider has no {}. `terraform show` fails on that, and so does a plan unless the provider drops it.",
                listed(names.iter().map(|name| format!("`{name}`")))
            )
        }
        Flaw::DeposedTwin => {
            "a deposed entry holds the same object as the current one, so the next apply DELETES the live object."
                .to_owned()
        }
        Flaw::RenamedType(name) => {
            format!(
                "its type is now called {name}. A plan fails on the old name, or destroys the object and creates another."
            )
        }
        Flaw::UnknownType => "the installed provider has no such type, so every plan fails.".to_owned(),
    }
}

fn name_without_positions(path: &Path) -> String {
    path.steps().iter().filter(|step| matches!(step, Step::Name(_))).cloned().collect::<Path>().to_string()
}

fn prescription(state: &State, entries: &[BrokenEntry]) -> Prescription {
    let (flaw, address) = (&entries[0].flaw, common_address(state, entries));
    match (flaw, address) {
        (Flaw::UnknownAttributes(paths), Some(address))
            if let [path] = &paths[..]
                && entries.iter().all(|entry| entry.flaw == *flaw) =>
        {
            Prescription::Unset { address, path: path.clone() }
        }
        (Flaw::RenamedType(name), Some(from)) if let Ok(to) = retyped(&from, name) => Prescription::Move { from, to },
        (_, address) => Prescription::Mend { kind: flaw.kind(), address },
    }
}

/// An address that stands for exactly these entries, if one instance or one whole resource does.
fn common_address(state: &State, entries: &[BrokenEntry]) -> Option<Address> {
    let first = &entries.first()?.address;
    let address: Address = if entries.len() == 1 { first.clone() } else { first.terraform().ok()?.resource().into() };
    let is_within =
        |entry: &BrokenEntry| entry.address.terraform().is_ok_and(|it| it.resource().to_string() == address.as_str());
    let selected = state.select(&address).ok()?.resources.len();
    (selected == entries.len() && (selected == 1 || entries.iter().all(is_within))).then_some(address)
}
