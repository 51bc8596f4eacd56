//! A finding in a few words: what kind of thing, its name, and what happened to it.

use std::collections::BTreeMap;

use crate::catalog;
use crate::diff::Effect;
use crate::inspect::{Finding, Status};
use crate::state::pulumi::Urn;
use crate::value::{Path, Value, is_empty, scalar_text};

/// No row is wider, and a value can be megabytes.
const MAX_VALUE_LENGTH: usize = 300;
/// The start that two values share is cut from this length on, so that their difference stays in view.
const LONG_SHARED_START: usize = 16;

/// One changed value. A side is `None` where the element is absent from it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Happening {
    pub attribute: String,
    pub old: Option<String>,
    pub new: Option<String>,
    /// How many other values changed.
    pub more: usize,
}

/// `network zone` for `okta_network_zone`, in either state format. An unknown type keeps its name.
pub fn kind_of(type_name: &str) -> String {
    match catalog::find(type_name).and_then(|found| found.provider_name().split_once('_')) {
        Some((_, kind)) => kind.replace('_', " "),
        None => type_name.to_owned(),
    }
}

/// `30 groups`, `3 password policies`.
pub fn several(count: usize, kind: &str) -> String {
    match kind.strip_suffix('y') {
        _ if count == 1 || kind.ends_with('s') => format!("{count} {kind}"),
        Some(stem) if !stem.ends_with(['a', 'e']) => format!("{count} {stem}ies"),
        _ => format!("{count} {kind}s"),
    }
}

/// The name by which people know the object, or else its address without the type.
pub fn name_of(finding: &Finding) -> String {
    let name = match (finding.child_name.as_ref().or(finding.label.as_ref()), finding.address()) {
        (Some(name), _) => name.clone(),
        (None, Some(address)) => match Urn::parse(address) {
            Ok(urn) => urn.name.to_string(),
            Err(_) => address.replacen(&format!("{}.", finding.type_name), "", 1),
        },
        (None, None) => finding.import_id.clone().or(finding.id.clone()).unwrap_or_default(),
    };
    match finding.tenant.as_ref().and_then(|tenant| tenant.alias.as_ref()) {
        Some(alias) => format!("{name} (in {alias})"),
        None => name,
    }
}

impl Happening {
    /// The drift that matters most: what guards access, and else the first.
    pub fn of(finding: &Finding) -> Option<Self> {
        let drift = || finding.changes.iter().filter(|change| change.is_drift());
        // What was let in says more than what was taken out.
        let guarding = drift().filter(|it| finding.is_security_change(it)).min_by_key(|it| it.effect == Effect::Remove);
        let change = guarding.or(drift().next()).filter(|_| finding.status == Status::Drifted)?;
        let mut happening = Self::between(&change.path, [&change.left, &change.right], &finding.names);
        match change.effect {
            Effect::Add => happening.old = None,
            Effect::Remove => happening.new = None,
            _ => {}
        }
        Some(Self { more: drift().count() - 1, ..happening })
    }

    /// IDs that have a name in `names` are shown by it.
    pub fn between(path: &Path, values: [&Value; 2], names: &BTreeMap<String, String>) -> Self {
        let [mut old, mut new] = values.map(|value| brief(value, names));
        let shared = old.char_indices().zip(new.chars()).take_while(|((_, one), other)| one == other);
        let last_break = shared.filter(|((_, it), _)| matches!(it, ' ' | '/' | ',')).map(|((at, _), _)| at).last();
        if let Some(at) = last_break.filter(|at| *at >= LONG_SHARED_START) {
            for text in [&mut old, &mut new] {
                text.replace_range(..at, "…");
            }
        }
        let [old, new] = [old, new].map(|text| Some(text.chars().take(MAX_VALUE_LENGTH).collect()));
        Self { attribute: attribute_of(path), old, new, more: 0 }
    }
}

/// The path without its positions, and without its middle if it is deep.
pub(super) fn attribute_of(path: &Path) -> String {
    let names = path.steps().iter().filter_map(|step| match step {
        crate::value::Step::Name(name) => Some(name.as_str()),
        crate::value::Step::Index(_) => None,
    });
    match names.collect::<Vec<_>>()[..] {
        [first, _, .., last] => format!("{first}…{last}"),
        ref few => few.join("."),
    }
}

fn brief(value: &Value, names: &BTreeMap<String, String>) -> String {
    let parts: Vec<String> = match value {
        _ if is_empty(value) => return "(none)".to_owned(),
        Value::Array(items) => items.iter().take(MAX_VALUE_LENGTH).map(|item| brief(item, names)).collect(),
        Value::Object(members) => {
            // A block is best known by the object that it names.
            let named = members.values().find_map(|member| names.get(member.as_str()?));
            let stated = members.values().filter(|member| !is_empty(member));
            named.map_or_else(|| stated.map(|member| brief(member, names)).collect(), |name| vec![name.clone()])
        }
        scalar => {
            let text = scalar_text(scalar).unwrap_or_default();
            return names.get(text).map_or(text, String::as_str).to_owned();
        }
    };
    parts.join(", ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn between(path: &str, old: Value, new: Value) -> [String; 3] {
        let names = BTreeMap::from([("00g1".to_owned(), "Contractors".to_owned())]);
        let happening = Happening::between(&path.parse().unwrap(), [&old, &new], &names);
        [happening.attribute, happening.old.unwrap(), happening.new.unwrap()]
    }

    #[test]
    fn values_are_told_briefly_by_name_and_from_where_they_differ() {
        assert_eq!(between("mfa_required", json!(true), json!(false)), ["mfa_required", "true", "false"]);
        assert_eq!(
            between("group[2]", json!(null), json!({"id": "00g1", "priority": 3}))[1..],
            ["(none)", "Contractors"]
        );
        let uri = |end: &str| json!(format!("https://営業.example.com/sign-in/{end}"));
        assert_eq!(between("a.b[0].c.uri", uri("here"), uri("there")), ["a…uri", "…/here", "…/there"]);
    }

    #[test]
    fn a_kind_is_the_same_in_both_formats_and_has_a_plural() {
        assert_eq!([kind_of("okta_network_zone"), kind_of("okta:network/zone:Zone")], ["network zone"; 2]);
        assert_eq!(kind_of("aws_vpc"), "aws_vpc");
        let plurals = ["group", "sign on policy", "signing key", "group memberships"].map(|kind| several(3, kind));
        assert_eq!(plurals, ["3 groups", "3 sign on policies", "3 signing keys", "3 group memberships"]);
    }
}
