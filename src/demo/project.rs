//! Writes the demo's project into a folder.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{DemoError, Files};

pub struct DemoProject {
    folder: PathBuf,
}

impl DemoProject {
    /// Writes nothing if any of its files is already there.
    pub fn write(folder: &Path) -> Result<Self, DemoError> {
        let file = |name: &str| Some((folder.join(name.strip_prefix("project/")?), Files::get(name)?.data));
        let files: Vec<_> = Files::iter().filter_map(|name| file(&name)).collect();
        if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
            return Err(DemoError::Exists(path.clone()));
        }
        for (path, content) in files {
            let written = fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| File::create_new(&path)?.write_all(&content));
            written.map_err(|cause| DemoError::Write { path, cause })?;
        }
        Ok(Self { folder: folder.to_owned() })
    }

    /// The two state files. They are opened as files, so that the operator's variables cannot select another workspace.
    pub fn states(&self) -> [PathBuf; 2] {
        [self.folder.join("terraform.tfstate"), self.folder.join("pulumi").join("stack.json")]
    }

    /// The state of a small project that has an `errored.tfstate` beside it.
    pub fn failed_apply(&self) -> PathBuf {
        self.folder.join("failed-apply").join("terraform.tfstate")
    }

    pub fn plan(&self) -> PathBuf {
        self.folder.join("plan.json")
    }
}
