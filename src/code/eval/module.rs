//! What each module's files declare, with override files merged in, and the tree of module calls.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::evaluation::Ignored;
use super::evaluator::Evaluator;
use super::limits::{Limit, MAX_MODULE_CALLS, MAX_MODULE_DEPTH};
use super::reader::unreadable;
use super::source::{FileError, FolderEntry, Span};
use super::syntax::{Access, Block, Body, Expression, Kind};
use super::traced::Data;
use super::unknown::{Reason, Unknown};
use super::variables::Variable;
use crate::value::{Path as ValuePath, Step, Value};

type Table<Key, Item> = IndexMap<Key, Item, FxBuildHasher>;

/// The code of one folder.
#[derive(Default)]
pub struct ModuleCode {
    pub folder: PathBuf,
    pub variables: Table<Arc<str>, Variable>,
    pub locals: Table<Arc<str>, Arc<Expression>>,
    pub outputs: Table<Arc<str>, Arc<Block>>,
    pub resources: Table<ResourceName, Repeatable>,
    pub calls: Table<Arc<str>, Repeatable>,
    pub providers: Vec<Arc<Block>>,
    /// The `required_providers` blocks.
    pub requirements: Vec<Arc<Block>>,
    /// The `moved`, `removed` and `import` blocks.
    pub refactorings: Vec<Arc<Block>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ResourceName {
    pub is_data: bool,
    pub type_name: Arc<str>,
    pub name: Arc<str>,
}

/// A resource block or a module call.
#[derive(Clone)]
pub struct Repeatable {
    pub span: Span,
    pub count: Option<Arc<Expression>>,
    pub for_each: Option<Arc<Expression>>,
    /// OpenTofu's `lifecycle { enabled = … }`.
    pub enabled: Option<Arc<Expression>>,
    pub ignored: Arc<Ignored>,
    /// A resource's `provider`, or a call's `providers`.
    pub providers: Option<Arc<Expression>>,
    /// Without the meta-arguments.
    pub body: Body,
}

/// The root, or a module call regardless of its instances.
pub struct ModuleNode {
    /// The names of the calls that lead to it.
    pub path: Vec<Arc<str>>,
    pub code: Result<Rc<ModuleCode>, Unknown>,
    /// The node of each of its calls.
    pub children: Vec<usize>,
}

impl Evaluator<'_> {
    /// Loads the root, which is node 0, and every module below it.
    pub(super) fn load_modules(&mut self) {
        let installed = self.installed_modules();
        let mut loaded: Table<PathBuf, Result<Rc<ModuleCode>, Unknown>> = Table::default();
        let root = self.load_folder(Path::new("")).map(Option::unwrap_or_default).map(Rc::new);
        self.nodes.push(ModuleNode { path: Vec::new(), code: root, children: Vec::new() });
        let mut next = 0;
        while let Some(node) = self.nodes.get(next) {
            let (parent, code) = (node.path.clone(), node.code.clone().unwrap_or_default());
            for (name, call) in &code.calls {
                let path = [&parent[..], std::slice::from_ref(name)].concat();
                let missing =
                    || Unknown::from(Reason::NotInstalled { call: format!("module.{}", path.join(".module.")) });
                let source = call.body.attribute("source").and_then(|source| source.constant());
                let folder = match source.as_ref().and_then(|source| source.text()).map(|text| text.replace('\\', "/"))
                {
                    Some(local) if local.starts_with("./") || local.starts_with("../") => Some(code.folder.join(local)),
                    _ => installed.get(&path.join(".")).cloned(),
                };
                let child = match folder.map(|folder| self.reader.locate(&folder)) {
                    _ if path.len() > MAX_MODULE_DEPTH || self.nodes.len() > MAX_MODULE_CALLS => {
                        Err(Reason::Limit(Limit::Modules).into())
                    }
                    None => Err(missing()),
                    Some(folder) => {
                        let load = |folder: &PathBuf| self.load_folder(folder)?.map(Rc::new).ok_or_else(missing);
                        loaded.entry(folder).or_insert_with_key(load).clone()
                    }
                };
                let at = self.nodes.len();
                self.nodes[next].children.push(at);
                self.nodes.push(ModuleNode { path, code: child, children: Vec::new() });
            }
            next += 1;
        }
    }

