//! Decides what each ID in a batch becomes: a reference, a data source, or nothing but itself.

use std::collections::HashMap;

use super::super::import::Imported;
use crate::catalog::{Attribute, DataSource, ResourceType};
use crate::inspect::{Adoptee, LiveObject, Mention, mentions};
use crate::repair::{Planner, Stop};
use crate::state::Address;
use crate::tenant::{Halt, Tenant, gather};
use crate::value::{Path, Value};

pub struct Node<'a> {
    pub adoptee: &'a Adoptee,
    pub imported: Imported,
    pub import_id: String,
}

#[derive(Clone)]
pub enum Link {
    /// A resource of the batch or of the state, and its attribute that holds the ID.
    Resource(Address, &'static str),
    /// A built-in object, with the name that it would like.
    Data(DataSource, String),
    /// An object that the project does not manage, or to which a reference would close a cycle.
    Plain,
}

/// For each resource, by the IDs that it holds.
pub struct Links(HashMap<Address, HashMap<String, Vec<(Mention, Link)>>>);

/// One ID of one node, and the node that it names, if that is in the batch.
struct Edge {
    mention: Mention,
    link: Link,
    target: Option<usize>,
}

impl Links {
    /// Also sorts the nodes so that each follows those that it refers to, and records that in each.
    pub fn among<'a>(nodes: Vec<Node<'a>>, planner: &Planner) -> Result<(Vec<Node<'a>>, Self), Stop> {
        let mut by_id: HashMap<(&Tenant, &str), Vec<usize>> = HashMap::new();
        for (at, Node { adoptee: Adoptee { object, .. }, .. }) in nodes.iter().enumerate() {
            let id = object.locator.get(&object.resource_type.identity.attribute);
            id.into_iter().for_each(|id| by_id.entry((&object.tenant, id)).or_default().push(at));
        }
        let mut outside = HashMap::new();
        let mut edges = planner.all(&nodes, |node| {
            let object = &node.adoptee.object;
            let edge = |mention: Mention| {
                let mut alike = by_id.get(&(&object.tenant, mention.id.as_str())).into_iter().flatten().copied();
                let target = alike.find(|at| nodes[*at].adoptee.object.resource_type.is_one_of(mention.targets));
                let link = match target.map(|at| &nodes[at]) {
                    Some(Node { adoptee, imported, .. }) => {
                        link_to(&adoptee.address, adoptee.object.resource_type, &imported.new.attributes, &mention.id)
                    }
                    None => match outside.get(&(&object.tenant, mention.targets, mention.id.clone())) {
                        Some(known) => Link::clone(known),
                        None => {
                            let link = link_outside(planner, object, &mention)?;
                            outside.insert((&object.tenant, mention.targets, mention.id.clone()), link.clone());
                            link
                        }
                    },
                };
                Ok(Edge { mention, link, target })
            };
            let written = mentions(object.resource_type, &node.imported.new.attributes).into_iter();
            let written = written.filter(|mention| is_written(object.resource_type, &mention.path));
            Ok(gather(written.map(edge))?)
        })?;

        let order = order_without_cycles(&mut edges, |at| nodes[at].adoptee.object.resource_type.locating.len());
        let (mut links, mut nodes) = (HashMap::new(), nodes.into_iter().map(Some).collect::<Vec<_>>());
        let mut sorted = Vec::new();
        for at in order {
            let Some(mut node) = nodes[at].take() else { continue };
            let new = &mut node.imported.new;
            let own: &mut HashMap<String, Vec<_>> = links.entry(new.address.clone()).or_default();
            new.references.clear();
            for Edge { mention, link, .. } in std::mem::take(&mut edges[at]) {
                if let Link::Resource(address, _) = &link {
                    new.references.push((mention.path.attribute().to_owned(), address.clone()));
                }
                own.entry(mention.id.clone()).or_default().push((mention, link));
            }
            sorted.push(node);
        }
        Ok((sorted, Self(links)))
    }

