//! Carries a change in a map, a list or nested blocks over to the code, touching only the parts that differ.

use std::collections::{HashMap, HashSet};
use std::iter::successors;

use super::change::{Action, Change};
use super::entries::WrittenCollections;
use super::layout::{Node, Shape};
use super::planner::{EXPRESSION, Obstacle, Planned, Planner};
use super::typing::{Typing, has_unknown, to_json};
use crate::catalog::Kind;
use crate::code::eval::{Data, Form, Traced};
use crate::code::hcl::{Code, blocks_in, fields_of, is_stated};
use crate::value::splice::{self, Style};
use crate::value::{Map, Value, embedded_json, encode_embedded, scalar_text};

const UNMATCHED: &str = "has entries that cannot be told apart";

/// Changes, and the value that the code should have after them. It differs from the new value where the code already
/// differed from the old one.
pub(super) type Update = (Vec<Change>, Value);

impl Planner<'_, '_> {
    pub fn follow(&self, typing: Typing, code: &Traced, old: &Value, new: &Value) -> Planned {
        self.update(typing, code, old, new).map(|(changes, _)| changes)
    }

    fn update(&self, typing: Typing, code: &Traced, old: &Value, new: &Value) -> Planned<Update> {
        let (typing, present) = (typing.suiting(new), to_json(code));
        if old == new || typing.is_same(&present, new) {
            return Ok((Vec::new(), present));
        }
        let whole = |new: &Value| Ok((self.assign(typing, code, new)?, new.clone()));
        let json = |value: &Value| value.as_str().and_then(embedded_json);
        match (&code.data, code.origin.form(), new) {
            _ if code.is_sensitive || !self.overrides(code).is_empty() => whole(new),
            (_, Form::Call { function: "jsonencode", arguments }, _) if let [encoded] = &arguments[..] => {
                let empty = if encoded.items().is_some() { Value::Array(Vec::new()) } else { Map::new().into() };
                let [old, new] = [old, new].map(|side| json(side).unwrap_or_else(|| empty.clone()));
                let (changes, expected) = self.update(typing.inside_json(), encoded, &old, &new)?;
                Ok((changes, if encoded.is_known() { encode_embedded(expected) } else { present }))
            }
            (Data::Text(text), ..)
                if let Some(wanted) = json(new)
                    && typing.is(Kind::Json)
                    && json(&present).is_some() =>
            {
                // JSON that is written as text keeps its layout.
                let edited = splice::edit(text, &Style::of(text, false), |root| root.assign(&wanted));
                let edited = edited.map_or_else(|_| new.clone(), Value::from);
                Ok((self.assign(Typing::default(), code, &edited)?, new.clone()))
            }
            (_, Form::Call { function: "split", .. } | Form::Conditional { .. }, _) => whole(new),
            (Data::List(_), Form::Blocks { collections }, _)
                if let [only] = &collections[..]
                    && let Form::Conditional { condition } = only.origin.form()
                    && blocks_in(&present).is_empty() != blocks_in(new).is_empty() =>
            {
                // `for_each = flag ? [1] : []` switches one block on and off.
                let flipped = !matches!(condition.data, Data::Bool(true));
                Ok((self.assign(Typing::default(), condition, &flipped.into())?, new.clone()))
            }
            (Data::Map(_), _, Value::Object(_)) => self.update_members(typing, code, old, new),
            (Data::List(_), _, Value::Array(_) | Value::Null)
            | (Data::List(_), Form::Blocks { .. }, Value::Object(_)) => {
                self.update_list(typing, code, blocks_in(old), blocks_in(new))
            }
            _ => whole(new),
        }
    }

    fn update_members(&self, typing: Typing, code: &Traced, old: &Value, new: &Value) -> Planned<Update> {
        let (mut changes, mut expected) = (Vec::new(), to_json(code));
        let names = |side: &'_ Value| side.as_object().into_iter().flat_map(Map::keys).cloned().collect::<Vec<_>>();
        for name in names(new).into_iter().chain(names(old).into_iter().filter(|name| new.get(name).is_none())) {
            let member = typing.member(&name);
            if old.get(&name) == new.get(&name) || member.field().is_some_and(|field| field.computed) {
                continue;
            }
            if new.get(&name).is_none() && member.field().is_none() {
                changes.extend(self.remove_member(code, &name)?);
                expected.as_object_mut().and_then(|members| members.shift_remove(&name));
            } else {
                let (planned, value) = self.update_member(member, code, &name, &old[&name], &new[&name])?;
                changes.extend(planned);
                expected[&name] = value;
            }
        }
        Ok((changes, expected))
    }

