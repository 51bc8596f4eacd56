//! Combines the settings of several projects, which share one connection for each tenant name.
//!
//! That is only safe if the name means the same tenant in all of them. Projects that are known to differ are refused.
//! Where it cannot be told, the tenant is left unread until a variable says which one is meant.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::adapter::{self, Endpoint};
use super::not_connected;
use super::settings::{Settings, Variables, without_password};
use crate::tenant::{Failure, Tenant, TenantSetting};
use crate::value::text::printable;

/// What one project says about its tenants.
#[derive(Clone, Default)]
pub struct ProjectSettings {
    /// How messages name the project.
    pub name: String,
    pub prefixes: BTreeMap<Tenant, String>,
    /// The literal arguments of its provider blocks.
    pub literals: HashMap<Tenant, HashMap<String, String>>,
    /// For each tenant that its state uses, the arguments that were evaluated or that the state stores. `None` is a
    /// value that could not be worked out.
    pub derived: HashMap<Tenant, HashMap<String, Option<String>>>,
}

#[derive(Debug, thiserror::Error)]
#[error("the projects point {tenant} at different tenants: {difference}")]
pub struct DifferentTenants {
    tenant: String,
    difference: String,
}

/// What a project's provider configuration says about one setting.
enum Given<'p> {
    Value { argument: &'static str, value: &'p str },
    Unknown,
    Omitted,
}

impl ProjectSettings {
    fn mentioned_tenants(&self) -> impl Iterator<Item = &Tenant> {
        self.derived.keys().chain(self.prefixes.keys()).chain(self.literals.keys())
    }

    fn given(&self, tenant: &Tenant, setting: &TenantSetting) -> Given<'_> {
        for (argument, _) in setting.names {
            let derived = self.derived.get(tenant).and_then(|arguments| arguments.get(*argument));
            let literal = self.literals.get(tenant).and_then(|arguments| arguments.get(*argument));
            match derived.map(Option::as_ref).or(literal.map(Some)) {
                Some(Some(value)) if !value.is_empty() => return Given::Value { argument, value },
                Some(None) => return Given::Unknown,
                _ => {}
            }
        }
        Given::Omitted
    }
}

impl Settings {
    /// Takes in the prefixes and provider arguments of all the open projects.
    pub fn with_projects(mut self, projects: &[ProjectSettings]) -> Result<Self, DifferentTenants> {
        let tenants: BTreeSet<&Tenant> = projects.iter().flat_map(ProjectSettings::mentioned_tenants).collect();
        for tenant in tenants {
            let users: Vec<_> =
                projects.iter().filter(|project| project.mentioned_tenants().any(|own| own == tenant)).collect();
            self.add_tenant(tenant, &users).map_err(|difference| DifferentTenants {
                tenant: printable(&tenant.to_string()).into_owned(),
                difference: printable(&difference).into_owned(),
            })?;
        }
        Ok(self)
    }

    /// The projects that must be left out for the others to be read, by position and with the reason. Those that the
    /// variables lead to are preferred. Sends nothing.
    pub fn misfits(&self, projects: &[ProjectSettings]) -> Vec<(usize, String)> {
        if self.obstacles(projects).is_ok_and(|found| found.values().all(Option::is_none)) {
            return Vec::new();
        }
        let count = |project: &ProjectSettings| {
            self.obstacles(std::slice::from_ref(project)).map_or(usize::MAX, |found| found.values().flatten().count())
        };
        let mut candidates: Vec<_> = projects.iter().cloned().enumerate().collect();
        candidates.sort_by_cached_key(|(_, project)| count(project));

        let (mut kept, mut before, mut misfits) = (Vec::new(), BTreeMap::new(), Vec::new());
        for (at, project) in candidates {
            kept.push(project);
            let outcome = self.obstacles(&kept).map_err(|error| error.to_string()).and_then(|after| {
                let mut spoilt = after.iter().filter(|(tenant, _)| before.get(*tenant) == Some(&None));
                spoilt.find_map(|(_, obstacle)| obstacle.clone()).map_or(Ok(after), Err)
            });
            match outcome {
                Ok(after) => before = after,
                Err(reason) => {
                    kept.pop();
                    misfits.push((at, reason));
                }
            }
        }
        misfits.sort();
        misfits
    }

