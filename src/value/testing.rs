//! Seeded generators for property tests.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::Value;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(20_260_101), failure_persistence: None, ..Config::default() }
}

/// Text with the characters that need quoting somewhere.
pub fn awkward_text() -> impl Strategy<Value = String> {
    "[a-c0-1 .,:*\"\\\\\\[\\]{}$%<&\n\t\u{1b}\u{7f}\u{a0}\u{2028}\u{202e}é漢😀\u{e0001}]{0,6}"
}

pub fn any_value() -> impl Strategy<Value = Value> {
    let number = prop_oneof!["[1-9][0-9]{0,30}", "-?[0-9]\\.[0-9]{1,25}"];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        number.prop_map(|digits| serde_json::from_str(&digits).unwrap()),
        awkward_text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map("[a-d]|[a.\"<]{0,3}", inner, 0..4).prop_map(|map| map.into_iter().collect()),
        ]
    })
}
