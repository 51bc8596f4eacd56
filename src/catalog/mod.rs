//! What each resource type is, from `assets/catalog/`, and the one projection from live objects to attributes.
//!
//! `docs/catalog.md` describes the files.

mod attribute;
mod functions;
mod load;
mod locate;
mod project;
pub mod pulumi;
mod reader;
mod resource_type;
mod source;
mod template;

use std::sync::OnceLock;

pub use attribute::{Absent, Attribute, Attributes, Kind, Unread};
pub use locate::{Locator, ObjectKey};
pub use reader::{Object, Reader};
pub use resource_type::{Danger, DangerEffect, ResourceType};

use crate::state::Dialect;
use crate::tenant::Service;

/// The type with this name, as a state spells it.
pub fn find(type_name: &str) -> Option<&'static ResourceType> {
    if type_name.contains(':') {
        return pulumi::find(type_name);
    }
    let service = Service::of_provider(type_name.split_once('_')?.0)?;
    of_service(service).find(type_name)
}

/// Every type of a service, named as this kind of state names them.
pub fn types(service: Service, dialect: Dialect) -> &'static [ResourceType] {
    match dialect {
        Dialect::Terraform => &of_service(service).types,
        Dialect::Pulumi => pulumi::types(service),
    }
}

/// The provider's `NAMESPACE/NAME` in the registries.
pub fn provider_source(service: Service) -> String {
    let namespace = if service == Service::Okta { "okta" } else { "pingidentity" };
    format!("{namespace}/{}", service.provider())
}

/// Whether a reference's value has the form of an ID, rather than of a keyword such as `ALL_CLIENTS` or `default`.
pub fn looks_like_id(service: Service, text: &str) -> bool {
    match service {
        Service::Okta => {
            text.len() == 20
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
                && text.bytes().any(|byte| byte.is_ascii_digit())
        }
        Service::PingOne => uuid::Uuid::try_parse(text).is_ok(),
        Service::PingFederate => !text.is_empty(),
    }
}

/// The IDs inside longer text, such as an expression or a URL. Okta's that can appear there all start with 0.
pub fn ids_within(service: Service, text: &str) -> impl Iterator<Item = &str> {
    let is_id = move |word: &&str| looks_like_id(service, word) && (service != Service::Okta || word.starts_with('0'));
    words(text).filter(is_id).filter(move |_| service.has_opaque_ids())
}

/// Text in which each whole word that equals `old` is `new`.
pub fn replace_id_within(text: &str, old: &str, new: &str) -> String {
    let replace = |piece: &str| match words(piece).next() {
        Some(word) if word == old => piece.replacen(old, new, 1),
        _ => piece.to_owned(),
    };
    text.split_inclusive(ends_word).map(replace).collect()
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(ends_word)
}

fn ends_word(character: char) -> bool {
    !character.is_alphanumeric() && !matches!(character, '-' | '_')
}

fn of_service(service: Service) -> &'static load::ServiceCatalog {
    static LOADED: [OnceLock<load::ServiceCatalog>; Service::ALL.len()] = [const { OnceLock::new() }; _];
    LOADED[service as usize].get_or_init(|| load::service(service))
}

#[cfg(test)]
pub mod tests;
