use std::io;
use std::path::PathBuf;

use owo_colors::Style;
use serde::Serialize;
use serde_json::{Map, Value};

use super::source::note_if_not_in_force;
use super::trial::{RulesArgs, Trial};
use crate::broker::services::Sites;
use crate::commands::logs::LogArgs;
use crate::commands::script::{self, Graded};
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::config::{LayerKind, Setup};
use crate::core::log;
use crate::core::model::{Call, Effect, Finding, Grade, Stage, ToolName};
use crate::core::util::json::{Json, Kind};
use crate::core::util::paths::Access;
use crate::core::util::text;
use crate::setup::install::Confinement;

const STAGES: [Stage; 9] = [
    Stage::KillSwitch,
    Stage::Pin,
    Stage::SelfProtection,
    Stage::Floor,
    Stage::Scan,
    Stage::Limit,
    Stage::Policy,
    Stage::Provenance,
    Stage::Sentinel,
];

/// Show what each stage of the gate makes of a call, and which rule and layer decide it
///
/// The call is judged as the first of a session, unless one is named. It is neither run nor recorded.
#[derive(clap::Args)]
pub struct Args {
    /// The tool, such as `mcp.fs.write_file`, `builtin.shell` or `effect.connect`
    #[arg(short, long, value_name = "NAME", required_unless_present_any = ["command", "request"])]
    tool: Option<String>,
    /// Shell text, to see each command in it and its grade
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["tool", "args", "arg"])]
    command: Option<String>,
    /// A confined command's request, such as `POST https://api.github.com/gists`, to see the effect that it is
    #[arg(long, value_name = "METHOD URL", conflicts_with_all = ["tool", "command", "args", "arg"])]
    request: Option<String>,
    /// That request's body
    #[arg(long, value_name = "TEXT", requires = "request")]
    body: Option<String>,
    /// Its arguments, as a JSON object
    #[arg(long, value_name = "JSON")]
    args: Option<String>,
    /// One text argument; may be repeated
    #[arg(short, long, value_name = "KEY=VALUE", conflicts_with = "args")]
    arg: Vec<String>,
    /// Judge it as the next call of this session, after all that was read there [default: the latest]
    #[arg(long, value_name = "SESSION")]
    session: Option<Option<String>>,
    /// Whether the agent's commands are confined [default: yes, if `init` has confined any agent's]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    confined: Option<bool>,
    #[command(flatten)]
    rules: RulesArgs,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Explained<'a> {
    tool: &'a ToolName,
    /// What a request amounts to.
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Json>,
    grade: &'a Grade,
    graded: bool,
    /// Where a command would run, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    runs: Option<Runs>,
    commands: Vec<Graded>,
    paths: Vec<(Access, &'a PathBuf)>,
    hosts: Vec<&'a str>,
    findings: &'a [Finding],
    verdict: Effect,
    rule: Option<&'a str>,
    /// The first of the layers under which that rule decides it so.
    layer: LayerKind,
    /// The pack behind it, as `name@version`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pack: Option<String>,
    /// The verdict until the rules on disk are accepted, if that is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    until_accepted: Option<Effect>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Runs {
    Confined,
    Outside,
    Unconfined,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let (arguments, mut trial) = (args.arguments()?, args.rules.trial()?);
    let call = match &args.request {
        Some(line) => Sites::of_user(&trial.setup)
            .call(&trial.setup.config, line, None, args.body.as_deref().unwrap_or_default().as_bytes())
            .map_err(|why| CommandError::new(Exit::Usage, why))?,
        None => Call::new(args.tool.as_deref().unwrap_or(ToolName::SHELL).into(), arguments),
    };
    let is_shell = call.tool.as_str() == ToolName::SHELL;
    let is_confined =
        is_shell && args.confined.unwrap_or_else(|| Confinement::is_set_up(&trial.setup.places));
    let call = Call { is_confined, ..call.relayed() };
    if let Some(typed) = &args.session {
        let place = args.logs.session(&trial.setup.home, typed.as_deref())?;
        (trial.state, trial.session) = (log::fold(&place)?, Some(place));
    }
    let (facts, judgement) = trial.judge(call.clone());
    let deciding = cited(judgement.all());
    let (layer, pack) = origin(&mut trial, &call, deciding)?;
    let is_found = args.rules.config.config.is_none() && args.rules.policy.is_none();
    let found = is_found.then(|| Setup::found(trial.setup.home.clone(), trial.setup.project.clone()).ok());
    let in_force = found.flatten().filter(|setup| setup.kept().is_some());
    let in_force = in_force.map(|setup| trial.judge_under(setup, &call)).transpose()?;
    let explained = Explained {
        tool: &facts.call.tool,
        arguments: args
            .request
            .as_ref()
            .and_then(|_| Json::parse(facts.call.arguments.node().edited(&facts.carried.edits)).ok()),
        grade: &facts.grade,
        graded: facts.graded,
        runs: (is_shell && judgement.effect() != Effect::Deny).then(|| match is_confined {
            true if judgement.leaves_sandbox() => Runs::Outside,
            true => Runs::Confined,
            false => Runs::Unconfined,
        }),
        commands: facts.shell.iter().flat_map(|shell| Graded::all(&shell.script)).collect(),
        paths: facts.touches.iter().map(|touch| (touch.access, &touch.real)).collect(),
        hosts: facts.hosts.iter().map(|contact| contact.host.as_str()).collect(),
        findings: judgement.all(),
        verdict: judgement.effect(),
        rule: deciding.map(|finding| finding.rule.as_str()),
        layer,
        pack,
        until_accepted: in_force.map(|it| it.effect()).filter(|effect| *effect != judgement.effect()),
    };
    ui.show(args.format, &explained, |ui, explained| render(ui, explained, &trial.setup.policy.label()))?;
    if !explained.tool.as_str().contains('.') {
        ui.warn("no door names a tool like that; write `mcp.<server>.<tool>` or `builtin.<tool>`");
    }
    note_if_not_in_force(ui, &trial.setup)
}

