//! Generated states, each with the tenant that it describes.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use crate::Outcome;

pub const STATE: &str = "terraform.tfstate";
pub const MIRROR_SETTINGS: &str = "mirror.tfrc";
pub const LINEAGE: &str = "5d6f1c0e-0000-4000-8000-000000000000";
pub const PROVIDER: &str = "provider[\"registry.terraform.io/okta/okta\"]";
const PINGFEDERATE_PROVIDER: &str = "provider[\"registry.terraform.io/pingidentity/pingfederate\"]";
const PER_RESOURCE: usize = 100;

pub struct Case {
    state: String,
    /// Paths after the API's root, to their items.
    pub lists: HashMap<String, Vec<Value>>,
}

/// Twenty characters long, like Okta's.
pub fn id(prefix: &str, number: usize) -> String {
    format!("{prefix}{number:0width$}", width = 20 - prefix.len())
}

pub fn state_text(resources: Value) -> String {
    let state = json!({
        "version": 4, "terraform_version": "1.11.4", "serial": 1, "lineage": LINEAGE,
        "outputs": {}, "resources": resources, "check_results": null,
    });
    format!("{state:#}\n")
}

pub fn stored_group(id: &str, number: usize, description: &str) -> Value {
    let name = format!("Team {number}");
    json!({"custom_profile_attributes": "{}", "description": description, "id": id, "name": name, "skip_users": false})
}

pub fn live_group(id: &str, number: usize, description: &str) -> Value {
    json!({"id": id, "type": "OKTA_GROUP", "profile": {"name": format!("Team {number}"), "description": description}})
}

/// Syncs the file, so that a timed command does not pay for this write.
pub fn write_synced(path: &Path, text: &str) -> Outcome<()> {
    let mut file = fs::File::create(path)?;
    file.write_all(text.as_bytes())?;
    Ok(file.sync_all()?)
}

pub fn user_address(number: usize) -> String {
    format!("okta_user.team_{:04}[\"n{number:06}\"]", number / PER_RESOURCE)
}

impl Case {
    fn new(type_name: &str, attributes: Vec<Value>, path: String, items: Vec<Value>) -> Self {
        Self { state: state_text(Self::resources(type_name, attributes).into()), lists: [(path, items)].into() }
    }

    fn resources(type_name: &str, attributes: Vec<Value>) -> Vec<Value> {
        let instance = |(number, attributes): (usize, Value)| json!({"index_key": format!("n{number:06}"), "schema_version": 0, "attributes": attributes, "sensitive_attributes": [], "private": "bnVsbA=="});
        let instances: Vec<Value> = attributes.into_iter().enumerate().map(instance).collect();
        let resource = |(number, instances): (usize, &[Value])| {
            let provider = if type_name.starts_with("okta_") { PROVIDER } else { PINGFEDERATE_PROVIDER };
            json!({"mode": "managed", "type": type_name, "name": format!("team_{number:04}"), "provider": provider, "instances": instances})
        };
        instances.chunks(PER_RESOURCE).enumerate().map(resource).collect()
    }

