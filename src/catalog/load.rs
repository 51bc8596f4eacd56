//! Turns the TOML files of one service into resource types.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Table;

use super::functions::{Named, Via};
use super::import_rules::TypeRules;
use super::one_off::{self, OneOff};
use super::reader::KEY_FIELD;
use super::resource_type::{Danger, Extra, Identity, Read, ReadForm};
use super::source::{Condition, Source};
use super::template::Template;
use super::{Attribute, Attributes, Kind, ResourceType};
use crate::tenant::Service;
use crate::value::Path;

#[derive(rust_embed::Embed)]
#[folder = "assets/catalog/"]
struct Files;

/// Reads each type's file when the type is first asked for, so that a command's first request waits for few of them.
pub struct ServiceCatalog {
    service: Service,
    shared: IndexMap<String, Table>,
    shapes: Shapes,
    #[cfg_attr(not(test), expect(dead_code))]
    shared_problems: Vec<String>,
    /// A file that fails to load leaves its type unsupported. A test demands that there are none.
    files: IndexMap<String, OnceLock<Result<Entry, String>>>,
    types: OnceLock<Vec<Arc<ResourceType>>>,
}

enum Entry {
    Type(Arc<ResourceType>),
    OneOff(OneOff),
}

impl ServiceCatalog {
    pub fn new(service: Service) -> Self {
        let mut shared_problems = Vec::new();
        let mut shared = read_folder(&format!("{}/shared/", service.provider()), &mut shared_problems);
        let shapes = shapes(&mut shared, &mut shared_problems);
        let names = names_in(&format!("{}/", service.provider()));
        let files = names.into_iter().map(|name| (name, OnceLock::new())).collect();
        Self { service, shared, shapes, shared_problems, files, types: OnceLock::new() }
    }

    pub fn find(&self, name: &str) -> Option<&ResourceType> {
        match self.files.get(name).map(|file| file.get_or_init(|| self.load(name))) {
            Some(Ok(Entry::Type(found))) => Some(found),
            Some(_) => None,
            None => self.types().iter().find(|found| found.formerly.iter().any(|old| old == name)).map(Arc::as_ref),
        }
    }

    pub fn types(&self) -> &[Arc<ResourceType>] {
        let as_type = |entry: &Entry| if let Entry::Type(found) = entry { Some(Arc::clone(found)) } else { None };
        self.types.get_or_init(|| self.entries().filter_map(as_type).collect())
    }

    pub fn one_offs(&self) -> impl Iterator<Item = &OneOff> {
        self.entries().filter_map(|entry| if let Entry::OneOff(action) = entry { Some(action) } else { None })
    }

    #[cfg(test)]
    pub fn problems(&self) -> Vec<String> {
        let of_files = self.all_files().filter_map(|(name, file)| Some(format!("{name}: {}", file.as_ref().err()?)));
        self.shared_problems.iter().cloned().chain(of_files).collect()
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.all_files().filter_map(|(_, file)| file.as_ref().ok())
    }

    fn all_files(&self) -> impl Iterator<Item = (&String, &Result<Entry, String>)> {
        self.files.iter().map(|(name, file)| (name, file.get_or_init(|| self.load(name))))
    }

