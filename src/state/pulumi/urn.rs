//! `urn:pulumi:STACK::PROJECT::PARENT_TYPE$TYPE::NAME`.

use std::fmt;

use crate::state::EditError;

pub(super) const ROOT_TYPE: &str = "pulumi:pulumi:Stack";
pub(super) const PROVIDER_TYPES: &str = "pulumi:providers:";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Urn<'t> {
    pub stack: &'t str,
    pub project: &'t str,
    /// The types of its ancestors below the root, and its own, joined by `$`.
    pub types: &'t str,
    /// May hold `::` itself.
    pub name: &'t str,
}

impl<'t> Urn<'t> {
    pub fn parse(text: &'t str) -> Result<Self, EditError> {
        let parts: Vec<&str> = text.strip_prefix("urn:pulumi:").unwrap_or_default().splitn(4, "::").collect();
        match parts[..] {
            [stack, project, types, name] if !parts.contains(&"") => Ok(Self { stack, project, types, name }),
            _ => Err(EditError::BadAddress {
                text: text.to_owned(),
                problem: "in a Pulumi stack it is a URN, urn:pulumi:STACK::PROJECT::TYPE::NAME",
            }),
        }
    }

    pub fn type_token(self) -> &'t str {
        self.types.rsplit_once('$').map_or(self.types, |(_, own)| own)
    }

    /// The `types` of its parent; `None` directly under the root.
    pub fn parent_types(self) -> Option<&'t str> {
        self.types.rsplit_once('$').map(|(parent, _)| parent)
    }

    /// The package that it configures, if it names a provider.
    pub fn provided_package(self) -> Option<&'t str> {
        self.type_token().strip_prefix(PROVIDER_TYPES)
    }

    /// Pulumi names the providers that it makes itself `default`, or `default_` and a version.
    pub fn is_default_provider(self) -> bool {
        let is_version = |rest: &str| rest.starts_with(|first: char| first.is_ascii_digit());
        self.name == "default" || self.name.strip_prefix("default_").is_some_and(is_version)
    }

    /// Fails unless it belongs to this stack and project, as far as those are known.
    pub(super) fn require_in(self, (stack, project): (Option<&str>, Option<&str>)) -> Result<(), EditError> {
        let expected = Urn { stack: stack.unwrap_or(self.stack), project: project.unwrap_or(self.project), ..self };
        if expected == self {
            return Ok(());
        }
        Err(EditError::Refused(format!("{self} belongs to another stack or project; here it would be {expected}")))
    }

    /// The provider's URN in a reference, which is `URN::ID`.
    pub fn of_provider(reference: &'t str) -> Option<Self> {
        let (urn, id) = reference.rsplit_once("::")?;
        Self::parse(urn).ok().filter(|urn| urn.provided_package().is_some() && !id.is_empty())
    }
}

impl fmt::Display for Urn<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "urn:pulumi:{}::{}::{}::{}", self.stack, self.project, self.types, self.name)
    }
}
