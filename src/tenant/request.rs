//! Names one read of one tenant.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Service;

/// One configuration of a provider. Each alias may stand for another organisation.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Tenant {
    pub service: Service,
    pub alias: Option<String>,
}

impl From<Service> for Tenant {
    fn from(service: Service) -> Self {
        Self { service, alias: None }
    }
}

/// `okta`, or `okta.eu`: the name under which `statemend.toml` maps it.
impl fmt::Display for Tenant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.service.provider())?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// One response.
    Document,
    /// Every page of a list. `envelope` is the dotted path to the items, where the body is not a bare array.
    List { envelope: Option<String> },
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Request {
    pub tenant: Tenant,
    /// Percent-encoded path and query, after the service's API root.
    pub path: String,
    pub form: Form,
}

impl Request {
    pub fn document(tenant: &Tenant, path: impl Into<String>) -> Self {
        Self { tenant: tenant.clone(), path: path.into(), form: Form::Document }
    }

    pub fn list(tenant: &Tenant, path: impl Into<String>, envelope: Option<&str>) -> Self {
        Self { tenant: tenant.clone(), path: path.into(), form: Form::List { envelope: envelope.map(str::to_owned) } }
    }
}

/// Says that a document is also an item of a list, so one listing can stand in for many reads.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Membership {
    pub list: Request,
    /// The member of an item that holds its ID.
    pub id_field: String,
    pub id: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Need {
    pub request: Request,
    pub listed: Option<Membership>,
}
