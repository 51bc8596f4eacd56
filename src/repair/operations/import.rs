//! Brings live objects into the state, and declares them in the code.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::prelude::*;
use crate::catalog::{self, ResourceType, Route};
use crate::code::eval::Standing;
use crate::code::hcl::{self, CodeError, NewBlock, References};
use crate::code::source::Goal;
use crate::inspect::{LiveObject, Mention, mentions};
use crate::repair::ProviderJob;
use crate::repair::assign::{AssignRefusal, assign, is_within_secret};
use crate::repair::terraform::{FirstPlan, import_block_route, replacement_risk, type_of_new};
use crate::state::pulumi::Urn;
use crate::state::{EditError, NewResource, Provider, Role};
use crate::tenant::Tenant;
use crate::value::text::listed;
use crate::value::{MASK, Mask, Path, Value, collect_named_secrets, rewrite_texts};

/// All of the items are imported, or none. One may refer to those before it.
pub struct Import {
    pub items: Vec<ImportItem>,
    /// Import through the project's own provider. That happens anyway for a type that the catalog lacks.
    pub via_provider: bool,
}

#[derive(Clone, PartialEq)]
pub struct ImportItem {
    pub address: Address,
    import_id: String,
    /// The operator typed the ID, and did not pick the object from a list.
    is_typed: bool,
    /// The provider's alias, where the state has several.
    pub alias: Option<String>,
    /// Values for attributes that the service does not reveal: text for a text attribute, and JSON for any other.
    pub values: Vec<(Path, String)>,
}

#[derive(Debug, thiserror::Error)]
pub enum ImportRefusal {
    #[error("statemend cannot import {0} itself")]
    UnknownType(Address),
    #[error("statemend cannot import {0} itself, since {1}")]
    OtherProvider(Address, catalog::Unsupported),
    #[error("statemend cannot import {0}, since a data source is only read")]
    DataSource(Address),
    #[error("{id} is already bound to {holder}")]
    Taken { id: String, holder: Address },
    #[error("no resource in the state uses the provider {0}; check the alias")]
    NoSuchAlias(String),
    #[error(
        "the provider imports this type by itself, one at a time and with no alias or values; set those afterwards"
    )]
    TooMuchForProvider,
    #[error("an `import` block would fail for {0}, since {1}")]
    NoImportBlock(Address, String),
}

impl Hinted for ImportRefusal {
    fn hint(&self) -> Option<Hint> {
        match self {
            Self::UnknownType(_) | Self::OtherProvider(..) => Some(Hint::ImportViaProvider),
            Self::Taken { .. } => Some(Hint::MoveInstead),
            Self::NoImportBlock(..) => Some(Hint::SaveRepairFile),
            Self::DataSource(_) | Self::NoSuchAlias(_) | Self::TooMuchForProvider => None,
        }
    }
}

impl ImportItem {
    pub fn typed(address: Address, import_id: String) -> Self {
        Self { address, import_id, is_typed: true, alias: None, values: Vec::new() }
    }

    /// For an ID that statemend found.
    pub fn found(address: Address, import_id: String, alias: Option<String>) -> Self {
        Self { is_typed: false, alias, ..Self::typed(address, import_id) }
    }

    /// `None` if the type cannot be imported.
    pub fn of_object(address: Address, object: &LiveObject) -> Option<Self> {
        let resource_type = object.resource_type;
        let import_id =
            resource_type.own_import_id(&object.locator).or_else(|| resource_type.state_id(&object.locator))?;
        Some(Self::found(address, import_id, object.tenant.alias.clone()))
    }
}

impl Import {
    pub fn of(items: Vec<ImportItem>) -> Self {
        Self { items, via_provider: false }
    }

    fn needs_provider(&self, state: &State, item: &ImportItem) -> bool {
        let is_foreign = state.type_at(&item.address).is_ok_and(|name| catalog::find(&name).is_none());
        self.via_provider || state.dialect().conventions().uses_terraform && is_foreign
    }
}

