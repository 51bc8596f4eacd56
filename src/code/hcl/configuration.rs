//! A project's files and modules, and the way from an address to the block that declares it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use hcl_edit::structure::Block;

use super::align::alignment;
use super::file::{File, Section, has_extension, header_of, is_variables, parse_block};
use super::literal::literal;
use super::splice::{Splices, span_of};
use super::{CodeError, Content, Place};
use crate::code::FileEdit;
use crate::state::terraform::{ModuleStep, TerraformAddress};
use crate::value::{Value, scalar_text};

/// Where `init` lists the downloaded modules, within the tool's data folder (`.terraform`).
pub const MODULE_MANIFEST: &str = "modules/modules.json";
pub const MAX_FILE_BYTES: usize = 16 << 20;
/// Ends a loop of module sources through symbolic links.
const MAX_FOLDERS: usize = 5_000;
/// Where new blocks go, unless a file already has their kind.
const NEW_FILE: &str = "statemend.tf";

/// Cheap to clone, so that edits can be tried and dropped.
#[derive(Clone, Default)]
pub struct Configuration {
    pub(super) folders: BTreeMap<PathBuf, Arc<Folder>>,
    /// Each downloaded module's folder, by the names of the calls that lead to it.
    installed: Arc<HashMap<String, PathBuf>>,
}

#[derive(Clone, Default)]
pub(super) struct Folder {
    /// In the order in which the tool merges them: override files last.
    pub files: Vec<File>,
    by_header: HashMap<Vec<String>, Vec<(usize, usize)>>,
    /// The `source` of each module call.
    sources: HashMap<String, String>,
    is_edited: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Module {
    pub folder: PathBuf,
    pub is_downloaded: bool,
}

/// One top-level block, parsed.
pub(super) struct Declaration {
    pub module: Module,
    pub file: usize,
    pub at: usize,
    pub section: Arc<Section>,
    pub block: Block,
}

/// Whether [`Configuration::load`] wants the file with this name.
pub fn is_source(name: &str) -> bool {
    let name = name.strip_suffix(".json").unwrap_or(name);
    !name.starts_with('.') && [".tf", ".tofu", ".tfvars"].iter().any(|extension| name.ends_with(extension))
}

impl Configuration {
    /// `files_in` is asked for the root (an empty path) and for each module's folder, relative to the project. It gives
    /// the name and content of each file directly inside that [`is_source`] wants. `manifest` is [`MODULE_MANIFEST`].
    pub fn load(
        mut files_in: impl FnMut(&Path) -> Vec<(String, Content)>,
        manifest: Option<&[u8]>,
        is_opentofu: bool,
    ) -> Self {
        let manifest: Value = manifest.and_then(|bytes| serde_json::from_slice(bytes).ok()).unwrap_or_default();
        let entry = |module: &Value| Some((module["Key"].as_str()?.to_owned(), within("", module["Dir"].as_str()?)));
        let installed: HashMap<_, _> = manifest["Modules"].as_array().into_iter().flatten().filter_map(entry).collect();
        let mut waiting: Vec<PathBuf> = installed.values().cloned().chain([PathBuf::new()]).collect();
        let mut folders = BTreeMap::new();
        while let Some(path) = waiting.pop().filter(|_| folders.len() < MAX_FOLDERS) {
            if let Entry::Vacant(entry) = folders.entry(path.clone()) {
                let folder = Folder::read(&path, files_in(&path), is_opentofu);
                waiting.extend(folder.sources.values().filter(|it| is_local(it)).map(|source| within(&path, source)));
                entry.insert(Arc::new(folder));
            }
        }
        Self { folders, installed: Arc::new(installed) }
    }

    pub fn is_empty(&self) -> bool {
        self.folders.get(Path::new("")).is_none_or(|root| root.files.iter().all(|file| is_variables(&file.path)))
    }

