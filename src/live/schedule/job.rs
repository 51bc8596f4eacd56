//! What one task does: read a document, or a list for as long as that is wanted.

use std::sync::{Arc, MutexGuard};

use super::{Board, Scheduler};
use crate::live::budget::Priority;
use crate::live::client::{Client, Miss};
use crate::live::locked;
use crate::live::paging::{Page, read_page};
use crate::tenant::{Answer, Listing, Request};

pub struct Job {
    pub scheduler: Arc<Scheduler>,
    pub client: Arc<Client>,
    pub request: Request,
    pub priority: Priority,
}

impl Job {
    /// The board, unless this task was cancelled and has not yet stopped.
    fn board(&self) -> Option<MutexGuard<'_, Board>> {
        let board = locked(&self.scheduler.board);
        board.tasks.get(&self.request).is_some_and(|task| task.handle.id() == tokio::task::id()).then_some(board)
    }

    pub async fn read_document(self) {
        let answer = self.client.document(&self.request.path, &self.priority).await;
        if let Some(mut board) = self.board() {
            self.scheduler.answer(&mut board, self.request.clone(), answer);
        }
    }

    pub async fn read_list(self, envelope: Option<String>) {
        let path = &self.request.path;
        let _place = self.client.queue(path, &self.priority).await;
        let next_page =
            |board: MutexGuard<Board>| board.sweeps.get(&self.request).and_then(|sweep| sweep.pages.next.clone());
        while let Some(target) = self.board().map(next_page) {
            let page = Box::pin(read_page(&self.client, path, envelope.as_deref(), target, &self.priority)).await;
            if let Some(mut board) = self.board() {
                self.take_page(&mut board, page);
            }
        }
    }

    /// Answers what the page settles. Where the sweep ends here, takes its task off the board.
    fn take_page(&self, board: &mut Board, page: Result<Page, Miss>) {
        let Self { scheduler, request: list, .. } = self;
        let mut sweep = board.sweeps.remove(list).unwrap_or_default();
        let miss = page.and_then(|page| sweep.pages.add(page, &self.client, &list.path)).err();
        for (request, item) in sweep.harvest() {
            scheduler.answer(board, request, Answer::Document(item));
        }
        let is_wanted_whole = board.wanted.contains_key(list);
        if miss.is_none() && !sweep.pages.is_complete() && (is_wanted_whole || sweep.should_go_on()) {
            board.sweeps.insert(list.clone(), sweep);
            return;
        }
        let left = sweep.give_up();
        board.tasks.remove(list);
        let whole = match &miss {
            None if sweep.pages.is_complete() => {
                Some(Answer::List(Arc::new(Listing::new(std::mem::take(&mut sweep.pages.items)))))
            }
            None => None,
            // One unlucky page need not fail a later need for the whole list.
            Some(Miss::Failed(_)) if !is_wanted_whole => None,
            Some(miss) => Some(miss.clone().into()),
        };
        if let Some(whole) = whole {
            scheduler.answer(board, list.clone(), whole);
        } else {
            sweep.has_failed |= miss.is_some();
            board.sweeps.insert(list.clone(), sweep);
        }
        left.into_iter().for_each(|member| self.hand_over(board, member, miss.as_ref()));
    }

    /// Absence from a list proves nothing, so a member that was not found gets a read of its own.
    fn hand_over(&self, board: &mut Board, member: Request, miss: Option<&Miss>) {
        let Some(wanted) = board.wanted.get_mut(&member) else { return };
        wanted.sought_in = None;
        let urgency = wanted.urgency;
        match miss {
            Some(Miss::Barred(failure)) => self.scheduler.answer(board, member, Answer::Failed(failure.clone())),
            _ => self.scheduler.read(board, member, urgency),
        }
    }
}
