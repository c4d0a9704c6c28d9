//! Reading what a client sends its hook, within the limits.

use std::io::{BufReader, Read};

use super::Hook;
use super::replies::invalid;
use crate::core::model::Refusal;
use crate::core::util::json::{Fault, Json, MAX_BYTES, ParseError, abridge};

/// Stands before the shape of a payload that was too large to keep. No JSON starts so.
const TOO_LARGE: &[u8] = b"\0";

impl Hook {
    /// All of the input or, if it is past the limit, its shape.
    pub fn payload(mut input: impl Read) -> Result<Vec<u8>, Box<Refusal>> {
        let mut bytes = Vec::with_capacity(16 << 10);
        input.by_ref().take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(invalid)?;
        if bytes.len() > MAX_BYTES {
            let shape = abridge(BufReader::new(bytes.as_slice().chain(input))).map_err(invalid)?;
            return Ok([TOO_LARGE, &shape].concat());
        }
        Ok(bytes)
    }
}

/// The payload, or else its shape and why it cannot be read whole.
pub(super) fn read(bytes: &[u8]) -> Result<(Json, Option<String>), Box<Refusal>> {
    let fault = match bytes.starts_with(TOO_LARGE) || bytes.len() > MAX_BYTES {
        true => format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20),
        false => match Json::parse(encoding_rs::UTF_8.decode(bytes).0) {
            Ok(json) => return Ok((json, None)),
            // The key is a third party's text, and the agent is told this.
            Err(ParseError { fault: Fault::RepeatedKey(_), .. }) => "a key is repeated".to_owned(),
            Err(error) => error.to_string(),
        },
    };
    let shape = abridge(bytes).map_err(invalid)?;
    match Json::parse_tolerant(String::from_utf8_lossy(&shape)) {
        Ok((json, _)) => Ok((json, Some(fault))),
        Err(_) => Err(invalid(fault)),
    }
}
