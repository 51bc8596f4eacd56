//! Adds and removes ignore rules, and the `ignore_changes` that go with them.

use indexmap::{IndexMap, IndexSet};

use super::prelude::*;

use crate::code::hcl::CodeError;
use crate::code::pulumi::ignore_paths;
use crate::diff::IgnoreRule;
use crate::plan::{AttributeTypes, IgnorePath};
use crate::repair::RuleEdit;
use crate::state::terraform::TerraformAddress;
use crate::value::text::counted;
use crate::value::{self, Path, Segment, Value};

pub struct Ignore {
    pub rule: IgnoreRule,
    /// Also add it to the configuration's `ignore_changes`.
    pub in_config: bool,
}

pub struct Unignore {
    pub rule: IgnoreRule,
}

#[derive(Debug, thiserror::Error)]
enum IgnoreRefusal {
    #[error("{0} is not a managed resource, so it is never compared")]
    NotManaged(String),
    #[error("nothing that {address} matches has an attribute `{name}`")]
    NoSuchAttribute { address: String, name: String },
}

impl Hinted for IgnoreRefusal {
    fn hint(&self) -> Option<Hint> {
        matches!(self, Self::NoSuchAttribute { .. }).then_some(Hint::ShowAttributes)
    }
}

impl Operation for Ignore {
    fn source(&self, _: &State) -> Source {
        Source::State
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        let (state, rule) = (planner.state, &self.rule);
        let covered: Vec<&Resource> =
            state.managed().filter(|resource| rule.covers_address(&resource.address)).collect();
        if covered.is_empty() {
            state.find(&rule.address)?;
            return Err(IgnoreRefusal::NotManaged(rule.address.clone()).into());
        }
        if let Some(Segment::Exact(value::Step::Name(name))) = rule.path.segments().first() {
            let has_it = |it: &&Resource| {
                it.attributes().get(name).is_some() || toolchain_of(state).may_omit(it, &Path::name(name))
            };
            if !covered.iter().any(has_it) {
                return Err(IgnoreRefusal::NoSuchAttribute { address: rule.address.clone(), name: name.clone() }.into());
            }
        }
        let repair = Repair::new(format!("ignore {} in {}", rule.path, rule.address))
            .with(Note::forecast(format!("The rule quiets statemend alone, not the {}.", state.dialect().plan_word())))
            .with(Note::remark(format!("It covers {}.", counted(covered.len(), "resource"))));
        let subjects = covered.iter().map(|resource| resource.address.clone()).collect();
        Ok(Repair { rules: vec![RuleEdit::Add(rule.clone())], subjects, ..repair })
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        if !self.in_config {
            return Ok(CodeChanges::default());
        }
        let mut draft = Draft::new(context);
        let mut blocks: IndexMap<TerraformAddress, Vec<&Resource>> = IndexMap::new();
        for address in &repair.subjects {
            blocks.entry(address.terraform()?.block()).or_default().extend(context.after.get(address));
        }
        let (schemas, mut obstacles) = (context.files.schemas(), Vec::new());
        for (done, (block, covered)) in blocks.iter().enumerate() {
            context.planner.advance(Step::EditingCode, done, blocks.len())?;
            let types = covered.first().map_or_else(AttributeTypes::default, |it| {
                AttributeTypes::of(crate::catalog::type_of(it).ok(), schemas.and_then(|all| all.of(it)))
            });
            obstacles.extend(self.ignore_in_block(&mut draft, block, covered, types).err());
        }
        if obstacles.len() == blocks.len() && !obstacles.is_empty() {
            return Err(obstacles.swap_remove(0).into());
        }
        if obstacles.is_empty() {
            draft.forecast("The plan ignores it too. A replacement would still use the configured value");
        }
        for obstacle in obstacles {
            draft.note(Note::ByHand(Notice {
                text: format!("Not in the configuration: {obstacle}"),
                hint: obstacle.hint(),
            }));
        }
        if self.rule.until.is_some() {
            draft.note(Note::remark(
                "Only statemend's own rule expires. `ignore_changes` stays until somebody removes it",
            ));
        }
        Ok(draft.finish())
    }

