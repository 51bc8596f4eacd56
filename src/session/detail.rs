//! Masked views of one object: its sheet, its raw forms, its users and its log.

use std::collections::{HashMap, HashSet};

use super::{AttributeTable, Session, SessionError, Target};
use crate::catalog::{self, Attribute, Locator, Object, Reader, ResourceType};
use crate::diff::{Change, ChangeKind, Effect};
use crate::inspect::{Finding, Inspector, Managed, Reference, Status, mask_for, mentions, object_of_type};
use crate::live::AuditEvent;
use crate::tenant::{Halt, Need};
use crate::value::text::printable_json;
use crate::value::{MASK, Path, Value, collect_texts};

/// Merely looking at a row may cost no more requests for names than this.
const MOST_LOOKUPS: usize = 25;
/// A shape may hold itself, so the search for secrets in one needs an end.
const DEEPEST_SECRET: usize = 8;

/// A resource that holds an object's ID.
#[derive(Debug, Clone)]
pub struct Use {
    pub target: Target,
    pub path: Path,
}

impl Session {
    /// Gives the sheet at once from what is known, and again each time that the tenant adds to it. `candidate` is the
    /// ID of an object to compare with in place of the resource's own.
    pub async fn sheet(&self, finding: &Finding, candidate: Option<&str>, show: impl Fn(AttributeTable) + Send + Sync) {
        let step = |inspector: Inspector| {
            let mut needs = Vec::new();
            show(match self.held_for(finding) {
                Some(held) => stored_sheet(inspector, held, finding, candidate, &mut needs),
                None => live_sheet(inspector, finding, &mut needs),
            });
            if needs.is_empty() { Ok(()) } else { Err(Halt::Pending(needs)) }
        };
        // Each failure is already in the sheet's note.
        self.ask(step).await.ok();
    }

    /// The resource's entry in the state file.
    pub fn raw_state(&self, finding: &Finding) -> Result<String, SessionError> {
        let held = self.held_for(finding).ok_or_else(|| SessionError::refused("no open state holds this object"))?;
        let mut entry = self.states()[held.state()].entry(held.resource())?;
        let inspector = self.inspector(self.live.answers());
        let mask = inspector.mask(held, &known_sides(inspector, held).each_ref());
        for (name, member) in entry.as_object_mut().into_iter().flatten() {
            // The provider's private data is encoded, so no secret in it could be found.
            *member = if name == "private" { MASK.into() } else { mask.hide(&Path::default(), member) };
        }
        Ok(pretty(&entry))
    }

    /// The tenant's answer for the object.
    pub async fn raw_response(&self, finding: &Finding) -> Result<String, SessionError> {
        let stored = self.held_for(finding).map(Managed::resource);
        let masked = |inspector: Inspector| {
            let Some((reader, object)) = self.object_for(inspector, finding)? else { return Ok(None) };
            let live = match stored {
                Some(resource) => reader.project(&object, resource.attributes())?,
                None => reader.project_new(&object, &Value::Null)?,
            };
            let sides = [&live, &secret_attributes(&reader, &object), &*object.body];
            Ok(Some(
                mask_for(inspector.secrets, &finding.type_name, stored, &sides).hide(&Path::default(), &object.body),
            ))
        };
        let body = self.ask(masked).await?;
        body.as_ref().map(pretty).ok_or_else(|| SessionError::refused("the tenant no longer has this object"))
    }

    /// The stored and the live value at one path, NOT masked. It sends nothing.
    pub fn reveal(&self, finding: &Finding, path: &Path) -> [Option<Value>; 2] {
        let inspector = self.inspector(self.live.answers());
        let at = |side: &Value| path.get(side).map(|value| value.into_owned());
        let Some(held) = self.held_for(finding) else {
            let object = self.object_for(inspector, finding).ok().flatten();
            let live = object.and_then(|(reader, object)| reader.project_new(&object, &Value::Null).ok());
            return [None, live.as_ref().and_then(at)];
        };
        let stored = at(held.resource().attributes());
        let live = inspector.examine(held).ok().flatten().and_then(|examined| {
            let comparison = examined.comparison;
            let is_compared = !comparison.unchecked.iter().any(|skipped| path.starts_with(skipped));
            // A list's elements may be in another order in the tenant, so only the comparison can pair them.
            match comparison.changes.into_iter().find(|change| path.starts_with(&change.path)) {
                Some(change) => {
                    let rest: Path = path.steps()[change.path.steps().len()..].iter().cloned().collect();
                    rest.get(&change.right).map(|value| value.into_owned())
                }
                None if path.steps().len() == 1 => at(&examined.live),
                None => stored.clone().filter(|_| is_compared),
            }
        });
        [stored, live]
    }

