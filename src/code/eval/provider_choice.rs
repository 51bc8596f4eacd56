//! Which provider block a resource uses, through the `providers` of the calls that lead to it.

use super::evaluation::ProviderChoice;
use super::evaluator::{Evaluator, ModuleId};
use super::module::Repeatable;
use super::syntax::{Access, Block, Expression, Kind};
use super::traced::Traced;

impl Evaluator<'_> {
    pub(super) fn provider_choice(
        &self,
        mut module: ModuleId,
        type_name: &str,
        block: &Repeatable,
    ) -> Option<ProviderChoice> {
        let mut wanted = match &block.providers {
            Some(reference) => provider_name(reference)?,
            None => type_name.split('_').next()?.to_owned(),
        };
        loop {
            let instance = &self.modules[module];
            let alias = || wanted.split_once('.').map(|(_, alias)| alias.to_owned());
            let Some(caller) = &instance.caller else { return Some(ProviderChoice { module: None, alias: alias() }) };
            let passed = match &caller.code.calls[caller.call].providers {
                Some(map) => passed_providers(map)?.into_iter().find(|(inner, _)| *inner == wanted),
                None => None,
            };
            match passed {
                Some((_, outer)) => wanted = outer,
                None if instance.code.providers.iter().any(|block| configures(block, &wanted)) => {
                    let path: Vec<String> = instance.path.iter().map(ToString::to_string).collect();
                    return Some(ProviderChoice { module: Some(path.join(".")), alias: alias() });
                }
                // Only a default configuration is inherited.
                None if alias().is_some() => return None,
                None => {}
            }
            module = caller.module;
        }
    }
}

/// `okta` or `okta.eu`.
pub(super) fn provider_name(reference: &Expression) -> Option<String> {
    match &reference.kind {
        Kind::Reference(name, steps) => match steps.as_slice() {
            [] => Some(name.to_string()),
            [Access::Attribute(alias)] => Some(format!("{name}.{alias}")),
            _ => None,
        },
        _ => Some(reference.constant()?.text()?.to_owned()),
    }
}

/// Each name within the module, with the caller's name for it.
pub(super) fn passed_providers(map: &Expression) -> Option<Vec<(String, String)>> {
    if let Kind::Object(entries) = &map.kind {
        return entries.iter().map(|(inner, outer)| Some((provider_name(inner)?, provider_name(outer)?))).collect();
    }
    let members = map.constant()?.members()?;
    members.iter().map(|member| Some((member.name.to_string(), member.value.text()?.to_owned()))).collect()
}

/// A provider block's name, as [`provider_name`] spells it.
pub(super) fn block_name(block: &Block) -> String {
    let alias = block.body.attribute("alias").and_then(|alias| alias.constant());
    let parts = block.labels.iter().map(|label| &**label).chain(alias.as_ref().and_then(Traced::text));
    parts.collect::<Vec<_>>().join(".")
}

/// A block without arguments only says that the module expects the provider from its caller.
fn configures(block: &Block, wanted: &str) -> bool {
    let has_arguments = !block.body.blocks.is_empty() || block.body.attributes.iter().any(|it| *it.name != *"alias");
    has_arguments && block_name(block) == wanted
}
