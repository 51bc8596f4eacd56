//! Where a Pulumi stack lives, other than in an exported file: a self-managed backend's folder, or behind the CLI.

mod checkpoint;
mod lock;
mod project;

use std::path::Path;

pub(super) use checkpoint::unpack;

use super::find::Found;
use super::{Options, StoreError};
use crate::tool::pulumi::PROJECT_FILES;

/// `None` if the path is not a Pulumi project or checkpoint.
pub(super) fn backend(path: &Path, options: &Options) -> Result<Option<Found>, StoreError> {
    if PROJECT_FILES.iter().any(|name| path.join(name).is_file()) {
        return project::open(path, options).map(Some);
    }
    Ok(checkpoint::Checkpoint::at(path)?.map(Found::plain))
}
