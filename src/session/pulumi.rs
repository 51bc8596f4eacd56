//! What is Pulumi's own: a stack's broken rules and pending operations, and the program's half of each repair.

use indexmap::IndexMap;

use super::{CodeEdits, Request, Session, SessionError};
use crate::catalog;
use crate::code::pulumi::{Declaration, ImportEntry, Language, ignore_paths, import_file};
use crate::diff::IgnoreRule;
use crate::inspect::mask_for;
use crate::repair::{Operation, Repair, StackOperation};
use crate::state::pulumi::{Breach, Pending, Urn};
use crate::state::{Edit, NewResource, State};
use crate::tool::pulumi::PROJECT_FILES;
use crate::value::{Path, text};

/// Something wrong with a stack itself, whatever the tenant holds.
#[derive(Clone)]
pub struct StackIssue {
    pub project: usize,
    pub urn: Option<String>,
    /// Whole sentences.
    pub text: String,
    /// The repair that ends it, where one is safe.
    pub operation: Option<Operation>,
}

/// A document for `pulumi import --file`.
pub struct ImportFile {
    pub text: String,
    pub notes: Vec<String>,
}

impl Session {
    /// Each broken integrity rule and each pending operation, with the staged repairs.
    pub fn stack_issues(&self) -> Vec<StackIssue> {
        let stacks = self.states().iter().enumerate().filter_map(|(project, state)| Some((project, state.stack()?)));
        let mut issues = Vec::new();
        for (project, stack) in stacks {
            issues.extend(
                stack.breaches().into_iter().map(|breach| broken(project, breach, stack.unknown_features().is_empty())),
            );
            issues.extend(stack.pending().iter().map(|pending| unsettled(project, pending)));
        }
        issues
    }

    /// The issues as warnings, and what else a reader of a stack's findings must know.
    pub(super) fn stack_cautions(&self) -> Vec<String> {
        let mut cautions: Vec<String> = self.stack_issues().into_iter().map(|issue| issue.text).collect();
        for stack in self.states().iter().filter_map(|state| state.stack()) {
            cautions.extend(stack.unknown_features().iter().map(|feature| {
                format!("The stack uses the feature {feature}, which statemend does not know, so it cannot be changed.")
            }));
            cautions.extend(stack.entries().iter().filter(|entry| entry.pending_replacement).map(|entry| {
                format!("{} was deleted for a replacement, so it is missing until the next update.", entry.urn)
            }));
        }
        cautions
    }

    /// The code that the program needs for a repair. `self` is the session before it, and `after` the stack after it.
    pub(super) fn stack_code(
        &self,
        request: &Request,
        operation: &Operation,
        repair: &mut Repair,
        after: &State,
    ) -> Result<CodeEdits, SessionError> {
        let mut listings = Vec::new();
        for language in self.languages(request.project)? {
            let inserted =
                repair.edits.iter().filter_map(|it| if let Edit::Insert(new) = it { Some(new) } else { None });
            let mut pieces: Vec<String> = inserted.filter_map(|new| self.declaration(new, after, language)).collect();
            match operation {
                Operation::Ignore { rule, .. } => pieces.extend(ignoring(rule, after, language)),
                Operation::Accept { address, .. } => pieces.extend(self.accepted(address, repair, after, language)),
                Operation::PreventDestroy { address } => {
                    pieces.push(language.comment(&format!("Give {address} this option:")) + &language.protect());
                }
                _ => {}
            }
            if !pieces.is_empty() {
                let listing = language.comment(language.name()) + &pieces.join("\n");
                listings.push(self.secrets().scrub(&listing).into_owned());
            }
        }
        if matches!(operation, Operation::Ignore { .. }) {
            repair
                .notes
                .push("Pulumi reads `ignoreChanges` from the program alone, so add it there by hand.".to_owned());
        }
        Ok(CodeEdits { listings, ..CodeEdits::default() })
    }

    /// The language of the project's runtime, or all of them where that is another or no project file is at hand.
    fn languages(&self, project: usize) -> Result<Vec<Language>, SessionError> {
        for name in PROJECT_FILES {
            let path = self.location(project).project.join(name);
            let Some(content) = self.file(&path)? else { continue };
            if let Some(own) = Language::of_project(&text::decode(&content).map_err(SessionError::file(&path))?) {
                return Ok(vec![own]);
            }
        }
        Ok(Language::ALL.to_vec())
    }

    fn declaration(&self, new: &NewResource, after: &State, language: Language) -> Option<String> {
        let urn = Urn::parse(&new.address).ok()?;
        let (token, entry) = (urn.type_token(), after.stack_entry(after.get(&new.address)?)?);
        let values = mask_for(self.secrets(), token, None, &[&new.attributes]).hide(&Path::default(), &new.attributes);
        let resource_type = catalog::find(token)?;
        let mut code = Declaration { resource_type, token, name: urn.name, values: &values, stated: &new.configured }
            .code(language);
        if urn.parent_types().is_some() {
            code += &language.comment(&format!("Add the option `parent`: {}", entry.parent));
        }
        if let Some(provider) = Urn::of_provider(&entry.provider).filter(|provider| !provider.is_default_provider()) {
            code += &language.comment(&format!("Add the option `provider`: {provider}"));
        }
        for (property, target) in &new.references {
            code += &language.comment(&format!("Better than the plain ID in {property} is the `id` of {target}"));
        }
        Some(code)
    }