    /// For each tenant of these projects, why it could not be read with all of them open.
    fn obstacles(&self, projects: &[ProjectSettings]) -> Result<BTreeMap<Tenant, Option<String>>, DifferentTenants> {
        let settings = self.clone().with_projects(projects)?;
        let tenants: BTreeSet<&Tenant> = projects.iter().flat_map(ProjectSettings::mentioned_tenants).collect();
        let obstacle = |tenant: &Tenant| settings.endpoint(tenant).err().map(|failure| failure.message);
        Ok(tenants.into_iter().map(|tenant| (tenant.clone(), obstacle(tenant))).collect())
    }

    /// Where and how the tenant is read.
    pub(super) fn endpoint(&self, tenant: &Tenant) -> Result<Endpoint, Failure> {
        if let Some(doubt) = self.doubts.get(tenant) {
            return Err(not_connected(printable(doubt)));
        }
        adapter::of(tenant.service).endpoint(&Variables::of(self, tenant)?)
    }

    /// The error says how two of the projects differ.
    fn add_tenant(&mut self, tenant: &Tenant, users: &[&ProjectSettings]) -> Result<(), String> {
        self.add_prefix(tenant, users)?;
        for setting in tenant.service.info().tenant_settings {
            if let Some(doubt) = self.compare(tenant, setting, users)? {
                self.doubts.entry(tenant.clone()).or_insert(doubt);
            }
        }
        for project in users {
            let literals = project.literals.get(tenant).into_iter().flatten().filter(|(_, value)| !value.is_empty());
            self.literals
                .entry(tenant.clone())
                .or_default()
                .extend(literals.map(|(name, value)| (name.clone(), value.clone())));
            for (name, value) in project.derived.get(tenant).into_iter().flatten() {
                if let Some(value) = value.as_ref().filter(|value| !value.is_empty()) {
                    self.expected.entry(tenant.clone()).or_default().insert(name.clone(), value.clone());
                }
            }
        }
        Ok(())
    }

    fn add_prefix(&mut self, tenant: &Tenant, users: &[&ProjectSettings]) -> Result<(), String> {
        let Some((first, prefix)) = users.iter().find_map(|project| Some((project, project.prefixes.get(tenant)?)))
        else {
            return Ok(());
        };
        for project in users {
            let own = match (project.prefixes.get(tenant), &tenant.alias) {
                (Some(own), _) => own.as_str(),
                (None, None) => "",
                (None, Some(_)) => {
                    let doubt = format!(
                        "{} gives {tenant} a prefix and {} does not, so they may be different tenants; map the alias \
                         in the statemend.toml of both",
                        first.name, project.name
                    );
                    self.doubts.insert(tenant.clone(), doubt);
                    continue;
                }
            };
            if own != prefix {
                return Err(format!(
                    "{} gives its variables the prefix {prefix:?}, and {} {own:?}",
                    first.name, project.name
                ));
            }
        }
        self.prefixes.insert(tenant.clone(), prefix.clone());
        Ok(())
    }

