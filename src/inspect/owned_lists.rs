//! An attribute that owns a whole list, beside resources that each manage one member of it.

use super::{Managed, Warning, WarningKind};
use crate::catalog;
use crate::value::text::listed;

pub(super) fn conflicts_of(managed: Managed) -> Vec<Warning> {
    let (Some((resource_type, tenant)), Some(id)) = (managed.known(), managed.own_id()) else { return Vec::new() };
    let lists = resource_type.attributes.owned_lists(managed.resource().attributes());
    let warning = |(name, list): (&String, &catalog::Attribute)| {
        let mut types = catalog::types(tenant.service, managed.dialect());
        let member = types.find(|found| found.is_one_of(list.covers.as_slice()))?;
        let parent = catalog::Locator::default().with(member.parent.as_ref()?, id);
        let family = (tenant.clone(), member.name.as_str(), member.locate_siblings(&parent.to_attributes()).ok()?);
        let others = listed(managed.inventory.family(&family).map(|other| &other.resource().address));
        let way_out =
            list.skip_if().map(|switch| format!(" Set `{switch}` to leave the list alone.")).unwrap_or_default();
        (!others.is_empty()).then(|| Warning {
            kind: WarningKind::SharedList,
            message: format!(
                "Its provider sends the whole of `{name}` with any update, which undoes {others}.{way_out}"
            ),
        })
    };
    lists.filter_map(warning).collect()
}
