//! Renames every reference to a stored attribute in a type. Paths into responses are unchanged.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::{OKTA, names};
use crate::catalog::resource_type::ReadForm;
use crate::catalog::source::{Condition, Source};
use crate::catalog::template::{Part, Template};
use crate::catalog::{Attribute, Attributes, Kind, ResourceType};
use crate::tenant::Service;
use crate::value::{Path, Pattern, Segment, Step, Value, is_sealed};

const ID_PROPERTY: &str = "idProperty";

pub struct Renamer {
    service: Service,
    /// Each shape is renamed once, because it may hold itself.
    shapes: HashMap<String, Arc<OnceLock<Attributes>>>,
}

impl Renamer {
    pub fn new(service: Service) -> Self {
        Self { service, shapes: HashMap::new() }
    }

    pub fn resource_type(&mut self, original: &ResourceType) -> ResourceType {
        let top = &original.attributes;
        let name = |name: &mut String| *name = pulumi_name(name, top);
        let mut renamed = original.clone();
        (renamed.name, renamed.formerly) = names::tokens(original);
        renamed.reference_names.push(renamed.name.clone());
        renamed.attributes = self.attributes(top, top);
        let ResourceType { parent, shared_unless, locating, self_locating, identity, read, .. } = &mut renamed;
        parent.iter_mut().chain(shared_unless).chain(locating).chain(self_locating).for_each(name);
        name(&mut identity.attribute);
        read.variables = read.variables.drain(..).map(|(variable, via)| (pulumi_name(&variable, top), via)).collect();
        let in_form: Vec<&mut Template> = match &mut read.form {
            ReadForm::Member { list, get } => [list].into_iter().chain(get).collect(),
            ReadForm::Document { get: one }
            | ReadForm::Embedded { document: one, .. }
            | ReadForm::Aggregate { every: one } => {
                vec![one]
            }
        };
        let in_extras = read.extra.values_mut().flat_map(|extra| extra.get.iter_mut().chain(&mut extra.list));
        let templates = in_form.into_iter().chain(in_extras).chain(&mut identity.import_ids);
        for part in templates.chain([&mut identity.state_id]).flat_map(|template| &mut template.0) {
            if let Part::Hole(hole) = part {
                name(hole);
            }
        }
        for path in renamed.keys.iter_mut().flatten().chain(&mut renamed.labels).chain(&mut renamed.identity.twins) {
            *path = renamed_path(path, top);
        }
        for danger in &mut renamed.dangers {
            let rename = |(source, allowed): (Source, _)| {
                (Source { path: renamed_pattern(&source.path, top), ..source }, allowed)
            };
            danger.when = Condition(danger.when.0.drain(..).map(rename).collect());
        }
        if OKTA.id_property.contains(&original.name) {
            repeat_id(&mut renamed);
        }
        renamed
    }

    fn attributes(&mut self, original: &Attributes, top: &Attributes) -> Attributes {
        let mut renamed = Attributes::default();
        for (name, attribute) in original.iter() {
            let mut attribute = self.attribute(attribute, top);
            attribute.formerly.iter_mut().for_each(|name| *name = pulumi_name(name, original));
            if self.service == Service::Okta
                && let Some(newer_name) = names::since_okta_7(&attribute)
            {
                // `legacy` keeps it out of an import, unless the release is known to have it.
                renamed.0.insert(newer_name, Attribute { legacy: true, ..attribute.clone() });
            }
            renamed.0.insert(pulumi_name(name, original), attribute);
        }
        renamed
    }

    fn attribute(&mut self, original: &Attribute, top: &Attributes) -> Attribute {
        let mut renamed = Attribute {
            kind: if original.kind == Kind::Single { Kind::Object } else { original.kind },
            attributes: original.attributes.as_ref().map(|fields| self.attributes(fields, top)),
            linked_shape: self.shape(original, top),
            element: original.element().map(|element| Box::new(self.attribute(element, top))),
            alternative: original.alternative.as_ref().map(|other| Box::new(self.attribute(other, top))),
            default: original.default.as_ref().map(|default| output_of(original, default)),
            ..original.clone()
        };
        // An import cannot put a secret into a stack, so it takes the form that holds none.
        if original.is_secret() {
            renamed.import.choose = Default::default();
        }
        for name in renamed.skip_if.iter_mut().chain(&mut renamed.only_if).chain(&mut renamed.full_if) {
            *name = pulumi_name(name, top);
        }
        if let Some(fields) = original.element().and_then(Attribute::fields) {
            renamed.key.0.iter_mut().for_each(|path| *path = renamed_path(path, fields));
        }
        renamed
    }

    fn shape(&mut self, original: &Attribute, top: &Attributes) -> Arc<OnceLock<Attributes>> {
        let Some((name, fields)) = original.shape.as_ref().zip(original.linked_shape.get()) else {
            return Arc::default();
        };
        if let Some(begun) = self.shapes.get(name) {
            return Arc::clone(begun);
        }
        let shape = Arc::clone(self.shapes.entry(name.clone()).or_default());
        shape.get_or_init(|| self.attributes(fields, top));
        shape
    }
}

