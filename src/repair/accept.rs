//! Takes live values into the state.

use super::{Repair, Stop, refused};
use crate::diff::{self, Change, ChangeKind, Comparison, Effect};
use crate::inspect::{Inspector, Managed};
use crate::value::text::counted;
use crate::value::{Pattern, Value, collect_named_secrets};

pub(super) fn plan<'a>(inspector: &Inspector<'a>, held: Managed<'a>, paths: &[Pattern]) -> Result<Repair, Stop> {
    let (address, stored) = (&held.resource().address, held.resource().attributes());
    let Some(examined) = inspector.examine(held)? else {
        return Err(refused(format!(
            "the object of {address} is gone, so there is nothing to accept; rebind or forget it"
        )));
    };
    let mut taken = chosen(&examined.comparison, stored, paths)?;
    if taken.is_empty() {
        return Ok(Repair::new(format!("{address} has no drift to accept")));
    }
    let mut accepted = take(inspector, address, stored, &taken)?;
    let uncovered = if paths.is_empty() { inspector.uncovered_by(held, &examined, &accepted)? } else { Vec::new() };
    let uncovered: Vec<&Change> = uncovered.iter().collect();
    accepted = take(inspector, address, &accepted, &uncovered)?;
    taken.extend(uncovered);
    let what = match taken.as_slice() {
        [only] => inspector.mask(held, &[&examined.object.body]).hide_path(&only.path).to_string(),
        several => counted(several.len(), "live value"),
    };
    let plan = held.dialect().plan_word();
    let mut repair = Repair::new(format!("accept {what} in {address}"))
        .note(format!("The next {plan} still reverts whatever the configuration sets otherwise; change it there too, or ignore it there."));
    collect_named_secrets(&examined.object.body, &mut repair.secrets);
    repair.set_changed(address, stored, &accepted);
    Ok(repair)
}

fn take(inspector: &Inspector, address: &str, stored: &Value, changes: &[&Change]) -> Result<Value, Stop> {
    if changes.iter().any(|change| inspector.is_masked(&change.right)) {
        return Err(refused(format!(
            "a live value of {address} is masked in this snapshot; accept it with credentials"
        )));
    }
    Ok(diff::take_right(stored, changes.iter().copied())?)
}

/// Naming a path takes ignored changes too, and noise where nothing else is there.
fn chosen<'c>(comparison: &'c Comparison, stored: &Value, paths: &[Pattern]) -> Result<Vec<&'c Change>, Stop> {
    let changes = || comparison.changes.iter().filter(|change| change.effect != Effect::Keep);
    if paths.is_empty() {
        return Ok(comparison.to_take(Change::is_drift));
    }
    let mut wanted: Vec<(&Pattern, bool)> = Vec::new();
    for pattern in paths {
        let below = || changes().filter(|change| pattern.covers(&change.path));
        if below().next().is_none() {
            explain_nothing_at(comparison, stored, pattern)?;
        }
        wanted.push((pattern, below().all(|change| change.kind == ChangeKind::Noise)));
    }
    Ok(comparison.to_take(|change| {
        let is_named = |(pattern, takes_noise): &(&Pattern, bool)| {
            pattern.covers(&change.path) && (*takes_noise || change.kind != ChangeKind::Noise)
        };
        change.effect != Effect::Keep && wanted.iter().any(is_named)
    }))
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
