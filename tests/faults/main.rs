//! Writes that are killed, run out of disk or are not allowed: the old files or the new ones are always there, or
//! `statemend recover` brings them back. The fault points exist only in a debug build.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod bench;

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};
use std::time::Instant;
use std::{env, fs, thread};

use bench::{Bench, KILLED, Way};

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn a_kill_at_any_step_is_recovered_in_either_direction() {
    for bench in Bench::all() {
        let mut recovered = 0;
        for step in 1.. {
            let was_killed = [Way::Finish, Way::Restore].map(|way| {
                bench.reset();
                let was_killed = bench.write_with(&format!("kill:{step}")) == KILLED;
                recovered += usize::from(bench.require_whole(way));
                was_killed
            });
            if was_killed == [false; 2] {
                break;
            }
        }
        assert!(recovered >= 10, "only {recovered} kills fell inside the write");
    }
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn a_kill_during_recovery_is_recovered_too() {
    let bench = Bench::growing();
    let last = (1..).take_while(|step| bench.reset().write_with(&format!("kill:{step}")) == KILLED).last().unwrap();
    // The last step comes after the state is written, and three before it the state is torn.
    for (first_kill, way) in [(last, Way::Restore), (last - 3, Way::Restore), (last - 3, Way::Finish)] {
        for step in 1.. {
            bench.reset().write_with(&format!("kill:{first_kill}"));
            let status =
                bench.command(&["recover", way.flag()]).env("STATEMEND_FAULT", format!("kill:{step}")).output();
            bench.require_whole(way);
            if status.unwrap().status.code() != Some(KILLED) {
                break;
            }
        }
    }
}

/// `STATEMEND_KILLS=1000` makes this the long run.
#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn a_kill_at_a_random_moment_is_recovered() {
    let kills: usize = env::var("STATEMEND_KILLS").map_or(30, |count| count.parse().unwrap());
    let (mut random, mut recovered) = (fastrand::Rng::with_seed(7), 0);
    let benches = Bench::all();
    for (at, bench) in benches.iter().enumerate() {
        let mut whole = writing(bench.reset());
        let start = Instant::now();
        assert!(whole.wait().unwrap().success());
        let length = start.elapsed();
        for _ in (at..kills).step_by(benches.len()) {
            let mut child = writing(bench.reset());
            thread::sleep(length.mul_f64(random.f64()));
            child.kill().unwrap();
            child.wait().unwrap();
            recovered += usize::from(bench.require_whole(if random.bool() { Way::Finish } else { Way::Restore }));
        }
    }
    println!("{kills} kills, of which {recovered} needed `recover`");
}

/// A run that has just begun its write.
fn writing(bench: &Bench) -> Child {
    let mut command = bench.command(bench.arguments);
    command.env("STATEMEND_FAULT", "wait:1").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    assert!(BufReader::new(child.stderr.as_mut().unwrap()).lines().any(|line| line.unwrap().contains("waiting")));
    drop(child.stdin.take());
    child
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn a_full_disk_at_any_step_loses_nothing() {
    for bench in Bench::all() {
        let (mut withdrawn, mut recovered) = (0, 0);
        for step in 1.. {
            if bench.reset().write_with(&format!("full:{step}")) == 0 {
                break;
            }
            withdrawn += usize::from(bench.is_as_before());
            bench.require_whole(Way::Finish);
            assert_eq!(bench.reset().write_with(&format!("stuck:{step}")), 1);
            recovered += usize::from(bench.require_whole(Way::Restore));
        }
        assert!(withdrawn >= 10 && recovered >= 1, "{withdrawn} withdrawn and {recovered} recovered");
    }
}

/// The system itself cuts the write short here, at a limit on the size of files.
#[test]
fn a_state_that_cannot_grow_is_put_back() {
    let bench = Bench::growing();
    let mut refusals = Vec::new();
    for blocks in (0..).map(|power| 1 << power) {
        let mut limited = bench.reset().shell(&format!("trap '' XFSZ; ulimit -f {blocks}"));
        let output = limited.args(bench.arguments).output().unwrap();
        if output.status.success() {
            break;
        }
        assert!(bench.is_as_before() && !bench.require_whole(Way::Finish), "with {blocks} blocks");
        refusals.push(String::from_utf8(output.stderr).unwrap());
    }
    assert!(refusals.iter().any(|said| said.contains("terraform.tfstate: File too large")), "{refusals:?}");
}

#[test]
fn nothing_changes_where_any_part_is_read_only() {
    let bench = Bench::growing().unprivileged();
    let history = fs::read_dir(bench.path("home/history")).unwrap().next().unwrap().unwrap().path();
    let parts = ["project", "project/terraform.tfstate", "project/main.tf"].map(|name| bench.path(name));
    for path in parts.into_iter().chain([history]) {
        let allowed = fs::metadata(&path).unwrap().permissions();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o555)).unwrap();
        let output = bench.command(bench.arguments).output().unwrap();
        fs::set_permissions(&path, allowed).unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && said.contains("Permission denied"), "{path:?}: {said}");
        assert!(bench.is_as_before() && !bench.require_whole(Way::Finish), "{path:?}");
    }
    assert_eq!(bench.run(bench.arguments), 0);
}

#[test]
fn writers_at_the_same_time_lose_no_write() {
    let bench = Bench::shrinking();
    let addresses: Vec<String> = (0..6).map(|index| format!("terraform_data.seat[{index}]")).collect();
    thread::scope(|scope| {
        for (at, address) in addresses.iter().enumerate() {
            let mut forget = bench.command(&["forget", address, "--write"]);
            forget.env("STATEMEND_HOME", bench.path(&format!("home-{}", at % 2)));
            scope.spawn(move || assert!((0..200).any(|_| forget.output().unwrap().status.success())));
        }
    });
    let listed = String::from_utf8(bench.command(&["list"]).output().unwrap().stdout).unwrap();
    assert_eq!(listed.lines().count(), bench::SEATS + 1 - addresses.len());
}
