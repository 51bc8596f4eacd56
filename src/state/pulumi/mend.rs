//! Fixes the broken integrity rules that can be fixed without changing what an update would do.

use serde::Deserialize;
use serde_json::json;

use super::editor::{StackEditor, member_or};
use super::entry::retain_dependencies;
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
        let remaining = self.remaining();
        for at in &remaining {
            self.drop_dangling_links(*at)?;
        }
        let entries: Vec<StackEntry> = remaining.iter().map(|at| self.entries[*at].clone()).collect();
        let order: Vec<usize> = integrity::dependency_order(&entries).into_iter().map(|at| remaining[at]).collect();
        let sorted = self.rearrange(&order)?;
        Ok(self.reset(sorted)?)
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
