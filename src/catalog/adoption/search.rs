//! Finds a type's objects under one parent, whatever its read form, and tells which of them something else owns.

use std::collections::HashSet;

use serde::Deserialize;

use crate::catalog::reader::encode_step;
use crate::catalog::resource_type::ReadForm;
use crate::catalog::source::Condition;
use crate::catalog::template::Template;
use crate::catalog::{self, Attribute, Locator, Object, Reader, ResourceType};
use crate::state::Dialect;
use crate::tenant::{FailureKind, Halt, Request, gather, id_in};
use crate::value::{Pattern, Value, collect_texts, scalar_text};

/// A directory, a rule or another source that keeps objects up to date, and would fight Terraform for them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Owner {
    pub why: String,
    /// On the object itself, or on each item of `list`.
    #[serde(default)]
    when: Condition,
    list: Option<Template>,
    envelope: Option<String>,
    /// Where an item has the IDs that it owns, if it is not itself the one.
    ids: Option<Pattern>,
    /// For an item, the list of what it owns.
    members: Option<Template>,
}

pub type OwnedIds = HashSet<String>;

impl ResourceType {
    /// What a search has to be given, taken from the attributes of a parent or a sibling. `None` if they lack some of it.
    pub fn locate_search(&self, known: &Value) -> Option<Locator> {
        let mut completed = known.clone();
        for name in self.locating.iter().filter(|name| self.is_enumerated(name)) {
            completed[name] = "*".into();
        }
        let located = if self.is_listable() { self.locate_siblings(&completed) } else { self.locate(&completed) };
        let located = located.ok()?;
        let given = located.iter().filter(|(name, _)| !self.is_enumerated(name));
        Some(given.fold(Locator::default(), |all, (name, value)| all.with(name, value)))
    }
}

