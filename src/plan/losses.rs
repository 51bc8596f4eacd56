//! What an update in place takes away: members, a secret, or the ID of a nested object.

use indexmap::IndexMap;

use super::questions::{member_id, parent};
use super::readings::MAX_NAMED;
use super::{
    Action, Difference, DifferenceKind, Fix, Gap, Origin, Remedy, RemedyKind, ResourceChange, Warning, WarningKind,
    unknown,
};
use crate::catalog::{Attribute, DangerEffect};
use crate::value::text::{counted, listed};
use crate::value::{Path, Step, Value, is_empty, is_secret_name};

/// The members that one list loses.
pub(super) struct Loss {
    pub list: Path,
    pub attribute: &'static Attribute,
    pub ids: Vec<String>,
    /// The types that the IDs name.
    pub targets: &'static [String],
}

pub(super) fn lost_members(change: &ResourceChange, differences: &[Difference]) -> Vec<Loss> {
    let (Some(known), Action::Update) = (change.resource_type, change.action) else { return Vec::new() };
    let is_gone_already = |it: &Difference| matches!(it.origin, Origin::Misread | Origin::Gap(Gap::Live));
    let mut losses: IndexMap<Path, Loss> = IndexMap::new();
    for removal in differences.iter().filter(|it| it.drops_element() && it.kind != DifferenceKind::Noise) {
        let list = parent(&removal.path);
        let Some(attribute) = known.attributes.at(&list) else { continue };
        let is_membership = attribute.on_removal.is_some() || known.is_aggregate() && list.steps().len() == 1;
        if !is_membership || is_gone_already(removal) {
            continue;
        }
        let key = attribute.key.first().and_then(|key| attribute.element()?.fields()?.at(key));
        let loss =
            || Loss { list: list.clone(), attribute, ids: Vec::new(), targets: &key.unwrap_or(attribute).refers_to };
        let id = member_id(Some(attribute), &removal.live).unwrap_or_else(|| removal.path.to_string());
        losses.entry(list.clone()).or_insert_with(loss).ids.push(id);
    }
    losses.into_values().collect()
}

impl Loss {
    pub fn warning(&self, name_of: impl Fn(&str) -> Option<String>) -> Warning {
        let named = |id: &String| name_of(id).map_or_else(|| id.clone(), |name| format!("{name} ({id})"));
        let mut names: Vec<String> = self.ids.iter().take(MAX_NAMED).map(named).collect();
        names.extend(
            self.ids.len().checked_sub(MAX_NAMED).filter(|rest| *rest > 0).map(|rest| format!("and {rest} more")),
        );
        let (count, names) = (counted(self.ids.len(), "member"), names.join(", "));
        let effect = self.attribute.on_removal.as_deref().unwrap_or_default();
        let message = format!("The update takes {count} out of `{}`: {names}. {effect}", self.list);
        Warning { kind: WarningKind::RemovesMembers, message: message.trim_end().to_owned() }
    }

    /// How the members can stay without being listed here.
    pub fn ways_round(&self, change: &ResourceChange) -> Vec<Remedy> {
        let (list, attribute, mut remedies) = (&self.list, self.attribute, Vec::new());
        let by_hand = |text| Remedy::new(RemedyKind::ConfigurationChange, text, None);
        if attribute.is_subset_in(&change.after)
            || change.catalog_attributes().is_some_and(|all| all.is_unrefreshed(list))
        {
            let switch = attribute.full_if.iter().filter(|name| change.before[name] != change.after[name]);
            let also: String = switch.clone().map(|name| format!(", and turn `{name}` off there")).collect();
            let text = format!(
                "To let them stay, drop them from `{list}` in the state only{also}. No apply then touches them."
            );
            let paths = switch.map(Path::name).chain([list.clone()]).collect();
            remedies.push(Remedy::new(RemedyKind::StateRepair, text, Some(Fix::Trim { paths })));
        } else if let Some(switch) = &attribute.full_if {
            remedies.push(by_hand(format!(
                "To let them stay, turn `{switch}` off and explain the next plan, which will offer to drop them from the state only."
            )));
        } else if let Some(single) =
            attribute.covers.as_ref().or(change.resource_type.and_then(|it| it.covers.as_ref()))
        {
            remedies.push(by_hand(format!(
                "This resource owns the whole of `{list}`. To leave other members alone, manage yours with one `{single}` each: \
                 import those, and stop managing the list without destroying it."
            )));
        }
        remedies
    }
}

