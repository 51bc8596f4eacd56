//! A live object as the attributes that an import would store.

use super::{Finding, Handle, Inspector, Managed};
use crate::catalog::{Locator, Object, Reader, ResourceType};
use crate::hint::{Hint, Hinted};
use crate::tenant::{Halt, Tenant};
use crate::value::Value;

/// Nothing in it is masked.
pub struct Importable {
    pub object: Object,
    pub attributes: Value,
    /// The attributes that the service does not reveal, and that were given the provider's default.
    pub assumed: Vec<String>,
    /// The secrets that the service never returns, which stay empty.
    pub missing_secrets: Vec<String>,
}

/// Why an ID leads to no object that can be used.
#[derive(Debug, thiserror::Error)]
pub enum Absence {
    #[error("the import ID of {type_name} has the form {usage}")]
    Malformed { type_name: &'static str, usage: String },
    #[error("the tenant has no {type_name} at {locator}; check the ID and the credentials")]
    NotFound { type_name: &'static str, locator: Locator },
    #[error("{locator} exists, but is no {type_name}; check its type")]
    OtherType { type_name: &'static str, locator: Locator },
    #[error("this {type_name} cannot be managed, since {why}")]
    Unmanageable { type_name: &'static str, why: String },
}

impl Hinted for Absence {
    fn hint(&self) -> Option<Hint> {
        None
    }
}

impl<'a> Inspector<'a> {
    pub fn managed(&self, finding: &Finding) -> Option<Managed<'a>> {
        finding.target().and_then(|target| self.inventory.get(target.project, &target.address))
    }

    /// How to read what a finding is about, and where it is.
    pub fn locate<'f>(&self, finding: &'f Finding) -> Option<(Reader<'f>, &'f Locator)>
    where
        'a: 'f,
    {
        match &finding.handle {
            Handle::Managed(_) => self.reader_of(self.managed(finding)?).ok(),
            Handle::Unmanaged(object) => Some((self.reader(object.resource_type, &object.tenant), &object.locator)),
        }
    }

    /// The live object that a finding is about, or `None` if there is none.
    pub fn object_of<'f>(&self, finding: &'f Finding) -> Result<Option<(Reader<'f>, Object)>, Halt>
    where
        'a: 'f,
    {
        let Some((reader, locator)) = self.locate(finding) else { return Ok(None) };
        Ok(reader.object(locator)?.map(|object| (reader, object)))
    }
    /// The result takes its attribute names from `like`, a stored resource of the same type, unless that is null.
    pub fn importable(
        &self,
        resource_type: &'static ResourceType,
        tenant: &Tenant,
        import_id: &str,
        like: &Value,
    ) -> Result<Result<Importable, Absence>, Halt> {
        let Some(locator) = resource_type.parse_import_id(import_id, &Locator::default()) else {
            return Ok(Err(Absence::Malformed { type_name: &resource_type.name, usage: resource_type.import_usage() }));
        };
        let reader = self.reader(resource_type, tenant);
        let object = match object_of_type(&reader, &locator)? {
            Ok(object) => object,
            Err(problem) => return Ok(Err(problem)),
        };
        let mut live = reader.project_new(&object, like)?;
        let mut assumed = resource_type.complete_import(&mut live, &object.body);
        assumed.retain(|name| like.is_null() || like.get(name).is_some());
        let mut attributes = resource_type.attributes.storable(&live, like);
        let id = resource_type
            .state_id(&object.locator)
            .or_else(|| resource_type.has_id().then(|| reader.id_of(&object.body)).flatten());
        if let (Some(id), Some(members)) = (id, attributes.as_object_mut()) {
            members.insert("id".to_owned(), id.into());
            members.sort_keys();
        }
        let unknown = || {
            resource_type
                .attributes
                .iter()
                .filter(|(name, _)| live.get(name).is_none() && attributes.get(name).is_some())
        };
        assumed.extend(unknown().filter(|(_, it)| it.default.is_some()).map(|(name, _)| name.clone()));
        let missing_secrets =
            unknown().filter(|(_, attribute)| attribute.is_secret()).map(|(name, _)| name.clone()).collect();
        Ok(Ok(Importable { object, attributes, assumed, missing_secrets }))
    }
}

/// The object at a locator that someone typed. Where that is an alias, the result has the service's own ID.
pub fn object_of_type(reader: &Reader, locator: &Locator) -> Result<Result<Object, Absence>, Halt> {
    let resource_type = reader.resource_type;
    let own = &resource_type.identity.attribute;
    let found = match locator.get(own) {
        None if resource_type.is_listable() => {
            reader.objects_under(locator)?.filter(|all| all.len() == 1).and_then(|mut all| all.pop())
        }
        _ => reader.object(locator)?,
    };
    let (type_name, locator) = (resource_type.name.as_str(), locator.clone());
    let Some(mut object) = found else { return Ok(Err(Absence::NotFound { type_name, locator })) };
    if let Some(why) = resource_type.import_refusal(&object.body) {
        return Ok(Err(Absence::Unmanageable { type_name, why }));
    }
    if !reader.may_be_of_type(&object.body) {
        return Ok(Err(Absence::OtherType { type_name, locator }));
    }
    let has_own_id = resource_type.is_listable() || own == "id" && resource_type.has_own_id();
    if has_own_id && let Some(id) = reader.id_of(&object.body) {
        object.locator = object.locator.with(own, &id);
    }
    Ok(Ok(object))
}
