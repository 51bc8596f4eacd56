//! Saves the tenant, masked, and compares it with what was saved.

use std::collections::BTreeSet;

use super::{Filter, Inspection};
use crate::catalog::{Object, Reader};
use crate::compare::{Against, Hosts, Report, Step, Survey, Tenants, Unread};
use crate::detail::secret_attributes;
use crate::hint::{Hint, Notice};
use crate::inspect::Finding;
use crate::live::{Live, Urgency};
use crate::session::{SavedTenant, SessionError};
use crate::tenant::{FailureKind, Service, Tenant};
use crate::value::{Masked, Path, Value, collect_texts};

/// A snapshot that is ready to be saved.
pub struct Taken {
    pub bytes: Vec<u8>,
    pub object_count: usize,
    pub unread: Masked<Vec<Unread>>,
    /// A read failed for another reason than a feature or a role that is lacking.
    pub is_incomplete: bool,
}

/// Runs every search that is `wanted`, and then those below what they found.
async fn survey(live: &Live, tenants: &[Tenant], is_wanted: impl Fn(&Step) -> bool + Send) -> Survey {
    let (mut survey, mut waiting) = (Survey::default(), Step::at_top(tenants));
    while !waiting.is_empty() {
        waiting.retain(&is_wanted);
        let round: Vec<(usize, Step)> = survey.next_round(&mut waiting).into_iter().enumerate().collect();
        let mut results = Vec::new();
        let keep = |(at, step), result| results.push((at, (step, result)));
        live.resolve(round, Urgency::Normal, |(_, step), answers| step.run(answers), keep).await;
        results.sort_by_key(|(at, _)| *at);
        waiting.extend(survey.record(results.into_iter().map(|(_, result)| result).collect()));
    }
    survey
}

