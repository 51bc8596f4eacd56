//! When a stored and a live PingOne value that differ mean the same.

use std::str::FromStr;

use jiff::Timestamp;

use crate::value::{Value, embedded_json};

/// The steps of setting up a custom domain, in order.
const DOMAIN_STATUSES: [&str; 3] = ["VERIFICATION_REQUIRED", "SSL_CERTIFICATE_REQUIRED", "ACTIVE"];

pub fn time(stored: &Value, live: &Value) -> Option<&'static str> {
    let second = |time: &Value| Some(time.as_str()?.parse::<Timestamp>().ok()?.as_second());
    (second(stored)? == second(live)?).then_some("the same time, written differently")
}

/// The provider holds the number as an `F`, and Terraform writes that out in full.
pub fn float<F: FromStr + PartialEq>(stored: &Value, live: &Value) -> Option<&'static str> {
    let parsed = |number: &Value| number.as_number()?.as_str().parse::<F>().ok();
    (parsed(stored)? == parsed(live)?).then_some("the same number, as the provider rounds it")
}

/// Each step is a resource of its own, so the status that an earlier one stored is out of date after the same apply.
pub fn domain_progress(stored: &Value, live: &Value) -> Option<&'static str> {
    let step = |status: &Value| DOMAIN_STATUSES.iter().position(|known| status == known);
    (step(stored)? < step(live)?).then_some("the domain's setup has gone further since")
}

pub fn only_further_keys(stored: &Value, live: &Value) -> Option<&'static str> {
    let [stored, live] = [stored, live].map(|text| text.as_str().and_then(embedded_json));
    let (stored, live) = (stored?, live?);
    (stored != live && is_within(&stored, &live)).then_some("PingOne has further keys, which the provider leaves out")
}

fn is_within(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => {
            part.iter().all(|(key, member)| is_within(member, whole.get(key).unwrap_or(&Value::Null)))
        }
        (Value::Array(part), Value::Array(whole)) => {
            part.len() == whole.len() && part.iter().zip(whole).all(|(one, other)| is_within(one, other))
        }
        _ => part == whole,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_time_is_the_same_in_any_offset() {
        assert!(time(&json!("2026-05-01T02:00:00+02:00"), &json!("2026-05-01T00:00:00Z")).is_some());
        assert!(time(&json!("2026-05-01T00:00:00+02:00"), &json!("2026-05-01T00:00:00Z")).is_none());
        assert!(time(&Value::Null, &json!("soon")).is_none());
    }

    #[test]
    fn a_number_is_the_same_only_within_the_providers_precision() {
        let (widened, short) = (json!(f64::from(0.1_f32)), json!(0.1));
        assert!(float::<f32>(&widened, &short).is_some());
        assert!(float::<f64>(&widened, &short).is_none());
        assert!(float::<f32>(&json!(0.11), &short).is_none());
    }

    #[test]
    fn a_domain_may_only_go_forward() {
        assert!(domain_progress(&json!("VERIFICATION_REQUIRED"), &json!("ACTIVE")).is_some());
        assert!(domain_progress(&json!("ACTIVE"), &json!("SSL_CERTIFICATE_REQUIRED")).is_none());
        assert!(domain_progress(&json!("ACTIVE"), &json!("SUSPENDED")).is_none());
    }

    #[test]
    fn further_keys_are_excused_and_further_elements_are_not() {
        let is_excused = |live: &str| only_further_keys(&json!(r#"{"a":[{"b":1}]}"#), &json!(live)).is_some();
        assert!(is_excused(r#"{"a":[{"b":1,"c":2}],"d":3}"#));
        assert!(!is_excused(r#"{"a":[{"b":2,"c":2}]}"#));
        assert!(!is_excused(r#"{"a":[{"b":1},{"b":1}]}"#));
        assert!(!is_excused(r#"{"d":3}"#));
    }
}
