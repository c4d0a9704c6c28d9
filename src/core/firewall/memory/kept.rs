//! Beliefs that outlive their logs. Before a session is pruned, all that a store would take from it
//! is packed into the project's `memory` log, from which any store can be built again.

use std::collections::BTreeMap;
use std::io::{self, Write as _};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::store::{Batch, Entry, Sighting, words_of};
use crate::core::approval::signing::PublicKey;
use crate::core::log::event::Kept;
use crate::core::log::{ContentReader, LogError, Place};
use crate::core::model::Sensitivity;
use crate::core::model::belief::{BeliefId, Reliance};
use crate::core::util::files::{At as _, Format};
use crate::core::util::json::Json;

/// What a stretch of a log said, less the words of its documents beyond those that beliefs quote.
#[derive(Serialize, Deserialize)]
pub struct Packet {
    format: Format<1>,
    entries: Vec<Entry>,
    reliances: Vec<(BeliefId, Reliance)>,
}

impl Packet {
    pub fn of(sightings: Vec<Sighting>, reliances: Vec<(BeliefId, Reliance)>) -> Option<Self> {
        let (mut merged, mut entries) = (BTreeMap::<BeliefId, Entry>::new(), Vec::new());
        for sighting in sightings {
            // Each reading of a topic counts by itself, since it may displace another belief.
            let is_reading = sighting.reading().is_some();
            match merged.get_mut(&sighting.entry.id) {
                _ if is_reading => entries.push(sighting.entry),
                Some(earlier) => earlier.merge(sighting.entry),
                None => drop(merged.insert(sighting.entry.id, sighting.entry)),
            }
        }
        entries.extend(merged.into_values());
        (!entries.is_empty() || !reliances.is_empty()).then_some(Self { format: Format, entries, reliances })
    }

    /// That of its most sensitive claim.
    pub fn sensitivity(&self) -> Option<Sensitivity> {
        self.entries.iter().map(|entry| entry.sensitivity).max()
    }

    /// A JSON string: gzip, in Base64. The same packet always gives the same one.
    pub fn pack(&self) -> io::Result<Json> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&serde_json::to_vec(self)?)?;
        Json::of(&BASE64_STANDARD.encode(encoder.finish()?)).map_err(io::Error::other)
    }

    /// Nothing is unpacked unless `own_key` sealed it for this project: an entry says its own id and
    /// quality, so a stranger's could put any words behind a supported belief.
    pub(super) fn open(
        kept: &Kept,
        log: &Place,
        own_key: Option<&PublicKey>,
        content: &mut ContentReader,
    ) -> Result<Option<Self>, LogError> {
        let is_sealed = own_key.is_some_and(|key| kept.seal.verify(key).is_ok())
            && (&kept.seal.body.project, kept.seal.body.content) == (&log.project, kept.content.digest());
        if !is_sealed {
            return Ok(None);
        }
        let unpack = |text: &[u8]| -> io::Result<Self> {
            let zipped =
                BASE64_STANDARD.decode(serde_json::from_slice::<&str>(text)?).map_err(io::Error::other)?;
            Ok(serde_json::from_str(&io::read_to_string(GzDecoder::new(zipped.as_slice()))?)?)
        };
        Ok(Some(unpack(content.bytes(&kept.content)?).at("read the beliefs kept in", &log.records())?))
    }

    pub(super) fn add_to(self, batch: &mut Batch) {
        batch.reliances.extend(self.reliances);
        batch.sightings.extend(self.entries.into_iter().map(|entry| {
            let origins = entry.evidence.iter().filter_map(|evidence| evidence.origin.as_deref());
            Sighting { words: words_of([entry.claim.statement.as_str()].into_iter().chain(origins)), entry }
        }));
    }
}
