//! One item of the list: a resource, an unmanaged object, an address that only the code or the plan has, or a flaw
//! of a state.

use std::sync::Arc;

use ratatui::style::Style;

use super::search_text::SearchText;
use crate::diff::ChangeKind;
use crate::inspect::{CodeFinding, CodeKind, Finding, Handle, LiveObject, ProjectId, Status, Target};
use crate::plan::{Action as PlannedAction, Explained, Remedy};
use crate::repair::StateIssue;
use crate::session::Request;
use crate::state::pulumi::Urn;
use crate::tenant::FailureKind;
use crate::triage;
use crate::tui::text::{BAD, CAUTION, FAINT, NEW, PLAIN};

/// Only the digits 1 to 9 stage a remedy.
pub const MAX_REMEDIES: usize = 9;
/// The status of a flaw that stops the state's own tool.
const BROKEN: &str = "broken";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum ItemKey {
    Finding(Handle),
    StateIssue(usize),
}

/// Where an item and its finding come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// It is in a state, and has not been compared yet.
    Unread,
    Compared,
    ComparedByProvider,
    /// Found by the search with this number.
    Unmanaged(usize),
    /// Only the code or the plan has it.
    NotInState,
    StateIssue,
}

/// The groups of the list when it is grouped by status, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    Attention,
    Unreadable,
    Unread,
    InSync,
    OneOff,
    Unsupported,
    Unmanaged,
    Exempt,
    BuiltIn,
}

/// The sort key of an item, worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub category: Category,
    /// False for what guards access, and for a broken state.
    pub is_routine: bool,
    pub within_category: u8,
}

#[derive(Clone)]
pub struct Item {
    pub finding: Arc<Finding>,
    pub source: Source,
    pub planned: Option<Arc<Explained>>,
    /// Several `Differs`, or one finding of another kind.
    pub code: Vec<CodeFinding>,
    pub state_issue: Option<Arc<StateIssue>>,
    pub is_staged: bool,
    pub rank: Rank,
    /// The operator wants the next apply to put it back.
    pub is_reverted: bool,
    /// Only the provider sees some of its drift.
    pub needs_provider: bool,
    pub search: SearchText,
    // These decide its place in the list, and stay as they are while a repair of it is staged.
    pub as_listed: Arc<Finding>,
    pub is_security: bool,
    pub cause: Option<Target>,
    pub likeness: Option<String>,
}

/// Leaves out the start of a URN, which is the same throughout a stack.
pub fn short_address(address: &str) -> String {
    Urn::parse(address).map_or_else(|_| address.to_owned(), |urn| format!("{}::{}", urn.type_token(), urn.name))
}

fn is_destructive(planned: &Explained) -> bool {
    matches!(planned.action, PlannedAction::Replace | PlannedAction::Delete)
}

impl ItemKey {
    pub fn of(finding: &Finding) -> Self {
        Self::Finding(finding.handle.clone())
    }

    pub fn at(target: Target) -> Self {
        Self::Finding(Handle::Managed(target))
    }
}

impl Category {
    pub fn needs_attention(self) -> bool {
        self == Self::Attention
    }
}

impl Item {
    pub(super) fn new(finding: Finding, source: Source) -> Self {
        let finding = Arc::new(finding);
        let mut item = Self {
            search: SearchText::of(&finding),
            as_listed: Arc::clone(&finding),
            finding,
            source,
            planned: None,
            code: Vec::new(),
            state_issue: None,
            is_staged: false,
            rank: Rank { category: Category::Unread, is_routine: true, within_category: 0 },
            is_reverted: false,
            needs_provider: false,
            is_security: false,
            cause: None,
            likeness: None,
        };
        item.update_rank();
        item
    }

    pub(super) fn set_finding(&mut self, finding: Finding, source: Source) {
        let sees_more = finding.count(ChangeKind::Drift) > self.finding.count(ChangeKind::Drift);
        self.needs_provider = source == Source::ComparedByProvider && (sees_more || self.needs_provider);
        self.search = SearchText::of(&finding);
        (self.finding, self.source) = (Arc::new(finding), source);
        self.update_rank();
    }