    /// Resources that need the same list share one piece of code. A list keeps what the program already ignores.
    fn advise_program(&self, repair: &Repair, program: &Program) -> CodeChanges {
        let mut by_list: IndexMap<Vec<String>, Vec<&Address>> = IndexMap::new();
        for resource in repair.subjects.iter().filter_map(|address| program.state.get(address)) {
            let kept = program.state.stack_entry(resource).into_iter().flat_map(|entry| entry.ignore_changes.clone());
            let paths: IndexSet<String> = kept.chain(ignore_paths(&self.rule.path, resource.attributes())).collect();
            by_list.entry(paths.into_iter().collect()).or_default().push(&resource.address);
        }
        by_list.retain(|paths, _| !paths.is_empty());
        let changes = program.advise(|language| {
            let comments =
                |urns: &[&Address]| urns.iter().map(|urn| language.comment(&format!("For {urn}"))).collect::<String>();
            by_list.iter().map(|(paths, urns)| comments(urns) + &language.ignore_changes(paths)).collect()
        });
        let note = Note::by_hand("Pulumi reads `ignoreChanges` from the program alone, so add it there by hand.");
        CodeChanges { notes: vec![note], ..changes }
    }

    fn export_hcl(&self, _: &Exporting) -> Result<Vec<String>, Refusal> {
        Err(NoBlock::IsCode.into())
    }
}

impl Ignore {
    fn ignore_in_block(
        &self,
        draft: &mut Draft,
        block: &TerraformAddress,
        covered: &[&Resource],
        types: AttributeTypes,
    ) -> Result<(), CodeError> {
        let paths = self.ignorable(draft, block, covered, types)?;
        draft.configuration.ignore_changes(block, &paths.iter().map(|path| path.hcl.clone()).collect::<Vec<_>>())?;
        paths.into_iter().filter_map(|path| path.also_hides).for_each(|wider| draft.note(Note::remark(wider)));
        draft.note_shared(block, |other| self.rule.covers_address(&other.address));
        Ok(())
    }

    /// A path must work for every covered instance: as stored and, where the tenant has been read, as it is live.
    fn ignorable(
        &self,
        draft: &Draft,
        block: &TerraformAddress,
        covered: &[&Resource],
        types: AttributeTypes,
    ) -> Result<Vec<IgnorePath>, CodeError> {
        draft.configuration.place_of(block)?;
        let planner = draft.context.planner;
        let examine =
            |resource: &&Resource| planner.inspector().examine(planner.managed(&resource.address).ok()?).ok()?;
        let live: Vec<Value> = covered.iter().filter_map(examine).map(|examined| examined.live).collect();
        let is_stated = |name: &str| draft.configuration.states(block, name);
        // What the block leaves out is null on the configuration's side.
        let members = covered.iter().filter_map(|resource| resource.attributes().as_object()).take(1).flatten();
        let configured: Value = members.map(|(name, value)| (name, is_stated(name).then(|| value.clone()))).collect();
        let sides: Vec<&Value> = covered.iter().map(|it| it.attributes()).chain(&live).chain([&configured]).collect();
        types
            .ignorable(&self.rule.path, &sides, is_stated)
            .map_err(|why| CodeError::Refused(format!("in {block}, {why}")))
    }
}

impl Operation for Unignore {
    fn source(&self, _: &State) -> Source {
        Source::State
    }

    fn plan(&self, _: &Planner) -> Result<Repair, Stop> {
        let summary = format!("stop ignoring {} in {}", self.rule.path, self.rule.address);
        Ok(Repair { rules: vec![RuleEdit::Remove(self.rule.clone())], ..Repair::new(summary) })
    }

    fn edit_hcl(&self, _: &Repair, _: &CodeContext) -> Result<CodeChanges, Refusal> {
        Ok(CodeChanges::default())
    }

    fn advise_program(&self, _: &Repair, _: &Program) -> CodeChanges {
        CodeChanges::default()
    }

    fn export_hcl(&self, _: &Exporting) -> Result<Vec<String>, Refusal> {
        Err(NoBlock::IsCode.into())
    }
}
