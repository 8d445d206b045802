//! Short flags that take a password only in some programs: `-p` does in `mysql`, and not in `mkdir` or `ssh`.

use crate::words::{LONG, is_any_of, is_url_safe, run, run_before};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    /// As in `-pSECRET`. Alone, the flag makes the program ask, and the next argument is something else.
    Joined,
    Anywhere,
    /// Before any argument that is no flag, since the rest is another program's.
    Leading,
}

pub(crate) struct Program {
    /// How its names start.
    pub stem: &'static str,
    /// What may follow that.
    endings: &'static [&'static str],
    flag: u8,
    pub place: Place,
}

const fn program(stem: &'static str, endings: &'static [&'static str], flag: u8, place: Place) -> Program {
    Program { stem, endings, flag, place }
}

const MYSQL_TOOLS: &[&str] =
    &["", "admin", "binlog", "check", "dump", "import", "pump", "sh", "show", "slap", "upgrade"];
const MONGO_TOOLS: &[&str] = &["", "dump", "export", "files", "import", "restore", "sh", "stat", "top"];

pub(crate) const PROGRAMS: [Program; 18] = [
    program("mysql", MYSQL_TOOLS, b'p', Place::Joined),
    program("mariadb", MYSQL_TOOLS, b'p', Place::Joined),
    program("mongo", MONGO_TOOLS, b'p', Place::Anywhere),
    program("cqlsh", &[""], b'p', Place::Anywhere),
    program("redis-cli", &[""], b'a', Place::Anywhere),
    program("valkey-cli", &[""], b'a', Place::Anywhere),
    program("sqlcmd", &[""], b'P', Place::Anywhere),
    program("bcp", &[""], b'P', Place::Anywhere),
    program("sshpass", &[""], b'p', Place::Leading),
    // Only after one of `HAVE_LOGIN`.
    program("login", &[""], b'p', Place::Anywhere),
    program("ldap", &["add", "delete", "modify", "passwd", "search", "whoami"], b'w', Place::Anywhere),
    program("ipmitool", &[""], b'P', Place::Anywhere),
    program("mosquitto", &["pub", "sub"], b'P', Place::Anywhere),
    program("zip", &[""], b'P', Place::Anywhere),
    program("unzip", &[""], b'P', Place::Anywhere),
    program("7z", &["", "a", "z"], b'p', Place::Joined),
    program("rar", &[""], b'p', Place::Joined),
    program("unrar", &[""], b'p', Place::Joined),
];

const HAVE_LOGIN: [&str; 10] =
    ["az", "buildah", "cf", "crane", "docker", "nerdctl", "oc", "podman", "registry", "skopeo"];
/// These have the same flags for other things. To them, a word such as `mysql` is a host or a file.
const OTHERS: [&str; 12] =
    ["cp", "find", "grep", "install", "ls", "mkdir", "nc", "nmap", "ps", "scp", "ssh", "tar"];

impl Program {
    fn is_named(&self, name: &[u8]) -> bool {
        let ending = name.strip_suffix(b".exe").unwrap_or(name).strip_prefix(self.stem.as_bytes());
        ending.is_some_and(|ending| {
            is_any_of(ending.strip_prefix(b"-").or(ending.strip_prefix(b"_")).unwrap_or(ending), self.endings)
        })
    }

    /// The one that `word` runs, by its name or by a path such as `/usr/bin/mysql`, and unlike `/var/lib/mysql`.
    fn run_by(word: &[u8]) -> Option<&'static Self> {
        let name = run_before(word, word.len(), 2 * LONG, is_in_name);
        let folder = &word[..word.len() - name.len()];
        let is_run = matches!(folder, [] | [.., b'.', b'/'] | [.., b'b', b'i', b'n', b'/' | b'\\']);
        PROGRAMS.iter().find(|program| is_run && program.is_named(name))
    }
}

/// Follows the words of a command, to know whose flags they are.
#[derive(Default)]
pub(crate) struct Command {
    program: Option<&'static Program>,
    follows_flag: bool,
    follows_other: bool,
    may_log_in: bool,
}

impl Command {
    pub fn take(&mut self, word: &[u8]) {
        let (is_flag, is_other) = (word.starts_with(b"-") && word != b"--", is_any_of(word, &OTHERS));
        // Such as the host in `redis-cli -h mysql`.
        let is_value =
            self.follows_flag && self.program.is_some_and(|program| program.place != Place::Leading);
        if !is_flag && !is_value {
            let lasts = |program: &&Program| !is_other && program.place != Place::Leading;
            let is_run =
                |program: &&Program| !self.follows_other && (program.stem != "login" || self.may_log_in);
            self.program = Program::run_by(word).filter(is_run).or(self.program.filter(lasts));
        }
        (self.follows_flag, self.follows_other) = (is_flag, is_other && !is_value);
        self.may_log_in = is_any_of(word, &HAVE_LOGIN);
    }

