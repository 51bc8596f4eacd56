//! A sign-on action's tree of conditions, as the flat block that the provider stores.

use serde_json::{Map, json};

use crate::value::Value;

/// The block, or `None` if the tree has something that the block cannot express, such as `and`.
pub fn flatten(condition: &Value) -> Option<Value> {
    if condition.is_null() {
        return Some(Value::Null);
    }
    let mut block = Block::default();
    block.add(condition)?;
    Some(Value::Object(block.0))
}

#[derive(Default)]
struct Block(Map<String, Value>);

impl Block {
    fn add(&mut self, test: &Value) -> Option<()> {
        if let Some(alternatives) = test["or"].as_array() {
            alternatives.iter().try_for_each(|alternative| self.add(alternative))
        } else if let Some(ranges) = test["not"].get("ipRange") {
            self.set("ip_out_of_range_cidr", ranges)
        } else if let Some(allowed) = test.get("anonymousNetwork") {
            self.set("anonymous_network_detected", &json!(true))?;
            self.set("anonymous_network_detected_allowed_cidr", allowed)
        } else if test["ipRisk"]["minScore"] == 80 && test["ipRisk"]["maxScore"] == 100 {
            self.set("ip_reputation_high_risk", &json!(true))
        } else if test.get("geoVelocity").is_some() {
            self.set("geovelocity_anomaly_detected", &json!(true))
        } else if test["secondsSince"] == "${session.lastSignOn.withAuthenticator.pwd.at}" {
            self.set("last_sign_on_older_than_seconds", &test["greater"])
        } else if test["secondsSince"] == "${session.lastSignOn.withAuthenticator.mfa.at}" {
            self.set("last_sign_on_older_than_seconds_mfa", &test["greater"])
        } else if test["value"] == "${user.population.id}" {
            self.push("user_is_member_of_any_population_id", test.get("equals")?.clone())
        } else {
            let wanted = test.get("equals")?;
            let member = if wanted.is_boolean() { "value_boolean" } else { "value" };
            self.push("user_attribute_equals", json!({ "attribute_reference": test["value"], member: wanted }))
        }
    }

    /// The block has room for one test of each such kind.
    fn set(&mut self, name: &str, value: &Value) -> Option<()> {
        self.0.insert(name.to_owned(), value.clone()).is_none().then_some(())
    }

    fn push(&mut self, name: &str, value: Value) -> Option<()> {
        self.0.entry(name).or_insert_with(|| json!([])).as_array_mut()?.push(value);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_alternatives_become_one_block() {
        let tree = json!({ "or": [
            { "secondsSince": "${session.lastSignOn.withAuthenticator.pwd.at}", "greater": 60 },
            { "or": [
                { "value": "${user.population.id}", "equals": "pop1" },
                { "value": "${user.population.id}", "equals": "pop2" },
                { "value": "${user.enabled}", "equals": false },
            ] },
            { "anonymousNetwork": [], "valid": "${flow.request.http.remoteIp}" },
        ] });
        let block = json!({
            "last_sign_on_older_than_seconds": 60,
            "user_is_member_of_any_population_id": ["pop1", "pop2"],
            "user_attribute_equals": [{ "attribute_reference": "${user.enabled}", "value_boolean": false }],
            "anonymous_network_detected": true,
            "anonymous_network_detected_allowed_cidr": [],
        });
        assert_eq!(flatten(&tree), Some(block));
        assert_eq!(flatten(&Value::Null), Some(Value::Null));
    }

    #[test]
    fn what_the_block_cannot_say_gives_no_block() {
        let title = json!({ "value": "${user.title}", "equals": "Buyer" });
        let outside = json!({ "not": { "ipRange": ["192.0.2.0/24"] } });
        for tree in [
            json!({ "and": [title, outside] }),
            json!({ "not": title }),
            json!({ "or": [outside, outside] }),
            json!({ "ipRange": ["192.0.2.0/24"] }),
            json!({ "ipRisk": { "minScore": 10, "maxScore": 100 } }),
        ] {
            assert_eq!(flatten(&tree), None, "{tree}");
        }
    }
}
