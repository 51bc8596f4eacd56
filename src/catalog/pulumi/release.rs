//! Which attributes each release of a Pulumi package has. A stack omits null outputs, so it does not show this itself.

use serde::Deserialize;

use super::{History, OKTA, PING_SINCE, names};
use crate::catalog::{Attribute, Attributes, ResourceType};
use crate::tenant::PulumiPackage;
use crate::value::{Map, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Release([u32; 3]);

/// The oldest release that `assets/pulumi/okta.toml` covers.
const OKTA_4: Release = Release([4, 0, 0]);
const OKTA_7: Release = Release([7, 0, 0]);

impl Release {
    /// `4.12.0`, with or without a `v` before it and a pre-release tag after it.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.trim_start_matches('v').split(['.', '-', '+']).map(|number| number.parse().ok());
        Some(Self([numbers.next()??, numbers.next()??, numbers.next()??]))
    }
}

impl TryFrom<String> for Release {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or(text)
    }
}

/// `1.6.2..1.8.1`, which leaves out its end. Without a start it begins with the first release.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Releases(std::ops::Range<Release>);

impl Releases {
    pub fn contains(&self, release: Release) -> bool {
        self.0.contains(&release)
    }
}

impl TryFrom<String> for Releases {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let range = text.split_once("..").and_then(|(start, end)| {
            let start = if start.is_empty() { Release([0; 3]) } else { Release::parse(start)? };
            Some(start..Release::parse(end)?)
        });
        range.map(Self).ok_or(text)
    }
}

impl ResourceType {
    /// Whether a release has the attribute under this spelling; `None` where that cannot be told.
    pub fn release_has(&self, release: Option<Release>, spelling: &str, attribute: &Attribute) -> Option<bool> {
        let changed_in = |history: &History| {
            let is_listed = |names: &Vec<String>| names.contains(&attribute.name);
            history.iter().find(|(_, types)| types.get(self.provider_name()).is_some_and(is_listed)).map(|(at, _)| *at)
        };
        if self.service.info().pulumi_package == PulumiPackage::Generated {
            // Ping's providers store every default, so one that is absent is one that they did not know.
            if attribute.legacy || attribute.default.is_some() {
                return Some(false);
            }
            return match changed_in(&PING_SINCE) {
                Some(first) => release.map(|release| first <= release),
                None => Some(true),
            };
        }
        let (mut since, mut until) = (changed_in(&OKTA.since), changed_in(&OKTA.until));
        match names::since_okta_7(attribute) {
            Some(newer) if newer == spelling => since = Some(OKTA_7),
            Some(_) => until = Some(OKTA_7),
            None => {}
        }
        match release {
            Some(release) if release < OKTA_4 => None,
            _ if since.is_none() && until.is_none() => Some(!attribute.legacy),
            None => None,
            Some(release) => Some(since.is_none_or(|first| first <= release) && until.is_none_or(|end| release < end)),
        }
    }

    /// Whether a program can set the attribute in this release. Some attributes became read-only in later ones.
    pub fn release_takes(&self, release: Option<Release>, attribute: &Attribute) -> bool {
        let begun = OKTA.computed_since.iter().filter(|(first, _)| release >= Some(**first));
        !begun.filter_map(|(_, types)| types.get(self.provider_name())).any(|names| names.contains(&attribute.name))
    }

    /// An example of outputs in the names and shapes of a release, for an import to follow. Null where any will do.
    pub fn outputs_in(&self, release: Option<Release>) -> Value {
        match self.service.info().pulumi_package {
            PulumiPackage::Published => self.example_of(&self.attributes, release),
            PulumiPackage::Generated => Value::Null,
        }
    }

    /// The recursion ends, since no Okta shape contains itself.
    fn example_of(&self, attributes: &Attributes, release: Option<Release>) -> Value {
        let example = |attribute: &Attribute| {
            let newer = if release >= Some(OKTA_7) { attribute.alternative.as_deref() } else { None };
            let element = newer.unwrap_or(attribute).element().and_then(Attribute::fields);
            match (attribute.fields(), element) {
                (Some(fields), _) => self.example_of(fields, release),
                (_, Some(fields)) => vec![self.example_of(fields, release)].into(),
                _ if newer.is_some() => Map::new().into(),
                _ => Value::Null,
            }
        };
        let had = attributes.iter().filter(|(name, it)| self.release_has(release, name, it).unwrap_or(!it.legacy));
        had.map(|(name, attribute)| (name, example(attribute))).collect()
    }
}
