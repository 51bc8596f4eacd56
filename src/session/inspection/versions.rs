//! Compares a state with another version of it, and asks the tenant about each difference.

use super::{Filter, Inspection};
use crate::compare::{Against, Choice, Judgement, Pair, Report, Unread, Versions};
use crate::hint::Notice;
use crate::live::Urgency;
use crate::repair::Restore;
use crate::session::Version;
use crate::state::Copier;

impl Inspection<'_> {
    /// Reads only the objects whose entries differ.
    pub async fn compare_with_version(self, version: &Version, filter: &Filter) -> Report {
        let (session, project, other) = (self.session, version.project, &*version.other);
        let versions = Versions { here: &session.states()[project], other };
        // The code's sensitive values must be known before anything is masked.
        session.evaluation(project);
        let (mut differing, mut same, mut hidden) = (Vec::new(), 0, Vec::new());
        for pair in versions.pairs() {
            let is_shown = filter.matches(&pair.either().address);
            match if let Pair::Both { here, other } = pair { Some(versions.differences(here, other)) } else { None } {
                Some((changes, unchecked)) if changes.is_empty() && is_shown && !unchecked.is_empty() => {
                    hidden.push(pair.either().address.to_string());
                }
                Some((changes, _)) if changes.is_empty() => same += usize::from(is_shown),
                _ if is_shown => differing.push(pair),
                _ => {}
            }
        }

        let mut judged: Vec<(Pair, Judgement)> = differing.iter().map(|pair| (*pair, Judgement::default())).collect();
        let judge = |at: &usize, answers: &_| versions.judge(session.inspector(answers), project, differing[*at]);
        let questions = (0..differing.len()).collect();
        let keep = |at: usize, outcome: Result<Judgement, _>| judged[at].1 = outcome.unwrap_or_default();
        session.live.resolve(questions, Urgency::First, judge, keep).await;
        let doubt = match judged.is_empty() {
            true => None,
            false => session.ask(|inspector| versions.doubt(inspector, project)).await.ok().flatten(),
        };

        let copier = Copier::new(&other.state, versions.here);
        let choices = versions.choose((session.inventory(), project), &copier, &judged, false);
        let describe = |((pair, mut judgement), choice): ((Pair, Judgement), Choice)| {
            if let Choice::BoundTo(holder) = &choice {
                let place = if holder.is_in_another_state { "in another state" } else { "here" };
                judgement.remark = Some(format!("Its object is bound to {} {place}", holder.address).into());
            }
            pair.describe(judgement, choice.is_taken() && !other.is_shown && doubt.is_none(), session.secrets())
        };
        let resources = judged.into_iter().zip(choices).map(describe).collect();
        let mut outputs = versions.outputs(session.secrets());
        outputs.retain(|output| output.address.as_ref().is_some_and(|address| filter.matches(address)));

        let mut warnings: Vec<Notice> = doubt.iter().map(|wrong| wrong.to_string().into()).collect();
        if Restore::has_other_lineage(versions.here, other) {
            warnings
                .push(format!("{} has another lineage: it may be the state of another project.", other.name).into());
        }
        warnings.extend(session.live.snapshot_taken().map(|taken| {
            format!("The verdicts rest on a snapshot of {}, not on the live tenant.", taken.strftime("%F %R UTC"))
                .into()
        }));
        let why = "they differ only in secrets that are encrypted, which proves nothing".into();
        let serial = other.state.serial().filter(|_| !other.is_shown).map(|serial| format!(" · serial {serial}"));
        let secrets = session.secrets();
        Report {
            against: Against::State,
            here: secrets.mask(session.state_title(project)),
            other: secrets.mask(format!("{}{}", other.name, serial.unwrap_or_default())),
            resources,
            outputs,
            same,
            unread: secrets.mask(Vec::from_iter((!hidden.is_empty()).then_some(Unread { subjects: hidden, why }))),
            warnings: secrets.mask(warnings),
            is_incomplete: false,
        }
    }
}
