//! Writes new blocks: a resource from its attributes, and `import`, `moved` and `removed`.
//!
//! Values arrive masked, so no secret can be written. What is masked becomes a variable.

use std::collections::HashMap;
use std::fmt::Display;

use super::references::Symbol;
use super::render::{Body, Code};
use super::variables::{Position, Variable};
use super::{CodeError, Configuration, Place};
use crate::catalog::{Attribute, Attributes, Declaration, Kind};
use crate::state::terraform::{Key, TerraformAddress, quote};
use crate::value::{MASK, Map, Path, Step, Value, embedded_json, is_empty};

/// The expression, such as `TYPE.NAME.id`, for the managed object that this attribute names by this ID.
pub type References<'r> = &'r dyn Fn(&Attribute, &str) -> Option<String>;

/// A resource block, and the variables that stand for its secrets and unknown values.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewBlock {
    pub address: TerraformAddress,
    resource: String,
    pub variables: Vec<Variable>,
    /// Whether a plan compares any variable with the object, which it does not under `ignore_changes`.
    pub compares_variables: bool,
    /// Why the first plan is not empty.
    pub caveats: Vec<String>,
    pub is_proven: bool,
}

impl NewBlock {
    /// The declaration's arguments are masked. `provider` is `NAME.ALIAS`, or `None` for the default provider.
    pub fn new(
        address: &TerraformAddress,
        attributes: &Attributes,
        declaration: Declaration,
        provider: Option<String>,
        references: References,
    ) -> Result<Self, CodeError> {
        let mut writer = Writer { owner: Some(address), ..Writer::new(references) };
        let mut body = writer.body(Some(attributes), &declaration.arguments);
        body.meta.extend(provider.map(|provider| ("provider".to_owned(), Code::Inline(provider))));
        body.meta.extend(match &address.key {
            None => None,
            Some(Key::Number(0)) => Some(("count".to_owned(), Code::Inline("1".to_owned()))),
            Some(Key::Text(key)) => Some(("for_each".to_owned(), Code::Inline(format!("toset([{}])", quote(key))))),
            Some(Key::Number(_)) => {
                return Err(CodeError::Refused(format!(
                    "a block whose `count` reaches {address} would also create the instances before it; write it by hand"
                )));
            }
        });
        body.blocks.extend(lifecycle(&declaration).map(|lifecycle| ("lifecycle".to_owned(), lifecycle)));
        let header = format!("resource {} {}", quote(&address.type_name), quote(&address.name));
        let is_compared = |variable: &Variable| !declaration.unknowable.iter().any(|it| variable.path.starts_with(it));
        Ok(Self {
            address: address.clone(),
            resource: body.render(&header, ""),
            compares_variables: writer.variables.iter().any(is_compared),
            variables: writer.variables,
            caveats: declaration.caveats,
            is_proven: declaration.is_proven,
        })
    }

    /// The resource block without its variables.
    pub fn resource(&self) -> &str {
        &self.resource
    }

    pub fn text(&self) -> String {
        let variables = self.variables.iter().map(Variable::block);
        variables.chain([self.resource().to_owned()]).collect::<Vec<_>>().join("\n")
    }
}

fn lifecycle(declaration: &Declaration) -> Option<Body> {
    let (mut comments, mut ignored) = (Vec::new(), indexmap::IndexSet::new());
    for (paths, why) in [
        (&declaration.unknowable, "The real value is not known, and a different one would replace the object."),
        (
            &declaration.unfilled_switches,
            "The provider's importer leaves these empty. Take one off the list before you set it.",
        ),
    ] {
        comments.extend((!paths.is_empty()).then_some(why));
        // An element of a set cannot be named, so its whole collection is ignored.
        let whole = |path: &Path| path.steps().iter().take_while(|it| matches!(it, Step::Name(_))).cloned().collect();
        ignored.extend(paths.iter().map(whole).map(|path: Path| Code::Inline(path.to_string())));
    }
    let body = Body::of([("ignore_changes", Code::List(ignored.into_iter().collect()))]);
    (!comments.is_empty()).then_some(Body { comments, ..body })
}

impl Configuration {
    /// Adds the block to its module, beside others of its type.
    pub fn add_resource(&mut self, new: &NewBlock) -> Result<Place, CodeError> {
        let module = self.module(&new.address.module)?;
        match self.place_of(&new.address) {
            Err(CodeError::NotDeclared(_)) => {}
            Err(other) => return Err(other),
            Ok(place) => {
                return Err(CodeError::Refused(format!("{place} already declares {}", new.address.resource())));
            }
        }
        self.check_declarable(module, &Symbol::new(&new.address.type_name, &new.address.name))?;
        self.atomically(|edited| {
            edited.add_variables(&[new])?;
            edited.append(module, &new.resource, None)
        })
    }
}

