//! The files that the sandbox keeps from the processes of servers.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use model::{Mistake, Resource, Secret};
use sandbox::{ProgramFiles, Protected};
use walkdir::WalkDir;

use crate::{Config, Host, Loaded, SQLITE_FILE, YamlFile};

impl Config {
    /// Call it before the environment is laid over the file: a file that a variable overrides still holds a secret.
    pub(crate) fn note_secret_files(&mut self, host: &Host) {
        self.tls.key.iter().for_each(|key| host.note_secret_file(key.clone()));
        for (_, secret) in self.all_secrets() {
            if let Secret::File(path) = secret {
                host.note_secret_file(host.path(path));
            }
        }
    }

    pub(crate) fn private_paths(
        &self,
        host: &Host,
        file: &YamlFile,
        resources: &[(String, Resource)],
    ) -> Protected {
        let mut paths = host.files();
        let database_url = self.database_url.as_ref().and_then(Secret::value);
        paths.hidden.extend(self.tls.key.clone());
        let logins = self.issuers.iter().filter_map(|issuer| issuer.login.as_ref());
        paths.hidden.extend(logins.filter_map(|login| login.client_assertion_file.clone()));
        if let Some(url) = database_url {
            paths.hidden.extend(postgres_files(url, &["sslkey", "ssl-key"], &["PGSSLKEY", "PGPASSFILE"]));
            let certificates = ["sslrootcert", "ssl-root-cert", "ssl-ca", "sslcert", "ssl-cert"];
            paths.read_only.extend(postgres_files(url, &certificates, &["PGSSLROOTCERT", "PGSSLCERT"]));
        }

        // A cover on a file goes with it when it is replaced, and one on its folder stays.
        let home = std::env::home_dir();
        let in_use = [file.folder().join("."), self.data_dir.clone(), std::env::temp_dir()].into_iter();
        let in_use = in_use
            .chain(home.clone())
            .chain(resources.iter().filter_map(|(_, resource)| cwd(resource).map(Into::into)));
        let in_use = Vec::from_iter(in_use.map(|folder| real(&folder)));
        let is_unused = |folder: &PathBuf| !in_use.iter().any(|used| used.starts_with(real(folder)));
        paths.hidden.extend(folders_of_secrets_alone(&paths.hidden).into_iter().filter(is_unused));
        paths.working_folders = in_use.iter().cloned().chain(["/tmp".into()]).collect();
        for folder in login_folders(home.as_deref()) {
            paths.hidden.push(folder.join("logins.json"));
            paths.private_folders.extend(Some(folder).filter(is_unused));
        }

        paths.hidden.extend([self.data_dir.clone(), file.path.clone()]);
        paths.hidden.extend(home.map(|home| home.join(".pgpass")));
        if database_url.is_none() {
            paths.hidden.extend(sqlite_files(&self.data_dir.join(SQLITE_FILE)));
        }
        paths.has_user_dirs = resources
            .iter()
            .filter_map(|(_, resource)| resource.as_server())
            .any(|server| server.uses_user_dir());
        paths.read_only.extend(self.trusted_files());
        paths.read_only.extend(resources.iter().filter_map(|(_, resource)| package_for_many_users(resource)));
        for list in [&mut paths.hidden, &mut paths.read_only] {
            list.retain(|path| !path.as_os_str().is_empty());
        }
        paths
    }

    /// Certificates, and the model that ranks tools.
    fn trusted_files(&self) -> Vec<PathBuf> {
        let mut paths = Vec::from_iter(self.tls.cert.iter().chain(&self.egress.ca_bundle).cloned());
        let of_exporters = ["", "TRACES_", "METRICS_", "LOGS_"]
            .map(|signal| format!("OTEL_EXPORTER_OTLP_{signal}CERTIFICATE"));
        let names = of_exporters.iter().map(String::as_str).chain(["SSL_CERT_FILE"]);
        paths.extend(names.filter_map(std::env::var_os).map(PathBuf::from));
        paths.extend(std::env::var_os("SSL_CERT_DIR").iter().flat_map(std::env::split_paths));
        if let (Some(model), None) = (&self.search.model, &self.search.url) {
            // A downloaded model's files are often links out of its folder.
            paths.extend(
                WalkDir::new(model).max_depth(1).into_iter().flatten().map(|entry| entry.into_path()),
            );
        }
        paths
    }
}

