//! Two shapes that easily turn quadratic: many resources on one group's list, and a long table with one new row.

use std::fs;
use std::path::Path;

use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use crate::measure::{Cost, median_cost};
use crate::{Bench, MAX_GROWTH, Outcome, SLOW_RUNS};

const USERS_PER_RESOURCE: usize = 10;
/// One inserted row should print a few lines, however long the table is.
const MAX_REPORT_BYTES: usize = 4_000;

/// A state, and the one answer that its tenant gives.
struct Case {
    source: &'static str,
    type_name: &'static str,
    instances: Vec<Value>,
    path: String,
    answer: Value,
}

impl Bench {
    pub fn shared_lists(&mut self) -> Outcome<()> {
        let cases = [
            ("3,000 membership resources on one group", memberships as fn(usize) -> Case, 3_000),
            ("one row inserted in a table of 20,000", table, 20_000),
        ];
        for (work, case_of, size) in cases {
            let (tenth, _) = self.check_case(case_of(size / 10))?;
            let (whole, printed) = self.check_case(case_of(size))?;
            let (time, memory) = whole.over(tenth);
            let row = format!(
                "`check`, {work} | {whole}, {printed} bytes printed | a tenth: {tenth} | {time:.1} times the time, {memory:.1} the memory | {MAX_GROWTH} at most"
            );
            self.print(&row, time <= MAX_GROWTH && memory <= MAX_GROWTH && printed <= MAX_REPORT_BYTES);
        }
        Ok(())
    }

    /// The cost of `check`, and the length of its report.
    fn check_case(&self, case: Case) -> Outcome<(Cost, usize)> {
        let folder = self.folder.path().join("shared_lists");
        case.write(&folder)?;
        let server = Runtime::new()?;
        let listener = server.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let url = format!("http://{}", listener.local_addr()?);
        let answer = axum::body::Bytes::from(case.answer.to_string());
        let routes = Router::new()
            .route(&case.path, get(async move || answer))
            .route("/pf-admin-api/v1/version", get(async || Json(json!({"version": "12.1.0"}))));
        server.spawn(axum::serve(listener, routes).into_future());
        let command = || {
            let mut command = self.statemend(&folder, None, &["check"]);
            command.env("STATEMEND_OKTA_URL", &url).env("OKTA_API_TOKEN", "benchmark");
            command
                .env("PINGFEDERATE_PROVIDER_HTTPS_HOST", &url)
                .env("PINGFEDERATE_PROVIDER_ACCESS_TOKEN", "benchmark");
            command
        };
        let cost = median_cost(SLOW_RUNS, || Ok(command()))?;
        Ok((cost, command().output()?.stdout.len()))
    }
}

impl Case {
    fn write(&self, folder: &Path) -> Outcome<()> {
        let instance = |(index, attributes)| json!({"index_key": index, "schema_version": 0, "attributes": attributes});
        let resource = json!({
            "mode": "managed", "type": self.type_name, "name": "this",
            "provider": format!("provider[\"registry.terraform.io/{}\"]", self.source),
            "instances": self.instances.iter().enumerate().map(instance).collect::<Value>(),
        });
        let state = json!({"version": 4, "serial": 1, "lineage": "benchmark", "outputs": {}, "resources": [resource]});
        fs::create_dir_all(folder)?;
        Ok(fs::write(folder.join("terraform.tfstate"), format!("{state:#}\n"))?)
    }
}

/// Each resource manages ten users of the same group.
fn memberships(resources: usize) -> Case {
    let group = "00g00000000000000001";
    let users: Vec<String> = (0..resources * USERS_PER_RESOURCE).map(|number| format!("00u{number:017}")).collect();
    let stored = |users| json!({"id": group, "group_id": group, "users": users, "track_all_users": false});
    Case {
        source: "okta/okta",
        type_name: "okta_group_memberships",
        instances: users.chunks(USERS_PER_RESOURCE).map(stored).collect(),
        path: format!("/api/v1/groups/{group}/users"),
        answer: users.iter().map(|id| json!({"id": id, "status": "ACTIVE"})).collect(),
    }
}

/// A password validator's table of users. The server has one more, near the top.
fn table(rows: usize) -> Case {
    let name = |number: usize| json!({"name": "Username", "value": format!("user{number}")});
    let stored_row = |number| {
        let password = json!({"name": "Password", "value": format!("password-{number}"), "encrypted_value": null});
        json!({"default_row": false, "fields": [name(number)], "sensitive_fields": [password]})
    };
    let live_row = |number| {
        let password = json!({"name": "Password", "encryptedValue": format!("cipher-{number}")});
        json!({"defaultRow": false, "fields": [name(number), password]})
    };
    let configuration = |rows: Value| json!({"fields": [], "tables": [{"name": "Users", "rows": rows}]});
    let live_rows = [0, rows].into_iter().chain(1..rows).map(live_row).collect();
    let stored_rows = (0..rows).map(stored_row).collect();
    Case {
        source: "pingidentity/pingfederate",
        type_name: "pingfederate_password_credential_validator",
        instances: vec![
            json!({"id": "users", "validator_id": "users", "name": "Users", "configuration": configuration(stored_rows)}),
        ],
        path: "/pf-admin-api/v1/passwordCredentialValidators/users".to_owned(),
        answer: json!({"id": "users", "name": "Users", "configuration": configuration(live_rows)}),
    }
}