impl Inspection<'_> {
    /// Reads every tenant that the states use or that has credentials. Without `with_children` it leaves out what
    /// costs a read for each parent, unless a state holds it. `seen` are the unmanaged objects that were read before.
    pub async fn take_snapshot(self, with_children: bool, seen: &[Finding]) -> Result<Taken, SessionError> {
        let (session, tenants) = (self.session, self.reachable_tenants());
        let mut survey = survey(&session.live, &tenants, |step| with_children || step.is_top_level()).await;
        if !survey.is_read() {
            let offline =
                session.options.offline.then(|| Notice::new("the tenant is not read offline", Hint::GoOnline));
            let failure = survey.failures().first().map(|(_, failure)| failure.notice()).or(offline);
            let unconnected =
                session.overview().unconnected.iter().map(|it| format!("\n  {}", it.text)).collect::<String>();
            let Notice { text, hint } =
                failure.unwrap_or_else(|| format!("no tenant has credentials:{unconnected}").into());
            return Err(SessionError::refused(Notice { text: format!("nothing was saved, since {text}"), hint }));
        }
        session.secrets().add(survey.take_secrets());
        // So that the snapshot can stand in for the tenant in a check of the same states.
        session.project_ids().into_iter().for_each(|project| _ = session.evaluation(project));
        self.check(&self.targets(&Filter::new(None)), Urgency::Normal, |_, _| {}).await;
        Ok(Taken {
            bytes: self.snapshot(seen),
            object_count: survey.object_count(),
            unread: session.secrets().mask(survey.unread()),
            is_incomplete: survey.failures().iter().any(|(_, failure)| failure.kind != FailureKind::Forbidden),
        })
    }

    /// Reads only the types that the snapshot holds.
    pub async fn compare_with_snapshot(self, saved: &SavedTenant, filter: &Filter) -> Report {
        let (session, tenants) = (self.session, saved.live.recorded_tenants());
        let hosts_of = |tenant: &Tenant| {
            let (here, other) = (session.live.connection(tenant).ok(), saved.live.connection(tenant).ok()?);
            let is_same_place = here
                .as_ref()
                .is_some_and(|it| (&it.host, &it.home_environment) == (&other.host, &other.home_environment));
            Some(Hosts { tenant: tenant.clone(), here: here.map(|here| here.host), other: other.host, is_same_place })
        };
        let hosts: Vec<Hosts> = tenants.iter().filter_map(hosts_of).collect();
        let other = survey(&saved.live, &tenants, |_| true).await;
        let mut here = survey(&session.live, &tenants, |step| !other.lacks(step)).await;
        let secrets = session.secrets();
        secrets.add(here.take_secrets());
        session.project_ids().into_iter().for_each(|project| _ = session.evaluation(project));
        let compared = Tenants { here: &here, other: &other, hosts: &hosts, inventory: session.inventory(), secrets };
        let report = compared.compare(|text| filter.matches(text));

        let unsaved = self.reachable_tenants().into_iter().filter(|tenant| !tenants.contains(tenant));
        let mut warnings: Vec<Notice> = unsaved
            .map(|tenant| format!("The snapshot has nothing of {tenant}, so that is not compared.").into())
            .collect();
        if report.against == Against::OtherTenant {
            warnings.push(
                "The snapshot is of another tenant. Objects are paired by name, and generated values are left out."
                    .into(),
            );
        }
        let title = |live: &Live, hosts: BTreeSet<&str>| {
            let time = live.snapshot_taken().map(|taken| taken.strftime("%F %R UTC").to_string());
            hosts.into_iter().chain(time.as_deref()).collect::<Vec<_>>().join(" · ")
        };
        let own_hosts = hosts.iter().map(|it| it.here.as_deref().unwrap_or("not connected")).collect();
        let other_title = title(&saved.live, hosts.iter().map(|it| it.other.as_str()).collect());
        Report {
            here: secrets.mask(title(&session.live, own_hosts)),
            other: secrets.mask(format!("{} · {other_title}", saved.name)),
            warnings: secrets.mask(warnings),
            ..report
        }
    }

    fn reachable_tenants(self) -> Vec<Tenant> {
        let connected =
            Service::ALL.into_iter().map(Tenant::from).filter(|it| self.session.live.connection(it).is_ok());
        BTreeSet::from_iter(connected.chain(self.session.tenants())).into_iter().collect()
    }

    /// What has been read so far. `unmanaged` are the objects that were seen outside the states' own lists.
    pub fn snapshot(self, unmanaged: &[Finding]) -> Vec<u8> {
        // A raw response does not show which of its values the catalog or the state calls secret, so each object is
        // projected to find them, and they are then hidden by value.
        let (inspector, mut found) = (self.inspector(), Vec::new());
        let mut collect = |marks: &[Path], side: &Value| {
            marks.iter().filter_map(|mark| mark.get(side)).for_each(|value| collect_texts(&value, &mut found));
        };
        let mut objects: Vec<(Reader, Object)> = Vec::new();
        for managed in inspector.inventory.managed() {
            if let (Ok((reader, _)), Ok(Some(examined))) = (inspector.reader_of(managed), inspector.examine(managed)) {
                collect(managed.resource().marks(), &examined.live);
                objects.push((reader, examined.object));
            }
        }
        let searches = self.searches();
        for search in &searches {
            let reader = inspector.reader(search.resource_type, &search.tenant);
            let listed = reader.objects_under(&search.parent).ok().flatten().unwrap_or_default();
            let listed = listed.into_iter().chain(reader.search(&search.parent).unwrap_or_default());
            objects.extend(listed.into_iter().map(|object| (reader, object)));
        }
        objects.extend(unmanaged.iter().filter_map(|finding| inspector.object_of(finding).ok()?));
        for (reader, object) in &objects {
            let live = secret_attributes(reader, object);
            collect(&reader.resource_type.attributes.secret_paths(&live), &live);
        }
        inspector.secrets.add(found);
        self.session.live.snapshot(inspector.secrets).to_bytes()
    }
}
