use std::collections::HashSet;
use std::io::Write as _;
use std::time::Duration;

use owo_colors::Style;

use super::answer::{Resolved, sign};
use super::inbox::{Inbox, TICK};
use super::keyboard::{CTRL_C, CTRL_D, Keyboard};
use super::request::RequestView;
use super::revoke::clear_stale;
use crate::commands::logs::LogArgs;
use crate::commands::pinned::approvers_in_force;
use crate::commands::signer::SignerArgs;
use crate::commands::{CommandError, Exit, Ui, why};
use crate::core::approval::Standing;
use crate::core::approval::signing::Signer;
use crate::core::home::Home;
use crate::core::model::{RequestId, Time};
use crate::core::session::Pending;
use crate::core::util::text;

/// Wait for held calls from all your projects, and decide each with one key
///
/// Calls that an agent waits for come first. A key's passphrase is asked for once.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    logs: LogArgs,
}

const A_WHILE: Duration = Duration::from_secs(30 * 60);
/// An agent that stopped waiting longer ago is unlikely to try again, so its request is only counted.
const FRESH_FOR: Duration = Duration::from_secs(15 * 60);

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    if !ui.can_prompt() || !ui.is_terminal() {
        return Err(CommandError::new(Exit::Usage, "`approve watch` needs a terminal")
            .hint("a script can poll `lodestar approve list --json`"));
    }
    let home = Home::from_env()?;
    let signer = args.signer.signer(&home, &approvers_in_force(&home, None)?)?;
    args.logs.warn_if_none_fit(ui, &home)?;
    ui.line(format_args!("Watching for held calls as {}. Press q to quit.", signer.id))?;
    let mut watch = Watch {
        keyboard: Keyboard::open()?,
        inbox: Inbox::new(&args.logs, &home),
        ui,
        signer,
        seen: HashSet::new(),
        shows_old: false,
        counted: 0,
    };
    while watch.step()? == Flow::Continue {}
    Ok(())
}

#[derive(PartialEq)]
enum Flow {
    Continue,
    Quit,
}

struct Watch<'a> {
    ui: &'a mut Ui,
    keyboard: Keyboard,
    inbox: Inbox<'a>,
    signer: Signer,
    /// Each request is put to the person once, and again if its agent comes back to wait for it.
    seen: HashSet<Turn>,
    /// Whether the person has asked for the requests that are only counted.
    shows_old: bool,
    /// How many stale requests the person was last told of.
    counted: usize,
}

/// A request, and whether an agent waits for it.
type Turn = (RequestId, bool);

fn turn(pending: &Pending) -> Turn {
    (pending.id().clone(), pending.time_left(Time::now()).is_some())
}

