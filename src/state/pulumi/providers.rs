//! A stack's providers: which tenant each stands for, and which one a new resource should use.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::urn::PROVIDER_TYPES;
use super::{StackEntry, Urn};
use crate::state::{EditError, Provider};

/// Turns provider references into [`Provider`]s. A provider that the program created may be for another tenant, so it
/// gets its name as an alias, unless it is its package's only provider.
pub(super) struct ProviderNames {
    /// For each package, its providers' names; `None` stands for all the default ones.
    names: HashMap<String, HashSet<Option<String>>>,
    known: HashMap<String, Arc<Provider>>,
}

impl ProviderNames {
    pub fn of(entries: &[StackEntry]) -> Self {
        let mut names: HashMap<String, HashSet<Option<String>>> = HashMap::new();
        for entry in entries {
            if let Some(package) = entry.provided_package()
                && let Ok(urn) = Urn::parse(&entry.urn)
            {
                names.entry(package.to_owned()).or_default().insert(explicit_name(urn));
            }
        }
        Self { names, known: HashMap::new() }
    }

    pub fn get(&mut self, reference: &str) -> Arc<Provider> {
        let provider = self.known.entry(reference.to_owned()).or_insert_with(|| {
            let urn = Urn::of_provider(reference);
            let package = urn.and_then(Urn::provided_package).unwrap_or_default();
            let has_several = self.names.get(package).is_some_and(|names| names.len() > 1);
            let alias = if has_several { urn.and_then(explicit_name) } else { None };
            Arc::new(Provider { reference: reference.to_owned(), package: package.to_owned(), module: None, alias })
        });
        Arc::clone(provider)
    }
}

fn explicit_name(provider: Urn) -> Option<String> {
    if provider.is_default_provider() { None } else { Some(provider.name.to_owned()) }
}

/// Finds the provider that can stand in for one that is no longer in the stack.
///
/// All default providers of a package take the stack's configuration, and differ only in their version. One that the
/// program named may be for another tenant, so it neither has an heir nor is one.
pub(super) struct Heirs {
    present: HashSet<String>,
    /// The references of each package's default providers.
    defaults: HashMap<String, HashSet<String>>,
}

impl Heirs {
    pub fn of<'e>(entries: impl Iterator<Item = &'e StackEntry>) -> Self {
        let mut heirs = Self { present: HashSet::new(), defaults: HashMap::new() };
        for (package, entry) in entries.filter_map(|entry| Some((entry.provided_package()?, entry))) {
            heirs.present.insert(entry.reference());
            if !entry.delete && !entry.id.is_empty() && Urn::parse(&entry.urn).is_ok_and(Urn::is_default_provider) {
                heirs.defaults.entry(package.to_owned()).or_default().insert(entry.reference());
            }
        }
        heirs
    }

    /// The package's only default provider, if the entry names another one that is gone.
    pub fn of_lost_provider(&self, entry: &StackEntry) -> Option<&str> {
        let is_lost = !entry.pending_replacement && !self.present.contains(&entry.provider);
        let lost = Urn::of_provider(&entry.provider).filter(|urn| is_lost && urn.is_default_provider())?;
        let others = self.defaults.get(lost.provided_package()?).filter(|others| others.len() == 1)?;
        others.iter().next().map(String::as_str)
    }
}

/// For each package that has providers: its most used default one, or else its only one, or else `None`.
#[derive(Debug)]
pub(super) struct PreferredProviders(HashMap<String, Option<Arc<Provider>>>);

impl PreferredProviders {
    pub fn of(entries: &[StackEntry]) -> Self {
        let mut user_counts: HashMap<&str, usize> = HashMap::new();
        let mut by_package: HashMap<&str, Vec<&StackEntry>> = HashMap::new();
        for entry in entries {
            *user_counts.entry(&entry.provider).or_default() += 1;
            if let Some(package) = entry.provided_package()
                && !entry.delete
            {
                by_package.entry(package).or_default().push(entry);
            }
        }
        let mut names = ProviderNames::of(entries);
        let preferred = by_package.into_iter().map(|(package, providers)| {
            let defaults = providers.iter().filter(|entry| Urn::parse(&entry.urn).is_ok_and(Urn::is_default_provider));
            let chosen = match providers.as_slice() {
                [only] => Some(only),
                _ => defaults.max_by_key(|entry| user_counts.get(entry.reference().as_str())),
            };
            (package.to_owned(), chosen.map(|entry| names.get(&entry.reference())))
        });
        Self(preferred.collect())
    }

    /// The provider for a new resource. If the package has none, this is a default one that the insert will create.
    pub fn choose(&self, resource: Urn, package: &str) -> Result<Arc<Provider>, EditError> {
        match self.0.get(package) {
            Some(Some(provider)) => Ok(Arc::clone(provider)),
            Some(None) => Err(EditError::Refused(format!(
                "the stack has several {package} providers and no default one; import with `pulumi import --provider`"
            ))),
            None => {
                let urn = Urn { types: &format!("{PROVIDER_TYPES}{package}"), name: "default", ..resource }.to_string();
                // The ID is derived from the URN, so that imports prepared separately agree on it.
                let hash = Sha256::digest(&urn);
                let id = uuid::Builder::from_random_bytes(std::array::from_fn(|at| hash[at])).into_uuid();
                Ok(Arc::new(Provider {
                    reference: format!("{urn}::{id}"),
                    package: package.to_owned(),
                    ..Provider::default()
                }))
            }
        }
    }
}
