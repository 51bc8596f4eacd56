//! Staged repairs as `import`, `moved` and `removed` blocks.

use super::{FirstPlan, import_block_route};
use crate::hint::{Hint, Hinted};
use crate::repair::{Exported, Exporting, Operation, Refusal};

/// Why a repair cannot be written as blocks.
#[derive(Debug, thiserror::Error)]
pub enum NoBlock {
    #[error("no `import`, `moved` or `removed` block does that")]
    NoSuchBlock,
    #[error(
        "an `import` block is silently skipped while its address is in the state, even if that object is gone, \
         and `removed` or `moved` cannot free an address that is still declared"
    )]
    AddressIsTaken,
    #[error("it is a change to files already; write it, and commit them")]
    IsCode,
}

impl Hinted for NoBlock {
    fn hint(&self) -> Option<Hint> {
        match self {
            Self::NoSuchBlock | Self::AddressIsTaken => Some(Hint::SaveRepairFile),
            Self::IsCode => None,
        }
    }
}

pub(super) fn blocks(repairs: &[(&dyn Operation, Exporting)]) -> Result<Exported, Refusal> {
    let (mut blocks, mut first_plan) = (Vec::new(), FirstPlan::default());
    for (operation, exporting) in repairs {
        for new in exporting.repair.new_resources() {
            match exporting.new_blocks.get(&new.address) {
                Some(block) => first_plan.add(block),
                None => first_plan.add_declared(new, import_block_route(exporting.repair, new)),
            }
        }
        blocks.extend(operation.export_hcl(exporting).map_err(|Refusal(mut why)| {
            why.text = format!("`{}` cannot be exported: {}", exporting.repair.summary, why.text);
            Refusal(why)
        })?);
    }
    Ok(Exported { text: blocks.join("\n"), notes: first_plan.sentences() })
}
