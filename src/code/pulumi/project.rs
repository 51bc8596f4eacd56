//! `Pulumi.yaml` and a stack's settings file, as far as statemend needs them.

use std::path::{Path, PathBuf};

use crate::code::eval::{SourceFile, Syntax, decode};
use crate::value::Value;

/// What a YAML or JSON file of Pulumi's holds. `None` if it is neither.
pub fn settings_in(text: &str) -> Option<Value> {
    if text.trim().is_empty() {
        return Some(Value::Null);
    }
    decode(Syntax::Yaml, &SourceFile::new(PathBuf::new(), text.into(), false))?.to_json()
}

/// Where a stack's settings are, given the project's file and what it holds.
pub fn stack_settings_file(project_file: &Path, project: &Value, stack: &str) -> PathBuf {
    // Before `stackConfigDir`, a text under `config` named the folder.
    let folder = project["stackConfigDir"].as_str().or(project["config"].as_str()).unwrap_or_default();
    let ending = project_file.extension().unwrap_or_default().to_string_lossy();
    project_file.with_file_name(folder).join(format!("Pulumi.{stack}.{ending}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stacks_settings_are_beside_the_project_unless_it_names_a_folder() {
        let file =
            |project_file, text| stack_settings_file(Path::new(project_file), &settings_in(text).unwrap(), "dev");
        assert_eq!(file("/p/Pulumi.yml", "name: shop\nconfig:\n  a: b\n"), Path::new("/p/Pulumi.dev.yml"));
        assert_eq!(file("/p/Pulumi.json", r#"{"stackConfigDir": "env"}"#), Path::new("/p/env/Pulumi.dev.json"));
    }
}
