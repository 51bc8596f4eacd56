//! A tenant as pages that lead to each other: its kinds of object, each object's relations, its administrators, and
//! its log. A page reads only what it shows, and needs no state.

mod administrators;
mod guide;
mod object;
mod reading;
mod relations;
mod rows;
mod timeline;
mod tree;

use std::fmt;

use self::reading::Reading;
pub use self::relations::Relation;
pub use self::timeline::{LoggedChange, LoggedTarget, timeline};
use crate::catalog::{self, Locator, ResourceType};
use crate::inspect::{Handle, Inspector, LiveObject, Target};
use crate::state::Dialect;
use crate::tenant::{Need, Tenant};
use crate::value::{Mask, Maskable, Masked};

/// Names a page. Its IDs are not masked, so it cannot be printed.
#[derive(Clone, PartialEq)]
pub enum View {
    /// The tenants, or the only one.
    Start,
    /// The tenants or environments that have a page on a topic.
    Scopes(Topic),
    /// The relations of the object that a finding is about.
    Of(Handle),
    /// What can be followed from a tenant or an object.
    Relations(Origin),
    Related(Origin, Relation),
    Attributes(LiveObject),
    /// An object of which only the kind and the ID are known.
    Mentioned {
        origin: Origin,
        kind: &'static String,
        id: String,
    },
    Administrators(Origin),
    Timeline(Origin),
}

/// Where a relation starts.
#[derive(Clone, PartialEq)]
pub enum Origin {
    Tenant(Tenant),
    Object(LiveObject),
}

/// The pages that every tenant or environment has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Administrators,
    Timeline,
}

#[derive(Clone, Default)]
pub struct Page {
    pub title: String,
    /// The object that the page is about, if it is about one.
    pub subject: Option<Row>,
    pub rows: Vec<Row>,
    /// What the page lacks, in whole sentences. Without any, it is complete.
    pub gaps: Vec<String>,
    /// How far the page reaches.
    pub remark: Option<String>,
}

#[derive(Clone, Default)]
pub struct Row {
    /// How deep it is nested below the rows before it.
    pub depth: usize,
    pub name: String,
    /// The sort of object, in words. Empty for a row that is none.
    pub kind: String,
    pub id: Option<String>,
    pub detail: String,
    /// The resource that holds the object.
    pub target: Option<Target>,
    pub object: Option<LiveObject>,
    pub event: Option<Event>,
    pub opens: Option<View>,
}

/// What the log says about a change.
#[derive(Clone)]
pub struct Event {
    pub at: jiff::Timestamp,
    pub actor: String,
    pub what: String,
    pub outcome: String,
    pub client: String,
}

/// The page as far as the answers so far give it, and the reads that it still needs. The log is not among the answers,
/// so a timeline comes from [`timeline`].
pub fn page(inspector: Inspector, tenants: &[Tenant], view: &View) -> (Masked<Page>, Vec<Need>) {
    let reading = Reading::new(inspector);
    let page = match (view, tenants) {
        (View::Start, [only]) => reading.relations_page(&Origin::Tenant(only.clone())),
        (View::Start, _) => Page::new("tenants", tenants.iter().map(tenant_row).collect()),
        (View::Scopes(topic), _) => Page::new("tenants", scopes(&reading, tenants, *topic)),
        (View::Of(handle), _) => match object_of(inspector, handle) {
            Some(object) => reading.relations_page(&Origin::Object(object)),
            None => {
                reading.fail("its object", "the catalog lacks its type, or the state lacks its ID".to_owned());
                Page::new("object", Vec::new())
            }
        },
        (View::Relations(origin), _) => reading.relations_page(origin),
        (View::Related(origin, relation), _) => {
            Page::new(&relation.name, reading.related(origin, relation).into_iter().map(|it| it.row).collect())
        }
        (View::Attributes(object), _) => Page::new(object::ATTRIBUTES, reading.attributes(object)),
        (View::Mentioned { origin, kind, id }, _) => reading.mentioned_page(origin, kind, id),
        (View::Administrators(origin), _) => Page::new(Topic::Administrators, reading.administrators(origin)),
        (View::Timeline(_), _) => Page::new(Topic::Timeline, Vec::new()),
    };
    reading.finish(page)
}

fn object_of(inspector: Inspector, handle: &Handle) -> Option<LiveObject> {
    match handle {
        Handle::Unmanaged(object) => in_own_names(object.resource_type, &object.tenant, &object.locator),
        Handle::Managed(target) => {
            let managed = inspector.inventory.get(target.project, &target.address)?;
            let (resource_type, tenant) = managed.known()?;
            in_own_names(resource_type, tenant, managed.locator()?)
        }
    }
}

