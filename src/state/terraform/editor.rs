//! The `resources` array during a batch of edits: finding, adding, removing and moving instances.
//!
//! Nothing shifts until [`ResourceEditor::finish`], so every position stays valid and no edit scans the array.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::json;

use super::dependencies::DependencyGraph;
use super::order::Order;
use super::read::{self, ResourceName, Spans};
use super::{Key, TerraformAddress};
use crate::state::{Address, EditError, Provider, State};
use crate::value::Value;
use crate::value::splice::{Node, ShapeError};

pub struct ResourceEditor<'d, 's> {
    state: &'s State,
    spans: &'s Spans,
    root: &'d mut Node<'s>,
    /// By number: the state's own objects, and then the inserted ones. `None` once forgotten.
    objects: Vec<Option<Placement>>,
    /// The numbers of the current and deposed objects at each address.
    by_address: HashMap<Address, Vec<usize>>,
    /// Built when the first resource is looked up by name or removed.
    resource_order: Option<Order<Arc<ResourceName>>>,
    /// For each resource that gained or lost an instance, by position.
    instance_orders: HashMap<usize, InstanceOrder>,
    /// Only a batch with moves needs it.
    graph: Option<DependencyGraph>,
    inserted_dependencies: HashMap<usize, BTreeSet<String>>,
}

/// Where an object is after the edits so far.
struct Placement {
    address: Address,
    is_current: bool,
    provider: Arc<Provider>,
    resource_at: usize,
    instance_at: usize,
}

struct InstanceOrder {
    resource: Arc<ResourceName>,
    order: Order<Option<Key>>,
}

impl<'d, 's> ResourceEditor<'d, 's> {
    pub fn new(state: &'s State, spans: &'s Spans, root: &'d mut Node<'s>, has_moves: bool) -> Self {
        let objects = state.objects().iter().map(|object| {
            Some(Placement {
                address: object.address.clone(),
                is_current: object.deposed.is_none(),
                provider: Arc::clone(&object.provider),
                resource_at: object.place.0,
                instance_at: object.place.1,
            })
        });
        let mut by_address: HashMap<Address, Vec<usize>> = HashMap::new();
        for (number, object) in state.objects().iter().enumerate() {
            by_address.entry(object.address.clone()).or_default().push(number);
        }
        Self {
            state,
            spans,
            root,
            objects: objects.collect(),
            by_address,
            resource_order: None,
            instance_orders: HashMap::new(),
            graph: if has_moves { Some(DependencyGraph::of(state)) } else { None },
            inserted_dependencies: HashMap::new(),
        }
    }