    /// Each app has two groups. The profile of one assignment near the end has changed, and the log has that event
    /// below a few about other apps.
    pub fn apps(count: usize) -> Self {
        let changed = count * 9 / 10;
        let (mut apps, mut assignments, mut lists) = (Vec::new(), Vec::new(), HashMap::<_, Vec<Value>>::new());
        for number in 0..count {
            let (app, label) = (id("0oa", number), format!("App {number}"));
            apps.push(json!({"id": app, "label": label, "status": "ACTIVE", "url": "https://example.com"}));
            lists.entry("apps".to_owned()).or_default().push(json!({
                "id": app, "name": "bookmark", "label": label, "status": "ACTIVE", "signOnMode": "BOOKMARK",
                "settings": {"app": {"url": "https://example.com"}},
            }));
            for priority in 0..2 {
                let (group, role) =
                    (id("00g", priority), if (number, priority) == (changed, 0) { "admin" } else { "user" });
                assignments.push(json!({"id": group, "app_id": app, "group_id": group, "priority": priority, "profile": r#"{"role":"user"}"#}));
                let live = json!({"id": group, "priority": priority, "profile": {"role": role}});
                lists.entry(format!("apps/{app}/groups")).or_default().push(live);
            }
        }
        let event = |app| {
            json!({"published": jiff::Timestamp::now(), "eventType": "group.application_assignment.update",
                "target": [{"id": id("0oa", app)}, {"id": id("00g", 0)}]})
        };
        lists.insert("logs".to_owned(), [1, 2, 3, changed].map(event).into());
        lists.insert("groups".to_owned(), (0..2).map(|number| live_group(&id("00g", number), number, "")).collect());
        let resources =
            [Self::resources("okta_app_bookmark", apps), Self::resources("okta_app_group_assignment", assignments)];
        Self { state: state_text(resources.concat().into()), lists }
    }

    /// About 1.5 kB each. One in a hundred has drifted.
    pub fn users(count: usize) -> Self {
        const UNSET: &str = "city cost_center country_code display_name division employee_number honorific_prefix honorific_suffix locale manager \
                             manager_id middle_name mobile_phone nick_name organization password postal_address preferred_language primary_phone \
                             profile_url realm_id recovery_answer recovery_question second_email state \
                             street_address timezone user_type zip_code";
        let user = |number: usize| {
            let (id, login) = (id("00u", number), format!("employee.{number}@example.com"));
            let mut stored = json!({
                "id": id, "login": login, "email": login, "first_name": "Employee", "last_name": format!("Number {number}"),
                "department": "Operations", "title": "Analyst", "status": "ACTIVE", "raw_status": "ACTIVE", "custom_profile_attributes": "{}",
            });
            UNSET.split_whitespace().for_each(|name| stored[name] = Value::Null);
            stored.sort_all_objects();
            let profile = json!({
                "login": login, "email": login, "firstName": "Employee", "lastName": format!("Number {number}"),
                "department": "Operations", "title": if number % 100 == 7 { "Lead" } else { "Analyst" },
            });
            (stored, json!({"id": id, "status": "ACTIVE", "profile": profile}))
        };
        let (stored, live) = (0..count).map(user).unzip();
        Self::new("okta_user", stored, "users".to_owned(), live)
    }

    pub fn groups(count: usize) -> Self {
        let group = |number: usize| {
            let id = id("00g", number);
            (stored_group(&id, number, "A team"), live_group(&id, number, "A team"))
        };
        let (stored, live) = (0..count).map(group).unzip();
        Self::new("okta_group", stored, "groups".to_owned(), live)
    }

    /// One group, listed in the opposite order, in which one member in a hundred was swapped.
    pub fn members(count: usize) -> Self {
        let group = id("00g", 1);
        let users: Value = (0..count).map(|number| id("00u", number)).collect();
        let stored = json!({"group_id": group, "id": group, "track_all_users": true, "users": users});
        let live = (0..count)
            .rev()
            .map(|number| json!({"id": id("00u", swapped(number, count)), "status": "ACTIVE"}))
            .collect();
        Self::new("okta_group_memberships", vec![stored], format!("groups/{group}/users"), live)
    }

    /// One group, with a resource for each of its members.
    pub fn memberships(count: usize) -> Self {
        let group = id("00g", 1);
        let stored =
            |number| json!({"group_id": group, "id": group, "track_all_users": false, "users": [id("00u", number)]});
        let live = (0..count).map(|number| json!({"id": id("00u", swapped(number, count)), "status": "ACTIVE"}));
        Self::new(
            "okta_group_memberships",
            (0..count).map(stored).collect(),
            format!("groups/{group}/users"),
            live.collect(),
        )
    }

    /// A PingFederate plugin's table, with one row inserted near the top.
    pub fn table(count: usize) -> Self {
        let fields = |number: usize| json!([{"name": "Username", "value": format!("user{number}")}]);
        let stored =
            (0..count).map(|number| json!({"default_row": false, "fields": fields(number), "sensitive_fields": []}));
        let stored = json!({
            "id": "staff", "validator_id": "staff", "name": "Staff",
            "configuration": {"fields": [], "sensitive_fields": [], "tables": [{"name": "Users", "rows": stored.collect::<Value>()}]},
        });
        let live =
            [0, count].into_iter().chain(1..count).map(|number| json!({"defaultRow": false, "fields": fields(number)}));
        let live = json!({
            "id": "staff", "name": "Staff",
            "configuration": {"fields": [], "tables": [{"name": "Users", "rows": live.collect::<Value>()}]},
        });
        Self::new(
            "pingfederate_password_credential_validator",
            vec![stored],
            "passwordCredentialValidators".to_owned(),
            vec![live],
        )
    }

    /// One app's groups, listed in the opposite order, with one in a hundred swapped and every priority renumbered.
    pub fn assignments(count: usize) -> Self {
        let app = id("0oa", 1);
        let blocks: Value = (0..count)
            .map(|number| json!({"id": id("00g", number), "priority": number * 2, "profile": "{}"}))
            .collect();
        let stored = json!({"app_id": app, "group": blocks, "id": app});
        let live = (0..count)
            .rev()
            .map(|number| json!({"id": id("00g", swapped(number, count)), "priority": number, "profile": {}}))
            .collect();
        Self::new("okta_app_group_assignments", vec![stored], format!("apps/{app}/groups"), live)
    }

    pub fn write(&self, folder: &Path) -> Outcome<()> {
        write_synced(&folder.join(STATE), &self.state)
    }
}

fn swapped(number: usize, count: usize) -> usize {
    if number % 100 == 7 { number + count } else { number }
}

/// A project that reads the same groups with one GET each, as Okta's provider does.
pub fn write_restapi_project(folder: &Path, tools: &Path, url: &str, count: usize) -> Outcome<()> {
    let configuration = json!({
        "terraform": {"required_providers": {"restapi": {"source": "hashicorp/restapi"}}},
        "provider": {"restapi": {"uri": url, "write_returns_object": true}},
        "resource": {"restapi_object": {"group": {
            "count": count, "path": "/api/v1/groups",
            "data": r#"${jsonencode({ id = format("00g%017d", count.index), type = "OKTA_GROUP", profile = { name = "Team ${count.index}", description = "A team" } })}"#,
        }}},
    });
    fs::create_dir_all(folder)?;
    fs::write(folder.join("main.tf.json"), configuration.to_string())?;
    let mirror = json!(tools.join("plugins"));
    Ok(fs::write(
        folder.join(MIRROR_SETTINGS),
        format!("provider_installation {{\n  filesystem_mirror {{\n    path = {mirror}\n  }}\n}}\n"),
    )?)
}
