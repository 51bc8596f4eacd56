//! Writes a batch's code: each block in its subject's file below its parent, and whatever else the blocks need.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;

use super::super::import::new_block;
use super::super::prelude::*;
use super::links::{Link, Links, Node};
use super::{Adopt, Batch};
use crate::catalog::{self, Attribute, DataSource, ProviderRules, Route};
use crate::code::hcl::{self, Argument, CodeError, Configuration};
use crate::inspect::{FreeNames, import_order};
use crate::repair::terraform::FirstPlan;
use crate::state::terraform::TerraformAddress;
use crate::value::text::counted;

const IMPORTS_FILE: &str = "imports.tf";

/// Orders the blocks of a file: the steps from the outermost block to this one, each as type, rank and name.
type Position<'b> = Vec<(usize, Option<i64>, &'b str)>;

/// Turns links into expressions, and collects the data sources that those use.
struct Referrer<'r> {
    links: &'r Links,
    batch: HashSet<&'r Address>,
    /// As it was before the adoption.
    code: Configuration,
    data: RefCell<DataSources<'r>>,
    /// The IDs that stay as they are.
    plain: RefCell<HashSet<String>>,
}

/// Whether the code has a data source of this type and name.
type IsTaken = Box<dyn Fn(&str, &str) -> bool>;
/// A data source's name, and its first user unless the code has it already.
type Usage<'r> = (String, Option<&'r Node<'r>>);

struct DataSources<'r> {
    names: FreeNames<IsTaken>,
    /// By provider and lookup.
    used: IndexMap<(Option<String>, &'r DataSource), Usage<'r>>,
}

pub(super) fn declare(adopt: &Adopt, batch: &Batch, mut draft: Draft) -> Result<CodeChanges, Refusal> {
    let (planner, is_new_project) = (draft.context.planner, draft.configuration.is_empty());
    let referrer = Referrer::new(batch, draft.configuration.clone());
    let placed = lay_out(batch, &referrer.code);
    add_providers(adopt, &placed, &mut draft)?;
    if is_new_project {
        draft.configuration.ignore_private_files()?;
    }

    let (mut first_plan, mut with_secrets) = (FirstPlan::default(), Vec::new());
    for (done, (file, node)) in placed.iter().enumerate() {
        planner.advance(Step::EditingCode, done, placed.len())?;
        let references = |attribute: &Attribute, id: &str| referrer.expression(node, attribute, id);
        let Some(block) = new_block(&draft, &node.imported.new, route(adopt, node), &references)? else { continue };
        draft.configuration.append_to_root(file, block.resource())?;
        first_plan.add(&block);
        with_secrets.extend((!block.variables.is_empty()).then_some(block));
    }
    draft.configuration.add_variables(&with_secrets.iter().collect::<Vec<_>>())?;
    referrer.add_data_sources(&mut draft.configuration)?;
    let declared: Vec<&Node> = batch.nodes.iter().filter(|node| node.adoptee.file.is_none()).collect();
    declared.iter().for_each(|node| first_plan.add_declared(&node.imported.new, route(adopt, node)));
    if adopt.as_blocks {
        for node in declared.iter().copied().chain(placed.iter().map(|(_, node)| *node)) {
            let block = hcl::import_block(node.adoptee.address.terraform()?, &node.import_id);
            draft.configuration.append_to_root(IMPORTS_FILE, &block)?;
        }
    }

    draft.forecast(match (adopt.as_blocks, first_plan.is_clean() && declared.is_empty()) {
        (true, true) => "The next apply imports them into the state, and changes none",
        (true, false) => "The next apply imports them into the state. Read its plan, which may also change some",
        (false, true) => "The configuration declares each of them, so the next plan keeps them",
        (false, false) => {
            "The configuration declares each of them, and the next plan compares that with the live objects"
        }
    });
    draft.changes.notes.extend(first_plan.notes());
    if let count @ 1.. = referrer.plain.borrow().len() {
        let ids = counted(count, "ID");
        draft.note(Note::remark(format!("The code keeps {ids} with no reference: the root module does not manage the object, or a reference would make a cycle")));
    }
    Ok(draft.finish())
}

fn route<'n>(adopt: &Adopt, node: &'n Node) -> Route<'n> {
    if adopt.as_blocks { Route::ImportBlock { assumed: &node.imported.assumed } } else { Route::State }
}

/// The resources that need a block, each with its file, in the order in which they are written.
fn lay_out<'b>(batch: &'b Batch, code: &Configuration) -> Vec<(String, &'b Node<'b>)> {
    let types = import_order(batch.nodes.iter().map(|node| node.adoptee.object.resource_type.name.as_str()));
    let types: HashMap<&str, usize> = types.into_iter().zip(0..).collect();
    // A parent comes before its children in the batch.
    let mut places: IndexMap<&Address, (String, Position, &Node)> = IndexMap::new();
    for node in &batch.nodes {
        let (Some(own_file), object) = (&node.adoptee.file, &node.adoptee.object) else { continue };
        let (own, address) = (object.resource_type, &node.adoptee.address);
        let parent = own.parent.as_ref().filter(|_| !own.parent_types().all(catalog::ResourceType::is_container));
        let parent_id = parent.and_then(|name| object.locator.get(name));
        let link = parent.and_then(|name| batch.links.get(address, own.attributes.get(name)?, parent_id?));
        let parent_address = if let Some(Link::Resource(parent, _)) = link { Some(parent) } else { None };
        let (file, mut position) = match parent_address.and_then(|parent| places.get(parent)) {
            Some((file, position, parent)) if parent.adoptee.file == node.adoptee.file => {
                (file.clone(), position.clone())
            }
            Some(_) => (own_file.clone(), Vec::new()),
            None => {
                let beside = parent_address.and_then(|parent| code.root_file_of(parent.terraform().ok()?));
                (
                    beside.unwrap_or_else(|| own_file.clone()),
                    parent_id.map(|id| (usize::MAX, None, id)).into_iter().collect(),
                )
            }
        };
        let rank = own.rank_in(&node.imported.new.attributes);
        position.push((types.get(own.name.as_str()).copied().unwrap_or_default(), rank, address.as_str()));
        places.insert(address, (file, position, node));
    }
    places.sort_by(|_, one, _, other| (&one.0, &one.1).cmp(&(&other.0, &other.1)));
    places.into_values().map(|(file, _, node)| (file, node)).collect()
}

