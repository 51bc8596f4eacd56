//! The catalog under Pulumi's names. Each type is derived from the Terraform type by the naming rules of Pulumi's
//! Terraform bridge.

mod names;
mod release;
mod rename;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, OnceLock};

use indexmap::IndexMap;
use serde::Deserialize;

pub(super) use names::token;
pub use release::{Release, Releases};
pub use rename::for_functions;
#[cfg(test)]
pub use rename::outputs_of;

use super::ResourceType;
use crate::tenant::Service;

/// By release, then by type.
type History = IndexMap<Release, IndexMap<String, Vec<String>>>;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Irregular {
    id_property: Vec<String>,
    tokens: HashMap<String, String>,
    former_tokens: HashMap<String, String>,
    since: History,
    until: History,
    computed_since: History,
}

/// A test demands that the file loads.
static OKTA: LazyLock<Irregular> =
    LazyLock::new(|| toml::from_str(include_str!("../../../assets/pulumi/okta.toml")).unwrap_or_default());

/// The release that added each attribute to a Ping type. A test demands that the file loads.
static PING_SINCE: LazyLock<History> =
    LazyLock::new(|| toml::from_str(include_str!("../../../assets/pulumi/ping.toml")).unwrap_or_default());

struct Renamed {
    types: Vec<Arc<ResourceType>>,
    by_token: HashMap<String, usize>,
}

pub(super) fn find(token: &str) -> Option<&'static ResourceType> {
    let renamed = of_service(Service::of_provider(token.split_once(':')?.0)?);
    renamed.by_token.get(token).map(|at| &*renamed.types[*at])
}

pub(super) fn types(service: Service) -> &'static [Arc<ResourceType>] {
    &of_service(service).types
}

fn of_service(service: Service) -> &'static Renamed {
    static RENAMED: [OnceLock<Renamed>; Service::ALL.len()] = [const { OnceLock::new() }; _];
    RENAMED[service as usize].get_or_init(|| {
        let mut renamer = rename::Renamer::new(service);
        let originals = super::of_service(service).types().iter();
        let types: Vec<_> = originals.map(|found| Arc::new(renamer.resource_type(found))).collect();
        let tokens = |(at, found): (usize, &Arc<ResourceType>)| {
            found.formerly.iter().chain([&found.name]).map(|token| (token.clone(), at)).collect::<Vec<_>>()
        };
        Renamed { by_token: types.iter().enumerate().flat_map(tokens).collect(), types }
    })
}

impl ResourceType {
    /// The provider's own name for the type, whatever a state calls it.
    pub fn provider_name(&self) -> &str {
        self.reference_names.first().unwrap_or(&self.name)
    }
}

#[cfg(test)]
mod tests;
