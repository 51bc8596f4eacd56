//! What the code says about the next plan for a drifted or tainted resource.

use std::collections::HashSet;

use super::configured::{known_arguments, reach};
use super::differences::drift;
use super::{CodeInspector, CodeKind};
use crate::code::eval::{Instance, Standing};
use crate::diff::{Change, Sides};
use crate::inspect::{Finding, FindingView, Managed, Status};
use crate::tenant::Halt;
use crate::value::{Path, Step};

impl<'a> CodeInspector<'a> {
    /// The finding with the forecast that the code allows. Stops only with [`Halt::Pending`].
    pub fn foresee(&self, managed: Managed<'a>, finding: Finding) -> Result<Finding, Halt> {
        let Standing::Declared(instance) = self.evaluation.standing(&managed.resource().address) else {
            return Ok(finding);
        };
        let mut view = FindingView::clone(&finding);
        match self.correct(&mut view, managed, instance) {
            Ok(()) => Ok(Finding::new(finding.handle, self.inspector.secrets.mask(view))),
            Err(Halt::Unreadable(_)) => Ok(finding),
            Err(pending) => Err(pending),
        }
    }

    fn correct(&self, view: &mut FindingView, managed: Managed<'a>, instance: &Instance) -> Result<(), Halt> {
        if view.tainted && view.status == Status::InSync {
            for finding in self.differences(instance, &managed.resource().address)? {
                if let CodeKind::Differs { path, .. } = &finding.kind {
                    view.forecast.not_live.push(path.clone());
                }
            }
        }
        let (Status::Drifted, Some((known, _))) = (view.status, managed.known()) else { return Ok(()) };
        let Some(examined) = self.inspector.examine(managed)? else { return Ok(()) };
        let code = known_arguments(&instance.arguments, &known.attributes);
        let opposed = drift(Sides::CODE_LIVE, &known.attributes, &code, &examined.live, instance);
        let opposed: HashSet<&str> = opposed.iter().map(|change| change.path.attribute()).collect();
        let is_kept = |change: &Change| {
            let (path, name) = (&change.path, change.path.attribute());
            // An element that came or went is decided by its list.
            let depth = path.steps().len() - usize::from(matches!(path.steps().last(), Some(Step::Index(_))));
            let is_stated = reach(instance, &path.steps()[..depth].iter().cloned().collect::<Path>()).depth == depth;
            let is_result = known.attributes.along(path).any(|attribute| attribute.computed);
            instance.ignored.covers(path)
                || is_result && !is_stated
                || is_stated && code.get(name).is_some() && !opposed.contains(name)
        };
        let (missed, seen): (Vec<&Change>, Vec<&Change>) =
            view.changes.iter().filter(|change| change.is_drift()).partition(|change| view.is_unrefreshed(change));
        let (kept, is_opposed) = (seen.into_iter().filter(|it| is_kept(it)).count(), !missed.into_iter().all(is_kept));
        view.forecast.kept = kept;
        view.forecast.can_be_restored &= is_opposed;
        Ok(())
    }
}
