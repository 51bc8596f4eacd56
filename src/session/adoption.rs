//! The guided import: what goes with the objects picked, in what order, and under which addresses.

use std::collections::HashSet;

use heck::ToSnakeCase;

use super::{Request, Session, SessionError, Unsearched};
use crate::catalog::{self, Attribute, Locator, ResourceType};
use crate::inspect::{Finding, Inspector, Mention, Search, Status, mask_for, mentions};
use crate::live::Urgency;
use crate::repair::{self, Operation};
use crate::state::terraform::TerraformAddress;
use crate::state::{Dialect, State};
use crate::tenant::{Answers, Halt, gather};
use crate::value::Value;

/// A name is cut here, so that an address still fits on a line.
const LONGEST_NAME: usize = 48;
/// How many blocks deep a reference counts when ordering imports.
const DEEPEST_REFERENCE: usize = 4;

/// Hands out addresses that neither the state nor an earlier call has.
pub struct Addresses<'s> {
    state: &'s State,
    taken: HashSet<String>,
}

impl<'s> Addresses<'s> {
    pub fn new(state: &'s State, also_taken: impl IntoIterator<Item = String>) -> Self {
        let whole = |address: &str| {
            address.parse().map_or_else(|_| address.to_owned(), |it: TerraformAddress| it.resource().to_string())
        };
        Self { state, taken: state.objects().iter().map(|object| whole(&object.address)).chain(also_taken).collect() }
    }

    pub fn suggest(&mut self, finding: &Finding) -> String {
        let texts = [&finding.label, &finding.import_id, &finding.id].into_iter().flatten();
        let name =
            texts.map(|text| identifier(text)).find(|name| !name.is_empty()).unwrap_or_else(|| "this".to_owned());
        let prefix = match self.state.stack().map(|stack| stack.names()) {
            Some((stack, project)) => {
                format!(
                    "urn:pulumi:{}::{}::{}::",
                    stack.unwrap_or("STACK"),
                    project.unwrap_or("PROJECT"),
                    finding.type_name
                )
            }
            None => format!("{}.", finding.type_name),
        };
        let (mut address, mut number) = (format!("{prefix}{name}"), 1);
        while !self.taken.insert(address.clone()) {
            number += 1;
            address = format!("{prefix}{name}_{number}");
        }
        address
    }

    /// The address as the tool spells it, or why an object of this type cannot have it.
    pub fn check(state: &State, typed: &str, type_name: &str) -> Result<String, String> {
        let address = state.spell(typed).map_err(|error| error.to_string())?;
        if state.type_at(&address).map_err(|error| error.to_string())? != type_name {
            Err(format!("the address must name the type {type_name}"))
        } else if state.get(&address).is_some() {
            Err("the state already has this address".to_owned())
        } else {
            Ok(address.to_string())
        }
    }
}

fn identifier(text: &str) -> String {
    let words = text.replace(|character: char| !character.is_ascii_alphanumeric(), " ");
    // An ID's capitals do not start words.
    let mut name =
        if text.contains(|it: char| it.is_ascii_digit()) { words.to_ascii_lowercase() } else { words }.to_snake_case();
    name.truncate(LONGEST_NAME);
    let lead = if name.starts_with(|first: char| first.is_ascii_digit()) { "_" } else { "" };
    format!("{lead}{}", name.trim_end_matches('_'))
}

/// An unmanaged object under the type's name in another kind of state, if that has the type.
pub fn in_dialect(finding: &Finding, dialect: Dialect) -> Option<Finding> {
    let own = catalog::find(&finding.type_name)?;
    let other =
        catalog::types(own.service, dialect).iter().find(|other| other.provider_name() == own.provider_name())?;
    Some(Finding { dialect, type_name: other.name.clone(), ..finding.clone() })
}

/// The types in an order in which each follows those that it refers to, so that its code can name them.
pub fn import_order<'t>(type_names: impl IntoIterator<Item = &'t str>) -> Vec<&'static str> {
    fn refers_to(attribute: &Attribute, other: &ResourceType, depth: usize) -> bool {
        let fields = attribute.fields().filter(|_| attribute.element().is_none());
        let mut below =
            fields.into_iter().flat_map(|fields| fields.iter().map(|(_, it)| it)).chain(attribute.element());
        other.is_one_of(&attribute.refers_to) || depth > 0 && below.any(|inner| refers_to(inner, other, depth - 1))
    }
    let names: std::collections::BTreeSet<&str> = type_names.into_iter().collect();
    let mut waiting: Vec<&'static ResourceType> = names.into_iter().filter_map(catalog::find).collect();
    // Where types refer to each other, the outermost goes first.
    waiting.sort_by_key(|found| found.locating.len());
    let mut order = Vec::new();
    while !waiting.is_empty() {
        let needs = |one: &ResourceType, other: &ResourceType| {
            one.name != other.name && one.attributes.iter().any(|(_, it)| refers_to(it, other, DEEPEST_REFERENCE))
        };
        let free = waiting.iter().position(|one| !waiting.iter().any(|other| needs(one, other)));
        order.push(waiting.remove(free.unwrap_or(0)).name.as_str());
    }
    order
}

