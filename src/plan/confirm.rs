//! Asks the tenant what a plan cannot know: whether an unknown value will really change, whether a tainted object is as
//! planned, and whether an object to be created is there already.

use std::collections::HashMap;

use super::explanation::listed;
use super::lookup::Lookup;
use super::{
    Action, Cause, DifferenceKind, Evidence, Explained, Explanation, Fix, Plan, Remedy, RemedyKind, ResourceChange,
    Verdict, Warning, WarningKind, delta,
};
use crate::catalog::{self, Object, Reader};
use crate::diff;
use crate::inspect::Inspector;
use crate::state::terraform::TerraformAddress;
use crate::state::{Provider, State};
use crate::tenant::{FailureKind, Halt, Tenant, gather};
use crate::value::text::counted;
use crate::value::{Path, is_empty, scalar_text};

/// With more matches than this, the remedies name none.
const MOST_MATCHES: usize = 5;

/// The explanation with what the tenant adds. `state` is the open state that the plan is for. Stops only with
/// [`Halt::Pending`].
pub fn confirm(inspector: Inspector, state: usize, plan: &Plan, offline: &Explanation) -> Result<Explanation, Halt> {
    let managed = plan.changes.iter().filter(|change| !change.is_data);
    let mut by_id: HashMap<&str, &ResourceChange> = HashMap::new();
    for (id, change) in managed.filter_map(|change| Some((change.before["id"].as_str()?, change))) {
        let known = by_id.entry(id).or_insert(change);
        *known = if known.destroys { known } else { change };
    }
    let lookup = Lookup::default();
    let confirmed = |explained: &Explained| match plan.change(&explained.address) {
        Some(change) if explained.deposed.is_none() => {
            Witness { inspector, state, plan, change, lookup: &lookup, by_id: &by_id }.confirm(explained.clone())
        }
        _ => Ok(explained.clone()),
    };
    let mut explanation =
        Explanation { errored: offline.errored, changes: gather(offline.changes.iter().map(confirmed))? };
    explanation.sort();
    Ok(explanation)
}

struct Witness<'a> {
    inspector: Inspector<'a>,
    state: usize,
    plan: &'a Plan,
    change: &'a ResourceChange,
    lookup: &'a Lookup,
    /// The objects that the plan knows. Where several share an ID, one that it destroys.
    by_id: &'a HashMap<&'a str, &'a ResourceChange>,
}

fn found(verdict: Verdict, text: String) -> Option<Evidence> {
    Some(Evidence { verdict, from_tenant: true, text })
}