    fn load(&self, name: &str) -> Result<Entry, String> {
        let table = read_file(&format!("{}/", self.service.provider()), name)?;
        if table.contains_key(one_off::KEY) {
            let action = table.try_into().map_err(|error| error.to_string())?;
            return Ok(Entry::OneOff(OneOff { name: name.to_owned(), ..action }));
        }
        let loaded = resource_type(self.service, name, with_includes(table, &self.shared)?, &self.shapes)?;
        Ok(Entry::Type(Arc::new(loaded)))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TypeFile {
    without: Vec<String>,
    formerly: Vec<String>,
    schema_version: u64,
    object: Option<String>,
    parent: Option<String>,
    keys: Vec<Vec<Path>>,
    label: Option<Path>,
    covers: Option<String>,
    shared_unless: Option<String>,
    plan_fails_when_gone: bool,
    dangers: Vec<Danger>,
    security: bool,
    admin_role: bool,
    identity: IdentityTable,
    read: ReadTable,
    import: TypeRules,
    attributes: Attributes,
    sections: Vec<Section>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct IdentityTable {
    attribute: Option<String>,
    field: Option<crate::value::Pattern>,
    state_id: Option<Template>,
    import_id: Option<Template>,
    also_imports: Vec<Template>,
    importable: Option<bool>,
    is_unique: bool,
    twins: Vec<Path>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ReadTable {
    get: Option<Template>,
    list: Option<Template>,
    document: Option<Template>,
    members: Option<Source>,
    every: Option<Template>,
    envelope: Option<String>,
    list_is_partial: bool,
    r#where: Condition,
    where_not: Condition,
    importable_when: Option<Condition>,
    gone_when: Option<Condition>,
    builtin: Condition,
    variables: IndexMap<String, Named<Via>>,
    extra: IndexMap<String, Extra>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    under: Source,
    #[serde(default)]
    optional: bool,
    attributes: Attributes,
}

type Shapes = HashMap<String, Arc<OnceLock<Attributes>>>;

/// The names of a folder's own files, sorted and without `.toml`.
fn names_in(folder: &str) -> Vec<String> {
    let name_of = |file: &str| Some(file.strip_prefix(folder)?.strip_suffix(".toml")?.to_owned());
    let mut names: Vec<_> = Files::iter().filter_map(|file| name_of(&file)).filter(|it| !it.contains('/')).collect();
    names.sort();
    names
}

pub(super) fn read_file(folder: &str, name: &str) -> Result<Table, String> {
    let file = Files::get(&format!("{folder}{name}.toml")).ok_or("there is no such file")?;
    toml::from_slice(&file.data).map_err(|error| error.to_string())
}

fn read_folder(folder: &str, problems: &mut Vec<String>) -> IndexMap<String, Table> {
    let mut tables = IndexMap::new();
    for name in names_in(folder) {
        match read_file(folder, &name) {
            Ok(table) => drop(tables.insert(name, table)),
            Err(error) => problems.push(format!("{name}: {error}")),
        }
    }
    tables
}

fn shapes(shared: &mut IndexMap<String, Table>, problems: &mut Vec<String>) -> Shapes {
    let tables = shared.values_mut().filter_map(|table| table.remove("shapes")?.try_into::<Table>().ok());
    let tables: Vec<(String, toml::Value)> = tables.flatten().collect();
    let shapes: Shapes = tables.iter().map(|(name, _)| (name.clone(), Arc::default())).collect();
    for (name, table) in tables {
        let loaded =
            table.try_into().map_err(|error| error.to_string()).and_then(|attributes| link_all(attributes, &shapes));
        if let Err(problem) =
            loaded.and_then(|loaded| shapes[&name].set(loaded).map_err(|_| "defined twice".to_owned()))
        {
            problems.push(format!("shape {name}: {problem}"));
        }
    }
    shapes
}

fn with_includes(mut own: Table, shared: &IndexMap<String, Table>) -> Result<Table, String> {
    let names: Vec<String> =
        own.remove("include").map_or(Ok(Vec::new()), toml::Value::try_into).map_err(|error| error.to_string())?;
    let mut merged = Table::new();
    for name in names {
        let part = shared.get(&name).ok_or_else(|| format!("there is no shared/{name}.toml"))?;
        overlay(&mut merged, with_includes(part.clone(), shared)?);
    }
    overlay(&mut merged, own);
    Ok(merged)
}

/// A later definition of an attribute replaces an earlier one, whether either stands in `attributes` or in a section.
fn overlay(base: &mut Table, mut later: Table) {
    let names: Vec<String> = attribute_tables(&mut later).flat_map(|table| table.keys().cloned()).collect();
    attribute_tables(base).for_each(|table| table.retain(|name, _| !names.iter().any(|later| later == name)));
    merge(base, later);
}

fn attribute_tables(file: &mut Table) -> impl Iterator<Item = &mut Table> {
    let holders = file.iter_mut().flat_map(|(key, entry)| match (key.as_str(), entry) {
        ("attributes", entry) => vec![entry],
        ("sections", toml::Value::Array(sections)) => {
            sections.iter_mut().filter_map(|it| it.get_mut("attributes")).collect()
        }
        _ => Vec::new(),
    });
    holders.filter_map(toml::Value::as_table_mut)
}

fn merge(base: &mut Table, later: Table) {
    for (key, entry) in later {
        match (base.get_mut(&key), entry) {
            (Some(toml::Value::Table(earlier)), toml::Value::Table(later)) => merge(earlier, later),
            (Some(toml::Value::Array(earlier)), toml::Value::Array(later))
                if ["sections", "dangers", "without"].contains(&key.as_str()) =>
            {
                earlier.extend(later);
            }
            (_, entry) => drop(base.insert(key, entry)),
        }
    }
}

fn resource_type(service: Service, name: &str, table: Table, shapes: &Shapes) -> Result<ResourceType, String> {
    let file: TypeFile = table.try_into().map_err(|error| error.to_string())?;
    let mut attributes = file.attributes;
    for section in file.sections {
        for (name, mut attribute) in section.attributes.0 {
            if section.optional && attribute.needs.is_none() {
                attribute.needs = Some(section.under.clone());
            }
            attribute.under = Some(section.under.clone());
            attributes.0.insert(name, attribute);
        }
    }
    attributes.0.retain(|name, _| !file.without.contains(name));
    let read = read(file.read)?;
    let identity = identity(file.identity, &read.form)?;
    let object = file.object.unwrap_or_else(|| name.to_owned());
    let key_labels = || file.keys.iter().filter_map(|key| key.first().cloned()).collect();
    let locating = locating(&read, &identity, file.parent.as_deref());
    let is_in_path = |name: &str| read.form.templates().into_iter().flat_map(Template::holes).any(|hole| hole == name);
    let has_source = |name: &str| attributes.get(name).is_some_and(|attribute| !attribute.from.is_empty());
    let self_locating = locating
        .iter()
        .filter(|name| **name != identity.attribute && has_source(name) && !is_in_path(name))
        .cloned()
        .collect();
    Ok(ResourceType {
        name: name.to_owned(),
        service,
        formerly: file.formerly,
        schema_version: file.schema_version,
        reference_names: vec![name.to_owned(), object.clone()],
        object,
        locating,
        self_locating,
        parent: file.parent,
        labels: file.label.map_or_else(key_labels, |label| vec![label]),
        keys: file.keys,
        covers: file.covers,
        shared_unless: file.shared_unless,
        plan_fails_when_gone: file.plan_fails_when_gone,
        dangers: file.dangers,
        security: file.security || file.admin_role,
        admin_role: file.admin_role,
        identity,
        read,
        import: file.import,
        attributes: link_all(attributes, shapes)?,
    })
}

fn read(table: ReadTable) -> Result<Read, String> {
    let form = match (table.list, table.get, table.document.zip(table.members), table.every) {
        (Some(list), get, None, None) => ReadForm::Member { list, get },
        (None, Some(get), None, None) => ReadForm::Document { get },
        (None, None, Some((document, members)), None) => ReadForm::Embedded { document, members },
        (None, None, None, Some(every)) => ReadForm::Aggregate { every },
        _ => return Err("[read] needs `list`, `get`, `document` with `members`, or `every`".to_owned()),
    };
    Ok(Read {
        form,
        envelope: table.envelope,
        list_is_partial: table.list_is_partial,
        only: table.r#where,
        except: table.where_not,
        importable_when: table.importable_when,
        gone_when: table.gone_when,
        builtin: table.builtin,
        variables: table.variables,
        extra: table.extra,
    })
}

fn identity(table: IdentityTable, form: &ReadForm) -> Result<Identity, String> {
    let attribute = table.attribute.unwrap_or_else(|| "id".to_owned());
    let usual_field = if matches!(form, ReadForm::Embedded { .. }) { KEY_FIELD } else { "id" };
    let state_id = table.state_id.unwrap_or_else(|| Template::hole(&attribute));
    Ok(Identity {
        field: table.field.map_or_else(|| usual_field.parse(), Ok).map_err(|error| error.to_string())?,
        import_ids: [table.import_id.unwrap_or_else(|| state_id.clone())]
            .into_iter()
            .chain(table.also_imports)
            .collect(),
        state_id,
        attribute,
        importable: table.importable.unwrap_or(true),
        is_unique: table.is_unique,
        twins: table.twins,
    })
}

fn locating(read: &Read, identity: &Identity, parent: Option<&str>) -> Vec<String> {
    let in_paths =
        read.form.templates().into_iter().flat_map(Template::holes).filter(|name| !read.variables.contains_key(*name));
    let in_ids =
        identity.import_ids.iter().take(1).flat_map(Template::holes).filter(|name| *name != identity.attribute);
    let own =
        matches!(read.form, ReadForm::Member { .. } | ReadForm::Embedded { .. }).then_some(identity.attribute.as_str());
    let mut names: Vec<&str> =
        in_paths.chain(in_ids).chain(parent).chain(own).collect::<indexmap::IndexSet<_>>().into_iter().collect();
    names.sort_by_key(|name| *name == identity.attribute);
    names.into_iter().map(str::to_owned).collect()
}

fn link_all(attributes: Attributes, shapes: &Shapes) -> Result<Attributes, String> {
    let linked = attributes.0.into_iter().map(|(name, attribute)| Ok((name.clone(), link(&name, attribute, shapes)?)));
    linked.collect::<Result<_, String>>().map(Attributes)
}

/// Resolves shapes, and gives a collection an attribute of its own for its elements.
fn link(name: &str, mut attribute: Attribute, shapes: &Shapes) -> Result<Attribute, String> {
    attribute.name = name.to_owned();
    attribute.attributes = attribute.attributes.take().map(|fields| link_all(fields, shapes)).transpose()?;
    attribute.alternative =
        attribute.alternative.take().map(|other| link(name, *other, shapes).map(Box::new)).transpose()?;
    if let Some(shape) = &attribute.shape {
        attribute.linked_shape =
            Arc::clone(shapes.get(shape).ok_or_else(|| format!("`{name}`: there is no shape {shape}"))?);
    }
    let holds_objects = attribute.attributes.is_some() || attribute.shape.is_some();
    match attribute.kind {
        Kind::List | Kind::Set | Kind::Map if attribute.element.is_none() => {
            let nested = matches!(attribute.of, Kind::List | Kind::Set | Kind::Map);
            let element = Attribute {
                kind: if holds_objects && !nested { Kind::Object } else { attribute.of },
                attributes: attribute.attributes.take(),
                shape: attribute.shape.take(),
                same: attribute.same.clone(),
                ignore_case: attribute.ignore_case,
                unordered: attribute.unordered,
                refers_to: attribute.refers_to.clone(),
                ref_within: attribute.ref_within,
                ..Attribute::default()
            };
            attribute.linked_shape = Arc::default();
            attribute.element = Some(Box::new(link(name, element, shapes)?));
        }
        Kind::Object | Kind::Single if !holds_objects => {
            return Err(format!("`{name}` needs `attributes` or a `shape`"));
        }
        Kind::String if holds_objects => attribute.kind = Kind::Object,
        _ => {}
    }
    Ok(attribute)
}

#[cfg(test)]
impl Attributes {
    /// Attributes from the text of an `[attributes]` table.
    pub fn from_toml(text: &str) -> Self {
        link_all(toml::from_str(text).unwrap(), &Shapes::new()).unwrap()
    }
}
