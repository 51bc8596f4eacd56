//! Thousands of repairs in one command, each with its edit of the code.
//!
//! Every group is a resource block of its own with literal values, so that there is code to edit. After each run the
//! state and the code are checked, so that a command which gives up early cannot pass as a fast one.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::Outcome;
use crate::inputs::{self, PROVIDER, STATE, id};

const CODE: &str = "main.tf";
const REPAIR_FILE: &str = "repairs.json";
const DESCRIPTION: &str = "A team";
const EDITED: &str = "Edited in the console";
/// The prefixes of a group's ID before and after it was deleted and created again.
const OLD_ID: &str = "00g";
const NEW_ID: &str = "00gN";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repair {
    Accept,
    Import,
    Rebind,
    Move,
}

/// One kind of repair, for this many groups.
#[derive(Clone, Copy)]
pub struct Bulk {
    pub repair: Repair,
    pub count: usize,
}

impl Repair {
    pub const ALL: [(Self, &str); 4] =
        [(Self::Accept, "accepts"), (Self::Import, "imports"), (Self::Rebind, "rebinds"), (Self::Move, "moves")];

    pub fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Accept => &["accept", "okta_group.*", "--write"],
            // Every stored ID is gone, which looks like the wrong tenant.
            Self::Rebind => &["rebind", "okta_group.*", "--confirm-tenant", "--write"],
            Self::Import | Self::Move => &["apply", REPAIR_FILE, "--with-code", "--write"],
        }
    }
}

impl Bulk {
    /// What the tenant holds.
    pub fn lists(self) -> HashMap<String, Vec<Value>> {
        let id_prefix = if self.repair == Repair::Rebind { NEW_ID } else { OLD_ID };
        let description = if self.repair == Repair::Accept { EDITED } else { DESCRIPTION };
        let count = self.count + usize::from(self.repair == Repair::Import);
        let groups = (0..count).map(|number| inputs::live_group(&id(id_prefix, number), number, description));
        [("groups".to_owned(), groups.collect())].into()
    }

    /// Writes the project afresh.
    pub fn write(self, folder: &Path) -> Outcome<()> {
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        fs::create_dir_all(folder)?;
        // Imports join a project that has one other group.
        let stored = if self.repair == Repair::Import { self.count..self.count + 1 } else { 0..self.count };
        let resource = |number| {
            let instance = json!({"schema_version": 0, "attributes": attributes(number), "sensitive_attributes": []});
            json!({"mode": "managed", "type": "okta_group", "name": name(number), "provider": PROVIDER, "instances": [instance]})
        };
        inputs::write_synced(&folder.join(STATE), &inputs::state_text(stored.clone().map(resource).collect()))?;
        let mut code: String = stored.clone().map(block).collect();
        // The rest of the code refers to each group once: a rebind has an ID to look for, and a move a name to change.
        let mention = |number| match self.repair {
            Repair::Rebind => format!("    \"{}\",\n", id(OLD_ID, number)),
            _ => format!("    okta_group.{}.id,\n", name(number)),
        };
        code += &format!("locals {{\n  group_ids = [\n{}  ]\n}}\n", stored.map(mention).collect::<String>());
        inputs::write_synced(&folder.join(CODE), &code)?;
        let repairs: Vec<Value> = (0..self.count).filter_map(|number| self.recorded(number)).collect();
        let file = json!({"format_version": 1, "lineage": inputs::LINEAGE, "repairs": repairs});
        inputs::write_synced(&folder.join(REPAIR_FILE), &format!("{file:#}\n"))
    }

    /// One entry of the repair file, as `--out` would save it.
    fn recorded(self, number: usize) -> Option<Value> {
        let address = format!("okta_group.{}", name(number));
        let step = match self.repair {
            Repair::Accept | Repair::Rebind => return None,
            Repair::Move => {
                json!({"move": {"from": address, "to": format!("okta_group.moved_{number:05}"), "id": id(OLD_ID, number)}})
            }
            Repair::Import => json!({"import": {
                "address": address, "schema_version": 0, "attributes": attributes(number),
                "provider": {"reference": PROVIDER, "package": "okta", "module": null, "alias": null},
                "configured": ["description", "name"], "secret_paths": [], "references": [],
            }}),
        };
        Some(json!({"summary": format!("repair {address}"), "notes": [], "steps": [step]}))
    }

    /// Fails unless every group was repaired, in one write.
    pub fn check(self, folder: &Path) -> Outcome<()> {
        let (state, code) = (fs::read_to_string(folder.join(STATE))?, fs::read_to_string(folder.join(CODE))?);
        let expected: &[(&str, &str, usize)] = match self.repair {
            Repair::Accept => &[(&state, EDITED, self.count), (&code, EDITED, self.count)],
            Repair::Rebind => &[(&state, NEW_ID, self.count)],
            Repair::Import => {
                &[(&state, "\"team_", self.count + 1), (&code, "resource \"okta_group\"", self.count + 1)]
            }
            Repair::Move => &[
                (&state, "\"moved_", self.count),
                (&code, "\"okta_group\" \"moved_", self.count),
                (&code, "[\n    okta_group.moved_", 1),
                (&code, ".id,\n    okta_group.moved_", self.count - 1),
            ],
        };
        for (text, needle, count) in expected.iter().chain([&(&*state, "\"serial\": 2,", 1)]) {
            let found = text.matches(needle).count();
            if found != *count {
                return Err(format!("the repair left {found} of `{needle}`, where there should be {count}").into());
            }
        }
        Ok(())
    }
}

fn name(number: usize) -> String {
    format!("team_{number:05}")
}

fn attributes(number: usize) -> Value {
    inputs::stored_group(&id(OLD_ID, number), number, DESCRIPTION)
}

fn block(number: usize) -> String {
    let name = name(number);
    format!(
        "resource \"okta_group\" \"{name}\" {{\n  name        = \"Team {number}\"\n  description = \"{DESCRIPTION}\"\n}}\n\n"
    )
}
