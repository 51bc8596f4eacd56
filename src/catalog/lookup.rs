//! Finds a resource's type in the catalog. The type's name is not enough: other providers use the same names.

use super::{Kind, OneOff, ResourceType, find, one_offs, pulumi};
use crate::state::terraform::ProviderSource;
use crate::state::{Provider, Resource};
use crate::tenant::{PulumiPackage, Service};
use crate::value::{Value, is_empty, is_sealed};

/// On these hosts a namespace identifies a publisher. Anywhere else it may be a company's own copy of any provider.
const PUBLIC_REGISTRIES: [&str; 2] = ["registry.terraform.io", "registry.opentofu.org"];

/// Why the catalog does not describe a resource.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    #[error("statemend's catalog does not have this type")]
    UnknownType,
    #[error("its attributes are still in the flat form of Terraform 0.11")]
    FlatAttributes,
    #[error("its provider is {provider}, and statemend knows this type only as {} stores it", provider_source(*.service))]
    OtherProvider { provider: String, service: Service },
    #[error("its provider stores `{attribute}` in another shape than {} does", provider_source(*.service))]
    OtherShape { attribute: String, service: Service },
}

/// The type of a stored resource.
pub fn type_of(resource: &Resource) -> Result<&'static ResourceType, Unsupported> {
    let (found, is_certain) = match_provider(&resource.type_name, source_in(&resource.provider.reference))?;
    if resource.flat {
        return Err(Unsupported::FlatAttributes);
    }
    if !is_certain {
        require_shape(found, resource.attributes())?;
    }
    Ok(found)
}

/// The action that a stored resource stands for, if its type has nothing to read.
pub fn one_off_of(resource: &Resource) -> Option<&'static OneOff> {
    match_one_off(&resource.type_name, source_in(&resource.provider.reference))
}

fn match_one_off(name: &str, source: Option<&str>) -> Option<&'static OneOff> {
    let service = Service::of_provider(name.split([':', '_']).next()?)?;
    match_source(service, source).ok()?;
    one_offs(service).find(|action| action.name == name || pulumi::token(service, &action.name) == name)
}

/// The type that a new resource would have under this provider.
pub fn type_under(type_name: &str, provider: &Provider) -> Result<&'static ResourceType, Unsupported> {
    Ok(match_provider(type_name, source_in(&provider.reference))?.0)
}

/// The type of a resource in a plan. `source` is its `provider_name`, and `values` its attributes before or after.
pub fn type_in_plan(type_name: &str, source: &str, values: &Value) -> Result<&'static ResourceType, Unsupported> {
    let (found, is_certain) = match_provider(type_name, source.contains('/').then_some(source))?;
    if !is_certain {
        require_shape(found, values)?;
    }
    Ok(found)
}

/// The provider's `NAMESPACE/NAME` in the public registries.
pub fn provider_source(service: Service) -> String {
    format!("{}/{}", service.info().namespace, service.provider())
}

/// Whether a source is known to be another publisher's provider, which only shares its name with one in the catalog.
pub fn is_namesake(source: &ProviderSource) -> bool {
    let namesakes = Service::of_provider(&source.name).map(|service| service.info().namesake_namespaces);
    namesakes.is_some_and(|all| all.contains(&source.namespace.as_str()))
}

/// `HOST/NAMESPACE/NAME` from a state's reference. Pulumi's references and those of Terraform 0.12 have none.
fn source_in(reference: &str) -> Option<&str> {
    Some(reference.split_once("provider[\"")?.1.split_once('"')?.0)
}

/// Also says whether the source proves that the provider is the one which the catalog describes.
fn match_provider(type_name: &str, source: Option<&str>) -> Result<(&'static ResourceType, bool), Unsupported> {
    let found = find(type_name).ok_or(Unsupported::UnknownType)?;
    Ok((found, match_source(found.service, source)?))
}

/// `true` if the source proves that the provider is the service's own, and `false` if it may be.
fn match_source(service: Service, source: Option<&str>) -> Result<bool, Unsupported> {
    let info = service.info();
    let Some(source) = source else {
        // A published Pulumi package has one origin. A generated one may wrap any provider of that name.
        return Ok(info.pulumi_package == PulumiPackage::Published);
    };
    // Terraform compares source addresses without regard to case.
    let lower_case = source.to_ascii_lowercase();
    let mut parts = lower_case.rsplit('/');
    let (name, namespace) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let is_public = parts.next().is_none_or(|host| PUBLIC_REGISTRIES.contains(&host));
    if name == info.provider && (namespace == info.namespace || info.former_namespaces.contains(&namespace)) {
        Ok(true)
    } else if name == info.provider && !is_public && !info.namesake_namespaces.contains(&namespace) {
        Ok(false)
    } else {
        Err(Unsupported::OtherProvider { provider: source.to_owned(), service })
    }
}

