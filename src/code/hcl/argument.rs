//! Changes an argument so that the configuration asks for the value that the tenant has.

use std::collections::{HashMap, HashSet};

use hcl_edit::expr::{Array, Expression, Object};
use hcl_edit::structure::Block;

use super::generate::{References, Writer, blocks_in, fields_of, is_stated};
use super::literal::{encoded, key_text, literal, unwrapped};
use super::render::{Body, Code};
use super::splice::{Splices, span_of};
use super::{CodeError, Configuration, Place};
use crate::catalog::{Attribute, Attributes, Kind};
use crate::state::terraform::TerraformAddress;
use crate::value::{Map, Path, Step, Value, embedded_json, is_empty, scalar_text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kept {
    Edited(Place),
    /// The configuration says so already, or has no say.
    Already,
}

/// What the state holds for a reference, such as `data.TYPE.NAME.id`, in the module being edited.
pub type Evaluate<'e> = &'e dyn Fn(&Path) -> Option<Value>;

/// Where the configuration is not plain enough to edit, and why.
struct Obstacle(usize, &'static str);

const EXPRESSION: &str = "is an expression";
const SECRET: &str = "holds a secret, which is never written into code";
const SERVICE_ONLY: &str = "has a live value that only the service can set";
const DYNAMIC: &str = "comes from a `dynamic` block";
const UNMATCHED: &str = "has blocks that cannot be told apart";

impl Configuration {
    /// Makes a top-level argument, or its blocks, say `new` where the state said `old`. Both are masked. Only literals
    /// are changed, and only the parts that differ; anything else is [`CodeError::ByHand`].
    pub fn keep_value(
        &mut self,
        address: &TerraformAddress,
        (name, attribute): (&str, Option<&Attribute>),
        (old, new): (&Value, &Value),
        (references, evaluate): (References, Evaluate),
    ) -> Result<Kept, CodeError> {
        let parsed = self.deciding_block(address, |block| offset_of(block, name).is_some())?;
        let writer = Writer { references, name: Vec::new(), variables: Vec::new() };
        let mut patch = Patch { splices: self.splices(&parsed), writer, evaluate };
        let (block, mut added) = (&parsed.block, Body::default());
        let place = |offset| self.place(&parsed, offset);
        let start = offset_of(block, name).unwrap_or_else(|| span_of(block).start);
        let patched = patch.field(block, (name, attribute), old, new, &mut added);
        let checked =
            patched.and(if patch.writer.variables.is_empty() { Ok(()) } else { Err(Obstacle(start, SECRET)) });
        checked
            .map_err(|Obstacle(at, why)| CodeError::ByHand { place: place(at), problem: format!("`{name}` {why}") })?;
        patch.splices.add_to_block(block, &added);
        let place = place(start);
        Ok(if self.apply(&parsed, patch.splices)? { Kept::Edited(place) } else { Kept::Already })
    }

    /// Whether the block gives this top-level attribute a value.
    pub fn states(&self, address: &TerraformAddress, name: &str) -> bool {
        let has_it = |block: &Block| offset_of(block, name).is_some();
        self.deciding_block(address, has_it).is_ok_and(|parsed| has_it(&parsed.block))
    }
}

fn offset_of(block: &Block, name: &str) -> Option<usize> {
    let argument = block.body.get_attribute(name).map(span_of);
    argument.or_else(|| block.body.get_blocks(name).next().or(dynamic(block, name)).map(span_of)).map(|span| span.start)
}

fn dynamic<'b>(block: &'b Block, name: &str) -> Option<&'b Block> {
    block.body.get_blocks("dynamic").find(|generator| generator.has_exact_labels(&[name]))
}

/// What is known of the value being patched.
#[derive(Clone, Copy)]
struct Context<'a> {
    attribute: Option<&'a Attribute>,
    /// The collection that it is an element of.
    within: Option<&'a Attribute>,
    in_json: bool,
}

impl<'a> Context<'a> {
    fn below(self, step: &Step) -> Self {
        if self.in_json {
            return self;
        }
        let within = self.attribute.filter(|attribute| attribute.element().is_some());
        Self { attribute: self.attribute.and_then(|attribute| attribute.below(step)), within, in_json: false }
    }
}

struct Patch<'t, 'r> {
    splices: Splices<'t>,
    writer: Writer<'r>,
    evaluate: Evaluate<'r>,
}

