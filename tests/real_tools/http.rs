//! The `http` backend, whose server can stall and fail on demand: locks, signals, variables and whose history is whose.

use std::collections::HashMap;
use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::http::{Method, StatusCode, Uri};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::harness::{Project, Running, Tool, read_until, wait_until};

for_both_tools!(
    no_signal_strands_the_lock,
    a_failed_unlock_gives_the_command_that_ends_it,
    a_pinned_version_is_overridden_only_on_request,
    each_backend_has_its_own_history,
    an_earlier_releases_history_goes_to_the_state_it_was_made_for,
    variables_reach_every_command_but_not_its_arguments,
    what_an_apply_could_not_store_is_restored_and_so_is_a_deleted_state,
);

const BACKEND: &str = "terraform {\n  backend \"http\" {}\n}\n";
const SEATS: &str = "resource \"terraform_data\" \"a\" {\n  count = 3\n}\n";
const FORGET: [&str; 4] = ["forget", "terraform_data.a[2]", "--write", "--state-only"];

#[derive(Default)]
struct Contents {
    states: HashMap<String, String>,
    lock: Option<String>,
    /// A lock is granted, but the answer waits until this is false.
    stalls: bool,
    refuses_unlock: bool,
    refuses_writes: bool,
}

struct Server {
    url: String,
    contents: Arc<Mutex<Contents>>,
    _runtime: tokio::runtime::Runtime,
}

impl Server {
    fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, contents) = (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Contents>>::default());
        let shared = Arc::clone(&contents);
        let handler = move |method: Method, uri: Uri, body: String| async move {
            let answer = answer(&mut shared.lock().unwrap(), method.as_str(), uri.path(), body);
            while method == "LOCK" && shared.lock().unwrap().stalls {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            answer
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, contents, _runtime: runtime }
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap()
    }

    /// Points the project at the state with this name.
    fn select(&self, project: &Project, name: &str, password: &str) {
        let urls = ["address", "lock_address", "unlock_address"].map(|key| format!("{key}={}/{name}", self.url));
        let settings = urls.into_iter().chain([format!("password={password}")]);
        let settings: Vec<String> = settings.map(|setting| format!("-backend-config={setting}")).collect();
        project.tool(&[vec!["init", "-reconfigure"], settings.iter().map(String::as_str).collect()].concat());
    }
}

fn answer(contents: &mut Contents, method: &str, path: &str, body: String) -> (StatusCode, String) {
    match (method, &contents.lock) {
        ("GET", _) => {
            return contents
                .states
                .get(path)
                .map_or((StatusCode::NOT_FOUND, String::new()), |state| (StatusCode::OK, state.clone()));
        }
        ("LOCK", Some(holder)) => return (StatusCode::LOCKED, holder.clone()),
        ("LOCK", None) => contents.lock = Some(body),
        ("UNLOCK", _) if contents.refuses_unlock => return (StatusCode::FORBIDDEN, String::new()),
        ("UNLOCK", _) => contents.lock = None,
        _ if contents.refuses_writes => return (StatusCode::FORBIDDEN, String::new()),
        _ => drop(contents.states.insert(path.to_owned(), body)),
    }
    (StatusCode::OK, String::new())
}

fn on_http(tool: Tool) -> (Server, Project) {
    let (server, project) = (Server::start(), Project::new(tool, &format!("{BACKEND}{SEATS}")));
    server.select(&project, "prod", "first-password");
    project.tool(&["apply", "-auto-approve"]);
    (server, project)
}

