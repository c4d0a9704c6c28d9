//! Exporting a door's sessions as they grow. Several doors may write and export one session, so
//! they take turns at a bookmark beside its log, and each span is sent by one of them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::os::unix::fs::FileExt as _;
use std::path::PathBuf;
use std::time::Duration;

use super::variables::Variable;
use super::{Backoff, Body, Endpoint, ExportError, Failure, Options, Poster, Traces, Variables};
use crate::core::log::{Follower, LogError, Place, Sink, Tip};
use crate::core::model::Digest;
use crate::core::util::files::{self, At as _, FileError, Lock};
use crate::core::util::text::count;

const DEFAULT_PERIOD_MS: u32 = 1000;
const SHORTEST_PERIOD_MS: u32 = 10;

/// Starts sending to `endpoint` whatever sessions the follower's tap sees. `tell` is given what the
/// operator should hear.
pub fn follow(
    endpoint: Endpoint,
    options: Options,
    variables: &Variables,
    tell: impl FnMut(&str) + Send + 'static,
) -> Result<Follower, ExportError> {
    let period = variables.or_unset(variables.get("OTEL_BSP_SCHEDULE_DELAY"), Variable::number);
    let period = period.unwrap_or(DEFAULT_PERIOD_MS);
    let exporter = Exporter {
        bookmark: format!("exported-{}", Digest::of(endpoint.url.as_str()).short()),
        options,
        logs: HashMap::new(),
        uploader: Uploader {
            poster: Poster::new(endpoint)?,
            backoff: Backoff::default(),
            tell: Box::new(tell),
            last_told: String::new(),
        },
    };
    Ok(Follower::start("export", Duration::from_millis(period.max(SHORTEST_PERIOD_MS).into()), exporter)?)
}

struct Exporter {
    /// The extension of each session's bookmark for this endpoint.
    bookmark: String,
    options: Options,
    logs: HashMap<PathBuf, Followed>,
    uploader: Uploader,
}

struct Followed {
    traces: Traces,
    /// The length of the log when all that it held had been dealt with.
    done: u64,
}

struct Uploader {
    poster: Poster,
    backoff: Backoff,
    tell: Box<dyn FnMut(&str) + Send>,
    last_told: String,
}

impl Sink for Exporter {
    fn catch_up(&mut self, place: &Place) -> Result<(), Duration> {
        self.send_new(place).unwrap_or_else(|error| {
            // A span may have been half made. The bookmark says where to take up again.
            self.forget(place);
            self.uploader.tell(format!("cannot export session {}: {error}", place.session));
            Err(self.uploader.backoff.next(None))
        })
    }

    fn forget(&mut self, place: &Place) {
        self.logs.remove(&place.records());
    }
}

impl Exporter {
    fn send_new(&mut self, place: &Place) -> Result<Result<(), Duration>, LogError> {
        let path = place.records();
        let length = path.metadata().at("read", &path)?.len();
        let Followed { traces, done } = match self.logs.entry(path) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(Followed { traces: Traces::open(place, &self.options)?, done: 0 })
            }
        };
        if *done == length {
            return Ok(Ok(()));
        }
        let bookmark = Bookmark::take(place, &self.bookmark)?;
        let mut delivered = bookmark.read(place);
        loop {
            let has_more = traces.fill(delivered)?;
            if let Some(request) = traces.request() {
                if let Err(delay) = self.uploader.deliver(&request) {
                    return Ok(Err(delay));
                }
                delivered = traces.tip().records;
                bookmark.write(traces.tip())?;
            }
            if !has_more {
                *done = length;
                return Ok(Ok(()));
            }
        }
    }
}

impl Uploader {
    /// An error says when to try the same spans again.
    fn deliver(&mut self, request: &super::ExportRequest) -> Result<(), Duration> {
        let (outcome, to) = (self.poster.post(Body::Traces(request)), self.poster.endpoint().to_string());
        match outcome {
            Err(Failure::Transient { cause, retry_after }) => {
                self.tell(format!("cannot export to {to}, and will keep trying: {cause}"));
                return Err(self.backoff.next(retry_after));
            }
            Err(Failure::Permanent(cause)) => self.tell(format!(
                "{to} refuses spans: {cause}; once that is put right, `lodestar log export --send` sends them again"
            )),
            Ok(accepted) if accepted.rejected > 0 => {
                self.tell(format!("{to} rejected {}: {}", count(accepted.rejected, "span"), accepted.remark))
            }
            Ok(accepted) if !accepted.remark.is_empty() => self.tell(format!("{to} warns: {}", accepted.remark)),
            Ok(_) if self.backoff.has_failed() => self.tell(format!("exporting to {to} again")),
            Ok(_) => {}
        }
        self.backoff = Backoff::default();
        Ok(())
    }

    fn tell(&mut self, news: String) {
        if news != self.last_told {
            (self.tell)(&news);
            self.last_told = news;
        }
    }
}

/// How far a log has been exported to one endpoint. It is locked for as long as it is held.
struct Bookmark {
    path: PathBuf,
    file: Lock,
}

impl Bookmark {
    fn take(place: &Place, extension: &str) -> Result<Self, FileError> {
        let path = place.beside(extension);
        Ok(Self { file: files::lock(&path)?, path })
    }

    /// How many records have been dealt with: none, if it is damaged or from another log of this name.
    fn read(&self, place: &Place) -> u64 {
        let tip =
            serde_json::Deserializer::from_reader(std::io::BufReader::new(&self.file.0)).into_iter().next();
        let is_in_log = |tip: &Tip| File::open(place.records()).is_ok_and(|log| tip.is_in(&log));
        tip.and_then(Result::ok).filter(is_in_log).map_or(0, |tip| tip.records)
    }

    fn write(&self, tip: Tip) -> Result<(), FileError> {
        self.file
            .0
            .write_all_at(&serde_json::to_vec(&tip).at("write", &self.path)?, 0)
            .at("write", &self.path)
    }
}
