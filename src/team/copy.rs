//! One copy's files. It only ever grows, and only by records that follow from those that it has.

use std::fs::File;
use std::io::{Seek as _, SeekFrom, Write as _};
use std::os::unix::fs::FileExt as _;
use std::path::PathBuf;

use tokio_postgres::Row;

use super::TeamError;
use super::copies::Listed;
use super::database::Database;
use crate::core::log::{Content, Place, Tip};
use crate::core::model::Digest;
use crate::core::util::files::{self, At as _};
use crate::core::util::text::count;

/// Up to 4,096 records, and past the first no more than 16 MiB.
const PAGE: &str = "
    select line, content from (
        select seq, line, content, sum(octet_length(line) + coalesce(octet_length(content), 0))
            over (order by seq rows between unbounded preceding and 1 preceding) as before
        from lodestar.events where log = $1 and seq >= $2 and seq < least($3, $2 + 4096)
    ) page where coalesce(before, 0) < 16777216 order by seq";

pub struct Copy<'a> {
    place: &'a Place,
    pub records: File,
    content: File,
    pub tip: Tip,
}

impl<'a> Copy<'a> {
    /// Whatever a reader that died wrote past `tip` is dropped.
    pub fn open(place: &'a Place, tip: Tip) -> Result<Self, TeamError> {
        let open = |path: PathBuf| files::private().write(true).open(&path).at("open", &path);
        let (mut records, path) = (open(place.records())?, place.records());
        let length = records.metadata().at("read", &path)?.len();
        let tip = if length < tip.end { Tip::default() } else { tip };
        if length != tip.end {
            records.set_len(tip.end).at("write", &path)?;
        }
        records.seek(SeekFrom::End(0)).at("write", &path)?;
        Ok(Self { place, records, content: open(place.content())?, tip })
    }

    /// Checks the rows after `from`, adds those that are new, and returns the first fault.
    pub fn extend(
        &mut self,
        database: &Database,
        listed: &Listed,
        from: Tip,
    ) -> Result<Option<String>, TeamError> {
        if let Some(later) = listed.other_format {
            return Ok(Some(format!("its head in the database cannot be read, since {later}")));
        }
        let mut tip = if from.records > self.tip.records { self.tip } else { from };
        while (tip.records as i64) < listed.records {
            let rows = database.query(PAGE, &[&listed.id, &(tip.records as i64), &listed.records])?;
            let (mut lines, mut fault) = (Vec::new(), rows.is_empty().then(|| "it is missing".to_owned()));
            for row in &rows {
                fault = self.add(row, &mut tip, &mut lines)?;
                if fault.is_some() {
                    break;
                }
            }
            self.records.write_all(&lines).at("write", &self.place.records())?;
            if let Some(fault) = fault {
                return Ok(Some(format!("line {} in the database: {fault}", tip.records + 1)));
            }
        }
        Ok(match &listed.head {
            None => Some("its head in the database is not signed by its machine".to_owned()),
            Some(_) if (listed.records as u64) < self.tip.records => Some(format!(
                "the database had {}, and now has {}",
                count(self.tip.records, "record"),
                listed.records
            )),
            Some(head) if head.tip != tip => {
                Some("the database's records are not those that its machine signed".to_owned())
            }
            Some(_) => None,
        })
    }

    /// Moves `tip` past a row, unless it returns why that cannot come next.
    fn add(&mut self, row: &Row, tip: &mut Tip, lines: &mut Vec<u8>) -> Result<Option<String>, TeamError> {
        let (line, content): (&str, Option<&[u8]>) = (row.try_get(0)?, row.try_get(1)?);
        let mut next = *tip;
        let record = match next.follow(line.as_bytes()) {
            Ok(_) if line.contains('\n') => return Ok(Some("it is more than one line".to_owned())),
            Ok(record) => record,
            Err(damage) => return Ok(Some(damage.to_string())),
        };
        if next.records == self.tip.records && next != self.tip {
            return Ok(Some("it is not the line that was there before: the log was rewritten".to_owned()));
        }
        let is_new = next.records > self.tip.records;
        if let Some(Content::Stored { sha256, offset, length }) = record.event.content() {
            let is_whole = |bytes: &&[u8]| bytes.len() as u64 == *length && Digest::of(bytes) == *sha256;
            let Some(bytes) = content.filter(is_whole).filter(|_| *offset < 1 << 40) else {
                return Ok(Some("its content is missing or changed".to_owned()));
            };
            if is_new {
                self.content.write_all_at(bytes, *offset).at("write", &self.place.content())?;
            }
        }
        if is_new {
            lines.extend([line.as_bytes(), b"\n"].into_iter().flatten());
            self.tip = next;
        }
        *tip = next;
        Ok(None)
    }
}
