//! Takes live values into the state.

use super::{Repair, Stop, refused};
use crate::diff::{self, Change, ChangeKind, Comparison, Effect};
use crate::inspect::{Held, Inspector};
use crate::value::text::counted;
use crate::value::{MASK, Pattern, Value};

pub(super) fn plan<'a>(inspector: &Inspector<'a>, held: Held<'a>, paths: &[Pattern]) -> Result<Repair, Stop> {
    let (address, stored) = (&held.resource().address, held.resource().attributes());
    let Some(examined) = inspector.examine(held)? else {
        return Err(refused(format!(
            "the object of {address} is gone, so there is nothing to accept; rebind or forget it"
        )));
    };
    let taken = chosen(&examined.comparison, stored, paths)?;
    if taken.is_empty() {
        return Ok(Repair::new(format!("{address} has no drift to accept")));
    }
    if taken.iter().any(|change| change.live.to_string().contains(MASK)) {
        return Err(refused(format!(
            "a live value of {address} is masked in this snapshot; accept it with credentials"
        )));
    }
    let what = if let [only] = taken.as_slice() { only.path.to_string() } else { counted(taken.len(), "live value") };
    let plan = held.dialect().plan_word();
    let mut repair = Repair::new(format!("accept {what} in {address}"))
        .note(format!("The next {plan} still reverts whatever the configuration sets otherwise; change it there too, or ignore it there."));
    repair.set_changed(address, stored, &diff::take_live(stored, taken.into_iter())?);
    Ok(repair)
}

/// Naming a path takes ignored changes too, and noise where nothing else is there.
fn chosen<'c>(comparison: &'c Comparison, stored: &Value, paths: &[Pattern]) -> Result<Vec<&'c Change>, Stop> {
    let changes = || comparison.changes.iter().filter(|change| change.effect != Effect::Keep);
    if paths.is_empty() {
        return Ok(changes().filter(|change| change.is_drift()).collect());
    }
    let mut wanted: Vec<(&Pattern, bool)> = Vec::new();
    for pattern in paths {
        let below = || changes().filter(|change| pattern.covers(&change.path));
        if below().next().is_none() {
            explain_nothing_at(comparison, stored, pattern)?;
        }
        wanted.push((pattern, below().all(|change| change.kind == ChangeKind::Noise)));
    }
    let is_wanted = |change: &&Change| {
        wanted.iter().any(|(pattern, takes_noise)| {
            pattern.covers(&change.path) && (*takes_noise || change.kind != ChangeKind::Noise)
        })
    };
    Ok(changes().filter(is_wanted).collect())
}

/// A path with no change is fine only if it was compared and is equal.
fn explain_nothing_at(comparison: &Comparison, stored: &Value, pattern: &Pattern) -> Result<(), Stop> {
    let Ok(path) = pattern.to_string().parse::<crate::value::Path>() else { return Ok(()) };
    if let Some(whole) =
        comparison.changes.iter().find(|change| change.kind != ChangeKind::Noise && path.starts_with(&change.path))
    {
        Err(refused(format!("`{}` changed as a whole; accept that path instead", whole.path)))
    } else if comparison.unchecked.iter().any(|skipped| path.starts_with(skipped)) {
        Err(refused(format!("the tenant does not reveal `{path}`; give it a value with `set`")))
    } else if path.get(stored).is_none() {
        Err(refused(format!("nothing is stored at `{path}`; `statemend check` shows the paths that differ")))
    } else {
        Ok(())
    }
}