impl Operation for Import {
    fn source(&self, state: &State) -> Source {
        match &self.items[..] {
            [item] if self.needs_provider(state, item) && item.alias.is_none() && item.values.is_empty() => {
                Source::Provider(ProviderJob::Import {
                    address: item.address.clone(),
                    import_id: item.import_id.clone(),
                })
            }
            [item] if item.is_typed => Source::TypedId,
            _ => Source::Tenant,
        }
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        if self.items.iter().any(|item| self.needs_provider(planner.state, item)) {
            return Err(ImportRefusal::TooMuchForProvider.into());
        }
        let mut importer = Importer::new(planner);
        let imported = planner.all(&self.items, |item| importer.import(item))?;
        let lines = self
            .items
            .iter()
            .zip(&imported)
            .map(|(item, it)| format!("import {} as {}", item.import_id, it.new.address));
        let mut repair = Repair::of_lines("import", lines.collect())
            .with(toolchain_of(planner.state).undeclared_forecast(imported.len()));
        for Imported { new, assumed, remarks, secrets } in imported {
            let whose = if self.items.len() == 1 { String::new() } else { format!("{}: ", new.address) };
            repair.notes.extend(remarks.iter().map(|remark| Note::remark(format!("{whose}{remark}"))));
            if !assumed.is_empty() {
                repair.assumed.insert(new.address.clone(), assumed);
            }
            repair.secrets.extend(secrets);
            repair.subjects.push(new.address.clone());
            repair.edits.push(Edit::Insert(Box::new(new)));
        }
        repair.notes.extend(importer.notes);
        Ok(repair)
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        let mut draft = Draft::new(context);
        let declared = declare_each(&mut draft, &repair.edits)?;
        for new in inserted(&repair.edits).filter(|new| declared.undeclared.contains(&new.address)) {
            let block = referring_block(&draft, new, import_block_route(repair, new));
            draft.changes.new_blocks.extend(block.ok().flatten().map(|block| (new.address.clone(), block)));
        }
        if declared.are_all_declared {
            let place = |address: &Address| draft.configuration.place_of(address.terraform().ok()?).ok();
            let are_all_new = declared.undeclared.len() == repair.subjects.len();
            let text = match (&repair.subjects[..], repair.subjects.first().and_then(place)) {
                ([_], Some(place)) if are_all_new && declared.is_clean => {
                    format!("{place} now declares it, so the next plan keeps it")
                }
                ([_], Some(place)) => {
                    let now = if draft.has_edits() { "now " } else { "" };
                    format!("{place} {now}declares it, and the next plan compares that with the live object")
                }
                _ if are_all_new && declared.is_clean => {
                    "The configuration declares each of them, so the next plan keeps them".to_owned()
                }
                _ => "The configuration declares each of them, and the next plan compares that with the live objects"
                    .to_owned(),
            };
            draft.forecast(text);
        }
        Ok(draft.finish())
    }

    fn advise_program(&self, repair: &Repair, program: &Program) -> CodeChanges {
        declarations(program, &repair.edits)
    }

    fn export_hcl(&self, exporting: &Exporting) -> Result<Vec<String>, Refusal> {
        let mut blocks = Vec::new();
        for (item, new) in self.items.iter().zip(inserted(&exporting.repair.edits)) {
            if let Some(why) = type_of_new(new).and_then(|known| known.import_block_refusal(&new.attributes)) {
                return Err(ImportRefusal::NoImportBlock(new.address.clone(), why).into());
            }
            blocks.push(hcl::import_block(new.address.terraform()?, &item.import_id));
            blocks.extend(exporting.new_blocks.get(&new.address).map(NewBlock::text));
        }
        Ok(blocks)
    }
}

/// A live object as a resource of the state.
pub(super) struct Imported {
    pub new: NewResource,
    /// The attributes that were given the provider's default, since the tenant does not reveal them.
    pub assumed: Vec<String>,
    pub remarks: Vec<String>,
    pub secrets: Vec<String>,
}

/// What the resources of one type and provider have in common.
struct Template {
    /// An object with the attribute names of the provider in use.
    names: Value,
    schema_version: u64,
    tenant: Tenant,
}

