//! A project's files and modules, and the way from an address to the block that declares it.

use std::collections::HashMap;
use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use hcl_edit::structure::Block;
use rpds::{HashTrieMapSync, ListSync, RedBlackTreeMapSync, VectorSync};

use super::edits::Changed;
use super::file::{ModuleFile, Section, module_file_names};
use super::index::{BlockId, FolderId, Index, Topic};
use super::splice::span_of;
use super::{CodeError, Place};
use crate::code::eval::Files;
use crate::code::files::FileCache;
use crate::code::{FileError, FolderEntry, ProjectFiles};
use crate::state::terraform::{ModuleStep, TerraformAddress};
use crate::value::Value;

/// Where `init` lists the downloaded modules, within the tool's data folder (`.terraform`).
pub const MODULE_MANIFEST: &str = "modules/modules.json";
/// Ends a loop of module sources through symbolic links.
const MAX_FOLDERS: usize = 5_000;
pub(super) const ROOT: Module = Module { folder: 0, is_downloaded: false };

/// A project's code with the edits made so far.
///
/// Its collections are persistent, so a clone takes constant time, and an edit to a clone copies only what it changes.
/// An edit that fails changes nothing.
#[derive(Clone)]
pub struct Configuration {
    pub(super) cache: Arc<FileCache>,
    /// Each downloaded module's folder, by the names of the calls that lead to it.
    installed: Arc<HashMap<String, PathBuf>>,
    folder_ids: Arc<HashMap<PathBuf, FolderId>>,
    pub(super) folders: VectorSync<Folder>,
    pub(super) files: VectorSync<ModuleFile>,
    pub(super) file_ids: HashTrieMapSync<PathBuf, usize>,
    pub(super) index: Index,
    /// The file that gets a new block, by its module and its kind or resource type.
    pub(super) homes: HashTrieMapSync<(FolderId, String), usize>,
    /// Each edited file, with its new text unless it is a module's, whose sections hold that.
    pub(super) edited: RedBlackTreeMapSync<PathBuf, Option<Arc<str>>>,
    /// What each edit changed, newest first.
    pub(super) journal: ListSync<Changed>,
}

#[derive(Clone)]
pub(super) struct Folder {
    pub path: PathBuf,
    pub files: Vec<usize>,
    /// Those whose expressions are not indexed: JSON files, and files that could not be read.
    pub unindexed: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Module {
    pub folder: FolderId,
    pub is_downloaded: bool,
}

/// One top-level block, parsed.
pub(super) struct ParsedBlock {
    pub module: Module,
    pub id: BlockId,
    pub section: Arc<Section>,
    pub block: Block,
}

/// Equal for all addresses that come from one block, through `count`, `for_each` or a module that is called twice.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct BlockKey(FolderId, Vec<String>);

impl Configuration {
    /// Reads the root module and every module that it calls. `manifest` is the content of [`MODULE_MANIFEST`].
    pub fn load(files: Arc<dyn ProjectFiles>, manifest: Option<&[u8]>, is_opentofu: bool) -> Self {
        let manifest: Value = manifest.and_then(|bytes| serde_json::from_slice(bytes).ok()).unwrap_or_default();
        let entry = |module: &Value| Some((module["Key"].as_str()?.to_owned(), within("", module["Dir"].as_str()?)));
        let installed: HashMap<_, _> = manifest["Modules"].as_array().into_iter().flatten().filter_map(entry).collect();
        let mut waiting: Vec<PathBuf> = installed.values().cloned().collect();
        waiting.sort();
        waiting.push(PathBuf::new());
        let mut configuration = Self {
            cache: Arc::new(FileCache::new(files)),
            installed: Arc::new(installed),
            folder_ids: Arc::default(),
            folders: VectorSync::default(),
            files: VectorSync::default(),
            file_ids: HashTrieMapSync::default(),
            index: Index::default(),
            homes: HashTrieMapSync::default(),
            edited: RedBlackTreeMapSync::default(),
            journal: ListSync::default(),
        };
        while let Some(path) = waiting.pop()
            && configuration.folders.len() < MAX_FOLDERS
        {
            if !configuration.folder_ids.contains_key(&path) {
                waiting.extend(configuration.load_folder(path, is_opentofu));
            }
        }
        configuration
    }

