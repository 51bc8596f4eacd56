//! Compares a survey of the tenant with one of a snapshot. What either side did not read is never equal, new or gone.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;

use super::pairing::{HERE, OTHER, Pairing};
use super::survey::{Survey, Surveyed};
use super::{Against, Difference, Presence, Report, Subject, Unread, ValueDifference};
use crate::catalog::{self, ResourceType};
use crate::diff::{self, Change, Sides};
use crate::hint::Notice;
use crate::inspect::{Inventory, mask_for, mentions};
use crate::tenant::{Failure, FailureKind, Tenant};
use crate::value::{MASK, Masked, Path, Secrets, Value, is_empty, rewrite_texts};

/// Why a side has nothing to say, for [`HERE`] and for [`OTHER`].
const UNREAD: [&str; 2] = ["they could not be read now", "the snapshot does not hold them"];
const REFUSED: &str = "the tenant refuses to show them: it lacks the feature, or the credentials lack the role";
const AMBIGUOUS: &str = "several objects have the same name, so they cannot be paired";
const PARTLY: &str = "some values are secret, or name an object that was not paired";
/// Stands for a reference whose target is not known on both sides.
const UNPAIRED: &str = "(not paired)";

/// Where one tenant was read, on each side.
pub struct Hosts {
    pub tenant: Tenant,
    /// `None` if it is not connected.
    pub here: Option<String>,
    pub other: String,
    /// The host, and anything else that selects a tenant there, is the same.
    pub is_same_place: bool,
}

pub struct Tenants<'t> {
    pub here: &'t Survey,
    pub other: &'t Survey,
    pub hosts: &'t [Hosts],
    /// The open states, which give objects their addresses.
    pub inventory: &'t Inventory,
    pub secrets: &'t Secrets,
}

struct Comparer<'t> {
    tenants: &'t Tenants<'t>,
    foreign: HashSet<Tenant>,
    pairing: Pairing<'t>,
    /// The label of each object of either side, by its ID.
    labels: HashMap<&'t str, String>,
    /// For each side, the IDs of the objects that are paired, or that the opposite side surely lacks.
    settled_ids: [HashSet<&'t str>; 2],
}

