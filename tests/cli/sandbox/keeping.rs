//! What the sandbox keeps from being obeyed outside is offered to the user, and holds once it is signed for.

use serde_json::Value;

use super::User;
use crate::rig::eventually;

const BUSY: &str = "touch ready; while :; do sleep 0.002; done";
const HOOK: &str = r"printf '#!/bin/sh\ntouch ran'";
const COMMIT: &str = "rm -f ran; git commit -q --allow-empty -m outside; test -e ran";

impl User {
    /// Answers the one request, waits until that has been acted on, and returns its arguments.
    fn settles(&self, how: &str) -> Value {
        let [request] = eventually("a request", || <[Value; 1]>::try_from(self.waiting()).ok());
        assert_eq!(request["tool"], "effect.keep");
        let settled = || {
            let ended =
                self.recorded("action.completed").into_iter().filter(|it| it["tool"] == "effect.keep");
            let denied =
                self.recorded("action.refused").into_iter().filter(|it| it["kind"] == "approval_denied");
            ended.chain(denied).count()
        };
        let before = settled();
        self.outside(&format!("lodestar approve {how} {}", request["request_id"])).ok();
        eventually("the answer to be acted on", || (settled() > before).then_some(()));
        request["arguments"].clone()
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_file_that_is_set_aside_beside_a_busy_job_comes_back_frozen_on_a_signature() {
    let user = User::own();
    user.prepare().starts_job(BUSY);
    let servers = r#"{"mcpServers": {"docs": {"command": "docs"}}}"#;
    user.runs_script(&format!("echo '{servers}' > .mcp.json")).exits(0, "would put back .mcp.json");
    user.outside("test ! -e .mcp.json").ok();
    assert_eq!(user.settles("grant")["files"][".mcp.json"], format!("{servers}\n"));
    user.runs_script("echo > .mcp.json").exits(2, "is frozen there");
    assert_eq!(user.read(".mcp.json").trim(), servers);

    user.runs_script("mkdir -p new .claude; echo one > new/check; mv new .claude/hooks").ok();
    user.settles("deny");
    user.outside("test ! -e .claude/hooks").ok();
    user.runs_script("mkdir new; echo two > new/check; chmod +x new/check; mv new .claude/hooks").ok();
    user.settles("grant");
    assert_eq!(user.runs("test -x .claude/hooks/check && cat .claude/hooks/check").ok(), "two\n");
    user.outside("lodestar report --check").ok();
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_signature_puts_back_only_what_was_shown_and_nothing_that_turns_the_hooks_off() {
    let user = User::own();
    user.prepare().runs_script("mkdir .vscode; echo shown > .vscode/tasks.json").ok();
    user.starts_job(
        "exec 3>> $(ls .vscode/tasks.json.*); echo other >&3; touch ready
         until test -e stop; do sleep 0.01; done; echo later >&3; touch done",
    );
    assert_eq!(user.settles("grant")["files"][".vscode/tasks.json"], "shown\n");
    user.runs_script("touch stop; until test -e done; do sleep 0.01; done").ok();
    assert_eq!(user.read(".vscode/tasks.json"), "shown\n");

    let off = r#"mkdir .claude; echo '{"disableAllHooks": true}' > .claude/settings.json"#;
    user.runs_script(&format!("{off}; ln -s ~/.ssh/id .mcp.json")).exits(0, ".from-sandbox");
    assert_eq!(user.waiting(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_hook_that_a_command_installs_reaches_the_repository_on_a_signature() {
    let user = User::own();
    let install = |name| format!("{HOOK} > .git/hooks/{name}; chmod +x .git/hooks/{name}");
    user.prepare().runs_script(&install("post-commit")).exits(0, ".git/hooks/post-commit");
    user.settles("deny");
    user.runs("true").ok();
    assert!(user.waiting().is_empty() && user.outside(COMMIT).code != 0);

    user.runs_script(&format!("rm .git/hooks/post-commit; {}", install("pre-commit"))).ok();
    assert_ne!(user.outside(COMMIT).code, 0);
    user.settles("grant");
    user.outside(COMMIT).ok();
    user.runs_script(&install("pre-commit")).ok();
    assert!(user.waiting().is_empty());
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_new_folder_of_hooks_can_be_filled_and_is_frozen_once_git_obeys_it() {
    let user = User::own();
    // As Gemini CLI starts its commands.
    let settings = [("COUNT", "1"), ("KEY_0", "core.hooksPath"), ("VALUE_0", "")];
    let settings = settings.map(|(name, value)| (format!("GIT_CONFIG_{name}"), value));
    crate::rig::Ran::of(user.prepare().permitted("true").envs(settings), "").ok();
    user.starts_job(BUSY);
    let install = format!(
        "git config core.hooksPath .husky/_; mkdir -p .husky/_; sleep 0.3; {HOOK} > .husky/_/pre-commit \
         && chmod +x .husky/_/pre-commit"
    );
    user.runs_script(&install).ok();
    assert_ne!(user.outside(COMMIT).code, 0);
    assert_eq!(user.settles("grant")["hooks_path"], ".husky/_");
    user.outside(COMMIT).ok();
    assert_ne!(user.runs_script("echo planted >> .husky/_/pre-commit").code, 0);

    user.runs_script("git config core.hooksPath writable").exits(0, "only for this sandbox");
    assert!(user.waiting().is_empty());
}
