//! Brings a live object into the state.

use std::sync::Arc;

use super::offline::assign;
use super::{Import, Repair, Stop, refused};
use crate::catalog::{self, ResourceType};
use crate::inspect::{Inspector, mentions};
use crate::state::terraform::TerraformAddress;
use crate::state::{Dialect, Edit, EditError, NewResource, Provider, Resource, State};
use crate::tenant::{PulumiPackage, Tenant};
use crate::value::{MASK, Value, collect_named_secrets, is_empty};

pub(super) fn plan(inspector: &Inspector, state_at: usize, import: &Import) -> Result<Repair, Stop> {
    let state = &inspector.inventory.states()[state_at];
    let address = state.spell(&import.address)?;
    if state.get(&address).is_some() {
        return Err(EditError::Occupied(address.to_string()).into());
    }
    let type_name = state.type_at(&address)?;
    let is_data_source = state.stack().is_none() && address.parse().is_ok_and(|it: TerraformAddress| it.is_data);
    let Some(resource_type) = catalog::find(&type_name).filter(|_| !is_data_source) else {
        return Err(refused(format!(
            "statemend cannot import {address} itself; `statemend types` lists what it can, and --via-provider does the rest"
        )));
    };
    let provider = provider(state, &address, resource_type, import.alias.as_deref())?;
    if let Err(reason) = catalog::type_under(&type_name, &provider) {
        return Err(refused(format!("statemend cannot import {address} itself, since {reason}; use --via-provider")));
    }
    let (new, unseen) =
        read(inspector, state_at, &Import { address: address.to_string(), ..import.clone() }, resource_type, provider)?;
    let (notes, summary) = (notes(state, &new, &unseen), format!("import {} as {}", import.import_id, new.address));
    let Unseen { assumed, typed_secrets: secrets, .. } = unseen;
    Ok(Repair { edits: vec![Edit::Insert(Box::new(new))], notes, assumed, secrets, ..Repair::new(summary) })
}

/// What an import could not take from the tenant or the state.
pub(super) struct Unseen {
    pub assumed: Vec<String>,
    missing_secrets: Vec<String>,
    typed_secrets: Vec<String>,
    /// Nothing shows which attribute names the provider in use has.
    has_guessed_names: bool,
}

/// The live object as a resource for this state.
pub(super) fn read(
    inspector: &Inspector,
    state_at: usize,
    import: &Import,
    resource_type: &'static ResourceType,
    provider: Arc<Provider>,
) -> Result<(NewResource, Unseen), Stop> {
    let state = &inspector.inventory.states()[state_at];
    let tenant = inspector.inventory.tenant_of(state_at, resource_type.service, &provider);
    let type_name = state.type_at(&import.address)?;
    let is_type = |other: &Resource| *other.type_name == type_name;
    // The newest sibling shows which attribute names the provider in use has.
    let siblings = state.managed().filter(|other| is_type(other) && catalog::type_of(other).is_ok());
    let sibling =
        siblings.max_by_key(|other| (other.schema_version, other.attributes().as_object().map(|all| all.len())));
    // In a stack it does not, since null outputs are left out; the package's release does.
    let of_release = state.stack().map(|stack| super::pulumi::outputs_like(stack, resource_type, &provider));
    let like = of_release.as_ref().or(sibling.map(Resource::attributes)).unwrap_or(&Value::Null);
    let has_guessed_names = state.stack().map_or(sibling.is_none(), |stack| stack.version_of(&provider).is_none());
    let mut found = inspector.importable(resource_type, &tenant, &import.import_id, like)?.map_err(refused)?;
    if let Some(holder) = inspector.inventory.holders(&resource_type.key_of(&tenant, &found.object.locator)).next()
        && resource_type.shared_unless.is_none()
    {
        return Err(refused(format!(
            "{} is already bound to {}; `move` that instead",
            import.import_id,
            holder.resource().address
        )));
    }
    crate::value::rewrite_texts(&mut found.attributes, &mut |text| {
        inspector.answers.are_masked() && text.contains(MASK) && !std::mem::take(text).is_empty()
    });
    let mut secrets = Vec::new();
    collect_named_secrets(&found.object.body, &mut secrets);
    for (path, text) in &import.values {
        if state.stack().is_some() && resource_type.attributes.at(path).is_some_and(|it| it.is_secret()) {
            return Err(refused(format!(
                "`{path}` is a secret, which statemend never stores in a stack as plain text; set it in the program"
            )));
        }
        assign(&mut found.attributes, Some(&resource_type.attributes), None, path, text)?;
        secrets
            .extend(resource_type.attributes.at(path).filter(|attribute| attribute.is_secret()).map(|_| text.clone()));
        found.assumed.retain(|name| name != path.attribute());
        found.missing_secrets.retain(|name| name != path.attribute());
    }
    let mut new = NewResource {
        schema_version: sibling.map_or(resource_type.schema_version, |sibling| sibling.schema_version),
        configured: configured(resource_type, &found.attributes),
        secret_paths: resource_type.attributes.secret_paths(&found.attributes),
        references: references(inspector, state_at, resource_type, &tenant, &found.attributes),
        attributes: found.attributes,
        address: import.address.clone().into(),
        provider,
    };
    state.stack().into_iter().for_each(|stack| super::pulumi::narrow_to_inputs(stack, resource_type, &mut new));
    let (assumed, missing_secrets) = (found.assumed, found.missing_secrets);
    Ok((new, Unseen { assumed, missing_secrets, typed_secrets: secrets, has_guessed_names }))
}