    /// The root module's provider blocks: each one's name, its alias, and those of its arguments that are literals.
    pub fn provider_arguments(&self) -> Vec<(String, Option<String>, HashMap<String, String>)> {
        let mut providers: Vec<(String, Option<String>, HashMap<String, String>)> = Vec::new();
        let sections = self.folders.get(Path::new("")).into_iter().flat_map(|root| root.sections("provider"));
        for block in sections.filter_map(|section| section.parse()) {
            let Some(name) = block.labels.first().map(|label| label.as_str().to_owned()) else { continue };
            let alias = text_argument(&block, "alias");
            let known = providers.iter().position(|provider| provider.0 == name && provider.1 == alias);
            let at = known.unwrap_or_else(|| {
                providers.push((name, alias, HashMap::new()));
                providers.len() - 1
            });
            for key in block.body.attributes().map(|attribute| attribute.key.as_str()).filter(|key| *key != "alias") {
                // An override's expression hides the literal that it overrides.
                match text_argument(&block, key) {
                    Some(text) => providers[at].2.insert(key.to_owned(), text),
                    None => providers[at].2.remove(key),
                };
            }
        }
        providers
    }

    /// Where the block for an address starts. [`CodeError::NotDeclared`] means that there certainly is none.
    pub fn place_of(&self, address: &TerraformAddress) -> Result<Place, CodeError> {
        let module = self.module(&address.module)?;
        match self.declarations(address) {
            Ok(found) => found.first().map(|first| self.place(first, span_of(&first.block).start)),
            Err(CodeError::Json(place)) => Some(place),
            Err(other) => return Err(other),
        }
        .ok_or_else(|| self.folder(&module).absence(address))
    }

    /// Whether the block has `count` or `for_each`.
    pub fn is_repeated(&self, address: &TerraformAddress) -> bool {
        let repeats = |block: &Block| block.body.has_attribute("count") || block.body.has_attribute("for_each");
        self.declarations(address).is_ok_and(|found| found.iter().any(|declaration| repeats(&declaration.block)))
    }

