//! Binds resources to the objects that replaced their own.

use std::collections::{BTreeMap, HashMap};

use super::prelude::*;
use crate::catalog::{self, Object};
use crate::code::source::Goal;
use crate::inspect::{Inspector, Managed, Match, mentions, object_of_type};
use crate::repair::ProviderJob;
use crate::repair::cascade::Cascade;
use crate::tenant::Halt;
use crate::value::scalar_text;
use crate::value::text::listed;

pub struct Rebind {
    pub bindings: Vec<(Address, NewId)>,
    /// Import it through the project's own provider. That happens anyway for a type that the catalog lacks.
    pub via_provider: bool,
}

#[derive(Clone, PartialEq)]
pub enum NewId {
    /// The one candidate that is certain.
    Certain,
    /// A candidate that statemend listed.
    Picked(String),
    Typed(String),
}

#[derive(Debug, thiserror::Error)]
enum RebindRefusal {
    #[error("no free object matches {0}")]
    NoCandidate(Address),
    #[error("no candidate for {address} is certain:\n{}", .candidates.join("\n"))]
    Uncertain { address: Address, candidates: Vec<String> },
    #[error("{id} is already bound to {holder}; one object cannot have two addresses")]
    Taken { id: String, holder: Address },
    #[error("{0} is a setting of the tenant and has no ID to rebind")]
    Setting(Address),
    #[error("a provider cannot search for candidates; give the import ID of the new object for {0}")]
    ProviderNeedsId(Address),
    #[error("the provider rebinds one resource at a time; name one address and its import ID")]
    ProviderNeedsOne,
}

impl Hinted for RebindRefusal {
    fn hint(&self) -> Option<Hint> {
        match self {
            Self::NoCandidate(_) => Some(Hint::RebindOrForget),
            Self::Uncertain { .. } => Some(Hint::PickCandidate),
            Self::Taken { .. } | Self::Setting(_) | Self::ProviderNeedsId(_) | Self::ProviderNeedsOne => None,
        }
    }
}

impl Rebind {
    pub fn one(address: Address, id: NewId) -> Self {
        Self { bindings: vec![(address, id)], via_provider: false }
    }

    /// Each of these that is lost, to its one certain candidate.
    pub fn to_certain(addresses: impl IntoIterator<Item = Address>) -> Self {
        Self { bindings: addresses.into_iter().map(|address| (address, NewId::Certain)).collect(), via_provider: false }
    }

    fn needs_provider(&self, state: &State, address: &Address) -> bool {
        let is_foreign = |resource: &Resource| catalog::type_of(resource).is_err();
        self.via_provider
            || state.dialect().conventions().uses_terraform && state.lookup(address).is_some_and(is_foreign)
    }
}

