//! Real servers on loopback, which stop when dropped.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::harness::{Running, finish, tools, wait_until};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// A state backend, and a system for `postgresql_role`s.
pub struct Postgres {
    folder: TempDir,
    port: u16,
    is_root: bool,
}

/// A system whose IDs are opaque, as an identity tenant's are.
pub struct Vault {
    _server: Running,
    home: TempDir,
    port: u16,
    token: String,
}

/// MinIO, with one bucket named `states`.
pub struct S3 {
    _server: Running,
    folder: TempDir,
    port: u16,
    password: String,
}

impl S3 {
    pub fn start() -> Self {
        let (folder, port, password) = (TempDir::new().unwrap(), free_port(), uuid::Uuid::new_v4().to_string());
        let mut server = Command::new(tools().join("bin/minio"));
        server.args(["server", "--quiet", "--address", &format!("127.0.0.1:{port}")]).arg(folder.path().join("data"));
        server.env_clear().env("HOME", folder.path()).env("PATH", "/usr/bin:/bin");
        // By default it looks for updates online, and serves a console on every interface.
        server.envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off"), ("MINIO_CALLHOME_ENABLE", "off")]);
        server.env("MINIO_ROOT_USER", "tests").env("MINIO_ROOT_PASSWORD", &password);
        let server = Running(server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        let s3 = Self { _server: server, folder, port, password };
        wait_until("MinIO is ready", || s3.health().is_ok_and(|answer| answer.contains("200 OK")));
        fs::create_dir(s3.folder.path().join("data/states")).unwrap();
        s3
    }

    pub fn variables(&self) -> [(&'static str, String); 3] {
        [
            ("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", self.port)),
            ("AWS_ACCESS_KEY_ID", "tests".to_owned()),
            ("AWS_SECRET_ACCESS_KEY", self.password.clone()),
        ]
    }

    /// Whether the bucket has an object with this key, or any below it.
    pub fn has(&self, key: &str) -> bool {
        self.folder.path().join("data/states").join(key).exists()
    }

    fn health(&self) -> std::io::Result<String> {
        let (mut stream, mut answer) = (TcpStream::connect(("127.0.0.1", self.port))?, String::new());
        stream.write_all(b"GET /minio/health/cluster HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")?;
        stream.read_to_string(&mut answer).map(|_| answer)
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Postgres {
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let is_root = fs::metadata(folder.path()).unwrap().uid() == 0;
        if is_root {
            chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let server = Self { folder, port: free_port(), is_root };
        finish(server.command("initdb").args(["--username=postgres", "--auth=trust", "--no-sync"]), 0);
        let options = "-c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off";
        finish(server.command("pg_ctl").args(["--log=log", "--wait", "-o", options, "start"]), 0);
        server
    }

    /// For the `pg` backend and the provider.
    pub fn variables(&self) -> [(&'static str, String); 5] {
        [
            ("PG_CONN_STR", format!("postgres://postgres@127.0.0.1:{}/postgres?sslmode=disable", self.port)),
            ("PGHOST", "127.0.0.1".to_owned()),
            ("PGPORT", self.port.to_string()),
            ("PGUSER", "postgres".to_owned()),
            ("PGSSLMODE", "disable".to_owned()),
        ]
    }

    pub fn sql(&self, statement: &str) {
        finish(self.command("psql").args(["--command", statement]), 0);
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(tools().join("bin").join(program));
        command.current_dir(self.folder.path()).env_clear().envs(self.variables()).env("PATH", "/usr/bin:/bin");
        command.env("PGDATA", self.folder.path().join("data"));
        if self.is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl").args(["--mode=immediate", "stop"]).output();
    }
}

impl Vault {
    pub fn start() -> Self {
        let (home, port, token) = (TempDir::new().unwrap(), free_port(), uuid::Uuid::new_v4().to_string());
        let mut server = Command::new(tools().join("bin/vault"));
        server.args(["server", "-dev", "-dev-no-store-token"]).env_clear().env("HOME", home.path());
        server.env("VAULT_DEV_LISTEN_ADDRESS", format!("127.0.0.1:{port}")).env("VAULT_DEV_ROOT_TOKEN_ID", &token);
        let server = Running(server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        let vault = Self { _server: server, home, port, token };
        wait_until("Vault answers", || vault.command(&["token", "lookup"]).output().unwrap().status.success());
        vault
    }

    pub fn variables(&self) -> [(&'static str, String); 2] {
        [("VAULT_ADDR", format!("http://127.0.0.1:{}", self.port)), ("VAULT_TOKEN", self.token.clone())]
    }

    /// Does something by hand, behind Terraform's back.
    pub fn run(&self, arguments: &[&str]) -> String {
        finish(&mut self.command(arguments), 0).out.trim().to_owned()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(tools().join("bin/vault"));
        command.args(arguments).env_clear().env("HOME", self.home.path()).envs(self.variables());
        command
    }
}
