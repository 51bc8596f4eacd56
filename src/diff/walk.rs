//! Walks two values side by side, down to their leaves.

use super::{Change, ChangeKind, Comparison, Effect};
use crate::catalog::{Attribute, Attributes, Kind};
use crate::value::{MASK, Map, Path, Step, Value, embedded_json, is_empty, is_sealed, is_unset, scalar_text};

const UNSET: &str = "empty on both sides";
const DEFAULT: &str = "unset on one side, and the default on the other";
const ASSIGNED: &str = "not set in state, so the service chose it";
const LAYOUT: &str = "the same JSON, written another way";
pub(super) const UNTRACKED: &str = "only in the tenant, and this resource manages just what it lists";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Against {
    Projection,
    Stored,
}

/// What is known about the value being compared.
#[derive(Clone, Copy, Default)]
pub(super) struct Rule<'c> {
    pub attribute: Option<&'c Attribute>,
    /// The value lies inside JSON text, where types are exact and 0 is not the same as nothing.
    pub in_json: bool,
    pub arrays_are_sets: bool,
    /// Every difference from here down is noise, for this reason.
    pub noise: Option<&'c str>,
    /// Why a changed `rank` of this block is noise.
    pub rank_noise: Option<&'static str>,
}

pub(super) struct Walk<'v> {
    pub against: Against,
    pub at: Path,
    top: &'v Value,
    pub found: Comparison,
}

impl<'c> Rule<'c> {
    pub fn of(self, attribute: Option<&'c Attribute>) -> Self {
        let rank_noise = self.rank_noise.filter(|_| attribute.is_some_and(|attribute| attribute.rank));
        let noise = self.noise.or(rank_noise).or_else(|| attribute?.noise.as_deref());
        Self { attribute, noise, rank_noise: None, ..self }
    }

    pub fn element(self) -> Self {
        self.of(self.attribute.and_then(Attribute::element))
    }

    pub fn is_vacant(self, value: &Value) -> bool {
        match self.attribute {
            Some(attribute) => attribute.is_vacant(value),
            None if self.in_json => is_vacant_json(value),
            None => is_unset(value),
        }
    }
}

fn is_vacant_json(value: &Value) -> bool {
    value.as_object().map_or_else(|| is_empty(value) || *value == false, |members| members.values().all(is_vacant_json))
}

impl<'v> Walk<'v> {
    pub fn new(against: Against) -> Self {
        Self { against, at: Path::default(), top: &Value::Null, found: Comparison::default() }
    }

    pub fn run(mut self, attributes: Option<&Attributes>, stored: &'v Value, live: &Value) -> Comparison {
        self.top = stored;
        match (attributes, stored.as_object()) {
            (Some(attributes), Some(members)) => self.fields(Rule::default(), attributes, members, live),
            _ => self.value(Rule::default(), stored, live),
        }
        self.found
    }

    pub fn below(&mut self, step: Step, walk: impl FnOnce(&mut Self)) {
        self.at.push(step);
        walk(self);
        self.at.pop();
    }

    pub fn record(&mut self, rule: Rule, effect: Effect, stored: Value, live: Value, noise: Option<&str>) {
        let reason = noise.or(rule.noise).map(str::to_owned);
        let kind = if reason.is_some() { ChangeKind::Noise } else { ChangeKind::Drift };
        self.found.changes.push(Change { path: self.at.clone(), kind, effect, left: stored, right: live, reason });
    }

    /// Whether what only the tenant has is none of this resource's business.
    pub fn is_subset(&self, rule: Rule) -> bool {
        let is_partial =
            |attribute: &Attribute| attribute.full_if.as_ref().is_none_or(|name| is_unset(&self.top[name]));
        self.against == Against::Projection
            && rule.attribute.is_some_and(|attribute| attribute.subset && is_partial(attribute))
    }

    pub fn storable(&self, rule: Rule, live: &Value, like: &Value) -> Value {
        let attribute = rule.attribute.filter(|_| self.against == Against::Projection);
        attribute.map_or_else(|| live.clone(), |attribute| attribute.storable(live, like))
    }

