//! Follows a string, number or boolean back to the text that decides it.
//!
//! Each rule here is only a guess at how to undo an expression. The proof catches a wrong one.

use super::change::{Action, Change};
use super::layout::Node;
use super::planner::{EXPRESSION, Obstacle, Planned, Planner, SECRET};
use super::typing::Typing;
use super::write::escape_template;
use crate::code::eval::{Data, Form, Span, Syntax, Traced};
use crate::code::hcl::Code;
use crate::state::Address;
use crate::state::terraform::{Key, TerraformAddress, quote};
use crate::value::{MASK, Value, scalar_text};

/// The words that stand for true and false in CSV cells and other text.
const OPPOSITES: [[&str; 2]; 5] = [["true", "false"], ["TRUE", "FALSE"], ["True", "False"], ["yes", "no"], ["1", "0"]];

impl Planner<'_, '_> {
    /// Makes `value` equal to `new`, without looking for parts that could stay.
    pub fn assign(&self, typing: Typing, value: &Traced, new: &Value) -> Planned {
        self.count_step()?;
        if value.has_sensitive() || new.as_str().is_some_and(|text| text.contains(MASK)) {
            return Err(Obstacle::of(value, SECRET));
        }
        if !self.overrides(value).is_empty() {
            return self.override_with(value, &|target| self.code(typing, new, target));
        }
        let text = scalar_text(new);
        match (value.origin.form(), value.origin.span(), text) {
            (Form::Literal, Some(span), _) => self.replace(typing, value, span, new),
            (Form::Key, Some(span), Some(name)) if self.model.is_some() || self.attempt.renames_keys => {
                self.check_place(span)?;
                Ok(vec![Change { span: span.clone(), action: Action::RenameKey(name.to_owned()) }])
            }
            (Form::Key, ..) => Err(Obstacle::of(value, "is also a key, so changing it would change an address")),
            (Form::Template(pieces), _, Some(text)) => self.template(value, pieces, text),
            (Form::Fragment, Some(span), Some(text)) => self.fragment(value, span, text),
            (Form::Conditional { condition }, ..) => self.conditional(typing, value, condition, new),
            (Form::Call { function, arguments }, ..) => self.call(value, function, arguments, new),
            (Form::Stored { address }, ..) => self.reference(typing, address, new),
            (Form::Outside, ..) => Err(Obstacle::of(value, "is given on the command line or in the environment")),
            _ => Err(Obstacle::of(value, EXPRESSION)),
        }
    }

    fn assign_text(&self, value: &Traced, text: &str) -> Planned {
        // A number that is interpolated stays a number.
        let number = if matches!(value.data, Data::Number(_)) { text.parse().ok().map(Value::Number) } else { None };
        self.assign(Typing::default(), value, &number.unwrap_or_else(|| text.into()))
    }

    fn replace(&self, typing: Typing, value: &Traced, span: &Span, new: &Value) -> Planned {
        self.check_place(span)?;
        if span.syntax == Syntax::Text {
            let text = new.as_str().ok_or(Obstacle::at(span, "is the content of a file, and so cannot be unset"))?;
            let text = if span.is_template { escape_template(text) } else { text.to_owned() };
            return Ok(vec![Change { span: span.clone(), action: Action::Overwrite(text) }]);
        }
        let is_written_as_text = span.text().starts_with(['"', '\'', '<']) && value.text().is_some();
        let code = match scalar_text(new) {
            Some(text) if is_written_as_text && !typing.in_json && !new.is_string() => Code::text(text),
            _ => self.code(typing, new, span)?,
        };
        Ok(vec![Change::replace(span, code)])
    }

