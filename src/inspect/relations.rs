//! How a finding relates to other objects: the names of its ends, and the lost resource from which it follows.

use std::collections::HashSet;

use super::{FindingView, Inspector, Managed, Mention, Target, mentions};
use crate::catalog::{self, Locator, Object, Reader, ResourceType};
use crate::diff::{Change, Effect};
use crate::state::Dialect;
use crate::tenant::{Halt, gather};
use crate::value::{Value, collect_texts};

/// Whether a name that is not at hand is worth a request.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lookup {
    AtHand,
    Read,
}

/// A resource whose object is gone, with the ID that others know it by and the IDs of its candidates.
struct Lost {
    target: Target,
    id: String,
    new_ids: Vec<String>,
}

/// The attributes that tie an object to others, its parent first. An environment is left out, as all are in one.
pub(super) fn ends_of(resource_type: &ResourceType) -> Vec<&str> {
    let is_end = |name: &&str| !resource_type.targets_of(name).is_empty() && !resource_type.names_container(name);
    let mut ends: Vec<&str> = resource_type.locating.iter().map(String::as_str).filter(is_end).collect();
    ends.sort_by_key(|name| Some(*name) != resource_type.parent.as_deref());
    ends
}

impl<'a> Inspector<'a> {
    /// Fills in `child_name` and `follows_from`. `live` is null if the object is gone.
    pub(super) fn relate(&self, managed: Managed<'a>, live: &Value, view: &mut FindingView) -> Result<(), Halt> {
        let (reader, locator) = self.reader_of(managed)?;
        let lookup = if view.needs_repair() { Lookup::Read } else { Lookup::AtHand };
        view.child_name = self.child_name(&reader, view.dialect, locator, view.label.as_deref(), lookup)?;
        if view.needs_repair() || !view.warnings.is_empty() {
            view.follows_from = match self.cause_of(managed, live, view) {
                Err(Halt::Unreadable(_)) => None,
                other => other?,
            };
        }
        Ok(())
    }

    /// There can be very many unmanaged objects, so only an admin role's ends are read for their names.
    pub(super) fn name_unmanaged(&self, reader: &Reader, object: &Object, view: &mut FindingView) -> Result<(), Halt> {
        let (resource_type, mut label) = (reader.resource_type, view.label.clone());
        if resource_type.admin_role && label.is_none() {
            let is_own = |name: &str| !resource_type.locating.iter().any(|locating| locating == name);
            let granted = reader.project_some(object, &Value::Null, |name, it| it.required && is_own(name))?;
            let mut roles = Vec::new();
            collect_texts(&granted, &mut roles);
            label = Some(roles.join(", ")).filter(|roles| !roles.is_empty());
        }
        let lookup = if resource_type.admin_role { Lookup::Read } else { Lookup::AtHand };
        view.child_name = self.child_name(reader, view.dialect, &object.locator, label.as_deref(), lookup)?;
        Ok(())
    }

    /// `Contractors → AWS` for a link, and `Staff sign-on › remote` for a part of its parent.
    fn child_name(
        &self,
        reader: &Reader,
        dialect: Dialect,
        locator: &Locator,
        label: Option<&str>,
        lookup: Lookup,
    ) -> Result<Option<String>, Halt> {
        let resource_type = reader.resource_type;
        let ends = ends_of(resource_type).into_iter().filter_map(|name| Some((name, locator.get(name)?)));
        let names = gather(ends.map(|(name, id)| {
            let known = match self.name_of(reader, dialect, locator, resource_type.targets_of(name), id) {
                Err(Halt::Pending(needs)) if lookup == Lookup::Read => return Err(Halt::Pending(needs)),
                other => other.ok().flatten(),
            };
            Ok((name, known.unwrap_or_else(|| id.to_owned())))
        }))?;
        let Some(((parent_attribute, parent), others)) = names.split_first() else { return Ok(None) };
        let member = others.iter().find(|(name, _)| *name == resource_type.identity.attribute);
        if member.is_none() && label.is_some() && locator.get(parent_attribute) == Some(parent) {
            // An ID in place of the parent's name would only crowd out the child's own.
            return Ok(None);
        }
        Ok(Some(match (member, label.or(others.last().map(|(_, name)| name.as_str()))) {
            (Some((_, member)), _) => format!("{member} → {parent}"),
            (None, Some(own)) => format!("{parent} › {own}"),
            (None, None) => parent.clone(),
        }))
    }

    /// What the state or the tenant calls the object with this ID. `locator` supplies any parent that it has.
    fn name_of(
        &self,
        from: &Reader,
        dialect: Dialect,
        locator: &Locator,
        targets: &[String],
        id: &str,
    ) -> Result<Option<String>, Halt> {
        if let Some(held) = self.inventory.target(from.tenant, targets, id) {
            return Ok(held.known().and_then(|(known, _)| known.label(held.resource().attributes())));
        }
        let mut types = catalog::types(from.tenant.service, dialect);
        let Some(found) = types.find(|found| found.is_one_of(targets) && found.has_own_id()) else { return Ok(None) };
        let attributes = locator.clone().with(&found.identity.attribute, id).to_attributes();
        let (Ok(place), reader) = (found.locate(&attributes), self.reader(found, from.tenant)) else { return Ok(None) };
        let Some(object) = reader.object(&place)? else { return Ok(None) };
        Ok(found.label(&reader.project_names(&object)?))
    }

