//! A call or a run as a span, by OpenTelemetry's conventions for generative AI.

use super::Options;
use super::attributes::Attributes;
use super::otlp::{self, Link, Span};
use super::stories::{Call, End, Run, Sequel, Story};
use crate::core::log::{ContentReader, Event, LogError, Place, Record};
use crate::core::model::{Digest, Effect, Finding, RefusalKind, Sensitivity, Status, Time, TraceContext};

/// Makes the spans of one log. Their ids are hashes of its first line and their places in it.
pub(super) struct Spans {
    pub place: Place,
    content: ContentReader,
    ceiling: Sensitivity,
    length_limit: usize,
    pub genesis: Digest,
    /// The trace that the session was started in.
    pub context: Option<TraceContext>,
}

impl Spans {
    pub fn new(place: &Place, options: &Options) -> Self {
        Self {
            place: place.clone(),
            content: ContentReader::new(place),
            ceiling: options.ceiling,
            length_limit: options.length_limit,
            genesis: Digest::default(),
            context: None,
        }
    }

    pub fn of(&mut self, story: &Story) -> Result<Span, LogError> {
        match story {
            Story::Call(call) => self.of_call(call),
            Story::Run(run) => self.of_run(run),
            Story::Sequel(sequel) => Ok(self.of_sequel(sequel)),
        }
    }

    fn of_sequel(&self, Sequel { action, account, run, seq, time }: &Sequel) -> Span {
        let mut attributes = Attributes::new(None);
        attributes
            .word("gen_ai.conversation.id", &self.place.session)
            .word("lodestar.project", &self.place.project)
            .word("lodestar.action.id", action)
            .word("lodestar.state", account.state())
            .optional("lodestar.approval.request", account.request())
            .words("lodestar.approval.approvers", account.granted_by())
            .optional("lodestar.approval.denied_by", account.denial().map(|denial| &denial.by));
        let own = self.span(self.context.as_ref(), (*time, *time));
        Span {
            span_id: self.id(action.as_str(), *seq),
            parent_span_id: self.id("run", *run),
            flags: own.flags & !otlp::FLAG_REMOTE,
            name: "settle_call".to_owned(),
            attributes: attributes.list,
            ..own
        }
    }

    fn of_run(&mut self, run: &Run) -> Result<Span, LogError> {
        let [allowed, held, denied] = run.calls;
        let mut attributes = self.common("invoke_agent", run.sensitivity);
        attributes
            .word("gen_ai.provider.name", "lodestar")
            .word("gen_ai.agent.name", &self.place.project)
            .optional("gen_ai.agent.id", run.agent.as_ref())
            .number("lodestar.calls.allowed", allowed)
            .number("lodestar.calls.held", held)
            .number("lodestar.calls.denied", denied);
        let events = run.events.iter().map(|(record, sensitivity)| self.event(record, *sensitivity));
        let events = events.collect::<Result<_, _>>()?;
        Ok(Span {
            span_id: self.id("run", run.seq),
            name: format!("invoke_agent {}", self.place.project),
            attributes: attributes.list,
            events,
            dropped_events_count: Some(run.dropped_events).filter(|dropped| *dropped > 0),
            ..self.span(self.context.as_ref(), run.times)
        })
    }

    fn of_call(&mut self, call: &Call) -> Result<Span, LogError> {
        let decided = &call.decided;
        let (outcome, error) = outcome(call);
        let mut attributes = self.common("execute_tool", call.sensitivity);
        attributes
            .word("gen_ai.tool.name", &decided.tool)
            .word("gen_ai.tool.type", "function")
            .word("gen_ai.tool.call.id", decided.call_id.as_deref().unwrap_or(decided.action.as_str()))
            .word("lodestar.outcome", outcome)
            .optional("lodestar.state", call.state)
            .words("lodestar.retry_of", &call.retry_of)
            .optional("error.type", error);
        self.describe_mcp(call, &mut attributes)?;
        describe_judgement(call, &mut attributes);
        attributes.content("gen_ai.tool.call.arguments", &decided.arguments, &mut self.content)?;
        self.describe_end(call, &mut attributes)?;

        let (own, run) = (self.span(self.context.as_ref(), call.times), self.id("run", call.run));
        let placed = match &decided.trace {
            // The caller's trace wins, and a link leads back to the session's.
            Some(context) => Span {
                links: vec![Link { trace_id: own.trace_id, span_id: run }],
                ..self.span(Some(context), call.times)
            },
            None => Span { parent_span_id: run, flags: own.flags & !otlp::FLAG_REMOTE, ..own },
        };
        let events = call.steps.iter().map(|record| self.event(record, call.sensitivity));
        let events = events.collect::<Result<_, _>>()?;
        Ok(Span {
            span_id: self.id("call", call.seq),
            name: format!("execute_tool {}", decided.tool),
            attributes: attributes.list,
            events,
            status: error.map(|_| otlp::Status { code: otlp::STATUS_ERROR }),
            ..placed
        })
    }

