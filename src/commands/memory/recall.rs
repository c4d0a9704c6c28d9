use super::list::table;
use super::locate::{self, MemoryArgs};
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui, words};
use crate::core::firewall::memory::recall::{ContextPolicy, Reach};
use crate::core::model::{Scope, Sensitivity};
use crate::core::util::text::count;

/// Search beliefs as an agent would: only those that are supported, clean and fresh
#[derive(clap::Args)]
pub struct Args {
    /// Words to look for. With none, all that is supported now
    query: Vec<String>,
    /// Also what is unverified or stale, with its source
    #[arg(long)]
    unverified: bool,
    /// Every match, even one that is quarantined, hidden or secret
    #[arg(long, conflicts_with = "unverified")]
    audit: bool,
    /// The most to return
    #[arg(short = 'n', long, value_name = "N", default_value_t = ContextPolicy::default().limit)]
    limit: usize,
    #[command(flatten)]
    bounds: Bounds,
    #[command(flatten)]
    memory: MemoryArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(clap::Args)]
pub struct Bounds {
    /// Nothing more sensitive than this [default: internal]
    #[arg(long, value_name = "LEVEL", value_parser = words::sensitivity())]
    sensitivity_ceiling: Option<Sensitivity>,
    /// Only this scope, such as `user:alice`
    #[arg(long, value_name = "LEVEL:NAME", value_parser = locate::scope)]
    scope: Option<Scope>,
}

impl Bounds {
    pub fn policy(&self, reach: Reach, limit: usize) -> ContextPolicy {
        let usual =
            if reach == Reach::Audit { Sensitivity::Secret } else { ContextPolicy::default().ceiling };
        ContextPolicy {
            reach,
            limit,
            ceiling: self.sensitivity_ceiling.unwrap_or(usual),
            scope: self.scope.clone(),
        }
    }
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let reach = match (args.audit, args.unverified) {
        (true, _) => Reach::Audit,
        (_, true) => Reach::Unverified,
        _ => Reach::Trusted,
    };
    let recalled =
        args.memory.open(ui)?.recall(&args.query.join(" "), &args.bounds.policy(reach, args.limit))?;
    Ok(ui.show(args.format, &recalled, |ui, recalled| {
        match recalled.beliefs.as_slice() {
            [] => ui.line("Nothing to recall.")?,
            beliefs => table(ui, beliefs)?,
        }
        if !recalled.contradictions.is_empty() {
            ui.line("\nContradicted:")?;
            table(ui, &recalled.contradictions)?;
        }
        if recalled.unverified_withheld > 0 {
            let withheld = count(recalled.unverified_withheld, "unverified belief");
            ui.note(format_args!("Withheld: {withheld}. `--unverified` shows those that are not flagged."));
        }
        Ok(())
    })?)
}
