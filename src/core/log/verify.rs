//! Telling a log that was tampered with from one that a crash cut short.

use std::fs::File;
use std::ops::ControlFlow;
use std::path::PathBuf;

use serde::Serialize;

use super::event::Checkpoint;
use super::head::Head;
use super::line::{Record, Tip};
use super::{ContentReader, Copied, Event, LogError, Place, Reader};
use crate::core::approval::signing::{PrivateKey, Signed};
use crate::core::home::Home;
use crate::core::model::Digest;
use crate::core::util::files::{self, At as _};
use crate::core::util::text::count;

/// What checking one session found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Integrity {
    /// Records that follow from the first.
    pub records: u64,
    /// Signs of an edit, a deletion or a cut.
    pub faults: Vec<String>,
    /// What could not be checked, and what a crash left.
    pub notices: Vec<String>,
    /// Whether nothing here says how long the log was, so that a cut tail would not show.
    pub end_unknown: bool,
}

impl Integrity {
    pub fn is_intact(&self) -> bool {
        self.faults.is_empty()
    }
}

pub fn verify(place: &Place, home: &Home) -> Result<Integrity, LogError> {
    let found = Verifier::new(place).advance(home, |_| ControlFlow::Continue(()))?;
    Ok(found.unwrap_or_default())
}

/// Checks a session as far as it goes, and later reads on from there.
pub struct Verifier {
    place: Place,
    tip: Tip,
    content: ContentReader,
    /// What the records read so far show, whatever follows them.
    found: Integrity,
    genesis: Digest,
    /// The last checkpoint and the tip before it. Its signature covers the earlier ones too.
    checkpoint: Option<(Box<Signed<Checkpoint>>, Tip)>,
    /// Only the first is reported: a lost content file would otherwise list every call.
    has_bad_content: bool,
    is_damaged: bool,
}

/// Where a walk along the records stopped.
enum Walked {
    Paused,
    Ended { torn_bytes: usize },
}

impl Verifier {
    pub fn new(place: &Place) -> Self {
        Self {
            place: place.clone(),
            tip: Tip::default(),
            content: ContentReader::new(place),
            found: Integrity::default(),
            genesis: Digest::default(),
            checkpoint: None,
            has_bad_content: false,
            is_damaged: false,
        }
    }

    /// The end of what has been checked.
    pub fn tip(&self) -> Tip {
        self.tip
    }

    /// Shows `visit` each new record up to the first damaged one. There is no result if it breaks off.
    pub fn advance(
        &mut self,
        home: &Home,
        mut visit: impl FnMut(&Record) -> ControlFlow<()>,
    ) -> Result<Option<Integrity>, LogError> {
        let path = self.place.records();
        let file = files::optional(File::open(&path)).at("open", &path)?;
        let head_paths = Head::paths(home, &self.place)?;
        // Heads come first, and under the lock, so that a live session's log can only be ahead of them.
        file.as_ref().map_or(Ok(()), File::lock_shared).at("lock", &path)?;
        let mut heads = Vec::new();
        for head_path in head_paths {
            heads.extend(Head::read(&head_path)?.map(|head| (head_path, head)));
        }
        file.as_ref().map_or(Ok(()), File::unlock).at("unlock", &path)?;

        let can_walk = file.is_some() && !self.is_damaged;
        let walked = if can_walk { self.walk(&mut visit)? } else { Walked::Ended { torn_bytes: 0 } };
        let Walked::Ended { torn_bytes } = walked else { return Ok(None) };
        let mut found = self.found.clone();
        if torn_bytes > 0 {
            let size = count(torn_bytes, "byte");
            found.notices.push(format!("the log ends in a torn line of {size}, as a crash leaves it"));
        }
        if let Some(copied) = Copied::of(&self.place, home)? {
            // Its machine's signature on the whole of it was checked as it was fetched.
            found.faults.extend(copied.faults);
            found.notices.extend(copied.notices);
        } else if !self.is_damaged {
            self.check_end(&mut found, home, &heads, file.as_ref());
        }
        Ok(Some(found))
    }