    /// Updates one member of an object, or one argument of a block, which the code may lack.
    pub fn update_member(
        &self,
        typing: Typing,
        holder: &Traced,
        name: &str,
        old: &Value,
        new: &Value,
    ) -> Planned<Update> {
        let (typing, written) = (typing.suiting(new), self.sources.written(holder));
        let argument = written.as_ref().and_then(|holder| holder.child(name));
        let place = argument.as_ref().map(Node::span).or(holder.origin.span().cloned());
        let locate = |obstacle: Obstacle| Obstacle { span: obstacle.span.or(place.clone()), ..obstacle };
        if typing.field().is_some_and(|field| field.service_only.contains(new)) {
            return Err(locate(Obstacle { span: None, why: "has a live value that only the service can set" }));
        }
        let Some(member) = holder.member(name) else {
            return Ok((self.add_member(typing, holder, name, new).map_err(locate)?, new.clone()));
        };
        if let (Some(argument), Some(Shape::Block), Value::Null) = (&argument, written.map(|holder| holder.shape), new)
            && member.origin.span().is_some_and(|span| argument.holds(span))
            && matches!(member.origin.form(), Form::Literal)
            && old != new
        {
            self.check_place(&argument.span())?;
            return Ok((vec![Change::remove(argument)], Value::Null));
        }
        let mut planner = self.clone();
        planner.scopes.extend(argument);
        planner.update(typing, &member, old, new).map_err(locate)
    }

    fn add_member(&self, typing: Typing, holder: &Traced, name: &str, new: &Value) -> Planned {
        if new.is_null() && !typing.in_json || typing.field().is_some_and(|field| !is_stated(field, new)) {
            return Ok(Vec::new());
        }
        if let Some(block) = self.sources.written(holder).filter(|holder| holder.shape == Shape::Block) {
            if typing.field().is_some_and(|field| field.block) {
                return self.add_blocks(typing, &block, name, &blocks_in(new).iter().collect::<Vec<_>>());
            }
            self.check_place(&block.span())?;
            return Ok(vec![Change::insert(&block, name, self.code(typing, new, &block.span())?.into())]);
        }
        let insert = |map: &Traced| {
            if !self.overrides(map).is_empty() {
                let mut whole = map.to_json().filter(Value::is_object).ok_or(Obstacle::of(map, EXPRESSION))?;
                whole[name] = new.clone();
                return self.override_with(map, &|target| self.code(Typing::default(), &whole, target));
            }
            let map =
                self.sources.written(map).filter(|map| map.shape == Shape::Map).ok_or(Obstacle::of(map, EXPRESSION))?;
            self.check_place(&map.span())?;
            Ok(vec![Change::insert(&map, name, self.code(typing, new, &map.span())?.into())])
        };
        self.choose(WrittenCollections::of(holder).values().map(insert), Obstacle::of(holder, EXPRESSION))
    }

    fn add_blocks(&self, typing: Typing, parent: &Node, name: &str, items: &[&Value]) -> Planned {
        let span = parent.span();
        self.check_place(&span)?;
        let add = |item: &&Value| {
            let body = self.with_writer(&span, |writer| writer.body(typing.attribute.and_then(fields_of), item))?;
            Ok(Change {
                span: span.clone(),
                action: Action::AddBlock { container: parent.id, name: name.into(), body },
            })
        };
        items.iter().map(add).collect()
    }

    fn remove_member(&self, holder: &Traced, name: &str) -> Planned {
        let Some(member) = holder.members().into_iter().flatten().find(|member| &*member.name == name) else {
            return Ok(Vec::new());
        };
        let (Form::Key, Some(key)) = (member.name_origin.form(), member.name_origin.span()) else {
            return Err(Obstacle::of(holder, EXPRESSION));
        };
        let entry = self.sources.node(key);
        if !self.overrides(&member.value).is_empty() {
            return Err(Obstacle::of(&member.value, "has a member that comes from a shared default"));
        }
        self.check_place(&entry.span())?;
        Ok(vec![Change::remove(&entry)])
    }

    fn update_list(&self, typing: Typing, code: &Traced, old: &[Value], new: &[Value]) -> Planned<Update> {
        let items = code.items().unwrap_or_default();
        let is_positional = old.len() == 1 || !typing.is_set() && typing.key_fields().is_empty();
        let by_position = if is_positional && items.len() == old.len() && old.len() == new.len() {
            Some(self.update_by_position(typing, &items, old, new))
        } else {
            None
        };
        match by_position {
            Some(Ok(update)) => Ok(update),
            Some(Err(obstacle))
                if old.first().is_some_and(Value::is_object)
                    && typing.identity(&old[0]) == typing.identity(&new[0]) =>
            {
                Err(obstacle)
            }
            Some(Err(obstacle)) if old.iter().any(Value::is_object) && typing.key_fields().is_empty() => Err(obstacle),
            _ => self.update_by_identity(typing, code, &items, old, new),
        }
    }

