//! Asks the tenant what a plan cannot know: whether an unknown value will really change, whether a tainted object is as
//! planned, and whether an object to be created is there already.

use std::collections::HashMap;

use crate::value::text::listed;

use super::readings::tenant_of;
use super::{
    Action, Cause, DifferenceKind, Evidence, Explained, Explanation, Fix, Plan, Remedy, RemedyKind, ResourceChange,
    Verdict, Warning, WarningKind, delta, unknown,
};
use crate::catalog::{self, Object, Reader};
use crate::diff;
use crate::inspect::{Inspector, Match, ProjectId, Wanted};
use crate::state::{Address, State};
use crate::tenant::{FailureKind, Halt, gather};
use crate::value::Maskable;
use crate::value::text::counted;
use crate::value::{Path, is_empty, scalar_text};

/// With more matches than this, the remedies name none of them.
const MAX_OFFERED_MATCHES: usize = 5;

/// Adds the tenant's evidence to an explanation. `state` is the position of the open state that the plan is for.
/// The only error is [`Halt::Pending`]: a failed read is reported as evidence.
pub fn confirm(
    inspector: Inspector,
    state: ProjectId,
    plan: &Plan,
    offline: &Explanation,
) -> Result<Explanation, Halt> {
    let managed = plan.changes.iter().filter(|change| !change.is_data);
    let mut by_id: HashMap<&str, &ResourceChange> = HashMap::new();
    for (id, change) in managed.filter_map(|change| Some((change.before["id"].as_str()?, change))) {
        let known = by_id.entry(id).or_insert(change);
        if !known.destroys {
            *known = change;
        }
    }
    let confirmed = |explained: &Explained| match plan.change(&explained.address) {
        Some(change) if explained.deposed.is_none() => {
            TenantCheck { inspector, state, plan, change, by_id: &by_id }.confirm(explained.clone())
        }
        _ => Ok(explained.clone()),
    };
    let mut explanation = Explanation {
        changes: gather(offline.changes.iter().map(confirmed))?,
        errored: offline.errored,
        drift: offline.drift.clone(),
    };
    explanation.sort();
    Ok(explanation)
}

/// Checks one change against the tenant.
struct TenantCheck<'a> {
    inspector: Inspector<'a>,
    state: ProjectId,
    plan: &'a Plan,
    change: &'a ResourceChange,

    /// The plan's managed objects by ID. If several share an ID, one that the plan destroys is preferred.
    by_id: &'a HashMap<&'a str, &'a ResourceChange>,
}

fn tenant_evidence(verdict: Verdict, text: String) -> Option<Evidence> {
    Some(Evidence { verdict, from_tenant: true, text })
}

