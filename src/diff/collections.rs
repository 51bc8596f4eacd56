//! Compares lists and sets, once their elements are paired.

use std::cell::LazyCell;
use std::collections::{HashSet, VecDeque};

use super::align::{Aligner, common_subsequence, join_by_position};
use super::context::Context;
use super::fingerprint::fingerprint;
use super::noise::empty_block;
use super::pairs::{Pairs, key_of, naming_field};
use super::walk::Walk;
use super::{Change, Effect, Ranking, Reason, Side};
use crate::catalog::Attribute;
use crate::value::{Step, Value, is_sealed};

/// A reordered list that is longer than this is reported by the positions that moved, and not printed whole.
const MAX_PRINTED_ORDER: usize = 50;

impl Walk<'_> {
    pub(super) fn items(&mut self, context: Context, left: &[Value], right: &[Value]) {
        if left.iter().any(is_sealed) || self.sides().are_peers() && right.iter().any(is_sealed) {
            return self.leave_unchecked();
        }
        if context.is_set() || !context.key().is_empty() || self.is_subset(context) {
            let pairs = Pairs::unordered(context.element(), context.key(), left, right);
            self.paired(context, &pairs, left, right);
        } else if context.attribute.is_none()
            && !context.in_json
            && let Some(name) = naming_field(left, right)
        {
            self.paired(context, &Pairs::by_name(&name, left, right), left, right);
        } else {
            self.ordered(context, left, right);
        }
    }

    /// A list whose order matters and whose elements have no key.
    fn ordered(&mut self, context: Context, left: &[Value], right: &[Value]) {
        let element = context.element();
        let mut by_position = Pairs::new(left.len(), right.len());
        join_by_position(&mut by_position);
        let is_trivial = left.is_empty() || right.is_empty() || left.len().max(right.len()) == 1;
        if is_trivial || self.is_trial || left == right {
            return self.aligned(element, &by_position, left, right);
        }
        let prints = |items: &[Value]| items.iter().map(|item| fingerprint(element, item)).collect::<Vec<_>>();
        if let Some(pairs) = Pairs::reordering(&prints(left), &prints(right)) {
            return self.paired(context, &pairs, left, right);
        }
        let aligner = Aligner::new(element, left, right);
        let pairs = aligner.align();
        // Noise can mislead the aligner, and that must not turn two equivalent lists into drift. The trial disregards
        // noise declared further up, so that a list which is all noise gets the short report too.
        let trial =
            |walk: &mut Self| walk.aligned(Context { declared_noise: None, ..element }, &by_position, left, right);
        if pairs.partner == by_position.partner || left.len() == right.len() && !self.finds_drift(trial) {
            return self.aligned(element, &by_position, left, right);
        }
        let [left_signatures, right_signatures] = aligner.signatures();
        match Pairs::reordering(&left_signatures, &right_signatures) {
            // Unlike removing and adding an element, moving it keeps the secrets that only the left side has.
            Some(moved) => self.paired(context, &moved, left, right),
            None => self.aligned(element, &pairs, left, right),
        }
    }

    /// Reports an ordered list whose pairs are in order on both sides.
    fn aligned(&mut self, element: Context, pairs: &Pairs, left: &[Value], right: &[Value]) {
        let mut added = VecDeque::from(pairs.unpaired_right());
        for (at, item) in left.iter().enumerate() {
            while let Some(new) = added.pop_front_if(|new| Some(*new) < pairs.partner[at]) {
                self.add(element, at, &right[new], left, None);
            }
            self.below(Step::Index(at), |walk| match pairs.partner[at] {
                Some(partner) => walk.value(element, item, &right[partner]),
                None => walk.remove(element, item, empty_block(element, &[], item)),
            });
        }
        for new in added {
            self.add(element, left.len(), &right[new], left, None);
        }
    }

    /// Reports a collection whose pairs may cross.
    fn paired(&mut self, context: Context, pairs: &Pairs, left: &[Value], right: &[Value]) {
        if !pairs.is_in_order() {
            self.report_order(context, pairs, left, right);
        }
        let (element, key, is_set) = (context.element(), context.key(), context.is_set());
        let ranking = ranking(element, pairs, left, right);
        let is_subset = self.is_subset(context);
        let mut added: VecDeque<usize> = if is_subset { VecDeque::new() } else { pairs.unpaired_right().into() };
        let kept_scalars = LazyCell::new(|| {
            let kept = pairs.partner.iter().zip(left).filter(|(partner, item)| partner.is_some() && !item.is_object());
            kept.map(|(_, item)| fingerprint(element, item)).collect::<HashSet<_>>()
        });
        let is_repeat =
            |item: &Value| is_set && !item.is_object() && kept_scalars.contains(&fingerprint(element, item));
        let inserts_in_place = !is_set && pairs.is_in_order();
        for (at, item) in left.iter().enumerate() {
            while let Some(new) = added.pop_front_if(|new| inserts_in_place && Some(*new) < pairs.partner[at]) {
                self.add(element, at, &right[new], left, None);
            }
            self.below(Step::Index(at), |walk| match pairs.partner[at].map(|partner| &right[partner]) {
                Some(partner) => {
                    let noise = ranking.as_ref().and_then(|(name, ranking)| ranking.noise(&item[name], &partner[name]));
                    walk.value(Context { rank_noise: noise.as_ref(), ..element }, item, partner);
                }
                None if is_repeat(item) => walk.remove(element, item, Some(Reason::Repeated)),
                None => walk.remove(element, item, empty_block(element, key, item)),
            });
        }
        let mut already_added = HashSet::new();
        for (offset, item) in added.into_iter().map(|new| &right[new]).enumerate() {
            let is_added_again = is_set && !already_added.insert(item);
            let noise = match empty_block(element, key, item) {
                // Only a provider leaves empty blocks behind. One in a tenant is real.
                Some(reason) if !self.sides().right().is_projection() => Some(reason),
                _ if is_added_again || is_repeat(item) => Some(Reason::Repeated),
                _ if context.attribute.is_some_and(|set| set.is_implied(item, left)) => Some(Reason::Implied),
                _ => None,
            };
            self.add(element, left.len() + offset, item, left, noise);
        }
        if is_subset && pairs.is_paired.contains(&false) {
            self.found.changes.push(Change::untracked(self.sides(), self.at.clone(), left.len(), right.len()));
        }
    }

    fn report_order(&mut self, context: Context, pairs: &Pairs, left: &[Value], right: &[Value]) {
        let key = context.key();
        let order_is_noise = context.is_set() || key.is_empty() && self.is_subset(context);
        if order_is_noise && self.sides().left() == Side::Code {
            // The order in which code lists a set's members is not a value that it configures.
            return;
        }
        let (left_order, right_order) = if !order_is_noise && left.len() > MAX_PRINTED_ORDER {
            moved_positions(pairs)
        } else {
            let summary = |item: &Value| match key_of(item, key) {
                Some(key) => key.trim_matches('\0').replace('\0', " ").into(),
                None => item.clone(),
            };
            let left = left.iter().zip(&pairs.partner).filter(|(_, partner)| partner.is_some());
            let right = right.iter().zip(&pairs.is_paired).filter(|(_, is_paired)| **is_paired);
            (left.map(|(item, _)| summary(item)).collect(), right.map(|(item, _)| summary(item)).collect())
        };
        if order_is_noise {
            self.record(context, Effect::Keep, left_order, right_order, Some(Reason::SetOrder));
        } else {
            let places = pairs.partner.iter().copied().chain(pairs.unpaired_right().into_iter().map(Some));
            self.record(context, Effect::Reorder(places.collect()), left_order, right_order, None);
        }
    }

    fn add(&mut self, element: Context, at: usize, item: &Value, left: &[Value], noise: Option<Reason>) {
        let item = self.in_left_shape(element, item, left.first().unwrap_or(&Value::Null));
        self.below(Step::Index(at), |walk| walk.record(element, Effect::Add, Value::Null, item, noise));
    }
}

