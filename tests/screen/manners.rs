//! How the UI treats the terminal, and what it does with no state or no terminal.

use std::time::Duration;

use nix::sys::signal::Signal;
use vt100::{Color, MouseProtocolMode};

use crate::support::{Demo, STATE};
use crate::terminal::Terminal;
use crate::{command, open};

#[test]
fn a_signal_restores_the_terminal_and_writes_nothing() {
    let demo = Demo::start();
    let state = demo.read(STATE);
    let modes = |ui: &Terminal| format!("{:?}", ui.master.get_termios().unwrap().local_flags);
    for signal in [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP] {
        let mut ui = Terminal::start(command(&demo, &["--offline"]), 200, 50);
        ui.wait_for("unreadable").select("policies.sso", "pingfederate_authentication").press("t").wait_for("1 staged");
        assert!(ui.screen().alternate_screen() && !modes(&ui).contains("ICANON"));
        assert_eq!(ui.signal(signal).wait_for_exit().exit_code(), 1);
        let screen = ui.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), MouseProtocolMode::None);
        assert!(modes(&ui).contains("ICANON"));
        assert!(screen.contents().contains("Not written: 1 staged repair"));
    }
    assert_eq!(demo.read(STATE), state);
}

#[test]
fn read_only_refuses_and_no_color_is_obeyed_and_nothing_is_drawn_while_idle() {
    let demo = Demo::start();
    let state = demo.read(STATE);
    let mut command = command(&demo, &["--read-only", "--offline"]);
    command.env("NO_COLOR", "1");
    let mut ui = Terminal::start(command, 80, 24);
    ui.wait_for("unreadable").press("dwyt").wait_for("Nothing can be changed under --read-only");
    assert!(
        (0..24).all(|row| (0..80).all(|column| ui.screen().cell(row, column).unwrap().fgcolor() == Color::Default))
    );
    // A UI that drew on a timer would never fall quiet.
    ui.wait_for_quiet(Duration::from_secs(1));
    assert!(ui.press("q").wait_for_exit().success());
    assert_eq!(demo.read(STATE), state);
}

#[test]
fn with_no_state_it_browses_the_tenant() {
    let (demo, empty) = (Demo::start(), tempfile::TempDir::new().unwrap());
    let mut command = command(&demo, &[]);
    command.cwd(empty.path());
    let mut ui = Terminal::start(command, 200, 50);
    ui.wait_for("no state, browsing").wait_for_reading().select("Trade Fair Crew", "okta_group Trade Fair Crew");
    ui.press("i").wait_for("No state is open");
    assert!(ui.press("q").wait_for_exit().success());
    assert_eq!(empty.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_wheel_moves_the_cursor() {
    let demo = Demo::start();
    open(&demo, &[])
        .wait_for("┌ okta_group_role.read_only")
        .press("\x1b[<65;5;5M")
        .wait_for("┌ pingfederate_authentication_policies.sso");
}

#[test]
fn without_a_terminal_it_names_the_command_for_scripts() {
    Demo::start().run(&[]).exits(1).says("statemend check");
}

#[test]
fn the_editor_gets_the_terminal_and_its_ctrl_c_and_the_screen_comes_back() {
    let demo = Demo::start();
    // It saves what is typed as the selected line's value, and then waits to be interrupted.
    let script = "echo \"editing $1\"; read -r text\n\
                  sed \"${1#+}s/=.*/= \\\"$text\\\"/\" \"$2\" > \"$2.new\" && mv \"$2.new\" \"$2\"\n\
                  echo saved; read -r text\n";
    std::fs::write(demo.folder().join("editor.sh"), script).unwrap();
    let mut command = command(&demo, &[]);
    command.env("EDITOR", "/bin/sh editor.sh");
    command.env("PATH", std::env::var_os("PATH").unwrap());
    let mut ui = Terminal::start(command, 200, 50);
    ui.wait_for_reading().select("policies.sso", "pingfederate_authentication").press("t").wait_for("1 staged");
    ui.select("group.finance", "okta_group.finance").wait_for("directory.tf:13").press("v").wait_for("editing +13");
    assert!(!ui.screen().alternate_screen());
    ui.press("Counts beans\r").wait_for("saved").press("\x03").wait_for("1 staged").wait_for("Counts beans");
    assert!(ui.screen().alternate_screen());
    assert!(ui.press("qy").wait_for_exit().success());
}