    /// By the conventions for MCP, these go on the tool's own span.
    fn describe_mcp(&mut self, call: &Call, attributes: &mut Attributes) -> Result<(), LogError> {
        let Some((server, method)) = call.decided.tool.mcp_request() else { return Ok(()) };
        attributes
            .word("mcp.method.name", method)
            .optional("mcp.protocol.version", call.protocol.as_ref())
            .word("lodestar.mcp.server", server);
        if call.decided.tool.is_content_read() {
            let arguments = self.content.json(&call.decided.arguments)?;
            for (key, member) in [("mcp.resource.uri", "uri"), ("gen_ai.prompt.name", "name")] {
                attributes.quote(key, &arguments.node().get_text(member).unwrap_or_default());
            }
        }
        Ok(())
    }

    fn describe_end(&mut self, call: &Call, attributes: &mut Attributes) -> Result<(), LogError> {
        let released = call.steps.iter().rev().find_map(|step| match &step.event {
            Event::Released(released) => Some(released),
            _ => None,
        });
        let refusal = if let End::Refused(refusal) = &call.end { Some(refusal) } else { None };
        let request = call.request.as_ref().or(refusal.and_then(|refusal| refusal.request.as_ref()));
        attributes
            .optional("lodestar.approval.request", request)
            .words("lodestar.approval.approvers", released.iter().flat_map(|released| &released.approvers))
            .flag("lodestar.approval.standing", released.is_some_and(|released| released.standing.is_some()))
            .quote("lodestar.refusal", refusal.map_or("", |refusal| &refusal.reason));
        let End::Completed(done) = &call.end else { return Ok(()) };
        attributes
            .number("lodestar.duration_ms", done.duration_ms)
            .word("lodestar.result.trust", done.trust)
            .words("lodestar.scan.found", done.scan.found.iter().map(|found| &found.rule))
            .words("lodestar.scan.injection", &done.scan.signs);
        // The conventions keep their key for a call that succeeded.
        let key = if done.status == Status::Failure { "lodestar.error" } else { "gen_ai.tool.call.result" };
        done.output.iter().try_for_each(|output| attributes.content(key, output, &mut self.content))
    }

    fn event(&mut self, record: &Record, sensitivity: Sensitivity) -> Result<otlp::Event, LogError> {
        let mut attributes = self.attributes(sensitivity);
        attributes.number("lodestar.seq", record.seq).word("lodestar.actor", &record.actor);
        match &record.event {
            // The call's own attributes say the rest.
            Event::Requested(_) | Event::Released(_) => {}
            Event::Granted(signed) | Event::Denied(signed) => {
                attributes
                    .word("lodestar.approval.request", &signed.body.subject.request)
                    .word("lodestar.approval.approver", &signed.body.approver)
                    .quote("lodestar.reason", signed.body.reason.as_deref().unwrap_or_default());
            }
            other => {
                attributes.quote("lodestar.payload", &serde_json::to_string(other).unwrap_or_default());
                let mut content = other.content().into_iter();
                content.try_for_each(|content| {
                    attributes.content("lodestar.content", content, &mut self.content)
                })?;
            }
        }
        let kind = record.event.name().split('@').next().unwrap_or_default();
        Ok(otlp::Event {
            time_unix_nano: nanos(record.time),
            name: format!("lodestar.{kind}"),
            attributes: attributes.list,
        })
    }