    /// Gives a doubt where only some of the projects name the tenant, and no variable names it for the others.
    fn compare(
        &self,
        tenant: &Tenant,
        setting: &TenantSetting,
        users: &[&ProjectSettings],
    ) -> Result<Option<String>, String> {
        let stated = |project: &ProjectSettings, argument, value| {
            format!("{} has {argument} = \"{}\"", project.name, without_password(value))
        };
        let first = users.iter().find_map(|project| match project.given(tenant, setting) {
            Given::Value { argument, value } => Some((stated(project, argument, value), value)),
            Given::Unknown | Given::Omitted => None,
        });
        let Some((first, first_value)) = first else { return Ok(None) };
        let mut silent = None;
        for project in users {
            match project.given(tenant, setting) {
                Given::Value { value, .. } if setting.is_same(value, first_value) => {}
                Given::Value { argument, value } => {
                    return Err(format!("{first}, and {}", stated(project, argument, value)));
                }
                Given::Omitted if setting.default.is_some_and(|default| setting.is_same(default, first_value)) => {}
                Given::Omitted | Given::Unknown => silent = Some(&project.name),
            }
        }
        // An unmapped alias is not read in any case.
        let (Some(silent), Ok(variables)) = (silent, Variables::of(self, tenant)) else { return Ok(None) };
        let mut names = setting.names.iter().map(|(_, variable)| *variable).chain(tenant.service.info().url_variable);
        if names.any(|name| variables.get(name).is_some()) {
            return Ok(None);
        }
        Ok(Some(format!(
            "{first}, but {silent} has no such value that statemend can read, so it may use another tenant; if both \
             use the same one, set {} to that value",
            variables.name(setting.variable())
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::Live;
    use crate::tenant::Service;

    fn project(name: &str, tenant: &Tenant, arguments: &[(&str, &str)]) -> ProjectSettings {
        let (unknown, literals): (Vec<_>, Vec<_>) = arguments.iter().partition(|(_, value)| *value == "?");
        let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
        ProjectSettings {
            name: name.to_owned(),
            literals: [(tenant.clone(), literals.into_iter().map(owned).collect())].into(),
            derived: [(tenant.clone(), unknown.into_iter().map(|argument| (owned(argument).0, None)).collect())].into(),
            ..ProjectSettings::default()
        }
    }

    fn combined(service: Service, one: &[(&str, &str)], other: &[(&str, &str)]) -> Result<Settings, DifferentTenants> {
        let tenant = service.into();
        Settings::default().with_projects(&[project("a", &tenant, one), project("b", &tenant, other)])
    }

    #[test]
    fn every_argument_that_picks_a_tenant_is_compared() {
        for service in Service::ALL {
            for (argument, _) in service.info().tenant_settings.iter().flat_map(|setting| setting.names) {
                let refusal = combined(service, &[(argument, "one")], &[(argument, "two")]).err().unwrap().to_string();
                assert!(refusal.contains(&format!("b has {argument} = \"two\"")), "{refusal}");
                assert!(combined(service, &[(argument, "one")], &[(argument, "ONE")]).is_ok());
            }
        }
    }

    #[test]
    fn a_region_is_the_same_by_code_and_by_name() {
        let regions = |one, other| combined(Service::PingOne, &[one], &[other]);
        assert!(regions(("region", "Europe"), ("region_code", "EU")).is_ok_and(|settings| settings.doubts.is_empty()));
        assert!(regions(("region", "Europe"), ("region_code", "NA")).is_err());
    }

    #[test]
    fn one_project_never_names_the_tenant_for_another() {
        let okta = Service::Okta.into();
        let connection = |other: &[(&str, &str)], variables: &[(&str, &str)]| {
            let variables = [variables, &[("OKTA_API_TOKEN", "token")]].concat();
            let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
            let projects =
                [project("a", &okta, &[("org_name", "acme"), ("base_url", "okta.com")]), project("b", &okta, other)];
            let settings = Settings { variables, ..Settings::default() }.with_projects(&projects).unwrap();
            Live::new(settings).connection(&okta).map(|connection| connection.host).map_err(|failure| failure.message)
        };
        assert!(connection(&[], &[]).unwrap_err().contains("set OKTA_ORG_NAME"));
        assert!(connection(&[("org_name", "?")], &[]).unwrap_err().contains("set OKTA_ORG_NAME"));
        assert!(connection(&[("org_name", "acme"), ("base_url", "?")], &[]).unwrap_err().contains("set OKTA_BASE_URL"));
        assert!(connection(&[], &[("OKTA_ORG_NAME", "staging")]).unwrap_err().contains("another tenant"));
        assert_eq!(connection(&[], &[("OKTA_ORG_NAME", "acme")]).unwrap(), "acme.okta.com");
        assert_eq!(connection(&[("org_name", "acme")], &[]).unwrap(), "acme.okta.com");
    }

    #[test]
    fn of_many_projects_those_of_another_tenant_than_the_variables_name_are_the_misfits() {
        let okta = Service::Okta.into();
        let variables = [("OKTA_API_TOKEN", "token"), ("OKTA_ORG_NAME", "acme")];
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let settings = Settings { variables, ..Settings::default() };
        let misfits = |names: &[&str]| {
            let projects = names.iter().map(|name| project(name, &okta, &[("org_name", name)]));
            settings.misfits(&projects.collect::<Vec<_>>()).into_iter().map(|(at, _)| at).collect::<Vec<_>>()
        };
        assert_eq!(misfits(&["staging", "acme", "", "staging"]), [0, 3]);
        assert_eq!(misfits(&["staging", ""]), [0]);
        assert!(misfits(&["acme", ""]).is_empty());
    }

    #[test]
    fn one_project_never_lends_its_prefix_to_another() {
        let with_prefix = |tenant: Tenant| {
            let mapped =
                ProjectSettings { prefixes: [(tenant.clone(), "EU_".to_owned())].into(), ..project("a", &tenant, &[]) };
            Settings::default().with_projects(&[mapped, project("b", &tenant, &[])])
        };
        assert!(with_prefix(Service::Okta.into()).is_err());
        let alias = Tenant { service: Service::Okta, alias: Some("eu".to_owned()) };
        let failure = Live::new(with_prefix(alias.clone()).unwrap()).connection(&alias).unwrap_err();
        assert!(failure.message.contains("map the alias"), "{failure}");
    }
}