    pub fn value(&mut self, rule: Rule, stored: &Value, live: &Value) {
        let is_hidden = match self.against {
            Against::Projection => is_sealed(live) || could_be_masked(live, stored) && stored != live,
            Against::Stored => could_be_masked(stored, live),
        };
        if is_hidden || is_sealed(stored) {
            return self.found.unchecked.push(self.at.clone());
        }
        // A provider stores its type's empty value for whatever a response leaves out, so that is no difference.
        let is_left_out = self.against == Against::Projection
            && !rule.in_json
            && live.is_null()
            && !stored.is_object()
            && is_unset(stored);
        if is_left_out || stored == live && !stored.is_array() && !stored.is_object() {
            return;
        }
        if stored != live
            && let Some(reason) = harmless(rule, stored, live)
        {
            return self.replace(rule, stored, live, Some(reason));
        }
        let (no_members, no_items) = (Map::new(), Vec::new());
        match (rule.attribute.map(|attribute| attribute.kind), stored, live) {
            (Some(Kind::Object | Kind::Single), ..) => self.object(rule, stored, live),
            (_, Value::Array(stored), Value::Array(live)) => self.items(rule, stored, live),
            (_, Value::Array(stored), Value::Null) if !rule.in_json => self.items(rule, stored, &no_items),
            (_, Value::Null, Value::Array(live)) if !rule.in_json => self.items(rule, &no_items, live),
            (_, Value::Object(stored), Value::Object(live)) => {
                self.members(rule.element(), self.is_subset(rule), stored, live)
            }
            (Some(Kind::Map), Value::Null, Value::Object(live)) => {
                self.members(rule.element(), self.is_subset(rule), &no_members, live)
            }
            (Some(Kind::Map), Value::Object(stored), Value::Null) => {
                self.members(rule.element(), self.is_subset(rule), stored, &no_members)
            }
            _ => self.leaf(rule, stored, live),
        }
    }

    fn replace(&mut self, rule: Rule, stored: &Value, live: &Value, noise: Option<&str>) {
        self.record(rule, Effect::Replace, stored.clone(), self.storable(rule, live, stored), noise);
    }

    /// One object, which either side may hold as a list of one.
    fn object(&mut self, rule: Rule, stored: &Value, live: &Value) {
        let only = |value| Value::get(value, 0).unwrap_or(value);
        let is_several = |value: &Value| value.as_array().is_some_and(|items| items.len() > 1);
        let (Some(fields), Value::Object(members), live @ Value::Object(_), false) = (
            rule.attribute.and_then(Attribute::fields),
            only(stored),
            only(live),
            is_several(stored) || is_several(live),
        ) else {
            // `[null]` is how older providers store a block with nothing in it.
            let is_same = stored == live
                || stored.get(0) == Some(&Value::Null) && only(live).as_object().is_some_and(Map::is_empty);
            return if is_same {
            } else {
                self.replace(rule, stored, live, None)
            };
        };
        if stored.is_array() {
            self.below(Step::Index(0), |walk| walk.fields(rule, fields, members, live));
        } else {
            self.fields(rule, fields, members, live);
        }
    }

    /// Goes by the names in the state, since its provider may know fewer than the catalog does.
    pub fn fields(&mut self, rule: Rule, fields: &Attributes, stored: &Map<String, Value>, live: &Value) {
        let is_top = self.at.steps().is_empty();
        for (name, stored) in stored {
            let attribute = fields.get(name).map(|attribute| attribute.suiting(stored));
            self.below(Step::Name(name.clone()), |walk| match live.get(name) {
                Some(live) => walk.value(rule.of(attribute), stored, live),
                None if walk.against == Against::Stored => walk.value(rule.of(attribute), stored, &Value::Null),
                None if is_top && name == "id" || !is_top && (is_empty(stored) || rule.noise.is_some()) => {}
                None => walk.found.unchecked.push(walk.at.clone()),
            });
        }
    }

    /// An object whose keys are data.
    fn members(&mut self, element: Rule, is_subset: bool, stored: &Map<String, Value>, live: &Map<String, Value>) {
        let is_nothing =
            |value: &Value| if element.attribute.is_some() { is_empty(value) } else { element.is_vacant(value) };
        for (key, value) in stored {
            self.below(Step::Name(key.clone()), |walk| match live.get(key) {
                Some(live) => walk.value(element, value, live),
                None => {
                    walk.record(element, Effect::Remove, value.clone(), Value::Null, is_nothing(value).then_some(UNSET))
                }
            });
        }
        let like = stored.values().next().unwrap_or(&Value::Null);
        for (key, value) in live.iter().filter(|(key, _)| !stored.contains_key(*key)) {
            let noise = if is_nothing(value) { Some(UNSET) } else { is_subset.then_some(UNTRACKED) };
            let storable = self.storable(element, value, like);
            self.below(Step::Name(key.clone()), |walk| walk.record(element, Effect::Add, Value::Null, storable, noise));
        }
    }

