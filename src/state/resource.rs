//! One stored object.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::Address;
use crate::value::{Path, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Managed,
    /// Read, not owned: a data source.
    Data,
    /// Part of the state's own structure: Pulumi's stack, components and providers.
    Structure,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Provider {
    /// The reference as the state spells it.
    pub reference: String,
    /// `okta`; empty if the reference cannot be understood.
    pub package: String,
    /// The module that configures it, where that is not the root.
    pub module: Option<String>,
    pub alias: Option<String>,
}

#[derive(Clone)]
pub struct Output {
    pub name: String,
    pub value: Value,
    pub sensitive: bool,
}

#[derive(Clone)]
pub struct Resource {
    pub address: Address,
    /// Terraform's type name, or Pulumi's token.
    pub type_name: Arc<str>,
    pub role: Role,
    pub provider: Arc<Provider>,
    pub schema_version: u64,
    pub tainted: bool,
    /// Set on the old half of a replacement, which the next apply destroys.
    pub deposed: Option<String>,
    /// The attributes are a string map left from format 3: they can be shown, but not compared or edited.
    pub flat: bool,
    /// Its position in the file's `resources`, and for Terraform its position in that entry's `instances`.
    pub(super) place: (usize, usize),
    pub(super) stored: Stored,
}

/// Attributes are parsed on first use, since most commands look at few resources.
#[derive(Clone)]
pub(super) struct Stored {
    pub text: Arc<String>,
    pub attributes: Range<usize>,
    pub marks: Range<usize>,
    pub dependencies: Range<usize>,
    pub parse: fn(&Stored) -> Parsed,
    pub parsed: OnceLock<Arc<Parsed>>,
}

#[derive(Default)]
pub(super) struct Parsed {
    pub attributes: Value,
    pub marks: Vec<Path>,
    pub dependencies: Vec<String>,
}

impl Resource {
    /// An object of the stored attributes, not masked.
    pub fn attributes(&self) -> &Value {
        &self.parsed().attributes
    }

    pub fn id(&self) -> Option<&str> {
        self.attributes().get("id")?.as_str()
    }

    /// The paths that the state itself marks as sensitive.
    pub fn marks(&self) -> &[Path] {
        &self.parsed().marks
    }

    pub fn dependencies(&self) -> &[String] {
        &self.parsed().dependencies
    }

    /// Whether two versions of a resource hold the same attributes, without parsing them.
    pub fn has_same_text(&self, other: &Resource) -> bool {
        self.stored.text[self.stored.attributes.clone()] == other.stored.text[other.stored.attributes.clone()]
    }

    /// A copy for work that visits every resource once. What it parses is freed with it, while what the resource
    /// itself parses is kept, and takes far more memory than its text.
    pub fn passing_copy(&self) -> Self {
        self.clone()
    }

    /// False only if no stored text contains this. It parses nothing.
    pub fn may_mention(&self, text: &str) -> bool {
        let json = &self.stored.text[self.stored.attributes.clone()];
        json.contains(text) || json.contains('\\')
    }

    fn parsed(&self) -> &Parsed {
        self.stored.parsed.get_or_init(|| Arc::new((self.stored.parse)(&self.stored)))
    }
}

/// Leaves the attributes out, so that no secret reaches a panic message.
impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Resource({})", self.address)
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Output({})", self.name)
    }
}

/// Whether well-formed JSON would also parse into a value. Only deep nesting or a broken surrogate escape can prevent
/// that, so the text is parsed only if a quick scan finds a sign of either.
pub(super) fn would_parse(json: &str) -> bool {
    let bytes = json.as_bytes();
    let may_be_deep = memchr::memchr2_iter(b'[', b'{', bytes).nth(100).is_some();
    let has_surrogate =
        memchr::memchr_iter(b'\\', bytes).any(|at| matches!(bytes.get(at + 1..at + 3), Some(b"ud" | b"uD")));
    !(may_be_deep || has_surrogate) || serde_json::from_str::<Value>(json).is_ok()
}
