//! Any backend of a Pulumi project, reached through `stack export` and `stack import`.
//!
//! An import overwrites whatever is there, and no lock can be held across the two calls. The write path exports again
//! just before it, which narrows the gap but cannot close it.

use std::path::{Path, PathBuf};

use crate::hint::Notice;
use crate::state::{StackForm, State};
use crate::store::backend::{Backend, LockedBackend};
use crate::store::find::Found;
use crate::store::history::History;
use crate::store::{Location, Options, StoreError, place};
use crate::tool::ToolError;
use crate::tool::pulumi::Pulumi;

use crate::value::{MASK, Value, is_sealed, is_unset, plain_digits};

/// What an import must keep of each entry. It may drop fields that its own version does not know.
const KEPT: [&str; 10] =
    ["urn", "id", "delete", "parent", "provider", "dependencies", "protect", "taint", "inputs", "outputs"];

struct PulumiProject {
    tool: Pulumi,
    location: Location,
    history_key: String,
    upload_log: PathBuf,
}

/// An import that is under way. Pulumi takes and releases the lock by itself.
struct Importing<'p> {
    project: &'p PulumiProject,
    cautions: Vec<Notice>,
}

pub fn open(folder: &Path, options: &Options) -> Result<Found, StoreError> {
    let tool = Pulumi::new(folder, options.program.as_deref(), options.workspace.as_deref())?;
    let real = folder.canonicalize().map_err(StoreError::io("open", folder))?;
    let name = real.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let bare_name = tool.stack().rsplit('/').next().unwrap_or_default();
    // On a self-managed backend the organization is always this word.
    let shown = if tool.stack().starts_with("organization/") { bare_name } else { tool.stack() };
    let location = Location::new(&real, name, shown.to_owned(), "pulumi");
    let old_key = format!("{} pulumi {}", real.display(), options.workspace.as_deref().unwrap_or(bare_name));

    let backend = match tool.backend_url() {
        Ok(url) if url.starts_with("http") && !tool.stack().contains('/') && options.workspace.is_none() => {
            return Err(ToolError::AmbiguousStack(tool.stack().to_owned()).into());
        }
        // A relative URL means another place in each project.
        Ok(url) if url.starts_with("file://.") => format!("{url} in {}", real.display()),
        Ok(url) => place::without_credentials(&url),
        Err(error) => {
            tracing::debug!(
                error = StoreError::from(error).headline(),
                "the backend is unknown, so the history is filed under the project's folder"
            );
            real.display().to_string()
        }
    };
    let history_key = format!("pulumi\n{backend}\n{}", tool.stack());
    let upload_log = History::new(&options.home, &history_key).upload_log();
    let project = PulumiProject { tool, location, history_key, upload_log };
    Ok(Found { old_history_key: Some(old_key), ..Found::plain(project) })
}

impl Backend for PulumiProject {
    fn location(&self) -> &Location {
        &self.location
    }

    fn history_key(&self) -> String {
        self.history_key.clone()
    }

    fn read(&self) -> Result<Vec<u8>, StoreError> {
        Ok(self.tool.export()?)
    }

    fn lock(&self) -> Result<Box<dyn LockedBackend + '_>, StoreError> {
        Ok(Box::new(Importing { project: self, cautions: Vec::new() }))
    }

    fn stack_form(&self) -> Option<StackForm> {
        Some(StackForm::Export)
    }

    fn is_same_lineage(&self, one: &[u8], other: &[u8]) -> bool {
        origin(one) == origin(other)
    }

    fn confirms(&self, written: &[u8], stored: &[u8]) -> bool {
        stable_part(written).is_some_and(|written| Some(written) == stable_part(stored))
    }
}

impl LockedBackend for Importing<'_> {
    fn read(&mut self) -> Result<Vec<u8>, StoreError> {
        self.project.read()
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        let pending = State::read(bytes).ok().and_then(|state| Some(state.stack()?.pending().len())).unwrap_or(0);
        if pending > 0 {
            return Err(StoreError::PendingOperations(pending));
        }
        let upload = self.project.tool.import(bytes, &self.project.upload_log);
        self.cautions.extend(upload.lock_warning.map(Notice::from));
        Ok(upload.result?)
    }

    fn release(self: Box<Self>) -> Vec<Notice> {
        self.cautions
    }
}

/// A stack has no lineage. The nearest thing is its root resource, and its owner where Pulumi Cloud holds the secrets.
fn origin(export: &[u8]) -> [Value; 4] {
    let export: Value = serde_json::from_slice(export).unwrap_or_default();
    let resources = export["deployment"]["resources"].as_array().map_or(&[][..], Vec::as_slice);
    let root = resources.iter().find(|entry| entry["type"] == "pulumi:pulumi:Stack").unwrap_or(&Value::Null);
    let secrets = &export["deployment"]["secrets_providers"]["state"];
    [&root["urn"], &root["created"], &secrets["url"], &secrets["owner"]].map(Value::clone)
}

/// The entries and the count of pending operations, without what differs each time that Pulumi stores them.
fn stable_part(export: &[u8]) -> Option<(Vec<[Value; KEPT.len()]>, usize)> {
    let export: Value = serde_json::from_slice(export).ok()?;
    let list = |name: &str| export["deployment"][name].as_array().map_or(&[][..], Vec::as_slice);
    let field = |value: &Value| if is_unset(value) { Value::Null } else { normalised(value) };
    let entries = list("resources").iter().map(|entry| KEPT.map(|name| field(&entry[name])));
    Some((entries.collect(), list("pending_operations").len()))
}

/// An import encrypts each secret anew, and spells numbers in its own way.
fn normalised(value: &Value) -> Value {
    match value {
        _ if is_sealed(value) => MASK.into(),
        Value::Array(items) => items.iter().map(normalised).collect(),
        Value::Object(members) => members.iter().map(|(name, member)| (name, normalised(member))).collect(),
        Value::Number(number) => plain_digits(number).parse::<f64>().map_or_else(|_| value.clone(), Value::from),
        other => other.clone(),
    }
}
