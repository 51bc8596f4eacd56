//! The task that reads one document, or the pages of one list for as long as they are needed.

use std::sync::{Arc, MutexGuard};

use super::{ReadTable, Scheduler};
use crate::live::budget::Priority;
use crate::live::client::{Client, ReadError};
use crate::live::locked;
use crate::live::paging::{Page, read_page};
use crate::tenant::{Answer, Request};

pub struct Job {
    pub scheduler: Arc<Scheduler>,
    pub client: Arc<Client>,
    pub request: Request,
    pub priority: Priority,
}

impl Job {
    /// The locked table. `None` if this task was cancelled and has not stopped yet.
    fn table(&self) -> Option<MutexGuard<'_, ReadTable>> {
        let table = locked(&self.scheduler.table);
        table.tasks.get(&self.request).is_some_and(|task| task.handle.id() == tokio::task::id()).then_some(table)
    }

    pub async fn read_document(self) {
        let answer = self.client.document(&self.request.path, &self.priority).await;
        if let Some(mut table) = self.table() {
            self.scheduler.answer(&mut table, self.request.clone(), answer);
        }
    }

    pub async fn read_list(self, envelope: Option<String>) {
        let path = &self.request.path;
        let _slot = self.client.queue(path, &self.priority).await;
        let next_page =
            |table: MutexGuard<ReadTable>| table.scans.get(&self.request).and_then(|scan| scan.pages.next.clone());
        while let Some(target) = self.table().map(next_page) {
            let page = Box::pin(read_page(&self.client, path, envelope.as_deref(), target, &self.priority)).await;
            if let Some(mut table) = self.table() {
                self.take_page(&mut table, page);
            }
        }
    }

    /// Answers the requests for objects on this page. If the scan ends here, also removes its task.
    fn take_page(&self, table: &mut ReadTable, page: Result<Page, ReadError>) {
        let Self { scheduler, request: list, .. } = self;
        let mut scan = table.scans.remove(list).unwrap_or_default();
        let error = page.and_then(|page| scan.pages.add(page, &self.client, &list.path)).err();
        for (request, item) in scan.take_found() {
            scheduler.answer_with_member(table, request, item);
        }
        let is_wanted_whole = table.wanted.contains_key(list);
        if error.is_none() && !scan.pages.is_complete() && (is_wanted_whole || scan.should_go_on()) {
            table.scans.insert(list.clone(), scan);
            return;
        }
        let left = scan.give_up();
        if let Some(ReadError::Failed(failure)) = &error
            && !is_wanted_whole
        {
            tracing::warn!(objects = left.len(), %failure, "the list is skipped, and its objects are read one by one");
        }
        table.tasks.remove(list);
        let whole = match &error {
            None if scan.pages.is_complete() => Some(Answer::List(Arc::new(scan.pages.take_listing()))),
            None => None,
            // Nobody needs the whole list now, so a later request for it may try again.
            Some(ReadError::Failed(_)) if !is_wanted_whole => None,
            Some(error) => Some(error.clone().into()),
        };
        if let Some(whole) = whole {
            scheduler.answer(table, list.clone(), whole);
        } else {
            if error.is_some() {
                scan.fail();
            }
            table.scans.insert(list.clone(), scan);
        }
        for member in left {
            self.read_singly(table, member, error.as_ref());
        }
    }

    /// Gives a member that the list did not have a read of its own. Lists can be filtered or out of date.
    fn read_singly(&self, table: &mut ReadTable, member: Request, error: Option<&ReadError>) {
        let Some(wanted) = table.wanted.get_mut(&member) else { return };
        wanted.awaited_in = None;
        let urgency = wanted.urgency;
        match error {
            Some(ReadError::KindForbidden(failure)) => {
                self.scheduler.answer(table, member, Answer::Failed(failure.clone()))
            }
            _ => self.scheduler.read(table, member, urgency),
        }
    }
}
