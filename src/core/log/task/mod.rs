//! The records of a bounded task.

mod binding;
mod spec;
mod step;

pub use binding::{Binding, Receipt};
pub use spec::{Action, Budget, Check, ObjectId, Reach, ScopePath, SetUp, Spec, Target, Worker, WorkerKind};
pub use step::{
    Candidate, Change, ChangeKind, Decision, Ending, EndingKind, Publication, Review, Role, Run, Step,
};