#[derive(Default)]
struct Unreads(IndexMap<Notice, BTreeSet<&'static str>>);

impl Unreads {
    fn add(&mut self, type_name: &'static str, why: impl Into<Notice>) {
        self.0.entry(why.into()).or_default().insert(type_name);
    }

    /// Each failure names its own path, so for each service the first of a kind speaks for the rest.
    fn add_failures(&mut self, failures: &[(&'static str, &Failure)]) {
        let mut firsts: HashMap<_, Notice> = HashMap::new();
        for (type_name, failure) in failures {
            let first = || if failure.kind == FailureKind::Forbidden { REFUSED.into() } else { failure.notice() };
            self.add(
                type_name,
                firsts
                    .entry((failure.kind, catalog::find(type_name).map(|it| it.service)))
                    .or_insert_with(first)
                    .clone(),
            );
        }
    }

    fn finish(self) -> Vec<Unread> {
        let unread =
            |(why, types): (_, BTreeSet<&str>)| Unread { subjects: types.into_iter().map(Into::into).collect(), why };
        self.0.into_iter().map(unread).collect()
    }
}

impl Survey {
    /// The types that were not wholly read, by the reason.
    pub fn unread(&self) -> Vec<Unread> {
        let mut unreads = Unreads::default();
        unreads.add_failures(&self.failures());
        unreads.finish()
    }
}

impl Tenants<'_> {
    /// `is_wanted` gets an object's type, name and address. The titles and the warnings are left to the caller.
    pub fn compare(&self, is_wanted: impl Fn(&str) -> bool) -> Report {
        let foreign: HashSet<Tenant> =
            self.hosts.iter().filter(|it| self.is_foreign(it)).map(|it| it.tenant.clone()).collect();
        let comparer = Comparer::new(self, foreign);
        let (mut unreads, mut found, mut same) = (Unreads::default(), Vec::new(), 0);
        let [mut failed_here, mut failed_other] = [self.here, self.other].map(Survey::failures);
        let lacked: HashSet<&str> = failed_other.iter().map(|(type_name, _)| *type_name).collect();
        let is_incomplete = !self.here.is_read() || failed_here.iter().any(|(name, _)| !lacked.contains(name));
        [&mut failed_here, &mut failed_other].into_iter().for_each(|all| all.retain(|(name, _)| is_wanted(name)));
        unreads.add_failures(&failed_here);
        failed_other.iter().for_each(|(type_name, _)| unreads.add(type_name, UNREAD[OTHER]));

        for side in [HERE, OTHER] {
            for (at, object) in comparer.pairing.sides[side].iter().enumerate() {
                let partner = comparer.pairing.partners[side][at].map(|at| &comparer.pairing.sides[1 - side][at]);
                if side == OTHER && partner.is_some() {
                    continue;
                }
                let described = comparer.describe(side, object, Presence::Differs);
                let address = described.address.as_deref();
                if ![Some(&*described.type_name), described.name.as_deref(), address]
                    .into_iter()
                    .flatten()
                    .any(&is_wanted)
                {
                    continue;
                }
                let type_name = object.resource_type.name.as_str();
                let difference = match partner {
                    Some(partner) if object.failure.is_some() || partner.failure.is_some() => Ok(None),
                    Some(partner) => Ok(Some(comparer.between(object, partner, described))),
                    None => comparer.lacks_partner(side, at).map(|()| comparer.alone(side, object, described)),
                };
                match difference {
                    Ok(Some(difference)) if difference.side != Presence::Differs || !difference.changes.is_empty() => {
                        found.push(comparer.masked(difference, object, partner));
                    }
                    Ok(Some(difference)) if difference.unchecked.is_empty() => same += 1,
                    Ok(Some(_)) => unreads.add(type_name, PARTLY),
                    Ok(None) => {}
                    Err(why) if UNREAD.contains(&why) && unreads.0.values().any(|types| types.contains(type_name)) => {}
                    Err(why) => unreads.add(type_name, why),
                }
            }
        }
        found.sort_by(|one, other| {
            let order = |it: &Difference| (!it.is_security, it.type_name.clone(), it.name.clone());
            order(one).cmp(&order(other))
        });
        Report {
            against: if comparer.foreign.is_empty() { Against::Past } else { Against::OtherTenant },
            here: Masked::default(),
            other: Masked::default(),
            resources: found,
            outputs: Vec::new(),
            same,
            unread: self.secrets.mask(unreads.finish()),
            warnings: Masked::default(),
            is_incomplete,
        }
    }

    /// One tenant can have several hosts, so where the hosts differ the IDs decide.
    fn is_foreign(&self, hosts: &Hosts) -> bool {
        let [here, other] = [self.here, self.other].map(|survey| {
            let own = survey.objects.iter().filter(|object| object.tenant == hosts.tenant);
            own.filter_map(Surveyed::opaque_id).collect::<HashSet<_>>()
        });
        let shared = here.intersection(&other).count();
        hosts.here.is_some() && !hosts.is_same_place && 2 * shared <= here.len().min(other.len())
    }
}

impl<'t> Comparer<'t> {
    fn new(tenants: &'t Tenants<'t>, foreign: HashSet<Tenant>) -> Self {
        let pairing = Pairing::new(tenants.here, tenants.other, &foreign);
        let label = |it: &'t Surveyed| Some((it.opaque_id()?, it.resource_type.label(&it.attributes)?));
        let labels = pairing.sides.into_iter().rev().flatten().filter_map(label).collect();
        let mut comparer = Self { tenants, foreign, pairing, labels, settled_ids: Default::default() };
        comparer.settled_ids = [HERE, OTHER].map(|side| {
            let is_settled =
                |at: usize| comparer.pairing.partners[side][at].is_some() || comparer.lacks_partner(side, at).is_ok();
            let objects = comparer.pairing.sides[side].iter().enumerate();
            objects.filter(|(at, _)| is_settled(*at)).filter_map(|(_, object)| object.own_id()).collect()
        });
        comparer
    }

    /// Succeeds only with proof that the opposite side has no such object.
    fn lacks_partner(&self, side: usize, at: usize) -> Result<(), &'static str> {
        let object = &self.pairing.sides[side][at];
        let parent = match object.parent.map(|parent| (parent, self.pairing.partners[side][parent])) {
            _ if self.pairing.ambiguous[side].contains(&at) => return Err(AMBIGUOUS),
            Some((parent, None)) => return self.lacks_partner(side, parent),
            Some((_, partner)) => partner,
            None => None,
        };
        let surveys = [self.tenants.here, self.tenants.other];
        let search = (object.tenant.clone(), object.resource_type.name.as_str(), parent);
        if surveys[1 - side].failed.contains_key(&search) {
            return Err(UNREAD[1 - side]);
        }
        // An assignment is paired through what it assigns, so it is in doubt while that is.
        let own = &object.resource_type.identity.attribute;
        let assigned =
            object.locator.get(own).filter(|_| object.own_id().is_none() && self.foreign.contains(&object.tenant));
        let is_known = |id: &str| self.settled_ids[side].contains(id);
        let is_opaque =
            |id: &&str| object.tenant.service.has_opaque_ids() && catalog::looks_like_id(object.tenant.service, id);
        if assigned.filter(is_opaque).is_none_or(is_known) { Ok(()) } else { Err(PARTLY) }
    }

    fn describe(&self, side: usize, object: &Surveyed, presence: Presence) -> Difference {
        let resource_type = object.resource_type;
        let can_be_held = side == HERE || !self.foreign.contains(&object.tenant);
        let holder = can_be_held.then(|| self.tenants.inventory.holders(&object.key()).next()).flatten();
        Difference {
            address: holder.map(|holder| holder.resource().address.clone()),
            id: resource_type.state_id(&object.locator),
            name: self.name(side, object),
            ..Difference::new(&resource_type.name, presence)
        }
    }

    /// `Staff sign-on › remote`.
    fn name(&self, side: usize, object: &Surveyed) -> Option<String> {
        let parent = object.parent.map(|parent| &self.pairing.sides[side][parent]);
        let assigned = object.locator.get(&object.resource_type.identity.attribute);
        let assigned = assigned.filter(|id| parent.is_none_or(|parent| parent.own_id() != Some(id)));
        let own = assigned.and_then(|id| self.labels.get(id).cloned());
        let own = own.or_else(|| object.resource_type.label(&object.attributes)).or(assigned.map(str::to_owned));
        let parts = [parent.and_then(|parent| self.name(side, parent)), own];
        parts.into_iter().flatten().reduce(|parent, own| format!("{parent} › {own}"))
    }

    fn between(&self, here: &Surveyed, other: &Surveyed, described: Difference) -> Difference {
        let resource_type = here.resource_type;
        let (mut left, mut right, mut unchecked) = (here.attributes.clone(), other.attributes.clone(), Vec::new());
        let hosts = self.tenants.hosts.iter().find(|hosts| hosts.tenant == here.tenant);
        let hosts = hosts.and_then(|hosts| Some((hosts.here.as_deref()?, hosts.other.as_str())));
        let is_foreign = self.foreign.contains(&here.tenant);
        if is_foreign {
            right = self.pairing.translated(OTHER, other);
            unchecked.extend(self.blank_unpaired(HERE, [here, other], &mut left));
            unchecked.extend(self.blank_unpaired(OTHER, [other, here], &mut right));
        }
        hosts.inspect(|(own, theirs)| replace_host(&mut right, theirs, own));
        let found = diff::compare(Sides::LIVE_SNAPSHOT, Some(&resource_type.attributes), &left, &right);
        // Two masks are equal, whatever they hide.
        let masked = left.as_object().into_iter().flatten().filter(|(_, value)| value.to_string().contains(MASK));
        unchecked.extend(masked.map(|(name, _)| Path::name(name)).chain(found.unchecked));
        let counts = |path: &Path| !is_foreign || !is_tenants_own(resource_type, here, path);
        unchecked.retain(counts);
        unchecked.sort();
        unchecked.dedup();
        let mut changes: Vec<Change> =
            found.changes.into_iter().filter(|it| it.is_drift() && counts(&it.path)).collect();
        for change in &mut changes {
            self.pairing.translate_words(HERE, here, &mut change.right);
            hosts.inspect(|(own, theirs)| replace_host(&mut change.right, own, theirs));
        }
        Difference { changes: changes.into_iter().map(ValueDifference::from).collect(), unchecked, ..described }
    }

    /// Blanks each reference to an object about which nothing is known, and gives the attributes that had one.
    fn blank_unpaired(&self, side: usize, [own, opposite]: [&Surveyed; 2], attributes: &mut Value) -> Vec<Path> {
        let service = own.tenant.service;
        let shared: HashSet<String> =
            mentions(opposite.resource_type, &opposite.attributes).into_iter().map(|it| it.id).collect();
        let mut blanked = Vec::new();
        for mention in mentions(own.resource_type, &own.attributes) {
            let is_opaque = service.has_opaque_ids() && catalog::looks_like_id(service, &mention.id);
            if is_opaque && !self.settled_ids[side].contains(mention.id.as_str()) && !shared.contains(&mention.id) {
                let text = mention.path.get(attributes).and_then(|text| text.as_str().map(str::to_owned));
                let blank = catalog::replace_id_within(&text.unwrap_or_default(), &mention.id, UNPAIRED);
                mention.path.set(attributes, blank.into()).ok();
                blanked.push(Path::name(mention.path.attribute()));
            }
        }
        blanked
    }

    /// `None` for what is part of an object that is gone itself.
    fn alone(&self, side: usize, object: &Surveyed, described: Difference) -> Option<Difference> {
        let resource_type = object.resource_type;
        let presence = if side == HERE { Presence::OnlyHere } else { Presence::OnlyOther };
        if resource_type.is_listable() {
            return Some(Difference { side: presence, ..described });
        }
        // A search leaves out a list or a setting that holds nothing, so the opposite side has it, and empty.
        let has_place = object.parent.is_none_or(|parent| self.pairing.partners[side][parent].is_some());
        if !has_place && side == OTHER && !self.foreign.contains(&object.tenant) {
            return None;
        }
        let is_set = |(name, value): &(&String, &Value)| {
            !resource_type.locating.contains(name)
                && resource_type.attributes.get(name).is_some_and(|it| !it.is_vacant(value))
        };
        let change = |(name, value): (&String, &Value)| {
            let empty = if value.is_array() { Value::Array(Vec::new()) } else { Value::Null };
            let (here, other) = if side == HERE { (value.clone(), empty) } else { (empty, value.clone()) };
            ValueDifference { subject: Subject::Attribute(Path::name(name)), here, other, verdict: None }
        };
        let changes: Vec<_> = object.attributes.as_object().into_iter().flatten().filter(is_set).map(change).collect();
        let side = if has_place && !changes.is_empty() { Presence::Differs } else { presence };
        Some(Difference { side, changes, ..described })
    }

    fn masked(&self, mut difference: Difference, object: &Surveyed, partner: Option<&Surveyed>) -> Masked<Difference> {
        let resource_type = object.resource_type;
        let guards = |change: &ValueDifference| match &change.subject {
            Subject::Attribute(path) => resource_type.guards_access_at(path, [&change.here, &change.other]),
            Subject::Entry(_) => false,
        };
        difference.is_security = resource_type.security || difference.changes.iter().any(guards);
        let mut names = BTreeMap::new();
        for value in difference.changes.iter().flat_map(|it| [&it.here, &it.other]).filter(|value| !is_empty(value)) {
            let text = value.to_string();
            names.extend(catalog::words(&text).filter_map(|id| Some((id.to_owned(), self.labels.get(id)?.clone()))));
        }
        let sides: Vec<&Value> = [object].into_iter().chain(partner).map(|it| &it.attributes).collect();
        mask_for(self.tenants.secrets, &resource_type.name, None, &sides).apply(Difference { names, ..difference })
    }
}

/// Whether each tenant has a value of its own here, such as an ID, a key or a date, which nobody can make equal.
fn is_tenants_own(resource_type: &ResourceType, object: &Surveyed, path: &Path) -> bool {
    let mut starts = (1..=path.steps().len()).map(|length| path.steps()[..length].iter().cloned().collect::<Path>());
    let is_generated = |start: Path| resource_type.attributes.at(&start).is_some_and(|it| it.computed);
    object.opaque_id().is_some() && path.attribute() == resource_type.identity.attribute || starts.any(is_generated)
}

/// A tenant's own URLs name its host.
fn replace_host(value: &mut Value, old: &str, new: &str) {
    let (old, new) = (format!("://{old}"), format!("://{new}"));
    rewrite_texts(value, &mut |text| {
        old != new && text.contains(&old) && {
            *text = text.replace(&old, &new);
            true
        }
    });
}
