//! Runs a repair file's steps on a model of the state. Forwards applies them. Backwards tells whether the state
//! already has them.

use std::collections::{HashMap, HashSet};

use super::{FileRefusal, Step};
use crate::inspect::mask_for;
use crate::repair::Refusal;
use crate::state::pulumi::StackEdit;
use crate::state::{Address, Edit, EntryChange, NewResource, Resource, Restoration, State, StoredEntry};
use crate::value::{MASK, Path, Secrets, Value};

/// A state as it is after some steps, without patching its text for each.
pub(super) struct Model<'s> {
    pub state: &'s State,
    entries: HashMap<String, Option<Modelled>>,
    outputs: HashMap<String, Value>,
    secret_ids: HashMap<String, bool>,
    /// The imports, by address and ID, that were undone although the state held other values than they did.
    unlike_their_import: HashSet<(Address, Option<String>)>,
}

#[derive(Default)]
struct Modelled {
    attributes: Value,
    tainted: bool,
    /// It came back by undoing a `forget`, so its attributes are unknown.
    is_unknown: bool,
    /// Where the state has it, for what the model does not hold.
    stored_at: Option<Address>,
}

impl Modelled {
    fn id(&self) -> Option<String> {
        self.attributes["id"].as_str().map(str::to_owned)
    }
}

impl<'s> Model<'s> {
    pub fn of(state: &'s State) -> Self {
        Self {
            state,
            entries: HashMap::new(),
            outputs: HashMap::new(),
            secret_ids: HashMap::new(),
            unlike_their_import: HashSet::new(),
        }
    }

    /// What is at an address. It is copied from the state once, however many steps change it.
    fn slot(&mut self, address: &str) -> &mut Option<Modelled> {
        let stored = |resource: &Resource| Modelled {
            attributes: resource.attributes().clone(),
            tainted: resource.tainted,
            is_unknown: false,
            stored_at: Some(resource.address.clone()),
        };
        self.entries.entry(address.to_owned()).or_insert_with(|| self.state.get(address).map(stored))
    }

    pub fn attributes(&mut self, address: &str) -> &Value {
        self.slot(address).as_ref().map_or(&Value::Null, |entry| &entry.attributes)
    }

    pub fn output(&self, name: &str) -> Value {
        let stored = || self.state.outputs().iter().find(|output| output.name == name).map(|output| &output.value);
        self.outputs.get(name).or_else(stored).cloned().unwrap_or_default()
    }

    pub fn with_current_id(&mut self, mut step: Step) -> Step {
        if let Step::Set { address, id, .. }
        | Step::Forget { address, id }
        | Step::Move { from: address, id, .. }
        | Step::Unprotect { address, id }
        | Step::Entry { address, id, .. }
        | Step::Untaint { address, id } = &mut step
        {
            *id = self.slot(address).as_ref().and_then(Modelled::id);
            if id.is_some() && self.has_secret_id(address) {
                *id = Some(MASK.to_owned());
            }
        }
        step
    }

    /// Only the resource's own secrets count, since gathering all of them would read the whole state for a `forget`.
    fn has_secret_id(&mut self, address: &str) -> bool {
        let state = self.state;
        let judge = |resource: &Resource| {
            mask_for(&Secrets::default(), &resource.type_name, Some(resource), &[])
                .holds_secret(&Path::name("id"), &resource.attributes()["id"])
        };
        *self.secret_ids.entry(address.to_owned()).or_insert_with(|| state.get(address).is_some_and(judge))
    }

    /// Takes out the entry that a step expects.
    fn take(&mut self, address: &str, id: &Option<String>) -> Result<Modelled, Refusal> {
        let entry = self.slot(address).take().ok_or_else(|| stale(format!("{address} is no longer in the state")))?;
        if entry.is_unknown || entry.id() == *id || id.as_deref() == Some(MASK) {
            Ok(entry)
        } else {
            Err(stale(format!("{address} is now bound to another ID")))
        }
    }

    fn put(&mut self, address: &str, entry: Modelled) -> Result<(), Refusal> {
        match self.slot(address).replace(entry) {
            Some(_) => Err(stale(format!("{address} is now taken"))),
            None => Ok(()),
        }
    }

