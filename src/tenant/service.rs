//! The table of services. A new service is one row here, an adapter in `live`, and its files in the catalog.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Everything about a service that is data. How to talk to it is its adapter's job.
pub struct ServiceInfo {
    /// The name for people.
    pub name: &'static str,
    /// The provider's name. It starts each type's name, and names the Pulumi package and the catalog's folder.
    pub provider: &'static str,
    /// The registry namespace that publishes the provider which the catalog describes.
    pub namespace: &'static str,
    /// Namespaces under which the same provider was published earlier. `-` is Terraform's mark for a provider that was
    /// installed before there were namespaces.
    pub former_namespaces: &'static [&'static str],
    /// Namespaces of providers that are known to store other attributes under the same type names.
    pub namesake_namespaces: &'static [&'static str],
    pub pulumi_package: PulumiPackage,
    pub id_form: IdForm,
    /// Whether every other object lives inside one of the top-level ones, as in PingOne's environments.
    pub has_containers: bool,
    /// The settings that say which tenant is meant.
    pub tenant_settings: &'static [TenantSetting],
    /// statemend's own variable for the API's address, which overrides those settings.
    pub url_variable: Option<&'static str>,
    /// The variables whose values must never be shown.
    pub secret_variables: &'static [&'static str],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PulumiPackage {
    /// Pulumi publishes the package. `assets/pulumi/` lists its irregular names and what each release has.
    Published,
    /// Each project generates it from the Terraform provider, so names follow the bridge's rules.
    Generated,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IdForm {
    /// Twenty letters and digits.
    Alphanumeric20,
    Uuid,
    /// Any text, often an ordinary word.
    Free,
}

/// One setting of a provider that picks the tenant.
pub struct TenantSetting {
    /// Each provider argument that sets it, with the variable that stands in for the argument. Newest first.
    pub names: &'static [(&'static str, &'static str)],
    pub default: Option<&'static str>,
    /// Gives the same text for two values that mean the same tenant.
    pub normalise: fn(&str) -> String,
}

impl TenantSetting {
    const fn plain(names: &'static [(&'static str, &'static str)]) -> Self {
        Self { names, default: None, normalise: |value| value.trim_matches('/').to_ascii_lowercase() }
    }

    /// The variable to name in advice.
    pub const fn variable(&self) -> &'static str {
        self.names[0].1
    }

    pub fn is_same(&self, one: &str, other: &str) -> bool {
        (self.normalise)(one) == (self.normalise)(other)
    }
}

/// Declares the enum, its list and its table together, so that none of them can lack a service.
macro_rules! services {
    ($($variant:ident => $info:expr,)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Service {
            $($variant,)+
        }

        impl Service {
            pub const ALL: [Self; [$(Self::$variant),+].len()] = [$(Self::$variant),+];

            pub fn info(self) -> &'static ServiceInfo {
                match self {
                    $(Self::$variant => &const { $info },)+
                }
            }
        }
    };
}

services! {
    Okta => ServiceInfo {
        name: "Okta",
        provider: "okta",
        namespace: "okta",
        former_namespaces: &["oktadeveloper", "terraform-providers", "-"],
        namesake_namespaces: &[],
        pulumi_package: PulumiPackage::Published,
        id_form: IdForm::Alphanumeric20,
        has_containers: false,
        tenant_settings: &[okta::ORG_NAME, okta::BASE_URL, okta::HTTP_PROXY],
        url_variable: Some(okta::URL),
        secret_variables: &[okta::ACCESS_TOKEN, okta::API_TOKEN, okta::PRIVATE_KEY],
    },
    PingOne => ServiceInfo {
        name: "PingOne",
        provider: "pingone",
        namespace: "pingidentity",
        former_namespaces: &[],
        namesake_namespaces: &[],
        pulumi_package: PulumiPackage::Generated,
        id_form: IdForm::Uuid,
        has_containers: true,
        tenant_settings: &[pingone::REGION, pingone::ENVIRONMENT_ID, pingone::API_HOSTNAME, pingone::AUTH_HOSTNAME],
        url_variable: Some(pingone::API_URL),
        secret_variables: &[pingone::CLIENT_SECRET, pingone::ACCESS_TOKEN],
    },
    PingFederate => ServiceInfo {
        name: "PingFederate",
        provider: "pingfederate",
        namespace: "pingidentity",
        former_namespaces: &[],
        namesake_namespaces: &["iwarapter"],
        pulumi_package: PulumiPackage::Generated,
        id_form: IdForm::Free,
        has_containers: false,
        tenant_settings: &[pingfederate::HOST, pingfederate::API_PATH],
        url_variable: None,
        secret_variables: &[pingfederate::PASSWORD, pingfederate::CLIENT_SECRET, pingfederate::ACCESS_TOKEN],
    },
}

