//! Follows an unknown value back to the pending change that it waits for.
//!
//! A plan shows what arguments, outputs and module inputs refer to, but not locals or `dynamic` blocks. Past those the
//! trail is inferred from what each resource depends on.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use super::change::overlap;
use super::references::referred_to;
use super::{Action, Plan, ResourceChange};
use crate::state::terraform::{Key, ModuleStep, TerraformAddress};
use crate::value::{Path, Step, Value};

/// More than anyone would read. It bounds the work for a value that is built from thousands of resources.
const MAX_SOURCES: usize = 20;

/// Something that lies between a value and the resource that it waits for.
#[derive(Clone)]
pub(super) enum Hop {
    /// A variable, a module's output or a local.
    Reference(String),
    DependsOn,
    /// The `depends_on` of the module call with this name.
    ModuleDependsOn(String),
}

impl Hop {
    pub fn is_depends_on(&self) -> bool {
        !matches!(self, Self::Reference(_))
    }
}

impl fmt::Display for Hop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reference(reference) => f.write_str(reference),
            Self::DependsOn => f.write_str("depends_on"),
            Self::ModuleDependsOn(name) => write!(f, "depends_on of module.{name}"),
        }
    }
}

/// A pending change that an unknown value waits for: one step back along a chain.
#[derive(Clone)]
pub(super) struct Source<'p> {
    pub change: &'p ResourceChange,
    pub attribute: Option<Path>,
    pub through: Vec<Hop>,
    pub inferred: bool,
}

pub(super) struct Tracer<'p> {
    plan: &'p Plan,
    /// Pending changes and deferred reads, by their resource within a module instance, and by their block.
    by_resource: BTreeMap<String, Vec<&'p ResourceChange>>,
    by_block: BTreeMap<String, Vec<&'p ResourceChange>>,
    /// The same, by their block and each key in their address.
    by_key: HashMap<(String, Key), Vec<&'p ResourceChange>>,
    /// For each block, the shortest dependency list that names it. Those lists are transitive, so it includes the
    /// block's own dependencies.
    enclosing: OnceCell<HashMap<&'p str, &'p [String]>>,
}

/// Where an expression is evaluated.
#[derive(Clone)]
struct Scope<'p> {
    module: Vec<ModuleStep>,
    /// False once the trail has entered a repeated module without knowing which instance.
    is_exact: bool,
    key: Option<Key>,
    for_each: &'p Value,
    through: Vec<Hop>,
}

#[derive(Default)]
struct Trail<'p> {
    sources: Vec<Source<'p>>,
    /// The hops up to the first local or `dynamic` block, which the plan does not describe.
    lost_at: Option<Vec<Hop>>,
    seen: HashSet<(Vec<ModuleStep>, &'p str)>,
}

