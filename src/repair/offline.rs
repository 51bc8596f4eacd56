//! The repairs that need no tenant.

use super::{Operation, Refusal, Repair, RuleEdit};
use crate::catalog::{self, Attribute, Attributes, Kind};
use crate::diff::IgnoreRule;
use crate::inspect::mask_for;
use crate::state::{Edit, Resource, State};
use crate::value::text::counted;
use crate::value::{Path, Secrets, Step, Value, is_sealed, kind_name};

pub fn plan_offline(state: &State, operation: &Operation) -> Result<Repair, Refusal> {
    match operation {
        Operation::Set { address, path, value, is_secret } => set(state, state.find(address)?, path, value, *is_secret),
        Operation::Forget { address } => Ok(forget(state, state.find(address)?)),
        Operation::Move { from, to } => relocate(state, from, to),
        Operation::Untaint { address } => Ok(untaint(state, state.find(address)?)),
        Operation::Ignore { rule, .. } => ignore(state, rule),
        Operation::Unignore { rule } => {
            let summary = format!("stop ignoring {} in {}", rule.path, rule.address);
            Ok(Repair { rules: vec![RuleEdit::Remove(rule.clone())], ..Repair::new(summary) })
        }
        Operation::PreventDestroy { address } => {
            Ok(Repair::new(format!("protect {} from destruction", state.find(address)?.address)))
        }
        Operation::Stack(operation) => super::pulumi::plan_offline(state, operation),
        Operation::Configure { summary, .. } => Ok(Repair::new(summary.clone())),
        Operation::Apply(file) => file.plan(state),
        Operation::Prepared(repair) => Ok(repair.clone()),
        Operation::Rebind { .. } | Operation::Import(_) | Operation::Accept { .. } => {
            Err(Refusal("this repair has to read the tenant; run it with credentials".to_owned()))
        }
    }
}

fn forget(state: &State, resource: &Resource) -> Repair {
    let (address, plan) = (&resource.address, state.dialect().plan_word());
    let mut repair = Repair::new(format!("forget {address}")).note(format!(
        "The object itself is left alone. While the configuration declares it, the next {plan} will create it again."
    ));
    repair.edits.push(Edit::Forget { address: address.clone() });
    let deposed =
        state.objects().iter().filter(|object| object.deposed.is_some() && object.address == *address).count();
    if deposed > 0 {
        repair.notes.push(format!(
            "{} at this address will be forgotten too, and never destroyed.",
            counted(deposed, "deposed object")
        ));
    }
    repair
}

fn relocate(state: &State, from: &str, to: &str) -> Result<Repair, Refusal> {
    let edits = state.moves(from, to)?.into_iter().map(|(from, to)| Edit::Move { from, to }).collect();
    let plan = state.dialect().plan_word();
    let plan = if state.stack().is_some() { "update" } else { plan };
    let note = format!(
        "The configuration must use the new address too, or the next {plan} destroys the object and creates another."
    );
    Ok(Repair { edits, ..Repair::new(format!("move {from} to {to}")).note(note) })
}

fn untaint(state: &State, resource: &Resource) -> Repair {
    let (address, plan) = (&resource.address, state.dialect().plan_word());
    if !resource.tainted {
        return Repair::new(format!("{address} is not tainted"));
    }
    let note = format!("The next {plan} will no longer replace it; any real difference becomes an update.");
    Repair {
        edits: vec![Edit::Untaint { address: address.clone() }],
        ..Repair::new(format!("untaint {address}")).note(note)
    }
}

fn ignore(state: &State, rule: &IgnoreRule) -> Result<Repair, Refusal> {
    let covered: Vec<&Resource> = state.managed().filter(|resource| rule.covers_address(&resource.address)).collect();
    if covered.is_empty() {
        state.find(&rule.address)?;
        return Err(Refusal(format!("{} is not a managed resource, so it is never compared", rule.address)));
    }
    if let Some(crate::value::Segment::Exact(Step::Name(name))) = rule.path.segments().first()
        && !covered.iter().any(|it| it.attributes().get(name).is_some() || may_omit(state, it, &Path::name(name)))
    {
        return Err(Refusal(format!(
            "nothing that {} matches has an attribute `{name}`; `statemend show` lists them",
            rule.address
        )));
    }
    let note = format!(
        "It covers {}. The rule quiets statemend alone, not the {}.",
        counted(covered.len(), "resource"),
        state.dialect().plan_word()
    );
    Ok(Repair {
        rules: vec![RuleEdit::Add(rule.clone())],
        ..Repair::new(format!("ignore {} in {}", rule.path, rule.address)).note(note)
    })
}