    /// A finding with news of its own has no cause, so that it is never hidden under another.
    fn cause_of(&self, managed: Managed<'a>, live: &Value, view: &FindingView) -> Result<Option<Target>, Halt> {
        let (Some((resource_type, tenant)), false) = (managed.known(), view.tainted) else { return Ok(None) };
        let mut mentioned = mentions(resource_type, managed.resource().attributes());
        if live.is_null() {
            // An object goes with its parent or its other end, and not with just anything that it names.
            mentioned.retain(|it| resource_type.locating.iter().any(|name| name == it.path.attribute()));
        }
        let lost_one = |mention: &Mention| {
            let held = self.inventory.target(tenant, mention.targets, &mention.id);
            let Some(held) = held.filter(|held| !held.is(managed)) else { return Ok(None) };
            if !self.is_gone(held)? {
                return Ok(None);
            }
            let identity = &self.reader_of(held)?.0.resource_type.identity.attribute;
            let matches = self.matches(held)?;
            let new_ids = matches.iter().filter_map(|it| it.object.locator.get(identity)).map(str::to_owned).collect();
            Ok(Some(Lost { target: held.target(), id: mention.id.clone(), new_ids }))
        };
        let lost: Vec<Lost> = gather(mentioned.iter().map(lost_one))?.into_iter().flatten().collect();
        let old: HashSet<&str> = lost.iter().map(|it| it.id.as_str()).collect();
        let new: HashSet<&str> = lost.iter().flat_map(|it| &it.new_ids).map(String::as_str).collect();
        let mut drift = view.changes.iter().filter(|change| change.is_drift());
        let is_explained = drift.all(|change| only_swaps(change, &old, &new));
        Ok(lost.first().filter(|_| is_explained).map(|it| it.target.clone()))
    }
}

/// Whether a change does no more than drop old IDs or bring in new ones.
fn only_swaps(change: &Change, old: &HashSet<&str>, new: &HashSet<&str>) -> bool {
    let texts = [&change.left, &change.right].map(Value::to_string);
    let [left, right] = texts.each_ref().map(|text| -> HashSet<&str> {
        catalog::words(text).filter(|word| !word.is_empty() && *word != "null").collect()
    });
    let (drops, brings) = (!left.is_disjoint(old), !right.is_disjoint(new));
    match change.effect {
        Effect::Remove => drops,
        Effect::Add => brings,
        _ => {
            (drops || brings)
                && left.difference(old).all(|it| right.contains(it))
                && right.difference(new).all(|it| left.contains(it))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::{World, state_of};

    const OLD: &str = "00gold00000000000001";
    const NEW: &str = "00gnew00000000000002";
    const APP: &str = "0oaapp00000000000003";

    /// The group was deleted and made again, and the rule now has this name.
    fn world(rule_name: &str) -> World {
        let rule = json!({"id": "0pr1", "name": "Hire", "status": "ACTIVE", "group_assignments": [OLD]});
        let state = state_of(&[
            ("okta_group.it", json!({"id": OLD, "name": "Contractors"})),
            ("okta_app_group_assignment.it", json!({"id": OLD, "app_id": APP, "group_id": OLD})),
            ("okta_group_rule.it", rule),
        ]);
        let group = json!({"id": NEW, "type": "OKTA_GROUP", "profile": {"name": "Contractors"}});
        let actions = json!({"assignUserToGroups": {"groupIds": [NEW]}});
        let tenant = json!({
            format!("/groups/{NEW}"): group,
            format!("/apps/{APP}"): {"id": APP, "label": "AWS", "signOnMode": "BOOKMARK"},
            "/groups/rules/0pr1": {"id": "0pr1", "name": rule_name, "status": "ACTIVE", "actions": actions},
        });
        World::new(vec![state], tenant)
    }

    fn cause(world: &World, address: &str) -> Option<String> {
        world.finding(address).follows_from.as_ref().map(|target| target.address.to_string())
    }

    #[test]
    fn a_link_is_named_by_both_ends_even_if_no_state_holds_one() {
        let link = world("Hire").finding("okta_app_group_assignment.it");
        assert_eq!(link.child_name.as_deref(), Some("Contractors → AWS"));
    }

    #[test]
    fn only_what_a_lost_object_wholly_explains_follows_from_it() {
        let (plain, renamed) = (world("Hire"), world("Fire"));
        assert_eq!(cause(&plain, "okta_group.it"), None);
        assert_eq!(cause(&plain, "okta_app_group_assignment.it").as_deref(), Some("okta_group.it"));
        assert_eq!(cause(&plain, "okta_group_rule.it").as_deref(), Some("okta_group.it"));
        assert_eq!(cause(&renamed, "okta_group_rule.it"), None);
    }
}
