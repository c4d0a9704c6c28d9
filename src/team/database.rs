//! One connection, for synchronous callers. Its runtime has a thread to itself, so a caller may be
//! inside another runtime, and every wait has a limit, so a frozen server hangs nobody.

use std::error::Error as _;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use futures_channel::oneshot;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;
use tokio_postgres::{AsyncMessage, Client, Config, Error, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Address, TeamError, lock};

/// Unless the connection string has a `connect_timeout`.
const CONNECT: Duration = Duration::from_secs(5);
/// How long a dead link takes to be noticed.
const SILENCE: Duration = Duration::from_secs(20);

/// What the driver says of set-ups that libpq may accept, and what to do about them.
const EXPLAINED: [(&str, &str); 4] = [
    (
        "UnknownIssuer",
        "its certificate is not from a trusted authority; name the authority's file with `sslrootcert`",
    ),
    (
        "CaUsedAsEndEntity",
        "its certificate is an authority's; make it with `-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:HOST`",
    ),
    (
        "UnsupportedCertVersion",
        "its certificate has no `subjectAltName`; issue one that names the host there",
    ),
    (
        "password missing",
        "it wants a password; put that in the connection string, since PGPASSWORD and .pgpass are not read",
    ),
];

pub type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

pub struct Database {
    client: Client,
    patience: Duration,
    notified: Mutex<mpsc::Receiver<()>>,
    /// Dropping it closes the connection, whatever is under way.
    leash: Mutex<Option<oneshot::Sender<()>>>,
}

impl Database {
    pub fn connect(address: &Address, patience: Duration) -> Result<Self, TeamError> {
        let unreachable = |why: &dyn std::fmt::Display| TeamError::Unreachable(format!("{address}: {why}"));
        let tls = MakeRustlsConnect::new(address.tls().map_err(|why| unreachable(&why))?);
        let mut config = address.config().clone();
        config.keepalives_idle(SILENCE).tcp_user_timeout(SILENCE);
        config.application_name(address.config().get_application_name().unwrap_or("lodestar"));
        let limit = config
            .get_connect_timeout()
            .map_or(CONNECT, |each| *each * config.get_hosts().len().max(1) as u32);
        let ((connected, client), (leash, dropped)) = (mpsc::channel(), oneshot::channel::<()>());
        let (notify, notified) = mpsc::sync_channel(1);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|why| unreachable(&why))?;
        let serve = async move {
            tokio::select! {
                biased;
                () = drive(config, tls, connected, notify) => {}
                _ = dropped => {}
            }
        };
        let thread = thread::Builder::new().name("postgres".into());
        thread.spawn(move || runtime.block_on(serve)).map_err(|why| unreachable(&why))?;
        match client.recv_timeout(limit) {
            Ok(Ok(client)) => {
                Ok(Self { client, patience, notified: notified.into(), leash: Some(leash).into() })
            }
            Ok(Err(error)) if error.code().is_some_and(is_about_who_asks) => {
                Err(TeamError::Refused(cause(&error)))
            }
            Ok(Err(error)) => Err(unreachable(&cause(&error))),
            Err(_) => Err(unreachable(&"there was no answer in time")),
        }
    }

    pub fn is_open(&self) -> bool {
        !self.client.is_closed() && lock(&self.leash).is_some()
    }

    /// One statement, which is also one transaction.
    pub fn query(&self, sql: &str, parameters: Parameters) -> Result<Vec<Row>, TeamError> {
        Ok(self.wait(self.client.query(sql, parameters))??)
    }

    /// Statements with no parameters.
    pub fn run(&self, sql: &str) -> Result<(), TeamError> {
        Ok(self.attempt(sql)??)
    }

    /// As [`Database::run`], for a caller that tells the server's errors apart.
    pub fn attempt(&self, sql: &str) -> Result<Result<(), Error>, TeamError> {
        self.wait(self.client.batch_execute(sql))
    }

    /// Waits for a notification on a channel that is listened to, and returns whether one came.
    pub fn is_notified_within(&self, limit: Duration) -> bool {
        lock(&self.notified).recv_timeout(limit).is_ok()
    }

    /// The client's futures only pass messages to the connection's thread, so they need no runtime.
    fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T, TeamError> {
        let (mut work, deadline) = (pin!(work), Instant::now() + self.patience);
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        loop {
            if let Poll::Ready(done) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Ok(done);
            }
            let Some(left) = deadline.checked_duration_since(Instant::now()) else {
                lock(&self.leash).take();
                return Err(TeamError::Unreachable("there was no answer in time".to_owned()));
            };
            thread::park_timeout(left);
        }
    }
}

async fn drive(
    config: Config,
    tls: MakeRustlsConnect,
    connected: mpsc::Sender<Result<Client, Error>>,
    notify: mpsc::SyncSender<()>,
) {
    let mut connection = match config.connect(tls).await {
        Ok((client, connection)) => {
            let _ = connected.send(Ok(client));
            connection
        }
        Err(error) => return drop(connected.send(Err(error))),
    };
    while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
        if matches!(message, AsyncMessage::Notification(_)) {
            // One that is waiting already says all that this would.
            let _ = notify.try_send(());
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// A wrong password, role or database, which waiting does not put right.
fn is_about_who_asks(code: &SqlState) -> bool {
    ["28", "3D", "42"].iter().any(|class| code.code().starts_with(class))
}

fn cause(error: &Error) -> String {
    let cause = error.as_db_error().map(|error| error.message().to_owned());
    let cause =
        cause.or_else(|| error.source().map(ToString::to_string)).unwrap_or_else(|| error.to_string());
    let plain = EXPLAINED.iter().find(|(words, _)| cause.contains(words)).map(|(_, plain)| *plain);
    crate::core::util::text::one_line(plain.unwrap_or(&cause)).into_owned()
}

impl From<Error> for TeamError {
    fn from(error: Error) -> Self {
        let is_going_down = |code: &SqlState| code.code().starts_with("57P") || code.code().starts_with("08");
        if error.is_closed() || error.code().is_some_and(is_going_down) {
            Self::Unreachable(cause(&error))
        } else {
            Self::Refused(cause(&error))
        }
    }
}
