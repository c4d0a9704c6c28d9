//! The operator's rules that the floor overrules, whatever they say.

use super::Rulebook;
use crate::core::model::{Level, ToolName};
use crate::core::policy::{Lint, Match, RuleEffect};
use crate::core::shell::{self, Risk};

/// A pattern says only how a command starts. With one of these after it, some do no harm.
const ENDINGS: [&str; 3] = ["", " localhost", " list"];

impl Rulebook {
    /// One for each command or tool that a rule would let through, and cannot.
    pub fn overruled(&self) -> Vec<Lint> {
        let mut lints = Vec::new();
        for (at, rule) in self.policy.document().rules.iter().enumerate() {
            let messages = self.named_in(&rule.matches).into_iter().filter_map(|(name, level)| match (rule.effect, level) {
                (RuleEffect::Allow | RuleEffect::RequireApproval, Level::L5) => {
                    Some(format!("cannot take effect for `{name}`, which is L5 and always denied"))
                }
                (RuleEffect::Allow, Level::L4) => Some(format!(
                    "cannot take effect for `{name}`, which is L4 and always needs a signature; to be asked less, \
                     answer its hold with `lodestar approve grant ID --always`"
                )),
                _ => None,
            });
            lints.extend(messages.map(|message| Lint { at, message }));
        }
        lints
    }

    /// Each command and tool that is named outright, with the least level that it has.
    fn named_in(&self, matches: &Match) -> Vec<(String, Level)> {
        let commands =
            matches.command.iter().map(|pattern| (pattern.as_str(), self.least_level(pattern.as_str())));
        let tools = matches.tool.listed().filter(|name| !name.contains('*') && *name != ToolName::SHELL);
        // A shipped grade may be lower for some arguments.
        let tools = tools.filter(|_| matches.arguments.is_none());
        let tools = tools.filter_map(|name| Some((name, self.grades.of(&name.into())?.level)));
        let own = commands.chain(tools).map(|(name, level)| (name.to_owned(), level));
        own.chain(matches.all_of.iter().chain(matches.any_of.iter()).flat_map(|it| self.named_in(it)))
            .collect()
    }

    fn least_level(&self, pattern: &str) -> Level {
        let level = |ending: &str| {
            let text = format!("{}{ending}", pattern.trim_end_matches('*').replace('*', "x"));
            let script = shell::analyse(&text, &self.places.project, &self.places, &self.programs);
            // A snapshot lifts the hold on a discard, and then the rules decide.
            let is_liftable =
                |rule| [Risk::DiscardWork, Risk::HistoryRewrite].iter().any(|it| it.word() == rule);
            let sure =
                script.strictest().filter(|command| command.is_known() && !is_liftable(command.rule()));
            sure.map_or(Level::L0, shell::Command::level)
        };
        // A program's name alone takes in all of its subcommands.
        let is_specific = pattern.split_whitespace().nth(1).is_some_and(|second| second != "*");
        ENDINGS.into_iter().map(level).min().filter(|_| is_specific).unwrap_or(Level::L0)
    }
}