/// Reads objects for one batch, and works out what they share only once.
pub(super) struct Importer<'p> {
    planner: &'p Planner<'p>,
    templates: HashMap<(&'static str, Arc<Provider>), Template>,

    /// The batch's earlier imports, by the service's own ID.
    earlier: HashMap<String, Vec<(&'static ResourceType, Tenant, Address)>>,
    notes: Vec<Note>,
}

impl<'p> Importer<'p> {
    pub fn new(planner: &'p Planner<'p>) -> Self {
        Self { planner, templates: HashMap::new(), earlier: HashMap::new(), notes: Vec::new() }
    }

    pub fn import(&mut self, item: &ImportItem) -> Result<Imported, Stop> {
        let state = self.planner.state;
        let address = state.spell(&item.address)?;
        if state.get(&address).is_some() {
            return Err(EditError::Occupied(address.to_string()).into());
        }
        let resource_type =
            catalog::find(&state.type_at(&address)?).ok_or_else(|| ImportRefusal::UnknownType(address.clone()))?;
        toolchain_of(state).check_import(state, &address, resource_type)?;
        let provider = self.provider(&address, resource_type, item.alias.as_deref())?;
        catalog::type_under(&resource_type.name, &provider)
            .map_err(|why| ImportRefusal::OtherProvider(address.clone(), why))?;
        self.read(&ImportItem { address, ..item.clone() }, resource_type, provider)
    }

    fn provider(
        &self,
        address: &Address,
        resource_type: &ResourceType,
        alias: Option<&str>,
    ) -> Result<Arc<Provider>, Refusal> {
        let (state, package) = (self.planner.state, resource_type.service.provider());
        let Some(alias) = alias else {
            return Ok(state.provider_for(address, package, &catalog::provider_source(resource_type.service))?);
        };
        let is_named = |provider: &&Arc<Provider>| {
            let in_full: Vec<&str> = provider.module.iter().chain(&provider.alias).map(String::as_str).collect();
            provider.package == package && in_full.join(".") == alias
        };
        let named = state.providers().iter().find(is_named);
        Ok(Arc::clone(named.ok_or_else(|| ImportRefusal::NoSuchAlias(format!("{package}.{alias}")))?))
    }

    pub fn read(
        &mut self,
        item: &ImportItem,
        resource_type: &'static ResourceType,
        provider: Arc<Provider>,
    ) -> Result<Imported, Stop> {
        let (state, inspector) = (self.planner.state, self.planner.inspector());
        let (toolchain, type_name) = (toolchain_of(state), state.type_at(&item.address)?);
        let template = self.templates.entry((&resource_type.name, Arc::clone(&provider))).or_insert_with(|| {
            let siblings = state
                .of_type(&type_name)
                .filter(|other| other.role == Role::Managed && catalog::type_of(other).is_ok());
            let newest =
                siblings.max_by_key(|it| (it.schema_version, it.attributes().as_object().map(|all| all.len())));
            let (names, guessed) = toolchain.import_template(state, resource_type, &provider, newest);
            self.notes.extend(guessed);
            Template {
                names,
                schema_version: newest.map_or(resource_type.schema_version, |sibling| sibling.schema_version),
                tenant: inspector.inventory.tenant_of(self.planner.project, resource_type.service, &provider),
            }
        });
        let (tenant, schema_version) = (template.tenant.clone(), template.schema_version);
        let mut found = inspector.importable(resource_type, &tenant, &item.import_id, &template.names)??;
        if let Some(holder) = inspector.inventory.holders(&resource_type.key_of(&tenant, &found.object.locator)).next()
            && resource_type.shared_unless.is_none()
        {
            return Err(
                ImportRefusal::Taken { id: item.import_id.clone(), holder: holder.resource().address.clone() }.into()
            );
        }
        if inspector.answers.are_masked() {
            rewrite_texts(&mut found.attributes, &mut |text| text.contains(MASK) && !std::mem::take(text).is_empty());
        }
        let mut secrets = Vec::new();
        collect_named_secrets(&found.object.body, &mut secrets);
        for (path, text) in &item.values {
            if is_within_secret(&resource_type.attributes, path) {
                if state.dialect().conventions().encrypts_secrets {
                    return Err(AssignRefusal::CannotEncrypt(path.clone()).into());
                }
                secrets.push(text.clone());
            }
            assign(&mut found.attributes, Some(&resource_type.attributes), None, path, text)?;
            found.assumed.retain(|name| name != path.attribute());
            found.missing_secrets.retain(|name| name != path.attribute());
        }
        let mut new = NewResource {
            address: item.address.clone(),
            provider,
            schema_version,
            configured: resource_type.declared_names(&found.attributes),
            secret_paths: resource_type.attributes.secret_paths(&found.attributes),
            read_only_paths: Vec::new(),
            references: self.references(&tenant, mentions(resource_type, &found.attributes)),
            attributes: found.attributes,
        };
        let mut remarks = Vec::new();
        if !found.assumed.is_empty() {
            let assumed: Vec<String> =
                found.assumed.iter().map(|name| format!("{name} = {}", new.attributes[name])).collect();
            remarks.push(format!("Assumed, since the tenant does not reveal them: {}.", assumed.join(", ")));
        }
        if !found.missing_secrets.is_empty() {
            remarks.push(format!(
                "Left empty, since the tenant never returns them: {}.",
                found.missing_secrets.join(", ")
            ));
        }
        remarks.extend(toolchain.finish_import(state, resource_type, &mut new));
        if let Some(id) = found.object.locator.get(&resource_type.identity.attribute) {
            self.earlier.entry(id.to_owned()).or_default().push((resource_type, tenant, new.address.clone()));
        }
        Ok(Imported { new, assumed: found.assumed, remarks, secrets })
    }

    /// The resources of this project that the mentions name, each with the attribute that names it.
    fn references(&self, tenant: &Tenant, mentions: Vec<Mention>) -> Vec<(String, Address)> {
        let inventory = self.planner.inspector().inventory;
        let target = |mention: &Mention| match inventory.target(tenant, mention.targets, &mention.id) {
            Some(stored) => (stored.project() == self.planner.project).then(|| stored.resource().address.clone()),
            None => {
                let mut earlier = self.earlier.get(&mention.id)?.iter();
                earlier
                    .find(|(found, own, _)| own == tenant && found.is_one_of(mention.targets))
                    .map(|(.., it)| it.clone())
            }
        };
        mentions.iter().filter_map(|mention| Some((mention.path.attribute().to_owned(), target(mention)?))).collect()
    }
}

fn inserted(edits: &[Edit]) -> impl Iterator<Item = &NewResource> {
    edits.iter().filter_map(|edit| if let Edit::Insert(new) = edit { Some(&**new) } else { None })
}

/// Gives each new resource the block or the key that it lacks. Returns whether all of them are then certainly declared.
pub(super) fn declare_all(draft: &mut Draft, edits: &[Edit]) -> Result<bool, Refusal> {
    Ok(declare_each(draft, edits)?.are_all_declared)
}

struct Declared {
    are_all_declared: bool,
    /// The resources that had no block.
    undeclared: HashSet<Address>,
    /// Whether the first plan of the new blocks is sure to be empty.
    is_clean: bool,
}

fn declare_each(draft: &mut Draft, edits: &[Edit]) -> Result<Declared, Refusal> {
    let all: Vec<&NewResource> = inserted(edits).collect();
    let (mut are_all_declared, mut keyed) = (true, Vec::new());
    let (mut undeclared, mut first_plan) = (HashSet::new(), FirstPlan::default());
    for (done, new) in all.iter().enumerate() {
        draft.context.planner.advance(Step::EditingCode, done, all.len())?;
        let address = new.address.terraform()?;
        let has_keys = address.key.is_some() || address.module.iter().any(|step| step.key.is_some());
        draft.changes.notes.extend(replacement_risk(&draft.configuration, new));
        match draft.configuration.place_of(address) {
            Ok(_) if has_keys || !address.module.is_empty() || draft.configuration.is_repeated(address) => {
                keyed.push(*new)
            }
            Ok(_) => {}
            Err(_) => {
                undeclared.insert(new.address.clone());
                are_all_declared &= add_block(draft, new, &mut first_plan)?;
            }
        }
    }
    are_all_declared &= keyed.is_empty() || add_keys(draft, &keyed)?;
    draft.changes.notes.extend(first_plan.notes());
    Ok(Declared { are_all_declared, undeclared, is_clean: first_plan.is_clean() })
}

/// Adds each key that the blocks of these resources lack, to the list or map that gives their keys.
fn add_keys(draft: &mut Draft, resources: &[&NewResource]) -> Result<bool, Refusal> {
    let evaluation = draft.evaluate();
    let lacking: Vec<_> =
        resources.iter().filter(|new| !matches!(evaluation.standing(&new.address), Standing::Declared(_))).collect();
    let goal = |new: &&&NewResource| Goal::AddKey {
        address: new.address.clone(),
        values: mask_of(draft, new).hide(&Path::default(), &new.attributes),
    };
    let goals: Vec<Goal> = lacking.iter().map(goal).collect();
    let mut refusals = Vec::new();
    for (new, outcome) in lacking.into_iter().zip(draft.reach(&evaluation, &goals)?) {
        match outcome {
            Ok(reached) if reached.differing.is_empty() => {}
            Ok(reached) => {
                let names = listed(reached.differing.iter().map(|name| format!("`{name}`")));
                let text = format!(
                    "The new entry cannot give {} its live {names}, which the next plan may change",
                    new.address
                );
                draft.note(Note::by_hand(text));
            }
            Err(obstacle) => refusals.push((&new.address, "", obstacle.notice())),
        }
    }
    let are_all_declared = refusals.is_empty();
    draft.note_refusals(refusals);
    Ok(are_all_declared)
}

fn mask_of<'d>(draft: &Draft<'d>, new: &NewResource) -> Mask<'d> {
    Mask::new(draft.context.secrets, new.secret_paths.clone(), &[&new.attributes])
}

