//! A clock that jumps between one command and the next.

use serde_json::json;

use super::doors::{PUSH, Site, payload};
use crate::rig::{LODESTAR, Ran};

/// A site on which each command runs with the clock moved by so much, as in `+2h`.
struct Skewed(Site);

impl Skewed {
    fn run(&self, by: &str, line: &str, stdin: &str) -> Ran {
        Ran::of(self.0.rig.program("faketime").args(["-f", by, LODESTAR]).args(line.split(' ')), stdin)
    }

    fn allows(&self, by: &str, call: &str) -> bool {
        self.run(by, "guard hook claude-code --config config.json", &payload("PreToolUse", call)).code == 0
    }

    /// Has a push held, and grants it.
    fn grant(&self, by: &str, options: &str) {
        assert!(!self.allows(by, PUSH));
        let request = self.run(by, "approve list --json", "").json()[0]["request_id"].take();
        let line = format!("approve grant {} {}{options}", request.as_str().unwrap(), self.signer());
        self.run(by, &line, "").ok();
    }

    fn signer(&self) -> String {
        format!("--approver alice --key {}/alice.key", self.0.rig.home.display())
    }

    fn stop_and_resume(&self, by: &str) {
        self.run(by, "guard stop", "").ok();
        self.run(by, &format!("guard resume {}", self.signer()), "").ok();
    }
}

const KINDS_OF_GRANT: [&str; 2] = ["", " --for 10m"];

#[test]
#[ignore = "needs faketime"]
fn the_kill_switch_ends_earlier_grants_and_no_later_one_whatever_the_clock_says() {
    for (options, stopped) in
        KINDS_OF_GRANT.into_iter().flat_map(|options| [(options, "-1h"), (options, "+1y")])
    {
        let site = Skewed(Site::new(json!({})));
        site.grant("+0", options);
        site.stop_and_resume(stopped);
        site.grant("+0", options);
        assert!(site.allows("+0", PUSH), "{options} {stopped}");
    }
}

#[test]
#[ignore = "needs faketime"]
fn a_jump_either_way_ends_a_grant_and_leaves_the_log_whole() {
    for (options, jump) in KINDS_OF_GRANT.into_iter().flat_map(|options| [(options, "-2h"), (options, "+2h")])
    {
        let site = Skewed(Site::new(json!({})));
        site.grant("+0", options);
        site.grant(jump, options);
        assert!(site.allows(jump, PUSH), "{options} {jump}");
        site.run(jump, "log verify --log-root logs", "").ok();
        site.run(jump, "report --log-root logs", "").ok();
    }
}

#[test]
#[ignore = "needs faketime"]
fn a_rate_limit_reached_while_the_clock_was_ahead_works_once_it_is_back() {
    let site = Skewed(Site::new(json!({"limits": [{"max_calls": 1, "window_seconds": 3600}]})));
    assert_eq!(["+1y", "+1y", "+0", "+0"].map(|by| site.allows(by, "read")), [true, false, true, false]);
}