fn scopes(reading: &Reading, tenants: &[Tenant], topic: Topic) -> Vec<Row> {
    let mut rows = Vec::new();
    for tenant in tenants {
        let whole = Origin::Tenant(tenant.clone());
        match types_of(tenant).find(|found| found.is_container()) {
            Some(container) => rows.extend(reading.under(&whole, container).iter().map(|found| {
                let row = reading.row(found);
                Row { name: format!("{tenant}: {}", row.name), opens: Some(topic.of(found.origin())), ..row }
            })),
            None => rows.push(Row { opens: Some(topic.of(whole)), ..tenant_row(tenant) }),
        }
    }
    rows
}

fn tenant_row(tenant: &Tenant) -> Row {
    Row {
        kind: "tenant".to_owned(),
        ..Row::leading_to(tenant.to_string(), View::Relations(Origin::Tenant(tenant.clone())))
    }
}

/// Pages use the provider's own names, whichever tool's state is open.
fn types_of(tenant: &Tenant) -> impl Iterator<Item = &'static ResourceType> + Clone + use<> {
    catalog::types(tenant.service, Dialect::Terraform)
}

fn in_own_names(resource_type: &ResourceType, tenant: &Tenant, locator: &Locator) -> Option<LiveObject> {
    let own = catalog::find(resource_type.provider_name())?;
    let values =
        resource_type.locating.iter().zip(&own.locating).filter_map(|(old, new)| Some((new, locator.get(old)?)));
    let locator = values.fold(Locator::default(), |locator, (name, value)| locator.with(name, value));
    Some(LiveObject { resource_type: own, tenant: tenant.clone(), locator })
}

impl Topic {
    fn of(self, origin: Origin) -> View {
        match self {
            Self::Administrators => View::Administrators(origin),
            Self::Timeline => View::Timeline(origin),
        }
    }

    fn exists_for(self, tenant: &Tenant) -> bool {
        let guide = guide::Guide::of(tenant.service);
        match self {
            Self::Administrators => !guide.administrators.is_empty(),
            Self::Timeline => !guide.log_targets.is_empty(),
        }
    }
}

impl Origin {
    pub fn tenant(&self) -> &Tenant {
        match self {
            Self::Tenant(tenant) => tenant,
            Self::Object(object) => &object.tenant,
        }
    }

    fn object(&self) -> Option<&LiveObject> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    /// The object's own ID, which is not masked.
    pub fn id(&self) -> Option<&str> {
        let object = self.object()?;
        object.locator.get(&object.resource_type.identity.attribute)
    }

    /// Whether everything that a tenant's settings, administrators and log concern lies directly below it.
    fn is_scope(&self) -> bool {
        self.object().map_or(!self.tenant().service.info().has_containers, |object| object.resource_type.is_container())
    }

    /// What it says about where objects of a type are: its own place, and its ID if it can be their parent.
    fn place_for(&self, wanted: &ResourceType) -> Locator {
        let Some(object) = self.object() else { return Locator::default() };
        let own = &object.resource_type.identity.attribute;
        let outer =
            object.locator.iter().filter(|(name, _)| name != own || !object.resource_type.targets_of(name).is_empty());
        let named = wanted.locating.iter().filter(|name| object.resource_type.is_one_of(wanted.targets_of(name)));
        let is_outer = |name: &&String| **name != wanted.identity.attribute || !wanted.is_listable();
        let named = named.filter(is_outer).filter_map(|name| Some((name.as_str(), self.id()?)));
        outer.chain(named).fold(Locator::default(), |place, (name, value)| place.with(name, value))
    }
}

impl Page {
    fn new(title: impl ToString, rows: Vec<Row>) -> Self {
        Self { title: title.to_string(), rows, ..Self::default() }
    }
}

impl Row {
    fn leading_to(name: impl Into<String>, view: View) -> Self {
        Self { name: name.into(), opens: Some(view), ..Self::default() }
    }

    /// What a list of findings knows the object by.
    pub fn handle(&self) -> Option<Handle> {
        self.target.clone().map(Handle::Managed).or_else(|| self.object.clone().map(Handle::Unmanaged))
    }
}

impl Maskable for Page {
    fn hide_secrets(&mut self, mask: &Mask) {
        self.title.hide_secrets(mask);
        self.gaps.hide_secrets(mask);
        for Row { name, id, detail, event, .. } in self.rows.iter_mut().chain(&mut self.subject) {
            let logged = event.iter_mut().flat_map(|it| [&mut it.actor, &mut it.what, &mut it.outcome, &mut it.client]);
            [name, detail].into_iter().chain(id).chain(logged).for_each(|text| text.hide_secrets(mask));
        }
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Administrators => "administrators",
            Self::Timeline => "timeline",
        })
    }
}

#[cfg(test)]
mod tests;