    /// The resources that refer to an object.
    pub fn uses(&self, finding: &Finding) -> Vec<Use> {
        let Some((resource_type, locator)) = self.place_of(finding) else { return Vec::new() };
        let id = locator.get(&resource_type.identity.attribute).filter(|_| resource_type.has_own_id());
        let mut uses = Vec::new();
        for held in self.inventory().managed() {
            let Some((own_type, _)) = held.known().filter(|(_, tenant)| Some(*tenant) == finding.tenant.as_ref())
            else {
                continue;
            };
            let found = mentions(own_type, held.resource().attributes()).into_iter();
            let found =
                found.filter(|mention| Some(mention.id.as_str()) == id && resource_type.is_one_of(mention.targets));
            uses.extend(found.map(|mention| Use { target: target_of(held), path: mention.path }));
        }
        uses
    }

    /// The resources that show this text anywhere in their attributes.
    pub fn holding(&self, text: &str) -> Vec<Target> {
        let holds = |value: &Value| {
            let mut texts = Vec::new();
            collect_texts(value, &mut texts);
            texts.iter().any(|held| held.contains(text))
        };
        let inspector = self.inspector(self.live.answers());
        let shows = |held: &Managed| {
            let stored = held.resource().attributes();
            holds(stored) && holds(&inspector.mask(*held, &[]).hide(&Path::default(), stored))
        };
        self.inventory().managed().filter(shows).map(target_of).collect()
    }

    /// The latest changes to the object, or for a setting to its parent, newest first.
    pub async fn who_changed(&self, finding: &Finding) -> Result<Vec<AuditEvent>, SessionError> {
        let unknown = || SessionError::refused("this has no ID to look up; search the log in the admin console");
        let ((resource_type, locator), tenant) =
            self.place_of(finding).zip(finding.tenant.as_ref()).ok_or_else(unknown)?;
        let names = [&resource_type.identity.attribute].into_iter().chain(&resource_type.parent);
        let id = names.filter_map(|name| locator.get(name)).next().or(finding.id.as_deref()).ok_or_else(unknown)?;
        let is_container = |name: &str| {
            let mut types = catalog::types(tenant.service, finding.dialect).iter();
            types.any(|found| found.is_container() && found.is_one_of(resource_type.targets_of(name)))
        };
        let environment = locator.iter().find(|(name, _)| is_container(name)).map(|(_, id)| id);
        let mut events =
            self.live.who_changed(tenant, id, environment.or(resource_type.is_container().then_some(id))).await?;
        for text in events.iter_mut().flat_map(|event| [&mut event.actor, &mut event.what, &mut event.client]) {
            *text = self.secrets().scrub(text).into_owned();
        }
        Ok(events)
    }

    pub(super) fn held_for(&self, finding: &Finding) -> Option<Managed<'_>> {
        self.inventory().get(finding.state, finding.address.as_deref()?)
    }

    pub(super) fn place_of(&self, finding: &Finding) -> Option<(&'static ResourceType, Locator)> {
        match self.held_for(finding) {
            Some(held) => Some((held.known()?.0, held.locator()?.clone())),
            None => unmanaged_place(finding),
        }
    }

    pub(super) fn object_for<'a>(
        &self,
        inspector: Inspector<'a>,
        finding: &'a Finding,
    ) -> Result<Option<(Reader<'a>, Object)>, Halt> {
        let Some(((resource_type, locator), tenant)) = self.place_of(finding).zip(finding.tenant.as_ref()) else {
            return Ok(None);
        };
        let reader = inspector.reader(resource_type, tenant);
        Ok(match self.held_for(finding) {
            Some(_) => reader.object(&locator)?,
            None => object_of_type(&reader, &locator)?.ok(),
        }
        .map(|object| (reader, object)))
    }
}