impl TenantCheck<'_> {
    fn confirm(&self, mut explained: Explained) -> Result<Explained, Halt> {
        let outcome = match (explained.cause, self.change.action) {
            (Cause::UnknownValue, _) => self.unknown(&mut explained),
            (Cause::Tainted, _) if explained.evidence.is_some() => self.tainted(&mut explained),
            (Cause::Added | Cause::Drift, Action::Create) => self.created(&mut explained),
            _ => Ok(()),
        };
        if let Err(halt) = outcome {
            let Halt::Unreadable(failure) = halt else { return Err(halt) };
            let unchecked = Evidence { verdict: Verdict::Unchecked, from_tenant: false, text: String::new() };
            let evidence = explained.evidence.get_or_insert(unchecked);
            // Reports say once, not for each change, that there are no credentials.
            let sentence = match failure.kind {
                FailureKind::NotConnected => "The tenant was not asked.".to_owned(),
                _ => format!("The tenant could not be read: {}", failure.message),
            };
            evidence.text = format!("{} {sentence}", evidence.text).trim().to_owned();
        }
        if let Some(evidence) = &mut explained.evidence {
            evidence.text.hide_secrets(&self.plan.mask(self.inspector.secrets, self.change));
        }
        Ok(explained)
    }

    fn tainted(&self, explained: &mut Explained) -> Result<(), Halt> {
        self.with_reader(self.change, |reader| {
            let Ok(locator) = reader.resource_type.locate(&self.change.before) else { return Ok(()) };
            let Some(object) = reader.object(&locator)? else {
                explained.remedies.clear();
                explained.evidence = tenant_evidence(Verdict::Needed, "The object is gone from the tenant.".to_owned());
                return Ok(());
            };
            let planned = unknown::filled_from(self.change, &self.change.before);
            let comparison = diff::compare(
                diff::Sides::PLAN_LIVE,
                Some(&reader.resource_type.attributes),
                &planned,
                &reader.project(&object, &planned)?,
            );
            let unknown = explained.differences.iter().filter(|it| it.kind == DifferenceKind::Unknown).count();
            let unchecked =
                comparison.unchecked.iter().filter(|path| path.get(&planned).is_some_and(|it| !is_empty(&it)));
            let caveat = match unchecked.count() + unknown {
                0 => String::new(),
                count => format!(" {} could not be compared.", counted(count, "value")),
            };
            let drift = comparison.changes.iter().filter(|change| change.is_drift());
            explained.evidence = match listed(drift.map(|change| format!("`{}`", change.path))) {
                paths if paths.is_empty() => tenant_evidence(
                    Verdict::Needless,
                    format!("The live object already equals what is planned.{caveat}"),
                ),
                paths => tenant_evidence(
                    Verdict::Needed,
                    format!("The live object differs from what is planned in {paths}.{caveat}"),
                ),
            };
            Ok(())
        })
    }

    fn created(&self, explained: &mut Explained) -> Result<(), Halt> {
        self.with_reader(self.change, |reader| {
            let stored = self.inspector.inventory.get(self.state, &self.change.address);
            let mut objects = self.unclaimed(reader, &self.inspector.matches_of(&wanted(reader, self.change))?);
            let would_collide = !objects.is_empty();
            // The planned values may not be enough, as when the parent is created too. Then the stored ones are tried.
            if let Some(lost) = stored
                && objects.is_empty()
                && lost.locator().is_some()
                && self.inspector.is_gone(lost)?
            {
                objects = self.unclaimed(reader, &self.inspector.matches(lost)?);
            }
            if objects.is_empty() {
                return Ok(());
            }
            explained.remedies.clear();
            if objects.len() <= MAX_OFFERED_MATCHES {
                explained.remedies.extend(objects.iter().filter_map(|it| self.binding(reader, it, stored.is_some())));
            }
            // A provider takes over an object that the service itself made, instead of creating another.
            if would_collide && !objects.iter().all(|object| reader.is_builtin(&object.body)) {
                let other = "Rename or delete the existing object in the console, if it is not the one meant.";
                explained.remedies.push(Remedy::new(RemedyKind::ConsoleChange, other, None));
                let message = "The create will be refused as a duplicate, or will make a second object.".to_owned();
                explained.warnings.push(Warning { kind: WarningKind::AlreadyExists, message });
            }
            let ids = listed(objects.iter().map(|object| &object.locator));
            let text = format!("The tenant already has an object like it, which no open state holds: {ids}.");
            explained.evidence = tenant_evidence(Verdict::Exists, text);
            Ok(())
        })
    }

    /// The matched objects that neither an open state nor the plan's own state holds, since that one need not be open.
    fn unclaimed(&self, reader: &Reader, matches: &[Match]) -> Vec<Object> {
        let resource_type = reader.resource_type;
        let is_claimed = |object: &Object| {
            let planned = resource_type.state_id(&object.locator).and_then(|id| self.by_id.get(id.as_str()));
            let mut holders = self.inspector.inventory.holders(&resource_type.key_of(reader.tenant, &object.locator));
            planned.is_some_and(|change| change.type_name == self.change.type_name) || holders.next().is_some()
        };
        matches.iter().map(|found| &found.object).filter(|object| !is_claimed(object)).cloned().collect()
    }

    /// The remedy that binds the address to an existing object. An ID that is a secret is never offered.
    fn binding(&self, reader: &Reader, object: &Object, is_stored: bool) -> Option<Remedy> {
        let (text, fix) = if is_stored {
            let id = reader.resource_type.state_id(&object.locator)?;
            (format!("Rebind it to {id}."), Fix::Rebind { id })
        } else {
            let import_id = reader.resource_type.import_id(&object.locator)?;
            (format!("Import {import_id}."), Fix::Import { import_id })
        };
        if *self.inspector.secrets.mask(text.clone()) != text {
            return None;
        }
        Some(Remedy::new(RemedyKind::StateRepair, text, Some(fix)))
    }

    /// Gives evidence only if a single unknown value decides the action, and its present value is the last result of
    /// the deferred data source that it comes from.
    fn unknown(&self, explained: &mut Explained) -> Result<(), Halt> {
        let is_forced = !self.change.replace_paths.is_empty();
        let unknown = explained.differences.iter().filter(|it| it.kind == DifferenceKind::Unknown);
        let paths: Vec<&Path> = unknown.filter(|it| it.forces_replacement || !is_forced).map(|it| &it.path).collect();
        let link = explained.chain.first();
        let read = link.and_then(|link| self.plan.change(&link.address)).filter(|read| read.is_data);
        let (Some(link), Some(read), [path]) = (link, read, paths.as_slice()) else { return Ok(()) };
        let present = path.get(&self.change.before).unwrap_or_default();
        let attribute = link.attribute.clone().unwrap_or_else(|| Path::name("id"));
        let last = self.open_state().and_then(|state| state.get(&read.address)).map(|stored| stored.attributes());
        let is_last_result = last.is_some_and(|last| attribute.get(last).is_some_and(|value| value == present));
        let (Some(value), true) = (scalar_text(&present), is_last_result) else { return Ok(()) };
        if let Some(doomed) =
            self.by_id.get(value).filter(|doomed| doomed.destroys && doomed.address != self.change.address)
        {
            let text =
                format!("`{path}` names {}, which this plan destroys, so it will really change.", doomed.address);
            explained.evidence = Some(Evidence { verdict: Verdict::Needed, from_tenant: false, text });
            return Ok(());
        }
        let has_same_arguments =
            !read.has_reason("read_because_config_unknown") && last.is_some_and(|last| !delta::has_drift(read, last));
        if !has_same_arguments {
            return Ok(());
        }
        let (path, data_source) = ((*path).clone(), &read.address);
        let text = format!("With the same arguments, {data_source} last gave the value that `{path}` has now.");
        explained.evidence = Some(Evidence { verdict: Verdict::Unchecked, from_tenant: false, text: text.clone() });
        self.with_reader(self.change, |reader| {
            let known = reader.resource_type;
            let Ok(locator) = known.locate(&self.change.before) else { return Ok(()) };
            // An ID is never reused, so while the tenant still has it, a lookup by name should find it again. Any
            // other kind of value could have changed at its source.
            if !catalog::looks_like_id(known.service, value) {
                return Ok(());
            }
            let Some(object) = reader.object(&locator)? else { return Ok(()) };
            let live = reader.project(&object, &self.change.before)?;
            let now = self.looked_up(read)?.map(|id| id == value);
            explained.evidence = match (now, path.get(&live).is_some_and(|live| live.as_str() == Some(value))) {
                (Some(false), _) => {
                    tenant_evidence(Verdict::Needed, format!("In the tenant, {data_source} no longer finds {value}."))
                }
                (Some(true), _) => tenant_evidence(
                    Verdict::Needless,
                    format!("In the tenant, {data_source} still finds {value}, so `{path}` will not change."),
                ),
                (None, true) => tenant_evidence(
                    Verdict::Needless,
                    format!("{text} The tenant still has {value} there, so it should not change."),
                ),
                (None, false) => return Ok(()),
            };
            Ok(())
        })?;
        if explained.evidence.as_ref().is_some_and(|evidence| evidence.verdict == Verdict::Needed) {
            explained.remedies.retain(|remedy| remedy.fix == Some(Fix::PreventDestroy));
        }
        Ok(())
    }

    /// The one ID that a data source would find, if it shares its type name and natural key with a resource type.
    fn looked_up(&self, read: &ResourceChange) -> Result<Option<String>, Halt> {
        let mut id = None;
        self.with_reader(read, |reader| {
            let found = self.inspector.look_up_by_key(&wanted(reader, read))?;
            // A data source may find objects that the resource type cannot manage, so finding none proves nothing.
            if let [only] = found.as_slice() {
                id = reader.id_of(&only.body);
            }
            Ok(())
        })?;
        Ok(id)
    }

    fn open_state(&self) -> Option<&State> {
        self.state.within(self.inspector.inventory.states()).map(|state| &**state)
    }

    /// Does nothing for a type that the catalog does not know.
    fn with_reader(&self, change: &ResourceChange, work: impl FnOnce(&Reader) -> Result<(), Halt>) -> Result<(), Halt> {
        let Some(known) = change.resource_type else { return Ok(()) };
        let Some(tenant) = tenant_of(self.inspector, self.state, self.plan, change) else { return Ok(()) };
        work(&self.inspector.reader(known, &tenant))
    }
}

fn wanted<'w>(reader: &Reader<'w>, change: &'w ResourceChange) -> Wanted<'w> {
    Wanted { unknown: &change.unknown, ..Wanted::new(*reader, &change.after) }
}

impl Plan {
    /// The alias of the provider that the configuration gives a resource.
    pub fn provider_alias(&self, address: &Address) -> Option<&str> {
        let key = &self.root_module.block(address.terraform().ok()?)?.provider_config_key;
        Some(key.rsplit(':').next()?.split_once('.')?.1)
    }
}
