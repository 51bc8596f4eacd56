//! Which entries differ between two versions of a state, however each is laid out.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;

use crate::state::{Resource, State};
use crate::value::text;

/// A Terraform state's identity and version, read without building the state. Any other content has neither.
#[derive(Default, Deserialize)]
pub struct Header {
    pub lineage: Option<String>,
    pub serial: Option<u64>,
}

impl Header {
    pub fn of(bytes: &[u8]) -> Self {
        let header: Self =
            text::decode(bytes).ok().and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        Self { lineage: header.lineage.filter(|lineage| !lineage.is_empty()), ..header }
    }
}

/// The addresses and outputs that only one of them has, or whose values differ.
pub fn differences(one: &State, other: &State) -> Vec<String> {
    if one.text() == other.text() {
        return Vec::new();
    }
    let mut unpaired: HashMap<_, _> =
        other.objects().iter().map(|it| ((it.address.as_str(), &it.deposed), it)).collect();
    let mut differing = BTreeSet::new();
    for object in one.objects() {
        if !unpaired.remove(&(object.address.as_str(), &object.deposed)).is_some_and(|paired| is_alike(object, paired))
        {
            differing.insert(object.address.to_string());
        }
    }
    differing.extend(unpaired.into_values().map(|object| object.address.to_string()));

    let mut unpaired: HashMap<_, _> = other.outputs().iter().map(|output| (&output.name, &output.value)).collect();
    for output in one.outputs() {
        if unpaired.remove(&output.name) != Some(&output.value) {
            differing.insert(format!("output.{}", output.name));
        }
    }
    differing.extend(unpaired.into_keys().map(|name| format!("output.{name}")));
    differing.into_iter().collect()
}

fn is_alike(one: &Resource, other: &Resource) -> bool {
    (one.tainted, one.schema_version) == (other.tainted, other.schema_version)
        && (one.has_same_text(other) || one.attributes() == other.attributes())
}

/// The first few, for a message.
pub fn listed(names: &[String]) -> String {
    const SHOWN: usize = 5;
    let first = names.iter().take(SHOWN).map(String::as_str).collect::<Vec<_>>().join(", ");
    if names.len() > SHOWN { format!("{first} and {} more", names.len() - SHOWN) } else { first }
}
