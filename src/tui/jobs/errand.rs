//! A job that brings its own work and its own use of the result, so that a dialog needs no variant of `Job` or `Message`.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use crate::session::{Session, SessionError, Work};
use crate::tui::context::Context;

/// What to do with an errand's result, on the UI's thread.
pub type Delivery = Box<dyn FnOnce(&mut Context) + Send>;

/// It runs in the slot of the queries: the status line shows its label, Esc cancels it, and an error is shown.
#[derive(Clone)]
pub struct Errand {
    pub(super) label: &'static str,
    steps: Arc<dyn Steps>,
}

trait Steps: Send + Sync {
    fn run<'a>(&'a self, session: &'a Session, work: Work<'a>) -> LocalBoxFuture<'a, Result<Delivery, SessionError>>;
}

impl<T, Ask, Show> Steps for (Ask, Arc<Show>)
where
    T: Send + 'static,
    Ask: AsyncFn(&Session, Work<'_>) -> Result<T, SessionError> + Send + Sync,
    Show: Fn(T, &mut Context) + Send + Sync + 'static,
{
    fn run<'a>(&'a self, session: &'a Session, work: Work<'a>) -> LocalBoxFuture<'a, Result<Delivery, SessionError>> {
        let (ask, show) = (&self.0, Arc::clone(&self.1));
        let delivery = async move {
            let answer = ask(session, work).await?;
            Ok(Box::new(move |cx: &mut Context| show(answer, cx)) as Delivery)
        };
        delivery.boxed_local()
    }
}

impl Errand {
    /// `ask` runs on a thread of its own, and may block. `show` then gets its answer on the UI's thread.
    pub fn new<T: Send + 'static>(
        label: &'static str,
        ask: impl AsyncFn(&Session, Work<'_>) -> Result<T, SessionError> + Send + Sync + 'static,
        show: impl Fn(T, &mut Context) + Send + Sync + 'static,
    ) -> Self {
        Self { label, steps: Arc::new((ask, Arc::new(show))) }
    }

    pub(super) async fn run(&self, session: &Session, work: Work<'_>) -> Result<Delivery, SessionError> {
        self.steps.run(session, work).await
    }
}
