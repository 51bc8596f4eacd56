//! Pairs the entries of two versions of a state, and finds what differs without asking a tenant.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::json;

use super::{Difference, Judgement, Presence, Subject, ValueDifference};
use crate::catalog;
use crate::diff::{self, Change, Sides};
use crate::inspect::{Inventory, mask_for};
use crate::state::{Address, Output, Resource, State};
use crate::value::{Mask, Masked, Path, Secrets, Value, is_sealed};

/// Another version of an open state.
pub struct OtherState {
    /// What the operator called it.
    pub name: String,
    pub state: Arc<State>,
    /// It was made from the output of `show -json`, which has the values and not the entries.
    pub is_shown: bool,
    pub(super) inventory: Inventory,
}

#[derive(Clone, Copy)]
pub struct Versions<'v> {
    pub here: &'v State,
    pub other: &'v OtherState,
}

/// One address in both versions, or in just one. Deposed objects pair by their ID.
#[derive(Clone, Copy)]
pub enum Pair<'v> {
    OnlyHere(&'v Resource),
    OnlyOther(&'v Resource),
    Both { here: &'v Resource, other: &'v Resource },
}

impl OtherState {
    /// This parses every resource.
    pub fn new(name: String, state: State, is_shown: bool) -> Self {
        let state = Arc::new(state);
        Self { name, inventory: Inventory::new(vec![Arc::clone(&state)]), state, is_shown }
    }
}

impl<'v> Pair<'v> {
    pub fn here(self) -> Option<&'v Resource> {
        if let Self::OnlyHere(here) | Self::Both { here, .. } = self { Some(here) } else { None }
    }

    pub fn other(self) -> Option<&'v Resource> {
        if let Self::OnlyOther(other) | Self::Both { other, .. } = self { Some(other) } else { None }
    }

    /// The entry here, or else the other one.
    pub fn either(self) -> &'v Resource {
        let (Self::OnlyHere(either) | Self::OnlyOther(either) | Self::Both { here: either, .. }) = self;
        either
    }

    fn side(self) -> Presence {
        match self {
            Self::OnlyHere(_) => Presence::OnlyHere,
            Self::OnlyOther(_) => Presence::OnlyOther,
            Self::Both { .. } => Presence::Differs,
        }
    }

    /// What to show of it, under the secrets of both entries.
    pub fn describe(self, judgement: Judgement, is_restorable: bool, secrets: &Secrets) -> Masked<Difference> {
        let resource = self.either();
        let Judgement { verdict, changes, unchecked, remark, .. } = judgement;
        let mut difference = Difference {
            address: Some(resource.address.clone()),
            id: resource.id().map(str::to_owned),
            name: catalog::type_of(resource).ok().and_then(|known| known.label(resource.attributes())),
            is_deposed: resource.deposed.is_some(),
            verdict,
            is_restorable,
            changes,
            unchecked,
            remark,
            ..Difference::new(&resource.type_name, self.side())
        };
        let sides: Vec<&Value> = self.here().into_iter().chain(self.other()).map(Resource::attributes).collect();
        if let Self::Both { other, .. } = self {
            difference = mask_for(secrets, &other.type_name, Some(other), &sides).apply(difference).into_inner();
        }
        mask_for(secrets, &resource.type_name, Some(resource), &sides).apply(difference)
    }
}

impl<'v> Versions<'v> {
    /// In the other version's order, followed by what only this one has.
    pub fn pairs(self) -> Vec<Pair<'v>> {
        let key = |it: &'v Resource| (&it.address, it.deposed.as_ref().map(|key| it.id().unwrap_or(key)));
        let mut unpaired: HashMap<_, &Resource> = self.here.objects().iter().map(|it| (key(it), it)).collect();
        let pair =
            |other| unpaired.remove(&key(other)).map_or(Pair::OnlyOther(other), |here| Pair::Both { here, other });
        let mut pairs: Vec<Pair> = self.other.state.objects().iter().map(pair).collect();
        pairs.extend(self.here.objects().iter().filter(|it| unpaired.contains_key(&key(it))).map(Pair::OnlyHere));
        pairs
    }

    /// The differences that matter, and the paths at which nobody can tell. Nothing is masked.
    pub fn differences(self, here: &Resource, other: &Resource) -> (Vec<ValueDifference>, Vec<Path>) {
        let (mut changes, mut unchecked) = (Vec::new(), Vec::new());
        if !here.has_same_text(other) {
            let known = catalog::type_of(here).ok().filter(|_| !other.flat).map(|known| &known.attributes);
            let found = diff::compare(Sides::STATE_OTHER, known, here.attributes(), other.attributes());
            changes.extend(found.changes.into_iter().filter(Change::is_drift).map(ValueDifference::from));
            for path in found.unchecked {
                let value = |side: &Resource| path.get(side.attributes()).unwrap_or_default().into_owned();
                let (here, other) = (value(here), value(other));
                // Equal ciphertexts prove that secrets are equal, and unequal ones prove nothing.
                let is_clear = |value: &Value| value.is_null() || is_sealed(value) && value.get("plaintext").is_some();
                if here != other && (is_clear(&here) && is_clear(&other) || here.is_null() || other.is_null()) {
                    changes.push(ValueDifference { subject: Subject::Attribute(path), here, other, verdict: None });
                } else if here != other {
                    unchecked.push(path);
                }
            }
        }
        let facts = |state: &State, it: &Resource| {
            [
                ("tainted", json!(it.tainted)),
                ("protected", json!(state.is_protected(it))),
                ("schema version", json!(it.schema_version)),
                ("provider", json!(it.provider.reference)),
            ]
        };
        for ((fact, here), (_, other)) in facts(self.here, here).into_iter().zip(facts(&self.other.state, other)) {
            if here != other {
                changes.push(ValueDifference { subject: Subject::Entry(fact), here, other, verdict: None });
            }
        }
        (changes, unchecked)
    }

    /// A stack's outputs are compared as its root's attributes.
    pub fn outputs(self, secrets: &Secrets) -> Vec<Masked<Difference>> {
        let by_name = |state: &'v State| -> HashMap<&str, &Output> {
            state.outputs().iter().filter(|_| state.stack().is_none()).map(|it| (it.name.as_str(), it)).collect()
        };
        let (here, other) = (by_name(self.here), by_name(&self.other.state));
        let mut names: IndexSet<&str> = here.keys().chain(other.keys()).copied().collect();
        names.sort();
        let describe = |name: &str| {
            let outputs = [here.get(name), other.get(name)];
            let [here, other] = outputs.map(|output| json!({name: output.map(|output| &output.value)}));
            let (side, changes) = match outputs {
                [Some(_), Some(_)] => {
                    (Presence::Differs, diff::compare(Sides::STATE_OTHER, None, &here, &other).changes)
                }
                [Some(_), None] => (Presence::OnlyHere, Vec::new()),
                [None, _] => (Presence::OnlyOther, Vec::new()),
            };
            let changes: Vec<_> = changes.into_iter().filter(Change::is_drift).map(ValueDifference::from).collect();
            let is_sensitive = outputs.iter().flatten().any(|output| output.sensitive);
            let mask = Mask::new(secrets, Vec::from_iter(is_sensitive.then(|| Path::name(name))), &[&here, &other]);
            let address = Some(Address::from(format!("output.{name}")));
            (side != Presence::Differs || !changes.is_empty())
                .then(|| mask.apply(Difference { address, changes, ..Difference::new("output", side) }))
        };
        names.into_iter().filter_map(describe).collect()
    }
}
