//! Reads the entries of a large state on two threads, ahead of the walk that checks its structure.
//!
//! Where entries start is guessed from the tools' indentation. The walk takes an entry only if it arrives at the same
//! offset by itself, so a wrong guess costs time and nothing else.

use std::collections::VecDeque;
use std::thread;

use serde::Deserialize;

use crate::value::outline;

/// Below this, a thread costs more than it saves.
const LEAST_BYTES: usize = 1 << 20;
const ENTRY_START: &str = "\n    {";

pub struct ReadEntry<T> {
    pub offset: usize,
    pub length: usize,
    pub value: T,
}

pub fn entries<'t, T: Deserialize<'t> + Send>(text: &'t str) -> VecDeque<ReadEntry<T>> {
    let start_after = |offset: usize| {
        Some(offset + memchr::memmem::find(&text.as_bytes()[offset..], ENTRY_START.as_bytes())? + ENTRY_START.len() - 1)
    };
    let starts = (text.len() >= LEAST_BYTES).then(|| start_after(0).zip(start_after(text.len() / 2)));
    let Some((first, middle)) = starts.flatten() else { return VecDeque::new() };
    thread::scope(|scope| {
        let second_half = thread::Builder::new().spawn_scoped(scope, || run(text, middle, text.len()));
        let mut entries = run(text, first, middle);
        entries.extend(second_half.ok().and_then(|thread| thread.join().ok()).into_iter().flatten());
        entries
    })
}

/// The entries that follow each other from `offset` on, and start before `end`.
fn run<'t, T: Deserialize<'t>>(text: &'t str, mut offset: usize, end: usize) -> VecDeque<ReadEntry<T>> {
    let mut entries = VecDeque::new();
    while offset < end
        && let Some((value, length)) = outline::leading(&text[offset..])
    {
        entries.push_back(ReadEntry { offset, length, value });
        let Some(rest) = outline::after_space(&text[offset + length..]).strip_prefix(',') else { break };
        offset = text.len() - outline::after_space(rest).len();
    }
    entries
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::state::State;

    #[test]
    fn a_large_state_reads_the_same_in_any_layout_and_whatever_looks_like_an_entry() {
        let entry = |name: String| {
            let instance = json!({"schema_version": 0, "attributes": {"id": name, "note": "é".repeat(6_000)}});
            json!({"mode": "managed", "type": "a_b", "name": name, "provider": "provider.a", "instances": [instance]})
        };
        let entries = |prefix: &str, count| (0..count).map(|at| entry(format!("{prefix}{at}"))).collect::<Value>();
        let wanted: Vec<String> = (0..100).map(|at| format!("real{at}")).collect();
        for (before, after) in [(0, 0), (3, 0), (0, 300)] {
            let (before, after, real) = (entries("decoy", before), entries("decoy", after), entries("real", 100));
            let state = json!({"version": 4, "before": before, "resources": real, "after": after});
            let indented = format!("{state:#}");
            for text in [state.to_string(), indented.replace('\n', "\r\n"), indented.clone()] {
                let state = State::parse(text).unwrap();
                assert_eq!(state.objects().iter().map(|it| it.id().unwrap()).collect::<Vec<_>>(), wanted);
            }
            assert!(State::parse(indented.replacen("\"real80\",", "\"real80\"", 1)).is_err());
        }
    }
}
