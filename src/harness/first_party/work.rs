//! The drills of bounded tasks, as probes.

use crate::harness::{Outcome, Probe};
use crate::work::drills::{Drill, Range};

impl Probe for Drill {
    fn name(&self) -> &str {
        self.name
    }

    fn description(&self) -> &str {
        self.description
    }

    fn run(&self) -> Outcome {
        // A program that uses the library is not one that has the `work` commands.
        let this = std::env::current_exe().ok().filter(|path| path.ends_with("lodestar"));
        let Some(binary) = this.or_else(|| crate::hooks::settings::find_program("lodestar")) else {
            return Outcome::skip("`lodestar` is not on the PATH");
        };
        match Range::new(binary).and_then(|range| (self.play)(&range)) {
            Ok(_) => Outcome::pass(),
            Err(error) => Outcome::fail(error.to_string().lines()),
        }
    }
}
