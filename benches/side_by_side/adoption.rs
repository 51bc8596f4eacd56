//! A tenant built by hand, for adopting into an empty folder: users, groups, and apps that are assigned to groups.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::Outcome;
use crate::inputs::{self, STATE, id};

const ASSIGNMENTS_FOR_EACH_APP: usize = 3;

/// Of `count` objects, four tenths are users, two groups, one apps, and three their assignments.
pub fn lists(count: usize) -> HashMap<String, Vec<Value>> {
    let (users, groups, apps) = (count * 4 / 10, count * 2 / 10, count / 10);
    let user = |number| {
        let login = format!("user{number}@example.com");
        let profile = json!({"login": login, "email": login, "firstName": "Ann", "lastName": "Doe"});
        json!({"id": id("00u", number), "status": "ACTIVE", "profile": profile})
    };
    let app = |number| {
        json!({"id": id("0oa", number), "name": "bookmark", "label": format!("App {number}"), "status": "ACTIVE",
            "signOnMode": "BOOKMARK", "settings": {"app": {"url": "https://example.com"}}})
    };
    let mut lists = HashMap::from([
        ("users".to_owned(), (0..users).map(user).collect()),
        (
            "groups".to_owned(),
            (0..groups).map(|number| inputs::live_group(&id("00g", number), number, "A team")).collect(),
        ),
        ("apps".to_owned(), (0..apps).map(app).collect()),
    ]);
    for app in 0..apps {
        let assignment = |at| json!({"id": id("00g", (app * ASSIGNMENTS_FOR_EACH_APP + at) % groups), "priority": at});
        lists
            .insert(format!("apps/{}/groups", id("0oa", app)), (0..ASSIGNMENTS_FOR_EACH_APP).map(assignment).collect());
    }
    lists
}

pub fn empty(folder: &Path) -> Outcome<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(fs::create_dir_all(folder)?)
}

/// So that a command which gives up early cannot pass as a fast one.
pub fn check(folder: &Path, count: usize) -> Outcome<()> {
    let state: Value = serde_json::from_slice(&fs::read(folder.join(STATE))?)?;
    let mut code = String::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "tf") {
            code += &fs::read_to_string(path)?;
        }
    }
    let found = (state["resources"].as_array().map_or(0, Vec::len), code.matches("resource \"").count());
    if found != (count, count) || code.contains("\"00g") {
        return Err(format!("of {count} objects, the state and the code have {found:?}, or the code has an ID").into());
    }
    Ok(())
}