impl Loaded {
    /// Such a server finds its own folder empty.
    pub(crate) fn servers_in_data_folder(&self) -> impl Iterator<Item = Mistake> {
        let data_dir = self.config.data_dir.canonicalize().ok();
        self.resources.iter().filter_map(move |(pointer, resource)| {
            let cwd = cwd(resource)?;
            let doubt =
                "it runs in the data folder, whose files it can't use; give it a `cwd` outside `data_dir`";
            cwd.canonicalize().ok()?.starts_with(data_dir.as_ref()?).then(|| Mistake::at(pointer, doubt))
        })
    }
}

/// Where the processes of a sandboxed server run.
fn cwd(resource: &Resource) -> Option<&Path> {
    resource.as_server().filter(|server| server.is_sandboxed())?.working_folder()
}

/// The installed package that each user's process runs. What one wrote beside its code, all would read.
fn package_for_many_users(resource: &Resource) -> Option<PathBuf> {
    let stdio =
        resource.as_server().filter(|server| server.is_sandboxed() && !server.shareable)?.stdio.as_ref()?;
    ProgramFiles::find(&stdio.command, &stdio.env, stdio.cwd.as_deref()).package()
}

/// Without links, as far as it exists.
fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let resolve = |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.clone())
}

/// Where `toolgate login` saves its keys. The operator's shell may have `XDG_CONFIG_HOME` or not.
fn login_folders(home: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    let bases =
        [std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from), home.map(|home| home.join(".config"))];
    bases.into_iter().flatten().filter(|base| base.is_absolute()).map(|base| base.join("toolgate"))
}

/// The folders of `secrets` that hold nothing else, such as one that a secret store fills.
fn folders_of_secrets_alone(secrets: &[PathBuf]) -> Vec<PathBuf> {
    let secrets = Vec::from_iter(secrets.iter().filter(|path| path.is_file()));
    let files = BTreeSet::from_iter(secrets.iter().map(|path| real(path)));
    let folders = secrets.into_iter().chain(&files).filter_map(|path| Some(real(&path.parent()?.join("."))));
    let leads_to_secret = |entry: walkdir::Result<walkdir::DirEntry>| {
        entry.is_ok_and(|entry| {
            let entry = real(entry.path());
            files.iter().any(|file| file.starts_with(&entry))
        })
    };
    let holds_nothing_else =
        |folder: &PathBuf| WalkDir::new(folder).min_depth(1).into_iter().all(leads_to_secret);
    BTreeSet::from_iter(folders).into_iter().filter(holds_nothing_else).collect()
}

/// The files that these parameters of a database's URL, and these variables, name.
fn postgres_files(url: &str, parameters: &[&str], variables: &[&str]) -> Vec<PathBuf> {
    let query = url.split_once('?').map_or("", |(_, query)| query);
    let given: Vec<(String, PathBuf)> = serde_urlencoded::from_str(query).unwrap_or_default();
    let in_url = given.into_iter().filter(|(name, _)| parameters.contains(&name.as_str()));
    in_url
        .map(|(_, path)| path)
        .chain(variables.iter().filter_map(std::env::var_os).map(PathBuf::from))
        .collect()
}

/// If the database is a link out of the data folder, SQLite keeps its latest changes beside the link's target.
fn sqlite_files(database: &Path) -> Vec<PathBuf> {
    let Ok(target) = database.read_link() else { return Vec::new() };
    let real = database.canonicalize().unwrap_or_else(|_| database.with_file_name(target));
    let with_ending = |ending| {
        let mut name = real.clone().into_os_string();
        name.push(ending);
        PathBuf::from(name)
    };
    ["-wal", "-shm"].map(with_ending).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_in_a_database_url_is_found() {
        let files =
            postgres_files("postgres://db/x?sslcert=/tls/cert&sslkey=%2Ftls%2Fmy%20key", &["sslkey"], &[]);
        assert_eq!(files, [Path::new("/tls/my key")]);
    }

    #[test]
    fn only_a_folder_that_holds_nothing_but_secrets_is_one_of_secrets() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let secrets = ["keys/a", "keys/b", "mixed/a", "busy/a"].map(|name| root.join(name));
        for file in secrets.iter().chain([&root.join("mixed/notes")]) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        std::fs::create_dir(root.join("busy/cache")).unwrap();
        assert_eq!(folders_of_secrets_alone(&secrets), [root.join("keys")]);
    }
}