    /// The folder of each module that `init` fetched, by the names of the calls that lead to it.
    fn installed_modules(&mut self) -> Table<String, PathBuf> {
        let manifest = self.reader.glance_at(&self.reader.data_folder.join("modules/modules.json")).ok();
        let manifest: Value =
            manifest.and_then(|file| serde_json::from_str(&file.source.text).ok()).unwrap_or_default();
        let working_folder = self.settings.working_folder.clone().unwrap_or_default();
        let entry = |module: &Value| {
            Some((module["Key"].as_str()?.to_owned(), working_folder.join(module["Dir"].as_str()?.replace('\\', "/"))))
        };
        manifest["Modules"].as_array().into_iter().flatten().filter_map(entry).collect()
    }

    /// `None` if the folder has no code. One bad file spoils the module, since it might override any other.
    fn load_folder(&mut self, folder: &Path) -> Result<Option<ModuleCode>, Unknown> {
        let entries = match self.reader.list(folder) {
            Err(FileError::NotFound) => Vec::new(),
            other => other.map_err(|error| unreadable(folder, &error))?,
        };
        let names = code_files(&entries, self.settings.is_opentofu);
        let mut declared = Declarations::default();
        for name in &names {
            let path = folder.join(name);
            let file = self.reader.read(&path).map_err(|error| unreadable(&path, &error))?;
            for block in &file.body().map_err(Unknown::clone)?.blocks {
                declared.add(block, is_override(name))?;
            }
        }
        if names.is_empty() {
            return Ok(None);
        }
        let Declarations { named, locals, refactorings, requirements } = declared;
        let mut code =
            ModuleCode { folder: folder.to_owned(), locals, refactorings, requirements, ..ModuleCode::default() };
        for block in named.into_values() {
            match (&*block.kind, block.labels.as_slice()) {
                ("variable", [name]) => drop(code.variables.insert(Arc::clone(name), self.declare_variable(&block))),
                ("output", [name]) => drop(code.outputs.insert(Arc::clone(name), Arc::clone(&block))),
                ("module", [name]) => drop(code.calls.insert(Arc::clone(name), Repeatable::new(&block))),
                ("provider", [_]) => code.providers.push(block),
                (kind @ ("resource" | "data"), [type_name, name]) => {
                    let name =
                        ResourceName { is_data: kind == "data", type_name: type_name.clone(), name: name.clone() };
                    code.resources.insert(name, Repeatable::new(&block));
                }
                _ => return Err(invalid(&block, "the block has the wrong number of labels")),
            }
        }
        Ok(Some(code))
    }
}

/// The names of the files that hold a folder's code, in the order in which they are merged.
pub fn code_files(entries: &[FolderEntry], is_opentofu: bool) -> Vec<&str> {
    let files = || entries.iter().filter(|entry| !entry.is_folder).map(|entry| entry.name.as_str());
    let all: HashSet<&str> = files().collect();
    let is_code = |name: &&str| {
        let (plain, json) = name.strip_suffix(".json").map_or((*name, ""), |plain| (plain, ".json"));
        match plain.rsplit_once('.') {
            _ if name.starts_with('.') => false,
            // OpenTofu reads NAME.tofu instead of NAME.tf.
            Some((stem, "tf")) => !(is_opentofu && all.contains(format!("{stem}.tofu{json}").as_str())),
            Some((_, "tofu")) => is_opentofu,
            _ => false,
        }
    };
    let mut names: Vec<&str> = files().filter(is_code).collect();
    names.sort_by_key(|name| is_override(name));
    names
}

fn is_override(name: &str) -> bool {
    let stem = name.trim_end_matches(".json").rsplit_once('.').map_or("", |(stem, _)| stem);
    stem == "override" || stem.ends_with("_override")
}

fn invalid(block: &Block, problem: &str) -> Unknown {
    Reason::Invalid { problem: problem.to_owned(), span: Some(block.span.clone()) }.into()
}

#[derive(Default)]
struct Declarations {
    /// By kind and labels, and for a provider by alias too.
    named: Table<Vec<Arc<str>>, Arc<Block>>,
    locals: Table<Arc<str>, Arc<Expression>>,
    refactorings: Vec<Arc<Block>>,
    requirements: Vec<Arc<Block>>,
}

