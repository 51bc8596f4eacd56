//! Stores a value that the operator typed.

use std::collections::HashMap;

use super::prelude::*;
use crate::catalog;
use crate::inspect::mask_for;
use crate::repair::assign::{AssignRefusal, assign, is_within_secret};
use crate::value::{Path, Secrets, Value};

pub struct Set {
    pub addresses: Vec<Address>,
    pub path: Path,
    /// Text for a text attribute, and JSON for any other.
    pub value: String,
    pub is_secret: bool,
}

impl Set {
    /// The resource's attributes with the new value. `example` is what a sibling holds there.
    fn changed(&self, state: &State, resource: &Resource, example: Option<&Value>) -> Result<Value, Refusal> {
        let (toolchain, path) = (toolchain_of(state), &self.path);
        let attributes = catalog::type_of(resource).ok().map(|known| &known.attributes);
        if state.dialect().conventions().encrypts_secrets
            && (self.is_secret || attributes.is_some_and(|all| is_within_secret(all, path)))
        {
            return Err(AssignRefusal::CannotEncrypt(path.clone()).into());
        }
        let mut changed = resource.attributes().clone();
        let is_catalogued = path.steps().len() == 1 && attributes.is_some_and(|all| all.at(path).is_some());
        if path.get(&changed).is_none() && (is_catalogued || toolchain.may_omit(resource, path)) {
            // If its parent is absent too, `assign` refuses with a better message.
            path.set(&mut changed, Value::Null).ok();
        }
        assign(&mut changed, attributes, example, path, &self.value)?;
        Ok(changed)
    }

    fn forecast(&self, state: &State, resource: &Resource) -> String {
        let (plan, path) = (state.dialect().plan_word(), &self.path);
        let is_never_read = |known: &catalog::ResourceType| {
            known.attributes.is_unrefreshed(path) || known.attributes.along(path).any(|it| it.unread.is_some())
        };
        match catalog::type_of(resource).ok().map(is_never_read) {
            Some(true) => format!(
                "The provider never reads this, so it stays as set; the next {plan} compares it with the configuration."
            ),
            Some(false) => format!(
                "The next refresh overwrites this with whatever the provider reads; the {plan} then compares that with the configuration."
            ),
            None => format!(
                "If the provider reads this, its next refresh replaces it; the {plan} then compares that with the configuration."
            ),
        }
    }

    /// The first value that a resource of this type holds at the path.
    fn example(&self, state: &State, type_name: &str) -> Option<Value> {
        let mut values = state.of_type(type_name).filter_map(|other| self.path.get(other.attributes()));
        values.find(|value| !value.is_null()).map(|value| value.into_owned())
    }
}

impl Operation for Set {
    fn source(&self, _: &State) -> Source {
        Source::State
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        let state: &State = planner.state;
        let mut examples: HashMap<&str, Option<Value>> = HashMap::new();
        let batch = planner.each(&self.addresses, |address| {
            let resource = state.find(address)?;
            let example =
                examples.entry(&resource.type_name).or_insert_with(|| self.example(state, &resource.type_name));
            Ok((resource, self.changed(state, resource, example.as_ref())?))
        })?;
        let no_others = Secrets::default();
        let line = |(resource, _): &(&Resource, Value)| {
            let shown = mask_for(&no_others, &resource.type_name, Some(resource), &[]).hide_path(&self.path);
            format!("set {shown} in {}", resource.address)
        };
        let mut repair = Repair::of_lines("set a value in", batch.planned.iter().map(line).collect());
        for (resource, changed) in &batch.planned {
            repair.notes.insert(Note::forecast(self.forecast(state, resource)));
            if resource.attributes().get(self.path.attribute()).is_none() && !state.dialect().conventions().omits_nulls
            {
                let text = "The entry lacks this attribute. If the installed provider does too, `show` fails for the whole state.";
                repair.notes.insert(Note::remark(text));
            }
            repair.reshape(&resource.address, resource.attributes(), changed);
            repair.subjects.push(resource.address.clone());
        }
        if self.path.attribute() == "id" {
            let text = "Only `id` changes. A rebind also checks the new ID and mends what refers to the old one.";
            repair.notes.insert(Note::remark(Notice::new(text, Hint::Rebind)));
        }
        if self.is_secret {
            repair.secrets.push(self.value.clone());
        }
        repair.notes.extend(toolchain_of(state).notes_on_new_ids(state, &repair.edits));
        repair.notes.extend(left_out(batch.refused, !batch.planned.is_empty())?);
        Ok(repair)
    }

    fn edit_hcl(&self, _: &Repair, _: &CodeContext) -> Result<CodeChanges, Refusal> {
        Ok(CodeChanges::default())
    }

    fn advise_program(&self, _: &Repair, _: &Program) -> CodeChanges {
        CodeChanges::default()
    }

    fn export_hcl(&self, _: &Exporting) -> Result<Vec<String>, Refusal> {
        Err(NoBlock::NoSuchBlock.into())
    }
}