    /// Where the password is, if `word` starts with the flag that takes one.
    pub fn password_place(&self, word: &[u8]) -> Option<Place> {
        self.program.filter(|program| word.starts_with(&[b'-', program.flag])).map(|program| program.place)
    }
}

/// The same in a text. It reads only onward, and only from a program's name to the end of its command.
#[derive(Default)]
pub(crate) struct CommandLine {
    command: Command,
    read_to: usize,
    quote: Option<u8>,
}

impl CommandLine {
    /// `at` is where the name of `program` may start.
    pub fn note(&mut self, text: &[u8], at: usize, program: &Program) {
        let name = run(text, at, 2 * LONG, is_in_name);
        if at < self.read_to || !program.is_named(name) {
            return;
        }
        self.read_until(text, at);
        let folder = run_before(text, at, 4, |byte| is_in_word(byte) || byte == b'\\');
        // An escaped line break is no folder, and nor is the name of a variable.
        let start = if folder.ends_with(b"\\n") || folder.ends_with(b"=") { at } else { at - folder.len() };
        if self.command.program.is_none() {
            let blanks = run_before(text, start, LONG, |byte| byte == b' ').len();
            (self.command, self.quote) = (Command::default(), None);
            self.command.take(run_before(text, start - blanks, LONG, is_in_name));
        }
        self.read_to = at + name.len();
        self.command.take(&text[start..self.read_to]);
        // In a list, each word has quotes of its own.
        if self.quote.is_none() && matches!(text.get(self.read_to), Some(b'"' | b'\'')) {
            self.read_to += 1;
        }
    }

    /// Of the flag at `at`.
    pub fn password_place(&mut self, text: &[u8], at: usize) -> Option<Place> {
        self.command.password_place(&text[at..])?;
        self.read_until(text, at);
        self.command.password_place(&text[at..])
    }

    fn read_until(&mut self, text: &[u8], end: usize) {
        while self.read_to < end && self.command.program.is_some() {
            let (at, word) = (self.read_to, run(&text[..end], self.read_to, usize::MAX, is_in_word));
            match text[at] {
                b'"' | b'\'' if self.quote.is_none() && is_closing(text, at) => {
                    self.command = Command::default()
                }
                byte @ (b'"' | b'\'') if self.quote.is_none_or(|quote| quote == byte) => {
                    self.quote = self.quote.xor(Some(byte));
                }
                b';' | b'|' | b'&' if self.quote.is_none() => self.command = Command::default(),
                b'\n' if self.quote.is_none() && !is_continued(text, at) => self.command = Command::default(),
                // A quoted text is one argument, whatever words it has.
                _ if self.quote.is_some() && !matches!(text[at - 1], b'"' | b'\'') => {}
                // The second is the mark of an item in YAML.
                _ if word.is_empty() || word == b"-" => {}
                _ => self.command.take(word),
            }
            self.read_to += word.len().max(1);
        }
    }
}

/// Whether the quote at `at` ends a string that the whole command is in, as after `sh -c`.
fn is_closing(text: &[u8], at: usize) -> bool {
    is_in_word(text[at - 1]) && text.get(at + 1).is_some_and(|next| b" \t\r\n;|&),]".contains(next))
}

/// Whether a command goes on after the line break at `at`, as one in a list does.
fn is_continued(text: &[u8], at: usize) -> bool {
    let line = &text[..at];
    let next = at + 1 + run(text, at + 1, 4 * LONG, |byte| byte == b' ').len();
    matches!(line.strip_suffix(b"\r").unwrap_or(line), [.., b'\\' | b',']) || text[next..].starts_with(b"- ")
}

fn is_in_name(byte: u8) -> bool {
    is_url_safe(byte) || byte == b'.'
}

fn is_in_word(byte: u8) -> bool {
    byte > b' '
        && !matches!(
            byte,
            b'"' | b'\'' | b'`' | b'\\' | b';' | b'|' | b'&' | b'(' | b')' | b'[' | b']' | b','
        )
}

/// Such as the `3306:3306` of `docker run --name mysql -p3306:3306`.
pub(crate) fn is_port_mapping(value: &[u8]) -> bool {
    let ports = value.strip_suffix(b"/tcp").unwrap_or(value);
    ports.contains(&b':') && ports.iter().all(|byte| byte.is_ascii_digit() || b":.".contains(byte))
}
