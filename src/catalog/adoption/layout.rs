//! What an adopted object's code is made from: its name, its file, and the data sources for what is built in.

use wildmatch::WildMatch;

use super::{DataRule, ProviderRules, rules_of};
use crate::catalog::{self, Locator, Object, Reader, ResourceType};
use crate::state::Dialect;
use crate::tenant::{Answers, Halt, Request, Service, Tenant};
use crate::value::{Path, Value, scalar_text};

/// The data source that finds a built-in object without its ID.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DataSource {
    pub type_name: &'static str,
    pub arguments: Vec<(&'static str, String)>,
}

impl ProviderRules {
    pub fn of(service: Service) -> &'static Self {
        &rules_of(service).provider
    }

    /// The provider's arguments that only the tenant knows. One that cannot be read is left to its variable.
    pub fn ask(&'static self, tenant: &Tenant, answers: &Answers) -> Result<Vec<(&'static str, String)>, Halt> {
        let mut arguments = Vec::new();
        for (name, source) in &self.release {
            let body = match answers.document(Request::document(tenant, &source.get), None) {
                Err(Halt::Unreadable(_)) => None,
                other => other?,
            };
            let value = body.as_deref().and_then(|body| source.field.select(body));
            let release = |text: &str| text.split('.').take(2).collect::<Vec<_>>().join(".");
            arguments.extend(value.as_deref().and_then(scalar_text).map(|text| (name.as_str(), release(text))));
        }
        Ok(arguments)
    }
}

impl ResourceType {
    /// The stem of its file's name. A `*` stands for the name of the outermost object, which has a file to itself.
    pub fn subject(&self) -> &'static str {
        let mut subjects = rules_of(self.service).files.iter();
        let is_mine = |pattern: &String| WildMatch::new(pattern).matches(self.provider_name());
        subjects.find(|(_, patterns)| patterns.iter().any(is_mine)).map_or("main", |(subject, _)| subject)
    }

    /// The attributes that name an object after its parent has been named. A reference stands for its target's name.
    pub fn naming_paths(&self) -> Vec<Path> {
        let rules = self.adoption();
        if !rules.named_by.is_empty() {
            return rules.named_by.clone();
        }
        let is_reference = |path: &Path| self.attributes.at(path).is_some_and(|it| !it.refers_to.is_empty());
        let linking_key = self.keys.first().filter(|key| key.iter().any(is_reference));
        match self.labels.first() {
            Some(label) if !is_reference(label) && !self.is_id_path(label) => vec![label.clone()],
            label => match linking_key {
                Some(key) => key.clone(),
                None if label.is_some() => label.cloned().into_iter().collect(),
                None => {
                    let own = Path::name(&self.identity.attribute);
                    let is_other_end = is_reference(&own) && self.parent.as_ref() != Some(&self.identity.attribute);
                    is_other_end.then_some(own).into_iter().collect()
                }
            },
        }
    }

    pub fn has_data_source(&self) -> bool {
        self.data_rule().is_some()
    }

    fn data_rule(&self) -> Option<&'static DataRule> {
        self.adoption().data.as_ref().or_else(|| rules_of(self.service).types.get(&self.object)?.data.as_ref())
    }

    fn is_id_path(&self, path: &Path) -> bool {
        *path == Path::name(&self.identity.attribute) || self.identity.twins.contains(path)
    }

    /// Its place among its siblings, where that matters.
    pub fn rank_in(&self, attributes: &Value) -> Option<i64> {
        let mut ranks = self.attributes.iter().filter(|(name, attribute)| attribute.rank || *name == "priority");
        ranks.find_map(|(name, _)| attributes[name].as_i64())
    }
}

impl<'a> Reader<'a> {
    /// The object that an ID names, from one of this type's objects at `from`. A failed read finds nothing.
    ///
    /// Where no type holds the object, as none does a directory's group, the reader is that of the nearest one.
    pub fn follow(&self, from: &Locator, targets: &[String], id: &str) -> Result<Option<(Self, Object)>, Halt> {
        let own = self.resource_type;
        let known: Vec<_> = from.iter().map(|(name, value)| (own.own_name(name), value)).collect();
        let mut nearest = None;
        let types = catalog::types(own.service, Dialect::Terraform);
        let mut types: Vec<_> = types.filter(|it| it.is_one_of(targets) && it.is_listable()).collect();
        types.sort_by_key(|it| it.adoption().instead.is_some());
        for resource_type in types {
            let attributes: Value =
                known.iter().copied().chain([(resource_type.identity.attribute.as_str(), id)]).collect();
            let Ok(place) = resource_type.locate(&attributes) else { continue };
            let reader = Self { resource_type, ..*self };
            match reader.object(&place) {
                Ok(Some(object)) if reader.is_of_type(&object.body) && reader.suits_parent(&place)? => {
                    return Ok(Some((reader, object)));
                }
                Ok(Some(object)) => nearest = nearest.or(Some((reader, object))),
                Ok(None) | Err(Halt::Unreadable(_)) => {}
                Err(pending) => return Err(pending),
            }
        }
        Ok(nearest)
    }

    /// `None` unless the object is built in, and the provider can look it up.
    pub fn data_source(&self, object: &Object) -> Option<DataSource> {
        let own = self.resource_type;
        let rule = own.data_rule()?;
        if !rule.when.as_ref().map_or_else(|| self.is_builtin(&object.body), |when| when.holds_for(&object.body)) {
            return None;
        }
        let value_of = |hole: &str| {
            let in_body = || scalar_text(hole.split('.').fold(&*object.body, |outer, name| &outer[name]));
            object.locator.get(hole).or_else(in_body).map(str::to_owned).ok_or(())
        };
        let arguments = rule.arguments.iter().map(|(name, text)| Some((name.as_str(), text.fill(value_of).ok()?)));
        Some(DataSource {
            type_name: rule.r#type.as_deref().unwrap_or(&own.name),
            arguments: arguments.collect::<Option<_>>()?,
        })
    }
}
