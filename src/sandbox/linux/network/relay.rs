//! Passing bytes between two connections.

use std::io::{self, Read as _, Write as _};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use rustix::io::retry_on_intr;
use rustix::net::sockopt::set_socket_linger;
use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, splice};

/// How much is copied through this process before a pipe is worth its two files.
const SMALL: usize = 256 << 10;
const PIPE_BYTES: usize = 1 << 20;

/// Copies both ways until both have ended. If one side resets the connection, so is the other's.
pub fn relay(client: &TcpStream, server: &TcpStream) -> io::Result<()> {
    let one_way = |from: &TcpStream, to: &TcpStream| {
        let _ = to.set_nodelay(true);
        if copy(from, to).is_ok() {
            let _ = to.shutdown(Shutdown::Write);
        } else {
            // This wakes the other thread, which still passes on what has arrived.
            let _ = to.shutdown(Shutdown::Read);
            let _ = set_socket_linger(to, Some(Duration::ZERO).filter(|_| !has_unsent(to)));
        }
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().spawn_scoped(scope, || one_way(client, server))?;
        one_way(server, client);
        Ok(())
    })
}

/// A reset would drop what the kernel has yet to deliver, such as the server's last words.
fn has_unsent(socket: &TcpStream) -> bool {
    crate::sandbox::linux::sys::unsent(socket).is_ok_and(|bytes| bytes > 0)
}

fn copy(mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
    let (mut buffer, mut copied) = ([0; 16 << 10], 0);
    while copied < SMALL {
        match from.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(count) => copied += to.write_all(buffer.split_at(count).0).map(|()| count)?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    let (out, into) = io::pipe()?;
    // A user may have only so many large pipes.
    let _ = fcntl_setpipe_size(&into, PIPE_BYTES);
    loop {
        let mut left = retry_on_intr(|| splice(from, None, &into, None, PIPE_BYTES, SpliceFlags::MOVE))?;
        if left == 0 {
            return Ok(());
        }
        while left > 0 {
            left -= retry_on_intr(|| splice(&out, None, to, None, left, SpliceFlags::MOVE))?;
        }
    }
}
