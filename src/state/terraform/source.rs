//! A provider's source address, `HOST/NAMESPACE/NAME`, and references that are built from one.

use std::fmt;

use super::provider::{self, OPENTOFU_HOST, TERRAFORM_HOST};
use crate::state::Provider;

/// In lower case, since the tools compare them without regard to case.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProviderSource {
    /// The code may leave it out, and then means the tool's own registry.
    host: Option<String>,
    pub namespace: String,
    pub name: String,
}

impl ProviderSource {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let (host, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [name] => (None, "hashicorp", name),
            [namespace, name] => (None, namespace, name),
            [host, namespace, name] => (Some(host.to_owned()), namespace, name),
            _ => return None,
        };
        Some(Self { host, namespace: namespace.to_owned(), name: name.to_owned() })
    }

    /// Terraform 0.12 stored no source, which later versions spell as the namespace `-`.
    pub fn of(provider: &Provider) -> Option<Self> {
        match provider.reference.split_once("provider[\"") {
            _ if provider.package.is_empty() => None,
            Some((_, rest)) => Self::parse(rest.split('"').next()?),
            None => Self::parse(&format!("{TERRAFORM_HOST}/-/{}", provider.package)),
        }
    }

    pub fn is_built_in(&self) -> bool {
        self.namespace == "builtin" && self.host.as_deref() == Some("terraform.io")
    }

    /// Whether a module that names no source for this provider gets it.
    pub fn is_implied(&self) -> bool {
        self.namespace == "hashicorp" && self.is_public()
    }

    /// Whether this source, as the code spells it, can mean `full`.
    pub fn names(&self, full: &Self) -> bool {
        self.has_path_of(full) && (self.host == full.host || self.host.is_none() && full.is_public())
    }

    /// Whether this installed provider is used for entries that were stored under another. OpenTofu takes over those
    /// of Terraform's registry by itself, and Terraform does not do the reverse.
    pub fn serves(&self, stored: &Self) -> bool {
        let hosts = (self.host.as_deref(), stored.host.as_deref());
        self.has_path_of(stored) && (hosts.0 == hosts.1 || hosts == (Some(OPENTOFU_HOST), Some(TERRAFORM_HOST)))
    }

    /// With a host, which if it has none is the public registry that `stored` is on, or else Terraform's.
    pub fn on_registry_of(&self, stored: &Self) -> Self {
        let public = stored.host.as_deref().filter(|_| stored.is_public()).unwrap_or(TERRAFORM_HOST);
        Self { host: Some(self.host.as_deref().unwrap_or(public).to_owned()), ..self.clone() }
    }

    fn has_path_of(&self, other: &Self) -> bool {
        (&self.namespace, &self.name) == (&other.namespace, &other.name)
    }

    fn is_public(&self) -> bool {
        self.host.as_deref().is_none_or(|host| [TERRAFORM_HOST, OPENTOFU_HOST].contains(&host))
    }
}

impl fmt::Display for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.host.iter().try_for_each(|host| write!(f, "{host}/"))?;
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// The names of the calls that lead to the module which configures a provider.
pub fn calls_to(provider: &Provider) -> Vec<String> {
    provider.module.iter().flat_map(|module| module.split('.').skip(1).step_by(2)).map(str::to_owned).collect()
}

/// The same configuration under another source.
pub fn with_source(provider: &Provider, source: &ProviderSource) -> Provider {
    reference(&calls_to(provider), source, provider.alias.as_deref())
}

/// Another configuration of the same provider.
pub fn configured_in(provider: &Provider, calls: &[String], alias: Option<&str>) -> Provider {
    ProviderSource::of(provider).map_or_else(|| provider.clone(), |source| reference(calls, &source, alias))
}

fn reference(calls: &[String], source: &ProviderSource, alias: Option<&str>) -> Provider {
    let module: String = calls.iter().map(|name| format!("module.{name}.")).collect();
    let alias = alias.map(|alias| format!(".{alias}")).unwrap_or_default();
    provider::parse(&format!("{module}provider[\"{source}\"]{alias}"))
}
