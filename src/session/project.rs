//! One open state as it is stored, and what lies beside it: settings, code and providers' schemas.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::error::read_if_present;
use super::files::DiskFiles;
use super::{Options, SessionError};
use crate::catalog::provider_source;
use crate::catalog::pulumi::Release;
use crate::code::ProjectFiles;
use crate::code::eval::Evaluation;
use crate::code::hcl::{self, Configuration};
use crate::inspect::secrets_in;
use crate::repair::{RuleEdit, SETTINGS_FILE, Settings};
use crate::state::State;
use crate::state::pulumi::PassphraseKey;
use crate::state::terraform::schema::ProviderSchemas;
use crate::state::terraform::{ProviderSource, is_opentofu};
use crate::store::{FileEdit, Loaded, Store};
use crate::tenant::{Service, Tenant};
use crate::tool::{Cancel, ToolError};
use crate::value::{Secrets, is_secret_name};

#[derive(Clone)]
pub struct Project {
    pub store: Arc<Store>,
    pub loaded: Loaded,
    pub settings: Settings,
    /// Its path as it was given.
    pub root: PathBuf,
    /// It was opened to be started, so a missing state is no loss.
    pub is_new: bool,
    /// Chosen in this session. They replace those of the command line and of `statemend.toml`.
    pub chosen_variable_files: Option<Vec<PathBuf>>,
    /// Lends its parsed files to the next evaluation.
    pub latest_evaluation: Arc<Mutex<Option<Arc<Evaluation>>>>,
    /// The other versions that lie beside the state, read on first use.
    pub(super) copies: Arc<OnceLock<Vec<super::copies::FoundCopy>>>,
    /// Deriving it takes a million rounds of hashing.
    pub passphrase_key: Arc<OnceLock<Option<PassphraseKey>>>,
    /// Kept once they have been read. A failure is tried again.
    schemas: Arc<OnceLock<ProviderSchemas>>,
}

impl Project {
    /// Blocks.
    pub fn open(path: &Path, options: &Options) -> Result<Self, SessionError> {
        Self::load(Arc::new(Store::open(path, &options.store)?), path, &options.secrets)
    }

    /// Blocks.
    pub fn load(store: Arc<Store>, root: &Path, secrets: &Secrets) -> Result<Self, SessionError> {
        let inputs = store.wrapper_variables().iter().filter(|(name, _)| is_secret_name(name));
        secrets.add(inputs.map(|(_, value)| value.clone()));
        let (loaded, settings) = (store.load()?, read_settings(&store)?);
        let project = Self {
            store,
            loaded: loaded.clone(),
            settings,
            root: root.to_owned(),
            is_new: false,
            chosen_variable_files: None,
            latest_evaluation: Arc::default(),
            copies: Arc::default(),
            passphrase_key: Arc::default(),
            schemas: Arc::default(),
        };
        Ok(project.with_loaded(loaded, secrets))
    }

    /// The same project as it is stored now. Blocks.
    pub fn reloaded(&self, secrets: &Secrets) -> Result<Self, SessionError> {
        let fresh = Self::load(Arc::clone(&self.store), &self.root, secrets)?;
        let fresh = if self.loaded.damage().is_some() { fresh.modelled_on(&self.loaded.state)? } else { fresh };
        let chosen_variable_files = self.chosen_variable_files.clone();
        Ok(Self { is_new: self.is_new, chosen_variable_files, ..fresh }.with_newness_checked())
    }

    /// If its state is lost, the stand-in takes the format and the lineage of this copy.
    pub fn modelled_on(self, copy: &crate::state::State) -> Result<Self, SessionError> {
        Ok(Self { loaded: self.store.modelled_on(&self.loaded, copy)?, ..self })
    }

    pub fn with_loaded(self, loaded: Loaded, secrets: &Secrets) -> Self {
        let state = Arc::clone(&loaded.state);
        secrets.add_later(move || secrets_in(&state));
        Self { loaded, ..self }.with_newness_checked()
    }

    /// Once it has had a state, a missing one is a loss.
    fn with_newness_checked(self) -> Self {
        Self { is_new: self.is_new && self.loaded.damage().is_some(), ..self }
    }

