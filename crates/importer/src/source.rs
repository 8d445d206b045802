//! Where each client keeps its files, and what a file's path says of it.

use std::path::{Component, Path, PathBuf};

use model::McpClient;

use crate::ImportError;

/// The folders that paths start from.
pub(crate) struct Machine {
    pub home: Option<PathBuf>,
    pub current: PathBuf,
}

pub(crate) struct Source {
    /// As the user gave it, or `-`.
    pub path: PathBuf,
    pub client: Option<McpClient>,
    /// The folder that its servers run in. A user's own file has none, since it serves every project.
    pub project: Option<PathBuf>,
}

const PROJECT_FILES: [&str; 6] = [
    ".mcp.json",
    ".cursor/mcp.json",
    ".vscode/mcp.json",
    ".vscode/settings.json",
    ".codex/config.toml",
    ".gemini/settings.json",
];

fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Machine {
    pub fn this() -> Result<Self, ImportError> {
        Ok(Self {
            home: std::env::home_dir(),
            current: std::env::current_dir().map_err(ImportError::NoFolder)?,
        })
    }

    pub fn absolute(&self, path: &Path) -> PathBuf {
        self.resolve(&self.current, path)
    }

    /// `path` from `folder`, or from the home folder if it starts with `~`.
    pub fn resolve(&self, folder: &Path, path: &Path) -> PathBuf {
        let whole = match (path.strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => folder.join(path),
        };
        whole.components().filter(|part| *part != Component::CurDir).collect()
    }

    /// The project's files, and then the user's.
    pub fn find(&self) -> Vec<Source> {
        let mut paths = Vec::from_iter(PROJECT_FILES.map(|name| self.current.join(name)));
        for (path, _) in self.user_files() {
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        paths.iter().filter(|path| path.is_file()).map(|path| Source::at(path, self)).collect()
    }

    fn user_files(&self) -> Vec<(PathBuf, McpClient)> {
        let in_home = |name: &str| self.home.as_ref().map(|home| home.join(name));
        let mut files = vec![
            (self.claude_state(), McpClient::ClaudeCode),
            (in_home(".cursor/mcp.json"), McpClient::Cursor),
            (self.codex_settings(), McpClient::Codex),
            (in_home(".gemini/settings.json"), McpClient::Gemini),
            (in_home(".vscode-server/data/User/mcp.json"), McpClient::VsCode),
        ];
        let of_applications = [
            folder_in("XDG_CONFIG_HOME"),
            in_home(".config"),
            in_home("Library/Application Support"),
            folder_in("APPDATA").or(in_home("AppData/Roaming")),
        ];
        for folder in of_applications.into_iter().flatten() {
            files.push((Some(folder.join("Claude/claude_desktop_config.json")), McpClient::ClaudeDesktop));
            for profile in ["Code/User", "Code - Insiders/User"].map(|name| folder.join(name)) {
                files.extend(
                    ["mcp.json", "settings.json"].map(|name| (Some(profile.join(name)), McpClient::VsCode)),
                );
            }
        }
        files.into_iter().filter_map(|(path, client)| Some((path?, client))).collect()
    }

    fn claude_state(&self) -> Option<PathBuf> {
        Some(folder_in("CLAUDE_CONFIG_DIR").or(self.home.clone())?.join(".claude.json"))
    }

    fn codex_settings(&self) -> Option<PathBuf> {
        Some(
            folder_in("CODEX_HOME").or_else(|| Some(self.home.as_ref()?.join(".codex")))?.join("config.toml"),
        )
    }

    /// The files in which `client` may restrict the servers that it runs in `project`.
    pub fn settings_of(&self, client: McpClient, project: &Path) -> Vec<PathBuf> {
        let here_and_at_home = |names: &[&str]| {
            let folders = [Some(project), self.home.as_deref()].into_iter().flatten();
            Vec::from_iter(folders.flat_map(|folder| names.iter().map(move |name| folder.join(name))))
        };
        let mut paths = match client {
            McpClient::ClaudeCode => {
                let managed = [
                    "/etc/claude-code",
                    "/Library/Application Support/ClaudeCode",
                    r"C:\Program Files\ClaudeCode",
                ];
                let mut paths = here_and_at_home(&[".claude/settings.json", ".claude/settings.local.json"]);
                paths.extend(folder_in("CLAUDE_CONFIG_DIR").map(|folder| folder.join("settings.json")));
                paths.extend(managed.map(|folder| Path::new(folder).join("managed-settings.json")));
                paths.extend(self.claude_state());
                paths
            }
            McpClient::Gemini => {
                here_and_at_home(&[".gemini/settings.json", ".gemini/mcp-server-enablement.json"])
            }
            McpClient::Codex => {
                self.codex_settings().into_iter().chain([project.join(".codex/config.toml")]).collect()
            }
            McpClient::Cursor => here_and_at_home(&[".cursor/cli.json", ".cursor/cli-config.json"]),
            McpClient::ClaudeDesktop | McpClient::VsCode | McpClient::Opencode => Vec::new(),
        };
        paths.retain(|path| path.is_file());
        paths
    }
}

impl Source {
    pub fn at(path: &Path, machine: &Machine) -> Self {
        let source = |client, project: Option<&Path>| Self {
            path: path.into(),
            client,
            project: project.map(Into::into),
        };
        if path == Path::new("-") {
            return source(None, None);
        }
        let whole = machine.absolute(path);
        if let Some((_, client)) = machine.user_files().into_iter().find(|(known, _)| *known == whole) {
            return source(Some(client), None);
        }
        let folder = whole.parent().unwrap_or(&machine.current);
        let [folder_name, name] =
            [folder, &whole].map(|path| path.file_name().and_then(|name| name.to_str()));
        match (folder_name, name) {
            (_, Some(".claude.json")) => source(Some(McpClient::ClaudeCode), None),
            (_, Some(".mcp.json")) => source(Some(McpClient::ClaudeCode), Some(folder)),
            (_, Some("claude_desktop_config.json")) => source(Some(McpClient::ClaudeDesktop), Some(folder)),
            (Some(".claude"), _) => source(Some(McpClient::ClaudeCode), folder.parent()),
            (Some(".cursor"), _) => source(Some(McpClient::Cursor), folder.parent()),
            (Some(".vscode"), _) => source(Some(McpClient::VsCode), folder.parent()),
            (Some(".codex"), _) => source(Some(McpClient::Codex), folder.parent()),
            (Some(".gemini"), _) => source(Some(McpClient::Gemini), folder.parent()),
            // What a shell makes of `<(…)`.
            _ if whole.starts_with("/dev") || whole.starts_with("/proc") => source(None, None),
            _ => source(None, Some(folder)),
        }
    }
}
