//! What each kind of repair asks of the configuration.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexMap;

use super::draft::Draft;
use crate::catalog::{self, Kind};
use crate::code::hcl::{CodeError, Kept, NewBlock};
use crate::diff::IgnoreRule;
use crate::inspect::mask_for;
use crate::plan::{IgnorePath, Shape, listed};
use crate::repair::{CodeChange, Operation};
use crate::session::SessionError;
use crate::state::terraform::TerraformAddress;
use crate::state::{Edit, NewResource, Resource};
use crate::value::{Mask, Path, Secrets, Value, scalar_text};

impl Draft<'_> {
    /// Fails only where the edit is what was asked for. Beside a repair of the state, an obstacle is a note.
    pub fn follow(&mut self, operation: &Operation) -> Result<(), SessionError> {
        let edits = self.repair.edits.clone();
        match operation {
            Operation::Ignore { rule, .. } => return self.ignore(rule),
            Operation::PreventDestroy { address } => return self.protect(address),
            Operation::Configure { address, change, .. } => return self.configure(&address.parse()?, change),
            Operation::Accept { address, .. } => self.accept(self.before().find(address)?)?,
            Operation::Move { .. } => self.relocate(&edits)?,
            _ => {
                for edit in &edits {
                    match edit {
                        Edit::Insert(new) => self.declare(new)?,
                        Edit::Forget { address } if self.after.get(address).is_none() => {
                            self.undeclare(&address.parse()?)
                        }
                        _ => {}
                    }
                }
                self.point_out_old_ids(&edits);
            }
        }
        Ok(())
    }

    fn ignore(&mut self, rule: &IgnoreRule) -> Result<(), SessionError> {
        let (session, state) = (self.session, self.before());
        let mut blocks: IndexMap<TerraformAddress, Vec<&Resource>> = IndexMap::new();
        for resource in state.managed().filter(|resource| rule.covers_address(&resource.address)) {
            blocks.entry(resource.address.parse::<TerraformAddress>()?.block()).or_default().push(resource);
        }
        let schemas = session.schemas(self.project).and_then(Result::ok).unwrap_or_default();
        let (mut refusals, block_count) = (Vec::new(), blocks.len());
        for (block, covered) in blocks {
            let shape =
                Shape::of(catalog::find(&block.type_name), covered.first().and_then(|resource| schemas.of(resource)));
            let done = self.ignorable(rule, &block, &covered, shape).and_then(|paths| {
                self.configuration
                    .ignore_changes(&block, &paths.iter().map(|it| it.hcl.clone()).collect::<Vec<_>>())?;
                Ok(paths)
            });
            match done {
                Ok(paths) => paths.into_iter().filter_map(|path| path.also_hides).for_each(|wider| self.note(wider)),
                Err(refusal) => {
                    refusals.push(refusal);
                    continue;
                }
            }
            let mut others = self.sharing(&block);
            others.retain(|other| !rule.covers_address(other));
            self.note_others(&others);
        }
        if let Some(first) = refusals.first().filter(|_| refusals.len() == block_count) {
            return Err(first.clone().into());
        }
        refusals.iter().for_each(|refusal| self.note(format!("Not in the configuration: {refusal}")));
        if rule.until.is_some() {
            self.note("Only statemend's own rule expires. `ignore_changes` stays until somebody removes it");
        }
        let outcome = "The plan ignores it too. A replacement would still use the configured value";
        self.settle("quiets statemend alone", outcome.to_owned());
        Ok(())
    }

    /// A path has to work for every covered instance, as stored and, where the tenant has been read, as it is live.
    fn ignorable(
        &self,
        rule: &IgnoreRule,
        block: &TerraformAddress,
        covered: &[&Resource],
        shape: Shape,
    ) -> Result<Vec<IgnorePath>, CodeError> {
        self.configuration.place_of(block)?;
        let inspector = self.session.inspector(self.session.live().answers());
        let live =
            |resource: &&Resource| inspector.examine(inspector.inventory.get(self.project, &resource.address)?).ok()?;
        let live: Vec<Value> = covered.iter().filter_map(live).map(|examined| examined.live).collect();
        let is_stated = |name: &str| self.configuration.states(block, name);
        // What the block leaves out is null on the configuration's side.
        let members = covered.iter().filter_map(|resource| resource.attributes().as_object()).take(1).flatten();
        let configured: Value = members.map(|(name, value)| (name, is_stated(name).then(|| value.clone()))).collect();
        let sides: Vec<&Value> = covered.iter().map(|it| it.attributes()).chain(&live).chain([&configured]).collect();
        shape.ignorable(&rule.path, &sides, is_stated).map_err(|why| CodeError::Refused(format!("in {block}, {why}")))
    }

    fn protect(&mut self, typed: &str) -> Result<(), SessionError> {
        let address: TerraformAddress = self.before().find(typed)?.address.parse()?;
        if address.is_data {
            return Err(SessionError::refused(format!("{address} is a data source, which nothing destroys")));
        }
        if self.configuration.prevent_destroy(&address)? {
            self.note(
                "A plan that would destroy or replace it now fails instead. Removing its block removes the guard too",
            );
            self.note_others(&self.sharing(&address));
        } else {
            self.repair.summary = format!("{address} is protected already");
        }
        Ok(())
    }

    fn configure(&mut self, address: &TerraformAddress, change: &CodeChange) -> Result<(), SessionError> {
        match change {
            CodeChange::MovedFrom(from) => {
                self.configuration.add_moved(&from.parse()?, address)?;
                self.note("The next apply records the move, and destroys nothing for it");
                return Ok(());
            }
            CodeChange::IgnoreChanges(paths) => drop(self.configuration.ignore_changes(address, paths)?),
            CodeChange::KeepLive { planned, live } => self.pin(address, planned, live)?,
        }
        self.note_others(&self.sharing(address));
        Ok(())
    }

    fn pin(&mut self, address: &TerraformAddress, planned: &Value, live: &Value) -> Result<(), SessionError> {
        let known = catalog::find(&address.type_name);
        let held = self.session.inventory().get(self.project, &address.to_string());
        let evaluate = self.evaluator(address);
        let references = self.references(address, held.and_then(|held| Some(held.known()?.1.clone())));
        for (name, value) in live.as_object().into_iter().flatten() {
            // Layout or order may be the very difference: JSON is written as it is, and a set that seems to need no
            // change is tried again as a list.
            let attribute = known.and_then(|known| known.attributes.get(name)).filter(|it| it.kind != Kind::Json);
            let mut keep = |attribute| {
                let sides = (&planned[name], value);
                self.configuration.keep_value(address, (name, attribute), sides, (&references, &evaluate))
            };
            if keep(attribute)? == Kept::Already && keep(None)? == Kept::Already {
                return Err(SessionError::refused(format!(
                    "{}: no change to a literal would make `{name}` plan as it is live; plan again, or ignore it",
                    self.configuration.place_of(address)?
                )));
            }
        }
        Ok(())
    }

    fn accept(&mut self, old: &Resource) -> Result<(), SessionError> {
        let Some(new) = self.after.get(&old.address).filter(|_| !self.configuration.is_empty()) else { return Ok(()) };
        let address: TerraformAddress = old.address.parse()?;
        let held = self.session.inventory().get(self.project, &old.address).and_then(|held| held.known());
        let evaluate = self.evaluator(&address);
        let references = self.references(&address, held.map(|(_, tenant)| tenant.clone()));
        let only_live = serde_json::json!({"secrets": self.repair.secrets});
        let mask = mask_for(self.session.secrets(), &old.type_name, Some(old), &[new.attributes(), &only_live]);
        let (mut is_settled, mut offered) = (true, None);
        let changed =
            new.attributes().as_object().into_iter().flatten().filter(|(name, it)| old.attributes()[name] != **it);
        for (name, value) in changed {
            let attribute = held.and_then(|(known, _)| known.attributes.get(name));
            let is_computed = attribute.is_some_and(|it| it.computed) && !self.configuration.states(&address, name);
            if is_computed || self.configuration.ignores(&address, name) {
                continue;
            }
            let [stored, live] = [&old.attributes()[name], value].map(|side| mask.hide(&Path::name(name), side));
            let mut others = self.sharing(&address);
            let differing =
                |other: &&str| self.after.get(other).is_some_and(|other| other.attributes()[name] != *value);
            let unwilling: Vec<&str> = others.extract_if(.., |other| differing(other)).collect();
            let mut edited = self.configuration.clone();
            let advice =
                match edited.keep_value(&address, (name, attribute), (&stored, &live), (&references, &evaluate)) {
                    _ if attribute.is_some_and(|attribute| attribute.service_only.contains(value)) => {
                        format!("No configuration can ask for `{name}` = {live}; mend its cause in the tenant")
                    }
                    Ok(_) if stored == live => {
                        format!("`{name}` holds a secret; change it where the configuration gets it")
                    }
                    Ok(Kept::Edited(place)) if !unwilling.is_empty() => {
                        offered = Some(edited);
                        format!(
                            "{place} is left alone, since changing `{name}` there would also change {}",
                            listed(unwilling)
                        )
                    }
                    Ok(kept) => {
                        self.configuration = edited;
                        self.note_others(if kept == Kept::Already { &[] } else { &others });
                        continue;
                    }
                    Err(CodeError::ByHand { place, problem }) => {
                        format!("{place}: {problem}. To keep the live value, make it {live}")
                    }
                    Err(error) => error.to_string(),
                };
            is_settled = false;
            self.note(advice);
        }
        offered.iter().for_each(|edited| self.offer(edited));
        if is_settled {
            self.settle(
                "still reverts",
                "The configuration agrees, so the next plan keeps what is accepted".to_owned(),
            );
        }
        Ok(())
    }

    fn declare(&mut self, new: &NewResource) -> Result<(), SessionError> {
        const CAUTION: &str = "Unless the configuration declares";
        let address: TerraformAddress = new.address.parse()?;
        if let Ok(place) = self.configuration.place_of(&address) {
            if address.key.is_some()
                || self.configuration.is_repeated(&address)
                || address.module.iter().any(|it| it.key.is_some())
            {
                self.note(format!("{place} declares {}; check that its keys include this address", address.block()));
            } else {
                self.settle(
                    CAUTION,
                    format!("{place} declares it, and the next plan compares that with the live object"),
                );
            }
            return Ok(());
        }
        let Some(known) = catalog::find(&address.type_name) else { return Ok(()) };
        let tenant = self.session.inventory().tenant_of(self.project, known.service, &new.provider);
        let mask = Mask::new(self.session.secrets(), new.secret_paths.clone(), &[&new.attributes]);
        let mut values = mask.hide(&Path::default(), &new.attributes);
        let typed = Secrets::new(self.repair.secrets.clone());
        crate::value::rewrite_texts(&mut values, &mut |text| {
            *text = typed.scrub(text).into_owned();
            true
        });
        // A module gets the root's aliases through its call, under names of its own.
        let alias = new.provider.alias.as_ref().filter(|_| new.provider.module.is_some() || address.module.is_empty());
        let provider = alias.map(|alias| format!("{}.{alias}", new.provider.package));
        let block = match NewBlock::new(
            &address,
            &known.attributes,
            &values,
            provider,
            &self.references(&address, Some(tenant)),
        ) {
            Ok(block) => block,
            Err(obstacle) => {
                self.note(obstacle);
                return Ok(());
            }
        };
        self.new_block = Some(block.text());
        let mut edited = self.configuration.clone();
        match edited.add_resource(&block) {
            Ok(place) if address.module.iter().all(|step| step.key.is_none()) => {
                self.configuration = edited;
                self.settle(CAUTION, format!("{place} now declares it, so the next plan keeps it"));
            }
            Ok(place) => {
                self.offer(&edited);
                self.note(format!(
                    "A block at {place} would make one in every instance of its module, so it is not written"
                ));
            }
            Err(obstacle) => {
                self.offers.push(block.text());
                self.note(format!("Add the block above yourself: {obstacle}"));
            }
        }
        if !block.variables.is_empty() {
            self.note(format!(
                "Secrets are never written into code. Give a value to {}",
                listed(block.variables.iter().map(|it| format!("var.{it}")))
            ));
        }
        Ok(())
    }

    /// Forgetting is as often a step towards importing again, so the block's removal is only offered.
    fn undeclare(&mut self, address: &TerraformAddress) {
        match self.configuration.place_of(address) {
            Ok(place) if self.sharing(address).is_empty() => {
                let mut edited = self.configuration.clone();
                match edited.remove_resource(address) {
                    Ok(()) => self.offer(&edited),
                    Err(obstacle) => self.note(obstacle),
                }
                self.note(format!("{place} still declares it"));
            }
            Ok(place) => self.note(format!("{place} declares it among other instances; take its key out there")),
            Err(CodeError::NotDeclared(_) | CodeError::NoModule(_)) => {
                self.settle(
                    "While the configuration declares",
                    "The object itself is left alone, and no block declares it".to_owned(),
                );
            }
            Err(_) => {}
        }
    }

    fn relocate(&mut self, edits: &[Edit]) -> Result<(), SessionError> {
        let mut moves: Vec<(TerraformAddress, TerraformAddress)> = Vec::new();
        for edit in edits {
            if let Edit::Move { from, to } = edit {
                moves.push((from.parse()?, to.parse()?));
            }
        }
        let Some((from, to)) = moves.first().filter(|_| !self.configuration.is_empty()) else { return Ok(()) };
        let is_renaming = |(old, new): &(TerraformAddress, TerraformAddress)| {
            old.block() == from.block()
                && *new == TerraformAddress { name: to.name.clone(), ..old.clone() }
                && old.name != new.name
        };
        match self.configuration.place_of(to) {
            Ok(place) => self.note(format!("{place} declares {}", to.block())),
            Err(CodeError::NotDeclared(_)) if moves.iter().all(is_renaming) && self.sharing(from).is_empty() => {
                match self.configuration.rename(from, &to.name) {
                    Ok(_) => self.settle(
                        "must use the new address",
                        "The block and what refers to it are renamed too".to_owned(),
                    ),
                    Err(obstacle) => self.note(obstacle),
                }
            }
            Err(obstacle) => self.note(obstacle),
        }
        Ok(())
    }

    fn point_out_old_ids(&mut self, edits: &[Edit]) {
        let changed: HashSet<&str> = edits.iter().flat_map(Edit::addresses).map(|it| it.as_str()).collect();
        let mut replaced = BTreeSet::new();
        for (old, new) in
            changed.into_iter().filter_map(|address| self.before().get(address).zip(self.after.get(address)))
        {
            let own = catalog::find(&old.type_name).map_or("id", |known| &known.identity.attribute);
            let ids = scalar_text(&old.attributes()[own]).zip(scalar_text(&new.attributes()[own]));
            replaced.extend(ids.filter(|(old, new)| old != new));
        }
        for (old, new) in replaced {
            let places = self.configuration.mentions(&[old]).concat();
            if !places.is_empty() {
                let places = places.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
                self.note(format!("The old ID {old} is written at {places}. Change it to {new} there, or the next plan asks for the old one"));
            }
        }
    }
}
