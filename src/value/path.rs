//! A path to one place in a value, such as `group[2].priority`. It may lead into JSON that a string holds.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::pattern::{Pattern, Segment};
use super::{Map, Value, embedded_json, encode_embedded};

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Step {
    Name(String),
    Index(usize),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Path(Vec<Step>);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("`{text}` is not a path: {problem}. Paths look like name, block[0].name or map[\"a.b\"]")]
    Malformed { text: String, problem: &'static str },
    #[error("nothing is stored at `{0}`")]
    Absent(Path),
}

impl Path {
    pub fn name(name: impl Into<String>) -> Self {
        Self(vec![Step::Name(name.into())])
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// The top-level attribute that the path starts at.
    pub fn attribute(&self) -> &str {
        match self.0.first() {
            Some(Step::Name(name)) => name,
            _ => "",
        }
    }

    pub fn push(&mut self, step: Step) {
        self.0.push(step);
    }

    pub fn pop(&mut self) {
        self.0.pop();
    }

    pub fn join(&self, step: Step) -> Self {
        self.0.iter().cloned().chain([step]).collect()
    }

    pub fn starts_with(&self, prefix: &Path) -> bool {
        self.0.starts_with(&prefix.0)
    }

    pub fn get<'v>(&self, root: &'v Value) -> Option<Cow<'v, Value>> {
        get(&self.0, root)
    }

    /// Replaces the value, or adds it if only the last step is new.
    pub fn set(&self, root: &mut Value, value: Value) -> Result<(), PathError> {
        self.edit(root, |parent, last| match (parent, last) {
            (Value::Object(members), Step::Name(name)) => {
                members.insert(name.clone(), value);
                Some(())
            }
            (Value::Array(items), Step::Index(index)) if *index == items.len() => {
                items.push(value);
                Some(())
            }
            (Value::Array(items), Step::Index(index)) => items.get_mut(*index).map(|item| *item = value),
            _ => None,
        })
    }

    /// Adds a member, or puts an element before the one at this index, or last if the list is shorter.
    pub fn insert(&self, root: &mut Value, value: Value) -> Result<(), PathError> {
        self.edit(root, |parent, last| match (parent, last) {
            (Value::Array(items), Step::Index(index)) => {
                items.insert((*index).min(items.len()), value);
                Some(())
            }
            (Value::Object(members), Step::Name(name)) => {
                members.insert(name.clone(), value);
                Some(())
            }
            _ => None,
        })
    }

    pub fn remove(&self, root: &mut Value) -> Result<(), PathError> {
        self.edit(root, |parent, last| match (parent, last) {
            (Value::Object(members), Step::Name(name)) => members.shift_remove(name).map(drop),
            (Value::Array(items), Step::Index(index)) if *index < items.len() => {
                items.remove(*index);
                Some(())
            }
            _ => None,
        })
    }

    fn edit(&self, root: &mut Value, change: impl FnOnce(&mut Value, &Step) -> Option<()>) -> Result<(), PathError> {
        edit(&self.0, root, change).ok_or_else(|| PathError::Absent(self.clone()))
    }
}

fn get<'v>(steps: &[Step], value: &'v Value) -> Option<Cow<'v, Value>> {
    let Some((step, rest)) = steps.split_first() else { return Some(Cow::Borrowed(value)) };
    match (value, step) {
        (Value::String(text), _) => Some(Cow::Owned(get(steps, &embedded_json(text)?)?.into_owned())),
        (_, Step::Name(name)) => get(rest, value.get(name)?),
        (_, Step::Index(index)) => get(rest, value.get(index)?),
    }
}

fn edit(steps: &[Step], value: &mut Value, change: impl FnOnce(&mut Value, &Step) -> Option<()>) -> Option<()> {
    let (step, rest) = steps.split_first()?;
    if let Value::String(text) = value {
        let mut inner = embedded_json(text)?;
        edit(steps, &mut inner, change)?;
        *value = encode_embedded(inner);
        return Some(());
    }
    if rest.is_empty() {
        if value.is_null() {
            *value = if matches!(step, Step::Name(_)) { Value::Object(Map::new()) } else { Value::Array(Vec::new()) };
        }
        return change(value, step);
    }
    match step {
        Step::Name(name) => edit(rest, value.get_mut(name)?, change),
        Step::Index(index) => edit(rest, value.get_mut(index)?, change),
    }
}

impl FromIterator<Step> for Path {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Pattern::from(self).fmt(f)
    }
}

impl FromStr for Path {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        let exact = |segment: &Segment| match segment {
            Segment::Exact(step) => Ok(step.clone()),
            _ => Err(PathError::Malformed { text: text.to_owned(), problem: "a wildcard names more than one place" }),
        };
        text.parse::<Pattern>()?.segments().iter().map(exact).collect()
    }
}

impl TryFrom<String> for Path {
    type Error = PathError;

    fn try_from(text: String) -> Result<Self, PathError> {
        text.parse()
    }
}

impl From<Path> for String {
    fn from(path: Path) -> Self {
        path.to_string()
    }
}