    fn swap(
        &mut self,
        address: &str,
        id: &Option<String>,
        path: &Path,
        from: &Value,
        to: &Value,
    ) -> Result<(), Refusal> {
        let mut entry = self.take(address, id)?;
        if !entry.is_unknown {
            // A stack leaves null properties out.
            let omitted = self.state.dialect().conventions().omits_nulls.then_some(&Value::Null);
            if path.get(&entry.attributes).as_deref().or(omitted) != Some(from) {
                return Err(stale(format!("`{path}` of {address} no longer has the value that it expects")));
            }
            path.set(&mut entry.attributes, to.clone())?;
        }
        self.put(address, entry)
    }

    fn swap_output(&mut self, name: &str, from: &Value, to: &Value) -> Result<(), Refusal> {
        if self.output(name) != *from {
            return Err(stale(format!("the output {name} no longer has the value that it expects")));
        }
        self.outputs.insert(name.to_owned(), to.clone());
        Ok(())
    }

    /// Exchanges all of an entry's attributes. `None` is no entry.
    fn swap_entry(&mut self, address: &str, from: Option<&Value>, to: Option<&Value>) -> Result<(), Refusal> {
        let to = to.map(|attributes| Modelled { attributes: attributes.clone(), ..Modelled::default() });
        match std::mem::replace(self.slot(address), to) {
            Some(found) if found.is_unknown && from.is_some() => Ok(()),
            found if found.as_ref().map(|found| &found.attributes) == from => Ok(()),
            _ => Err(stale(format!("{address} is no longer what it expects"))),
        }
    }

    /// Whether the stored state has this very entry.
    fn holds(&self, entry: &StoredEntry) -> bool {
        let mut stored = self.state.get(&entry.address).into_iter().chain(self.state.deposed_at(&entry.address));
        entry.json().is_ok_and(|json| stored.any(|it| self.state.entry(it).is_ok_and(|stored| stored == json)))
    }

    fn insert(&mut self, new: NewResource) -> Result<Box<NewResource>, Refusal> {
        self.put(&new.address, Modelled { attributes: new.attributes.clone(), ..Modelled::default() })?;
        Ok(Box::new(new))
    }

