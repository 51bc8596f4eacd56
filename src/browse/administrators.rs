//! Everyone and everything that holds an admin role, by role.

use std::collections::{BTreeMap, HashMap};

use super::guide::{Guide, ROLES};
use super::reading::Reading;
use super::relations::Relation;
use super::{Origin, Row};
use crate::value::text::counted;

impl Reading<'_> {
    /// Each role, its holders below it, and below a group its members.
    pub fn administrators(&self, scope: &Origin) -> Vec<Row> {
        let mut by_role: BTreeMap<String, Vec<Row>> = BTreeMap::new();
        // Working out a type's relations is too slow to do for each of thousands of groups.
        let mut role_relations: HashMap<&str, Option<Relation>> = HashMap::new();
        for sort in &Guide::of(scope.tenant().service).administrators {
            let holders =
                self.within_limit(&format!("the roles of the {}", sort.holders), self.related_by(scope, &sort.holders));
            for holder in holders.into_iter().map(|it| it.row) {
                let Some(object) = &holder.object else {
                    self.fail("the roles of an administrator", format!("{} could not be looked up", holder.name));
                    continue;
                };
                let origin = Origin::Object(object.clone());
                let relation =
                    role_relations.entry(&object.resource_type.name).or_insert_with(|| origin.relation(ROLES));
                let mut roles = relation.as_ref().map(|relation| self.related(&origin, relation)).unwrap_or_default();
                roles.retain(|role| !sort.inherited.as_ref().is_some_and(|inherited| inherited.hold_for(&role.item)));
                let members =
                    sort.members.iter().filter(|_| !roles.is_empty()).flat_map(|name| self.related_by(&origin, name));
                let members: Vec<Row> = members.map(|member| Row { depth: 2, ..member.row }).collect();
                for role in roles.into_iter().map(|it| it.row) {
                    // What the list of all holders says about one is no part of its role.
                    let standing = if sort.members.is_some() { String::new() } else { holder.detail.clone() };
                    let row = Row { depth: 1, detail: standing, ..holder.clone() }.with_detail([role.detail]);
                    by_role.entry(role.name).or_default().extend([row].into_iter().chain(members.iter().cloned()));
                }
            }
        }
        let mut roles: Vec<(String, Vec<Row>)> = by_role.into_iter().collect();
        roles.sort_by_key(|(name, _)| !is_highest(name));
        let section = |(name, holders): (String, Vec<Row>)| {
            let detail = counted(holders.iter().filter(|row| row.depth == 1).count(), "holder");
            [Row { name, kind: "admin role".to_owned(), detail, ..Row::default() }].into_iter().chain(holders)
        };
        roles.into_iter().flat_map(section).collect()
    }
}

/// Okta's super administrator, and PingOne's organization admin.
fn is_highest(role: &str) -> bool {
    let role = role.to_lowercase();
    role.starts_with("super") || role == "organization admin"
}
