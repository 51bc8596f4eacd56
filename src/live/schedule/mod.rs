//! Turns needs into as few reads as it can, and shares each read among all who wait for it.
//!
//! Each wanted read belongs to exactly one task: its own, or that of a list which may contain the object. Answers are
//! recorded only while the table is locked, so none can arrive unnoticed just before a caller starts to wait.

mod job;
mod resolve;
mod scan;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::AbortHandle;

use self::job::Job;
pub use self::resolve::resolve;
use self::scan::{ListScan, MIN_MEMBERS_FOR_A_LIST};
use super::budget::Priority;
use super::tenants::Tenants;
use super::{Urgency, adapter, locked};
use crate::tenant::{Answer, Answers, Form, Halt, Listed, Membership, Need, Request};

/// A caller's channel. It receives each request that the caller waits for, once that is answered or forgotten.
type Waiter = UnboundedSender<Request>;

pub struct Scheduler {
    pub answers: Answers,
    pub tenants: Tenants,
    pub has_been_looked_at: AtomicBool,
    table: Mutex<ReadTable>,
}

#[derive(Default)]
struct ReadTable {
    wanted: HashMap<Request, Wanted>,
    tasks: HashMap<Request, Task>,
    /// Lists that are partly read, or whose members have been asked for.
    scans: HashMap<Request, ListScan>,
}

#[derive(Default)]
struct Wanted {
    waiters: Vec<Waiter>,
    awaited_in: Option<Membership>,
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

impl ReadTable {
    /// Stops looking for an object in its list, and cancels the list if nothing else needs it.
    fn detach_from_list(&mut self, request: &Request) {
        let Some(member) = self.wanted.get_mut(request).and_then(|wanted| wanted.awaited_in.take()) else { return };
        if let Some(scan) = self.scans.get_mut(&member.list) {
            scan.withdraw(&member, request);
        }
        self.stop_if_unwanted(&member.list);
    }

    /// Ends a read that has been answered, and wakes those who wait for it.
    fn settle(&mut self, request: &Request) {
        self.tasks.remove(request);
        if let Some(wanted) = self.wanted.remove(request) {
            wanted.wake(request);
        }
    }

    fn stop_if_unwanted(&mut self, request: &Request) {
        if !self.wanted.contains_key(request) && !self.scans.get(request).is_some_and(ListScan::wants_members) {
            self.tasks.remove(request);
        }
    }
}

impl Scheduler {
    pub fn new(tenants: Tenants, answers: Answers) -> Self {
        Self { answers, tenants, has_been_looked_at: AtomicBool::new(false), table: Mutex::default() }
    }

    fn want(self: &Arc<Self>, needs: Vec<Need>, urgency: Urgency, waiter: &Waiter) {
        let table = &mut *locked(&self.table);
        let mut members: IndexMap<Request, Vec<(Request, Membership)>> = IndexMap::new();
        for Need { request, listed } in needs {
            if !matches!(self.answers.document(request.clone(), listed.clone()), Err(Halt::Pending(_))) {
                // It was answered in the meantime. The send cannot fail, since the caller holds the receiver.
                let _ = waiter.send(request);
                continue;
            }
            let wanted = table.wanted.entry(request.clone()).or_default();
            wanted.waiters.push(waiter.clone());
            match urgency {
                Urgency::First => wanted.urgency = urgency,
                Urgency::Normal if wanted.waiters.len() > 1 => continue,
                Urgency::Normal => {}
            }
            // If the list has been read and lacks the object, only the object's own read can say why.
            match listed
                .filter(|member| self.answers.get(&member.list).is_none() && !table.tasks.contains_key(&request))
            {
                Some(member) => members.entry(member.list.clone()).or_default().push((request, member)),
                None => self.read(table, request, urgency),
            }
        }
        for (list, members) in members {
            self.read_members(table, list, members, urgency);
        }
    }

    fn read_members(
        self: &Arc<Self>,
        table: &mut ReadTable,
        list: Request,
        members: Vec<(Request, Membership)>,
        urgency: Urgency,
    ) {
        let mut unseen = Vec::new();
        for (request, member) in members {
            table.detach_from_list(&request);
            match table.scans.entry(list.clone()).or_default().find(&member) {
                Some(item) => self.answer_with_member(table, request, item),
                None => unseen.push((request, member)),
            }
        }
        let scan = table.scans.entry(list.clone()).or_default();
        let by_list = match urgency {
            _ if unseen.is_empty() => return,
            Urgency::First if unseen.len() < MIN_MEMBERS_FOR_A_LIST => false,
            _ => {
                let is_short = adapter::of(list.tenant.service).is_short_list(&list.path);
                table.tasks.contains_key(&list) || scan.should_start(unseen.len(), is_short)
            }
        };
        if !by_list || self.tenants.client(&list.tenant).is_err() {
            for (request, _) in unseen {
                self.read(table, request, urgency);
            }
            return;
        }
        for (request, member) in unseen {
            scan.want(&member, request.clone());
            table.wanted.entry(request).or_default().awaited_in = Some(member);
        }
        self.read(table, list, urgency);
    }

    /// Starts a task for the request, or raises the priority of its running task.
    fn read(self: &Arc<Self>, table: &mut ReadTable, request: Request, urgency: Urgency) {
        if let Some(task) = table.tasks.get(&request) {
            return task.priority.raise_to(urgency);
        }
        table.detach_from_list(&request);
        let client = match self.tenants.client(&request.tenant) {
            Ok(client) => client,
            Err(failure) => return self.answer(table, request, Answer::Failed(failure)),
        };
        let priority = Priority::new(urgency);
        let job = Job { scheduler: Arc::clone(self), client, request: request.clone(), priority: priority.clone() };
        let handle = match &request.form {
            Form::Document => tokio::spawn(job.read_document()),
            Form::List { envelope } => tokio::spawn(job.read_list(envelope.clone())),
        };
        table.tasks.insert(request, Task { handle: handle.abort_handle(), priority });
    }

    fn answer(&self, table: &mut ReadTable, request: Request, answer: Answer) {
        self.answers.record(request.clone(), answer);
        table.settle(&request);
    }

    fn answer_with_member(&self, table: &mut ReadTable, request: Request, item: Listed) {
        self.answers.record_member(request.clone(), item);
        table.settle(&request);
    }

    /// Cancels those of the reads for which nobody waits any more. The pages of a list are kept.
    fn withdraw<'r>(&self, requests: impl Iterator<Item = &'r Request>) {
        let mut table = locked(&self.table);
        for request in requests {
            let Some(wanted) = table.wanted.get_mut(request) else { continue };
            wanted.waiters.retain(|waiter| !waiter.is_closed());
            if wanted.waiters.is_empty() {
                table.detach_from_list(request);
                table.wanted.remove(request);
                table.stop_if_unwanted(request);
            }
        }
    }

    /// Forgets everything. Those who were waiting ask again, and so start new reads.
    pub fn start_over(&self) {
        let mut table = locked(&self.table);
        self.answers.clear();
        self.tenants.forget();
        self.has_been_looked_at.store(false, Ordering::Relaxed);
        for (request, wanted) in std::mem::take(&mut *table).wanted {
            wanted.wake(&request);
        }
    }
}

impl Wanted {
    fn wake(self, request: &Request) {
        for waiter in self.waiters {
            // The caller may just have been cancelled.
            let _ = waiter.send(request.clone());
        }
    }
}
