//! `statemend.toml`: a project's ignore rules, exemptions, provider aliases and variable files. It never holds a secret
//! or a URL.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Key, Table, value};

use super::RuleEdit;
use crate::diff::IgnoreRule;
use crate::inspect::Exemption;
use crate::tenant::{Service, Tenant};
use crate::value::text::{self, NotText};

pub const SETTINGS_FILE: &str = "statemend.toml";
const VERSION: i64 = 1;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Settings {
    pub rules: Vec<IgnoreRule>,
    pub exemptions: Vec<Exemption>,
    /// The prefix of each alias's variables.
    pub prefixes: BTreeMap<Tenant, String>,
    /// For each workspace, relative to the root module.
    pub variable_files: BTreeMap<String, Vec<PathBuf>>,
}

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error(transparent)]
    NotText(#[from] NotText),
    #[error("line {line}: {message}; mend it there")]
    Malformed { line: usize, message: String },
    #[error("it has version {0}, and this statemend knows version 1; upgrade statemend")]
    Newer(i64),
    #[error("`{0}` under [aliases] is not an alias with a prefix; write it like \"okta.eu\" = \"EU_\"")]
    BadAlias(String),
    #[error("its rules are written as an inline array, which statemend cannot edit; write each as an [[ignore]] table")]
    InlineRules,
    #[error("the [[unmanaged]] entry for {0} has an empty `reason`; say there why it is left unmanaged")]
    NoReason(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<i64>,
    #[serde(default)]
    ignore: Vec<IgnoreRule>,
    #[serde(default)]
    unmanaged: Vec<Exemption>,
    #[serde(default)]
    aliases: BTreeMap<String, String>,
    #[serde(default)]
    var_files: BTreeMap<String, Vec<PathBuf>>,
}

impl Settings {
    pub fn read(bytes: &[u8]) -> Result<Self, SettingsError> {
        let text = text::decode(bytes)?;
        let mut document = document(&text)?;
        // TOML has dates of its own, and people write them with and without quotes.
        let lists = document.iter_mut().filter_map(|(_, item)| item.as_array_of_tables_mut());
        for rule in lists.flat_map(ArrayOfTables::iter_mut) {
            if let Some(date) = rule.get("until").and_then(Item::as_datetime).map(ToString::to_string) {
                rule["until"] = value(date);
            }
        }
        let text = document.to_string();
        let file: File = toml::from_str(&text).map_err(|error| malformed(&text, error.span(), error.message()))?;
        let prefixes = file.aliases.into_iter().map(alias).collect::<Result<_, _>>()?;
        if let Some(bare) = file.unmanaged.iter().find(|exemption| exemption.reason.trim().is_empty()) {
            return Err(SettingsError::NoReason(bare.type_name.clone()));
        }
        Ok(Self { rules: file.ignore, exemptions: file.unmanaged, prefixes, variable_files: file.var_files })
    }

    /// The file with these variable files for one workspace, and the rest as it was.
    pub fn with_variable_files(bytes: &[u8], workspace: &str, files: &[PathBuf]) -> Result<Vec<u8>, SettingsError> {
        Self::read(bytes)?;
        let text = text::decode(bytes)?;
        let mut document = document(&text)?;
        document.entry("version").or_insert(value(VERSION));
        let names: Array =
            files.iter().map(|file| file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")).collect();
        document.entry("var_files").or_insert(Table::new().into())[workspace] = value(names);
        Ok(with_line_endings_of(&text, &document))
    }

    /// The file after these edits, with its comments, layout and line endings kept.
    pub fn edit(bytes: &[u8], edits: &[RuleEdit]) -> Result<Vec<u8>, SettingsError> {
        let mut rules = Self::read(bytes)?.rules;
        let unedited = rules.clone();
        let text = text::decode(bytes)?;
        let mut document = document(&text)?;
        document.entry("version").or_insert(value(VERSION));
        let tables = document.entry("ignore").or_insert(ArrayOfTables::new().into());
        let tables = tables.as_array_of_tables_mut().ok_or(SettingsError::InlineRules)?;
        for edit in edits {
            let (RuleEdit::Add(rule) | RuleEdit::Remove(rule)) = edit;
            let twin = rules.iter().position(|old| old.address == rule.address && old.path == rule.path);
            if matches!(edit, RuleEdit::Add(_)) && twin.is_some_and(|at| rules[at] == *rule) {
                continue;
            }
            if let Some(at) = twin {
                rules.remove(at);
                tables.remove(at);
            }
            if let RuleEdit::Add(rule) = edit {
                rules.push(rule.clone());
                tables.push(table(rule));
            }
        }
        if rules == unedited {
            return Ok(bytes.to_vec());
        }
        Ok(with_line_endings_of(&text, &document))
    }
}

fn with_line_endings_of(original: &str, document: &DocumentMut) -> Vec<u8> {
    let edited = document.to_string();
    if original.contains("\r\n") { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited }.into_bytes()
}

fn document(text: &str) -> Result<DocumentMut, SettingsError> {
    let document: DocumentMut =
        text.parse().map_err(|error: toml_edit::TomlError| malformed(text, error.span(), error.message()))?;
    match document.get("version").and_then(Item::as_integer) {
        Some(newer) if newer > VERSION => Err(SettingsError::Newer(newer)),
        _ => Ok(document),
    }
}

fn malformed(text: &str, span: Option<std::ops::Range<usize>>, message: &str) -> SettingsError {
    let before = span.and_then(|span| text.get(..span.start)).unwrap_or_default();
    SettingsError::Malformed { line: before.matches('\n').count() + 1, message: message.trim().to_owned() }
}

fn alias((name, prefix): (String, String)) -> Result<(Tenant, String), SettingsError> {
    let (provider, alias) =
        name.split_once('.').map_or((name.as_str(), None), |(provider, alias)| (provider, Some(alias.to_owned())));
    let is_prefix = prefix.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    match Service::of_provider(provider).filter(|_| is_prefix) {
        Some(service) => Ok((Tenant { service, alias }, prefix)),
        None => Err(SettingsError::BadAlias(name)),
    }
}

fn table(rule: &IgnoreRule) -> Table {
    let mut table = Table::new();
    table["address"] = one_line(&rule.address);
    table["path"] = value(rule.path.to_string());
    if let Some(reason) = &rule.reason {
        table["reason"] = one_line(reason);
    }
    if let Some(until) = rule.until {
        table["until"] = value(until.to_string());
    }
    table
}

/// A key is always written on one line. In a string of several, the line ends would change with the file's.
fn one_line(text: &str) -> Item {
    let escaped = text.contains('\n').then(|| Key::new(text).display_repr().parse().ok()).flatten();
    escaped.unwrap_or_else(|| value(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workspace_s_variable_files_are_replaced_and_the_rest_is_kept() {
        let before = "# Ours\r\nversion = 1\r\n\r\n[var_files]\r\nprod = [\"old.tfvars\"]\r\ndev = [] # none\r\n";
        let after = Settings::with_variable_files(before.as_bytes(), "prod", &["env/prod.tfvars".into()]).unwrap();
        assert_eq!(String::from_utf8(after).unwrap(), before.replace("old.tfvars", "env/prod.tfvars"));
        let fresh = Settings::read(&Settings::with_variable_files(b"", "eu.prod", &[]).unwrap()).unwrap();
        assert_eq!(fresh.variable_files, [("eu.prod".to_owned(), Vec::new())].into());
    }
}