/// Where the elements that moved are on each side, as `"moved from [0]"` and `"moved to [7]"`.
fn moved_positions(pairs: &Pairs) -> (Value, Value) {
    let in_right_order: Vec<Option<usize>> = (0..pairs.is_paired.len()).map(Some).collect();
    let unmoved: HashSet<usize> =
        common_subsequence(&pairs.partner, &in_right_order).iter().map(|(at, _)| *at).collect();
    let (mut from, mut to) = (Vec::new(), Vec::new());
    for (at, partner) in pairs.partner.iter().enumerate().filter(|(at, _)| !unmoved.contains(at)) {
        if let Some(partner) = partner {
            from.push(format!("[{at}]"));
            to.push(format!("[{partner}]"));
        }
    }
    (format!("moved from {}", from.join(", ")).into(), format!("moved to {}", to.join(", ")).into())
}

/// The name of the blocks' priority attribute, if they have one, and how its values changed.
fn ranking<'c>(element: Context<'c>, pairs: &Pairs, left: &[Value], right: &[Value]) -> Option<(&'c String, Ranking)> {
    let (name, _) = element.attribute.and_then(Attribute::fields)?.iter().find(|(_, field)| field.rank)?;
    let both =
        |(partner, item): (&Option<usize>, &Value)| Some((item[name].as_i64(), right[(*partner)?][name].as_i64()?));
    let paired: Vec<_> = pairs.partner.iter().zip(left).filter_map(both).collect();
    Some((name, Ranking::new(&paired, right.iter().filter_map(|item| item[name].as_i64()).collect())))
}
