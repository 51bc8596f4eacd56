//! Plans built from a few facts, in the shape that `show -json` gives them.

use std::sync::Arc;

use serde_json::json;

use super::{Explainer, Explanation, Knowledge, Plan, Readings, confirm};
use crate::inspect::ProjectId;
use crate::inspect::testing::{World, state_of};
use crate::state::State;
use crate::state::terraform::TerraformAddress;
use crate::value::Value;

/// In a planned value, stands for what is known only after apply.
pub const LATER: &str = "?";

#[derive(Clone)]
pub struct TestPlan(pub Value);

impl TestPlan {
    pub fn new() -> Self {
        Self(json!({"format_version": "1.2", "resource_changes": [], "resource_drift": [], "relevant_attributes": [],
            "prior_state": {"values": {"root_module": {"resources": []}}}, "configuration": {"root_module": {}}}))
    }

    pub fn create(self, address: &str, after: Value) -> Self {
        self.change(address, &["create"], Value::Null, after)
    }

    pub fn update(self, address: &str, before: Value, after: Value) -> Self {
        self.change(address, &["update"], before, after)
    }

    pub fn delete(self, address: &str, before: Value) -> Self {
        self.change(address, &["delete"], before, Value::Null)
    }

    pub fn replace(self, address: &str, forcing: &str, before: Value, after: Value) -> Self {
        self.change(address, &["delete", "create"], before, after).with("/change/replace_paths", json!([[forcing]]))
    }

    pub fn tainted(self, address: &str, before: Value, after: Value) -> Self {
        self.change(address, &["delete", "create"], before, after)
            .with("/action_reason", json!("replace_because_tainted"))
    }

    pub fn read(self, address: &str, reason: &str, after: Value) -> Self {
        self.change(address, &["read"], Value::Null, after)
            .with("/action_reason", json!(format!("read_because_{reason}")))
    }

    pub fn change(self, address: &str, actions: &[&str], before: Value, after: Value) -> Self {
        self.push("/resource_changes", entry(address, actions, before, after))
    }

    pub fn drift(self, address: &str, stored: Value, live: Value) -> Self {
        let action = if live.is_null() { "delete" } else { "update" };
        self.push("/resource_drift", entry(address, &[action], stored, live))
    }

    /// Sets a member of the last change.
    pub fn with(mut self, pointer: &str, value: Value) -> Self {
        let last = self.0["resource_changes"].as_array_mut().unwrap().last_mut().unwrap();
        *pointer.split('/').skip(1).fold(last, |outer, name| &mut outer[name]) = value;
        self
    }

    pub fn depends_on(self, address: &str, blocks: &[&str]) -> Self {
        self.push("/prior_state/values/root_module/resources", json!({"address": address, "depends_on": blocks}))
    }

    pub fn relevant(self, address: &str, attribute: &str) -> Self {
        self.push("/relevant_attributes", json!({"resource": address, "attribute": [attribute]}))
    }

    pub fn configuration(mut self, root_module: Value) -> Self {
        self.0["configuration"]["root_module"] = root_module;
        self
    }

    pub fn plan(&self) -> Plan {
        Plan::read(self.0.to_string().as_bytes()).unwrap()
    }

    pub fn explain(&self) -> Explanation {
        let plan = self.plan();
        Explainer::explain(&plan, Knowledge::none(&plan.secrets()))
    }

    /// With a state and a tenant. A resource named `found` stands for the data source of that name.
    pub fn explain_with(&self, stored: &[(&str, Value)], tenant: Value) -> Explanation {
        let mut state: Value = serde_json::from_str(state_of(stored).text()).unwrap();
        for resource in state["resources"].as_array_mut().unwrap().iter_mut().filter(|it| it["name"] == "found") {
            resource["mode"] = json!("data");
        }
        let (plan, state) = (self.plan(), Arc::new(State::parse(state.to_string()).unwrap()));
        let (secrets, world) = (plan.secrets(), World::new(vec![Arc::clone(&state)], tenant));
        let knowledge = Knowledge { state: Some(&state), ..Knowledge::none(&secrets) };
        let offline = Explainer::explain(&plan, knowledge);
        let readings = world.ask(|inspector| Readings::take(inspector, ProjectId::FIRST, &plan, &offline)).unwrap();
        let informed = Explainer::explain(&plan, Knowledge { readings: Some(&readings), ..knowledge });
        world.ask(|inspector| confirm(inspector, ProjectId::FIRST, &plan, &informed)).unwrap()
    }

    /// Gives the one block that the plan describes these constant arguments.
    pub fn configured(self, address: &str, arguments: Value) -> Self {
        let constant = |(name, value): (&String, &Value)| (name.clone(), json!({"constant_value": value}));
        let expressions: Value = arguments.as_object().unwrap().iter().map(constant).collect();
        self.configuration(json!({"resources": [{"address": address, "expressions": expressions}]}))
    }

    /// What a data source answered while planning.
    pub fn answered(self, address: &str, values: Value) -> Self {
        self.push("/prior_state/values/root_module/resources", json!({"address": address, "values": values}))
    }

    fn push(mut self, pointer: &str, item: Value) -> Self {
        self.0.pointer_mut(pointer).unwrap().as_array_mut().unwrap().push(item);
        self
    }
}

/// A block of the configuration whose one argument has these references.
pub fn block(address: &str, argument: &str, references: &[&str]) -> Value {
    json!({"address": address, "expressions": {argument: {"references": references}}})
}

fn entry(address: &str, actions: &[&str], before: Value, mut after: Value) -> Value {
    let TerraformAddress { is_data, type_name, .. } = address.parse().unwrap();
    let unknown = take_unknown(&mut after);
    json!({"address": address, "mode": if is_data { "data" } else { "managed" }, "type": type_name,
        "change": {"actions": actions, "before": before, "after": after, "after_unknown": unknown}})
}

fn take_unknown(value: &mut Value) -> Value {
    match value {
        Value::Array(items) => items.iter_mut().map(take_unknown).collect(),
        Value::Object(members) => {
            let mask: Value = members.iter_mut().map(|(name, member)| (name.clone(), take_unknown(member))).collect();
            members.retain(|name, _| mask[name] != true);
            mask
        }
        _ if value == LATER => {
            *value = Value::Null;
            true.into()
        }
        _ => false.into(),
    }
}
