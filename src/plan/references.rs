//! The plan's outline of the configuration: what each argument, output and module input refers to.

use std::collections::HashMap;

use serde::{Deserialize, Deserializer};

use crate::state::terraform::{ModuleStep, TerraformAddress};
use crate::value::{Map, Path, Step, Value};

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
    pub provider_config_key: String,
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
    pub count_expression: Value,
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

impl Module {
    pub fn at(&self, steps: &[ModuleStep]) -> Option<&Module> {
        steps.iter().try_fold(self, |module, step| Some(&module.module_calls.get(&step.name)?.module))
    }

    /// The `module` block of the innermost of these modules.
    pub fn call(&self, steps: &[ModuleStep]) -> Option<&Call> {
        let (last, outer) = steps.split_last()?;
        self.at(outer)?.module_calls.get(&last.name)
    }

    pub fn block(&self, address: &TerraformAddress) -> Option<&Block> {
        self.at(&address.module)?
            .resources
            .get(&TerraformAddress { module: Vec::new(), ..address.resource() }.to_string())
    }
}

impl Block {
    /// The expressions that could give the value at a path. The blocks of a set are in no known order, so all count.
    /// Empty if the configuration does not set it, or sets it in a `dynamic` block, which a plan leaves out.
    pub fn expressions_at<'b>(&'b self, path: &Path) -> Vec<&'b Value> {
        let mut found: Vec<&Value> = self.expressions.get(path.attribute()).into_iter().collect();
        for step in path.steps().iter().skip(1) {
            let below = |outer: &'b Value| match (outer, step) {
                _ if is_expression(outer) => vec![outer],
                (Value::Array(blocks), Step::Index(_)) => blocks.iter().collect(),
                (_, Step::Name(name)) => outer.get(name).into_iter().collect(),
                _ => Vec::new(),
            };
            found = found.into_iter().flat_map(below).collect();
        }
        found
    }
}

impl super::Plan {
    /// `None` if the plan does not describe the change's block.
    pub(super) fn expressions_at(&self, change: &super::ResourceChange, path: &Path) -> Option<Vec<&Value>> {
        Some(self.root_module.block(change.address.terraform().ok()?)?.expressions_at(path))
    }
}

pub(super) fn is_expression(value: &Value) -> bool {
    value.as_object().is_some_and(|members| members.keys().all(|key| key == "constant_value" || key == "references"))
}

/// What expressions, or blocks of them, refer to. The plan also lists each reference's prefixes, which are left out.
pub(super) fn referred_to<'v>(expressions: impl IntoIterator<Item = &'v Value>) -> Vec<&'v str> {
    let (mut waiting, mut found): (Vec<&Value>, Vec<&str>) = (expressions.into_iter().collect(), Vec::new());
    while let Some(value) = waiting.pop() {
        match value {
            Value::Array(blocks) => waiting.extend(blocks),
            Value::Object(members) if !is_expression(value) => waiting.extend(members.values()),
            _ => {
                let mut longer = "";
                for reference in value["references"].as_array().into_iter().flatten().filter_map(Value::as_str) {
                    if !longer.strip_prefix(reference).is_some_and(|rest| rest.starts_with(['.', '['])) {
                        found.push(reference);
                    }
                    longer = reference;
                }
            }
        }
    }
    found
}