/// The live attributes that are or hold a secret, as far as they have been read.
pub(super) fn secret_attributes(reader: &Reader, object: &Object) -> Value {
    fn holds_secret(attribute: &Attribute, depth: usize) -> bool {
        let fields = attribute.fields().filter(|_| attribute.element().is_none());
        let mut below =
            fields.into_iter().flat_map(|fields| fields.iter().map(|(_, it)| it)).chain(attribute.element());
        attribute.is_secret() || depth > 0 && below.any(|inner| holds_secret(inner, depth - 1))
    }
    let located = object.locator.to_attributes();
    let secret =
        reader.resource_type.attributes.iter().filter(|(_, attribute)| holds_secret(attribute, DEEPEST_SECRET));
    let project = |name: &String| reader.project_some(object, &located, |wanted, _| wanted == name).ok();
    secret.filter_map(|(name, _)| Some((name, project(name)?.get(name)?.clone()))).collect()
}

fn target_of(held: Managed) -> Target {
    Target { project: held.state(), address: held.resource().address.to_string() }
}

fn pretty(value: &Value) -> String {
    printable_json(&format!("{value:#}")).into_owned()
}

fn unmanaged_place(finding: &Finding) -> Option<(&'static ResourceType, Locator)> {
    let resource_type = catalog::find(&finding.type_name)?;
    let id = finding.import_id.as_deref().or(finding.id.as_deref())?;
    let nowhere = Locator::default();
    Some((
        resource_type,
        resource_type.parse_import_id(id, &nowhere).or_else(|| resource_type.parse_any_id(id, &nowhere))?,
    ))
}

/// What is known, or why it is not. What is still to be read goes into `needs`.
fn known<T>(read: Result<Result<T, String>, Halt>, needs: &mut Vec<Need>) -> Result<T, String> {
    match read {
        Ok(outcome) => outcome,
        Err(Halt::Unreadable(failure)) => Err(failure.message),
        Err(Halt::Pending(more)) => {
            needs.extend(more);
            Err("reading the tenant…".to_owned())
        }
    }
}

/// A resource's live attributes and its whole response, if they have been read. Either may hold a secret that the
/// state has a copy of.
fn known_sides<'a>(inspector: Inspector<'a>, held: Managed<'a>) -> [Value; 2] {
    let examined = inspector.examine(held).ok().flatten();
    examined.map(|examined| [examined.live, Value::clone(&examined.object.body)]).unwrap_or_default()
}

fn stored_sheet<'a>(
    inspector: Inspector<'a>,
    held: Managed<'a>,
    finding: &Finding,
    candidate: Option<&str>,
    needs: &mut Vec<Need>,
) -> AttributeTable {
    let stored = held.resource().attributes();
    let masked = |sides: &[Value; 2]| inspector.mask(held, &sides.each_ref()).hide(&Path::default(), stored);
    let own = known_sides(inspector, held);
    let (mut sheet, [live, _]) = match candidate.map(|id| known(beside_candidate(inspector, held, id), needs)) {
        Some(Ok((compared, sides))) => {
            (AttributeTable::compared(&masked(&sides), &compared.changes, &compared.unchecked), sides)
        }
        Some(Err(problem)) => {
            let note = Some(inspector.secrets.scrub(&problem).into_owned());
            (AttributeTable { note, ..AttributeTable::of_stored(&masked(&own)) }, own)
        }
        None if matches!(finding.status, Status::InSync | Status::Drifted) => {
            (AttributeTable::compared(&masked(&own), &finding.changes, &finding.unchecked), own)
        }
        None => (AttributeTable::of_stored(&masked(&own)), own),
    };
    sheet.references = references(inspector, held, [stored, &live], needs);
    sheet
}

