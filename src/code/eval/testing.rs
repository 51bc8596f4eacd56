//! Projects in memory, for tests.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::{Evaluation, FileError, Files, FolderEntry, Settings, evaluate};
use crate::state::State;
use crate::state::terraform::TerraformAddress;
use crate::value::Value;

impl Files for BTreeMap<PathBuf, Arc<str>> {
    fn read(&self, path: &Path) -> Result<Arc<str>, FileError> {
        self.get(path).cloned().ok_or(FileError::NotFound)
    }

    fn list(&self, folder: &Path) -> Result<Vec<FolderEntry>, FileError> {
        let entry = |path: &PathBuf| {
            let mut names = path.strip_prefix(folder).ok()?.iter();
            Some(FolderEntry { name: names.next()?.to_str()?.to_owned(), is_folder: names.next().is_some() })
        };
        Ok(self.keys().filter_map(entry).collect::<BTreeSet<_>>().into_iter().collect())
    }
}

pub fn files(contents: &[(&str, &str)]) -> BTreeMap<PathBuf, Arc<str>> {
    contents.iter().map(|(path, text)| (PathBuf::from(path), Arc::from(*text))).collect()
}

/// A state with these attributes at these addresses.
pub fn state_of(entries: &[(&str, Value)]) -> State {
    let mut resources: BTreeMap<String, Value> = BTreeMap::new();
    for (address, attributes) in entries {
        let address: TerraformAddress = address.parse().unwrap();
        let resource = resources.entry(address.resource().to_string()).or_insert_with(|| {
            let (mode, provider) = (if address.is_data { "data" } else { "managed" }, r#"provider["registry.terraform.io/okta/okta"]"#);
            json!({"mode": mode, "type": address.type_name, "name": address.name, "provider": provider, "instances": []})
        });
        if !address.module.is_empty() {
            resource["module"] = address.module_text().into();
        }
        let mut instance = json!({"schema_version": 0, "attributes": attributes});
        if let Some(key) = &address.key {
            instance["index_key"] = key.into();
        }
        resource["instances"].as_array_mut().unwrap().push(instance);
    }
    let resources: Vec<Value> = resources.into_values().collect();
    let state = json!({"version": 4, "terraform_version": "1.11.4", "serial": 1, "lineage": "l", "outputs": {}, "resources": resources});
    State::parse(state.to_string()).unwrap()
}

pub fn evaluated(contents: &[(&str, &str)], entries: &[(&str, Value)]) -> Evaluation {
    evaluate(&files(contents), &Settings::default(), &state_of(entries), None)
}

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/real_tools/evaluate")
}

/// The text files below a folder on disk.
pub fn files_under(root: &Path) -> BTreeMap<PathBuf, Arc<str>> {
    let (mut files, mut waiting) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = waiting.pop() {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() && !path.ends_with("providers") {
                waiting.push(path);
            } else if let Ok(text) = std::fs::read_to_string(&path) {
                files.insert(path.strip_prefix(root).unwrap().to_owned(), text.into());
            }
        }
    }
    files
}

/// An expression from `cases.txt`, with what the tools give for it.
pub struct Case {
    pub expression: String,
    pub answer: String,
    pub must_be_known: bool,
}

/// The cases, and code with the output `eN` for each.
pub fn expression_cases() -> (Vec<Case>, String) {
    let (mut cases, mut code, mut lines) = (Vec::new(), String::new(), Vec::new());
    let text = std::fs::read_to_string(fixtures().join("expressions/cases.txt")).unwrap();
    for line in text.lines() {
        match line.split_at_checked(3) {
            Some((arrow @ ("=> " | "~> "), answer)) => {
                let expression = std::mem::take(&mut lines).join("\n");
                code += &format!(
                    "output \"e{}\" {{\n value = try(jsonencode(\n{expression}\n), \"error\")\n}}\n",
                    cases.len()
                );
                cases.push(Case { expression, answer: answer.to_owned(), must_be_known: arrow == "=> " });
            }
            _ if lines.is_empty() && (line.is_empty() || line.starts_with('#')) => {}
            _ => lines.push(line),
        }
    }
    (cases, code)
}
