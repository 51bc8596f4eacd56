//! Edits a value where it is written, which may be far from the resource that uses it, and proves each edit.
//!
//! A [`Goal`] says what the evaluated configuration should become. The planner follows the origins of the values
//! involved, and turns the goal into changes to files. The changes are kept only if a new evaluation shows that the goal
//! is met and that nothing else has changed.

mod batch;
mod change;
mod collections;
mod entries;
mod ids;
mod keys;
mod layout;
mod planner;
mod proof;
mod rekey;
mod scalars;
mod typing;
mod write;

pub use batch::edit_at_source;
pub use keys::differ_in_keys;
pub use rekey::{Rekeyed, Rekeyer};

use super::eval::{Evaluation, Settings};
use super::hcl::{CodeError, Place};
use crate::catalog::Attribute;
use crate::state::terraform::ModuleStep;
use crate::state::{Address, State};
use crate::value::Value;

/// What the configuration should say. Values are masked, so that no secret can be written.
#[derive(Clone)]
pub enum Goal {
    /// A top-level argument, or the nested blocks of one name, follows a change from `old` to `new`. Parts that are the
    /// same in both are left alone. Without an `attribute`, the order of a set and the layout of JSON count too.
    Set {
        address: Address,
        name: String,
        attribute: Option<&'static Attribute>,
        old: Value,
        new: Value,
    },
    /// A block with `for_each` or `count` gains this instance, with these attributes.
    AddKey {
        address: Address,
        values: Value,
    },
    DropKey {
        address: Address,
    },
    /// The addresses differ only in keys.
    RenameKey {
        from: Address,
        to: Address,
    },
    /// Every occurrence of an ID, in the files that the code reads.
    ReplaceId {
        old: String,
        new: String,
    },
}

impl Goal {
    /// Whether this sets an argument to the value that it has already.
    pub fn is_met_in(&self, evaluation: &Evaluation) -> bool {
        let Self::Set { address, name, attribute, new, .. } = self else { return false };
        let typing = typing::Typing { attribute: *attribute, ..Default::default() };
        let argument = evaluation.instance(address).and_then(|instance| instance.arguments.member(name)?.to_json());
        argument.is_some_and(|argument| typing.is_same(&argument, new))
    }
}

/// The expression for the managed object that an attribute of `user` names by an ID, for use in a module on its path.
pub type Referrer<'r> = &'r dyn Fn(&Address, &[ModuleStep], &Attribute, &str) -> Option<String>;

#[derive(Clone, Copy)]
pub struct Inputs<'i> {
    pub settings: &'i Settings,
    /// The state that the configuration is to agree with.
    pub state: &'i State,
    /// Of the configuration before the edits, with these settings and this state.
    pub evaluation: &'i Evaluation,
    pub referrer: Referrer<'i>,
    /// Is told how many goals are done. If it returns false, the work stops and the configuration stays as it was.
    pub keeps_going: &'i dyn Fn(usize) -> bool,
}

pub type Outcome = Result<Reached, CodeError>;

#[derive(Debug, Default)]
pub struct Report {
    /// One for each goal.
    pub outcomes: Vec<Outcome>,
    /// Instances without a goal whose arguments changed too, to the values that the state holds for them.
    pub followers: Vec<Address>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reached {
    /// Empty if the configuration met the goal already.
    pub places: Vec<Place>,
    /// The attributes of a new instance to which the configuration cannot give the values wanted.
    pub differing: Vec<String>,
}

#[cfg(test)]
mod tests;
