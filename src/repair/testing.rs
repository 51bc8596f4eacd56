//! Plans and applies operations on a state and a tenant in memory.

use std::sync::Arc;

use super::{Operation, Planner, Refusal, Repair, Stop, apply_checked};
use crate::inspect::ProjectId;
use crate::inspect::testing::World;
use crate::state::State;

/// The repair for the world's first state. A tenant that cannot be read counts as a refusal.
pub fn planned(world: &World, operation: &dyn Operation) -> Result<Repair, Refusal> {
    let state = &world.inventory.states()[0];
    let asked = world.ask(|inspector| {
        match operation.plan(&Planner { project: ProjectId::FIRST, state, inspecting: &inspector, report: &|_| Ok(()) })
        {
            Ok(repair) => Ok(Ok(repair)),
            Err(Stop::Refused(refusal)) => Ok(Err(refusal)),
            Err(Stop::Halt(halt)) => Err(halt),
            Err(Stop::Cancelled) => panic!("nothing cancels"),
        }
    });
    asked.map_err(|failure| Refusal(failure.notice()))?
}

/// The repair and the validated state after it.
pub fn carried_out(world: &World, operation: &dyn Operation) -> Result<(Repair, Arc<State>), Refusal> {
    let mut repair = planned(world, operation)?;
    let (after, _) = apply_checked(&world.inventory.states()[0], &mut repair.edits, None)?;
    Ok((repair, Arc::new(after)))
}
