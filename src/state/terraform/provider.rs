//! Provider references such as `module.own.provider["registry.terraform.io/okta/okta"].eu`.

use std::sync::Arc;

use super::TerraformAddress;
use crate::state::{EditError, Provider, State};

const TERRAFORM_HOST: &str = "registry.terraform.io";
pub const OPENTOFU_HOST: &str = "registry.opentofu.org";

pub fn parse(reference: &str) -> Provider {
    let (module, package, alias) = split(reference).unwrap_or_default();
    let present = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    Provider {
        reference: reference.to_owned(),
        package: package.to_owned(),
        module: present(module),
        alias: present(alias),
    }
}

fn split(reference: &str) -> Option<(&str, &str, &str)> {
    if let Some((module, rest)) = reference.split_once("provider[\"") {
        let (source, alias) = rest.split_once("\"]")?;
        let package = source.rsplit_once('/')?.1;
        let alias = if alias.is_empty() { alias } else { alias.strip_prefix('.')? };
        return Some((module.trim_end_matches('.'), package, alias));
    }
    // Terraform 0.12 wrote `provider.okta.eu`.
    let (module, rest) = reference.rsplit_once("provider.")?;
    let (package, alias) = rest.split_once('.').unwrap_or((rest, ""));
    Some((module.trim_end_matches('.'), package, alias))
}

/// Only the providers' host tells the two tools' states apart.
pub fn is_opentofu(state: &State) -> bool {
    state.objects().iter().any(|object| object.provider.reference.contains(OPENTOFU_HOST))
}

/// `source` is the provider's `NAMESPACE/NAME`, for a state that does not use it yet.
pub fn provider_for(
    state: &State,
    address: &TerraformAddress,
    package: &str,
    source: &str,
) -> Result<Arc<Provider>, EditError> {
    let users = || state.objects().iter().filter(|resource| resource.provider.package == package);
    let (resource, module) = (address.resource().to_string(), address.module_text());
    let circles: [&dyn Fn(&TerraformAddress) -> bool; 3] =
        [&|other| other.resource().to_string() == resource, &|other| other.module_text() == module, &|_| true];
    for is_near in circles {
        let mut near: Vec<&Arc<Provider>> = users()
            .filter(|user| user.address.parse().is_ok_and(|other| is_near(&other)))
            .map(|user| &user.provider)
            .collect();
        near.sort_by_key(|provider| &provider.reference);
        near.dedup();
        let default = near.iter().find(|provider| provider.alias.is_none() && provider.module.is_none());
        match (near.as_slice(), default) {
            ([], _) => {}
            ([only], _) | (_, Some(only)) => return Ok(Arc::clone(only)),
            (several, None) => {
                let listed: Vec<&str> = several.iter().map(|provider| provider.reference.as_str()).collect();
                return Err(EditError::SeveralProviders {
                    address: address.to_string(),
                    providers: listed.join(" or "),
                });
            }
        }
    }
    let host = if is_opentofu(state) { OPENTOFU_HOST } else { TERRAFORM_HOST };
    Ok(Arc::new(parse(&format!("provider[\"{host}/{source}\"]"))))
}
