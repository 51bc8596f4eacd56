//! Text with `{name}` holes: request paths and composite IDs.

use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    Text(String),
    Hole(String),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Template(pub Vec<Part>);

impl Template {
    pub fn hole(name: &str) -> Self {
        Self(vec![Part::Hole(name.to_owned())])
    }

    pub fn holes(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|part| match part {
            Part::Hole(name) => Some(name.as_str()),
            Part::Text(_) => None,
        })
    }

    pub fn fill<E>(&self, mut value_of: impl FnMut(&str) -> Result<String, E>) -> Result<String, E> {
        let mut filled = String::new();
        for part in &self.0 {
            match part {
                Part::Text(text) => filled.push_str(text),
                Part::Hole(name) => filled.push_str(&value_of(name)?),
            }
        }
        Ok(filled)
    }

    /// What each hole holds in `text`. The last hole takes the rest, so it may hold the separator itself.
    pub fn split<'t>(&self, mut text: &'t str) -> Option<Vec<(&str, &'t str)>> {
        let mut found = Vec::new();
        for (at, part) in self.0.iter().enumerate() {
            match (part, self.0.get(at + 1)) {
                (Part::Text(literal), _) => text = text.strip_prefix(literal.as_str())?,
                (Part::Hole(name), next) => {
                    let end =
                        if let Some(Part::Text(literal)) = next { text.find(literal.as_str())? } else { text.len() };
                    found.push((name.as_str(), Some(&text[..end]).filter(|value| !value.is_empty())?));
                    text = &text[end..];
                }
            }
        }
        text.is_empty().then_some(found)
    }

    /// The syntax as help text: `AUTH_SERVER_ID/ID`.
    pub fn usage(&self) -> String {
        self.fill(|name| Ok::<_, ()>(name.to_uppercase())).unwrap_or_default()
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (mut parts, mut rest) = (Vec::new(), text.as_str());
        while !rest.is_empty() {
            let (literal, after) = rest.split_at(rest.find('{').unwrap_or(rest.len()));
            if !literal.is_empty() {
                parts.push(Part::Text(literal.to_owned()));
            }
            rest = after;
            if let Some(inside) = after.strip_prefix('{') {
                let (name, after) = inside.split_once('}').ok_or_else(|| format!("`{text}` lacks a closing brace"))?;
                parts.push(Part::Hole(name.to_owned()));
                rest = after;
            }
        }
        Ok(Self(parts))
    }
}
