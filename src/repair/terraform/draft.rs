//! Collects one repair's edits to the configuration, and its advice about them.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::path::Component;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::catalog::Attribute;
use crate::code::eval::{self, Evaluation};
use crate::code::hcl::{BlockKey, CodeError, Configuration};
use crate::code::source::{self, Goal, Inputs, Outcome, Report};
use crate::hint::{Hint, Hinted, Notice};
use crate::inspect::Inventory;
use crate::repair::{Cancelled, CodeChanges, CodeContext, Note, Progress, Refusal, Step};
use crate::state::terraform::{ModuleStep, TerraformAddress};
use crate::state::{Address, Resource};
use crate::value::text::listed;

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
    inventory: OnceCell<Inventory>,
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
        Self {
            context,
            configuration,
            original,
            changes,
            offers: Vec::new(),
            instances: OnceCell::new(),
            inventory: OnceCell::new(),
        }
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

    pub fn has_edits(&self) -> bool {
        !self.configuration.edits_since(&self.original).is_empty()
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

    /// The inventory with the state after the repair, in which a new resource can refer to another.
    pub fn inventory(&self) -> &Inventory {
        let (planner, after) = (self.context.planner, self.context.after);
        self.inventory.get_or_init(|| planner.inspector().inventory.with_state(planner.project, Arc::clone(after)))
    }

    /// The expression for the managed object that an attribute of `user` names by an ID. `None` unless the object is
    /// declared in `module` and referring to it makes no cycle.
    pub fn reference(&self, user: &Address, module: &[ModuleStep], attribute: &Attribute, id: &str) -> Option<String> {
        let (inventory, project) = (self.inventory(), self.context.planner.project);
        let target = inventory.target(inventory.get(project, user)?.known()?.1, &attribute.refers_to, id)?;
        let (address, from) = (target.resource().address.terraform().ok()?, user.terraform().ok()?.block());
        let is_reachable = target.project() == project
            && address.module == module
            && address.block() != from
            && !target.resource().dependencies().contains(&from.to_string())
            && (self.configuration.is_empty() || self.configuration.place_of(address).is_ok());
        let name = if target.resource().id() == Some(id) { "id" } else { &target.known()?.0.identity.attribute };
        is_reachable.then(|| format!("{}.{name}", TerraformAddress { module: Vec::new(), ..address.clone() }))
    }

    /// Evaluates the configuration as it is now, with the state after the repair.
    pub fn evaluate(&self) -> Evaluation {
        self.evaluate_with(&self.context.files.evaluation_settings())
    }

    /// The same, but it reads even the data files whose values nothing uses.
    pub fn evaluate_every_file(&self) -> Evaluation {
        self.evaluate_with(&eval::Settings { reads_every_file: true, ..self.context.files.evaluation_settings() })
    }

    fn evaluate_with(&self, settings: &eval::Settings) -> Evaluation {
        let evaluation = eval::evaluate(&self.configuration, settings, self.context.after, None);
        self.context.secrets.add(evaluation.secret_texts().iter().cloned());
        evaluation
    }

    /// The configuration with those of the goals met that can be proved. `evaluation` is from [`Self::evaluate`].
    pub fn reaching(&self, evaluation: &Evaluation, goals: &[Goal]) -> Result<(Configuration, Report), Cancelled> {
        let planner = self.context.planner;
        let progress = |done: usize| Progress { step: Step::EditingCode, done, total: goals.len() };
        let inputs = Inputs {
            settings: &self.context.files.evaluation_settings(),
            state: self.context.after,
            evaluation,
            referrer: &|user, module, attribute, id| self.reference(user, module, attribute, id),
            keeps_going: &|done| match done == goals.len() {
                true => (planner.report)(progress(done)).is_ok(),
                false => planner.advance(Step::EditingCode, done, goals.len()).is_ok(),
            },
        };
        let mut edited = self.configuration.clone();
        let report = source::edit_at_source(&mut edited, inputs, goals);
        (planner.report)(progress(goals.len()))?;
        Ok((edited, report))
    }

    /// Meets the goals that can be proved, and gives the outcome of each.
    pub fn reach(&mut self, evaluation: &Evaluation, goals: &[Goal]) -> Result<Vec<Outcome>, Cancelled> {
        let (edited, report) = self.reaching(evaluation, goals)?;
        self.configuration = edited;
        if !report.followers.is_empty() {
            let others = listed(&report.followers);
            self.note(Note::remark(format!(
                "The value is shared, so this also applies to {others}, where the state has it already"
            )));
        }
        Ok(report.outcomes)
    }

    /// Notes one refusal for each block and topic, since the instances of a block tend to fail for the same reason.
    pub fn note_refusals<'a>(&mut self, refusals: impl IntoIterator<Item = (&'a Address, &'a str, Notice)>) {
        let mut groups: IndexMap<_, (Notice, Vec<&Address>)> = IndexMap::new();
        for (address, topic, notice) in refusals {
            let block = address.terraform().ok().map(TerraformAddress::block);
            groups.entry((block, topic)).or_insert((notice, Vec::new())).1.push(address);
        }
        let is_batch = groups.keys().any(|(block, _)| Some(block) != groups.first().map(|((first, _), _)| first));
        for (mut notice, addresses) in groups.into_values() {
            let (first, others) = (addresses[0], listed(&addresses[1..]));
            if (is_batch || !others.is_empty()) && !notice.text.contains(first.as_str()) {
                notice.text = format!("For {first}: {}", notice.text);
            }
            if !others.is_empty() {
                notice.text = format!("{}. The code of {others} is left alone too", notice.text);
            }
            self.note(Note::ByHand(notice));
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