    fn update_by_position(&self, typing: Typing, items: &[Traced], old: &[Value], new: &[Value]) -> Planned<Update> {
        let (mut changes, mut expected) = (Vec::new(), Vec::new());
        for ((item, old), new) in items.iter().zip(old).zip(new) {
            let (planned, value) = self.update(typing.element(), item, old, new)?;
            changes.extend(planned);
            expected.push(value);
        }
        Ok((changes, expected.into()))
    }

    fn update_by_identity(
        &self,
        typing: Typing,
        code: &Traced,
        items: &[Traced],
        old: &[Value],
        new: &[Value],
    ) -> Planned<Update> {
        let mut expected: Vec<Option<Value>> = items.iter().map(|item| Some(to_json(item))).collect();
        let in_code: HashMap<Value, usize> =
            expected.iter().flatten().enumerate().map(|(at, item)| (typing.identity(item), at)).collect();
        let difference = Difference::between(typing, old, new);
        if difference.is_reordered {
            return self.rewrite_list(typing, code, items, new);
        }
        if let Some(changes) = self.change_separated_text(code, items, &difference) {
            return Ok((changes?, new.into()));
        }
        let is_certain = !in_code.keys().any(has_unknown);
        let written = WrittenCollections::of(code);
        let mut changes = Vec::new();
        for (old, new) in difference.changed {
            match (in_code.get(&typing.identity(old)), new) {
                (Some(at), Some(new)) => {
                    let (planned, value) = self.update(typing.element(), &items[*at], old, new)?;
                    changes.extend(planned);
                    expected[*at] = Some(value);
                }
                (Some(at), None) => {
                    let entry = self.entry_of(&written, items, *at).ok_or(Obstacle::of(code, EXPRESSION))?;
                    self.check_place(&entry.span())?;
                    changes.push(Change::remove(&entry));
                    expected[*at] = None;
                }
                // The code has dropped it too. An object without a key may just be written with fewer fields.
                (None, None) if is_certain && (!old.is_object() || !typing.key_fields().is_empty()) => {}
                (None, _) => return Err(Obstacle::of(code, UNMATCHED)),
            }
        }
        let mut added = difference.added;
        added.retain(|item| !in_code.contains_key(&typing.identity(item)));
        if !added.is_empty() {
            changes.extend(self.add_items(typing, code, &added)?);
        }
        Ok((changes, expected.into_iter().flatten().chain(added.into_iter().cloned()).collect()))
    }

    /// For a list whose elements are, or are looked up by, the parts of one text, as in a CSV cell `Sales,Support`.
    fn change_separated_text(&self, code: &Traced, items: &[Traced], difference: &Difference) -> Option<Planned> {
        let mut sources = successors(Some(code), |value| value.origin.form().inputs().first());
        let [separator, text] = sources.find_map(|value| match value.origin.form() {
            Form::Call { function: "split", arguments } => arguments.first_chunk(),
            _ => None,
        })?;
        let (separator, old) = (separator.text()?, text.text()?);
        let block = items.iter().find_map(|item| match item.origin.form() {
            Form::Stored { address } => address.terraform().ok(),
            _ => None,
        });
        let part = |item: &Value| match block {
            Some(block) => self.sources.key_with_id(block, item.as_str()?).map(str::to_owned),
            None => scalar_text(item).map(str::to_owned),
        };
        let gone: HashSet<String> = difference.changed.iter().map(|(old, _)| part(old)).collect::<Option<_>>()?;
        let added: Vec<String> = difference.added.iter().map(|item| part(item)).collect::<Option<_>>()?;
        let kept = old.split(separator).map(str::trim).filter(|part| !part.is_empty() && !gone.contains(*part));
        let spaced = format!("{separator} ");
        let parts: Vec<&str> = kept.chain(added.iter().map(String::as_str)).collect();
        let new = parts.join(if old.contains(&spaced) { &spaced } else { separator });
        Some(self.assign(Typing::default(), text, &new.into()))
    }

    fn rewrite_list(&self, typing: Typing, code: &Traced, items: &[Traced], new: &[Value]) -> Planned<Update> {
        let list = self.sources.written(code).ok_or(Obstacle::of(code, "has entries whose order changed"))?;
        if list.has_comments() {
            return Err(Obstacle::of(code, "changes its order, which would lose the comments in it"));
        }
        let is_plain = |item: &Traced| match item.origin.form() {
            Form::Literal => item.origin.span().is_some_and(|span| list.holds(span)),
            form => matches!(form, Form::Stored { .. }),
        };
        if !items.iter().all(is_plain) {
            return Err(Obstacle::of(code, EXPRESSION));
        }
        Ok((self.assign(typing, code, &new.into())?, new.into()))
    }

