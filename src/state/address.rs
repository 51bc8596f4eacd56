//! The name of a resource in a state of either format.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::EditError;
use super::terraform::TerraformAddress;

/// An address as the tool spells it: as `terraform state list` does, or a URN. Cheap to clone, and parsed at most once.
///
/// Text that an operator typed becomes one through [`super::State::spell`] or [`super::State::find`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Address(Arc<Spelling>);

struct Spelling {
    text: String,
    terraform: OnceLock<Result<Box<TerraformAddress>, &'static str>>,
}

impl Address {
    pub fn as_str(&self) -> &str {
        &self.0.text
    }

    /// Its module, type, name and key. Fails for a URN.
    pub fn terraform(&self) -> Result<&TerraformAddress, EditError> {
        let parsed = self.0.terraform.get_or_init(|| TerraformAddress::parse(self.as_str()).map(Box::new));
        parsed.as_deref().map_err(|problem| EditError::BadAddress { text: self.to_string(), problem })
    }
}

impl From<TerraformAddress> for Address {
    fn from(parts: TerraformAddress) -> Self {
        Self(Arc::new(Spelling { text: parts.to_string(), terraform: OnceLock::from(Ok(Box::new(parts))) }))
    }
}

impl From<String> for Address {
    fn from(text: String) -> Self {
        Self(Arc::new(Spelling { text, terraform: OnceLock::new() }))
    }
}

impl From<&str> for Address {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.as_str().to_owned()
    }
}

impl Deref for Address {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Address {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

impl Borrow<str> for Address {
    fn borrow(&self) -> &str {
        self.as_str()
    }
}

impl<Text: AsRef<str> + ?Sized> PartialEq<Text> for Address {
    fn eq(&self, other: &Text) -> bool {
        self.as_str() == other.as_ref()
    }
}

impl Eq for Address {}

impl PartialOrd for Address {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Address {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl Hash for Address {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.as_str().hash(hasher);
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
