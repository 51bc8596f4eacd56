//! What each module declares, whatever the variables are: its resource blocks and its providers.

use std::collections::{HashMap, HashSet};

use super::module::{ModuleCode, ModuleNode, Repeatable, ResourceName};
use super::provider_choice::{block_name, passed_providers, provider_name};
use super::syntax::{Expression, Kind};
use crate::state::terraform::TerraformAddress;

/// By the names of the calls that lead to each module. `None` where its code could not be read.
pub struct Outline(HashMap<Vec<String>, Option<ModuleOutline>>);

pub struct ModuleOutline {
    resources: HashSet<ResourceName>,
    /// The `source` of each entry of `required_providers`, by its local name.
    pub sources: Vec<(String, String)>,
    /// Its provider blocks, as `okta` or `okta.eu`.
    pub provider_blocks: Vec<String>,
    /// The providers that its call passes in, named likewise. `None` if that cannot be understood.
    pub passed_providers: Option<Vec<String>>,
}

pub enum ModuleLookup<'o> {
    Found(&'o ModuleOutline),
    /// No call leads there.
    Absent,
    Unknown,
}

impl Outline {
    pub(super) fn of(nodes: &[ModuleNode]) -> Self {
        let mut calls: HashMap<usize, &Repeatable> = HashMap::new();
        for (node, code) in nodes.iter().filter_map(|node| Some((node, node.code.as_ref().ok()?))) {
            calls.extend(node.children.iter().copied().zip(code.calls.values()));
        }
        let entry = |(at, node): (usize, &ModuleNode)| {
            let outline = node.code.as_ref().ok().map(|code| ModuleOutline::of(code, calls.get(&at).copied()));
            (node.path.iter().map(ToString::to_string).collect(), outline)
        };
        Self(nodes.iter().enumerate().map(entry).collect())
    }

    pub fn module(&self, calls: &[String]) -> ModuleLookup<'_> {
        let nearest = (0..=calls.len()).rev().find_map(|depth| Some((depth, self.0.get(&calls[..depth])?.as_ref())));
        match nearest {
            Some((depth, Some(module))) if depth == calls.len() => ModuleLookup::Found(module),
            Some((_, Some(_))) => ModuleLookup::Absent,
            _ => ModuleLookup::Unknown,
        }
    }

    pub fn module_of(&self, address: &TerraformAddress) -> ModuleLookup<'_> {
        self.module(&address.module.iter().map(|step| step.name.clone()).collect::<Vec<_>>())
    }

    /// Every module that could be read, with the calls that lead to it.
    pub fn modules(&self) -> impl Iterator<Item = (&[String], &ModuleOutline)> {
        self.0.iter().filter_map(|(calls, module)| Some((&calls[..], module.as_ref()?)))
    }

    /// Whether a block has this address, with any keys. `None` if that is unknown.
    pub fn has_block(&self, address: &TerraformAddress) -> Option<bool> {
        let (type_name, name) = (address.type_name.as_str().into(), address.name.as_str().into());
        match self.module_of(address) {
            ModuleLookup::Found(module) => {
                Some(module.resources.contains(&ResourceName { is_data: address.is_data, type_name, name }))
            }
            ModuleLookup::Absent => Some(false),
            ModuleLookup::Unknown => None,
        }
    }
}

impl ModuleOutline {
    fn of(code: &ModuleCode, call: Option<&Repeatable>) -> Self {
        let requirements = code.requirements.iter().flat_map(|block| &block.body.attributes);
        let inner_names = |pairs: Vec<(String, String)>| pairs.into_iter().map(|(inner, _)| inner).collect();
        Self {
            resources: code.resources.keys().cloned().collect(),
            sources: requirements.filter_map(|it| Some((it.name.to_string(), source_in(&it.value)?))).collect(),
            provider_blocks: code.providers.iter().map(|block| block_name(block)).collect(),
            passed_providers: match call.and_then(|call| call.providers.as_ref()) {
                Some(map) => passed_providers(map).map(inner_names),
                None => Some(Vec::new()),
            },
        }
    }
}

/// With `configuration_aliases`, a requirement is no constant.
fn source_in(requirement: &Expression) -> Option<String> {
    let source = match &requirement.kind {
        Kind::Object(members) => {
            members.iter().find(|(key, _)| provider_name(key).as_deref() == Some("source"))?.1.constant()
        }
        _ => requirement.constant()?.member("source"),
    };
    source?.text().map(str::to_owned)
}
