//! Provider references such as `module.own.provider["registry.terraform.io/okta/okta"].eu`.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::{ModuleStep, TerraformAddress};
use crate::state::{EditError, Provider, Resource, State};

pub const TERRAFORM_HOST: &str = "registry.terraform.io";
pub const OPENTOFU_HOST: &str = "registry.opentofu.org";

pub fn parse(reference: &str) -> Provider {
    let (module, package, alias) = split(reference).unwrap_or_default();
    let present = |text: &str| if text.is_empty() { None } else { Some(text.to_owned()) };
    Provider {
        reference: reference.to_owned(),
        package: package.to_owned(),
        module: present(module),
        alias: present(alias),
    }
}

fn split(reference: &str) -> Option<(&str, &str, &str)> {
    if let Some((module, rest)) = reference.split_once("provider[\"") {
        let (source, alias) = rest.split_once("\"]")?;
        let package = source.rsplit_once('/')?.1;
        let alias = if alias.is_empty() { alias } else { alias.strip_prefix('.')? };
        return Some((module.trim_end_matches('.'), package, alias));
    }
    // Terraform 0.12 wrote `provider.okta.eu`.
    let (module, rest) = reference.rsplit_once("provider.")?;
    let (package, alias) = rest.split_once('.').unwrap_or((rest, ""));
    Some((module.trim_end_matches('.'), package, alias))
}

/// The providers' registry is the only thing that tells an OpenTofu state from a Terraform one.
pub fn is_opentofu(state: &State) -> bool {
    state.providers().iter().any(|provider| provider.reference.contains(OPENTOFU_HOST))
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Scope {
    Resource(TerraformAddress),
    Module(Vec<ModuleStep>),
    WholeState,
}

impl Scope {
    /// The scopes that hold an address, narrowest first.
    fn around(address: &TerraformAddress) -> [Self; 3] {
        [Self::Resource(address.resource()), Self::Module(address.module.clone()), Self::WholeState]
    }
}

/// Which providers are in use in each part of a state.
#[derive(Debug)]
pub struct Usage {
    /// By package and scope, and then by reference.
    providers: HashMap<(String, Scope), BTreeMap<String, Arc<Provider>>>,
    registry: &'static str,
}

impl Usage {
    pub fn of(state: &State) -> Self {
        let mut providers: HashMap<_, BTreeMap<_, _>> = HashMap::new();
        let same_use = |a: &Resource, b: &Resource| a.place.0 == b.place.0 && Arc::ptr_eq(&a.provider, &b.provider);
        for Resource { address, provider, .. } in state.objects().chunk_by(same_use).filter_map(<[_]>::first) {
            for scope in address.terraform().into_iter().flat_map(Scope::around) {
                let in_scope = providers.entry((provider.package.clone(), scope)).or_default();
                in_scope.insert(provider.reference.clone(), Arc::clone(provider));
            }
        }
        Self { providers, registry: if is_opentofu(state) { OPENTOFU_HOST } else { TERRAFORM_HOST } }
    }

    /// The provider of the narrowest scope that uses the package. Among several, only the root's default one is safe.
    pub fn choose(&self, address: &TerraformAddress, package: &str, source: &str) -> Result<Arc<Provider>, EditError> {
        let mut scopes = Scope::around(address).into_iter();
        let Some(used) = scopes.find_map(|scope| self.providers.get(&(package.to_owned(), scope))) else {
            return Ok(Arc::new(parse(&format!("provider[\"{}/{source}\"]", self.registry))));
        };
        let chosen = used.values().find(|it| used.len() == 1 || it.alias.is_none() && it.module.is_none());
        chosen.cloned().ok_or_else(|| EditError::SeveralProviders {
            address: address.to_string(),
            providers: used.keys().map(String::as_str).collect::<Vec<_>>().join(" or "),
        })
    }
}