    fn template(&self, value: &Traced, pieces: &[Traced], new: &str) -> Planned {
        let texts: Option<Vec<String>> = pieces.iter().map(text_of).collect();
        let texts = texts.ok_or(Obstacle::of(value, EXPRESSION))?;
        let is_fragment = |at: &usize| matches!(pieces[*at].origin.form(), Form::Fragment);
        let only_this_piece = |at: usize| {
            let middle = new.strip_prefix(&texts[..at].concat())?.strip_suffix(&texts[at + 1..].concat())?;
            Some(self.assign_text(&pieces[at], middle))
        };
        let every_piece = || {
            let mut changes = Vec::new();
            for (at, part) in
                split_at_fragments(pieces, new)?.into_iter().enumerate().filter(|(at, _)| !is_fragment(at))
            {
                match self.assign_text(&pieces[at], part) {
                    Ok(planned) if part != texts[at] || self.model.is_some() => changes.extend(planned),
                    Err(obstacle) if part != texts[at] && self.model.is_none() => return Some(Err(obstacle)),
                    _ => {}
                }
            }
            Some(Ok(changes))
        };
        let (fragments, others): (Vec<usize>, Vec<usize>) = (0..pieces.len()).partition(is_fragment);
        let singly = others.into_iter().chain(fragments).filter_map(only_this_piece);
        self.choose(every_piece().into_iter().chain(singly), Obstacle::of(value, EXPRESSION))
    }

    fn fragment(&self, value: &Traced, span: &Span, new: &str) -> Planned {
        self.check_place(span)?;
        let escaped = if span.syntax == Syntax::Hcl && self.sources.node(span).text().starts_with('"') {
            let quoted = quote(new);
            quoted[1..quoted.len() - 1].to_owned()
        } else if value.text() == Some(span.text()) {
            escape_template(new)
        } else {
            return Err(Obstacle::at(span, EXPRESSION));
        };
        Ok(vec![Change { span: span.clone(), action: Action::Overwrite(escaped) }])
    }

    /// Flips the condition if the other branch is the value wanted. Otherwise the branch itself has to change.
    fn conditional(&self, typing: Typing, value: &Traced, condition: &Traced, new: &Value) -> Planned {
        let (Some(span), Data::Bool(holds)) = (value.origin.span(), &condition.data) else {
            return Err(Obstacle::of(value, EXPRESSION));
        };
        let chosen = self.sources.node(span).children().nth(if *holds { 1 } else { 2 });
        let chosen = chosen.ok_or(Obstacle::at(span, EXPRESSION))?;
        let flag = if value.to_json().is_some_and(|present| typing.is_same(&present, new)) {
            *holds
        } else if chosen.surroundings.other_branch.as_ref().is_some_and(|other| typing.is_same(other, new)) {
            !holds
        } else {
            return self.replace(typing, value, &chosen.span(), new);
        };
        let flipped = self.assign(Typing::default(), condition, &flag.into());
        self.choose([flipped], Obstacle::at(span, EXPRESSION))
    }

    fn call(&self, value: &Traced, function: &str, arguments: &[Traced], new: &Value) -> Planned {
        let plain = Typing::default();
        let options: Vec<Planned> = match (function, arguments, new) {
            ("!", [operand], Value::Bool(flag)) => vec![self.assign(plain, operand, &(!flag).into())],
            ("==" | "!=", [left, right], Value::Bool(flag)) => {
                self.comparison(left, right, *flag == (function == "==")).into_iter().collect()
            }
            ("join", [separator, list], Value::String(text)) => {
                let parts =
                    separator.text().map(|separator| text.split(separator).filter(|it| !it.is_empty()).collect());
                parts.iter().map(|parts| self.follow(plain, list, &list.to_json().unwrap_or_default(), parts)).collect()
            }
            ("split", [separator, text], Value::Array(items)) => {
                let parts: Option<Vec<&str>> = items.iter().map(scalar_text).collect();
                let joined = parts.zip(separator.text()).map(|(parts, separator)| parts.join(separator));
                joined.iter().map(|joined| self.assign_text(text, joined)).collect()
            }
            _ => {
                let argument = |argument: &Traced| {
                    let wanted = undo_text_function(&text_of(argument)?, &text_of(value)?, scalar_text(new)?)?;
                    Some(self.assign_text(argument, &wanted))
                };
                arguments.iter().filter_map(argument).collect()
            }
        };
        self.choose(options, Obstacle::of(value, EXPRESSION))
    }

    /// Makes `subject` equal to `fixed`, or its opposite.
    fn comparison(&self, subject: &Traced, fixed: &Traced, is_equal: bool) -> Option<Planned> {
        let fixed = fixed.to_json()?;
        let word = scalar_text(&fixed)?;
        let pair = OPPOSITES.iter().find(|pair| pair.contains(&word))?;
        let wanted = if is_equal { word } else { pair[usize::from(pair[0] == word)] };
        let wanted = if fixed.is_string() { wanted.into() } else { wanted.parse().ok()? };
        Some(self.assign(Typing::default(), subject, &wanted))
    }