    fn accepted(&self, address: &str, repair: &Repair, after: &State, language: Language) -> Option<String> {
        let resource = after.find(address).ok()?;
        let changed = |edit: &Edit| if let Edit::Set { attribute, .. } = edit { Some(attribute.clone()) } else { None };
        let stated: Vec<String> = repair.edits.iter().filter_map(changed).collect();
        let token = &resource.type_name;
        let values = mask_for(self.secrets(), token, Some(resource), &[]).hide(&Path::default(), resource.attributes());
        let name = Urn::parse(&resource.address).ok()?.name;
        let code = Declaration { resource_type: catalog::find(token)?, token, name, values: &values, stated: &stated };
        let code = Some(code.properties(language)).filter(|code| !code.is_empty())?;
        Some(language.comment(&format!("To keep the accepted values, give {name} these properties:")) + &code)
    }

    /// A stack's staged imports, for Pulumi itself to carry out.
    pub fn pulumi_import_file(&self, project: usize) -> Result<ImportFile, SessionError> {
        let state = &self.states()[project];
        let (mut entries, mut notes) = (Vec::new(), Vec::new());
        for (_, staged) in self.staged_repairs().filter(|(own, _)| *own == project) {
            for edit in &staged.repair.edits {
                let Edit::Insert(new) = edit else {
                    return Err(SessionError::refused(
                        "Pulumi has a file for imports alone; use --out for a repair file, which holds any repair",
                    ));
                };
                entries.push(self.import_entry(state, new, !staged.repair.assumed.is_empty())?);
            }
        }
        if entries.iter().any(|entry| entry.is_verbatim) {
            notes.push(
                "The file holds the outputs, with the assumed values. That needs Pulumi 3.254 or later; an older one reads the tenant instead and loses them."
                    .to_owned(),
            );
        }
        Ok(ImportFile { text: import_file(&entries), notes })
    }

    fn import_entry<'s>(
        &self,
        state: &'s State,
        new: &NewResource,
        has_assumed: bool,
    ) -> Result<ImportEntry<'s>, SessionError> {
        let resource = state.find(&new.address)?;
        let stored = state.entry(resource)?;
        let known = catalog::type_of(resource).ok();
        let import_id = known.and_then(|known| known.import_id(&known.locate(&new.attributes).ok()?));
        let mask = mask_for(self.secrets(), &resource.type_name, None, &[&new.attributes]);
        let is_verbatim =
            (has_assumed || import_id.is_none()) && !mask.holds_secret(&Path::default(), resource.attributes());
        if import_id.is_none() && !is_verbatim {
            return Err(SessionError::refused(format!(
                "the provider cannot import {}; use --write or --out",
                new.address
            )));
        }
        let version = state.stack().and_then(|stack| stack.version_of(&resource.provider));
        Ok(ImportEntry {
            urn: Urn::parse(&resource.address)?,
            import_id: import_id.unwrap_or_default(),
            version,
            stored,
            is_verbatim,
        })
    }
}

fn broken(project: usize, breach: Breach, can_write: bool) -> StackIssue {
    let next = match (breach.is_mendable, can_write) {
        (true, true) => "`statemend stack mend` mends that",
        (true, false) => "Try `pulumi state repair`",
        (false, _) => breach.rule.remedy(),
    };
    StackIssue {
        project,
        text: format!("Pulumi refuses this stack: {breach}. {next}."),
        operation: (breach.is_mendable && can_write).then_some(Operation::Stack(StackOperation::Mend)),
        urn: breach.urn,
    }
}

fn unsettled(project: usize, pending: &Pending) -> StackIssue {
    let (operation, urn) = (&pending.operation, &pending.entry.urn);
    StackIssue {
        project,
        urn: Some(urn.clone()),
        text: format!(
            "An update is running, or was cut off while {operation} {urn}. Once none runs, `statemend stack settle` asks the tenant how that ended."
        ),
        operation: Some(Operation::Stack(StackOperation::Settle { address: urn.clone(), import_id: None })),
    }
}

/// One piece for each distinct list, which keeps the paths that the program already ignores.
fn ignoring(rule: &IgnoreRule, state: &State, language: Language) -> Vec<String> {
    let mut by_list: IndexMap<Vec<String>, Vec<&str>> = IndexMap::new();
    for resource in state.managed().filter(|resource| rule.covers_address(&resource.address)) {
        let kept = state.stack_entry(resource).into_iter().flat_map(|entry| entry.ignore_changes.clone());
        let paths: indexmap::IndexSet<String> = kept.chain(ignore_paths(&rule.path, resource.attributes())).collect();
        by_list.entry(paths.into_iter().collect()).or_default().push(&resource.address);
    }
    let piece = |(paths, urns): (Vec<String>, Vec<&str>)| {
        urns.into_iter().map(|urn| language.comment(&format!("For {urn}"))).collect::<String>()
            + &language.ignore_changes(&paths)
    };
    by_list.into_iter().filter(|(paths, _)| !paths.is_empty()).map(piece).collect()
}
