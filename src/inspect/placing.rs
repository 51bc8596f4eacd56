//! Gives each object of an adoption a free address and a file.

use std::collections::{HashMap, HashSet};

use super::LiveObject;
use super::naming::{Naming, join, words_of};
use crate::state::{Address, State};
use crate::tenant::Service;

/// More objects than this do not each get a file to themselves.
const MOST_OWN_FILES: usize = 200;
/// A subject with more blocks than this is split by the first letter of their names.
const MOST_BLOCKS_IN_A_FILE: usize = 500;

/// An object that is to be imported, and where it goes.
#[derive(Clone)]
pub struct Adoptee {
    pub object: LiveObject,
    pub address: Address,
    /// The root module's file for its block. `None` if the code declares it already.
    pub file: Option<String>,
}

/// Hands out names that nothing else has.
pub struct FreeNames<F> {
    is_taken: F,
    /// For each type and name that was asked for, the last number that was added to it.
    numbers: HashMap<(&'static str, String), usize>,
    given: HashSet<(&'static str, String)>,
}

impl<F: Fn(&str, &str) -> bool> FreeNames<F> {
    /// `is_taken` is given a type and a name.
    pub fn new(is_taken: F) -> Self {
        Self { is_taken, numbers: HashMap::new(), given: HashSet::new() }
    }

    pub fn take(&mut self, type_name: &'static str, wanted: &str) -> String {
        let stem = match wanted.chars().next() {
            None => "this".to_owned(),
            Some(first) if first.is_ascii_digit() => format!("_{wanted}"),
            Some(_) => wanted.to_owned(),
        };
        let number = self.numbers.entry((type_name, stem.clone())).or_default();
        loop {
            *number += 1;
            let name = if *number == 1 { stem.clone() } else { format!("{stem}_{number}") };
            if !(self.is_taken)(type_name, &name) && self.given.insert((type_name, name.clone())) {
                return name;
            }
        }
    }
}

/// The result does not depend on the order of `objects`. `is_taken` is given a type and a name.
pub fn place(
    mut objects: Vec<(LiveObject, Naming)>,
    state: &State,
    is_taken: impl Fn(&str, &str) -> bool,
) -> Vec<Adoptee> {
    objects.sort_by_cached_key(|(it, naming)| {
        (&it.resource_type.name, naming.joined(), it.tenant.clone(), it.locator.to_string())
    });
    let stored = state.providers().iter().map(|provider| provider.package.as_str());
    let providers: HashSet<&str> = stored.chain(objects.iter().map(|(it, _)| it.tenant.service.provider())).collect();
    let has_several_services = providers.iter().filter_map(|it| Service::of_provider(it)).count() > 1;
    let containers: HashSet<&str> = objects.iter().map(|(_, naming)| naming.container.as_str()).collect();
    let has_several_containers = containers.iter().filter(|name| !name.is_empty()).count() > 1;
    let scope = |object: &LiveObject, naming: &Naming| {
        let container = if has_several_containers { naming.container.as_str() } else { "" };
        join([&words_of(object.tenant.alias.as_deref().unwrap_or_default()), container])
    };

    let mut subject_of: HashMap<&str, &str> = HashMap::new();
    let mut sizes: HashMap<&str, (usize, HashSet<&str>)> = HashMap::new();
    for (LiveObject { resource_type, .. }, naming) in &objects {
        let subject = *subject_of.entry(&resource_type.name).or_insert_with(|| resource_type.subject());
        let (blocks, families) = sizes.entry(subject).or_default();
        *blocks += 1;
        families.insert(family(naming));
    }

    let mut names = FreeNames::new(is_taken);
    let adoptee = |(object, naming): &(LiveObject, Naming)| {
        let (type_name, scope) = (object.resource_type.name.as_str(), scope(object, naming));
        let name = names.take(type_name, &join([scope.as_str(), &naming.joined()]));
        let subject = subject_of[type_name];
        let (blocks, families) = &sizes[subject];
        let initial: String = family(naming).chars().take(1).collect();
        let stem = match subject.strip_suffix("_*") {
            Some(stem) if families.len() <= MOST_OWN_FILES => join([stem, family(naming)]),
            Some(stem) => join([&format!("{stem}s"), initial.as_str()]),
            None if *blocks > MOST_BLOCKS_IN_A_FILE => join([subject, &initial]),
            None => subject.to_owned(),
        };
        let service = if has_several_services { object.tenant.service.provider() } else { "" };
        let stem = join([service, &scope, &stem]);
        // The tools merge a file with this ending into the others, and then find nothing to override.
        let ending = if stem.ends_with("_override") { "_.tf" } else { ".tf" };
        Adoptee { object: object.clone(), address: state.new_address(type_name, &name), file: Some(stem + ending) }
    };
    objects.iter().map(adoptee).collect()
}

/// The name of the outermost object.
fn family(naming: &Naming) -> &str {
    naming.parts.first().map_or("", String::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::{self, Locator};
    use crate::inspect::testing::state_of;

    fn placed(objects: &[(&str, &[&str])]) -> Vec<String> {
        let named = objects.iter().enumerate().map(|(at, (type_name, parts))| {
            let resource_type = catalog::find(type_name).unwrap();
            let locator = Locator::default().with("id", &at.to_string());
            let naming = Naming { parts: parts.iter().map(|it| it.to_string()).collect(), ..Naming::default() };
            (LiveObject { resource_type, tenant: resource_type.service.into(), locator }, naming)
        });
        let placed = place(named.collect(), &state_of(&[]), |_, name| name == "ops");
        placed.into_iter().map(|it| format!("{} {}", it.address, it.file.unwrap())).collect()
    }

    #[test]
    fn names_are_free_and_valid_and_no_file_is_an_override() {
        let found = placed(&[
            ("okta_group", &["ops"]),
            ("okta_group", &["ops"]),
            ("okta_group", &["ops_2"]),
            ("okta_group", &["2024"]),
            ("okta_threat_insight_settings", &[""]),
            ("okta_app_group_assignment", &["price_override", "sales"]),
        ]);
        let expected = [
            "okta_app_group_assignment.price_override_sales app_price_override_.tf",
            "okta_group._2024 groups.tf",
            "okta_group.ops_2 groups.tf",
            "okta_group.ops_3 groups.tf",
            "okta_group.ops_2_2 groups.tf",
            "okta_threat_insight_settings.this security.tf",
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_large_subject_is_split_by_initial() {
        let names: Vec<String> = (0..=MOST_BLOCKS_IN_A_FILE).map(|number| format!("team_{number}")).collect();
        let parts: Vec<[&str; 1]> = names.iter().map(|name| [name.as_str()]).collect();
        for (type_name, file) in [("okta_group", "groups_t.tf"), ("okta_app_saml", "apps_t.tf")] {
            let objects: Vec<(&str, &[&str])> = parts.iter().map(|parts| (type_name, &parts[..])).collect();
            assert!(placed(&objects).iter().all(|line| line.ends_with(file)));
        }
    }
}
