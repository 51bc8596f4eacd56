//! What the code of a newly imported object has to say, so that its first plan is empty.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::import_rules::texts_for;
use super::{Attribute, Attributes, Kind, ResourceType, Unread};
use crate::value::text::listed;
use crate::value::{MASK, Map, Path, Segment, Step, Value, embedded_json, encode_embedded, is_empty};

/// How an object gets into the state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route<'r> {
    /// statemend writes its entry.
    State,
    /// The provider's importer does, in the next apply. It cannot fill what statemend had to assume.
    ImportBlock { assumed: &'r [String] },
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Declaration {
    /// Only what the code states. The mask stands for each secret, and null for any other value that is not known.
    pub arguments: Value,
    /// For `ignore_changes`: values that are not known, where a new one would replace the object.
    pub unknowable: Vec<Path>,
    /// For `ignore_changes` too: the provider's own switches, which its importer leaves empty.
    pub unfilled_switches: Vec<Path>,
    /// Why the first plan is not empty, each a sentence that fits any number of objects.
    pub caveats: Vec<String>,
    /// Whether a lack of caveats means that the plan is empty.
    pub is_proven: bool,
}

const SENDS_VARIABLES: &str =
    "The first apply sends each value that the tenant never returns, so give its variable the one in use";

impl ResourceType {
    /// `attributes` are those of an import. Secrets that the catalog does not mark are still in the result.
    pub fn declaration(&self, attributes: &Value, route: Route) -> Declaration {
        let mut walk = Walk { distinct_empty: self.distinct_empty(), ..Walk::default() };
        let arguments = walk.object(&self.attributes, attributes);
        let mut caveats: Vec<String> = texts_for(&self.import.caveats, attributes).map(str::to_owned).collect();
        caveats.extend(walk.sends.then(|| SENDS_VARIABLES.to_owned()));
        if !walk.defaulted.is_empty() {
            let names = quoted(&walk.defaulted);
            caveats.push(format!(
                "The first plan may set the provider's default for {names}, which the tenant does not report"
            ));
        }
        let (unknowable, is_proven) = (walk.unknowable, self.has_proven_imports());
        let mut declaration = Declaration { arguments, unknowable, unfilled_switches: Vec::new(), caveats, is_proven };
        if let Route::ImportBlock { assumed } = route {
            self.allow_for_importer(&mut declaration, attributes, assumed);
        }
        declaration
    }

    /// The top-level attributes of an import that have a value which a program states.
    pub fn declared_names(&self, attributes: &Value) -> Vec<String> {
        let siblings = by_own_names(&self.attributes, attributes);
        let declared = self.attributes.iter().filter(|(name, attribute)| {
            let (rules, value) = (&attribute.import, &attributes[name]);
            let is_needed = attribute.required || rules.write.holds_for(&siblings) || !attribute.is_vacant(value);
            !attribute.computed && !is_empty(value) && is_needed && !is_omitted(attribute, value, &siblings)
        });
        declared.map(|(name, _)| name.clone()).collect()
    }

    /// An attribute that the importer leaves empty is updated, if the code or a default gives it a value.
    fn allow_for_importer(&self, declaration: &mut Declaration, attributes: &Value, assumed: &[String]) {
        let is_updated = |(name, attribute): &(&String, &Attribute)| {
            let stated = declaration.arguments.get(name);
            let is_unfilled = match &attribute.import.unfilled {
                Some(rule) => rule.holds_for(attributes),
                None => assumed.contains(name) || self.attributes.is_unrefreshed(&Path::name(*name)),
            };
            let has_value = stated.is_some() || attribute.default.is_some() && !attribute.computed && !attribute.legacy;
            is_unfilled && has_value && !declaration.unknowable.contains(&Path::name(*name))
        };
        let updated: Vec<_> = self.attributes.iter().filter(is_updated).collect();
        // Ignoring a setting of the tenant would hide its drift for good, which is worse than one update.
        let is_idle_switch = |(name, attribute): &(&String, &Attribute)| {
            let is_idle = attribute.unread == Some(Unread::Config) || attribute.import.inert;
            // The plugin framework plans a default whatever is ignored.
            is_idle && self.distinct_empty().is_empty() && declaration.arguments.get(name).is_none()
        };
        if updated.iter().all(is_idle_switch) && (updated.is_empty() || declaration.caveats.is_empty()) {
            declaration.unfilled_switches = updated.iter().map(|(name, _)| Path::name(*name)).collect();
        } else {
            declaration.caveats.push(importer_caveat(updated.iter().map(|(name, _)| name)));
        }
    }
}

pub fn importer_caveat(unfilled: impl IntoIterator<Item = impl Display>) -> String {
    format!("The first plan shows an update, since the provider's importer leaves out {}", quoted(unfilled))
}

fn quoted(names: impl IntoIterator<Item = impl Display>) -> String {
    listed(names.into_iter().map(|name| format!("`{name}`")))
}

fn is_omitted(attribute: &Attribute, value: &Value, siblings: &Value) -> bool {
    let json = value.as_str().filter(|_| attribute.kind == Kind::Json).and_then(embedded_json);
    attribute.import.omit.holds_for(json.as_ref().unwrap_or(siblings))
}

/// Rules use the provider's own names, whatever a state calls the attributes.
fn by_own_names<'v>(fields: &Attributes, object: &'v Value) -> std::borrow::Cow<'v, Value> {
    if fields.iter().all(|(name, field)| *name == field.name) {
        return std::borrow::Cow::Borrowed(object);
    }
    let members = fields.iter().filter_map(|(name, field)| Some((&field.name, object.get(name)?.clone())));
    std::borrow::Cow::Owned(members.collect())
}

