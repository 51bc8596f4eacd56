//! Reads only the members of a long list that one resource tracks.
//!
//! Many resources may each manage a few members of one group. Comparing each with the whole group would be quadratic.

use std::sync::Arc;

use super::resource_type::ReadForm;
use super::source::Start;
use super::{Attribute, Locator, Object, Reader};
use crate::tenant::Halt;
use crate::value::{Segment, Step, Value, scalar_text};

/// A list up to this long is read whole, so that a detail view can show every member.
const MAX_WHOLE_LIST: usize = 50;

/// Says that an object's body has only the members that the resource tracks.
#[derive(Debug, Clone)]
pub struct Untracked {
    pub attribute: &'static str,
    pub tracked_count: usize,
    /// How many members the tenant lists, tracked or not.
    pub listed_count: usize,
}

impl Reader<'_> {
    /// Like [`Reader::object`], but leaves the members that `stored` does not track out of a long list. Pass the
    /// [`Untracked`] to the comparison, which reports them as noise.
    pub fn tracked_object(
        &self,
        locator: &Locator,
        stored: &Value,
    ) -> Result<Option<(Object, Option<Untracked>)>, Halt> {
        let whole = || Ok(self.object(locator)?.map(|object| (object, None)));
        let ReadForm::Aggregate { every } = &self.resource_type.read.form else { return whole() };
        let Some((attribute, id_field)) = self.member_attribute(stored) else { return whole() };
        let members = stored[attribute].as_array().map_or(&[][..], Vec::as_slice);
        let Some(ids) = members.iter().map(scalar_text).collect::<Option<Vec<_>>>() else { return whole() };
        let Some(listing) = self.listing(every, locator)? else { return Ok(None) };
        let listed_count = listing.items().len();
        if listed_count <= MAX_WHOLE_LIST {
            return whole();
        }
        let mut positions: Vec<usize> = ids.iter().filter_map(|id| listing.position(id_field, id)).collect();
        positions.sort_unstable();
        positions.dedup();
        if positions.len() == listed_count {
            return whole();
        }
        let body =
            Arc::new(positions.into_iter().map(|at| Arc::unwrap_or_clone(listing.items()[at].value())).collect());
        let untracked = Untracked { attribute, tracked_count: members.len(), listed_count };
        Ok(Some((Object { locator: locator.clone(), body }, Some(untracked))))
    }

    /// The attribute that holds some of the list's IDs, and the field of an item that holds its ID. `None` if anything
    /// else is read from the list, or if `stored` does not hold the attribute in clear.
    fn member_attribute(&self, stored: &Value) -> Option<(&'static str, &'static str)> {
        let resource_type = self.resource_type;
        let is_read = |(name, attribute): &(&String, &Attribute)| {
            attribute.unread.is_none() && !resource_type.locating.contains(name)
        };
        let [(name, attribute)] = resource_type.attributes.iter().filter(is_read).collect::<Vec<_>>()[..] else {
            return None;
        };
        let is_plain = attribute.via.is_none() && attribute.map.is_empty() && !attribute.has_equivalence();
        if !is_plain || attribute.ignore_case || !attribute.is_subset_in(stored) || !stored[name].is_array() {
            return None;
        }
        let [source] = &attribute.from[..] else { return None };
        match (&source.start, source.path.segments()) {
            (Start::Here, [first, Segment::Exact(Step::Name(field))]) if !matches!(first, Segment::Exact(_)) => {
                Some((name, field))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diff::{Sides, compare};
    use crate::tenant::{Answer, Answers, Listing, Request, Service};

    #[test]
    fn comparing_with_the_tracked_members_finds_what_comparing_with_all_does() {
        let (tenant, answers) = (Service::Okta.into(), Answers::default());
        let members = (0..100).map(|number| Arc::new(json!({"id": format!("u{number}")}))).collect();
        let list = Request::list(&tenant, "/groups/g1/users?limit=200", None);
        answers.record(list, Answer::List(Arc::new(Listing::new(members))));
        let resource_type = crate::catalog::find("okta_group_memberships").unwrap();
        let reader = Reader { resource_type, tenant: &tenant, answers: &answers };
        let everyone: Value = (0..100).map(|number| format!("u{number}")).collect();
        for (users, tracks_all, body_length) in [
            (json!(["u7", "gone", "u3", "u3"]), false, 2),
            (json!([]), false, 0),
            (json!(null), false, 100),
            (json!(["u7"]), true, 100),
            (everyone, false, 100),
        ] {
            let stored = json!({"group_id": "g1", "users": users, "track_all_users": tracks_all});
            let locator = resource_type.locate(&stored).unwrap();
            let against = |object: &Object| {
                let live = reader.project(object, &stored).unwrap();
                compare(Sides::STATE_LIVE, Some(&resource_type.attributes), &stored, &live)
            };
            let (object, untracked) = reader.tracked_object(&locator, &stored).unwrap().unwrap();
            assert_eq!(object.body.as_array().unwrap().len(), body_length);
            let mut narrowed = against(&object);
            if let Some(untracked) = &untracked {
                narrowed.note_untracked(untracked);
            }
            assert_eq!(narrowed.changes, against(&reader.object(&locator).unwrap().unwrap()).changes, "{stored}");
        }
    }
}