impl Watch<'_> {
    /// An agent that is waiting comes before one that has gone on without its call.
    fn next(&self) -> Option<Pending> {
        let now = Time::now();
        let is_due = |pending: &&Pending| {
            let is_fresh = now.since(pending.deadline.unwrap_or(pending.made)) < FRESH_FOR;
            !self.seen.contains(&turn(pending)) && (self.shows_old || is_fresh || !pending.is_stale(now))
        };
        self.inbox.pending().into_iter().filter(is_due).min_by_key(|it| it.time_left(now).is_none()).cloned()
    }

    /// How many other requests an agent waits for, and how many are stale.
    fn others(&self, own: Option<&RequestId>) -> (usize, usize) {
        let (all, now) = (self.inbox.pending().into_iter().filter(|it| Some(it.id()) != own), Time::now());
        let stale = all.clone().filter(|pending| pending.is_stale(now)).count();
        (all.count() - stale, stale)
    }

    fn idle(&mut self) -> Result<Flow, CommandError> {
        let (_, stale) = self.others(None);
        if stale > 0 && stale != self.counted {
            let requests = text::count(stale, "stale request");
            self.ui.line(format_args!("{requests}, which no agent waits for: [o]pen each, [c]lear all"))?;
        }
        (self.counted, self.shows_old) = (stale, false);
        self.ui.flush()?;
        match self.keyboard.key(TICK)? {
            Some(b'q' | CTRL_C | CTRL_D) => return Ok(Flow::Quit),
            Some(b'c') if stale > 0 => self.clear()?,
            Some(b'o') => {
                self.seen.retain(|(_, is_awaited)| *is_awaited);
                (self.counted, self.shows_old) = (0, true);
            }
            _ => {}
        }
        Ok(Flow::Continue)
    }

    fn clear(&mut self) -> Result<(), CommandError> {
        let cleared = clear_stale(self.inbox.pending())?;
        self.inbox.forget();
        self.replace_line("")?;
        Ok(self.ui.line(format_args!("Cleared {}.", text::count(cleared.len(), "stale request")))?)
    }

    fn step(&mut self) -> Result<Flow, CommandError> {
        self.ui.flush()?;
        self.inbox.look()?;
        let Some(pending) = self.next() else { return self.idle() };
        self.seen.extend([turn(&pending), (pending.id().clone(), false)]);
        if self.keyboard.settle()? {
            return Ok(Flow::Quit);
        }
        match RequestView::of(&pending) {
            Ok(request) => {
                self.ui.line("\x07")?;
                request.render(self.ui)?;
                let (live, stale) = self.others(Some(pending.id()));
                let live = (live > 0).then(|| format!("{live} waiting"));
                let stale = (stale > 0).then(|| format!("{stale} stale, which [c] clears"));
                let others = live.into_iter().chain(stale).collect::<Vec<_>>().join("; ");
                self.ui.fields((!others.is_empty()).then_some(("others", others)))?;
                self.ask(&pending)
            }
            Err(error) => {
                self.ui.warn(format_args!("request {} cannot be shown: {error}", pending.id()));
                Ok(Flow::Continue)
            }
        }
    }

    fn ask(&mut self, pending: &Pending) -> Result<Flow, CommandError> {
        self.ui.flush()?;
        self.keyboard.discard()?;
        let mut shown = String::new();
        let ruling = loop {
            let prompt = self.prompt(pending);
            if prompt != shown {
                self.replace_line(&prompt)?;
                shown = prompt;
            }
            match self.keyboard.key(TICK)? {
                Some(b'g') => break Resolved::Grant,
                Some(b'a') if !pending.request.classes().is_empty() => {
                    break Resolved::Always(Standing::CLASS_LIFETIME);
                }
                Some(b'a') => {
                    shown.clear();
                    self.leave("This call has no class, so nothing was signed.", Flow::Continue)?;
                }
                Some(b'c') => {
                    shown.clear();
                    self.clear()?;
                }
                Some(b'f') => {
                    break Resolved::Standing { lifetime: A_WHILE, whole_project: false, vouched: false };
                }
                Some(b'd') => {
                    self.replace_line("")?;
                    let reason = self.keyboard.line("Why? The agent reads this (Enter for no reason): ")?;
                    return self.rule(
                        pending,
                        Resolved::Deny,
                        Some(reason).filter(|reason| !reason.is_empty()),
                    );
                }
                Some(b'w') => {
                    self.replace_line("")?;
                    shown.clear();
                    match why::read(
                        self.ui,
                        self.inbox.logs,
                        self.inbox.home,
                        &pending.place,
                        &pending.request.action,
                    ) {
                        Ok(story) => why::render(self.ui, &story)?,
                        Err(error) => self.ui.warn(error),
                    }
                }
                Some(b's') => {
                    return self.leave("Skipped. `lodestar approve list` still has it.", Flow::Continue);
                }
                Some(b'q' | CTRL_C | CTRL_D) => return self.leave("Left undecided.", Flow::Quit),
                _ if !self.inbox.has(pending.id())? => {
                    return self.leave("It was settled elsewhere, or withdrawn.", Flow::Continue);
                }
                _ if self.gives_way(pending) => {
                    self.seen.remove(&(pending.id().clone(), false));
                    return self.leave("Set aside, since an agent waits for another.", Flow::Continue);
                }
                _ => {}
            }
        };
        self.rule(pending, ruling, None)
    }

    /// Whether no agent waits for this request, and one waits for another.
    fn gives_way(&mut self, pending: &Pending) -> bool {
        let now = self.inbox.pending().into_iter().find(|now| now.id() == pending.id()).map(turn);
        if let Some(awaited @ (_, true)) = now {
            self.seen.insert(awaited);
            return false;
        }
        self.next().is_some_and(|next| turn(&next).1)
    }

    /// A failure to sign leaves the request open, and the watch running.
    fn rule(
        &mut self,
        pending: &Pending,
        ruling: Resolved,
        reason: Option<String>,
    ) -> Result<Flow, CommandError> {
        self.replace_line("")?;
        match sign(pending, self.inbox.home, &self.signer, ruling, reason) {
            Ok(answered) => answered.render(self.ui)?,
            Err(error) => self.ui.warn(error),
        }
        self.inbox.forget();
        Ok(Flow::Continue)
    }

    /// It fits a line of 80 columns, since it is written over.
    fn prompt(&self, pending: &Pending) -> String {
        let always = if pending.request.classes().is_empty() { "" } else { " [a]lways" };
        let keys = format!("[g]rant{always} [f]or 30 min [d]eny [w]hy [s]kip [q]uit");
        let left = pending
            .time_left(Time::now())
            .map_or_else(|| "for its retry".to_owned(), |left| format!("{} left", text::duration(left)));
        format!(
            "{} {}",
            self.ui.paint(keys, Style::new().bold()),
            self.ui.paint(format_args!("({left}) "), Style::new().dimmed())
        )
    }

    fn leave(&mut self, remark: &str, flow: Flow) -> Result<Flow, CommandError> {
        self.replace_line("")?;
        self.ui.line(remark)?;
        Ok(flow)
    }

    fn replace_line(&mut self, line: &str) -> Result<(), CommandError> {
        write!(self.ui.out(), "\r\x1b[K{line}")?;
        Ok(self.ui.flush()?)
    }
}
