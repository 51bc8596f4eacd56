//! Writes that are interrupted or signalled, and a state that belongs to another tenant.

use nix::sys::signal::Signal;

use crate::support::{Demo, Run, STATE};
use crate::terminal::Terminal;
use crate::{command, open};

const NEW_ROLE: &str = "gra7o3n3hiJGzAlnn5d7";

#[test]
fn the_usual_four_keys_do_not_write_in_the_wrong_tenant() {
    let demo = Demo::start();
    let staging = demo.read(STATE).replace("5d7\"", "9z9\"");
    std::fs::write(demo.folder().join(STATE), &staging).unwrap();
    let mut ui = Terminal::start(command(&demo, &[]), 200, 50);
    ui.wait_for("59/59 read")
        .select("okta_group.support", "okta_group.support")
        .press("r\rwy")
        .wait_for("type that name");
    ui.press("wy\r").wait_for("in full to go on").press("\x03").wait_for("q quit").press("q");
    assert!(ui.wait_for_exit().success());
    assert_eq!(demo.read(STATE), staging);
}

/// Kills a rebind at ever later points, until one leaves an unfinished write whose state `is_wanted`.
fn interrupted(is_wanted: impl Fn(&str) -> bool) -> Demo {
    for point in 1.. {
        let demo = Demo::start();
        let mut rebind = demo.command();
        rebind.args(["rebind", "okta_group_role.read_only", "--write"]).env("STATEMEND_FAULT", format!("kill:{point}"));
        Run::of(&mut rebind).exits(137);
        if is_wanted(&demo.read(STATE)) {
            return demo;
        }
    }
    unreachable!("the loop has no end")
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde_json::Value>(text).is_ok()
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn an_interrupted_write_is_restored_from_the_history() {
    let demo = interrupted(|state| is_json(state) && state.contains(NEW_ROLE));
    let mut ui = open(&demo, &[]);
    ui.wait_for(":history offers to").press(":history\r").wait_for("the state: written").press("j\r");
    ui.wait_for("This writes at once").press("y").wait_for("Restored.").press("q").wait_for("┌ Findings");
    ui.wait_until("the warning to go", |screen| !screen.contains("was interrupted") && screen.contains("ID changed"));
    assert!(ui.press("q").wait_for_exit().success());
    assert!(!demo.read(STATE).contains(NEW_ROLE));
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn a_half_written_state_is_recovered_before_the_screen_opens() {
    let demo = interrupted(|state| !is_json(state));
    let mut ui = Terminal::start(command(&demo, &[]), 200, 50);
    ui.wait_for("half written").wait_for("Type `finish`").press("finish\r").wait_for("serial 42");
    assert!(ui.press("q").wait_for_exit().success());
    assert_eq!(demo.instance("okta_group_role.read_only")["attributes"]["id"], NEW_ROLE);
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn a_signal_during_a_write_restores_the_terminal_and_waits_for_it() {
    let demo = Demo::start();
    let mut command = command(&demo, &[]);
    command.env("STATEMEND_FAULT", "wait:3");
    let mut ui = Terminal::start(command, 200, 50);
    ui.wait_for("┌ okta_group_role.read_only · ID changed").press("r\rwy");
    ui.wait_for_output("waiting at a fault point").signal(Signal::SIGTERM).wait_for("Finishing the write");
    assert!(!ui.screen().alternate_screen());
    assert_eq!(ui.press("\n").wait_for_exit().exit_code(), 1);
    assert!(ui.screen().contents().contains("statemend rollback 1"));
    assert_eq!(demo.instance("okta_group_role.read_only")["attributes"]["id"], NEW_ROLE);
}
