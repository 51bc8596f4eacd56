//! A folder with a stack, an Okta tenant on loopback, and the binary between them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use axum::Json;
use axum::http::{StatusCode, Uri};
use serde_json::{Value, json};

pub const ROOT: &str = "urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev";
pub const PROVIDER: &str = "urn:pulumi:dev::shop::pulumi:providers:okta::default_4_12_0";
pub const GROUP: &str = "okta:group/group:Group";

pub fn urn(token: &str, name: &str) -> String {
    format!("urn:pulumi:dev::shop::{token}::{name}")
}

pub fn sealed(ciphertext: &str) -> Value {
    json!({ "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "ciphertext": ciphertext })
}

/// Its inputs are its outputs without the ID.
pub fn resource(token: &str, name: &str, outputs: Value) -> Value {
    let mut inputs = outputs.clone();
    let id = inputs.as_object_mut().unwrap().shift_remove("id");
    json!({
        "urn": urn(token, name), "custom": true, "id": id, "type": token, "inputs": inputs, "outputs": outputs,
        "parent": ROOT, "provider": format!("{PROVIDER}::p1"),
    })
}

pub fn group(name: &str, id: &str) -> Value {
    resource(GROUP, name, json!({ "id": id, "name": name }))
}

pub fn deployment(entries: &[Value]) -> Value {
    let root = json!({ "urn": ROOT, "custom": false, "type": "pulumi:pulumi:Stack" });
    let provider = json!({
        "urn": PROVIDER, "custom": true, "id": "p1", "type": "pulumi:providers:okta",
        "inputs": { "apiToken": sealed("v1:first"), "version": "4.12.0" },
    });
    let resources: Value = [root, provider].iter().chain(entries).cloned().collect();
    json!({ "manifest": { "time": "2030-01-01T00:00:00Z", "magic": "", "version": "" }, "resources": resources })
}

pub fn export(entries: &[Value]) -> Value {
    json!({ "version": 3, "deployment": deployment(entries) })
}

pub struct World {
    folder: tempfile::TempDir,
    /// What `--state` names, within the folder.
    pub state: String,
    /// Added to the environment of each run.
    pub variables: Vec<(&'static str, String)>,
    origin: String,
    _server: tokio::runtime::Runtime,
}

impl World {
    /// `tenant` maps paths below `/api/v1` to objects. Any other path with one step is the list of those below it.
    pub fn new(stack: &Value, tenant: Value) -> Self {
        let server = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = server.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let routes = axum::Router::new().fallback(move |uri: Uri| std::future::ready(answer(&tenant, uri.path())));
        server.spawn(axum::serve(listener, routes).into_future());
        let world = Self {
            folder: tempfile::tempdir().unwrap(),
            state: "stack.json".to_owned(),
            variables: Vec::new(),
            origin,
            _server: server,
        };
        world.put("stack.json", format!("{stack:#}\n"));
        world
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn stored(&self) -> Value {
        serde_json::from_str::<Value>(&self.text("stack.json")).unwrap()["deployment"].take()
    }

    /// The stored entry with this URN, or null.
    pub fn entry(&self, urn: &str) -> Value {
        self.stored()["resources"]
            .as_array()
            .unwrap()
            .iter()
            .find(|entry| entry["urn"] == urn)
            .cloned()
            .unwrap_or_default()
    }

    /// Standard output and standard error of a run that must end with this code.
    pub fn streams(&self, code: i32, words: &[&str]) -> (String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_statemend"));
        command.args(words).args(["--state", &self.state]).current_dir(self.folder.path()).env_clear();
        command.envs(["PATH", "SYSTEMROOT"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.env("STATEMEND_HOME", self.path("home")).env("STATEMEND_OKTA_URL", &self.origin);
        let done = command.env("OKTA_API_TOKEN", "token-for-tests").envs(self.variables.clone()).output().unwrap();
        let [out, err] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(done.status.code(), Some(code), "{words:?}\n{out}\n{err}");
        (out, err)
    }

    /// Runs, and demands that each of `expected` was said.
    pub fn says(&self, code: i32, words: &[&str], expected: &[&str]) -> String {
        let (out, err) = self.streams(code, words);
        let said = out + &err;
        expected.iter().for_each(|part| assert!(said.contains(part), "{words:?} does not say {part:?}:\n{said}"));
        said
    }
}

fn answer(tenant: &Value, path: &str) -> (StatusCode, Json<Value>) {
    let path = path.trim_start_matches("/api/v1");
    let (list, last) = path.rsplit_once('/').unwrap();
    let is_below = |(other, _): &(&String, &Value)| other.rsplit_once('/').is_some_and(|(list, _)| list == path);
    let below: Vec<Value> = tenant.as_object().unwrap().iter().filter(is_below).map(|(_, body)| body.clone()).collect();
    match tenant.get(path) {
        Some(body) => (StatusCode::OK, Json(body.clone())),
        None if list.is_empty() || !below.is_empty() => (StatusCode::OK, Json(below.into())),
        None => {
            let summary = format!("Not found: Resource not found: {last} (Object)");
            (StatusCode::NOT_FOUND, Json(json!({ "errorCode": "E0000007", "errorSummary": summary })))
        }
    }
}
