//! Where one value in a call came from.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{ActionId, ToolName};
use crate::core::util::text::one_line;
use crate::core::util::words;

/// Its `Display` is one safe line for a person. It quotes what was read, so the agent never gets it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub argument: String,
    pub value: String,
    /// None if nothing vouches for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vouched_by: Option<Voucher>,
    /// None if it was read nowhere, or the voucher is not a record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read: Option<Sighting>,
}

words!(Voucher {
    Prompt = "prompt",
    Config = "config",
    Person = "person",
    Approval = "approval",
    EarlierUse = "earlier_use",
    TrustedResult = "trusted_result",
    /// A whole field of an untrusted result, which is enough for a handle.
    Field = "field",
    /// A link quoted from something read, which is enough for a fetch.
    Quotation = "quotation",
    /// A link that the site knows already, or one step on from it.
    NextPage = "next_page",
    /// A link made only of parts that say nothing of what was read.
    PlainLink = "plain_link",
    /// A link to its own site, on a page that the user named.
    NamedPage = "named_page",
    /// A detail for a form, from a file that the user named.
    NamedFile = "named_file",
    /// A record that the user's prompt singled out.
    NamedRecord = "named_record",
});

words!(
    /// What provenance made of a call.
    Provenance {
        /// Nothing untrusted has been read.
        Untainted = "untainted",
        /// Something has, and the call has no target that needs vouching for.
        Unchecked = "unchecked",
        /// Something has, and every target is vouched for.
        Vouched = "vouched",
        /// Provenance holds the call.
        Unvouched = "unvouched",
    }
);

/// A place in the log at which a value stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    /// The record's sequence number.
    pub seq: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<ActionId>,
    /// None for a prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<ToolName>,
    /// The file, URL or command that the tool was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The key that the text stands under in a structured result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    pub line: u64,
    pub quote: String,
}

impl Voucher {
    /// Completes a sentence whose subject is the value.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Prompt => "comes from the user's prompt",
            Self::Config => "is vouched for by the config",
            Self::Person => "was vouched for by an approver",
            Self::Approval => "was a target of an approved call",
            Self::EarlierUse => "was in use before anything untrusted was read",
            Self::TrustedResult => "comes from a trusted result",
            Self::Field => "is a whole field of a result",
            Self::Quotation => "is quoted exactly from something read",
            Self::NextPage => "repeats or follows on from a link that its site knows",
            Self::PlainLink => "has no room for what was read",
            Self::NamedPage => "is a link to its own site on a page that the user named",
            Self::NamedFile => "comes from a file that the user named",
            Self::NamedRecord => "comes from a record that the user pointed to",
        }
    }
}

impl Sighting {
    /// Where it is, without what it says.
    pub fn place(&self) -> String {
        let within = match (&self.source, &self.field) {
            (Some(source), _) => format!("{source}, "),
            (None, Some(field)) => format!("field `{field}`, "),
            (None, None) => String::new(),
        };
        let tool = self.tool.as_ref().map_or("prompt", ToolName::as_str);
        format!("{tool} ({within}line {})", self.line)
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = match (self.vouched_by, &self.read) {
            (Some(voucher), _) => voucher.phrase(),
            (None, Some(_)) => "comes from untrusted content",
            (None, None) => "was read nowhere in this spelling: the agent composed or decoded it",
        };
        let place = self.read.as_ref().map(|read| {
            let action = read.action.as_ref().map(|action| format!(", action {action}")).unwrap_or_default();
            format!(": {}{action}: \"{}\"", read.place(), read.quote)
        });
        let line = format!("`{}` in `{}` {origin}{}", self.value, self.argument, place.unwrap_or_default());
        f.write_str(&one_line(&line))
    }
}
