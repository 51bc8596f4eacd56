//! What a session can leave behind for others: a report, a snapshot of the tenant, or any new text file.

use std::io::Write;
use std::path::Path;

use super::detail::secret_attributes;
use super::{Session, SessionError, Unsearched};
use crate::catalog::{Object, Reader};
use crate::inspect::{Finding, secrets_of};
use crate::report::markdown;
use crate::value::{Value, collect_texts};

impl Session {
    /// Masked Markdown of these findings, the staged repairs, and what was `written` earlier.
    pub fn incident_report(&self, findings: Vec<Finding>, unsearched: &[Unsearched], written: &[String]) -> String {
        let mut page = markdown::findings(&self.report(findings, unsearched));
        if !written.is_empty() {
            page += "\n## Written\n\n";
            page.extend(written.iter().map(|summary| format!("- {}\n", markdown::text(summary))));
        }
        if !self.staged.is_empty() {
            page += "\n## Staged, not yet written\n";
            let repairs = self.staged_repairs().filter(|(_, staged)| staged.is_change);
            page.extend(repairs.map(|(_, staged)| markdown::repair(&staged.repair, &staged.previews)));
        }
        page
    }

    /// What has been read of the tenant, masked. `unmanaged` are the objects seen beyond the states' own lists.
    pub fn snapshot(&self, unmanaged: &[Finding]) -> Vec<u8> {
        let inspector = self.inspector(self.live.answers());
        let mut found = self.live.secrets();
        found.extend(self.staged_repairs().flat_map(|(_, staged)| staged.repair.secrets.clone()));
        let mut collect = |marks: &[crate::value::Path], side: &Value| {
            marks.iter().filter_map(|mark| mark.get(side)).for_each(|value| collect_texts(&value, &mut found));
        };
        let mut objects: Vec<(Reader, Object)> = Vec::new();
        for held in self.inventory().managed() {
            if let (Ok((reader, _)), Ok(Some(examined))) = (inspector.reader_of(held), inspector.examine(held)) {
                collect(held.resource().marks(), &examined.live);
                objects.push((reader, examined.object));
            }
        }
        let dialects = self.states().first().map(|state| state.dialect());
        let tenants = self.tenants();
        let searches: Vec<_> = tenants
            .iter()
            .zip(dialects.iter().cycle())
            .flat_map(|(tenant, it)| self.inventory().searches(tenant, *it))
            .collect();
        for search in &searches {
            let reader = inspector.reader(search.resource_type, &search.tenant);
            let listed = reader.objects_under(&search.parent).ok().flatten().unwrap_or_default();
            objects.extend(listed.into_iter().map(|object| (reader, object)));
        }
        objects.extend(unmanaged.iter().filter_map(|finding| self.object_for(inspector, finding).ok()?));
        for (reader, object) in &objects {
            let live = secret_attributes(reader, object);
            collect(&reader.resource_type.attributes.secret_paths(&live), &live);
        }
        let loaded = self.projects.iter().map(|project| &project.loaded.state);
        let states: Vec<_> = loaded.chain(self.states()).cloned().collect();
        self.live.snapshot(&secrets_of(&states, found)).to_bytes()
    }

    /// Never replaces a file.
    pub fn save_new(&self, path: &Path, content: &[u8]) -> Result<(), SessionError> {
        if self.options.read_only {
            return Err(SessionError::ReadOnly);
        }
        let mut file = std::fs::File::create_new(path).map_err(SessionError::file(path))?;
        file.write_all(content).map_err(SessionError::file(path))
    }
}
