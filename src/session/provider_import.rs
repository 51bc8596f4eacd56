//! Rebinds and imports of any type, worked out by a real import into a private copy of the state.

use std::sync::Arc;

use super::via_provider::Reading;
use super::{Session, SessionError};
use crate::catalog;
use crate::repair::{Import, Operation, Repair};
use crate::state::{Dialect, Edit, NewResource, Resource, State};
use crate::tool::Cancel;
use crate::tool::terraform::{PlanOptions, Refresh};
use crate::value::{Path, Value, collect_texts, is_empty, rewrite_texts};

/// An output follows a rebind only if the old ID is too long to be there by chance.
const SHORTEST_UNMISTAKABLE_ID: usize = 16;

impl Session {
    /// Whether [`Session::through_provider`] would run the project's tool for this operation.
    pub fn needs_provider(&self, project: usize, operation: &Operation, is_asked: bool) -> bool {
        let (Operation::Rebind { address, .. } | Operation::Import(Import { address, .. })) = operation else {
            return false;
        };
        let state = self.states().get(project).filter(|state| state.dialect() == Dialect::Terraform);
        let type_name = state.and_then(|state| state.type_at(address).ok());
        is_asked || type_name.is_some_and(|name| catalog::find(&name).is_none())
    }

    /// Has the provider work out a rebind or an import, where that is asked for or the catalog lacks the type. Any
    /// other operation comes back as it is. Blocks.
    pub fn through_provider(
        &self,
        project: usize,
        operation: Operation,
        is_asked: bool,
        cancel: &Cancel,
    ) -> Result<Operation, SessionError> {
        if !self.needs_provider(project, &operation, is_asked) {
            return Ok(operation);
        }
        if self.options.read_only {
            return Err(SessionError::ReadOnly);
        }
        let mut repair = match operation {
            Operation::Import(import) if import.alias.is_some() || !import.values.is_empty() => {
                return Err(SessionError::refused(
                    "the provider imports this type by itself; leave out --provider and --set, and `set` values after",
                ));
            }
            Operation::Import(import) => self.import_via_provider(project, &import, cancel)?,
            Operation::Rebind { address, id } => self.rebind_via_provider(project, &address, id, cancel)?,
            other => return Ok(other),
        };
        let secrets = crate::inspect::secrets_of(self.states(), repair.secrets.clone());
        for text in repair.notes.iter_mut().chain([&mut repair.summary]) {
            *text = secrets.scrub(text).into_owned();
        }
        Ok(Operation::Prepared(repair))
    }

    fn import_via_provider(&self, project: usize, import: &Import, cancel: &Cancel) -> Result<Repair, SessionError> {
        let state = &self.states()[project];
        let address = state.spell(&import.address)?;
        if state.get(&address).is_some() {
            return Err(crate::state::EditError::Occupied(address.to_string()).into());
        }
        let imported = self.imported(project, state, &address, &import.import_id, cancel)?;
        let new = imported.find(&address)?;
        let mut repair = Repair::new(format!("import {} as {address}", new.id().unwrap_or(&import.import_id)))
            .note("The next plan will no longer create it, and will update whatever differs from the configuration.");
        repair.secrets = marked_texts(new);
        repair.edits.push(insertion(new, imported.entry(new)?["attributes"].take(), &[]));
        Ok(repair)
    }

    fn rebind_via_provider(
        &self,
        project: usize,
        address: &str,
        id: Option<String>,
        cancel: &Cancel,
    ) -> Result<Repair, SessionError> {
        let state = &self.states()[project];
        let old = state.find(address)?;
        let address = &old.address;
        let Some(id) = id else {
            return Err(SessionError::refused(format!(
                "a provider cannot search for candidates; give the import ID of the new object for {address}"
            )));
        };
        let forget = Edit::Forget { address: address.clone() };
        let imported = self.imported(
            project,
            &state.apply(std::slice::from_ref(&forget)).map_err(crate::state::EditError::from)?,
            address,
            id.trim(),
            cancel,
        )?;
        let new = imported.find(address)?;
        if old.id().is_some() && old.id() == new.id() {
            return Ok(Repair::new(format!("{address} is already bound to {id}")));
        }
        let mut repair = Repair::new(format!("rebind {address} to {}", new.id().unwrap_or(&id)))
            .note("The next plan will no longer create it, and will update whatever differs from the configuration.");
        repair.secrets = marked_texts(new);
        if new.schema_version == old.schema_version {
            let mut attributes = old.attributes().clone();
            for (name, value) in attributes.as_object_mut().into_iter().flatten() {
                if !is_carried(old, name, &new.attributes()[name]) {
                    *value = new.attributes()[name].clone();
                }
            }
            repair.set_changed(address, old.attributes(), &attributes);
        } else {
            // The stored attributes have an older shape, which only a whole new entry can leave behind.
            if state.objects().iter().any(|it| it.address == *address && it.deposed.is_some()) {
                return Err(SessionError::refused(format!("{address} has a deposed object; apply or forget it first")));
            }
            let mut attributes = imported.entry(new)?["attributes"].take();
            for (name, value) in attributes.as_object_mut().into_iter().flatten() {
                if is_carried(old, name, value) && old.attributes()[name].is_string() {
                    *value = old.attributes()[name].clone();
                }
            }
            repair.secrets.extend(marked_texts(old));
            repair.edits.extend([forget, insertion(new, attributes, old.dependencies())]);
        }
        let names = old.attributes().as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        let carried: Vec<&str> = names.filter(|name| is_carried(old, name, &new.attributes()[name])).collect();
        if !carried.is_empty() {
            let names = carried.join(", ");
            repair
                .notes
                .push(format!("{address} keeps the old object's {names}, which an import omits. They may be stale."));
        }
        if let Some(ids) = old.id().zip(new.id()).filter(|(old, _)| !old.is_empty()) {
            self.follow_new_id(project, old, ids, &mut repair, cancel)?;
        }
        Ok(repair)
    }