/// The finding that decides. Of several holds, that is one which says who must answer.
fn cited(findings: &[Finding]) -> Option<&Finding> {
    let first = Finding::deciding(findings)?;
    findings.iter().find(|it| it.effect == first.effect && !it.authority.is_unset()).or(Some(first))
}

/// The first layer under which a call is decided so and, if that is one of packs, which pack it is.
fn origin(
    trial: &mut Trial,
    call: &Call,
    deciding: Option<&Finding>,
) -> Result<(LayerKind, Option<String>), CommandError> {
    let setup = trial.setup.clone();
    let named = deciding.and_then(|finding| finding.pack.as_ref());
    if let Some(pack) = setup.packs.iter().find(|pack| named == Some(&pack.name)) {
        return Ok((pack.kind, Some(pack.label())));
    }
    // A reason is worded otherwise under a layer that masks more of it.
    let gist = |finding: Option<&Finding>| {
        finding.map(|it| (it.stage, it.effect, it.rule.clone(), it.authority.clone()))
    };
    let mut agrees =
        |other| trial.judge_under(other, call).map(|judged| gist(cited(judged.all())) == gist(deciding));
    let kinds = setup.layers().map(|layer| layer.kind).chain(setup.packs.iter().map(|pack| pack.kind));
    let mut layer = kinds.max().unwrap_or(LayerKind::BuiltIn);
    for lower in [LayerKind::User, LayerKind::Pack, LayerKind::Machine, LayerKind::BuiltIn] {
        if !agrees(setup.up_to(lower)?)? {
            break;
        }
        layer = layer.min(lower);
    }
    for (pack, alone) in setup.packs.iter().zip(setup.packs.singly()) {
        if pack.kind == layer && agrees(setup.up_to(layer)?.with_packs(alone)?)? {
            return Ok((pack.kind, Some(pack.label())));
        }
    }
    Ok((layer, None))
}

