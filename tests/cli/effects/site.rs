//! A web server on loopback, with TLS from an authority of the test's own. It remembers what it was sent.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub struct Authority {
    /// Its certificate, for `SSL_CERT_FILE`.
    pub file: PathBuf,
    server: Arc<ServerConfig>,
}

pub struct Site {
    pub port: u16,
    seen: Arc<Mutex<Vec<Seen>>>,
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    pub target: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
    /// Connections are numbered from 0.
    pub connection: usize,
}

pub struct Answer {
    status: u16,
    headers: String,
    /// More than one are sent as chunks.
    pieces: Vec<Vec<u8>>,
}

impl Authority {
    /// It vouches for `localhost` and 127.0.0.1.
    pub fn new(folder: &Path) -> Self {
        let mut own = CertificateParams::default();
        own.distinguished_name.push(DnType::CommonName, "A test's authority");
        own.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        own.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let issuer = CertifiedIssuer::self_signed(own, KeyPair::generate().unwrap()).unwrap();
        let (key, file) = (KeyPair::generate().unwrap(), folder.join("authority.pem"));
        let mut leaf = CertificateParams::new(["localhost".into(), "127.0.0.1".into()]).unwrap();
        leaf.use_authority_key_identifier_extension = true;
        std::fs::write(&file, issuer.pem()).unwrap();
        let chain = vec![leaf.signed_by(&key, &issuer).unwrap().into()];
        let builder = ServerConfig::builder_with_provider(lodestar::internals::tls_provider());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        Self { file, server: Arc::new(builder.with_single_cert(chain, key.into()).unwrap()) }
    }
}

impl Site {
    pub fn tls(authority: &Authority, answer: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        Self::at(0, Some(authority), answer)
    }

    /// With no authority, it speaks plain HTTP.
    pub fn at(
        port: u16,
        authority: Option<&Authority>,
        answer: impl Fn(&Seen) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        let site = Self { port: listener.local_addr().unwrap().port(), seen: Arc::default() };
        let (tls, seen) = (authority.map(|it| Arc::clone(&it.server)), Arc::clone(&site.seen));
        let answer = Arc::new(move |request: Seen| {
            seen.lock().unwrap().push(request.clone());
            answer(&request)
        });
        std::thread::spawn(move || {
            for (number, stream) in listener.incoming().flatten().enumerate() {
                let (tls, answer) = (tls.clone(), Arc::clone(&answer));
                stream.set_nodelay(true).unwrap();
                std::thread::spawn(move || match tls.map(|tls| ServerConnection::new(tls).unwrap()) {
                    Some(tls) => serve(StreamOwned::new(tls, stream), number, &*answer),
                    None => serve(stream, number, &*answer),
                });
            }
        });
        site
    }

    /// What it has been sent since this was last called.
    pub fn take(&self) -> Vec<Seen> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

fn serve(stream: impl Read + Write, connection: usize, answer: &dyn Fn(Seen) -> Answer) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let request = read(&mut stream, connection)?;
        let is_last = request.header("connection") == "close";
        answer(request).write(stream.get_mut()).ok().filter(|()| !is_last)?;
    }
}

fn read(stream: &mut impl BufRead, connection: usize) -> Option<Seen> {
    let head: Vec<_> = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut headers = BTreeMap::new();
    for (name, value) in head.iter().filter_map(|line| line.split_once(": ")) {
        assert_eq!(headers.insert(name.to_lowercase(), value.to_owned()), None, "{name} was sent twice");
    }
    let (length, mut body) = (headers.get("content-length").map_or(0, |it| it.parse().unwrap()), Vec::new());
    stream.take(length).read_to_end(&mut body).ok().filter(|count| *count as u64 == length)?;
    while headers.contains_key("transfer-encoding") {
        let length = u64::from_str_radix(&stream.lines().next()?.ok()?, 16).ok()?;
        stream.take(length).read_to_end(&mut body).ok()?;
        stream.lines().next()?.ok()?;
        if length == 0 {
            break;
        }
    }
    let mut start = head.first()?.split(' ').map(str::to_owned);
    Some(Seen { method: start.next()?, target: start.next()?, headers, body, connection })
}

impl Seen {
    /// Empty if it was not sent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

impl Answer {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self::in_pieces(status, vec![body.into()])
    }

    pub fn in_pieces(status: u16, pieces: Vec<Vec<u8>>) -> Self {
        Self { status, headers: String::new(), pieces }
    }

    pub fn json(status: u16, body: &serde_json::Value) -> Self {
        Self::new(status, body.to_string()).with("Content-Type", "application/json")
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    fn write(self, stream: &mut impl Write) -> io::Result<()> {
        let head = format!("HTTP/1.1 {} -\r\n{}", self.status, self.headers);
        if let [body] = self.pieces.as_slice() {
            let head = format!("{head}Content-Length: {}\r\n\r\n", body.len());
            return stream.write_all(&[head.as_bytes(), body].concat()).and_then(|()| stream.flush());
        }
        write!(stream, "{head}Transfer-Encoding: chunked\r\n\r\n")?;
        for piece in self.pieces.iter().chain([&Vec::new()]) {
            stream.write_all(&[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat())?;
        }
        stream.flush()
    }
}
