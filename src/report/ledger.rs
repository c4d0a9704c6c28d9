//! Each call's story, put together from the records that tell its parts. Its state is the one that
//! [`Accounts`] gives it.

use std::collections::{HashMap, HashSet};
use std::mem::take;
use std::sync::Arc;

use super::confinement::{Confinement, Enclosed};
use super::effects::Effects;
use super::signatures::Signatures;
use super::{Asked, Entry, Gist};
use crate::core::firewall::memory::chain;
use crate::core::home::Home;
use crate::core::log::event::RulesApplied;
use crate::core::log::state::{Accounts, Change};
use crate::core::log::{Event, Place, Record};
use crate::core::model::{ActionId, Status};
use crate::core::session::settle_accounts;

/// Calls awaiting their end. Past this the older half is taken to have none, which bounds memory.
const MAX_OPEN: usize = 8192;

/// Takes each call once no record can add to it.
pub(super) type Done<'a> = &'a mut dyn FnMut(Entry);

#[derive(Clone)]
pub(super) struct Ledger {
    pub accounts: Accounts,
    pub effects: Effects,
    pub confinement: Confinement,
    /// The latest prompt.
    pub asked: Option<Arc<Asked>>,
    signatures: Signatures,
    open: Open,
}

/// A refused call stays open too, since a client may run it regardless and report its result.
#[derive(Clone, Default)]
struct Open {
    entries: HashMap<ActionId, Entry>,
    /// Those whose place a retry has taken.
    retried: HashSet<ActionId>,
}

impl Open {
    fn follow(&mut self, change: Change) {
        match change {
            Change::Now(action, account) => {
                self.retried.remove(action);
                self.entries.get_mut(action).into_iter().for_each(|entry| entry.follow(account));
            }
            Change::Retried { earlier, by } => {
                self.retried.insert(earlier.clone());
                let Some(before) = self.entries.get_mut(earlier) else { return };
                let (mut attempts, mut twins) = (take(&mut before.earlier), take(&mut before.twins));
                if before.refusal.is_some() { &mut attempts } else { &mut twins }.push(earlier.clone());
                if let Some(entry) = self.entries.get_mut(by) {
                    attempts.append(&mut entry.earlier);
                    twins.append(&mut entry.twins);
                    (entry.earlier, entry.twins) = (attempts, twins);
                }
            }
        }
    }
}

impl Ledger {
    pub fn new(place: &Place, accounts: Accounts) -> Self {
        let (effects, confinement, open) = Default::default();
        Self { accounts, effects, confinement, asked: None, signatures: Signatures::new(place), open }
    }

    pub fn apply(&mut self, record: &Record, rules: &[RulesApplied], done: Done) {
        self.signatures.apply(record);
        self.effects.apply(record);
        self.confinement.apply(&record.event);
        self.gather(record, rules, done);
        self.accounts.apply(record, &mut |change| self.open.follow(change));
        if let Event::Completed(completed) = &record.event
            && let Some(entry) = self.open.entries.remove(&completed.action)
        {
            self.close(entry, done);
        }
    }

    /// Hands over the calls that have not ended, as they stand now.
    pub fn finish(&mut self, home: &Home, done: Done) {
        let place = &self.signatures.place;
        settle_accounts(&mut self.accounts, place, home, &mut |change| self.open.follow(change));
        take(&mut self.open.entries).into_values().for_each(|entry| self.close(entry, done));
    }

    fn gather(&mut self, record: &Record, rules: &[RulesApplied], done: Done) {
        let open = &mut self.open.entries;
        match &record.event {
            Event::Prompt(prompt) if prompt.sent_by_client => {
                let (text, by_user) = (Gist::later(&prompt.content), prompt.vouches);
                self.asked = Some(Arc::new(Asked { seq: record.seq, at: record.time, text, by_user }));
            }
            Event::SandboxRan(ran) => {
                if let Some(entry) = ran.action.as_ref().and_then(|action| open.get_mut(action)) {
                    entry.sandbox = Some(if ran.outside { Enclosed::Outside } else { Enclosed::Inside });
                } else if ran.action.is_some() {
                    self.confinement.correct(ran.outside);
                }
            }
            Event::Decided(decided) if self.accounts.is_call(decided) => {
                let (request, signers) = self.effects.spend(decided).unzip();
                let signers = signers.unwrap_or_default();
                self.start(Entry { request, signers, ..Entry::new(record, decided) }, done);
            }
            Event::Unpermitted(call) if !open.contains_key(&call.action) => {
                self.start(Entry::new(record, &call.as_denied()), done);
            }
            Event::Joined(joined) => open.get_mut(&joined.action).into_iter().for_each(|it| it.join(joined)),
            Event::Released(released) => {
                // A second door releases a call on the grant that the first one spent.
                let is_new = |entry: &&mut Entry| {
                    entry.signers.is_empty() || entry.request.as_ref() != Some(&released.request)
                };
                if let Some(entry) = open.get_mut(&released.action).filter(is_new) {
                    entry.signers = self.signatures.spend(released, &entry.action.tool, rules, record.time);
                    entry.standing = released.standing.is_some();
                    self.effects.released(released, &entry.signers);
                }
            }
            Event::Refused(refusal) => {
                if let Some(entry) = refusal.action.as_ref().and_then(|action| open.get_mut(action)) {
                    entry.refusal = Some(refusal.clone());
                }
            }
            Event::Changed(changed) => {
                if let Some(entry) = open.get_mut(&changed.action) {
                    entry.changes = Some(changed.changes.clone());
                }
            }
            Event::Completed(completed) => {
                if let Some(entry) = open.get_mut(&completed.action) {
                    (entry.outcome, entry.scan) = (Some(chain::outcome(completed)), completed.scan.clone());
                    let error = completed.output.as_ref().filter(|_| completed.status == Status::Failure);
                    entry.error = error.map(Gist::later);
                }
            }
            _ => {}
        }
    }

    fn start(&mut self, entry: Entry, done: Done) {
        let entry = Entry { sandbox: self.confinement.usual(), asked: self.asked.clone(), ..entry };
        let open = &mut self.open.entries;
        let mut over = Vec::new();
        if open.len() >= MAX_OPEN {
            let mut seqs: Vec<_> = open.values().map(|open| open.seq).collect();
            let middle = *seqs.select_nth_unstable(MAX_OPEN / 2).1;
            // One that waits may yet be answered, and there are few of those.
            let is_old = |open: &Entry| open.seq < middle && !self.accounts.is_held(&open.action.id);
            over.extend(open.extract_if(|_, open| is_old(open)).map(|(_, old)| old));
        }
        over.extend(open.insert(entry.action.id.clone(), entry));
        over.into_iter().for_each(|entry| self.close(entry, done));
    }

    fn close(&mut self, entry: Entry, done: Done) {
        if !self.open.retried.remove(&entry.action.id) {
            if entry.may_have_run {
                self.confinement.add(&entry.action.tool, entry.sandbox);
            }
            done(entry);
        }
    }
}
