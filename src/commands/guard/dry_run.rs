//! What `guard wrap --dry-run` prints.

use std::io;

use crate::commands::Ui;
use crate::core::config::Setup;
use crate::core::model::Effect;
use crate::core::policy::Rule;
use crate::core::util::text;

/// The rules, in the order in which they are tried.
pub fn list_rules(ui: &mut Ui, setup: &Setup) -> io::Result<()> {
    ui.line(text::one_line(&format!("Dry run, with {}.", setup.describe())))?;
    setup.config.limits.iter().try_for_each(|limit| ui.line(text::one_line(&format!("At most {limit}."))))?;
    let row = |(at, rule): (usize, &Rule)| {
        let (full, bare) =
            (rule.matches.tool.listed(), rule.matches.bare_tool.iter().map(|name| name.as_str()));
        let tools = full.chain(bare).collect::<Vec<_>>().join(" | ");
        let limits = rule.limit.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        [
            rule.label(at),
            Effect::from(rule.effect).to_string(),
            if tools.is_empty() { "*".to_owned() } else { tools },
            limits,
        ]
    };
    ui.table(["Rule", "Verdict", "Tools", "Limit"], setup.policy.document().rules.iter().enumerate().map(row))
}
