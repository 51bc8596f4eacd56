//! Staged repairs as `import`, `moved` and `removed` blocks, for a pipeline that takes only code.

use sha2::{Digest, Sha256};

use crate::code::hcl;
use crate::repair::Operation;
use crate::session::{Session, SessionError, StagedRepair};
use crate::state::terraform::TerraformAddress;
use crate::state::{Dialect, Edit, State};

const INSTEAD: &str = "save a repair file with --out instead";

impl Session {
    /// All of a project's staged repairs in the tool's own form, or why one of them has none.
    pub fn export(&self, project: usize) -> Result<String, SessionError> {
        let state = &self.states()[project];
        if state.dialect() == Dialect::Pulumi {
            return Ok(self.pulumi_import_file(project)?.text);
        }
        let mut blocks = Vec::new();
        for stage in self.staged().iter().filter(|stage| stage.project == project) {
            for (operation, staged) in
                stage.request.operations.iter().zip(&stage.repairs).filter(|(_, it)| it.is_change)
            {
                blocks.extend(blocks_for(state, operation, staged)?);
            }
        }
        Ok(self.secrets().scrub(&blocks.join("\n")).into_owned())
    }
}

fn blocks_for(state: &State, operation: &Operation, staged: &StagedRepair) -> Result<Vec<String>, SessionError> {
    let summary = &staged.repair.summary;
    let refusal = |why: &str| SessionError::refused(format!("`{summary}` cannot be exported: {why}"));
    let mut blocks = Vec::new();
    match operation {
        Operation::Import(import) => {
            blocks.push(hcl::import_block(&import.address.parse()?, &import.import_id));
            blocks.extend(staged.code.new_block.clone());
        }
        Operation::Move { .. } => {
            for edit in &staged.repair.edits {
                if let Edit::Move { from, to } = edit {
                    blocks.push(hcl::moved_block(from, to));
                }
            }
        }
        Operation::Forget { address } => blocks.extend(forgetting(state, &address.parse()?)),
        Operation::Rebind { .. } => {
            return Err(refusal(&format!(
                "an `import` block is silently skipped while its address is in the state, even if that object is gone, \
                 and `removed` or `moved` cannot free an address that is still declared; {INSTEAD}"
            )));
        }
        Operation::Ignore { .. } | Operation::PreventDestroy { .. } | Operation::Configure { .. } => {
            return Err(refusal("it is a change to files already; write it, and commit them"));
        }
        _ => return Err(refusal(&format!("no `import`, `moved` or `removed` block does that; {INSTEAD}"))),
    }
    Ok(blocks)
}

/// `removed` takes no keys, so one instance among others is first moved to a name that nothing has.
fn forgetting(state: &State, address: &TerraformAddress) -> Vec<String> {
    const ADVICE: &str = "# Take it out of the configuration in the same change.\n";
    let shares_block = |other: TerraformAddress| other.block() == address.block();
    if !state.managed().any(|other| other.address.parse().is_ok_and(shares_block)) {
        return vec![format!("{ADVICE}{}", hcl::removed_block(address))];
    }
    let digest = Sha256::digest(address.to_string());
    let suffix: String = digest.iter().take(4).map(|byte| format!("{byte:02x}")).collect();
    let aside =
        TerraformAddress { module: Vec::new(), name: format!("forgotten_{suffix}"), key: None, ..address.clone() };
    vec![format!("{ADVICE}{}", hcl::moved_block(address, &aside)), hcl::removed_block(&aside)]
}
