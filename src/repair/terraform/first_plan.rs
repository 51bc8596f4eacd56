//! What the first plan of newly declared objects needs, and what it will show.

use indexmap::IndexMap;

use crate::catalog::{self, ResourceType, Route, importer_caveat};
use crate::code::hcl::{Configuration, EXAMPLE_FILE, NewBlock};
use crate::hint::{Hint, Notice};
use crate::repair::{Note, Repair};
use crate::state::NewResource;
use crate::value::text::listed;

/// The route of one of a repair's imports, if the repair is exported.
pub fn import_block_route<'r>(repair: &'r Repair, new: &NewResource) -> Route<'r> {
    Route::ImportBlock { assumed: repair.assumed.get(&new.address).map_or(&[], Vec::as_slice) }
}

pub fn type_of_new(new: &NewResource) -> Option<&'static ResourceType> {
    catalog::type_under(&new.address.terraform().ok()?.type_name, &new.provider).ok()
}

/// Warns of the values that an existing block states although the import could not read them.
pub fn replacement_risk(configuration: &Configuration, new: &NewResource) -> Option<Note> {
    let address = new.address.terraform().ok().filter(|address| configuration.place_of(address).is_ok())?;
    let mut unknowable = type_of_new(new)?.declaration(&new.attributes, Route::State).unknowable;
    unknowable.retain(|path| configuration.states(address, path.attribute()));
    let names = Some(listed(unknowable.iter().map(|path| format!("`{path}`")))).filter(|names| !names.is_empty())?;
    let text = format!(
        "The tenant does not reveal {names} of {address}. If the code differs from the state there and does not ignore \
         that, the next plan REPLACES the object"
    );
    Some(Note::ByHand(Notice::new(text, Hint::SetValue)))
}

#[derive(Default)]
pub struct FirstPlan {
    /// Each caveat, with the addresses that it is about.
    caveats: IndexMap<String, Vec<String>>,
    /// The new variables, by the module that declares them. The root module's name is empty.
    variables: IndexMap<String, Vec<String>>,
    /// The objects whose plan compares a variable with the tenant's value.
    compared: Vec<String>,
    count: usize,
    has_unproven: bool,
}

impl FirstPlan {
    pub fn add(&mut self, block: &NewBlock) {
        let address = block.address.to_string();
        self.add_caveats(&address, &block.caveats);
        self.has_unproven |= !block.is_proven;
        for variable in &block.variables {
            let module = block.address.module.last().map(|step| step.name.clone()).unwrap_or_default();
            self.variables.entry(module).or_default().push(format!("var.{}", variable.name));
        }
        self.compared.extend((block.caveats.is_empty() && block.compares_variables).then_some(address));
    }

    /// For an object whose code was there already.
    pub fn add_declared(&mut self, new: &NewResource, route: Route) {
        let declaration = type_of_new(new).map(|known| known.declaration(&new.attributes, route)).unwrap_or_default();
        let unfilled = Some(&declaration.unfilled_switches).filter(|paths| !paths.is_empty());
        let caveats: Vec<String> = declaration.caveats.into_iter().chain(unfilled.map(importer_caveat)).collect();
        self.add_caveats(new.address.as_str(), &caveats);
    }

    fn add_caveats(&mut self, address: &str, caveats: &[String]) {
        self.count += 1;
        for caveat in caveats {
            self.caveats.entry(caveat.clone()).or_default().push(address.to_owned());
        }
    }

    /// Whether the plan is sure to be empty.
    pub fn is_clean(&self) -> bool {
        self.caveats.is_empty() && self.variables.is_empty() && !self.has_unproven
    }

    /// For code that is written together with its example file.
    pub fn notes(&self) -> Vec<Note> {
        let example = format!("; {EXAMPLE_FILE} shows how, and its copy must stay out of version control");
        self.remarks().map(Note::remark).chain(self.steps(&example).map(Note::by_hand)).collect()
    }

    /// For code that is only printed.
    pub fn sentences(&self) -> Vec<String> {
        self.remarks().chain(self.steps("")).map(|text| text + ".").collect()
    }

    fn remarks(&self) -> impl Iterator<Item = String> {
        const COMPARED: &str = "The first plan is empty only if each variable has the value that the tenant holds";
        let compared = (!self.compared.is_empty()).then_some((COMPARED, &self.compared));
        let all = self.caveats.iter().map(|(text, addresses)| (text.as_str(), addresses)).chain(compared);
        all.map(
            |(text, addresses)| {
                if self.count == 1 { text.to_owned() } else { format!("For {}: {text}", listed(addresses)) }
            },
        )
    }

    fn steps(&self, example: &str) -> impl Iterator<Item = String> {
        self.variables.iter().map(move |(module, names)| match module.as_str() {
            "" => format!("Before the next plan, give a value to {}{example}", listed(names)),
            module => format!("Before the next plan, pass {} in each call of module.{module}", listed(names)),
        })
    }
}