/// Pulumi reserves `id`, so a type whose ID can be configured also has it as `idProperty`.
fn repeat_id(renamed: &mut ResourceType) {
    let id = renamed.attributes.get("id").cloned();
    let id = id.unwrap_or_else(|| Attribute { name: "id".to_owned(), computed: true, ..Attribute::default() });
    let own = Attribute { formerly: vec![ID_PROPERTY.to_owned()], computed: true, required: false, ..id.clone() };
    renamed.attributes.0.extend([("id".to_owned(), own), (ID_PROPERTY.to_owned(), id)]);
    renamed.identity.twins.push(Path::name(ID_PROPERTY));
}

/// A name that is no attribute, such as a path variable, stays as it is.
fn pulumi_name(name: &str, siblings: &Attributes) -> String {
    if siblings.get(name).is_some() { names::property(name, siblings) } else { name.to_owned() }
}

fn renamed_pattern(pattern: &Pattern, top: &Attributes) -> Pattern {
    let (mut fields, mut at) = (Some(top), None::<&Attribute>);
    let mut rename = |segment: &Segment| {
        let renamed = match (segment, fields) {
            (Segment::Exact(Step::Name(name)), Some(siblings)) => {
                at = siblings.get(name);
                Segment::Exact(Step::Name(pulumi_name(name, siblings)))
            }
            // The position in a list of one, which Pulumi stores as its element.
            (_, Some(_)) => return None,
            (other, None) => {
                at = at.and_then(Attribute::element);
                other.clone()
            }
        };
        fields = at.and_then(Attribute::fields);
        Some(renamed)
    };
    pattern.segments().iter().filter_map(&mut rename).collect()
}

fn renamed_path(path: &Path, top: &Attributes) -> Path {
    let exact = |segment: &Segment| if let Segment::Exact(step) = segment { Some(step.clone()) } else { None };
    renamed_pattern(&path.into(), top).segments().iter().filter_map(exact).collect()
}

/// Terraform's stored attributes as Pulumi would store them. `attributes` are those of Terraform's type.
pub fn outputs_of(attributes: &Attributes, stored: &Value) -> Value {
    let Value::Object(members) = stored else { return stored.clone() };
    let output = |(name, value): (&String, &Value)| match attributes.get(name) {
        Some(attribute) => (pulumi_name(name, attributes), output_of(attribute.suiting(value), value)),
        None => (name.clone(), value.clone()),
    };
    members.iter().map(output).collect()
}

/// Converts outputs for the catalog's named functions, which expect Terraform's names and shapes below the top level.
pub fn for_functions(renamed: &ResourceType, outputs: &Value) -> Value {
    let original = crate::catalog::find(renamed.provider_name());
    let restore = |(name, value): (&String, &Value)| {
        let attribute = renamed.attributes.get(name).and_then(|own| original?.attributes.get(&own.name));
        (name.clone(), attribute.map_or_else(|| value.clone(), |attribute| restored(attribute, value)))
    };
    outputs.as_object().into_iter().flatten().map(restore).collect()
}

fn restored(attribute: &Attribute, value: &Value) -> Value {
    let attribute = attribute.suiting(value);
    match (value, attribute.fields(), attribute.element()) {
        _ if is_sealed(value) => value.clone(),
        (Value::Null, ..) if attribute.kind == Kind::Single => Value::Array(Vec::new()),
        (Value::Object(members), Some(fields), _) => {
            let field = |(name, field): (&String, &Attribute)| {
                let output =
                    members.get(&pulumi_name(name, fields)).or_else(|| members.get(&names::since_okta_7(field)?))?;
                Some((name.clone(), restored(field, output)))
            };
            let object: Value = fields.iter().filter_map(field).collect();
            if attribute.kind == Kind::Single { vec![object].into() } else { object }
        }
        (Value::Array(items), _, Some(element)) => items.iter().map(|item| restored(element, item)).collect(),
        (Value::Object(map), _, Some(element)) => {
            map.iter().map(|(key, item)| (key, restored(element, item))).collect()
        }
        _ => value.clone(),
    }
}

fn output_of(attribute: &Attribute, value: &Value) -> Value {
    match (value, attribute.fields(), attribute.element()) {
        // `[null]` is a block with nothing in it.
        (Value::Array(items), Some(_), _) if items.first() == Some(&Value::Null) => serde_json::json!({}),
        (Value::Array(items), Some(fields), _) => items.first().map_or(Value::Null, |only| outputs_of(fields, only)),
        (_, Some(fields), _) => outputs_of(fields, value),
        (Value::Array(items), _, Some(element)) => items.iter().map(|item| output_of(element, item)).collect(),
        (Value::Object(map), _, Some(element)) => {
            map.iter().map(|(key, item)| (key, output_of(element, item))).collect()
        }
        _ => value.clone(),
    }
}
