//! Binds resources to other objects, and follows the catalog's references to whatever holds their old IDs.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::{Note, Planner, Repair, Stop};
use crate::catalog::{self, Object, ObjectKey};
use crate::diff;
use crate::hint::{Hint, Notice};
use crate::inspect::{Inspector, Managed, Match, Mention, mentions};
use crate::state::{Address, Edit};
use crate::tenant::Halt;
use crate::value::text::listed;
use crate::value::{Path, Value, is_empty, rewrite_texts};

/// A resource with the IDs that it holds.
type Holder<'a> = (Managed<'a>, Vec<Mention>);

/// One resource that the rebind touches.
struct Touched<'a> {
    managed: Managed<'a>,
    attributes: Value,
    /// Its new object, if it was rebound itself.
    object: Option<Object>,
}

pub(super) struct Cascade<'r, 'a> {
    planner: &'r Planner<'a>,
    inspector: Inspector<'a>,
    touched: IndexMap<&'a Address, Touched<'a>>,
    /// Each old ID, with the resource that had it and its new one.
    renamed: HashMap<&'a str, Vec<(Managed<'a>, String)>>,
    claimed: HashSet<ObjectKey>,
    repair: &'r mut Repair,
}

impl<'r, 'a> Cascade<'r, 'a> {
    /// Adds the edits for all of `roots` together, so that a resource that refers to many of them is edited once.
    /// Gives every address that was rebound, children included.
    pub fn run(
        planner: &'r Planner<'a>,
        roots: Vec<(Managed<'a>, Object)>,
        repair: &'r mut Repair,
    ) -> Result<HashSet<&'a Address>, Stop> {
        let inspector = planner.inspector();
        let (touched, renamed, claimed) = Default::default();
        let mut cascade = Self { planner, inspector, touched, renamed, claimed, repair };
        planner.all(roots, |(managed, object)| cascade.bind(managed, object))?;
        let holder =
            |managed: Managed<'a>| Some((managed, mentions(managed.known()?.0, managed.resource().attributes())));
        let (here, elsewhere): (Vec<Holder>, Vec<Holder>) = inspector
            .inventory
            .managed()
            .filter_map(holder)
            .partition(|(managed, _)| managed.project() == planner.project);
        while cascade.bind_children(&here)? {}

        let holds_old_id =
            |(managed, mentions): &&Holder| mentions.iter().any(|it| cascade.successor(*managed, it).is_some());
        let dependents: Vec<&Holder> = here.iter().filter(holds_old_id).collect();
        let strangers: Vec<&Holder> = elsewhere.iter().filter(holds_old_id).collect();
        let live = planner.all(&dependents, |(managed, _)| Ok(cascade.live_side(*managed)?))?;
        planner.all(dependents.into_iter().zip(live), |((managed, mentions), live)| {
            cascade.follow(*managed, mentions, live)
        })?;
        for (managed, _) in strangers {
            let address = &managed.resource().address;
            cascade.note(Note::by_hand(format!(
                "{address}, in another state, holds an old ID too; check that state next."
            )));
        }
        for (address, touched) in &cascade.touched {
            cascade.repair.set_changed(address, touched.managed.resource().attributes(), &touched.attributes);
        }
        cascade.follow_in_outputs();
        Ok(cascade
            .touched
            .into_iter()
            .filter(|(_, touched)| touched.object.is_some())
            .map(|(address, _)| address)
            .collect())
    }

    fn note(&mut self, note: Note) {
        self.repair.notes.insert(note);
    }

    /// The new ID for one of `holder`'s mentions, if the object that it names was rebound.
    fn successor(&self, holder: Managed, mention: &Mention) -> Option<&str> {
        let tenant = holder.known()?.1;
        let is_meant = |(managed, _): &&(Managed, String)| {
            managed.known().is_some_and(|(found, own)| own == tenant && found.is_one_of(mention.targets))
        };
        self.renamed.get(mention.id.as_str())?.iter().find(is_meant).map(|(_, new)| new.as_str())
    }

