//! Asks the tenants' logs what changed lately, to read that first or to read only that.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use futures_util::future::join_all;
use jiff::SignedDuration;

use super::Inspection;
use crate::hint::{Hint, Notice};
use crate::inspect::{Logged, Managed, Target, has_more_own_reads};
use crate::live::{Coverage, LogQuestion};
use crate::tenant::Tenant;
use crate::value::Masked;

/// A check that takes fewer requests than this is over before a rate limit makes its order matter.
const FEW_READS: usize = 40;
const ORDERING_PERIOD: SignedDuration = SignedDuration::from_hours(7 * 24);
/// The order is not worth a longer wait.
const ORDERING_PATIENCE: Duration = Duration::from_secs(5);
/// Each wave has the resources of the IDs below this rank. It is read to its end before the next begins, since what
/// a finding needs to be explained would otherwise queue behind every other resource.
const WAVES: [usize; 3] = [8, 32, 128];

/// What the logs say about a period.
pub struct Recent {
    pub(super) logged: Logged,
    /// For each log that does not cover the period, the reason.
    pub gaps: Masked<Vec<Notice>>,
}

impl<'s> Inspection<'s> {
    /// Reads the log of each tenant and environment that these are in.
    pub async fn recent(self, targets: &[Target], period: SignedDuration) -> Recent {
        let resources = targets.iter().filter_map(|it| self.session.inventory().get(it.project, &it.address));
        self.read_logs(resources, LogQuestion::AllWithin(period)).await
    }

    /// An inspection that reads only what `recent` names, and what the lists give that all resources share.
    pub fn only<'r>(self, recent: &'r Recent) -> Inspection<'r>
    where
        's: 'r,
    {
        Inspection { session: self.session, only: Some(&recent.logged) }
    }

    /// Splits the resources so that those which changed last come first.
    pub(super) async fn in_waves(self, resources: Vec<(usize, Managed<'s>)>) -> Vec<Vec<(usize, Managed<'s>)>> {
        let all = || resources.iter().map(|(_, managed)| *managed);
        if self.only.is_some() || !has_more_own_reads(all(), FEW_READS) || !self.session.live.take_first_look() {
            return vec![resources];
        }
        let reading = self.read_logs(all(), LogQuestion::LatestWithin(ORDERING_PERIOD));
        let Ok(recent) = tokio::time::timeout(ORDERING_PATIENCE, reading).await else { return vec![resources] };
        let rank_of = |managed| recent.logged.rank_of(managed).unwrap_or(usize::MAX);
        let mut ranked: Vec<_> = resources.iter().map(|resource| (rank_of(resource.1), *resource)).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        let wave_of = |rank: usize| WAVES.partition_point(|end| *end <= rank);
        let waves = ranked.chunk_by(|one, other| wave_of(one.0) == wave_of(other.0));
        waves.map(|wave| wave.iter().map(|(_, resource)| *resource).collect()).collect()
    }

    async fn read_logs(self, resources: impl Iterator<Item = Managed<'s>>, question: LogQuestion<'_>) -> Recent {
        let logs = logs_of(resources);
        let read = |(tenant, environment): &(&'s Tenant, Option<&'s str>)| {
            self.session.live.read_log(tenant, *environment, question)
        };
        let (mut logged, mut gaps) = (Logged::default(), Vec::new());
        for ((tenant, environment), log) in logs.iter().zip(join_all(logs.iter().map(read)).await) {
            let name = environment.map_or_else(|| tenant.to_string(), |id| format!("{tenant}'s environment {id}"));
            let gap = match log {
                Err(failure) => Some(format!("The log of {name} could not be read: {failure}")),
                Ok(log) => {
                    for event in &log.events {
                        event.targets.iter().for_each(|target| logged.add(tenant, event.event_type(), &target.id));
                    }
                    let is_too_short =
                        question.period().is_some_and(|it| it > SignedDuration::from_hours(24 * log.days));
                    match log.coverage {
                        Coverage::All if !is_too_short => None,
                        Coverage::All => Some(format!("The log of {name} reaches back only {} days.", log.days)),
                        Coverage::Newest | Coverage::Some => {
                            Some(format!("The log of {name} has too many events in that time to be read to its end."))
                        }
                    }
                }
            };
            gaps.extend(gap.map(|text| Notice::new(text, Hint::ReadEverything)));
        }
        Recent { logged, gaps: self.session.secrets().mask(gaps) }
    }
}

/// Each tenant, with the environment where each of those has a log of its own.
fn logs_of<'s>(resources: impl Iterator<Item = Managed<'s>>) -> BTreeSet<(&'s Tenant, Option<&'s str>)> {
    let mut attributes = HashMap::new();
    let log_of = |managed: Managed<'s>| {
        let ((resource_type, tenant), locator) = (managed.known()?, managed.locator()?);
        let attribute = attributes.entry(&resource_type.name).or_insert_with(|| resource_type.container_attribute());
        Some((tenant, attribute.and_then(|name| locator.get(name))))
    };
    resources.filter_map(log_of).collect()
}
