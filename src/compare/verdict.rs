//! Asks the tenant which of two versions of an entry is right.

use super::{Pair, Subject, ValueDifference, Verdict, Versions};
use crate::catalog;
use crate::diff::{ChangeKind, Comparison};
use crate::hint::Notice;
use crate::inspect::{Inspector, ProjectId, Sample, WrongTenant};
use crate::state::{Resource, Role};
use crate::tenant::{Halt, gather};
use crate::value::{Path, Step};

/// Nothing in it is masked.
#[derive(Default)]
pub struct Judgement {
    pub verdict: Option<Verdict>,
    pub changes: Vec<ValueDifference>,
    pub unchecked: Vec<Path>,
    /// Why there is no verdict, or what else matters.
    pub remark: Option<Notice>,
    pub here: Option<Reading>,
    pub other: Option<Reading>,
}

/// What the tenant says of one entry's object.
pub enum Reading {
    Gone,
    /// A deposed object is not compared.
    Found(Option<Comparison>),
    Unknown(Notice),
}

/// How well one entry matches the tenant at one path. The best comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    Noise,
    Drift,
}

impl Reading {
    pub fn has_drift(&self) -> bool {
        matches!(self, Self::Found(Some(comparison)) if comparison.has_drift())
    }

    fn of(inspector: Inspector, project: ProjectId, resource: &Resource) -> Result<Self, Halt> {
        let unknown = |why: &str| Ok(Self::Unknown(why.into()));
        let known = match (resource.role, catalog::type_of(resource)) {
            (Role::Data, _) => return unknown("it is a data source, which is read anew each time"),
            (Role::Structure, _) => return unknown("it is part of the stack's own structure"),
            (Role::Managed, Err(why)) => return unknown(&why.to_string()),
            (Role::Managed, Ok(known)) => known,
        };
        let current = inspector.inventory.get(project, &resource.address).filter(|_| resource.deposed.is_none());
        let found = match (current, known.locate(resource.attributes())) {
            (Some(managed), _) => inspector.examine(managed).map(|found| found.map(|it| Some(it.comparison))),
            (None, Ok(locator)) => {
                let tenant = inspector.inventory.tenant_of(project, known.service, &resource.provider);
                inspector.reader(known, &tenant).object(&locator).map(|found| found.map(|_| None))
            }
            (None, Err(name)) => return unknown(&format!("its `{name}` is empty or secret")),
        };
        match found {
            Ok(found) => Ok(found.map_or(Self::Gone, Self::Found)),
            // Its hint may name a repair, which is for entries of the open state only.
            Err(Halt::Unreadable(failure)) => unknown(&failure.message),
            Err(pending) => Err(pending),
        }
    }
}

impl<'v> Versions<'v> {
    /// Stops only for reads that are pending. `inspector` and `project` are those of the state here.
    pub fn judge(self, inspector: Inspector, project: ProjectId, pair: Pair) -> Result<Judgement, Halt> {
        let here = pair.here().map(|here| Reading::of(inspector, project, here));
        let other = pair.other().map(|other| Reading::of(self.on_other(inspector), ProjectId::FIRST, other));
        let mut readings = gather([here, other].map(Option::transpose))?.into_iter();
        let (here, other) = (readings.next().flatten(), readings.next().flatten());
        let (mut changes, unchecked) = match pair {
            Pair::Both { here, other } => self.differences(here, other),
            Pair::OnlyHere(_) | Pair::OnlyOther(_) => Default::default(),
        };
        let (verdict, remark) = match (&here, &other) {
            // An entry that lost its ID cannot be right, where the other finds its object.
            (Some(Reading::Unknown(_)), Some(Reading::Found(_))) if pair.here().is_some_and(has_no_location) => {
                (Some(Verdict::Other), None)
            }
            (Some(Reading::Unknown(why)), _) | (_, Some(Reading::Unknown(why))) => {
                (None, Some(Notice { text: format!("Not checked, since {}", why.text), hint: why.hint }))
            }
            (Some(Reading::Gone), Some(Reading::Gone)) => (Some(Verdict::Neither), Some("The object is gone".into())),
            (Some(Reading::Gone), _) => (Some(Verdict::Other), None),
            (_, Some(Reading::Gone)) | (_, None) => (Some(Verdict::Here), None),
            (None, Some(found)) => {
                (Some(Verdict::Other), found.has_drift().then(|| "It has changed since the copy was made".into()))
            }
            (Some(Reading::Found(here)), Some(Reading::Found(other))) => {
                let compared = here.as_ref().zip(other.as_ref());
                let (verdict, remark) = self.between_live(pair, compared, &mut changes);
                return Ok(Judgement {
                    verdict,
                    changes,
                    unchecked,
                    remark: remark.map(Notice::from),
                    here: Some(Reading::Found(here.clone())),
                    other: Some(Reading::Found(other.clone())),
                });
            }
        };
        changes.iter_mut().filter(|it| matches!(it.subject, Subject::Attribute(_))).for_each(|it| it.verdict = verdict);
        Ok(Judgement { verdict, changes, unchecked, remark, here, other })
    }

