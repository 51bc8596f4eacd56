//! Compares one resource with its live object.

use jiff::civil::Date;

use super::{Candidate, Finding, FindingView, Handle, Inventory, Managed, Status, WarningKind, mask_for};
use crate::catalog::{Locator, Object, Reader, ResourceType};
use crate::diff::{self, Change, ChangeKind, Comparison, IgnoreRule, Ranking, Sides};
use crate::hint::Hint;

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

/// A resource compared with a live object. Nothing in it is masked.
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
    pub fn reader_of(&self, managed: Managed<'a>) -> Result<(Reader<'a>, &'a Locator), Halt> {
        let unreadable = |message: String, hint| {
            Halt::Unreadable(Failure { hint, ..Failure::new(FailureKind::NotConnected, message) })
        };
        let resource = managed.resource();
        let Some((resource_type, tenant)) = managed.known() else {
            let why = managed.why_unsupported().map(|why| format!(", since {why}")).unwrap_or_default();
            let message = format!("statemend cannot read {} itself{why}", resource.type_name);
            return Err(unreadable(message, Some(Hint::ReadViaProvider)));
        };
        if !resource.attributes().is_object() {
            let message = "its entry in the state has no attributes; forget it, and import it again";
            return Err(unreadable(message.to_owned(), None));
        }
        let locator = managed.locator().ok_or_else(|| {
            let name = resource_type.locate(resource.attributes()).err().unwrap_or("id");
            let message = format!("`{name}` is empty or secret in the state, so the object cannot be looked up");
            unreadable(message, Some(Hint::SetValue))
        })?;
        Ok((self.reader(resource_type, tenant), locator))
    }

    /// Compares a resource with its own object. `None` if that is gone.
    pub fn examine(&self, managed: Managed<'a>) -> Result<Option<Examined>, Halt> {
        let (reader, locator) = self.reader_of(managed)?;
        let Some((object, untracked)) = reader.tracked_object(locator, managed.resource().attributes())? else {
            return Ok(None);
        };
        if reader.resource_type.is_listable() && reader.id_of(&object.body).is_none() {
            let message = "the answer has no ID, so it is not the object; check the tenant's URL and any proxy";
            return Err(Halt::Unreadable(Failure::new(FailureKind::Unavailable, message)));
        }
        let mut examined = self.beside(managed, object)?;
        if let Some(untracked) = &untracked {
            examined.comparison.note_untracked(untracked);
        }
        if let Some(release) = managed.release() {
            examined.comparison.excuse_set_order(&reader.resource_type.attributes, release);
        }
        self.report_strays(managed, &mut examined);
        self.excuse_renumbering(managed, &reader, &mut examined.comparison.changes)?;
        self.apply_rules(managed, &mut examined.comparison.changes);
        Ok(Some(examined))
    }

    fn sides(&self) -> Sides {
        if self.answers.are_masked() { Sides::STATE_SNAPSHOT } else { Sides::STATE_LIVE }
    }

    pub fn apply_rules(&self, managed: Managed, changes: &mut [Change]) {
        let rules = managed.project().within(self.rules).map_or(&[][..], Vec::as_slice);
        IgnoreRule::apply_all(rules, self.today, &managed.resource().address, changes);
    }

    /// Some attributes are compared only while a switch is on. This gives the drift in those that `changed` turns on.
    pub fn uncovered_by(
        &self,
        managed: Managed<'a>,
        examined: &Examined,
        changed: &Value,
    ) -> Result<Vec<Change>, Halt> {
        let (reader, _) = self.reader_of(managed)?;
        let was_unchecked = |name: &str, _: &_| examined.comparison.unchecked.contains(&Path::name(name));
        let live = reader.project_some(&examined.object, changed, was_unchecked)?;
        let mut changes = diff::compare(self.sides(), Some(&reader.resource_type.attributes), changed, &live).changes;
        self.apply_rules(managed, &mut changes);
        changes.retain(Change::is_drift);
        Ok(changes)
    }

    /// Compares a resource with any object of its type, such as a candidate.
    pub fn beside(&self, managed: Managed<'a>, object: Object) -> Result<Examined, Halt> {
        let (reader, _) = self.reader_of(managed)?;
        if managed.dialect().conventions().omits_nulls {
            let (live, comparison) = super::pulumi::compare(managed, &reader, &object)?;
            return Ok(Examined { object, live, comparison });
        }
        let stored = managed.resource().attributes();
        let live = reader.project(&object, stored)?;
        let comparison = diff::compare(self.sides(), Some(&reader.resource_type.attributes), stored, &live);
        Ok(Examined { object, live, comparison })
    }

    /// Stops only with [`Halt::Pending`]: a failure is a finding too.
    pub fn finding(&self, managed: Managed<'a>) -> Result<Finding, Halt> {
        if managed.known().is_none() {
            return Ok(self.masked(managed, self.unread_view(managed), &[]));
        }
        match self.judge(managed) {
            Err(Halt::Unreadable(failure)) => Ok(self.unreadable_finding(managed, failure)),
            other => other,
        }
    }

    pub fn unreadable_finding(&self, managed: Managed<'a>, failure: Failure) -> Finding {
        let mut view = self.unread_view(managed);
        view.fail(failure);
        self.masked(managed, view, &[])
    }

    /// A finding from a comparison with any object, such as a candidate. `live` may hold secrets that no state does.
    pub fn compared_finding(&self, managed: Managed<'a>, comparison: Comparison, live: &[&Value]) -> Finding {
        let mut view = self.unread_view(managed);
        view.record(comparison);
        self.masked(managed, view, live)
    }

    fn masked(&self, managed: Managed, view: FindingView, live: &[&Value]) -> Finding {
        // Most findings show nothing of the live object, and a resource's own mask is costly to make.
        let has_keys = view.unchecked.iter().any(|path| path.steps().len() > 1);
        let shows_live = !view.changes.is_empty() || !view.warnings.is_empty() || has_keys;
        let view = if shows_live { self.mask(managed, live).apply(view) } else { self.secrets.mask(view) };
        Finding::new(Handle::Managed(managed.target()), view)
    }

    /// What the state alone says: `unsupported`, with everything unchecked.
    pub(super) fn unread_view(&self, managed: Managed<'a>) -> FindingView {
        let resource = managed.resource();
        let known = managed.known().map(|(resource_type, _)| resource_type);
        let names = resource.attributes().as_object().into_iter().flat_map(|members| members.keys());
        let mut finding = FindingView {
            tenant: managed.known().map(|(_, tenant)| tenant.clone()),
            id: resource.id().map(str::to_owned),
            import_id: known.zip(managed.locator()).and_then(|(known, locator)| known.own_import_id(locator)),
            label: known.and_then(|known| known.label(resource.attributes())),
            unchecked: names.map(Path::name).collect(),
            tainted: resource.tainted,
            why_unsupported: managed.why_unsupported(),
            one_off: if known.is_none() { crate::catalog::one_off_of(resource) } else { None },
            ..FindingView::new(managed.dialect(), &resource.type_name, Status::Unsupported)
        };
        if managed.has_deposed() {
            finding.warn(
                WarningKind::Deposed,
                "An older object is deposed at this address; the next apply destroys it.".to_owned(),
            );
        }
        if resource.tainted {
            for danger in known.iter().flat_map(|known| known.dangers_of(resource.attributes())) {
                finding.warn(WarningKind::Danger, danger.text.clone());
            }
        }
        finding.warnings.extend(super::conflicts::of(managed));
        finding.warnings.extend(super::owned_lists::conflicts_of(managed));
        finding
    }

    /// Whether a live value comes from a snapshot that hides some of it, so that it must not be stored.
    pub fn is_masked(&self, live: &Value) -> bool {
        self.answers.are_masked() && live.to_string().contains(MASK)
    }

    pub fn mask(&self, managed: Managed, live: &[&Value]) -> Mask<'a> {
        mask_for(self.secrets, &managed.resource().type_name, Some(managed.resource()), live)
    }

    fn judge(&self, managed: Managed<'a>) -> Result<Finding, Halt> {
        let Some(examined) = self.examine(managed)? else { return self.judge_lost(managed) };
        let (dead, names) = self.follow_references(managed, &examined)?;
        let mut view = FindingView { names, ..self.unread_view(managed) };
        view.warnings.extend(dead);
        view.note_unrefreshed(managed, &examined);
        view.record(examined.comparison);
        self.relate(managed, &examined.live, &mut view)?;
        Ok(self.masked(managed, view, &[&examined.live, &examined.object.body]))
    }

    fn judge_lost(&self, managed: Managed<'a>) -> Result<Finding, Halt> {
        let (reader, _) = self.reader_of(managed)?;
        let candidate = |found: &super::Match| {
            let locator = &found.object.locator;
            let id = reader.resource_type.state_id(locator).unwrap_or_else(|| locator.to_string());
            Candidate { id, certain: found.certain, why: found.why.clone() }
        };
        let candidates = self.matches(managed)?.iter().map(candidate).collect();
        let mut finding = FindingView { candidates, ..self.unread_view(managed) };
        finding.status = if finding.candidates.is_empty() { Status::Missing } else { Status::IdChanged };
        if reader.resource_type.plan_fails_when_gone {
            let message = "The provider fails every plan on this dead entry, so only editing the state helps.";
            finding.warn(WarningKind::PlanFails, message.to_owned());
        }
        self.relate(managed, &Value::Null, &mut finding)?;
        Ok(self.masked(managed, finding, &[]))
    }

    /// Marks a changed priority as noise if the managed resources under the same parent are still in the same order.
    fn excuse_renumbering(&self, managed: Managed<'a>, reader: &Reader, changes: &mut [Change]) -> Result<(), Halt> {
        let is_rank =
            |path: &Path| path.steps().len() == 1 && reader.resource_type.attributes.at(path).is_some_and(|it| it.rank);
        let Some(change) = changes.iter_mut().find(|change| change.is_drift() && is_rank(&change.path)) else {
            return Ok(());
        };
        let Some(family) = managed.family() else { return Ok(()) };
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
