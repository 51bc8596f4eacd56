//! What the catalog knows about updating an attribute.

use super::{Attribute, Attributes};
use crate::value::{Path, Value, is_unset};

impl Attribute {
    /// The switch that makes the provider leave this attribute alone.
    pub fn skip_if(&self) -> Option<&str> {
        self.skip_if.as_deref()
    }

    /// Whether the service adds `member` to a set that has these members.
    pub fn is_implied(&self, member: &Value, members: &[Value]) -> bool {
        let mut causes = self.implies.iter().filter(|(_, implied)| implied.iter().any(|it| member == it));
        causes.any(|(cause, _)| members.iter().any(|it| it == cause))
    }
}

impl Attributes {
    /// The attributes that describe a path and each path above it, outermost first.
    pub fn along<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a Attribute> {
        (1..=path.steps().len()).map_while(|depth| self.at(&path.steps()[..depth].iter().cloned().collect()))
    }

    /// The lists that a resource with these values sends whole, although another type manages their members singly.
    pub fn owned_lists<'a>(&'a self, values: &'a Value) -> impl Iterator<Item = (&'a String, &'a Attribute)> {
        let is_set = |name: &String| !is_unset(&values[name]);
        self.iter().filter(move |(name, list)| {
            list.covers.is_some()
                && values[name].is_array()
                && !list.skip_if.iter().any(is_set)
                && list.only_if.iter().all(is_set)
        })
    }
}
