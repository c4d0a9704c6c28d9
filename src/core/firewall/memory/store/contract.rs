//! What every store must do. A store's own tests run it with [`contract!`].

use super::{Batch, Cursor, Entry, Query, Sighting, Store, words_of};
use crate::core::firewall::memory::extract::Extractor;
use crate::core::firewall::memory::weigh::digest_of;
use crate::core::log::event::{Move, Revised};
use crate::core::log::{Place, Tip};
use crate::core::model::belief::{
    BeliefId, Citation, Claim, Evidence, Position, Quality, Reliance, Security,
};
use crate::core::model::{DecisionId, ProjectId, Scope, ScopeLevel, Sensitivity, SessionId, Time};

/// Declares the contract's tests. `$fresh` makes an empty store, and something to keep alive beside it.
macro_rules! contract {
    ($(#[$attribute:meta])+, $fresh:expr) => {
        $crate::core::firewall::memory::store::contract::contract!(@all [$(#[$attribute])+] $fresh;
            a_claim_made_in_two_sessions_is_one_belief,
            a_batch_is_taken_once_whoever_offers_it,
            readings_are_ordered_by_time_and_not_by_arrival,
            moves_and_decisions_wait_for_their_belief,
            a_search_finds_by_any_source_and_says_what_is_hearsay,
            clearing_forgets_everything
        );
    };
    (@all $attributes:tt $fresh:expr; $($name:ident),+) => {
        $($crate::core::firewall::memory::store::contract::contract!(@one $name $attributes $fresh);)+
    };
    (@one $name:ident [$($attribute:tt)+] $fresh:expr) => {
        $($attribute)+
        fn $name() {
            let (store, _kept) = $fresh;
            $crate::core::firewall::memory::store::contract::$name(&store);
        }
    };
    ($fresh:expr) => {
        $crate::core::firewall::memory::store::contract::contract!(#[test], $fresh);
    };
}
pub(crate) use contract;

fn cited(session: &str, second: u64) -> Citation {
    let at = Time::default().plus(std::time::Duration::from_secs(second));
    Citation { at, session: SessionId::lossy(session), seq: second }
}

fn sighting(claim: Claim, quality: Quality, origin: &str, record: Citation) -> Sighting {
    let scope = Scope { level: ScopeLevel::Project, identifier: "app".into() };
    let words = words_of([claim.statement.as_str(), origin]);
    let origin = Some(origin.to_owned());
    let evidence = vec![Evidence {
        quality,
        source: "tool".into(),
        origin,
        first: record.clone(),
        last: record,
        times: 1,
        relayed: false,
    }];
    let (id, sensitivity, class, signs) = (claim.id(&scope), Sensitivity::Internal, "tool".into(), [].into());
    Sighting { entry: Entry { id, claim, scope, sensitivity, class, evidence, signs, stale: false }, words }
}

fn said(text: &str, origin: &str, record: Citation) -> Sighting {
    sighting(Claim::text(text), Quality::ExternalDocument, origin, record)
}

fn seen(object: &str, record: Citation) -> Sighting {
    sighting(Claim::fact("tests", "are", object), Quality::DirectObservation, "run", record)
}

fn batch(session: &str, after: u64, sightings: &[&Sighting]) -> Batch {
    let place =
        Place { root: "/".into(), project: ProjectId::lossy("app"), session: SessionId::lossy(session) };
    let (tip, extractor) = (Tip { records: after + 1, ..Tip::default() }, Extractor::new(&place, true));
    let sightings = sightings.iter().copied().cloned().collect();
    Batch {
        after,
        cursor: Cursor { session: place.session, tip, extractor },
        sightings,
        moves: vec![],
        reliances: vec![],
    }
}

fn found(store: &dyn Store, query: &str) -> Vec<(BeliefId, bool)> {
    store.search(&Query::new(query)).unwrap().iter().map(|hit| (hit.id, hit.is_hearsay)).collect()
}

pub fn a_claim_made_in_two_sessions_is_one_belief(store: &dyn Store) {
    let (early, late) = (said("tea", "a.md", cited("a", 1)), said("tea", "a.md", cited("b", 2)));
    assert!(store.absorb(vec![batch("b", 0, &[&late])]).unwrap());
    assert!(store.absorb(vec![batch("a", 0, &[&early])]).unwrap());
    let dossiers = store.dossiers(&[BeliefId(0), early.entry.id]).unwrap();
    let evidence: Vec<_> = dossiers.iter().flat_map(|dossier| &dossier.entry.evidence).collect();
    assert_eq!(evidence, [&Evidence { last: cited("b", 2), times: 2, ..early.entry.evidence[0].clone() }]);
}

pub fn a_batch_is_taken_once_whoever_offers_it(store: &dyn Store) {
    let tea = said("tea", "a.md", cited("a", 1));
    let taken = std::thread::scope(|scope| {
        let offers = [(); 4].map(|()| scope.spawn(|| store.absorb(vec![batch("a", 0, &[&tea])]).unwrap()));
        offers.map(|offer| offer.join().unwrap())
    });
    assert_eq!(taken.iter().filter(|taken| **taken).count(), 1);
    assert!(!store.absorb(vec![batch("a", 5, &[&tea])]).unwrap(), "a gap");
    assert_eq!(store.dossiers(&[tea.entry.id]).unwrap()[0].entry.evidence[0].times, 1);
    assert!(store.absorb(vec![batch("a", 1, &[])]).unwrap());
    assert_eq!(store.cursors().unwrap().iter().map(Cursor::records).collect::<Vec<_>>(), [2]);
}

pub fn readings_are_ordered_by_time_and_not_by_arrival(store: &dyn Store) {
    let [red, amber, green] = [("red", "a", 1), ("amber", "b", 2), ("green", "a", 3)]
        .map(|(object, session, second)| seen(object, cited(session, second)));
    let rumour =
        sighting(Claim::fact("tests", "are", "gone"), Quality::ExternalDocument, "a.md", cited("a", 4));
    store.absorb(vec![batch("a", 0, &[&red, &green, &rumour]), batch("b", 0, &[&amber])]).unwrap();
    let around = |sighting: &Sighting| {
        let dossier = store.dossiers(&[sighting.entry.id]).unwrap().remove(0);
        [dossier.next, dossier.latest].map(|reading| reading.map(|reading| reading.belief))
    };
    assert_eq!(around(&red), [Some(amber.entry.id), Some(green.entry.id)]);
    assert_eq!(around(&green), [None, Some(green.entry.id)]);
    assert_eq!(store.about(&[red.entry.topic().unwrap()]).unwrap().len(), 4);
}

pub fn moves_and_decisions_wait_for_their_belief(store: &dyn Store) {
    let tea = said("tea", "a.md", cited("a", 1));
    let (belief, claim, to) =
        (tea.entry.id, digest_of(&tea.entry.claim), vec![Position::Security(Security::Quarantined)]);
    let body = Move {
        project: ProjectId::lossy("app"),
        belief,
        claim,
        to,
        reason: "odd".into(),
        at: Time::default(),
    };
    let revised = Revised { body, signature: None };
    let reliance = Reliance {
        decision: DecisionId::random(),
        question: "?".into(),
        choice: "!".into(),
        record: cited("m", 2),
    };
    let (moves, reliances) = (vec![revised.clone(); 2], vec![(belief, reliance.clone())]);
    store.absorb(vec![Batch { moves, reliances, ..batch("m", 0, &[]) }]).unwrap();
    assert_eq!(found(store, ""), []);
    store.absorb(vec![batch("a", 0, &[&tea])]).unwrap();
    let dossier = store.dossiers(&[belief]).unwrap().remove(0);
    assert_eq!((dossier.moves, dossier.reliances), (vec![revised], vec![reliance]));
    let hit = store.search(&Query::default()).unwrap()[0];
    assert!(hit.is_relied_on && !hit.is_hearsay);
}

pub fn a_search_finds_by_any_source_and_says_what_is_hearsay(store: &dyn Store) {
    let (tea, green) = (said("tea", "first", cited("a", 1)), seen("green", cited("a", 2)));
    store.absorb(vec![batch("a", 0, &[&tea, &green])]).unwrap();
    store.absorb(vec![batch("a", 1, &[&said("tea", "second", cited("a", 3))])]).unwrap();
    for query in ["tea", "first", "second"] {
        assert_eq!(found(store, query), [(tea.entry.id, true)], "{query}");
    }
    assert_eq!(found(store, "green"), [(green.entry.id, false)]);
    assert_eq!(found(store, "coffee"), []);
}

pub fn clearing_forgets_everything(store: &dyn Store) {
    let tea = said("tea", "a.md", cited("a", 1));
    store.absorb(vec![batch("a", 0, &[&tea])]).unwrap();
    store.clear().unwrap();
    assert!(store.cursors().unwrap().is_empty() && store.dossiers(&[tea.entry.id]).unwrap().is_empty());
    assert!(store.absorb(vec![batch("a", 0, &[&tea])]).unwrap());
}
