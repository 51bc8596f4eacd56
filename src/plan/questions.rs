//! The questions that a difference must pass before it counts as something new that the code asks for.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use super::change::overlap;
use super::delta::Disagreement;
use super::lookups::Lookups;
use super::presence::is_in_code;
use super::readings::Reading;
use super::{Action, Difference, DifferenceKind, Gap, Knowledge, Origin, Plan, ResourceChange};
use crate::catalog::{Attribute, Kind, Unread};
use crate::value::{Path, Step, Value, is_empty, scalar_text};

/// Asks about the differences of one change. They are not masked.
pub(super) struct Questions<'q> {
    plan: &'q Plan,
    knowledge: Knowledge<'q>,
    lookups: &'q Lookups<'q>,
    change: &'q ResourceChange,
    /// The tenant's object, and how the plan differs from each of its projections.
    live: Option<(&'q Reading, [Disagreement; 2])>,
    against_state: OnceCell<Option<Disagreement>>,
    /// By path with every index 0, since the answer is the same for all the elements of a list.
    presence: RefCell<HashMap<Path, Option<bool>>>,
}

impl<'q> Questions<'q> {
    pub fn new(plan: &'q Plan, knowledge: Knowledge<'q>, lookups: &'q Lookups<'q>, change: &'q ResourceChange) -> Self {
        let reading = knowledge.readings.and_then(|all| all.objects.get(&change.address)?.as_ref().ok());
        let live = reading.map(|it| (it, [&it.as_planned, &it.as_stored].map(|side| Disagreement::new(change, side))));
        Self { plan, knowledge, lookups, change, live, against_state: OnceCell::new(), presence: RefCell::default() }
    }

    /// `masked` gives the difference as the memory holds it.
    pub fn origin(&self, difference: &Difference, masked: impl Fn() -> Difference) -> Origin {
        let recurring = || self.first_seen(difference, &masked).map(|since| Origin::Recurring { since });
        match difference.kind {
            DifferenceKind::Unknown => Origin::Unknown,
            DifferenceKind::Noise if self.is_new_default(difference) => Origin::Gap(Gap::Default),
            DifferenceKind::Noise => Origin::Noise,
            DifferenceKind::Revert if self.is_live(difference) == Some(true) => Origin::Misread,
            DifferenceKind::Revert => recurring().unwrap_or(Origin::Drift),
            DifferenceKind::Change => self
                .gap(difference)
                .map(Origin::Gap)
                .or_else(|| (self.is_live(difference) == Some(true)).then_some(Origin::Misread))
                .or_else(|| self.lookups.behind(self.change, difference).cloned().map(Box::new).map(Origin::Lookup))
                .or_else(|| self.is_unconfigured(difference).then_some(Origin::Unconfigured))
                .or_else(recurring)
                .unwrap_or(Origin::Code),
        }
    }

    fn gap(&self, difference: &Difference) -> Option<Gap> {
        let (is_blank, is_live) = (self.is_blank(difference), self.is_live(difference));
        if is_blank && self.is_locator(difference) {
            return Some(Gap::Locator);
        }
        if is_live == Some(true) {
            // A provider that follows only the members that it has stored will never pick up the others.
            let is_untracked = |it: &Attribute| is_empty(&difference.live) && it.is_subset_in(&self.change.before);
            let is_behind =
                !self.plan.is_refreshed || self.is_missed(difference) || self.is_within(difference, is_untracked);
            return (is_blank || is_behind).then_some(Gap::Live);
        }
        if !is_blank {
            return None;
        }
        if self.is_new_default(difference) {
            return Some(Gap::Default);
        }
        (is_live.is_none() && self.is_never_read(difference)).then_some(Gap::Unrevealed)
    }

    /// Whether the state holds nothing there. For a member of a collection, the whole collection must be empty.
    fn is_blank(&self, difference: &Difference) -> bool {
        if !is_empty(&difference.state) || !is_empty(&difference.live) {
            return false;
        }
        let holder = parent(&difference.path);
        let is_collection = |it: &Attribute| matches!(it.kind, Kind::Map | Kind::Json);
        let is_member = matches!(difference.path.steps().last(), Some(Step::Index(_)))
            || self.attribute(&holder).is_some_and(is_collection)
            || holder.get(&self.change.before).is_some_and(|it| it.is_string());
        let has_siblings = || holder.get(&self.change.before).is_some_and(|it| !is_empty(&it) && *it != "{}");
        !(is_member && has_siblings())
    }

    /// Whether the planned value only says where the object already is.
    fn is_locator(&self, difference: &Difference) -> bool {
        let ([Step::Name(name)], Some(text)) = (difference.path.steps(), difference.planned.as_str()) else {
            return false;
        };
        let Some(known) = self.change.resource_type else {
            let id = self.change.before["id"].as_str().unwrap_or_default();
            return difference.forces_replacement && id.split(['/', ':', ',', '|']).any(|part| part == text);
        };
        let Some(own) = known.locating.iter().find(|own| known.spellings(own).any(|it| it == name)) else {
            return false;
        };
        known.locate(&self.change.before).ok().is_none_or(|locator| locator.get(own) == Some(text))
    }

