//! Keeps a restore from binding one object to two entries.

use std::collections::HashMap;

use super::{Pair, Versions};
use crate::catalog::{self, ObjectKey};
use crate::inspect::{Inventory, ProjectId};
use crate::state::{Address, Resource, Role};

/// A shorter ID, or one without a digit, may be a provider's placeholder, such as `none`.
const SHORTEST_TELLING_ID: usize = 8;

/// What an entry is bound to.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Binding<'v> {
    Object(ObjectKey),
    /// Of a type that the catalog lacks: the type, the provider and the ID.
    Id(&'v str, &'v str, &'v str),
    /// Many resources can have that object or that ID, so only an equal entry is the same one.
    Content(&'v str, &'v str, String),
}

/// The entry that has the object already.
#[derive(Clone)]
pub struct Holder {
    pub address: Address,
    pub is_in_another_state: bool,
}

impl<'v> Binding<'v> {
    fn of(inventory: &Inventory, project: ProjectId, resource: &'v Resource) -> Option<Self> {
        let (type_name, provider) = (&*resource.type_name, &*resource.provider.reference);
        let content = || Self::Content(type_name, provider, resource.attributes().to_string());
        let is_telling = |id: &&str| id.len() >= SHORTEST_TELLING_ID && id.contains(|it: char| it.is_ascii_digit());
        match catalog::type_of(resource) {
            _ if resource.role != Role::Managed => None,
            Ok(known) if known.shared_unless.is_some() => Some(content()),
            Ok(known) => {
                let tenant = inventory.tenant_of(project, known.service, &resource.provider);
                Some(Self::Object(known.key_of(&tenant, &known.locate(resource.attributes()).ok()?)))
            }
            Err(_) => {
                Some(resource.id().filter(is_telling).map_or_else(content, |id| Self::Id(type_name, provider, id)))
            }
        }
    }
}

impl<'v> Versions<'v> {
    /// For each of the pairs that are to be restored together, whoever would then hold its object too. An entry that
    /// is replaced gives up its own object, so two entries can swap theirs.
    pub fn rivals(self, inventory: &Inventory, project: ProjectId, wanted: &[Pair<'v>]) -> Vec<Option<Holder>> {
        let here = |resource| Binding::of(inventory, project, resource);
        let bindings: Vec<_> =
            wanted.iter().map(|it| Binding::of(&self.other.inventory, ProjectId::FIRST, it.other()?)).collect();
        let mut rivals: Vec<Option<Holder>> = vec![None; wanted.len()];
        let mut claims: HashMap<&Binding, Vec<usize>> = HashMap::new();
        let mut replaced: HashMap<*const Resource, usize> = HashMap::new();
        for (at, (pair, binding)) in wanted.iter().zip(&bindings).enumerate() {
            if let Some(binding) = binding.as_ref().filter(|new| pair.here().and_then(here).as_ref() != Some(new)) {
                claims.entry(binding).or_default().push(at);
                replaced.extend(pair.here().map(|here| (std::ptr::from_ref(here), at)));
            }
        }

        let holder = |it: &Resource, is_in_another_state| Holder { address: it.address.clone(), is_in_another_state };
        let mut refused: Vec<(usize, Holder)> = Vec::new();
        for (binding, claimants) in &claims {
            if let Binding::Object(key) = binding {
                let is_elsewhere = |state: &crate::state::State| !state.is_same_lineage(self.here);
                let mut holders = inventory.holders(key).filter(|it| it.project() != project);
                let rival = match holders.find(|it| is_elsewhere(&inventory.states()[it.project()])) {
                    Some(found) => Some((0, holder(found.resource(), true))),
                    None => claimants.first().map(|first| (1, holder(wanted[*first].either(), false))),
                };
                refused
                    .extend(rival.iter().flat_map(|(kept, it)| claimants[*kept..].iter().map(|at| (*at, it.clone()))));
            }
        }
        let held_by = |resource: &'v Resource| {
            let binding = here(resource);
            // Where only an ID or the content tells, two entries that the copy has side by side are two objects.
            let twin = self.other.state.get(&resource.address).filter(|_| !matches!(binding, Some(Binding::Object(_))));
            let is_apart = twin.is_some_and(|it| Binding::of(&self.other.inventory, ProjectId::FIRST, it) == binding);
            let claimants = binding.filter(|_| !is_apart).and_then(|binding| claims.get(&binding));
            claimants.into_iter().flatten().map(move |at| (*at, holder(resource, false)))
        };
        let staying = self.here.objects().iter().filter(|it| !replaced.contains_key(&std::ptr::from_ref(*it)));
        refused.extend(staying.flat_map(held_by));
        while let Some((at, rival)) = refused.pop() {
            if rivals[at].replace(rival).is_none() {
                refused.extend(wanted[at].here().into_iter().flat_map(held_by));
            }
        }
        rivals
    }
}