/// The settings that both the table and Okta's adapter name.
pub mod okta {
    use super::TenantSetting;

    pub const ORG_NAME: TenantSetting = TenantSetting::plain(&[("org_name", "OKTA_ORG_NAME")]);
    pub const BASE_URL: TenantSetting =
        TenantSetting { default: Some("okta.com"), ..TenantSetting::plain(&[("base_url", "OKTA_BASE_URL")]) };
    /// Despite its name, this replaces the org's URL.
    pub const HTTP_PROXY: TenantSetting = TenantSetting::plain(&[("http_proxy", "OKTA_HTTP_PROXY")]);
    pub const URL: &str = "STATEMEND_OKTA_URL";
    pub const ACCESS_TOKEN: &str = "OKTA_ACCESS_TOKEN";
    pub const API_TOKEN: &str = "OKTA_API_TOKEN";
    pub const PRIVATE_KEY: &str = "OKTA_API_PRIVATE_KEY";
}

/// The settings that both the table and PingOne's adapter name.
pub mod pingone {
    use super::TenantSetting;

    pub const REGION: TenantSetting = TenantSetting {
        names: &[("region_code", "PINGONE_REGION_CODE"), ("region", "PINGONE_REGION")],
        default: None,
        normalise: |value| domain_of(value).map_or_else(|| value.to_ascii_lowercase(), |top| format!(".{top}")),
    };
    /// The worker's own environment, which is all that a provider block says about the organisation.
    pub const ENVIRONMENT_ID: TenantSetting = TenantSetting::plain(&[("environment_id", "PINGONE_ENVIRONMENT_ID")]);
    pub const API_HOSTNAME: TenantSetting =
        TenantSetting::plain(&[("service_endpoints.api_hostname", "PINGONE_API_SERVICE_HOSTNAME")]);
    pub const AUTH_HOSTNAME: TenantSetting =
        TenantSetting::plain(&[("service_endpoints.auth_hostname", "PINGONE_AUTH_SERVICE_HOSTNAME")]);
    pub const API_URL: &str = "STATEMEND_PINGONE_API_URL";
    pub const CLIENT_SECRET: &str = "PINGONE_CLIENT_SECRET";
    pub const ACCESS_TOKEN: &str = "PINGONE_API_ACCESS_TOKEN";

    /// Each region's code, its name in provider 0.x, and its top-level domain.
    pub const REGIONS: [(&str, &str, &str); 6] = [
        ("NA", "NorthAmerica", "com"),
        ("EU", "Europe", "eu"),
        ("AP", "AsiaPacific", "asia"),
        ("AU", "Australia-AsiaPacific", "com.au"),
        ("CA", "Canada", "ca"),
        ("SG", "Singapore", "sg"),
    ];

    /// The top-level domain of a region, given its code or its name.
    pub fn domain_of(region: &str) -> Option<&'static str> {
        let is_it = |spelling: &str| spelling.eq_ignore_ascii_case(region);
        REGIONS.iter().find(|(code, name, _)| is_it(code) || is_it(name)).map(|(.., domain)| *domain)
    }
}

/// The settings that both the table and PingFederate's adapter name.
pub mod pingfederate {
    use super::TenantSetting;

    pub const HOST: TenantSetting = TenantSetting::plain(&[("https_host", "PINGFEDERATE_PROVIDER_HTTPS_HOST")]);
    pub const API_PATH: TenantSetting = TenantSetting {
        default: Some("/pf-admin-api/v1"),
        ..TenantSetting::plain(&[("admin_api_path", "PINGFEDERATE_PROVIDER_ADMIN_API_PATH")])
    };
    pub const PASSWORD: &str = "PINGFEDERATE_PROVIDER_PASSWORD";
    pub const CLIENT_SECRET: &str = "PINGFEDERATE_PROVIDER_OAUTH_CLIENT_SECRET";
    pub const ACCESS_TOKEN: &str = "PINGFEDERATE_PROVIDER_ACCESS_TOKEN";
}

impl Service {
    pub fn provider(self) -> &'static str {
        self.info().provider
    }

    pub fn of_provider(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|service| service.provider() == name)
    }

    /// Whether text that equals one of this service's IDs can be nothing but that ID.
    pub fn has_opaque_ids(self) -> bool {
        self.info().id_form != IdForm::Free
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.info().name)
    }
}
