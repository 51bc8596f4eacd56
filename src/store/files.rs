//! The user's files other than the state: configuration, `statemend.toml` and repair files.
//!
//! No lock keeps their readers out, so they are replaced by a rename wherever that loses nothing.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::lock::lock_side_file;
use super::{StoreError, disk, fault};
use crate::tool::{platform, signals};

/// Locks, rereads, transforms and writes a small file, so that parallel runs lose none of each other's changes.
///
/// `transform` gets the current content, or `None` if there is no file. It returns the new content, or `None` to
/// leave the file alone.
pub fn update_file<E: From<StoreError>>(
    path: &Path,
    transform: impl FnOnce(Option<&[u8]>) -> Result<Option<Vec<u8>>, E>,
) -> Result<(), E> {
    let _lock = lock_side_file(path)?;
    let current = disk::read(path)?;
    if let Some(content) = transform(current.as_deref())?
        && Some(&content) != current.as_ref()
    {
        let _delay = signals::delay_exit();
        put(path, Some(&content))?;
    }
    Ok(())
}

/// The absolute path with every link followed. The file itself need not exist, but its folder must.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    match path.canonicalize() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let folder = disk::folder_of(path).canonicalize()?;
            match fs::read_link(path) {
                Ok(target) => real_path(&folder.join(target)),
                Err(_) => Ok(folder.join(path.file_name().ok_or(error)?)),
            }
        }
        resolved => resolved,
    }
}

/// Gives a file this content, or removes it. The caller holds the lock on its folder.
pub fn put(path: &Path, content: Option<&[u8]>) -> Result<(), StoreError> {
    let change = || {
        fault::point()?;
        let changed = match content {
            Some(bytes) => real_path(path).and_then(|real| write(&real, bytes).map(|()| real))?,
            None => fs::remove_file(path).map(|()| path.to_owned())?,
        };
        platform::sync_folder(disk::folder_of(&changed))
    };
    change().map_err(StoreError::io("write", path))
}

/// Removes the unfinished replacement of a file, if a crash left one.
pub fn remove_draft(path: &Path) {
    if let Err(error) = real_path(path).and_then(|real| disk::remove_if_present(&draft_of(&real))) {
        tracing::debug!(path = %path.display(), %error, "could not remove a draft");
    }
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Opening it first makes a read-only file an error, which a rename alone would not.
    let existing = match OpenOptions::new().write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        opened => Some(opened?),
    };
    let draft = draft_of(path);
    let replaced = replace(path, &draft, existing.as_ref(), bytes).inspect_err(|_| drop(fs::remove_file(&draft)));
    match (replaced, existing) {
        (Err(error), Some(file)) if is_irreplaceable(&error) => {
            tracing::debug!(path = %path.display(), %error, "cannot replace the file, so it is overwritten");
            disk::overwrite(&file, bytes)
        }
        (outcome, _) => outcome,
    }
}

fn replace(path: &Path, draft: &Path, existing: Option<&File>, bytes: &[u8]) -> io::Result<()> {
    disk::remove_if_present(draft)?;
    let mut file = File::create_new(draft)?;
    if let Some(existing) = existing {
        platform::copy_ownership(existing, &file)?;
    }
    fault::point()?;
    file.write_all(bytes)?;
    file.sync_all()?;
    fault::point()?;
    fs::rename(draft, path)
}

/// Another user's file, a read-only folder, a file with hard links, or one that is mounted into a container.
fn is_irreplaceable(error: &io::Error) -> bool {
    use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy, Unsupported};
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy | Unsupported)
}

/// Hidden, so that Terraform skips it. The name is fixed, so that the next write removes one left by a crash.
fn draft_of(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.statemend-draft", path.file_name().unwrap_or_default().to_string_lossy()))
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    fn append(path: &Path) {
        update_file::<StoreError>(path, |old| Ok(Some([old.unwrap_or_default(), b"x"].concat()))).unwrap();
    }

    #[test]
    fn parallel_updates_of_a_new_file_are_all_kept_and_leave_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("repair.json");
        thread::scope(|scope| (0..12).for_each(|_| drop(scope.spawn(|| append(&path)))));
        assert_eq!(fs::read(&path).unwrap(), [b'x'; 12]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_refused_update_creates_nothing() {
        let folder = tempfile::tempdir().unwrap();
        assert!(update_file(&folder.path().join("new"), |_| Err(StoreError::Changed)).is_err());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[cfg(unix)]
    #[test]
    fn links_and_mode_survive() {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let [real, soft, hard] = ["real", "soft", "hard"].map(|name| folder.path().join(name));
        symlink("real", &soft).unwrap();
        append(&soft);
        fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
        append(&soft);
        fs::hard_link(&real, &hard).unwrap();
        append(&hard);
        assert_eq!(fs::read(&real).unwrap(), b"xxx");
        assert!(soft.is_symlink());
        assert_eq!(fs::metadata(&real).unwrap().mode() & 0o777, 0o640);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }
}
