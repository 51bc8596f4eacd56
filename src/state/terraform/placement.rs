//! Where instances sit in the file: finding, adding, removing and moving them in the order that Terraform keeps.

use std::sync::Arc;

use serde_json::json;

use super::TerraformAddress;
use super::address::split_module;
use crate::state::{EditError, Provider, State};
use crate::value::Value;
use crate::value::splice::Node;

/// One stored object, and where it is after the edits so far.
struct Slot<'s> {
    address: std::borrow::Cow<'s, str>,
    is_current: bool,
    provider: Arc<Provider>,
    dependencies: &'s str,
    resource_at: usize,
    instance_at: usize,
}

pub struct Layout<'s> {
    state: &'s State,
    slots: Vec<Slot<'s>>,
    /// Whether anything was added or removed, after which the state's own places no longer hold.
    has_shifted: bool,
}

impl<'s> Layout<'s> {
    pub fn of(state: &'s State) -> Self {
        let slots = state.objects().iter().map(|object| Slot {
            address: object.address.as_str().into(),
            is_current: object.deposed.is_none(),
            provider: Arc::clone(&object.provider),
            dependencies: &state.text()[object.stored.dependencies.clone()],
            resource_at: object.place.0,
            instance_at: object.place.1,
        });
        Self { state, slots: slots.collect(), has_shifted: false }
    }

    pub fn current<'n, 't>(&self, root: &'n mut Node<'t>, address: &str) -> Result<&'n mut Node<'t>, EditError> {
        let place = if self.has_shifted {
            let slot = self.slots.iter().find(|slot| slot.is_current && slot.address == address);
            slot.map(|slot| (slot.resource_at, slot.instance_at))
        } else {
            self.state.get(address).map(|resource| resource.place)
        };
        let (resource_at, instance_at) = place.ok_or_else(|| absent(address))?;
        Ok(instances(root, resource_at)?.element(instance_at)?)
    }

