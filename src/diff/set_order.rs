//! Lists that an older provider stores as sets, in an order of Terraform's own.

use super::{ChangeKind, Comparison, Effect, Reason};
use crate::catalog::Attributes;
use crate::catalog::pulumi::Release;

impl Comparison {
    /// Turns a new order into noise where the release that wrote the left side keeps no order.
    pub fn excuse_set_order(&mut self, attributes: &Attributes, release: Release) {
        for change in self.changes.iter_mut().filter(|change| matches!(change.effect, Effect::Reorder(_))) {
            let releases = attributes.at(&change.path).and_then(|attribute| attribute.set_in.as_ref());
            if releases.is_some_and(|releases| releases.contains(release)) {
                (change.kind, change.effect, change.reason) = (ChangeKind::Noise, Effect::Keep, Some(Reason::SetOrder));
            }
        }
    }
}