    /// Those of `others` that come from the same block as `address`, through its repetition or that of its module.
    pub fn sharing<'o>(&self, address: &TerraformAddress, others: impl IntoIterator<Item = &'o str>) -> Vec<&'o str> {
        let (own, name) = (self.module(&address.module).ok(), format!("{}.{}", address.type_name, address.name));
        let shares = |other: TerraformAddress| {
            other != *address && header(&other) == header(address) && self.module(&other.module).ok() == own
        };
        others.into_iter().filter(|other| other.contains(&name) && other.parse().is_ok_and(shares)).collect()
    }

    /// Each line, variable files included, that has this ID as a whole word. An ID that could be an ordinary word counts
    /// only as a whole string.
    pub fn mentions(&self, id: &str) -> Vec<Place> {
        let is_opaque = id.len() >= 12 && id.contains(|character: char| character.is_ascii_digit());
        let ends_it = |next: Option<char>| {
            if is_opaque { next.is_none_or(|next| !next.is_alphanumeric()) } else { next == Some('"') }
        };
        let has_id = |line: &str| {
            let is_whole =
                |at: usize| ends_it(line[..at].chars().last()) && ends_it(line[at + id.len()..].chars().next());
            !id.is_empty() && line.match_indices(id).any(|(at, _)| is_whole(at))
        };
        let mut places = Vec::new();
        for file in self.folders.values().flat_map(|folder| &folder.files) {
            let lines =
                file.text().lines().enumerate().filter(|(_, line)| has_id(line)).map(|(at, _)| at + 1).collect();
            places.extend(Vec::into_iter(lines).map(|line| Place { file: file.path.clone(), line }));
        }
        places
    }

    /// Every file that differs from what was loaded.
    pub fn edits(&self) -> Vec<FileEdit> {
        let edited = self.folders.values().filter(|folder| folder.is_edited);
        edited.flat_map(|folder| &folder.files).filter(|file| file.problem.is_none()).filter_map(File::edit).collect()
    }

    pub(super) fn module(&self, steps: &[ModuleStep]) -> Result<Module, CodeError> {
        if self.is_empty() {
            return Err(CodeError::NoConfiguration);
        }
        let mut module = Module { folder: PathBuf::new(), is_downloaded: false };
        for (depth, step) in steps.iter().enumerate() {
            let names: Vec<&str> = steps[..=depth].iter().map(|step| step.name.as_str()).collect();
            let call = || format!("module.{}", names.join(".module."));
            let caller = self.folder(&module);
            module = match caller.sources.get(&step.name) {
                Some(source) if is_local(source) => Module { folder: within(&module.folder, source), ..module },
                _ if caller.by_header.contains_key(&["module".to_owned(), step.name.clone()][..]) => {
                    let folder = self.installed.get(&names.join(".")).ok_or_else(|| CodeError::NotInstalled(call()))?;
                    Module { folder: folder.clone(), is_downloaded: true }
                }
                _ => return Err(caller.problem().unwrap_or_else(|| CodeError::NoModule(call()))),
            };
            if self.folders.get(&module.folder).is_none_or(|folder| folder.files.is_empty()) {
                return Err(CodeError::NotInstalled(call()));
            }
        }
        Ok(module)
    }

    pub(super) fn folder(&self, module: &Module) -> Arc<Folder> {
        self.folders.get(&module.folder).cloned().unwrap_or_default()
    }

    /// The block for an address, then each override of it. Empty if there is none.
    fn declarations(&self, address: &TerraformAddress) -> Result<Vec<Declaration>, CodeError> {
        let module = self.module(&address.module)?;
        let folder = self.folder(&module);
        let found = folder.by_header.get(&header(address)).into_iter().flatten();
        found.map(|(file, at)| self.declaration(&module, *file, *at)).collect()
    }

    pub(super) fn declaration(&self, module: &Module, file: usize, at: usize) -> Result<Declaration, CodeError> {
        let folder = self.folder(module);
        let section = Arc::clone(&folder.files[file].sections[at]);
        let block = section.parse().ok_or_else(|| CodeError::Json(folder.files[file].place(at, 0)))?;
        Ok(Declaration { module: module.clone(), file, at, section, block })
    }

    /// The declaration that decides something: the last that `mentions` it, or else the first.
    pub(super) fn deciding(
        &self,
        address: &TerraformAddress,
        mentions: impl Fn(&Block) -> bool,
    ) -> Result<Declaration, CodeError> {
        let found = self.declarations(address)?;
        let at = found.iter().rposition(|declaration| mentions(&declaration.block)).unwrap_or(0);
        let module = self.module(&address.module)?;
        found.into_iter().nth(at).ok_or_else(|| self.folder(&module).absence(address))
    }

    pub(super) fn place(&self, declaration: &Declaration, offset: usize) -> Place {
        self.folder(&declaration.module).files[declaration.file].place(declaration.at, offset)
    }

    pub(super) fn splices<'d>(&self, declaration: &'d Declaration) -> Splices<'d> {
        Splices::new(&declaration.section.text, self.folder(&declaration.module).files[declaration.file].line_ending())
    }

    /// Makes the splices, provided that what results still parses. Says whether there were any.
    pub(super) fn apply(&mut self, declaration: &Declaration, splices: Splices) -> Result<bool, CodeError> {
        if splices.is_empty() {
            return Ok(false);
        }
        let place = self.place(declaration, span_of(&declaration.block).start);
        if declaration.module.is_downloaded {
            return Err(CodeError::Downloaded(place));
        }
        let was_lined_up = alignment(&declaration.section.text, &declaration.block).is_empty();
        let parsed = splices.finish().and_then(|text| {
            let block = parse_block(&text)?;
            Some((header_of(&block), if was_lined_up { alignment(&text, &block).finish()? } else { text }))
        });
        let problem = "the block is laid out in a way that statemend cannot edit safely".to_owned();
        let (header, text) = parsed.ok_or(CodeError::ByHand { place, problem })?;
        self.put(declaration, Section::new(header, text));
        Ok(true)
    }

    pub(super) fn put(&mut self, declaration: &Declaration, section: Arc<Section>) {
        let folder = self.folder_mut(&declaration.module);
        let is_renamed = section.header != declaration.section.header;
        folder.files[declaration.file].sections[declaration.at] = section;
        if is_renamed {
            folder.index();
        }
    }

    /// Adds a top-level block to a module, in the file that has the last of those whose header starts as `beside`.
    pub(super) fn append(&mut self, module: &Module, beside: &[&str], text: &str) -> Result<Place, CodeError> {
        let new_path = module.folder.join(NEW_FILE);
        if module.is_downloaded {
            return Err(CodeError::Downloaded(Place { file: new_path, line: 1 }));
        }
        let too_deep = || CodeError::Refused("the block nests too deeply to be checked; write it by hand".to_owned());
        let header = header_of(&parse_block(text).ok_or_else(too_deep)?);
        let folder = self.folder_mut(module);
        if let Some(problem) = folder.problem() {
            return Err(problem);
        }
        let is_kin = |section: &Arc<Section>| section.header.iter().take(beside.len()).eq(beside);
        let has_kin = |file: &File| !file.is_json && !file.is_override() && file.sections.iter().rev().any(is_kin);
        let known = folder.files.iter().rposition(has_kin);
        let at = known.or_else(|| folder.files.iter().position(|file| file.path == new_path)).unwrap_or_else(|| {
            folder.files.push(File::empty(new_path));
            folder.files.len() - 1
        });
        let file = &mut folder.files[at];
        file.append(header.clone(), text);
        let last = file.sections.len() - 1;
        let start = file.sections[last].parse().map_or(0, |block| span_of(&block).start);
        folder.by_header.entry(header).or_default().push((at, last));
        Ok(file.place(last, start))
    }

    fn folder_mut(&mut self, module: &Module) -> &mut Folder {
        let folder = Arc::make_mut(self.folders.entry(module.folder.clone()).or_default());
        folder.is_edited = true;
        folder
    }
}

