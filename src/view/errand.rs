//! A command's errand to the browser: to make a passkey, or to sign with one.
//!
//! The command leaves the errand in the user's home, and prints a link with its secret. Whichever dashboard
//! serves the passkey's origin hands it to the page, and leaves the reply beside it. The dashboard's token
//! starts no errand, and nothing that a dashboard does pins a key.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Dashboard, ViewError};
use crate::core::approval::OpenDashboard;
use crate::core::approval::signing::{Assertion, Origin, Passkey};
use crate::core::home::Home;
use crate::core::home::live::LiveFile;
use crate::core::model::{ActorId, Digest};
use crate::core::util::files::{self, At as _};
use crate::core::util::text;
use crate::net::access::Token;

const PATIENCE: Duration = Duration::from_secs(10 * 60);
const BETWEEN_LOOKS: Duration = Duration::from_millis(150);
const REPLY: &str = "reply";

#[derive(Serialize, Deserialize)]
pub(super) struct Errand {
    origin: Origin,
    challenge: String,
    /// The command line that asks.
    command: String,
    #[serde(flatten)]
    task: Task,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Task {
    Enrol(ActorId),
    /// With the credential that has this id.
    Sign(String),
}

/// Has a passkey made for `name`. `port` is where `origin` leads, and `tell` is given the link to open.
pub fn enrol(
    home: &Home,
    (origin, port): (&Origin, Option<u16>),
    name: &ActorId,
    tell: impl FnOnce(&str),
) -> Result<Passkey, ViewError> {
    let errand = Errand::new(origin, Token::random().reveal(), Task::Enrol(name.clone()));
    Ok(Passkey::enrol(origin, errand.challenge.as_bytes(), &errand.run(home, port, tell)?)?)
}

pub fn sign(
    home: &Home,
    passkey: &Passkey,
    message: &[u8],
    tell: impl FnOnce(&str),
) -> Result<Assertion, ViewError> {
    Errand::new(&passkey.origin, &String::from_utf8_lossy(message), Task::Sign(passkey.id.clone()))
        .run(home, None, tell)
}

impl Errand {
    fn new(origin: &Origin, challenge: &str, task: Task) -> Self {
        let words: Vec<_> =
            std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        let command = text::one_line(&format!("lodestar {}", words.join(" "))).into_owned();
        Self { origin: origin.clone(), challenge: challenge.to_owned(), command, task }
    }

    fn run<T: DeserializeOwned>(
        &self,
        home: &Home,
        port: Option<u16>,
        tell: impl FnOnce(&str),
    ) -> Result<T, ViewError> {
        let (secret, since) = (Token::random(), Instant::now());
        let reply = path(home, &secret).with_extension(REPLY);
        let _errand = LiveFile::write(path(home, &secret), self)?;
        serve_unless_served(home, &self.origin, port)?;
        tell(&format!("{}/#errand={}", self.origin, secret.reveal()));
        while !reply.exists() {
            if since.elapsed() > PATIENCE {
                return Err(ViewError::Refused("nothing came from the browser in ten minutes".to_owned()));
            }
            std::thread::sleep(BETWEEN_LOOKS);
        }
        // This process may be the server, and the page has yet to hear from it.
        std::thread::sleep(BETWEEN_LOOKS);
        let bytes = std::fs::read(&reply).at("read", &reply)?;
        files::remove(&reply)?;
        Ok(serde_json::from_slice(&bytes).at("read", &reply)?)
    }

    pub(super) fn find(home: &Home, secret: Option<&Token>) -> Result<(Self, PathBuf), ViewError> {
        let found =
            secret.map(|secret| path(home, secret)).and_then(|path| Some((LiveFile::read(&path)?, path)));
        found.filter(|(_, path)| !path.with_extension(REPLY).exists()).ok_or_else(|| {
            ViewError::Refused(
                "This link has been used, or its command has ended. Run that again.".to_owned(),
            )
        })
    }

    /// A passkey that the command would not take is refused here, so that the person can try another.
    pub(super) fn reply(home: &Home, secret: Option<&Token>, reply: &str) -> Result<(), ViewError> {
        let (errand, path) = Self::find(home, secret)?;
        if let Task::Enrol(_) = errand.task {
            Passkey::enrol(&errand.origin, errand.challenge.as_bytes(), &super::routes::parse(reply)?)?;
        }
        Ok(files::create_new(&path.with_extension(REPLY), reply.as_bytes())?)
    }
}

fn path(home: &Home, secret: &Token) -> PathBuf {
    home.dashboards().join("errands").join(Digest::of(secret.reveal()).to_string())
}

/// Starts a server that has only errands, and lasts as long as the process.
fn serve_unless_served(home: &Home, origin: &Origin, port: Option<u16>) -> Result<(), ViewError> {
    static SERVED: std::sync::OnceLock<Origin> = std::sync::OnceLock::new();
    let serves = |open: &OpenDashboard| open.local == *origin || open.origin() == origin;
    if SERVED.get() == Some(origin) || OpenDashboard::running(home).iter().any(serves) {
        return Ok(());
    }
    let public = origin.local_port().is_none().then(|| origin.clone());
    let (dashboard, home) = (Dashboard::bind(origin.local_port().or(port), public)?, home.clone());
    std::thread::Builder::new().spawn(move || dashboard.serve_with(home, axum::Router::new()))?;
    SERVED.get_or_init(|| origin.clone());
    Ok(())
}
