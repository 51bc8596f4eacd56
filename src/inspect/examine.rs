//! Compares one resource with its live object.

use jiff::civil::Date;

use super::{Candidate, Finding, Inventory, Managed, Status, WarningKind, mask_for};
use crate::catalog::{Locator, Object, Reader, ResourceType};
use crate::diff::{self, Change, ChangeKind, Comparison, IgnoreRule, Ranking, Sides};
use crate::state::Dialect;
use crate::tenant::{Answers, Failure, FailureKind, Halt, Tenant, gather};
use crate::value::{MASK, Mask, Path, Secrets, Value};

#[derive(Clone, Copy)]
pub struct Inspector<'a> {
    pub inventory: &'a Inventory,
    pub answers: &'a Answers,
    pub secrets: &'a Secrets,
    /// The ignore rules of each state's project.
    pub rules: &'a [Vec<IgnoreRule>],
    pub today: Date,
}

/// A resource beside a live object. Nothing in it is masked.
pub struct Examined {
    pub object: Object,
    pub live: Value,
    pub comparison: Comparison,
}

impl<'a> Inspector<'a> {
    pub fn reader<'r>(&self, resource_type: &'static ResourceType, tenant: &'r Tenant) -> Reader<'r>
    where
        'a: 'r,
    {
        Reader { resource_type, tenant, answers: self.answers }
    }

    /// How to read a resource, and where the state says that its object is.
    pub fn reader_of(&self, held: Managed<'a>) -> Result<(Reader<'a>, &'a Locator), Halt> {
        let unreadable = |message| Halt::Unreadable(Failure::new(FailureKind::NotConnected, message));
        let resource = held.resource();
        let Some((resource_type, tenant)) = held.known() else {
            return Err(unreadable(format!("statemend cannot read {} itself; try --via-provider", resource.type_name)));
        };
        if !resource.attributes().is_object() {
            return Err(unreadable(
                "its entry in the state has no attributes; forget it, and import it again".to_owned(),
            ));
        }
        let locator = held.locator().ok_or_else(|| {
            let name = resource_type.locate(resource.attributes()).err().unwrap_or("id");
            unreadable(format!(
                "`{name}` is empty or secret in the state, so the object cannot be looked up; `set` it first"
            ))
        })?;
        Ok((self.reader(resource_type, tenant), locator))
    }

    /// The resource beside its own object, or `None` if that is gone.
    pub fn examine(&self, held: Managed<'a>) -> Result<Option<Examined>, Halt> {
        let (reader, locator) = self.reader_of(held)?;
        let Some((object, untracked)) = reader.tracked_object(locator, held.resource().attributes())? else {
            return Ok(None);
        };
        if reader.resource_type.is_listable() && reader.id_of(&object.body).is_none() {
            let message = "the answer has no ID, so it is not the object; check the tenant's URL and any proxy";
            return Err(Halt::Unreadable(Failure::new(FailureKind::Unavailable, message)));
        }
        let mut examined = self.beside(held, object)?;
        if let Some(untracked) = &untracked {
            examined.comparison.note_untracked(untracked);
        }
        self.excuse_renumbering(held, &reader, &mut examined.comparison.changes)?;
        self.apply_rules(held, &mut examined.comparison.changes);
        Ok(Some(examined))
    }

    fn sides(&self) -> Sides {
        if self.answers.are_masked() { Sides::STATE_SNAPSHOT } else { Sides::STATE_LIVE }
    }

    fn apply_rules(&self, held: Managed, changes: &mut [Change]) {
        let rules = self.rules.get(held.state()).map_or(&[][..], Vec::as_slice);
        IgnoreRule::apply_all(rules, self.today, &held.resource().address, changes);
    }

