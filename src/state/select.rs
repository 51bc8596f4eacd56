//! Finds the resources that an operator means by an address, a glob, a whole resource, a module or a component.

use indexmap::IndexMap;
use wildmatch::WildMatchPattern;

use super::{EditError, Resource, State};
use crate::value::text;

/// Only `*` is special. The matcher needs a single-character wildcard too, so it gets one that nobody can type.
type Glob = WildMatchPattern<'*', '\0'>;

/// The result of [`State::select`].
#[derive(Debug)]
pub struct Selection<'s> {
    /// In the file's order, and never empty. Data sources and Pulumi's components are included.
    pub resources: Vec<&'s Resource>,
    /// The pattern was the address of one resource, and stands for nothing else.
    pub is_exact: bool,
}

impl State {
    /// The resource at an address as someone typed it, which may escape its keys differently from the tool.
    pub fn lookup(&self, typed: &str) -> Option<&Resource> {
        self.get(typed).or_else(|| self.get(&self.spell(typed).ok()?))
    }

    /// Like [`State::lookup`], but a miss is an error that suggests a similar address. That takes a scan of the state.
    pub fn find(&self, typed: &str) -> Result<&Resource, EditError> {
        self.lookup(typed).ok_or_else(|| no_match(typed, self.nearest_address(typed)))
    }

    /// The resources that a pattern stands for. An exact address wins over a glob, even if its key holds a `*`.
    ///
    /// A Pulumi component stands for itself and all its descendants.
    pub fn select(&self, pattern: &str) -> Result<Selection<'_>, EditError> {
        let mut resources = self.format().members(self, pattern);
        if resources.is_empty() {
            if let Some(resource) = self.lookup(pattern) {
                return Ok(Selection { resources: vec![resource], is_exact: true });
            }
            if let Some((prefix, _)) = pattern.split_once('*') {
                let glob = Glob::new(pattern);
                resources = self.with_prefix(prefix).filter(|resource| glob.matches(&resource.address)).collect();
            }
        }
        if resources.is_empty() {
            return Err(no_match(pattern, self.nearest_address(pattern).or_else(|| self.nearest_by_prefix(pattern))));
        }
        resources.sort_by_key(|resource| resource.place);
        Ok(Selection { resources, is_exact: false })
    }

    fn nearest_address(&self, typed: &str) -> Option<&str> {
        text::nearest(typed, self.resources().map(|resource| resource.address.as_str()))
    }

    /// For a mistyped glob or module: the first address that starts with something like it.
    fn nearest_by_prefix(&self, pattern: &str) -> Option<&str> {
        let typed = pattern.split('*').next().filter(|prefix| !prefix.is_empty())?;
        let mut first_with_prefix: IndexMap<&str, &str> = IndexMap::new();
        for resource in self.resources() {
            let address = resource.address.as_str();
            first_with_prefix.entry(&address[..address.floor_char_boundary(typed.len())]).or_insert(address);
        }
        if let Some(address) = first_with_prefix.get(typed) {
            return Some(address);
        }
        first_with_prefix.get(text::nearest(typed, first_with_prefix.keys().copied())?).copied()
    }
}

fn no_match(typed: &str, nearest: Option<&str>) -> EditError {
    EditError::NoSuchAddress { address: typed.to_owned(), nearest: nearest.map(str::to_owned) }
}
