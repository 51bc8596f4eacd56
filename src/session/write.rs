//! Ends staged repairs: in the store, or in a repair file.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use super::error::read_if_present;
use super::{Session, SessionError};
use crate::repair::RepairFile;
use crate::store::{FileEdit, HistoryEntry, Write};

impl Session {
    /// The projects that have staged repairs.
    pub fn changed_projects(&self) -> Vec<usize> {
        (0..self.projects.len()).filter(|project| self.staged.iter().any(|stage| stage.project == *project)).collect()
    }

    /// Writes one project's staged repairs and gives the session that follows. On an error nothing is lost: this
    /// session still has them. Blocks.
    pub fn write(&self, project: usize) -> Result<(Self, HistoryEntry), SessionError> {
        if self.options.read_only {
            return Err(SessionError::ReadOnly);
        }
        let (stored, state) = (&self.projects[project], &self.states()[project]);
        let repairs = self.staged_repairs().filter(|(own, staged)| *own == project && staged.is_change);
        let written = stored.store.write(Write {
            loaded: &stored.loaded,
            state: (!Arc::ptr_eq(state, &stored.loaded.state)).then_some(state),
            files: &self.staged_files(project),
            summary: repairs.map(|(_, staged)| staged.repair.summary.clone()).collect(),
        })?;
        let mut next = Self { undone: Vec::new(), ..self.clone() };
        next.staged.retain(|stage| stage.project != project);
        next.projects[project].loaded = written.loaded;
        Ok((next.with_fresh_view()?, written.entry))
    }

    /// Each file that a project's staged repairs change, from what is stored to what will be.
    pub fn staged_files(&self, project: usize) -> Vec<FileEdit> {
        let mut net: IndexMap<&Path, FileEdit> = IndexMap::new();
        for edit in self.staged.iter().filter(|stage| stage.project == project).flat_map(|stage| &stage.files) {
            net.entry(&edit.path).or_insert_with(|| edit.clone()).after.clone_from(&edit.after);
        }
        net.into_values().filter(|edit| edit.before != edit.after).collect()
    }

    /// A project's staged repairs as a repair file. Edits to the configuration are not part of it.
    pub fn repair_file(&self, project: usize) -> Result<RepairFile, SessionError> {
        let mut file = RepairFile::new(&self.projects[project].loaded.state);
        for stage in self.staged.iter().filter(|stage| stage.project == project) {
            file.append(&stage.repair_file()?);
        }
        Ok(file)
    }

    /// Saves a repair file. It replaces only another repair file, never the state or anything else.
    pub fn save_repair_file(&self, file: &RepairFile, path: &Path) -> Result<(), SessionError> {
        if self.options.read_only {
            return Err(SessionError::ReadOnly);
        }
        read_repair_file(path)?;
        std::fs::write(path, file.to_bytes()).map_err(SessionError::file(path))
    }
}

/// `None` if the file is absent or empty.
pub fn read_repair_file(path: &Path) -> Result<Option<RepairFile>, SessionError> {
    let content = read_if_present(path)?.filter(|bytes| !bytes.is_empty());
    content.map(|bytes| RepairFile::read(&bytes).map_err(SessionError::file(path))).transpose()
}
