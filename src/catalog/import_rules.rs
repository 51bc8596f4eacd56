//! What a catalog file says about importing: the `[import]` table of a type, and the `import` key of an attribute.

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};

use super::source::Condition;
use super::{Attribute, Attributes, Kind, ResourceType};
use crate::tenant::Service;
use crate::value::{Pattern, Value, is_empty};

/// `true`, `false`, a condition, or `{ not = RULE }`.
#[derive(Debug, Clone)]
pub(super) enum Rule {
    Fixed(bool),
    When(Condition),
    Not(Box<Rule>),
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TypeRules {
    /// An Okta type that is built on the plugin framework. It stores an empty value as it comes, but null for an empty
    /// list.
    pub framework: bool,
    /// Objects that the provider fails to read. The conditions look at the response.
    pub refused: Vec<Case>,
    /// Objects that the provider's own importer cannot take. The conditions look at the stored attributes.
    pub no_block: Vec<Case>,
    /// What the first plan shows whatever the code says. The conditions look at the stored attributes.
    pub caveats: Vec<Case>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    #[serde(default = "Rule::always")]
    pub when: Rule,
    pub text: String,
}

/// Unless a key says otherwise, its rule looks at the stored attributes beside this one.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AttributeRules {
    /// Looks at the response. The attribute then counts as set for `only_if` and `skip_if`.
    pub choose: Rule,
    /// Stored in place of a value that the service does not give.
    pub assume: Option<Assumption>,
    /// The provider stores null where the service gives an empty value.
    pub drop_empty: bool,
    /// The code states it even if it is empty or the default. For a secret, that makes a variable.
    pub write: Rule,
    /// The code leaves it out. For JSON text, the rule looks at that JSON.
    pub omit: Rule,
    /// An object that the provider supplies by default, so the code leaves it out where it states nothing.
    pub implied: bool,
    /// Its real value is not known and a new one forces a replacement, so the code ignores changes to it.
    pub ignore: Rule,
    /// Whether the provider's own importer leaves it empty, where that does not follow from the other keys.
    pub unfilled: Option<Rule>,
    /// Where the service does not give it, its default has no effect.
    pub inert: bool,
    /// The secrets inside JSON text. The rules look at that JSON.
    pub secrets: IndexMap<Pattern, Rule>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Assumption {
    pub value: Value,
    /// Looks at the response.
    #[serde(default = "Rule::always")]
    pub when: Rule,
}

impl Rule {
    fn always() -> Self {
        Self::Fixed(true)
    }

    pub fn holds_for(&self, value: &Value) -> bool {
        match self {
            Self::Fixed(holds) => *holds,
            Self::When(condition) => condition.holds_for(value),
            Self::Not(rule) => !rule.holds_for(value),
        }
    }
}

impl Default for Rule {
    fn default() -> Self {
        Self::Fixed(false)
    }
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parsed = match toml::Value::deserialize(deserializer)? {
            toml::Value::Boolean(holds) => Ok(Self::Fixed(holds)),
            entry => match entry.get("not") {
                Some(inner) => inner.clone().try_into().map(|inner| Self::Not(Box::new(inner))),
                None => entry.try_into().map(Self::When),
            },
        };
        parsed.map_err(serde::de::Error::custom)
    }
}

pub(super) fn texts_for<'c>(cases: &'c [Case], value: &'c Value) -> impl Iterator<Item = &'c str> {
    cases.iter().filter(|case| case.when.holds_for(value)).map(|case| case.text.as_str())
}

impl ResourceType {
    /// Why the provider cannot manage the object with this response.
    pub fn import_refusal(&self, body: &Value) -> Option<String> {
        texts_for(&self.import.refused, body).next().map(str::to_owned)
    }

    /// Why an `import` block cannot bring in the object with these attributes.
    pub fn import_block_refusal(&self, attributes: &Value) -> Option<String> {
        let has_no_importer = (!self.identity.importable).then_some("the provider has no importer for this type");
        has_no_importer.or_else(|| texts_for(&self.import.no_block, attributes).next()).map(str::to_owned)
    }

    /// Whether these rules were checked against plans of the real provider. Otherwise no empty plan is promised.
    pub fn has_proven_imports(&self) -> bool {
        self.service != Service::PingOne
    }

    /// The kinds of value whose empty form (`""`, `false`, 0, `{}`) the provider tells from null.
    pub(super) fn distinct_empty(&self) -> &'static [Kind] {
        match self.service {
            Service::Okta if self.import.framework => &[Kind::String, Kind::Bool, Kind::Number, Kind::Object],
            // To the older plugin SDK, all empty values are alike.
            Service::Okta => &[],
            // These two reject empty text nearly everywhere.
            Service::PingOne => &[Kind::Bool, Kind::Number],
            Service::PingFederate => &[Kind::Bool, Kind::Number, Kind::Object],
        }
    }

    /// Turns a new object's projection into what the provider would hold for it. Returns the top-level attributes that
    /// took an assumed value although the service does not reveal them.
    pub fn complete_import(&self, projected: &mut Value, body: &Value) -> Vec<String> {
        let hidden = |(name, _): &(&String, &Attribute)| projected.get(name).is_none();
        let hidden: Vec<&String> = self.attributes.iter().filter(hidden).map(|(name, _)| name).collect();
        Completion { body, drops_empty_lists: self.import.framework }.object(&self.attributes, projected);
        hidden.into_iter().filter(|name| projected.get(name).is_some()).cloned().collect()
    }
}

struct Completion<'c> {
    body: &'c Value,
    drops_empty_lists: bool,
}

impl Completion<'_> {
    fn object(&self, fields: &Attributes, object: &mut Value) {
        let Some(members) = object.as_object_mut() else { return };
        for (name, field) in fields.iter() {
            if let Some(value) = members.get_mut(name).filter(|value| self.drops_empty(field) && is_empty(value)) {
                *value = Value::Null;
            }
            match (members.get_mut(name), field.import.assume.as_ref().filter(|it| it.when.holds_for(self.body))) {
                (None | Some(Value::Null), Some(assumed)) => drop(members.insert(name.clone(), assumed.value.clone())),
                (Some(value @ Value::Null), None) if field.required && !field.legacy => *value = blank(field.kind),
                (Some(value), _) if !field.computed => self.within(field, value),
                _ => {}
            }
        }
    }

    fn drops_empty(&self, field: &Attribute) -> bool {
        let is_plain_list = matches!(field.kind, Kind::List | Kind::Set) && !field.block && !field.computed;
        field.import.drop_empty
            || self.drops_empty_lists && is_plain_list && !matches!(field.import.write, Rule::Fixed(true))
    }

    fn within(&self, attribute: &Attribute, value: &mut Value) {
        match (value, attribute.element(), attribute.fields()) {
            (Value::Array(items), element, _) => {
                items.iter_mut().for_each(|item| self.within(element.unwrap_or(attribute), item));
            }
            (Value::Object(members), Some(element), _) => {
                members.values_mut().for_each(|member| self.within(element, member));
            }
            (object, None, Some(fields)) => self.object(fields, object),
            _ => {}
        }
    }
}

/// How a required argument says that the service holds nothing. A number or an object has no way to.
fn blank(kind: Kind) -> Value {
    match kind {
        Kind::String => "".into(),
        Kind::Json => "{}".into(),
        Kind::Bool => false.into(),
        Kind::List | Kind::Set => Value::Array(Vec::new()),
        Kind::Map => Value::Object(Default::default()),
        Kind::Number | Kind::Object | Kind::Single => Value::Null,
    }
}