impl Session {
    /// Reads side by side what these operations will need, since staging takes them one after another.
    pub async fn read_ahead(&self, request: &Request) {
        let reading: Vec<&Operation> = request.operations.iter().filter(|it| it.reads_tenant()).collect();
        if reading.len() > 1 && request.project < self.projects.len() {
            let plan = |operation: &&Operation, answers: &Answers| {
                repair::plan(&self.inspector(answers), request.project, operation)
            };
            self.live.resolve(reading, Urgency::First, plan, |_, _| {}).await;
        }
    }

    /// The unmanaged objects directly below these.
    pub async fn children_of(&self, parents: &[Finding]) -> (Vec<Finding>, Vec<Unsearched>) {
        let under = |parent: &Finding| -> Option<Vec<Search>> {
            let (resource_type, locator) = self.place_of(parent)?;
            Some(self.inventory().searches_under(parent.tenant.as_ref()?, parent.dialect, resource_type, &locator))
        };
        let mut children = Vec::new();
        let searches = parents.iter().filter_map(under).flatten().collect();
        let unsearched = self.search(searches, Urgency::First, |found| children.extend(found)).await;
        (children, unsearched)
    }

    /// How many lists a search below every managed parent reads.
    pub fn child_search_count(&self) -> usize {
        let Some(dialect) = self.states().first().map(|state| state.dialect()) else { return 0 };
        let tenants = self.inventory().tenants();
        tenants
            .iter()
            .flat_map(|tenant| self.inventory().searches(tenant, dialect))
            .filter(|it| !it.is_top_level())
            .count()
    }

    /// The unmanaged objects that these refer to, their parents included.
    pub async fn referred_by(&self, objects: &[Finding]) -> Result<Vec<Finding>, SessionError> {
        let of_one = |inspector: Inspector, finding: &Finding| {
            let Some((reader, object)) = self.object_for(inspector, finding)? else { return Ok(Vec::new()) };
            let all = mentions(reader.resource_type, &reader.project_new(&object, &Value::Null)?);
            let loose = all.iter().filter(|it| inspector.inventory.target(reader.tenant, it.targets, &it.id).is_none());
            gather(loose.map(|mention| referred(inspector, finding, &object.locator, mention)))
        };
        let found = self.ask(|inspector| gather(objects.iter().map(|finding| of_one(inspector, finding)))).await?;
        Ok(found.into_iter().flatten().flatten().collect())
    }
}

/// The live object that an unmanaged one, which is at `place`, refers to.
pub(super) fn referred(
    inspector: Inspector,
    from: &Finding,
    place: &Locator,
    mention: &Mention,
) -> Result<Option<Finding>, Halt> {
    let Some(tenant) = from.tenant.as_ref().filter(|it| catalog::looks_like_id(it.service, &mention.id)) else {
        return Ok(None);
    };
    let types = catalog::types(tenant.service, from.dialect).iter();
    for resource_type in types.filter(|found| found.discover && found.is_one_of(mention.targets) && found.has_own_id())
    {
        let attributes = place.clone().with(&resource_type.identity.attribute, &mention.id).to_attributes();
        let Ok(locator) = resource_type.locate(&attributes) else { continue };
        let reader = inspector.reader(resource_type, tenant);
        let Some(object) = reader.object(&locator)?.filter(|object| reader.is_of_type(&object.body)) else { continue };
        let names = reader.project_names(&object)?;
        let mask = mask_for(inspector.secrets, &resource_type.name, None, &[&names, &object.body]);
        return Ok(Some(Finding {
            tenant: Some(tenant.clone()),
            id: resource_type.state_id(&locator),
            import_id: resource_type.import_id(&locator),
            label: resource_type.label(&names).map(|label| mask.scrub(&label)),
            builtin: reader.is_builtin(&object.body),
            ..Finding::new(from.dialect, &resource_type.name, Status::Unmanaged)
        }));
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggestions_are_valid_and_unique() {
        let state = State::parse(
            r#"{"version": 4, "serial": 1, "lineage": "l", "outputs": {}, "resources": [{"mode": "managed",
            "type": "okta_group", "name": "ops", "provider": "provider[\"registry.terraform.io/okta/okta\"]",
            "instances": [{"index_key": "a", "schema_version": 0, "attributes": {"id": "1"}}]}]}"#
                .to_owned(),
        )
        .unwrap();
        let mut addresses = Addresses::new(&state, []);
        let suggested = ["Ops", "OPS!", "2024 Interns", "営業", "${x}\n", "AppOwners"].map(|label| {
            let finding = Finding::new(Dialect::Terraform, "okta_group", Status::Unmanaged);
            let address =
                addresses.suggest(&Finding { label: Some(label.into()), id: Some("00gAb1".into()), ..finding });
            Addresses::check(&state, &address, "okta_group").unwrap().replace("okta_group.", "")
        });
        assert_eq!(suggested, ["ops_2", "ops_3", "_2024_interns", "_00gab1", "x", "app_owners"]);
        assert!(Addresses::check(&state, "okta_user.ops", "okta_group").unwrap_err().contains("okta_group"));
        assert!(Addresses::check(&state, "okta_group.ops[\"a\"]", "okta_group").unwrap_err().contains("already"));
    }

    #[test]
    fn what_is_referred_to_is_imported_first() {
        let order = import_order(["okta_auth_server_scope", "okta_group_rule", "okta_group", "okta_auth_server"]);
        let at = |name| order.iter().position(|other| *other == name).unwrap();
        assert!(at("okta_group") < at("okta_group_rule") && at("okta_auth_server") < at("okta_auth_server_scope"));
    }
}
