//! The configured value beside each row of a resource's attribute table.

use std::collections::HashMap;

use super::CodeInspector;
use super::configured::{known_arguments, reach};
use super::finding::place_of;
use crate::catalog::{Attribute, Kind};
use crate::code::eval::{Data, Instance, Standing, Traced};
use crate::code::hcl::Place;
use crate::inspect::Managed;
use crate::state::Address;
use crate::value::{MASK, Mask, Maskable, Masked, Path, Step, Value, scalar_text};

#[derive(Debug, Clone)]
pub struct CodeColumn {
    pub block: Place,
    /// One for each path that was asked for. `None` where the code sets nothing.
    pub cells: Vec<Option<CodeCell>>,
}

#[derive(Debug, Clone)]
pub struct CodeCell {
    /// The value, or why it is unknown.
    pub value: Result<Value, String>,
    pub place: Place,
    /// It stands in for a value that was left out.
    pub is_default: bool,
    /// `ignore_changes` covers it.
    pub is_ignored: bool,
    path: Path,
}

impl Maskable for CodeColumn {
    fn hide_secrets(&mut self, mask: &Mask) {
        for cell in self.cells.iter_mut().flatten() {
            match &mut cell.value {
                Ok(value) => *value = mask.hide(&cell.path, value),
                Err(reason) => reason.hide_secrets(mask),
            }
            cell.path.hide_secrets(mask);
        }
    }
}

impl CodeInspector<'_> {
    /// `paths` have the state's indexes. `None` if the code does not certainly declare the address.
    pub fn column(&self, stored_at: &Address, paths: &[Path]) -> Option<Masked<CodeColumn>> {
        let Standing::Declared(instance) = self.evaluation.standing(stored_at) else { return None };
        let managed = self.inspector.inventory.get(self.project, stored_at)?;
        let mut aligner = Aligner { instance, managed, lists: HashMap::new() };
        let cells = paths.iter().map(|path| cell(instance, path, &aligner.in_code(path)?)).collect();
        let code = managed.known().map(|(known, _)| known_arguments(&instance.arguments, &known.attributes));
        let mask = self.inspector.mask(managed, &[&code.unwrap_or_default()]);
        Some(mask.apply(CodeColumn { block: place_of(&instance.block), cells }))
    }
}

fn cell(instance: &Instance, stored_path: &Path, path: &Path) -> Option<CodeCell> {
    let reached = reach(instance, path);
    let value = match reached.value.first_unknown() {
        _ if reached.value.is_null() || reached.depth == 0 => return None,
        Some(unknown) if reached.depth == path.steps().len() || matches!(reached.value.data, Data::Unknown(_)) => {
            Err(unknown.to_string())
        }
        _ if reached.value.is_sensitive || reached.depth == path.steps().len() && reached.value.has_sensitive() => {
            Ok(MASK.into())
        }
        // What is left of the path may lead into JSON that is written as text.
        _ => Ok(path.steps()[reached.depth..]
            .iter()
            .cloned()
            .collect::<Path>()
            .get(&reached.value.to_json()?)?
            .into_owned()),
    };
    let (is_default, is_ignored) = (reached.value.origin.is_default(), instance.ignored.covers(path));
    Some(CodeCell { value, place: reached.place, is_default, is_ignored, path: stored_path.clone() })
}

/// Finds the code's element for each of the state's, since the two order a set differently.
struct Aligner<'a> {
    instance: &'a Instance,
    managed: Managed<'a>,
    /// For each stored list, the code's index of each element.
    lists: HashMap<Path, Vec<Option<usize>>>,
}

impl Aligner<'_> {
    fn in_code(&mut self, stored_path: &Path) -> Option<Path> {
        let (mut stored_at, mut code_at) = (Path::default(), Path::default());
        for step in stored_path.steps() {
            if matches!(step, Step::Index(_)) && !self.lists.contains_key(&stored_at) {
                let positions = self.align(&stored_at, &code_at).unwrap_or_default();
                self.lists.insert(stored_at.clone(), positions);
            }
            code_at.push(match step {
                Step::Index(index) => Step::Index(self.lists[&stored_at].get(*index).copied().unwrap_or(Some(*index))?),
                name => name.clone(),
            });
            stored_at.push(step.clone());
        }
        Some(code_at)
    }

    /// `None` where the elements go by position.
    fn align(&self, stored_at: &Path, code_at: &Path) -> Option<Vec<Option<usize>>> {
        let attribute = self.managed.known()?.0.attributes.at(stored_at)?;
        if attribute.kind != Kind::Set && attribute.key.is_empty() {
            return None;
        }
        let configured = reach(self.instance, code_at).value.items()?;
        let stored = stored_at.get(self.managed.resource().attributes())?;
        let stored = stored.as_array()?;
        if stored.len() == 1 && configured.len() == 1 {
            return None;
        }
        // Blocks without a key are told apart by the members that the code sets in all of them.
        let mut key = attribute.key.to_vec();
        if key.is_empty() {
            let names = configured.first().and_then(Traced::members).unwrap_or_default().into_iter().map(|it| it.name);
            let is_always_set =
                |name: &str| configured.iter().all(|it| it.member(name).and_then(|it| text_of(&it)).is_some());
            key.extend(names.filter(|name| is_always_set(name)).map(|name| Path::name(&*name)));
        }
        if attribute.element().and_then(Attribute::fields).is_none() {
            key = vec![Path::default()];
        }
        let code_key = |item: &Traced| key.iter().map(|path| text_of(&item.at(path)?)).collect::<Vec<_>>();
        let positions: HashMap<_, usize> =
            configured.iter().enumerate().map(|(at, item)| (code_key(item), at)).collect();
        let stored_key = |item: &Value| {
            key.iter()
                .map(|path| scalar_text(&*path.get(item)?).filter(|it| !it.is_empty()).map(str::to_owned))
                .collect::<Vec<_>>()
        };
        Some(stored.iter().map(|item| positions.get(&stored_key(item)).copied()).collect())
    }
}

fn text_of(value: &Traced) -> Option<String> {
    scalar_text(&value.to_json()?).filter(|text| !text.is_empty()).map(str::to_owned)
}
