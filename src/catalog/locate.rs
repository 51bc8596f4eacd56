//! The values that say where an object is, and the IDs that are built from them.

use std::fmt;

use super::template::Template;
use super::{Kind, ResourceType};
use crate::tenant::Tenant;
use crate::value::{Value, scalar_text};

/// The attribute values that say where one object is, or where all the objects under one parent are.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Locator(Vec<(String, String)>);

/// Identifies one object in one tenant, whichever type manages it. An ID alone is not enough, since children of
/// different parents can have the same one.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ObjectKey {
    pub tenant: Tenant,
    pub object: &'static str,
    pub path: Vec<String>,
}

impl Locator {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        match self.0.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => value.clone_into(old),
            None => self.0.push((name.to_owned(), value.to_owned())),
        }
        self
    }

    pub fn to_attributes(&self) -> Value {
        self.iter().collect()
    }

    fn fill(&self, template: &Template) -> Option<String> {
        template.fill(|name| self.get(name).map(str::to_owned).ok_or(())).ok().filter(|text| !text.is_empty())
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(|(_, value)| value).collect::<Vec<_>>().join("/"))
    }
}

impl ResourceType {
    /// The location of the object with these stored attributes. The error names an attribute that is missing.
    pub fn locate(&self, attributes: &Value) -> Result<Locator, &str> {
        self.locate_by(self.locating.iter(), attributes)
    }

    /// The location of the list that has the object and its siblings.
    pub fn locate_siblings(&self, attributes: &Value) -> Result<Locator, &str> {
        let is_shared = |name: &&String| **name != self.identity.attribute && !self.self_locating.contains(name);
        self.locate_by(self.locating.iter().filter(is_shared), attributes)
    }

    fn locate_by<'n>(&self, names: impl Iterator<Item = &'n String>, attributes: &Value) -> Result<Locator, &'n str> {
        let value_of = |name: &String| {
            let attribute = self.attributes.get(name);
            let stored = self.spellings(name).map(|spelling| &attributes[spelling]);
            let fallback = attribute.and_then(|attribute| attribute.default.as_ref());
            // Pulumi and older providers may hold the service's ID only as `id`.
            let plain_id = if self.identity.state_id == Template::hole(name) { attributes.get("id") } else { None };
            stored
                .chain(plain_id)
                .chain(fallback)
                .filter_map(scalar_text)
                .find(|text| !text.is_empty())
                .map(str::to_owned)
        };
        let values = names.map(|name| Ok((name.clone(), value_of(name).ok_or(name.as_str())?)));
        let mut values = values.collect::<Result<Vec<_>, &str>>()?;
        // One is kept for each resource, and most have room for four values and hold one.
        values.shrink_to_fit();
        Ok(Locator(values))
    }

    /// An attribute's name, and those it had in other provider versions.
    pub fn spellings<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let formerly = self.attributes.get(name).into_iter().flat_map(|attribute| &attribute.formerly);
        [name].into_iter().chain(formerly.map(String::as_str))
    }

    pub fn key_of(&'static self, tenant: &Tenant, locator: &Locator) -> ObjectKey {
        let identifies = |name: &&String| !self.identity.is_unique || **name == self.identity.attribute;
        // A key is kept for every resource, and `collect` would leave room for four parts.
        let mut path = Vec::with_capacity(self.locating.len());
        path.extend(self.locating.iter().filter(identifies).filter_map(|name| locator.get(name)).map(str::to_owned));
        ObjectKey { tenant: tenant.clone(), object: &self.object, path }
    }

    /// The `id` that a state stores for the object at this location, if the type has one.
    pub fn state_id(&self, locator: &Locator) -> Option<String> {
        locator.fill(&self.identity.state_id)
    }

    pub fn import_id(&self, locator: &Locator) -> Option<String> {
        self.own_import_id(locator).filter(|_| self.identity.importable)
    }

    /// What statemend's own import takes, which needs no importer in the provider.
    pub fn own_import_id(&self, locator: &Locator) -> Option<String> {
        locator.fill(self.identity.import_ids.first()?)
    }

    /// `AUTH_SERVER_ID/ID`.
    pub fn import_usage(&self) -> String {
        self.identity.import_ids.first().map(Template::usage).unwrap_or_default()
    }

    /// Reads an import ID. What it leaves out comes from `known`, or else from the attribute's default. A switch that
    /// it sets, as in `GROUP/true`, stays in the locator, from which the projection takes it.
    pub fn parse_import_id(&self, text: &str, known: &Locator) -> Option<Locator> {
        let mut forms: Vec<&Template> = self.identity.import_ids.iter().collect();
        forms.sort_by_key(|form| std::cmp::Reverse(form.0.len()));
        forms.into_iter().find_map(|form| {
            let locator = self.parse_as(form, text, known)?;
            let mut switches = form.split(text).into_iter().flatten().filter(|(name, _)| self.is_switch(name));
            switches.try_fold(locator, |locator, (name, value)| {
                value.parse::<bool>().ok().map(|_| locator.with(name, value))
            })
        })
    }

    fn is_switch(&self, name: &str) -> bool {
        self.attributes.get(name).is_some_and(|attribute| attribute.kind == Kind::Bool)
    }

    /// Reads an import ID, a state ID or a bare ID, for an object that replaces the one at `known`.
    pub fn parse_any_id(&self, text: &str, known: &Locator) -> Option<Locator> {
        let own = Template::hole(self.locating.last()?);
        let mut forms: Vec<&Template> =
            self.identity.import_ids.iter().chain([&self.identity.state_id, &own]).collect();
        forms.sort_by_key(|form| std::cmp::Reverse(form.0.len()));
        forms.into_iter().filter(|form| form.holes().next().is_some()).find_map(|form| self.parse_as(form, text, known))
    }

    fn parse_as(&self, form: &Template, text: &str, known: &Locator) -> Option<Locator> {
        let given = if form.holes().next().is_none() { Vec::new() } else { form.split(text)? };
        let values: Value = known.iter().chain(given).collect();
        let is_sole_object = self.keys.iter().any(Vec::is_empty);
        match self.locate(&values) {
            Err(_) if is_sole_object => self.locate_siblings(&values).ok(),
            located => located.ok(),
        }
    }
}
