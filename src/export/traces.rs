//! A log as batches of spans, in constant memory.

use std::collections::VecDeque;
use std::num::NonZeroUsize;

use prost::Message as _;

use super::attributes::Attributes;
use super::otlp::{ExportRequest, Resource, ResourceSpans, Scope, ScopeSpans, Span};
use super::spans::Spans;
use super::stories::{Stories, Story};
use super::variables::Variable;
use super::{BATCH_BYTES, Variables};
use crate::core::home::Home;
use crate::core::log::{Event, LogError, Place, Reader, Tip};
use crate::core::model::Sensitivity;

const DEFAULT_BATCH_SPANS: usize = 512;
const DEFAULT_LENGTH_LIMIT: usize = 8192;

/// What the spans of an export say, wherever they go.
#[derive(Clone)]
pub struct Options {
    pub(super) ceiling: Sensitivity,
    pub(super) length_limit: usize,
    batch_spans: usize,
    resource: Resource,
}

impl Options {
    pub fn new(ceiling: Sensitivity, variables: &Variables) -> Self {
        let listed = variables.or_unset(variables.get("OTEL_RESOURCE_ATTRIBUTES"), Variable::pairs);
        let named = variables.get("OTEL_SERVICE_NAME").map(|name| name.value);
        let service = |name: &str| ("service.name".to_owned(), name.to_owned());
        let pairs =
            [service("lodestar")].into_iter().chain(listed.into_iter().flatten()).chain(named.map(service));
        let mut resource = Attributes::new(None);
        for (key, value) in pairs.collect::<std::collections::BTreeMap<_, _>>() {
            resource.word(&key, value);
        }
        let number = |name| variables.or_unset(variables.get(name), Variable::number);
        let limit = number("OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT")
            .or_else(|| number("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"));
        let batch = variables.or_unset(variables.get("OTEL_BSP_MAX_EXPORT_BATCH_SIZE"), Variable::number);
        Self {
            ceiling,
            length_limit: limit.unwrap_or(DEFAULT_LENGTH_LIMIT),
            batch_spans: batch.map_or(DEFAULT_BATCH_SPANS, NonZeroUsize::get),
            resource: Resource { attributes: resource.list },
        }
    }
}

/// Reads one log, which may still be growing. A span is made by the record that ends it.
pub struct Traces {
    reader: Reader,
    stories: Stories,
    spans: Spans,
    options: Options,
    /// What was left unfinished at the end of the log, once that has been asked for.
    rest: Option<VecDeque<Story>>,
    /// Spans that have not been delivered, each with the record that ended it.
    batch: Vec<(u64, Span)>,
}

impl Traces {
    pub fn open(place: &Place, options: &Options) -> Result<Self, LogError> {
        Ok(Self {
            reader: Reader::open(place)?,
            stories: Stories::default(),
            spans: Spans::new(place, options),
            options: options.clone(),
            rest: None,
            batch: Vec::new(),
        })
    }

    /// The next batch of a whole export, which ends with the calls and the run that are still open.
    pub fn next_batch(&mut self, home: &Home) -> Result<Option<ExportRequest>, LogError> {
        self.batch.clear();
        if self.rest.is_none() && !self.fill(0)? {
            self.rest = Some(self.stories.rest(&self.spans.place, home).into());
        }
        let mut bytes = self.bytes();
        while !self.is_full(bytes)
            && let Some(story) = self.rest.as_mut().and_then(VecDeque::pop_front)
        {
            bytes += self.add(u64::MAX, &story)?;
        }
        Ok(self.request())
    }

    /// Reads until the batch is full, and says whether it is. It leaves out the spans that the first
    /// `delivered` records ended.
    pub(super) fn fill(&mut self, delivered: u64) -> Result<bool, LogError> {
        self.batch.retain(|(ended_by, _)| *ended_by >= delivered);
        let mut bytes = self.bytes();
        while !self.is_full(bytes) {
            let Some(record) = self.reader.read()? else { return Ok(false) };
            if let Event::Started(started) = &record.event {
                (self.spans.genesis, self.spans.context) =
                    (self.reader.tip().hash, started.trace.as_deref().cloned());
            }
            let seq = record.seq;
            for story in self.stories.apply(record).iter().filter(|_| seq >= delivered) {
                bytes += self.add(seq, story)?;
            }
        }
        Ok(true)
    }

    /// The batch, unless it is empty.
    pub(super) fn request(&self) -> Option<ExportRequest> {
        let scope = Scope { name: "lodestar".to_owned(), version: env!("CARGO_PKG_VERSION").to_owned() };
        let scope_spans =
            vec![ScopeSpans { scope, spans: self.batch.iter().map(|(_, span)| span.clone()).collect() }];
        let resource_spans = vec![ResourceSpans { resource: self.options.resource.clone(), scope_spans }];
        (!self.batch.is_empty()).then_some(ExportRequest { resource_spans })
    }

    /// How far the log has been read.
    pub fn tip(&self) -> Tip {
        self.reader.tip()
    }

    fn add(&mut self, ended_by: u64, story: &Story) -> Result<usize, LogError> {
        let span = self.spans.of(story)?;
        let bytes = span.encoded_len();
        self.batch.push((ended_by, span));
        Ok(bytes)
    }

    fn bytes(&self) -> usize {
        self.batch.iter().map(|(_, span)| span.encoded_len()).sum()
    }

    fn is_full(&self, bytes: usize) -> bool {
        self.batch.len() >= self.options.batch_spans || bytes >= BATCH_BYTES
    }
}