    fn walk(&mut self, visit: &mut impl FnMut(&Record) -> ControlFlow<()>) -> Result<Walked, LogError> {
        let mut reader = Reader::resume(&self.place, self.tip)?;
        loop {
            let record = match reader.read() {
                Ok(Some(record)) => record,
                Ok(None) => return Ok(Walked::Ended { torn_bytes: reader.line().len() }),
                Err(LogError::Damaged { line, damage, .. }) => {
                    self.found.faults.push(format!("line {line}: {damage}"));
                    self.is_damaged = true;
                    return Ok(Walked::Ended { torn_bytes: 0 });
                }
                Err(error) => return Err(error),
            };
            let before = std::mem::replace(&mut self.tip, reader.tip());
            if record.seq == 0 {
                self.genesis = self.tip.hash;
            }
            self.found.records += 1;
            let flow = visit(&record);
            self.record(record, before)?;
            if flow.is_break() {
                return Ok(Walked::Paused);
            }
        }
    }

    fn record(&mut self, record: Record, before: Tip) -> Result<(), LogError> {
        let line = record.seq + 1;
        match record.event.content().map(|content| self.content.bytes(content)) {
            Some(Err(LogError::BadContent(path))) => {
                if !self.has_bad_content {
                    self.found.faults.push(format!(
                        "line {line}: its content in {} is missing or changed",
                        path.display()
                    ));
                }
                self.has_bad_content = true;
            }
            Some(Err(error)) => return Err(error),
            Some(Ok(_)) | None => {}
        }
        match record.event {
            Event::Started(started)
                if (&started.project, &started.session) != (&self.place.project, &self.place.session) =>
            {
                self.found
                    .faults
                    .push(format!("this is the log of {}/{}, renamed", started.project, started.session));
            }
            Event::Checkpoint(signed) => self.checkpoint = Some((signed, before)),
            Event::Gap(gap) => self.found.faults.push(format!(
                "line {line}: the log had been cut or rewritten before this; it was sealed at {}",
                count(gap.sealed_records, "record"),
            )),
            Event::Recovered(_) => {
                self.found.notices.push(format!("line {line}: a line torn by a crash was set aside"))
            }
            _ => {}
        }
        Ok(())
    }

    /// Compares the end of the log with the heads that the user's home keeps.
    fn check_end(&self, found: &mut Integrity, home: &Home, heads: &[(PathBuf, Head)], file: Option<&File>) {
        let own_head = Head::path(home, &self.place, self.genesis);
        for (head_path, head) in heads {
            let sealed = head.tip.records;
            if *head_path != own_head {
                let how = if file.is_some() { "replaced" } else { "deleted" };
                found.faults.extend((head.root == self.place.root).then(|| {
                    let (size, head_path) = (count(sealed, "sealed record"), head_path.display());
                    format!(
                        "a log of {size} that was here has been {how}; if you did that, remove {head_path}"
                    )
                }));
            } else if !file.is_some_and(|file| head.tip.is_in(file)) {
                found.faults.push(if found.records < sealed {
                    format!(
                        "the tail was cut: {} were sealed and {} remain",
                        count(sealed, "record"),
                        found.records
                    )
                } else {
                    format!("line {sealed} is not the line that was sealed: the log was changed")
                });
            }
        }
        if file.is_some() {
            self.seal(found, home, heads.iter().any(|(head_path, _)| *head_path == own_head));
        }
    }

    fn seal(&self, found: &mut Integrity, home: &Home, is_anchored: bool) {
        let mut unsealed = found.records;
        if let Some((signed, before)) = &self.checkpoint {
            unsealed -= before.records + 1;
            let claim = &signed.body;
            if (claim.records, claim.head) != (before.records, before.hash)
                || signed.verify(&claim.key).is_err()
            {
                found.faults.push(format!(
                    "line {}: the checkpoint does not sign the lines before it",
                    before.records + 1
                ));
            } else if !PrivateKey::read(&home.log_key()).is_ok_and(|key| key.public() == claim.key) {
                found
                    .notices
                    .push("the last checkpoint was signed by another machine's or user's key".to_owned());
            }
        }
        if unsealed > 0 {
            let records = count(unsealed, "record");
            found
                .notices
                .push(format!("{records} at the end not sealed: the session is running, or it crashed"));
        }
        if !is_anchored {
            found.end_unknown = true;
            found.notices.push("no head is kept here for this log, so a cut tail would not show".to_owned());
        }
    }
}
