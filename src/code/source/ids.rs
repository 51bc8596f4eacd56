//! Replaces IDs as text, in every file that the evaluation read.

use std::collections::HashMap;
use std::sync::Arc;

use aho_corasick::AhoCorasick;

use super::Goal;
use super::change::{Action, Change};
use super::planner::Sources;
use crate::code::eval::{Span, Syntax};
use crate::code::hcl::{is_opaque_id, is_whole_id};
use crate::value::{Value, rewrite_texts};

/// The IDs that a batch replaces.
pub(super) struct IdReplacer<'g> {
    pairs: Vec<(&'g str, &'g str)>,
    finder: Option<AhoCorasick>,
}

impl<'g> IdReplacer<'g> {
    /// Takes only the IDs that cannot be mistaken for other text, and that need no escaping in any syntax.
    pub fn new(goals: impl IntoIterator<Item = &'g Goal>) -> Self {
        let is_plain =
            |id: &str| is_opaque_id(id) && id.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
        let mut pairs = Vec::new();
        for goal in goals {
            if let Goal::ReplaceId { old, new } = goal
                && is_plain(old)
                && is_plain(new)
            {
                pairs.push((old.as_str(), new.as_str()));
            }
        }
        let finder = if pairs.is_empty() { None } else { AhoCorasick::new(pairs.iter().map(|(old, _)| old)).ok() };
        Self { pairs, finder }
    }

    /// The changes for each old ID, found in one pass. Files that may not be edited are passed over.
    pub fn changes(&self, sources: &Sources) -> HashMap<&'g str, Vec<Change>> {
        let mut changes: HashMap<&str, Vec<Change>> = HashMap::new();
        let Some(finder) = &self.finder else { return changes };
        for file in sources.inputs.evaluation.files() {
            let is_json = file.path.extension().is_some_and(|extension| extension == "json");
            let syntax = if is_json { Syntax::Json } else { Syntax::Text };
            for found in finder.find_iter(&*file.text).filter(|found| is_whole_id(&file.text, found.range())) {
                let span = Span { file: Arc::clone(file), range: found.range(), syntax, is_template: false };
                let (old, new) = self.pairs[found.pattern().as_usize()];
                if sources.check_file(&span).is_ok() {
                    changes.entry(old).or_default().push(Change { span, action: Action::Overwrite(new.to_owned()) });
                }
            }
        }
        changes
    }

    /// Whether `after` is `before` with old IDs replaced. A set may then be in another order.
    pub fn explains(&self, before: Value, after: Value) -> bool {
        let Some(finder) = &self.finder else { return false };
        let [before, after] = [before, after].map(|mut value| {
            rewrite_texts(&mut value, &mut |text| {
                let mut replaced = String::new();
                finder.replace_all_with(text, &mut replaced, |found, _, out| {
                    out.push_str(self.pairs[found.pattern().as_usize()].1);
                    true
                });
                *text = replaced;
                true
            });
            sort_lists(&mut value);
            value
        });
        before == after
    }
}

fn sort_lists(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(sort_lists);
            items.sort_by_cached_key(Value::to_string);
        }
        Value::Object(members) => members.values_mut().for_each(sort_lists),
        _ => {}
    }
}
