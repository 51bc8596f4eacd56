//! Code for a Pulumi program, in the project's own language.

use crate::catalog;
use crate::code::pulumi::{Declaration, Language};
use crate::inspect::mask_for;
use crate::repair::{CodeChanges, CodeContext, Refusal};
use crate::state::pulumi::Urn;
use crate::state::{Resource, State};
use crate::value::{Path, Secrets, Value};

pub struct Program<'p> {
    /// The stack after the repair.
    pub state: &'p State,
    secrets: &'p Secrets,
    /// The project's own, or all of them if it is unknown.
    languages: Vec<Language>,
}

impl<'p> Program<'p> {
    pub(super) fn of(context: &CodeContext<'p>) -> Result<Self, Refusal> {
        let own = context.files.pulumi_project()?.and_then(|text| Language::of_project(&text));
        let languages = own.map_or_else(|| Language::ALL.to_vec(), |own| vec![own]);
        Ok(Self { state: context.after, secrets: context.secrets, languages })
    }

    /// One listing for each language, from the pieces of code that `write` gives for it.
    pub fn advise(&self, write: impl Fn(Language) -> Vec<String>) -> CodeChanges {
        let mut listings = Vec::new();
        for language in &self.languages {
            let pieces = write(*language);
            if !pieces.is_empty() {
                listings.push(language.comment(language.name()) + &pieces.join("\n"));
            }
        }
        CodeChanges { listings, ..CodeChanges::default() }
    }

    /// Writes the `stated` properties of a resource, with the secrets among `values` masked.
    pub fn declare(
        &self,
        resource: &Resource,
        values: &Value,
        stated: &[String],
        write: impl FnOnce(Declaration) -> String,
    ) -> Option<String> {
        let (token, name) = (&resource.type_name, Urn::parse(&resource.address).ok()?.name);
        let values = &mask_for(self.secrets, token, Some(resource), &[values]).hide(&Path::default(), values);
        Some(write(Declaration { resource_type: catalog::find(token)?, token, name, values, stated }))
    }
}
