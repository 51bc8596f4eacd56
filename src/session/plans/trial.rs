//! Tries each remedy in memory before it is offered. One that would be refused is left for a person to do.

use std::collections::HashMap;
use std::sync::Arc;

use super::{ExplainedPlan, Plans};
use crate::plan::{Explained, Explanation, Fix};
use crate::session::{Options, Session, Work};
use crate::tool::Cancel;

/// A trial costs as much as the project is large, so together they go through about this many resources.
const RESOURCE_BUDGET: usize = 20_000;
const FEWEST_TRIALS: usize = 8;
const MOST_TRIALS: usize = 200;

/// The refusal's reason, or an empty one where there is simply no code or state to change.
type Verdict = Result<(), String>;

impl Plans<'_> {
    /// Past the budget, a remedy shares the verdict of the same one for its block, and is otherwise offered untried.
    pub(super) async fn with_workable_remedies(
        self,
        explained: &ExplainedPlan,
        mut explanation: Explanation,
    ) -> Explanation {
        let session = self.session;
        let state = explained.project.within(session.states());
        let has_code = || session.evaluation(explained.project).is_some_and(|evaluation| evaluation.has_code());
        let size = state.map_or(1, |state| state.objects().len().max(1));
        let mut trials_left = (RESOURCE_BUDGET / size).clamp(FEWEST_TRIALS, MOST_TRIALS);
        // A trial writes nothing, and the remedies should read the same under any flag.
        let sandbox = Session {
            options: Arc::new(Options { read_only: false, ..Options::clone(&session.options) }),
            ..session.clone()
        };
        let mut by_block: HashMap<(String, Fix), Verdict> = HashMap::new();
        for change in &mut explanation.changes {
            let block =
                change.address.terraform().map_or_else(|_| change.address.to_string(), |it| it.block().to_string());
            for at in 0..change.remedies.len() {
                let Some(fix) = change.remedies[at].fix.clone() else { continue };
                let earlier = by_block.get(&(block.clone(), fix.clone()));
                let verdict = match (&fix, earlier) {
                    _ if state.is_none() || fix.edits_code() && !has_code() => Err(String::new()),
                    // The tenant has just shown these to be possible.
                    (Fix::Import { .. } | Fix::Rebind { .. }, _) => Ok(()),
                    (Fix::IgnoreChanges { .. } | Fix::PreventDestroy | Fix::PinLookup { .. }, Some(same)) => {
                        same.clone()
                    }
                    _ if trials_left == 0 => earlier.cloned().unwrap_or(Ok(())),
                    _ => {
                        trials_left -= 1;
                        trial(&sandbox, explained, change, &fix).await
                    }
                };
                if let Err(reason) = &verdict {
                    change.remedies[at].leave_to_a_person(reason);
                }
                by_block.insert((block.clone(), fix), verdict);
            }
        }
        explanation
    }
}

async fn trial(session: &Session, explained: &ExplainedPlan, change: &Explained, fix: &Fix) -> Verdict {
    let request = crate::session::Request { tenant_confirmed: true, ..explained.request([(change, fix)]) };
    match session.preview(request, Work::silent(&Cancel::default())).await {
        Ok((_, stage)) if stage.is_change() => Ok(()),
        Ok(_) => Err("it is so already".to_owned()),
        Err(error) => Err(session.notice(&error).text.clone()),
    }
}
