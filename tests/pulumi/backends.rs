//! A self-managed backend's checkpoints, and a project behind a stand-in for the CLI.

use std::fs;
use std::io::{Read, Write};
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::world::{GROUP, World, deployment, export, group, urn};

const FILE: &str = ".pulumi/stacks/shop/dev.json";

fn checkpoint(names: &[&str]) -> Vec<u8> {
    let groups: Vec<_> = names.iter().map(|name| group(name, name)).collect();
    let checkpoint = json!({ "stack": "organization/shop/dev", "latest": deployment(&groups) });
    json!({ "version": 3, "checkpoint": checkpoint }).to_string().into_bytes()
}

fn backend(file: &str, content: &[u8]) -> World {
    let mut world = World::new(&export(&[]), json!({}));
    world.put(file, content);
    world.state = file.to_owned();
    world
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn gunzip(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(bytes).read_to_end(&mut plain).unwrap();
    plain
}

#[test]
fn a_checkpoint_keeps_its_compression_and_every_other_byte() {
    type Codec = fn(&[u8]) -> Vec<u8>;
    let codecs: [(&str, Codec, Codec); 3] = [
        ("", <[u8]>::to_vec, <[u8]>::to_vec),
        (".gz", gzip, gunzip),
        (".zst", |bytes| zstd::encode_all(bytes, 0).unwrap(), |bytes| zstd::decode_all(bytes).unwrap()),
    ];
    for (ending, pack, unpack) in codecs {
        let file = format!("{FILE}{ending}");
        let world = backend(&file, &pack(&checkpoint(&["a", "b"])));
        world.put(&format!("{file}.attrs"), r#"{"md5":"old"}"#);
        world.says(0, &["forget", &urn(GROUP, "b"), "--write"], &["shop · dev"]);
        assert_eq!(unpack(&fs::read(world.path(&file)).unwrap()), checkpoint(&["a"]));
        assert_eq!(fs::read_dir(world.path(".pulumi/stacks/shop")).unwrap().count(), 1);
        world.says(0, &["rollback", "--write"], &[]);
        assert_eq!(unpack(&fs::read(world.path(&file)).unwrap()), checkpoint(&["a", "b"]));
    }
}

#[test]
fn a_checkpoint_as_pulumis_import_spells_it_is_read_and_edited_in_place() {
    let imported = |names| {
        let text = String::from_utf8(checkpoint(names)).unwrap();
        text.replace(r#""stack":"#, r#""Stack":"#).replace(r#""latest":"#, r#""Latest":"#)
    };
    let world = backend(FILE, imported(&["a", "b"]).as_bytes());
    world.says(0, &["forget", &urn(GROUP, "b"), "--write"], &["shop · dev"]);
    assert_eq!(world.text(FILE), imported(&["a"]));
}

#[test]
fn the_variant_changed_last_is_the_state() {
    let world = backend(FILE, &checkpoint(&["stale"]));
    world.put(&format!("{FILE}.gz"), gzip(&checkpoint(&["a", "b"])));
    let stale = fs::File::options().write(true).open(world.path(FILE)).unwrap();
    stale.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    world.says(0, &["forget", &urn(GROUP, "b"), "--write"], &[]);
    assert_eq!(gunzip(&fs::read(world.path(&format!("{FILE}.gz"))).unwrap()), checkpoint(&["a"]));
    assert_eq!(fs::read(world.path(FILE)).unwrap(), checkpoint(&["stale"]));
}

#[test]
fn a_cut_off_archive_is_refused() {
    let packed = gzip(&checkpoint(&["a"]));
    backend("copy.gz", &packed[..packed.len() / 2]).says(1, &["list"], &["cut off", "copy.gz"]);
}

#[test]
fn a_lock_in_either_layout_stops_a_write_and_ours_is_released() {
    for (file, locks) in
        [(FILE, ".pulumi/locks/organization/shop/dev"), (".pulumi/stacks/dev.json", ".pulumi/locks/dev")]
    {
        let (world, theirs) = (backend(file, &checkpoint(&["a"])), format!("{locks}/theirs.json"));
        let holder = json!({ "pid": 7, "username": "deploy", "hostname": "ci", "timestamp": "2030-01-01T00:00:00Z" });
        world.put(&theirs, holder.to_string());
        world.put(&format!("{theirs}.attrs"), "{}");
        world.says(1, &["forget", &urn(GROUP, "a"), "--write"], &["deploy@ci", "pulumi cancel"]);
        assert_eq!(fs::read(world.path(file)).unwrap(), checkpoint(&["a"]));
        fs::remove_file(world.path(&theirs)).unwrap();
        world.says(0, &["forget", &urn(GROUP, "a"), "--write"], &[]);
        assert_eq!(fs::read_dir(world.path(locks)).unwrap().count(), 1);
    }
}

#[cfg(unix)]
mod through_the_cli {
    use serde_json::Value;

    use super::*;

    const STAND_IN: &str = concat!("--program=", env!("CARGO_MANIFEST_DIR"), "/tests/pulumi/pulumi.sh");

    fn project(stack: &Value) -> World {
        let mut world = World::new(stack, json!({}));
        world.put("Pulumi.yaml", "name: shop\nruntime: yaml\n");
        world.state = ".".to_owned();
        world
    }

    fn forget_a(world: &World, code: i32, expected: &[&str]) {
        world.says(code, &["forget", &urn(GROUP, "a"), "--write", STAND_IN], expected);
    }

    #[test]
    fn a_write_exports_again_imports_and_reads_back() {
        let world = project(&export(&[group("a", "a")]));
        forget_a(&world, 0, &["· acme/shop/dev"]);
        assert_eq!(world.text("calls"), "--show-name\n--json\nexport\nexport\nimport\nexport\n");
        assert!(world.text("incoming.json").contains("\"v1:first\"") && world.entry(&urn(GROUP, "a")).is_null());
        world.says(0, &["rollback", "--write", STAND_IN], &[]);
        assert_eq!(world.entry(&urn(GROUP, "a")), group("a", "a"));
        world.says(1, &["list", "--stack", "prod", STAND_IN], &["no stack named 'prod'"]);
    }

    #[test]
    fn each_backend_has_its_own_history_however_the_stack_is_spelled() {
        let world = project(&export(&[group("a", "a")]));
        world.put("backend", "postgres://ci:old@prod/states");
        forget_a(&world, 0, &[]);
        world.put("backend", "postgres://ci:new@prod/states");
        world.says(0, &["history", "--stack", "acme/dev", STAND_IN], &["write 1"]);
        world.put("backend", "postgres://ci:new@staging/states");
        world.says(0, &["history", STAND_IN], &["has not written"]);
    }

    #[test]
    fn an_old_cli_that_hides_the_organization_needs_it_named() {
        let world = project(&export(&[group("a", "a")]));
        world.put("before-3.122", "");
        forget_a(&world, 1, &["ORGANIZATION/dev"]);
        world.says(0, &["forget", &urn(GROUP, "a"), "--write", "--stack", "acme/dev", STAND_IN], &[]);
    }

    #[test]
    fn a_lock_that_stays_is_reported() {
        let world = project(&export(&[group("a", "a")]));
        forget_a(&world, 0, &[]);
        world.put("keeps-lock", "");
        world.says(0, &["rollback", "--write", STAND_IN], &["7.json", "pulumi cancel --stack acme/shop/dev"]);
    }

    #[test]
    fn an_update_that_ends_meanwhile_is_not_overwritten() {
        let world = project(&export(&[group("a", "a")]));
        world.put("theirs.json", export(&[group("a", "a"), group("theirs", "b")]).to_string());
        forget_a(&world, 1, &["changed after it was loaded"]);
        assert!(!world.text("calls").contains("import"));
    }

    #[test]
    fn a_lock_is_reported_with_its_holder() {
        let world = project(&export(&[group("a", "a")]));
        world.put("locked", "");
        forget_a(&world, 1, &["lock is held by deploy@ci"]);
    }

    #[test]
    fn a_pending_operation_is_never_left_for_the_import_to_drop() {
        let mut stack = export(&[group("a", "a")]);
        stack["deployment"]["pending_operations"] = json!([{ "type": "creating", "resource": group("b", "") }]);
        let world = project(&stack);
        forget_a(&world, 1, &["would drop", "stack settle"]);
        world.says(0, &["stack", "settle", "--drop", "--write", STAND_IN], &[]);
        forget_a(&world, 0, &[]);
        assert!(!world.path("dropped").exists());
    }
}
