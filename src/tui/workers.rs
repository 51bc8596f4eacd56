//! Runs jobs on background threads, and delivers their messages in order.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::jobs::{Job, SessionView, Slot};
use super::message::Message;
use crate::tool::Cancel;

/// On exit, cancelled jobs get this long to stop their programs and remove their scratch folders.
const CLEANUP_TIME: Duration = Duration::from_secs(5);

struct Envelope {
    slot: Slot,
    job_number: u64,
    message: Message,
}

pub struct Workers {
    handle: Handle,
    sender: mpsc::UnboundedSender<Envelope>,
    receiver: mpsc::UnboundedReceiver<Envelope>,
    current: HashMap<Slot, Worker>,
    jobs_started: u64,
    write: Option<JoinHandle<()>>,
    needing_cleanup: Vec<JoinHandle<()>>,
}

/// Dropping it cancels the job.
struct Worker {
    job_number: u64,
    /// Stops blocking work.
    cancel: Cancel,
    /// Stops the job at its next `await`.
    _keep_alive: oneshot::Sender<()>,
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

impl Workers {
    pub fn new(handle: Handle) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        let current = HashMap::new();
        Self { handle, sender, receiver, current, jobs_started: 0, write: None, needing_cleanup: Vec::new() }
    }

    /// Cancels the job that had the same slot.
    pub fn start(&mut self, job: Job, session: SessionView) {
        self.jobs_started += 1;
        let (slot, job_number, cancel) = (job.slot(), self.jobs_started, Cancel::default());
        let (keep_alive, dropped) = oneshot::channel();
        self.current.insert(slot, Worker { job_number, cancel: cancel.clone(), _keep_alive: keep_alive });
        let cancel = if slot == Slot::Write { Cancel::default() } else { cancel };
        let (handle, sender) = (self.handle.clone(), self.sender.clone());
        let task = self.handle.spawn_blocking(move || {
            let send = |message| drop(sender.send(Envelope { slot, job_number, message }));
            handle.block_on(async {
                tokio::select! {
                    biased;
                    _ = dropped, if slot != Slot::Write => {}
                    () = job.run(&session, &cancel, &send) => send(Message::Finished(slot)),
                }
            });
        });
        self.needing_cleanup.retain(|task| !task.is_finished());
        if slot == Slot::Write {
            self.write = Some(task);
        } else if matches!(slot, Slot::Stage | Slot::Tool | Slot::Query | Slot::Plan | Slot::Evaluate) {
            self.needing_cleanup.push(task);
        }
    }

    pub fn cancel(&mut self, slot: Slot) {
        self.current.remove(&slot);
    }

    /// The next message of a job that was not cancelled.
    pub async fn next(&mut self) -> Message {
        while let Some(Envelope { slot, job_number, message }) = self.receiver.recv().await {
            if self.current.get(&slot).is_some_and(|worker| worker.job_number == job_number) {
                return message;
            }
        }
        std::future::pending().await
    }

    /// Waits for a running write, cancels everything else, and returns the write's undelivered messages.
    pub async fn shut_down(mut self) -> Vec<Message> {
        self.current.clear();
        join_all(self.write).await;
        tokio::time::timeout(CLEANUP_TIME, join_all(self.needing_cleanup)).await.ok();
        let undelivered = std::iter::from_fn(|| self.receiver.try_recv().ok());
        undelivered.filter(|envelope| envelope.slot == Slot::Write).map(|envelope| envelope.message).collect()
    }
}
