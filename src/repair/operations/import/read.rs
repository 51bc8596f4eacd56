//! Turns live objects into resources of the state.

use std::collections::HashMap;
use std::sync::Arc;

use super::{ImportItem, ImportRefusal};
use crate::catalog::{self, ResourceType};
use crate::inspect::{Mention, mentions};
use crate::repair::assign::{AssignRefusal, assign, is_within_secret};
use crate::repair::operations::prelude::*;
use crate::state::{EditError, NewResource, Provider, Role};
use crate::tenant::Tenant;
use crate::value::{MASK, Value, collect_named_secrets, rewrite_texts};

/// A live object as a resource of the state.
pub struct Imported {
    pub new: NewResource,
    /// The attributes that were given the provider's default, since the tenant does not reveal them.
    pub assumed: Vec<String>,
    pub remarks: Vec<String>,
    pub secrets: Vec<String>,
}

/// What the resources of one type and provider have in common.
struct Template {
    /// An object with the attribute names of the provider in use.
    names: Value,
    schema_version: u64,
    tenant: Tenant,
}

/// Reads objects for one batch, and works out what they share only once.
pub struct Importer<'p> {
    planner: &'p Planner<'p>,
    templates: HashMap<(&'static str, Arc<Provider>), Template>,
    /// The batch's earlier imports, by the service's own ID.
    earlier: HashMap<String, Vec<(&'static ResourceType, Tenant, Address)>>,
    pub notes: Vec<Note>,
}

impl<'p> Importer<'p> {
    pub fn new(planner: &'p Planner<'p>) -> Self {
        Self { planner, templates: HashMap::new(), earlier: HashMap::new(), notes: Vec::new() }
    }

    pub fn import(&mut self, item: &ImportItem) -> Result<Imported, Stop> {
        let state = self.planner.state;
        let address = state.spell(&item.address)?;
        if state.get(&address).is_some() {
            return Err(EditError::Occupied(address.to_string()).into());
        }
        let resource_type =
            catalog::find(&state.type_at(&address)?).ok_or_else(|| ImportRefusal::UnknownType(address.clone()))?;
        toolchain_of(state).check_import(state, &address, resource_type)?;
        let provider = self.provider(&address, resource_type, item.alias.as_deref())?;
        catalog::type_under(&resource_type.name, &provider)
            .map_err(|why| ImportRefusal::OtherProvider(address.clone(), why))?;
        self.read(&ImportItem { address, ..item.clone() }, resource_type, provider)
    }

    fn provider(
        &self,
        address: &Address,
        resource_type: &ResourceType,
        alias: Option<&str>,
    ) -> Result<Arc<Provider>, Refusal> {
        let (state, package) = (self.planner.state, resource_type.service.provider());
        let Some(alias) = alias else {
            return Ok(state.provider_for(address, package, &catalog::provider_source(resource_type.service))?);
        };
        let is_named = |provider: &&Arc<Provider>| {
            let in_full: Vec<&str> = provider.module.iter().chain(&provider.alias).map(String::as_str).collect();
            provider.package == package && in_full.join(".") == alias
        };
        let named = state.providers().iter().find(is_named);
        Ok(Arc::clone(named.ok_or_else(|| ImportRefusal::NoSuchAlias(format!("{package}.{alias}")))?))
    }

    pub fn read(
        &mut self,
        item: &ImportItem,
        resource_type: &'static ResourceType,
        provider: Arc<Provider>,
    ) -> Result<Imported, Stop> {
        let (state, inspector) = (self.planner.state, self.planner.inspector());
        let (toolchain, type_name) = (toolchain_of(state), state.type_at(&item.address)?);
        let template = self.templates.entry((&resource_type.name, Arc::clone(&provider))).or_insert_with(|| {
            let siblings = state
                .of_type(&type_name)
                .filter(|other| other.role == Role::Managed && catalog::type_of(other).is_ok());
            let newest =
                siblings.max_by_key(|it| (it.schema_version, it.attributes().as_object().map(|all| all.len())));
            let (names, guessed) = toolchain.import_template(state, resource_type, &provider, newest);
            self.notes.extend(guessed);
            Template {
                names,
                schema_version: newest.map_or(resource_type.schema_version, |sibling| sibling.schema_version),
                tenant: inspector.inventory.tenant_of(self.planner.project, resource_type.service, &provider),
            }
        });
        let (tenant, schema_version) = (template.tenant.clone(), template.schema_version);
        let mut found = inspector.importable(resource_type, &tenant, &item.import_id, &template.names)??;
        if let Some(holder) = inspector.inventory.holders(&resource_type.key_of(&tenant, &found.object.locator)).next()
            && resource_type.shared_unless.is_none()
        {
            return Err(
                ImportRefusal::Taken { id: item.import_id.clone(), holder: holder.resource().address.clone() }.into()
            );
        }
        if inspector.answers.are_masked() {
            rewrite_texts(&mut found.attributes, &mut |text| text.contains(MASK) && !std::mem::take(text).is_empty());
        }
        let mut secrets = Vec::new();
        collect_named_secrets(&found.object.body, &mut secrets);
        for (path, text) in &item.values {
            if is_within_secret(&resource_type.attributes, path) {
                if state.dialect().conventions().encrypts_secrets {
                    return Err(AssignRefusal::CannotEncrypt(path.clone()).into());
                }
                secrets.push(text.clone());
            }
            assign(&mut found.attributes, Some(&resource_type.attributes), None, path, text)?;
            found.assumed.retain(|name| name != path.attribute());
            found.missing_secrets.retain(|name| name != path.attribute());
        }
        let mut new = NewResource {
            address: item.address.clone(),
            provider,
            schema_version,
            configured: resource_type.declared_names(&found.attributes),
            secret_paths: resource_type.attributes.secret_paths(&found.attributes),
            read_only_paths: Vec::new(),
            references: self.references(&tenant, mentions(resource_type, &found.attributes)),
            attributes: found.attributes,
        };
        let mut remarks = Vec::new();
        if !found.assumed.is_empty() {
            let assumed: Vec<String> =
                found.assumed.iter().map(|name| format!("{name} = {}", new.attributes[name])).collect();
            remarks.push(format!("Assumed, since the tenant does not reveal them: {}.", assumed.join(", ")));
        }
        if !found.missing_secrets.is_empty() {
            remarks.push(format!(
                "Left empty, since the tenant never returns them: {}.",
                found.missing_secrets.join(", ")
            ));
        }
        remarks.extend(toolchain.finish_import(state, resource_type, &mut new));
        if let Some(id) = found.object.locator.get(&resource_type.identity.attribute) {
            self.earlier.entry(id.to_owned()).or_default().push((resource_type, tenant, new.address.clone()));
        }
        Ok(Imported { new, assumed: found.assumed, remarks, secrets })
    }

    /// The resources of this project that the mentions name, each with the attribute that names it.
    fn references(&self, tenant: &Tenant, mentions: Vec<Mention>) -> Vec<(String, Address)> {
        let inventory = self.planner.inspector().inventory;
        let target = |mention: &Mention| match inventory.target(tenant, mention.targets, &mention.id) {
            Some(stored) => (stored.project() == self.planner.project).then(|| stored.resource().address.clone()),
            None => {
                let mut earlier = self.earlier.get(&mention.id)?.iter();
                earlier
                    .find(|(found, own, _)| own == tenant && found.is_one_of(mention.targets))
                    .map(|(.., it)| it.clone())
            }
        };
        mentions.iter().filter_map(|mention| Some((mention.path.attribute().to_owned(), target(mention)?))).collect()
    }
}
