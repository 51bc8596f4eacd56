//! A state and a tenant in memory, for tests of pure code.

use std::sync::Arc;

use serde_json::json;

use super::{Estate, Finding, Inspector, secrets_of};
use crate::diff::IgnoreRule;
use crate::state::State;
use crate::state::terraform::Address;
use crate::tenant::{Answer, Answers, Failure, FailureKind, Form, Halt, Listing, Request};
use crate::value::{Secrets, Value};

/// A Terraform state from addresses and attributes.
pub fn state_of(resources: &[(&str, Value)]) -> Arc<State> {
    let entry = |(address, attributes): &(&str, Value)| {
        let Address { type_name, name, .. } = address.parse().unwrap();
        let provider = format!("provider[\"registry.terraform.io/acme/{}\"]", type_name.split('_').next().unwrap());
        let instance = json!({"schema_version": 0, "attributes": attributes});
        json!({"mode": "managed", "type": type_name, "name": name, "provider": provider, "instances": [instance]})
    };
    let resources: Value = resources.iter().map(entry).collect();
    let state = json!({"version": 4, "serial": 1, "lineage": "l", "outputs": {}, "resources": resources});
    Arc::new(State::parse(format!("{state:#}")).unwrap())
}

pub struct World {
    pub estate: Estate,
    /// Paths without a query, to bodies. The number 403 stands for a refusal.
    pub tenant: Value,
    pub rules: Vec<Vec<IgnoreRule>>,
    answers: Answers,
    secrets: Secrets,
}

impl World {
    pub fn new(states: Vec<Arc<State>>, tenant: Value) -> Self {
        let secrets = secrets_of(&states, Vec::new());
        Self { estate: Estate::new(states), tenant, rules: Vec::new(), answers: Answers::default(), secrets }
    }

    /// Asks until every read that the question needs is answered.
    pub fn ask<'w, T>(&'w self, question: impl Fn(Inspector<'w>) -> Result<T, Halt>) -> Result<T, Failure> {
        let today = jiff::civil::date(2030, 1, 1);
        let inspector = Inspector {
            estate: &self.estate,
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
        self.ask(|inspector| inspector.finding(self.estate.get(0, address).unwrap())).unwrap()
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
