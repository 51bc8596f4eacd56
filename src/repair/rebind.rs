//! Binds a resource to another object, and follows the catalog's references to whatever held the old ID.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::{Repair, Stop, refused};
use crate::catalog::{self, Object, ObjectKey};
use crate::diff;
use crate::inspect::{Inspector, Managed, Match, Mention, mentions, object_of_type};
use crate::state::Edit;
use crate::tenant::{Halt, gather};
use crate::value::{Path, Value, is_empty, rewrite_texts};

pub(super) fn plan<'a>(inspector: &Inspector<'a>, held: Managed<'a>, id: Option<&str>) -> Result<Repair, Stop> {
    let address = &held.resource().address;
    let (reader, own) = inspector.reader_of(held)?;
    let object = match id {
        Some(id) => named(inspector, held, id.trim())?,
        None if inspector.is_gone(held)? => only_candidate(address, &inspector.matches(held)?)?,
        None => return Ok(Repair::new(format!("the object of {address} exists, so it needs no rebind"))),
    };
    let resource_type = reader.resource_type;
    let new_id = resource_type.state_id(&object.locator).unwrap_or_else(|| object.locator.to_string());
    let key = resource_type.key_of(reader.tenant, &object.locator);
    if key == resource_type.key_of(reader.tenant, own) {
        return Ok(Repair::new(format!("{address} is already bound to {new_id}")));
    }
    if let Some(holder) = inspector.inventory.holders(&key).next().filter(|_| resource_type.shared_unless.is_none()) {
        return Err(refused(format!(
            "{new_id} is already bound to {}; one object cannot have two addresses",
            holder.resource().address
        )));
    }
    let plan = held.dialect().plan_word();
    let mut repair = Repair::new(format!("rebind {address} to {new_id}")).note(format!(
        "The next {plan} will no longer create it, and will update whatever differs from the configuration."
    ));
    if !inspector.is_gone(held)? {
        repair.notes.push(format!("Its old object, {own}, still exists and becomes unmanaged."));
    }
    Cascade::new(inspector, held, repair).run(object)
}

fn only_candidate(address: &str, matches: &[Match]) -> Result<Object, Stop> {
    match matches {
        [] => Err(refused(format!("no free object matches {address}; give its new ID, or forget it"))),
        [only] if only.certain => Ok(only.object.clone()),
        several => {
            let listed: Vec<String> =
                several.iter().map(|one| format!("  {}  ({})", one.object.locator, one.why)).collect();
            Err(refused(format!(
                "no candidate for {address} is certain; name the one that you mean:\n{}",
                listed.join("\n")
            )))
        }
    }
}

/// The object with this ID: a candidate, which may sit under a new parent, or else any under the stored one.
fn named<'a>(inspector: &Inspector<'a>, held: Managed<'a>, id: &str) -> Result<Object, Stop> {
    let (reader, own) = inspector.reader_of(held)?;
    let resource_type = reader.resource_type;
    let matches = match inspector.is_gone(held)?.then(|| inspector.matches(held)) {
        Some(Err(pending @ Halt::Pending(_))) => return Err(pending.into()),
        other => other.and_then(Result::ok).unwrap_or_default(),
    };
    let is_meant = |one: &&Match| {
        one.object.locator.to_string() == id || resource_type.state_id(&one.object.locator).as_deref() == Some(id)
    };
    if let [meant] = matches.iter().filter(is_meant).collect::<Vec<_>>()[..] {
        return Ok(meant.object.clone());
    }
    let Some(locator) = resource_type.parse_any_id(id, own) else {
        return Err(refused(format!("{} is a setting of the tenant and has no ID to rebind", held.resource().address)));
    };
    object_of_type(&reader, &locator)?.map_err(refused)
}

/// One resource that the rebind touches.
struct Touched<'a> {
    held: Managed<'a>,
    attributes: Value,
    /// Its new object, if it was rebound itself.
    object: Option<Object>,
}

struct Cascade<'i, 'a> {
    inspector: &'i Inspector<'a>,
    root: Managed<'a>,
    touched: IndexMap<&'a str, Touched<'a>>,
    /// Each old ID, with the resource that had it and its new one.
    renamed: HashMap<&'a str, Vec<(Managed<'a>, String)>>,
    claimed: HashSet<ObjectKey>,
    repair: Repair,
}

impl<'i, 'a> Cascade<'i, 'a> {
    fn new(inspector: &'i Inspector<'a>, root: Managed<'a>, repair: Repair) -> Self {
        Self { inspector, root, touched: IndexMap::new(), renamed: HashMap::new(), claimed: HashSet::new(), repair }
    }

