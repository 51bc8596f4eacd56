//! A policy tree as nested rows, each step with the object that it uses.

use std::collections::HashMap;

use super::Row;
use super::guide::Tree;
use super::reading::{Found, Reading};
use crate::inspect::{Mention, mentions};
use crate::value::{Path, Step, Value};

struct Walk<'w, 'a> {
    reading: &'w Reading<'a>,
    owner: &'w Found,
    tree: &'w Tree,
    /// By the path of a step: the outermost ID in it, which is what the step is about.
    subjects: HashMap<Path, Mention>,
    rows: Vec<Row>,
}

impl Reading<'_> {
    pub fn tree_rows(&self, owner: &Found, tree: &Tree) -> Vec<Row> {
        let values = self.values(owner);
        let mut subjects: HashMap<Path, Mention> = HashMap::new();
        for mention in mentions(owner.resource_type, &values) {
            let Some(end) = mention.path.steps().iter().position(|step| *step == Step::Name(tree.step.clone())) else {
                continue;
            };
            let known = subjects
                .entry(mention.path.steps()[..=end].iter().cloned().collect())
                .or_insert_with(|| mention.clone());
            if mention.path.steps().len() < known.path.steps().len() {
                *known = mention;
            }
        }
        let mut walk = Walk { reading: self, owner, tree, subjects, rows: Vec::new() };
        walk.add_trees(&values, &Path::default());
        walk.rows
    }
}

impl Walk<'_, '_> {
    /// A tree is any block with a root, whether the object itself or one in a list of its own.
    fn add_trees(&mut self, value: &Value, at: &Path) {
        let root = &value[&self.tree.root];
        if root.is_object() {
            let detail = if value["enabled"] == false { "disabled" } else { "" }.to_owned();
            self.rows.push(Row { name: value["name"].as_str().unwrap_or("tree").to_owned(), detail, ..Row::default() });
            return self.add_node(root, &at.join(Step::Name(self.tree.root.clone())), 1);
        }
        match value {
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(index, it)| self.add_trees(it, &at.join(Step::Index(index))))
            }
            Value::Object(members) => {
                members.iter().for_each(|(name, it)| self.add_trees(it, &at.join(Step::Name(name.clone()))))
            }
            _ => {}
        }
    }

    fn add_node(&mut self, node: &Value, at: &Path, depth: usize) {
        let Tree { step, branch, children, .. } = self.tree;
        let mut variants = node[step].as_object().into_iter().flatten();
        let (variant, content) =
            variants.find(|(_, it)| it.is_object()).map_or(("unknown", &Value::Null), |(name, it)| (name.as_str(), it));
        let sort = variant.trim_end_matches("_policy_action").replace('_', " ");
        let row = match self.subjects.get(&at.join(Step::Name(step.clone()))) {
            Some(subject) => {
                self.reading.row_of_id(&self.owner.origin(), subject.targets, &subject.id).with_detail([sort])
            }
            None => Row { name: sort, ..Row::default() },
        };
        let name = content[branch]
            .as_str()
            .filter(|it| !it.is_empty())
            .map_or(row.name.clone(), |it| format!("{it} → {}", row.name));
        self.rows.push(Row { depth, name, ..row });
        let below = at.join(Step::Name(children.clone()));
        for (index, child) in node[children].as_array().into_iter().flatten().enumerate() {
            self.add_node(child, &below.join(Step::Index(index)), depth + 1);
        }
    }
}
