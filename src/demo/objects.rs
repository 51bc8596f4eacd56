//! The objects of one demo service, looked up by path.

use std::collections::HashMap;

use super::{DemoError, read_json};
use crate::catalog;
use crate::state::Dialect;
use crate::tenant::Service;
use crate::value::Value;

pub const NOT_MODELLED: &str = "The demo tenant has nothing of this kind.";

pub struct Objects {
    /// By path. An array is a list, whose items are found below it by their IDs.
    bodies: HashMap<String, Value>,
    /// Every list that the service has, so that the file need not spell out the empty ones.
    lists: Vec<List>,
}

struct List {
    /// `*` stands for an ID.
    steps: Vec<String>,
    envelope: Option<&'static str>,
}

#[derive(Debug, PartialEq)]
pub enum Found<'a> {
    One(&'a Value),
    Many {
        items: &'a [Value],
        envelope: Option<&'static str>,
    },
    /// The list of this name has no object with this ID.
    Gone {
        list: &'a str,
        id: &'a str,
    },
    NotModelled,
}

impl Objects {
    pub fn load(service: Service) -> Result<Self, DemoError> {
        let lists = catalog::types(service, Dialect::Terraform).flat_map(catalog::ResourceType::lists);
        let lists = lists.map(|(path, envelope)| {
            let path = path.split('?').next().unwrap_or_default();
            List { steps: steps(path).map(str::to_owned).collect(), envelope }
        });
        Ok(Self { bodies: read_json(&format!("tenant/{}.json", service.provider()))?, lists: lists.collect() })
    }

    pub fn find<'a>(&'a self, path: &'a str) -> Found<'a> {
        let steps: Vec<_> = steps(path).collect();
        if let Some(found) = self.at(&steps) {
            return found;
        }
        let is_gone = |through: &&[&str]| {
            let is_in_list = through.split_last().is_some_and(|(_, parent)| self.is_list(parent));
            is_in_list && !self.ends_in_a_word(through) && self.at(through).is_none()
        };
        match ((1..=steps.len()).map(|end| &steps[..end]).find(is_gone), self.list(&steps)) {
            (Some([.., list, id]), _) => Found::Gone { list, id },
            (_, Some(list)) => Found::Many { items: &[], envelope: list.envelope },
            _ => Found::NotModelled,
        }
    }

    fn at(&self, steps: &[&str]) -> Option<Found<'_>> {
        match self.body(steps) {
            Some(Value::Array(items)) => {
                Some(Found::Many { items, envelope: self.list(steps).and_then(|list| list.envelope) })
            }
            Some(document) => Some(Found::One(document)),
            None => {
                let (id, parent) = steps.split_last()?;
                let has_id = |item: &&Value| item.get("id").or(item.get("clientId")).is_some_and(|own| own == id);
                self.body(parent)?.as_array()?.iter().find(has_id).map(Found::One)
            }
        }
    }

    fn body(&self, steps: &[&str]) -> Option<&Value> {
        self.bodies.get(&format!("/{}", steps.join("/")))
    }

    fn list(&self, steps: &[&str]) -> Option<&List> {
        self.lists.iter().find(|list| list.steps.len() == steps.len() && list.starts_with(steps))
    }

    fn is_list(&self, steps: &[&str]) -> bool {
        self.list(steps).is_some() || self.body(steps).is_some_and(Value::is_array)
    }

    /// `/groups/rules` is a list of its own, not a group.
    fn ends_in_a_word(&self, steps: &[&str]) -> bool {
        self.lists.iter().any(|list| list.starts_with(steps) && list.steps[..steps.len()].last().is_some_and(is_word))
    }
}

impl List {
    fn starts_with(&self, steps: &[&str]) -> bool {
        steps.len() <= self.steps.len() && self.steps.iter().zip(steps).all(|(own, step)| own == "*" || own == step)
    }
}

fn is_word(step: &String) -> bool {
    step != "*"
}

fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').skip(1)
}

/// Puts a list inside its envelope, such as `_embedded.groups`.
pub fn enveloped(items: Vec<Value>, envelope: Option<&str>) -> Value {
    let names = envelope.into_iter().flat_map(|envelope| envelope.rsplit('.'));
    names.fold(Value::Array(items), |inner, name| serde_json::json!({ name: inner }))
}

#[cfg(test)]
mod tests {
    use super::*;

    const GONE: &str = "00g0000000000000gone";

    #[test]
    fn a_list_is_empty_only_under_a_parent_that_exists() {
        let okta = Objects::load(Service::Okta).unwrap();
        let Found::Many { items: [group, ..], .. } = okta.find("/groups") else { panic!("no groups") };
        let path = format!("/groups/{}", group["id"].as_str().unwrap());
        assert_eq!(okta.find(&path), Found::One(group));
        assert_eq!(okta.find(&format!("{path}/owners")), Found::Many { items: &[], envelope: None });
        assert_eq!(okta.find(&format!("/groups/{GONE}/owners")), Found::Gone { list: "groups", id: GONE });
        assert_eq!(okta.find(&format!("{path}/owners/{GONE}")), Found::Gone { list: "owners", id: GONE });
    }

    #[test]
    fn a_word_of_a_path_is_not_taken_for_an_id() {
        let okta = Objects::load(Service::Okta).unwrap();
        assert_eq!(okta.find("/idps/credentials/keys"), Found::Many { items: &[], envelope: None });
        assert_eq!(okta.find(&format!("/groups/rules/{GONE}")), Found::Gone { list: "rules", id: GONE });
    }

    #[test]
    fn a_document_that_the_demo_lacks_is_neither_gone_nor_empty() {
        assert_eq!(Objects::load(Service::Okta).unwrap().find("/threats/configuration"), Found::NotModelled);
    }
}
