//! Keeps the memory of explained changes in statemend's private folder, with one file for each lineage.
//!
//! The memory only sharpens a cause, so a failure to read or write it is logged and otherwise ignored.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Plans;
use crate::inspect::ProjectId;
use crate::plan::{Explanation, Memory, Plan, Recollection};
use crate::state::State;
use crate::tool::platform;

const FOLDER: &str = "explained";

struct Remembered<'s> {
    state: &'s State,
    serial: u64,
    path: PathBuf,
    memory: Memory,
}

impl<'s> Plans<'s> {
    pub(super) fn recall(self, project: ProjectId) -> Recollection {
        let Some(Remembered { serial, memory, .. }) = self.remembered(project) else { return Recollection::default() };
        // Without the history, statemend's own writes would pass for applies.
        let Ok(history) = self.session.projects[project].store.history() else { return Recollection::default() };
        let own_writes: Vec<_> =
            history.iter().filter_map(|entry| entry.serial_before.zip(entry.serial_after)).collect();
        memory.recall(serial, &own_writes)
    }

    pub(super) fn remember(self, project: ProjectId, plan: &Plan, explanation: &Explanation) {
        let Some(Remembered { state, serial, path, memory }) = self.remembered(project) else { return };
        let updated = memory.updated(state, serial, plan, explanation);
        if !self.session.options.read_only
            && updated != memory
            && let Err(error) = save(&path, &updated)
        {
            tracing::debug!(path = %path.display(), %error, "could not remember the explained changes");
        }
    }

    /// `None` for a state with no lineage or serial, or where a newer statemend keeps the memory.
    fn remembered(self, project: ProjectId) -> Option<Remembered<'s>> {
        let state = &project.within(&self.session.projects)?.loaded.state;
        let (lineage, serial) = (state.lineage().filter(|lineage| !lineage.is_empty())?, state.serial()?);
        let path = self.session.options.store.home.join(FOLDER).join(Memory::hash(lineage) + ".json");
        let memory = Memory::read(&std::fs::read(&path).unwrap_or_default())?;
        Some(Remembered { state, serial, path, memory })
    }
}

/// A temporary file is private from the start, and the rename makes it whole or absent.
fn save(path: &Path, memory: &Memory) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    platform::create_private_folder(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(&serde_json::to_vec(memory)?)?;
    draft.persist(path)?;
    Ok(())
}
