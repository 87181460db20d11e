//! The binary under test, with the private Postgres that it starts.

use std::cell::RefCell;
use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use base64::Engine;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, PgConnection, Row};
use tokio::runtime::Runtime;

pub const SECRET: &str = "a secret for tests";
pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub static KEY: LazyLock<String> = LazyLock::new(|| {
    let der = KeyPair::generate(KeySize::Rsa2048).unwrap().as_der().unwrap();
    let text = base64::prelude::BASE64_STANDARD.encode(der.as_ref());
    format!("-----BEGIN PRIVATE KEY-----\n{text}\n-----END PRIVATE KEY-----\n")
});

/// Polls until there is a value. The limit only ends a test that would otherwise hang.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(180);
    loop {
        if let Some(value) = look() {
            return value;
        }
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// `stackseam serve` with nothing set.
pub fn command() -> Command {
    bare("serve")
}

/// `STACKSEAM_BINARY` names another build to run, such as an earlier release to compare with.
fn bare(subcommand: &str) -> Command {
    let binary = std::env::var_os("STACKSEAM_BINARY").unwrap_or(env!("CARGO_BIN_EXE_stackseam").into());
    let mut command = Command::new(binary);
    command.arg(subcommand).env_clear().stdin(Stdio::null()).env("STACKSEAM_LISTEN", "127.0.0.1:0");
    command.envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "LLVM_PROFILE_FILE"));
    command
}

pub struct Server {
    folder: tempfile::TempDir,
    settings: Vec<(String, String)>,
    process: Option<Child>,
    connection: RefCell<Option<PgConnection>>,
    pub address: String,
}

impl Server {
    pub fn new(api_url: &str, settings: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        // Under root, Postgres runs as another user, who must pass through.
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
        let data = folder.path().to_str().unwrap().to_owned();
        let usual = [
            ("STACKSEAM_DATA_DIR", data.as_str()),
            ("STACKSEAM_PUBLIC_URL", "https://stackseam.example"),
            ("STACKSEAM_LOG", "trace"),
            ("STACKSEAM_WORKERS", "4"),
            ("GITHUB_API_URL", api_url),
            ("GITHUB_APP_ID", "1"),
            ("GITHUB_PRIVATE_KEY", &KEY),
            ("GITHUB_WEBHOOK_SECRET", SECRET),
        ];
        let mut server = Self {
            folder,
            settings: Vec::new(),
            process: None,
            connection: RefCell::default(),
            address: String::new(),
        };
        server.set(&usual);
        server.set(settings);
        server
    }

    /// From the next start on.
    pub fn set(&mut self, settings: &[(&str, &str)]) {
        self.settings.extend(settings.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())));
    }

    fn path(&self, tail: &str) -> PathBuf {
        self.folder.path().join(tail)
    }

    pub fn start(&mut self) {
        let log = fs::File::create(self.path("service.log")).unwrap();
        let printed = fs::File::create(self.path("service.out")).unwrap();
        self.process = Some(self.subcommand("serve").stdout(printed).stderr(log).spawn().unwrap());
        self.address = eventually("the service to listen", || {
            assert!(self.process.as_mut()?.try_wait().unwrap().is_none(), "the service ended:\n{}", self.log());
            let mut lines =
                self.log().lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()).collect::<Vec<_>>();
            lines.retain(|line| line["message"] == "listening");
            Some(lines.first()?["address"].as_str()?.to_owned())
        });
    }

    /// With this service's settings.
    pub fn subcommand(&self, name: &str) -> Command {
        let mut command = bare(name);
        command.envs(self.settings.clone());
        command
    }

    /// How another instance reaches this one's private Postgres.
    pub fn database_url(&self) -> String {
        format!("postgres://stackseam@localhost/postgres?host={}", self.path("postgres").display())
    }

    /// The standard output of the latest start.
    pub fn printed(&self) -> String {
        fs::read_to_string(self.path("service.out")).unwrap()
    }

    /// Of the latest start.
    pub fn log(&self) -> String {
        fs::read_to_string(self.path("service.log")).unwrap_or_default()
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.process.as_ref().unwrap().id() as i32)
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    pub fn wait(&mut self) -> ExitStatus {
        self.connection.take();
        self.process.take().unwrap().wait().unwrap()
    }

    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.wait()
    }

    pub fn postgres(&self) -> Option<Pid> {
        let text = fs::read_to_string(self.path("postgres/data/postmaster.pid")).ok()?;
        Some(Pid::from_raw(text.lines().next()?.parse().ok()?))
    }

    /// The first column of each row, which must be text.
    pub fn try_sql(&self, sql: &str) -> Result<Vec<String>, sqlx::Error> {
        let given = self.settings.iter().find(|(name, _)| name == "DATABASE_URL");
        let options: PgConnectOptions = given.map_or_else(|| self.database_url(), |(_, url)| url.clone()).parse()?;
        RUNTIME.block_on(async {
            let mut connection = match self.connection.take() {
                Some(open) => open,
                None => options.connect().await?,
            };
            let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut connection).await?;
            self.connection.replace(Some(connection));
            rows.iter().map(|row| row.try_get(0)).collect()
        })
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) -> Vec<String> {
        self.try_sql(sql).unwrap()
    }

    pub fn get(&self, path: &str, headers: &[(&str, &str)]) -> (u16, String) {
        request(&self.address, &format!("GET {path}"), headers, "")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            log.lines().filter(|line| !line.contains("DEBUG")).for_each(|line| eprintln!("{line}"));
        }
        if let Some(mut process) = self.process.take() {
            let _ = process.kill().and_then(|()| process.wait());
        }
        if self.postgres().is_some_and(|postgres| kill(postgres, Signal::SIGQUIT).is_ok()) {
            eventually("Postgres to end", || self.postgres().is_none().then_some(()));
        }
    }
}

/// The status and body of the answer; status 0 if there was none.
pub fn request(address: &str, line: &str, headers: &[(&str, &str)], body: &str) -> (u16, String) {
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let exchange = || {
        let mut stream = TcpStream::connect(address).ok()?;
        let length = body.len();
        stream
            .write_all(format!("{line} HTTP/1.0\r\n{headers}content-length: {length}\r\n\r\n{body}").as_bytes())
            .ok()?;
        let mut answer = String::new();
        stream.read_to_string(&mut answer).ok()?;
        Some((answer.split(' ').nth(1)?.parse().ok()?, answer.split_once("\r\n\r\n")?.1.to_owned()))
    };
    exchange().unwrap_or_default()
}