pub fn import_block(address: &TerraformAddress, import_id: &str) -> String {
    Body::of([("to", Code::Inline(address.to_string())), ("id", Code::text(import_id))]).render("import", "")
}

pub fn moved_block<Address: Display>(from: &Address, to: &Address) -> String {
    Body::of([("from", Code::Inline(from.to_string())), ("to", Code::Inline(to.to_string()))]).render("moved", "")
}

/// Forgets every instance of the address's block, since `removed` takes no keys. Terraform would destroy them if the
/// `lifecycle` were left out.
pub fn removed_block(address: &TerraformAddress) -> String {
    let mut body = Body::of([("from", Code::Inline(address.block().to_string()))]);
    body.blocks.push(("lifecycle".to_owned(), Body::of([("destroy", Code::Inline("false".to_owned()))])));
    body.render("removed", "")
}

/// Turns values into code.
pub(in crate::code) struct Writer<'r> {
    references: References<'r>,
    /// The new resource whose declaration is being written. Other values still hold what need not be stated.
    owner: Option<&'r TerraformAddress>,
    at: Position,
    /// How often each name for a variable came up.
    stems: HashMap<String, usize>,
    pub variables: Vec<Variable>,
}

/// The objects of an attribute that is written as blocks.
pub(in crate::code) fn blocks_in(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

pub(in crate::code) fn fields_of(attribute: &Attribute) -> Option<&Attributes> {
    attribute.element().unwrap_or(attribute).fields()
}

/// Whether a configuration has to set this value, because it is required or differs from the default.
pub(in crate::code) fn is_stated(attribute: &Attribute, value: &Value) -> bool {
    let is_read_only = attribute.computed || attribute.noise.is_some() || attribute.service_only.contains(value);
    // If a priority were left out, the next apply would let the service choose another.
    let is_ranked = attribute.rank && value.is_number();
    let is_required = attribute.required && !(attribute.legacy && value.is_null());
    is_required || !is_read_only && (is_ranked || !attribute.is_vacant(value))
}

impl<'r> Writer<'r> {
    pub fn new(references: References<'r>) -> Self {
        Self { references, owner: None, at: Position::default(), stems: HashMap::new(), variables: Vec::new() }
    }

    pub fn body(&mut self, fields: Option<&Attributes>, values: &Value) -> Body {
        let mut body = Body::default();
        for (name, attribute, value) in stated(fields, values, self.owner.is_some()) {
            self.below(Step::Name(name.clone()), value, |writer| {
                match attribute.filter(|attribute| attribute.block && !value.is_string()) {
                    Some(attribute) => {
                        let blocks = writer.each(blocks_in(value), |writer, it| writer.body(fields_of(attribute), it));
                        body.blocks.extend(blocks.into_iter().map(|block| (name.clone(), block)));
                    }
                    None => body.arguments.push((name.clone(), writer.code(attribute, value))),
                }
            });
        }
        body
    }

    fn below<T>(&mut self, step: Step, value: &Value, write: impl FnOnce(&mut Self) -> T) -> T {
        self.at.enter(step, value);
        let written = write(self);
        self.at.leave();
        written
    }

    fn each<T>(&mut self, items: &[Value], write: impl Fn(&mut Self, &Value) -> T) -> Vec<T> {
        let one = |(index, item)| self.below(Step::Index(index), item, |writer| write(writer, item));
        items.iter().enumerate().map(one).collect()
    }

    pub fn code(&mut self, attribute: Option<&Attribute>, value: &Value) -> Code {
        let element = attribute.map(|attribute| attribute.element().unwrap_or(attribute));
        match value {
            Value::Null if attribute.is_some_and(Attribute::is_secret) => self.variable(Kind::String, true),
            Value::Null if self.owner.is_some() => self.variable(attribute.map_or(Kind::String, |it| it.kind), false),
            Value::String(text) => {
                let is_json = attribute.is_some_and(|attribute| attribute.kind == Kind::Json);
                match embedded_json(text) {
                    Some(json) if is_json => Code::JsonEncode(Box::new(self.json(attribute, &json))),
                    _ => self.text(attribute, text),
                }
            }
            Value::Array(items) => Code::List(self.each(items, |writer, it| writer.element(attribute, element, it))),
            Value::Object(members) => match attribute.filter(|it| it.kind != Kind::Map).and_then(Attribute::fields) {
                Some(fields) => {
                    let mut body = self.body(Some(fields), value);
                    body.arguments.extend(body.blocks.into_iter().map(|(name, it)| (name, Code::Object(it.arguments))));
                    Code::Object(body.arguments)
                }
                None => self.members(members, |writer, member| writer.element(attribute, element, member)),
            },
            scalar => Code::Scalar(scalar.clone()),
        }
    }

    /// The catalog says on the collection, not on the element, which type its IDs refer to.
    pub fn element(&mut self, collection: Option<&Attribute>, element: Option<&Attribute>, item: &Value) -> Code {
        match item.as_str() {
            Some(text) if element.is_none_or(|element| element.kind == Kind::String) => self.text(collection, text),
            _ => self.code(element, item),
        }
    }

    pub fn json(&mut self, attribute: Option<&Attribute>, value: &Value) -> Code {
        match value {
            Value::String(text) => self.text(attribute, text),
            Value::Array(items) => Code::List(self.each(items, |writer, item| writer.json(attribute, item))),
            Value::Object(members) => self.members(members, |writer, member| writer.json(attribute, member)),
            scalar => Code::Scalar(scalar.clone()),
        }
    }

    fn members(&mut self, members: &Map<String, Value>, code: impl Fn(&mut Self, &Value) -> Code) -> Code {
        let member = |(name, member): (&String, &Value)| {
            (name.clone(), self.below(Step::Name(name.clone()), member, |writer| code(writer, member)))
        };
        Code::Object(members.iter().map(member).collect())
    }

    fn text(&mut self, attribute: Option<&Attribute>, text: &str) -> Code {
        if text.contains(MASK) {
            return self.variable(Kind::String, true);
        }
        let Some(attribute) = attribute.filter(|attribute| !attribute.refers_to.is_empty()) else {
            return Code::text(text);
        };
        match (self.references)(attribute, text) {
            Some(reference) => Code::Inline(reference),
            None if attribute.ref_within => match self.template(attribute, text) {
                template if template == quote(text) => Code::text(text),
                template => Code::Inline(template),
            },
            None => Code::text(text),
        }
    }

    /// A string template in which each ID of a managed object is replaced by a reference.
    fn template(&self, attribute: &Attribute, text: &str) -> String {
        let is_id_character = |character: char| character.is_ascii_alphanumeric() || character == '-';
        let escaped =
            |plain: &str| quote(plain).strip_prefix('"').and_then(|it| it.strip_suffix('"')).map(str::to_owned);
        let (mut template, mut from, mut at) = (String::new(), 0, 0);
        for piece in text.split_inclusive(|character| !is_id_character(character)) {
            let word = piece.trim_end_matches(|character| !is_id_character(character));
            // After a `$`, the `${` would read as an escape.
            if !text[..at].ends_with('$')
                && let Some(reference) = (self.references)(attribute, word)
            {
                template.extend(escaped(&text[from..at]).into_iter().chain([format!("${{{reference}}}")]));
                from = at + word.len();
            }
            at += piece.len();
        }
        format!("\"{template}{}\"", escaped(&text[from..]).unwrap_or_default())
    }

    fn variable(&mut self, kind: Kind, is_sensitive: bool) -> Code {
        let owner = self.owner.map_or(("", ""), |owner| (&owner.type_name, &owner.name));
        let mut variable = Variable::new(owner, &self.at, kind, is_sensitive);
        let count = self.stems.entry(variable.name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            variable.name = format!("{}_{count}", variable.name);
        }
        let code = Code::Inline(format!("var.{}", variable.name));
        self.variables.push(variable);
        code
    }
}

/// The members that a configuration states: required ones first, then in the catalog's order.
fn stated<'a>(
    fields: Option<&'a Attributes>,
    values: &'a Value,
    are_all_stated: bool,
) -> Vec<(&'a String, Option<&'a Attribute>, &'a Value)> {
    let Some(fields) = fields else {
        let members = values.as_object().into_iter().flatten().filter(|(_, value)| !is_empty(value));
        return members.map(|(name, value)| (name, None, value)).collect();
    };
    let present = fields.iter().filter_map(|(name, attribute)| {
        let value = values.get(name)?;
        Some((name, attribute.suiting(value), value))
    });
    let mut stated: Vec<_> =
        present.filter(|(_, attribute, value)| are_all_stated || is_stated(attribute, value)).collect();
    stated.sort_by_key(|(_, attribute, _)| !attribute.required);
    stated.into_iter().map(|(name, attribute, value)| (name, Some(attribute), value)).collect()
}
