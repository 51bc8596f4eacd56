//! What `assets/browse/` adds to the catalog: names for the usual relations, the lists that give them directly, and
//! where a service keeps its administrators. `docs/browsing.md` describes the files.

use std::collections::HashMap;
use std::sync::OnceLock;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::tenant::Service;
use crate::value::Value;

#[derive(rust_embed::Embed)]
#[folder = "assets/browse/"]
struct Files;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Guide {
    pub relations: Vec<Named>,
    pub administrators: Vec<Holders>,
    /// What the log calls a kind of object, and what the catalog does.
    pub log_targets: HashMap<String, String>,
}

/// A relation with a name of its own. Without a list, a field, a chain or a tree it is the catalog's relation to `of`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Named {
    /// A type or a kind. Without one, the relation starts at the tenant.
    pub from: Option<String>,
    pub name: String,
    pub of: Option<String>,
    pub replaces: Vec<String>,
    pub list: Option<String>,
    pub envelope: Option<String>,
    pub only: Matches,
    pub has_only_ids: bool,
    pub inverse: Option<Inverse>,
    pub label: Vec<String>,
    pub label_names: Option<LabelNames>,
    pub detail: Vec<String>,
    pub field: Option<String>,
    pub flags: IndexMap<String, String>,
    pub chain: Option<[String; 2]>,
    pub tree: Option<Tree>,
}

/// The same relation, read from its other end.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Inverse {
    pub among: String,
    pub through: String,
}

/// Where to find the name for a label that is an ID.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LabelNames {
    pub list: String,
    pub envelope: String,
    pub of: String,
}

/// The attributes that make up a tree.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tree {
    pub root: String,
    pub children: String,
    pub step: String,
    pub branch: String,
}

/// One sort of object that can hold an admin role. Each has a relation called [`ROLES`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Holders {
    pub holders: String,
    pub members: Option<String>,
    /// Marks the roles that only repeat those of a group.
    pub inherited: Option<Matches>,
}

pub(super) const ROLES: &str = "roles";

/// JSON pointers, each with the value that it must lead to.
#[derive(Default, Deserialize)]
pub(super) struct Matches(IndexMap<String, Value>);

impl Matches {
    pub fn hold_for(&self, item: &Value) -> bool {
        self.0.iter().all(|(pointer, wanted)| item.pointer(pointer) == Some(wanted))
    }
}

impl Guide {
    /// A test demands that each file loads.
    pub fn of(service: Service) -> &'static Self {
        static LOADED: [OnceLock<Guide>; Service::ALL.len()] = [const { OnceLock::new() }; _];
        LOADED[service as usize].get_or_init(|| Self::load(service).unwrap_or_default())
    }

    pub fn load(service: Service) -> Result<Self, toml::de::Error> {
        Files::get(&format!("{}.toml", service.provider()))
            .map_or(Ok(Self::default()), |file| toml::from_slice(&file.data))
    }
}
