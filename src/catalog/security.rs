//! Which types and attributes guard access.

use super::{Attribute, ResourceType};
use crate::value::{Path, Step, Value};

impl ResourceType {
    /// Whether a change at this path, between these values, touches something that guards access.
    pub fn guards_access_at(&self, path: &Path, values: [&Value; 2]) -> bool {
        let Some(top) = self.attributes.get(path.attribute()) else { return self.security };
        let below_top = path.steps().get(1..).unwrap_or_default();
        let mut forms = [top].into_iter().chain(top.alternative.as_deref());
        self.security || forms.any(|form| form.is_marked_along(below_top, values))
    }
}

impl Attribute {
    fn is_marked_along(&self, steps: &[Step], values: [&Value; 2]) -> bool {
        match steps.split_first() {
            Some((step, rest)) => self.security || self.below(step).is_some_and(|it| it.is_marked_along(rest, values)),
            None => values.iter().any(|value| self.is_marked_within(value)),
        }
    }

    /// A whole block can be added or removed in one change. The value bounds the search, as a shape may hold itself.
    fn is_marked_within(&self, value: &Value) -> bool {
        let is_marked = |step: Step, part: &Value| {
            !part.is_null() && self.below(&step).is_some_and(|below| below.is_marked_within(part))
        };
        self.security
            || match value {
                Value::Array(items) => items.iter().enumerate().any(|(at, item)| is_marked(Step::Index(at), item)),
                Value::Object(members) => members.iter().any(|(name, it)| is_marked(Step::Name(name.clone()), it)),
                _ => false,
            }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::catalog::find;
    use crate::value::Value;

    fn guards(type_name: &str, path: &str, value: Value) -> bool {
        find(type_name).unwrap().guards_access_at(&path.parse().unwrap(), [&Value::Null, &value])
    }

    #[test]
    fn a_mark_covers_its_type_what_lies_below_it_and_a_block_that_holds_it() {
        assert!(guards("okta_network_zone", "name", json!("Office")));
        assert!(guards("okta_app_oauth", "redirect_uris[2]", json!("https://example.com")));
        assert!(guards("okta:app/oAuth:OAuth", "redirectUris[2]", json!("https://example.com")));
        assert!(guards("pingfederate_oauth_client", "client_auth.type", json!("NONE")));
        assert!(guards("pingone_application", "oidc_options.pkce_enforcement", json!("OPTIONAL")));
        assert!(guards("pingone_application", "oidc_options", json!({"redirect_uris": ["https://example.com"]})));

        assert!(!guards("okta_group", "description", json!("Testers")));
        assert!(!guards("okta_app_oauth", "label", json!("Portal")));
        assert!(!guards("pingone_application", "oidc_options.home_page_url", json!("https://example.com")));
        assert!(!guards("pingone_application", "oidc_options", json!({"home_page_url": "x", "jwks": null})));
    }

    #[test]
    fn an_admin_role_guards_access_in_every_service() {
        for name in ["okta_group_role", "pingone_user_role_assignment", "pingfederate_administrative_account"] {
            assert!(find(name).is_some_and(|found| found.admin_role && found.security), "{name}");
        }
    }
}
