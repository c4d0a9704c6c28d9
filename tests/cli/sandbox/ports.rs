//! This machine's own ports and sockets, in both directions.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixListener;
use std::process::{Child, Stdio};

use super::{User, as_each_user};
use crate::rig::{LANDLOCK_CAP, Ran, eventually};

/// Serves one line to whoever connects, itself first, until its input ends.
const SERVE: &str = r#"
import socket, sys, threading
server = socket.create_server(("::", 0), family=socket.AF_INET6, dualstack_ipv6=True)
def serve():
    while True:
        server.accept()[0].sendall(b"inside")
threading.Thread(target=serve, daemon=True).start()
port = server.getsockname()[1]
assert socket.create_connection(("localhost", port)).recv(9) == b"inside"
print(port, flush=True)
sys.stdin.readline()
server.shutdown(socket.SHUT_RDWR)
sys.stdin.readline()
"#;

const PROBE: &str = r#"
import errno, socket, sys
taken, free = map(int, sys.argv[1:])
for timeout in (None, 5):
    with socket.socket() as probe:
        probe.settimeout(timeout)
        assert probe.connect_ex(("127.0.0.1", free)) == errno.ECONNREFUSED
try:
    socket.socket().bind(("0.0.0.0", taken))
    sys.exit("a port that is taken was bound")
except OSError as error:
    assert error.errno == errno.EADDRINUSE
socket.socket().bind(("127.0.0.1", free))
peer = socket.create_connection(("127.0.0.1", taken))
assert peer.getpeername() == ("127.0.0.1", taken)
peer.sendall(bytes(range(256)) * 8192)
peer.shutdown(socket.SHUT_WR)
assert peer.makefile("rb").read() == bytes(range(256)) * 8192
"#;

/// Once it is told to, tries a socket of its own and then the one outside, by several names.
const SOCKETS: &str = r#"
import os, socket, sys
own = socket.socket(socket.AF_UNIX)
own.bind(sys.argv[1] + "/own")
own.listen()
print("ready", flush=True)
sys.stdin.readline()
os.chdir(sys.argv[1])
os.symlink("agent", "link")
for path in ("own", sys.argv[1] + "/agent", "link", f"/proc/self/fd/{os.open('agent', os.O_PATH)}"):
    print(socket.socket(socket.AF_UNIX).connect_ex(path) == 0)
"#;

fn first_line(child: &mut Child) -> String {
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    line.trim().to_owned()
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn a_server_inside_is_reached_from_this_machine_for_as_long_as_it_listens() {
    as_each_user(|user| {
        user.rig.write("serve.py", SERVE);
        for (flags, is_shown) in
            [("", true), ("--allow-host listed.example", true), ("--network none", false)]
        {
            let mut command = user.confined(flags, "python3 serve.py");
            let mut server =
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
            let port: u16 = first_line(&mut server).parse().unwrap();
            for address in ["127.0.0.1", "::1"] {
                let mut heard = String::new();
                let read =
                    TcpStream::connect((address, port)).and_then(|mut it| it.read_to_string(&mut heard));
                assert_eq!((read.is_ok(), heard == "inside"), (is_shown, is_shown), "{flags} {address}");
            }
            writeln!(server.stdin.as_ref().unwrap()).unwrap();
            eventually("the port", || TcpListener::bind(("127.0.0.1", port)).ok());
            assert!(server.wait().unwrap().success());
        }
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn this_machines_ports_look_and_work_inside_as_they_do_outside() {
    as_each_user(|user| {
        user.rig.write("probe.py", PROBE);
        let bound = || TcpListener::bind("127.0.0.1:0").unwrap();
        let (taken, free) = (bound(), bound().local_addr().unwrap().port());
        let script = format!("python3 probe.py {} {free}", taken.local_addr().unwrap().port());
        std::thread::spawn(move || {
            for mut client in taken.incoming().flatten() {
                let mut sent = Vec::new();
                client.read_to_end(&mut sent).and_then(|_| client.write_all(&sent)).unwrap();
            }
        });
        user.outside(&script).ok();
        Ran::of(user.confined("", &script).env(LANDLOCK_CAP, "2"), "").ok();
        user.inside("", &script).ok();
        assert_eq!(user.recorded("action.decided").len(), 1);
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn the_dashboard_is_out_of_reach() {
    let user = User::own();
    user.inside("", "true").ok();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut view = user.shell(&format!("exec lodestar view --port {port}"));
    let mut view = view.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the dashboard", || TcpStream::connect(("127.0.0.1", port)).ok());
    let script = format!(r#"python3 -c 'import socket; socket.create_connection(("localhost", {port}))'"#);
    let (inside, outside) = (user.inside("", &script), user.outside(&script));
    view.kill().and_then(|()| view.wait()).unwrap();
    inside.exits(1, "one of Lodestar's own");
    outside.ok();
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn a_socket_that_a_program_outside_opens_later_is_out_of_reach_with_any_landlock() {
    for cap in [Some("2"), Some("8"), None] {
        as_each_user(|user| {
            user.prepare().rig.write("sockets.py", SOCKETS);
            let folder = user.outside("mktemp -d -p /tmp").ok().trim().to_owned();
            let front = "exec lodestar guard shell --home ~/.lodestar --client opencode --";
            let mut command = user.shell(&format!("{front} python3 sockets.py {folder}"));
            command.envs(cap.map(|cap| (LANDLOCK_CAP, cap)));
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            assert_eq!(first_line(&mut child), "ready");
            let agent = UnixListener::bind(format!("{folder}/agent")).unwrap();
            std::os::unix::fs::chown(format!("{folder}/agent"), user.id, user.id).unwrap();
            agent.set_nonblocking(true).unwrap();
            let output = child.wait_with_output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), "True\nFalse\nFalse\nFalse\n", "{cap:?}");
            assert!(agent.accept().is_err());
            user.outside(&format!(
                r#"python3 -c 'import socket; socket.socket(1).connect("{folder}/agent")'"#
            ))
            .ok();
            std::fs::remove_dir_all(folder).unwrap();
        });
    }
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn a_server_inside_cannot_stand_in_for_the_page_of_a_passkey() {
    let user = User::own();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    user.rig.write("serve.py", SERVE.replace(r#""::", 0"#, &format!(r#""::", {port}"#)));
    let pin = crate::passkey::Authenticator::new(1, &format!("http://localhost:{port}")).pin("alice");
    for (pins, is_shown) in [(vec![pin], false), (Vec::new(), true)] {
        let stored = serde_json::json!({"format": 1, "authorized_keys": pins});
        user.rig.write(user.rig.home.join(".lodestar/approvers.json"), stored);
        let mut command = user.confined("", "python3 serve.py");
        let mut server =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        assert_eq!(first_line(&mut server), port.to_string());
        assert_eq!(TcpStream::connect(("localhost", port)).is_ok(), is_shown);
        assert!(server.wait().unwrap().success());
    }
}
