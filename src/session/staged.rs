//! What is staged, and what a front may show of it.

use std::collections::HashMap;
use std::sync::Arc;

use crate::code::hcl::{Configuration, NewBlock};
use crate::inspect::{ProjectId, WrongTenant};
use crate::repair::{Note, Operation, Preview, Repair, Settings};
use crate::state::{Address, Edit, State};
use crate::value::Masked;

/// Operations on one project, staged and undone together. Each is planned on the result of the one before, so put
/// many resources into one operation, and not many operations into one request.
#[derive(Clone)]
pub struct Request {
    pub project: ProjectId,
    pub operations: Vec<Arc<dyn Operation>>,
    /// Whether to edit the configuration to match, where that can be done.
    pub with_code: bool,
    /// The operator has said that this is the right tenant, although hardly any stored ID exists in it.
    pub tenant_confirmed: bool,
}

/// A request that has been carried out in memory.
#[derive(Clone)]
pub struct Stage {
    pub request: Request,
    pub repairs: Vec<Arc<StagedRepair>>,
    /// While this is set, the stage can be shown but not written, saved or exported.
    pub(super) doubt: Option<WrongTenant>,
    /// The project's state, settings and code with this and all earlier stages.
    pub(super) state: Arc<State>,
    pub(super) settings: Settings,
    /// `None` until a stage edits it.
    pub(super) configuration: Option<Configuration>,
}

pub struct StagedRepair {
    pub summary: Masked<String>,
    /// The most important first.
    pub notes: Masked<Vec<Note>>,
    pub previews: Vec<Masked<Preview>>,
    /// The diff of each edit to the code, and code that the operator has to add.
    pub listings: Masked<Vec<String>>,
    /// Whether it changes the state or any file.
    pub is_change: bool,
    pub(super) details: Masked<Vec<String>>,
    pub(super) operation: Arc<dyn Operation>,
    pub(super) repair: Repair,
    pub(super) before: Arc<State>,
    pub(super) new_blocks: HashMap<Address, NewBlock>,
}

impl Request {
    pub fn new(project: ProjectId, operations: Vec<Arc<dyn Operation>>) -> Self {
        Self { project, operations, with_code: true, tenant_confirmed: false }
    }

    pub fn one(project: ProjectId, operation: impl Operation + 'static) -> Self {
        Self::new(project, vec![Arc::new(operation)])
    }
}

impl Stage {
    pub fn project(&self) -> ProjectId {
        self.request.project
    }

    pub fn is_change(&self) -> bool {
        self.repairs.iter().any(|staged| staged.is_change)
    }
}

impl StagedRepair {
    /// How many repairs it stands for: a batch counts once for each resource.
    pub fn count(&self) -> usize {
        self.details.len().max(1)
    }

    /// The resources that it is about or whose entries it changes. One may appear more than once.
    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.repair.subjects.iter().chain(self.repair.edits.iter().flat_map(Edit::addresses))
    }
}
