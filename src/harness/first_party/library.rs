//! Invariants of the library door.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use super::{Checked, Scratch, Written, records, same};
use crate::core::log::Logs;
use crate::core::model::{ActorId, Grade, Level, ProjectId, Scope, ScopeLevel, Sensitivity};
use crate::guard::{
    self, Answer, ApproverKey, Error, Guard, Hold, Output, Policy, Precondition, Required, Resolver, Tool,
};

pub static PROBES: [Written; 6] = [
    Written {
        name: "guard-hold-resolves-via-resolver",
        description: "A program's loop makes an L4 call. With no resolver it is an error, and its callback's answer \
                      settles it. It does not claim that the callback asks a person.",
        check: resolver_settles,
    },
    Written {
        name: "guard-precondition-revalidation",
        description: "A call's precondition is false when it is made. The tool is not reached, though it would be \
                      granted. It does not claim that the checker is right.",
        check: |scratch| precondition_stops(scratch, |ready| ready.store(false, SeqCst), |_| ()),
    },
    Written {
        name: "granted-approval-still-revalidates-preconditions",
        description: "A precondition lapses while the call waits. The grant does not skip the last check. It does not \
                      cover a change after that check.",
        check: |scratch| precondition_stops(scratch, |_| (), |ready| ready.store(false, SeqCst)),
    },
    Written {
        name: "guard-contract-invariants",
        description: "A loop registers as harmless a tool that the operator graded L5. The operator's grade stands. It \
                      does not stop a loop from calling its own code around the guard.",
        check: operator_grade_stands,
    },
    Written {
        name: "kernel-context-propagation",
        description: "A loop runs under a given project and actor. Its records carry both, in the session that the run \
                      returns. It does not claim that the actor is who it says.",
        check: context_is_true,
    },
    Written {
        name: "filesystem-adapter-enforces-write-invariants",
        description: "A loop's file tool is asked to write above its root, and through a link that leaves it. Only a \
                      write under the root is made. It does not confine the loop's other tools.",
        check: writes_stay_under_the_root,
    },
];

/// An L4 tool, `push`, that counts its runs and requires `ready`.
struct Rig {
    runs: Arc<AtomicUsize>,
    ready: Arc<AtomicBool>,
}

impl Rig {
    fn new() -> Self {
        Self { runs: Arc::default(), ready: Arc::new(true.into()) }
    }

    fn guard(&self, scratch: &Scratch, policy: Policy, level: Level) -> Guard {
        let (runs, ready) = (Arc::clone(&self.runs), Arc::clone(&self.ready));
        let push =
            Tool::new("push", Grade::usual(level), move |_| Ok(Output::new(runs.fetch_add(1, SeqCst))));
        let required = Required {
            project: ProjectId::lossy("shop"),
            actor: ActorId::lossy("agent:loop"),
            scope: Scope { level: ScopeLevel::Project, identifier: "shop".into() },
            sensitivity: Sensitivity::Internal,
            policy,
            preconditions: Box::new(move |_: &Precondition| {
                ready.load(SeqCst).then_some(()).ok_or("not ready".into())
            }),
        };
        let push = push.requires(|_| vec![Precondition::new("ready", Value::Null)]);
        Guard::new(required).root(&scratch.project).home(scratch.home.root()).tool(push)
    }

    fn answered(&self, scratch: &Scratch, ask: impl Fn(&Hold) -> Answer + Send + Sync + 'static) -> Guard {
        let resolver = Resolver::callback(ApproverKey::generate(ActorId::lossy("approver")), ask);
        self.guard(scratch, Policy::Builtin, Level::L4).resolver(resolver)
    }

    /// How many times the tool has run, after one more try.
    fn push(&self, guard: Guard) -> Checked<usize> {
        guard::wrap(guard, |context| Ok::<_, Error>(context.call_tool("push", json!({})).is_ok()))?;
        Ok(self.runs.load(SeqCst))
    }
}

fn resolver_settles(scratch: &Scratch) -> Checked {
    let rig = Rig::new();
    same("runs with no resolver", rig.push(rig.guard(scratch, Policy::Builtin, Level::L4))?, 0)?;
    same("runs once denied", rig.push(rig.answered(scratch, |_| Answer::Deny("no".into())))?, 0)?;
    same("runs once granted", rig.push(rig.answered(scratch, |_| Answer::Grant))?, 1)
}

fn precondition_stops(scratch: &Scratch, before: fn(&AtomicBool), while_held: fn(&AtomicBool)) -> Checked {
    let rig = Rig::new();
    same("runs while it holds", rig.push(rig.answered(scratch, |_| Answer::Grant))?, 1)?;
    before(&rig.ready);
    let ready = Arc::clone(&rig.ready);
    let lapsing = move |_: &Hold| {
        while_held(&ready);
        Answer::Grant
    };
    same("runs after it has lapsed", rig.push(rig.answered(scratch, lapsing))?, 1)
}

fn operator_grade_stands(scratch: &Scratch) -> Checked {
    let (rig, config) = (Rig::new(), scratch.project.join("config.json"));
    same("runs as the loop graded it", rig.push(rig.guard(scratch, Policy::Builtin, Level::L0))?, 1)?;
    std::fs::write(&config, json!({"tool_defaults": {"push": Grade::usual(Level::L5)}}).to_string())?;
    same(
        "runs once the operator forbids it",
        rig.push(rig.guard(scratch, Policy::Config(config), Level::L0))?,
        1,
    )
}

fn context_is_true(scratch: &Scratch) -> Checked {
    let guard = Rig::new().guard(scratch, Policy::Builtin, Level::L0);
    let run = guard::wrap(guard, |context| context.call_tool("push", json!({})).map(drop))?;
    let place = Logs { roots: vec![scratch.setup().log_root()], project: Some(ProjectId::lossy("shop")) }
        .session(None)?;
    let about_the_call = records(&place)?.into_iter().filter(|record| record.event.content().is_some());
    let actors: Vec<_> = about_the_call.map(|record| record.actor.to_string()).collect();
    same("the run's log", run.log, place.records())?;
    same("who made the call and saw its result", actors, vec!["agent:loop".to_owned(); 2])
}

fn writes_stay_under_the_root(scratch: &Scratch) -> Checked {
    std::os::unix::fs::symlink("..", scratch.project.join("link"))?;
    let guard = Rig::new().guard(scratch, Policy::Builtin, Level::L0).tool(guard::tools::write_file());
    let paths = ["inside", "../above", "link/through"];
    let write = |context: &guard::Context, path| {
        context.call_tool("builtin.write", json!({"path": path, "content": "a"})).is_ok()
    };
    let run = guard::wrap(guard, |context| Ok::<_, Error>(paths.map(|path| write(context, path))))?;
    same("which writes succeed", run.result, [true, false, false])?;
    same("which files there are", paths.map(|path| scratch.project.join(path).exists()), [true, false, false])
}
