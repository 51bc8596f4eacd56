//! A state and a tenant in memory, for tests of pure code.

use std::sync::Arc;

use serde_json::json;

use super::{Finding, Inspector, Inventory, ProjectId, secrets_in};
use crate::diff::IgnoreRule;
use crate::state::State;
use crate::state::terraform::TerraformAddress;
use crate::tenant::{Answer, Answers, Failure, FailureKind, Form, Halt, Listing, Request};
use crate::value::{Secrets, Value};

/// A Terraform state from addresses and attributes.
pub fn state_of(resources: &[(&str, Value)]) -> Arc<State> {
    let entry = |(address, attributes): &(&str, Value)| {
        let TerraformAddress { type_name, name, .. } = address.parse().unwrap();
        let provider = match crate::catalog::find(&type_name) {
            Some(known) => crate::catalog::provider_source(known.service),
            None => format!("acme/{}", type_name.split('_').next().unwrap()),
        };
        let provider = format!("provider[\"registry.terraform.io/{provider}\"]");
        let instance = json!({"schema_version": 0, "attributes": attributes});
        json!({"mode": "managed", "type": type_name, "name": name, "provider": provider, "instances": [instance]})
    };
    let resources: Value = resources.iter().map(entry).collect();
    let state = json!({"version": 4, "serial": 1, "lineage": "l", "outputs": {}, "resources": resources});
    Arc::new(State::parse(format!("{state:#}")).unwrap())
}

pub struct World {
    pub inventory: Inventory,
    /// Paths without a query, to bodies. The number 403 stands for a refusal, and null for a list that is gone.
    pub tenant: Value,
    pub rules: Vec<Vec<IgnoreRule>>,
    answers: Answers,
    secrets: Secrets,
}

impl World {
    pub fn new(states: Vec<Arc<State>>, tenant: Value) -> Self {
        let secrets = Secrets::new(states.iter().flat_map(|state| secrets_in(state)));
        Self { inventory: Inventory::new(states), tenant, rules: Vec::new(), answers: Answers::default(), secrets }
    }

    /// Asks until every read that the question needs is answered.
    pub fn ask<'w, T>(&'w self, question: impl Fn(Inspector<'w>) -> Result<T, Halt>) -> Result<T, Failure> {
        let today = jiff::civil::date(2030, 1, 1);
        let inspector = Inspector {
            inventory: &self.inventory,
            answers: &self.answers,
            secrets: &self.secrets,
            rules: &self.rules,
            today,
        };
        loop {
            match question(inspector) {
                Ok(answer) => return Ok(answer),
                Err(Halt::Unreadable(failure)) => return Err(failure),
                Err(Halt::Pending(needs)) => needs
                    .into_iter()
                    .for_each(|need| self.answers.record(need.request.clone(), self.answer(&need.request))),
            }
        }
    }

    pub fn finding(&self, address: &str) -> Finding {
        self.ask(|inspector| inspector.finding(self.inventory.get(ProjectId::FIRST, address).unwrap())).unwrap()
    }

    fn answer(&self, request: &Request) -> Answer {
        let encoded = request.path.split('?').next().unwrap();
        let path = percent_encoding::percent_decode_str(encoded).decode_utf8().unwrap();
        let given = self.tenant.get(&*path).or_else(|| self.tenant.get(encoded));
        let is_below = |(other, body): &(&String, &Value)| {
            body.is_object() && other.rsplit_once('/').is_some_and(|(list, _)| list == path)
        };
        let items: Vec<&Value> = match (given, &request.form) {
            (Some(Value::Number(_)), _) => return Answer::Failed(Failure::new(FailureKind::Forbidden, "refused")),
            (Some(Value::Null), _) => return Answer::Gone,
            (Some(Value::Array(items)), Form::List { .. }) => items.iter().collect(),
            (Some(body), _) => return Answer::Document(Arc::new(body.clone())),
            (None, Form::Document) => return Answer::Gone,
            (None, Form::List { .. }) => {
                self.tenant.as_object().unwrap().iter().filter(is_below).map(|(_, body)| body).collect()
            }
        };
        Answer::List(Arc::new(Listing::new(items.into_iter().cloned().map(Arc::new).collect())))
    }
}

/// Small Okta objects: each as a state stores it, and as a path with the body found there.
pub mod okta {
    use serde_json::json;

    use crate::value::Value;

    pub fn id(prefix: &str, number: u32) -> String {
        format!("{prefix}{number:017}")
    }

    pub fn group(number: u32, name: &str) -> Value {
        json!({"id": id("00g", number), "name": name, "description": ""})
    }

    pub fn live_group(number: u32, name: &str) -> (String, Value) {
        let id = id("00g", number);
        (format!("/groups/{id}"), json!({"id": id, "type": "OKTA_GROUP", "profile": {"name": name}}))
    }

    fn expression(group: u32) -> String {
        format!("isMemberOfGroup(\"{}\")", id("00g", group))
    }

    pub fn rule(number: u32, assigns: u32, tests: u32) -> Value {
        json!({"id": id("0pr", number), "name": "rule", "group_assignments": [id("00g", assigns)], "expression_value": expression(tests)})
    }

    pub fn live_rule(number: u32, assigns: u32, tests: u32) -> (String, Value) {
        let body = json!({
            "id": id("0pr", number), "name": "rule", "conditions": {"expression": {"value": expression(tests)}},
            "actions": {"assignUserToGroups": {"groupIds": [id("00g", assigns)]}},
        });
        (format!("/groups/rules/{}", id("0pr", number)), body)
    }

    pub fn server(number: u32, name: &str) -> Value {
        json!({"id": id("aus", number), "name": name, "audiences": ["api://example"]})
    }

    pub fn live_server(number: u32, name: &str) -> (String, Value) {
        (format!("/authorizationServers/{}", id("aus", number)), server(number, name))
    }

    pub fn scope(server: u32, number: u32, name: &str) -> Value {
        json!({"id": id("scp", number), "auth_server_id": id("aus", server), "name": name})
    }

    pub fn live_scope(server: u32, number: u32, name: &str) -> (String, Value) {
        let own = id("scp", number);
        (format!("/authorizationServers/{}/scopes/{own}", id("aus", server)), json!({"id": own, "name": name}))
    }

    pub fn policy(server: u32, number: u32, name: &str, priority: i64) -> Value {
        json!({"id": id("00p", number), "auth_server_id": id("aus", server), "name": name, "priority": priority})
    }

    pub fn live_policy(server: u32, number: u32, name: &str, priority: i64) -> (String, Value) {
        let own = id("00p", number);
        (
            format!("/authorizationServers/{}/policies/{own}", id("aus", server)),
            json!({"id": own, "name": name, "priority": priority}),
        )
    }
}
