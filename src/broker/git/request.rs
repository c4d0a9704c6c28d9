//! The head of a push, which says what it changes, and the server's report on it.
//!
//! The threat: a head that this reads one way and a server another. So only what git itself writes is
//! taken, and what goes on to the server is written afresh from what was read.

use std::collections::HashSet;
use std::io::Read;

use super::Fault;
use super::id::Id;
use super::packet::{self, FLUSH, framed, in_band};

const MAX_UPDATES: usize = 4096;
const MAX_SHALLOW: usize = 16_384;
const MAX_OPTIONS: usize = 64;
const MAX_LINE: usize = 2048;

/// Those that leave the meaning of a head as it is read here.
const CAPABILITIES: &str = "report-status report-status-v2 delete-refs side-band side-band-64k quiet atomic \
    ofs-delta push-options object-format agent session-id";

#[derive(Debug, Default, PartialEq)]
pub struct Request {
    /// The commits at which a shallow clone's history stops.
    shallow: Vec<Id>,
    pub updates: Vec<Update>,
    capabilities: Vec<String>,
    pub options: Vec<String>,
}

/// An id of zeros stands for a ref that is not there.
#[derive(Debug, PartialEq)]
pub struct Update {
    pub old: Id,
    pub new: Id,
    pub name: String,
}

impl Request {
    /// Leaves `from` at the start of the pack. Git's probe, and a push with nothing to do, have no updates.
    pub fn read(from: &mut impl Read) -> Result<Self, Fault> {
        let mut request = Self::default();
        while let Some(line) = line(from)? {
            request.add(&line)?;
        }
        request.check()?;
        while let Some(option) = if request.has("push-options") { line(from)? } else { None } {
            if option.contains(char::is_control) {
                return Err(Fault::Malformed("a push option"));
            }
            push_within(&mut request.options, option, MAX_OPTIONS, "push options")?;
        }
        Ok(request)
    }

    fn add(&mut self, mut line: &str) -> Result<(), Fault> {
        let id = |text: &str| Id::of_hex(text.as_bytes()).ok_or(Fault::Malformed("an object's id"));
        if self.updates.is_empty() {
            if let Some(commit) = line.strip_prefix("shallow ") {
                return push_within(&mut self.shallow, id(commit)?, MAX_SHALLOW, "shallow commits");
            }
            let (first, wanted) = line.split_once('\0').unwrap_or((line, ""));
            if first == "push-cert" {
                return Err(Fault::Unsupported("a push certificate; push without `--signed`".into()));
            }
            self.capabilities = wanted.split(' ').filter(|it| !it.is_empty()).map(str::to_owned).collect();
            line = first;
        }
        let [old, new, name] = line.split(' ').collect::<Vec<_>>()[..] else {
            return Err(Fault::Malformed("a ref update"));
        };
        if !is_ref_name(name) {
            return Err(Fault::Malformed("a ref's name"));
        }
        let update = Update { old: id(old)?, new: id(new)?, name: name.to_owned() };
        push_within(&mut self.updates, update, MAX_UPDATES, "refs")
    }

    fn check(&self) -> Result<(), Fault> {
        if let Some(other) = self.capabilities.iter().find(|it| !is_known(it.as_bytes())) {
            return Err(Fault::Unsupported(format!("the capability `{}`", other.escape_debug())));
        }
        let mut formats = self.capabilities.iter().filter_map(|it| it.strip_prefix("object-format="));
        let format = formats.next().unwrap_or("sha1");
        let mut ids = self.updates.iter().flat_map(|update| [update.old, update.new]);
        let mut names = HashSet::new();
        if formats.next().is_some() || ids.any(|id| id.format() != format) {
            Err(Fault::Malformed("the format of its ids"))
        } else if !self.updates.iter().all(|update| names.insert(&update.name)) {
            Err(Fault::Malformed("its list of refs, which names one twice,"))
        } else {
            Ok(())
        }
    }

