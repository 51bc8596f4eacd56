//! Turns needs into as few reads as it can, and shares each read among all who wait for it.
//!
//! A wanted read is always in the hands of one task: its own, or that of the list it is sought in. Answers are recorded
//! only under the board's lock, so none slips between a look at the answers and the start of a wait.

mod job;
mod resolve;
mod sweep;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::AbortHandle;

use self::job::Job;
pub use self::resolve::resolve;
use self::sweep::{Sweep, WORTH_A_LIST};
use super::budget::Priority;
use super::tenants::Tenants;
use super::{Urgency, locked};
use crate::tenant::{Answer, Answers, Form, Halt, Membership, Need, Request};

/// Is sent each request that it waits for, once that is worth asking about again.
type Waiter = UnboundedSender<Request>;

pub struct Scheduler {
    pub answers: Answers,
    pub tenants: Tenants,
    board: Mutex<Board>,
}

#[derive(Default)]
struct Board {
    wanted: HashMap<Request, Wanted>,
    tasks: HashMap<Request, Task>,
    /// Lists that are partly read, or whose members have been asked for.
    sweeps: HashMap<Request, Sweep>,
}

#[derive(Default)]
struct Wanted {
    waiters: Vec<Waiter>,
    sought_in: Option<Membership>,
    urgency: Urgency,
}

struct Task {
    handle: AbortHandle,
    priority: Priority,
}

impl Drop for Task {
    fn drop(&mut self) {
        self.handle.abort();
    }
}

impl Board {
    /// Takes a member back from its list, and stops the list if nothing else is wanted of it.
    fn stop_seeking(&mut self, request: &Request) {
        let Some(member) = self.wanted.get_mut(request).and_then(|wanted| wanted.sought_in.take()) else { return };
        if let Some(sweep) = self.sweeps.get_mut(&member.list) {
            sweep.unwant(&member, request);
        }
        self.stop_if_unwanted(&member.list);
    }

    fn stop_if_unwanted(&mut self, request: &Request) {
        if !self.wanted.contains_key(request) && !self.sweeps.get(request).is_some_and(Sweep::wants_members) {
            self.tasks.remove(request);
        }
    }
}

impl Scheduler {
    pub fn new(tenants: Tenants, answers: Answers) -> Self {
        Self { answers, tenants, board: Mutex::default() }
    }

    fn want(self: &Arc<Self>, needs: Vec<Need>, urgency: Urgency, waiter: &Waiter) {
        let board = &mut *locked(&self.board);
        let mut members: IndexMap<Request, Vec<(Request, Membership)>> = IndexMap::new();
        for Need { request, listed } in needs {
            if !matches!(self.answers.document(request.clone(), listed.clone()), Err(Halt::Pending(_))) {
                // It was answered while the questions ran. The waiter is the caller, so it is listening.
                let _ = waiter.send(request);
                continue;
            }
            let wanted = board.wanted.entry(request.clone()).or_default();
            wanted.waiters.push(waiter.clone());
            match urgency {
                Urgency::First => wanted.urgency = urgency,
                Urgency::Normal if wanted.waiters.len() > 1 => continue,
                Urgency::Normal => {}
            }
            // A list that is answered and lacks the member proves nothing about it.
            match listed
                .filter(|member| self.answers.get(&member.list).is_none() && !board.tasks.contains_key(&request))
            {
                Some(member) => members.entry(member.list.clone()).or_default().push((request, member)),
                None => self.read(board, request, urgency),
            }
        }
        for (list, members) in members {
            self.read_members(board, list, members, urgency);
        }
    }

    fn read_members(
        self: &Arc<Self>,
        board: &mut Board,
        list: Request,
        members: Vec<(Request, Membership)>,
        urgency: Urgency,
    ) {
        let mut unseen = Vec::new();
        for (request, member) in members {
            board.stop_seeking(&request);
            match board.sweeps.entry(list.clone()).or_default().find(&member) {
                Some(item) => self.answer(board, request, Answer::Document(item)),
                None => unseen.push((request, member)),
            }
        }
        let sweep = board.sweeps.entry(list.clone()).or_default();
        let by_list = match urgency {
            _ if unseen.is_empty() => return,
            Urgency::First if unseen.len() < WORTH_A_LIST => false,
            _ => board.tasks.contains_key(&list) || sweep.should_start(unseen.len()),
        };
        if !by_list || self.tenants.client(&list.tenant).is_err() {
            return unseen.into_iter().for_each(|(request, _)| self.read(board, request, urgency));
        }
        for (request, member) in unseen {
            sweep.want(&member, request.clone());
            board.wanted.entry(request).or_default().sought_in = Some(member);
        }
        self.read(board, list, urgency);
    }

    /// Gives the request a task of its own, or hurries the one that it has.
    fn read(self: &Arc<Self>, board: &mut Board, request: Request, urgency: Urgency) {
        if let Some(task) = board.tasks.get(&request) {
            return task.priority.raise_to(urgency);
        }
        board.stop_seeking(&request);
        let client = match self.tenants.client(&request.tenant) {
            Ok(client) => client,
            Err(failure) => return self.answer(board, request, Answer::Failed(failure)),
        };
        let priority = Priority::new(urgency);
        let job = Job { scheduler: Arc::clone(self), client, request: request.clone(), priority: priority.clone() };
        let handle = match &request.form {
            Form::Document => tokio::spawn(job.read_document()),
            Form::List { envelope } => tokio::spawn(job.read_list(envelope.clone())),
        };
        board.tasks.insert(request, Task { handle: handle.abort_handle(), priority });
    }

    fn answer(&self, board: &mut Board, request: Request, answer: Answer) {
        self.answers.record(request.clone(), answer);
        board.tasks.remove(&request);
        board.wanted.remove(&request).into_iter().for_each(|wanted| wanted.wake(&request));
    }

    /// Cancels those of the reads for which nobody waits any more. The pages of a list are kept.
    fn withdraw<'r>(&self, requests: impl Iterator<Item = &'r Request>) {
        let mut board = locked(&self.board);
        for request in requests {
            let Some(wanted) = board.wanted.get_mut(request) else { continue };
            wanted.waiters.retain(|waiter| !waiter.is_closed());
            if wanted.waiters.is_empty() {
                board.stop_seeking(request);
                board.wanted.remove(request);
                board.stop_if_unwanted(request);
            }
        }
    }

    /// Forgets everything. Those who were waiting ask again, and so start new reads.
    pub fn start_over(&self) {
        let mut board = locked(&self.board);
        self.answers.clear();
        self.tenants.forget();
        std::mem::take(&mut *board).wanted.into_iter().for_each(|(request, wanted)| wanted.wake(&request));
    }
}

impl Wanted {
    fn wake(self, request: &Request) {
        for waiter in self.waiters {
            // A waiter that has just been dropped needs no news.
            let _ = waiter.send(request.clone());
        }
    }
}
