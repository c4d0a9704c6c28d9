//! Telling a log that was tampered with from one that a crash cut short.

use std::fs::File;

use serde::Serialize;

use super::event::Checkpoint;
use super::head::Head;
use super::line::{Record, Tip};
use super::{ContentReader, Event, LogError, Place, Reader};
use crate::core::files::{self, At as _};
use crate::core::home::Home;
use crate::core::model::Digest;
use crate::core::signing::{PrivateKey, Signed};
use crate::core::text::count;

/// What checking one session found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Integrity {
    /// Records that follow from the first.
    pub records: u64,
    /// Signs of an edit, a deletion or a cut.
    pub faults: Vec<String>,
    /// What could not be checked, and what a crash left.
    pub notices: Vec<String>,
}

impl Integrity {
    pub fn is_intact(&self) -> bool {
        self.faults.is_empty()
    }
}

pub fn verify(place: &Place, home: &Home) -> Result<Integrity, LogError> {
    verify_with(place, home, |_| ())
}

/// Checks a session and, in the same pass, shows `visit` each record up to the first damaged one.
pub fn verify_with(
    place: &Place,
    home: &Home,
    mut visit: impl FnMut(&Record),
) -> Result<Integrity, LogError> {
    let path = place.records();
    let file = files::optional(File::open(&path)).at("open", &path)?;
    // Heads come first, and under the lock, so that a live session's log can only be ahead of them.
    file.as_ref().map_or(Ok(()), File::lock_shared).at("lock", &path)?;
    let mut heads = Vec::new();
    for head_path in Head::paths(home, place)? {
        heads.extend(Head::read(&head_path)?.map(|head| (head_path, head)));
    }
    file.as_ref().map_or(Ok(()), File::unlock).at("unlock", &path)?;

    let mut check = Check::new(place);
    if file.is_some() {
        check.walk(&mut visit)?;
    }
    let own_head = Head::path(home, place, check.genesis);
    let is_anchored = heads.iter().any(|(head_path, _)| *head_path == own_head);
    for (head_path, head) in heads {
        if head_path == own_head {
            check.reaches(&head, file.as_ref());
        } else if head.root == place.root && !check.is_damaged {
            let how = if file.is_some() { "replaced" } else { "deleted" };
            check.found.faults.push(format!(
                "a log of {} that was here has been {how}; if you did that, remove {}",
                count(head.tip.records, "sealed record"),
                head_path.display(),
            ));
        }
    }
    if file.is_some() && !check.is_damaged {
        check.seal(home, is_anchored);
    }
    Ok(check.found)
}

struct Check<'a> {
    place: &'a Place,
    content: ContentReader,
    found: Integrity,
    genesis: Digest,
    /// The last checkpoint and the tip before it. Its signature covers the earlier ones too.
    checkpoint: Option<(Box<Signed<Checkpoint>>, Tip)>,
    /// Only the first is reported: a lost content file would otherwise list every call.
    has_bad_content: bool,
    is_damaged: bool,
}

impl<'a> Check<'a> {
    fn new(place: &'a Place) -> Self {
        let (content, found) = (ContentReader::new(place), Integrity::default());
        Self {
            place,
            content,
            found,
            genesis: Digest::default(),
            checkpoint: None,
            has_bad_content: false,
            is_damaged: false,
        }
    }

    fn walk(&mut self, visit: &mut impl FnMut(&Record)) -> Result<(), LogError> {
        let mut reader = Reader::open(self.place)?;
        loop {
            let before = reader.tip();
            let record = match reader.read() {
                Ok(Some(record)) => record,
                Ok(None) => break,
                Err(LogError::Damaged { line, damage, .. }) => {
                    self.found.faults.push(format!("line {line}: {damage}"));
                    self.is_damaged = true;
                    return Ok(());
                }
                Err(error) => return Err(error),
            };
            if record.seq == 0 {
                self.genesis = reader.tip().hash;
            }
            self.found.records += 1;
            visit(&record);
            self.record(record, before)?;
        }
        if !reader.line().is_empty() {
            let size = count(reader.line().len(), "byte");
            self.found.notices.push(format!("the log ends in a torn line of {size}, as a crash leaves it"));
        }
        Ok(())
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

    fn reaches(&mut self, head: &Head, file: Option<&File>) {
        if self.is_damaged || file.is_some_and(|file| head.tip.is_in(file)) {
            return;
        }
        let (sealed, left) = (head.tip.records, self.found.records);
        self.found.faults.push(if left < sealed {
            format!("the tail was cut: {} were sealed and {left} remain", count(sealed, "record"))
        } else {
            format!("line {sealed} is not the line that was sealed: the log was changed")
        });
    }

    fn seal(&mut self, home: &Home, is_anchored: bool) {
        let mut unsealed = self.found.records;
        if let Some((signed, before)) = &self.checkpoint {
            unsealed -= before.records + 1;
            let claim = &signed.body;
            if (claim.records, claim.head) != (before.records, before.hash)
                || signed.verify(&claim.key).is_err()
            {
                self.found.faults.push(format!(
                    "line {}: the checkpoint does not sign the lines before it",
                    before.records + 1
                ));
            } else if !PrivateKey::read(&home.log_key()).is_ok_and(|key| key.public() == claim.key) {
                self.found
                    .notices
                    .push("the last checkpoint was signed by another machine's or user's key".to_owned());
            }
        }
        if unsealed > 0 {
            let records = count(unsealed, "record");
            self.found
                .notices
                .push(format!("{records} at the end not sealed: the session is running, or it crashed"));
        }
        if !is_anchored {
            self.found
                .notices
                .push("no head is kept here for this log, so a cut tail would not show".to_owned());
        }
    }
}