impl Reader<'_> {
    /// Every object of this type that a search under `parent` finds, managed or not. Settings and lists that hold
    /// nothing are no objects.
    pub fn search(&self, parent: &Locator) -> Result<Vec<Object>, Halt> {
        if !self.suits_parent(parent)? {
            return Ok(Vec::new());
        }
        let found = gather(self.places(parent)?.iter().map(|place| self.objects_at(place)))?;
        let unless = &self.resource_type.adoption().unless;
        let wanted = found.into_iter().flatten().filter(|object| !unless.any_holds_for(&object.body));
        let kept = gather(wanted.map(|object| Ok(self.has_content(&object)?.then_some(object))))?;
        Ok(kept.into_iter().flatten().collect())
    }

    /// Whether the service made it, as it does every setting.
    pub fn is_given(&self, object: &Object) -> bool {
        self.is_builtin(&object.body) || self.resource_type.is_setting() && !self.resource_type.adoption().made_by_hand
    }

    /// The places of the items in this type's list that no type holds.
    pub fn others(&self, parent: &Locator) -> Result<Vec<Locator>, Halt> {
        let own = self.resource_type;
        let ReadForm::Member { list, .. } = &own.read.form else { return Ok(Vec::new()) };
        let Some(listing) = self.listing(list, parent)? else { return Ok(Vec::new()) };
        let alike = catalog::types(own.service, Dialect::Terraform).filter(|other| other.object == own.object);
        let readers: Vec<Reader> = alike.map(|resource_type| Reader { resource_type, ..*self }).collect();
        let others = listing.values().filter(|item| !readers.iter().any(|reader| reader.is_of_type(item)));
        Ok(others.filter_map(|item| Some(parent.clone().with(&own.identity.attribute, &self.id_of(&item)?))).collect())
    }

    pub(super) fn suits_parent(&self, locator: &Locator) -> Result<bool, Halt> {
        let (own, rules) = (self.resource_type, self.resource_type.adoption());
        let id = own.parent.as_ref().and_then(|parent| locator.get(parent));
        // An alias such as `default` stands for the built-in parent, and is always searched.
        let id = id.filter(|id| catalog::looks_like_id(own.service, id));
        let (Some(id), false) = (id, rules.parent_when.0.is_empty() && rules.parent_unless.0.is_empty()) else {
            return Ok(true);
        };
        let Some(resource_type) = own.parent_types().next() else { return Ok(true) };
        let mut attributes: Value = locator.iter().map(|(name, value)| (own.own_name(name), value)).collect();
        attributes[&resource_type.identity.attribute] = id.into();
        let Ok(place) = resource_type.locate(&attributes) else { return Ok(true) };
        let parent = Reader { resource_type, ..*self }.object(&place)?;
        Ok(parent
            .is_some_and(|it| rules.parent_when.holds_for(&it.body) && !rules.parent_unless.any_holds_for(&it.body)))
    }

    /// The parent, with each value of the attributes that a list enumerates.
    fn places(&self, parent: &Locator) -> Result<Vec<Locator>, Halt> {
        let mut places = vec![parent.clone()];
        for (name, values) in &self.resource_type.adoption().over {
            let name = self.resource_type.stored_name(name);
            let field = values.field.as_ref().map_or_else(|| "id".to_owned(), Pattern::to_string);
            let expand = |place: &Locator| {
                let Some(path) = self.path_at(&values.list, place) else { return Ok(Vec::new()) };
                let listing = self.answers.list(Request::list(self.tenant, path, values.envelope.as_deref()))?;
                let items = listing.iter().flat_map(|listing| listing.values());
                Ok(items.filter_map(|item| Some(place.clone().with(name, id_in(&item, &field)?))).collect())
            };
            places = gather(places.iter().map(expand))?.into_iter().flatten().collect();
        }
        Ok(places)
    }

    fn objects_at(&self, place: &Locator) -> Result<Vec<Object>, Halt> {
        if self.resource_type.is_listable() {
            return Ok(self.objects_under(place)?.unwrap_or_default());
        }
        // A stored setting that the tenant lacks is a fault, but a search may well meet one.
        if let ReadForm::Document { get } = &self.resource_type.read.form
            && self.resource_type.locating.is_empty()
            && let Some(path) = self.path_at(get, place)
            && self.answers.document(Request::document(self.tenant, path), None)?.is_none()
        {
            return Ok(Vec::new());
        }
        let Ok(place) = self.resource_type.locate(&place.to_attributes()) else { return Ok(Vec::new()) };
        Ok(self.object(&place)?.into_iter().filter(|object| self.is_of_type(&object.body)).collect())
    }

    fn has_content(&self, object: &Object) -> Result<bool, Halt> {
        let (own, needs) = (self.resource_type, &self.resource_type.adoption().needs);
        if own.is_listable() && needs.is_empty() {
            return Ok(true);
        }
        let counts = |name: &str, attribute: &Attribute| match needs.is_empty() {
            true => !attribute.computed && !attribute.legacy && !own.locating.iter().any(|it| it == name),
            false => needs.contains(&attribute.name),
        };
        let whole = if own.read.list_is_partial { self.object(&object.locator)? } else { Some(object.clone()) };
        let Some(whole) = whole else { return Ok(false) };
        let values = self.project_some(&whole, &whole.locator.to_attributes(), counts)?;
        Ok(own.attributes.iter().any(|(name, it)| values.get(name).is_some_and(|value| !it.is_vacant(value))))
    }

    /// The path of the list that says what an owner owns, if it has one.
    pub fn owner_list(&self, owner: &Owner, parent: &Locator) -> Option<String> {
        self.path_at(owner.list.as_ref()?, parent)
    }

    /// What an owner owns according to the list at `path`. A list that the credentials may not read owns nothing; the
    /// search of its own type reports the refusal.
    pub fn owned_ids(&self, owner: &Owner, path: &str) -> Result<OwnedIds, Halt> {
        let items = |path: &str, envelope| match self.answers.list(Request::list(self.tenant, path, envelope)) {
            Err(Halt::Unreadable(failure)) if failure.kind == FailureKind::Forbidden => Ok(Vec::new()),
            listing => Ok(listing?.map(|listing| listing.values().collect()).unwrap_or_default()),
        };
        let owned_by = |item: &Value| {
            let mut ids = Vec::new();
            if let Some(members) = &owner.members {
                let path = members.fill(|name| scalar_text(&item[name]).map(encode_step).ok_or(()));
                let members = path.map_or(Ok(Vec::new()), |path| items(&path, None))?;
                members.iter().for_each(|member| collect_texts(&member["id"], &mut ids));
            } else if let Some(pattern) = &owner.ids {
                pattern.select(item).iter().for_each(|found| collect_texts(found, &mut ids));
            } else {
                collect_texts(&item["id"], &mut ids);
            }
            Ok(ids)
        };
        let sources = items(path, owner.envelope.as_deref())?;
        let owned = gather(sources.iter().filter(|item| owner.when.holds_for(item)).map(|item| owned_by(item)))?;
        Ok(owned.into_iter().flatten().collect())
    }

    /// `listed` is what [`Self::owned_ids`] gave, for an owner with a list.
    pub fn is_owned_by(&self, owner: &Owner, listed: Option<&OwnedIds>, object: &Object) -> bool {
        match listed {
            Some(ids) => object.locator.get(&self.resource_type.identity.attribute).is_some_and(|id| ids.contains(id)),
            None => owner.list.is_none() && owner.when.holds_for(&object.body),
        }
    }

    fn path_at(&self, template: &Template, place: &Locator) -> Option<String> {
        template.fill(|name| place.get(self.resource_type.stored_name(name)).map(encode_step).ok_or(())).ok()
    }
}
