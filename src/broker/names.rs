//! DNS for a sandbox. Each name is given a made-up address that stands for it, and nothing is looked up until
//! a connection to that address has been allowed. So a query carries nothing out.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::core::model::hosts::{Host, HostClass};

/// The range 198.18.0.0/15 is set aside for tests, so no real host has one of these.
const FIRST: Ipv4Addr = Ipv4Addr::new(198, 18, 1, 0);
const MAX_NAMES: u32 = 130_000;
const HEADER: usize = 12;
const MAX_NAME: usize = 255;

// Types of record.
const A: u16 = 1;
const PTR: u16 = 12;
const AAAA: u16 = 28;

// Codes of a reply.
const FOUND: u8 = 0;
const FAILED: u8 = 2;
const NO_SUCH_NAME: u8 = 3;

#[derive(Default)]
pub struct Names {
    in_order: Vec<Host>,
    numbers: HashMap<Host, u32>,
}

impl Names {
    pub fn is_made_up(address: IpAddr) -> bool {
        number_of(address).is_some()
    }

    pub fn name_of(&self, address: IpAddr) -> Option<&Host> {
        self.in_order.get(number_of(address)? as usize)
    }

    /// `None` for anything but a query with one question.
    pub fn answer(&mut self, query: &[u8]) -> Option<Vec<u8>> {
        let (&[first, second, flags, _, 0, 1, ..], question) = query.split_first_chunk::<HEADER>()? else {
            return None;
        };
        let (name, rest) = read_name(question).filter(|_| flags & 0xf8 == 0)?;
        let (&[high, low, ..], rest) = rest.split_first_chunk::<4>()?;
        let (code, data) = self.look_up(&name, u16::from_be_bytes([high, low]));
        let header =
            [first, second, 0x84 | (flags & 1), 0x80 | code, 0, 1, 0, data.is_some().into(), 0, 0, 0, 0];
        let mut reply = [&header, question.get(..question.len() - rest.len())?].concat();
        if let Some(data) = data {
            // The question's name and type, in the Internet's class, for a minute.
            reply.extend([0xc0, HEADER as u8, high, low, 0, 1, 0, 0, 0, 60]);
            reply.extend((data.len() as u16).to_be_bytes().into_iter().chain(data));
        }
        Some(reply)
    }

    fn look_up(&mut self, name: &str, kind: u16) -> (u8, Option<Vec<u8>>) {
        if kind == PTR {
            let host = reversed(name).and_then(|address| self.name_of(address.into()));
            return host.map_or((NO_SUCH_NAME, None), |host| (FOUND, Some(written(host.as_str()))));
        }
        let Some(host) = Host::parse(name).filter(|host| !host.is_within("invalid")) else {
            return (NO_SUCH_NAME, None);
        };
        match (kind, host.class() == HostClass::Loopback && host.address().is_none()) {
            (A, true) => (FOUND, Some(Ipv4Addr::LOCALHOST.octets().into())),
            (AAAA, true) => (FOUND, Some(Ipv6Addr::LOCALHOST.octets().into())),
            (A, false) => {
                self.address_of(host).map_or((FAILED, None), |it| (FOUND, Some(it.octets().into())))
            }
            _ => (FOUND, None),
        }
    }

    fn address_of(&mut self, host: Host) -> Option<Ipv4Addr> {
        let next = self.in_order.len() as u32;
        if next < MAX_NAMES && !self.numbers.contains_key(&host) {
            self.numbers.insert(host.clone(), next);
            self.in_order.push(host.clone());
        }
        Some(Ipv4Addr::from_bits(FIRST.to_bits() + self.numbers.get(&host)?))
    }
}

/// Asks another sandbox's [`Names`] what one of its addresses stands for.
pub fn ask_name_of(address: IpAddr, ask: impl FnOnce(&[u8]) -> Option<Vec<u8>>) -> Option<Host> {
    let IpAddr::V4(address) = address else { return None };
    let [a, b, c, d] = address.octets();
    let query = query(&format!("{d}.{c}.{b}.{a}.in-addr.arpa"), PTR);
    // The record's own head is as long as a header.
    Host::parse(&read_name(ask(&query)?.get(query.len() + HEADER..)?)?.0)
}

fn query(name: &str, kind: u16) -> Vec<u8> {
    [&[0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0][..], &written(name), &kind.to_be_bytes(), &[0, 1]].concat()
}

fn number_of(address: IpAddr) -> Option<u32> {
    let IpAddr::V4(address) = address else { return None };
    address.to_bits().checked_sub(FIRST.to_bits()).filter(|number| *number < MAX_NAMES)
}

fn reversed(name: &str) -> Option<Ipv4Addr> {
    let backwards: Ipv4Addr = name.strip_suffix(".in-addr.arpa")?.parse().ok()?;
    Some(Ipv4Addr::from_bits(backwards.to_bits().swap_bytes()))
}

/// A name, and what follows it. A label has only letters, digits, `-` and `_`.
fn read_name(mut bytes: &[u8]) -> Option<(String, &[u8])> {
    let mut name = String::new();
    loop {
        let (length, rest) =
            bytes.split_first().filter(|(length, _)| **length < 64 && name.len() < MAX_NAME)?;
        let (label, rest) = rest.split_at_checked((*length).into())?;
        if label.is_empty() {
            name.pop();
            return Some((name, rest));
        }
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
        // Any other byte makes a name that no host has.
        name.extend(
            label.iter().map(|byte| if is_plain(byte) { byte.to_ascii_lowercase().into() } else { '?' }),
        );
        name.push('.');
        bytes = rest;
    }
}

fn written(name: &str) -> Vec<u8> {
    name.split('.')
        .chain([""])
        .flat_map(|label| [label.len() as u8].into_iter().chain(label.bytes()))
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    fn address_in(reply: &[u8]) -> IpAddr {
        Ipv4Addr::from(*reply.last_chunk::<4>().unwrap()).into()
    }

    #[test]
    fn a_name_keeps_one_address_which_stands_for_it() {
        let mut names = Names::default();
        let mut address = |name| address_in(&names.answer(&query(name, A)).unwrap());
        let (first, second) = (address("a.example.com"), address("b.example.com"));
        assert_eq!((address("A.Example.COM"), address("app.localhost")), (first, Ipv4Addr::LOCALHOST.into()));
        assert_ne!(first, second);
        assert_eq!(ask_name_of(second, |query| names.answer(query)), Host::parse("b.example.com"));
        assert_eq!(ask_name_of([198, 18, 9, 9].into(), |query| names.answer(query)), None);
        for name in ["x.invalid", "a:b.example.com", "a%2eb.example.com"] {
            assert_eq!(names.answer(&query(name, A)).unwrap()[3] & 15, NO_SUCH_NAME, "{name}");
        }
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_damaged_query_gets_no_reply_or_one_to_itself(at in 0..31_usize, byte: u8, length in 0..40_usize) {
            let mut sent = query("a.example.com", A);
            sent[at] = byte;
            sent.resize(length, byte);
            if let Some(reply) = Names::default().answer(&sent) {
                prop_assert_eq!(&reply[..2], &sent[..2]);
                prop_assert!(reply.len() <= sent.len() + 28);
            }
        }
    }
}
