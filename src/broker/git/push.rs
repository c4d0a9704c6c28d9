//! A push, from its first byte to its permit, whatever carries it. Nothing goes on to the remote before that.

use std::io::{self, Cursor, Read, Take};
use std::path::{Path, PathBuf};

use super::id::Id;
use super::request::{self, Request, Update};
use super::secrets::{self, Scanned};
use super::store::Store;
use super::{Fault, Server, diffstat, history, remotes};
use crate::broker::{Door, Passage};
use crate::core::gate::{Push, RefChange, RefKind, RefUpdate};
use crate::core::model::{EffectTool, Refusal, Status};
use crate::core::util::remote::Address;
use crate::core::util::repository;
use crate::core::util::repository::tree_around;
use crate::core::util::text::{clip, count};

const MAX_COMMITS: usize = 100;
/// Of the refs whose commits and files are listed.
const MAX_DETAILED: usize = 32;
const MAX_SUBJECT: usize = 200;

/// Its limit is its length.
pub type Bytes = Take<Box<dyn Read + Send>>;

pub enum Received {
    /// It changes no ref.
    Nothing,
    /// With the bytes to send.
    Permitted(Box<Sending>, Bytes),
    /// With the answer for git.
    Refused(Vec<u8>),
}

pub struct Sending {
    request: Request,
    passage: Passage,
}

impl Sending {
    /// Records the outcome that the remote's `answer` shows.
    pub fn finish(self, answer: &[u8], otherwise: Status) {
        self.passage.finish(match self.request.was_taken(answer) {
            Some(true) => Status::Success,
            Some(false) => Status::Failure,
            None => otherwise,
        });
    }
}

impl Server {
    /// Blocks while the push is held. `folder` is where its sender says that it runs.
    pub(super) fn receive(
        &self,
        door: &Door,
        to: &Address,
        mut body: impl Read,
        folder: Option<&Path>,
    ) -> Received {
        let refuse = |fault: Fault| door.refuse(EffectTool::Push, &fault.to_string());
        let request = match Request::read(&mut body) {
            Ok(request) if request.updates.is_empty() => return Received::Nothing,
            Ok(request) => request,
            Err(fault) => return Received::Refused(request::error(&refuse(fault).to_string())),
        };
        let asked = self.read(door, to, &request, body, folder).map_err(refuse);
        match asked.and_then(|(push, bytes)| Ok((door.ask(EffectTool::Push, &push)?, bytes))) {
            Ok((passage, bytes)) => Received::Permitted(Box::new(Sending { request, passage }), bytes),
            Err(refusal) => Received::Refused(rejection(&request, &refusal)),
        }
    }

    /// The push as its approver will see it, and its bytes. Their pack is the very file that was read.
    fn read(
        &self,
        door: &Door,
        to: &Address,
        request: &Request,
        body: impl Read,
        folder: Option<&Path>,
    ) -> Result<(Push, Bytes), Fault> {
        let tips: Vec<_> =
            request.updates.iter().map(|update| update.new).filter(|id| !id.is_zero()).collect();
        let scratch = self.scratch()?;
        let opened = tips.first().map(|like| Store::open(scratch.path(), body, *like, &self.earlier(folder)));
        let (mut store, pack) = opened.transpose()?.unzip();
        let scan = |store| secrets::scan(store, &tips, &|bytes| door.secrets_in(bytes));
        let scanned = store.as_mut().map(scan).transpose()?.unwrap_or_default();
        let (mut updates, mut phrases) = (Vec::new(), Vec::new());
        for (at, update) in request.updates.iter().enumerate() {
            let (update, phrase) = describe(update, store.as_mut(), &scanned, at < MAX_DETAILED)?;
            updates.push(update);
            phrases.extend((at < MAX_DETAILED).then_some(phrase));
        }
        let unlisted = updates.len() - phrases.len();
        phrases.extend((unlisted > 0).then(|| format!("change {}", count(unlisted, "more ref"))));
        let push = Push {
            summary: format!("push to {to}: {}", phrases.join("; ")),
            remote: self.remotes.find(to).and_then(|remote| remote.name.clone()),
            address: to.to_string(),
            updates,
            options: request.options.clone(),
            secrets: scanned.secrets.into_iter().collect(),
            other_objects: Some(scanned.unreached).filter(|count| *count > 0),
        };
        let (head, size) =
            (request.encoded(), pack.as_ref().map_or(Ok(0), |it| it.metadata().map(|it| it.len()))?);
        let length = head.len() as u64 + size;
        let pack = pack.map_or_else(|| Box::new(io::empty()) as Box<dyn Read + Send>, |pack| Box::new(pack));
        let bytes: Box<dyn Read + Send> = Box::new(Cursor::new(head).chain(pack));
        Ok((push, bytes.take(length)))
    }