    /// What an ID in this attribute of a resource stands for.
    pub fn get(&self, user: &Address, attribute: &Attribute, id: &str) -> Option<&Link> {
        let mut alike = self.0.get(user)?.get(id)?.iter();
        alike.find(|(mention, _)| *mention.targets == *attribute.refers_to).map(|(_, link)| link)
    }
}

fn is_written(resource_type: &ResourceType, path: &Path) -> bool {
    let attributes = [&Path::name(path.attribute()), path].map(|path| resource_type.attributes.at(path));
    attributes.into_iter().flatten().all(|attribute| attribute.required || !attribute.computed)
}

fn link_to(address: &Address, resource_type: &'static ResourceType, attributes: &Value, id: &str) -> Link {
    Link::Resource(address.clone(), if attributes["id"] == id { "id" } else { &resource_type.identity.attribute })
}

fn link_outside(planner: &Planner, from: &LiveObject, mention: &Mention) -> Result<Link, Halt> {
    let inspector = planner.inspector();
    if let Some(stored) = inspector.inventory.target(&from.tenant, mention.targets, &mention.id) {
        let known = stored.known().filter(|_| stored.project() == planner.project);
        let resource = stored.resource();
        return Ok(
            known.map_or(Link::Plain, |(its, _)| link_to(&resource.address, its, resource.attributes(), &mention.id))
        );
    }
    let found = inspector.data_source(from, mention.targets, &mention.id)?;
    Ok(found.map_or(Link::Plain, |(source, name)| Link::Data(source, name)))
}

/// Orders the nodes with each after its targets, and makes every edge plain that would close a cycle.
///
/// The search starts from the deepest nodes, so that a child keeps the reference to its parent.
fn order_without_cycles(edges: &mut [Vec<Edge>], depth: impl Fn(usize) -> usize) -> Vec<usize> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        NotYet,
        Open,
        Done,
    }
    let mut starts: Vec<usize> = (0..edges.len()).collect();
    starts.sort_by_key(|at| std::cmp::Reverse(depth(*at)));
    let (mut visits, mut order) = (vec![Visit::NotYet; edges.len()], Vec::new());
    for start in starts {
        let mut path = Vec::from_iter((visits[start] == Visit::NotYet).then_some((start, 0)));
        while let Some((at, next)) = path.pop() {
            visits[at] = Visit::Open;
            let Some(edge) = edges[at].get_mut(next) else {
                visits[at] = Visit::Done;
                order.push(at);
                continue;
            };
            path.push((at, next + 1));
            match edge.target.map(|target| (target, visits[target])) {
                Some((target, Visit::NotYet)) => path.push((target, 0)),
                Some((_, Visit::Open)) => edge.link = Link::Plain,
                Some((_, Visit::Done)) | None => {}
            }
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::value::testing::seeded(200))]

        #[test]
        fn every_reference_that_is_kept_points_to_an_earlier_node(
            targets in prop::collection::vec(prop::collection::vec(0..8_usize, 0..4), 8),
        ) {
            let edge = |target: &usize| Edge {
                mention: Mention { path: Path::default(), id: String::new(), targets: &[], is_within: false },
                link: Link::Resource("a.b".into(), "id"),
                target: Some(*target),
            };
            let mut edges: Vec<Vec<Edge>> = targets.iter().map(|own| own.iter().map(edge).collect()).collect();
            let order = order_without_cycles(&mut edges, |at| at % 3);
            prop_assert_eq!(order.len(), 8);
            let position = |node| order.iter().position(|at| *at == node).unwrap();
            for (at, edge) in edges.iter().enumerate().flat_map(|(at, own)| own.iter().map(move |edge| (at, edge))) {
                let is_earlier = position(edge.target.unwrap()) < position(at);
                prop_assert_eq!(matches!(edge.link, Link::Resource(..)), is_earlier);
            }
        }
    }
}
