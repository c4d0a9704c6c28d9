use std::fs;
use std::io::Write as _;

use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use super::event::Observed;
use super::*;
use crate::core::home::Home;
use crate::core::model::{ActorId, ProjectId, SessionId, Time};
use crate::core::testing::seeded;
use crate::core::util::json::Json;

#[derive(Default, Serialize, Deserialize)]
struct Notes(u64);

impl Fold for Notes {
    const SNAPSHOT: &'static str = "notes";

    fn apply(&mut self, record: &Record) {
        self.0 += u64::from(matches!(record.event, Event::Observed(_)));
    }
}

struct Rig {
    _folder: tempfile::TempDir,
    place: Place,
    home: Home,
}

impl Rig {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let place = Place {
            root: root.join("events"),
            project: ProjectId::lossy("app"),
            session: SessionId::lossy("s.1"),
        };
        Self { place, home: Home::new(&root.join("home"), &root), _folder: folder }
    }

    /// A sealed log of one small note and one whose content is stored beside it.
    fn sealed() -> Self {
        let rig = Self::new();
        let mut log = rig.open();
        note(&mut log, "small");
        note(&mut log, &"large ".repeat(100));
        log.seal().unwrap();
        rig
    }

    fn open(&self) -> Log<Notes> {
        Log::open(self.place.clone(), self.home.clone()).unwrap()
    }

    fn verify(&self) -> Integrity {
        verify(&self.place, &self.home).unwrap()
    }

    fn change(&self, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(self.place.records()).unwrap();
        change(&mut bytes);
        fs::write(self.place.records(), bytes).unwrap();
    }

    fn tear(&self) {
        let mut file = fs::File::options().append(true).open(self.place.records()).unwrap();
        file.write_all(br#"{"seq":9,"type":"act"#).unwrap();
    }
}

fn note(log: &mut Log<Notes>, text: &str) {
    let mut locked = log.lock().unwrap();
    let content = locked.store(Json::of(&text).unwrap().node()).unwrap();
    let event = Event::Observed(Observed {
        source: "t".into(),
        channel: "c".into(),
        content,
        scan: Default::default(),
    });
    locked.append(&ActorId::lossy("agent"), Time::now(), event).unwrap();
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn changing_any_byte_of_a_sealed_log_is_a_fault(at in any::<prop::sample::Index>(), flip in 1u8..) {
        let rig = Rig::sealed();
        rig.change(|bytes| *at.get_mut(bytes) ^= flip);
        prop_assert!(!rig.verify().is_intact());
    }

    #[test]
    fn cutting_a_sealed_log_anywhere_is_a_fault_even_after_more_is_written(at in any::<prop::sample::Index>()) {
        let rig = Rig::sealed();
        rig.change(|bytes| bytes.truncate(at.index(bytes.len())));
        prop_assert!(!rig.verify().is_intact());
        let mut log = rig.open();
        (0..5).for_each(|_| note(&mut log, "more"));
        log.seal().unwrap();
        prop_assert!(!rig.verify().is_intact());
    }

    #[test]
    fn whatever_is_stored_reads_back(texts in prop::collection::vec("(?s).{0,400}", 1..4)) {
        let rig = Rig::new();
        let mut log = rig.open();
        texts.iter().for_each(|text| note(&mut log, text));
        let (mut content, mut read) = (ContentReader::new(&rig.place), Vec::new());
        let found = Verifier::new(&rig.place).advance(&rig.home, |record| {
            read.extend(record.event.content().map(|c| content.json(c).unwrap().node().text().unwrap().into_owned()));
            std::ops::ControlFlow::Continue(())
        });
        prop_assert!(found.unwrap().unwrap().is_intact());
        prop_assert_eq!(read, texts);
    }
}

#[test]
fn a_sealed_log_has_nothing_to_remark() {
    let found = Rig::sealed().verify();
    assert_eq!((found.records, found.faults, found.notices), (4, vec![], vec![]));
}

#[test]
fn a_deleted_line_is_named() {
    let rig = Rig::sealed();
    rig.change(|bytes| {
        let mut lines: Vec<_> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
        lines.remove(1);
        *bytes = lines.concat();
    });
    assert!(rig.verify().faults[0].starts_with("line 2: record 1 should be here"));
}

#[test]
fn changed_or_missing_content_is_a_fault() {
    let rig = Rig::sealed();
    let text = fs::read_to_string(rig.place.content()).unwrap();
    fs::write(rig.place.content(), text.replacen("large", "LARGE", 1)).unwrap();
    assert!(!rig.verify().is_intact());
    fs::remove_file(rig.place.content()).unwrap();
    assert!(!rig.verify().is_intact());
}

#[test]
fn a_log_that_was_deleted_or_written_afresh_is_a_fault() {
    let rig = Rig::sealed();
    fs::remove_file(rig.place.records()).unwrap();
    let logs = Logs { roots: vec![rig.place.root.clone()], project: None };
    assert_eq!(logs.missing(&rig.home).unwrap(), std::slice::from_ref(&rig.place));
    assert!(rig.verify().faults[0].contains("deleted"));
    rig.open().seal().unwrap();
    assert!(rig.verify().faults[0].contains("replaced"));
}

#[test]
fn a_crash_is_a_notice_and_the_next_writer_keeps_the_fragment() {
    let rig = Rig::sealed();
    note(&mut rig.open(), "unsealed");
    rig.tear();
    let found = rig.verify();
    assert!(found.is_intact() && found.notices.len() == 2, "{found:?}");

    let mut log = rig.open();
    note(&mut log, "after");
    log.seal().unwrap();
    assert!(rig.verify().is_intact());
    assert!(fs::read_to_string(rig.place.records()).unwrap().contains(r#"{\"seq\":9,\"type\":\"act"#));
}

#[test]
fn eight_writers_make_one_chain_and_see_each_other() {
    let rig = Rig::new();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let mut log = rig.open();
                (0..40).for_each(|n| note(&mut log, &"x".repeat(n * 20)));
                log.seal().unwrap();
            });
        }
    });
    let found = rig.verify();
    assert_eq!((found.faults, found.notices), (vec![], vec![]));
    assert_eq!(rig.open().state().0, 320);
}

#[test]
fn a_damaged_or_deleted_snapshot_is_rebuilt() {
    let rig = Rig::sealed();
    let snapshot = rig.place.beside(Notes::SNAPSHOT);
    let text = fs::read_to_string(&snapshot).unwrap();
    assert!(text.contains(r#""state":2"#));
    fs::write(&snapshot, text.replace(r#""state":2"#, r#""state":7"#)).unwrap();
    assert_eq!(fold::<Notes>(&rig.place).unwrap().0, 2);
    fs::remove_file(&snapshot).unwrap();
    assert_eq!(rig.open().state().0, 2);
}

#[test]
fn nothing_is_appended_to_a_log_that_was_deleted_while_open() {
    let rig = Rig::sealed();
    let mut log = rig.open();
    assert!(log.lock().is_ok());
    fs::remove_dir_all(&rig.place.root).unwrap();
    assert!(matches!(log.lock(), Err(LogError::Lost(_))));
}