    /// They are added to a state that has none.
    pub fn outputs(&mut self) -> Result<&mut Node<'s>, ShapeError> {
        if matches!(self.root.open()?.get("outputs"), None | Some(Node::Raw("null"))) {
            self.root.open()?.set("outputs", &json!({}))?;
        }
        self.root.member("outputs")
    }

    /// The JSON of the current object at an address.
    pub fn instance(&mut self, address: &str) -> Result<&mut Node<'s>, EditError> {
        let (_, found) = self.current(address).ok_or_else(|| EditError::no_such_address(address))?;
        let (resource_at, instance_at) = (found.resource_at, found.instance_at);
        Ok(instances(self.root, resource_at)?.element(instance_at)?)
    }

    /// The blocks that the current object at an address depends on.
    pub fn dependencies_of(&self, address: &str) -> Vec<String> {
        let Some((number, _)) = self.current(address) else { return Vec::new() };
        match self.graph.as_ref().map(|graph| graph.depends_on(number)).or(self.inserted_dependencies.get(&number)) {
            Some(blocks) => blocks.iter().cloned().collect(),
            None => read::dependencies(&self.state.objects()[number].stored),
        }
    }

    pub fn insert(
        &mut self,
        address: &Address,
        provider: &Arc<Provider>,
        instance: Node<'s>,
        dependencies: BTreeSet<String>,
    ) -> Result<(), EditError> {
        self.insert_beside(&self.require_free(address)?, provider, instance, dependencies)
    }

    /// The same, at an address that may have deposed objects, or a current one if this is deposed.
    pub fn insert_beside(
        &mut self,
        address: &Address,
        provider: &Arc<Provider>,
        instance: Node<'s>,
        dependencies: BTreeSet<String>,
    ) -> Result<(), EditError> {
        let number = self.objects.len();
        self.objects.push(None);
        self.place(number, address, provider, instance)?;
        match &mut self.graph {
            Some(graph) => graph.add(address, dependencies),
            None => drop(self.inserted_dependencies.insert(number, dependencies)),
        }
        Ok(())
    }

    pub fn forget(&mut self, address: &str) -> Result<(), EditError> {
        self.take(address).map(drop)
    }

    pub fn drop_deposed(&mut self, address: &str, key: &str) -> Result<(), EditError> {
        let (objects, numbers) = (self.state.objects(), self.by_address.get_mut(address));
        let is_meant = |number: &usize| objects.get(*number).is_some_and(|it| it.deposed.as_deref() == Some(key));
        let found =
            numbers.filter(|all| all.len() > 1).and_then(|all| Some(all.remove(all.iter().position(is_meant)?)));
        let absent = || EditError::Refused(format!("{address} has no deposed object {key} beside another one"));
        self.take_object(found.ok_or_else(absent)?).map(drop)
    }

    pub fn set_provider(&mut self, address: &str, provider: &Arc<Provider>) -> Result<(), EditError> {
        for number in self.by_address.get(address).ok_or_else(|| EditError::no_such_address(address))? {
            let Some(object) = &mut self.objects[*number] else { continue };
            object.provider = Arc::clone(provider);
            let resource = self.root.member("resources")?.element(object.resource_at)?;
            let is_shared = resource.open()?.position("provider").is_some();
            let holder =
                if is_shared { resource } else { resource.member("instances")?.element(object.instance_at)? };
            holder.open()?.set("provider", &provider.reference.as_str().into())?;
        }
        Ok(())
    }

    /// Only the catalog knows which types are one under two names, so a change of type is checked by the caller.
    pub fn relocate(&mut self, from: &Address, to: &Address) -> Result<(), EditError> {
        let (old, new) = (from.terraform()?, to.terraform()?);
        if old.is_data != new.is_data {
            return Err(EditError::Refused(format!("only one of {from} and {to} is a data source")));
        }
        let to = self.require_free(to)?;
        for (number, provider, instance) in self.take(from)? {
            self.place(number, &to, &provider, instance)?;
            if let Some(graph) = &mut self.graph {
                graph.attach(number, &to);
            }
        }
        if let Some(graph) = &mut self.graph {
            graph.follow_move(&old.block().to_string(), &new.block().to_string());
        }
        Ok(())
    }

    /// Writes the changed dependencies, drops what was removed, and puts what was added in its place.
    pub fn finish(self) -> Result<(), ShapeError> {
        for (number, blocks) in self.graph.iter().flat_map(DependencyGraph::changed) {
            if let Some(object) = &self.objects[number] {
                let instance = instances(self.root, object.resource_at)?.element(object.instance_at)?;
                instance.member("dependencies")?.assign(&json!(blocks))?;
            }
        }
        for (resource_at, InstanceOrder { order, .. }) in &self.instance_orders {
            instances(self.root, *resource_at)?.open()?.rearrange(&order.positions());
        }
        if let Some(order) = &self.resource_order {
            self.root.member("resources")?.open()?.rearrange(&order.positions());
        }
        Ok(())
    }

    fn current(&self, address: &str) -> Option<(usize, &Placement)> {
        let numbers = self.by_address.get(address)?.iter();
        numbers.filter_map(|number| Some((*number, self.objects[*number].as_ref()?))).rfind(|(_, it)| it.is_current)
    }

    /// Returns the address as Terraform spells it.
    fn require_free(&self, address: &Address) -> Result<Address, EditError> {
        let address = Address::from(address.terraform()?.clone());
        if self.by_address.contains_key(&address) {
            return Err(EditError::Occupied(address.into()));
        }
        Ok(address)
    }

    /// Removes the current and deposed objects at an address, and their resource if that leaves it empty.
    fn take(&mut self, address: &str) -> Result<Vec<(usize, Arc<Provider>, Node<'s>)>, EditError> {
        let numbers = self.by_address.remove(address).ok_or_else(|| EditError::no_such_address(address))?;
        numbers.into_iter().filter_map(|number| self.take_object(number).transpose()).collect()
    }

    fn take_object(&mut self, number: usize) -> Result<Option<(usize, Arc<Provider>, Node<'s>)>, EditError> {
        let Some(object) = self.objects[number].take() else { return Ok(None) };
        let node = instances(self.root, object.resource_at)?.element(object.instance_at)?;
        let node = std::mem::replace(node, Node::Raw("null"));
        let InstanceOrder { resource, order } = self.instance_order(object.resource_at);
        order.remove(key_of(&object.address), object.instance_at);
        if order.is_empty() {
            let resource = Arc::clone(resource);
            self.resource_order().remove(resource, object.resource_at);
        }
        if let Some(graph) = &mut self.graph {
            graph.detach(number);
        }
        Ok(Some((number, object.provider, node)))
    }

    fn place(
        &mut self,
        number: usize,
        address: &Address,
        provider: &Arc<Provider>,
        mut instance: Node<'s>,
    ) -> Result<(), EditError> {
        let parts = address.terraform()?;
        let resource_at = self.find_or_add_resource(parts, provider)?;
        let resource = self.root.member("resources")?.element(resource_at)?;
        let shared_provider = resource.open()?.get("provider").map(|node| node.value()).transpose()?;
        let fields = instance.open()?;
        fields.remove("index_key");
        fields.remove("provider");
        match shared_provider {
            None => {
                let at = fields.position("schema_version").unwrap_or(0);
                fields.insert(at, Some("provider"), Node::from(&json!(provider.reference)));
            }
            Some(shared) if shared == provider.reference => {}
            Some(shared) => {
                return Err(EditError::Refused(format!(
                    "{} uses {shared}, not {}; choose an address under the same provider",
                    parts.resource(),
                    provider.reference
                )));
            }
        }
        if let Some(key) = &parts.key {
            fields.insert(0, Some("index_key"), Node::from(&Value::from(key)));
        }
        let is_current = fields.position("deposed").is_none();
        let list = resource.member("instances")?.open()?;
        let instance_at = list.len();
        list.insert(instance_at, None, instance);
        self.instance_order(resource_at).order.insert(parts.key.clone(), instance_at);
        self.by_address.entry(address.clone()).or_default().push(number);
        let (address, provider) = (address.clone(), Arc::clone(provider));
        self.objects[number] = Some(Placement { address, is_current, provider, resource_at, instance_at });
        Ok(())
    }

    /// The position of the resource that holds this address.
    fn find_or_add_resource(&mut self, address: &TerraformAddress, provider: &Provider) -> Result<usize, ShapeError> {
        let name = Arc::new(ResourceName::of(address));
        if let Some(position) = self.resource_order().find(&name) {
            return Ok(position);
        }
        let mut entry = json!({
            "module": name.module, "mode": name.mode, "type": name.type_name, "name": name.name,
            "provider": provider.reference, "instances": [],
        });
        // With OpenTofu's provider for_each, each instance names its own provider.
        let is_per_instance = provider.alias.as_ref().is_some_and(|alias| alias.ends_with(']'));
        if let Some(fields) = entry.as_object_mut() {
            fields.retain(|field, value| *value != "" && !(is_per_instance && field == "provider"));
        }
        let resources = self.root.member("resources")?.open()?;
        let position = resources.len();
        resources.insert(position, None, Node::from(&entry));
        self.resource_order().insert(Arc::clone(&name), position);
        self.instance_orders.insert(position, InstanceOrder { resource: name, order: Order::of(std::iter::empty()) });
        Ok(position)
    }

    fn resource_order(&mut self) -> &mut Order<Arc<ResourceName>> {
        let names = self.spans.entries.iter().map(|entry| Arc::clone(&entry.name));
        self.resource_order.get_or_insert_with(|| Order::of(names))
    }

    fn instance_order(&mut self, resource_at: usize) -> &mut InstanceOrder {
        self.instance_orders.entry(resource_at).or_insert_with(|| {
            let entry = &self.spans.entries[resource_at];
            let keys = self.state.objects()[entry.objects.clone()].iter().map(|object| key_of(&object.address));
            InstanceOrder { resource: Arc::clone(&entry.name), order: Order::of(keys) }
        })
    }
}

fn key_of(address: &Address) -> Option<Key> {
    address.terraform().ok()?.key.clone()
}

fn instances<'n, 't>(root: &'n mut Node<'t>, resource_at: usize) -> Result<&'n mut Node<'t>, ShapeError> {
    root.member("resources")?.element(resource_at)?.member("instances")
}
