//! The page of one tenant or object, and the page of an object's attributes.

use std::collections::HashSet;

use super::reading::{Found, Reading, gone};
use super::relations::{Way, words};
use super::{Origin, Page, Row, Topic, View};
use crate::catalog;
use crate::inspect::{LiveObject, Mention, mentions};
use crate::value::{self, Mask, Path, Step, Value, is_empty};

pub(super) const ATTRIBUTES: &str = "attributes";
/// Each lookup can cost a request, so one object gets no more than this many.
const MOST_LOOKUPS: usize = 500;

impl Reading<'_> {
    /// Its relations, which are not read until they are followed, and then the objects that it refers to.
    pub fn relations_page(&self, origin: &Origin) -> Page {
        let topics = [Topic::Administrators, Topic::Timeline].into_iter();
        let topics = topics.filter(|topic| origin.is_scope() && topic.exists_for(origin.tenant()));
        let mut rows: Vec<Row> =
            topics.map(|topic| Row::leading_to(topic.to_string(), topic.of(origin.clone()))).collect();
        for relation in origin.relations() {
            let setting = match &relation.way {
                Way::Children(types) if origin.is_scope() => types.iter().find(|found| !found.is_listable()),
                _ => None,
            };
            let setting = setting.and_then(|&resource_type| {
                let locator = resource_type.locate(&origin.place_for(resource_type).to_attributes()).ok()?;
                Some(View::Relations(Origin::Object(LiveObject {
                    resource_type,
                    tenant: origin.tenant().clone(),
                    locator,
                })))
            });
            rows.push(Row::leading_to(
                relation.name.clone(),
                setting.unwrap_or(View::Related(origin.clone(), relation)),
            ));
        }
        let Some(object) = origin.object() else { return Page::new(origin.tenant(), rows) };
        let Some(found) = self.whole(object) else {
            return Page::new(words(object.resource_type, &object.resource_type.name), Vec::new());
        };
        let own = self.row(&found);
        rows.push(Row::leading_to(ATTRIBUTES, View::Attributes(object.clone())));
        rows.extend(self.references(&found, |_| true));
        let title = if own.name == own.kind { own.name.clone() } else { format!("{} {}", own.kind, own.name) };
        Page { subject: Some(own), ..Page::new(title, rows) }
    }

    pub fn mentioned_page(&self, origin: &Origin, kind: &String, id: &str) -> Page {
        let found = self.look_up(origin, std::slice::from_ref(kind), id).and_then(|found| found.ok_or_else(gone));
        self.settle(id, found).map_or_else(|| Page::new(id, Vec::new()), |found| self.relations_page(&found.origin()))
    }

    /// A setting of an object, such as an app's policy, is shown as what it refers to, or else as its values.
    pub fn rows_of_setting(&self, setting: &Found) -> Vec<Row> {
        let resource_type = setting.resource_type;
        let is_own = |name: &str| !resource_type.locating.iter().any(|locating| locating == name);
        let mut own = resource_type.attributes.iter().filter(|(name, it)| is_own(name) && it.unread.is_none());
        if own.any(|(_, attribute)| !attribute.refers_to.is_empty()) {
            self.references(setting, is_own)
        } else {
            self.attributes(&setting.handle())
        }
    }

    pub fn values(&self, found: &Found) -> Value {
        self.settle("its attributes", self.reader(found).project_new(&found.object, &Value::Null)).unwrap_or_default()
    }

    fn references(&self, found: &Found, is_wanted: impl Fn(&str) -> bool) -> Vec<Row> {
        let (origin, mut seen) = (found.origin(), HashSet::new());
        let mut all = mentions(found.resource_type, &self.values(found));
        // A setting, such as a group's members, shares its ID with the object that it belongs to.
        let is_itself = |it: &Mention| Some(it.id.as_str()) == origin.id() && found.resource_type.is_one_of(it.targets);
        all.retain(|it| is_wanted(it.path.attribute()) && !is_itself(it));
        all.retain(|it| {
            catalog::looks_like_id(found.tenant.service, &it.id) && seen.insert((it.id.clone(), it.targets))
        });
        if all.len() > MOST_LOOKUPS {
            self.fail("all that it refers to", format!("only the first {MOST_LOOKUPS} of {} are shown", all.len()));
        }
        let row = |it: &Mention| {
            self.row_of_id(&origin, it.targets, &it.id).with_detail([format!("its {}", it.path.attribute())])
        };
        all.iter().take(MOST_LOOKUPS).map(row).collect()
    }

    /// One row for each value that is not empty.
    pub fn attributes(&self, object: &LiveObject) -> Vec<Row> {
        let Some(found) = self.whole(object) else { return Vec::new() };
        let values = self.values(&found);
        let holder =
            self.inspector.inventory.holders(&found.resource_type.key_of(&found.tenant, &found.object.locator)).next();
        // What a state marks as secret is so in the tenant too.
        let marks = holder.into_iter().flat_map(|managed| {
            let spelt = managed.known().map(|(own, _)| &own.attributes);
            managed.resource().marks().iter().map(move |mark| match spelt.and_then(|it| it.get(mark.attribute())) {
                Some(attribute) if attribute.name != mark.attribute() => Path::name(&attribute.name),
                _ => mark.clone(),
            })
        });
        let marks = marks.chain(found.resource_type.attributes.secret_paths(&values)).collect();
        let mask = Mask::new(self.inspector.secrets, marks, &[&values, &found.object.body]);
        let mut rows = Vec::new();
        add_leaves(&mask.hide(&Path::default(), &values), &mut Path::default(), &mut rows);
        rows
    }
}

fn add_leaves(value: &Value, at: &mut Path, rows: &mut Vec<Row>) {
    let mut below = |step: Step, inner: &Value| {
        at.push(step);
        add_leaves(inner, at, rows);
        at.pop();
    };
    match value {
        _ if is_empty(value) => {}
        Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| below(Step::Index(index), item)),
        Value::Object(members) => members.iter().for_each(|(name, item)| below(Step::Name(name.clone()), item)),
        _ => rows.push(Row { name: at.to_string(), detail: value::display(value).into_owned(), ..Row::default() }),
    }
}