    /// Returns the folders of the local modules that this one calls.
    fn load_folder(&mut self, path: PathBuf, is_opentofu: bool) -> Vec<PathBuf> {
        let (folder, mut called) = (self.folders.len(), Vec::new());
        Arc::make_mut(&mut self.folder_ids).insert(path.clone(), folder);
        self.folders.push_back_mut(Folder { path: path.clone(), files: Vec::new(), unindexed: Vec::new() });
        for name in module_file_names(self.cache.list(&path), is_opentofu) {
            let loaded = self.cache.read(&path.join(&name));
            let mut file = ModuleFile::new(path.join(name), folder, loaded.clone().ok());
            let sections = match loaded {
                Ok(loaded) => file.cut(&loaded.text),
                Err(error) => Err(CodeError::Unreadable { place: file.place(1), problem: error.to_string() }),
            };
            file.problem = sections.as_ref().err().cloned();
            let file = self.add_file(file);
            for (section, topics) in sections.into_iter().flatten() {
                let source = section.module_source.as_deref().filter(|source| is_local(source));
                called.extend(source.map(|source| within(&path, source)));
                self.push_section(file, section, topics);
            }
        }
        called
    }

    pub(super) fn add_file(&mut self, file: ModuleFile) -> usize {
        let id = self.files.len();
        let folder = &mut self.folders[file.folder];
        folder.files.push(id);
        if file.is_json() || file.problem.is_some() {
            folder.unindexed.push(id);
        }
        self.file_ids.insert_mut(file.path.to_path_buf(), id);
        self.files.push_back_mut(file);
        id
    }

    pub(super) fn push_section(&mut self, file: usize, section: Section, topics: Vec<Topic>) -> BlockId {
        let holder = &mut self.files[file];
        let id = BlockId { file, section: holder.sections.len() };
        if let Some(kind) = home_kind(&section.header)
            && holder.check_editable(1).is_ok()
            && !holder.is_override()
        {
            self.homes.insert_mut((holder.folder, kind.to_owned()), file);
        }
        holder.sections.push_back_mut(Arc::new(section));
        self.index.add(id, topics);
        id
    }

    pub fn is_empty(&self) -> bool {
        self.folders[ROOT.folder].files.is_empty()
    }

    /// The text of any file, with its edits and any byte order mark. Bytes that are not UTF-8 are replaced.
    pub fn text(&self, path: &Path) -> Result<Arc<str>, FileError> {
        match (self.edited.get(path), self.file_ids.get(path)) {
            (Some(Some(text)), _) => Ok(Arc::clone(text)),
            (Some(None), Some(file)) => Ok(self.files[*file].text().into()),
            _ => self.cache.read(path).map(|loaded| loaded.text),
        }
    }

    pub(in crate::code) fn is_module_file(&self, path: &Path) -> bool {
        self.file_ids.contains_key(path)
    }

    pub(in crate::code) fn module_has_file(&self, steps: &[ModuleStep], path: &Path) -> bool {
        let folder = self.file_ids.get(path).map(|id| self.files[*id].folder);
        self.module(steps).is_ok_and(|module| Some(module.folder) == folder)
    }

    pub(in crate::code) fn is_utf8(&self, path: &Path) -> bool {
        self.edited.contains_key(path) || self.cache.read(path).is_ok_and(|loaded| loaded.is_utf8)
    }

    /// Where the block for an address starts. [`CodeError::NotDeclared`] means that there certainly is none.
    pub fn place_of(&self, address: &TerraformAddress) -> Result<Place, CodeError> {
        let (module, header) = (self.module(&address.module)?, header(address));
        let first = *self.blocks_with(module, &header).first().ok_or_else(|| self.absence(module, address))?;
        Ok(match self.parse(module, first) {
            Ok(parsed) => self.start_of(&parsed),
            Err(_) => self.files[first.file].place(1),
        })
    }

