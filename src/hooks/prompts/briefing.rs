//! What the model is told as a conversation starts. Gemini CLI would escape an angle bracket in it.

use crate::core::config::Setup;
use crate::core::gate::ASKING;
use crate::hooks::Client;
use crate::hooks::variables::variables;

/// How many withheld variables are named.
const NAMED: usize = 20;

const HOLDS: &str = "Lodestar guards this session. A risky call, such as a push, waits until the user signs it \
    with `lodestar approve watch` in another terminal, so make such a call once, plainly, and wait. If it comes \
    back unsigned, tell the user the command that the message gives, and repeat the same call after they have \
    signed. Never work around a refusal, and never write a [REDACTED] mask in place of its secret.";

const ESCALATING: &str = "If Codex's own sandbox stops a command, request escalation as usual: the command \
    stays in Lodestar's.";

const MARKED: &str =
    "A note that a hook modified a call's parameters means only that Lodestar let it through.";

pub fn text(setup: &Setup, client: Client, is_confined: bool) -> String {
    let sandbox = is_confined.then(|| of_sandbox(setup));
    let own = match client {
        Client::Codex if is_confined => Some(ESCALATING),
        Client::Gemini => Some(MARKED),
        _ => None,
    };
    [Some(HOLDS), sandbox.as_deref(), own].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn of_sandbox(setup: &Setup) -> String {
    let mut withheld = variables(None, &setup.config.sandbox.allow_env).withheld;
    withheld.retain(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
    withheld.truncate(NAMED);
    // A program that misses one may go on with its default, and say nothing.
    let withheld = match withheld.join(", ") {
        names if names.is_empty() => names,
        names => format!(" These variables are withheld, or lack their logins: {names}."),
    };
    format!(
        "Your commands run in a sandbox that can write the project, temporary folders and caches, and holds no \
         credentials. Git, gh and package managers work as usual. If a command needs more of the user's rights, \
         end it with `{ASKING}`, and it waits for a signature.{withheld}"
    )
}

/// What a client has attached to a prompt, less Lodestar's own words, which are no third party's.
pub fn without(attached: &str, setup: &Setup, client: Client, is_confined: bool) -> String {
    if attached.is_empty() {
        return String::new();
    }
    attached.replacen(&format!("<hook_context>{}</hook_context>", text(setup, client, is_confined)), "", 1)
}