    fn run(mut self, object: Object) -> Result<Repair, Stop> {
        self.bind(self.root, object)?;
        let tenant = self.root.known().map(|(_, tenant)| tenant);
        let neighbours = self.inspector.inventory.managed().filter(|held| held.known().map(|(_, own)| own) == tenant);
        let all: Vec<(Managed, Vec<Mention>)> = neighbours
            .filter_map(|held| Some((held, mentions(held.known()?.0, held.resource().attributes()))))
            .collect();
        let (here, elsewhere): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|(held, _)| held.state() == self.root.state());
        while self.bind_children(&here)? {}
        let holds_old_id =
            |(_, mentions): &&(Managed, Vec<Mention>)| mentions.iter().any(|it| self.successor(it).is_some());
        let dependents: Vec<_> = here.iter().filter(holds_old_id).collect();
        let strangers: Vec<_> =
            elsewhere.iter().filter(holds_old_id).map(|(held, _)| &held.resource().address).collect();
        let live = gather(dependents.iter().map(|(held, _)| self.live_side(*held)))?;
        for ((held, mentions), live) in dependents.into_iter().zip(live) {
            self.follow(*held, mentions, live)?;
        }
        for address in strangers {
            self.repair.notes.push(format!("{address}, in another state, holds an old ID too; check that state next."));
        }
        for (address, touched) in &self.touched {
            self.repair.set_changed(address, touched.held.resource().attributes(), &touched.attributes);
        }
        self.follow_in_outputs();
        Ok(self.repair)
    }

    /// The new ID for a mention, if what it means was rebound.
    fn successor(&self, mention: &Mention) -> Option<&str> {
        let is_meant =
            |(held, _): &&(Managed, String)| held.known().is_some_and(|(found, _)| found.is_one_of(mention.targets));
        self.renamed.get(mention.id.as_str())?.iter().find(is_meant).map(|(_, new)| new.as_str())
    }

    fn entry(&mut self, held: Managed<'a>) -> &mut Touched<'a> {
        let resource = held.resource();
        self.touched.entry(&resource.address).or_insert_with(|| Touched {
            held,
            attributes: resource.attributes().clone(),
            object: None,
        })
    }

    fn bind(&mut self, held: Managed<'a>, object: Object) -> Result<(), Stop> {
        let (reader, own) = self.inspector.reader_of(held)?;
        let (resource_type, address) = (reader.resource_type, &held.resource().address);
        let examined = self.inspector.beside(held, object.clone())?;
        // What only the service sets, such as a key ID, belongs to the new object.
        let is_computed =
            |path: &Path| resource_type.attributes.get(path.attribute()).is_some_and(|attribute| attribute.computed);
        let computed = examined.comparison.changes.iter().filter(|change| {
            change.is_drift() && is_computed(&change.path) && !self.inspector.is_masked(&change.right)
        });
        let mut attributes = diff::take_right(held.resource().attributes(), computed)?;
        for (name, value) in object.locator.iter().filter(|(name, value)| own.get(name) != Some(value)) {
            let used = resource_type.spellings(name).find(|spelling| !is_empty(&attributes[spelling])).unwrap_or(name);
            attributes.get_mut(used).into_iter().for_each(|stored| *stored = value.into());
        }
        if let (Some(id), Some(stored)) = (resource_type.state_id(&object.locator), attributes.get_mut("id")) {
            *stored = id.into();
        }
        if let Some((old, new)) =
            held.own_id().zip(object.locator.get(&resource_type.identity.attribute)).filter(|(old, new)| old != new)
        {
            for twin in resource_type
                .identity
                .twins
                .iter()
                .filter(|twin| twin.get(held.resource().attributes()).is_some_and(|it| *it == old))
            {
                twin.set(&mut attributes, new.into())?;
                self.note_twin(held, twin);
            }
            self.renamed.entry(old).or_default().push((held, new.to_owned()));
        }
        let kept: Vec<String> =
            resource_type.attributes.secret_paths(&attributes).iter().map(Path::to_string).collect();
        if !kept.is_empty() {
            self.repair
                .notes
                .push(format!("{address} keeps the old object's {}, which may be stale.", kept.join(", ")));
        }
        self.claimed.insert(resource_type.key_of(reader.tenant, &object.locator));
        *self.entry(held) = Touched { held, attributes, object: Some(object) };
        Ok(())
    }

    fn note_twin(&mut self, held: Managed, twin: &Path) {
        if held.known().and_then(|(found, _)| found.attributes.at(twin)).is_some_and(|attribute| !attribute.computed) {
            let address = &held.resource().address;
            self.repair.notes.push(format!(
                "If the configuration sets {twin} of {address}, change it there too, or the object is replaced."
            ));
        }
    }

    /// Rebinds each lost resource that the new IDs lead to, and says whether there was one.
    fn bind_children(&mut self, all: &[(Managed<'a>, Vec<Mention>)]) -> Result<bool, Stop> {
        let unbound = all.iter().filter(|(held, _)| !self.is_rebound(*held));
        let found = gather(unbound.map(|(held, mentions)| Ok((*held, self.found_through(*held, mentions)?))))?;
        let mut has_bound = false;
        for (held, matches) in found {
            if let ([only], Some((resource_type, tenant))) = (matches.as_slice(), held.known())
                && only.certain
                && (resource_type.shared_unless.is_some()
                    || !self.claimed.contains(&resource_type.key_of(tenant, &only.object.locator)))
            {
                self.bind(held, only.object.clone())?;
                has_bound = true;
            }
        }
        Ok(has_bound)
    }

    fn is_rebound(&self, held: Managed) -> bool {
        self.touched.get(held.resource().address.as_str()).is_some_and(|touched| touched.object.is_some())
    }

    /// What a lost resource matches once the IDs that locate or name it are the new ones.
    fn found_through(&self, held: Managed<'a>, mentions: &[Mention]) -> Result<Vec<Match>, Halt> {
        let renames: Vec<_> = mentions
            .iter()
            .filter(|it| is_identifying(held, it))
            .filter_map(|it| Some((it, self.successor(it)?)))
            .collect();
        if renames.is_empty() {
            return Ok(Vec::new());
        }
        let mut attributes = held.resource().attributes().clone();
        renames.into_iter().for_each(|(mention, new)| rename(&mut attributes, mention, new));
        match self
            .inspector
            .is_gone(held)
            .and_then(|is_gone| is_gone.then(|| self.inspector.matches_given(held, attributes)).transpose())
        {
            Ok(matches) => Ok(matches.unwrap_or_default()),
            Err(Halt::Unreadable(_)) => Ok(Vec::new()),
            Err(pending) => Err(pending),
        }
    }

    /// The IDs that a dependent's live object holds, or `None` if that cannot be told.
    fn live_side(&self, held: Managed<'a>) -> Result<Option<Vec<Mention>>, Halt> {
        let examined =
            match self.touched.get(held.resource().address.as_str()).and_then(|touched| touched.object.clone()) {
                Some(object) => self.inspector.beside(held, object).map(Some),
                None => self.inspector.examine(held),
            };
        match examined {
            Ok(examined) => {
                Ok(examined.zip(held.known()).map(|(examined, (found, _))| mentions(found, &examined.live)))
            }
            Err(Halt::Unreadable(_)) => Ok(None),
            Err(pending) => Err(pending),
        }
    }

    /// Rewrites the references on which the tenant agrees, and says why each other one is left.
    fn follow(&mut self, held: Managed<'a>, stored: &[Mention], live: Option<Vec<Mention>>) -> Result<(), Stop> {
        let address = &held.resource().address;
        let is_rebound = self.is_rebound(held);
        let has_candidates = !is_rebound && live.is_none() && !self.found_through(held, stored)?.is_empty();
        let holds = |all: &[Mention], at: &Mention, id: &str| {
            all.iter().any(|it| it.id == id && it.path.attribute() == at.path.attribute())
        };
        for mention in stored {
            let Some(new) = self.successor(mention).map(str::to_owned) else { continue };
            let reason = match &live {
                _ if is_identifying(held, mention) && (is_rebound || has_candidates) => None,
                Some(live) if holds(live, mention, &new) && !holds(stored, mention, &new) => None,
                Some(live) if holds(live, mention, &mention.id) => Some("the tenant still holds it there"),
                Some(_) => Some("the tenant does not hold the new one there"),
                None => Some("its own object was not found"),
            };
            match reason {
                None => rename(&mut self.entry(held).attributes, mention, &new),
                Some(reason) => {
                    self.repair.notes.push(format!("{address} keeps the old ID in {}: {reason}.", mention.path))
                }
            }
        }
        if has_candidates {
            self.repair.notes.push(format!("{address} has no certain candidate under its new parent; rebind it next."));
        }
        Ok(())
    }

    /// An output has no catalog entry, so it follows only where the whole text is an ID that can mean nothing else.
    fn follow_in_outputs(&mut self) {
        let Some(service) =
            self.root.known().map(|(_, tenant)| tenant.service).filter(|service| service.has_opaque_ids())
        else {
            return;
        };
        let mut replace = |text: &mut String| {
            let is_unshared = self.inspector.inventory.with_id(text).all(|held| self.is_rebound(held));
            let new = self
                .renamed
                .get(text.as_str())
                .and_then(|all| all.first())
                .filter(|_| is_unshared && catalog::looks_like_id(service, text));
            new.map(|(_, new)| new.clone_into(text)).is_some()
        };
        let outputs = self.inspector.inventory.states()[self.root.state()].outputs().iter().filter_map(|output| {
            let mut value = output.value.clone();
            rewrite_texts(&mut value, &mut replace).then(|| Edit::SetOutput { name: output.name.clone(), value })
        });
        let edits: Vec<Edit> = outputs.collect();
        self.repair.edits.extend(edits);
    }
}

/// Whether the mention is part of where the object is, or of its natural key.
fn is_identifying(held: Managed, mention: &Mention) -> bool {
    held.known().is_some_and(|(found, _)| {
        let locates = found
            .locating
            .iter()
            .any(|name| found.spellings(name).any(|spelling| spelling == mention.path.attribute()));
        locates || found.keys.iter().flatten().any(|path| *path == mention.path)
    })
}

fn rename(attributes: &mut Value, mention: &Mention, new: &str) {
    let text = mention.path.get(attributes).and_then(|value| value.as_str().map(str::to_owned));
    let renamed = match text {
        Some(text) if mention.is_within => catalog::replace_id_within(&text, &mention.id, new),
        Some(text) if text == mention.id => new.to_owned(),
        _ => return,
    };
    // The path was just read, so it can be set.
    mention.path.set(attributes, renamed.into()).ok();
}
