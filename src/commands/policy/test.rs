use std::io;
use std::path::PathBuf;

use serde::Serialize;

use super::trial::{RulesArgs, Trial};
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::config::Mode;
use crate::core::model::{Effect, Finding};
use crate::core::policy::{Case, Cases};
use crate::core::util::document::Document;
use crate::core::util::text;

/// Judge the calls in a file of cases, and fail if any gets another verdict than it expects
///
/// A file, in JSON or YAML, has `cases`: a list of `tool`, `arguments` and `expect` (allow, hold or
/// deny), with an optional `name`, and `rule` for the rule that must decide. Observe mode is
/// taken to be off.
#[derive(clap::Args)]
pub struct Args {
    /// The files of cases
    #[arg(required = true, value_name = "CASES")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    rules: RulesArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Outcome {
    file: PathBuf,
    name: String,
    passed: bool,
    expected: Effect,
    expected_rule: Option<String>,
    verdict: Effect,
    deciding: Option<Finding>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let mut trial = args.rules.trial()?;
    trial.book.mode = Mode::Enforce;
    let mut outcomes = Vec::new();
    for file in &args.files {
        let Cases { cases, .. } = Document::read(file)?.parse()?;
        if cases.is_empty() {
            return Err(CommandError::failed(format_args!("{} has no cases", file.display()))
                .hint("see `lodestar policy test --help`"));
        }
        outcomes.extend(cases.into_iter().map(|case| try_case(&mut trial, file.clone(), case)));
    }
    ui.show(args.format, outcomes.as_slice(), render)?;
    if outcomes.iter().all(|outcome| outcome.passed) {
        Ok(())
    } else {
        Err(CommandError::quiet(Exit::Failed))
    }
}

fn try_case(trial: &mut Trial, file: PathBuf, case: Case) -> Outcome {
    let call = case.call();
    let (_, judgement) = trial.judge(call.clone());
    let verdict = judgement.effect();
    let decides =
        |rule: &String| judgement.all().iter().any(|found| found.effect == verdict && found.rule == *rule);
    Outcome {
        file,
        passed: verdict == case.expect && case.rule.as_ref().is_none_or(decides),
        name: case.name.unwrap_or_else(|| format!("{} {}", call.tool, text::clip(call.arguments.raw(), 100))),
        expected: case.expect,
        expected_rule: case.rule,
        verdict,
        deciding: judgement.deciding().cloned(),
    }
}

fn render(ui: &mut Ui, outcomes: &[Outcome]) -> io::Result<()> {
    let failed: Vec<_> = outcomes.iter().filter(|outcome| !outcome.passed).collect();
    for Outcome { file, name, expected, expected_rule, verdict, deciding, .. } in &failed {
        ui.line(text::one_line(&format!("FAILED {}: {name}", file.display())))?;
        let by = expected_rule.as_ref().map(|rule| format!(" by `{rule}`")).unwrap_or_default();
        let why = deciding
            .as_ref()
            .map(|found| format!(" by `{}`: {}", found.rule, found.reason))
            .unwrap_or_default();
        ui.fields([("expected", format!("{expected}{by}")), ("got", format!("{verdict}{why}"))])?;
    }
    ui.line(format_args!("{} passed, {} failed.", outcomes.len() - failed.len(), failed.len()))
}
