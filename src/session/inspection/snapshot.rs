//! Saves what has been read of the tenant, masked.

use super::Inspection;
use crate::catalog::{Object, Reader};
use crate::detail::secret_attributes;
use crate::inspect::Finding;
use crate::value::{Path, Value, collect_texts};

impl Inspection<'_> {
    /// `unmanaged` are the objects that were seen outside the states' own lists.
    pub fn snapshot(self, unmanaged: &[Finding]) -> Vec<u8> {
        // A raw response does not show which of its values the catalog or the state calls secret, so each object is
        // projected to find them, and they are then hidden by value.
        let (inspector, mut found) = (self.inspector(), Vec::new());
        let mut collect = |marks: &[Path], side: &Value| {
            marks.iter().filter_map(|mark| mark.get(side)).for_each(|value| collect_texts(&value, &mut found));
        };
        let mut objects: Vec<(Reader, Object)> = Vec::new();
        for managed in inspector.inventory.managed() {
            if let (Ok((reader, _)), Ok(Some(examined))) = (inspector.reader_of(managed), inspector.examine(managed)) {
                collect(managed.resource().marks(), &examined.live);
                objects.push((reader, examined.object));
            }
        }
        let searches = self.searches();
        for search in &searches {
            let reader = inspector.reader(search.resource_type, &search.tenant);
            let listed = reader.objects_under(&search.parent).ok().flatten().unwrap_or_default();
            let listed = listed.into_iter().chain(reader.search(&search.parent).unwrap_or_default());
            objects.extend(listed.into_iter().map(|object| (reader, object)));
        }
        objects.extend(unmanaged.iter().filter_map(|finding| inspector.object_of(finding).ok()?));
        for (reader, object) in &objects {
            let live = secret_attributes(reader, object);
            collect(&reader.resource_type.attributes.secret_paths(&live), &live);
        }
        inspector.secrets.add(found);
        self.session.live.snapshot(inspector.secrets).to_bytes()
    }
}
