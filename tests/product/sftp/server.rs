//! OpenSSH's server, started for each connection to a port of the test's own, where connections are counted and cut.
//! Its one account exists only for it, through nss_wrapper.

use std::{
    fs,
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

use crate::site::Site;

pub const PASSWORD: &str = "pa55 wörd";
/// Root could read any file, so the account is then nobody's.
const NOBODY: u32 = 65534;

/// What becomes of the next connection, once the server has sent so many bytes.
#[derive(Clone, Copy)]
pub enum Fate {
    Cut(u64),
    Stalls(u64),
}

#[derive(Default)]
pub struct Traffic {
    pub opened: AtomicUsize,
    pub closed: AtomicUsize,
    pub fates: Mutex<Vec<Fate>>,
}

pub struct Server {
    pub port: u16,
    pub traffic: Arc<Traffic>,
    /// Its files. `home` is the account's.
    pub disk: Site,
}

pub fn make_key(file: &Path, flags: &[&str]) {
    assert!(
        Command::new("ssh-keygen").args(["-q", "-N", ""]).args(flags).arg("-f").arg(file).status().unwrap().success()
    );
}

/// `io::copy` would splice, which holds a socket against its other direction.
fn pass_on(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = [0; 32 << 10];
    while let read @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..read])?;
    }
    Ok(())
}

fn serve(client: &TcpStream, folder: &Path, fate: Option<Fate>) {
    let mut sshd = Command::new("/usr/sbin/sshd");
    sshd.args(["-i", "-f"]).arg(folder.join("sshd_config")).arg("-E").arg(folder.join("log"));
    sshd.env("LD_PRELOAD", "libnss_wrapper.so").env("NSS_WRAPPER_PASSWD", folder.join("passwd"));
    sshd.env("NSS_WRAPPER_GROUP", folder.join("group")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut sshd = sshd.spawn().unwrap();
    let (stdin, stdout) = (sshd.stdin.take().unwrap(), sshd.stdout.take().unwrap());
    client.set_nodelay(true).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| pass_on(client, stdin));
        let mut stdout = stdout.take(fate.map_or(u64::MAX, |(Fate::Cut(bytes) | Fate::Stalls(bytes))| bytes));
        let _ = pass_on(&mut stdout, client);
        if matches!(fate, Some(Fate::Stalls(_))) {
            let _ = pass_on(stdout.into_inner(), io::sink());
        }
        let _ = client.shutdown(Shutdown::Both);
    });
    sshd.wait().unwrap();
}

impl Server {
    pub fn start() -> Self {
        let (disk, listener) = (Site::new(""), TcpListener::bind("127.0.0.1:0").unwrap());
        let (folder, port) = (disk.path(""), listener.local_addr().unwrap().port());
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        let user = Some(fs::metadata(&folder).unwrap().uid()).filter(|&user| user != 0).unwrap_or(NOBODY);
        let hash = Command::new("openssl").args(["passwd", "-6", PASSWORD]).output().unwrap().stdout;
        let (hash, home) = (String::from_utf8(hash).unwrap(), disk.path("home"));
        let others = format!("sshd:*:100:{NOBODY}::/run/sshd:/bin/false\n");
        disk.write("passwd", format!("acme:{}:{user}:{user}::{}:/bin/sh\n{others}", hash.trim(), home.display()));
        disk.write("group", format!("acme:x:{user}:\n"));
        disk.write("home/in/.keep", "");
        disk.write("authorized_keys", "");
        ["ed25519", "ecdsa"].into_iter().for_each(|kind| make_key(&disk.path(kind), &["-t", kind]));
        let server = Self { port, traffic: Arc::default(), disk };
        let traffic = Arc::clone(&server.traffic);
        server.configure("");
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                traffic.opened.fetch_add(1, SeqCst);
                let (traffic, folder) = (Arc::clone(&traffic), folder.clone());
                thread::spawn(move || {
                    let fate = traffic.fates.lock().unwrap().pop();
                    serve(&client, &folder, fate);
                    traffic.closed.fetch_add(1, SeqCst);
                });
            }
        });
        server
    }

    pub fn configure(&self, lines: &str) {
        let folder = self.disk.path("");
        let usual = "HostKey @ed25519\nHostKey @ecdsa\nAuthorizedKeysFile @authorized_keys\nStrictModes no\nUsePAM no\n\
            KbdInteractiveAuthentication no\nSubsystem sftp internal-sftp\n";
        self.disk.write("sshd_config", format!("{lines}\n{}", usual.replace('@', folder.to_str().unwrap())));
    }

    pub fn url(&self) -> String {
        format!("sftp://acme@127.0.0.1:{}", self.port)
    }

    pub fn known_host(&self, kind: &str) -> String {
        format!("[127.0.0.1]:{} {}", self.port, self.disk.read(&format!("{kind}.pub")))
    }

    /// Makes a key that the server takes.
    pub fn authorise(&self, file: PathBuf, flags: &[&str]) {
        make_key(&file, flags);
        self.disk.write(
            "authorized_keys",
            self.disk.read("authorized_keys") + &fs::read_to_string(file.with_extension("pub")).unwrap(),
        );
    }

    /// How many connections there have been since the last call.
    pub fn connections(&self) -> usize {
        self.traffic.opened.swap(0, SeqCst)
    }
}
