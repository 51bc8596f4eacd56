//! The edits and advice for one repair, while they are being gathered.

use std::path::Component;

use super::CodeEdits;
use crate::catalog::Attribute;
use crate::code::hcl::Configuration;
use crate::inspect::Managed;
use crate::plan::listed;
use crate::repair::Repair;
use crate::session::Session;
use crate::state::State;
use crate::state::terraform::{Key, TerraformAddress};
use crate::store::FileEdit;
use crate::tenant::Tenant;
use crate::value::{Path, Secrets, Step, Value};

pub(super) struct Draft<'d> {
    pub session: &'d Session,
    pub project: usize,
    pub after: &'d State,
    pub repair: &'d mut Repair,
    pub configuration: Configuration,
    /// Shown and never written. Not yet masked.
    pub offers: Vec<String>,
    pub new_block: Option<String>,
    /// Notes that hold only once the edits are written, each with a phrase of the general caution that it answers.
    outcomes: Vec<(&'static str, String)>,
}

impl<'d> Draft<'d> {
    pub fn new(session: &'d Session, project: usize, after: &'d State, repair: &'d mut Repair) -> Self {
        let configuration = session.configuration(project);
        Self {
            session,
            project,
            after,
            repair,
            configuration,
            offers: Vec::new(),
            new_block: None,
            outcomes: Vec::new(),
        }
    }

    pub fn before(&self) -> &'d State {
        &self.session.states()[self.project]
    }

    pub fn note(&mut self, note: impl ToString) {
        let note = self.session.secrets().scrub(&note.to_string()).into_owned();
        let note = if note.ends_with('.') { note } else { note + "." };
        if !self.repair.notes.contains(&note) {
            self.repair.notes.push(note);
        }
    }

    /// Says what the edited configuration does, in place of the repair's caution that contains `caution`.
    pub fn settle(&mut self, caution: &'static str, outcome: String) {
        self.outcomes.push((caution, outcome));
    }

    /// Shows what `changed` would do to the files, without making it so.
    pub fn offer(&mut self, changed: &Configuration) {
        let current = self.configuration.edits();
        let offered = changed.edits().into_iter().filter(|edit| !current.contains(edit));
        self.offers.extend(offered.map(|edit| format!("# Not written:\n{}", edit.diff())));
    }

    /// The other instances that come from an address's block.
    pub fn sharing(&self, address: &TerraformAddress) -> Vec<&'d str> {
        self.configuration.sharing(address, self.after.managed().map(|other| other.address.as_str()))
    }

    pub fn note_others(&mut self, others: &[&str]) {
        if !others.is_empty() {
            self.note(format!("The block is shared, so this also applies to {}", listed(others)));
        }
    }

    /// The expression for a managed object, where the block at `from` can refer to it without making a cycle.
    pub fn references(
        &self,
        from: &TerraformAddress,
        tenant: Option<Tenant>,
    ) -> impl Fn(&Attribute, &str) -> Option<String> + use<'d> {
        let (inventory, project, configuration) = (self.session.inventory(), self.project, self.configuration.clone());
        let (from, own_block) = (from.clone(), from.block().to_string());
        move |attribute, id| {
            let target: Managed = inventory.target(tenant.as_ref()?, &attribute.refers_to, id)?;
            let address: TerraformAddress = target.resource().address.parse().ok()?;
            let is_reachable = target.state() == project
                && address.module == from.module
                && address.block() != from.block()
                && !target.resource().dependencies().contains(&own_block)
                && (configuration.is_empty() || configuration.place_of(&address).is_ok());
            let name = if target.resource().id() == Some(id) { "id" } else { &target.known()?.0.identity.attribute };
            is_reachable.then(|| format!("{}.{name}", TerraformAddress { module: Vec::new(), ..address }))
        }
    }

    /// What the state holds for a reference in the module of the block at `from`.
    pub fn evaluator(&self, from: &TerraformAddress) -> impl Fn(&Path) -> Option<Value> + use<'d> {
        let (state, module) = (self.after, from.module.clone());
        move |reference| {
            let (steps, name_end) = (reference.steps(), if reference.attribute() == "data" { 3 } else { 2 });
            let resource: TerraformAddress =
                steps.get(..name_end)?.iter().cloned().collect::<Path>().to_string().parse().ok()?;
            let at = |key, rest: usize| {
                let stored =
                    state.get(&TerraformAddress { module: module.clone(), key, ..resource.clone() }.to_string())?;
                Some(steps.get(rest..)?.iter().cloned().collect::<Path>().get(stored.attributes())?.into_owned())
            };
            let key = match steps.get(name_end)? {
                Step::Index(index) => Key::Number(*index as u64),
                Step::Name(key) => Key::Text(key.clone()),
            };
            at(None, name_end).or_else(|| at(Some(key), name_end + 1))
        }
    }

    pub fn finish(mut self, is_written: bool) -> CodeEdits {
        let (session, edits) = (self.session, self.configuration.edits());
        let is_written = is_written || edits.is_empty();
        for (caution, outcome) in std::mem::take(&mut self.outcomes).into_iter().filter(|_| is_written) {
            self.repair.notes.retain(|note| !note.contains(caution));
            self.note(outcome);
        }
        for edit in edits.iter().filter(|edit| edit.path.components().next() == Some(Component::ParentDir)) {
            self.note(format!("{} is outside this project, and other projects may use it too", edit.path.display()));
        }
        let heading = if is_written { "" } else { "# Not written:\n" };
        let typed = Secrets::new(self.repair.secrets.clone());
        let listings = edits.iter().map(|edit| format!("{heading}{}", edit.diff())).chain(self.offers);
        let listings = listings.map(|text| typed.scrub(&session.secrets().scrub(&text)).into_owned()).collect();
        let root = &session.location(self.project).code;
        let files = edits.into_iter().filter(|_| is_written).map(|edit| FileEdit {
            path: root.join(edit.path),
            before: edit.before.map(String::into_bytes),
            after: Some(edit.after.into_bytes()),
        });
        CodeEdits { files: files.collect(), listings, new_block: self.new_block }
    }
}
