//! Tools that the loop's owner supplies.

use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use serde_json::Value;

use super::{BoxError, Precondition};
use crate::core::model::Grade;
use crate::core::model::belief::Claim;

pub(super) type Outcome = Result<Output, BoxError>;
type Pending = Pin<Box<dyn Future<Output = Outcome> + Send>>;
type Conditions = dyn Fn(&Value) -> Vec<Precondition> + Send + Sync;

/// A function, and how much harm it can do. It is reachable only through the gate.
///
/// ```
/// use lodestar::guard::{Grade, Level, Output, Precondition, Tool};
/// use serde_json::json;
///
/// let deploy = Tool::new("deploy", Grade::usual(Level::L4), |call| {
///     Ok(Output::new(format!("deployed to {}", call.text("target")?)))
/// })
/// .requires(|_| vec![Precondition::new("branch", json!("main"))]);
/// ```
#[must_use]
pub struct Tool {
    pub(super) name: String,
    pub(super) grade: Grade,
    pub(super) body: Body,
    pub(super) preconditions: Box<Conditions>,
}

#[derive(Clone)]
pub(super) enum Body {
    Blocking(Arc<dyn Fn(Invocation) -> Outcome + Send + Sync>),
    Async(Arc<dyn Fn(Invocation) -> Pending + Send + Sync>),
}

impl Tool {
    /// Rules know it by `name`. One named `builtin.shell` has its `command` parsed, and each command in
    /// it graded.
    pub fn new(
        name: impl Into<String>,
        grade: Grade,
        run: impl Fn(Invocation) -> Result<Output, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self::with(name.into(), grade, Body::Blocking(Arc::new(run)))
    }

    /// A tool for [`wrap_async`](super::wrap_async). It runs in the caller's own task.
    pub fn new_async<F: Future<Output = Result<Output, BoxError>> + Send + 'static>(
        name: impl Into<String>,
        grade: Grade,
        run: impl Fn(Invocation) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::with(name.into(), grade, Body::Async(Arc::new(move |call| Box::pin(run(call)))))
    }

    /// What must be so for a call with these arguments to run. A caller can add more, and remove none.
    pub fn requires(
        self,
        preconditions: impl Fn(&Value) -> Vec<Precondition> + Send + Sync + 'static,
    ) -> Self {
        Self { preconditions: Box::new(preconditions), ..self }
    }

    fn with(name: String, grade: Grade, body: Body) -> Self {
        Self { name, grade, body, preconditions: Box::new(|_| Vec::new()) }
    }
}

/// A call that the gate let through.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Invocation {
    /// Exactly those that were judged.
    pub arguments: Value,
    /// The folder from which the gate took relative paths to start.
    pub root: PathBuf,
}

impl Invocation {
    /// An argument that must be a string.
    pub fn text(&self, name: &str) -> Result<&str, BoxError> {
        self.arguments
            .get(name)
            .and_then(Value::as_str)
            .ok_or_else(|| format!("give `{name}`, as a string").into())
    }
}

/// What a tool came back with.
#[derive(Clone, Debug)]
#[must_use]
pub struct Output {
    pub(super) content: Value,
    pub(super) failed: bool,
    pub(super) observed: Vec<Claim>,
}

impl Output {
    /// Content for the agent. Whatever it says stays unverified.
    pub fn new(content: impl Into<Value>) -> Self {
        Self { content: content.into(), failed: false, observed: Vec::new() }
    }

    /// Whether the call ended in failure, as a test run can, and still has content to give.
    pub fn failed(self, failed: bool) -> Self {
        Self { failed, ..self }
    }

    /// Adds something that the tool's own code saw, such as a file's hash. It becomes a supported
    /// belief, so it must never be something that the tool only read.
    pub fn observing(mut self, claim: Claim) -> Self {
        self.observed.push(claim);
        self
    }
}
