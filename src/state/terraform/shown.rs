//! Turns the output of `show -json` into a state that can be compared, though never written.

use indexmap::IndexMap;
use serde_json::json;

use crate::state::{ReadError, State};
use crate::value::Value;

/// No credentials belong to this alias, so an entry that gets it is never looked for in the wrong tenant.
const UNKNOWN_ALIAS: &str = "alias_not_in_show_output";

/// The output names no provider's alias, so those are taken from `like`, a version of the same state.
pub fn read_shown(text: &str, like: &State) -> Result<State, ReadError> {
    let shown: Value = serde_json::from_str(text)?;
    let mut resources: IndexMap<String, Value> = IndexMap::new();
    let mut modules = vec![&shown["values"]["root_module"]];
    while let Some(module) = modules.pop() {
        modules.extend(items(&module["child_modules"]).iter().rev());
        for shown in items(&module["resources"]) {
            let mut resource = json!({
                "module": module["address"], "mode": shown["mode"], "type": shown["type"], "name": shown["name"],
                "provider": provider(shown, like),
            });
            let name = resource.to_string();
            resource["instances"] = json!([]);
            let instances = resources.entry(name).or_insert(resource)["instances"].as_array_mut();
            instances.into_iter().for_each(|instances| instances.push(instance(shown)));
        }
    }
    let resources: Vec<Value> = resources.into_values().collect();
    State::parse(json!({"version": 4, "outputs": shown["values"]["outputs"], "resources": resources}).to_string())
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn instance(shown: &Value) -> Value {
    let mut marks = Vec::new();
    collect_marks(&shown["sensitive_values"], &mut Vec::new(), &mut marks);
    json!({
        "index_key": shown["index"],
        "status": (shown["tainted"] == true).then_some("tainted"),
        "deposed": shown["deposed_key"],
        "schema_version": shown["schema_version"].as_u64().unwrap_or(0),
        "attributes": shown["values"],
        "sensitive_attributes": marks,
    })
}

fn collect_marks(mask: &Value, at: &mut Vec<Value>, marks: &mut Vec<Value>) {
    let children: Vec<(Value, &Value)> = match mask {
        Value::Bool(true) => return marks.push(at.clone().into()),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.into(), item)).collect(),
        Value::Object(members) => members.iter().map(|(name, member)| (name.as_str().into(), member)).collect(),
        _ => return,
    };
    for (step, child) in children {
        at.push(json!({"value": step}));
        collect_marks(child, at, marks);
        at.pop();
    }
}

fn provider(shown: &Value, like: &State) -> String {
    let source = format!("provider[\"{}\"]", shown["provider_name"].as_str().unwrap_or_default());
    let same_address = shown["address"].as_str().and_then(|address| like.lookup(address));
    if let Some(known) = same_address.filter(|known| known.provider.reference.contains(&source)) {
        return known.provider.reference.clone();
    }
    match like.providers().iter().filter(|provider| provider.reference.contains(&source)).collect::<Vec<_>>()[..] {
        [] => source,
        [only] if only.alias.is_none() => only.reference.clone(),
        _ => format!("{source}.{UNKNOWN_ALIAS}"),
    }
}
