//! The repairs that only a stack needs, and what any repair means for a Pulumi program.

use std::sync::Arc;

use super::{Refusal, Repair, Stop, import, refused};
use crate::catalog::pulumi::Release;
use crate::catalog::{self, Object, ResourceType};
use crate::inspect::{Inspector, Inventory};
use crate::state::pulumi::{Pending, Stack, StackEdit};
use crate::state::{Edit, NewResource, State};
use crate::value::text::counted;
use crate::value::{Path, Value, scalar_text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StackOperation {
    /// Mends the broken integrity rules that have a safe mend.
    Mend,
    Unprotect {
        address: String,
    },
    /// Ends a pending operation the way the tenant shows that it ended. `import_id` names what a creation made.
    Settle {
        address: String,
        import_id: Option<String>,
    },
    /// Ends a pending operation without asking the tenant.
    Drop {
        address: String,
    },
}

fn stack_of(state: &State) -> Result<&Stack, Refusal> {
    state.stack().ok_or_else(|| Refusal("this is Terraform state; `statemend stack` is for Pulumi stacks".to_owned()))
}

fn pending_on<'s>(state: &'s State, address: &str) -> Result<&'s Pending, Refusal> {
    let found = stack_of(state)?.pending().iter().find(|pending| pending.entry.urn == address);
    found.ok_or_else(|| Refusal(format!("no operation is pending on {address}; `statemend stack status` lists them")))
}

fn with_edit(summary: String, edit: StackEdit) -> Repair {
    Repair { edits: vec![Edit::Stack(edit)], ..Repair::new(summary) }
}

fn dropping(pending: &Pending) -> Repair {
    let address = pending.entry.urn.clone();
    with_edit(
        format!("settle the pending {} of {address}", pending.operation),
        StackEdit::Settle { address: address.into() },
    )
}

pub(super) fn plan_offline(state: &State, operation: &StackOperation) -> Result<Repair, Refusal> {
    match operation {
        StackOperation::Mend => mend(stack_of(state)?),
        StackOperation::Unprotect { address } => {
            stack_of(state)?;
            let resource = state.find(address)?;
            if !state.stack_entry(resource).is_some_and(|entry| entry.protect) {
                return Ok(Repair::new(format!("{address} is not protected")));
            }
            let edit = StackEdit::Unprotect { address: resource.address.clone() };
            Ok(with_edit(format!("unprotect {address}"), edit)
                .note("An update can now delete it. The next one protects it again if the program says so."))
        }
        StackOperation::Drop { address } => Ok(dropping(pending_on(state, address)?).note(
            "The tenant was not asked. If the operation made an object, no stack manages it; `check --unmanaged` finds it.",
        )),
        StackOperation::Settle { .. } => {
            Err(Refusal("this repair has to read the tenant; run it with credentials".to_owned()))
        }
    }
}

fn mend(stack: &Stack) -> Result<Repair, Refusal> {
    stack.require_known_features()?;
    let (mendable, others): (Vec<_>, Vec<_>) = stack.breaches().into_iter().partition(|breach| breach.is_mendable);
    if mendable.is_empty() {
        return match others.first() {
            Some(first) => Err(Refusal(format!("there is no safe mend: {first}. {}", first.rule.remedy()))),
            None => Ok(Repair::new("the stack breaks none of Pulumi's integrity rules")),
        };
    }
    let mut repair = with_edit(format!("mend {}", counted(mendable.len(), "broken rule")), StackEdit::Mend);
    let mends: indexmap::IndexSet<&str> = mendable.iter().map(|breach| breach.rule.mend()).collect();
    repair.notes.extend(mends.into_iter().map(str::to_owned));
    repair.notes.extend(others.iter().map(|breach| format!("Not mended: {breach}. {}.", breach.rule.remedy())));
    Ok(repair)
}

pub(super) fn settle(inspector: &Inspector, state_at: usize, address: &str, id: Option<&str>) -> Result<Repair, Stop> {
    let state = &inspector.inventory.states()[state_at];
    let pending = pending_on(state, address)?;
    if pending.operation == "creating" {
        return settle_creation(inspector, state_at, pending, id);
    }
    if id.is_some() {
        return Err(refused(format!("an ID settles only a creation, and {address} was {}", pending.operation)));
    }
    let held = inspector.inventory.get(state_at, address);
    let is_same_object =
        |held: &_| crate::inspect::Managed::resource(*held).id().is_none_or(|id| id == pending.entry.id);
    let Some(held) = held.filter(is_same_object) else {
        return Ok(dropping(pending)
            .note("It was not about an object that the stack manages now; the next update repeats it."));
    };
    if held.known().is_none() {
        return Err(cannot_tell(pending, "statemend cannot read that type"));
    }
    let mut repair = dropping(pending);
    let note = match (inspector.examine(held)?, pending.operation.as_str()) {
        (None, "deleting") => {
            repair.edits.push(Edit::Forget { address: address.into() });
            "The object is gone, so the deletion finished and its entry goes too."
        }
        (None, _) => "The object is gone. The entry stays; rebind or forget it.",
        (Some(_), "deleting") => "The object still exists, so its entry stays and the next update deletes it again.",
        (Some(examined), _) if examined.comparison.has_drift() => {
            "The object differs from the entry, so the change may have gone through; `accept` takes it in."
        }
        (Some(_), _) => "The object equals the entry in all that was compared, so the next update tries again.",
    };
    Ok(repair.note(note))
}

fn cannot_tell(pending: &Pending, why: &str) -> Stop {
    refused(format!(
        "cannot tell how the {} of {} ended: {why}. Look in the tenant, then give the object's import ID, or --drop",
        pending.operation, pending.entry.urn
    ))
}

