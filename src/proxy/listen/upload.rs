//! Reading a request's body, within bounds on its size, its time and the memory of all at once.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt as _;
use hyper::StatusCode;
use hyper::body::{Body as _, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::reply::Rejection;
use crate::core::util::json::{Fault, MAX_BYTES};
use crate::proxy::wire::{self, Line, Parsed};

/// The limit on connections bounds bodies this small, so large ones can never keep them out.
const SMALL: usize = 128 << 10;
/// The memory for all larger bodies that no relay has taken yet.
const ROOM: usize = 256 << 20;
const PATIENCE: Duration = Duration::from_secs(120);
/// How long a refused body may go on arriving.
const DISCARDING: Duration = Duration::from_secs(10);

pub struct Upload {
    pub message: Parsed,
    pub room: Option<OwnedSemaphorePermit>,
}

pub struct Uploads(Arc<Semaphore>);

impl Uploads {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(ROOM)))
    }

    pub async fn read(&self, mut body: Incoming) -> Result<Upload, Rejection> {
        let late = |_| {
            let reason = format!("the body did not arrive in {} s", PATIENCE.as_secs());
            Rejection::new(StatusCode::REQUEST_TIMEOUT, reason)
        };
        let collected = tokio::time::timeout(PATIENCE, self.collect(&mut body)).await.map_err(late)?;
        let (bytes, room) = collected.inspect_err(|_| discard(body))?;
        let parse = || wire::parse(Line::of_body(bytes));
        if room.is_none() {
            return Ok(Upload { message: parse(), room });
        }
        // Every connection waits while this thread works.
        let parsed = tokio::task::spawn_blocking(|| Upload { message: parse(), room }).await;
        parsed.map_err(|error| Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, error))
    }

    async fn collect(
        &self,
        body: &mut Incoming,
    ) -> Result<(Vec<u8>, Option<OwnedSemaphorePermit>), Rejection> {
        let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        let mut room = None;
        self.make_room(&mut room, declared).await?;
        let mut bytes = Vec::with_capacity(declared);
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| Rejection::new(StatusCode::BAD_REQUEST, error))?;
            if let Some(data) = frame.data_ref() {
                if bytes.len() + data.len() > declared {
                    self.make_room(&mut room, bytes.len() + data.len()).await?;
                }
                bytes.extend_from_slice(data);
            }
        }
        Ok((bytes, room))
    }

    /// A body waits its turn for its first share. It does not for more, as all could then wait for ever.
    async fn make_room(&self, room: &mut Option<OwnedSemaphorePermit>, size: usize) -> Result<(), Rejection> {
        if size > MAX_BYTES {
            return Err(Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, Fault::TooLarge));
        }
        let short = || {
            let reason = "past the limit of 256 MiB of requests arriving at once; try again";
            Rejection::new(StatusCode::SERVICE_UNAVAILABLE, reason)
        };
        let all = Arc::clone(&self.0);
        match room {
            None if size <= SMALL => {}
            None => *room = Some(all.acquire_many_owned(size as u32).await.map_err(|_| short())?),
            Some(held) => {
                let more = size.saturating_sub(held.num_permits()) as u32;
                held.merge(all.try_acquire_many_owned(more).map_err(|_| short())?);
            }
        }
        Ok(())
    }
}

/// Many clients read no response until they have sent all, and would see only a broken pipe.
fn discard(mut body: Incoming) {
    tokio::spawn(tokio::time::timeout(
        DISCARDING,
        async move { while let Some(Ok(_)) = body.frame().await {} },
    ));
}
