//! Where a program is installed, and so what it must be able to read in order to run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use model::Secret;

/// Programs, libraries, and what runtimes read about the machine.
const SYSTEM: [&str; 12] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/proc",
    "/sys/devices/system",
    "/sys/fs/cgroup",
    "/sys/kernel/mm",
    "/var/cache/fontconfig",
];
/// The rest of `/etc` may hold other services' secrets.
const IN_ETC: &str = "alternatives ca-certificates crypto-policies fonts gai.conf gitattributes gitconfig group \
    host.conf hosts ld.so.cache ld.so.conf ld.so.conf.d locale.alias localtime mime.types npmrc nsswitch.conf \
    os-release passwd pip.conf pki/ca-trust pki/tls/certs pki/tls/openssl.cnf protocols resolv.conf services \
    ssl/cert.pem ssl/certs ssl/openssl.cnf timezone uv";
/// These have a folder in `/etc` for each version.
const RUNTIMES_IN_ETC: [&str; 3] = ["java", "perl", "python"];
/// What an installation keeps beside its `bin`.
const BESIDE_PROGRAMS: [&str; 5] = ["lib", "lib64", "libexec", "pyvenv.cfg", "ssl"];
/// Their first argument that is no option is the program proper.
const INTERPRETERS: [&str; 9] = ["bash", "bun", "java", "node", "npx", "perl", "python", "ruby", "sh"];

pub struct ProgramFiles {
    search_path: Vec<PathBuf>,
    executable: Option<PathBuf>,
    script: Option<PathBuf>,
}

impl ProgramFiles {
    /// It takes the settings as the operator wrote them, so that no caller's value can name a file here.
    pub fn find(command: &[String], env: &BTreeMap<String, Secret>, cwd: Option<&Path>) -> Self {
        let given = env.get("PATH").and_then(Secret::value).map(OsString::from);
        let search_path = given.or_else(|| std::env::var_os("PATH")).unwrap_or_default();
        let cwd = cwd.unwrap_or(".".as_ref());
        let program = command.first().map_or("", String::as_str);
        let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
        let name = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
        let first = command.iter().skip(1).find(|word| !word.starts_with('-'));
        // npx prefers a package that is installed in its working folder.
        let places: &[&str] = if name == "npx" { &["node_modules/.bin", "node_modules"] } else { &[""] };
        let script = first.filter(|_| INTERPRETERS.contains(&name)).and_then(|word| {
            let mut paths = places.iter().map(|place| cwd.join(place).join(word));
            paths.find(|path| path.is_file() || path.join("package.json").is_file())
        });
        Self {
            executable: which::which_in(program, Some(&search_path), cwd).ok(),
            search_path: std::env::split_paths(&search_path).filter(|path| path.is_absolute()).collect(),
            script,
        }
    }

    /// The npm package that the program is a part of. Some servers keep their users' data there.
    pub fn package(&self) -> Option<PathBuf> {
        let file = self.script.as_ref().or(self.executable.as_ref())?.canonicalize().ok()?;
        let is_package = |folder: &&Path| {
            let mut above = folder.ancestors().skip(1).take(2);
            above.any(|above| above.ends_with("node_modules")) && folder.join("package.json").is_file()
        };
        file.ancestors().find(is_package).filter(|package| !package.ends_with("npm")).map(Into::into)
    }

    /// The program, the installations that it may run from, and the system's files.
    pub fn needed(&self) -> Vec<PathBuf> {
        let mut needed = system_files();
        let mut files = Vec::from_iter(self.executable.iter().chain(&self.script).cloned());
        // A virtual environment's interpreter is a link into another installation.
        let folders = self.search_path.iter().map(PathBuf::as_path);
        let folders = folders.chain(self.executable.iter().filter_map(|file| file.parent()));
        let interpreters = Vec::from_iter(folders.map(|folder| folder.join("python")));
        let real = files.iter().chain(&interpreters).filter_map(|file| file.canonicalize().ok());
        files.extend(Vec::from_iter(real));

        for folder in
            self.search_path.iter().map(PathBuf::as_path).chain(files.iter().filter_map(|file| file.parent()))
        {
            needed.extend(
                folder.ancestors().filter(|above| above.ends_with("node_modules")).last().map(Into::into),
            );
            match folder.parent() {
                // A version manager's shim runs whichever version it chooses.
                Some(root) if folder.ends_with("shims") => needed.push(root.into()),
                Some(root) if folder.ends_with("bin") => {
                    needed.extend(BESIDE_PROGRAMS.map(|name| root.join(name)));
                    needed.push(folder.into());
                }
                _ => {}
            }
        }
        needed.extend(files.into_iter().chain(self.search_path.iter().cloned()));
        needed
    }
}

fn system_files() -> Vec<PathBuf> {
    let etc = Path::new("/etc");
    let of_runtimes = etc.read_dir().into_iter().flatten().flatten().filter(|entry| {
        RUNTIMES_IN_ETC.iter().any(|runtime| entry.file_name().to_string_lossy().starts_with(runtime))
    });
    let named = SYSTEM.into_iter().map(PathBuf::from).chain(IN_ETC.split(' ').map(|name| etc.join(name)));
    named.chain(of_runtimes.map(|entry| entry.path())).collect()
}