impl Declarations {
    fn add(&mut self, block: &Arc<Block>, overrides: bool) -> Result<(), Unknown> {
        match &*block.kind {
            "moved" | "removed" | "import" => self.refactorings.push(Arc::clone(block)),
            "terraform" => self.requirements.extend(block.body.blocks_of("required_providers").cloned()),
            "locals" => {
                for local in &block.body.attributes {
                    if self.locals.insert(Arc::clone(&local.name), Arc::clone(&local.value)).is_some() && !overrides {
                        return Err(invalid(block, &format!("local.{} is declared twice", local.name)));
                    }
                }
            }
            "variable" | "output" | "module" | "provider" | "resource" | "data" => {
                let mut header = [std::slice::from_ref(&block.kind), &block.labels].concat();
                if *block.kind == *"provider" {
                    header.extend(block.body.attribute("alias").and_then(|alias| alias.constant()?.to_text().ok()));
                }
                match self.named.get_mut(&header) {
                    Some(base) if overrides => override_body(&mut Arc::make_mut(base).body, &block.body),
                    Some(_) => return Err(invalid(block, &format!("{} is declared twice", header.join(" ")))),
                    None => drop(self.named.insert(header, Arc::clone(block))),
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// An argument replaces the one of its name, and nested blocks replace all of theirs. Only `lifecycle` is merged.
fn override_body(base: &mut Body, other: &Body) {
    let mut lifecycle = base.blocks_of("lifecycle").next().cloned();
    let arguments = other.attributes.iter().map(|attribute| &attribute.name);
    let replaced: Vec<&Arc<str>> = arguments.chain(other.blocks.iter().map(|block| block.argument_name())).collect();
    base.attributes.retain(|attribute| !replaced.contains(&&attribute.name));
    base.blocks.retain(|block| !replaced.contains(&block.argument_name()));
    base.attributes.extend_from_slice(&other.attributes);
    for block in &other.blocks {
        match lifecycle.take_if(|_| *block.kind == *"lifecycle") {
            Some(mut merged) => {
                let mut changes = block.body.clone();
                // An empty list does not clear `ignore_changes`.
                changes
                    .attributes
                    .retain(|it| !matches!(&it.value.kind, Kind::Constant(Data::List(list)) if list.items.is_empty()));
                override_body(&mut Arc::make_mut(&mut merged).body, &changes);
                base.blocks.push(merged);
            }
            None => base.blocks.push(Arc::clone(block)),
        }
    }
}

impl Repeatable {
    fn new(block: &Block) -> Self {
        let lifecycle = |name: &str| block.body.blocks_of("lifecycle").find_map(|it| it.body.attribute(name)).cloned();
        let provider = if *block.kind == *"module" { "providers" } else { "provider" };
        let mut body = block.body.clone();
        body.attributes.retain(|attribute| !["count", "for_each", "depends_on", provider].contains(&&*attribute.name));
        body.blocks.retain(|block| !["lifecycle", "provisioner", "connection"].contains(&&*block.kind));
        let ignored = lifecycle("ignore_changes").map_or(Some(Vec::new()), |list| ignored_paths(&list));
        Self {
            span: block.span.clone(),
            count: block.body.attribute("count").cloned(),
            for_each: block.body.attribute("for_each").cloned(),
            enabled: lifecycle("enabled"),
            providers: block.body.attribute(provider).cloned(),
            ignored: Arc::new(ignored.map_or(Ignored::All, Ignored::Paths)),
            body,
        }
    }
}

/// `None` for `all`, and for a list that cannot be understood.
fn ignored_paths(list: &Expression) -> Option<Vec<ValuePath>> {
    let quoted = |item: &super::Traced| item.text()?.parse::<ValuePath>().ok();
    let path = |item: &Expression| {
        let Kind::Reference(name, steps) = &item.kind else { return quoted(&item.constant()?) };
        let step = |step: &Access| match step {
            Access::Attribute(name) => Some(Step::Name(name.to_string())),
            Access::Index(key) => {
                let key = key.constant()?;
                let index = || Some(Step::Index(key.to_integer().ok()?.try_into().ok()?));
                key.text().map_or_else(index, |name| Some(Step::Name(name.to_owned())))
            }
            Access::Splat(_) => None,
        };
        Some([Step::Name(name.to_string())].into_iter().chain(steps.iter().map_while(step)).collect())
    };
    match &list.kind {
        Kind::Tuple(items) => items.iter().map(path).collect(),
        _ => list.constant()?.items()?.iter().map(quoted).collect(),
    }
}
