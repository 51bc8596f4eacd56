//! A live object as the attributes that an import would store.

use super::Inspector;
use crate::catalog::{Locator, Object, Reader, ResourceType};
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

impl Inspector<'_> {
    /// `like` is a stored resource of the same type, whose attribute names the result takes, or null. The inner error
    /// says why there is nothing to import.
    pub fn importable(
        &self,
        resource_type: &'static ResourceType,
        tenant: &Tenant,
        import_id: &str,
        like: &Value,
    ) -> Result<Result<Importable, String>, Halt> {
        let Some(locator) = resource_type.parse_import_id(import_id, &Locator::default()) else {
            return Ok(Err(format!(
                "the import ID of {} has the form {}",
                resource_type.name,
                resource_type.import_usage()
            )));
        };
        let reader = self.reader(resource_type, tenant);
        let object = match object_of_type(&reader, &locator)? {
            Ok(object) => object,
            Err(problem) => return Ok(Err(problem)),
        };
        let live = reader.project_new(&object, like)?;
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
        let assumed = unknown().filter(|(_, it)| it.default.is_some());
        let missing_secrets =
            unknown().filter(|(_, attribute)| attribute.is_secret()).map(|(name, _)| name.clone()).collect();
        let assumed = assumed.map(|(name, _)| name.clone()).collect();
        Ok(Ok(Importable { object, attributes, assumed, missing_secrets }))
    }
}

/// The object that someone named, under the service's own ID for it, or why it will not do.
pub fn object_of_type(reader: &Reader, locator: &Locator) -> Result<Result<Object, String>, Halt> {
    let resource_type = reader.resource_type;
    let own = &resource_type.identity.attribute;
    let found = match locator.get(own) {
        None if resource_type.is_listable() => {
            reader.objects_under(locator)?.filter(|all| all.len() == 1).and_then(|mut all| all.pop())
        }
        _ => reader.object(locator)?,
    };
    Ok(match found {
        None => Err(format!("the tenant has no {} at {locator}; check the ID and the credentials", resource_type.name)),
        Some(object) if !reader.is_of_type(&object.body) => {
            Err(format!("{locator} exists, but is no {}; check its type", resource_type.name))
        }
        Some(object) => match reader
            .id_of(&object.body)
            .filter(|_| resource_type.is_listable() || own == "id" && resource_type.has_own_id())
        {
            Some(id) => Ok(Object { locator: object.locator.with(own, &id), body: object.body }),
            None => Ok(object),
        },
    })
}
