//! Collects one repair's edits to the configuration, and its advice about them.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::path::Component;

use crate::catalog::Attribute;
use crate::code::hcl::{BlockKey, CodeError, Configuration};
use crate::hint::{Hint, Hinted};
use crate::inspect::Inventory;
use crate::repair::{CodeChanges, CodeContext, Note, Refusal};
use crate::state::terraform::{Key, TerraformAddress};
use crate::state::{Resource, State};
use crate::tenant::Tenant;
use crate::value::text::listed;
use crate::value::{self, Path, Value};

const NOT_WRITTEN: &str = "# Not written:\n";

pub struct Draft<'d> {
    pub context: &'d CodeContext<'d>,
    pub configuration: Configuration,
    /// As it was before this repair.
    original: Configuration,
    pub changes: CodeChanges,
    /// Shown after the edits, and never written.
    offers: Vec<String>,
    /// The managed resources after the repair, by the block that declares them.
    instances: OnceCell<HashMap<BlockKey, Vec<&'d Resource>>>,
}

#[derive(Debug, thiserror::Error)]
#[error("this changes only the configuration, which was to be left alone, and no repair file holds such a change")]
struct OnlyCode;

impl Hinted for OnlyCode {
    fn hint(&self) -> Option<Hint> {
        Some(Hint::WriteWithCode)
    }
}

impl<'d> Draft<'d> {
    pub fn new(context: &'d CodeContext<'d>) -> Self {
        let configuration = context.files.configuration();
        let (original, changes) = (configuration.clone(), CodeChanges::default());
        Self { context, configuration, original, changes, offers: Vec::new(), instances: OnceCell::new() }
    }

    /// For a repair that changes nothing but code.
    pub fn to_write(context: &'d CodeContext<'d>) -> Result<Self, Refusal> {
        if context.writes_code { Ok(Self::new(context)) } else { Err(OnlyCode.into()) }
    }

    pub fn note(&mut self, note: Note) {
        self.changes.notes.push(note);
    }

    /// Says what kept an edit from being made.
    pub fn obstacle(&mut self, error: &CodeError) {
        self.note(Note::ByHand(error.notice()));
    }

    /// What the next plan does once the edits are written.
    pub fn forecast(&mut self, text: impl Into<String>) {
        self.changes.forecast = Some(Note::forecast(text.into()));
    }

    /// Shows how `edited`, a changed copy of the configuration, differs from it.
    pub fn offer(&mut self, edited: &Configuration) {
        let edits = edited.edits_since(&self.configuration);
        self.offers.extend(edits.iter().map(|edit| format!("{NOT_WRITTEN}{}", edit.diff())));
    }

    pub fn offer_text(&mut self, code: String) {
        self.offers.push(code);
    }

    /// Every resource that comes from an address's block, through its repetition or that of its module.
    pub fn instances_of(&self, address: &TerraformAddress) -> &[&'d Resource] {
        let Ok(key) = self.original.block_key(address) else { return &[] };
        let by_block = self.instances.get_or_init(|| {
            let mut by_block: HashMap<BlockKey, Vec<&Resource>> = HashMap::new();
            for resource in self.context.after.managed() {
                if let Some(key) = resource.address.terraform().ok().and_then(|it| self.original.block_key(it).ok()) {
                    by_block.entry(key).or_default().push(resource);
                }
            }
            by_block
        });
        by_block.get(&key).map_or(&[], Vec::as_slice)
    }

    /// Names the instances that an edit to a block reaches although the repair was not about them.
    pub fn note_shared(&mut self, address: &TerraformAddress, is_meant: impl Fn(&Resource) -> bool) {
        let others = self.instances_of(address).iter().filter(|other| !is_meant(other));
        let others = listed(others.map(|other| &other.address));
        if !others.is_empty() {
            self.note(Note::remark(format!("The block is shared, so this also applies to {others}")));
        }
    }

    /// The expression for a managed object, where the block at `from` can refer to it without making a cycle.
    pub fn references<'r>(
        &self,
        inventory: &'r Inventory,
        from: &'r TerraformAddress,
        tenant: Option<&'r Tenant>,
    ) -> impl Fn(&Attribute, &str) -> Option<String> + use<'r> {
        let (project, configuration) = (self.context.planner.project, self.configuration.clone());
        move |attribute, id| {
            let target = inventory.target(tenant?, &attribute.refers_to, id)?;
            let address = target.resource().address.terraform().ok()?;
            let is_reachable = target.project() == project
                && address.module == from.module
                && address.block() != from.block()
                && !target.resource().dependencies().contains(&from.block().to_string())
                && (configuration.is_empty() || configuration.place_of(address).is_ok());
            let name = if target.resource().id() == Some(id) { "id" } else { &target.known()?.0.identity.attribute };
            is_reachable.then(|| format!("{}.{name}", TerraformAddress { module: Vec::new(), ..address.clone() }))
        }
    }

    /// What the state holds for a reference in the module of the block at `from`.
    pub fn stored_references<'r>(&self, from: &'r TerraformAddress) -> impl Fn(&Path) -> Option<Value> + use<'d, 'r> {
        let state: &State = self.context.after;
        move |reference| {
            let (steps, name_end) = (reference.steps(), if reference.attribute() == "data" { 3 } else { 2 });
            let resource: TerraformAddress =
                steps.get(..name_end)?.iter().cloned().collect::<Path>().to_string().parse().ok()?;
            let at = |key, rest: usize| {
                let address = TerraformAddress { module: from.module.clone(), key, ..resource.clone() };
                let stored = state.get(&address.to_string())?;
                Some(steps.get(rest..)?.iter().cloned().collect::<Path>().get(stored.attributes())?.into_owned())
            };
            let key = match steps.get(name_end)? {
                value::Step::Index(index) => Key::Number(*index as u64),
                value::Step::Name(key) => Key::Text(key.clone()),
            };
            at(None, name_end).or_else(|| at(Some(key), name_end + 1))
        }
    }

    pub fn finish(self) -> CodeChanges {
        let Self { context, configuration, original, mut changes, offers, .. } = self;
        let edits = configuration.edits_since(&original);
        let is_outside = |path: &&std::path::PathBuf| path.components().next() == Some(Component::ParentDir);
        for path in edits.iter().map(|edit| &edit.path).filter(is_outside).collect::<BTreeSet<_>>() {
            let text = format!("{} is outside this project, and other projects may use it too", path.display());
            changes.notes.push(Note::remark(text));
        }
        let heading = if context.writes_code { "" } else { NOT_WRITTEN };
        changes.listings = edits.iter().map(|edit| format!("{heading}{}", edit.diff())).chain(offers).collect();
        match (edits.is_empty(), context.writes_code) {
            (true, _) => {}
            (false, true) => changes.configuration = Some(configuration),
            (false, false) => changes.forecast = None,
        }
        changes
    }
}
