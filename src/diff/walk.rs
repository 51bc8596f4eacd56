//! Walks two values side by side, down to their leaves.

use super::context::{Context, is_vacant_json};
use super::noise::equivalent;
use super::{Change, ChangeKind, Comparison, Effect, Reason, Side, Sides};
use crate::catalog::{Attribute, Attributes, Kind};
use crate::value::{MASK, Map, Path, Step, Value, embedded_json, is_empty, is_sealed};

pub(super) struct Walk<'v> {
    pub at: Path,
    pub found: Comparison,
    /// Set while [`Walk::finds_drift`] runs. A trial pairs ordered lists by position, so that trials never nest.
    pub is_trial: bool,
    /// The whole left value, whose switches decide how some lists compare.
    top: &'v Value,
}

impl<'v> Walk<'v> {
    fn new(sides: Sides, top: &'v Value) -> Self {
        let found = Comparison { sides, changes: Vec::new(), unchecked: Vec::new() };
        Self { at: Path::default(), found, is_trial: false, top }
    }

    pub fn run(sides: Sides, attributes: Option<&Attributes>, left: &'v Value, right: &Value) -> Comparison {
        let mut walk = Self::new(sides, left);
        match (attributes, left.as_object()) {
            (Some(attributes), Some(members)) => walk.fields(Context::default(), attributes, members, right),
            _ => walk.value(Context::default(), left, right),
        }
        walk.found
    }

    pub fn sides(&self) -> Sides {
        self.found.sides
    }

    pub fn below(&mut self, step: Step, walk: impl FnOnce(&mut Self)) {
        self.at.push(step);
        walk(self);
        self.at.pop();
    }

    /// Runs a comparison without reporting anything, and says whether it found drift.
    pub fn finds_drift(&self, compare: impl FnOnce(&mut Self)) -> bool {
        let mut trial = Self { at: self.at.clone(), is_trial: true, ..Self::new(self.sides(), self.top) };
        compare(&mut trial);
        trial.found.has_drift()
    }

    pub fn record(&mut self, context: Context, effect: Effect, left: Value, right: Value, noise: Option<Reason>) {
        let reason = noise.or_else(|| context.noise());
        let kind = if reason.is_some() { ChangeKind::Noise } else { ChangeKind::Drift };
        self.found.changes.push(Change { path: self.at.clone(), kind, effect, left, right, reason });
    }

    pub fn remove(&mut self, context: Context, left: &Value, noise: Option<Reason>) {
        self.record(context, Effect::Remove, left.clone(), Value::Null, noise);
    }

    fn replace(&mut self, context: Context, left: &Value, right: &Value, noise: Option<Reason>) {
        self.record(context, Effect::Replace, left.clone(), self.in_left_shape(context, right, left), noise);
    }

    pub fn leave_unchecked(&mut self) {
        self.found.unchecked.push(self.at.clone());
    }

    /// Whether the resource manages only the members that it lists, so that further ones in the tenant are noise.
    pub fn is_subset(&self, context: Context) -> bool {
        self.sides().is_resource_against_tenant()
            && context.attribute.is_some_and(|attribute| attribute.is_subset_in(self.top))
    }

    /// A right value as the left side would hold it. `like` is an example from the left side.
    pub fn in_left_shape(&self, context: Context, right: &Value, like: &Value) -> Value {
        match context.attribute {
            Some(attribute) if self.sides().is_resource_against_tenant() => attribute.storable(right, like),
            _ => right.clone(),
        }
    }

    pub fn value(&mut self, context: Context, left: &Value, right: &Value) {
        if self.is_hidden(left, right) {
            return self.leave_unchecked();
        }
        // A provider stores its type's empty value for whatever a response leaves out, so that is no difference.
        let is_left_out = self.sides().right().is_projection()
            && !context.in_json
            && right.is_null()
            && !left.is_object()
            && context.is_zero(left);
        if is_left_out || left == right && !left.is_array() && !left.is_object() {
            return;
        }
        if left != right
            && let Some(reason) = equivalent(self.sides(), context, left, right)
        {
            return self.replace(context, left, right, Some(reason));
        }
        let (element, is_subset) = (context.element(), self.is_subset(context));
        match (context.kind(), left, right) {
            (Some(Kind::Object | Kind::Single), ..) => self.object(context, left, right),
            (_, Value::Array(left), Value::Array(right)) => self.items(context, left, right),
            (_, Value::Array(left), Value::Null) if !context.in_json => self.items(context, left, &[]),
            (_, Value::Null, Value::Array(right)) if !context.in_json => self.items(context, &[], right),
            (_, Value::Object(left), Value::Object(right)) => self.members(element, is_subset, left, right),
            (Some(Kind::Map), Value::Null, Value::Object(right)) => {
                self.members(element, is_subset, &Map::new(), right)
            }
            (Some(Kind::Map), Value::Object(left), Value::Null) => self.members(element, is_subset, left, &Map::new()),
            _ => self.leaf(context, left, right),
        }
    }

    /// Whether encryption or masking hides one of the values, so that nothing can be said about the two.
    fn is_hidden(&self, left: &Value, right: &Value) -> bool {
        let sides = self.sides();
        let is_right_hidden = || is_sealed(right) || left != right && could_be_masked(right, left);
        is_sealed(left)
            || (sides.right().is_projection() || sides.are_peers()) && is_right_hidden()
            || !sides.right().is_projection() && could_be_masked(left, right)
    }