fn add_providers(adopt: &Adopt, placed: &[(String, &Node)], draft: &mut Draft) -> Result<(), CodeError> {
    let services: BTreeSet<_> = placed.iter().map(|(_, node)| node.adoptee.object.tenant.service).collect();
    for service in services {
        let (name, rules) = (service.provider(), ProviderRules::of(service));
        let in_use = draft.context.planner.state.providers().iter().find(|provider| provider.package == name);
        if let Some(provider) = in_use {
            // Its modules already say which versions they take.
            let source =
                provider.reference.split('"').nth(1).map(|source| source.trim_start_matches("registry.terraform.io/"));
            let source = source.map_or_else(|| catalog::provider_source(service), str::to_owned);
            draft.configuration.require_provider(name, &source, None)?;
            continue;
        }
        draft.configuration.require_provider(name, &catalog::provider_source(service), Some(&rules.version))?;
        let arguments = adopt.providers.iter().find(|(own, _)| *own == service).map_or(&[][..], |(_, all)| all);
        draft.configuration.configure_provider(name, arguments, &rules.credentials)?;
        draft.note(Note::by_hand("Run `terraform init` before the next plan"));
    }
    Ok(())
}

impl<'r> Referrer<'r> {
    fn new(batch: &'r Batch, code: Configuration) -> Self {
        let known = code.clone();
        let is_taken: IsTaken = Box::new(move |kind, name| known.has_data_source(kind, name));
        Self {
            links: &batch.links,
            batch: batch.nodes.iter().map(|node| &node.adoptee.address).collect(),
            code,
            data: RefCell::new(DataSources { names: FreeNames::new(is_taken), used: IndexMap::new() }),
            plain: RefCell::default(),
        }
    }

    fn expression(&self, user: &'r Node<'r>, attribute: &Attribute, id: &str) -> Option<String> {
        let expression = match self.links.get(&user.adoptee.address, attribute, id)? {
            Link::Resource(target, name) => {
                let is_declared = |parts| self.batch.contains(target) || self.code.place_of(parts).is_ok();
                let parts = target.terraform().ok().filter(|parts: &&TerraformAddress| parts.module.is_empty());
                parts.filter(|parts| is_declared(parts)).map(|parts| format!("{parts}.{name}"))
            }
            Link::Data(source, name) => {
                Some(format!("data.{}.{}.id", source.type_name, self.data_name(user, source, name)))
            }
            Link::Plain => None,
        };
        let service = user.adoptee.object.tenant.service;
        if expression.is_none() && service.has_opaque_ids() && catalog::looks_like_id(service, id) {
            self.plain.borrow_mut().insert(id.to_owned());
        }
        expression
    }

    fn data_name(&self, user: &'r Node<'r>, source: &'r DataSource, wanted: &str) -> String {
        let key = (provider_of(user), source);
        if let Some((name, _)) = self.data.borrow().used.get(&key) {
            return name.clone();
        }
        let is_there = self.with_arguments(user, source, |arguments| {
            self.code.has_same_data_source((source.type_name, wanted), provider_of(user), arguments)
        });
        let mut data = self.data.borrow_mut();
        let name = if is_there { wanted.to_owned() } else { data.names.take(source.type_name, wanted) };
        data.used.insert(key, (name.clone(), (!is_there).then_some(user)));
        name
    }

    /// A data source names its parents as its user does, which cannot make a cycle.
    fn with_arguments<T>(
        &self,
        user: &'r Node<'r>,
        source: &DataSource,
        then: impl FnOnce(&[(&str, Argument)]) -> T,
    ) -> T {
        let own = user.adoptee.object.resource_type;
        let reference = |(name, text): &(&str, String)| {
            let attribute = own.attributes.get(name).filter(|_| user.adoptee.object.locator.get(name) == Some(text))?;
            match self.links.get(&user.adoptee.address, attribute, text)? {
                Link::Data(parent, _) if parent == source => None,
                _ => self.expression(user, attribute, text),
            }
        };
        let references: Vec<Option<String>> = source.arguments.iter().map(reference).collect();
        let arguments = source.arguments.iter().zip(&references);
        let arguments = arguments
            .map(|((name, text), it)| (*name, it.as_deref().map_or(Argument::Text(text), Argument::Reference)));
        then(&arguments.collect::<Vec<_>>())
    }

    fn add_data_sources(&self, code: &mut Configuration) -> Result<(), CodeError> {
        let mut used = self.data.borrow().used.clone();
        used.sort_by(|(_, one), (name, _), (_, other), (other_name, _)| {
            (one.type_name, name).cmp(&(other.type_name, other_name))
        });
        for ((provider, source), (name, user)) in used {
            let Some(user) = user else { continue };
            self.with_arguments(user, source, |arguments| {
                code.add_data_source((source.type_name, &name), provider, arguments)
            })?;
        }
        Ok(())
    }
}

fn provider_of(node: &Node) -> Option<String> {
    let provider = &node.imported.new.provider;
    provider.alias.as_ref().map(|alias| format!("{}.{alias}", provider.package))
}
