//! Where the database is: at `DATABASE_URL`, or in a private Postgres that this process starts.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::unistd::{User, geteuid};
use secrecy::ExposeSecret;
use sqlx::postgres::PgConnectOptions;
use tokio::process::Command;

use super::settings::Settings;
use super::store::Store;

const ROLE: &str = "stackseam";
/// The shortest limit on a Unix socket's path, less the socket's own name.
const LONGEST_FOLDER: usize = 103 - "/.s.PGSQL.5432".len();
const INSTALL: &str = "install Postgres (`apt-get install postgresql`, `dnf install postgresql-server` or \
                       `brew install postgresql`), or set DATABASE_URL";

pub struct Database {
    options: PgConnectOptions,
    private: Option<Cluster>,
}

impl Database {
    pub async fn open(settings: &Settings) -> Result<Self> {
        if let Some(url) = &settings.database_url {
            let url = url.expose_secret();
            ensure!(url.starts_with("postgres"), "DATABASE_URL must start with postgres://");
            let options = url.parse().map_err(|error| anyhow!("DATABASE_URL is not usable: {error}"))?;
            return Ok(Self { options, private: None });
        }
        let cluster = Cluster::prepare(settings).await.with_context(|| {
            format!("cannot set up a private Postgres in {} (STACKSEAM_DATA_DIR)", settings.data_dir.display())
        })?;
        cluster.start().await?;
        tracing::info!(folder = %cluster.home.display(), "DATABASE_URL is not set, so a private Postgres is used");
        let options = PgConnectOptions::new_without_pgpass().socket(&cluster.home).port(5432);
        let options = options.username(ROLE).database("postgres").ssl_mode(sqlx::postgres::PgSslMode::Disable);
        Ok(Self { options, private: Some(cluster) })
    }

    pub fn options(&self) -> PgConnectOptions {
        self.options.clone().application_name("stackseam")
    }

    /// Starts the private Postgres again if it has stopped.
    pub async fn revive(&self) {
        if let Some(cluster) = &self.private
            && let Err(error) = cluster.start().await
        {
            tracing::error!(error = format!("{error:#}"), "the private Postgres does not start");
        }
    }

    /// Stops the private Postgres, if this process started it.
    pub async fn close(self) {
        if let Some(cluster) = self.private
            && let Err(error) = cluster.run("pg_ctl", &["stop", "-D", "data", "-m", "fast"]).await
        {
            tracing::warn!(error = format!("{error:#}"), "the private Postgres did not stop");
        }
    }
}

/// Lends the store to a command that runs beside the service or without it. It migrates nothing, and leaves a private
/// Postgres running or stopped as it was. Returns `None` if that has never been made.
pub async fn visit<T>(
    settings: &mut Settings,
    work: impl AsyncFnOnce(&mut Settings, &Store) -> Result<T>,
) -> Result<Option<T>> {
    let private = settings.database_url.is_none().then(|| ClusterState::of(settings)).transpose()?;
    if private == Some(ClusterState::Absent) {
        return Ok(None);
    }
    let database = Database::open(settings).await?;
    let outcome = async { work(settings, &Store::without_migrating(database.options()).await?).await }.await;
    if private == Some(ClusterState::Stopped) {
        database.close().await;
    }
    outcome.map(Some)
}

#[derive(PartialEq, Eq)]
enum ClusterState {
    Absent,
    Stopped,
    Running,
}

impl ClusterState {
    fn of(settings: &Settings) -> Result<Self> {
        let home = settings.data_dir.join("postgres");
        let exists = fs::exists(home.join("data")).with_context(|| format!("cannot look into {}", home.display()))?;
        let answers = std::os::unix::net::UnixStream::connect(home.join(".s.PGSQL.5432")).is_ok();
        Ok(match (exists, answers) {
            (false, _) => Self::Absent,
            (true, false) => Self::Stopped,
            (true, true) => Self::Running,
        })
    }
}

struct Cluster {
    programs: PathBuf,
    /// It holds the data, the log and the socket. Only its owner may enter, which is all the authentication there is.
    home: PathBuf,
    /// Postgres refuses to run as root.
    user: Option<(u32, u32)>,
    connections: u32,
}

