//! Applies all of a repair file, or none of it.

use indexmap::IndexMap;

use super::import;
use super::prelude::*;
use crate::repair::RepairFile;
use crate::repair::terraform::follow_moves;
use crate::state::NewResource;

pub struct Apply {
    pub file: RepairFile,
    /// A repair file holds no code. This declares its imports and renames the blocks of its moves all the same.
    pub derives_code: bool,
}

impl Operation for Apply {
    fn source(&self, _: &State) -> Source {
        Source::State
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        Ok(self.file.replay_on(planner.state)?)
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        if !self.derives_code {
            return Ok(CodeChanges::default());
        }
        let mut draft = Draft::new(context);
        let edits = net_edits(&repair.edits, context.after);
        let are_renamed = follow_moves(&mut draft, &edits)? || !edits.iter().any(|it| matches!(it, Edit::Move { .. }));
        if import::declare_all(&mut draft, &edits)? && are_renamed && !edits.is_empty() {
            draft.note(Note::remark(
                "The configuration now declares what the file imports, and uses the new address of what it moves",
            ));
        }
        Ok(draft.finish())
    }

    fn advise_program(&self, repair: &Repair, program: &Program) -> CodeChanges {
        import::declarations(program, &net_edits(&repair.edits, program.state))
    }

    fn export_hcl(&self, _: &Exporting) -> Result<Vec<String>, Refusal> {
        Err(NoBlock::NoSuchBlock.into())
    }
}

/// What a file's edits come to in the end: one move for each stored resource that has a new address, and one import
/// for each new resource that is still there, at its last address and with its last values.
fn net_edits(edits: &[Edit], after: &State) -> Vec<Edit> {
    enum Origin<'e> {
        StoredAt(&'e Address),
        Imported(&'e NewResource),
    }
    // Removed entries are left as `None`, since taking one out of the middle would cost as much as the whole map.
    let mut origins: IndexMap<&Address, Option<Origin>> = IndexMap::new();
    for edit in edits {
        match edit {
            Edit::Insert(new) => drop(origins.insert(&new.address, Some(Origin::Imported(new)))),
            Edit::Forget { address } => drop(origins.insert(address, None)),
            Edit::Restore(_) => {}
            Edit::Move { from, to } => {
                let origin = origins.insert(from, None).flatten().unwrap_or(Origin::StoredAt(from));
                origins.insert(to, Some(origin));
            }
            Edit::Set { .. } | Edit::Untaint { .. } | Edit::SetOutput { .. } | Edit::Entry { .. } | Edit::Stack(_) => {}
        }
    }
    let net = |(address, origin): (&Address, Option<Origin>)| match origin? {
        Origin::StoredAt(from) => (from != address).then(|| Edit::Move { from: from.clone(), to: address.clone() }),
        Origin::Imported(new) => {
            let attributes = after.get(address)?.attributes().clone();
            Some(Edit::Insert(Box::new(NewResource { address: address.clone(), attributes, ..new.clone() })))
        }
    };
    origins.into_iter().filter_map(net).collect()
}
