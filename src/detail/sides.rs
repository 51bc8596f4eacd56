//! Gathers the sides of an attribute table from the answers so far, and notes which reads would complete it.

use std::collections::{HashMap, HashSet};

use super::AttributeTable;
use crate::catalog::Object;
use crate::diff::{Change, ChangeKind, Effect};
use crate::inspect::{
    Finding, Handle, Inspector, LiveObject, Managed, Mention, Reference, Status, mask_for, mentions, object_of_type,
};
use crate::plan::Difference;
use crate::state::Dialect;
use crate::tenant::{Halt, Need, Tenant};
use crate::value::{Masked, Path, Value};

/// Selecting a row sends at most this many requests to find the names behind its IDs.
const MOST_LOOKUPS: usize = 25;

struct Gatherer<'a> {
    inspector: Inspector<'a>,
    needs: Vec<Need>,
}

/// The table as far as it is known, and the reads that it still lacks. `candidate` is the ID of an object to compare
/// with in place of the resource's own.
pub fn attribute_table(
    inspector: Inspector,
    finding: &Finding,
    candidate: Option<&str>,
    planned: &[Difference],
) -> (Masked<AttributeTable>, Vec<Need>) {
    let mut gatherer = Gatherer { inspector, needs: Vec::new() };
    let table = match (&finding.handle, inspector.managed(finding)) {
        (Handle::Unmanaged(object), _) => gatherer.unmanaged(object, finding.dialect),
        (Handle::Managed(_), Some(managed)) => gatherer.managed(managed, finding, candidate),
        (Handle::Managed(_), None) => AttributeTable::default(),
    };
    (inspector.secrets.mask(table.with_plan(planned)), gatherer.needs)
}

/// A resource's live attributes and its whole response, if they have been read. Either may hold a secret that the
/// state has a copy of.
pub(super) fn live_sides<'a>(inspector: Inspector<'a>, managed: Managed<'a>) -> [Value; 2] {
    let examined = inspector.examine(managed).ok().flatten();
    examined.map(|examined| [examined.live, Value::clone(&examined.object.body)]).unwrap_or_default()
}

impl<'a> Gatherer<'a> {
    /// What was read, or a sentence that says why nothing was.
    fn or_why_not<T>(&mut self, read: Result<Result<T, String>, Halt>) -> Result<T, String> {
        match read {
            Ok(outcome) => outcome,
            Err(Halt::Unreadable(failure)) => Err(failure.message),
            Err(Halt::Pending(needs)) => {
                self.needs.extend(needs);
                Err("reading the tenant…".to_owned())
            }
        }
    }

    fn managed(&mut self, managed: Managed<'a>, finding: &Finding, candidate: Option<&str>) -> AttributeTable {
        let (inspector, stored) = (self.inspector, managed.resource().attributes());
        let masked = |sides: &[Value; 2]| inspector.mask(managed, &sides.each_ref()).hide(&Path::default(), stored);
        let own = live_sides(inspector, managed);
        let (mut table, [live, _]) = match candidate.map(|id| self.or_why_not(beside_candidate(inspector, managed, id)))
        {
            Some(Ok((compared, sides))) => {
                (AttributeTable::compared(&masked(&sides), &compared.changes, &compared.unchecked), sides)
            }
            Some(Err(why)) => (AttributeTable { note: Some(why), ..AttributeTable::of_stored(&masked(&own)) }, own),
            None if matches!(finding.status, Status::InSync | Status::Drifted) => {
                (AttributeTable::compared(&masked(&own), &finding.changes, &finding.unchecked), own)
            }
            None => (AttributeTable::of_stored(&masked(&own)), own),
        };
        if let Some((resource_type, tenant)) = managed.known() {
            let all = [stored, &live].into_iter().flat_map(|side| mentions(resource_type, side));
            table.references = self.references(tenant, all, |it| inspector.look_up(managed, it.targets, &it.id));
        }
        table
    }