impl Operation for Rebind {
    fn source(&self, state: &State) -> Source {
        match &self.bindings[..] {
            [(address, NewId::Picked(id) | NewId::Typed(id))] if self.needs_provider(state, address) => {
                Source::Provider(ProviderJob::Rebind { address: address.clone(), import_id: id.trim().to_owned() })
            }
            [(_, NewId::Typed(_))] => Source::TypedId,
            _ => Source::Tenant,
        }
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        match &self.bindings[..] {
            [(address, _)] if self.needs_provider(planner.state, address) => {
                return Err(RebindRefusal::ProviderNeedsId(address.clone()).into());
            }
            _ if self.via_provider => return Err(RebindRefusal::ProviderNeedsOne.into()),
            _ => {}
        }
        let inspector = planner.inspector();
        let ids: HashMap<&Address, &NewId> = self.bindings.iter().map(|(address, id)| (address, id)).collect();
        let (readable, unreadable) = planner.readable(self.bindings.iter().map(|(address, _)| address));
        let mut batch = planner.each(readable.iter().copied(), |address| {
            let managed = planner.managed(address)?;
            Ok(new_object(inspector, managed, ids[address])?.map(|object| (managed, object)))
        })?;
        let roots: Vec<(Managed, Object)> = batch.planned.into_iter().flatten().collect();
        if roots.is_empty() {
            left_out(batch.refused, false)?;
            let unneeded = match &self.bindings[..] {
                [(address, NewId::Picked(id) | NewId::Typed(id))] => {
                    Repair::new(format!("{address} is already bound to {id}"))
                }
                _ => Repair::unneeded(
                    &readable,
                    "still has its object, so it needs no rebind",
                    "still have their objects, so they need no rebind",
                ),
            };
            return Ok(Repair { notes: unreadable.into_iter().collect(), ..unneeded });
        }
        let mut repair = summary(inspector, &roots)?;
        let (plan, it) = (planner.state.dialect().plan_word(), it_or_them(roots.len()));
        repair.notes.insert(Note::forecast(format!(
            "The next {plan} will no longer create {it}, and will update whatever differs from the configuration."
        )));
        let rebound = Cascade::run(planner, roots, &mut repair)?;
        batch.refused.retain(|(address, _)| !rebound.contains(address));
        repair.notes.extend(left_out(batch.refused, true)?.into_iter().chain(unreadable));
        repair.notes.extend(toolchain_of(planner.state).notes_on_new_ids(planner.state, &repair.edits));
        Ok(repair)
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        let (mut draft, replaced) = (Draft::new(context), replaced_ids(repair, context));
        if draft.configuration.is_empty() || replaced.is_empty() {
            return Ok(CodeChanges::default());
        }
        let dead = replaced.iter().filter(|(_, id)| id.is_dead);
        let goals: Vec<Goal> =
            dead.map(|(old, id)| Goal::ReplaceId { old: (*old).into(), new: id.new.into() }).collect();
        // Evaluating also reads the data files, in which `mentions` then looks.
        for obstacle in draft.reach(&draft.evaluate_every_file(), &goals)?.into_iter().filter_map(Result::err) {
            draft.obstacle(&obstacle);
        }
        let old_ids: Vec<&str> = replaced.keys().copied().collect();
        for ((old, id), places) in replaced.iter().zip(draft.configuration.mentions(&old_ids)) {
            if !places.is_empty() {
                let places = places.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
                draft.note(Note::by_hand(format!(
                    "The old ID {old} is written at {places}. Change it to {} there, or the next plan asks for the old one",
                    id.new
                )));
            }
        }
        Ok(draft.finish())
    }

    fn advise_program(&self, _: &Repair, _: &Program) -> CodeChanges {
        CodeChanges::default()
    }

    fn export_hcl(&self, _: &Exporting) -> Result<Vec<String>, Refusal> {
        Err(NoBlock::AddressIsTaken.into())
    }
}

struct ReplacedId<'c> {
    new: &'c str,
    /// It names nothing any more and has one successor, so every mention of it can follow.
    is_dead: bool,
}

/// By old ID.
fn replaced_ids<'c>(repair: &Repair, context: &CodeContext<'c>) -> BTreeMap<&'c str, ReplacedId<'c>> {
    let (before, after): (&State, &State) = (context.planner.state, context.after);
    let mut replaced: BTreeMap<&str, ReplacedId> = BTreeMap::new();
    let mut ambiguous = Vec::new();
    for address in repair.edits.iter().flat_map(Edit::addresses) {
        let (Some(old), Some(new)) = (before.get(address), after.get(address)) else { continue };
        let known = catalog::type_of(old).ok();
        let own = known.map_or("id", |known| &known.identity.attribute);
        let (Some(old_id), Some(new_id)) = (scalar_text(&old.attributes()[own]), scalar_text(&new.attributes()[own]))
        else {
            continue;
        };
        if old_id == new_id {
            continue;
        }
        // An assignment may only borrow the ID of its group or user, and that object may be alive.
        let is_own = known.is_some_and(|known| mentions(known, old.attributes()).iter().all(|it| it.id != old_id));
        let is_gone = |managed| matches!(context.planner.inspector().is_gone(managed), Ok(true));
        let id = replaced.entry(old_id).or_insert(ReplacedId { new: new_id, is_dead: false });
        id.is_dead |= is_own && context.planner.managed(address).is_ok_and(is_gone);
        if id.new != new_id {
            ambiguous.push(old_id);
        }
    }
    for old_id in ambiguous {
        replaced.entry(old_id).and_modify(|id| id.is_dead = false);
    }
    replaced
}

