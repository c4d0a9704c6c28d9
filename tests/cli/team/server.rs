//! A PostgreSQL server of the caller's own, in a temporary folder and on a free port, set up with the
//! statements that the manual gives.

use std::fs;
use std::net::TcpListener;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, geteuid, kill_process};

const MANUAL: &str = include_str!("../../../docs/teams.md");
/// PostgreSQL does not run as root.
const NOBODY: u32 = 65534;

pub struct Server {
    folder: tempfile::TempDir,
    port: u16,
    process: Option<Child>,
}

impl Server {
    /// With the manual's roles and database, and no tables.
    pub fn start() -> Self {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        if geteuid().is_root() {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut server = Self { folder, port: free_port(), process: None };
        let options =
            "-D data -U admin -E UTF8 --no-locale --no-sync --auth-local=trust --auth-host=scram-sha-256";
        output(server.command(binary("initdb")).args(options.split(' ')));
        // Another test may take the port first.
        while !server.launch() {
            server.port = free_port();
        }
        for statement in manual_sql(0).lines() {
            output(server.psql("postgres").args(["-c", statement]));
        }
        server
    }

    /// Gives the roles their privileges, once the tables are there.
    pub fn grant(&self) {
        self.sql(&format!("set role lodestar_owner; {}", manual_sql(1)));
    }

    /// Who may do what to each table.
    pub fn rights(&self) -> String {
        self.sql(
            "select table_name, grantee, privilege_type from information_schema.table_privileges
             where table_schema = 'lodestar' order by 1, 2, 3",
        )
    }

    /// Deletes old sessions as the manual says.
    pub fn expire(&self) {
        self.sql(&format!("set role lodestar_owner; {}", manual_sql(2)));
    }

    /// `role` is `owner`, `host` or `approver`.
    pub fn url(&self, role: &str) -> String {
        format!("postgres://lodestar_{role}:{role}-password@127.0.0.1:{}/lodestar", self.port)
    }

    /// Runs statements as the administrator, and returns their rows.
    pub fn sql(&self, statements: &str) -> String {
        output(self.psql("lodestar").args(["-c", statements]))
    }

    /// The tables and their rows, as statements.
    pub fn dump(&self) -> String {
        let mut command = self.command(binary("pg_dump"));
        command.args(["-U", "admin", "--inserts", "--no-privileges", "-p", &self.port.to_string(), "-h"]);
        let dump = output(command.arg(self.folder.path()).arg("lodestar"));
        // Comments, settings and psql's own commands differ from one PostgreSQL to the next.
        let is_kept = |line: &&str| {
            !line.is_empty() && !["--", "\\", "SET "].iter().any(|start| line.starts_with(start))
        };
        dump.lines().filter(is_kept).map(|line| format!("{line}\n")).collect()
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().id()
    }

    /// Kills the server and every process of it, with no warning.
    pub fn crash(&mut self) {
        self.signal(Signal::KILL);
        self.process.take().unwrap().wait().unwrap();
    }

    /// Signals the server and its children, each of which has a process group of its own.
    pub fn signal(&self, signal: Signal) {
        let children =
            fs::read_to_string(format!("/proc/{0}/task/{0}/children", self.pid())).unwrap_or_default();
        let pids = children.split_whitespace().map(|pid| pid.parse().unwrap()).chain([self.pid()]);
        pids.for_each(|pid| _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal));
    }

    pub fn restart(&mut self) {
        let start = Instant::now();
        // It refuses while a process of the last run is still dying.
        while !self.launch() {
            assert!(start.elapsed() < Duration::from_secs(60), "{}", self.log());
        }
    }

    /// Serves TLS, with a certificate for 127.0.0.1, and returns the file of its authority.
    pub fn encrypt(&mut self) -> PathBuf {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        for rest in [
            "-subj /CN=authority -keyout authority.key -out authority.pem",
            "-subj /CN=database -CA authority.pem -CAkey authority.key -keyout data/server.key -out data/server.crt \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
        ] {
            output(self.command("openssl").args(request.split(' ')).args(rest.split_whitespace()));
        }
        fs::write(self.file("data/pg_hba.conf"), "local all all trust\nhostssl all all all scram-sha-256\n")
            .unwrap();
        self.sql("alter system set ssl = on");
        self.crash();
        self.restart();
        self.file("authority.pem")
    }

    /// After [`Server::encrypt`], lets in only clients with a certificate. Returns the owner's and its
    /// key, made as PostgreSQL's manual makes them.
    pub fn ask_for_certificates(&mut self) -> (PathBuf, PathBuf) {
        for line in [
            "req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lodestar_owner -keyout client.key -out client.csr",
            "x509 -req -in client.csr -days 2 -CA authority.pem -CAkey authority.key -out client.crt",
        ] {
            output(self.command("openssl").args(line.split(' ')));
        }
        fs::write(self.file("data/pg_hba.conf"), "local all all trust\nhostssl all all all cert\n").unwrap();
        self.sql("alter system set ssl_ca_file = '../authority.pem'");
        self.crash();
        self.restart();
        (self.file("client.crt"), self.file("client.key"))
    }

    /// Returns whether it came up.
    fn launch(&mut self) -> bool {
        let log = fs::File::options().create(true).append(true).open(self.file("log")).unwrap();
        let mut command = self.command(binary("postgres"));
        command
            .args(["-D", "data", "-h", "127.0.0.1", "-p", &self.port.to_string(), "-k"])
            .arg(self.folder.path());
        let mut process = command.stdout(Stdio::null()).stderr(log).spawn().unwrap();
        while !self.psql("postgres").args(["-c", "select"]).output().unwrap().status.success() {
            if process.try_wait().unwrap().is_some() {
                assert!(
                    self.log().contains("in use") || self.log().contains("already exists"),
                    "{}",
                    self.log()
                );
                return false;
            }
            std::thread::sleep(Duration::from_millis(25));
        }
        self.process = Some(process);
        true
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.file("log")).unwrap()
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn psql(&self, database: &str) -> Command {
        let mut command = self.command(binary("psql"));
        command
            .args(["-XqAt", "-U", "admin", "-d", database, "-p", &self.port.to_string(), "-h"])
            .arg(self.folder.path());
        command
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.folder.path()).env_clear().env("PATH", "/usr/bin:/bin").stdin(Stdio::null());
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(pid) = self.process.as_ref().map(Pid::from_child) {
            self.signal(Signal::CONT);
            // Unlike a kill, this has it remove its shared memory.
            let _ = kill_process(pid, Signal::QUIT);
            self.process.take().map(|mut process| process.wait());
        }
    }
}

fn binary(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").expect("install Debian's postgresql, as .ci/run does");
    versions
        .map(|version| version.unwrap().path().join("bin").join(name))
        .filter(|path| path.exists())
        .max()
        .unwrap()
}

fn manual_sql(block: usize) -> &'static str {
    MANUAL.split("```sql\n").nth(block + 1).unwrap().split("```").next().unwrap()
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
