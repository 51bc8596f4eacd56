//! Seeded properties of whole commands.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::project::{Project, group, resource};
use crate::tenant::{group_id, live_group};

const APP: &str = "0oa00000000000000001";
const ASSIGNMENTS: &str = "okta_app_group_assignments.all";

fn text(random: &mut Rng) -> String {
    let pieces = ["a", " ", "\"", "\\", "${x}", "<&>", "é", "😀", "\n", "\u{2028}", "{}", "null"];
    (0..random.usize(1..5)).map(|_| random.choice(pieces).unwrap()).collect()
}

/// Some of six groups, each with a distinct priority.
fn ranked(random: &mut Rng) -> Vec<(u32, u32)> {
    let mut numbers: Vec<u32> = (1..=6).filter(|_| random.u8(..4) > 0).collect();
    random.shuffle(&mut numbers);
    let step = random.u32(1..=2);
    numbers.into_iter().zip(0..).map(|(number, place)| (number, place * step)).collect()
}

/// A group and an app's assignments, stored and live at random.
fn random_project(random: &mut Rng) -> Project {
    let block =
        |(number, priority), profile: Value| json!({"id": group_id(number), "priority": priority, "profile": profile});
    let blocks: Vec<Value> = ranked(random).into_iter().map(|entry| block(entry, json!("{\"role\":\"a\"}"))).collect();
    let stored = [
        resource(ASSIGNMENTS, json!({"app_id": APP, "group": blocks, "id": APP})),
        group("a", 1, &text(random), &text(random)),
    ];
    let assigned: Value = ranked(random).into_iter().map(|entry| block(entry, json!({"role": text(random)}))).collect();
    let groups = (1..=6).map(|number| live_group(number, &text(random), &text(random)));
    Project::new(&stored, groups.chain([(format!("/apps/{APP}/groups"), assigned)]))
}

#[test]
fn after_accept_check_is_clean() {
    for seed in 0..6 {
        let project = random_project(&mut Rng::with_seed(seed));
        project.run(&["check"]).exits(2);
        for address in [ASSIGNMENTS, "okta_group.a"] {
            project.run(&["accept", address, "--write"]).exits(0);
        }
        project.run(&["check"]).exits(0);
    }
}

#[test]
fn repairs_and_then_their_rollback_are_the_identity() {
    for seed in 0..6 {
        let random = &mut Rng::with_seed(seed);
        let (project, value, other) = (random_project(random), text(random), group_id(2));
        let keyed = format!("module.m[0].okta_group.b[{}]", Value::from(text(random).replace('$', "")));
        let mut repairs = [
            &["accept", ASSIGNMENTS][..],
            &["set", "okta_group.a", "description", &value],
            &["rebind", "okta_group.a", &other],
            &["import", &keyed, "00g00000000000000003"],
        ];
        random.shuffle(&mut repairs);
        let last = random.choice([&["forget", ASSIGNMENTS][..], &["move", "okta_group.a", "okta_group.z[0]"]]).unwrap();
        let before = project.content();
        for repair in repairs[..2].iter().chain([&last]) {
            project.run(&[repair, &["--write"][..]].concat()).exits(0);
        }
        assert_ne!(project.content(), before);
        project.run(&["rollback", "1", "--write"]).exits(0);
        assert_eq!(project.content(), before, "seed {seed}");
    }
}
