//! A project whose groups come from a YAML file, through typed variables and a module call for each department.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::Outcome;
use crate::inputs::{self, PROVIDER, STATE, id};

const PER_DEPARTMENT: usize = 10;

const ROOT: &str = r#"
module "department" {
  source   = "./department"
  for_each = yamldecode(file("${path.module}/teams.yaml"))
  teams    = { for team in each.value : "n${team.number}" => team }
}

output "ids" {
  value = merge([for department in module.department : department.ids]...)
}

resource "okta_group" "never_applied" {
  name = "Never applied"
}
"#;

const DEPARTMENT: &str = r#"
variable "teams" {
  type = map(object({ number = number, description = optional(string), profile = optional(map(string), {}) }))
}

resource "okta_group" "this" {
  for_each                  = var.teams
  name                      = format("Team %d", each.value.number)
  description               = coalesce(each.value.description, "A team")
  custom_profile_attributes = jsonencode(each.value.profile)
}

output "ids" {
  value = { for key, group in okta_group.this : key => group.id }
}
"#;

/// Writes the state alone, and gives what the tenant holds.
pub fn write_state(folder: &Path, count: usize) -> Outcome<HashMap<String, Vec<Value>>> {
    let instance = |number: usize| {
        let attributes = inputs::stored_group(&id("00g", number), number, "A team");
        json!({"index_key": format!("n{number}"), "schema_version": 0, "attributes": attributes})
    };
    let resource = |department: usize| {
        let instances: Value = (0..PER_DEPARTMENT).map(|at| instance(department * PER_DEPARTMENT + at)).collect();
        let module = format!("module.department[\"d{department}\"]");
        json!({"module": module, "mode": "managed", "type": "okta_group", "name": "this", "provider": PROVIDER, "instances": instances})
    };
    fs::create_dir_all(folder)?;
    inputs::write_synced(
        &folder.join(STATE),
        &inputs::state_text((0..count / PER_DEPARTMENT).map(resource).collect()),
    )?;
    let groups = (0..count).map(|number| inputs::live_group(&id("00g", number), number, "A team"));
    Ok([("groups".to_owned(), groups.collect())].into())
}

pub fn write_code(folder: &Path, count: usize) -> Outcome<()> {
    let mut teams = String::new();
    for number in 0..count {
        if number % PER_DEPARTMENT == 0 {
            writeln!(teams, "d{}:", number / PER_DEPARTMENT)?;
        }
        writeln!(teams, "  - number: {number}")?;
        if number % 2 == 0 {
            writeln!(teams, "    description: A team")?;
        }
    }
    fs::create_dir_all(folder.join("department"))?;
    inputs::write_synced(&folder.join("teams.yaml"), &teams)?;
    inputs::write_synced(&folder.join("department/main.tf"), DEPARTMENT)?;
    inputs::write_synced(&folder.join("main.tf"), ROOT)
}

/// An evaluation that gave up would report unknown blocks, and one that was skipped would report nothing.
pub fn check_report(json: &str) -> Outcome<()> {
    let report: Value = serde_json::from_str(json)?;
    match report["code"].as_array().map(Vec::as_slice) {
        Some([only]) if only["address"] == "okta_group.never_applied" => Ok(()),
        _ => Err("the code was not evaluated as expected".into()),
    }
}
