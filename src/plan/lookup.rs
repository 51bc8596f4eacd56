//! Finds live objects by the natural key of planned values, for a create or a deferred data source.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::ResourceChange;
use crate::catalog::{Locator, Object, Reader, ResourceType};
use crate::tenant::{Halt, Tenant, gather};
use crate::value::{Path, Value, collect_texts, is_empty, scalar_text};

/// Objects by the position of a natural key and its text.
type Index = HashMap<(usize, Vec<String>), Vec<Object>>;

/// The objects of one type under one parent.
type Family = (Tenant, &'static str, Locator);

/// Each list is indexed once, however many changes ask about it.
#[derive(Default)]
pub(super) struct Lookup(RefCell<HashMap<Family, Rc<Index>>>);

impl Lookup {
    /// The objects that share the first natural key which the plan gives in full and which any object has.
    pub fn matching(&self, reader: &Reader, change: &ResourceChange) -> Result<Vec<Object>, Halt> {
        let known = reader.resource_type;
        let parent = known.locate_siblings(&change.after).ok().filter(|_| known.is_listable());
        let Some(parent) = parent else { return Ok(Vec::new()) };
        let is_given = |key: &[Path]| key.iter().all(|path| change.unknown_around(path).next().is_none());
        for (position, key) in known.keys.iter().enumerate().filter(|(_, key)| is_given(key)) {
            let Some(text) = key_text(known, key, &change.after) else { continue };
            if let Some(found) = self.index(reader, &parent)?.get(&(position, text)) {
                return Ok(found.clone());
            }
        }
        // Where the configuration chooses the ID, that is a key too.
        let chosen = known.locate(&change.after).ok().map(|locator| reader.object(&locator)).transpose()?;
        Ok(chosen.flatten().into_iter().filter(|object| reader.is_of_type(&object.body)).collect())
    }

    fn index(&self, reader: &Reader, parent: &Locator) -> Result<Rc<Index>, Halt> {
        let known = reader.resource_type;
        let family = (reader.tenant.clone(), known.name.as_str(), parent.clone());
        if let Some(index) = self.0.borrow().get(&family) {
            return Ok(Rc::clone(index));
        }
        let objects = reader.objects_under(parent)?.unwrap_or_default();
        let mut index = Index::new();
        for (object, names) in objects.iter().zip(gather(objects.iter().map(|object| reader.project_names(object)))?) {
            for (position, key) in known.keys.iter().enumerate() {
                let texts = key_text(known, key, &names).into_iter();
                texts.for_each(|text| index.entry((position, text)).or_default().push(object.clone()));
            }
        }
        Ok(Rc::clone(self.0.borrow_mut().entry(family).or_insert(Rc::new(index))))
    }
}

/// `None` where the key says nothing.
fn key_text(known: &ResourceType, key: &[Path], values: &Value) -> Option<Vec<String>> {
    let part = |path: &Path| {
        let default = known.attributes.at(path).and_then(|attribute| attribute.default.clone());
        let value = path.get(values).map(|value| value.into_owned()).filter(|value| !is_empty(value));
        let (value, mut texts) = (value.or(default).unwrap_or_default(), Vec::new());
        match scalar_text(&value) {
            Some(text) => texts.push(text.to_owned()),
            None => collect_texts(&value, &mut texts),
        }
        texts.sort();
        texts.join("\n").to_lowercase()
    };
    Some(key.iter().map(part).collect::<Vec<_>>()).filter(|parts| parts.iter().any(|part| !part.is_empty()))
}
