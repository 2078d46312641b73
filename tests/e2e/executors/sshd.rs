//! A host for one test: the real sshd on a loopback port, with keys and a home folder of its own.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::lab::{Dir, Lab};

/// Listens itself and gives each connection to `sshd -i`, so a test can cut or refuse any of them.
pub struct Sshd {
    /// The home folder of whoever logs in.
    pub home: Dir,
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    down: bool,
    closed: bool,
    connections: usize,
    sessions: Vec<Child>,
}

impl Sshd {
    /// Starts a host that the lab's `ssh` knows by this name. `client` is more of its configuration.
    pub fn start(lab: &Lab, name: &str, client: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, dir) = (listener.local_addr().unwrap(), lab.root.join("ssh").join(name));
        let (at, port) = (dir.str(), address.port());
        dir.write(
            "sshd_config",
            format!(
                "HostKey {at}/host\nAuthorizedKeysFile {at}/user.pub\nStrictModes no\nUsePAM no\n\
                 PermitRootLogin prohibit-password\nPermitUserRC no\nSetEnv HOME={at}/home\nAcceptEnv VIA\n"
            ),
        );
        dir.sh("mkdir home; for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done");
        dir.write("known_hosts", format!("[127.0.0.1]:{port} {}", dir.read("host.pub")));
        let config = lab.root.path.join("ssh/config");
        let known = std::fs::read_to_string(&config).unwrap_or_default();
        let entry = format!(
            "Host {name}\n{client}\nHostName 127.0.0.1\nPort {port}\nIdentityFile {at}/user\n\
             IdentitiesOnly yes\nUserKnownHostsFile {at}/known_hosts\nKexAlgorithms curve25519-sha256\n"
        );
        std::fs::write(&config, known + &entry).unwrap();
        // ssh looks for its configuration in the account's real home folder, whatever HOME says.
        let ssh = which::which("ssh").unwrap();
        lab.script("bin/ssh", &format!("exec {} -F {} \"$@\"", ssh.display(), config.display()));

        let state = Arc::new(Mutex::new(State::default()));
        let (shared, path) = (state.clone(), dir.path.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mut state = shared.lock().unwrap();
                state.connections += 1;
                if state.closed {
                    return;
                } else if !state.down {
                    stream.set_nodelay(true).unwrap();
                    let mut sshd = Command::new("/usr/sbin/sshd");
                    sshd.args(["-i", "-f", "sshd_config", "-E", "log"]).current_dir(&path);
                    sshd.stdin(OwnedFd::from(stream.try_clone().unwrap()));
                    sshd.stdout(OwnedFd::from(stream)).env_clear().process_group(0);
                    state.sessions.push(sshd.spawn().unwrap());
                }
            }
        });
        Self { home: dir.join("home"), address, state }
    }

    /// While it is down, it closes each connection at once.
    pub fn set_down(&self, down: bool) {
        self.state.lock().unwrap().down = down;
    }

    /// How often someone has connected.
    pub fn connections(&self) -> usize {
        self.state.lock().unwrap().connections
    }

    /// Stops the sshd of every session, so that its connection is neither served nor closed.
    pub fn freeze_sessions(&self) {
        for session in &self.state.lock().unwrap().sessions {
            let _ = kill_process_group(Pid::from_child(session), Signal::STOP);
        }
    }

    /// Kills the sshd of every session, and nothing that those have started.
    pub fn kill_sessions(&self) {
        for mut session in self.state.lock().unwrap().sessions.drain(..) {
            let _ = kill_process_group(Pid::from_child(&session), Signal::KILL);
            session.wait().unwrap();
        }
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.state.lock().unwrap().closed = true;
        let _ = TcpStream::connect(self.address);
        self.kill_sessions();
        weir_queue::harness::kill_marked("HOME", self.home.str());
    }
}