impl Patch<'_, '_> {
    fn field(
        &mut self,
        block: &Block,
        (name, attribute): (&str, Option<&Attribute>),
        old: &Value,
        new: &Value,
        added: &mut Body,
    ) -> Result<(), Obstacle> {
        let context = Context { attribute: attribute.map(|it| it.suiting(new)), within: None, in_json: false };
        if old == new {
            return Ok(());
        }
        if attribute.is_some_and(|attribute| attribute.service_only.contains(new)) {
            return Err(Obstacle(offset_of(block, name).unwrap_or(span_of(block).start), SERVICE_ONLY));
        }
        if let Some(argument) = block.body.get_attribute(name) {
            if new.is_null() && literal(&argument.value).is_some() {
                self.splices.remove(span_of(argument));
                return Ok(());
            }
            return self.value(context, &argument.value, old, new);
        }
        if let Some(generator) = dynamic(block, name) {
            return Err(Obstacle(span_of(generator).start, DYNAMIC));
        }
        if block.body.has_blocks(name) || attribute.is_some_and(|attribute| attribute.block) {
            return self.blocks(block, (name, attribute), old, new, added);
        }
        if attribute.is_none_or(|attribute| is_stated(attribute, new)) && !new.is_null() {
            added.arguments.push((name.to_owned(), self.code(context, new)));
        }
        Ok(())
    }

    fn blocks(
        &mut self,
        parent: &Block,
        (name, attribute): (&str, Option<&Attribute>),
        old: &Value,
        new: &Value,
        added: &mut Body,
    ) -> Result<(), Obstacle> {
        let written: Vec<&Block> = parent.body.get_blocks(name).collect();
        let (fields, old, new) = (attribute.and_then(fields_of), blocks_in(old), blocks_in(new));
        let unmatched =
            || Obstacle(written.first().map_or(span_of(parent).start, |first| span_of(*first).start), UNMATCHED);
        let is_set = attribute.is_some_and(|attribute| attribute.kind == Kind::Set);
        let key: Vec<&str> = attribute.iter().flat_map(|it| it.key.iter()).map(|path| path.attribute()).collect();
        if key.is_empty() || !is_set && old.len() == new.len() {
            if written.len() != old.len() || is_set && old.len() > 1 && !new.starts_with(old) {
                return Err(unmatched());
            }
            for ((block, old), new) in written.iter().zip(old).zip(new) {
                self.block(block, fields, old, new)?;
            }
            written.iter().skip(new.len()).for_each(|block| self.splices.remove(span_of(*block)));
            let bodies = new.iter().skip(old.len()).map(|item| (name.to_owned(), self.writer.body(fields, item)));
            added.blocks.extend(bodies);
            return Ok(());
        }
        let key_of = |item: &Value| key.iter().map(|name| item[name].to_string()).collect::<Vec<_>>();
        let new_by_key: HashMap<_, _> = new.iter().map(|item| (key_of(item), item)).collect();
        for item in old.iter().filter(|item| new_by_key.get(&key_of(item)) != Some(item)) {
            let block = written.iter().find(|block| self.has_key(block, &key, fields, item));
            match (block, new_by_key.get(&key_of(item))) {
                (Some(block), Some(new)) => self.block(block, fields, item, new)?,
                (Some(block), None) => self.splices.remove(span_of(*block)),
                (None, _) => return Err(unmatched()),
            }
        }
        let old_keys: Vec<_> = old.iter().map(key_of).collect();
        let fresh: Vec<&Value> = new.iter().filter(|item| !old_keys.contains(&key_of(item))).collect();
        let order =
            old_keys.into_iter().filter(|key| new_by_key.contains_key(key)).chain(fresh.iter().map(|it| key_of(it)));
        if !is_set && !order.eq(new.iter().map(key_of)) {
            return Err(Obstacle(unmatched().0, "has blocks whose order changed"));
        }
        for item in fresh {
            if !written.iter().any(|block| self.has_key(block, &key, fields, item)) {
                added.blocks.push((name.to_owned(), self.writer.body(fields, item)));
            }
        }
        Ok(())
    }

    fn has_key(&self, block: &Block, key: &[&str], fields: Option<&Attributes>, item: &Value) -> bool {
        key.iter().all(|name| {
            let context =
                Context { attribute: fields.and_then(|fields| fields.get(name)), within: None, in_json: false };
            let argument = block.body.get_attribute(name);
            argument.map_or(is_empty(&item[name]), |argument| self.says(context, &argument.value, &item[name]))
        })
    }

    fn block(&mut self, block: &Block, fields: Option<&Attributes>, old: &Value, new: &Value) -> Result<(), Obstacle> {
        let mut added = Body::default();
        for (name, member) in new.as_object().into_iter().flatten() {
            self.field(block, (name, fields.and_then(|fields| fields.get(name))), &old[name], member, &mut added)?;
        }
        self.splices.add_to_block(block, &added);
        Ok(())
    }

    fn value(&mut self, context: Context, expression: &Expression, old: &Value, new: &Value) -> Result<(), Obstacle> {
        if old == new || self.says(context, expression, new) {
            return Ok(());
        }
        let inner = unwrapped(expression);
        let json = |value: &Value| value.as_str().and_then(embedded_json);
        match (inner, new, encoded(inner).zip(json(new))) {
            (_, _, Some((argument, new))) => {
                self.value(Context { in_json: true, ..context }, argument, &json(old).unwrap_or_default(), &new)
            }
            (Expression::Object(object), Value::Object(new), _) => self.object(context, object, old, new),
            (Expression::Array(array), Value::Array(new), _) => self.array(context, array, blocks_in(old), new),
            _ => self.replace(context, expression, new),
        }
    }

