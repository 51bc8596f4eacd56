//! Works out the write that takes back an earlier one. It erases nothing: old content returns under a higher serial.

use std::path::PathBuf;

use indexmap::IndexMap;

use super::{FileEdit, HistoryEntry, Loaded, Store, StoreError, compare, disk, lost};
use crate::state::State;

/// What to pass to [`Store::write`] to return to just before `entry`.
pub struct Undo {
    pub entry: HistoryEntry,
    pub state: Option<State>,
    pub files: Vec<FileEdit>,
    /// What else would be taken back with it.
    pub warnings: Vec<String>,
    /// Some of that was written by an apply or by hand. Get the user's consent first.
    pub discards_others_work: bool,
}

impl Undo {
    pub fn summary(&self) -> Vec<String> {
        vec![format!("roll back to before write {}", self.entry.number)]
    }

    fn warn_of_loss(&mut self, warning: String) {
        self.warnings.push(warning);
        self.discards_others_work = true;
    }
}

impl Store {
    /// `number` defaults to the last write. The writes after it are undone too.
    pub fn undoing(&self, number: Option<u32>, loaded: &Loaded) -> Result<Undo, StoreError> {
        let mut records = self.records()?;
        records.retain(|record| !record.entry.abandoned);
        let (entries, lineages): (Vec<_>, Vec<_>) = records.into_iter().map(|it| (it.entry, it.lineage)).unzip();
        let first = entries.iter().rposition(|entry| number.is_none_or(|number| entry.number == number));
        let Some(undone @ [entry, later @ ..]) = first.map(|first| &entries[first..]) else {
            return Err(number.map_or_else(
                || {
                    let name = &self.location().name;
                    StoreError::Refused(format!(
                        "statemend has not written to {name}, so there is nothing to roll back"
                    ))
                },
                StoreError::NoSuchWrite,
            ));
        };
        for (entry, lineage) in undone.iter().zip(&lineages[entries.len() - undone.len()..]) {
            if lineage.is_some() && lineage.as_deref() != loaded.state.lineage() {
                return Err(self.other_lineage(entry));
            }
        }
        let also =
            |entry: &HistoryEntry| format!("This also undoes write {}: {}", entry.number, entry.summary.join("; "));
        let warnings = later.iter().map(also).collect();
        let mut undo =
            Undo { entry: entry.clone(), state: None, files: Vec::new(), warnings, discards_others_work: false };
        self.undo_state(undone, &loaded.state, &mut undo)?;
        self.undo_files(undone, &mut undo)?;
        Ok(undo)
    }

    fn other_lineage(&self, entry: &HistoryEntry) -> StoreError {
        StoreError::Refused(format!(
            "write {} was to a state of another lineage that was kept in the same place; its backups are in {}",
            entry.number,
            self.history.numbered(entry.number).0.display()
        ))
    }

    fn undo_state(&self, undone: &[HistoryEntry], current: &State, undo: &mut Undo) -> Result<(), StoreError> {
        let read = |bytes: Vec<u8>| {
            State::read(&bytes).map_err(|cause| StoreError::Unreadable { name: "the backup".to_owned(), cause })
        };
        let mut by_others = Vec::new();
        let mut last_written: Option<State> = None;
        for entry in undone.iter().filter(|entry| entry.changes_state) {
            let saved = self.history.numbered(entry.number);
            let after = read(saved.after()?)?;
            let before = lost::or_stand_in(&saved.before()?, &after)?;
            if before.lineage() != current.lineage() {
                return Err(self.other_lineage(entry));
            }
            match last_written.replace(after) {
                Some(written) => by_others.extend(compare::differences(&written, &before)),
                None => undo.state = Some(before),
            }
        }
        by_others.extend(last_written.iter().flat_map(|written| compare::differences(written, current)));
        by_others.sort();
        by_others.dedup();
        if !by_others.is_empty() {
            let listed = compare::listed(&by_others);
            undo.warn_of_loss(format!("This discards what others have written to the state since: {listed}"));
        }
        Ok(())
    }

    fn undo_files(&self, undone: &[HistoryEntry], undo: &mut Undo) -> Result<(), StoreError> {
        let mut edits_by_file: IndexMap<PathBuf, Vec<FileEdit>> = IndexMap::new();
        for entry in undone {
            for edit in self.history.numbered(entry.number).files(entry)? {
                edits_by_file.entry(edit.path.clone()).or_default().push(edit);
            }
        }
        for (path, edits) in edits_by_file {
            let (current, original) = (disk::read(&path)?, edits.first().and_then(|edit| edit.before.clone()));
            if current == original {
                continue;
            }
            // Earlier releases edited such files, and refusing them would block the state's rollback too.
            if self.check_editable(&path).is_err() {
                undo.warnings.push(format!("This leaves {} alone, since it is in Terragrunt's cache", path.display()));
                continue;
            }
            let found_next = edits.iter().skip(1).map(|edit| &edit.before).chain([&current]);
            if edits.iter().map(|edit| &edit.after).ne(found_next) {
                undo.warn_of_loss(format!("This discards the edits made to {} since", path.display()));
            }
            undo.files.push(FileEdit { path, before: current, after: original });
        }
        Ok(())
    }
}
