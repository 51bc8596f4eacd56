//! Everything that can be listed, gathered from the states, the tenant, the code and the plan.

mod indexes;
mod item;
mod search_index;
mod search_text;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
pub use item::{Category, Item, ItemKey, MAX_REMEDIES, Source, short_address};

use self::indexes::Indexes;
pub use self::indexes::Traits;
use super::jobs::SessionView;
use crate::diff::{Change, IgnoreRule};
use crate::inspect::{CodeFinding, Finding, Handle, LiveObject, ProjectId, Status, Target, WrongTenant};
use crate::live::AuditEvent;
use crate::repair::StateIssue;
use crate::session::ExplainedPlan;
use crate::state::{Address, Dialect};

#[derive(Default)]
pub struct Items {
    /// As of the last [`Items::recount`].
    pub counts: Counts,
    pub wrong_tenants: Vec<WrongTenant>,
    /// The blocks that could not be evaluated. They are not findings, so they are not items.
    pub unknown_code: Vec<CodeFinding>,
    all: IndexMap<ItemKey, Item>,
    staged: HashSet<Target>,
    /// Kept across reloads, unlike the items.
    reverted: HashSet<Target>,
    /// The latest event of the tenant's log that fits each finding.
    last_changes: HashMap<Handle, AuditEvent>,
    asked_of_log: HashSet<Handle>,
    search_number: usize,
    revision: u64,
    counted_revision: u64,
    indexes: Indexes,
}

#[derive(Default)]
pub struct Counts {
    pub stored: usize,
    pub unread: usize,
    pub read: usize,
    pub unreadable: usize,
    pub attention: usize,
    pub reverted: usize,
}

impl Items {
    pub fn new(session: &SessionView) -> Self {
        let mut items = Self::default();
        items.load(session, false);
        items
    }

    pub fn all(&self) -> &IndexMap<ItemKey, Item> {
        &self.all
    }

    pub fn at(&self, position: usize) -> Option<&Item> {
        self.all.get_index(position).map(|(_, item)| item)
    }

    pub fn last_change(&self, item: &Item) -> Option<&AuditEvent> {
        self.last_changes.get(&item.finding.handle)
    }

    /// The changes in the tenant that the log has not been asked about. From now on they count as asked.
    pub fn take_unasked(&mut self) -> Vec<Arc<Finding>> {
        let findings = self.all.values().filter(|item| item.is_checked()).map(|item| &item.finding);
        let changed =
            findings.filter(|it| it.needs_repair() && it.status != Status::InSync || it.is_unheld_admin_role());
        changed.filter(|finding| self.asked_of_log.insert(finding.handle.clone())).cloned().collect()
    }

    pub fn add_last_changes(&mut self, events: Vec<(Handle, AuditEvent)>) {
        self.last_changes.extend(events);
    }

    /// What is marked for the next apply to put back, project by project. A doubt about the tenant suspends the marks.
    pub fn reverts(&self) -> Vec<&Item> {
        let is_due = |item: &&Item| item.is_reverted && self.wrong_tenants.is_empty();
        let mut marked: Vec<&Item> = self.all.values().filter(is_due).collect();
        marked.sort_by_key(|item| item.finding.project());
        marked
    }

    pub fn set_reverted(&mut self, targets: Vec<Target>, is_reverted: bool) {
        for target in targets {
            if let Some(item) = self.all.get_mut(&ItemKey::at(target.clone())) {
                item.is_reverted = is_reverted;
            }
            if is_reverted {
                self.reverted.insert(target)
            } else {
                self.reverted.remove(&target)
            };
        }
        self.revise();
    }