impl Witness<'_> {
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
            evidence.text = self.plan.mask(self.inspector.secrets, self.change).scrub(&evidence.text);
        }
        Ok(explained)
    }

    fn tainted(&self, explained: &mut Explained) -> Result<(), Halt> {
        self.with_reader(self.change, |reader| {
            let Ok(locator) = reader.resource_type.locate(&self.change.before) else { return Ok(()) };
            let Some(object) = reader.object(&locator)? else {
                explained.remedies.clear();
                explained.evidence = found(Verdict::Needed, "The object is gone from the tenant.".to_owned());
                return Ok(());
            };
            let planned = delta::supposing(self.change, &self.change.before);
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
                paths if paths.is_empty() => {
                    found(Verdict::Needless, format!("The live object already equals what is planned.{caveat}"))
                }
                paths => {
                    found(Verdict::Needed, format!("The live object differs from what is planned in {paths}.{caveat}"))
                }
            };
            Ok(())
        })
    }

    fn created(&self, explained: &mut Explained) -> Result<(), Halt> {
        self.with_reader(self.change, |reader| {
            let known = reader.resource_type;
            let mut objects = self.lookup.matching(reader, self.change)?;
            objects.retain(|it| {
                self.inspector.inventory.holders(&known.key_of(reader.tenant, &it.locator)).next().is_none()
            });
            // The state that the plan was made from need not be open.
            let is_planned_for =
                |id: String| self.by_id.get(id.as_str()).is_some_and(|it| it.type_name == self.change.type_name);
            objects.retain(|object| !known.state_id(&object.locator).is_some_and(is_planned_for));
            if objects.is_empty() {
                return Ok(());
            }
            let is_held = self.inspector.inventory.get(self.state, &self.change.address).is_some();
            let ids: Vec<String> = objects.iter().map(|object| object.locator.to_string()).collect();
            let text =
                format!("The tenant already has an object like it, which no open state holds: {}.", listed(&ids));
            let remedy = |object: &Object| match (known.import_id(&object.locator), known.state_id(&object.locator)) {
                (_, Some(id)) if is_held => Some((format!("Rebind it to {id}."), Fix::Rebind { id })),
                (Some(import_id), _) if !is_held => Some((format!("Import {import_id}."), Fix::Import { import_id })),
                _ => None,
            };
            let adoptions = objects.iter().filter(|_| objects.len() <= MOST_MATCHES).filter_map(remedy);
            let adoptions = adoptions.filter(|(text, _)| self.inspector.secrets.scrub(text) == *text);
            explained.remedies =
                adoptions.map(|(text, fix)| Remedy::new(RemedyKind::StateRepair, text, Some(fix))).collect();
            // A provider takes over what the service itself made, rather than creating it.
            if !objects.iter().all(|object| reader.is_builtin(&object.body)) {
                let other = "Rename or delete the existing object in the console, if it is not the one meant.";
                explained.remedies.push(Remedy::new(RemedyKind::ConsoleChange, other, None));
                let message = "The create will be refused as a duplicate, or will make a second object.".to_owned();
                explained.warnings.push(Warning { kind: WarningKind::AlreadyExists, message });
            }
            explained.evidence = found(Verdict::Exists, text);
            Ok(())
        })
    }

    /// Speaks only where one unknown value decides, and it is just what a deferred data source last gave.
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
        let gave_it = last.is_some_and(|last| attribute.get(last).is_some_and(|value| value == present));
        let Some(value) = scalar_text(&present).filter(|_| gave_it) else { return Ok(()) };
        if let Some(doomed) =
            self.by_id.get(value).filter(|doomed| doomed.destroys && doomed.address != self.change.address)
        {
            let text =
                format!("`{path}` names {}, which this plan destroys, so it will really change.", doomed.address);
            explained.evidence = Some(Evidence { verdict: Verdict::Needed, from_tenant: false, text });
            return Ok(());
        }
        let is_same_question = !read.has_reason("read_because_config_unknown")
            && last.is_some_and(|last| !delta::compare(read, last).iter().any(|change| change.is_drift()));
        if !is_same_question {
            return Ok(());
        }
        let (path, reader_of_it) = ((*path).clone(), &read.address);
        let text = format!("With the same arguments, {reader_of_it} last gave the value that `{path}` has now.");
        explained.evidence = Some(Evidence { verdict: Verdict::Unchecked, from_tenant: false, text: text.clone() });
        self.with_reader(self.change, |reader| {
            let known = reader.resource_type;
            let Ok(locator) = known.locate(&self.change.before) else { return Ok(()) };
            // An ID is never given to another object, so while the tenant holds it, a lookup by name can only find it
            // again. Any other value could have changed at its source.
            if !catalog::looks_like_id(known.service, value) {
                return Ok(());
            }
            let Some(object) = reader.object(&locator)? else { return Ok(()) };
            let live = reader.project(&object, &self.change.before)?;
            let now = self.looked_up(read)?.map(|ids| ids.iter().any(|id| id == value));
            explained.evidence = match (now, path.get(&live).is_some_and(|live| live.as_str() == Some(value))) {
                (Some(false), _) => {
                    found(Verdict::Needed, format!("In the tenant, {reader_of_it} no longer finds {value}."))
                }
                (Some(true), _) => found(
                    Verdict::Needless,
                    format!("In the tenant, {reader_of_it} still finds {value}, so `{path}` will not change."),
                ),
                (None, true) => found(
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

    /// The IDs that a data source would find, where it shares its name and natural key with a resource type.
    fn looked_up(&self, read: &ResourceChange) -> Result<Option<Vec<String>>, Halt> {
        let mut ids = None;
        self.with_reader(read, |reader| {
            let matching: Vec<_> =
                self.lookup.matching(reader, read)?.iter().filter_map(|it| reader.id_of(&it.body)).collect();
            // A data source may find objects that the resource type cannot manage, so finding none proves nothing.
            ids = Some(matching).filter(|matching| matching.len() == 1);
            Ok(())
        })?;
        Ok(ids)
    }

    fn open_state(&self) -> Option<&State> {
        self.inspector.inventory.states().get(self.state).map(|state| &**state)
    }

    /// Does nothing for a type that the catalog does not know.
    fn with_reader(&self, change: &ResourceChange, work: impl FnOnce(&Reader) -> Result<(), Halt>) -> Result<(), Halt> {
        let Some(known) = catalog::find(&change.type_name) else { return Ok(()) };
        let Some(tenant) = self.tenant_of(change, known) else { return Ok(()) };
        work(&self.inspector.reader(known, &tenant))
    }

    fn tenant_of(&self, change: &ResourceChange, known: &catalog::ResourceType) -> Option<Tenant> {
        let package = known.service.provider();
        let Some(state) = self.open_state() else {
            return Some(Tenant {
                service: known.service,
                alias: self.plan.provider_alias(&change.address).map(str::to_owned),
            });
        };
        let provider = match (state.get(&change.address), self.plan.provider_alias(&change.address)) {
            (Some(stored), _) => Provider::clone(&stored.provider),
            (None, Some(alias)) => {
                Provider { package: package.to_owned(), alias: Some(alias.to_owned()), ..Provider::default() }
            }
            (None, None) => {
                let usual =
                    state.provider_for(&change.address, package, &catalog::provider_source(known.service)).ok()?;
                let is_in_module = change.address.starts_with("module.");
                if is_in_module {
                    Provider::clone(&usual)
                } else {
                    Provider { package: package.to_owned(), ..Provider::default() }
                }
            }
        };
        Some(self.inspector.inventory.tenant_of(self.state, known.service, &provider))
    }
}

impl Plan {
    /// The alias of the provider that the configuration gives a resource.
    pub fn provider_alias(&self, address: &str) -> Option<&str> {
        let key = &self.root_module.block(&address.parse::<TerraformAddress>().ok()?)?.provider_config_key;
        Some(key.rsplit(':').next()?.split_once('.')?.1)
    }
}
