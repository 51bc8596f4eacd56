//! The plan's outline of the configuration: what each argument, output and module input refers to.

use std::collections::HashMap;

use serde::{Deserialize, Deserializer};

use crate::value::{Map, Value};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Module {
    /// By address within the module.
    #[serde(deserialize_with = "by_address")]
    pub resources: HashMap<String, Block>,
    pub outputs: HashMap<String, Output>,
    pub module_calls: HashMap<String, Call>,
    pub variables: HashMap<String, Variable>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Block {
    pub address: String,
    pub expressions: Map<String, Value>,
    pub depends_on: Vec<String>,
    pub for_each_expression: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Call {
    pub expressions: Map<String, Value>,
    pub depends_on: Vec<String>,
    pub for_each_expression: Value,
    pub module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Output {
    pub expression: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Variable {
    pub sensitive: bool,
    pub default: Value,
}

fn by_address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<HashMap<String, Block>, D::Error> {
    Ok(Vec::<Block>::deserialize(deserializer)?.into_iter().map(|block| (block.address.clone(), block)).collect())
}