fn provider(
    state: &State,
    address: &str,
    resource_type: &ResourceType,
    alias: Option<&str>,
) -> Result<Arc<Provider>, Stop> {
    let package = resource_type.service.provider();
    let has_package =
        || state.objects().iter().any(|object| object.type_name.strip_prefix("pulumi:providers:") == Some(package));
    if state.stack().is_some()
        && resource_type.service.info().pulumi_package == PulumiPackage::Generated
        && !has_package()
    {
        return Err(refused(format!(
            "the stack has no {package} provider, and only Pulumi can make one for a bridged package; deploy or import one {package} resource with Pulumi first"
        )));
    }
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
) -> Vec<(String, crate::state::Address)> {
    let target = |mention: crate::inspect::Mention| {
        let held =
            inspector.inventory.target(tenant, mention.targets, &mention.id).filter(|held| held.state() == state)?;
        Some((mention.path.attribute().to_owned(), held.resource().address.clone()))
    };
    mentions(resource_type, attributes).into_iter().filter_map(target).collect()
}

fn notes(state: &State, new: &NewResource, unseen: &Unseen) -> Vec<String> {
    let mut notes = vec![match state.dialect() {
        Dialect::Terraform => "Unless the configuration declares this resource, the next plan DESTROYS the object.",
        Dialect::Pulumi => {
            "Unless the program declares this resource, the next `pulumi up` tries to DELETE the object. The entry is protected, so that update fails instead."
        }
    }
    .to_owned()];
    if !unseen.assumed.is_empty() {
        let assumed: Vec<String> =
            unseen.assumed.iter().map(|name| format!("{name} = {}", new.attributes[name])).collect();
        notes.push(format!("Assumed, since the tenant does not reveal them: {}.", assumed.join(", ")));
    }
    if !unseen.missing_secrets.is_empty() {
        notes.push(format!("Left empty, since the tenant never returns them: {}.", unseen.missing_secrets.join(", ")));
    }
    if state.stack().is_some() && !new.secret_paths.is_empty() {
        let paths: Vec<String> = new.secret_paths.iter().map(ToString::to_string).collect();
        notes.push(format!("Left for `pulumi refresh`, which can encrypt them: {}.", paths.join(", ")));
    }
    if unseen.has_guessed_names {
        notes.push(match state.dialect() {
            Dialect::Terraform => {
                "No resource of this type is in the state, so the attribute names are those of the newest provider known."
            }
            Dialect::Pulumi => {
                "The stack does not say which release of the package it uses; for Okta, the property names are those of release 6."
            }
        }
        .to_owned());
    }
    notes
}
