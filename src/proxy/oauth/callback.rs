//! The page on this machine that the browser is sent back to (RFC 8252).

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::time::Duration;

use axum::http::{StatusCode, Uri};
use tokio::sync::mpsc;
use url::Url;

use super::OAuthError;
use crate::core::model::Digest;
use crate::net::http;

/// Port 0 stands for any that is free.
const DEFAULT: &str = "http://127.0.0.1:0/callback";
/// How long the browser has to take its page once the answer is in.
const LAST_WORDS: Duration = Duration::from_millis(100);

/// The parameters that an authorization server sent back.
pub type Answer = HashMap<String, String>;

pub struct Callback {
    listener: TcpListener,
    /// As it is registered, which must be matched letter for letter.
    pub address: String,
}

impl Callback {
    pub fn bind(given: Option<&str>) -> Result<Self, OAuthError> {
        let address = given.unwrap_or(DEFAULT);
        let failed = |cause| OAuthError::Callback { address: address.to_owned(), cause };
        let url = Url::parse(address).ok().filter(|url| url.scheme() == "http" && http::is_loopback(url));
        let url = url.ok_or_else(|| failed(io::Error::other("it is not an http address on this machine")))?;
        let host = url.host_str().and_then(|host| host.trim_matches(['[', ']']).parse().ok());
        let socket = SocketAddr::new(host.unwrap_or(Ipv4Addr::LOCALHOST.into()), url.port().unwrap_or(80));
        let listener = TcpListener::bind(socket).map_err(failed)?;
        let port = listener.local_addr().map_err(failed)?.port();
        Ok(Self { listener, address: address.replacen(":0/", &format!(":{port}/"), 1) })
    }

    /// The first answer that carries `state`. One that does not is another page's doing, and ends
    /// nothing. `pasted` gives addresses from a browser that is on another machine.
    pub fn wait(
        self,
        state: &str,
        pasted: impl Iterator<Item = String> + Send + 'static,
        patience: Duration,
    ) -> Result<Answer, OAuthError> {
        let (sender, mut answers) = mpsc::unbounded_channel();
        let state = Digest::of(state);
        let offer = move |address: &str| {
            let query = address.trim().split_once('?').and_then(|(_, rest)| rest.split('#').next());
            let answer: Answer =
                url::form_urlencoded::parse(query.unwrap_or("").as_bytes()).into_owned().collect();
            answer.get("state").is_some_and(|own| Digest::of(own) == state) && sender.send(answer).is_ok()
        };
        let offer_pasted = offer.clone();
        std::thread::spawn(move || pasted.into_iter().any(|address| offer_pasted(&address)));
        let page = move |uri: Uri| {
            std::future::ready(match offer(&uri.to_string()) {
                true => {
                    (StatusCode::OK, "Lodestar has the answer. Go back to the terminal to see how it went.\n")
                }
                false => (StatusCode::BAD_REQUEST, "This is not the login that Lodestar is waiting for.\n"),
            })
        };
        let serve = async {
            self.listener.set_nonblocking(true)?;
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            tokio::spawn(axum::serve(listener, axum::Router::new().fallback(page)).into_future());
            let answer = tokio::time::timeout(patience, answers.recv()).await;
            tokio::time::sleep(LAST_WORDS).await;
            Ok(answer.ok().flatten())
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let answer = runtime.and_then(|runtime| runtime.block_on(serve));
        answer
            .map_err(|cause| OAuthError::Callback { address: self.address, cause })?
            .ok_or(OAuthError::TimedOut)
    }
}