impl<'p> Tracer<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let mut tracer = Self {
            plan,
            by_resource: BTreeMap::new(),
            by_block: BTreeMap::new(),
            by_key: HashMap::new(),
            enclosing: OnceCell::new(),
        };
        for change in plan.changes.iter().filter(|change| change.is_pending()) {
            if let Ok(address) = change.address.terraform() {
                tracer.by_resource.entry(address.resource().to_string()).or_default().push(change);
                for key in keys_in(address) {
                    tracer.by_key.entry((address.block().to_string(), key.clone())).or_default().push(change);
                }
                tracer.by_block.entry(address.block().to_string()).or_default().push(change);
            }
        }
        tracer
    }

    /// What makes the value at a path unknown. Empty for one that the provider itself computes.
    pub fn sources_of(&self, change: &'p ResourceChange, path: &Path) -> Vec<Source<'p>> {
        let Ok(address) = change.address.terraform() else { return self.listed_sources(change, path) };
        let block = self.plan.root_module.block(address);
        let mut trail = Trail::default();
        if let Some(block) = block {
            self.follow(&scope_of(address, &block.for_each_expression), block.expressions_at(path), &mut trail);
        }
        let is_configured = block.is_some_and(|block| block.expressions.contains_key(path.attribute()));
        if !is_configured && (path.steps().len() > 1 || change.forces(path)) {
            trail.lost_at = Some(Vec::new());
        }
        match trail.lost_at {
            Some(through) if trail.sources.is_empty() => {
                self.infer(address, &through, |other| self.is_read_unknown(other))
            }
            _ => trail.sources,
        }
    }

    /// A preview names the resources behind each input. One that is made anew is the likeliest.
    fn listed_sources(&self, change: &ResourceChange, path: &Path) -> Vec<Source<'p>> {
        let listed = change.waits_for.iter().filter(|(name, _)| name == path.attribute());
        let pending = listed.filter_map(|(_, address)| self.plan.change(address)).filter(|other| other.is_pending());
        let source = |change| Source { change, attribute: None, through: Vec::new(), inferred: false };
        let mut sources: Vec<Source> = pending.map(source).collect();
        sources.sort_by_key(|source| source.change.action == Action::Update);
        sources.truncate(MAX_SOURCES);
        sources
    }

    /// Why a data source is read only during the apply.
    pub fn sources_of_read(&self, read: &'p ResourceChange) -> Vec<Source<'p>> {
        let Ok(address) = read.address.terraform() else { return Vec::new() };
        let mut sources = Vec::new();
        if !read.has_reason("read_because_dependency_pending") {
            sources.extend(read.unknown.iter().flat_map(|path| self.sources_of(read, path)).take(MAX_SOURCES));
        }
        if sources.is_empty() {
            sources = self.pending_dependencies(address);
        }
        if sources.is_empty() { self.infer(address, &[], |other| !other.is_data) } else { sources }
    }

    fn follow(&self, scope: &Scope<'p>, expressions: Vec<&'p Value>, trail: &mut Trail<'p>) {
        let references = referred_to(expressions);
        let is_keyed = references.iter().any(|reference| reference.starts_with("each.") || *reference == "count.index");
        let own_key = if is_keyed { scope.key.as_ref() } else { None };
        for reference in references {
            if trail.sources.len() < MAX_SOURCES && trail.seen.insert((scope.module.clone(), reference)) {
                self.follow_one(scope, reference, own_key, trail);
            }
        }
    }

    fn follow_one(&self, scope: &Scope<'p>, reference: &'p str, own_key: Option<&Key>, trail: &mut Trail<'p>) {
        let Ok(path) = reference.parse::<Path>() else { return };
        let root = &self.plan.root_module;
        let through =
            || scope.through.iter().cloned().chain([Hop::Reference(reference.to_owned())]).collect::<Vec<_>>();
        match (path.attribute(), path.steps()) {
            ("local", _) => drop(trail.lost_at.get_or_insert_with(through)),
            ("each", [_, Step::Name(part), ..]) if part == "value" => {
                for reference in referred_to([scope.for_each]).into_iter().filter(|it| !it.starts_with("each.")) {
                    self.follow_one(scope, reference, scope.key.as_ref(), trail);
                }
            }
            ("var", [_, Step::Name(name), ..]) => {
                let (Some(call), Some((last, outer))) = (root.call(&scope.module), scope.module.split_last()) else {
                    return;
                };
                let (module, key, for_each) = (outer.to_vec(), last.key.clone(), &call.for_each_expression);
                let caller = Scope { module, key, for_each, through: through(), is_exact: scope.is_exact };
                self.follow(&caller, call.expressions.get(name).into_iter().collect(), trail);
            }
            ("module", [_, Step::Name(name), rest @ ..]) => {
                let Some(call) = root.at(&scope.module).and_then(|module| module.module_calls.get(name)) else {
                    return;
                };
                let is_repeated = !call.for_each_expression.is_null() || !call.count_expression.is_null();
                let (key, rest) = split_key(rest, is_repeated);
                let key = if is_repeated { key.or_else(|| own_key.cloned()) } else { None };
                let is_exact = scope.is_exact && (key.is_some() || !is_repeated);
                let module = scope.module.iter().cloned().chain([ModuleStep { name: name.clone(), key }]).collect();
                let is_read = |output: &String| rest.first().is_none_or(|step| *step == Step::Name(output.clone()));
                let mut outputs: Vec<_> = call.module.outputs.iter().filter(|(output, _)| is_read(output)).collect();
                outputs.sort_by_key(|(name, _)| *name);
                let inner = Scope { module, is_exact, key: None, for_each: &Value::Null, through: through() };
                self.follow(&inner, outputs.into_iter().map(|(_, output)| &output.expression).collect(), trail);
            }
            _ => {
                let Some((resource, rest)) = resource_in(&scope.module, &path) else { return };
                trail.sources.extend(self.unknown_instances(scope, resource, rest, own_key));
            }
        }
    }

    /// The instances of a resource in which the value at `rest` is unknown. `rest` may start with an instance's key.
    fn unknown_instances(
        &self,
        scope: &Scope,
        resource: TerraformAddress,
        rest: &[Step],
        own_key: Option<&Key>,
    ) -> Vec<Source<'p>> {
        let all = self.instances(&resource, scope.is_exact);
        let is_repeated = all.first().is_some_and(|first| first.address.ends_with(']'));
        let (key, rest) = split_key(rest, is_repeated);
        let read: Path = rest.iter().cloned().collect();
        let source = |change: &'p ResourceChange| {
            change.unknown_around(&read).next().map(|_| Source {
                change,
                attribute: if rest.is_empty() { None } else { Some(read.clone()) },
                through: scope.through.clone(),
                inferred: false,
            })
        };
        let at =
            |key: &Key| self.plan.change(&TerraformAddress { key: Some(key.clone()), ..resource.clone() }.to_string());
        match (key.as_ref().and_then(at), own_key.and_then(at).and_then(source)) {
            (Some(named), _) => source(named).into_iter().collect(),
            (None, Some(same_key)) => vec![same_key],
            (None, None) => {
                let has_key =
                    |change: &ResourceChange| key.iter().all(|key| change.address.ends_with(&key.to_string()));
                all.iter().copied().filter(|change| has_key(change)).filter_map(source).take(MAX_SOURCES).collect()
            }
        }
    }

    fn instances(&self, resource: &TerraformAddress, is_exact: bool) -> &[&'p ResourceChange] {
        let found = match is_exact {
            true => self.by_resource.get(&resource.to_string()),
            false => self.by_block.get(&resource.block().to_string()),
        };
        found.map_or(&[], Vec::as_slice)
    }

    /// The pending changes that a data source names directly, or that it or a module around it has in `depends_on`.
    fn pending_dependencies(&self, address: &TerraformAddress) -> Vec<Source<'p>> {
        let root = &self.plan.root_module;
        let mut named: Vec<(&[ModuleStep], &str, Option<Hop>)> = Vec::new();
        if let Some(block) = root.block(address) {
            let direct = referred_to(block.expressions.values().chain([&block.for_each_expression]));
            let is_managed = |reference: &&str| !reference.starts_with("data.") && !reference.starts_with("module.");
            named.extend(direct.into_iter().filter(is_managed).map(|it| (&address.module[..], it, None)));
            named.extend(block.depends_on.iter().map(|it| (&address.module[..], it.as_str(), Some(Hop::DependsOn))));
        }
        for (depth, step) in address.module.iter().enumerate().rev() {
            let entries = root.call(&address.module[..=depth]).into_iter().flat_map(|call| &call.depends_on);
            let through = Hop::ModuleDependsOn(step.name.clone());
            named.extend(entries.map(|entry| (&address.module[..depth], entry.as_str(), Some(through.clone()))));
        }
        let mut sources = Vec::new();
        for (module, reference, through) in named {
            let changes = reference.parse().map(|path| self.pending_at(module, &path)).unwrap_or_default();
            let through: Vec<Hop> = through.into_iter().collect();
            sources.extend(changes.into_iter().map(|change| Source {
                change,
                attribute: None,
                through: through.clone(),
                inferred: false,
            }));
        }
        sources.sort_by_key(|source| source.change.is_data);
        sources.truncate(MAX_SOURCES);
        sources
    }

    /// What is pending in a resource, or anywhere in a module.
    fn pending_at(&self, module: &[ModuleStep], reference: &Path) -> Vec<&'p ResourceChange> {
        if let ("module", [_, Step::Name(name), ..]) = (reference.attribute(), reference.steps()) {
            let prefix: String =
                module.iter().map(|step| &step.name).chain([name]).map(|name| format!("module.{name}.")).collect();
            let inside = self.by_block.range(prefix.clone()..).take_while(|(block, _)| block.starts_with(&prefix));
            return inside
                .flat_map(|(_, changes)| changes)
                .filter(|it| !it.is_data)
                .take(MAX_SOURCES)
                .copied()
                .collect();
        }
        let Some((resource, _)) = resource_in(module, reference) else { return Vec::new() };
        let found = Some(self.instances(&resource, true)).filter(|same_module| !same_module.is_empty());
        found.unwrap_or_else(|| self.instances(&resource, false)).iter().take(MAX_SOURCES).copied().collect()
    }

    /// The pending changes among all that a resource depends on, the likeliest first.
    fn infer(
        &self,
        address: &TerraformAddress,
        through: &[Hop],
        fits: impl Fn(&ResourceChange) -> bool,
    ) -> Vec<Source<'p>> {
        let own = address.block().to_string();
        let blocks = self.dependencies(address).iter().filter(|block| **block != own);
        let mut found: Vec<(&String, &'p ResourceChange)> = Vec::new();
        for block in blocks {
            // Of a repeated block, the instances that share a key with this one are the likely ones.
            let alike = keys_in(address).filter_map(|key| self.by_key.get(&(block.clone(), key.clone())));
            let fitting = |changes: &Vec<&'p ResourceChange>| -> Vec<_> {
                changes.iter().filter(|change| fits(change)).take(MAX_SOURCES).map(|change| (block, *change)).collect()
            };
            found.extend(
                alike.chain(self.by_block.get(block)).map(fitting).find(|it| !it.is_empty()).unwrap_or_default(),
            );
        }
        found.truncate(MAX_SOURCES);
        let upstream: HashSet<&String> = found
            .iter()
            .filter(|(_, change)| !change.is_data)
            .filter_map(|(_, change)| self.plan.prior(&change.address))
            .flat_map(|prior| &prior.depends_on)
            .collect();
        // A dependency that the block names directly is explained already, so it is less likely to be the local's.
        let block = self.plan.root_module.block(address);
        let named_directly = block.into_iter().flat_map(|it| {
            referred_to(it.expressions.values()).into_iter().chain(it.depends_on.iter().map(String::as_str))
        });
        let named_directly: HashSet<String> = named_directly
            .filter_map(|it| Some(resource_in(&address.module, &it.parse().ok()?)?.0.block().to_string()))
            .collect();
        let unlikeliness = |(block, change): &(&String, &ResourceChange)| {
            (upstream.contains(block), named_directly.contains(*block), change.is_data == address.is_data)
        };
        let likeliest = found.iter().map(unlikeliness).min();
        found.retain(|candidate| Some(unlikeliness(candidate)) == likeliest);
        let source = |(_, change): (_, &'p ResourceChange)| Source {
            change,
            attribute: self.unknown_read_from(change).cloned(),
            through: through.to_vec(),
            inferred: true,
        };
        found.into_iter().map(source).collect()
    }

    /// A deferred data source is not in the prior state, so it gets the dependencies of something that depends on it.
    fn dependencies(&self, address: &TerraformAddress) -> &'p [String] {
        if !address.is_data {
            return self.plan.prior(&address.to_string()).map_or(&[], |prior| &prior.depends_on);
        }
        let enclosing = self.enclosing.get_or_init(|| {
            let mut enclosing: HashMap<&str, &[String]> = HashMap::new();
            for list in self.plan.prior.values().map(|prior| prior.depends_on.as_slice()) {
                for block in list {
                    let shortest = enclosing.entry(block).or_insert(list);
                    if (list.len(), list) < (shortest.len(), *shortest) {
                        *shortest = list;
                    }
                }
            }
            enclosing
        });
        enclosing.get(address.block().to_string().as_str()).copied().unwrap_or_default()
    }

    fn is_read_unknown(&self, change: &ResourceChange) -> bool {
        let has_unknown = change.action != Action::Delete && !change.unknown.is_empty();
        has_unknown && (self.plan.relevant.is_empty() || self.unknown_read_from(change).is_some())
    }

    /// An attribute that is unknown, and that something with a pending change reads.
    fn unknown_read_from(&self, change: &ResourceChange) -> Option<&'p Path> {
        let whole = change.address.terraform().ok().map(|address| address.resource().to_string());
        let lists = [Some(change.address.as_str()), whole.as_deref()]
            .into_iter()
            .flatten()
            .filter_map(|it| self.plan.relevant.get(it));
        lists.flatten().find(|read| change.unknown.iter().any(|unknown| overlap(unknown, read)))
    }
}

