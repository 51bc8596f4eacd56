//! The page that says what is compared for each type: `docs/types.md`.

use crate::catalog::{self, Absent, Attribute, ResourceType, Unread};
use crate::state::Dialect;
use crate::tenant::Service;

const INTRODUCTION: &str = "# Supported types

Made by `statemend types --format markdown`. The counts are of top-level attributes, those of older providers included.
A *secret* is never returned, a *config* value is known only to the provider, and an *unavailable* one has no read-only
call; these are always listed as unchecked. Those marked *if returned* are unchecked where a response leaves them out.
A *one-off action* does something when it is created, and leaves nothing in the tenant to read.
The mappings follow the providers' source and the vendors' specifications. None was run against a real tenant.
";

pub fn types_page() -> String {
    let mut page = INTRODUCTION.to_owned();
    for service in Service::ALL {
        let types = catalog::types(service, Dialect::Terraform);
        page += &format!("\n## {service}: {} types\n\n", types.len());
        page += "| type | compared | import ID | found again by | not compared |\n| --- | --- | --- | --- | --- |\n";
        page.extend(types.map(row));
        let actions: Vec<_> = catalog::one_offs(service).collect();
        if !actions.is_empty() {
            page += "\n| one-off action | what it does |\n| --- | --- |\n";
            page.extend(actions.iter().map(|action| format!("| `{}` | {} |\n", action.name, action.does)));
        }
    }
    page
}

fn row(resource_type: &ResourceType) -> String {
    let (compared, all) = resource_type.compared_count();
    let import = if resource_type.identity.importable {
        super::markdown::cell(&resource_type.import_usage())
    } else {
        String::new()
    };
    let key = |key: &Vec<crate::value::Path>| match key.is_empty() {
        true => "being the only one".to_owned(),
        false => key.iter().map(|path| format!("`{path}`")).collect::<Vec<_>>().join(" + "),
    };
    let keys: Vec<String> = resource_type.keys.iter().map(key).collect();
    let gap = |reason: &str| {
        let names = resource_type.attributes.iter().filter(|(_, attribute)| gap_of(attribute) == Some(reason));
        let names: Vec<String> = names.map(|(name, _)| format!("`{name}`")).collect();
        (!names.is_empty()).then(|| format!("*{reason}*: {}", names.join(", ")))
    };
    let gaps: Vec<String> = ["secret", "config", "unavailable", "if returned"].into_iter().filter_map(gap).collect();
    format!(
        "| `{}` | {compared} of {all} | {import} | {} | {} |\n",
        resource_type.name,
        keys.join(", or "),
        gaps.join("; ")
    )
}

fn gap_of(attribute: &Attribute) -> Option<&'static str> {
    match attribute.unread {
        Some(Unread::Secret) => Some("secret"),
        Some(Unread::Config) => Some("config"),
        Some(Unread::Unavailable) => Some("unavailable"),
        None => (attribute.absent == Absent::Unknown).then_some("if returned"),
    }
}
