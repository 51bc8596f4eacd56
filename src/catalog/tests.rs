//! What every catalog file must satisfy. `inspect::samples` tests what they mean.

use super::refresh::Unrefreshed;
use super::source::Start;
use super::template::Template;
use super::*;
use crate::value::is_secret_name;

/// Whether `CATALOG_TYPES`, a list of patterns, leaves this type in.
pub fn is_chosen(name: &str) -> bool {
    let patterns = std::env::var("CATALOG_TYPES").unwrap_or_else(|_| "*".to_owned());
    patterns.split([',', ' ']).any(|pattern| wildmatch::WildMatch::new(pattern).matches(name))
}

pub fn chosen_types() -> impl Iterator<Item = &'static ResourceType> {
    Service::ALL
        .into_iter()
        .flat_map(|service| types(service, Dialect::Terraform))
        .filter(|found| is_chosen(&found.name))
}

/// Each attribute at any depth, with its dotted path. A shape is entered once.
pub fn every_attribute(attributes: &'static Attributes) -> Vec<(String, &'static Attribute)> {
    let mut found: Vec<(String, &Attribute)> =
        attributes.iter().map(|(name, attribute)| (name.clone(), attribute)).collect();
    let mut next = 0;
    while let Some((path, mut attribute)) = found.get(next).cloned() {
        next += 1;
        while let Some(element) = attribute.element() {
            attribute = element;
        }
        for (name, field) in attribute.fields().into_iter().flat_map(Attributes::iter) {
            if !found.iter().any(|(_, seen)| std::ptr::eq(*seen, field)) {
                found.push((format!("{path}.{name}"), field));
            }
        }
    }
    found
}

pub fn assert_none(problems: &[String]) {
    assert!(problems.is_empty(), "{} problems:\n{}", problems.len(), problems.join("\n"));
}

#[test]
fn every_file_loads() {
    let problems = Service::ALL.into_iter().flat_map(|service| of_service(service).problems());
    let is_wanted = |problem: &String| problem.starts_with("shape") || is_chosen(problem.split(':').next().unwrap());
    assert_none(&problems.filter(is_wanted).collect::<Vec<_>>());
}

#[test]
fn every_service_has_types_and_all_are_named_after_its_provider() {
    for service in Service::ALL {
        let types = of_service(service).types();
        assert!(!types.is_empty(), "add the types of {service} under assets/catalog/{}/", service.provider());
        assert!(types.iter().all(|found| find(&found.name).is_some_and(|same| same.service == service)));
    }
}

#[test]
fn every_name_in_a_file_leads_somewhere() {
    let mut problems = Vec::new();
    for found in chosen_types() {
        let mut require =
            |holds: bool, what: String| problems.extend((!holds).then(|| format!("{}: {what}", found.name)));
        let is_type =
            |name: &String| of_service(found.service).types().iter().any(|other| other.reference_names.contains(name));
        let is_attribute = |name: &str| name == "id" || found.attributes.get(name).is_some();
        let paths = found.keys.iter().flatten().chain(&found.labels).chain(&found.identity.twins);
        for path in paths {
            require(found.attributes.at(path).is_some() || path.attribute() == "id", format!("no attribute {path}"));
        }
        let holes = found.identity.import_ids.iter().chain([&found.identity.state_id]).flat_map(Template::holes);
        for name in found.locating.iter().chain(&found.shared_unless).map(String::as_str).chain(holes) {
            require(is_attribute(name), format!("no attribute {name}"));
        }
        require(found.covers.iter().all(is_type), "`covers` names no type".to_owned());
        let parent = found.parent.as_ref().and_then(|name| found.attributes.get(name));
        require(parent.is_none_or(|parent| !parent.refers_to.is_empty()), "the parent has no `ref`".to_owned());
        for (path, attribute) in every_attribute(&found.attributes) {
            for target in attribute.refers_to.iter() {
                require(is_type(target), format!("{path} refers to the unknown {target}"));
            }
            for name in attribute.skip_if.iter().chain(&attribute.only_if).chain(&attribute.full_if) {
                require(is_attribute(name), format!("{path} names the unknown attribute {name}"));
            }
            for source in attribute.from.iter().chain(&attribute.needs).chain(&attribute.under) {
                let is_known = !matches!(&source.start, Start::Extra(name) if !found.read.extra.contains_key(name));
                require(is_known, format!("{path} uses an unknown extra read"));
            }
            require(
                attribute.default.iter().all(|default| attribute.fits(default)),
                format!("{path}: the default has another type"),
            );
            require(
                attribute.absent != Absent::Default || attribute.default.is_some(),
                format!("{path} has no default"),
            );
            require(
                matches!(attribute.unrefreshed, Unrefreshed::No | Unrefreshed::Always) || !path.contains('.'),
                format!("{path}: below the top level, `unrefreshed` can only be true"),
            );
        }
    }
    assert_none(&problems);
}

#[test]
fn text_with_a_secret_name_is_marked_secret() {
    let mut problems = Vec::new();
    for found in chosen_types() {
        let all = every_attribute(&found.attributes);
        let is_within_secret = |path: &str| {
            all.iter().any(|(outer, it)| it.is_secret() && format!("{path}.").starts_with(&format!("{outer}.")))
        };
        for (path, attribute) in &all {
            if attribute.kind == Kind::String && is_secret_name(&attribute.name) && !is_within_secret(path) {
                problems.push(format!("{}: {path} needs `secret = true`", found.name));
            }
        }
    }
    assert_none(&problems);
}

#[test]
fn the_last_hole_of_an_id_may_hold_the_separator() {
    let form = Template::try_from("{app}/{uri}".to_owned()).unwrap();
    assert_eq!(form.split("0oa1/https://example.com/a"), Some(vec![("app", "0oa1"), ("uri", "https://example.com/a")]));
    assert_eq!(form.split("0oa1"), None);
    assert_eq!(form.split("0oa1/"), None);
}
