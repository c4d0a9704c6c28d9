//! Git's framing: each packet starts with its length in four hex digits, and `0000` ends a list.

use std::io::{self, Read, Write};

use super::Fault;

pub const FLUSH: &[u8] = b"0000";
const MAX_DATA: usize = 65_516;
/// What the older of git's two side bands takes.
const MAX_BAND_DATA: usize = 995;

/// `None` at the end of a list.
pub fn read(from: &mut impl Read) -> Result<Option<Vec<u8>>, Fault> {
    let mut digits = [0; 4];
    fill(from, &mut digits)?;
    let length = hex::decode_to_array(digits).ok().filter(|_| digits.iter().all(u8::is_ascii_hexdigit));
    let mut data = match length.map(u16::from_be_bytes).map(usize::from) {
        Some(0) => return Ok(None),
        Some(length) if (4..=MAX_DATA + 4).contains(&length) => vec![0; length - 4],
        _ => return Err(Fault::Malformed("a packet's length")),
    };
    fill(from, &mut data).map(|()| Some(data))
}

fn fill(from: &mut impl Read, buffer: &mut [u8]) -> Result<(), Fault> {
    from.read_exact(buffer).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => Fault::CutShort,
        _ => Fault::Io(error),
    })
}

/// Whatever does not fit in one packet is left off.
pub fn framed(data: impl AsRef<[u8]>) -> Vec<u8> {
    let data = data.as_ref().chunks(MAX_DATA).next().unwrap_or_default();
    [format!("{:04x}", data.len() + 4).as_bytes(), data].concat()
}

/// `data` in as many packets of one side band as it needs.
pub fn in_band(band: u8, data: &[u8]) -> Vec<u8> {
    data.chunks(MAX_BAND_DATA).flat_map(|part| framed([&[band], part].concat())).collect()
}

/// Passes one list on, packet by packet, as `change` leaves each.
pub fn relay(from: &mut impl Read, to: &mut impl Write, change: fn(Vec<u8>) -> Vec<u8>) -> Result<(), Fault> {
    while let Some(packet) = read(from)? {
        to.write_all(&framed(change(packet)))?;
    }
    Ok(to.write_all(FLUSH).and_then(|()| to.flush())?)
}
