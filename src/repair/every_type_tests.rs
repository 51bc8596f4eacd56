//! Holds `accept` to every type's samples, with the stored side damaged at random.

use fastrand::Rng;
use serde_json::json;

use super::Accept;
use super::testing::{carried_out, planned};
use crate::catalog::ResourceType;
use crate::catalog::tests::{assert_none, chosen_types};
use crate::inspect::Status;
use crate::inspect::samples::{Sample, samples_of};
use crate::inspect::testing::{World, state_of};
use crate::value::{Value, embedded_json, encode_embedded};

const ROUNDS: u64 = 3;

/// Changes values, drops elements and reorders lists, keeping every type.
fn damage(value: &mut Value, random: &mut Rng) {
    let is_hit = random.u8(..3) == 0;
    match value {
        Value::Array(items) => {
            items.retain(|_| !is_hit || random.bool());
            random.shuffle(items);
            items.iter_mut().for_each(|item| damage(item, random));
        }
        Value::Object(members) => members.values_mut().for_each(|member| damage(member, random)),
        _ if !is_hit => {}
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(_) => *value = random.u8(..6).into(),
        Value::String(text) => match embedded_json(text) {
            Some(mut inner) => {
                damage(&mut inner, random);
                *value = encode_embedded(inner);
            }
            None if text.is_empty() => {}
            None => text.push('x'),
        },
        Value::Null => {}
    }
}

/// Runs a check on each sample a few times, with `change` applied to every attribute that does not locate the object.
fn demand(change: impl Fn(&mut Value, &mut Rng), check: impl Fn(&str, Value, &Sample) -> Result<(), String>) {
    let locates = |found: &ResourceType, name: &str| {
        name == "id" || found.locating.iter().any(|locating| found.spellings(locating).any(|it| it == name))
    };
    let mut problems = Vec::new();
    for found in chosen_types() {
        for sample in samples_of(found) {
            for seed in 0..ROUNDS {
                let (mut attributes, mut random) = (sample.attributes.clone(), Rng::with_seed(seed));
                let free = attributes.as_object_mut().unwrap().iter_mut().filter(|(name, _)| !locates(found, name));
                free.for_each(|(_, value)| change(value, &mut random));
                let problem = check(&format!("{}.it", found.name), attributes, &sample).err();
                problems.extend(problem.map(|it| format!("{} ({}), seed {seed}: {it}", found.name, sample.about)));
            }
        }
    }
    assert_none(&problems);
}

fn accept(address: &str) -> Accept {
    Accept { addresses: vec![address.into()], paths: Vec::new() }
}

#[test]
fn accept_leaves_every_type_in_sync() {
    demand(damage, |address, attributes, sample| {
        let world = World::new(vec![state_of(&[(address, attributes)])], sample.tenant.clone());
        let (_, after) = carried_out(&world, &accept(address)).map_err(|refusal| refusal.0.text)?;
        let finding = World::new(vec![after], sample.tenant.clone()).finding(address);
        let drift: Vec<_> = finding
            .changes
            .iter()
            .filter(|it| it.is_drift())
            .map(|it| format!("{}: {} -> {}", it.path, it.left, it.right))
            .collect();
        if finding.status == Status::InSync { Ok(()) } else { Err(format!("{:?} in {drift:?}", finding.status)) }
    });
}

#[test]
fn values_of_the_wrong_type_end_in_a_finding_or_a_refusal() {
    let huge: Value = serde_json::from_str("-1e999").unwrap();
    let odd = [
        json!(null),
        json!(""),
        json!("{"),
        json!([null, [1]]),
        json!([{}, {}]),
        json!({"": []}),
        json!(i64::MIN),
        huge,
    ];
    let replace = |value: &mut Value, random: &mut Rng| value.clone_from(random.choice(&odd).unwrap());
    demand(replace, |address, attributes, sample| {
        let world = World::new(vec![state_of(&[(address, attributes)])], sample.tenant.clone());
        // Accepting must agree with the finding: edits for drift, none when in sync, and a refusal otherwise.
        match (world.finding(address).status, planned(&world, &accept(address))) {
            (Status::Drifted, Ok(repair)) if !repair.edits.is_empty() => Ok(()),
            (Status::InSync, Ok(repair)) if repair.edits.is_empty() => Ok(()),
            (Status::Unsupported | Status::Unreadable | Status::Missing | Status::IdChanged, Err(_)) => Ok(()),
            (status, Ok(repair)) => Err(format!("it is {status:?}, and accept gives {} edits", repair.edits.len())),
            (status, Err(refusal)) => Err(format!("it is {status:?}, and accept refuses: {}", refusal.0.text)),
        }
    });
}
