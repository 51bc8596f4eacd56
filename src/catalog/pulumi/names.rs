//! How Pulumi's bridge names Terraform's types and attributes.

use super::OKTA;
use crate::catalog::{Attribute, Attributes, Kind, ResourceType};
use crate::tenant::{PulumiPackage, Service};

/// The current token of a type, and its earlier ones.
pub fn tokens(found: &ResourceType) -> (String, Vec<String>) {
    let service = found.service;
    let former = match service.info().pulumi_package {
        PulumiPackage::Published => {
            OKTA.former_tokens.get(&found.name).map(|place| spell(service, place)).into_iter().collect()
        }
        PulumiPackage::Generated => found.formerly.iter().map(|name| token(service, name)).collect(),
    };
    (token(service, &found.name), former)
}

/// The token of the type that the provider calls `name`.
pub fn token(service: Service, name: &str) -> String {
    match OKTA.tokens.get(name) {
        Some(place) => spell(service, place),
        None => spell(service, &camel(name.strip_prefix(service.provider()).unwrap_or(name))),
    }
}

/// `place` is `MODULE/Class`, or a class of the main module.
fn spell(service: Service, place: &str) -> String {
    let (module, class) = place.split_once('/').unwrap_or(("index", place));
    let (first, rest) = class.split_at(class.len().min(1));
    format!("{}:{module}/{}{rest}:{class}", service.provider(), first.to_lowercase())
}

/// A list is named in the plural, unless a sibling has that name.
pub fn property(name: &str, siblings: &Attributes) -> String {
    let is_list = siblings.get(name).is_some_and(|attribute| matches!(attribute.kind, Kind::List | Kind::Set));
    let plural = plural(name);
    if is_list && siblings.get(&plural).is_none() { camel(&plural) } else { camel(name) }
}

/// The name that pulumi-okta 7 gives a list where 6 had `groupsIncludeds` or `trusteds`.
pub fn since_okta_7(attribute: &Attribute) -> Option<String> {
    let is_participle = matches!(attribute.name.rsplit('_').next(), Some("included" | "excluded" | "trusted"));
    if is_participle && matches!(attribute.kind, Kind::List | Kind::Set) { Some(camel(&attribute.name)) } else { None }
}

/// Only letters are capitalised, so `address_1` becomes `address1` and `x5c` is unchanged.
fn camel(name: &str) -> String {
    let raise = |(at, word): (usize, &str)| {
        let (first, rest) = word.split_at(word.len().min(usize::from(at > 0)));
        first.to_uppercase() + rest
    };
    name.split('_').enumerate().map(raise).collect()
}

/// The bridge's plural rules, as far as attribute names need them. They are not grammatical: `children` becomes
/// `childrens`.
fn plural(name: &str) -> String {
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    match name.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'i', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if ends_with(&["x", "ch", "ss", "sh", "us", "alias"]) => format!("{name}es"),
        None if name.ends_with('s') => name.to_owned(),
        None => format!("{name}s"),
    }
}
