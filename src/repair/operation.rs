//! What every repair must answer. No method has a default, so a repair that forgets a half does not compile.

use super::pulumi::Program;
use super::{CodeChanges, CodeContext, Exporting, Planner, Refusal, Repair, Stop};
use crate::state::{Address, State};

/// What an operator asks for, on one resource or on thousands. It holds intent and no results, so it can be planned
/// again on a newer state.
pub trait Operation: Send + Sync {
    fn source(&self, state: &State) -> Source;

    /// The edits to the state and to the ignore rules.
    fn plan(&self, planner: &Planner) -> Result<Repair, Stop>;

    /// The edits to Terraform's configuration. Beside a repair of the state, an obstacle is a note and no refusal.
    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal>;

    /// Code for the operator to put into a Pulumi program, which statemend never edits.
    fn advise_program(&self, repair: &Repair, program: &Program) -> CodeChanges;

    /// The same repair as `import`, `moved` or `removed` blocks.
    fn export_hcl(&self, exporting: &Exporting) -> Result<Vec<String>, Refusal>;
}

/// What a repair rests on. Anything but the state alone is unsafe in the wrong tenant.
#[derive(Clone, PartialEq)]
pub enum Source {
    State,
    /// It reads nothing, but an operator who has seen findings chose it because of them.
    Findings,
    Tenant,
    /// One object, whose ID the operator typed.
    TypedId,
    /// The project's own provider works it out, in place of [`Operation::plan`].
    Provider(ProviderJob),
}

#[derive(Clone, PartialEq)]
pub enum ProviderJob {
    Accept(super::Accept),
    Import { address: Address, import_id: String },
    Rebind { address: Address, import_id: String },
}