    /// The value is an attribute of another resource. Either the reference is written out and is replaced, or a key
    /// picks the instance and is replaced by the key of the instance that has the new ID.
    fn reference(&self, typing: Typing, address: &Address, new: &Value) -> Planned {
        let obstacle = Obstacle { span: None, why: "comes from another resource" };
        let names_an_object =
            [typing.within, typing.attribute].into_iter().flatten().any(|it| !it.refers_to.is_empty());
        let old = match address.terraform() {
            Ok(old) if names_an_object || self.model.is_some() => old,
            _ => return Err(obstacle),
        };
        let new_key = self.sources.key_with_id(old, new.as_str().unwrap_or_default());
        let option = |node: Node| {
            let (span, action) = if is_reference_to(&node, old) {
                (node.span(), self.code(typing, new, &node.span()).map(|code| Action::Replace(code.into())))
            } else if !node.is_collection() && node.text().trim_matches(['"', '\'']) == last_key(old)? {
                (node.span(), Ok(Action::Replace(Code::text(new_key?).into())))
            } else if node.name.as_deref() == Some(last_key(old)?) && self.model.is_some() {
                (node.layout.span_at(node.key.as_ref()?), Ok(Action::RenameKey(new_key?.to_owned())))
            } else {
                return None;
            };
            Some(self.check_place(&span).and(action).map(|action| vec![Change { span, action }]))
        };
        self.choose(self.scopes.iter().rev().flat_map(Node::descendants).filter_map(option), obstacle)
    }
}

fn text_of(value: &Traced) -> Option<String> {
    scalar_text(&value.to_json()?).map(str::to_owned)
}

/// The key that tells an instance from the others of its block.
pub(super) fn last_key(address: &TerraformAddress) -> Option<&str> {
    match address.key.iter().chain(address.module.iter().rev().flat_map(|step| &step.key)).next()? {
        Key::Text(key) => Some(key),
        Key::Number(_) => None,
    }
}

/// Whether a node is a plain reference to an attribute of this instance.
pub(super) fn is_reference_to(node: &Node, address: &TerraformAddress) -> bool {
    let local = TerraformAddress { module: Vec::new(), ..address.clone() }.to_string();
    let rest = node.text().trim_start_matches("resource.").strip_prefix(&local).and_then(|rest| rest.strip_prefix('.'));
    rest.is_some_and(crate::state::terraform::is_identifier)
}

/// What each piece has to be for a template to give `text`, if its literal text stays as it is.
fn split_at_fragments<'t>(pieces: &[Traced], mut text: &'t str) -> Option<Vec<&'t str>> {
    let fragment = |at: usize| pieces.get(at).filter(|it| matches!(it.origin.form(), Form::Fragment))?.text();
    let mut parts = Vec::new();
    for at in 0..pieces.len() {
        let length = match (fragment(at), fragment(at + 1)) {
            (Some(own), _) => text.starts_with(own).then_some(own.len())?,
            (None, Some(last)) if at + 2 == pieces.len() => text.strip_suffix(last)?.len(),
            (None, Some(next)) => text.find(next)?,
            (None, None) if at + 1 == pieces.len() => text.len(),
            (None, None) => return None,
        };
        let (part, rest) = text.split_at(length);
        parts.push(part);
        text = rest;
    }
    text.is_empty().then_some(parts)
}

/// The argument that would give `wanted`, for a function that adds to its argument, trims it, or changes its case.
fn undo_text_function(argument: &str, result: &str, wanted: &str) -> Option<String> {
    if argument == result {
        Some(wanted.to_owned())
    } else if argument.is_empty() || result.is_empty() {
        None
    } else if let Some((before, after)) = result.split_once(argument) {
        wanted.strip_prefix(before)?.strip_suffix(after).map(str::to_owned)
    } else if argument.contains(result) {
        Some(argument.replacen(result, wanted, 1))
    } else if argument == result.to_lowercase() && result == result.to_uppercase() {
        Some(wanted.to_lowercase())
    } else if argument.eq_ignore_ascii_case(result) {
        Some(wanted.to_owned())
    } else {
        None
    }
}
