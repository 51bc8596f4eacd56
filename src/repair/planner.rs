//! What an operation is planned on, and how it goes through a batch.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::{Note, Refusal};
use crate::hint::{Hint, Hinted, Notice};
use crate::inspect::{Inspector, Managed, ProjectId};
use crate::state::{Address, Resource, State};
use crate::tenant::{Halt, Need};
use crate::value::PathError;
use crate::value::text::listed;

/// Progress is reported, and cancelling is noticed, once in this many resources.
const REPORT_EVERY: usize = 64;

#[derive(Clone, Copy)]
pub struct Planner<'p> {
    pub project: ProjectId,
    pub state: &'p Arc<State>,
    pub inspecting: &'p dyn Inspecting,
    pub report: &'p (dyn Fn(Progress) -> Result<(), Cancelled> + Sync),
}

/// Makes an inspector on demand. The first one parses every resource, so repairs of the state alone avoid it.
pub trait Inspecting {
    fn inspect(&self) -> Inspector<'_>;
}

impl Inspecting for Inspector<'_> {
    fn inspect(&self) -> Inspector<'_> {
        *self
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    pub step: Step,
    pub done: usize,
    pub total: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Planning,
    EditingState,
    EditingCode,
}

#[derive(Debug, Clone, Copy, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

/// Why planning gave no repair.
pub enum Stop {
    Halt(Halt),
    Refused(Refusal),
    Cancelled,
}

/// The results for the resources of a batch that could be planned, and the refusals for the others.
pub struct Batch<T> {
    pub planned: Vec<T>,
    pub refused: Vec<(Address, Refusal)>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0} is not a managed resource, so it has nothing to repair")]
struct NotManaged(Address);

impl Step {
    pub fn words(self) -> &'static str {
        match self {
            Self::Planning => "Planning",
            Self::EditingState => "Editing the state",
            Self::EditingCode => "Editing the code",
        }
    }
}

impl<'p> Planner<'p> {
    pub fn inspector(&self) -> Inspector<'p> {
        self.inspecting.inspect()
    }

    pub fn managed(&self, address: &Address) -> Result<Managed<'p>, Refusal> {
        let address = &self.state.find(address)?.address;
        Ok(self.inspector().inventory.get(self.project, address).ok_or_else(|| NotManaged(address.clone()))?)
    }

    /// The resources at these addresses, each once.
    pub fn resources(&self, addresses: &[Address]) -> Result<Vec<&'p Resource>, Stop> {
        let state: &'p State = self.state;
        self.all(addresses.iter().collect::<IndexSet<_>>(), |address| Ok(state.find(address)?))
    }

    pub fn advance(&self, step: Step, done: usize, total: usize) -> Result<(), Cancelled> {
        if done.is_multiple_of(REPORT_EVERY) { (self.report)(Progress { step, done, total }) } else { Ok(()) }
    }

    /// Plans every item, and stops at the first refusal. The reads that they lack are asked for together.
    pub fn all<I, T>(
        &self,
        items: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator>,
        mut plan: impl FnMut(I) -> Result<T, Stop>,
    ) -> Result<Vec<T>, Stop> {
        let items = items.into_iter();
        let (total, mut planned, mut needs) = (items.len(), Vec::new(), Vec::<Need>::new());
        for (done, item) in items.enumerate() {
            self.advance(Step::Planning, done, total)?;
            match plan(item) {
                Ok(result) => planned.push(result),
                Err(Stop::Halt(Halt::Pending(more))) => needs.extend(more),
                Err(other) => return Err(other),
            }
        }
        if needs.is_empty() { Ok(planned) } else { Err(Halt::Pending(needs).into()) }
    }

    /// Plans each address once. A refusal leaves out only that one, but an unreadable tenant stops the whole batch.
    pub fn each<'i, T>(
        &self,
        addresses: impl IntoIterator<Item = &'i Address>,
        mut plan: impl FnMut(&'i Address) -> Result<T, Stop>,
    ) -> Result<Batch<T>, Stop> {
        let mut refused = Vec::new();
        let addresses: IndexSet<&Address> = addresses.into_iter().collect();
        let is_batch = addresses.len() > 1;
        let planned = self.all(addresses, |address| match plan(address) {
            Err(Stop::Halt(Halt::Unreadable(mut failure))) if is_batch => {
                failure.message = format!("{address}: {}", failure.message);
                Err(Halt::Unreadable(failure).into())
            }
            Err(Stop::Refused(refusal)) => {
                refused.push((address.clone(), refusal));
                Ok(None)
            }
            other => other.map(Some),
        })?;
        Ok(Batch { planned: planned.into_iter().flatten().collect(), refused })
    }

    /// Splits off the resources that statemend cannot read, unless that would leave none. A glob or a module often
    /// covers other providers' resources too.
    pub fn readable<'i>(&self, addresses: impl Iterator<Item = &'i Address>) -> (Vec<&'i Address>, Option<Note>) {
        let is_foreign = |address: &&Address| self.managed(address).is_ok_and(|managed| managed.known().is_none());
        let (foreign, readable): (Vec<_>, Vec<_>) = addresses.partition(is_foreign);
        if readable.is_empty() {
            return (foreign, None);
        }
        let note = || Note::LeftOut(format!("statemend cannot read {} itself", listed(&foreign)).into());
        (readable, (!foreign.is_empty()).then(note))
    }
}

/// The notes on what a batch left out. If it then changes nothing, the first refusal is the answer instead.
pub(super) fn left_out(refused: Vec<(Address, Refusal)>, has_changes: bool) -> Result<Vec<Note>, Refusal> {
    let count = refused.len();
    let mut by_reason: IndexMap<Notice, Vec<Address>> = IndexMap::new();
    for (address, Refusal(reason)) in refused {
        by_reason.entry(reason).or_default().push(address);
    }
    let mut notices = by_reason.into_iter().map(|(mut notice, addresses)| {
        // Some reasons name only a path, which in a batch does not say whose it is.
        let names_all = addresses.iter().all(|address| notice.text.contains(address.as_str()));
        if (has_changes || count > 1) && !names_all {
            notice.text = format!("{}: {}", listed(addresses), notice.text);
        }
        notice
    });
    if has_changes {
        return Ok(notices.map(Note::LeftOut).collect());
    }
    let Some(mut first) = notices.next() else { return Ok(Vec::new()) };
    if notices.len() > 0 {
        first.text =
            format!("{count} resources could not be repaired, and no other needed it. The first: {}", first.text);
    }
    Err(Refusal(first))
}

impl Hinted for NotManaged {
    fn hint(&self) -> Option<Hint> {
        None
    }
}

impl Hinted for PathError {
    fn hint(&self) -> Option<Hint> {
        None
    }
}

impl From<Halt> for Stop {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

impl From<Cancelled> for Stop {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl<E: Hinted> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Refused(error.into())
    }
}

/// Editing code can only be refused, so there a cancellation travels as a refusal. The caller's switch tells them apart.
impl From<Cancelled> for Refusal {
    fn from(cancelled: Cancelled) -> Self {
        Self(cancelled.to_string().into())
    }
}