    /// The drift in attributes that were unchecked, and that a switch among the `changed` attributes has turned on.
    pub fn uncovered_by(&self, held: Managed<'a>, examined: &Examined, changed: &Value) -> Result<Vec<Change>, Halt> {
        let (reader, _) = self.reader_of(held)?;
        let was_unchecked = |name: &str, _: &_| examined.comparison.unchecked.contains(&Path::name(name));
        let live = reader.project_some(&examined.object, changed, was_unchecked)?;
        let mut changes = diff::compare(self.sides(), Some(&reader.resource_type.attributes), changed, &live).changes;
        self.apply_rules(held, &mut changes);
        changes.retain(Change::is_drift);
        Ok(changes)
    }

    /// The resource beside any object of its type, such as a candidate.
    pub fn beside(&self, held: Managed<'a>, object: Object) -> Result<Examined, Halt> {
        let (reader, _) = self.reader_of(held)?;
        if held.dialect() == Dialect::Pulumi {
            let (live, comparison) = super::pulumi::compare(held, &reader, &object)?;
            return Ok(Examined { object, live, comparison });
        }
        let stored = held.resource().attributes();
        let live = reader.project(&object, stored)?;
        let comparison = diff::compare(self.sides(), Some(&reader.resource_type.attributes), stored, &live);
        Ok(Examined { object, live, comparison })
    }

    /// Stops only with [`Halt::Pending`]: a failure is a finding too.
    pub fn finding(&self, held: Managed<'a>) -> Result<Finding, Halt> {
        let mut finding = self.unread_finding(held);
        if held.known().is_some() {
            match self.judge(held, &mut finding) {
                Err(Halt::Unreadable(failure)) => self.mark_unreadable(&mut finding, failure),
                other => other?,
            }
        }
        Ok(finding)
    }

