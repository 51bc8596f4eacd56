//! Records a restore in a repair file, unless an entry holds a secret.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{FileRefusal, Step};
use crate::inspect::mask_for;
use crate::repair::Refusal;
use crate::state::{Restoration, State, StoredEntry};
use crate::value::{Mask, Path, Secrets, Value, is_empty};

/// What Terraform's SDK keeps in `private` for every resource: the timeouts and the schema's version.
const BOOKKEEPING: [&str; 2] = ["e2bfb730-ecaa-11e6-8f88-34363bc7c4c0", "schema_version"];

/// `present` is the attributes that the address has when the step runs, or null.
pub(super) fn step_for(part: &Restoration, state: &State, present: &Value, secrets: &Secrets) -> Result<Step, Refusal> {
    let secret = |what: String| Err(FileRefusal::Secret(what).into());
    let entry = match part {
        Restoration::Entry(entry) => entry,
        Restoration::SecretsProvider(_) => return secret("what encrypts the stack's secrets".to_owned()),
        Restoration::Output { name, text } => {
            let output: Value = serde_json::from_str(text).unwrap_or_default();
            let expect = state.outputs().iter().find(|it| it.name == *name);
            let values = [&output["value"], expect.map_or(&Value::Null, |it| &it.value)];
            let mask = Mask::new(secrets, Vec::new(), &[]);
            let is_marked = output["sensitive"] == true || expect.is_some_and(|it| it.sensitive);
            if is_marked || values.iter().any(|value| mask.holds_secret(&Path::name(name), value)) {
                return secret(format!("the output {name}"));
            }
            return Ok(Step::RestoreOutput { name: name.clone(), expect: values[1].clone(), text: text.clone() });
        }
    };
    let (address, json) = (&entry.address, entry.json()?);
    let type_name = state.type_at(address)?;
    let mask = mask_for(secrets, &type_name, state.get(address), &[&entry.attributes, present]);
    for side in [&entry.attributes, present] {
        let mut members = side.as_object().into_iter().flatten();
        if let Some((name, _)) = members.find(|(name, value)| mask.holds_secret(&Path::name(*name), value)) {
            return secret(format!("`{name}` of {address}"));
        }
    }
    let is_filled = |mark: &Path| mark.get(&entry.attributes).is_some_and(|value| !is_empty(&value));
    if entry.marks.iter().any(is_filled) || mask.holds_secret(&Path::default(), &json) {
        return secret(format!("a value of {address}"));
    }
    if has_private_data(&json) {
        return secret(format!("the provider's private data of {address}"));
    }
    let expect = (!present.is_null() && !entry.is_deposed).then(|| present.clone());
    Ok(Step::Restore { entry: StoredEntry::clone(entry), expect })
}

/// Only the provider knows what it keeps there, so anything but the usual counts as a secret.
fn has_private_data(json: &Value) -> bool {
    let in_stack = json["outputs"]["__meta"].as_str().is_some_and(|meta| meta.contains("private_state"));
    let Some(private) = json["private"].as_str().filter(|text| !text.is_empty()) else { return in_stack };
    match STANDARD.decode(private).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
        Some(Value::Null) => false,
        Some(Value::Object(members)) => members.keys().any(|name| !BOOKKEEPING.contains(&name.as_str())),
        _ => true,
    }
}