fn set(state: &State, resource: &Resource, path: &Path, text: &str, is_secret: bool) -> Result<Repair, Refusal> {
    let (address, stored) = (&resource.address, resource.attributes());
    let siblings = state.resources().filter(|other| other.type_name == resource.type_name);
    let example = siblings.filter_map(|other| path.get(other.attributes())).find(|value| !value.is_null());
    let attributes = catalog::type_of(resource).ok().map(|known| &known.attributes);
    let mut changed = stored.clone();
    if path.get(stored).is_none() && may_omit(state, resource, path) {
        path.set(&mut changed, Value::Null).ok();
    }
    if is_secret && state.stack().is_some()
        || state.stack().and(attributes).is_some_and(|all| is_within_secret(all, path))
    {
        return Err(Refusal(format!(
            "`{path}` is a secret, which statemend cannot encrypt and never stores in a stack as plain text; change it in the program"
        )));
    }
    assign(&mut changed, attributes, example.as_deref(), path, text)?;
    let plan = state.dialect().plan_word();
    let shown = mask_for(&Secrets::default(), &resource.type_name, Some(resource), &[]).hide_path(path);
    let mut repair = Repair::new(format!("set {shown} in {address}"))
        .note(format!("The next refresh overwrites this with whatever the provider reads; the {plan} then compares that with the configuration."));
    if path.attribute() == "id" {
        repair.notes.push(
            "Only `id` changes. `rebind` also checks the new ID and mends what refers to the old one.".to_owned(),
        );
    }
    repair.secrets.extend(is_secret.then(|| text.to_owned()));
    repair.set_changed(address, stored, &changed);
    super::pulumi::warn_of_import_options(state, &mut repair);
    Ok(repair)
}

/// Whether the path is a property of the resource's type that a stack leaves out while it is null.
fn may_omit(state: &State, resource: &Resource, path: &Path) -> bool {
    let known = state.stack().and_then(|_| catalog::type_of(resource).ok());
    let named = known.and_then(|known| known.attributes.at(path)).zip(path.steps().last());
    let holder: Path = path.steps().split_last().into_iter().flat_map(|(_, outer)| outer).cloned().collect();
    let holder_kind = known.and_then(|known| known.attributes.at(&holder)).map(|attribute| attribute.kind);
    matches!((named, holder_kind), (Some((_, Step::Name(_))), None | Some(Kind::Object)))
}

fn is_within_secret(attributes: &Attributes, path: &Path) -> bool {
    let mut outer = (1..=path.steps().len()).map(|length| path.steps()[..length].iter().cloned().collect::<Path>());
    outer.any(|path| attributes.at(&path).is_some_and(Attribute::is_secret))
}

/// Stores what someone typed at a path, as the type that the catalog, the stored value or `example` gives it.
pub(super) fn assign(
    values: &mut Value,
    attributes: Option<&Attributes>,
    example: Option<&Value>,
    path: &Path,
    text: &str,
) -> Result<(), Refusal> {
    let steps = path.steps();
    let prefixes = (1..=steps.len()).map(|length| steps[..length].iter().cloned().collect::<Path>());
    if prefixes.filter_map(|prefix| prefix.get(values)).any(|value| is_sealed(&value)) {
        return Err(Refusal(format!(
            "`{path}` is an encrypted secret, which is never written as plain text; change it through the program"
        )));
    }
    let holder: Path = steps[..steps.len().saturating_sub(1)].iter().cloned().collect();
    let holder_kind = attributes.and_then(|all| all.at(&holder)).map(|attribute| attribute.kind);
    let old = path.get(values).map(|value| value.into_owned());
    if old.is_none() && !matches!(holder_kind, Some(Kind::Map | Kind::Json | Kind::List | Kind::Set)) {
        return Err(Refusal(format!(
            "nothing is stored at `{path}`, and a new name would break the state; `statemend show` lists the names"
        )));
    }
    let attribute = attributes.filter(|_| holder_kind != Some(Kind::Json)).and_then(|all| all.at(path));
    let example = old.as_ref().filter(|old| !old.is_null()).or(example);
    let value = match (attribute, example, holder_kind) {
        (None, None, Some(Kind::Json)) => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        _ => typed(path, text, attribute, example)?,
    };
    Ok(path.set(values, value)?)
}

/// The message never repeats the text, which may be a secret.
fn typed(path: &Path, text: &str, attribute: Option<&Attribute>, example: Option<&Value>) -> Result<Value, Refusal> {
    let attribute = attribute.map(|attribute| example.map_or(attribute, |example| attribute.suiting(example)));
    let is_text = match (attribute, example) {
        (Some(attribute), _) => matches!(attribute.kind, Kind::String | Kind::Json),
        (None, Some(example)) => example.is_string(),
        (None, None) => {
            return Err(Refusal(format!(
                "`{path}` is null everywhere, so its type is unknown; change it in the configuration instead"
            )));
        }
    };
    let value = if is_text { Some(text.into()) } else { serde_json::from_str(text).ok() };
    let fits = |value: &Value| match attribute {
        Some(attribute) => attribute.fits(value),
        None => value.is_null() || example.is_some_and(|example| kind_name(example) == kind_name(value)),
    };
    value.filter(fits).ok_or_else(|| {
        let wanted = attribute.map_or_else(|| example.map_or("JSON", kind_name), |attribute| attribute.kind.words());
        Refusal(format!("`{path}` takes {wanted}, written as JSON, and the value given is not that"))
    })
}
