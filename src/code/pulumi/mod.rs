//! Code for a Pulumi program. It is shown for the operator to add, since a program cannot be edited safely.

mod import_file;
mod language;
mod options;
mod project;

pub use import_file::{ImportEntry, import_file};
pub use language::Language;
pub use options::ignore_paths;
pub use project::{settings_in, stack_settings_file};

use language::Expression;

use crate::catalog::{Attribute, Attributes, Kind, ResourceType};
use crate::value::{MASK, Value, is_empty};

/// A resource as the program should declare it.
pub struct Declaration<'d> {
    pub resource_type: &'d ResourceType,
    pub token: &'d str,
    pub name: &'d str,
    /// Masked: each hidden value becomes a secret of the stack's configuration.
    pub values: &'d Value,
    /// The top-level properties to state.
    pub stated: &'d [String],
}

impl Declaration<'_> {
    /// The whole declaration. It sets `protect`, to match the imported entry in the stack.
    pub fn code(&self, language: Language) -> String {
        let is_wanted = |name: &String, attribute: &Attribute| self.stated.contains(name) || is_demanded(attribute);
        let properties = fields(&self.resource_type.attributes, self.values, self.name, &is_wanted);
        language.declaration(self.token, self.name, &properties)
    }

    /// Just the properties, to replace those of a declaration that exists. An unset one is null.
    pub fn properties(&self, language: Language) -> String {
        let attributes = &self.resource_type.attributes;
        let stated =
            self.stated.iter().filter_map(|name| Some((name, attributes.get(name).filter(|it| !it.computed)?)));
        let property = |(name, attribute): (&String, _)| {
            (name.clone(), expression(Some(attribute), &self.values[name], &secret_name(self.name, name)))
        };
        language.properties(&stated.map(property).collect::<Vec<_>>())
    }
}

/// Whether the SDK requires the property even where the tenant gives no value for it.
fn is_demanded(attribute: &Attribute) -> bool {
    attribute.required && (attribute.is_secret() || matches!(attribute.kind, Kind::List | Kind::Set))
}

fn fields(
    attributes: &Attributes,
    values: &Value,
    owner: &str,
    is_wanted: &dyn Fn(&String, &Attribute) -> bool,
) -> Vec<(String, Expression)> {
    let wanted =
        attributes.iter().filter(|(name, it)| !it.computed && values.get(name).is_some() && is_wanted(name, it));
    let field = |(name, attribute): (&String, &Attribute)| {
        let secret = secret_name(owner, name);
        let value = match &values[name] {
            Value::Null if attribute.is_secret() => &MASK.into(),
            Value::Null if is_demanded(attribute) => &Value::Array(Vec::new()),
            value => value,
        };
        (name.clone(), expression(Some(attribute), value, &secret))
    };
    let mut fields: Vec<_> = wanted.map(field).collect();
    fields.sort_by(|one, other| one.0.cmp(&other.0));
    fields
}

/// If the value is masked, it is read from the stack's configuration under the name `secret`.
fn expression(attribute: Option<&Attribute>, value: &Value, secret: &str) -> Expression {
    let attribute = attribute.map(|attribute| attribute.suiting(value));
    let element = attribute.and_then(Attribute::element);
    match (value, attribute.and_then(Attribute::fields)) {
        (Value::String(text), _) if text.contains(MASK) => {
            let is_text = attribute.is_none_or(|it| matches!(it.kind, Kind::String | Kind::Json));
            Expression::Secret { name: secret.to_owned(), is_text }
        }
        (Value::Object(_), Some(inner)) => {
            let is_wanted = |name: &String, it: &Attribute| {
                let member = &value[name];
                is_demanded(it)
                    || it.required && !member.is_null()
                    || member.is_object() && it.is_variant()
                    || !is_empty(member) && !it.is_vacant(member)
            };
            Expression::Object(fields(inner, value, secret, &is_wanted))
        }
        (Value::Object(members), None) => Expression::Map(
            members
                .iter()
                .map(|(key, item)| (key.clone(), expression(element, item, &secret_name(secret, key))))
                .collect(),
        ),
        (Value::Array(items), _) => Expression::List(
            items.iter().enumerate().map(|(at, item)| expression(element, item, &format!("{secret}{at}"))).collect(),
        ),
        (scalar, _) => Expression::Scalar(scalar.clone()),
    }
}

/// `portal` and `clientSecret` give `portalClientSecret`.
fn secret_name(owner: &str, property: &str) -> String {
    use heck::ToLowerCamelCase;
    format!("{owner} {property}").to_lower_camel_case().replace(|letter: char| !letter.is_ascii_alphanumeric(), "")
}

#[cfg(test)]
mod tests;