    /// Removes the objects at an address, the current one first, and their resource if that leaves it empty.
    pub fn take<'t>(
        &mut self,
        root: &mut Node<'t>,
        address: &str,
    ) -> Result<Vec<(Node<'t>, Arc<Provider>)>, EditError> {
        let mut taken = Vec::new();
        while let Some(at) = self.slots.iter().position(|slot| slot.address == address) {
            let gone = self.slots.remove(at);
            let list = instances(root, gone.resource_at)?.open()?;
            taken.extend(list.take(gone.instance_at).map(|node| (node, gone.provider)));
            let is_emptied = list.len() == 0;
            if is_emptied {
                root.member("resources")?.open()?.take(gone.resource_at);
            }
            for slot in &mut self.slots {
                if slot.resource_at == gone.resource_at && slot.instance_at > gone.instance_at {
                    slot.instance_at -= 1;
                }
                slot.resource_at -= usize::from(is_emptied && slot.resource_at > gone.resource_at);
            }
            self.has_shifted = true;
        }
        if taken.is_empty() { Err(absent(address)) } else { Ok(taken) }
    }

    pub fn add<'t>(
        &mut self,
        root: &mut Node<'t>,
        address: &str,
        provider: &Arc<Provider>,
        instance: Node<'t>,
    ) -> Result<(), EditError> {
        self.require_free(address)?;
        self.place(root, &address.parse()?, provider, instance)
    }

    pub fn relocate(&mut self, root: &mut Node<'s>, from: &str, to: &str) -> Result<(), EditError> {
        let (old, new) = (from.parse::<TerraformAddress>()?, to.parse::<TerraformAddress>()?);
        if (old.is_data, &old.type_name) != (new.is_data, &new.type_name) {
            return Err(EditError::Refused(format!(
                "{from} and {to} differ in type; forget the one and import the other instead"
            )));
        }
        self.require_free(to)?;
        for (instance, provider) in self.take(root, from)? {
            self.place(root, &new, &provider, instance)?;
        }
        self.follow_in_dependencies(root, &old.block(), &new.block())
    }

    fn require_free(&self, address: &str) -> Result<(), EditError> {
        let is_taken = self.slots.iter().any(|slot| slot.address == address);
        if is_taken { Err(EditError::Occupied(address.to_owned())) } else { Ok(()) }
    }

    fn place<'t>(
        &mut self,
        root: &mut Node<'t>,
        address: &TerraformAddress,
        provider: &Arc<Provider>,
        mut instance: Node<'t>,
    ) -> Result<(), EditError> {
        let resource_at = self.resource_for(root, address, provider)?;
        let resource = root.member("resources")?.element(resource_at)?;
        let shared = resource.open()?.get("provider").map(|node| node.value()).transpose()?;
        let fields = instance.open()?;
        fields.remove("index_key");
        fields.remove("provider");
        match shared {
            None => {
                let at = fields.position("schema_version").unwrap_or(0);
                fields.insert(at, Some("provider"), Node::from(&json!(provider.reference)));
            }
            Some(shared) if shared == provider.reference => {}
            Some(shared) => {
                return Err(EditError::Refused(format!(
                    "{} uses {shared}, not {}; choose an address under the same provider",
                    address.resource(),
                    provider.reference
                )));
            }
        }
        if let Some(key) = &address.key {
            fields.insert(0, Some("index_key"), Node::from(&Value::from(key)));
        }
        let is_current = fields.position("deposed").is_none();
        let siblings: Vec<&Slot> = self.slots.iter().filter(|slot| slot.resource_at == resource_at).collect();
        let instance_at = siblings.partition_point(|slot| {
            slot.address.parse::<TerraformAddress>().is_ok_and(|other| other.key <= address.key)
        });
        resource.member("instances")?.open()?.insert(instance_at, None, instance);
        for slot in
            self.slots.iter_mut().filter(|slot| slot.resource_at == resource_at && slot.instance_at >= instance_at)
        {
            slot.instance_at += 1;
        }
        let slot_at =
            self.slots.partition_point(|slot| (slot.resource_at, slot.instance_at) < (resource_at, instance_at));
        let (address, provider) = (address.to_string().into(), Arc::clone(provider));
        self.slots.insert(slot_at, Slot { address, is_current, provider, dependencies: "", resource_at, instance_at });
        self.has_shifted = true;
        Ok(())
    }

    /// The position of the entry for this resource, which is made if there is none.
    fn resource_for(
        &mut self,
        root: &mut Node,
        address: &TerraformAddress,
        provider: &Provider,
    ) -> Result<usize, EditError> {
        let wanted =
            [address.module_text(), address.mode().to_owned(), address.type_name.clone(), address.name.clone()];
        let resources = root.member("resources")?;
        let count = resources.open()?.len();
        let mut follows = None;
        for at in 0..count {
            let entry = resources.element(at)?.open()?;
            let mut text = |name| entry.get(name).and_then(|node| node.value().ok()?.as_str().map(str::to_owned));
            let found = ["module", "mode", "type", "name"].map(|name| text(name).unwrap_or_default());
            if found == wanted {
                return Ok(at);
            }
            follows = follows.or((found > wanted).then_some(at));
        }
        let at = follows.unwrap_or(count);
        let [module, mode, type_name, name] = wanted;
        let mut entry = json!({
            "module": module, "mode": mode, "type": type_name, "name": name, "provider": provider.reference, "instances": [],
        });
        // With OpenTofu's provider for_each, each instance names its own.
        let is_per_instance = provider.alias.as_ref().is_some_and(|alias| alias.ends_with(']'));
        if let Some(fields) = entry.as_object_mut() {
            fields.retain(|name, value| *value != "" && !(is_per_instance && name == "provider"));
        }
        resources.open()?.insert(at, None, Node::from(&entry));
        self.slots.iter_mut().filter(|slot| slot.resource_at >= at).for_each(|slot| slot.resource_at += 1);
        Ok(at)
    }

    /// Keeps the order of destruction: whatever depended on the old block depends on the new one.
    fn follow_in_dependencies(
        &self,
        root: &mut Node<'s>,
        old: &TerraformAddress,
        new: &TerraformAddress,
    ) -> Result<(), EditError> {
        if old == new {
            return Ok(());
        }
        let in_block = |slot: &Slot, block: &TerraformAddress| {
            slot.address.contains(&block.name)
                && slot.address.parse().is_ok_and(|other: TerraformAddress| other.block() == *block)
        };
        let is_old_left = self.slots.iter().any(|slot| in_block(slot, old));
        let (old_text, new_text) = (old.to_string(), new.to_string());
        // A moved instance has lost its original text, so it is always looked at.
        let may_depend =
            |slot: &&Slot| slot.dependencies.contains(&old.name) || matches!(slot.address, std::borrow::Cow::Owned(_));
        for slot in self.slots.iter().filter(may_depend) {
            let instance = instances(root, slot.resource_at)?.element(slot.instance_at)?;
            let Some(node) = instance.open()?.get("dependencies") else { continue };
            let mut blocks: Vec<String> = serde_json::from_value(node.value()?).unwrap_or_default();
            if blocks.contains(&old_text) {
                blocks.retain(|block| *block != new_text && (is_old_left || *block != old_text));
                blocks.extend((!in_block(slot, new)).then(|| new_text.clone()));
                blocks.sort();
                node.assign(&blocks.into())?;
            }
        }
        Ok(())
    }
}

fn instances<'n, 't>(root: &'n mut Node<'t>, resource_at: usize) -> Result<&'n mut Node<'t>, EditError> {
    Ok(root.member("resources")?.element(resource_at)?.member("instances")?)
}

fn absent(address: &str) -> EditError {
    EditError::NoSuchAddress { address: address.to_owned(), nearest: None }
}

pub fn moves(
    state: &State,
    from: &str,
    to: &str,
) -> Result<Vec<(crate::state::Address, crate::state::Address)>, EditError> {
    let as_module = |text| split_module(text).ok().filter(|(_, rest)| rest.is_empty()).map(|(module, _)| module);
    let stored = || state.resources().filter_map(|resource| resource.address.parse::<TerraformAddress>().ok());
    let pairs: Vec<(TerraformAddress, TerraformAddress)> = match (as_module(from), as_module(to)) {
        (Some(old), Some(new)) => stored()
            .filter_map(|address| {
                let module = [&new, address.module.strip_prefix(old.as_slice())?].concat();
                Some((address.clone(), TerraformAddress { module, ..address }))
            })
            .collect(),
        _ => match (from.parse::<TerraformAddress>()?, to.parse::<TerraformAddress>()?) {
            (old, new) if state.get(&old.to_string()).is_some() || new.key.is_some() => vec![(old, new)],
            (old, new) => stored()
                .filter(|address| address.resource() == old)
                .map(|address| (address.clone(), TerraformAddress { key: address.key, ..new.clone() }))
                .collect(),
        },
    };
    match pairs.first() {
        Some((first, _)) => state.find(&first.to_string())?,
        None => state.find(from)?,
    };
    Ok(pairs.into_iter().map(|(old, new)| (old.into(), new.into())).collect())
}
