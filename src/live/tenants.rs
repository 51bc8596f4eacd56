//! Finds the client for each tenant, or the reason that there is none.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use reqwest::Url;

use super::budget::Budget;
use super::client::Client;
use super::limits::Limits;
use super::progress::Meter;
use super::settings::{Settings, Variables, without_line_end};
use super::sign_in::Vault;
use super::snapshot::Recording;
use super::transport::PROXY_VARIABLES;
use super::{Connection, adapter, locked, not_connected};
use crate::hint::Hint;
use crate::tenant::{Failure, Service, Tenant};
use crate::value::text::printable;

pub struct Tenants {
    pub vault: Arc<Vault>,
    pub meter: Arc<Meter>,
    settings: Settings,
    limits: Limits,
    recording: Option<Recording>,
    clients: Mutex<HashMap<Tenant, Result<Arc<Client>, Failure>>>,
    /// These outlive the clients: reloading does not refill a rate bucket.
    budgets: Mutex<HashMap<Tenant, Arc<Budget>>>,
}

impl Tenants {
    pub fn new(settings: Settings, limits: Limits) -> Self {
        Self {
            vault: Arc::new(credentials_in(&settings)),
            meter: Arc::default(),
            settings,
            limits,
            recording: None,
            clients: Mutex::default(),
            budgets: Mutex::default(),
        }
    }

    pub fn recorded(recording: Recording) -> Self {
        Self { recording: Some(recording), ..Self::new(Settings::default(), Limits::STATED) }
    }

    pub fn recorded_at(&self) -> Option<Timestamp> {
        self.recording.as_ref().map(|recording| recording.taken)
    }

    pub fn connection(&self, tenant: &Tenant) -> Result<Connection, Failure> {
        match self.recording.as_ref().and_then(|recording| recording.connections.get(tenant)) {
            Some(connection) => Ok(connection.clone()),
            None => Ok(self.client(tenant)?.connection.clone()),
        }
    }

    pub fn client(&self, tenant: &Tenant) -> Result<Arc<Client>, Failure> {
        locked(&self.clients).entry(tenant.clone()).or_insert_with(|| self.connect(tenant)).clone()
    }

    /// Drops each client, with its token and what it learnt of failures.
    pub fn forget(&self) {
        locked(&self.clients).clear();
    }

    fn connect(&self, tenant: &Tenant) -> Result<Arc<Client>, Failure> {
        if self.recording.is_some() {
            return Err(not_connected("the snapshot does not hold this; open the live tenant to read it"));
        }
        if self.settings.offline {
            return Err(not_connected("the tenant is not read offline").with_hint(Hint::GoOnline));
        }
        if let Some(doubt) = self.settings.doubts.get(tenant) {
            return Err(not_connected(printable(doubt)));
        }
        let adapter = adapter::of(tenant.service);
        let endpoint = adapter.endpoint(&Variables::of(&self.settings, tenant)?)?;
        let budget = Arc::clone(locked(&self.budgets).entry(tenant.clone()).or_insert_with(|| {
            Arc::new(Budget::new(tenant.clone(), adapter.pace(), self.settings.api_share, Arc::clone(&self.meter)))
        }));
        Ok(Arc::new(Client::new(adapter, endpoint, budget, Arc::clone(&self.vault), self.limits)))
    }
}

/// Every credential under any prefix, whether or not it comes to be used.
fn credentials_in(settings: &Settings) -> Vault {
    let vault = Vault::default();
    for (name, value) in &settings.variables {
        let is_among = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        if Service::ALL.into_iter().any(|service| is_among(service.info().secret_variables)) {
            vault.keep(without_line_end(value));
        } else if is_among(&PROXY_VARIABLES)
            && let Some(password) = Url::parse(value).ok().as_ref().and_then(Url::password)
        {
            vault.keep(&percent_decode_str(password).decode_utf8_lossy());
        }
    }
    vault
}
