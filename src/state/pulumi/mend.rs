//! Fixes the broken integrity rules that can be fixed without changing what an update would do.

use serde::Deserialize;
use serde_json::json;

use super::editor::{StackEditor, member_or};
use super::entry::retain_dependencies;
use super::providers::Heirs;
use super::{StackEntry, integrity};
use crate::state::EditError;
use crate::value::splice::ShapeError;

impl StackEditor<'_, '_> {
    pub(super) fn mend(&mut self) -> Result<(), EditError> {
        let magic = integrity::magic(&self.stack.cli_version);
        if self.stack.magic != magic {
            member_or(self.deployment, "manifest", &json!({}))?.open()?.set("magic", &magic.into())?;
        }
        self.require_no_dependents()?;
        let remaining = self.without_copies()?;
        self.replace_lost_providers(&remaining)?;
        for at in &remaining {
            self.drop_dangling_links(*at)?;
        }
        let entries: Vec<StackEntry> = remaining.iter().map(|at| self.entries[*at].clone()).collect();
        let order: Vec<usize> = integrity::dependency_order(&entries).into_iter().map(|at| remaining[at]).collect();
        let sorted = self.rearrange(&order)?;
        Ok(self.reset(sorted)?)
    }

    /// The remaining positions. An earlier edit of the batch may have changed a copy, so they are compared afresh.
    fn without_copies(&mut self) -> Result<Vec<usize>, ShapeError> {
        let mut remaining = self.remaining();
        let (entries, deployment) = (remaining.iter().map(|at| (*at, &self.entries[*at])), &mut *self.deployment);
        let copies = integrity::copies(entries, |at| deployment.member("resources")?.element(at)?.value())?;
        remaining.retain(|at| !copies.contains(at));
        Ok(remaining)
    }

    fn replace_lost_providers(&mut self, remaining: &[usize]) -> Result<(), ShapeError> {
        let heirs = Heirs::of(remaining.iter().map(|at| &self.entries[*at]));
        for at in remaining {
            if let Some(heir) = heirs.of_lost_provider(&self.entries[*at]) {
                self.node(*at)?.open()?.set("provider", &heir.into())?;
                heir.clone_into(&mut self.entries[*at].provider);
            }
        }
        Ok(())
    }

    fn drop_dangling_links(&mut self, at: usize) -> Result<(), ShapeError> {
        let entry = &self.entries[at];
        let is_present = |urn: &str| self.by_urn.contains_key(urn);
        let loses_parent = !entry.parent.is_empty() && !is_present(&entry.parent) && integrity::can_lose_parent(entry);
        if !loses_parent && entry.all_dependencies().all(is_present) {
            return Ok(());
        }
        let node = self.deployment.member("resources")?.element(at)?;
        let mut json = node.value()?;
        retain_dependencies(&mut json, |urn| urn.as_str().is_some_and(is_present));
        node.assign(&json)?;
        if loses_parent {
            node.open()?.remove("parent");
        }
        let holds_references = entry.holds_references;
        self.entries[at] = StackEntry { holds_references, ..StackEntry::deserialize(node.value()?)? };
        Ok(())
    }
}
