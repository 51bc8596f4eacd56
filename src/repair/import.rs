//! Brings a live object into the state.

use std::sync::Arc;

use super::offline::assign;
use super::{Import, Repair, Stop, refused};
use crate::catalog::{self, ResourceType};
use crate::inspect::{Importable, Inspector, mentions};
use crate::state::{Edit, EditError, NewResource, Provider, State};
use crate::tenant::Tenant;
use crate::value::{MASK, Value, is_empty};

pub(super) fn plan(inspector: &Inspector, state_at: usize, import: &Import) -> Result<Repair, Stop> {
    let state = &inspector.estate.states()[state_at];
    let address = state.spell(&import.address)?;
    if state.get(&address).is_some() {
        return Err(EditError::Occupied(address).into());
    }
    let type_name = state.type_at(&address)?;
    let Some(resource_type) = catalog::find(&type_name).filter(|_| !address.split('.').any(|part| part == "data"))
    else {
        return Err(refused(format!(
            "statemend cannot import {address} itself; `statemend types` lists what it can, and --via-provider does the rest"
        )));
    };
    let provider = provider(state, &address, resource_type, import.alias.as_deref())?;
    let tenant = inspector.estate.tenant_of(state_at, resource_type.service, &provider);
    // The newest sibling shows which attribute names the provider in use has.
    let siblings = state.managed().filter(|other| *other.type_name == type_name && !other.flat);
    let sibling =
        siblings.max_by_key(|other| (other.schema_version, other.attributes().as_object().map(|all| all.len())));
    let like = sibling.map_or(&Value::Null, |sibling| sibling.attributes());
    let mut found = inspector.importable(resource_type, &tenant, &import.import_id, like)?.map_err(refused)?;
    if let Some(holder) = inspector.estate.holders(&resource_type.key_of(&tenant, &found.object.locator)).next()
        && resource_type.shared_unless.is_none()
    {
        return Err(refused(format!(
            "{} is already bound to {}; `move` that instead",
            import.import_id,
            holder.resource().address
        )));
    }
    crate::value::rewrite_texts(&mut found.attributes, &mut |text| {
        text.contains(MASK) && !std::mem::take(text).is_empty()
    });
    let mut secrets = Vec::new();
    for (path, text) in &import.values {
        assign(&mut found.attributes, Some(&resource_type.attributes), None, path, text)?;
        secrets
            .extend(resource_type.attributes.at(path).filter(|attribute| attribute.is_secret()).map(|_| text.clone()));
        found.assumed.retain(|name| name != path.attribute());
        found.missing_secrets.retain(|name| name != path.attribute());
    }
    let new = NewResource {
        schema_version: sibling.map_or(resource_type.schema_version, |sibling| sibling.schema_version),
        configured: configured(resource_type, &found.attributes),
        secret_paths: resource_type.attributes.secret_paths(&found.attributes),
        references: references(inspector, state_at, resource_type, &tenant, &found.attributes),
        attributes: found.attributes.clone(),
        address: address.clone(),
        provider,
    };
    let notes = notes(state, &found, sibling.is_some());
    let summary = format!("import {} as {address}", import.import_id);
    Ok(Repair {
        edits: vec![Edit::Insert(Box::new(new))],
        notes,
        assumed: found.assumed,
        secrets,
        ..Repair::new(summary)
    })
}

fn provider(
    state: &State,
    address: &str,
    resource_type: &ResourceType,
    alias: Option<&str>,
) -> Result<Arc<Provider>, Stop> {
    let package = resource_type.service.provider();
    let Some(alias) = alias else {
        return Ok(state.provider_for(address, package, &catalog::provider_source(resource_type.service))?);
    };
    let is_named = |provider: &&Arc<Provider>| {
        let in_full: Vec<&str> = provider.module.iter().chain(&provider.alias).map(String::as_str).collect();
        provider.package == package && in_full.join(".") == alias
    };
    let named = state.objects().iter().map(|object| &object.provider).find(is_named).cloned();
    named.ok_or_else(|| {
        refused(format!("no resource in the state uses the provider {package}.{alias}; check the alias"))
    })
}

fn configured(resource_type: &ResourceType, attributes: &Value) -> Vec<String> {
    let stated = resource_type.attributes.iter().filter(|(name, attribute)| {
        let value = &attributes[name];
        !attribute.computed && !is_empty(value) && (attribute.required || !attribute.is_vacant(value))
    });
    stated.map(|(name, _)| name.clone()).collect()
}

fn references(
    inspector: &Inspector,
    state: usize,
    resource_type: &'static ResourceType,
    tenant: &Tenant,
    attributes: &Value,
) -> Vec<(String, String)> {
    let target = |mention: crate::inspect::Mention| {
        let held =
            inspector.estate.target(tenant, mention.targets, &mention.id).filter(|held| held.state() == state)?;
        Some((mention.path.attribute().to_owned(), held.resource().address.clone()))
    };
    mentions(resource_type, attributes).into_iter().filter_map(target).collect()
}

fn notes(state: &State, found: &Importable, has_sibling: bool) -> Vec<String> {
    let plan = state.dialect().plan_word();
    let mut notes =
        vec![format!("Unless the configuration declares this resource, the next {plan} DESTROYS the object.")];
    if !found.assumed.is_empty() {
        let assumed: Vec<String> =
            found.assumed.iter().map(|name| format!("{name} = {}", found.attributes[name])).collect();
        notes.push(format!("Assumed, since the tenant does not reveal them: {}.", assumed.join(", ")));
    }
    if !found.missing_secrets.is_empty() {
        notes.push(format!("Left empty, since the tenant never returns them: {}.", found.missing_secrets.join(", ")));
    }
    if !has_sibling {
        notes.push(
            "No resource of this type is in the state, so the attribute names are those of the newest provider known."
                .to_owned(),
        );
    }
    notes
}