    /// Rises with every change. Positions in [`Items::all`] are only valid within one revision.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    fn revise(&mut self) {
        self.revision += 1;
        self.indexes = Indexes::default();
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.all.values().filter(|item| item.is_checked()).map(|item| &*item.finding)
    }

    pub fn code_findings(&self) -> impl Iterator<Item = &CodeFinding> {
        self.all.values().flat_map(|item| &item.code).chain(&self.unknown_code)
    }

    /// Where the code declares each live object that the state lacks.
    pub fn declared_targets(&self) -> HashMap<&LiveObject, &Target> {
        self.all.values().filter_map(|item| item.declared_match().zip(item.finding.target())).collect()
    }

    /// The differences in a project that a rule covers.
    pub fn covered_by<'i>(&'i self, project: ProjectId, rule: &IgnoreRule) -> Vec<(&'i Finding, &'i Change)> {
        let mut covered = Vec::new();
        for finding in self.findings().filter(|it| it.project() == Some(project) && !it.changes.is_empty()) {
            if finding.address().is_some_and(|address| rule.covers_address(address)) {
                let changes = finding.changes.iter().filter(|change| rule.path.covers(&change.path));
                covered.extend(changes.map(|change| (finding, change)));
            }
        }
        covered
    }

    /// Lists the resources of a new session. Findings that are kept stay until they are checked again.
    pub fn load(&mut self, session: &SessionView, keeps_findings: bool) {
        let mut old = std::mem::take(&mut self.all);
        if !keeps_findings {
            old.clear();
            self.last_changes.clear();
            self.asked_of_log.clear();
        }
        self.staged = session.staged_targets();
        for (target, placeholder) in session.resources() {
            let is_staged = self.staged.contains(&target);
            let key = ItemKey::at(target);
            let kept = old.swap_remove(&key).filter(Item::is_stored);
            let mut item = kept.unwrap_or_else(|| Item::new(placeholder(), Source::Unread));
            // The provider read the resource as it was before the repair, so the next check may replace that.
            if (is_staged || item.is_staged) && item.source == Source::ComparedByProvider {
                item.source = Source::Compared;
            }
            if item.is_staged != is_staged {
                item.code.clear();
            }
            item.is_staged = is_staged;
            item.update_rank();
            self.all.insert(key, item);
        }
        // Removing has shuffled them, so they are put back in order.
        old.retain(|_, item| item.is_unmanaged() || item.is_only_declared());
        old.sort_by(|_, one, _, other| one.finding.target().cmp(&other.finding.target()));
        self.all.extend(old);
        self.revise();
    }

    pub fn record(&mut self, findings: Vec<Finding>) {
        self.record_as(findings, Source::Compared);
    }

    pub fn record_from_provider(&mut self, findings: Vec<Finding>) {
        self.record_as(findings, Source::ComparedByProvider);
    }

    fn record_as(&mut self, findings: Vec<Finding>, source_if_stored: Source) {
        for finding in findings {
            let is_unmanaged = finding.address().is_none();
            let source = if is_unmanaged { Source::Unmanaged(self.search_number) } else { source_if_stored };
            let key = ItemKey::of(&finding);
            match self.all.get_mut(&key) {
                Some(item) if item.source == Source::ComparedByProvider && finding.status == Status::Unsupported => {}
                Some(item) => item.set_finding(finding, source),
                None if is_unmanaged => drop(self.all.insert(key, Item::new(finding, source))),
                None => {}
            }
        }
        self.revise();
    }

    pub fn begin_search(&mut self) {
        self.search_number += 1;
    }

    /// Drops the unmanaged objects that the search did not find again.
    pub fn end_search(&mut self) {
        self.all.retain(|_, item| !item.is_unmanaged() || item.source == Source::Unmanaged(self.search_number));
        self.revise();
    }

    pub fn set_state_issues<'i>(&mut self, issues: impl Iterator<Item = &'i StateIssue>) {
        self.all.retain(|key, _| !matches!(key, ItemKey::StateIssue(_)));
        for (number, issue) in issues.enumerate() {
            let target =
                Target { project: issue.project, address: issue.address.clone().unwrap_or_else(|| "the state".into()) };
            let mut item = Item::new(Finding::placeholder(target, Dialect::Pulumi, "state", false), Source::StateIssue);
            item.state_issue = Some(Arc::new(issue.clone()));
            self.all.insert(ItemKey::StateIssue(number), item);
        }
        self.revise();
    }

    pub fn set_plan(&mut self, plan: &ExplainedPlan) {
        for item in self.all.values_mut() {
            item.planned = None;
        }
        // Deposed objects go first, so that the change to the current object replaces theirs.
        let (deposed, current): (Vec<_>, Vec<_>) = plan.explanation.changes.iter().partition(|it| it.deposed.is_some());
        for change in deposed.into_iter().chain(current) {
            let target = Target { project: plan.project, address: Address::from(change.address.as_str()) };
            self.item_at(target).planned = Some(Arc::new(change.clone()));
        }
        self.tidy();
    }

    pub fn set_code_findings(&mut self, findings: Vec<CodeFinding>) {
        self.unknown_code.clear();
        for item in self.all.values_mut() {
            item.code.clear();
        }
        for finding in findings {
            match finding.target() {
                Some(target) if finding.is_finding() => self.item_at(target).code.push(finding),
                _ => self.unknown_code.push(finding),
            }
        }
        self.tidy();
    }

    /// Adds an item if the state does not have the address.
    fn item_at(&mut self, target: Target) -> &mut Item {
        let is_staged = self.staged.contains(&target);
        let item = self.all.entry(ItemKey::at(target.clone())).or_insert_with(|| {
            let type_name = target.address.terraform().map(|it| it.type_name.clone()).unwrap_or_default();
            Item::new(Finding::placeholder(target, Dialect::Terraform, &type_name, false), Source::NotInState)
        });
        item.is_staged = is_staged;
        item
    }

    /// Drops the addresses that neither a state, the code nor the plan has any longer, and ranks the rest again.
    fn tidy(&mut self) {
        self.all.retain(|_, item| item.source != Source::NotInState || item.planned.is_some() || !item.code.is_empty());
        self.all.values_mut().for_each(Item::update_rank);
        self.revise();
    }

    /// Runs once a frame rather than once a finding, since it visits every item.
    pub fn recount(&mut self) {
        if std::mem::replace(&mut self.counted_revision, self.revision) == self.revision {
            return;
        }
        let mut counts = Counts::default();
        for item in self.all.values_mut() {
            // A mark lapses once there is nothing left to revert, as after the apply.
            let is_marked =
                !self.reverted.is_empty() && item.finding.target().is_some_and(|it| self.reverted.contains(it));
            item.is_reverted = is_marked && item.why_no_revert().is_none();
            counts.reverted += usize::from(item.is_reverted);
            counts.attention += usize::from(item.needs_attention());
            if !item.is_stored() {
                continue;
            }
            counts.stored += 1;
            match item.finding.status {
                _ if item.source == Source::Unread => counts.unread += 1,
                Status::Unreadable => counts.unreadable += 1,
                Status::Unsupported => {}
                _ => counts.read += 1,
            }
        }
        (self.counts, self.indexes) = (counts, Indexes::default());
        self.wrong_tenants = WrongTenant::among(self.findings());
    }
}
