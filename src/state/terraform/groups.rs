//! Addresses that stand for several instances: a whole resource, or a module.

use super::address::split_module;
use super::{ModuleStep, TerraformAddress};
use crate::state::{Address, EditError, Resource, State};

fn parse_module(text: &str) -> Option<Vec<ModuleStep>> {
    split_module(text).ok().filter(|(_, rest)| rest.is_empty()).map(|(module, _)| module)
}

fn spell_module(module: &[ModuleStep]) -> String {
    module.iter().map(ModuleStep::to_string).collect::<Vec<_>>().join(".")
}

/// The instances of a resource, or everything in a module. A module without a key stands for all its instances.
pub fn members<'s>(state: &'s State, typed: &str) -> Vec<&'s Resource> {
    if let Some(module) = parse_module(typed) {
        let module = spell_module(&module);
        return state.with_prefix(&format!("{module}.")).chain(state.with_prefix(&format!("{module}["))).collect();
    }
    match TerraformAddress::parse(typed).map(|address| address.to_string()) {
        Ok(resource) if state.get(&resource).is_none() => state.with_prefix(&format!("{resource}[")).collect(),
        _ => Vec::new(),
    }
}

pub fn moves(state: &State, from: &str, to: &str) -> Result<Vec<(Address, Address)>, EditError> {
    let pairs = if let (Some(old), Some(new)) = (parse_module(from), parse_module(to)) {
        rename_all(state, &format!("{}.", spell_module(&old)), |address| TerraformAddress {
            module: new.iter().chain(address.module.iter().skip(old.len())).cloned().collect(),
            ..address.clone()
        })
    } else {
        let (old, new) = (from.parse::<TerraformAddress>()?, to.parse::<TerraformAddress>()?);
        match state.get(&old.to_string()) {
            Some(instance) => vec![(instance.address.clone(), new.into())],
            None if new.key.is_some() => Vec::new(),
            None => rename_all(state, &format!("{old}["), |address| TerraformAddress {
                key: address.key.clone(),
                ..new.clone()
            }),
        }
    };
    if pairs.is_empty() {
        state.find(from)?;
    }
    Ok(pairs)
}

/// Pairs each address that starts with `prefix` with its new address, in the file's order.
fn rename_all(
    state: &State,
    prefix: &str,
    rename: impl Fn(&TerraformAddress) -> TerraformAddress,
) -> Vec<(Address, Address)> {
    let mut instances: Vec<&Resource> = state.with_prefix(prefix).collect();
    instances.sort_by_key(|instance| instance.place);
    let pair =
        |instance: &Resource| Some((instance.address.clone(), rename(instance.address.terraform().ok()?).into()));
    instances.into_iter().filter_map(pair).collect()
}