    fn attributes(&self, sensitivity: Sensitivity) -> Attributes {
        Attributes::new((sensitivity <= self.ceiling).then_some(self.length_limit))
    }

    fn common(&self, operation: &str, sensitivity: Sensitivity) -> Attributes {
        let mut attributes = self.attributes(sensitivity);
        attributes
            .word("gen_ai.operation.name", operation)
            .word("gen_ai.conversation.id", &self.place.session)
            .word("lodestar.project", &self.place.project)
            .word("lodestar.sensitivity", sensitivity);
        attributes
    }

    /// A span below `parent`, or else at the top of the log's own trace.
    fn span(&self, parent: Option<&TraceContext>, (start, end): (Time, Time)) -> Span {
        let remote = if parent.is_some() { otlp::FLAG_REMOTE } else { 0 };
        Span {
            trace_id: parent
                .map_or(self.genesis.bytes().split_at(16).0, |parent| &parent.parent.trace)
                .to_vec(),
            parent_span_id: parent.map(|parent| parent.parent.span.to_vec()).unwrap_or_default(),
            trace_state: parent.and_then(|parent| parent.state.clone()).unwrap_or_default(),
            flags: otlp::FLAG_SAMPLED | otlp::FLAG_KNOWS_IF_REMOTE | remote,
            kind: otlp::KIND_INTERNAL,
            start_time_unix_nano: nanos(start),
            end_time_unix_nano: nanos(end),
            ..Span::default()
        }
    }

    fn id(&self, kind: &str, seq: u64) -> Vec<u8> {
        Digest::of(format!("{} {kind} {seq}", self.genesis)).bytes().split_at(8).0.to_vec()
    }
}

fn describe_judgement(call: &Call, attributes: &mut Attributes) {
    let (decided, findings) = (&call.decided, &call.decided.findings);
    let deciding = Finding::deciding(findings);
    let unvouched =
        findings.iter().flat_map(|finding| &finding.traces).filter(|trace| trace.vouched_by.is_none());
    let sources: Vec<_> = unvouched.clone().map(ToString::to_string).collect();
    attributes
        .word("lodestar.action.id", &decided.action)
        .word("lodestar.actor", &call.actor)
        .number("lodestar.seq", call.seq)
        .number("lodestar.level", u8::from(decided.grade.level).into())
        .word("lodestar.reversibility", decided.grade.reversibility)
        .word("lodestar.blast_radius", decided.grade.blast_radius)
        .flag("lodestar.ungraded", decided.ungraded)
        .flag("lodestar.unpermitted", call.is_unpermitted)
        .word("lodestar.verdict", decided.verdict)
        .optional("lodestar.verdict.waived", findings.iter().filter_map(|finding| finding.waived).max())
        .optional("lodestar.stage", deciding.map(|finding| finding.stage))
        .optional("lodestar.rule", deciding.map(|finding| &finding.rule))
        .word("lodestar.provenance", call.provenance)
        .words(
            "lodestar.provenance.read_in",
            unvouched.filter_map(|trace| trace.read.as_ref()?.action.as_ref()),
        )
        .quote("lodestar.provenance.sources", &sources.join("\n"));
    if decided.verdict != Effect::Allow {
        attributes.quote("lodestar.reason", &Finding::reasons(findings, decided.verdict));
    }
}

/// How a call ended, and the kind of error if that is one.
fn outcome(call: &Call) -> (&'static str, Option<&'static str>) {
    let refused = |kind: RefusalKind| ("refused", Some(kind.word()));
    match &call.end {
        End::Open => ("open", None),
        End::Unreported => (Status::Unknown.word(), None),
        End::Refused(refusal) => refused(refusal.kind),
        End::Denied => refused(RefusalKind::of_denial(&call.decided.findings)),
        End::Completed(done) => {
            let error = match done.status {
                _ if call.is_unpermitted => Some("unpermitted"),
                _ if done.scan.blocked.is_some() => Some(RefusalKind::ResultBlocked.word()),
                Status::Failure => Some("tool_error"),
                Status::Unknown => Some("no_answer"),
                Status::Success | Status::Ended => None,
            };
            (done.status.word(), error)
        }
    }
}

fn nanos(time: Time) -> u64 {
    time.timestamp().as_nanosecond().try_into().unwrap_or(0)
}
