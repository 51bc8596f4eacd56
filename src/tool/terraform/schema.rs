//! Fetches the providers' schemas, and caches them under the hash of the lock file.

use std::fs;

use sha2::{Digest, Sha256};

use super::Terraform;
use super::project::{LOCK_FILE, STATE_FILE, WORKSPACES_FOLDER};
use super::sandbox::Sandbox;
use crate::state::terraform::schema::ProviderSchemas;
use crate::tool::scratch::write_private;
use crate::tool::{Cancel, ToolError};

impl Terraform {
    /// Whether the project has locked providers and has installed them where statemend can run them.
    pub fn has_providers(&self) -> bool {
        self.project.forwarding_unit().is_none()
            && self.project.folder.join(LOCK_FILE).is_file()
            && self.project.data.join("providers").is_dir()
    }

    /// Needs no credentials, and does not reach the backend.
    pub fn schemas(&self, cancel: &Cancel) -> Result<ProviderSchemas, ToolError> {
        let cache = fs::read(self.project.folder.join(LOCK_FILE)).ok().map(|locked| {
            let digest: String = Sha256::digest(locked).iter().take(16).map(|byte| format!("{byte:02x}")).collect();
            self.home.join("schemas").join(format!("{digest}.json"))
        });
        if let Some(cached) = cache.as_ref().and_then(|path| serde_json::from_slice(&fs::read(path).ok()?).ok()) {
            return Ok(cached);
        }
        // With no backend the tool would read the state beside the code, and fail on a provider that only it names.
        let stateless = [STATE_FILE, WORKSPACES_FOLDER].map(|name| (self.project.folder.join(name), None)).into();
        let has_state_beside = self.project.saved.is_none() && self.project.unit.is_none();
        let sandbox = Sandbox::new(self, has_state_beside.then_some(&stateless))?;
        let mut command = sandbox.command(&["providers", "schema"]);
        let finished = super::run_reader(command.arg("-json"), b"", cancel)?;
        let command = finished.command.clone();
        let json = finished.output()?;
        let schemas = serde_json::from_slice(&json).map_err(|_| ToolError::Unreadable { command })?;
        // A cache that is missing or cut short only costs the next run a second.
        let _ = cache.map(|path| write_private(&path, &json));
        Ok(schemas)
    }
}