    pub(super) fn update_rank(&mut self) {
        self.search.set_changes(&self.finding, &self.code, self.planned.as_deref());
        // A staged item keeps its place, so that it stays under the cursor.
        if self.is_staged && self.rank.category == Category::Attention {
            return;
        }
        let finding = &self.finding;
        let is_plan_harmful = self.planned.as_deref().is_some_and(|it| is_destructive(it) || !it.warnings.is_empty());
        let (category, within_category) = match finding.status {
            _ if self.source == Source::StateIssue => (Category::Attention, 0),
            Status::IdChanged => (Category::Attention, 1),
            _ if self.declared_match().is_some() => (Category::Attention, 1),
            Status::Missing => (Category::Attention, 2),
            _ if finding.tainted => (Category::Attention, 3),
            _ if is_plan_harmful || self.is_undeclared() => (Category::Attention, 4),
            Status::Drifted => (Category::Attention, 5),
            _ if finding.is_unheld_admin_role() => (Category::Attention, 5),
            _ if self.planned.is_some() || !self.code.is_empty() => (Category::Attention, 6),
            _ if !finding.warnings.is_empty() && !self.is_unmanaged() => (Category::Attention, 7),
            _ if self.is_staged => (Category::Attention, 8),
            _ if self.source == Source::Unread => (Category::Unread, 0),
            Status::Unreadable => (Category::Unreadable, 0),
            Status::Unsupported if finding.is_one_off() => (Category::OneOff, 0),
            Status::Unsupported => (Category::Unsupported, 0),
            Status::Unmanaged if finding.why_exempt.is_some() => (Category::Exempt, 0),
            Status::Unmanaged if finding.builtin => (Category::BuiltIn, 0),
            Status::Unmanaged => (Category::Unmanaged, 0),
            Status::InSync => (Category::InSync, u8::from(finding.changes.is_empty())),
        };
        self.is_security = finding.is_security() || self.code.iter().any(|code| code.is_security());
        let is_routine = !self.is_security && self.source != Source::StateIssue;
        self.rank = Rank { category, is_routine, within_category };
        self.as_listed = Arc::clone(finding);
        // No fold may hide that an apply would destroy it.
        let has_more_news = self.is_undeclared() || self.planned.as_deref().is_some_and(is_destructive);
        self.cause = finding.follows_from.clone().filter(|_| !self.is_undeclared());
        self.likeness = if has_more_news { None } else { triage::likeness(finding).or_else(|| self.other_likeness()) };
    }

    /// For what only the code, the plan or a staged repair has to say.
    fn other_likeness(&self) -> Option<String> {
        let is_folded = self.needs_attention() && self.rank.is_routine && self.finding.warnings.is_empty();
        let is_folded = is_folded && self.planned.as_deref().is_none_or(|planned| planned.warnings.is_empty());
        let (type_name, rank) = (&self.finding.type_name, self.rank.within_category);
        is_folded.then(|| format!("{type_name} {} {rank} {}", self.tag().0, self.search.attributes))
    }

    /// Items of one sort answer alike whether a key applies to them.
    pub fn sort(&self) -> impl Eq + std::hash::Hash + use<> {
        let flags = [
            self.finding.tainted,
            self.is_staged,
            self.is_reverted,
            self.why_no_revert().is_some(),
            self.numbered_remedies().next().is_some(),
            self.state_mend().is_some(),
        ];
        let kinds = (std::mem::discriminant(&self.source), self.code_kind().map(std::mem::discriminant));
        (self.finding.status, kinds, flags)
    }

    /// Unmanaged objects belong to no project, and so to every scope.
    pub fn is_within(&self, scope: Option<ProjectId>) -> bool {
        scope.zip(self.finding.project()).is_none_or(|(scope, own)| scope == own)
    }

