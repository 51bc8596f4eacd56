//! Finds the client for each tenant, or the reason that there is none.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use reqwest::Url;

use super::budget::Budget;
use super::client::Client;
use super::limits::Limits;
use super::memory::MemoryUse;
use super::progress::ProgressMeter;
use super::settings::{Settings, without_line_end};
use super::sign_in::Vault;
use super::snapshot::SnapshotOrigin;
use super::transport::PROXY_VARIABLES;
use super::{Connection, adapter, locked, not_connected};
use crate::hint::Hint;
use crate::tenant::{Failure, Service, Tenant};

pub struct Tenants {
    pub vault: Arc<Vault>,
    pub meter: Arc<ProgressMeter>,
    settings: Settings,
    limits: Limits,
    recording: Option<SnapshotOrigin>,
    clients: Mutex<HashMap<Tenant, Result<Arc<Client>, Failure>>>,
    /// Shared by the clients, and replaced with them.
    memory: Mutex<Arc<MemoryUse>>,
    /// These outlive the clients: reloading does not refill a rate bucket.
    budgets: Mutex<HashMap<Tenant, Arc<Budget>>>,
}

impl Tenants {
    pub fn new(settings: Settings, limits: Limits) -> Self {
        let vault = Vault(Arc::clone(&settings.secrets));
        for credential in credentials_in(&settings.variables) {
            vault.keep(&credential);
        }
        Self {
            vault: Arc::new(vault),
            memory: Mutex::new(MemoryUse::new(settings.memory_limit)),
            meter: Arc::default(),
            settings,
            limits,
            recording: None,
            clients: Mutex::default(),
            budgets: Mutex::default(),
        }
    }

    pub fn recorded(recording: SnapshotOrigin) -> Self {
        Self { recording: Some(recording), ..Self::new(Settings::default(), Limits::STATED) }
    }

    pub fn recorded_at(&self) -> Option<Timestamp> {
        self.recording.as_ref().map(|recording| recording.taken)
    }

    pub fn recorded_tenants(&self) -> Vec<Tenant> {
        self.recording.iter().flat_map(|recording| recording.connections.keys()).cloned().collect()
    }

    pub fn connection(&self, tenant: &Tenant) -> Result<Connection, Failure> {
        match self.recording.as_ref().and_then(|recording| recording.connections.get(tenant)) {
            Some(connection) => Ok(connection.clone()),
            None => Ok(self.client(tenant)?.connection.clone()),
        }
    }

    pub fn client(&self, tenant: &Tenant) -> Result<Arc<Client>, Failure> {
        let connect = || self.connect(tenant).inspect_err(|failure| tracing::info!(%tenant, %failure, "not connected"));
        locked(&self.clients).entry(tenant.clone()).or_insert_with(connect).clone()
    }

    /// Drops each client, with its token and what it learnt of failures.
    pub fn forget(&self) {
        *locked(&self.memory) = MemoryUse::new(self.settings.memory_limit);
        locked(&self.clients).clear();
    }

    fn connect(&self, tenant: &Tenant) -> Result<Arc<Client>, Failure> {
        if self.recording.is_some() {
            return Err(not_connected("the snapshot does not hold this; open the live tenant to read it"));
        }
        if self.settings.offline {
            return Err(not_connected("the tenant is not read offline").with_hint(Hint::GoOnline));
        }
        let (adapter, endpoint) = (adapter::of(tenant.service), self.settings.endpoint(tenant)?);
        let budget = Arc::clone(locked(&self.budgets).entry(tenant.clone()).or_insert_with(|| {
            Arc::new(Budget::new(tenant.clone(), adapter.pace(), self.settings.api_share, Arc::clone(&self.meter)))
        }));
        let memory = Arc::clone(&locked(&self.memory));
        Ok(Arc::new(Client::new(adapter, endpoint, budget, Arc::clone(&self.vault), memory, self.limits)))
    }
}

/// Every credential under any prefix, whether or not it comes to be used.
pub fn credentials_in(variables: &HashMap<String, String>) -> Vec<String> {
    let mut credentials = Vec::new();
    for (name, value) in variables {
        let is_among = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        if Service::ALL.into_iter().any(|service| is_among(service.info().secret_variables)) {
            credentials.push(without_line_end(value).to_owned());
        } else if is_among(&PROXY_VARIABLES)
            && let Some(password) = Url::parse(value).ok().as_ref().and_then(Url::password)
        {
            credentials.push(percent_decode_str(password).decode_utf8_lossy().into_owned());
        }
    }
    credentials.retain(|credential| !credential.is_empty());
    credentials
}