/// `None` if the resource is already bound to the right object.
fn new_object<'a>(inspector: Inspector<'a>, managed: Managed<'a>, id: &NewId) -> Result<Option<Object>, Stop> {
    let (reader, own) = inspector.reader_of(managed)?;
    let object = match id {
        NewId::Picked(id) | NewId::Typed(id) => named(inspector, managed, id.trim())?,
        NewId::Certain if inspector.is_gone(managed)? => only_candidate(managed, &inspector.matches(managed)?)?,
        NewId::Certain => return Ok(None),
    };
    let resource_type = reader.resource_type;
    let key = resource_type.key_of(reader.tenant, &object.locator);
    if key == resource_type.key_of(reader.tenant, own) {
        return Ok(None);
    }
    match inspector.inventory.holders(&key).next() {
        Some(holder) if resource_type.shared_unless.is_none() => {
            Err(RebindRefusal::Taken { id: id_of(managed, &object), holder: holder.resource().address.clone() }.into())
        }
        _ => Ok(Some(object)),
    }
}

fn id_of(managed: Managed, object: &Object) -> String {
    let state_id = managed.known().and_then(|(resource_type, _)| resource_type.state_id(&object.locator));
    state_id.unwrap_or_else(|| object.locator.to_string())
}

fn only_candidate(managed: Managed, matches: &[Match]) -> Result<Object, RebindRefusal> {
    let address = managed.resource().address.clone();
    match matches {
        [] => Err(RebindRefusal::NoCandidate(address)),
        [only] if only.certain => Ok(only.object.clone()),
        several => {
            let candidates = several.iter().map(|one| format!("  {}  ({})", one.object.locator, one.why)).collect();
            Err(RebindRefusal::Uncertain { address, candidates })
        }
    }
}

/// The object with this ID. A candidate may sit under a new parent; any other object must be under the stored one.
fn named<'a>(inspector: Inspector<'a>, managed: Managed<'a>, id: &str) -> Result<Object, Stop> {
    let (reader, own) = inspector.reader_of(managed)?;
    let found = if inspector.is_gone(managed)? { Some(inspector.matches(managed)) } else { None };
    let matches = match found {
        Some(Ok(matches)) => matches,
        Some(Err(pending @ Halt::Pending(_))) => return Err(pending.into()),
        Some(Err(Halt::Unreadable(_))) | None => Default::default(),
    };
    let is_meant = |one: &&Match| one.object.locator.to_string() == id || id_of(managed, &one.object) == id;
    if let [meant] = matches.iter().filter(is_meant).collect::<Vec<_>>()[..] {
        return Ok(meant.object.clone());
    }
    let locator = reader.resource_type.parse_any_id(id, own);
    let locator = locator.ok_or_else(|| RebindRefusal::Setting(managed.resource().address.clone()))?;
    Ok(object_of_type(&reader, &locator)??)
}

fn summary<'a>(inspector: Inspector<'a>, roots: &[(Managed<'a>, Object)]) -> Result<Repair, Halt> {
    let line = |(managed, object): &(Managed, Object)| {
        format!("rebind {} to {}", managed.resource().address, id_of(*managed, object))
    };
    let mut repair = Repair::of_lines("rebind", roots.iter().map(line).collect());
    let mut abandoned = Vec::new();
    for (managed, _) in roots {
        repair.subjects.push(managed.resource().address.clone());
        if !inspector.is_gone(*managed)? {
            abandoned.extend(managed.locator());
        }
    }
    if !abandoned.is_empty() {
        repair.notes.insert(Note::remark(format!(
            "What was bound until now still exists, and becomes unmanaged: {}.",
            listed(abandoned)
        )));
    }
    Ok(repair)
}