    fn replace(&mut self, context: Context, expression: &Expression, new: &Value) -> Result<(), Obstacle> {
        literal(expression).ok_or(Obstacle(span_of(expression).start, EXPRESSION))?;
        let code = self.code(context, new);
        self.splices.replace_value(span_of(expression), &code);
        Ok(())
    }

    fn object(
        &mut self,
        context: Context,
        object: &Object,
        old: &Value,
        new: &Map<String, Value>,
    ) -> Result<(), Obstacle> {
        let mut written = HashSet::new();
        for (key, value) in object.iter() {
            let (start, expression) = (span_of(key).start, value.expr());
            let name = key_text(key).ok_or(Obstacle(start, EXPRESSION))?;
            match new.get(&name) {
                Some(member) => {
                    self.value(context.below(&Step::Name(name.clone())), expression, &old[&name], member)?
                }
                None if old.get(&name).is_none() => {}
                None if literal(expression).is_some() => self.splices.remove(start..span_of(expression).end),
                None => return Err(Obstacle(start, EXPRESSION)),
            }
            written.insert(name);
        }
        let mut added = Vec::new();
        for (name, member) in
            new.iter().filter(|(name, member)| !written.contains(*name) && old.get(name) != Some(member))
        {
            let below = context.below(&Step::Name(name.clone()));
            let field = below.attribute.filter(|_| below.within.is_none() && !below.in_json);
            if field.is_none_or(|field| is_stated(field, member)) {
                added.push((name.clone(), self.code(below, member)));
            }
        }
        self.splices.add_members(object, &added);
        Ok(())
    }

    fn array(&mut self, context: Context, array: &Array, old: &[Value], new: &[Value]) -> Result<(), Obstacle> {
        let element = context.below(&Step::Index(0));
        let is_set = !context.in_json && context.attribute.is_some_and(|attribute| attribute.kind == Kind::Set);
        if array.len() == old.len() && old.len() == new.len() && (!is_set || old.len() == 1) {
            return array
                .iter()
                .zip(old)
                .zip(new)
                .try_for_each(|((item, old), new)| self.value(element, item, old, new));
        }
        let (in_old, in_new): (HashSet<&Value>, HashSet<&Value>) = (old.iter().collect(), new.iter().collect());
        let fresh: Vec<&Value> = new.iter().filter(|item| !in_old.contains(item)).collect();
        if !is_set && !old.iter().filter(|item| in_new.contains(item)).chain(fresh.iter().copied()).eq(new) {
            let spans: Vec<_> = array.iter().map(span_of).collect();
            if self.splices.has_comment_between(span_of(array), &spans) {
                return Err(Obstacle(span_of(array).start, "changes its order, which would lose the comments in it"));
            }
            return self.replace(context, &Expression::Array(array.clone()), &new.into());
        }
        let mut gone = Vec::new();
        for item in old.iter().filter(|item| !in_new.contains(item)) {
            match array.iter().position(|written| self.says(element, written, item)) {
                Some(at) => gone.push(at),
                // With only plain values to look at, it is certain that the configuration has dropped it too.
                None if !item.is_object() && array.iter().all(|written| literal(written).is_some()) => {}
                None => return Err(Obstacle(span_of(array).start, EXPRESSION)),
            }
        }
        let mut added = Vec::new();
        for item in fresh {
            if !array.iter().any(|written| self.says(element, written, item)) {
                added.push(self.code(element, item));
            }
        }
        gone.dedup();
        if !gone.is_empty() || !added.is_empty() {
            self.splices.change_elements(array, &gone, &added);
        }
        Ok(())
    }

    /// Whether an expression is this value, as a literal or as a reference to it.
    fn says(&self, context: Context, expression: &Expression, value: &Value) -> bool {
        let referred = || (self.evaluate)(&self.splices.text[span_of(expression)].parse().ok()?);
        literal(expression).or_else(referred).is_some_and(|written| is_same(&written, value, context.in_json))
    }

    fn code(&mut self, context: Context, value: &Value) -> Code {
        match context {
            Context { in_json: true, attribute, .. } => self.writer.json(attribute, value),
            Context { within: None, attribute, .. } => self.writer.code(attribute, value),
            Context { within, attribute, .. } => self.writer.element(within, attribute, value),
        }
    }
}

/// The tool converts between strings, numbers and booleans, and fills in the attributes that an object leaves out.
fn is_same(written: &Value, value: &Value, is_exact: bool) -> bool {
    match (written, value) {
        (Value::Object(members), Value::Object(stored)) if !is_exact => {
            let agrees = |(name, member): (&String, &Value)| is_same(&written[name], member, false);
            members.keys().all(|name| stored.contains_key(name)) && stored.iter().all(agrees)
        }
        _ => {
            written == value
                || !is_exact && scalar_text(written).is_some() && scalar_text(written) == scalar_text(value)
        }
    }
}
