//! Seeded keys, pastes, clicks and sizes. They run on a snapshot of the tenant, so no answer has to be waited for.

use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::{Driver, SECRET, World, key};
use crate::session::Options;
use crate::tui::dialogs::Page;
use crate::tui::jobs::Slot;
use crate::tui::keys::Action;
use crate::tui::main_screen::MainAction;
use crate::tui::message::Message;

const STEPS: usize = 500;
const STEPS_PER_WALK: usize = 50;
const PASTES: [&str; 7] =
    ["okta", "status:drift", "portal", "営業 \u{1b}[2J\u{202e}\nx", "gra7o3n3hiJGzAlnn5d7", "a=b c", "store-1"];

fn snapshot_options(world: &World) -> Options {
    world.open().press(":snapshot Enter").shows("Saved");
    Options { snapshot: Some(world.path("tenant.snapshot.json")), variables: Default::default(), ..world.options() }
}

fn monkey(ui: &mut Driver, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    for step in 0..STEPS {
        if step % STEPS_PER_WALK == 0 {
            // Back to the findings, where most repairs apply.
            ui.press("Esc Esc Esc Esc").find("status:id,missing,drift,tainted");
        }
        // Mostly keys that mean something here, so that the walk gets deep into the dialogs.
        let bindings = if random.u8(..10) == 0 { MainAction::bindings() } else { ui.model.bindings() };
        let event = match random.u8(..20) {
            0 => Event::Paste(random.choice(PASTES).unwrap().to_owned()),
            1 => {
                let kind = random.choice([
                    MouseEventKind::ScrollDown,
                    MouseEventKind::ScrollUp,
                    MouseEventKind::Down(MouseButton::Left),
                ]);
                Event::Mouse(MouseEvent {
                    kind: kind.unwrap(),
                    column: random.u16(..130),
                    row: random.u16(..40),
                    modifiers: KeyModifiers::NONE,
                })
            }
            2..5 => key("Down"),
            _ => {
                let binding = random.choice(bindings).unwrap();
                let Some(name) = random.choice(binding.keys) else {
                    ui.press(&binding.key().replace(' ', "_"));
                    continue;
                };
                key(name)
            }
        };
        ui.send(Message::Input(event));
        ui.run_jobs();
        let screen = ui.screen((random.u16(1..130), random.u16(1..40)));
        let is_revealed = ui.model.dialogs.find::<Page>().is_some_and(|page| page.title.contains("in clear"));
        assert!(is_revealed || !screen.contains(SECRET), "step {step}:\n{screen}");
        assert!(!screen.contains(['\u{1b}', '\u{202e}']), "step {step}");
    }
}

#[test]
fn nothing_panics_and_nothing_is_written_under_read_only() {
    let world = World::new();
    let options = Options { read_only: true, ..snapshot_options(&world) };
    let before = world.files();
    let mut ui = world.open_with(&world.project.states(), options, Some(world.project.plan()));
    monkey(&mut ui, 1);
    assert!(!ui.started.contains(&Slot::Write) && ui.model.cx.session.staged_count() == 0);
    assert!(world.files() == before);
}

#[test]
fn nothing_panics_while_repairing_and_the_states_stay_sound() {
    let world = World::new();
    let options = snapshot_options(&world);
    let mut ui = world.open_with(&world.project.states(), options, Some(world.project.plan()));
    monkey(&mut ui, 2);
    assert!(ui.started.contains(&Slot::Stage) && ui.started.contains(&Slot::Preview));
    assert_eq!(ui.model.cx.session.session().reloaded().unwrap().overview().state_problems, []);
}
