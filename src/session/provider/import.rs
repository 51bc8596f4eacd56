//! Rebinds and imports of any type, worked out by a real import into a private copy of the state.

use std::sync::Arc;

use super::ViaProvider;
use crate::inspect::ProviderReading as Reading;
use crate::repair::{Note, ProviderJob, Repair};
use crate::session::SessionError;
use crate::state::{Edit, EditError, NewResource, Resource, State};
use crate::tool::terraform::{PlanOptions, Refresh};
use crate::value::{Path, Value, collect_texts, is_empty, rewrite_texts};

/// An output follows a rebind only if the old ID is too long to be there by chance.
const SHORTEST_UNMISTAKABLE_ID: usize = 16;

const FORECAST: &str =
    "The next plan will no longer create it, and will update whatever differs from the configuration.";

impl ViaProvider<'_> {
    pub(in crate::session) fn work_out(&self, job: &ProviderJob) -> Result<Repair, SessionError> {
        match job {
            ProviderJob::Accept(accept) => self.accept(accept),
            ProviderJob::Import { address, import_id } => self.import(address, import_id),
            ProviderJob::Rebind { address, import_id } => self.rebind(address, import_id),
        }
    }

    fn import(&self, address: &str, import_id: &str) -> Result<Repair, SessionError> {
        let address = self.state().spell(address)?;
        if self.state().get(&address).is_some() {
            return Err(EditError::Occupied(address.to_string()).into());
        }
        let imported = self.imported(self.state(), &address, import_id)?;
        let new = imported.find(&address)?;
        let repair = Repair::new(format!("import {} as {address}", new.id().unwrap_or(import_id)))
            .with(Note::forecast(FORECAST));
        let edits = vec![insertion(new, imported.entry(new)?["attributes"].take(), &[])];
        Ok(Repair { edits, subjects: vec![address], secrets: marked_texts(new), ..repair })
    }

    fn rebind(&self, address: &str, id: &str) -> Result<Repair, SessionError> {
        let state = self.state();
        let old = state.find(address)?;
        let address = &old.address;
        let forget = Edit::Forget { address: address.clone() };
        let imported = self.imported(&state.apply(std::slice::from_ref(&forget))?, address, id)?;
        let new = imported.find(address)?;
        if old.id().is_some() && old.id() == new.id() {
            return Ok(Repair::new(format!("{address} is already bound to {id}")));
        }
        let mut repair =
            Repair::new(format!("rebind {address} to {}", new.id().unwrap_or(id))).with(Note::forecast(FORECAST));
        repair.subjects.push(address.clone());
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
            // The stored attributes have an older shape, so the whole entry is replaced.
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
            let text = format!("{address} keeps the old object's {names}, which an import omits. They may be stale.");
            repair.notes.insert(Note::remark(text));
        }
        if let Some(ids) = old.id().zip(new.id()).filter(|(old, _)| !old.is_empty()) {
            self.follow_new_id(old, ids, &mut repair)?;
        }
        Ok(repair)
    }

    /// The state that a real import leaves, unless the object is already bound.
    fn imported(&self, state: &State, address: &str, id: &str) -> Result<State, SessionError> {
        let imported = self.terraform()?.import(state, address, id, self.cancel)?;
        let new = imported.find(address)?;
        // Some providers give every object the same ID, so the name has to agree too.
        let has_real_id = new.id().is_some_and(|id| id != "none");
        let is_rival = |other: &&Resource| {
            let is_named_alike = ["id", "name"].iter().all(|name| other.attributes()[name] == new.attributes()[name]);
            other.type_name == new.type_name && other.provider == new.provider && is_named_alike
        };
        match state.managed().find(|other| has_real_id && is_rival(other)) {
            Some(rival) => Err(SessionError::refused(format!(
                "{id} is already bound to {}; one object cannot have two addresses",
                rival.address
            ))),
            None => Ok(imported),
        }
    }

    /// The catalog cannot say which attributes are references. So the old ID is replaced only where the provider now
    /// reads the new one.
    fn follow_new_id(
        &self,
        rebound: &Resource,
        (old, new): (&str, &str),
        repair: &mut Repair,
    ) -> Result<(), SessionError> {
        let state = self.state();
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
            let run = self.run_plan(&state.apply(&repair.edits)?, &options)?;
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
                    repair.notes.insert(Note::remark(format!("{address} keeps the old ID in {name}: {reason}.")));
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
        read_only_paths: Vec::new(),
        references: dependencies.iter().map(|block| (String::new(), block.as_str().into())).collect(),
    }))
}