    /// A default against a stored null, as after an import or an upgrade that added the attribute.
    fn is_new_default(&self, difference: &Difference) -> bool {
        let Difference { path, state, live, planned, .. } = difference;
        if !state.is_null() || !live.is_null() || scalar_text(planned).is_none_or(str::is_empty) {
            return false;
        }
        let is_field = matches!(path.steps().last(), Some(Step::Name(_))) && self.is_blank(difference);
        let is_left_out = self.is_in_code(path) == Some(false);
        let is_default = is_left_out || self.attribute(path).is_some_and(|it| it.default.as_ref() == Some(planned));
        // If the tenant has another value, an update really changes it. A replacement that nobody asked for is still
        // better avoided.
        let is_real = self.is_live(difference) == Some(false) && !(is_left_out && difference.forces_replacement);
        is_field && is_default && !is_real
    }

    /// Whether no read would have given the state this value, even if the object has always had it.
    fn is_never_read(&self, difference: &Difference) -> bool {
        let (change, path) = (self.change, &difference.path);
        let schema = self.knowledge.schemas.and_then(|all| all.resource(&change.provider, &change.type_name));
        let is_required = schema.and_then(|it| it.block.field(path.attribute())).is_some_and(|it| it.is_required)
            || self.attribute(path).is_some_and(|it| it.required);
        let is_unread = |attribute: &Attribute| match attribute.unread {
            // A switch that has no default is null until somebody first sets it.
            Some(Unread::Config) => attribute.default.is_some() || difference.forces_replacement,
            unread => unread.is_some(),
        };
        let is_withheld = self.live.as_ref().is_some_and(|(reading, _)| {
            reading.unrevealed.iter().any(|above| path.starts_with(above))
                && !self.is_within(difference, |it| it.unread.is_some())
        });
        is_required && path.steps().len() == 1 && difference.live.is_null()
            || is_withheld
            || difference.forces_replacement && self.is_missed(difference)
            || self.is_within(difference, is_unread)
            || change.is_import && change.action == Action::Replace && difference.forces_replacement
    }

    /// Whether the provider's refresh would miss the planned value, if the tenant had it.
    fn is_missed(&self, difference: &Difference) -> bool {
        self.change.catalog_attributes().is_some_and(|all| all.refresh_misses(&difference.path, &self.change.after))
    }

    /// Whether the tenant has the planned value, by statemend's own read. `None` if that is not known.
    fn is_live(&self, difference: &Difference) -> Option<bool> {
        let (reading, [as_planned, as_stored]) = self.live.as_ref()?;
        if reading.unrevealed.iter().any(|path| overlap(path, &difference.path)) {
            return None;
        }
        // A projection may leave out what its side does not declare, which would make a removal look done.
        Some(!as_planned.covers(difference) && (is_empty(&difference.live) || !as_stored.covers(difference)))
    }

    fn is_unconfigured(&self, difference: &Difference) -> bool {
        let is_cleared = difference.planned.is_null() && matches!(difference.path.steps().last(), Some(Step::Name(_)));
        is_cleared || self.is_in_code(&difference.path) == Some(false)
    }

    fn first_seen(&self, difference: &Difference, masked: impl Fn() -> Difference) -> Option<u64> {
        let recollection = self.knowledge.recollection.filter(|it| !it.is_empty())?;
        let since = recollection.first_seen(&self.change.address, &masked())?;
        let against_state = self.against_state.get_or_init(|| {
            Some(Disagreement::new(self.change, self.knowledge.state?.get(&self.change.address)?.attributes()))
        });
        // If the state has the planned value and the plan knows nothing of that, this is just the old plan again.
        (difference.kind == DifferenceKind::Revert || against_state.as_ref()?.covers(difference)).then_some(since)
    }

    fn is_in_code(&self, path: &Path) -> Option<bool> {
        let first = |step: &Step| if let Step::Index(_) = step { Step::Index(0) } else { step.clone() };
        let ask = |path: &Path| is_in_code(self.plan, self.knowledge.evaluation, self.change, path);
        *self.presence.borrow_mut().entry(path.steps().iter().map(first).collect()).or_insert_with_key(ask)
    }

    fn attribute(&self, path: &Path) -> Option<&'static Attribute> {
        self.change.catalog_attributes()?.at(path)
    }

    /// Whether the attribute that differs, or one around it, passes a test.
    fn is_within(&self, difference: &Difference, test: impl Fn(&Attribute) -> bool) -> bool {
        self.change.catalog_attributes().is_some_and(|all| all.along(&difference.path).any(test))
    }
}

pub(super) fn parent(path: &Path) -> Path {
    let mut parent = path.clone();
    parent.pop();
    parent
}

/// The text that tells a member of a list from the others: itself, or its key.
pub(super) fn member_id(list: Option<&Attribute>, member: &Value) -> Option<String> {
    let key = list.and_then(|list| list.key.first()).and_then(|key| key.get(member));
    let named = || ["id", "name"].into_iter().find_map(|name| member.get(name));
    scalar_text(key.as_deref().or_else(named).unwrap_or(member)).map(str::to_owned)
}