fn settle_creation(
    inspector: &Inspector,
    state_at: usize,
    pending: &Pending,
    id: Option<&str>,
) -> Result<Repair, Stop> {
    let Some(resource_type) = catalog::find(&pending.entry.type_token) else {
        return Err(refused(format!(
            "statemend cannot read {}; `pulumi refresh` asks for the ID of what was created, and --drop forgets the operation",
            pending.entry.type_token
        )));
    };
    let import_id = match id {
        Some(id) => id.to_owned(),
        None => match &created(inspector, state_at, pending, resource_type)?[..] {
            [] => return Ok(dropping(pending).note("The tenant has no such object, so the next update creates it.")),
            [only] => {
                resource_type.import_id(&only.locator).ok_or_else(|| cannot_tell(pending, "it has no import ID"))?
            }
            several => {
                let ids: Vec<String> = several.iter().filter_map(|one| resource_type.import_id(&one.locator)).collect();
                return Err(cannot_tell(pending, &format!("several objects match ({})", ids.join(", "))));
            }
        },
    };
    let address = &pending.entry.urn;
    let wanted = super::Import { address: address.clone(), import_id, ..super::Import::default() };
    let (mut new, unseen) = import::read(inspector, state_at, &wanted, resource_type, Arc::clone(&pending.provider))?;
    // What the tenant does not reveal is what the program sent, not a default.
    let is_unseen = |name: &String| {
        unseen.assumed.contains(name)
            || resource_type.attributes.get(name).is_some_and(|it| it.unread.is_some() && !it.is_secret())
    };
    for (name, input) in pending.inputs.as_object().into_iter().flatten().filter(|(name, _)| is_unseen(name)) {
        if !crate::value::is_sealed(input) {
            new.attributes[name] = input.clone();
        }
    }
    new.secret_paths.extend(pending.secret_properties().map(Path::name));
    let summary = format!("settle the pending creating of {address}: it made {}", wanted.import_id);
    Ok(with_edit(summary, StackEdit::Adopt(Box::new(new))).note(
        "The object becomes the resource's, so no update creates it twice. Make sure that it did not exist before.",
    ))
}

/// The free objects that the program's inputs describe. None is proof that the creation made nothing.
fn created(
    inspector: &Inspector,
    state_at: usize,
    pending: &Pending,
    resource_type: &'static ResourceType,
) -> Result<Vec<Object>, Stop> {
    let tenant = inspector.inventory.tenant_of(state_at, resource_type.service, &pending.provider);
    let is_plain = |path: &Path| path.get(&pending.inputs).is_some_and(|value| scalar_text(&value).is_some());
    if let Ok(locator) = resource_type.locate(&pending.inputs) {
        return Ok(inspector.reader(resource_type, &tenant).object(&locator)?.into_iter().collect());
    }
    if !resource_type.is_listable()
        || resource_type.locate_siblings(&pending.inputs).is_err()
        || !resource_type.keys.iter().any(|key| key.iter().all(is_plain))
    {
        return Err(cannot_tell(pending, "its inputs do not name one object"));
    }
    // The search is the one for a lost object, so the creation stands in as a resource whose ID leads nowhere.
    let mut attributes = pending.inputs.clone();
    attributes[&resource_type.identity.attribute] = "pending".into();
    let stand_in = NewResource {
        address: pending.entry.urn.clone().into(),
        provider: Arc::clone(&pending.provider),
        schema_version: 0,
        attributes: attributes.clone(),
        configured: Vec::new(),
        secret_paths: Vec::new(),
        references: Vec::new(),
    };
    let mut states = inspector.inventory.states().to_vec();
    states[state_at] = Arc::new(
        states[state_at]
            .apply(&[Edit::Stack(StackEdit::Adopt(Box::new(stand_in)))])
            .map_err(crate::state::EditError::from)?,
    );
    let inventory = Inventory::new(states);
    let held = inventory.get(state_at, &pending.entry.urn).ok_or_else(|| cannot_tell(pending, "it is not managed"))?;
    let matches = Inspector { inventory: &inventory, ..*inspector }.matches_given(held, attributes)?;
    Ok(matches.into_iter().map(|found| found.object).collect())
}

/// An entry like the one that the package in use would write, for an import to follow.
pub(super) fn outputs_like(stack: &Stack, resource_type: &ResourceType, provider: &crate::state::Provider) -> Value {
    resource_type.outputs_in(stack.version_of(provider).and_then(Release::parse))
}

/// Leaves in `configured` only what a program can state for the package in use.
pub(super) fn narrow_to_inputs(stack: &Stack, resource_type: &ResourceType, new: &mut NewResource) {
    let release = stack.version_of(&new.provider).and_then(Release::parse);
    new.configured
        .retain(|name| resource_type.attributes.get(name).is_some_and(|it| resource_type.release_takes(release, it)));
}

/// Pulumi imports a resource afresh, in place of its entry, when the program's `import` option is not the stored one.
pub(super) fn warn_of_import_options(state: &State, repair: &mut Repair) {
    let rebound = repair.edits.iter().filter_map(|edit| match edit {
        Edit::Set { address, attribute, .. } if attribute == "id" => state.stack_entry(state.get(address)?),
        _ => None,
    });
    let (imported, others): (Vec<_>, Vec<_>) = rebound.partition(|entry| !entry.import_id.is_empty());
    let mut notes: Vec<String> = imported
        .iter()
        .map(|entry| {
            format!(
                "{} came in by the program's `import` option ({}). Remove that option: given the new ID, Pulumi would import it again and replace this entry.",
                entry.urn, entry.import_id
            )
        })
        .collect();
    if !others.is_empty() {
        notes.push(
            "If the program has an `import` option with the old ID, remove it, or the next update fails.".to_owned(),
        );
    }
    repair.notes.extend(notes);
}
