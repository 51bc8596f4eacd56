//! What is known beside a plan. Each part is optional, and lets more of the plan be told apart.

use super::{Readings, Recollection};
use crate::code::eval::Evaluation;
use crate::state::State;
use crate::state::terraform::schema::ProviderSchemas;
use crate::value::Secrets;

#[derive(Clone, Copy)]
pub struct Knowledge<'k> {
    /// They must include [`super::Plan::secret_texts`].
    pub secrets: &'k Secrets,
    pub schemas: Option<&'k ProviderSchemas>,
    /// The state that the plan is for.
    pub state: Option<&'k State>,
    pub evaluation: Option<&'k Evaluation>,
    pub recollection: Option<&'k Recollection>,
    pub readings: Option<&'k Readings>,
}

impl<'k> Knowledge<'k> {
    pub fn none(secrets: &'k Secrets) -> Self {
        Self { secrets, schemas: None, state: None, evaluation: None, recollection: None, readings: None }
    }
}