impl Cluster {
    async fn prepare(settings: &Settings) -> Result<Self> {
        let home = std::path::absolute(settings.data_dir.join("postgres"))?;
        ensure!(home.as_os_str().len() <= LONGEST_FOLDER, "the path is too long to hold a Unix socket");
        fs::create_dir_all(&home)?;
        fs::set_permissions(&home, fs::Permissions::from_mode(0o700))?;
        let user = geteuid().is_root().then(|| hand_over(&home)).transpose()?;
        let version = fs::read_to_string(home.join("data/PG_VERSION")).ok().map(|text| text.trim().to_owned());
        let downloads = home.with_file_name("programs");
        let programs = match (installed(&downloads, version.as_deref()).await, &version) {
            (Some(programs), _) => programs,
            (None, Some(version)) => bail!("its data is from Postgres {version}, which is not installed"),
            (None, None) => download(&downloads).await?,
        };
        let cluster = Self { programs, home, user, connections: settings.connections() };
        if version.is_none() {
            // The cluster is made under another name, so that a start that is cut short leaves no half of one.
            let draft = cluster.home.join("draft");
            if draft.exists() {
                fs::remove_dir_all(&draft)?;
            }
            cluster.run("initdb", &["-D", "draft", "-U", ROLE, "-A", "trust", "-E", "UTF8", "--locale=C"]).await?;
            fs::rename(draft, cluster.home.join("data"))?;
        }
        Ok(cluster)
    }

    async fn start(&self) -> Result<()> {
        // After a `kill -9` of the service, its Postgres is still there.
        if self.run("pg_ctl", &["status", "-D", "data"]).await.is_ok() {
            return Ok(());
        }
        let socket = self.home.to_string_lossy().replace('\'', r"'\''");
        let options = format!("-h '' -p 5432 -k '\"{socket}\"' -N {}", self.connections * 2 + 20);
        let started = self.run("pg_ctl", &["start", "-w", "-D", "data", "-l", "log", "-o", &options]).await;
        started.with_context(|| format!("see {}", self.home.join("log").display()))
    }

    async fn run(&self, program: &str, arguments: &[&str]) -> Result<()> {
        let mut command = Command::new(self.programs.join(program));
        // The environment holds the App's key, and perhaps PG* variables meant for another server.
        command.args(arguments).current_dir(&self.home).stdin(Stdio::null()).env_clear().env("LC_ALL", "C");
        if let Some((user, group)) = self.user {
            command.uid(user).gid(group);
        }
        let output = command.output().await.with_context(|| format!("cannot run {program}"))?;
        ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(())
    }
}

/// Gives the folder to an unprivileged user, unless one has it already.
fn hand_over(home: &Path) -> Result<(u32, u32)> {
    let folder = fs::metadata(home)?;
    if folder.uid() != 0 {
        return Ok((folder.uid(), folder.gid()));
    }
    let user = ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok()?);
    let user = user.context("Postgres does not run as root, and there is no user `postgres` or `nobody`")?;
    nix::unistd::chown(home, Some(user.uid), Some(user.gid))?;
    Ok((user.uid.as_raw(), user.gid.as_raw()))
}

/// Finds the folder with the programs of the wanted major version, or else of the newest.
async fn installed(downloads: &Path, wanted: Option<&str>) -> Option<PathBuf> {
    let on_path: Vec<_> = std::env::var_os("PATH").iter().flat_map(std::env::split_paths).collect();
    // Debian, the PGDG packages and Homebrew keep these programs off the PATH.
    let prefixes = ["/usr/lib/postgresql", "/usr", "/opt/homebrew/opt", "/usr/local/opt"].map(Path::new);
    let packages = prefixes.into_iter().chain([downloads]).flat_map(fs::read_dir).flatten().flatten();
    let folders: Vec<_> = on_path.into_iter().chain(packages.map(|entry| entry.path().join("bin"))).collect();
    let mut found = Vec::new();
    for folder in
        folders.into_iter().filter(|folder| folder.join("initdb").is_file() && folder.join("pg_ctl").is_file())
    {
        let Ok(output) = Command::new(folder.join("pg_ctl")).arg("--version").output().await else { continue };
        let text = String::from_utf8_lossy(&output.stdout);
        let major = text.split(|c: char| !c.is_ascii_digit()).find_map(|word| word.parse::<u32>().ok());
        found.extend(
            major.filter(|major| wanted.is_none_or(|wanted| wanted == major.to_string())).map(|major| (major, folder)),
        );
    }
    found.into_iter().max().map(|(_, folder)| folder)
}

async fn download(downloads: &Path) -> Result<PathBuf> {
    tracing::info!("Postgres is not installed; downloading it");
    let settings = postgresql_embedded::Settings { installation_dir: downloads.to_owned(), ..Default::default() };
    // This also makes a throwaway cluster, which fails under root. Only the programs are wanted.
    let outcome = postgresql_embedded::PostgreSQL::new(settings).setup().await;
    installed(downloads, None).await.with_context(|| match outcome {
        Ok(()) => format!("the downloaded Postgres does not run here; {INSTALL}"),
        Err(error) => format!("Postgres is not installed and cannot be downloaded ({error}); {INSTALL}"),
    })
}