fn what_an_apply_could_not_store_is_restored_and_so_is_a_deleted_state(tool: Tool) {
    let (server, project) = on_http(tool);
    project.write("added.tf", r#"resource "terraform_data" "added" {}"#);
    server.contents().refuses_writes = true;
    crate::harness::finish(&mut project.tool_command(&["apply", "-auto-approve"]), 1);
    server.contents().refuses_writes = false;
    assert!(!project.is_clean());
    project.statemend(&["check"], 0).says("errored.tfstate is what a failed apply could not store");
    project.statemend(&["restore", "errored.tfstate", "terraform_data.added", "--write"], 0);
    assert!(project.is_clean());

    server.contents().states.clear();
    project.statemend(&["restore", "errored.tfstate", "*", "--write"], 0).says("is missing");
    assert!(project.is_clean());
    project.statemend(&["rollback", "--write"], 0);
    assert!(!project.is_clean());
}

fn no_signal_strands_the_lock(tool: Tool) {
    let (server, project) = on_http(tool);
    for (signal, address) in [(Signal::SIGINT, "terraform_data.a[2]"), (Signal::SIGKILL, "terraform_data.a[1]")] {
        server.contents().stalls = true;
        let mut command = project.statemend_command(&["forget", address, "--write", "--state-only"]);
        let mut forget = Running::start(command.process_group(0));
        wait_until("the push holds the lock", || server.contents().lock.is_some());
        killpg(Pid::from_raw(forget.0.id().cast_signed()), signal).unwrap();
        if signal == Signal::SIGINT {
            read_until(&mut forget.0.stderr, "Finishing the write");
        }
        // A recovery straight after a kill has to wait for the push, which is still running.
        let mut recover = Running::start(&mut project.statemend_command(&["recover"]));
        // After 400 ms the tool prints that it is waiting, which would kill it if that went to a closed pipe.
        std::thread::sleep(Duration::from_millis(600));
        server.contents().stalls = false;
        if signal == Signal::SIGKILL {
            read_until(&mut recover.0.stdout, "the state: written");
        }
        recover.exit_code();
        assert_eq!(forget.0.wait().unwrap().signal(), Some(signal as i32));
        wait_until("the lock is free", || server.contents().lock.is_none());
        assert!(!project.tool(&["state", "list"]).contains(address));
    }
    project.statemend(&["recover", "--finish"], 0).says("the state: written");
    assert_eq!(project.statemend(&["history", "--format", "json"], 0).json()["writes"].as_array().unwrap().len(), 2);
}

fn a_failed_unlock_gives_the_command_that_ends_it(tool: Tool) {
    let (server, project) = on_http(tool);
    project.statemend(&FORGET, 0).never_says("force-unlock");
    server.contents().refuses_unlock = true;
    let said = project.statemend(&["rollback", "--write"], 0);
    let lock: Value = serde_json::from_str(server.contents().lock.as_ref().unwrap()).unwrap();
    let id = lock["ID"].as_str().unwrap();
    said.says("Written").says(&format!("`{} force-unlock {id}`", tool.program()));
    project.statemend(&FORGET, 1).says("lock is held").says("for state-push");
    server.contents().refuses_unlock = false;
    project.tool(&["force-unlock", "-force", id]);
    assert!(project.is_clean());
}

/// A wrapper refuses the push as HCP Terraform does, and otherwise hands it on to the real tool.
fn a_pinned_version_is_overridden_only_on_request(tool: Tool) {
    let (_server, project) = on_http(tool);
    let body = format!(
        "case \"$*\" in *-ignore-remote-version*) ;; 'state push'*) echo 'use the -ignore-remote-version flag' >&2; exit 1 ;; esac\n\
         exec {} \"$@\"",
        tool.program()
    );
    let pinned = project.script("pinned", &body);
    let forget = [&FORGET[..], &["--program", &pinned]].concat();
    project.statemend(&forget, 1).says("set TF_CLI_ARGS_state_push=-ignore-remote-version");
    project.with([("TF_CLI_ARGS_state_push", "-ignore-remote-version".to_owned())]).statemend(&forget, 0);
}

fn each_backend_has_its_own_history(tool: Tool) {
    let (server, project) = on_http(tool);
    project.statemend(&FORGET, 0);
    // Staging starts as a copy, so its lineage is the same.
    let copy = server.contents().states["/prod"].clone();
    server.contents().states.insert("/staging".to_owned(), copy);
    server.select(&project, "staging", "first-password");
    project.statemend(&["history"], 0).says("has not written");
    project.statemend(&["rollback", "--write"], 1).says("nothing to roll back");
    project.statemend(&["list", "--workspace", "prod"], 1).says("no workspace `prod`");

    server.select(&project, "prod", "second-password");
    project.statemend(&["rollback", "--write"], 0);
    assert!(project.is_clean());
    let stored = Project::files_under(&project.outside("home"));
    assert!(stored.values().all(|content| !String::from_utf8_lossy(content).contains("-password")));
}

fn an_earlier_releases_history_goes_to_the_state_it_was_made_for(tool: Tool) {
    let (server, project) = on_http(tool);
    project.statemend(&FORGET, 0);
    let history = project.outside("home/history");
    let folder = fs::read_dir(&history).unwrap().next().unwrap().unwrap().path();
    let mut record: Value = serde_json::from_slice(&fs::read(folder.join("000001/record.json")).unwrap()).unwrap();
    record.as_object_mut().unwrap().retain(|name, _| ["format_version", "state", "write"].contains(&name.as_str()));
    fs::write(folder.join("000001/record.json"), record.to_string()).unwrap();
    let old_key = format!("{} http default", project.path("").canonicalize().unwrap().display());
    let digest: String = Sha256::digest(old_key).iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    fs::rename(folder, history.join(digest)).unwrap();

    server.select(&project, "staging", "first-password");
    project.tool(&["apply", "-auto-approve"]);
    project.statemend(&["history"], 0).says("has not written");
    server.select(&project, "prod", "first-password");
    project.statemend(&["history"], 0).says("write 1").says("terraform_data.a[2]");
    project.statemend(&["rollback", "--write"], 0).says("rollback 2");
    assert!(project.is_clean());
}

/// OpenTofu needs the variable for the backend, and Terraform for the module's source.
fn variables_reach_every_command_but_not_its_arguments(tool: Tool) {
    const NOTE: &str = "it's \"$HOME\" `id` \\ #é\n2;|&";
    let server = Server::start();
    let (constant, backend) = match tool {
        Tool::Terraform => ("const = true", format!("address = \"{}/prod\"", server.url)),
        Tool::OpenTofu => ("", format!("address = \"{}/${{var.name}}\"", server.url)),
    };
    let configuration = format!(
        "variable \"name\" {{\n{constant}\n}}\nvariable \"note\" {{}}\nterraform {{\nbackend \"http\" {{\n{backend}\n}}\n}}\n\
         module \"m\" {{ source = \"./${{var.name}}\" }}\nresource \"terraform_data\" \"a\" {{ input = var.note }}\n"
    );
    let (project, note) = (Project::new(tool, &configuration), format!("note={NOTE}"));
    project.write("prod/main.tf", "");
    project.tool(&["init", "-var=name=prod"]);
    project.tool(&["apply", "-auto-approve", "-var=name=prod", "-var", &note]);
    project.tool(&["taint", "-var=name=prod", "terraform_data.a"]);

    let spy = project.script(
        "spy",
        &format!("echo \"$@\" >> '{}'\nexec {} \"$@\"", project.outside("calls").display(), tool.program()),
    );
    let untaint = ["untaint", "terraform_data.a", "--verify", "--write", "--program", &spy];
    project.statemend(&untaint, 1);
    project
        .statemend(&[&untaint[..], &["--var", "name=prod", "--var", &note]].concat(), 0)
        .says("replace -> no change");
    let calls = project.read("../calls");
    assert!(calls.contains("state push") && !calls.contains("-var"), "{calls}");
}
