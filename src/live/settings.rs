//! What the operator configured, and one tenant's view of it.

use std::collections::HashMap;

use super::not_connected;
use crate::tenant::{Failure, Tenant};
use crate::value::text::printable;

/// Has no `Debug`, since it holds the credentials.
#[derive(Clone)]
pub struct Settings {
    /// The process's environment.
    pub variables: HashMap<String, String>,
    /// The percentage of each rate bucket that may be in use, other clients' requests included.
    pub api_share: u8,
    pub offline: bool,
    /// What the names of an alias's variables start with: `EU_` gives `EU_OKTA_API_TOKEN`.
    pub prefixes: HashMap<Tenant, String>,
    /// The literal arguments of each provider block.
    pub literals: HashMap<Tenant, HashMap<String, String>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            variables: HashMap::new(),
            api_share: 50,
            offline: false,
            prefixes: HashMap::new(),
            literals: HashMap::new(),
        }
    }
}

/// The variables of one tenant. An alias never falls back on the unprefixed ones, which belong to another tenant.
pub struct Variables<'s> {
    settings: &'s Settings,
    tenant: &'s Tenant,
    prefix: &'s str,
}

impl<'s> Variables<'s> {
    pub fn of(settings: &'s Settings, tenant: &'s Tenant) -> Result<Self, Failure> {
        let prefix = match (settings.prefixes.get(tenant), &tenant.alias) {
            (Some(prefix), _) => prefix,
            (None, None) => "",
            (None, Some(alias)) => {
                let prefix = alias.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                return Err(not_connected(printable(&format!(
                    "the provider alias {tenant} may be another tenant, so it needs variables of its own: add \
                     `[aliases]` `\"{tenant}\" = \"{prefix}_\"` to statemend.toml, and start their names with {prefix}_"
                ))));
            }
        };
        Ok(Self { settings, tenant, prefix })
    }

    /// The name as the operator must spell it.
    pub fn name(&self, variable: &str) -> String {
        format!("{}{variable}", printable(self.prefix))
    }

    /// The value, without the line end that a file of variables often leaves on it.
    pub fn get(&self, variable: &str) -> Option<&'s str> {
        self.exactly(&format!("{}{variable}", self.prefix))
    }

    /// A setting of the machine rather than of the tenant, which an alias shares unless it has its own.
    pub fn shared(&self, variable: &str) -> Option<&'s str> {
        self.get(variable).or_else(|| self.exactly(variable))
    }

    fn exactly(&self, name: &str) -> Option<&'s str> {
        self.settings.variables.get(name).map(|value| without_line_end(value)).filter(|value| !value.is_empty())
    }

    pub fn literal(&self, argument: &str) -> Option<&'s str> {
        self.settings.literals.get(self.tenant)?.get(argument).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// A setting that says which tenant is meant. The provider block and the variable must not disagree on it.
    pub fn agreed(&self, argument: &str, variable: &str) -> Result<Option<&'s str>, Failure> {
        let same = |a: &str, b: &str| a.trim_end_matches('/').eq_ignore_ascii_case(b.trim_end_matches('/'));
        // A URL can hold a password.
        let shown = |value: &'s str| printable(value.rsplit('@').next().unwrap_or_default());
        match (self.literal(argument), self.get(variable)) {
            (Some(literal), Some(value)) if !same(literal, value) => Err(not_connected(format!(
                "the provider block has {argument} = \"{}\" but {} is \"{}\", so the credentials may be for another \
                 tenant; correct or unset the variable",
                shown(literal),
                self.name(variable),
                shown(value),
            ))),
            (literal, value) => Ok(value.or(literal)),
        }
    }

    pub fn lacking(&self, variable: &str, needed_by: &str) -> Failure {
        not_connected(format!("{} is set, so set {} too", self.name(needed_by), self.name(variable)))
    }

    /// Refuses two ways of signing in at once, as the Ping providers do.
    pub fn at_most_one(&self, variables: &[&str]) -> Result<(), Failure> {
        let set: Vec<_> =
            variables.iter().filter(|name| self.get(name).is_some()).map(|name| self.name(name)).collect();
        if set.len() > 1 {
            return Err(not_connected(format!("{} are different ways to sign in; set only one", set.join(" and "))));
        }
        Ok(())
    }
}

pub fn without_line_end(value: &str) -> &str {
    value.trim_end_matches(['\r', '\n'])
}

/// The members of a comma-separated variable.
pub fn comma_separated(value: &str) -> impl Iterator<Item = &str> {
    value.split(',').map(str::trim).filter(|member| !member.is_empty())
}
