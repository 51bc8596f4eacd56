//! Turns text that an operator typed into a value of the right type, and stores it at a path.

use super::Refusal;
use crate::catalog::{Attribute, Attributes, Kind};
use crate::hint::{Hint, Hinted};
use crate::value::{Path, Step, Value, is_sealed, kind_name};

/// No message repeats the typed text, which may be a secret.
#[derive(Debug, thiserror::Error)]
pub(super) enum AssignRefusal {
    #[error("`{0}` is an encrypted secret, which is never written as plain text; change it through the program")]
    Encrypted(Path),
    #[error(
        "`{0}` is a secret, which statemend cannot encrypt and never stores in a stack as plain text; change it in the program"
    )]
    CannotEncrypt(Path),
    #[error("`{0}` is write-only, so a state must never hold it; change it in the configuration")]
    WriteOnly(Path),
    #[error("nothing is stored at `{0}`, and a new name would break the state")]
    NoSuchPath(Path),
    #[error("`{0}` is null everywhere, so its type is unknown; change it in the configuration instead")]
    UnknownType(Path),
    #[error("`{path}` takes {wanted}, written as JSON, and the value given is not that")]
    WrongType { path: Path, wanted: &'static str },
}

impl Hinted for AssignRefusal {
    fn hint(&self) -> Option<Hint> {
        matches!(self, Self::NoSuchPath(_)).then_some(Hint::ShowAttributes)
    }
}

/// The type comes from the catalog, or else from the stored value, or else from `example`.
pub(super) fn assign(
    values: &mut Value,
    attributes: Option<&Attributes>,
    example: Option<&Value>,
    path: &Path,
    text: &str,
) -> Result<(), Refusal> {
    if prefixes(path).any(|prefix| prefix.get(values).is_some_and(|value| is_sealed(&value))) {
        return Err(AssignRefusal::Encrypted(path.clone()).into());
    }
    // Providers give write-only arguments this ending. An installed provider's schema is checked as well.
    if matches!(path.steps().last(), Some(Step::Name(name)) if name.ends_with("_wo")) {
        return Err(AssignRefusal::WriteOnly(path.clone()).into());
    }
    let holder: Path = path.steps()[..path.steps().len().saturating_sub(1)].iter().cloned().collect();
    let holder_kind = attributes.and_then(|all| all.at(&holder)).map(|attribute| attribute.kind);
    let old = path.get(values).map(|value| value.into_owned());
    if old.is_none() && !matches!(holder_kind, Some(Kind::Map | Kind::Json | Kind::List | Kind::Set)) {
        return Err(AssignRefusal::NoSuchPath(path.clone()).into());
    }
    let example = old.as_ref().filter(|old| !old.is_null()).or(example);
    let value = match (holder_kind, example) {
        (Some(Kind::Json), None) => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        (Some(Kind::Json), _) => typed(path, text, None, example)?,
        _ => typed(path, text, attributes.and_then(|all| all.at(path)), example)?,
    };
    Ok(path.set(values, value)?)
}

/// Whether the catalog calls the path, or anything that contains it, a secret.
pub(super) fn is_within_secret(attributes: &Attributes, path: &Path) -> bool {
    prefixes(path).any(|prefix| attributes.at(&prefix).is_some_and(Attribute::is_secret))
}

fn prefixes(path: &Path) -> impl Iterator<Item = Path> {
    (1..=path.steps().len()).map(|length| path.steps()[..length].iter().cloned().collect())
}

fn typed(
    path: &Path,
    text: &str,
    attribute: Option<&Attribute>,
    example: Option<&Value>,
) -> Result<Value, AssignRefusal> {
    let attribute = attribute.map(|attribute| example.map_or(attribute, |example| attribute.suiting(example)));
    let (is_text, wanted) = match (attribute, example) {
        (Some(attribute), _) => (matches!(attribute.kind, Kind::String | Kind::Json), attribute.kind.words()),
        (None, Some(example)) => (example.is_string(), kind_name(example)),
        (None, None) => return Err(AssignRefusal::UnknownType(path.clone())),
    };
    let value = if is_text { Some(text.into()) } else { serde_json::from_str(text).ok() };
    let fits = |value: &Value| match attribute {
        Some(attribute) => attribute.fits(value),
        None => value.is_null() || kind_name(value) == wanted,
    };
    value.filter(fits).ok_or_else(|| AssignRefusal::WrongType { path: path.clone(), wanted })
}
