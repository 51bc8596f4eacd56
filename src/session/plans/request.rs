//! Turns remedies into repairs.

use std::collections::HashSet;
use std::sync::Arc;

use super::ExplainedPlan;
use crate::plan::{self, Explained, Fix};
use crate::repair::{
    CodeChange, Configure, Forget, Import, ImportItem, Mend, Move, NewId, Operation, PlannedValues, Protect, Rebind,
    StorePlanned, Untaint,
};
use crate::session::Request;
use crate::state::Address;
use crate::value::{Path, Value};

impl ExplainedPlan {
    /// What stages these remedies together. Give it to [`crate::session::Session::stage`].
    pub fn request<'f>(&self, fixes: impl IntoIterator<Item = (&'f Explained, &'f Fix)>) -> Request {
        let mut batches = Batches::default();
        let mut seen = HashSet::new();
        for (change, fix) in fixes {
            // Both halves of a rename offer the same move, and every user of a lookup the same pin.
            let is_shared = matches!(fix, Fix::Move { .. } | Fix::MovedBlock { .. } | Fix::PinLookup { .. });
            if seen.insert((if is_shared { "" } else { change.address.as_str() }, fix)) {
                self.add(&mut batches, change.address.clone(), fix);
            }
        }
        Request::new(self.project, batches.operations())
    }

    fn add(&self, batches: &mut Batches, address: Address, fix: &Fix) {
        let mut configure = |address, change| batches.configure.push((address, change));
        match fix.clone() {
            Fix::MovedBlock { from, to } => configure(to.into(), CodeChange::MovedFrom(from.into())),
            Fix::IgnoreChanges { paths } => {
                configure(address, CodeChange::IgnoreChanges(paths.into_iter().map(|path| path.hcl).collect()));
            }
            Fix::KeepLive { attributes, paths } => {
                let [planned, live] = self.sides(&address, &attributes, &paths).unwrap_or_default();
                configure(address, CodeChange::KeepLive { planned, live });
            }
            Fix::PinLookup { source, attribute } => configure(source.into(), CodeChange::PinLookup(attribute)),
            Fix::Fill { paths } => batches.store.extend(self.planned_values(address, &paths, true)),
            Fix::Trim { paths } => batches.store.extend(self.planned_values(address, &paths, false)),
            Fix::Move { from, to } => batches.moves.push((from, to)),
            Fix::Untaint => batches.untaint.push(address),
            Fix::Forget => batches.forget.push(address),
            Fix::DropDeposed => batches.deposed.push(address),
            Fix::PreventDestroy => batches.protect.push(address),
            Fix::Rebind { id } => batches.rebind.push((address, NewId::Picked(id))),
            Fix::Import { import_id } => {
                let alias = self.plan.provider_alias(&address).map(str::to_owned);
                batches.import.push(ImportItem::found(address, import_id, alias));
            }
        }
    }

    /// These attributes as planned, and with the provider's reading at these paths. Both are masked.
    fn sides(&self, address: &str, attributes: &[String], paths: &[Path]) -> Option<[Value; 2]> {
        let change = self.plan.change(address)?;
        let mask = self.plan.mask(&self.secrets, change);
        let pick =
            |side: Value| attributes.iter().map(|name| (name, mask.hide(&Path::name(name), &side[name]))).collect();
        Some([plan::pinnable(change), plan::with_live_at(change, paths)].map(pick))
    }

    fn planned_values(&self, address: Address, paths: &[Path], adds_members: bool) -> Option<PlannedValues> {
        let change = self.plan.change(&address)?;
        let all = plan::with_planned_at(change, paths, adds_members);
        let values = paths.iter().map(|path| (path.attribute(), all[path.attribute()].clone())).collect();
        let address = change.previous_address.clone().unwrap_or(address);
        Some(PlannedValues { address, id: change.before["id"].as_str().map(str::to_owned), values })
    }
}

/// Remedies of one kind become one operation, which costs far less than one for each.
#[derive(Default)]
struct Batches {
    deposed: Vec<Address>,
    forget: Vec<Address>,
    rebind: Vec<(Address, NewId)>,
    import: Vec<ImportItem>,
    store: Vec<PlannedValues>,
    untaint: Vec<Address>,
    configure: Vec<(Address, CodeChange)>,
    protect: Vec<Address>,
    moves: Vec<(String, String)>,
}

impl Batches {
    /// Moves come last, since the other remedies name addresses as they are now.
    fn operations(self) -> Vec<Arc<dyn Operation>> {
        fn batch<T, O: Operation + 'static>(items: Vec<T>, make: fn(Vec<T>) -> O) -> Option<Arc<dyn Operation>> {
            if items.is_empty() { None } else { Some(Arc::new(make(items))) }
        }
        let operations = [
            batch(self.deposed, Mend::deposed_twins),
            batch(self.forget, |addresses| Forget { addresses }),
            batch(self.rebind, |bindings| Rebind { bindings, via_provider: false }),
            batch(self.import, Import::of),
            batch(self.store, |items| StorePlanned { items }),
            batch(self.untaint, |addresses| Untaint { addresses }),
            batch(self.configure, |changes| Configure { changes }),
            batch(self.protect, |addresses| Protect { addresses }),
            batch(self.moves, |pairs| Move { pairs }),
        ];
        operations.into_iter().flatten().collect()
    }
}