    /// An edit replaces a whole attribute, so consecutive steps within one attribute become one edit.
    pub fn edits_of<'f>(mut self, steps: impl Iterator<Item = &'f Step>) -> Result<Vec<Edit>, Refusal> {
        fn place(step: &Step) -> Option<(&Address, &str)> {
            if let Step::Set { address, path, .. } = step { Some((address, path.attribute())) } else { None }
        }
        let (mut edits, mut steps) = (Vec::new(), steps.peekable());
        while let Some(step) = steps.next() {
            edits.extend(self.forward(step)?);
            if let Some((address, attribute)) = place(step)
                && steps.peek().copied().and_then(place) != place(step)
            {
                let value = self.attributes(address)[attribute].clone();
                edits.push(Edit::Set { address: address.clone(), attribute: attribute.to_owned(), value });
            }
        }
        Ok(edits)
    }

    /// Carries a step out, and gives its edit unless it is a `set`.
    pub fn forward(&mut self, step: &Step) -> Result<Option<Edit>, Refusal> {
        Ok(Some(match step.clone() {
            Step::Set { address, id, path, expect, value } => {
                return self.swap(&address, &id, &path, &expect, &value).map(|()| None);
            }
            Step::SetOutput { name, expect, value } => {
                self.swap_output(&name, &expect, &value).map(|()| Edit::SetOutput { name, value })?
            }
            Step::Import(new) => Edit::Insert(self.insert(new)?),
            Step::Forget { address, id } => self.take(&address, &id).map(|_| Edit::Forget { address })?,
            Step::Move { from, to, id } => {
                self.take(&from, &id).and_then(|entry| self.put(&to, entry)).map(|()| Edit::Move { from, to })?
            }
            Step::Untaint { address, id } => {
                let entry = self.take(&address, &id)?;
                self.put(&address, Modelled { tainted: false, ..entry }).map(|()| Edit::Untaint { address })?
            }
            Step::Entry { address, id, change } => {
                let mut entry = self.take(&address, &id)?;
                match (&change, entry.attributes.as_object_mut()) {
                    (EntryChange::Add(name), Some(members)) => _ = members.entry(name).or_insert(Value::Null),
                    (EntryChange::Unset(name), Some(members)) => _ = members.shift_remove(name),
                    _ => {}
                }
                self.put(&address, entry).map(|()| Edit::Entry { address, change })?
            }
            Step::Restore { entry, expect } => {
                if !entry.is_deposed {
                    self.swap_entry(&entry.address, expect.as_ref(), Some(&entry.attributes))?;
                }
                Edit::Restore(Restoration::Entry(Box::new(entry)))
            }
            Step::RestoreOutput { name, expect, text } => {
                self.swap_output(&name, &expect, &output_value(&text))?;
                Edit::Restore(Restoration::Output { name, text })
            }
            Step::MendStack => Edit::Stack(StackEdit::Mend),
            Step::Unprotect { address, id } => {
                self.take(&address, &id).and_then(|entry| self.put(&address, entry))?;
                Edit::Stack(StackEdit::Unprotect { address })
            }
            Step::Settle { address } => Edit::Stack(StackEdit::DropPending { address }),
            Step::Adopt(new) => Edit::Stack(StackEdit::Adopt(self.insert(new)?)),
            Step::Ignore(_) | Step::Unignore(_) => return Ok(None),
        }))
    }

    fn shows(&self, entry: &Modelled, change: &EntryChange) -> bool {
        let Some(stored) = entry.stored_at.as_ref().and_then(|address| self.state.get(address)) else { return true };
        match change {
            EntryChange::Add(name) => {
                entry.attributes.get(name).is_some() || self.state.dialect().conventions().omits_nulls
            }
            EntryChange::Unset(name) => entry.attributes.get(name).is_none() && !self.state.has_input(stored, name),
            EntryChange::Provider(provider) => stored.provider == *provider,
            EntryChange::SchemaVersion(version) => stored.schema_version == *version,
            EntryChange::DropDeposed(key) => {
                self.state.deposed_at(&stored.address).all(|it| it.deposed.as_ref() != Some(key))
            }
        }
    }

    /// Undoes a step, and says whether the state showed its result.
    pub fn backward(&mut self, step: &Step) -> bool {
        match step {
            Step::Set { address, id, path, expect, value } => {
                let id_after = if *path == Path::name("id") { &value.as_str().map(str::to_owned) } else { id };
                self.swap(address, id_after, path, value, expect).is_ok()
            }
            Step::SetOutput { name, expect, value } => self.swap_output(name, value, expect).is_ok(),
            Step::Import(new) | Step::Adopt(new) => {
                let id = new.attributes["id"].as_str().map(str::to_owned);
                let Ok(entry) = self.take(&new.address, &id) else { return false };
                let mut stated = new.attributes.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
                if !entry.is_unknown && stated.any(|(name, value)| entry.attributes[name] != *value) {
                    self.unlike_their_import.insert((new.address.clone(), id));
                }
                true
            }
            // If a file forgets an object and imports it again, only the values show whether it was applied.
            Step::Forget { address, id } => {
                !self.unlike_their_import.contains(&(address.clone(), id.clone()))
                    && self.put(address, Modelled { is_unknown: true, ..Modelled::default() }).is_ok()
            }
            Step::Move { from, to, id } => self.take(to, id).and_then(|entry| self.put(from, entry)).is_ok(),
            Step::Untaint { address, id } => {
                self.take(address, id).is_ok_and(|entry| !entry.tainted && self.put(address, entry).is_ok())
            }
            Step::Entry { address, id, change } => {
                self.take(address, id).is_ok_and(|entry| self.shows(&entry, change) && self.put(address, entry).is_ok())
            }
            // No attribute shows whether these were applied.
            Step::Restore { entry, expect } if entry.is_deposed || expect.as_ref() == Some(&entry.attributes) => {
                self.holds(entry)
            }
            Step::Restore { entry, expect } => {
                self.swap_entry(&entry.address, Some(&entry.attributes), expect.as_ref()).is_ok()
            }
            Step::RestoreOutput { name, expect, text } => self.swap_output(name, &output_value(text), expect).is_ok(),
            Step::MendStack => self.state.stack().is_some_and(|it| !it.breaches().iter().any(|it| it.is_mendable)),
            Step::Unprotect { address, .. } => {
                self.state.get(address).and_then(|it| self.state.stack_entry(it)).is_none_or(|entry| !entry.protect)
            }
            Step::Settle { address } => {
                self.state.stack().is_some_and(|stack| stack.pending().iter().all(|it| *address != it.entry.urn))
            }
            Step::Ignore(_) | Step::Unignore(_) => true,
        }
    }
}

fn output_value(text: &str) -> Value {
    serde_json::from_str::<Value>(text).unwrap_or_default()["value"].clone()
}

fn stale(what: String) -> Refusal {
    FileRefusal::Stale(what).into()
}
