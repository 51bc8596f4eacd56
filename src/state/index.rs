//! Lookup tables over a state's objects. Each is built on first use, and holds positions in [`super::State::objects`].

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;

use super::{Address, Provider, Resource};

#[derive(Debug, Default)]
pub(super) struct Indexes {
    current: OnceLock<HashMap<Address, usize>>,
    deposed: OnceLock<HashMap<Address, Vec<usize>>>,
    by_type: OnceLock<HashMap<Arc<str>, Vec<usize>>>,
    sorted_by_address: OnceLock<Vec<usize>>,
    providers: OnceLock<Vec<Arc<Provider>>>,
}

fn current_objects(objects: &[Resource]) -> impl Iterator<Item = (usize, &Resource)> {
    objects.iter().enumerate().filter(|(_, object)| object.deposed.is_none())
}

impl Indexes {
    pub fn current(&self, objects: &[Resource], address: &str) -> Option<usize> {
        let build = || current_objects(objects).map(|(at, object)| (object.address.clone(), at)).collect();
        self.current.get_or_init(build).get(address).copied()
    }

    pub fn deposed(&self, objects: &[Resource], address: &str) -> &[usize] {
        let index = self.deposed.get_or_init(|| {
            let mut index: HashMap<Address, Vec<usize>> = HashMap::new();
            for (at, object) in objects.iter().enumerate().filter(|(_, object)| object.deposed.is_some()) {
                index.entry(object.address.clone()).or_default().push(at);
            }
            index
        });
        index.get(address).map_or(&[], Vec::as_slice)
    }

    pub fn of_type(&self, objects: &[Resource], type_name: &str) -> &[usize] {
        let index = self.by_type.get_or_init(|| {
            let mut index: HashMap<Arc<str>, Vec<usize>> = HashMap::new();
            for (at, object) in current_objects(objects) {
                index.entry(Arc::clone(&object.type_name)).or_default().push(at);
            }
            index
        });
        index.get(type_name).map_or(&[], Vec::as_slice)
    }

    /// The current objects whose address starts with `prefix`, sorted by address.
    pub fn with_prefix(&self, objects: &[Resource], prefix: &str) -> &[usize] {
        let sorted = self.sorted_by_address.get_or_init(|| {
            let mut sorted: Vec<usize> = current_objects(objects).map(|(at, _)| at).collect();
            sorted.sort_by_key(|at| &objects[*at].address);
            sorted
        });
        let rest = &sorted[sorted.partition_point(|at| objects[*at].address.as_str() < prefix)..];
        &rest[..rest.partition_point(|at| objects[*at].address.starts_with(prefix))]
    }

    pub fn providers(&self, objects: &[Resource]) -> &[Arc<Provider>] {
        self.providers.get_or_init(|| {
            let distinct: IndexSet<&Arc<Provider>> = objects.iter().map(|object| &object.provider).collect();
            distinct.into_iter().cloned().collect()
        })
    }
}
