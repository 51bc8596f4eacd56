//! Holds repairs against the schema of the provider that the project has installed.

use indexmap::IndexSet;

use super::{Session, SessionError};
use crate::repair::Repair;
use crate::state::terraform::schema::ProviderSchemas;
use crate::state::{Edit, State};
use crate::tool::Cancel;

impl Session {
    /// Gives each import exactly the attributes of the installed provider, which may be older or newer than the
    /// catalog. One unknown name would make `terraform show` fail for the whole state.
    pub(super) fn fit_to_schema(&self, project: usize, repair: &mut Repair) {
        let has_import = repair.edits.iter().any(|edit| matches!(edit, Edit::Insert(_)));
        let Some(Ok(schemas)) = has_import.then(|| self.schemas(project)).flatten() else { return };
        for edit in &mut repair.edits {
            let Edit::Insert(new) = edit else { continue };
            let type_name = self.states()[project].type_at(&new.address).unwrap_or_default();
            if let Some(schema) = schemas.resource(&new.provider.reference, &type_name) {
                schema.fit(new);
            }
        }
    }

    /// Where the project is initialised, checks what a repair touches against the provider's own schema.
    pub(super) fn validate_against_schema(
        &self,
        project: usize,
        after: &State,
        repair: &mut Repair,
    ) -> Result<(), SessionError> {
        let valued = repair.edits.iter().filter(|edit| matches!(edit, Edit::Set { .. } | Edit::Insert(_)));
        let addresses: IndexSet<&str> = valued.flat_map(Edit::addresses).map(|it| it.as_str()).collect();
        let schemas = match (!addresses.is_empty()).then(|| self.schemas(project)).flatten() {
            None => return Ok(()),
            Some(Ok(schemas)) => schemas,
            Some(Err(error)) => {
                let cause = error.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
                let note = format!("This was not checked against the provider's schema, since {cause}");
                repair.notes.push(self.secrets().scrub(&note).into_owned());
                return Ok(());
            }
        };
        let mut lines = Vec::new();
        for resource in addresses.into_iter().filter_map(|address| after.get(address)) {
            let Some(schema) = schemas.of(resource) else { continue };
            let old = self.states()[project].get(&resource.address);
            lines.extend(schema.flaws(resource, old).iter().map(|flaw| format!("\n  {}: {flaw}", resource.address)));
            for side in old.into_iter().chain([resource]) {
                schema.collect_secrets(side.attributes(), &mut repair.secrets);
            }
        }
        if lines.is_empty() {
            return Ok(());
        }
        Err(SessionError::refused(format!(
            "the provider's schema does not allow this repair, so it was not staged:{}",
            lines.concat()
        )))
    }

    /// `None` where the state has no initialised project.
    pub(super) fn schemas(&self, project: usize) -> Option<Result<ProviderSchemas, crate::tool::ToolError>> {
        if !self.states().get(project)?.dialect().conventions().uses_terraform {
            return None;
        }
        let tool = self.projects[project].store.terraform().ok()?;
        if tool.has_providers() { Some(tool.schemas(&Cancel::default())) } else { None }
    }
}
