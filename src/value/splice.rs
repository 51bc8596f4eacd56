//! Edits JSON text so that every byte outside the edit stays as it was.
//!
//! A [`Node`] starts as raw text and is opened one level at a time, only along the way to an edit.

use super::{Value, outline};

/// How a document lays out its JSON, so that new parts match the old.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Style<'t> {
    /// One level of indentation, or `None` for a document on one line.
    pub indent: Option<&'t str>,
    pub newline: &'static str,
    /// Go escapes `<`, `>` and `&` unless told not to.
    pub escapes_html: bool,
}

impl<'t> Style<'t> {
    pub const GO_COMPACT: Style<'static> = Style { indent: None, newline: "\n", escapes_html: true };

    pub fn of(document: &'t str, escapes_html: bool) -> Self {
        let inside = document.trim_start().get(1..).unwrap_or_default();
        let gap = &inside[..inside.len() - inside.trim_start().len()];
        let newline = if gap.contains('\r') { "\r\n" } else { "\n" };
        Self { indent: gap.rsplit_once('\n').map(|(_, indent)| indent), newline, escapes_html }
    }

    pub fn render(&self, value: &Value, depth: usize) -> String {
        let mut text = String::new();
        Node::from(value).write(&mut text, self, depth);
        text
    }

    fn write_break(&self, out: &mut String, depth: usize) {
        if let Some(indent) = self.indent {
            out.push_str(self.newline);
            out.extend(std::iter::repeat_n(indent, depth));
        }
    }

    fn write_scalar(&self, out: &mut String, value: &Value) {
        for character in value.to_string().chars() {
            let escaped =
                matches!(character, '\u{2028}' | '\u{2029}') || self.escapes_html && "<>&".contains(character);
            if escaped { out.push_str(&format!("\\u{:04x}", u32::from(character))) } else { out.push(character) }
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the document does not have the expected shape: {0}")]
pub struct ShapeError(String);

impl From<serde_json::Error> for ShapeError {
    fn from(error: serde_json::Error) -> Self {
        Self(format!("{:?} error at line {}", error.classify(), error.line()))
    }
}

#[derive(Debug, Clone)]
pub enum Node<'t> {
    Raw(&'t str),
    Scalar(Value),
    Open(Container<'t>),
}

/// An object or array whose entries can be changed one by one.
#[derive(Debug, Clone)]
pub struct Container<'t> {
    is_object: bool,
    entries: Vec<Child<'t>>,
    /// The space before the closing bracket, where there were entries.
    closing: Option<&'t str>,
}

#[derive(Debug, Clone)]
struct Child<'t> {
    name: Option<String>,
    /// The text between the comma and the value, key included; `None` for a new entry.
    head: Option<&'t str>,
    node: Node<'t>,
    before_comma: &'t str,
}

/// Applies `edit` to a document and returns the new text.
pub fn edit<'t, E>(
    document: &'t str,
    style: &Style,
    edit: impl FnOnce(&mut Node<'t>) -> Result<(), E>,
) -> Result<String, E> {
    let mut root = Node::Raw(document.trim());
    edit(&mut root)?;
    let mut out = String::with_capacity(document.len() + 1024);
    out.push_str(&document[..document.len() - document.trim_start().len()]);
    root.write(&mut out, style, 0);
    out.push_str(&document[document.trim_end().len()..]);
    Ok(out)
}

/// Where `part`, which must be borrowed from `whole`, lies in it.
pub fn span(whole: &str, part: &str) -> std::ops::Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

impl<'t> Node<'t> {
    pub fn open(&mut self) -> Result<&mut Container<'t>, ShapeError> {
        self.open_knowing(|_| None)
    }

    /// `length_at` spares scanning a value whose length is known: it gets the text from the value's start.
    pub fn open_knowing(
        &mut self,
        length_at: impl Fn(&str) -> Option<usize>,
    ) -> Result<&mut Container<'t>, ShapeError> {
        if let Self::Raw(text) = self
            && let Some(container) = Container::parse(text, length_at)
        {
            *self = Self::Open(container);
        }
        match self {
            Self::Open(container) => Ok(container),
            _ => Err(ShapeError("expected an object or a list".to_owned())),
        }
    }

    /// The member of an object, which must be there.
    pub fn member(&mut self, name: &str) -> Result<&mut Node<'t>, ShapeError> {
        self.open()?.get(name).ok_or_else(|| ShapeError(format!("`{name}` is missing")))
    }

    pub fn element(&mut self, index: usize) -> Result<&mut Node<'t>, ShapeError> {
        let entry = self.open()?.entries.get_mut(index);
        entry.map(|entry| &mut entry.node).ok_or_else(|| ShapeError(format!("element {index} is missing")))
    }

    pub fn value(&self) -> Result<Value, ShapeError> {
        let mut text = String::new();
        self.write(&mut text, &Style::GO_COMPACT, 0);
        Ok(serde_json::from_str(&text)?)
    }

    /// Makes the node equal to `new`, keeping the text of every part that already is.
    pub fn assign(&mut self, new: &Value) -> Result<(), ShapeError> {
        match (self.value()?, new) {
            (old, _) if old == *new => {}
            (Value::Object(_), Value::Object(members)) => {
                let container = self.open()?;
                container.entries.retain(|entry| entry.name.as_ref().is_some_and(|name| members.contains_key(name)));
                for (name, member) in members {
                    container.set(name, member)?;
                }
            }
            (Value::Array(old), Value::Array(items)) => self.open()?.assign_elements(&old, items)?,
            _ => *self = Self::from(new),
        }
        Ok(())
    }

    fn write(&self, out: &mut String, style: &Style, depth: usize) {
        match self {
            Self::Raw(text) => out.push_str(text),
            Self::Scalar(value) => style.write_scalar(out, value),
            Self::Open(container) => container.write(out, style, depth),
        }
    }
}

