//! Fills the list: from the states, the findings, the search, the stack's issues and the plan.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Entry, Key, List, Origin};
use crate::inspect::{Finding, Status};
use crate::repair::{Operation, PreviewKind};
use crate::session::{ExplainedPlan, Session, StackIssue, Target};
use crate::state::Dialect;
use crate::state::terraform::TerraformAddress;

impl List {
    /// Takes the addresses of a new session. Old findings stay until they are checked again, unless `is_fresh`.
    pub(super) fn restock(&mut self, session: &Session, is_fresh: bool) {
        let (mut old, staged) = (std::mem::take(&mut self.entries), staged_targets(session));
        for (project, state) in session.states().iter().enumerate() {
            for resource in state.managed() {
                let target = Target { project, address: resource.address.to_string() };
                let is_staged = staged.contains(&target);
                let key = Key::Address(target);
                let kept = old.swap_remove(&key).filter(|entry| !is_fresh && entry.is_stored());
                let mut entry = kept.unwrap_or_else(|| {
                    let finding =
                        Finding { state: project, ..Finding::of(resource, state.dialect(), Status::Unsupported) };
                    Entry::new(finding, Origin::Unread)
                });
                if (is_staged || entry.is_staged) && entry.origin == Origin::ReadByProvider {
                    entry.origin = Origin::Read;
                }
                entry.is_staged = is_staged;
                entry.rerank();
                self.entries.insert(key, entry);
            }
        }
        self.staged = staged;
        self.entries.extend(old.into_iter().filter(|(_, entry)| !is_fresh && entry.is_unmanaged()));
        self.changed();
    }

    pub(super) fn record(&mut self, finding: Finding, is_by_provider: bool) {
        let origin = match finding.address {
            None => Origin::Unmanaged(self.search_number),
            Some(_) if is_by_provider => Origin::ReadByProvider,
            Some(_) => Origin::Read,
        };
        let key = Key::of(&finding);
        match self.entries.get_mut(&key) {
            Some(entry) if entry.origin == Origin::ReadByProvider && finding.status == Status::Unsupported => {}
            Some(entry) => {
                (entry.finding, entry.origin) = (Arc::new(finding), origin);
                entry.index();
            }
            None if finding.address.is_none() => drop(self.entries.insert(key, Entry::new(finding, origin))),
            None => {}
        }
        self.is_arranged = false;
    }

    pub(super) fn begin_search(&mut self) {
        self.search_number += 1;
    }

    /// Drops the unmanaged objects that the search did not find again.
    pub(super) fn end_search(&mut self) {
        self.entries.retain(|_, entry| !entry.is_unmanaged() || entry.origin == Origin::Unmanaged(self.search_number));
        self.changed();
    }

    pub(super) fn set_issues(&mut self, issues: &[StackIssue]) {
        self.entries.retain(|key, _| !matches!(key, Key::Issue(_)));
        for (number, issue) in issues.iter().enumerate() {
            let address = Some(issue.urn.clone().unwrap_or_else(|| "the stack".to_owned()));
            let finding = Finding {
                state: issue.project,
                address,
                ..Finding::new(Dialect::Pulumi, "stack", Status::Unsupported)
            };
            let origin = Origin::Issue { text: issue.text.clone(), mend: issue.operation.clone().map(Box::new) };
            self.entries.insert(Key::Issue(number), Entry::new(finding, origin));
        }
        self.changed();
    }

    pub(super) fn set_plan(&mut self, plan: &ExplainedPlan) {
        self.entries.retain(|_, entry| entry.origin != Origin::Planned);
        self.entries.values_mut().for_each(|entry| entry.planned = None);
        // What is planned for the current object comes last, and so wins over a deposed one.
        let changes = &plan.explanation.changes;
        for change in
            changes.iter().filter(|it| it.deposed.is_some()).chain(changes.iter().filter(|it| it.deposed.is_none()))
        {
            let target = Target { project: plan.project, address: change.address.clone() };
            let (is_staged, key) = (self.staged.contains(&target), Key::Address(target));
            let entry = self.entries.entry(key).or_insert_with(|| {
                let type_name = change.address.parse().map(|it: TerraformAddress| it.type_name).unwrap_or_default();
                let unread = Finding::new(Dialect::Terraform, &type_name, Status::Unsupported);
                Entry::new(
                    Finding { state: plan.project, address: Some(change.address.clone()), ..unread },
                    Origin::Planned,
                )
            });
            (entry.planned, entry.is_staged) = (Some(Arc::new(change.clone())), is_staged);
        }
        self.entries.values_mut().for_each(Entry::rerank);
        self.changed();
    }

    /// Entries have moved or gone, so no position may be used until the rows are arranged again.
    fn changed(&mut self) {
        self.marks.retain(|key| self.entries.contains_key(key));
        (self.rows, self.groups, self.is_arranged) = (Vec::new(), Vec::new(), false);
    }
}

/// The resources that the staged repairs are about.
pub(super) fn staged_targets(session: &Session) -> HashSet<Target> {
    let mut targets = HashSet::new();
    for stage in session.staged() {
        let named = stage.request.operations.iter().filter_map(|operation| match operation {
            Operation::Configure { address, .. } => Some(address.as_str()),
            Operation::Ignore { rule, .. } => Some(rule.address.as_str()),
            other => other.address(),
        });
        let edited = stage.repairs.iter().flat_map(|staged| &staged.previews).map(|preview| match &preview.kind {
            PreviewKind::MovedTo(address) => address.as_str(),
            _ => &preview.subject,
        });
        targets
            .extend(named.chain(edited).map(|address| Target { project: stage.project, address: address.to_owned() }));
    }
    targets
}