    /// Why an apply would not undo what happened to it.
    pub fn why_no_revert(&self) -> Option<&'static str> {
        let code_differs = matches!(self.code_kind(), Some(CodeKind::Differs { .. }));
        match triage::why_no_revert(&self.finding) {
            _ if self.is_undeclared() => Some("The code no longer declares it, so an apply would destroy it."),
            Some(_) if code_differs && self.finding.status == Status::InSync && !self.finding.tainted => None,
            reason => reason,
        }
    }

    pub fn needs_attention(&self) -> bool {
        self.rank.category.needs_attention()
    }

    pub fn is_stored(&self) -> bool {
        matches!(self.source, Source::Unread | Source::Compared | Source::ComparedByProvider)
    }

    pub fn is_unmanaged(&self) -> bool {
        matches!(self.source, Source::Unmanaged(_))
    }

    /// Whether its finding comes from reading the tenant, and is not a placeholder.
    pub fn is_checked(&self) -> bool {
        matches!(self.source, Source::Compared | Source::ComparedByProvider | Source::Unmanaged(_))
    }

    /// Whether the state needs no repair, and only the plan changes it.
    pub fn is_only_planned(&self) -> bool {
        self.planned.is_some() && !self.finding.needs_repair() && !self.is_staged
    }

    pub fn code_kind(&self) -> Option<&CodeKind> {
        self.code.first().map(|finding| &finding.kind)
    }

    /// Whether the state has it, and the code does not.
    pub fn is_undeclared(&self) -> bool {
        matches!(self.code_kind(), Some(CodeKind::NotInCode))
    }

    /// Whether the code has it, and the state does not.
    pub fn is_only_declared(&self) -> bool {
        matches!(self.code_kind(), Some(CodeKind::NotInState { .. }))
    }

    /// For an address that is only declared, the free live object that it describes.
    pub fn declared_match(&self) -> Option<&LiveObject> {
        self.code.first()?.object.as_ref()
    }

    pub fn is_unconnected(&self) -> bool {
        self.finding.failure.as_ref().is_some_and(|failure| failure.kind == FailureKind::NotConnected)
    }

    /// `None` unless it is in a state.
    pub fn target(&self) -> Option<Target> {
        if self.is_stored() { self.finding.target().cloned() } else { None }
    }

    /// The repair that ends this flaw, where one is safe.
    pub fn state_mend(&self) -> Option<Request> {
        let issue = self.state_issue.as_ref()?;
        Some(Request::new(issue.project, vec![issue.operation.clone()?]))
    }

    pub fn title(&self) -> String {
        let finding = &self.finding;
        if let Some(address) = finding.address() {
            return short_address(address);
        }
        let name = [&finding.child_name, &finding.label, &finding.import_id, &finding.id].into_iter().flatten().next();
        let title = format!("{} {}", finding.type_name, name.map_or("", String::as_str));
        match finding.tenant.as_ref().and_then(|tenant| tenant.alias.as_ref()) {
            Some(alias) => format!("{title} (in {alias})"),
            None => title,
        }
    }

    pub fn module(&self) -> String {
        let Some(address) = self.finding.address() else { return "unmanaged".to_owned() };
        let module = match Urn::parse(address) {
            Ok(urn) => urn.parent_types().unwrap_or_default().to_owned(),
            Err(_) => address.terraform().map(|address| address.module_text()).unwrap_or_default(),
        };
        if module.is_empty() { "root".to_owned() } else { module }
    }

    /// Its most pressing status, in the word that reports use too.
    pub fn tag(&self) -> (String, Style) {
        let finding = &self.finding;
        let tag = |text: &str, style| (text.to_owned(), style);
        let status = |style| tag(finding.status_words(), style);
        let code = |style| tag(self.code_kind().map_or("", CodeKind::words), style);
        match finding.status {
            _ if self.source == Source::StateIssue => tag(BROKEN, BAD),
            _ if self.is_reverted => tag("revert", NEW),
            _ if self.is_staged && !finding.needs_repair() && self.code.is_empty() => tag("staged", NEW),
            Status::IdChanged | Status::Missing => status(BAD),
            _ if finding.tainted => tag("tainted", BAD),
            _ if self.is_undeclared() || self.declared_match().is_some() => code(BAD),
            _ if self.is_only_declared() => code(CAUTION),
            _ if let Some(planned) = self.planned.as_deref().filter(|it| is_destructive(it)) => {
                (planned.action.to_string(), BAD)
            }
            Status::Drifted => status(CAUTION),
            _ if !self.code.is_empty() => code(CAUTION),
            _ if let Some(planned) = &self.planned => (planned.action.to_string(), CAUTION),
            _ if self.source == Source::Unread => tag("…", FAINT),
            Status::Unreadable => status(if self.is_unconnected() { FAINT } else { BAD }),
            Status::Unmanaged => status(if self.needs_attention() { CAUTION } else { PLAIN }),
            _ if !finding.warnings.is_empty() => tag("warning", CAUTION),
            Status::Unsupported => status(FAINT),
            Status::InSync => status(NEW),
        }
    }

    /// Its status in full, for the title of the diff.
    pub fn status_text(&self) -> String {
        let mut text = match self.source {
            Source::Unread => "not read yet",
            Source::NotInState => "not in state",
            Source::StateIssue => BROKEN,
            Source::Compared | Source::ComparedByProvider | Source::Unmanaged(_) => self.finding.status_words(),
        }
        .to_owned();
        match self.code_kind() {
            // "In sync" would read as a verdict on all three sides.
            Some(kind) if self.finding.status == Status::InSync => text = code_status(kind),
            Some(kind) if self.is_stored() => text += &format!(", {}", code_status(kind)),
            _ => {}
        }
        if self.finding.tainted {
            text += ", tainted";
        }
        if let Some(planned) = &self.planned {
            text += &format!(", plan: {}", planned.action);
        }
        let remarks = [(self.is_security, ", security"), (self.is_staged, ", staged"), (self.is_reverted, ", revert")];
        text.extend(remarks.into_iter().filter(|(holds, _)| *holds).map(|(_, remark)| remark));
        text
    }

    /// The plan's remedies that a digit can stage, in order.
    pub fn numbered_remedies(&self) -> impl Iterator<Item = &Remedy> {
        let remedies = self.planned.iter().flat_map(|planned| &planned.remedies);
        remedies.filter(|remedy| remedy.fix.is_some()).take(MAX_REMEDIES)
    }
}

fn code_status(kind: &CodeKind) -> String {
    if matches!(kind, CodeKind::Differs { .. }) { format!("code {}", kind.words()) } else { kind.words().to_owned() }
}
