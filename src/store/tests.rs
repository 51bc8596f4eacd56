//! The write path on real files. Crashes are in `tests/faults`, and other backends in `tests/real_tools`.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::recover::Progress;
use super::write::Written;
use super::*;
use crate::state::Edit;

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, content)| folder.put(name, content));
        folder
    }

    fn with_state() -> (Self, Store) {
        let folder = Self::with(&[("terraform.tfstate", &state(1, &["a", "b", "c"]))]);
        let store = folder.open("", None).unwrap();
        (folder, store)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn get(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn open(&self, name: &str, workspace: Option<&str>) -> Result<Store, StoreError> {
        let options = Options { home: self.path("home"), workspace: workspace.map(Into::into), ..Options::default() };
        Store::open(&self.path(name), &options)
    }

    fn refusal(&self) -> String {
        self.open("", None).err().unwrap().to_string()
    }
}

fn state(serial: u64, names: &[&str]) -> String {
    let resource = |name: &&str| {
        let instances = [json!({"schema_version": 0, "attributes": {"id": name}})];
        json!({"mode": "managed", "type": "thing", "name": name, "provider": "provider[\"h/n/p\"]", "instances": instances})
    };
    let resources: Vec<_> = names.iter().map(resource).collect();
    format!("{:#}\n", json!({"version": 4, "serial": serial, "lineage": "one", "outputs": {}, "resources": resources}))
}

fn forget(store: &Store, loaded: &Loaded, name: &str, files: &[FileEdit]) -> Result<Written, StoreError> {
    let state = loaded.state.apply(&[Edit::Forget { address: format!("thing.{name}").into() }]).unwrap();
    store.write(Write { loaded, state: Some(&state), files, summary: vec![format!("forget {name}")] })
}

fn write_undo(store: &Store, loaded: &Loaded, undo: &Undo) {
    store.write(Write { loaded, state: undo.state.as_ref(), files: &undo.files, summary: undo.summary() }).unwrap();
}

fn creation(path: PathBuf) -> FileEdit {
    FileEdit { path, before: None, after: Some(b"new".to_vec()) }
}

#[test]
fn a_write_raises_the_serial_and_keeps_a_backup() {
    let (folder, store) = Folder::with_state();
    let loaded = store.load().unwrap();
    let written = forget(&store, &loaded, "b", &[]).unwrap();
    assert_eq!(folder.get("terraform.tfstate"), state(2, &["a", "c"]));
    assert_eq!(fs::read_to_string(store.backup(&written.entry).unwrap()).unwrap(), state(1, &["a", "b", "c"]));
    assert_eq!(folder.open("terraform.tfstate", None).unwrap().history().unwrap(), [written.entry]);
    assert_eq!([&loaded, &written.loaded].map(|it| store.has_changed(it).unwrap()), [true, false]);
    assert!(!folder.path(".terraform.tfstate.lock.info").exists());
}

#[test]
fn a_state_or_file_that_moved_since_it_was_read_stops_the_whole_write() {
    let (folder, store) = Folder::with_state();
    let (loaded, files) = (store.load().unwrap(), [creation(folder.path("new.tf"))]);
    folder.put("terraform.tfstate", state(1, &["a", "b", "d"]));
    assert!(matches!(forget(&store, &loaded, "a", &files), Err(StoreError::Changed)));
    assert!(!folder.path("new.tf").exists());

    folder.put("new.tf", "theirs");
    assert!(matches!(forget(&store, &store.load().unwrap(), "a", &files), Err(StoreError::FileChanged(_))));
    assert_eq!(folder.get("terraform.tfstate"), state(1, &["a", "b", "d"]));
    assert!(store.history().unwrap().is_empty() && store.interrupted().unwrap().is_none());
}

/// Elsewhere a process is never kept out by its own lock.
#[cfg(target_os = "linux")]
#[test]
fn a_held_lock_names_its_holder_and_keeps_its_info_file() {
    let (folder, store) = Folder::with_state();
    let theirs = fs::OpenOptions::new().write(true).open(folder.path("terraform.tfstate")).unwrap();
    assert!(crate::tool::platform::try_lock(&theirs).unwrap());
    folder.put(".terraform.tfstate.lock.info", r#"{"Who": "ci@runner", "Operation": "OperationTypeApply"}"#);
    let refusal = forget(&store, &store.load().unwrap(), "a", &[]).err().unwrap().to_string();
    assert!(refusal.contains("lock is held by ci@runner for apply"), "{refusal}");
    assert!(folder.path(".terraform.tfstate.lock.info").exists());
}

#[cfg(unix)]
#[test]
fn links_owner_and_mode_survive_and_backups_are_private() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
    let folder = Folder::with(&[("real/prod.json", &state(1, &["a", "b"])), ("real/main.tf", "old")]);
    let targets = ["real/prod.json", "real/main.tf"].map(|name| folder.path(name));
    for (target, link) in targets.iter().zip(["terraform.tfstate", "main.tf"]) {
        fs::set_permissions(target, fs::Permissions::from_mode(0o664)).unwrap();
        symlink(target, folder.path(link)).unwrap();
    }
    let facts = |path: &PathBuf| fs::metadata(path).map(|it| (it.uid(), it.mode())).unwrap();
    let (before, store) = (targets.each_ref().map(facts), folder.open("", None).unwrap());
    let inode = fs::metadata(&targets[0]).unwrap().ino();
    let edit = FileEdit { before: Some(b"old".to_vec()), ..creation(folder.path("main.tf")) };
    let entry = forget(&store, &store.load().unwrap(), "a", &[edit]).unwrap().entry;
    assert_eq!([folder.get("real/prod.json"), folder.get("real/main.tf")], [state(2, &["b"]), "new".to_owned()]);
    assert_eq!(targets.each_ref().map(facts), before);
    assert_eq!(fs::metadata(&targets[0]).unwrap().ino(), inode);
    let backup = store.backup(&entry).unwrap();
    assert!(backup.ancestors().take(5).all(|path| fs::metadata(path).unwrap().mode() & 0o077 == 0));
}

#[test]
fn a_state_with_a_byte_order_mark_is_backed_up_as_it_was_and_written_clean() {
    let (folder, store) = Folder::with_state();
    let utf16: Vec<u8> =
        format!("\u{feff}{}", state(1, &["a", "b"])).encode_utf16().flat_map(u16::to_le_bytes).collect();
    folder.put("terraform.tfstate", &utf16);
    let entry = forget(&store, &store.load().unwrap(), "a", &[]).unwrap().entry;
    assert_eq!(folder.get("terraform.tfstate"), state(2, &["b"]));
    assert_eq!(fs::read(store.backup(&entry).unwrap()).unwrap(), utf16);
}

#[test]
fn an_undo_returns_old_content_under_a_new_serial_and_names_what_goes_with_it() {
    let (folder, store) = Folder::with_state();
    let first = forget(&store, &store.load().unwrap(), "a", &[creation(folder.path("new.tf"))]).unwrap();
    let loaded = forget(&store, &first.loaded, "b", &[]).unwrap().loaded;
    let undo = store.undoing(Some(1), &loaded).unwrap();
    assert_eq!(undo.warnings, ["This also undoes write 2: forget b"]);
    assert!(!undo.discards_others_work);
    write_undo(&store, &loaded, &undo);
    assert_eq!(folder.get("terraform.tfstate"), state(4, &["a", "b", "c"]));
    assert!(!folder.path("new.tf").exists());
    assert!(store.undoing(Some(9), &loaded).is_err());
}

#[test]
fn an_undo_warns_of_discarding_what_others_wrote_between_or_after() {
    let (folder, store) = Folder::with_state();
    forget(&store, &store.load().unwrap(), "a", &[creation(folder.path("new.tf"))]).unwrap();
    folder.put("terraform.tfstate", state(3, &["b", "c", "between"]));
    forget(&store, &store.load().unwrap(), "b", &[]).unwrap();
    folder.put("terraform.tfstate", state(5, &["c", "between", "after"]));
    folder.put("new.tf", "edited by hand");
    let undo = store.undoing(Some(1), &store.load().unwrap()).unwrap();
    assert!(undo.discards_others_work);
    assert!(undo.warnings[1].ends_with("thing.after, thing.between") && undo.warnings[2].contains("new.tf"));

    folder.put("terraform.tfstate", state(1, &[]).replace("\"one\"", "\"another\""));
    assert!(store.undoing(None, &store.load().unwrap()).err().unwrap().to_string().contains("lineage"));
}

/// As if the process had died just before the end of its write.
fn interrupt(store: &Store, entry: &HistoryEntry) {
    let saved = store.backup(entry).unwrap().parent().unwrap().to_owned();
    fs::rename(&saved, saved.with_file_name("pending")).unwrap();
}

#[test]
fn recovery_leaves_alone_what_someone_wrote_after_the_crash() {
    for how in [Recovery::Finish, Recovery::Restore] {
        let (folder, store) = Folder::with_state();
        interrupt(
            &store,
            &forget(&store, &store.load().unwrap(), "a", &[creation(folder.path("new.tf"))]).unwrap().entry,
        );
        folder.put("terraform.tfstate", state(3, &["b", "c", "applied"]));
        folder.put("new.tf", "edited by hand");
        assert!(matches!(forget(&store, &store.load().unwrap(), "b", &[]), Err(StoreError::Interrupted)));
        assert_eq!(store.interrupted().unwrap().unwrap().state, Some(Progress::ChangedSince));
        let summary = store.recover(how).unwrap().summary();
        assert!(summary.contains("left alone: the state, ") && summary.contains("new.tf"), "{summary}");
        assert!(!summary.contains("Restored") && !summary.contains("Finished"), "{summary}");
        assert!(!store.history().unwrap()[0].abandoned);
        assert_eq!(folder.get("terraform.tfstate"), state(3, &["b", "c", "applied"]));
        assert_eq!(folder.get("new.tf"), "edited by hand");
    }
}

#[test]
fn a_state_torn_by_an_earlier_release_points_to_recovery() {
    let (folder, store) = Folder::with_state();
    interrupt(&store, &forget(&store, &store.load().unwrap(), "a", &[]).unwrap().entry);
    let (old, new) = (state(1, &["a", "b", "c"]), state(2, &["b", "c"]));
    folder.put("terraform.tfstate", format!("{new}{}", &old[new.len()..]));
    assert!(matches!(store.load(), Err(StoreError::Interrupted)));
    store.recover(Recovery::Restore).unwrap();
    assert_eq!(folder.get("terraform.tfstate"), old);
    assert!(store.history().unwrap()[0].abandoned);
}

#[test]
fn a_newer_history_format_is_refused_by_name() {
    let (_folder, store) = Folder::with_state();
    let entry = forget(&store, &store.load().unwrap(), "a", &[]).unwrap().entry;
    fs::write(store.backup(&entry).unwrap().with_file_name("record.json"), r#"{"format_version": 2}"#).unwrap();
    assert!(store.history().unwrap_err().to_string().contains("history format 2"));
}

#[test]
fn a_leftover_file_is_never_taken_for_a_backend() {
    let leftover = state(1, &["a"]);
    let declarations = [
        ("main.tf", "\u{feff}terraform {\r\n  backend \"s3\" {}\r\n}\r\n"),
        ("main.tf", "terraform {\n  cloud {}\n}\n"),
        ("main.tf.json", r#"{"terraform": [{"backend": {"s3": {}}}]}"#),
    ];
    for declaration in declarations {
        let refusal = Folder::with(&[("terraform.tfstate", &leftover), declaration]).refusal();
        assert!(refusal.contains("not initialised"), "{refusal}");
    }
    let folder = Folder::with(&[("terraform.tfstate", &leftover), ("terragrunt.hcl", "")]);
    let options = Options { program: Some(folder.path("absent/terragrunt")), ..Options::default() };
    assert!(Store::open(folder.0.path(), &options).err().unwrap().to_string().contains("could not run"));

    let saved = (".terraform/terraform.tfstate", r#"{"version": 3, "backend": {"type": "s3", "config": {}}}"#);
    let store = Folder::with(&[("terraform.tfstate", &leftover), declarations[0], saved]).open("", None).unwrap();
    assert_eq!((store.location().backend.as_str(), store.is_cheap_to_poll()), ("s3", false));

    let commented = ("main.tf", "terraform {\n  # backend \"s3\" {}\n}\n");
    assert!(Folder::with(&[("terraform.tfstate", &leftover), commented]).open("", None).unwrap().load().is_ok());
}

#[test]
fn a_local_workspace_is_found_by_selection_or_by_name() {
    let folder = Folder::with(&[
        (".terraform/environment", "staging"),
        (".terraform/terraform.tfstate", r#"{"backend": {"type": "local", "config": {"path": "kept/here.json"}}}"#),
        ("kept/here.json", &state(1, &[])),
        ("terraform.tfstate.d/staging/terraform.tfstate", &state(2, &[])),
    ]);
    let serial = |workspace| folder.open("", workspace).unwrap().load().unwrap().state.serial();
    assert_eq!([serial(None), serial(Some("default"))], [Some(2), Some(1)]);
    let refusal = folder.open("", Some("mistyped")).err().unwrap().to_string();
    assert!(refusal.ends_with("the backend has default, staging"), "{refusal}");
    assert!(!folder.path("terraform.tfstate.d/mistyped").exists());
    let by_file = folder.open("terraform.tfstate.d/staging/terraform.tfstate", None).unwrap();
    assert_eq!((&*by_file.location().project, &*by_file.location().workspace), (folder.0.path(), "staging"));
}

#[test]
fn a_comment_in_another_encoding_hides_neither_the_state_nor_the_backend() {
    let (folder, _) = Folder::with_state();
    folder.put("notes.tf", b"# caf\xe9\n");
    assert!(folder.open("", None).unwrap().load().is_ok());
    folder.put("notes.tf", b"# caf\xe9\nterraform {\n  backend \"s3\" {}\n}\n");
    assert!(folder.refusal().contains("declares the s3 backend"));
}

#[test]
fn the_holder_of_a_side_files_lock_can_write_it() {
    let (folder, store) = Folder::with_state();
    let _lock = super::lock::lock_side_file(&folder.path("statemend.toml")).unwrap();
    forget(&store, &store.load().unwrap(), "a", &[creation(folder.path("statemend.toml"))]).unwrap();
    assert_eq!(folder.get("statemend.toml"), "new");
}

#[test]
fn a_file_in_terragrunts_cache_is_never_edited() {
    let (folder, store) = Folder::with_state();
    folder.put(".terragrunt-cache/a/b/main.tf", "");
    folder.put("moved-cache/a/.terragrunt-source-version", "");
    for name in [".terragrunt-cache/a/b/new.tf", "moved-cache/a/new.tf"] {
        let outcome = forget(&store, &store.load().unwrap(), "a", &[creation(folder.path(name))]);
        assert!(matches!(outcome, Err(StoreError::InCache(_))), "{name}");
    }
}

#[test]
fn a_write_that_edited_terragrunts_cache_is_rolled_back_without_that_file() {
    let (folder, store) = Folder::with_state();
    folder.put("cache/main.tf", "");
    forget(&store, &store.load().unwrap(), "a", &[creation(folder.path("cache/new.tf"))]).unwrap();
    folder.put("cache/.terragrunt-source-version", "");
    let undo = store.undoing(None, &store.load().unwrap()).unwrap();
    assert!(undo.state.is_some() && undo.files.is_empty() && undo.warnings[0].contains("Terragrunt's cache"));
}

#[test]
fn a_torn_state_without_its_recovery_data_says_what_is_missing() {
    let (folder, store) = Folder::with_state();
    disk::mark_unfinished(&fs::OpenOptions::new().write(true).open(folder.path("terraform.tfstate")).unwrap()).unwrap();
    let refusal = store.load().err().unwrap().to_string();
    assert!(refusal.contains("half written") && refusal.contains("terraform.tfstate.statemend-recovery"), "{refusal}");
}

#[test]
fn writes_to_another_lineage_are_neither_listed_nor_recovered() {
    let (folder, store) = Folder::with_state();
    let first = forget(&store, &store.load().unwrap(), "a", &[]).unwrap();
    interrupt(&store, &forget(&store, &first.loaded, "b", &[creation(folder.path("new.tf"))]).unwrap().entry);
    let other = state(9, &["x"]).replace("\"one\"", "\"another\"");
    folder.put("terraform.tfstate", &other);
    assert!(store.history().unwrap().is_empty());
    assert_eq!(store.recover(Recovery::Restore).unwrap().left_alone.len(), 2);
    assert_eq!([folder.get("terraform.tfstate"), folder.get("new.tf")], [other, "new".to_owned()]);
}

#[test]
fn pruning_spares_an_unfinished_write_and_never_reuses_a_number() {
    let (_folder, store) = Folder::with_state();
    let forget_next = |name| forget(&store, &store.load().unwrap(), name, &[]).unwrap().entry;
    let everything = Retention { newest: 0, since: None };
    let first = forget_next("a");
    assert!(store.prune(Retention { newest: 0, since: Some(first.time) }).unwrap().removed.is_empty());
    assert_eq!(store.prune(everything).unwrap().removed, std::slice::from_ref(&first));
    assert!(!store.backup(&first).unwrap().parent().unwrap().exists());

    let second = forget_next("b");
    assert_eq!(second.number, 2);
    interrupt(&store, &second);
    assert!(store.prune(everything).unwrap().removed.is_empty());
    assert!(store.recover(Recovery::Restore).unwrap().is_complete());
    assert!(store.load().unwrap().state.get("thing.b").is_some());
}