impl Args {
    fn arguments(&self) -> Result<Json, CommandError> {
        let usage = |message: String| {
            CommandError::new(Exit::Usage, message)
                .hint(r#"write --args '{"path": "a.txt"}', or --arg path=a.txt"#)
        };
        let pair = |typed: &String| match typed.split_once('=') {
            Some((key, value)) => Ok((key.to_owned(), Value::from(value))),
            None => Err(usage(format!("`{typed}` has no `=`"))),
        };
        let mut pairs: Map<_, _> = self.arg.iter().map(pair).collect::<Result<_, _>>()?;
        pairs.extend(self.command.as_deref().map(|text| ("command".to_owned(), Value::from(text))));
        match self.args.as_deref().map_or_else(|| Json::of(&pairs), Json::parse) {
            Ok(json) if json.node().kind() == Kind::Object => Ok(json),
            Ok(_) => Err(usage("`--args` is not a JSON object".to_owned())),
            Err(error) => Err(usage(format!("`--args` is {error}"))),
        }
    }
}

fn render(ui: &mut Ui, call: &Explained, policy: &str) -> io::Result<()> {
    let Grade { level, reversibility, blast_radius, .. } = call.grade;
    let assumed = if call.graded { "" } else { " (assumed: the tool is ungraded)" };
    let mut fields = vec![
        ("tool", text::one_line(call.tool.as_str()).into_owned()),
        ("grade", format!("{level}, {reversibility}, blast radius {blast_radius}{assumed}")),
        ("policy", policy.to_owned()),
    ];
    fields.extend(call.runs.map(|runs| match runs {
        Runs::Confined => ("where", "in the sandbox".to_owned()),
        Runs::Outside => ("where", "outside the sandbox, once it is signed".to_owned()),
        Runs::Unconfined => ("where", "unconfined, so only its text is judged".to_owned()),
    }));
    let words =
        |name| Some((name, text::one_line(&call.arguments.as_ref()?.node().get_text(name)?).into_owned()));
    fields.extend(["summary", "kind"].into_iter().filter_map(words));
    fields.extend(call.paths.iter().map(|(access, path)| (access.word(), path.display().to_string())));
    fields.extend(call.hosts.iter().map(|host| ("host", (*host).to_owned())));
    ui.fields(fields)?;
    script::render(ui, &call.commands)?;
    ui.line("")?;
    for stage in STAGES {
        let mut findings = call.findings.iter().filter(|finding| finding.stage == stage).peekable();
        if findings.peek().is_none() {
            ui.line(ui.paint(format_args!("  {stage:<16} -"), Style::new().dimmed()))?;
        }
        for finding in findings {
            let effect = painted(ui, finding.unwaived_effect());
            let waived = if finding.waived.is_some() { " (waived by observe mode)" } else { "" };
            let said = format!("{}: {}{waived}", finding.rule, finding.reason);
            ui.line(format_args!("  {stage:<16} {effect}  {}", text::one_line(&said)))?;
        }
    }
    let verdict = painted(ui, call.verdict);
    let rule = text::one_line(call.rule.unwrap_or_default());
    let place = match &call.pack {
        Some(pack) => format!("the pack {}", text::one_line(pack)),
        None => format!("the {} layer", call.layer),
    };
    ui.line(format_args!("\n{verdict} by `{rule}`, in {place}"))?;
    let meanwhile = call.until_accepted.map(|effect| painted(ui, effect));
    meanwhile.map_or(Ok(()), |effect| ui.line(format_args!("{effect} until the rules on disk are accepted")))
}

fn painted(ui: &Ui, effect: Effect) -> String {
    let style = match effect {
        Effect::Allow => Style::new().green(),
        Effect::Hold => Style::new().yellow(),
        Effect::Deny => Style::new().red(),
    };
    ui.paint(effect, style.bold())
}
