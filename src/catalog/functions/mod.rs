//! Functions for the conversions that a catalog file cannot express as data. The files refer to them by name.

mod client_secret;
mod okta_apps;
mod okta_directory;
mod okta_org;
mod okta_policies;
mod pingfederate;
mod pingone;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde::{Deserialize, Deserializer};

use super::Reader;
use crate::tenant::{Halt, Request};
use crate::value::Value;

/// Works out a value, or gives `None` where the service does not reveal it.
pub type Via = fn(&Input) -> Result<Option<Value>, Halt>;

/// Says why a stored and a live value that differ mean the same.
pub type Equivalence = fn(&Value, &Value) -> Option<&'static str>;

type Table<F> = &'static [(&'static str, F)];

const VIAS: &[Table<Via>] = &[
    client_secret::VIA,
    okta_apps::VIA,
    okta_directory::VIA,
    okta_org::VIA,
    okta_policies::VIA,
    pingfederate::VIA,
    pingone::VIA,
];
const EQUIVALENCES: &[Table<Equivalence>] =
    &[okta_apps::SAME, okta_directory::SAME, okta_org::SAME, okta_policies::SAME, pingfederate::SAME, pingone::SAME];

/// Sets of names that functions have collected from the stored attributes, kept for one projection.
pub type NameCache = RefCell<HashMap<&'static str, Rc<HashSet<String>>>>;

pub struct Input<'a> {
    /// The attribute or path variable that is being worked out.
    pub name: &'a str,
    /// Its source; null if absent.
    pub value: &'a Value,
    pub body: &'a Value,
    pub(super) attributes: &'a Value,
    pub(super) reader: Option<&'a Reader<'a>>,
    pub(super) cache: Option<&'a NameCache>,
}

impl Input<'_> {
    /// A top-level stored attribute, by the provider's own name for it.
    pub fn stored(&self, name: &str) -> &Value {
        let under_other_spelling = || {
            let attributes = self.reader?.resource_type.attributes.iter();
            attributes
                .filter(|(_, attribute)| attribute.name == name)
                .find_map(|(spelling, _)| self.attributes.get(spelling))
        };
        self.attributes.get(name).or_else(under_other_spelling).unwrap_or(&Value::Null)
    }

    /// Runs `collect` once for the whole projection. A function that runs for each row must not search all rows each time.
    pub fn cached_names(&self, key: &'static str, collect: impl FnOnce() -> HashSet<String>) -> Rc<HashSet<String>> {
        match self.cache {
            Some(cache) => Rc::clone(cache.borrow_mut().entry(key).or_insert_with(|| Rc::new(collect()))),
            None => Rc::new(collect()),
        }
    }

    /// A further read. Encode what goes into the path with [`super::reader::encode_step`].
    pub fn get(&self, path: &str) -> Result<Option<Value>, Halt> {
        let Some(reader) = self.reader else { return Ok(None) };
        Ok(reader.answers.document(Request::document(reader.tenant, path), None)?.map(|body| Value::clone(&body)))
    }

    /// A further list, as an array.
    pub fn list(&self, path: &str, envelope: Option<&str>) -> Result<Option<Value>, Halt> {
        self.reader.map_or(Ok(None), |reader| reader.list_at(path, envelope))
    }
}

#[cfg(test)]
impl<'a> Input<'a> {
    /// An input for a function's own test. Further reads find nothing; the samples test those.
    pub fn of(value: &'a Value) -> Self {
        Self { name: "", value, body: &Value::Null, attributes: &Value::Null, reader: None, cache: None }
    }
}

/// A function that a catalog file names.
#[derive(Clone)]
pub struct Named<F> {
    pub function: F,
}

fn named<'de, D: Deserializer<'de>, F: Copy>(tables: &[Table<F>], deserializer: D) -> Result<Named<F>, D::Error> {
    let name = String::deserialize(deserializer)?;
    let found = tables.iter().copied().flatten().find(|(known, _)| *known == name);
    found
        .map(|(_, function)| Named { function: *function })
        .ok_or_else(|| serde::de::Error::custom(format!("no function {name}")))
}

impl<'de> Deserialize<'de> for Named<Via> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        named(VIAS, deserializer)
    }
}

impl<'de> Deserialize<'de> for Named<Equivalence> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        named(EQUIVALENCES, deserializer)
    }
}
