//! The same door for async code. Whatever can block runs on a thread of its own, so it needs no
//! particular runtime and holds up none.

use futures_channel::oneshot;
use serde_json::Value;

use super::tool::Body;
use super::{
    Belief, BeliefId, Context, ContextPolicy, Decision, Error, Guard, Observation, Recalled, Reply, Request,
    Run,
};

/// As [`wrap`](super::wrap), for an async loop on any runtime. Dropping the future of a held call
/// withdraws it, and it never runs.
///
/// ```
/// use lodestar::guard::{self, Grade, Level, Output, Tool};
/// use serde_json::json;
/// # use lodestar::guard::{Guard, NoPreconditions, Policy, Required, Scope, ScopeLevel, Sensitivity};
/// # let folder = tempfile::tempdir()?;
/// # let guard = Guard::new(Required {
/// #     project: "demo".parse()?, actor: "agent".parse()?,
/// #     scope: Scope { level: ScopeLevel::Project, identifier: "demo".into() },
/// #     sensitivity: Sensitivity::Internal, policy: Policy::Builtin, preconditions: Box::new(NoPreconditions),
/// # }).root(folder.path()).home(folder.path().join("home"));
///
/// let clock = Tool::new_async("clock", Grade::usual(Level::L0), |_| async { Ok(Output::new("noon")) });
/// let agent = guard::wrap_async(guard.tool(clock), |context| async move {
///     context.call_tool("clock", json!({})).await
/// });
/// assert_eq!(pollster::block_on(agent)?.result.content, "noon");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub async fn wrap_async<T, E: From<Error>, F: Future<Output = Result<T, E>>>(
    guard: Guard,
    agent: impl FnOnce(AsyncContext) -> F,
) -> Result<Run<T>, E> {
    let context = off_thread(move |_| Context::open(guard)).await?;
    let result = agent(AsyncContext(context.clone())).await?;
    let Run { session, log_root, log, .. } = off_thread(move |_| Ok(context.ended(()))).await?;
    Ok(Run { result, session, log_root, log })
}

/// A [`Context`] whose steps are futures. They are `Send`, and several may be pending at once.
#[derive(Clone)]
pub struct AsyncContext(Context);

impl AsyncContext {
    /// See [`Context::call_tool`].
    pub async fn call_tool(&self, tool: &str, arguments: Value) -> Result<Reply, Error> {
        self.call(Request::new(tool, arguments)).await
    }

    /// See [`Context::call`].
    pub async fn call(&self, request: Request) -> Result<Reply, Error> {
        let context = self.0.clone();
        let admit = move |has_left: &dyn Fn() -> bool| {
            Ok((context.tool(&request.tool)?.body.clone(), context.admit(request, has_left)?))
        };
        let (body, mut admitted) = off_thread(admit).await?;
        match body {
            Body::Async(run) => {
                let outcome = run(admitted.start()).await;
                off_thread(move |_| admitted.finish(outcome)).await
            }
            Body::Blocking(run) => {
                off_thread(move |_| {
                    let outcome = run(admitted.start());
                    admitted.finish(outcome)
                })
                .await
            }
        }
    }

    /// See [`Context::ingest_observation`].
    pub async fn ingest_observation(&self, observation: Observation) -> Result<Reply, Error> {
        self.step(move |context| context.ingest_observation(observation)).await
    }

    /// See [`Context::record_decision`].
    pub async fn record_decision(
        &self,
        question: &str,
        choice: &str,
        beliefs: &[BeliefId],
    ) -> Result<Decision, Error> {
        let (question, choice, beliefs) = (question.to_owned(), choice.to_owned(), beliefs.to_vec());
        self.step(move |context| context.record_decision(&question, &choice, &beliefs)).await
    }

    /// See [`Context::emit`].
    pub async fn emit(&self, kind: &str, payload: &Value) -> Result<(), Error> {
        let (kind, payload) = (kind.to_owned(), payload.clone());
        self.step(move |context| context.emit(&kind, &payload)).await
    }

    /// See [`Context::recall`].
    pub async fn recall(&self, query: &str, policy: &ContextPolicy) -> Result<Recalled, Error> {
        let (query, policy) = (query.to_owned(), policy.clone());
        self.step(move |context| context.recall(&query, &policy)).await
    }

    /// See [`Context::belief`].
    pub async fn belief(&self, id: BeliefId) -> Result<Belief, Error> {
        self.step(move |context| context.belief(id)).await
    }

    async fn step<T: Send + 'static>(
        &self,
        step: impl FnOnce(&Context) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let context = self.0.clone();
        off_thread(move |_| step(&context)).await
    }
}

/// `work` is given a way to ask whether its future has been dropped.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce(&dyn Fn() -> bool) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let (sender, receiver) = oneshot::channel();
    let thread = std::thread::Builder::new().name("lodestar".to_owned()).spawn(move || {
        let result = work(&|| sender.is_canceled());
        let _unwanted = sender.send(result);
    });
    thread.map_err(Error::guard)?;
    receiver.await.map_err(|_| Error::guard("a tool, a checker, a linker or a resolver panicked"))?
}
