//! A state beside another version of it, and a tenant beside a snapshot. Both give one [`Report`].

mod bindings;
mod choice;
mod pairing;
mod report;
mod survey;
mod tenants;
mod verdict;
mod versions;

pub use bindings::Holder;
pub use choice::Choice;
pub use report::{Against, Difference, Presence, Report, Subject, Unread, ValueDifference, Verdict};
pub use survey::{Step, Survey};
pub use tenants::{Hosts, Tenants};
pub use verdict::{Judgement, Reading};
pub use versions::{OtherState, Pair, Versions};

#[cfg(test)]
mod tenant_tests;
#[cfg(test)]
mod tests;