    /// What the state alone says: `unsupported`, with everything unchecked.
    pub fn unread_finding(&self, held: Managed<'a>) -> Finding {
        let resource = held.resource();
        let known = held.known().map(|(resource_type, _)| resource_type);
        let scrub = |text: &str| self.secrets.scrub(text).into_owned();
        let mut finding = Finding {
            state: held.state(),
            tenant: held.known().map(|(_, tenant)| tenant.clone()),
            id: resource.id().map(scrub),
            import_id: known
                .zip(held.locator())
                .and_then(|(known, locator)| known.import_id(locator))
                .as_deref()
                .map(scrub),
            label: known.and_then(|known| known.label(resource.attributes())).as_deref().map(scrub),
            unchecked: resource
                .attributes()
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, _)| Path::name(name))
                .collect(),
            ..Finding::of(resource, held.dialect(), Status::Unsupported)
        };
        if held.has_deposed() {
            finding.warn(
                WarningKind::Deposed,
                "An older object is deposed at this address; the next apply destroys it.".to_owned(),
            );
        }
        for danger in
            known.iter().filter(|_| resource.tainted).flat_map(|known| known.dangers_of(resource.attributes()))
        {
            finding.warn(WarningKind::Danger, danger.text.clone());
        }
        finding.warnings.extend(super::conflicts::of(held));
        finding
    }

    pub fn mark_unreadable(&self, finding: &mut Finding, failure: Failure) {
        finding.status = Status::Unreadable;
        finding.failure = Some(Failure::new(failure.kind, self.secrets.scrub(&failure.message)));
    }

    /// Whether a live value comes from a snapshot that hides some of it, so that it must not be stored.
    pub fn is_masked(&self, live: &Value) -> bool {
        self.answers.are_masked() && live.to_string().contains(MASK)
    }

    pub fn mask(&self, held: Managed, live: &[&Value]) -> Mask<'a> {
        mask_for(self.secrets, &held.resource().type_name, Some(held.resource()), live)
    }

    /// Sets a finding's status and changes from a comparison with `live`, masking them.
    pub fn record(&self, held: Managed, live: &Value, comparison: Comparison, finding: &mut Finding) {
        self.record_masked(held, &[live], comparison, finding);
    }

    /// As [`Self::record`], hiding the secrets of each of `live`.
    pub fn record_masked(&self, held: Managed, live: &[&Value], comparison: Comparison, finding: &mut Finding) {
        finding.status = if comparison.has_drift() { Status::Drifted } else { Status::InSync };
        finding.unchecked = comparison.unchecked;
        finding.changes = comparison.changes;
        let has_keys = finding.unchecked.iter().any(|path| path.steps().len() > 1);
        if finding.changes.is_empty() && finding.warnings.is_empty() && !has_keys {
            return;
        }
        let mask = self.mask(held, live);
        for change in &mut finding.changes {
            (change.left, change.right) =
                (mask.hide(&change.path, &change.left), mask.hide(&change.path, &change.right));
            change.path = mask.hide_path(&change.path);
        }
        finding.unchecked.iter_mut().for_each(|path| *path = mask.hide_path(path));
        for warning in finding.warnings.iter_mut().filter(|warning| warning.kind == WarningKind::DeadReference) {
            warning.message = mask.scrub(&warning.message);
        }
        finding.names.retain(|id, _| mask.scrub(id) == *id);
    }

    fn judge(&self, held: Managed<'a>, finding: &mut Finding) -> Result<(), Halt> {
        let Some(examined) = self.examine(held)? else { return self.judge_lost(held, finding) };
        let (dead, names) = self.follow_references(held, &examined)?;
        finding.warnings.extend(dead);
        finding.names = names;
        // The response may name a secret that no stored attribute holds.
        self.record_masked(held, &[&examined.live, &examined.object.body], examined.comparison, finding);
        Ok(())
    }

    fn judge_lost(&self, held: Managed<'a>, finding: &mut Finding) -> Result<(), Halt> {
        let (reader, _) = self.reader_of(held)?;
        let candidate = |found: &super::Match| {
            let locator = &found.object.locator;
            let id = reader.resource_type.state_id(locator).unwrap_or_else(|| locator.to_string());
            Candidate { id: self.secrets.scrub(&id).into_owned(), certain: found.certain, why: found.why.clone() }
        };
        finding.candidates = self.matches(held)?.iter().map(candidate).collect();
        finding.status = if finding.candidates.is_empty() { Status::Missing } else { Status::IdChanged };
        if reader.resource_type.plan_fails_when_gone {
            let message = "The provider fails every plan on this dead entry, so only editing the state helps.";
            finding.warn(WarningKind::PlanFails, message.to_owned());
        }
        Ok(())
    }

    /// A priority can only be judged beside those of the other resources under the same parent.
    fn excuse_renumbering(&self, held: Managed<'a>, reader: &Reader, changes: &mut [Change]) -> Result<(), Halt> {
        let is_rank =
            |path: &Path| path.steps().len() == 1 && reader.resource_type.attributes.at(path).is_some_and(|it| it.rank);
        let Some(change) = changes.iter_mut().find(|change| change.is_drift() && is_rank(&change.path)) else {
            return Ok(());
        };
        let Some(family) = held.family() else { return Ok(()) };
        let name = change.path.attribute();
        let ranking = self.inventory.rankings.get_or(family.clone(), || {
            let siblings = reader.objects_under(&family.2)?.unwrap_or_default();
            let rank_of = |object: &Object| reader.project_some(object, &Value::Null, |wanted, _| wanted == name);
            let ranks = gather(siblings.iter().map(rank_of))?;
            let live =
                || siblings.iter().zip(&ranks).filter_map(|(object, ranks)| Some((object, ranks[name].as_i64()?)));
            let stored_rank = |object: &Object| {
                let holder =
                    self.inventory.holders(&reader.resource_type.key_of(reader.tenant, &object.locator)).next()?;
                Some(holder.resource().attributes()[name].as_i64())
            };
            let managed: Vec<_> = live().filter_map(|(object, rank)| Some((stored_rank(object)?, rank))).collect();
            Ok(Ranking::new(&managed, live().map(|(_, rank)| rank).collect()))
        });
        match ranking {
            Ok(ranking) => change.reason = ranking.noise(&change.left, &change.right),
            Err(Halt::Unreadable(_)) => {}
            Err(pending) => return Err(pending),
        }
        if change.reason.is_some() {
            change.kind = ChangeKind::Noise;
        }
        Ok(())
    }
}
