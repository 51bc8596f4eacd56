//! An ignore rule as the paths that `ignoreChanges` takes.

use indexmap::IndexSet;

use crate::value::{Path, Pattern, Segment, Step, Value};

/// Pulumi has no `**`, so that is expanded to the paths that the outputs have. A path into JSON text ends at that text,
/// since Pulumi cannot see into it.
pub fn ignore_paths(pattern: &Pattern, outputs: &Value) -> Vec<String> {
    if pattern.segments().contains(&Segment::AnyDepth) {
        let mut found = IndexSet::new();
        collect_covered(pattern, outputs, &mut Path::default(), &mut found);
        return found.into_iter().collect();
    }
    let prefix = |length: usize| pattern.segments()[..length].iter().cloned().collect::<Pattern>();
    let is_text = |prefix: &Pattern| {
        let has_wildcard = prefix.segments().iter().any(|segment| !matches!(segment, Segment::Exact(_)));
        let found = prefix.select(outputs);
        found.is_some_and(|found| if has_wildcard { found[0].is_string() } else { found.is_string() })
    };
    vec![spell(&(1..pattern.segments().len()).map(prefix).find(is_text).unwrap_or_else(|| pattern.clone()))]
}

fn collect_covered(pattern: &Pattern, value: &Value, at: &mut Path, found: &mut IndexSet<String>) {
    if !at.steps().is_empty() && pattern.covers(at) {
        let general =
            |step: &Step| if matches!(step, Step::Index(_)) { Segment::AnyIndex } else { Segment::Exact(step.clone()) };
        found.insert(spell(&at.steps().iter().map(general).collect()));
        return;
    }
    let children: Vec<(Step, &Value)> = match value {
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (Step::Index(index), item)).collect(),
        Value::Object(members) => members.iter().map(|(name, item)| (Step::Name(name.clone()), item)).collect(),
        _ => return,
    };
    for (step, child) in children {
        at.push(step);
        collect_covered(pattern, child, at, found);
        at.pop();
    }
}

/// Below the top, Pulumi's wildcard is `[*]` for keys and positions alike.
fn spell(pattern: &Pattern) -> String {
    let respell = |(at, segment): (usize, &Segment)| {
        if at > 0 && *segment == Segment::AnyName { Segment::AnyIndex } else { segment.clone() }
    };
    pattern.segments().iter().enumerate().map(respell).collect::<Pattern>().to_string()
}