    fn has(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|own| own == capability)
    }

    pub fn encoded(&self) -> Vec<u8> {
        let mut lines: Vec<_> =
            self.shallow.iter().map(|commit| framed(format!("shallow {commit}"))).collect();
        let mut wanted = Some(format!("\0 {}", self.capabilities.join(" ")));
        for Update { old, new, name } in &self.updates {
            lines.push(framed(format!("{old} {new} {name}{}", wanted.take().unwrap_or_default())));
        }
        lines.push(FLUSH.into());
        if self.has("push-options") {
            lines.extend(self.options.iter().map(framed).chain([FLUSH.into()]));
        }
        lines.concat()
    }

    /// A report that rejects every ref, which git shows as it would the server's.
    pub fn rejection(&self, reason: &str, message: &str) -> Vec<u8> {
        if !self.has("report-status") && !self.has("report-status-v2") {
            return error(message);
        }
        let rejected = self.updates.iter().map(|update| framed(format!("ng {} {reason}\n", update.name)));
        let report: Vec<_> =
            [framed("unpack ok\n")].into_iter().chain(rejected).chain([FLUSH.into()]).collect();
        if !self.has_bands() {
            return report.concat();
        }
        [in_band(2, format!("{message}\n").as_bytes()), in_band(1, &report.concat()), FLUSH.into()].concat()
    }

    /// Whether the server's answer says that it took every ref. `None` if it holds no whole report.
    pub fn was_taken(&self, mut answer: &[u8]) -> Option<bool> {
        let mut unbanded = Vec::new();
        while let Some(packet) = self.has_bands().then(|| packet::read(&mut answer).ok().flatten()).flatten()
        {
            unbanded.extend(packet.strip_prefix(&[1]).unwrap_or_default());
        }
        let (mut report, mut taken) = (if self.has_bands() { &unbanded[..] } else { answer }, 0);
        while let Some(line) = packet::read(&mut report).ok()? {
            taken += usize::from(line.starts_with(b"ok "));
        }
        Some(taken >= self.updates.len())
    }

    fn has_bands(&self) -> bool {
        self.has("side-band-64k") || self.has("side-band")
    }
}

/// Whether `body` is nothing but the packets in which git asks for objects.
pub fn is_fetch(mut body: &[u8]) -> bool {
    let is_text = |line: &[u8]| !line.trim_ascii_end().iter().any(u8::is_ascii_control);
    while !body.is_empty() {
        // Version 2 of the protocol has this between a command and its arguments.
        body = body.strip_prefix(b"0001").unwrap_or(body);
        if !packet::read(&mut body).is_ok_and(|line| line.as_deref().is_none_or(is_text)) {
            return false;
        }
    }
    true
}

/// What git shows, and gives up on, wherever it expects a packet.
pub fn error(message: &str) -> Vec<u8> {
    framed(format!("ERR {message}"))
}

/// A line of a server's list of refs, as the sandbox is shown it. Only capabilities that are understood
/// here are offered. `no-thin` makes git send whole files, so that a pack can be read by itself.
pub fn offered(line: Vec<u8>) -> Vec<u8> {
    let Some((first, listed)) = memchr::memchr(0, &line).map(|at| line.split_at(at + 1)) else { return line };
    let known = listed.trim_ascii().split(|byte| *byte == b' ').filter(|it| is_known(it));
    [first, &known.chain([&b"no-thin\n"[..]]).collect::<Vec<_>>().join(&b' ')].concat()
}

fn is_known(capability: &[u8]) -> bool {
    let name = capability.split(|byte| *byte == b'=').next().unwrap_or_default();
    capability.iter().all(u8::is_ascii_graphic)
        && CAPABILITIES.split(' ').any(|known| known.as_bytes() == name)
}

fn line(from: &mut impl Read) -> Result<Option<String>, Fault> {
    let Some(mut data) = packet::read(from)? else { return Ok(None) };
    data.pop_if(|last| *last == b'\n');
    if data.len() > MAX_LINE {
        return Err(Fault::Limit(format!("{MAX_LINE} bytes in a line")));
    }
    String::from_utf8(data).map(Some).map_err(|_| Fault::Malformed("a line that is not UTF-8"))
}

fn push_within<T>(list: &mut Vec<T>, item: T, limit: usize, what: &str) -> Result<(), Fault> {
    list.push(item);
    if list.len() > limit { Err(Fault::Limit(format!("{limit} {what}"))) } else { Ok(()) }
}