/// The code for a new resource. `None` if the catalog does not describe it.
pub(super) fn new_block(
    draft: &Draft,
    new: &NewResource,
    route: Route,
    references: References,
) -> Result<Option<NewBlock>, CodeError> {
    let (Ok(address), Some(known)) = (new.address.terraform(), type_of_new(new)) else { return Ok(None) };
    if let (Route::ImportBlock { .. }, Some(why)) = (route, known.import_block_refusal(&new.attributes)) {
        return Err(CodeError::Refused(format!("an `import` block would fail, since {why}")));
    }
    // A module gets the root's aliases through its call, under names of its own.
    let names_provider = new.provider.module.is_some() || address.module.is_empty();
    let provider = match &new.provider.alias {
        Some(alias) if names_provider => Some(format!("{}.{alias}", new.provider.package)),
        _ => None,
    };
    let mut declaration = known.declaration(&new.attributes, route);
    // The declaration has hidden what is marked, more finely than a mark does. Under another root no mark applies, so
    // this hides only copies of those values, and secrets known by name or from elsewhere.
    declaration.arguments = mask_of(draft, new).hide(&Path::name("arguments"), &declaration.arguments);
    NewBlock::new(address, &known.attributes, declaration, provider, references).map(Some)
}

/// The code for a new resource, which refers to what its module declares.
fn referring_block(draft: &Draft, new: &NewResource, route: Route) -> Result<Option<NewBlock>, CodeError> {
    let module = new.address.terraform().map_or(&[][..], |address| &address.module);
    new_block(draft, new, route, &|attribute, id| draft.reference(&new.address, module, attribute, id))
}