#[derive(Default)]
struct Walk<'w> {
    distinct_empty: &'w [Kind],
    at: Path,
    unknowable: Vec<Path>,
    /// Some variable stands for a value that the state lacks.
    sends: bool,
    /// The attributes that have no value in the tenant, where the provider tells that from its default.
    defaulted: BTreeSet<String>,
}

impl Walk<'_> {
    fn object(&mut self, fields: &Attributes, object: &Value) -> Value {
        let mut arguments = Map::new();
        for (name, field) in fields.iter() {
            let Some(value) = object.get(name) else { continue };
            self.at.push(Step::Name(name.clone()));
            arguments.extend(self.argument(field.suiting(value), value, object).map(|stated| (name.clone(), stated)));
            self.at.pop();
        }
        arguments.into()
    }

    fn argument(&mut self, attribute: &Attribute, value: &Value, siblings: &Value) -> Option<Value> {
        let rules = &attribute.import;
        let is_ignored = rules.ignore.holds_for(siblings);
        self.unknowable.extend(is_ignored.then(|| self.at.clone()));
        let is_read_only = attribute.computed || attribute.noise.is_some() || attribute.service_only.contains(value);
        let is_demanded = attribute.required && !attribute.legacy || rules.write.holds_for(siblings);
        if is_read_only && !is_demanded || is_omitted(attribute, value, siblings) {
            return None;
        }
        match value {
            Value::Null if is_demanded && attribute.block => None,
            Value::Null
                if is_demanded && (attribute.required || attribute.is_secret() || attribute.unread.is_some()) =>
            {
                self.sends |= !is_ignored;
                Some(if attribute.is_secret() { MASK.into() } else { Value::Null })
            }
            Value::Null => {
                let has_default = attribute.default.is_some() || rules.implied;
                let takes_default = has_default && attribute.unread.is_none() && !attribute.legacy;
                if takes_default && self.distinct_empty.contains(&Kind::Bool) && !rules.inert {
                    self.defaulted.insert(attribute.name.clone());
                }
                None
            }
            _ => {
                let stated = self.value(attribute, value);
                (is_demanded || self.says_something(attribute, value, &stated)).then_some(stated)
            }
        }
    }

    /// Whether leaving the value out would mean something else. `stated` is the value without what can be left out.
    fn says_something(&self, attribute: &Attribute, value: &Value, stated: &Value) -> bool {
        let is_filled = |object: &Value| object.as_object().is_some_and(|members| !members.is_empty());
        let is_distinct = |kind| self.distinct_empty.contains(&kind);
        match (attribute.kind, stated) {
            _ if attribute.default.as_ref() == Some(value) => false,
            (Kind::Object | Kind::Single, Value::Object(_) | Value::Array(_)) => {
                let objects = stated.as_array().map_or(std::slice::from_ref(stated), Vec::as_slice);
                let counts_empty = is_distinct(Kind::Object) && !attribute.import.implied || attribute.is_variant();
                objects.iter().any(|object| counts_empty || is_filled(object))
            }
            // If a priority were left out, the next apply would let the service choose another.
            (kind, _) => is_distinct(kind) || attribute.rank && value.is_number() || !attribute.is_vacant(value),
        }
    }

    fn value(&mut self, attribute: &Attribute, value: &Value) -> Value {
        if let Some(text) =
            value.as_str().and_then(embedded_json).and_then(|json| self.json_with_secrets(attribute, json))
        {
            return text;
        }
        let mut below = |step: Step, inner: &Attribute, item: &Value| {
            self.at.push(step);
            let stated = self.value(inner, item);
            self.at.pop();
            stated
        };
        match (value, attribute.element(), attribute.fields()) {
            _ if attribute.is_secret() && !is_empty(value) => MASK.into(),
            (Value::Array(items), element, _) => {
                let inner = element.unwrap_or(attribute);
                items.iter().enumerate().map(|(index, item)| below(Step::Index(index), inner, item)).collect()
            }
            (Value::Object(members), Some(element), _) => {
                members.iter().map(|(key, item)| (key, below(Step::Name(key.clone()), element, item))).collect()
            }
            (Value::Object(_), None, Some(fields)) => self.object(fields, value),
            _ => value.clone(),
        }
    }

    /// `None` unless the catalog says where in this JSON the secrets are.
    fn json_with_secrets(&mut self, attribute: &Attribute, json: Value) -> Option<Value> {
        let secrets = Some(&attribute.import.secrets).filter(|secrets| !secrets.is_empty())?;
        let mut masked = json.clone();
        for (pattern, _) in secrets.iter().filter(|(_, rule)| rule.holds_for(&json)) {
            self.mask_within(&mut masked, pattern.segments());
        }
        Some(encode_embedded(masked))
    }

    fn mask_within(&mut self, json: &mut Value, segments: &[Segment]) {
        match (segments, json) {
            ([Segment::Exact(Step::Name(name))], Value::Object(members)) => {
                self.sends |= members.insert(name.clone(), MASK.into()).is_none_or(|old| old.is_null());
            }
            ([Segment::Exact(Step::Name(name)), rest @ ..], Value::Object(members)) => {
                members.get_mut(name).into_iter().for_each(|member| self.mask_within(member, rest));
            }
            ([_, rest @ ..], Value::Array(items)) => items.iter_mut().for_each(|item| self.mask_within(item, rest)),
            _ => {}
        }
    }
}
