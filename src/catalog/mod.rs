//! What each resource type is, from `assets/catalog/`, and the one projection from live objects to attributes.
//!
//! `docs/catalog.md` describes the files.

mod adoption;
mod attribute;
mod declaration;
mod functions;
mod import_rules;
mod load;
mod locate;
mod lookup;
mod one_off;
mod project;
pub mod pulumi;
mod reader;
mod refresh;
mod resource_type;
mod security;
mod source;
mod template;
mod tracked;
mod updates;

use std::sync::{Arc, OnceLock};

pub use adoption::{DataSource, NotSearched, OwnedIds, ProviderRules};
pub use attribute::{Absent, Attribute, Attributes, Kind, Unread};
pub use declaration::{Declaration, Route, importer_caveat};
pub use locate::{Locator, ObjectKey};
pub use lookup::{Unsupported, is_namesake, one_off_of, provider_source, type_in_plan, type_of, type_under};
pub use one_off::OneOff;
pub use reader::{Object, Reader};
pub use resource_type::{Danger, DangerEffect, ResourceType};
pub use tracked::Untracked;

use crate::state::Dialect;
use crate::tenant::{IdForm, Service};

/// The type with this name, whoever provides it. For a resource that has a provider, use [`type_of`].
pub fn find(type_name: &str) -> Option<&'static ResourceType> {
    if type_name.contains(':') {
        return pulumi::find(type_name);
    }
    let service = Service::of_provider(type_name.split_once('_')?.0)?;
    of_service(service).find(type_name)
}

/// Whether two names are equal, or are an earlier and a later name of one type.
pub fn is_same_type(one: &str, other: &str) -> bool {
    one == other || find(one).zip(find(other)).is_some_and(|(one, other)| std::ptr::eq(one, other))
}

/// Every type of a service, named as this kind of state names them.
pub fn types(service: Service, dialect: Dialect) -> impl ExactSizeIterator<Item = &'static ResourceType> + Clone {
    let types = match dialect {
        Dialect::Terraform => of_service(service).types(),
        Dialect::Pulumi => pulumi::types(service),
    };
    types.iter().map(Arc::as_ref)
}

/// The types of a service that have nothing to read.
pub fn one_offs(service: Service) -> impl Iterator<Item = &'static OneOff> {
    of_service(service).one_offs()
}

/// Whether a reference's value has the form of an ID, rather than of a keyword such as `ALL_CLIENTS` or `default`.
pub fn looks_like_id(service: Service, text: &str) -> bool {
    match service.info().id_form {
        IdForm::Alphanumeric20 => {
            text.len() == 20
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
                && text.bytes().any(|byte| byte.is_ascii_digit())
        }
        IdForm::Uuid => uuid::Uuid::try_parse(text).is_ok(),
        IdForm::Free => !text.is_empty(),
    }
}

/// The IDs inside longer text, such as an expression or a URL.
pub fn ids_within(service: Service, text: &str) -> impl Iterator<Item = &str> {
    words(text).filter(move |word| match service.info().id_form {
        // Okta's IDs that can appear in text all start with 0, which rules out long ordinary words.
        IdForm::Alphanumeric20 => word.starts_with('0') && looks_like_id(service, word),
        IdForm::Uuid => looks_like_id(service, word),
        IdForm::Free => false,
    })
}

/// Replaces each whole word that equals `old` with `new`.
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
    LOADED[service as usize].get_or_init(|| load::ServiceCatalog::new(service))
}

#[cfg(test)]
pub mod tests;