fn keys_in(address: &TerraformAddress) -> impl Iterator<Item = &Key> {
    address.module.iter().flat_map(|step| &step.key).chain(&address.key)
}

fn scope_of<'p>(address: &TerraformAddress, for_each: &'p Value) -> Scope<'p> {
    Scope { module: address.module.clone(), is_exact: true, key: address.key.clone(), for_each, through: Vec::new() }
}

/// The resource that a reference starts with, and the steps after it.
fn resource_in<'s>(module: &[ModuleStep], reference: &'s Path) -> Option<(TerraformAddress, &'s [Step])> {
    let is_data = reference.attribute() == "data";
    let [Step::Name(type_name), Step::Name(name), rest @ ..] = &reference.steps()[usize::from(is_data)..] else {
        return None;
    };
    Some((
        TerraformAddress {
            module: module.to_vec(),
            is_data,
            type_name: type_name.clone(),
            name: name.clone(),
            key: None,
        },
        rest,
    ))
}

fn split_key(steps: &[Step], is_repeated: bool) -> (Option<Key>, &[Step]) {
    match steps {
        [Step::Index(index), rest @ ..] if is_repeated => (Some(Key::Number(*index as u64)), rest),
        [Step::Name(key), rest @ ..] if is_repeated => (Some(Key::Text(key.clone())), rest),
        _ => (None, steps),
    }
}
