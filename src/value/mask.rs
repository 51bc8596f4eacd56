//! Hides secrets by mark, by name and by value.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use aho_corasick::AhoCorasick;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Map, Path, Step, Value, embedded_json, is_empty, is_sealed, is_secret_name, plain_digits, scalar_text};

pub const MASK: &str = "(secret)";

/// A shorter secret is hidden where it is the whole value; inside other text it would match by chance.
const SHORTEST_SOUGHT_IN_TEXT: usize = 6;

const RESERVED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Texts known to be secret, to be hidden wherever a copy turns up.
#[derive(Default)]
pub struct Secrets {
    whole: HashSet<String>,
    within: Option<AhoCorasick>,
}

impl Secrets {
    pub fn new(texts: impl IntoIterator<Item = String>) -> Self {
        let whole: HashSet<String> = texts.into_iter().filter(|text| !text.is_empty()).collect();
        let sought: HashSet<String> = whole
            .iter()
            .filter(|text| text.len() >= SHORTEST_SOUGHT_IN_TEXT)
            .flat_map(|text| {
                let quoted = Value::from(text.as_str()).to_string();
                let in_url = utf8_percent_encode(text, RESERVED_IN_URLS).to_string();
                [text.clone(), quoted[1..quoted.len() - 1].to_owned(), in_url]
            })
            .collect();
        let within = if sought.is_empty() { None } else { AhoCorasick::new(&sought).ok() };
        Self { whole, within }
    }

    pub fn scrub<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.whole.contains(text) {
            return Cow::Borrowed(MASK);
        }
        let Some(finder) = self.within.as_ref().filter(|finder| finder.is_match(text)) else {
            return Cow::Borrowed(text);
        };
        // Secrets may overlap, and hiding only the first would show the end of the second.
        let mut spans: Vec<_> = finder.find_overlapping_iter(text).map(|found| found.range()).collect();
        spans.sort_by_key(|span| span.start);
        let (mut scrubbed, mut shown_from) = (String::new(), 0);
        for span in spans {
            if span.start >= shown_from {
                scrubbed.push_str(&text[shown_from..span.start]);
                scrubbed.push_str(MASK);
            }
            shown_from = shown_from.max(span.end);
        }
        Cow::Owned(scrubbed + &text[shown_from..])
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secrets({})", self.whole.len())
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

    pub fn scrub(&self, text: &str) -> String {
        self.everywhere.scrub(&self.here.scrub(text)).into_owned()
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
            Value::String(text) if named.is_secret() || is_private_key(text) => MASK.into(),
            Value::String(text) => {
                let inner = embedded_json(text).map(|inner| (self.hide_at(at, named, &inner), inner));
                match inner {
                    Some((hidden, inner)) if hidden != inner => self.scrub(&hidden.to_string()).into(),
                    _ => self.scrub(text).into(),
                }
            }
            Value::Number(number) if number.as_str().len() >= SHORTEST_SOUGHT_IN_TEXT => {
                let is_copy = [self.everywhere, &self.here].iter().any(|it| it.whole.contains(plain_digits(number)));
                if is_copy || named.is_secret() { MASK.into() } else { value.clone() }
            }
            other => other.clone(),
        }
    }

    /// A map's key can be a copy of a secret too, but a short secret that is spelt like an attribute's name is chance.
    fn scrub_key(&self, key: &str) -> String {
        let is_word = key.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
        let longest_by_chance = if is_word { 2 * SHORTEST_SOUGHT_IN_TEXT } else { SHORTEST_SOUGHT_IN_TEXT - 1 };
        if key.len() > longest_by_chance { self.scrub(key) } else { key.to_owned() }
    }
}

/// What the names on the way to a value say about it.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Naming {
    Plain,
    /// Text here is secret. An object here, such as `credentials`, may also hold settings that are not.
    Secret,
    /// Everything below is secret.
    Vault,
}

impl Naming {
    fn is_secret(self) -> bool {
        self != Self::Plain
    }

    fn below(self, name: &str, siblings: Option<&Map<String, Value>>) -> Self {
        let is_value = matches!(name, "value" | "values");
        let labelled_secret = || {
            let label = |key| siblings?.get(key)?.as_str();
            ["key", "name"].into_iter().filter_map(label).any(is_secret_name)
        };
        if self == Self::Vault || matches!(name, "secrets" | "passwords") {
            Self::Vault
        } else if is_secret_name(name) || is_value && (self == Self::Secret || labelled_secret()) {
            Self::Secret
        } else {
            Self::Plain
        }
    }
}

fn is_private_key(text: &str) -> bool {
    text.contains("PRIVATE KEY-----")
}

/// Gathers every text in a value that is known to be secret as a whole.
pub fn collect_texts(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::Object(members) if is_sealed(value) => {
            let plain =
                members.get("plaintext").and_then(Value::as_str).and_then(|json| serde_json::from_str(json).ok());
            plain.iter().for_each(|plain| collect_texts(plain, found));
        }
        Value::Array(items) => items.iter().for_each(|item| collect_texts(item, found)),
        Value::Object(members) => members.values().for_each(|member| collect_texts(member, found)),
        Value::String(text) => found.push(text.clone()),
        _ => found.extend(scalar_text(value).filter(|text| text.len() >= SHORTEST_SOUGHT_IN_TEXT).map(str::to_owned)),
    }
}

/// Gathers the texts whose name or wrapper says that they are secret.
pub fn collect_named_secrets(value: &Value, found: &mut Vec<String>) {
    collect_named(value, Naming::Plain, found);
}

fn collect_named(value: &Value, named: Naming, found: &mut Vec<String>) {
    match value {
        Value::Object(_) if is_sealed(value) => collect_texts(value, found),
        Value::Array(items) => items.iter().for_each(|item| collect_named(item, named, found)),
        Value::Object(members) => {
            for (name, member) in members.iter().filter(|(_, member)| !is_empty(member)) {
                collect_named(member, named.below(name, Some(members)), found);
            }
        }
        // A setting such as `id_token = "OPTIONAL"` is hidden where it stands, but its copies are no leak.
        Value::String(text) if named.is_secret() && !is_setting(text) => found.push(text.clone()),
        Value::String(text) => embedded_json(text).iter().for_each(|inner| collect_named(inner, named, found)),
        _ => {}
    }
}

fn is_setting(text: &str) -> bool {
    const SETTINGS: &[&str] = &[
        "true",
        "false",
        "active",
        "inactive",
        "allow",
        "deny",
        "optional",
        "required",
        "none",
        "not_allowed",
        "string",
    ];
    SETTINGS.iter().any(|setting| setting.eq_ignore_ascii_case(text))
}