    /// Adds elements to a list, or nested blocks to those of one name.
    pub fn add_items(&self, typing: Typing, code: &Traced, added: &[&Value]) -> Planned {
        let (items, written) = (code.items().unwrap_or_default(), WrittenCollections::of(code));
        if let Form::Blocks { collections } = code.origin.form()
            && collections.is_empty()
        {
            let block =
                items.last().and_then(|last| self.sources.written(last)).ok_or(Obstacle::of(code, EXPRESSION))?;
            let name = block.text().split(|it: char| it.is_whitespace() || it == '{').next().unwrap_or_default();
            return self.add_blocks(typing, &block.parent().ok_or(Obstacle::of(code, EXPRESSION))?, name, added);
        }
        let mut options = Vec::new();
        if !matches!(code.origin.form(), Form::Literal)
            && let Some(last) = items.last()
            && let Some(entry) = self.entry_of(&written, &items, items.len() - 1)
            && entry.shape != Shape::Block
        {
            let like_last =
                |item: &&Value| self.entry_like(&entry, |planner| planner.copy(typing.element(), last, item));
            options.push(added.iter().map(like_last).collect());
        }
        // With no neighbour to go by, the elements may be the values themselves, or just their keys.
        let key = typing.key_fields().first().copied();
        for list in written.values().filter(|list| list.items().is_some()) {
            options.push(self.extend_list(list, added, &|item, target| self.code(typing.element(), item, target)));
            if let Some(key) = key {
                let only_key = |item: &Value, target: &_| self.code(typing.element().member(key), &item[key], target);
                options.push(self.extend_list(list, added, &only_key));
            }
        }
        self.choose(options, Obstacle::of(code, EXPRESSION))
    }

    pub fn extend_list(&self, list: &Traced, added: &[&Value], code: ItemCode) -> Planned {
        if !self.overrides(list).is_empty() {
            let present = list.to_json().ok_or(Obstacle::of(list, EXPRESSION))?;
            return self.override_with(list, &|target| {
                let kept = blocks_in(&present).iter().map(|item| Ok(Code::of_json(item)));
                kept.chain(added.iter().map(|item| code(item, target))).collect::<Planned<_>>().map(Code::List)
            });
        }
        let list = self
            .sources
            .written(list)
            .filter(|list| list.shape == Shape::List)
            .ok_or(Obstacle::of(list, EXPRESSION))?;
        self.check_place(&list.span())?;
        added.iter().map(|item| Ok(Change::append(&list, code(item, &list.span())?))).collect()
    }
}

type ItemCode<'c> = &'c dyn Fn(&Value, &crate::code::eval::Span) -> Planned<Code>;

/// How a list changed.
struct Difference<'v> {
    /// Each old element that is not the same any more, with what it became.
    changed: Vec<(&'v Value, Option<&'v Value>)>,
    added: Vec<&'v Value>,
    /// Removing elements and adding others at the end cannot give the new order.
    is_reordered: bool,
}

impl<'v> Difference<'v> {
    fn between(typing: Typing, old: &'v [Value], new: &'v [Value]) -> Self {
        let identities = |side: &[Value]| side.iter().map(|item| typing.identity(item)).collect::<Vec<_>>();
        let (old_ids, new_ids) = (identities(old), identities(new));
        let in_old: HashSet<&Value> = old_ids.iter().collect();
        let in_new: HashMap<&Value, &Value> = new_ids.iter().zip(new).collect();
        let became = old.iter().zip(&old_ids).map(|(item, id)| (item, in_new.get(id).copied()));
        let mut changed: Vec<_> = became.filter(|(old, new)| Some(*old) != *new).collect();
        let mut added: Vec<&Value> =
            new.iter().zip(&new_ids).filter(|(_, id)| !in_old.contains(id)).map(|it| it.0).collect();
        let kept = old_ids.iter().filter(|id| in_new.contains_key(id));
        let is_keyed = !typing.key_fields().is_empty();
        let is_reordered = if typing.is_set() {
            false
        } else if is_keyed {
            !kept.eq(new_ids.iter().filter(|id| in_old.contains(id)))
        } else {
            !kept.chain(new_ids.iter().filter(|id| !in_old.contains(id))).eq(&new_ids)
        };
        // In a set of objects without a key, one that left and one that came are most likely the same.
        if let ([(_, became @ None)], [Value::Object(_)], true) =
            (&mut changed[..], &added[..], typing.is_set() && !is_keyed)
        {
            *became = added.pop();
        }
        Self { changed, added, is_reordered }
    }
}
