//! What the operator configured, and one tenant's view of it.

use std::collections::HashMap;

use super::{MemoryLimit, not_connected};
use crate::tenant::{Failure, Tenant, TenantSetting};
use crate::value::text::printable;

/// Has no `Debug`, since it holds the credentials.
#[derive(Clone)]
pub struct Settings {
    /// The process's environment.
    pub variables: HashMap<String, String>,
    /// The percentage of each rate bucket that may be in use, other clients' requests included.
    pub api_share: u8,
    pub offline: bool,
    pub memory_limit: MemoryLimit,
    /// Credentials and granted tokens are added to this.
    pub secrets: std::sync::Arc<crate::value::Secrets>,
    /// What the names of an alias's variables start with: `EU_` gives `EU_OKTA_API_TOKEN`.
    pub prefixes: HashMap<Tenant, String>,
    /// The literal arguments of each provider block.
    pub literals: HashMap<Tenant, HashMap<String, String>>,
    /// What the projects' expressions and states say about the settings that pick a tenant. These are only checked,
    /// and never used as an address: a state file from elsewhere must not be able to redirect the credentials.
    pub expected: HashMap<Tenant, HashMap<String, String>>,
    /// Tenants that must not be read, because the open projects may not mean the same one, each with the reason.
    pub doubts: HashMap<Tenant, String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            variables: HashMap::new(),
            api_share: 50,
            offline: false,
            memory_limit: MemoryLimit::default(),
            secrets: Default::default(),
            prefixes: HashMap::new(),
            literals: HashMap::new(),
            expected: HashMap::new(),
            doubts: HashMap::new(),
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

    /// A setting of the machine, such as the proxy. An alias uses the unprefixed variable unless it has its own.
    pub fn shared(&self, variable: &str) -> Option<&'s str> {
        self.get(variable).or_else(|| self.exactly(variable))
    }

    fn exactly(&self, name: &str) -> Option<&'s str> {
        self.settings.variables.get(name).map(|value| without_line_end(value)).filter(|value| !value.is_empty())
    }

    pub fn literal(&self, argument: &str) -> Option<&'s str> {
        self.settings.literals.get(self.tenant)?.get(argument).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The value of a setting that picks the tenant. The provider block and the variable must not disagree on it.
    pub fn tenant_setting(&self, setting: &TenantSetting) -> Result<Option<&'s str>, Failure> {
        let literal = setting.names.iter().find_map(|(argument, _)| Some((argument, self.literal(argument)?)));
        let variable = setting.names.iter().find_map(|(_, variable)| Some((variable, self.get(variable)?)));
        if let (Some((argument, literal)), Some((variable, value))) = (literal, variable)
            && !setting.is_same(literal, value)
        {
            return Err(not_connected(format!(
                "the provider block has {argument} = \"{}\" but {} is \"{}\", so the credentials may be for another \
                 tenant; correct or unset the variable",
                printable(without_password(literal)),
                self.name(variable),
                printable(without_password(value)),
            )));
        }
        let given = variable.or(literal).map(|(_, value)| value);
        let is_overridden = self.tenant.service.info().url_variable.is_some_and(|name| self.get(name).is_some());
        if let Some(value) = if is_overridden { given } else { given.or(setting.default) } {
            self.require_expected(setting, value)?;
        }
        Ok(given.or(setting.default))
    }

    fn require_expected(&self, setting: &TenantSetting, value: &str) -> Result<(), Failure> {
        let Some(expected) = self.settings.expected.get(self.tenant) else { return Ok(()) };
        match setting.names.iter().find_map(|(argument, _)| expected.get_key_value(*argument)) {
            Some((argument, expected)) if !setting.is_same(expected, value) => Err(not_connected(format!(
                "the project's provider has {argument} = \"{}\" but \"{}\" would be used, which may be another \
                 tenant; correct {}",
                printable(without_password(expected)),
                printable(without_password(value)),
                self.name(setting.variable()),
            ))),
            _ => Ok(()),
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

/// A setting as a message may show it, since a URL can hold a password.
pub fn without_password(value: &str) -> &str {
    value.rsplit('@').next().unwrap_or_default()
}

pub fn without_line_end(value: &str) -> &str {
    value.trim_end_matches(['\r', '\n'])
}

/// The members of a comma-separated variable.
pub fn comma_separated(value: &str) -> impl Iterator<Item = &str> {
    value.split(',').map(str::trim).filter(|member| !member.is_empty())
}