fn add_block(draft: &mut Draft, new: &NewResource, first_plan: &mut FirstPlan) -> Result<bool, Refusal> {
    let address = new.address.terraform()?;
    let block = match referring_block(draft, new, Route::State) {
        Ok(Some(block)) => block,
        Ok(None) => return Ok(false),
        Err(obstacle) => {
            draft.obstacle(&obstacle);
            return Ok(false);
        }
    };
    let mut edited = draft.configuration.clone();
    match edited.add_resource(&block) {
        Ok(_) if address.module.iter().all(|step| step.key.is_none()) => {
            draft.configuration = edited;
            first_plan.add(&block);
            return Ok(true);
        }
        Ok(place) => {
            draft.offer(&edited);
            draft.note(Note::by_hand(format!(
                "A block at {place} would make one in every instance of its module, so it is not written"
            )));
        }
        Err(obstacle) => {
            draft.offer_text(block.text());
            draft.note(Note::ByHand(Notice {
                text: format!("Add the block above yourself: {obstacle}"),
                hint: obstacle.hint(),
            }));
        }
    }
    Ok(false)
}

/// A declaration of each new resource, for a Pulumi program.
pub(super) fn declarations(program: &Program, edits: &[Edit]) -> CodeChanges {
    program.advise(|language| {
        let declaration = |new: &NewResource| {
            let resource = program.state.get(&new.address)?;
            let entry = program.state.stack_entry(resource)?;
            let mut code = program.declare(resource, &new.attributes, &new.configured, |it| it.code(language))?;
            if Urn::parse(&new.address).ok()?.parent_types().is_some() {
                code += &language.comment(&format!("Add the option `parent`: {}", entry.parent));
            }
            if let Some(provider) = Urn::of_provider(&entry.provider).filter(|provider| !provider.is_default_provider())
            {
                code += &language.comment(&format!("Add the option `provider`: {provider}"));
            }
            for (property, target) in &new.references {
                code += &language.comment(&format!("Use the `id` of {target} in place of the plain ID in {property}"));
            }
            Some(code)
        };
        inserted(edits).filter_map(declaration).collect()
    })
}
