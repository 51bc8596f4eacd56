//! A self-managed backend's lock: whoever has the only file in the stack's lock folder holds it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::hint::Notice;
use crate::store::{StoreError, disk};
use crate::value::Value;

pub struct Lock(PathBuf);

impl Lock {
    /// Checks for another lock both before and after writing ours. Of two racing processes, at least one then gives up.
    pub fn take(folder: &Path) -> Result<Self, StoreError> {
        fs::create_dir_all(folder).map_err(StoreError::io("lock", folder))?;
        let lock = Self(folder.join(format!("{}.json", uuid::Uuid::new_v4())));
        lock.require_alone(folder)?;
        let content = json!({
            "pid": std::process::id(),
            "username": whoami::username().unwrap_or_default(),
            "hostname": whoami::hostname().unwrap_or_default(),
            "timestamp": jiff::Timestamp::now(),
        });
        fs::write(&lock.0, content.to_string()).map_err(StoreError::io("lock", &lock.0))?;
        lock.require_alone(folder).map(|()| lock)
    }

    /// Says so if the lock stays in place.
    pub fn release(self) -> Option<Notice> {
        let error = disk::remove_if_present(&self.0).err()?;
        Some(
            format!(
                "Could not remove the lock {}: {error}. It blocks every update until you delete it",
                self.0.display()
            )
            .into(),
        )
    }

    fn require_alone(&self, folder: &Path) -> Result<(), StoreError> {
        for entry in fs::read_dir(folder).map_err(StoreError::io("lock", folder))? {
            let path = entry.map_err(StoreError::io("lock", folder))?.path();
            // Pulumi's listing hides the sidecar that each of its files has.
            if path != self.0 && !path.is_dir() && path.extension().is_none_or(|ending| ending != "attrs") {
                return Err(StoreError::Locked { holder: holder(&path) });
            }
        }
        Ok(())
    }
}

fn holder(lock: &Path) -> String {
    let content: Value = serde_json::from_slice(&fs::read(lock).unwrap_or_default()).unwrap_or_default();
    let who = match ["username", "hostname", "timestamp"].map(|name| content[name].as_str()) {
        [Some(user), Some(host), Some(since)] => format!("{user}@{host} since {since}"),
        _ => "another process".to_owned(),
    };
    format!("{who} (`pulumi cancel` clears a lock whose process has died)")
}

impl Drop for Lock {
    fn drop(&mut self) {
        // The file may be released already, or never have been written.
        let _ = fs::remove_file(&self.0);
    }
}
