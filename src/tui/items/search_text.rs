//! What the filter searches in an item, in lower case and one text to a line.

use std::collections::BTreeMap;

use crate::catalog;
use crate::inspect::{CodeFinding, CodeKind, Finding};
use crate::plan::Explained;
use crate::value::{self, Path, Value};

/// Only this much of a changed value is searched.
const MAX_VALUE_LENGTH: usize = 4000;

#[derive(Clone, Default)]
pub struct SearchText<Text = String> {
    /// The address and the names, with any opaque ID in them left out.
    pub names: Text,
    /// Its own IDs, and the names that had one in them.
    pub ids: Text,
    /// The paths that changed.
    pub attributes: Text,
    /// Their old and new values, and the names of the IDs in those.
    pub values: Text,
}

impl SearchText {
    pub fn of(finding: &Finding) -> Self {
        let address = finding.address().map_or(finding.type_name.as_str(), |address| address.as_str());
        let named = [&finding.label, &finding.child_name].into_iter().flatten().map(String::as_str);
        let ids = [&finding.id, &finding.import_id].into_iter().flatten();
        let mut ids: Vec<&str> = ids.chain(finding.candidates.iter().map(|it| &it.id)).map(String::as_str).collect();
        let mut names = Vec::new();
        for name in [address].into_iter().chain(named) {
            let mut plain = name.to_owned();
            for id in finding.tenant.iter().flat_map(|tenant| catalog::words(name).filter(|it| is_opaque(tenant, it))) {
                plain = plain.replace(id, "");
            }
            if plain.len() < name.len() {
                ids.push(name);
            }
            names.push(plain);
        }
        Self { names: names.join("\n").to_lowercase(), ids: ids.join("\n").to_lowercase(), ..Self::default() }
    }

    pub fn set_changes(&mut self, finding: &Finding, code: &[CodeFinding], planned: Option<&Explained>) {
        (self.attributes, self.values) = Default::default();
        for change in finding.changes.iter().filter(|change| change.is_drift()) {
            self.add(&change.path, [&change.left, &change.right], &finding.names);
        }
        for finding in code {
            if let CodeKind::Differs { path, code, live, .. } = &finding.kind {
                self.add(path, [code, live], &BTreeMap::new());
            }
        }
        for difference in planned.iter().flat_map(|planned| &planned.differences) {
            self.add(&difference.path, [&difference.state, &difference.planned], &BTreeMap::new());
        }
    }

    fn add(&mut self, path: &Path, values: [&Value; 2], names: &BTreeMap<String, String>) {
        self.attributes += &format!("{path}\n").to_lowercase();
        for value in values.into_iter().filter(|value| !value.is_null()) {
            let text: String = value::display(value).chars().take(MAX_VALUE_LENGTH).collect();
            for text in catalog::words(&text).filter_map(|word| names.get(word)).chain([&text]) {
                self.values += &format!("{text}\n").to_lowercase();
            }
        }
    }
}

/// Where people choose the IDs, as in PingFederate, they are names.
fn is_opaque(tenant: &crate::tenant::Tenant, word: &str) -> bool {
    !matches!(tenant.service.info().id_form, crate::tenant::IdForm::Free)
        && catalog::looks_like_id(tenant.service, word)
}
