//! Follows one relation, and makes a row of each thing that it leads to.

use std::sync::Arc;

use super::guide::{Inverse, Named};
use super::reading::{Found, Reading, distinct};
use super::relations::{Relation, Way, referring_attributes, words};
use super::{Origin, Row, View};
use crate::catalog::{Attribute, ResourceType};
use crate::inspect::{mask_for, mentions};
use crate::tenant::Halt;
use crate::value::{Value, scalar_text};

/// Up to this many objects, a relation is read from its other end: `check` has usually read those lists already, and
/// they say more about each link. With more, one direct list is far cheaper.
const MOST_READ_INVERSELY: usize = 25;
/// The attribute that orders siblings, where none is marked as a rank.
const PRIORITY: &str = "priority";

pub(super) struct Related {
    pub row: Row,
    /// The item of the list that it came from, not masked.
    pub item: Arc<Value>,
}

impl Reading<'_> {
    pub fn related(&self, origin: &Origin, relation: &Relation) -> Vec<Related> {
        match &relation.way {
            Way::Children(types) => self.children(origin, types),
            Way::Referrers(types) => self.referrers(origin, types),
            Way::Guided(named) => self.guided(origin, named),
        }
    }

    pub fn related_by(&self, origin: &Origin, name: &str) -> Vec<Related> {
        origin.relation(name).map(|relation| self.related(origin, &relation)).unwrap_or_default()
    }

    pub fn row(&self, found: &Found) -> Row {
        let Found { resource_type, tenant, object } = found;
        let mut names =
            self.attempt(self.reader(found).project_names(object)).unwrap_or_else(|| object.locator.to_attributes());
        let id = object.locator.get(&resource_type.identity.attribute);
        let label = resource_type.label(&names).or(id.map(str::to_owned));
        object.locator.iter().for_each(|(name, value)| names[name] = value.into());
        // A link between two objects has no name of its own, and goes by that of its far end.
        let far_end = mentions(resource_type, &names).into_iter().find(|it| Some(&it.id) == label.as_ref());
        let far_end = far_end.and_then(|it| self.attempt(self.look_up(&found.origin(), it.targets, &it.id))?);
        let far_name = far_end
            .and_then(|far| far.resource_type.label(&self.attempt(self.reader(&far).project_names(&far.object))?));
        let kind = words(resource_type, &resource_type.name);
        let mask = mask_for(self.inspector.secrets, &resource_type.name, None, &[&names, &object.body]);
        let holder = self.inspector.inventory.holders(&resource_type.key_of(tenant, &object.locator)).next();
        Row {
            name: mask.apply(far_name.or(label).unwrap_or_else(|| kind.clone())).into_inner(),
            kind,
            id: mask.apply(id.map(str::to_owned)).into_inner(),
            detail: mask.apply(standing(&object.body).to_owned()).into_inner(),
            target: holder.map(|managed| managed.target()),
            object: Some(found.handle()),
            opens: Some(View::Relations(found.origin())),
            ..Row::default()
        }
    }

    /// The row of the object that an ID names, or else of the bare ID.
    pub fn row_of_id(&self, origin: &Origin, kinds: &[String], id: &str) -> Row {
        let (name, bare) = (id.to_owned(), Row { id: Some(id.to_owned()), ..Row::default() });
        match self.look_up(origin, kinds, id) {
            Ok(Some(found)) => self.row(&found),
            Ok(None) => Row { name, detail: "not found".to_owned(), ..bare },
            Err(halt) => {
                self.settle::<()>("what an ID names", Err(halt));
                Row { name, ..bare }
            }
        }
    }

    fn children(&self, origin: &Origin, types: &[&'static ResourceType]) -> Vec<Related> {
        let found = distinct(types.iter().flat_map(|resource_type| self.under(origin, resource_type)).collect());
        if let [setting] = &found[..]
            && !setting.resource_type.is_listable()
        {
            return self.rows_of_setting(setting).into_iter().map(Related::from).collect();
        }
        let mut ranked: Vec<(Option<i64>, &Found)> = found.iter().map(|it| (self.rank(it), it)).collect();
        let is_one_list = origin.object().is_some();
        ranked.sort_by_key(|(rank, it)| {
            (if is_one_list { "" } else { &it.resource_type.name }, rank.unwrap_or(i64::MAX))
        });
        let related = |(rank, it): (Option<i64>, &Found)| Related {
            row: self.row(it).with_detail(rank.map(|rank| format!("priority {rank}"))),
            item: Arc::clone(&it.object.body),
        };
        ranked.into_iter().map(related).collect()
    }

    fn rank(&self, found: &Found) -> Option<i64> {
        let is_rank = |name: &str, attribute: &Attribute| attribute.rank || name == PRIORITY;
        let ranks = self.attempt(self.reader(found).project_some(&found.object, &Value::Null, is_rank))?;
        ranks.as_object()?.values().find_map(|rank| scalar_text(rank)?.parse().ok())
    }

    fn referrers(&self, origin: &Origin, types: &[&'static ResourceType]) -> Vec<Related> {
        let (Some(own), Some(id)) = (origin.object().map(|it| it.resource_type), origin.id()) else {
            return Vec::new();
        };
        let attributes: Vec<_> = types.iter().map(|it| (&it.name, referring_attributes(it, own))).collect();
        let referrer = |listed: Found| {
            let found = self.whole(&listed.handle())?;
            let (_, names) = attributes.iter().find(|(name, _)| **name == found.resource_type.name)?;
            let located = found.object.locator.to_attributes();
            let values = self.reader(&found).project_some(&found.object, &located, |name, _| names.contains(&name));
            let values =
                self.settle(&format!("each {}", words(found.resource_type, &found.resource_type.object)), values)?;
            let places = mentions(found.resource_type, &values)
                .into_iter()
                .filter(|it| it.id == id && own.is_one_of(it.targets));
            let mut places: Vec<String> = places.map(|it| it.path.attribute().to_owned()).collect();
            places.dedup();
            (!places.is_empty())
                .then(|| self.row_with_parent(&found).with_detail([format!("in {}", places.join(", "))]).into())
        };
        self.everywhere(origin, types).into_iter().filter_map(referrer).collect()
    }

    /// `Staff sign-on › remote`.
    fn row_with_parent(&self, found: &Found) -> Row {
        let row = self.row(found);
        let parent = found.resource_type.parent.as_ref().and_then(|name| {
            self.attempt(self.look_up(
                &found.origin(),
                found.resource_type.targets_of(name),
                found.object.locator.get(name)?,
            ))?
        });
        match parent.filter(|parent| !parent.resource_type.is_container()) {
            Some(parent) => Row { name: format!("{} › {}", self.row(&parent).name, row.name), ..row },
            None => row,
        }
    }

    fn guided(&self, origin: &Origin, named: &Named) -> Vec<Related> {
        if let Some([first, second]) = &named.chain {
            return self.chained(origin, first, second);
        }
        if let Some(inversely) = named.inverse.as_ref().and_then(|inverse| self.inversely(origin, inverse)) {
            return inversely;
        }
        if named.list.is_some() {
            let items = self.settle(&format!("the {}", named.name), self.listed(origin, named)).unwrap_or_default();
            return items
                .into_iter()
                .map(|item| Related { row: self.row_of_item(origin, named, &item), item })
                .collect();
        }
        let Some(found) = origin.object().and_then(|object| self.whole(object)) else { return Vec::new() };
        let body = &found.object.body;
        let listed =
            named.field.iter().filter_map(|field| body.pointer(field)?.as_array()).flatten().filter_map(scalar_text);
        let flagged = named.flags.iter().filter(|(flag, _)| body.pointer(flag).is_some_and(|it| *it == true));
        let texts = listed
            .chain(flagged.map(|(_, name)| name.as_str()))
            .map(|text| Row { name: text.to_owned(), ..Row::default() });
        texts.chain(named.tree.iter().flat_map(|tree| self.tree_rows(&found, tree))).map(Related::from).collect()
    }

    fn listed(&self, origin: &Origin, named: &Named) -> Result<Vec<Arc<Value>>, Halt> {
        let mut items = self.items(origin, named.list.as_deref().unwrap_or_default(), named.envelope.as_deref())?;
        items.retain(|item| named.only.hold_for(item));
        Ok(items)
    }

    fn row_of_item(&self, origin: &Origin, named: &Named, item: &Arc<Value>) -> Row {
        let (kinds, id) = (named.of.as_slice(), item["id"].as_str().unwrap_or_default());
        let mut row = match named.has_only_ids {
            true => self.row_of_id(origin, kinds, id),
            false => match self.as_object(origin, kinds, item) {
                Some(found) => self.row(&found),
                None => Row { name: id.to_owned(), id: item["id"].as_str().map(str::to_owned), ..Row::default() },
            },
        };
        if let Some(label) = named.label.iter().find_map(|pointer| text_at(item, pointer)) {
            row.name = self.name_for_label(origin, named, label).unwrap_or_else(|| label.to_owned());
        }
        row.with_detail(details(named, item))
    }

    fn name_for_label(&self, origin: &Origin, named: &Named, id: &str) -> Option<String> {
        let names = named.label_names.as_ref()?;
        let built_in = self.attempt(self.items(origin, &names.list, Some(&names.envelope))).unwrap_or_default();
        let built_in = built_in.iter().find(|item| item["id"] == id).and_then(|item| item["name"].as_str());
        let own = || Some(self.row(&self.attempt(self.look_up(origin, std::slice::from_ref(&names.of), id))??).name);
        built_in.map(str::to_owned).or_else(own)
    }

    /// `None` if the direct list is to be read instead.
    fn inversely(&self, origin: &Origin, Inverse { among, through }: &Inverse) -> Option<Vec<Related>> {
        let tenant = Origin::Tenant(origin.tenant().clone());
        let Way::Guided(all) = tenant.relation(among)?.way else { return None };
        let others = match self.listed(&tenant, all) {
            Ok(others) if others.len() <= MOST_READ_INVERSELY => others,
            Ok(_) | Err(Halt::Unreadable(_)) => return None,
            pending => self.settle(among, pending).unwrap_or_default(),
        };
        let linked = |body: &Arc<Value>| {
            let other = self.as_object(&tenant, all.of.as_slice(), body)?;
            let Way::Guided(back) = other.origin().relation(through)?.way else { return None };
            let links =
                self.settle(&format!("the {through} of one of the {among}"), self.listed(&other.origin(), back))?;
            let item = links.into_iter().find(|link| link["id"].as_str() == origin.id())?;
            Some(Related { row: self.row(&other).with_detail(details(back, &item)), item })
        };
        Some(others.iter().filter_map(linked).collect())
    }

    fn chained(&self, origin: &Origin, first: &str, second: &str) -> Vec<Related> {
        let mut rows = Vec::new();
        for between in self.related_by(origin, first).into_iter().map(|it| it.row) {
            let beyond = between.object.into_iter().flat_map(|object| self.related_by(&Origin::Object(object), second));
            let through = format!("through {}", between.name);
            rows.extend(beyond.map(|it| Related { row: Row { detail: through.clone(), ..it.row }, ..it }));
        }
        rows
    }
}

fn text_at<'v>(item: &'v Value, pointer: &str) -> Option<&'v str> {
    item.pointer(pointer).and_then(scalar_text).filter(|text| !text.is_empty())
}

/// Each of the guide's details is a pointer, after the words that introduce it.
fn details<'d>(named: &'d Named, item: &'d Value) -> impl Iterator<Item = String> {
    named.detail.iter().filter_map(|detail| {
        let (lead, pointer) = detail.split_at(detail.find('/')?);
        Some(format!("{lead}{}", text_at(item, pointer)?))
    })
}

/// Says so if an object is not in use, in the ways that the services mark that.
fn standing(body: &Value) -> &str {
    match body["status"].as_str() {
        _ if body["enabled"] == false || body["active"] == false => "disabled",
        Some("ACTIVE") | None => "",
        Some(other) => other,
    }
}

impl Row {
    pub(super) fn with_detail(self, more: impl IntoIterator<Item = String>) -> Self {
        let parts: Vec<String> = more.into_iter().chain([self.detail]).filter(|part| !part.is_empty()).collect();
        Self { detail: parts.join(", "), ..self }
    }
}

impl From<Row> for Related {
    fn from(row: Row) -> Self {
        Self { row, item: Arc::default() }
    }
}