    /// One block, which either side may hold bare or as a list of one.
    fn object(&mut self, context: Context, left: &Value, right: &Value) {
        let only = |value| Value::get(value, 0).unwrap_or(value);
        let is_several = |value: &Value| value.as_array().is_some_and(|items| items.len() > 1);
        match (context.attribute.and_then(Attribute::fields), only(left), only(right)) {
            (Some(fields), Value::Object(members), block @ Value::Object(_))
                if !is_several(left) && !is_several(right) =>
            {
                if left.is_array() {
                    self.below(Step::Index(0), |walk| walk.fields(context, fields, members, block));
                } else {
                    self.fields(context, fields, members, block);
                }
            }
            // Older providers store an empty block as `[null]`.
            (.., Value::Object(members)) if members.is_empty() && left.get(0) == Some(&Value::Null) => {}
            _ if left == right => {}
            _ => self.replace(context, left, right, None),
        }
    }

    /// The attributes of a resource or block. It goes by the names on the left, since code sets only some attributes
    /// and an older provider knows fewer than the catalog does.
    fn fields(&mut self, context: Context, fields: &Attributes, left: &Map<String, Value>, right: &Value) {
        let sides = self.sides();
        for (name, value) in left {
            // In code, null means that the argument is not set.
            if sides.left() == Side::Code && value.is_null() {
                continue;
            }
            let field = context.child(fields.get(name).map(|attribute| attribute.suiting(value)));
            let needs_no_mention = self.needs_no_mention(context, name, value);
            self.below(Step::Name(name.clone()), |walk| match right.get(name) {
                Some(other) => walk.value(field, value, other),
                None if !sides.right().is_projection() => walk.value(field, value, &Value::Null),
                None if needs_no_mention => {}
                None => walk.leave_unchecked(),
            });
        }
        if !sides.are_peers() {
            return;
        }
        for (name, value) in right.as_object().into_iter().flatten().filter(|(name, _)| !left.contains_key(*name)) {
            let field = context.child(fields.get(name).map(|attribute| attribute.suiting(value)));
            let needs_no_mention = self.needs_no_mention(context, name, value);
            self.below(Step::Name(name.clone()), |walk| {
                if !sides.left().is_projection() {
                    walk.value(field, &Value::Null, value);
                } else if !needs_no_mention {
                    walk.leave_unchecked();
                }
            });
        }
    }

    /// Whether an attribute that a projection leaves out is too trivial to list as unchecked.
    fn needs_no_mention(&self, parent: Context, name: &str, value: &Value) -> bool {
        if self.at.steps().is_empty() { name == "id" } else { is_empty(value) || parent.declared_noise.is_some() }
    }

    /// An object whose keys are data: a map, or an object inside JSON text.
    fn members(&mut self, element: Context, is_subset: bool, left: &Map<String, Value>, right: &Map<String, Value>) {
        let if_empty = |value: &Value| {
            let is_nothing = if element.attribute.is_some() { is_empty(value) } else { element.is_vacant(value) };
            is_nothing.then_some(Reason::BothEmpty)
        };
        for (key, value) in left {
            self.below(Step::Name(key.clone()), |walk| match right.get(key) {
                Some(other) => walk.value(element, value, other),
                None => walk.remove(element, value, if_empty(value)),
            });
        }
        let like = left.values().next().unwrap_or(&Value::Null);
        let untracked = is_subset.then_some(Reason::Untracked(self.sides().right()));
        for (key, value) in right.iter().filter(|(key, _)| !left.contains_key(*key)) {
            let noise = if_empty(value).or_else(|| untracked.clone());
            let value = self.in_left_shape(element, value, like);
            self.below(Step::Name(key.clone()), |walk| walk.record(element, Effect::Add, Value::Null, value, noise));
        }
    }

    /// Two scalars, or two values of different types. Text that holds JSON is compared as JSON.
    fn leaf(&mut self, context: Context, left: &Value, right: &Value) {
        let (left_json, right_json) = match (context.parse_json(left), context.parse_json(right)) {
            (Some(left), Some(right)) => (left, right),
            (Some(left @ Value::Object(_)), None) if is_empty(right) && context.attribute.is_some() => {
                (left, Map::new().into())
            }
            (None, Some(Value::Object(_))) if is_empty(left) && self.is_subset(context) => {
                return self.replace(context, left, right, Some(Reason::Untracked(self.sides().right())));
            }
            (None, Some(json)) if is_empty(left) && is_vacant_json(&json) => {
                return self.replace(context, left, right, Some(Reason::BothEmpty));
            }
            _ => return self.replace(context, left, right, None),
        };
        let count = |found: &Comparison| found.changes.len() + found.unchecked.len();
        let (inside, found_before) = (context.inside_json(), count(&self.found));
        match (&left_json, &right_json) {
            (Value::Object(left), Value::Object(right)) => self.members(inside, self.is_subset(context), left, right),
            _ => self.value(inside, &left_json, &right_json),
        }
        // Where a part is hidden, more than the layout may differ, and taking the right side would store a mask.
        if count(&self.found) == found_before {
            self.replace(context, left, right, Some(Reason::JsonLayout));
        }
    }
}

/// Whether masking `plain` could have given `masked`, as it does in a snapshot. JSON text is judged leaf by leaf instead.
fn could_be_masked(masked: &Value, plain: &Value) -> bool {
    let Some(masked) = masked.as_str().filter(|text| text.contains(MASK) && embedded_json(text).is_none()) else {
        return false;
    };
    if masked == MASK {
        return true;
    }
    let parts: Vec<&str> = masked.split(MASK).collect();
    let [start, between @ .., end] = parts.as_slice() else { return false };
    let middle = plain.as_str().and_then(|plain| plain.strip_prefix(start)?.strip_suffix(end));
    middle.is_some_and(|middle| between.iter().try_fold(middle, |rest, part| Some(rest.split_once(part)?.1)).is_some())
}
