//! Ends the rollback of the write that created a local state: the file goes too.

use super::{Loaded, Store, StoreError, Undo, files};

impl Store {
    /// `loaded` is what the rollback wrote. Says whether the file was removed, which it is not if it holds anything.
    pub fn remove_if_created(&self, undo: &Undo, loaded: &Loaded) -> Result<bool, StoreError> {
        let was_created = |backup| std::fs::metadata(backup).is_ok_and(|it| it.len() == 0);
        let is_empty = loaded.state.objects().is_empty() && self.backup(&undo.entry).is_some_and(was_created);
        let Some(path) = self.backend.file_written_in_place().filter(|_| is_empty) else { return Ok(false) };
        let mut locked = self.backend.lock()?;
        if locked.read()? != loaded.bytes() {
            return Ok(false);
        }
        files::put(&files::real_path(path).map_err(StoreError::io("find", path))?, None).map(|()| true)
    }
}