    fn leaf(&mut self, rule: Rule, stored: &Value, live: &Value) {
        let may_be_json = rule.attribute.is_none_or(|attribute| attribute.kind == Kind::Json);
        let parse = |value: &Value| embedded_json(value.as_str().filter(|_| may_be_json)?);
        let (stored_json, live_json) = match (parse(stored), parse(live)) {
            (Some(stored), Some(live)) => (stored, live),
            (Some(stored @ Value::Object(_)), None) if is_empty(live) && rule.attribute.is_some() => {
                (stored, Map::new().into())
            }
            (None, Some(Value::Object(_))) if is_empty(stored) && self.is_subset(rule) => {
                return self.replace(rule, stored, live, Some(UNTRACKED));
            }
            (None, Some(live_json)) if is_empty(stored) && is_vacant_json(&live_json) => {
                return self.replace(rule, stored, live, Some(UNSET));
            }
            _ => return self.replace(rule, stored, live, None),
        };
        let arrays_are_sets = rule.attribute.is_some_and(|attribute| attribute.unordered);
        let inside = Rule { attribute: None, in_json: true, arrays_are_sets, ..rule };
        let found_before = self.found.changes.len();
        match (&stored_json, &live_json) {
            (Value::Object(stored), Value::Object(live)) => self.members(inside, self.is_subset(rule), stored, live),
            _ => self.value(inside, &stored_json, &live_json),
        }
        if self.found.changes.len() == found_before {
            self.replace(rule, stored, live, Some(LAYOUT));
        }
    }
}

/// Whether masking `plain` could have given this text, as in a snapshot. JSON text is judged leaf by leaf.
fn could_be_masked(masked: &Value, plain: &Value) -> bool {
    let Some(masked) = masked.as_str().filter(|text| text.contains(MASK) && embedded_json(text).is_none()) else {
        return false;
    };
    let parts: Vec<&str> = masked.split(MASK).collect();
    let [start, between @ .., end] = parts.as_slice() else { return false };
    let middle = plain.as_str().and_then(|plain| plain.strip_prefix(start)?.strip_suffix(end));
    masked == MASK
        || middle.is_some_and(|middle| {
            between.iter().try_fold(middle, |rest, part| Some(rest.split_once(part)?.1)).is_some()
        })
}

/// Why two values that differ mean the same as a whole, if they do.
fn harmless(rule: Rule, stored: &Value, live: &Value) -> Option<&'static str> {
    let both_hold_objects = [stored, live].iter().all(|value| value.get(0).unwrap_or(value).is_object());
    if !both_hold_objects && rule.is_vacant(stored) && rule.is_vacant(live) {
        let default =
            rule.attribute.and_then(|attribute| attribute.default.as_ref()).filter(|default| !is_unset(default));
        match default {
            // The default in state against nothing in the tenant means that someone cleared it.
            Some(default)
                if stored == default && !is_empty(stored) && rule.attribute.is_some_and(|it| it.kind != Kind::Json) => {
            }
            Some(default) if live == default => return Some(DEFAULT),
            _ => return Some(UNSET),
        }
    }
    // An arm, a map's key, or a field turned off against its default says something, however unset it looks.
    let counts_when_unset = |it: &Attribute| it.is_arm() || stored.is_object() && !is_empty(stored);
    if !rule.in_json && is_unset(stored) && live.is_null() && !rule.attribute.is_some_and(counts_when_unset) {
        return Some(UNSET);
    }
    if let Some(attribute) = rule.attribute {
        if attribute.assigned && (is_empty(stored) || *stored == 0) {
            return Some(ASSIGNED);
        }
        if let Some(reason) = attribute.equivalence(stored, live) {
            return Some(reason);
        }
    }
    let (stored_text, live_text) = (scalar_text(stored)?, scalar_text(live)?);
    if stored_text == live_text
        && (!rule.in_json || stored.is_number() == live.is_number() && stored.is_string() == live.is_string())
    {
        return Some("the same value, written another way");
    }
    let ignores_case = rule.attribute.is_some_and(|attribute| attribute.ignore_case);
    (ignores_case && stored_text.to_lowercase() == live_text.to_lowercase())
        .then_some("differs only in case, which the service ignores")
}
