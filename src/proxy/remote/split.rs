//! HTTP+SSE, of revision 2024-11-05: one stream brings all that the server says, and its first event
//! names the address that messages go to.

use std::time::Duration;

use reqwest::header::HeaderMap;
use tokio::time::timeout;
use url::Url;

use super::connection::{Connection, Stream};
use super::events::Bookmark;
use super::streamable::{Post, answered, exchange, open_stream, unanswered};
use crate::proxy::link::Event;
use crate::proxy::relay::Failure;
use crate::proxy::wire::Line;

/// How long a server has to name that address.
const PATIENCE: Duration = Duration::from_secs(10);

/// Sends `initialize` by Streamable HTTP and, if the server has none, this way. It then lasts as long
/// as the session does.
pub async fn greet(connection: &Connection, mut post: Post) -> Result<(), Failure> {
    let refusal = match exchange(connection, &post).await {
        Err(refusal @ Failure::Status(400 | 404 | 405, _)) => refusal,
        outcome => return outcome,
    };
    let (mut stream, postbox) =
        timeout(PATIENCE, open(connection)).await.unwrap_or(Ok(None))?.ok_or(refusal)?;
    post.request.to = Some(postbox.clone());
    connection.state().postbox = Some(postbox);
    exchange(connection, &post).await?;
    while let Some(event) = stream.next().await {
        if event.is_message() {
            if let Some(request) = answered(&event.data) {
                connection.state().owed.remove(&request);
            }
            connection.tell(Event::Line(event.data)).await;
        }
    }
    connection.tell(Event::Lost("closed its stream".to_owned())).await;
    Ok(())
}

/// Sends a request whose answer comes on the stream.
pub async fn ask(connection: &Connection, post: &Post, request: u64) -> Result<(), Failure> {
    connection.state().owed.insert(request);
    exchange(connection, post).await.inspect_err(|_| {
        connection.state().owed.remove(&request);
    })
}

/// Fails what the stream still owed when its session was given up.
pub async fn abandon(connection: &Connection) {
    let owed = std::mem::take(&mut connection.state().owed);
    for request in owed {
        connection.tell(Event::Failed(request, unanswered())).await;
    }
}

async fn open(connection: &Connection) -> Result<Option<(Stream, Url)>, Failure> {
    let mut stream = match open_stream(connection, &HeaderMap::new(), &Bookmark::default()).await {
        Ok(response) => Stream::new(response, Bookmark::default()),
        Err(failure @ Failure::Unsent(_)) => return Err(failure),
        Err(_) => return Ok(None),
    };
    let first = stream.next().await.filter(|event| event.name == "endpoint");
    let Some(Line::Whole(address)) = first.map(|event| event.data) else { return Ok(None) };
    let own = &connection.endpoint.url;
    match own.join(String::from_utf8_lossy(&address).trim()) {
        Ok(postbox) if postbox.origin() == own.origin() => Ok(Some((stream, postbox))),
        _ => Err(Failure::Unsent(
            "wants its messages sent to another host, where its credentials may not go".into(),
        )),
    }
}
