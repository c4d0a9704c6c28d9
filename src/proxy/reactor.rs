//! What a driver's thread does between decisions: it waits for files and timers, and runs the tasks
//! that speak HTTP for it. A call is judged outside the runtime, so it may block.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::coop::unconstrained;
use tokio::time::{Sleep, sleep_until};

use crate::core::util::process::{self, Leaving};

pub struct Reactor {
    /// It is only ever put forward: most deadlines are met, and ringing early does no harm.
    alarm: Option<Pin<Box<Sleep>>>,
    /// Whether the last wait was over before the runtime had had a turn.
    owes_turn: bool,
    handle: Handle,
    runtime: Option<Runtime>,
}

impl Reactor {
    pub fn new() -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        Ok(Self { alarm: None, owes_turn: false, handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    /// What is spawned here runs only during [`Reactor::wait`].
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Returns once `is_ready` says so, and by `until` at the latest.
    pub fn wait(&mut self, until: Option<Instant>, mut is_ready: impl FnMut(&mut Context) -> bool) {
        let Self { alarm, owes_turn, runtime: Some(runtime), .. } = self else { return };
        runtime.block_on(async {
            if std::mem::replace(owes_turn, true) {
                tokio::task::yield_now().await;
                *owes_turn = false;
            }
            let mut alarm = until.map(|until| {
                alarm.take_if(|alarm| alarm.is_elapsed() || alarm.deadline() > until.into());
                alarm.get_or_insert_with(|| Box::pin(sleep_until(until.into())))
            });
            // Whatever is polled first must not use up the turn of the rest.
            unconstrained(poll_fn(|context| {
                if is_ready(context)
                    || alarm.as_mut().is_some_and(|own| own.as_mut().poll(context).is_ready())
                {
                    return Poll::Ready(());
                }
                *owes_turn = false;
                Poll::Pending
            }))
            .await;
        });
    }

    /// As [`process::stop`], while the tasks go on.
    pub fn stop(mut self, leavers: Vec<Box<dyn Leaving>>, grace: Duration) {
        process::stop(leavers, grace, |pause| self.wait(Some(Instant::now() + pause), |_| false));
    }
}

impl Drop for Reactor {
    /// A look-up of a name can take long, and is not waited for.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
