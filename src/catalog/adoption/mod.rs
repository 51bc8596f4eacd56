//! How each type is searched for and adopted. Most of it follows from the type's own file, and the exceptions are in
//! `assets/catalog/adoption/`, where the choice between types can be seen in one place.

mod layout;
mod search;

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use indexmap::IndexMap;
pub use layout::DataSource;
pub use search::OwnedIds;
use search::Owner;
use serde::Deserialize;

use super::resource_type::ReadForm;
use super::source::Condition;
use super::template::Template;
use super::{ResourceType, load};
use crate::state::Dialect;
use crate::tenant::Service;
use crate::value::{Path, Pattern};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct ServiceRules {
    provider: ProviderRules,
    /// Each subject, with patterns for its types. The first match counts.
    files: IndexMap<String, Vec<String>>,
    /// By type, or for `data` also by kind of object.
    types: HashMap<String, Rules>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProviderRules {
    pub version: String,
    /// The variables that sign the provider in, in words.
    pub credentials: String,
    /// The settings that a new provider block takes from the environment.
    pub arguments: Vec<String>,
    /// Where the tenant tells its release, for each argument that takes that.
    #[serde(default)]
    release: IndexMap<String, TenantValue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TenantValue {
    get: String,
    field: Pattern,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    skip: Option<String>,
    instead: Option<String>,
    over: IndexMap<String, Values>,
    parent_when: Condition,
    parent_unless: Condition,
    unless: Condition,
    needs: Vec<String>,
    pub owners: Vec<Owner>,
    /// Why the items of this type's list that no type holds are left out.
    pub others: Option<String>,
    optional: bool,
    pub person: bool,
    /// Below a built-in object of this type, the service made everything.
    pub owns_children: bool,
    /// It is also looked for below a parent that is left out.
    pub below_owned: bool,
    made_by_hand: bool,
    named_by: Vec<Path>,
    data: Option<DataRule>,
}

/// The list that gives the values of a locating attribute.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Values {
    list: Template,
    envelope: Option<String>,
    field: Option<Pattern>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DataRule {
    r#type: Option<String>,
    /// Which objects it is for, if not the built-in ones.
    when: Option<Condition>,
    arguments: IndexMap<String, Template>,
}

/// Why a type's objects are never looked for.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NotSearched {
    /// Nothing is missing in this case.
    #[error("the same objects are found as {0}")]
    Instead(&'static str),
    #[error("{0}")]
    Skipped(&'static str),
    #[error("the provider cannot import it")]
    NotImportable,
    #[error("nothing lists the values of `{0}`, so each must be imported by its ID")]
    Unlisted(&'static str),
}

impl Rules {
    /// The lists that enumerate its attributes, each with its envelope.
    pub(super) fn lists(&self) -> impl Iterator<Item = (&Template, &Option<String>)> {
        self.over.values().map(|values| (&values.list, &values.envelope))
    }
}

fn load_rules(service: Service) -> Result<ServiceRules, String> {
    load::read_file("adoption/", service.provider())?.try_into().map_err(|error| error.to_string())
}

/// A test demands that each file loads.
fn rules_of(service: Service) -> &'static ServiceRules {
    static LOADED: [OnceLock<ServiceRules>; Service::ALL.len()] = [const { OnceLock::new() }; _];
    LOADED[service as usize].get_or_init(|| load_rules(service).unwrap_or_default())
}

impl ResourceType {
    pub fn adoption(&self) -> &'static Rules {
        static NONE: LazyLock<Rules> = LazyLock::new(Rules::default);
        rules_of(self.service).types.get(self.provider_name()).unwrap_or(&NONE)
    }

    /// `None` if it is searched.
    pub fn why_not_searched(&'static self) -> Option<NotSearched> {
        let rules = self.adoption();
        if let Some(reason) = &rules.skip {
            return Some(NotSearched::Skipped(reason));
        }
        if let Some(other) = rules.instead.as_ref().or(self.covers.as_ref()) {
            return Some(NotSearched::Instead(other));
        }
        if !self.is_listable() && !self.identity.importable {
            return Some(NotSearched::NotImportable);
        }
        let is_given = |name: &String| {
            self.is_listable() && *name == self.identity.attribute
                || self.self_locating.contains(name)
                || self.is_enumerated(name)
                || self.attributes.get(name).is_some_and(|attribute| attribute.default.is_some())
                || self.parent.as_ref() == Some(name)
                || self.parent_types().any(|parent| parent.locating.iter().any(|it| it == self.own_name(name)))
        };
        self.locating.iter().find(|name| !is_given(name)).map(|name| NotSearched::Unlisted(name))
    }

    /// Whether the rules keep a search from using this type, most often because another holds the same objects.
    pub fn is_passed_over(&self) -> bool {
        let rules = self.adoption();
        rules.skip.is_some() || rules.instead.is_some() || self.covers.is_some()
    }

    /// Whether it is the one object of its type in a tenant or an environment.
    pub fn is_setting(&self) -> bool {
        matches!(self.read.form, ReadForm::Document { .. })
            && self.adoption().over.is_empty()
            && self.parent_types().all(ResourceType::is_container)
    }

    /// Whether a refusal to read it says only that the tenant lacks the feature.
    pub fn is_optional(&self) -> bool {
        let rules = self.adoption();
        rules.optional || matches!(self.read.form, ReadForm::Document { .. }) && !rules.made_by_hand
    }

    /// Whether a search reads each object by itself, and not only their list.
    pub fn is_read_one_by_one(&self) -> bool {
        self.read.list_is_partial && !self.adoption().needs.is_empty()
    }

    /// Whether a search finds this attribute's values in a list of their own, and so needs no parent to supply them.
    pub fn is_enumerated(&self, attribute: &str) -> bool {
        self.adoption().over.contains_key(self.own_name(attribute))
    }

    /// Whether it is a person, or cannot be declared without naming one.
    pub fn concerns_people(&self) -> bool {
        let people = || super::types(self.service, Dialect::Terraform).filter(|it| it.adoption().person);
        let mut required = self.attributes.iter().filter(|(_, attribute)| attribute.required);
        self.adoption().person
            || required.any(|(_, it)| it.refers_to.len() == 1 && people().any(|one| one.is_one_of(&it.refers_to)))
    }

    /// The types that its parent may have, as Terraform names them.
    pub fn parent_types(&self) -> impl Iterator<Item = &'static ResourceType> {
        let targets = self.parent.as_ref().map_or(&[][..], |parent| self.targets_of(parent));
        let types = (!targets.is_empty()).then(|| super::types(self.service, Dialect::Terraform));
        types.into_iter().flatten().filter(move |found| found.is_one_of(targets))
    }

    /// Whether this is the other type, in any dialect, or its objects may lie somewhere below the other's.
    pub fn is_or_descends_from(&self, other: &Self) -> bool {
        let (mut waiting, mut seen) = (vec![self], std::collections::HashSet::new());
        while let Some(next) = waiting.pop() {
            if seen.insert(next.provider_name()) {
                waiting.extend(next.parent_types().map(|parent| parent as &Self));
            }
        }
        seen.contains(other.provider_name())
    }

    /// The provider's own name for an attribute, which the rules use in every dialect.
    fn own_name<'n>(&'n self, name: &'n str) -> &'n str {
        self.attributes.get(name).map_or(name, |attribute| &attribute.name)
    }

    /// The reverse, for a locating attribute.
    fn stored_name<'n>(&'n self, own_name: &'n str) -> &'n str {
        self.locating.iter().find(|name| self.own_name(name) == own_name).map_or(own_name, String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::tests::assert_none;
    use crate::catalog::{find, types};

    #[test]
    fn every_name_in_the_rules_leads_somewhere() {
        let mut problems = Vec::new();
        for service in Service::ALL {
            for (name, rules) in &load_rules(service).unwrap().types {
                let Some(found) = find(name) else {
                    let is_kind = types(service, Dialect::Terraform).any(|it| it.object == *name);
                    problems.extend((!is_kind || rules.data.is_none()).then(|| format!("there is no type {name}")));
                    continue;
                };
                let named = rules.named_by.iter().map(Path::attribute);
                for attribute in rules.over.keys().chain(&rules.needs).map(String::as_str).chain(named) {
                    problems.extend(found.attributes.get(attribute).is_none().then(|| format!("{name}.{attribute}")));
                }
            }
        }
        assert_none(&problems);
    }

    #[test]
    fn the_form_that_is_chosen_is_searched() {
        for found in Service::ALL.into_iter().flat_map(|service| types(service, Dialect::Terraform)) {
            if let Some(NotSearched::Instead(other)) = found.why_not_searched() {
                assert_eq!(find(other).unwrap().why_not_searched(), None, "{found:?} is found as {other}");
            }
        }
    }

    #[test]
    fn pulumi_searches_the_same_types() {
        for found in Service::ALL.into_iter().flat_map(|service| types(service, Dialect::Pulumi)) {
            let original = find(found.provider_name()).unwrap();
            assert_eq!(found.why_not_searched().is_some(), original.why_not_searched().is_some(), "{found:?}");
        }
    }

    #[test]
    fn people_are_users_and_what_lists_them() {
        let concerns_people = |name| find(name).unwrap().concerns_people();
        let people = ["okta_user", "okta_group_memberships", "okta_app_user", "pingone_user_role_assignment"];
        assert!(people.into_iter().all(concerns_people));
        assert!(!["okta_group", "okta_group_rule", "okta_group_role"].into_iter().any(concerns_people));
    }
}
