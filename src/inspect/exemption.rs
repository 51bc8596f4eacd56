//! Objects that `statemend.toml` lists as unmanaged on purpose.

use jiff::civil::Date;
use serde::Deserialize;
use wildmatch::WildMatchPattern;

use super::{Finding, FindingView, Handle, WarningKind};
use crate::value::Secrets;

/// In each text but the reason, `*` stands for any text. All that are given must match.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exemption {
    #[serde(rename = "type")]
    pub type_name: String,
    /// The object's ID or its import ID.
    pub id: Option<String>,
    pub name: Option<String>,
    pub reason: String,
    /// The last day on which it holds.
    pub until: Option<Date>,
}

impl Exemption {
    fn covers(&self, finding: &Finding) -> bool {
        let Handle::Unmanaged(object) = &finding.handle else { return false };
        let fits = |pattern: &str, text: &str| WildMatchPattern::<'*', '\0'>::new(pattern).matches(text);
        let fits_one = |pattern: &Option<String>, texts: [&Option<String>; 2]| {
            pattern.as_ref().is_none_or(|pattern| texts.into_iter().flatten().any(|text| fits(pattern, text)))
        };
        let own = object.resource_type;
        // A pattern that was meant for a group and its members must not hide a role that the group is given later.
        let is_too_wide = own.admin_role && self.type_name.contains('*');
        !is_too_wide
            && [own.name.as_str(), own.provider_name()].into_iter().any(|name| fits(&self.type_name, name))
            && fits_one(&self.id, [&finding.id, &finding.import_id])
            && fits_one(&self.name, [&finding.label, &finding.child_name])
    }

    /// Gives an unmanaged object the reason of the first exemption in force that covers it. What may be the lost
    /// object of a stored resource is never exempt.
    pub fn apply_all(exemptions: &[&Self], today: Date, secrets: &Secrets, finding: &mut Finding) {
        let is_in_force = |exemption: &&&Self| exemption.until.is_none_or(|until| today <= until);
        if let Some(exemption) = exemptions.iter().filter(is_in_force).find(|it| it.covers(finding))
            && finding.warnings.iter().all(|warning| warning.kind != WarningKind::Claimed)
        {
            let view = FindingView { why_exempt: Some(exemption.reason.clone()), ..FindingView::clone(finding) };
            *finding = Finding::new(finding.handle.clone(), secrets.mask(view));
        }
    }
}