    /// Identifies the block that declares an address, or would.
    pub fn block_key(&self, address: &TerraformAddress) -> Result<BlockKey, CodeError> {
        Ok(BlockKey(self.module(&address.module)?.folder, header(address)))
    }

    /// Whether the block has `count` or `for_each`.
    pub fn is_repeated(&self, address: &TerraformAddress) -> bool {
        let repeats = |block: &Block| block.body.has_attribute("count") || block.body.has_attribute("for_each");
        self.deciding_block(address, repeats).is_ok_and(|parsed| repeats(&parsed.block))
    }

    /// Whether the block gives this top-level attribute a value, as an argument or as nested blocks.
    pub fn states(&self, address: &TerraformAddress, name: &str) -> bool {
        let has_it = |block: &Block| {
            let is_dynamic = block.body.get_blocks("dynamic").any(|dynamic| dynamic.has_exact_labels(&[name]));
            block.body.has_attribute(name) || block.body.has_blocks(name) || is_dynamic
        };
        self.deciding_block(address, has_it).is_ok_and(|parsed| has_it(&parsed.block))
    }

    /// Identifies the module call that is the last of `steps`, as [`Self::block_key`] does a resource block.
    pub fn call_key(&self, steps: &[ModuleStep]) -> Option<BlockKey> {
        let (call, caller) = steps.split_last()?;
        Some(BlockKey(self.module(caller).ok()?.folder, vec!["module".to_owned(), call.name.clone()]))
    }

    /// Why one of the modules' files could not be parsed, if there is such a file.
    pub(in crate::code) fn unreadable_file(&self) -> Option<&CodeError> {
        self.folders.iter().flat_map(|folder| &folder.unindexed).find_map(|id| self.files[*id].problem.as_ref())
    }

    pub(super) fn module(&self, steps: &[ModuleStep]) -> Result<Module, CodeError> {
        if self.is_empty() {
            return Err(CodeError::NoConfiguration);
        }
        let mut module = ROOT;
        for depth in 0..steps.len() {
            let names: Vec<&str> = steps[..=depth].iter().map(|step| step.name.as_str()).collect();
            module = self.called_module(module, &names)?;
        }
        Ok(module)
    }

    /// The module that `caller` calls under the last of `names`, which lead to it from the root.
    pub(super) fn called_module(&self, caller: Module, names: &[&str]) -> Result<Module, CodeError> {
        let call = || format!("module.{}", names.join(".module."));
        let header = ["module".to_owned(), names.last().copied().unwrap_or_default().to_owned()];
        let blocks = self.blocks_with(caller, &header);
        if blocks.is_empty() {
            return Err(self.unread_file_with(caller, &header).unwrap_or_else(|| CodeError::NoModule(call())));
        }
        let source = blocks.iter().rev().find_map(|id| self.section(*id)?.module_source.as_deref());
        let (path, is_downloaded) = match source.filter(|source| is_local(source)) {
            Some(source) => (Some(within(&self.folders[caller.folder].path, source)), caller.is_downloaded),
            None => (self.installed.get(&names.join(".")).cloned(), true),
        };
        let folder = path.and_then(|path| self.folder_ids.get(&path).copied());
        match folder.filter(|folder| !self.folders[*folder].files.is_empty()) {
            Some(folder) => Ok(Module { folder, is_downloaded }),
            None => Err(CodeError::NotInstalled(call())),
        }
    }

    pub(super) fn section(&self, id: BlockId) -> Option<&Arc<Section>> {
        self.files.get(id.file)?.sections.get(id.section)
    }

    /// The block with this kind and these labels, then each override of it.
    pub(super) fn blocks_with(&self, module: Module, header: &[String]) -> Vec<BlockId> {
        let mut blocks = self.index.find(&Topic::Header(module.folder, header.to_vec()));
        blocks.retain(|id| self.section(*id).is_some_and(|section| section.header == header));
        blocks.sort_by_key(|id| self.files[id.file].is_override());
        blocks
    }

