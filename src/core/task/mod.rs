//! A bounded coding task as its log tells it. A task is one session: its steps are records, and
//! its state is a fold over them.

mod binding;
mod budget;
pub mod folder;
mod spec;
mod state;
mod step;

pub use binding::{Binding, Receipt};
pub use spec::{Action, Budget, Check, ObjectId, Reach, ScopePath, Spec, Target, Worker, WorkerKind};
pub use state::{Gate, Phase, Task, Used};
pub use step::{
    Candidate, Change, ChangeKind, Decision, Ending, EndingKind, Publication, Review, Role, Run, Step,
};