    /// The state that a real import leaves, unless the object is already bound.
    fn imported(
        &self,
        project: usize,
        state: &State,
        address: &str,
        id: &str,
        cancel: &Cancel,
    ) -> Result<State, SessionError> {
        let imported = self.planner(project)?.import(state, address, id, cancel).map_err(|it| self.tool_error(it))?;
        let new = imported.find(address)?;
        // Some providers give every object the same ID, so all that names it has to agree.
        let is_rival = |other: &&Resource| {
            let is_named_alike = ["id", "name"].iter().all(|name| other.attributes()[name] == new.attributes()[name]);
            other.type_name == new.type_name && other.provider == new.provider && is_named_alike
        };
        match state.managed().find(is_rival).filter(|_| new.id().is_some_and(|id| id != "none")) {
            Some(rival) => Err(SessionError::refused(format!(
                "{id} is already bound to {}; one object cannot have two addresses",
                rival.address
            ))),
            None => Ok(imported),
        }
    }

    /// With no catalog to say what is a reference, a copy of the old ID follows only where the provider reads the new.
    fn follow_new_id(
        &self,
        project: usize,
        rebound: &Resource,
        (old, new): (&str, &str),
        repair: &mut Repair,
        cancel: &Cancel,
    ) -> Result<(), SessionError> {
        let state = &self.states()[project];
        let renamed = |value: &Value, from: &str| {
            let mut value = value.clone();
            rewrite_texts(&mut value, &mut |text| (text == from).then(|| new.clone_into(text)).is_some())
                .then_some(value)
        };
        let others = || state.managed().filter(|other| other.address != rebound.address);
        let holders: Vec<&Resource> = others().filter(|other| renamed(other.attributes(), old).is_some()).collect();
        if !holders.is_empty() {
            let targets: Vec<String> = holders.iter().map(|holder| holder.address.to_string()).collect();
            let options = PlanOptions { refresh: Refresh::Only, targets: &targets, overlay: None };
            let run = self.run_plan(
                &self.planner(project)?,
                &state.apply(&repair.edits).map_err(crate::state::EditError::from)?,
                &options,
                cancel,
            )?;
            for holder in holders {
                let (address, stored) = (&holder.address, holder.attributes());
                let reading = run.reading(address, stored);
                for (name, value) in stored.as_object().into_iter().flatten() {
                    let Some(value) = renamed(value, old) else { continue };
                    let reason = match &reading {
                        Reading::Found { live, .. } if renamed(&live[name], old).is_some() => {
                            "the provider still reads it there"
                        }
                        Reading::Found { live, .. } if renamed(&live[name], new).is_none() => {
                            "the provider does not read the new one there"
                        }
                        Reading::Found { .. } if renamed(&stored[name], new).is_some() => "it holds the new one too",
                        Reading::Found { .. } => {
                            repair.edits.push(Edit::Set { address: address.clone(), attribute: name.clone(), value });
                            continue;
                        }
                        Reading::Gone => "its own object was not found, so rebind it next",
                        Reading::Failed(_) => "it could not be read",
                    };
                    repair.notes.push(format!("{address} keeps the old ID in {name}: {reason}."));
                }
            }
        }
        if old.len() >= SHORTEST_UNMISTAKABLE_ID && others().all(|other| other.id() != Some(old)) {
            let outputs = state.outputs().iter().filter_map(|it| Some((it.name.clone(), renamed(&it.value, old)?)));
            repair.edits.extend(outputs.map(|(name, value)| Edit::SetOutput { name, value }));
        }
        Ok(())
    }
}

/// Whether the old value stays, because an import leaves out what the service never returns.
fn is_carried(old: &Resource, name: &str, imported: &Value) -> bool {
    let is_secret = || crate::value::is_secret_name(name) || old.marks().contains(&Path::name(name));
    !is_empty(&old.attributes()[name]) && (imported.is_null() || is_empty(imported) && is_secret())
}

fn marked_texts(resource: &Resource) -> Vec<String> {
    let mut found = Vec::new();
    let marked = resource.marks().iter().filter_map(|mark| mark.get(resource.attributes()));
    marked.for_each(|value| collect_texts(&value, &mut found));
    found
}

fn insertion(imported: &Resource, attributes: Value, dependencies: &[String]) -> Edit {
    Edit::Insert(Box::new(NewResource {
        address: imported.address.clone(),
        provider: Arc::clone(&imported.provider),
        schema_version: imported.schema_version,
        attributes,
        configured: Vec::new(),
        secret_paths: imported.marks().to_vec(),
        references: dependencies.iter().map(|block| (String::new(), block.as_str().into())).collect(),
    }))
}