/// Where the source leaves a doubt, a scalar in place of a collection, or the reverse, shows another provider.
fn require_shape(found: &ResourceType, values: &Value) -> Result<(), Unsupported> {
    for (name, value) in values.as_object().into_iter().flatten() {
        let Some(attribute) = found.attributes.get(name) else { continue };
        let wants_scalar =
            matches!(attribute.suiting(value).kind, Kind::String | Kind::Bool | Kind::Number | Kind::Json);
        let is_scalar = !value.is_array() && !value.is_object();
        if wants_scalar != is_scalar && !is_empty(value) && !is_sealed(value) {
            return Err(Unsupported::OtherShape { attribute: name.clone(), service: found.service });
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::state::State;

    const CLIENT: &str = "pingfederate_oauth_client";

    fn look_up(type_name: &str, reference: &str, attributes: Value) -> Result<(), Unsupported> {
        let instances = json!([{"schema_version": 0, "attributes": attributes}]);
        let resource =
            json!({"mode": "managed", "type": type_name, "name": "a", "provider": reference, "instances": instances});
        let state = json!({"version": 4, "serial": 1, "lineage": "l", "outputs": {}, "resources": [resource]});
        type_of(&State::parse(state.to_string()).unwrap().objects()[0]).map(drop)
    }

    fn from(source: &str) -> String {
        format!("provider[\"{source}\"]")
    }

    #[test]
    fn former_sources_mirrors_and_both_registries_are_the_same_provider() {
        for source in [
            "registry.terraform.io/okta/okta",
            "registry.opentofu.org/okta/okta",
            "registry.terraform.io/Okta/okta",
            "registry.terraform.io/oktadeveloper/okta",
            "registry.terraform.io/terraform-providers/okta",
            "registry.terraform.io/-/okta",
            "mirror.example.com:8443/okta/okta",
            "app.terraform.io/acme/okta",
        ] {
            assert_eq!(look_up("okta_group", &from(source), json!({"name": "A"})), Ok(()), "{source}");
        }
        assert_eq!(look_up("okta_group", "provider.okta.eu", json!({})), Ok(()));
        assert_eq!(look_up("okta_group", &format!("module.m.{}.eu", from("h/okta/okta")), json!({})), Ok(()));
    }

    #[test]
    fn a_namesake_is_unsupported_and_named() {
        for (type_name, source) in [
            (CLIENT, "registry.terraform.io/iwarapter/pingfederate"),
            (CLIENT, "mirror.example.com/iwarapter/pingfederate"),
            (CLIENT, "registry.terraform.io/-/pingfederate"),
            ("okta_group", "registry.opentofu.org/someone/okta"),
            ("okta_group", "registry.terraform.io/okta/other"),
        ] {
            let reason = look_up(type_name, &from(source), json!({})).unwrap_err();
            assert!(reason.to_string().contains(source), "{reason}");
            assert_eq!(type_in_plan(type_name, source, &Value::Null).unwrap_err(), reason);
        }
        assert_eq!(look_up("okta_novelty", &from("h/okta/okta"), json!({})), Err(Unsupported::UnknownType));
    }

    #[test]
    fn a_one_off_action_is_known_by_either_name_and_only_under_its_own_provider() {
        let export = "pingfederate_connection_metadata_export";
        let action = |name, source| match_one_off(name, source).map(|action| &*action.name);
        let own = Some("registry.terraform.io/pingidentity/pingfederate");
        assert_eq!(action(export, own), Some(export));
        assert_eq!(action("pingfederate:index/connectionMetadataExport:ConnectionMetadataExport", None), Some(export));
        assert_eq!(action(export, Some("registry.terraform.io/iwarapter/pingfederate")), None);
        assert_eq!(action(CLIENT, own), None);
    }

    #[test]
    fn where_the_source_does_not_tell_the_stored_shape_does() {
        for reference in [from("registry.example.com/acme/pingfederate"), "provider.pingfederate".to_owned()] {
            let with_link = |link| look_up(CLIENT, &reference, json!({"default_access_token_manager_ref": link}));
            assert_eq!(with_link(json!({"id": "jwt"})), Ok(()));
            assert!(matches!(with_link(json!("jwt")), Err(Unsupported::OtherShape { .. })));
        }
    }
}