impl From<&Value> for Node<'_> {
    fn from(value: &Value) -> Self {
        let entries = match value {
            Value::Array(items) => items.iter().map(|item| Child::new(None, item.into())).collect(),
            Value::Object(members) => members.iter().map(|(name, item)| Child::new(Some(name), item.into())).collect(),
            scalar => return Self::Scalar(scalar.clone()),
        };
        Self::Open(Container { is_object: value.is_object(), entries, closing: None })
    }
}

impl<'t> Child<'t> {
    fn new(name: Option<&str>, node: Node<'t>) -> Self {
        Self { name: name.map(str::to_owned), head: None, node, before_comma: "" }
    }
}

impl<'t> Container<'t> {
    fn parse(text: &'t str, length_at: impl Fn(&str) -> Option<usize>) -> Option<Self> {
        let (mut entries, mut end) = (Vec::<Child>::new(), 1);
        outline::walk(text, |name, rest| {
            let start = text.len() - rest.len();
            let length = length_at(rest).or_else(|| outline::skip(rest))?;
            let mut head = &text[end..start];
            if let Some(previous) = entries.last_mut() {
                (previous.before_comma, head) = head.split_once(',')?;
            }
            entries.push(Child { name, head: Some(head), node: Node::Raw(rest.get(..length)?), before_comma: "" });
            end = start + length;
            Some(length)
        })?;
        let closing = if entries.is_empty() { None } else { Some(&text[end..text.len() - 1]) };
        Some(Self { is_object: text.starts_with('{'), entries, closing })
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Of repeated keys the last one counts, as it does for Go.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.entries.iter().rposition(|entry| entry.name.as_deref() == Some(name))
    }

    pub fn get(&mut self, name: &str) -> Option<&mut Node<'t>> {
        self.position(name).map(|at| &mut self.entries[at].node)
    }

    /// Assigns to a member, or adds it where Go's key order would put it.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<(), ShapeError> {
        if let Some(node) = self.get(name) {
            return node.assign(value);
        }
        let follows = self.entries.iter().position(|entry| entry.name.as_deref() > Some(name));
        self.insert(follows.unwrap_or(self.len()), Some(name), value.into());
        Ok(())
    }

    pub fn insert(&mut self, at: usize, name: Option<&str>, node: Node<'t>) {
        self.entries.insert(at.min(self.len()), Child::new(name, node));
    }

    /// Keeps only the entries at these positions, in this order.
    pub fn rearrange(&mut self, positions: &[usize]) {
        let mut old: Vec<Option<Child>> = self.entries.drain(..).map(Some).collect();
        self.entries.extend(positions.iter().filter_map(|at| old.get_mut(*at)?.take()));
    }

    pub fn remove(&mut self, name: &str) {
        self.entries.retain(|entry| entry.name.as_deref() != Some(name));
    }

    fn assign_elements(&mut self, old: &[Value], new: &[Value]) -> Result<(), ShapeError> {
        let kept_at_end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
        let (old, new) = (&old[..old.len() - kept_at_end], &new[..new.len() - kept_at_end]);
        for (entry, item) in self.entries.iter_mut().take(old.len()).zip(new) {
            entry.node.assign(item)?;
        }
        let paired = old.len().min(new.len());
        self.entries.splice(paired..old.len(), new[paired..].iter().map(|item| Child::new(None, item.into())));
        Ok(())
    }

    fn write(&self, out: &mut String, style: &Style, depth: usize) {
        out.push(if self.is_object { '{' } else { '[' });
        for (position, entry) in self.entries.iter().enumerate() {
            match entry.head {
                Some(head) => out.push_str(head),
                None => {
                    style.write_break(out, depth + 1);
                    if let Some(name) = &entry.name {
                        style.write_scalar(out, &name.as_str().into());
                        out.push_str(if style.indent.is_some() { ": " } else { ":" });
                    }
                }
            }
            entry.node.write(out, style, depth + 1);
            if position + 1 < self.len() {
                out.push_str(entry.before_comma);
                out.push(',');
            }
        }
        match self.closing {
            _ if self.entries.is_empty() => {}
            Some(closing) => out.push_str(closing),
            None => style.write_break(out, depth),
        }
        out.push(if self.is_object { '}' } else { ']' });
    }
}
