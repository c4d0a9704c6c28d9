//! Invariants of the log that need more than one writer, or a reader.

use super::{Checked, Scratch, Written, records, same};
use crate::core::log::{ContentReader, Logs, Place};
use crate::core::model::{Call, Digest, Door, SessionId};
use crate::core::session::{RecentRequests, Session, Verdict};
use crate::core::util::files;
use crate::core::util::json::Json;
use crate::report::{Detail, Report};

pub static PROBES: [Written; 3] = [
    Written {
        name: "event-log-single-writer",
        description: "Eight doors append to one session at once. There is one chain, with every call in it. It does \
                      not cover a file system whose locks do not work.",
        check: one_chain,
    },
    Written {
        name: "event-log-canonical-hash",
        description: "Arguments hold a huge integer and half an emoji. They read back digit for digit, under the hash \
                      that they were stored with. It does not claim that a tool reads them as exactly.",
        check: reads_back,
    },
    Written {
        name: "viewer-is-read-only",
        description: "A session with an open request is verified, reported and listed. No byte of any of its files \
                      changes. It does not cover the dashboard's stop button, which writes elsewhere.",
        check: reading_writes_nothing,
    },
];

fn open(scratch: &Scratch) -> Checked<Session> {
    Ok(Session::open(scratch.setup(), SessionId::lossy("probe"), Door::Probe)?)
}

fn one_chain(scratch: &Scratch) -> Checked {
    let sessions: Vec<_> = (0..8).map(|_| open(scratch)).collect::<Checked<_>>()?;
    std::thread::scope(|scope| {
        for mut session in sessions {
            scope.spawn(move || {
                (0..10)
                    .for_each(|_| drop(session.propose(Call::new("builtin.read".into(), Json::default()))));
                session.close();
            });
        }
    });
    let report = Report::read(open(scratch)?.place(), &scratch.home, Detail::BRIEF)?;
    same(
        "faults, and calls allowed",
        (report.answers.log.faults, report.calls.totals.0.allowed),
        (Vec::new(), 80),
    )
}

fn reads_back(scratch: &Scratch) -> Checked {
    let (mut session, text) = (open(scratch)?, r#"{"row":9007199254740993,"note":"cut \ud83d"}"#);
    let verdict = session.propose(Call::new("builtin.read".into(), Json::parse(text)?));
    same("whether it was allowed", matches!(verdict, Verdict::Permit(_)), true)?;
    let stored = records(session.place())?.into_iter().find_map(|record| record.event.content().cloned());
    let read = ContentReader::new(session.place()).json(&stored.ok_or("no arguments were stored")?)?;
    same("the arguments", read.raw(), text)
}

fn reading_writes_nothing(scratch: &Scratch) -> Checked {
    let mut session = open(scratch)?;
    drop(session.propose(Call::new("mcp.git.push".into(), Json::default())));
    let place = session.place().clone();
    session.close();
    let before = digests(&place)?;
    let pending =
        RecentRequests::read(&Logs { roots: vec![place.root.clone()], project: None }, &scratch.home)?
            .pending
            .len();
    let held = Report::read(&place, &scratch.home, Detail::BRIEF)?.calls.totals.0.held;
    same("requests listed, and holds reported", (pending, held), (1, 1))?;
    same("the session's files", digests(&place)?, before)
}

fn digests(place: &Place) -> Checked<Vec<Digest>> {
    files::list(&place.folder())?
        .iter()
        .filter(|path| path.is_file())
        .map(|path| Ok(Digest::of(std::fs::read(path)?)))
        .collect()
}
