//! Finds what Terraform would reject, and what it would load only to misread or lose.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{TerraformAddress, read};
use crate::state::{Problem, Resource, State};

pub fn problems(state: &State) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut report =
        |address: &str, message: String| problems.push(Problem { address: Some(address.to_owned()), message });
    let mut seen = HashSet::with_capacity(state.objects().len());
    let mut depends_on: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for object in state.objects() {
        if !seen.insert((&object.address, &object.deposed)) {
            report(&object.address, "is in the state twice".to_owned());
        }
        if let Some(message) = flaw(object) {
            report(&object.address, message.to_owned());
        }
        match object.address.terraform() {
            Err(_) => report(&object.address, "has a name or key that Terraform cannot use".to_owned()),
            Ok(_) if object.stored.dependencies.is_empty() => {}
            Ok(address) => {
                depends_on.entry(address.block().to_string()).or_default().extend(read::dependencies(&object.stored))
            }
        }
    }
    for (block, dependencies) in &depends_on {
        for dependency in
            dependencies.iter().filter(|text| !text.parse().is_ok_and(|on: TerraformAddress| on.key.is_none()))
        {
            report(block, format!("has the malformed dependency {dependency}"));
        }
    }
    for block in caught_in_cycles(&depends_on) {
        report(block, "depends on a cycle, so it could never be destroyed".to_owned());
    }
    problems
}

fn flaw(object: &Resource) -> Option<&'static str> {
    if object.provider.package.is_empty() {
        Some("names no usable provider, so Terraform would silently drop it")
    } else if !object.stored.text[object.stored.attributes.clone()].starts_with('{') {
        Some("has no attributes, so the next plan would create it again")
    } else if object.deposed.as_ref().is_some_and(|key| key.len() != 8) {
        Some("has a deposed key that is not 8 characters long")
    } else {
        None
    }
}

/// The blocks in a cycle or depending on one: those that are left after repeatedly removing the blocks that depend on nothing.
fn caught_in_cycles(depends_on: &BTreeMap<String, BTreeSet<String>>) -> BTreeSet<&str> {
    let mut waiting: HashMap<&str, usize> = HashMap::new();
    let mut dependents: HashMap<&str, Vec<&str>> = HashMap::new();
    for (block, dependencies) in depends_on {
        let count = waiting.entry(block).or_default();
        for dependency in dependencies.iter().filter(|on| *on != block && depends_on.contains_key(*on)) {
            *count += 1;
            dependents.entry(dependency).or_default().push(block);
        }
    }
    let mut free: Vec<&str> = waiting.iter().filter(|(_, count)| **count == 0).map(|(block, _)| *block).collect();
    while let Some(block) = free.pop() {
        waiting.remove(block);
        for dependent in dependents.remove(block).unwrap_or_default() {
            if let Some(count) = waiting.get_mut(dependent) {
                *count -= 1;
                if *count == 0 {
                    free.push(dependent);
                }
            }
        }
    }
    waiting.into_keys().collect()
}