    /// `statemend.toml` as it is on disk now, with these edits. The edit is `None` if they change nothing.
    pub fn edit_settings(&self, edits: &[RuleEdit]) -> Result<(Settings, Option<FileEdit>), SessionError> {
        let path = settings_path(&self.store);
        let before = read_if_present(&path)?;
        let old = before.as_deref().unwrap_or_default();
        let after = Settings::edit(old, edits).map_err(SessionError::file(&path))?;
        let settings = Settings::read(&after).map_err(SessionError::file(&path))?;
        Ok((settings, (after != old).then_some(FileEdit { path, before, after: Some(after) })))
    }

    /// Reads the configuration from disk.
    pub fn configuration(&self, options: &Options) -> Configuration {
        let location = self.store.location();
        let data = options.variables.get("TF_DATA_DIR").filter(|folder| !folder.is_empty());
        let manifest = Path::new(data.map_or(".terraform", String::as_str)).join(hcl::MODULE_MANIFEST);
        let manifest = DiskFiles::new(&location.working_folder).read(&manifest);
        let files = Arc::new(DiskFiles::new(&location.code));
        Configuration::load(files, manifest.as_deref().ok(), is_opentofu(&self.loaded.state))
    }

    /// The files in which a configuration differs from what it was loaded from.
    pub fn code_edits(&self, configuration: &Configuration) -> Vec<FileEdit> {
        let on_disk = |edit: crate::code::FileEdit| FileEdit {
            path: self.store.location().code.join(edit.path),
            before: edit.before.map(String::into_bytes),
            after: Some(edit.after.into_bytes()),
        };
        configuration.edits().into_iter().map(on_disk).collect()
    }

    /// The literal arguments of the provider blocks.
    pub fn provider_literals(&self) -> HashMap<Tenant, HashMap<String, String>> {
        let files = DiskFiles::new(&self.store.location().working_folder);
        let providers = hcl::provider_arguments(&files, is_opentofu(&self.loaded.state));
        let of_tenant = |(name, alias, arguments): (String, _, _)| {
            Some((Tenant { service: Service::of_provider(&name)?, alias }, arguments))
        };
        providers.into_iter().filter_map(of_tenant).collect()
    }

    /// The source address of each provider in the lock file.
    pub fn locked_providers(&self) -> Vec<String> {
        self.lock_file().into_iter().map(|(source, _)| source).collect()
    }

    /// The release of each service's own provider in the lock file.
    pub fn locked_releases(&self) -> HashMap<Service, Release> {
        let of_service = |(source, version): (String, Option<String>)| {
            let is_own = |service: &Service| source.ends_with(&format!("/{}", provider_source(*service)));
            Some((Service::ALL.into_iter().find(is_own)?, Release::parse(&version?)?))
        };
        self.lock_file().into_iter().filter_map(of_service).collect()
    }

    fn lock_file(&self) -> Vec<(String, Option<String>)> {
        hcl::locked_providers(&DiskFiles::new(&self.store.location().working_folder))
    }

    /// The schemas, if they have been read already.
    pub fn loaded_schemas(&self) -> Option<&ProviderSchemas> {
        self.schemas.get()
    }

    /// The installed providers' schemas, or `None` if the project is not initialised. The first call may run the tool.
    pub fn schemas(&self, cancel: &Cancel) -> Result<Option<&ProviderSchemas>, ToolError> {
        if self.schemas.get().is_none()
            && self.loaded.state.dialect().conventions().uses_terraform
            && let Ok(tool) = self.store.terraform()
            && (tool.has_providers() || needs_no_provider(&self.loaded.state))
        {
            let schemas = tool.schemas(cancel)?;
            self.schemas.get_or_init(|| schemas);
        }
        Ok(self.schemas.get())
    }
}

/// The tool's own types, such as `terraform_data`, have schemas although nothing is installed.
fn needs_no_provider(state: &State) -> bool {
    matches!(state.providers(), [only] if ProviderSource::of(only).is_some_and(|source| source.is_built_in()))
}

pub fn settings_path(store: &Store) -> PathBuf {
    store.location().project.join(SETTINGS_FILE)
}

pub fn read_settings(store: &Store) -> Result<Settings, SessionError> {
    let path = settings_path(store);
    Settings::read(&read_if_present(&path)?.unwrap_or_default()).map_err(SessionError::file(&path))
}