    /// Fails for a block in a JSON file.
    pub(super) fn parse(&self, module: Module, id: BlockId) -> Result<ParsedBlock, CodeError> {
        let parsed = self.section(id).and_then(|section| Some((Arc::clone(section), section.parse()?)));
        let (section, block) = parsed.ok_or_else(|| CodeError::Json(self.files[id.file].place(1)))?;
        Ok(ParsedBlock { module, id, section, block })
    }

    /// Of a resource's block and its overrides, the last that `has_setting`, or else the block itself.
    pub(super) fn deciding_block(
        &self,
        address: &TerraformAddress,
        has_setting: impl Fn(&Block) -> bool,
    ) -> Result<ParsedBlock, CodeError> {
        let module = self.module(&address.module)?;
        let blocks = self.blocks_with(module, &header(address));
        for id in blocks.iter().skip(1).rev() {
            let parsed = self.parse(module, *id)?;
            if has_setting(&parsed.block) {
                return Ok(parsed);
            }
        }
        self.parse(module, *blocks.first().ok_or_else(|| self.absence(module, address))?)
    }

    pub(super) fn place(&self, parsed: &ParsedBlock, offset: usize) -> Place {
        self.files[parsed.id.file].place(parsed.section.line_at(offset))
    }

    pub(super) fn start_of(&self, parsed: &ParsedBlock) -> Place {
        self.place(parsed, span_of(&parsed.block).start)
    }

    /// The problem of a file that could not be parsed and may have a block with this header.
    fn unread_file_with(&self, module: Module, header: &[String]) -> Option<CodeError> {
        let has_words = |text: &str| header.iter().all(|word| text.contains(word));
        let files = self.folders[module.folder].unindexed.iter().map(|id| &self.files[*id]);
        let mut unread = files.filter(|file| file.problem.is_some());
        unread.find(|file| file.original_text().is_none_or(has_words))?.problem.clone()
    }

    fn absence(&self, module: Module, address: &TerraformAddress) -> CodeError {
        let unread = self.unread_file_with(module, &header(address));
        unread.unwrap_or_else(|| CodeError::NotDeclared(address.resource().to_string()))
    }
}

/// A module's files that cannot be parsed are left out, so that they cost only the edits that could concern them.
impl Files for Configuration {
    fn read(&self, path: &Path) -> Result<Arc<str>, FileError> {
        let text = self.text(path)?;
        // The tool tolerates other encodings only in the comments of its own language.
        let is_hcl = self.is_module_file(path) || path.extension().is_some_and(|extension| extension == "tfvars");
        if is_hcl || self.is_utf8(path) { Ok(text) } else { Err(FileError::NotText) }
    }

    fn list(&self, folder: &Path) -> Result<Vec<FolderEntry>, FileError> {
        let mut entries = self.cache.list(folder);
        let is_unreadable =
            |name: &str| self.file_ids.get(&folder.join(name)).is_some_and(|id| self.files[*id].problem.is_some());
        entries.retain(|entry| !is_unreadable(&entry.name));
        for new in self.edited_files_in(folder) {
            if !entries.contains(&new) {
                entries.push(new);
            }
        }
        Ok(entries)
    }
}

/// New blocks go beside others of this kind: the resource type, or for other blocks their keyword.
pub(super) fn home_kind(header: &[String]) -> Option<&str> {
    match header {
        [keyword, type_name, ..] if keyword == "resource" => Some(type_name),
        _ => header.first().map(String::as_str),
    }
}

fn header(address: &TerraformAddress) -> Vec<String> {
    let kind = if address.is_data { "data" } else { "resource" };
    vec![kind.to_owned(), address.type_name.clone(), address.name.clone()]
}

fn is_local(source: &str) -> bool {
    ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start))
}

/// Joins paths as the tool does: by their text alone, without following symbolic links.
pub fn within(folder: impl AsRef<Path>, relative: &str) -> PathBuf {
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
        f.debug_list().entries(self.folders.iter().map(|folder| &folder.path)).finish()
    }
}