    /// The wrong-tenant test on the other version's IDs, for a state that has too few of its own.
    pub fn doubt(self, inspector: Inspector, project: ProjectId) -> Result<Option<WrongTenant>, Halt> {
        const ENOUGH_TO_JUDGE: usize = 3;
        let is_own_evidence =
            |managed: &crate::inspect::Managed| managed.project() == project && managed.own_id().is_some();
        let (inspector, project) = match inspector.inventory.managed().filter(is_own_evidence).nth(ENOUGH_TO_JUDGE - 1)
        {
            Some(_) => (inspector, project),
            None => (self.on_other(inspector), ProjectId::FIRST),
        };
        let tenants = inspector.inventory.tenants();
        let doubts = gather(tenants.iter().map(|tenant| inspector.probe(project, tenant, Sample::Any)))?;
        Ok(doubts.into_iter().flatten().next())
    }

    fn on_other<'i>(self, inspector: Inspector<'i>) -> Inspector<'i>
    where
        'v: 'i,
    {
        self.other.inventory.follow(inspector.answers);
        Inspector { inventory: &self.other.inventory, rules: &[], ..inspector }
    }

    /// Both entries find an object. This also gives each change its own verdict.
    fn between_live(
        self,
        pair: Pair,
        compared: Option<(&Comparison, &Comparison)>,
        changes: &mut [ValueDifference],
    ) -> (Option<Verdict>, Option<&'static str>) {
        let (Pair::Both { here, other }, Some((here_found, other_found))) = (pair, compared) else {
            return (None, None);
        };
        if location(here) != location(other) {
            let replaced = |state: &crate::state::State, old: &Resource| {
                state.deposed_at(&old.address).any(|deposed| location(deposed) == location(old))
            };
            return match (replaced(&self.other.state, here), replaced(self.here, other)) {
                (true, false) => (Some(Verdict::Other), Some("The other replaced this object, and has it as deposed")),
                (false, true) => (Some(Verdict::Here), Some("The other's object was replaced, and is deposed here")),
                _ => (None, Some("They hold two objects, and both exist")),
            };
        }
        for change in changes.iter_mut() {
            let Subject::Attribute(path) = &change.subject else { continue };
            change.verdict = match (fit(here_found, path), fit(other_found, path)) {
                (Some(Fit::Drift), Some(Fit::Drift)) => Some(Verdict::Neither),
                (Some(here), Some(other)) if here < other => Some(Verdict::Here),
                (Some(here), Some(other)) if other < here => Some(Verdict::Other),
                _ => None,
            };
        }
        let verdicts = changes.iter().filter_map(|change| change.verdict);
        match verdicts.reduce(|one, other| if one == other { one } else { Verdict::Neither }) {
            None => (None, Some("The object exists, but the tenant does not reveal what differs")),
            agreed => (agreed, None),
        }
    }
}

fn location(resource: &Resource) -> Option<catalog::Locator> {
    catalog::type_of(resource).ok()?.locate(resource.attributes()).ok()
}

fn has_no_location(resource: &Resource) -> bool {
    let is_encrypted = |name: &str| crate::value::is_sealed(&resource.attributes()[name]);
    catalog::type_of(resource).is_ok_and(|known| known.locate(resource.attributes()).is_err_and(|it| !is_encrypted(it)))
}

/// `None` where the tenant does not reveal the value. Lists are judged whole, since each side has its own indexes.
fn fit(found: &Comparison, path: &Path) -> Option<Fit> {
    let named =
        |path: &Path| -> Path { path.steps().iter().take_while(|it| matches!(it, Step::Name(_))).cloned().collect() };
    let wanted = named(path);
    let overlaps = |other: &Path| other.starts_with(&wanted) || wanted.starts_with(&named(other));
    let kinds = found.changes.iter().filter(|change| overlaps(&change.path)).map(|change| change.kind);
    let worst = kinds.map(|kind| if kind == ChangeKind::Noise { Fit::Noise } else { Fit::Drift }).max();
    worst.or_else(|| (!found.unchecked.iter().any(|other| path.starts_with(other))).then_some(Fit::Exact))
}
