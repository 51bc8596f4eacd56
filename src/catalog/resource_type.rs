//! A resource type: where its objects live, what identifies them, and what deleting one does.

use std::fmt;

use indexmap::IndexMap;
use serde::Deserialize;

use super::Attributes;
use super::functions::{Named, Via};
use super::import_rules::TypeRules;
use super::source::{Condition, Source, Start};
use super::template::Template;
use crate::tenant::Service;
use crate::value::{Path, Pattern, Value, scalar_text};

#[derive(Clone)]
pub struct ResourceType {
    /// As the state names it.
    pub name: String,
    pub service: Service,
    pub formerly: Vec<String>,
    pub schema_version: u64,
    /// The kind of object, which several types may share.
    pub object: String,
    /// Every name that a `ref` can use for this type. The provider's own name comes first.
    pub(super) reference_names: Vec<String>,
    pub parent: Option<String>,
    pub keys: Vec<Vec<Path>>,
    pub(super) labels: Vec<Path>,
    pub covers: Option<String>,
    pub shared_unless: Option<String>,
    pub plan_fails_when_gone: bool,
    pub dangers: Vec<Danger>,
    /// The whole object guards access.
    pub security: bool,
    /// An object gives someone administrative rights.
    pub admin_role: bool,
    pub identity: Identity,
    pub(super) read: Read,
    pub(super) import: TypeRules,
    /// The attributes that say where the object is, outermost first.
    pub locating: Vec<String>,
    /// The locating attributes that are read from the object itself, because only the import ID needs them.
    pub(super) self_locating: Vec<String>,
    pub attributes: Attributes,
}

#[derive(Debug, Clone)]
pub struct Identity {
    /// The state attribute that holds the service's own ID.
    pub attribute: String,
    /// Where a response holds it.
    pub(super) field: Pattern,
    /// Empty where the state has no `id`.
    pub(super) state_id: Template,
    /// The provider's own form first.
    pub(super) import_ids: Vec<Template>,
    pub importable: bool,
    /// The ID alone identifies an object, so its parent may be named by an alias.
    pub(super) is_unique: bool,
    pub twins: Vec<Path>,
}

#[derive(Clone)]
pub(super) enum ReadForm {
    Member { list: Template, get: Option<Template> },
    Document { get: Template },
    Embedded { document: Template, members: Source },
    Aggregate { every: Template },
}

#[derive(Clone)]
pub(super) struct Read {
    pub form: ReadForm,
    pub envelope: Option<String>,
    pub list_is_partial: bool,
    pub only: Condition,
    pub except: Condition,
    pub importable_when: Option<Condition>,
    pub gone_when: Option<Condition>,
    pub builtin: Condition,
    pub variables: IndexMap<String, Named<Via>>,
    pub extra: IndexMap<String, Extra>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Extra {
    pub get: Option<Template>,
    pub list: Option<Template>,
    pub envelope: Option<String>,
    #[serde(default)]
    pub when: Condition,
    #[serde(default)]
    pub optional: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Danger {
    pub effect: DangerEffect,
    pub text: String,
    #[serde(default)]
    pub(super) when: Condition,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DangerEffect {
    Refused,
    LosesData,
    Outage,
    NewCredentials,
}

impl ReadForm {
    pub fn templates(&self) -> Vec<&Template> {
        match self {
            Self::Member { list, get } => [list].into_iter().chain(get).collect(),
            Self::Document { get: one } | Self::Embedded { document: one, .. } | Self::Aggregate { every: one } => {
                vec![one]
            }
        }
    }
}

impl ResourceType {
    /// What deleting or replacing an object with these attributes would do.
    pub fn dangers_of(&self, attributes: &Value) -> impl Iterator<Item = &Danger> {
        self.dangers.iter().filter(|danger| danger.when.holds_for(attributes))
    }

    /// The path of each list that reading or searching this type may ask for, with `*` for a variable, and its envelope.
    pub fn lists(&self) -> impl Iterator<Item = (String, Option<&str>)> {
        let own = match &self.read.form {
            ReadForm::Member { list, .. } | ReadForm::Aggregate { every: list } => Some((list, &self.read.envelope)),
            ReadForm::Document { .. } | ReadForm::Embedded { .. } => None,
        };
        let extra = self.read.extra.values().filter_map(|extra| Some((extra.list.as_ref()?, &extra.envelope)));
        let starred = |list: &Template| list.fill(|_| Ok::<_, ()>("*".to_owned())).unwrap_or_default();
        own.into_iter()
            .chain(extra)
            .chain(self.adoption().lists())
            .map(move |(list, envelope)| (starred(list), envelope.as_deref()))
    }

    /// Whether a `ref` with these targets can mean an object of this type.
    pub fn is_one_of(&self, targets: &[String]) -> bool {
        targets.iter().any(|target| self.reference_names.contains(target))
    }

    /// Whether the service can list objects of this type.
    pub fn is_listable(&self) -> bool {
        matches!(self.read.form, ReadForm::Member { .. } | ReadForm::Embedded { .. })
    }

    /// Whether the resource manages a whole list, such as a group's members.
    pub fn is_aggregate(&self) -> bool {
        matches!(self.read.form, ReadForm::Aggregate { .. })
    }

    /// Whether everything else in the service lives inside objects of this type: PingOne's environments.
    pub fn is_container(&self) -> bool {
        self.service.info().has_containers && self.parent.is_none() && self.is_listable()
    }

    /// Whether the attribute holds the ID of such a container.
    pub fn names_container(&self, attribute: &str) -> bool {
        let is_container = |target: &String| super::find(target).is_some_and(Self::is_container);
        self.service.info().has_containers && self.targets_of(attribute).iter().any(is_container)
    }

    /// The locating attribute that holds the ID of the object's container, or its own if it is one.
    pub fn container_attribute(&self) -> Option<&str> {
        let own = self.is_container().then_some(&self.identity.attribute);
        self.locating.iter().find(|name| self.names_container(name)).or(own).map(String::as_str)
    }

    /// Whether a list of its objects leaves out something that the current provider stores.
    pub fn has_own_reads(&self) -> bool {
        let current = self.attributes.iter().filter(|(_, attribute)| !attribute.legacy);
        let mut sources = current.flat_map(|(_, attribute)| attribute.from.iter());
        self.read.list_is_partial || sources.any(|source| matches!(source.start, Start::Extra(_)))
    }

    /// The types that the attribute refers to.
    pub fn targets_of(&self, attribute: &str) -> &[String] {
        self.attributes.get(attribute).map_or(&[], |attribute| &attribute.refers_to)
    }

    /// Whether the state gives it an `id`.
    pub fn has_id(&self) -> bool {
        !self.identity.state_id.0.is_empty()
    }

    /// Whether an object has an ID of its own, rather than being a setting of its parent or of the tenant.
    pub fn has_own_id(&self) -> bool {
        self.locating.contains(&self.identity.attribute)
    }

    /// The name by which people know an object with these attributes.
    pub fn label(&self, attributes: &Value) -> Option<String> {
        let text_at = |path: &Path| path.get(attributes).as_deref().and_then(scalar_text).map(str::to_owned);
        self.labels.iter().filter_map(text_at).find(|text| !text.is_empty())
    }

    /// How many top-level attributes are compared or serve to find the object, and how many there are.
    pub fn compared_count(&self) -> (usize, usize) {
        let compared = self.attributes.iter().filter(|(_, attribute)| attribute.unread.is_none());
        (compared.count(), self.attributes.iter().count())
    }
}

impl fmt::Debug for ResourceType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
