//! Everything in which repairs differ between Terraform and Pulumi. Operations ask this, and never which one it is.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Note, Operation, Planner, Refusal, Repair, StateIssue, pulumi, terraform};
use crate::catalog::ResourceType;
use crate::code::eval;
use crate::code::hcl::{Configuration, NewBlock};
use crate::hint::Notice;
use crate::inspect::ProjectId;
use crate::state::terraform::schema::ProviderSchemas;
use crate::state::{Address, Dialect, Edit, NewResource, Provider, Resource, State};
use crate::value::{Mask, Maskable, Path, Secrets, Value};

pub trait Toolchain: Sync {
    /// The code's half of a repair.
    fn code_for(
        &self,
        operation: &dyn Operation,
        repair: &Repair,
        context: &CodeContext,
    ) -> Result<CodeChanges, Refusal>;

    /// Staged repairs in the tool's own form, for a pipeline that takes only code.
    fn export(&self, repairs: &[(&dyn Operation, Exporting)]) -> Result<Exported, Refusal>;

    /// What is wrong with the state itself, whatever the tenant holds.
    fn issues(&self, project: ProjectId, state: &State) -> Vec<StateIssue>;

    /// What else a reader of this state's findings must know.
    fn cautions(&self, state: &State) -> Vec<Notice>;

    /// Refuses a type that cannot be imported at this address.
    fn check_import(&self, state: &State, address: &Address, resource_type: &ResourceType) -> Result<(), Refusal>;

    /// An object with the attribute names of the provider in use, and a note if those had to be guessed. `sibling` is
    /// the newest stored resource of the type.
    fn import_template(
        &self,
        state: &State,
        resource_type: &ResourceType,
        provider: &Provider,
        sibling: Option<&Resource>,
    ) -> (Value, Option<Note>);

    /// Adjusts a new resource to what this format can store, and says what it left out.
    fn finish_import(&self, state: &State, resource_type: &ResourceType, new: &mut NewResource) -> Option<String>;

    /// What happens to imported objects that the code does not declare.
    fn undeclared_forecast(&self, count: usize) -> Note;

    /// Whether the type has an attribute at this path that the state leaves out while it is null.
    fn may_omit(&self, resource: &Resource, path: &Path) -> bool;

    /// What else to mind where these edits change IDs.
    fn notes_on_new_ids(&self, state: &State, edits: &[Edit]) -> Vec<Note>;
}

pub fn toolchain_of(state: &State) -> &'static dyn Toolchain {
    match state.dialect() {
        Dialect::Terraform => &terraform::Terraform,
        Dialect::Pulumi => &pulumi::Pulumi,
    }
}

/// A project's files, which pure code cannot read for itself. Each is read only if a repair asks.
pub trait ProjectCode {
    /// With the edits that are already staged.
    fn configuration(&self) -> Configuration;
    /// The variables, workspace and folders with which the configuration is evaluated.
    fn evaluation_settings(&self) -> eval::Settings;

    /// The installed providers' schemas, where the project is initialised.
    fn schemas(&self) -> Option<&ProviderSchemas>;
    /// The text of a Pulumi project's own file.
    fn pulumi_project(&self) -> Result<Option<String>, Refusal>;
}

pub struct CodeContext<'c> {
    /// On the state before the repair.
    pub planner: Planner<'c>,
    pub after: &'c Arc<State>,
    pub files: &'c dyn ProjectCode,
    pub secrets: &'c Secrets,
    /// Otherwise the edits are only shown.
    pub writes_code: bool,
}

/// The code's half of a repair. Nothing in it is masked.
#[derive(Default)]
pub struct CodeChanges {
    /// The configuration to write, if the repair changed it.
    pub configuration: Option<Configuration>,
    /// The entries that have to move if that configuration is written.
    pub moves: Vec<Edit>,
    /// Diffs, and code that the operator has to add.
    pub listings: Vec<String>,
    pub notes: Vec<Note>,
    /// Replaces the repair's own forecast.
    pub forecast: Option<Note>,
    /// Replaces the repair's own summary.
    pub summary: Option<String>,
    /// The block to export with each import, where the configuration lacked one.
    pub new_blocks: HashMap<Address, NewBlock>,
}

/// One staged repair, as an export sees it.
pub struct Exporting<'e> {
    pub repair: &'e Repair,
    pub new_blocks: &'e HashMap<Address, NewBlock>,
    /// The state with everything staged.
    pub state: &'e State,
    pub secrets: &'e Secrets,
}

#[derive(Debug, Default)]
pub struct Exported {
    pub text: String,
    pub notes: Vec<String>,
}

impl Maskable for Exported {
    fn hide_secrets(&mut self, mask: &Mask) {
        self.text.hide_secrets(mask);
        self.notes.hide_secrets(mask);
    }
}