fn beside_candidate<'a>(
    inspector: Inspector<'a>,
    held: Managed<'a>,
    id: &str,
) -> Result<Result<(Finding, [Value; 2]), String>, Halt> {
    let (reader, own) = inspector.reader_of(held)?;
    let resource_type = reader.resource_type;
    let id_of = |object: &Object| resource_type.state_id(&object.locator).unwrap_or_else(|| object.locator.to_string());
    let matches = if inspector.is_gone(held)? { inspector.matches(held)? } else { Default::default() };
    let object = match (matches.iter().find(|found| id_of(&found.object) == id), resource_type.parse_any_id(id, own)) {
        (Some(found), _) => Ok(found.object.clone()),
        (None, Some(locator)) => object_of_type(&reader, &locator)?,
        (None, None) => Err(format!("{id} is no ID of {}", resource_type.name)),
    };
    let examined = match object {
        Ok(object) => inspector.beside(held, object)?,
        Err(problem) => return Ok(Err(problem)),
    };
    let mut comparison = examined.comparison;
    let (stored, live) = (held.resource().attributes()["id"].clone(), Value::from(id_of(&examined.object)));
    if stored.is_string() && stored != live && comparison.changes.iter().all(|change| change.path.attribute() != "id") {
        let (kind, effect) = (ChangeKind::Drift, Effect::Replace);
        comparison.changes.push(Change {
            path: Path::name("id"),
            kind,
            effect,
            left: stored,
            right: live,
            reason: None,
        });
    }
    let mut compared = inspector.unread_finding(held);
    let sides = [examined.live, Value::clone(&examined.object.body)];
    inspector.record_masked(held, &sides.each_ref(), comparison, &mut compared);
    Ok(Ok((compared, sides)))
}

fn references<'a>(
    inspector: Inspector<'a>,
    held: Managed<'a>,
    sides: [&Value; 2],
    needs: &mut Vec<Need>,
) -> HashMap<String, Reference> {
    let Some((resource_type, tenant)) = held.known() else { return HashMap::new() };
    let (mut found, mut seen) = (HashMap::new(), HashSet::new());
    let all = sides.into_iter().flat_map(|side| mentions(resource_type, side));
    for (count, mention) in all.filter(|mention| seen.insert(mention.id.clone())).enumerate() {
        let looked_up = match inspector.look_up(held, mention.targets, &mention.id) {
            Err(Halt::Pending(more)) if count < MOST_LOOKUPS => {
                needs.extend(more);
                None
            }
            other => other.ok().filter(|reference| *reference != Reference::Unknown),
        };
        let managed =
            || inspector.inventory.target(tenant, mention.targets, &mention.id).map(|it| managed(inspector, it));
        found.extend(looked_up.or_else(managed).map(|reference| (mention.id, reference)));
    }
    found
}

fn managed(inspector: Inspector, held: Managed) -> Reference {
    let name = held.known().and_then(|(resource_type, _)| resource_type.label(held.resource().attributes()));
    let name = name.map(|name| inspector.secrets.scrub(&name).into_owned());
    Reference::Managed { state: held.state(), address: held.resource().address.to_string(), name }
}

fn live_sheet(inspector: Inspector, finding: &Finding, needs: &mut Vec<Need>) -> AttributeTable {
    let Some(((resource_type, locator), tenant)) = unmanaged_place(finding).zip(finding.tenant.as_ref()) else {
        return AttributeTable::default();
    };
    let reader = inspector.reader(resource_type, tenant);
    let read = || match object_of_type(&reader, &locator)? {
        Ok(object) => reader.project_new(&object, &Value::Null).map(|live| Ok((live, object.body))),
        Err(problem) => Ok(Err(problem)),
    };
    let (live, body) = match known(read(), needs) {
        Ok(sides) => sides,
        Err(problem) => {
            return AttributeTable {
                note: Some(inspector.secrets.scrub(&problem).into_owned()),
                ..AttributeTable::default()
            };
        }
    };
    let masked = mask_for(inspector.secrets, &finding.type_name, None, &[&live, &body]).hide(&Path::default(), &live);
    let mut references = HashMap::new();
    for (count, mention) in mentions(resource_type, &live).into_iter().enumerate() {
        let reference = match inspector.inventory.target(tenant, mention.targets, &mention.id) {
            Some(held) => Some(managed(inspector, held)),
            None if count >= MOST_LOOKUPS => None,
            None => known(super::adoption::referred(inspector, finding, &locator, &mention).map(Ok), needs)
                .ok()
                .flatten()
                .and_then(|found| {
                    let type_name = &catalog::find(&found.type_name)?.name;
                    Some(Reference::Live { type_name, import_id: found.import_id, name: found.label })
                }),
        };
        references.extend(reference.map(|reference| (mention.id, reference)));
    }
    AttributeTable { references, ..AttributeTable::of_live(&masked) }
}
