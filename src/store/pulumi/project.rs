//! Any backend of a Pulumi project, reached through `stack export` and `stack import`.
//!
//! An import overwrites whatever is there, and no lock can be held across the two calls. The write path exports again
//! just before it, which narrows the gap but cannot close it.

use std::path::Path;

use crate::state::State;
use crate::store::backend::{Backend, LockedBackend};
use crate::store::{Location, Options, StoreError};
use crate::tool::pulumi::Pulumi;
use crate::value::text::counted;
use crate::value::{MASK, Value, is_sealed, is_unset, plain_digits};

/// What an import must keep of each entry. It may drop fields that its own version does not know.
const KEPT: [&str; 10] =
    ["urn", "id", "delete", "parent", "provider", "dependencies", "protect", "taint", "inputs", "outputs"];

pub struct PulumiProject {
    tool: Pulumi,
    location: Location,
}

impl PulumiProject {
    pub fn open(folder: &Path, options: &Options) -> Result<Self, StoreError> {
        let tool = Pulumi::new(folder, options.program.as_deref(), options.workspace.as_deref())?;
        let real = folder.canonicalize().map_err(StoreError::io("open", folder))?;
        let name = real.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let location = Location { project: real, name, workspace: tool.stack.clone(), backend: "pulumi".to_owned() };
        Ok(Self { tool, location })
    }
}

impl Backend for PulumiProject {
    fn location(&self) -> &Location {
        &self.location
    }

    fn identity(&self) -> String {
        format!("{} pulumi {}", self.location.project.display(), self.location.workspace)
    }

    fn read(&self) -> Result<Vec<u8>, StoreError> {
        Ok(self.tool.export()?)
    }

    fn lock(&self) -> Result<Box<dyn LockedBackend + '_>, StoreError> {
        Ok(Box::new(self))
    }

    fn confirms(&self, written: &[u8], stored: &[u8]) -> bool {
        lasting_part(written).is_some_and(|written| Some(written) == lasting_part(stored))
    }
}

impl LockedBackend for &PulumiProject {
    fn read(&mut self) -> Result<Vec<u8>, StoreError> {
        Backend::read(*self)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        let pending = State::read(bytes).ok().and_then(|state| Some(state.stack()?.pending().len())).unwrap_or(0);
        if pending > 0 {
            return Err(StoreError::Refused(format!(
                "`pulumi stack import` would drop the stack's {}, so nothing was written. If no update is running, \
                 end them all at once with `statemend stack settle`",
                counted(pending, "pending operation")
            )));
        }
        Ok(self.tool.import(bytes)?)
    }
}

/// The entries and the count of pending operations, without what differs each time that Pulumi stores them.
fn lasting_part(export: &[u8]) -> Option<(Vec<[Value; KEPT.len()]>, usize)> {
    let export: Value = serde_json::from_slice(export).ok()?;
    let list = |name: &str| export["deployment"][name].as_array().map_or(&[][..], Vec::as_slice);
    let field = |value: &Value| if is_unset(value) { Value::Null } else { steady(value) };
    let entries = list("resources").iter().map(|entry| KEPT.map(|name| field(&entry[name])));
    Some((entries.collect(), list("pending_operations").len()))
}

/// An import encrypts each secret anew, and spells numbers in its own way.
fn steady(value: &Value) -> Value {
    match value {
        _ if is_sealed(value) => MASK.into(),
        Value::Array(items) => items.iter().map(steady).collect(),
        Value::Object(members) => members.iter().map(|(name, member)| (name, steady(member))).collect(),
        Value::Number(number) => plain_digits(number).parse::<f64>().map_or_else(|_| value.clone(), Value::from),
        other => other.clone(),
    }
}
