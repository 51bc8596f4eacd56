//! The changes in a tenant that the provider's own refresh misses, so that no plan shows them.

use serde::{Deserialize, Deserializer};

use super::source::Condition;
use super::{Attribute, Attributes};
use crate::value::{Path, Value, is_unset};

/// When the provider's Read keeps the stored value, whatever the tenant holds.
#[derive(Debug, Clone, Default)]
pub enum Unrefreshed {
    /// Read stores the live value.
    #[default]
    No,
    Always,
    /// Read stores the value only if the service sends one.
    IfCleared,
    /// Read stores the value only if this holds for the response.
    Unless(Condition),
}

impl<'de> Deserialize<'de> for Unrefreshed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::Boolean(true) => Ok(Self::Always),
            toml::Value::String(text) if text == "if_cleared" => Ok(Self::IfCleared),
            other => match other.get("unless") {
                Some(condition) => condition.clone().try_into().map(Self::Unless).map_err(serde::de::Error::custom),
                None => Err(serde::de::Error::custom("`unrefreshed` is true, \"if_cleared\" or `{ unless = ... }`")),
            },
        }
    }
}

impl Attributes {
    /// Whether the provider's Read never stores the value at this path, or one that contains it.
    pub fn is_unrefreshed(&self, path: &Path) -> bool {
        let mut steps = path.steps().iter().skip(1);
        std::iter::successors(self.get(path.attribute()), |attribute| Attribute::below(attribute, steps.next()?))
            .any(|attribute| matches!(attribute.unrefreshed, Unrefreshed::Always))
    }

    /// Whether a refresh misses a change at this path, given the projection of the live object.
    pub fn refresh_misses(&self, path: &Path, live: &Value) -> bool {
        let name = path.attribute();
        let is_kept_if_cleared = self.get(name).is_some_and(|it| matches!(it.unrefreshed, Unrefreshed::IfCleared));
        self.is_unrefreshed(path) || is_kept_if_cleared && is_cleared(&live[name])
    }

    /// Whether the provider's Read passes over this path's attribute when the service answers with `body`.
    pub fn refresh_skips(&self, path: &Path, body: &Value) -> bool {
        let unrefreshed = self.get(path.attribute()).map(|attribute| &attribute.unrefreshed);
        matches!(unrefreshed, Some(Unrefreshed::Unless(condition)) if !condition.holds_for(body))
    }
}

/// A `false` or 0 was sent by the service, and so reaches the state.
fn is_cleared(live: &Value) -> bool {
    is_unset(live) && !live.is_boolean() && !live.is_number()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_mark_covers_what_lies_below_it_and_if_cleared_only_an_empty_value() {
        let attributes = Attributes::from_toml(
            r#"
            name = "string"
            settings = { type = "json", unrefreshed = true }
            zones = { type = "list", unrefreshed = "if_cleared" }
            limit = { type = "number", unrefreshed = "if_cleared" }
            rule = { type = "list", attributes = { name = "string", hook = { unrefreshed = true } } }
            "#,
        );
        let misses = |path: &str, live: Value| attributes.refresh_misses(&path.parse().unwrap(), &live);
        assert!(misses("settings.a.b", json!({})) && misses("rule[1].hook", json!({})));
        assert!(!misses("name", json!({})) && !misses("rule[1].name", json!({})) && !misses("rule[1]", json!({})));
        assert!(misses("zones[0]", json!({"zones": null})) && misses("zones[0]", json!({"zones": []})));
        assert!(!misses("zones[0]", json!({"zones": ["b"]})) && !misses("limit", json!({"limit": 0})));
    }

    #[test]
    fn a_refresh_skips_an_attribute_whose_section_is_not_sent() {
        let attributes = Attributes::from_toml(r#"managed = { unrefreshed.unless = { "conditions.device" = "*" } }"#);
        let skips = |body: Value| attributes.refresh_skips(&Path::name("managed"), &body);
        assert!(skips(json!({"conditions": {}})) && !skips(json!({"conditions": {"device": {}}})));
    }
}