    fn unmanaged(&mut self, object: &LiveObject, dialect: Dialect) -> AttributeTable {
        let (inspector, LiveObject { resource_type, tenant, locator }) = (self.inspector, object);
        let reader = inspector.reader(resource_type, tenant);
        let read = || match reader.object(locator)? {
            Some(object) => reader.project_new(&object, &Value::Null).map(|live| Ok((live, object.body))),
            None => Ok(Err("the tenant no longer has this object".to_owned())),
        };
        let (live, body) = match self.or_why_not(read()) {
            Ok(sides) => sides,
            Err(why) => return AttributeTable { note: Some(why), ..AttributeTable::default() },
        };
        let masked =
            mask_for(inspector.secrets, &resource_type.name, None, &[&live, &body]).hide(&Path::default(), &live);
        let references = self.references(tenant, mentions(resource_type, &live).into_iter(), |it| {
            match inspector.inventory.target(tenant, it.targets, &it.id) {
                Some(target) => Ok(inspector.reference_to(target)),
                None => inspector.look_up_unmanaged((tenant, dialect, locator), it.targets, &it.id),
            }
        });
        AttributeTable { references, ..AttributeTable::of_live(&masked) }
    }

    /// What each ID names. Where the tenant has not said yet, the state's own name for it is used.
    fn references(
        &mut self,
        tenant: &Tenant,
        mentions: impl Iterator<Item = Mention>,
        look_up: impl Fn(&Mention) -> Result<Reference, Halt>,
    ) -> HashMap<String, Reference> {
        let (mut references, mut seen) = (HashMap::new(), HashSet::new());
        for (count, mention) in mentions.filter(|mention| seen.insert(mention.id.clone())).enumerate() {
            let found = match look_up(&mention) {
                Err(Halt::Pending(needs)) if count < MOST_LOOKUPS => {
                    self.needs.extend(needs);
                    None
                }
                Err(_) | Ok(Reference::Unknown) => None,
                Ok(reference) => Some(reference),
            };
            let stored = || self.inspector.inventory.target(tenant, mention.targets, &mention.id);
            if let Some(reference) = found.or_else(|| stored().map(|target| self.inspector.reference_to(target))) {
                references.insert(mention.id, reference);
            }
        }
        references
    }
}

fn beside_candidate<'a>(
    inspector: Inspector<'a>,
    managed: Managed<'a>,
    id: &str,
) -> Result<Result<(Finding, [Value; 2]), String>, Halt> {
    let (reader, own) = inspector.reader_of(managed)?;
    let resource_type = reader.resource_type;
    let id_of = |object: &Object| resource_type.state_id(&object.locator).unwrap_or_else(|| object.locator.to_string());
    let matches = if inspector.is_gone(managed)? { inspector.matches(managed)? } else { Default::default() };
    let object = match (matches.iter().find(|found| id_of(&found.object) == id), resource_type.parse_any_id(id, own)) {
        (Some(found), _) => Ok(found.object.clone()),
        (None, Some(locator)) => object_of_type(&reader, &locator)?.map_err(|absence| absence.to_string()),
        (None, None) => Err(format!("{id} is not an ID of {}", resource_type.name)),
    };
    let examined = match object {
        Ok(object) => inspector.beside(managed, object)?,
        Err(why) => return Ok(Err(why)),
    };
    let mut comparison = examined.comparison;
    let (left, right) = (managed.resource().attributes()["id"].clone(), Value::from(id_of(&examined.object)));
    if left.is_string() && left != right && comparison.changes.iter().all(|change| change.path.attribute() != "id") {
        let (kind, effect) = (ChangeKind::Drift, Effect::Replace);
        comparison.changes.push(Change { path: Path::name("id"), kind, effect, left, right, reason: None });
    }
    let sides = [examined.live, Value::clone(&examined.object.body)];
    Ok(Ok((inspector.compared_finding(managed, comparison, &sides.each_ref()), sides)))
}
