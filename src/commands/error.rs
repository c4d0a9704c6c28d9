//! The one place where the library's errors become a message, a hint and an exit code.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use owo_colors::OwoColorize as _;

use super::Ui;
use crate::core::approval::signing::KeyError;
use crate::core::config::ConfigError;
use crate::core::firewall::memory::MemoryError;
use crate::core::home::NoHome;
use crate::core::log::LogError;
use crate::core::scan::Scanner;
use crate::core::session::SessionError;
use crate::core::util::document::DocumentError;
use crate::core::util::files::FileError;
use crate::core::util::text;
use crate::export::ExportError;
use crate::harness::pack::PackError;
use crate::packs::AddError;
use crate::proxy::listen::ListenError;
use crate::proxy::oauth::OAuthError;
use crate::sandbox::bridge::RunError;
use crate::sandbox::{INSIDE, SandboxError};
use crate::setup::install::InstallError;
use crate::team::TeamError;
use crate::undo::UndoError;
use crate::work::WorkError;

const IN_SANDBOX: &str = "this is inside Lodestar's sandbox, where its keys and state are out of reach";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// It failed, or a check found something.
    Failed = 1,
    Usage = 2,
    NotFound = 3,
    NotAuthorised = 4,
}

#[derive(Debug)]
pub struct CommandError {
    exit: Exit,
    /// Empty when the command has already said all there is to say.
    message: String,
    hint: Option<String>,
}

impl CommandError {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        Self { exit, message: message.to_string(), hint: None }
    }

    pub fn failed(message: impl Display) -> Self {
        Self::new(Exit::Failed, message)
    }

    /// Only an exit code.
    pub fn quiet(exit: Exit) -> Self {
        Self::new(exit, "")
    }

    pub fn is_not_found(&self) -> bool {
        self.exit == Exit::NotFound
    }

    /// Adds the next step.
    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    /// The message and the next step, for a command that goes on.
    pub fn into_sentence(self) -> String {
        let words = self.hint.into_iter().fold(self.message, |message, hint| format!("{message}; {hint}"));
        Scanner::shipped().redact_text(&words).into_owned()
    }

    pub(super) fn report(self, ui: &mut Ui) -> ExitCode {
        let _ = ui.flush();
        if !self.message.is_empty() {
            // It may quote a line of a config, and a client keeps its servers' stderr.
            let message = Scanner::shipped().redact_text(&self.message);
            ui.note(format_args!("{} {}", "error:".red().bold(), text::lines(&message)));
        }
        let is_inside =
            self.exit != Exit::Usage && !self.message.is_empty() && std::env::var_os(INSIDE).is_some();
        if let Some(hint) = self.hint.or_else(|| is_inside.then(|| IN_SANDBOX.to_owned())) {
            ui.note(format_args!("{} {}", "hint:".cyan().bold(), text::lines(&hint)));
        }
        ExitCode::from(self.exit as u8)
    }
}

/// A failure to print. A reader that has seen enough, such as `head`, is none.
impl From<io::Error> for CommandError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe { Self::quiet(Exit::Done) } else { Self::failed(error) }
    }
}

impl From<FileError> for CommandError {
    fn from(error: FileError) -> Self {
        Self::failed(error)
    }
}

impl From<SandboxError> for CommandError {
    fn from(error: SandboxError) -> Self {
        match error {
            SandboxError::NotFound(_) => Self::new(Exit::NotFound, error),
            SandboxError::Closed { .. } | SandboxError::Withheld { .. } => Self::new(Exit::Usage, error),
            _ => Self::failed(error),
        }
    }
}

impl From<RunError> for CommandError {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Sandbox(error) => error.into(),
            RunError::Session(error) => error.into(),
        }
    }
}

impl From<NoHome> for CommandError {
    fn from(error: NoHome) -> Self {
        Self::failed(error)
    }
}

impl From<ExportError> for CommandError {
    fn from(error: ExportError) -> Self {
        Self::failed(error)
    }
}

impl From<KeyError> for CommandError {
    fn from(error: KeyError) -> Self {
        Self::failed(error)
    }
}

impl From<DocumentError> for CommandError {
    fn from(error: DocumentError) -> Self {
        match &error {
            DocumentError::Missing(_) => Self::new(Exit::NotFound, error),
            DocumentError::Invalid(mistake) => Self::failed(format_args!("{mistake}{}", mistake.excerpt())),
            _ => Self::failed(error),
        }
    }
}

impl From<ConfigError> for CommandError {
    fn from(error: ConfigError) -> Self {
        match error {
            ConfigError::Document(error) => error.into(),
            ConfigError::NotAccepted(_) => Self::new(Exit::NotAuthorised, error),
            _ => Self::failed(error),
        }
    }
}

