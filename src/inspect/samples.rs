//! Holds every catalog type to its samples in `tests/catalog/`, as `docs/catalog.md` describes.

use std::collections::{BTreeSet, HashSet};

use serde::Deserialize;

use super::testing::{World, state_of};
use super::{Finding, Status};
use crate::catalog::tests::{assert_none, chosen_types, every_attribute};
use crate::catalog::{self, Attribute, Kind, ResourceType};
use crate::state::Dialect;
use crate::value::{Path, Step, Value, embedded_json, encode_embedded, is_empty};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sample {
    pub about: String,
    pub attributes: Value,
    pub tenant: Value,
    #[serde(default)]
    pub drift: BTreeSet<String>,
}

pub fn samples_of(resource_type: &ResourceType) -> Vec<Sample> {
    let file = format!(
        "{}/tests/catalog/{}/{}.json",
        env!("CARGO_MANIFEST_DIR"),
        resource_type.service.provider(),
        resource_type.name
    );
    let text = std::fs::read_to_string(&file).unwrap_or_else(|error| panic!("{file}: {error}"));
    serde_json::from_str(&text).unwrap_or_else(|error| panic!("{file}: {error}"))
}

fn finding(resource_type: &ResourceType, attributes: &Value, tenant: &Value) -> Finding {
    let address = format!("{}.it", resource_type.name);
    World::new(vec![state_of(&[(&address, attributes.clone())])], tenant.clone()).finding(&address)
}

fn verdict(finding: &Finding) -> String {
    let drift = finding.changes.iter().filter(|change| change.is_drift());
    let drift: Vec<String> =
        drift.map(|change| format!("{}: {} -> {}", change.path, change.left, change.right)).collect();
    format!("{:?} {drift:?} {:?}", finding.status, finding.failure)
}