/// The rules of `git check-ref-format`.
fn is_ref_name(name: &str) -> bool {
    let is_part = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    name.strip_prefix("refs/").is_some_and(|rest| rest.split('/').all(is_part))
        && !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        && !["..", "@{"].iter().any(|pair| name.contains(pair))
        && !name.ends_with('.')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    fn head(lines: &[&str]) -> Vec<u8> {
        let line = |line: &&str| match *line {
            "" => FLUSH.to_vec(),
            _ => framed(line.replace("OLD", &"a".repeat(40)).replace("NEW", &"b".repeat(40))),
        };
        lines.iter().flat_map(line).collect()
    }

    fn usual() -> Vec<u8> {
        let first = "OLD NEW refs/heads/a\0 report-status side-band-64k push-options agent=git/2";
        head(&["shallow OLD", first, "OLD NEW refs/tags/é\n", "", "ci.skip", ""])
    }

    #[test]
    fn a_head_is_read_up_to_its_pack() {
        let bytes = [usual(), b"PACK".into()].concat();
        let mut rest = &bytes[..];
        let request = Request::read(&mut rest).unwrap();
        assert_eq!((rest, &*request.updates[1].name), (&b"PACK"[..], "refs/tags/é"));
        assert_eq!(request.options, ["ci.skip"]);
        assert_eq!(Request::read(&mut &b"0000"[..]).unwrap(), Request::default());
    }

    #[test]
    fn what_a_server_could_read_otherwise_is_refused_by_name() {
        let cases: [(&[&str], &str); 10] = [
            (&["OLD NEW refs/heads/a", "OLD NEW refs/heads/b\0push-options", ""], "a ref's name"),
            (&["OLD NEW refs/heads/a\nOLD NEW refs/heads/b", ""], "a ref update"),
            (&["OLD NEW refs/heads/a", "NEW OLD refs/heads/a", ""], "twice"),
            (&["OLD NEW refs/heads/../tags/a", ""], "a ref's name"),
            (&["OLD NEW HEAD", ""], "a ref's name"),
            (&["OLD NEWb refs/heads/a", ""], "an object's id"),
            (&["OLD NEW refs/heads/a\0object-format=sha256", ""], "format"),
            (&["OLD NEW refs/heads/a\0agent=a\tpush-options", ""], "capability"),
            (&["push-cert\0report-status", ""], "certificate"),
            (&["OLD NEW refs/heads/a\0push-options", ""], "cut short"),
        ];
        for (lines, words) in cases {
            let said = Request::read(&mut &head(lines)[..]).unwrap_err().to_string();
            assert!(said.contains(words), "{lines:?}: {said}");
        }
        for length in ["0001", "0003", "fff1", "0x10", "+010"] {
            assert!(matches!(Request::read(&mut length.as_bytes()), Err(Fault::Malformed(_))), "{length}");
        }
    }

    #[test]
    fn a_report_is_a_success_only_if_it_takes_every_ref() {
        let request = Request::read(&mut &usual()[..]).unwrap();
        let report = in_band(1, &head(&["unpack ok", "ok refs/heads/a", "ok refs/tags/é", ""]));
        assert_eq!(request.was_taken(&[in_band(2, b"ok "), report].concat()), Some(true));
        assert_eq!(request.was_taken(&request.rejection("no", &"long ".repeat(999))), Some(false));
        assert_eq!(request.was_taken(b""), None);
    }

    #[test]
    fn only_gits_own_packets_pass_for_a_fetch() {
        assert!(is_fetch(b"0014command=ls-refs\n00010009peel\n0000"));
        assert!(!is_fetch(br#"{"body": "a comment"}"#) && !is_fetch(&usual()));
    }

    #[test]
    fn only_what_is_understood_is_offered() {
        let line = offered(b"1 refs/heads/a\0report-status push-cert=1 later agent=x\n".into());
        assert_eq!(line, b"1 refs/heads/a\0report-status agent=x no-thin\n");
    }

    proptest! {
        #![proptest_config(seeded(2048))]

        #[test]
        fn whatever_is_taken_goes_on_as_it_was_read(edits in prop::collection::vec((any::<usize>(), any::<u8>()), 0..3)) {
            let mut bytes = usual();
            for (at, byte) in edits {
                let at = at % bytes.len();
                bytes[at] = byte;
            }
            if let Ok(request) = Request::read(&mut &bytes[..]) {
                prop_assert_eq!(Request::read(&mut &request.encoded()[..]).unwrap(), request);
            }
        }
    }
}
