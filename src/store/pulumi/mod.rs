//! Where a Pulumi stack lives, other than in an exported file: a self-managed backend's folder, or behind the CLI.

mod checkpoint;
mod lock;
mod project;

use std::path::Path;

use super::backend::Backend;
use super::{Options, StoreError};
use crate::tool::pulumi::PROJECT_FILES;

/// `None` if the path is no Pulumi project or checkpoint.
pub(super) fn backend(path: &Path, options: &Options) -> Result<Option<Box<dyn Backend>>, StoreError> {
    if PROJECT_FILES.iter().any(|name| path.join(name).is_file()) {
        return Ok(Some(Box::new(project::PulumiProject::open(path, options)?)));
    }
    Ok(checkpoint::Checkpoint::at(path)?.map(|found| Box::new(found) as Box<dyn Backend>))
}