    /// Where the objects may be that a push builds on.
    fn earlier(&self, folder: Option<&Path>) -> Vec<PathBuf> {
        let trees = folder.and_then(tree_around).into_iter().chain([self.project.as_path()]);
        let own = trees.map(repository::shared);
        let all =
            own.flat_map(|own| remotes::modules(&own).into_iter().chain([own])).chain(folder.map(Into::into));
        all.map(|repository| repository.join("objects")).filter(|objects| objects.is_dir()).collect()
    }
}

fn rejection(request: &Request, refusal: &Refusal) -> Vec<u8> {
    request.rejection(&format!("stopped by Lodestar: {}", refusal.kind), &refusal.to_string())
}

/// With the same in a few words.
fn describe(
    &Update { old, new, ref name }: &Update,
    store: Option<&mut Store>,
    scanned: &Scanned,
    in_detail: bool,
) -> Result<(RefUpdate, String), Fault> {
    let (kind, short) = RefKind::of(name);
    let (commits, files, change) = (Vec::new(), Vec::new(), RefChange::Delete);
    let mut update = RefUpdate {
        name: name.clone(),
        kind,
        change,
        old: old.to_string(),
        new: new.to_string(),
        commits,
        files,
    };
    let what = if kind == RefKind::Other { short.to_owned() } else { format!("{kind} {short}") };
    let Some(store) = store.filter(|_| !new.is_zero()) else { return Ok((update, format!("delete {what}"))) };
    let tip = store.commit(new)?;
    let history = history::between(store, old, tip.as_ref().map_or(new, |(id, _)| *id))?;
    let verb;
    (update.change, verb) = match kind {
        _ if old.is_zero() => (RefChange::Create, "create"),
        RefKind::Branch | RefKind::Other if history.is_fast_forward => (RefChange::FastForward, "advance"),
        _ => (RefChange::Force, "force"),
    };
    let mut counts = vec![count(history.added.len(), "new commit")];
    counts.extend((history.dropped > 0).then(|| format!("{} dropped", history.dropped)));
    if let Some((id, tip)) = tip.filter(|_| in_detail) {
        let line = |id: &Id, subject: &str, author: &str| match scanned.telling.contains(id) {
            true => format!("{} (its message has a secret)", id.short()),
            false => format!("{} {} ({})", id.short(), clip(subject, MAX_SUBJECT), clip(author, MAX_SUBJECT)),
        };
        let listed = history.added.iter().take(MAX_COMMITS);
        update.commits = listed.map(|(id, commit)| line(id, &commit.subject, &commit.author)).collect();
        update.commits.extend(match history.added.len() {
            0 => Some(format!("none is new; it points at {}", line(&id, &tip.subject, &tip.author))),
            all => (all > MAX_COMMITS).then(|| format!("and {} more", all - MAX_COMMITS)),
        });
        let base = history.base.map(|base| store.commit(base)).transpose()?;
        let stat = diffstat::between(store, base.clone().flatten().map(|(_, base)| base.tree), tip.tree)?;
        counts.push(match base {
            Some(None) => {
                "what it builds on is not in the project, so its files are all listed as new".into()
            }
            _ => stat.total(),
        });
        update.files = stat.lines;
    }
    Ok((update, format!("{verb} {what} ({})", counts.join(", "))))
}
