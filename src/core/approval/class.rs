//! The kinds of thing that a person can allow for good. A class says what a call does, in a form that is the
//! same for a command's text and for the effect that the broker sees.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Likeness, Standing};
use crate::core::model::{Digest, Outlook, RequestId, ToolName};
use crate::core::util::text::one_line;
use crate::core::util::words;

/// Two classes are the same or have nothing in common, so a hash can stand for one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "class", rename_all = "snake_case", deny_unknown_fields)]
pub enum Class {
    /// The default branch is part of it, so a repository that comes to name another has no grant.
    Push {
        repository: String,
        default_branch: String,
    },
    Write {
        kind: WriteKind,
        repository: String,
    },
    /// With no port, on those of the web.
    Host {
        host: String,
        port: Option<u16>,
        is_private: bool,
    },
    /// `with` has the arguments that choose what the tool does.
    Tool {
        tool: ToolName,
        with: Vec<String>,
    },
    /// The tools of an ungraded server that a shipped set of grades has as reads.
    Reads {
        server: String,
        set: String,
    },
    /// With no subcommand, those that only read. `with` has the words that choose an account or a machine.
    Outside {
        program: String,
        subcommand: Option<String>,
        with: Vec<String>,
    },
    Hashed {
        sha256: Digest,
    },
}

words!(
    /// The writes to a forge that have a class, in the words of `routes.txt`.
    WriteKind {
        Comment = "comment",
        CommentEdit = "comment.edit",
        PullRequestCreate = "pull_request.create",
        PullRequestEdit = "pull_request.edit",
        PullRequestReady = "pull_request.ready",
        ReviewRequest = "review.request",
        ReviewResolve = "review.resolve",
        IssueCreate = "issue.create",
        IssueEdit = "issue.edit",
        WorkflowRerun = "workflow.rerun",
    }
);

words!(
    /// What a class is of: pushes, writes to a forge, hosts, MCP tools, or programs that run outside the sandbox.
    ClassKind { Push = "push", Write = "write", Host = "host", Tool = "tool", Outside = "outside" }
);

impl Class {
    /// `None` if it is hashed.
    pub fn kind(&self) -> Option<ClassKind> {
        match self {
            Self::Push { .. } => Some(ClassKind::Push),
            Self::Write { .. } => Some(ClassKind::Write),
            Self::Host { .. } => Some(ClassKind::Host),
            Self::Tool { .. } | Self::Reads { .. } => Some(ClassKind::Tool),
            Self::Outside { .. } => Some(ClassKind::Outside),
            Self::Hashed { .. } => None,
        }
    }

    pub(super) fn hashed(&self) -> Self {
        match self {
            Self::Hashed { .. } => self.clone(),
            _ => Self::Hashed { sha256: Digest::of(serde_json::json!(self).to_string()) },
        }
    }

    pub fn digest_of(classes: &[Self]) -> Option<Digest> {
        (!classes.is_empty()).then(|| Digest::of(serde_json::json!(classes).to_string()))
    }

    /// Completes "Agents in this project may …". It quotes the agent: escape it for display.
    pub fn phrase(classes: &[Self]) -> String {
        classes.iter().map(Self::to_string).collect::<Vec<_>>().join("; and ")
    }
}

impl Outlook {
    /// How not to be asked again about a request with this likeness, on one line.
    pub fn remedy(&self, request: &RequestId, likeness: Option<&Likeness>) -> String {
        let always = likeness.filter(|it| !it.classes.is_empty()).map(|likeness| {
            let days = likeness.bounded(Standing::CLASS_LIFETIME).as_secs() / 86_400;
            let phrase = Class::phrase(&likeness.classes);
            format!(
                "Not to be asked again, `lodestar approve grant {request} --always` lets agents in this project, \
                 for {days} days, {phrase}. "
            )
        });
        one_line(format!("{}{}", always.unwrap_or_default(), self.advice).trim_end()).into_owned()
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let given = |with: &[String]| match with {
            [] => String::new(),
            _ => format!(" with `{}`", with.join("`, `")),
        };
        match self {
            Self::Push { repository, default_branch } => write!(
                f,
                "push to any branch of {repository} but {default_branch} and protected ones, with no deletion, \
                 tag or bare force"
            ),
            Self::Write { kind, repository } => write!(f, "{} in {repository}", kind.phrase()),
            Self::Host { host, port, is_private } => {
                let place = if *is_private { " on your private network" } else { "" };
                match port {
                    None => write!(f, "read from {host}{place}, and let confined commands connect to it"),
                    Some(port) => write!(f, "connect to port {port} of {host}{place}"),
                }
            }
            Self::Tool { tool, with } => {
                write!(f, "call {tool}{}, for targets that provenance vouches for", given(with))
            }
            Self::Reads { server, set } => write!(
                f,
                "call the tools of the server {server} that are reads in Lodestar's grades for {set}, for targets \
                 that provenance vouches for"
            ),
            Self::Outside { program, subcommand: None, with } => {
                write!(
                    f,
                    "run the commands of `{program}` that only read{}, outside the sandbox",
                    given(with)
                )
            }
            Self::Outside { program, subcommand: Some(subcommand), with } => write!(
                f,
                "run `{program} {subcommand}`{} outside the sandbox, on whatever the project's files tell it",
                given(with)
            ),
            Self::Hashed { .. } => f.write_str("do something that is withheld here"),
        }
    }
}

impl WriteKind {
    fn phrase(self) -> &'static str {
        match self {
            Self::Comment => "comment on issues and pull requests",
            Self::CommentEdit => "edit comments",
            Self::PullRequestCreate => "open pull requests",
            Self::PullRequestEdit => "edit pull requests, short of closing or merging them,",
            Self::PullRequestReady => "mark pull requests as ready or as drafts",
            Self::ReviewRequest => "ask for reviews",
            Self::ReviewResolve => "resolve review threads",
            Self::IssueCreate => "open issues",
            Self::IssueEdit => "edit issues, short of closing them,",
            Self::WorkflowRerun => "run workflows again",
        }
    }
}
