//! Private folders for candidate states and plans, which hold secrets, and linked copies of a project inside them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;

use super::signals::{self, ExitDelay};
use super::{ToolError, platform};

/// Files that a linked copy has in place of the real ones. `None` leaves a file or folder out.
pub type Overlay = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// Removed when dropped, also on a signal. A run that finds no other in progress removes what killed runs left.
pub struct Scratch {
    folder: TempDir,
    _in_use: File,
    _delay: ExitDelay,
}

impl Scratch {
    pub fn new(home: &Path) -> Result<Self, ToolError> {
        let all = home.join("scratch");
        let create = || {
            let delay = signals::delay_exit();
            platform::create_private_folder(&all)?;
            let in_use = platform::create_private_file(&home.join("scratch.lock"))?;
            if in_use.try_lock().is_ok() {
                fs::read_dir(&all)?.flatten().for_each(|left| drop(fs::remove_dir_all(left.path())));
                in_use.unlock()?;
            }
            in_use.lock_shared()?;
            Ok(Self { folder: TempDir::new_in(&all)?, _in_use: in_use, _delay: delay })
        };
        create().map_err(ToolError::io(&all))
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A copy of `folder` that consists of symbolic links, except for the overlay's files. The folders above it are
    /// copied the same way, so that a path such as `../modules` still works.
    pub fn linked_copy(&self, name: &str, folder: &Path, overlay: &Overlay) -> Result<PathBuf, ToolError> {
        let root = self.join(name);
        let in_copy = |real: &Path| {
            root.join(real.components().filter(|part| matches!(part, Component::Normal(_))).collect::<PathBuf>())
        };
        let build = || {
            let folder = folder.canonicalize()?;
            let mut replaced = BTreeMap::new();
            for (path, content) in overlay {
                let parent = path.parent().unwrap_or(path).canonicalize()?;
                replaced.insert(parent.join(path.file_name().unwrap_or_default()), content);
            }
            let lowest = replaced.keys().filter_map(|path| path.parent()).chain([folder.as_path()]);
            let rebuilt: BTreeSet<&Path> = lowest.flat_map(Path::ancestors).collect();
            for real in &rebuilt {
                platform::create_private_folder(&in_copy(real))?;
                for path in names_in(real).map(|name| real.join(name)) {
                    if !rebuilt.contains(path.as_path()) && !replaced.contains_key(&path) {
                        platform::link(&path, &in_copy(&path))?;
                    }
                }
            }
            for (path, content) in &replaced {
                content.as_ref().map_or(Ok(()), |bytes| write_private(&in_copy(path), bytes))?;
            }
            Ok(in_copy(&folder))
        };
        build().map_err(ToolError::io(&root))
    }
}

/// A folder far above the project may not be listable, and then counts as empty.
fn names_in(folder: &Path) -> impl Iterator<Item = OsString> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name())
}

/// Creates the folders above the file too.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), platform::create_private_folder)?;
    platform::create_private_file(path)?.write_all(bytes)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_linked_copy_differs_by_its_overlay_and_leaves_the_real_files_alone() {
        let (real, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let names = ["root/main.tf", "root/kept.tf", "root/hidden.tf", "modules/a/main.tf", "modules/b/main.tf"];
        for name in names {
            write_private(&real.path().join(name), b"real").unwrap();
        }
        let root = real.path().join("root");
        let edited =
            ["main.tf", "new.tf", "../modules/a/main.tf"].map(|name| (root.join(name), Some(b"edit".to_vec())));
        let overlay = edited.into_iter().chain([(root.join("hidden.tf"), None)]).collect();

        let scratch = Scratch::new(home.path()).unwrap();
        let copy = scratch.linked_copy("tree", &root, &overlay).unwrap();
        let read = |name| fs::read_to_string(copy.join(name)).unwrap_or_default();
        let seen =
            ["main.tf", "new.tf", "../modules/a/main.tf", "kept.tf", "../modules/b/main.tf", "hidden.tf"].map(read);
        assert_eq!(seen, ["edit", "edit", "edit", "real", "real", ""]);

        drop(scratch);
        assert_eq!(names.map(|name| fs::read(real.path().join(name)).unwrap()), [b"real"; 5]);
        assert_eq!(names_in(&home.path().join("scratch")).count(), 0);
    }

    #[test]
    fn what_a_killed_run_left_is_swept_but_a_folder_in_use_is_not() {
        let home = tempfile::tempdir().unwrap();
        let left = home.path().join("scratch/left/plan");
        write_private(&left, b"secret").unwrap();
        let first = Scratch::new(home.path()).unwrap();
        assert!(!left.exists());
        write_private(&first.join("plan"), b"secret").unwrap();
        let _second = Scratch::new(home.path()).unwrap();
        assert!(first.join("plan").exists());
    }
}