impl From<LogError> for CommandError {
    fn from(error: LogError) -> Self {
        match &error {
            LogError::NotFound { what: "session", .. } => {
                Self::new(Exit::NotFound, error).hint("`lodestar log list` shows them")
            }
            LogError::NotFound { what: "request", .. } => {
                Self::new(Exit::NotFound, error).hint("`lodestar approve list` shows those that are waiting")
            }
            LogError::NotFound { what: "task", .. } => {
                Self::new(Exit::NotFound, error).hint("`lodestar work list` shows them")
            }
            LogError::NotFound { what: "grant", .. } => {
                Self::new(Exit::NotFound, error).hint("`lodestar approve list --standing` shows the standing ones; another machine's is revoked there")
            }
            LogError::NotFound { what: "belief", .. } => {
                Self::new(Exit::NotFound, error).hint("`lodestar memory list` shows them")
            }
            LogError::NotFound { .. } | LogError::Pruned { .. } => Self::new(Exit::NotFound, error),
            LogError::NoSessions(_) => Self::new(Exit::NotFound, error)
                .hint("sessions are recorded once `lodestar init` has wired up an agent; `--log-root` names another place"),
            LogError::Ambiguous { .. } => {
                Self::new(Exit::Usage, error).hint("type more of the id, or add `--project` or `--log-root`")
            }
            _ => Self::failed(error),
        }
    }
}

impl From<InstallError> for CommandError {
    fn from(error: InstallError) -> Self {
        match error {
            InstallError::Document(error) => {
                Self::from(error).hint("nothing was changed; correct the file and run this again")
            }
            _ => Self::failed(error),
        }
    }
}

impl From<SessionError> for CommandError {
    fn from(error: SessionError) -> Self {
        match error {
            SessionError::Config(error) => error.into(),
            SessionError::Log(error) => error.into(),
            SessionError::File(error) => error.into(),
            SessionError::Memory(error) => error.into(),
            SessionError::Team(error) => Self::failed(error),
            SessionError::Unscannable(_) | SessionError::UnknownBelief(_) | SessionError::Refused(_) => {
                Self::failed(error)
            }
        }
    }
}

impl From<TeamError> for CommandError {
    fn from(error: TeamError) -> Self {
        Self::failed(error)
    }
}

impl From<UndoError> for CommandError {
    fn from(error: UndoError) -> Self {
        Self::failed(error)
    }
}

impl From<WorkError> for CommandError {
    fn from(error: WorkError) -> Self {
        match error {
            WorkError::Usage(_) => Self::new(Exit::Usage, error),
            WorkError::NoTasks => Self::new(Exit::NotFound, error),
            WorkError::Denied(_) => Self::new(Exit::NotAuthorised, error),
            WorkError::Session(error) => error.into(),
            WorkError::Config(error) => error.into(),
            WorkError::Document(error) => error.into(),
            WorkError::Log(error) => error.into(),
            _ => Self::failed(error),
        }
    }
}

impl From<MemoryError> for CommandError {
    fn from(error: MemoryError) -> Self {
        match error {
            MemoryError::Log(error) => error.into(),
            MemoryError::Unsigned(_) => Self::new(Exit::NotAuthorised, error),
            MemoryError::Store(_) | MemoryError::Illegal { .. } => Self::failed(error),
        }
    }
}

impl From<OAuthError> for CommandError {
    fn from(error: OAuthError) -> Self {
        let message = text::one_line(&error.to_string()).into_owned();
        match error {
            OAuthError::Refused { .. } => Self::new(Exit::NotAuthorised, message),
            OAuthError::NoClient(_) => Self::failed(message)
                .hint("register one there, and give its `--client-id` and `--redirect-uri`"),
            OAuthError::Unsafe(_) => {
                Self::failed(message).hint("nothing was kept; tell whoever runs the server")
            }
            _ => Self::failed(message),
        }
    }
}

/// A pack that does not load exits 2, so that CI can tell it from a probe that fails.
impl From<PackError> for CommandError {
    fn from(error: PackError) -> Self {
        match &error {
            PackError::Document(DocumentError::Invalid(mistake)) => {
                Self::new(Exit::Usage, format_args!("{mistake}{}", mistake.excerpt()))
            }
            _ => Self::new(Exit::Usage, error),
        }
    }
}

impl From<AddError> for CommandError {
    fn from(error: AddError) -> Self {
        match error {
            AddError::Config(error) => error.into(),
            AddError::Source(_) | AddError::Unfit(_) => Self::new(Exit::Usage, error),
            AddError::Unpinned(_) | AddError::Unverified(_) => Self::new(Exit::NotAuthorised, error),
            AddError::File(_) | AddError::Git(_) | AddError::Fetch(_) | AddError::NoUpdate(_) => {
                Self::failed(error)
            }
        }
    }
}

impl From<ListenError> for CommandError {
    fn from(error: ListenError) -> Self {
        let (exit, hint) = match &error {
            ListenError::Address(_) => (Exit::Usage, "give HOST:PORT, as in `--listen 127.0.0.1:8080`"),
            ListenError::Exposed(_) => {
                (Exit::Usage, "listen on 127.0.0.1, or end TLS in a reverse proxy and add `--behind-tls`")
            }
            ListenError::Bind { .. } => (Exit::Failed, "`--listen 0` picks a free port"),
            ListenError::Token(_) => {
                (Exit::Failed, "give each actor its own token; `openssl rand -hex 24` makes one")
            }
            ListenError::Serve(_) => return Self::failed(error),
        };
        Self::new(exit, error).hint(hint)
    }
}

impl Display for CommandError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}
