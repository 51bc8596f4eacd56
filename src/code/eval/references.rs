//! What `var.x`, `local.x`, `module.x`, `path.module` and the names of resources stand for.

use std::rc::Rc;
use std::sync::Arc;

use super::evaluator::{Evaluator, ModuleId, Scope};
use super::expand::{Shape, cycle};
use super::module::ResourceName;
use super::reader::path_text;
use super::stored::{Names, instance_value};
use super::syntax::Access;
use super::traced::{Data, ListKind, MapKind, Member, Traced};
use super::unknown::{Outcome, Stop};
use crate::state::terraform::Key;

/// A value of one module instance, by its position in the module's code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Named {
    Variable(usize),
    Local(usize),
    Output(usize),
    Resource(usize),
    Call(usize),
}

impl Evaluator<'_> {
    /// The value that the start of a reference names, and the steps that are left.
    pub(super) fn resolve<'e>(
        &mut self,
        name: &Arc<str>,
        steps: &'e [Access],
        scope: Scope,
    ) -> Outcome<(Traced, &'e [Access])> {
        if let Some(value) = scope.bound(name) {
            return Ok((value.clone(), steps));
        }
        // The tools find such a mistake before they evaluate, so `try` does not catch it.
        let undeclared = |what: &str| Stop::Unknown(Stop::error(format!("{what} is not declared")).into_unknown());
        let (Some(module), [Access::Attribute(second), rest @ ..]) = (scope.module, steps) else {
            return Err(undeclared(name));
        };
        let code = Rc::clone(&self.modules[module].code);
        let resource = |is_data: bool, type_name: &Arc<str>, name: &Arc<str>| {
            let name = ResourceName { is_data, type_name: Arc::clone(type_name), name: Arc::clone(name) };
            code.resources.get_index_of(&name).map(Named::Resource)
        };
        let (named, rest) = match (&**name, rest) {
            ("var", _) => (code.variables.get_index_of(second).map(Named::Variable), rest),
            ("local", _) => (code.locals.get_index_of(second).map(Named::Local), rest),
            ("module", _) => (code.calls.get_index_of(second).map(Named::Call), rest),
            ("data", [Access::Attribute(third), rest @ ..]) => (resource(true, second, third), rest),
            ("path" | "terraform" | "tofu" | "ephemeral", _) => {
                return Ok((self.built_in(name, second, module)?.bare(), rest));
            }
            _ => (resource(false, name, second), rest),
        };
        let named = named.ok_or_else(|| undeclared(&format!("{name}.{second}")))?;
        if let Named::Call(call) = named
            && let Some(found) = self.one_output(module, call, rest, scope)?
        {
            return Ok(found);
        }
        Ok((self.named_value(module, named), rest))
    }

    fn built_in(&self, name: &str, attribute: &str, module: ModuleId) -> Outcome<Data> {
        let known = match (name, attribute) {
            ("path", "module") => Some(path_text(&self.modules[module].code.folder)),
            ("path", "root") => Some(Data::text(".")),
            ("path", "cwd") => self.settings.project_folder.as_deref().map(path_text),
            ("terraform" | "tofu", "workspace") => self.settings.workspace.as_deref().map(Data::text),
            _ => None,
        };
        known.ok_or_else(|| Stop::unsupported("a value that depends on how the tool is run"))
    }

    /// A reference to one output needs only that output. Two modules may well use each other's.
    fn one_output<'e>(
        &mut self,
        module: ModuleId,
        call: usize,
        steps: &'e [Access],
        scope: Scope,
    ) -> Outcome<Option<(Traced, &'e [Access])>> {
        let (shape, instances) = self.call_instances(module, call)?;
        let (key, is_sensitive, steps) = match (shape, steps) {
            (Shape::Single, _) => (None, false, steps),
            (Shape::Object, [Access::Attribute(key), rest @ ..]) => (Some(Key::Text(key.to_string())), false, rest),
            (_, [Access::Index(key), rest @ ..]) => {
                let value = self.value(key, scope)?;
                let key = match shape {
                    Shape::Tuple => value.to_integer()?.try_into().ok().map(Key::Number),
                    _ => Some(Key::Text(value.to_text()?.to_string())),
                };
                (key, value.is_sensitive, rest)
            }
            _ => return Ok(None),
        };
        let (Ok(at), [Access::Attribute(output), rest @ ..]) = (instances.binary_search_by(|it| it.0.cmp(&key)), steps)
        else {
            return Ok(None);
        };
        let callee = instances[at].1;
        let output = self.modules[callee].code.outputs.get_index_of(output);
        Ok(output.map(|output| (self.named_value(callee, Named::Output(output)).sensitive_if(is_sensitive), rest)))
    }

    pub(super) fn named_value(&mut self, module: ModuleId, named: Named) -> Traced {
        let unknown = |stop: Stop| Data::Unknown(stop.into_unknown()).bare();
        if let Some(known) = self.named.get(&(module, named)) {
            return known.clone().unwrap_or_else(|| unknown(cycle()));
        }
        self.named.insert((module, named), None);
        let value = self.work_out(module, named).unwrap_or_else(unknown);
        self.named.insert((module, named), Some(value.clone()));
        value
    }

    fn work_out(&mut self, module: ModuleId, named: Named) -> Outcome<Traced> {
        let code = Rc::clone(&self.modules[module].code);
        match named {
            Named::Variable(at) => {
                let (name, variable) = code.variables.get_index(at).ok_or_else(cycle)?;
                self.variable_value(module, name, variable)
            }
            Named::Local(at) => self.value(&code.locals[at], Scope::of(module)),
            Named::Output(at) => {
                let body = &code.outputs[at].body;
                let is_sensitive = body.attribute("sensitive").and_then(|flag| flag.constant()?.to_bool().ok());
                let value = body.attribute("value").ok_or_else(|| Stop::error("an output has no value"))?;
                let value = self.value(value, Scope::of(module))?;
                Ok(self.with_declared_type(value, body.attribute("type"))?.sensitive_if(is_sensitive == Some(true)))
            }
            Named::Resource(at) => {
                let (shape, range) = self.resource_instances(module, at)?;
                let mut names = Names::default();
                let values = self.instances[range].iter().map(|instance| {
                    let key = instance.address.terraform().ok().and_then(|address| address.key.clone());
                    let key_origin = instance.key.as_ref().map(|key| key.origin.clone());
                    (key, key_origin.unwrap_or_default(), instance_value(instance, self.state, &mut names))
                });
                Ok(gather(shape, values))
            }
            Named::Call(at) => {
                let (shape, instances) = self.call_instances(module, at)?;
                let values =
                    instances.iter().map(|(key, callee)| (key.clone(), Default::default(), self.outputs(*callee)));
                Ok(gather(shape, values))
            }
        }
    }

    fn outputs(&mut self, module: ModuleId) -> Traced {
        let code = Rc::clone(&self.modules[module].code);
        let outputs = code.outputs.keys().enumerate();
        let members =
            outputs.map(|(at, name)| Member::new(Arc::clone(name), self.named_value(module, Named::Output(at))));
        Data::map(MapKind::Object, members.collect()).bare()
    }
}

fn gather(shape: Shape, mut instances: impl Iterator<Item = (Option<Key>, super::Origin, Traced)>) -> Traced {
    match shape {
        Shape::Single => instances.next().map_or_else(|| Data::NULL.bare(), |(.., value)| value),
        Shape::Tuple => Data::list(ListKind::Tuple, instances.map(|(.., value)| value).collect()).bare(),
        Shape::Object => {
            let members = instances.filter_map(|(key, name_origin, value)| match key {
                Some(Key::Text(name)) => Some(Member { name: name.into(), name_origin, value }),
                _ => None,
            });
            Data::map(MapKind::Object, members.collect()).bare()
        }
    }
}