/// The results of an update that had a value, and that the provider no longer promises to keep.
pub(super) fn uncertain_results<'c>(change: &'c ResourceChange, differences: &[Difference]) -> Vec<(&'c Path, Value)> {
    if change.action != Action::Update || change.unknown.is_empty() {
        return Vec::new();
    }
    let inputs: std::collections::HashSet<&Path> =
        differences.iter().filter(|it| it.origin == Origin::Unknown).map(|it| &it.path).collect();
    let kept = unknown::filled_from(change, &change.before);
    let results = change.unknown.iter().filter(|path| !inputs.contains(path));
    results.filter_map(|path| Some((path, path.get(&kept).filter(|old| !is_empty(old))?.into_owned()))).collect()
}

/// Whether a result is the ID of an object inside the resource.
pub(super) fn is_nested_id(path: &Path) -> bool {
    matches!(path.steps(), [_, .., Step::Name(name)] if name == "id")
}

pub(super) fn new_ids(results: &[(&Path, Value)]) -> Option<Warning> {
    let paths = listed(results.iter().filter(|(path, _)| is_nested_id(path)).map(|(path, _)| format!("`{path}`")));
    let message = format!(
        "The update does not keep {paths}. If the service makes that object anew, whatever is linked to the old ID loses the link."
    );
    (!paths.is_empty()).then_some(Warning { kind: WarningKind::NewId, message })
}

pub(super) fn new_secrets(
    change: &ResourceChange,
    differences: &[Difference],
    results: &[(&Path, Value)],
) -> Vec<Warning> {
    let attribute = |path: &Path| change.catalog_attributes().and_then(|all| all.at(path));
    let rotates = |path: &Path| attribute(path).is_some_and(|it| it.rotates);
    // Ciphertext is computed again on every update, whether or not the secret in it changes.
    let is_credential = |path: &Path| match (attribute(path), path.steps().last()) {
        (_, Some(Step::Name(name))) if name.starts_with("encrypted") => false,
        (Some(attribute), _) => attribute.is_secret() && attribute.noise.is_none(),
        (None, Some(Step::Name(name))) => is_secret_name(name),
        (None, _) => false,
    };
    let issues_credentials = change.resource_type.is_some_and(|known| {
        known.dangers_of(&change.before).any(|danger| danger.effect == DangerEffect::NewCredentials)
    });
    let is_overwritten = |it: &&Difference| {
        let is_real = matches!(it.kind, DifferenceKind::Change | DifferenceKind::Revert);
        issues_credentials && is_real && !is_empty(&it.live) && !is_empty(&it.planned) && is_credential(&it.path)
    };
    let overwritten = differences.iter().filter(|_| change.action == Action::Update).filter(is_overwritten);
    let computed = results.iter().filter(|(path, old)| old.is_string() && is_credential(path)).map(|(path, _)| *path);
    let (rotated, doubtful): (Vec<&Path>, Vec<&Path>) = computed.partition(|path| rotates(path));
    let certain = rotated.into_iter().chain(overwritten.map(|it| &it.path)).collect();
    let warning = |(paths, verb): (Vec<&Path>, &str)| {
        let paths = listed(paths.iter().map(|path| format!("`{path}`")));
        let message = format!("The update {verb} {paths}. Clients that hold the old secret then stop working.");
        (!paths.is_empty()).then_some(Warning { kind: WarningKind::NewCredentials, message })
    };
    [(certain, "rotates the secret in"), (doubtful, "may issue a new")].into_iter().filter_map(warning).collect()
}
