//! Hides secrets by mark, by name and by value. Only this module can make a [`Masked`], which is what fronts are given.

mod collect;
mod names;
mod secrets;
mod url;

use std::collections::HashSet;
use std::fmt;
use std::ops::Deref;

pub use collect::{collect_named_secrets, collect_texts};
pub use names::is_secret_name;
use names::{Naming, is_flag};
pub use secrets::Secrets;

use super::{Path, Step, Value, embedded_json, is_empty, is_sealed, plain_digits};
use crate::hint::Notice;

pub const MASK: &str = "(secret)";
/// A shorter secret is hidden only where it is the whole value. Inside other text it would match by chance.
const SHORTEST_SOUGHT_IN_TEXT: usize = 6;

/// Something whose secrets have been hidden. It can be read but not changed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Masked<T>(T);

/// Something that a front may show once a mask has passed over each of its texts and values.
pub trait Maskable {
    fn hide_secrets(&mut self, mask: &Mask);
}

impl<T> Masked<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Masked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: fmt::Display> fmt::Display for Masked<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Maskable for String {
    fn hide_secrets(&mut self, mask: &Mask) {
        *self = mask.scrub(self);
    }
}

impl Maskable for Notice {
    fn hide_secrets(&mut self, mask: &Mask) {
        self.text.hide_secrets(mask);
    }
}

impl Maskable for Path {
    fn hide_secrets(&mut self, mask: &Mask) {
        *self = mask.hide_path(self);
    }
}

/// All of a resource's attributes, or a whole response.
impl Maskable for Value {
    fn hide_secrets(&mut self, mask: &Mask) {
        *self = mask.hide(&Path::default(), self);
    }
}

impl<T: Maskable> Maskable for Option<T> {
    fn hide_secrets(&mut self, mask: &Mask) {
        self.iter_mut().for_each(|inner| inner.hide_secrets(mask));
    }
}

impl<T: Maskable> Maskable for Vec<T> {
    fn hide_secrets(&mut self, mask: &Mask) {
        self.iter_mut().for_each(|item| item.hide_secrets(mask));
    }
}

/// Hides the secrets of one resource, on its stored and its live side.
#[derive(Debug)]
pub struct Mask<'s> {
    everywhere: &'s Secrets,
    here: Secrets,
    marks: HashSet<Path>,
}

impl<'s> Mask<'s> {
    /// `marks` are the paths declared secret. What `sides` hold under a mark or a secret's name is hidden by value too.
    pub fn new(everywhere: &'s Secrets, marks: Vec<Path>, sides: &[&Value]) -> Self {
        let mut found = Vec::new();
        for side in sides {
            collect_named_secrets(side, &mut found);
            marks.iter().filter_map(|mark| mark.get(side)).for_each(|value| collect_texts(&value, &mut found));
        }
        Self { everywhere, here: Secrets::new(found), marks: marks.into_iter().collect() }
    }

    pub fn apply<T: Maskable>(&self, mut value: T) -> Masked<T> {
        value.hide_secrets(self);
        Masked(value)
    }

    /// A copy of the value found at `at` that is safe to show. Empty values stay, since they give nothing away.
    pub fn hide(&self, at: &Path, value: &Value) -> Value {
        let named = at.steps().iter().fold(Naming::Plain, |outer, step| match step {
            Step::Name(name) => outer.below(name, None),
            Step::Index(_) => outer,
        });
        let mut holder = at.clone();
        while !holder.steps().is_empty() && !is_empty(value) {
            holder.pop();
            if self.marks.contains(&holder) {
                return MASK.into();
            }
        }
        self.hide_at(&mut at.clone(), named, value)
    }

    /// The path without the keys that are copies of secrets.
    pub fn hide_path(&self, path: &Path) -> Path {
        let hide = |step: &Step| match step {
            Step::Name(name) => Step::Name(self.scrub_key(name)),
            index => index.clone(),
        };
        path.steps().iter().map(hide).collect()
    }

    pub fn holds_secret(&self, at: &Path, value: &Value) -> bool {
        self.hide(at, value) != *value || self.hide_path(at) != *at
    }

    fn scrub(&self, text: &str) -> String {
        let mut spans = Vec::new();
        self.here.find_in(text, &mut spans);
        self.everywhere.find_in(text, &mut spans);
        url::find_in(text, &mut spans);
        // Secrets may overlap, and hiding only the first would show the end of the second.
        spans.sort_by_key(|span| span.start);
        let (mut scrubbed, mut shown_from) = (String::new(), 0);
        for span in spans {
            if span.start >= shown_from {
                scrubbed.push_str(&text[shown_from..span.start]);
                scrubbed.push_str(MASK);
            }
            shown_from = shown_from.max(span.end);
        }
        scrubbed + &text[shown_from..]
    }

    fn hide_at(&self, at: &mut Path, named: Naming, value: &Value) -> Value {
        if is_empty(value) {
            return value.clone();
        }
        if is_sealed(value) || self.marks.contains(at) {
            return MASK.into();
        }
        let mut below = |step: Step, named: Naming, child: &Value| {
            at.push(step);
            let hidden = self.hide_at(at, named, child);
            at.pop();
            hidden
        };
        match value {
            Value::Array(items) => {
                items.iter().enumerate().map(|(index, item)| below(Step::Index(index), named, item)).collect()
            }
            Value::Object(members) => members
                .iter()
                .map(|(name, member)| {
                    let hidden = below(Step::Name(name.clone()), named.below(name, Some(members)), member);
                    (self.scrub_key(name), hidden)
                })
                .collect(),
            Value::String(text) if named.is_secret() && !is_flag(text) || is_private_key(text) => MASK.into(),
            Value::String(text) => {
                let inner = embedded_json(text).map(|inner| (self.hide_at(at, named, &inner), inner));
                match inner {
                    Some((hidden, inner)) if hidden != inner => self.scrub(&hidden.to_string()).into(),
                    _ => self.scrub(text).into(),
                }
            }
            Value::Number(number) if number.as_str().len() >= SHORTEST_SOUGHT_IN_TEXT => {
                let is_copy = [self.everywhere, &self.here].iter().any(|it| it.contains(plain_digits(number)));
                if is_copy || named.is_secret() { MASK.into() } else { value.clone() }
            }
            other => other.clone(),
        }
    }

    /// A map's key can be a copy of a secret too. A short key that equals one is more likely an attribute's name.
    fn scrub_key(&self, key: &str) -> String {
        let is_word = key.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
        let longest_by_chance = if is_word { 2 * SHORTEST_SOUGHT_IN_TEXT } else { SHORTEST_SOUGHT_IN_TEXT - 1 };
        if key.len() > longest_by_chance { self.scrub(key) } else { key.to_owned() }
    }
}

fn is_private_key(text: &str) -> bool {
    text.contains("PRIVATE KEY-----")
}
