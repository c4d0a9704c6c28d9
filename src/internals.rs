//! What this repository's tests, benchmarks and fuzz targets need of the inside. It is no part of the
//! library's interface, and may change in any release.

pub use crate::broker::git::job::Job as GitJob;
pub use crate::broker::git::stand_in::path_in_ssh_words;
pub use crate::broker::git::{Request as PushHead, read_every_way as read_git_object};
pub use crate::broker::http::{Mask, check_head, masked_in_pieces};
pub use crate::broker::services::Sites;
pub use crate::broker::{Names, in_netrc, ini, read_request as read_proxy_request, roots_in_java_store};
pub use crate::commands::Cli;
pub use crate::core::approval::mailbox::read as read_mailbox;
pub use crate::core::approval::signing::{PrivateKey, PublicKey, Signature, Signed, Signer};
pub use crate::core::approval::{Answer, Approver, Approvers, Resolution, Standing};
pub use crate::core::config::packs::{PackRules, Packs};
pub use crate::core::config::{Accepted, Config, Project, Setup, Texts};
pub use crate::core::gate::{
    Facts, Findings, Judgement, Moment, Permit, Permitted, Rulebook, Running, judge as judge_call,
};
pub use crate::core::home::Home;
pub use crate::core::home::stop::Stop;
pub use crate::core::log::event::Assertion;
pub use crate::core::log::state::State;
pub use crate::core::log::task::Receipt;
pub use crate::core::log::{
    Content, ContentReader, Event, Logs, Place, Reader, Tip, fold as fold_log, verify as verify_log,
};
pub use crate::core::model::{Call, Digest, Door, Effect, Status};
pub use crate::core::policy::{Cases, PolicyDocument, Surroundings};
pub use crate::core::scan::{MaskKey, ScanConfig, Scanner};
pub use crate::core::session::{Author, RecentRequests, Session, Verdict};
pub use crate::core::shell::{Catalogue, Script, analyse, loosening};
pub use crate::core::util::document::Document;
pub use crate::core::util::json::{Fault, Json, Kind, Node, quote};
pub use crate::core::util::paths::Places;
pub use crate::core::util::process::{Group, allow_many_files};
pub use crate::core::util::remote::Address as RemoteAddress;
pub use crate::hooks::prompts::Answers;
pub use crate::hooks::settings::{Entry, SettingsFile};
pub use crate::hooks::{Client, Hook};
pub use crate::net::http::{blocking as blocking_client, client as http_client, provider as tls_provider};
pub use crate::packs::Contents as PackContents;
pub use crate::proxy::oauth::Store as LoginStore;
pub use crate::proxy::wire::{Frame, Lines, ServerFrame, check_arguments, parse as parse_line};
pub use crate::proxy::{Launch, list_tools};
pub use crate::report::html::report as render_html;
pub use crate::report::markdown::render as render_markdown;
pub use crate::report::outline::outline;
pub use crate::report::{Detail, Report};
pub use crate::runtime::read_request as read_runtime_request;
pub use crate::sandbox::bridge::Job as BridgeJob;
pub use crate::sandbox::{GitConfig, receive as receive_message};
pub use crate::setup::install::Journal;
pub use crate::team::{Address, Joined, Team};
pub use crate::undo::git::index::entries as read_git_index;
pub use crate::undo::merge::merge as merge_texts;
pub use crate::work::receipt::check as check_receipt;
