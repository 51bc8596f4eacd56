//! Runs questions until each has a result, asking a question again only when all that it lacked has arrived.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::{self, UnboundedReceiver};

use super::Scheduler;
use crate::live::{Urgency, unavailable};
use crate::tenant::{Answers, Failure, Halt, Need, Request};

/// How long questions may run before other tasks get a turn.
const SLICE: Duration = Duration::from_millis(4);

/// The reads that one call waits for, and the questions that need each. Dropping it withdraws those requests.
struct Waiting<'s> {
    scheduler: &'s Scheduler,
    inbox: UnboundedReceiver<Request>,
    questions: HashMap<Request, Vec<usize>>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.inbox.close();
        self.scheduler.withdraw(self.questions.keys());
    }
}

pub async fn resolve<Q: Send, T>(
    scheduler: &Arc<Scheduler>,
    questions: Vec<Q>,
    urgency: Urgency,
    ask: impl Fn(&Q, &Answers) -> Result<T, Halt> + Send,
    mut done: impl FnMut(Q, Result<T, Failure>) + Send,
) {
    let count = questions.len();
    let mut open: Vec<Option<Q>> = questions.into_iter().map(Some).collect();
    let mut step = move |at: usize| {
        let Some(question) = open[at].take() else { return Vec::new() };
        match ask(&question, &scheduler.answers) {
            Ok(value) => done(question, Ok(value)),
            Err(Halt::Unreadable(failure)) => done(question, Err(failure)),
            Err(Halt::Pending(needs)) if needs.is_empty() => {
                done(question, Err(unavailable("a question waits for nothing; report this as a bug")));
            }
            Err(Halt::Pending(needs)) => {
                open[at] = Some(question);
                return needs;
            }
        }
        Vec::new()
    };
    run(scheduler, count, urgency, &mut step).await;
}

/// `step` asks the question at a position, and returns what it still lacks. Not generic, so that it is compiled once.
async fn run(
    scheduler: &Arc<Scheduler>,
    count: usize,
    urgency: Urgency,
    step: &mut (dyn FnMut(usize) -> Vec<Need> + Send),
) {
    let (waiter, inbox) = mpsc::unbounded_channel();
    let mut waiting = Waiting { scheduler, inbox, questions: HashMap::new() };
    let mut ready: Vec<usize> = (0..count).collect();
    let mut lacking = vec![0_usize; count];
    let mut slice_began = Instant::now();
    loop {
        let mut new_needs = Vec::new();
        for at in ready.drain(..) {
            if slice_began.elapsed() > SLICE {
                tokio::task::yield_now().await;
                slice_began = Instant::now();
            }
            let needs = step(at);
            lacking[at] = needs.len();
            for need in needs {
                let askers = waiting.questions.entry(need.request.clone()).or_default();
                if askers.is_empty() {
                    new_needs.push(need);
                }
                askers.push(at);
            }
        }
        if waiting.questions.is_empty() {
            return;
        }
        scheduler.want(new_needs, urgency, &waiter);
        let mut answered = Vec::new();
        waiting.inbox.recv_many(&mut answered, usize::MAX).await;
        for at in answered.iter().filter_map(|request| waiting.questions.remove(request)).flatten() {
            lacking[at] -= 1;
            if lacking[at] == 0 {
                ready.push(at);
            }
        }
    }
}
