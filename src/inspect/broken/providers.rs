//! Whether the provider that an entry names is still there, under that source and with that configuration.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::{Flaw, Installation};
use crate::catalog;
use crate::code::eval::{ModuleLookup, ModuleOutline, Outline, Standing};
use crate::state::terraform::{ProviderSource, TerraformAddress, calls_to, configured_in, with_source};
use crate::state::{Provider, Resource};

pub struct Providers<'i> {
    installation: Installation<'i>,
    /// By the stored reference and the calls that lead to the entry's module.
    changed: HashMap<(Arc<Provider>, Vec<String>), Option<Flaw>>,
    /// For a configuration that is gone, those of its provider that are left.
    remaining: HashMap<Arc<Provider>, Option<Vec<Arc<Provider>>>>,
}

impl<'i> Providers<'i> {
    pub fn new(installation: Installation<'i>) -> Self {
        Self { installation, changed: HashMap::new(), remaining: HashMap::new() }
    }

    pub fn changed_source(&mut self, resource: &Resource, address: &TerraformAddress) -> Option<Flaw> {
        let installation = self.installation;
        let calls = address.module.iter().map(|step| step.name.clone()).collect();
        let entry = self.changed.entry((Arc::clone(&resource.provider), calls));
        entry.or_insert_with_key(|(provider, calls)| changed_source(provider, calls, installation)).clone()
    }

    /// While a block declares the resource, the tool takes the provider from that block and ignores the stored one.
    pub fn gone(&mut self, resource: &Resource, address: &TerraformAddress, renamed: Option<&str>) -> Option<Flaw> {
        let stored = &resource.provider;
        let evaluation = self.installation.evaluation.filter(|_| !self.installation.has_generated_code)?;
        let outline = evaluation.outline();
        let remaining = self
            .remaining
            .entry(Arc::clone(stored))
            .or_insert_with(|| is_gone(stored, outline)?.then(|| configurations(stored, outline)));
        let remaining = remaining.as_ref()?;
        let type_name = renamed.unwrap_or(&address.type_name).to_owned();
        let standing = evaluation.standing(&resource.address);
        let is_orphan = matches!(standing, Standing::Undeclared | Standing::Removed)
            && outline.has_block(&TerraformAddress { type_name, ..address.clone() }) == Some(false);
        is_orphan.then(|| Flaw::ProviderGone {
            stored: Arc::clone(stored),
            remaining: remaining.clone(),
            would_be_destroyed: matches!(standing, Standing::Undeclared),
        })
    }
}

fn changed_source(provider: &Provider, calls: &[String], installation: Installation) -> Option<Flaw> {
    let (stored, outline) = (ProviderSource::of(provider)?, installation.evaluation?.outline());
    let named_alike = |source: &ProviderSource| source.name == stored.name;
    let required_by = |module: &ModuleOutline| -> BTreeSet<ProviderSource> {
        module.sources.iter().filter_map(|(_, source)| ProviderSource::parse(source)).filter(named_alike).collect()
    };
    let own = match outline.module(calls) {
        ModuleLookup::Found(module) => required_by(module),
        ModuleLookup::Absent => BTreeSet::new(),
        ModuleLookup::Unknown => return None,
    };
    let required: BTreeSet<ProviderSource> = outline.modules().flat_map(|(_, module)| required_by(module)).collect();
    let locked: BTreeSet<ProviderSource> =
        installation.locked.iter().filter_map(|source| ProviderSource::parse(source)).filter(named_alike).collect();
    if stored.is_built_in() || locked.iter().any(|installed| installed.serves(&stored)) {
        return None;
    }
    // What the code asks for is only not installed yet, unless the lock file has it from the other tool's registry.
    let is_asked_for = required.iter().any(|source| source.names(&stored)) || own.is_empty() && stored.is_implied();
    let candidates = match is_asked_for {
        true => locked.iter().filter(|it| it.namespace == stored.namespace).cloned().collect(),
        false => [own, required, locked.clone()].into_iter().find(|sources| !sources.is_empty())?,
    };
    let [wanted] = &Vec::from_iter(candidates)[..] else { return None };
    let wanted = locked.iter().find(|it| wanted.names(it)).cloned().unwrap_or_else(|| wanted.on_registry_of(&stored));
    let are_namesakes = catalog::is_namesake(&stored) != catalog::is_namesake(&wanted);
    let new = (!are_namesakes).then(|| Arc::new(with_source(provider, &wanted)));
    Some(Flaw::SourceChanged { stored: stored.to_string(), wanted: wanted.to_string(), new })
}

/// The names under which a module may know a provider.
fn local_names<'m>(module: &'m ModuleOutline, provider: &'m Provider) -> impl Iterator<Item = &'m str> {
    let is_it = |source: &str| ProviderSource::parse(source).is_some_and(|source| source.name == provider.package);
    let declared = module.sources.iter().filter(move |(_, source)| is_it(source)).map(|(name, _)| name.as_str());
    declared.chain([provider.package.as_str()])
}

/// The alias of each of these configurations that belongs to the provider.
fn aliases<'m>(module: &ModuleOutline, names: &'m [String], provider: &Provider) -> Vec<Option<&'m str>> {
    let split =
        |name: &'m String| name.split_once('.').map_or((name.as_str(), None), |(name, alias)| (name, Some(alias)));
    let own = names.iter().map(split).filter(|(name, _)| local_names(module, provider).any(|local| local == *name));
    own.map(|(_, alias)| alias).collect()
}

/// `None` if that is unknown. The root's default configuration always exists, if only as an empty one.
fn is_gone(provider: &Provider, outline: &Outline) -> Option<bool> {
    // OpenTofu's repeated provider blocks add a key to the alias.
    let alias = provider.alias.as_deref().and_then(|alias| alias.split('[').next());
    match outline.module(&calls_to(provider)) {
        _ if provider.module.is_none() && alias.is_none() => Some(false),
        ModuleLookup::Found(module) => {
            let names = [&module.provider_blocks, module.passed_providers.as_ref()?];
            Some(!names.iter().any(|names| aliases(module, names, provider).contains(&alias)))
        }
        ModuleLookup::Absent => Some(true),
        ModuleLookup::Unknown => None,
    }
}

/// Each configuration of a provider that the code has. With none, the root's empty one stands in.
fn configurations(provider: &Provider, outline: &Outline) -> Vec<Arc<Provider>> {
    let mut found = Vec::new();
    for (calls, module) in outline.modules() {
        let aliases = aliases(module, &module.provider_blocks, provider).into_iter();
        found.extend(aliases.map(|alias| Arc::new(configured_in(provider, calls, alias))));
    }
    if found.is_empty() {
        found.push(Arc::new(configured_in(provider, &[], None)));
    }
    found.sort_by(|one, other| one.reference.cmp(&other.reference));
    found
}
