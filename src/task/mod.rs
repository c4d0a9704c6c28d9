//! A bounded coding task as its log tells it. A task is one session: its steps are records, and
//! its state is a fold over them.

mod budget;
pub mod folder;
pub mod spent;
mod state;

pub use state::{Gate, Phase, Task, Used};
