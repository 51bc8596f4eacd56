//! Named functions.

use super::{Equivalence, Table, Via};

pub const VIA: Table<Via> = &[];
pub const SAME: Table<Equivalence> = &[];
