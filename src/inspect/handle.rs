//! How a front points at something without reading it back from what it shows.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Index, IndexMut};

use crate::catalog::{Locator, ObjectKey, ResourceType};
use crate::state::Address;
use crate::tenant::Tenant;

/// One of the open projects, by the order in which they were opened.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
pub struct ProjectId(usize);

/// An address in one of the open projects.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Target {
    pub project: ProjectId,
    pub address: Address,
}

/// An object in a tenant. Its IDs are not masked, so it cannot be printed.
#[derive(Clone)]
pub struct LiveObject {
    pub resource_type: &'static ResourceType,
    pub tenant: Tenant,
    pub(crate) locator: Locator,
}

/// What a finding is about.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Handle {
    Managed(Target),
    Unmanaged(LiveObject),
}

impl ProjectId {
    pub const FIRST: Self = Self(0);

    /// Pairs each item of a list that has one for every project with that project.
    pub fn each<T>(items: &[T]) -> impl DoubleEndedIterator<Item = (Self, &T)> {
        items.iter().enumerate().map(|(at, item)| (Self(at), item))
    }

    pub fn within<T>(self, items: &[T]) -> Option<&T> {
        items.get(self.0)
    }
}

impl<T> Index<ProjectId> for [T] {
    type Output = T;

    fn index(&self, project: ProjectId) -> &T {
        &self[project.0]
    }
}

impl<T> Index<ProjectId> for Vec<T> {
    type Output = T;

    fn index(&self, project: ProjectId) -> &T {
        &self[project.0]
    }
}

impl<T> IndexMut<ProjectId> for Vec<T> {
    fn index_mut(&mut self, project: ProjectId) -> &mut T {
        &mut self[project.0]
    }
}

impl LiveObject {
    pub fn object_key(&self) -> ObjectKey {
        self.resource_type.key_of(&self.tenant, &self.locator)
    }

    fn key(&self) -> (&str, &Tenant, &Locator) {
        (&self.resource_type.name, &self.tenant, &self.locator)
    }
}

impl PartialEq for LiveObject {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for LiveObject {}

impl Hash for LiveObject {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.key().hash(hasher);
    }
}

impl fmt::Debug for LiveObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LiveObject({} in {})", self.resource_type.name, self.tenant)
    }
}