    fn entry(&mut self, managed: Managed<'a>) -> &mut Touched<'a> {
        let resource = managed.resource();
        self.touched.entry(&resource.address).or_insert_with(|| Touched {
            managed,
            attributes: resource.attributes().clone(),
            object: None,
        })
    }

    fn bind(&mut self, managed: Managed<'a>, object: Object) -> Result<(), Stop> {
        let (reader, own) = self.inspector.reader_of(managed)?;
        let (resource_type, address) = (reader.resource_type, &managed.resource().address);
        let examined = self.inspector.beside(managed, object.clone())?;
        // What only the service sets, such as a key ID, belongs to the new object.
        let is_computed =
            |path: &Path| resource_type.attributes.get(path.attribute()).is_some_and(|attribute| attribute.computed);
        let computed = examined.comparison.changes.iter().filter(|change| {
            change.is_drift() && is_computed(&change.path) && !self.inspector.is_masked(&change.right)
        });
        let mut attributes = diff::take_right(managed.resource().attributes(), computed)?;
        for (name, value) in object.locator.iter().filter(|(name, value)| own.get(name) != Some(value)) {
            let used = resource_type.spellings(name).find(|spelling| !is_empty(&attributes[spelling])).unwrap_or(name);
            attributes.get_mut(used).into_iter().for_each(|stored| *stored = value.into());
        }
        if let (Some(id), Some(stored)) = (resource_type.state_id(&object.locator), attributes.get_mut("id")) {
            *stored = id.into();
        }
        if let Some((old, new)) =
            managed.own_id().zip(object.locator.get(&resource_type.identity.attribute)).filter(|(old, new)| old != new)
        {
            for twin in resource_type
                .identity
                .twins
                .iter()
                .filter(|twin| twin.get(managed.resource().attributes()).is_some_and(|it| *it == old))
            {
                twin.set(&mut attributes, new.into())?;
                self.note_twin(managed, twin);
            }
            self.renamed.entry(old).or_default().push((managed, new.to_owned()));
        }
        let kept: Vec<String> =
            resource_type.attributes.secret_paths(&attributes).iter().map(Path::to_string).collect();
        if !kept.is_empty() {
            self.note(Note::remark(format!(
                "{address} keeps the old object's {}, which may be stale.",
                kept.join(", ")
            )));
        }
        self.claimed.insert(resource_type.key_of(reader.tenant, &object.locator));
        *self.entry(managed) = Touched { managed, attributes, object: Some(object) };
        Ok(())
    }

    fn note_twin(&mut self, managed: Managed, twin: &Path) {
        if managed.known().and_then(|(found, _)| found.attributes.at(twin)).is_some_and(|attribute| !attribute.computed)
        {
            let address = &managed.resource().address;
            self.note(Note::by_hand(format!(
                "If the configuration sets {twin} of {address}, change it there too, or the object is replaced."
            )));
        }
    }

    /// Rebinds each lost resource that the new IDs lead to, and says whether there was one.
    fn bind_children(&mut self, all: &[Holder<'a>]) -> Result<bool, Stop> {
        let unbound: Vec<&Holder> = all.iter().filter(|(managed, _)| !self.is_rebound(*managed)).collect();
        let found =
            self.planner.all(unbound, |(managed, mentions)| Ok((*managed, self.found_through(*managed, mentions)?)))?;
        let mut has_bound = false;
        for (managed, matches) in found {
            if let ([only], Some((resource_type, tenant))) = (matches.as_slice(), managed.known())
                && only.certain
                && (resource_type.shared_unless.is_some()
                    || !self.claimed.contains(&resource_type.key_of(tenant, &only.object.locator)))
            {
                self.bind(managed, only.object.clone())?;
                has_bound = true;
            }
        }
        Ok(has_bound)
    }

    fn is_rebound(&self, managed: Managed) -> bool {
        self.touched.get(&managed.resource().address).is_some_and(|touched| touched.object.is_some())
    }

    /// What a lost resource matches once the IDs that locate or name it are the new ones.
    fn found_through(&self, managed: Managed<'a>, mentions: &[Mention]) -> Result<Vec<Match>, Halt> {
        let renames: Vec<_> = mentions
            .iter()
            .filter(|it| is_identifying(managed, it))
            .filter_map(|it| Some((it, self.successor(managed, it)?)))
            .collect();
        if renames.is_empty() {
            return Ok(Vec::new());
        }
        let mut attributes = managed.resource().attributes().clone();
        renames.into_iter().for_each(|(mention, new)| rename(&mut attributes, mention, new));
        match self
            .inspector
            .is_gone(managed)
            .and_then(|is_gone| is_gone.then(|| self.inspector.matches_given(managed, attributes)).transpose())
        {
            Ok(matches) => Ok(matches.unwrap_or_default()),
            Err(Halt::Unreadable(_)) => Ok(Vec::new()),
            Err(pending) => Err(pending),
        }
    }

    /// The IDs that a dependent's live object holds, or `None` if that cannot be told.
    fn live_side(&self, managed: Managed<'a>) -> Result<Option<Vec<Mention>>, Halt> {
        let examined = match self.touched.get(&managed.resource().address).and_then(|touched| touched.object.clone()) {
            Some(object) => self.inspector.beside(managed, object).map(Some),
            None => self.inspector.examine(managed),
        };
        match examined {
            Ok(examined) => {
                Ok(examined.zip(managed.known()).map(|(examined, (found, _))| mentions(found, &examined.live)))
            }
            Err(Halt::Unreadable(_)) => Ok(None),
            Err(pending) => Err(pending),
        }
    }

    /// Rewrites the references on which the tenant agrees, and says why each other one is left.
    fn follow(&mut self, managed: Managed<'a>, stored: &[Mention], live: Option<Vec<Mention>>) -> Result<(), Stop> {
        let address = &managed.resource().address;
        let is_rebound = self.is_rebound(managed);
        let has_candidates = !is_rebound && live.is_none() && !self.found_through(managed, stored)?.is_empty();
        let ids_in = |all: &[Mention]| -> HashSet<(String, String)> {
            all.iter().map(|it| (it.path.attribute().to_owned(), it.id.clone())).collect()
        };
        let (stored_ids, live_ids) = (ids_in(stored), live.as_deref().map(ids_in));
        for mention in stored {
            let Some(new) = self.successor(managed, mention).map(str::to_owned) else { continue };
            let [with_old, with_new] = [&mention.id, &new].map(|id| (mention.path.attribute().to_owned(), id.clone()));
            let reason = match &live_ids {
                _ if is_identifying(managed, mention) && (is_rebound || has_candidates) => None,
                Some(live) if live.contains(&with_new) && !stored_ids.contains(&with_new) => None,
                Some(live) if live.contains(&with_old) => Some("the tenant still holds it there"),
                Some(_) => Some("the tenant does not hold the new one there"),
                None => Some("its own object was not found"),
            };
            match reason {
                None => rename(&mut self.entry(managed).attributes, mention, &new),
                Some(reason) => {
                    self.note(Note::remark(format!("{address} keeps the old ID in {}: {reason}.", mention.path)))
                }
            }
        }
        if has_candidates {
            let text = format!("{address} has no certain candidate under its new parent.");
            self.note(Note::ByHand(Notice::new(text, Hint::PickCandidate)));
        }
        Ok(())
    }

    /// An output has no catalog entry, so it follows only where the whole text is an ID that can mean nothing else. Any
    /// other old ID in it is pointed out.
    fn follow_in_outputs(&mut self) {
        for output in self.planner.state.outputs() {
            let mut value = output.value.clone();
            let mut replace = |text: &mut String| self.only_successor(text).map(|new| new.clone_into(text)).is_some();
            let has_changed = rewrite_texts(&mut value, &mut replace);
            let text = value.to_string();
            let words = text.split(|character: char| !character.is_alphanumeric() && !"-_".contains(character));
            let stale: IndexSet<&str> = words.filter(|word| self.renamed.contains_key(word)).collect();
            if !stale.is_empty() {
                let (name, ids) = (&output.name, listed(stale));
                self.note(Note::remark(format!("The output {name} keeps the old ID {ids} until the next apply.")));
            }
            if has_changed {
                self.repair.edits.push(Edit::SetOutput { name: output.name.clone(), value });
            }
        }
    }

    /// The new ID, if every resource with the old one was rebound, or only borrows it, as an assignment does its group's.
    fn only_successor(&self, old: &str) -> Option<&str> {
        let borrows = |managed: Managed| {
            managed.known().is_some_and(|(found, _)| {
                mentions(found, managed.resource().attributes()).iter().any(|it| it.id == old)
            })
        };
        let (owner, new) = self.renamed.get(old)?.iter().find(|(managed, _)| !borrows(*managed))?;
        let service = owner.known()?.0.service;
        let is_opaque = service.has_opaque_ids() && catalog::looks_like_id(service, old);
        let mut holders = self.inspector.inventory.with_id(old);
        (is_opaque && holders.all(|other| self.is_rebound(other) || borrows(other))).then_some(new)
    }
}

/// Whether the mention is part of where the object is, or of its natural key.
fn is_identifying(managed: Managed, mention: &Mention) -> bool {
    managed.known().is_some_and(|(found, _)| {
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
