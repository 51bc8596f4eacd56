//! What comparing the code found.

use std::collections::HashMap;
use std::ops::Deref;

use super::CodeInspector;
use crate::code::eval::Span;
use crate::code::hcl::Place;
use crate::inspect::{Finding, FindingView, Handle, LiveObject, ProjectId, Status, Target};
use crate::state::{Address, Dialect};
use crate::value::{Mask, Maskable, Masked, Path, Secrets, Value};

/// A handle for acting on it, and the masked view of it, to which it dereferences.
#[derive(Debug, Clone)]
pub struct CodeFinding {
    pub project: ProjectId,
    /// The one free object that matches an address which is not in the state.
    pub object: Option<LiveObject>,
    pub(super) view: Masked<CodeFindingView>,
}

#[derive(Debug, Clone)]
pub struct CodeFindingView {
    /// As the state has it, if it does. `None` where nothing is known of the whole project.
    pub address: Option<Address>,
    pub place: Option<Place>,
    pub kind: CodeKind,
}

#[derive(Debug, Clone, PartialEq)]
pub enum CodeKind {
    /// The path has the code's indexes. A side that lacks the element is null.
    Differs {
        path: Path,
        code: Value,
        state: Value,
        live: Value,
    },
    /// `note` says why there is no match, where that is not simply the lack of such an object.
    NotInState {
        import_id: Option<String>,
        note: Option<String>,
    },
    NotInCode,
    Unknown {
        reason: String,
    },
}

impl CodeKind {
    pub fn words(&self) -> &'static str {
        match self {
            Self::Differs { .. } => "differs",
            Self::NotInState { .. } => "not in state",
            Self::NotInCode => "not in code",
            Self::Unknown { .. } => "unknown",
        }
    }
}

impl CodeFindingView {
    pub fn is_finding(&self) -> bool {
        !matches!(self.kind, CodeKind::Unknown { .. })
    }

    pub fn advice(&self) -> String {
        match &self.kind {
            CodeKind::Differs { .. } => "The code has another value than the tenant.".to_owned(),
            CodeKind::NotInState { import_id: Some(_), .. } => {
                "The code declares it and the tenant has it, but the state does not. Import it before the next apply."
                    .to_owned()
            }
            CodeKind::NotInState { note: Some(note), .. } => {
                format!("The code declares it, but the state lacks it; {note}.")
            }
            CodeKind::NotInState { .. } => {
                "The code declares it, but the state lacks it, so the next apply creates it.".to_owned()
            }
            CodeKind::NotInCode => "The code no longer declares it, so the next plan is to destroy it.".to_owned(),
            CodeKind::Unknown { reason } => format!("Not compared: {reason}."),
        }
    }
}

impl CodeFinding {
    pub fn target(&self) -> Option<Target> {
        Some(Target { project: self.project, address: self.address.clone()? })
    }

    /// The match as an unmanaged object, for where the search has not listed it.
    pub fn matched_object(&self) -> Option<Finding> {
        let (Some(object), CodeKind::NotInState { import_id, .. }) = (&self.object, &self.kind) else { return None };
        let blank = FindingView::new(Dialect::Terraform, &object.resource_type.name, Status::Unmanaged);
        let view = FindingView { tenant: Some(object.tenant.clone()), import_id: import_id.clone(), ..blank };
        // The import ID is masked already.
        Some(Finding::new(Handle::Unmanaged(object.clone()), Secrets::default().mask(view)))
    }

    /// Takes the match away from addresses that share it, since at most one of them can be right.
    pub fn drop_contested_matches(findings: &mut [Self], mask: &Mask) {
        let mut claims: HashMap<LiveObject, usize> = HashMap::new();
        for object in findings.iter().filter_map(|finding| finding.object.clone()) {
            if object.resource_type.shared_unless.is_none() {
                *claims.entry(object).or_default() += 1;
            }
        }
        for finding in findings {
            if finding.object.take_if(|object| claims.get(object).is_some_and(|count| *count > 1)).is_some() {
                let note = Some("another declared address matches the same live object".to_owned());
                let kind = CodeKind::NotInState { import_id: None, note };
                finding.view = mask.apply(CodeFindingView { kind, ..CodeFindingView::clone(finding) });
            }
        }
    }
}

impl Deref for CodeFinding {
    type Target = CodeFindingView;

    fn deref(&self) -> &CodeFindingView {
        &self.view
    }
}

impl Maskable for CodeFindingView {
    fn hide_secrets(&mut self, mask: &Mask) {
        match &mut self.kind {
            CodeKind::Differs { path, code, state, live } => {
                for value in [code, state, live] {
                    *value = mask.hide(path, value);
                }
                path.hide_secrets(mask);
            }
            CodeKind::NotInState { import_id, note } => {
                import_id.hide_secrets(mask);
                note.hide_secrets(mask);
            }
            CodeKind::NotInCode => {}
            CodeKind::Unknown { reason } => reason.hide_secrets(mask),
        }
    }
}

impl CodeInspector<'_> {
    /// A finding that shows no attribute's value.
    pub(super) fn finding(&self, address: Option<Address>, place: Option<Place>, kind: CodeKind) -> CodeFinding {
        let view = self.inspector.secrets.mask(CodeFindingView { address, place, kind });
        CodeFinding { project: self.project, object: None, view }
    }
}

pub(super) fn place_of(span: &Span) -> Place {
    Place { file: span.file.path.clone(), line: span.line() }
}