impl Folder {
    fn read(path: &Path, mut files: Vec<(String, Content)>, is_opentofu: bool) -> Self {
        let names: HashSet<String> = files.iter().map(|(name, _)| name.clone()).collect();
        // OpenTofu reads NAME.tofu instead of NAME.tf, and Terraform does not read it at all.
        let is_read = |name: &str| {
            let (plain, json) = name.strip_suffix(".json").map_or((name, ""), |plain| (plain, ".json"));
            let has_twin = |stem| names.contains(&format!("{stem}.tofu{json}"));
            let is_shadowed = is_opentofu && plain.strip_suffix(".tf").is_some_and(has_twin);
            is_source(name) && !is_shadowed && (is_opentofu || !has_extension(Path::new(plain), "tofu"))
        };
        files.retain(|(name, _)| is_read(name));
        let mut files: Vec<File> = files.into_iter().map(|(name, bytes)| File::read(path.join(name), bytes)).collect();
        files.sort_by_cached_key(|file| (file.is_override(), file.path.clone()));
        let mut folder = Self { files, ..Self::default() };
        let source = |call: Block| Some((call.labels.first()?.as_str().to_owned(), text_argument(&call, "source")?));
        folder.sources = folder.sections("module").filter_map(|section| source(section.parse()?)).collect();
        folder.index();
        folder
    }

    fn index(&mut self) {
        self.by_header.clear();
        for (file, sections) in self.files.iter().map(|file| &file.sections).enumerate() {
            for (at, section) in sections.iter().enumerate() {
                self.by_header.entry(section.header.clone()).or_default().push((file, at));
            }
        }
    }

    pub fn sections(&self, kind: &str) -> impl Iterator<Item = &Arc<Section>> {
        let all = self.files.iter().flat_map(|file| &file.sections);
        all.filter(move |section| section.header.first().is_some_and(|first| first == kind))
    }

    pub fn declares(&self, header: &[String]) -> bool {
        self.by_header.contains_key(header)
    }

    pub fn problem(&self) -> Option<CodeError> {
        self.files.iter().filter(|file| !is_variables(&file.path)).find_map(|file| file.problem.clone())
    }

    /// A block that was not found may be in a file that could not be read.
    fn absence(&self, address: &TerraformAddress) -> CodeError {
        self.problem().unwrap_or_else(|| CodeError::NotDeclared(address.resource().to_string()))
    }
}

fn header(address: &TerraformAddress) -> Vec<String> {
    let kind = if address.is_data { "data" } else { "resource" };
    vec![kind.to_owned(), address.type_name.clone(), address.name.clone()]
}

fn text_argument(block: &Block, name: &str) -> Option<String> {
    scalar_text(&literal(&block.body.get_attribute(name)?.value)?).map(str::to_owned)
}

fn is_local(source: &str) -> bool {
    ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start))
}

/// Joins as the tool does: by the text alone, with no regard to symbolic links.
fn within(folder: impl AsRef<Path>, relative: &str) -> PathBuf {
    let mut path = folder.as_ref().to_owned();
    for component in Path::new(&relative.replace('\\', "/")).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => drop(path.pop()),
            other => path.push(other),
        }
    }
    path
}

impl fmt::Debug for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.folders.keys()).finish()
    }
}
