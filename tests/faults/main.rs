//! Writes that are killed, signalled, run out of disk or are not allowed. No tool can ever load a wrong state, and
//! `statemend recover` brings back the old files or the new ones. The fault points exist only in a debug build.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod bench;

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::Instant;
use std::{env, fs, thread};

use bench::{Bench, KILLED, Way};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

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
    let mut child = waiting_at(bench, bench.arguments, 1).unwrap();
    drop(child.stdin.take());
    child
}

/// A run that stands at a fault point until its input is closed. `None` if it ended without reaching that point.
fn waiting_at(bench: &Bench, arguments: &[&str], step: u32) -> Option<Child> {
    let mut command = bench.command(arguments);
    command.env("STATEMEND_FAULT", format!("wait:{step}")).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    if says(&mut child, "waiting") {
        return Some(child);
    }
    assert!(child.wait().unwrap().success());
    None
}

fn says(child: &mut Child, text: &str) -> bool {
    BufReader::new(child.stderr.as_mut().unwrap()).lines().any(|line| line.unwrap().contains(text))
}

fn send(signal: Signal, child: &Child) {
    kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn a_signal_at_any_step_leaves_nothing_to_recover() {
    let bench = Bench::growing();
    for (step, signal) in (1..).zip([Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP].into_iter().cycle()) {
        let Some(mut child) = waiting_at(bench.reset(), bench.arguments, step) else {
            assert!(step > 10, "the write has only {step} steps");
            break;
        };
        send(signal, &child);
        child.wait().unwrap();
        assert!(bench.is_as_before() || bench.is_as_after(), "{signal} at step {step}");
        assert!(!bench.path("project/.terraform.tfstate.lock.info").exists());
        assert_eq!(bench.run(&["recover"]), 0);
    }
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn a_signal_is_obeyed_once_the_write_or_recovery_is_done_and_reported() {
    let bench = Bench::shrinking();
    let tearing = bench.first_tearing_step();
    let runs: [(&[&str], u32, &str); 2] =
        [(&["recover", "--finish"], 1, "Finished"), (bench.arguments, tearing, "Written")];
    for (arguments, step, report) in runs {
        let mut child = waiting_at(&bench, arguments, step).unwrap();
        send(Signal::SIGTERM, &child);
        assert!(says(&mut child, "Finishing the write"));
        drop(child.stdin.take());
        assert!(says(&mut child, report));
        assert_eq!(child.wait().unwrap().signal(), Some(Signal::SIGTERM as i32));
        assert!(bench.is_as_after());
        bench.reset();
    }
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn a_torn_state_is_recovered_on_another_machine() {
    let bench = Bench::growing();
    let tearing = bench.first_tearing_step();
    let steps = (tearing..)
        .take_while(|step| bench.reset().write_with(&format!("kill:{step}")) == KILLED && bench.is_state_torn());
    for (_, way) in steps.zip([Way::Finish, Way::Restore].into_iter().cycle()) {
        let copy = bench.path("project/terraform.tfstate.statemend-recovery");
        let parts = fs::read_dir(&copy).unwrap().map(|entry| entry.unwrap().path()).chain([copy]);
        parts.for_each(|path| assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0));

        fs::remove_dir_all(bench.path("home")).unwrap();
        fs::rename(bench.path("project"), bench.path("elsewhere")).unwrap();
        fs::create_dir(bench.path("project")).unwrap();
        let listing = bench.command(&["list", "--state", "../elsewhere"]).output().unwrap();
        assert!(String::from_utf8(listing.stderr).unwrap().contains("statemend recover"));
        assert_eq!(bench.run(&["recover", way.flag(), "--state", "../elsewhere"]), 0);
        fs::rename(bench.path("elsewhere"), bench.path("project")).unwrap();

        assert!(if way == Way::Finish { bench.is_as_after() } else { bench.is_as_before() }, "{way:?}");
    }
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn a_restore_that_leaves_something_alone_says_so() {
    let bench = Bench::growing();
    bench.first_tearing_step();
    fs::write(bench.path("project/main.tf"), "# edited by hand\n").unwrap();
    let output = bench.command(&["recover", "--restore"]).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && said.contains("main.tf") && !said.contains("Restored"), "{said}");
    assert!(!bench.is_state_torn());
}

#[test]
fn pruning_removes_the_backups_and_says_which() {
    let bench = Bench::growing();
    let said = |arguments: &[&str]| {
        let output = bench.command(&[&["history", "--prune"], arguments].concat()).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(said(&[]).contains("Removed 0 writes and kept 2"));
    assert!(said(&["--keep", "0", "--older-than", "2w"]).contains("Removed 0 writes"));
    assert!(said(&["--keep", "0", "--read-only"]).contains("read-only"));
    assert!(said(&["--older-than", "soon"]).contains("give a duration"));
    let report = said(&["--keep", "1"]);
    assert!(report.contains("write 1") && report.contains("Removed 1 write and kept 1"), "{report}");
    assert_eq!(bench.run(&["rollback", "1"]), 1);
    assert!(said(&["--older-than", "0s"]).contains("forget terraform_data.bulk"));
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