/// Runs a check on every sample, or only on those that are in sync, and reports all that it objects to.
fn demand(drifting_too: bool, check: impl Fn(&'static ResourceType, &Sample) -> Vec<String>) {
    let mut problems = Vec::new();
    for resource_type in chosen_types() {
        for sample in samples_of(resource_type).iter().filter(|sample| drifting_too || sample.drift.is_empty()) {
            let found = check(resource_type, sample).into_iter();
            problems.extend(found.map(|problem| format!("{} ({}): {problem}", resource_type.name, sample.about)));
        }
    }
    assert_none(&problems);
}

#[test]
fn catalog_samples_are_in_sync_or_drift_as_they_say() {
    demand(true, |resource_type, sample| {
        let found = finding(resource_type, &sample.attributes, &sample.tenant);
        let drift =
            found.changes.iter().filter(|change| change.is_drift()).map(|change| change.path.attribute().to_owned());
        let is_right =
            matches!(found.status, Status::InSync | Status::Drifted) && drift.collect::<BTreeSet<_>>() == sample.drift;
        let mut problems: Vec<String> = (!is_right).then(|| verdict(&found)).into_iter().collect();
        for (name, value) in sample.attributes.as_object().unwrap().iter().filter(|(name, _)| *name != "id") {
            let fits = resource_type.attributes.get(name).is_some_and(|attribute| attribute.suiting(value).fits(value));
            problems.extend((!fits).then(|| format!("`{name}` is unknown or has another type")));
        }
        problems
    });
}

/// The compared leaves of a sample, each with the attributes that lead to it.
fn compared_leaves(resource_type: &'static ResourceType, sample: &Sample) -> Vec<(Path, Vec<&'static Attribute>)> {
    let unchecked = finding(resource_type, &sample.attributes, &sample.tenant).unchecked.clone();
    let mut visited: Vec<(Path, &Attribute, bool)> = Vec::new();
    resource_type.attributes.visit(&sample.attributes, |path, attribute, value| {
        let is_leaf = !value.is_array() && !value.is_object() && !is_empty(value)
            || attribute.is_variant() && is_empty(value) && !matches!(path.steps().last(), Some(Step::Index(_)));
        visited.push((path.clone(), attribute, is_leaf));
    });
    let leaves = visited
        .iter()
        .filter(|(path, _, is_leaf)| *is_leaf && !unchecked.iter().any(|skipped| path.starts_with(skipped)));
    let chain = |leaf: &Path| {
        visited.iter().filter(|(path, ..)| leaf.starts_with(path)).map(|(_, attribute, _)| *attribute).collect()
    };
    leaves.map(|(path, ..)| (path.clone(), chain(path))).collect()
}

#[test]
fn catalog_attributes_each_have_a_sample() {
    let mut covered: HashSet<*const Attribute> = HashSet::new();
    let services: BTreeSet<_> = chosen_types().map(|found| found.service).collect();
    for resource_type in services.into_iter().flat_map(|service| catalog::types(service, Dialect::Terraform)) {
        for sample in samples_of(resource_type) {
            covered.extend(
                compared_leaves(resource_type, &sample)
                    .into_iter()
                    .flat_map(|(_, chain)| chain)
                    .map(std::ptr::from_ref),
            );
        }
    }
    let mut problems = Vec::new();
    for resource_type in chosen_types() {
        let all = every_attribute(&resource_type.attributes);
        let is_silent = |attribute: &Attribute| attribute.unread.is_some() || attribute.noise.is_some();
        let is_exempt = |path: &str| {
            all.iter().any(|(outer, it)| is_silent(it) && format!("{path}.").starts_with(&format!("{outer}.")))
        };
        let holds_more = |path: &str| all.iter().any(|(inner, _)| inner.starts_with(&format!("{path}.")));
        let bare = all
            .iter()
            .filter(|(path, it)| !covered.contains(&std::ptr::from_ref(*it)) && !is_exempt(path) && !holds_more(path));
        let bare: Vec<&str> = bare
            .filter(|(_, it)| it.fields().is_none_or(|fields| fields.iter().next().is_some()))
            .map(|(path, _)| path.as_str())
            .collect();
        problems.extend(
            (!bare.is_empty()).then(|| format!("{}: no sample compares {}", resource_type.name, bare.join(", "))),
        );
    }
    assert_none(&problems);
}

fn altered(value: &Value, attribute: &Attribute) -> Value {
    match (value, value.as_str().and_then(embedded_json)) {
        (_, Some(Value::Object(mut members))) if attribute.kind == Kind::Json => {
            members.insert("altered".to_owned(), true.into());
            encode_embedded(members.into())
        }
        (Value::String(text), _) => format!("zz{text}").into(),
        (Value::Bool(flag), _) => (!flag).into(),
        (Value::Number(number), _) => (number.as_f64().unwrap() as i64 + 7).into(),
        _ => Value::Null,
    }
}

/// The sample's attributes with one compared value changed, for the first such value of each top-level attribute.
pub fn altered_samples(resource_type: &'static ResourceType, sample: &Sample) -> Vec<Value> {
    let mut leaves = compared_leaves(resource_type, sample);
    leaves.dedup_by(|(later, _), (earlier, _)| later.attribute() == earlier.attribute());
    let with_altered = |(path, chain): (Path, Vec<&Attribute>)| {
        let mut attributes = sample.attributes.clone();
        path.set(&mut attributes, altered(&path.get(&sample.attributes).unwrap(), chain.last().unwrap())).unwrap();
        attributes
    };
    leaves.into_iter().map(with_altered).collect()
}

#[test]
fn catalog_types_catch_every_changed_value() {
    demand(false, |resource_type, sample| {
        let is_missed = |(path, chain): &(Path, Vec<&Attribute>)| {
            let mut attributes = sample.attributes.clone();
            let new = altered(&path.get(&sample.attributes).unwrap(), chain.last().unwrap());
            path.set(&mut attributes, new).unwrap();
            let found = finding(resource_type, &attributes, &sample.tenant);
            found.status == Status::InSync && !found.unchecked.iter().any(|skipped| path.starts_with(skipped))
        };
        let is_judged = |(path, chain): &(Path, Vec<&Attribute>)| {
            let only_names_it = resource_type
                .locating
                .iter()
                .any(|name| resource_type.spellings(name).any(|it| it == path.attribute()));
            !only_names_it && chain.iter().all(|attribute| attribute.noise.is_none() && !attribute.rank)
        };
        let missed = compared_leaves(resource_type, sample).into_iter().filter(is_judged).filter(is_missed);
        missed.map(|(path, _)| format!("a changed {path} goes unnoticed")).collect()
    });
}

#[test]
fn catalog_types_import_what_they_then_find_in_sync() {
    demand(false, |resource_type, sample| {
        let Some(import_id) = finding(resource_type, &sample.attributes, &sample.tenant).import_id.clone() else {
            return Vec::new();
        };
        let (world, tenant) = (World::new(Vec::new(), sample.tenant.clone()), resource_type.service.into());
        let imported = world.ask(|inspector| inspector.importable(resource_type, &tenant, &import_id, &Value::Null));
        if matches!(imported, Ok(Err(super::importable::Absence::Unmanageable { .. }))) {
            return Vec::new();
        }
        let attributes = match imported
            .map_err(|failure| failure.message)
            .and_then(|found| found.map_err(|absence| absence.to_string()))
        {
            Ok(imported) => imported.attributes,
            Err(problem) => return vec![format!("importing {import_id}: {problem}")],
        };
        let found = finding(resource_type, &attributes, &sample.tenant);
        let is_same_id =
            !resource_type.has_id() || attributes["id"] == sample.attributes["id"] || sample.attributes["id"].is_null();
        let mut problems: Vec<String> = (found.status != Status::InSync)
            .then(|| format!("once imported: {}", verdict(&found)))
            .into_iter()
            .collect();
        problems.extend((!is_same_id).then(|| format!("imported with the ID {}", attributes["id"])));
        let misfits = attributes
            .as_object()
            .unwrap()
            .iter()
            .filter(|(name, value)| resource_type.attributes.get(name).is_some_and(|it| !it.fits(value)));
        problems.extend(misfits.map(|(name, value)| format!("imported with {name} = {value}, which has another type")));
        problems
    });
}

#[test]
fn catalog_keys_find_an_object_again() {
    demand(false, |resource_type, sample| {
        let own = &resource_type.identity.attribute;
        if resource_type.keys.is_empty()
            || !resource_type.is_listable()
            || resource_type.keys.concat().contains(&Path::name(own))
        {
            return Vec::new();
        }
        let mut attributes = sample.attributes.clone();
        let old = attributes[own].clone();
        for twin in resource_type
            .identity
            .twins
            .iter()
            .chain([&Path::name(own)])
            .filter(|twin| twin.get(&sample.attributes).as_deref() == Some(&old))
        {
            twin.set(&mut attributes, "lost".into()).unwrap();
        }
        let found = finding(resource_type, &attributes, &sample.tenant);
        let expected =
            resource_type.locate(&sample.attributes).ok().and_then(|locator| resource_type.state_id(&locator));
        let is_found =
            found.candidates.first().is_some_and(|first| first.certain && expected.is_none_or(|id| id == first.id));
        (!is_found)
            .then(|| format!("under a wrong ID: {} {:?}", verdict(&found), found.candidates))
            .into_iter()
            .collect()
    });
}
