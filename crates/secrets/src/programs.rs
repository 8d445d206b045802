//! Arguments that are a password only in some programs: `-p` takes one in `mysql`, and not in `mkdir` or `ssh`.

use crate::words::{LONG, is_any_of, is_url_safe, run, run_before};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    /// As in `-pSECRET`. Alone, the flag makes the program ask, and the next argument is something else.
    Joined,
    Anywhere,
    /// Before any argument that is no flag, since the rest is another program's.
    Leading,
}

/// An argument that holds a password, and has no flag before it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operand {
    /// What follows the word `password`.
    NewPassword,
    /// The first operand, or what follows one of [`ORACLE_KEYWORDS`].
    OracleLogin,
}

pub(crate) struct Program {
    /// How its names start.
    pub stem: &'static str,
    /// What may follow that.
    endings: &'static [&'static str],
    flag: Option<u8>,
    pub place: Place,
    operand: Option<Operand>,
}

const fn program(stem: &'static str, endings: &'static [&'static str], flag: u8, place: Place) -> Program {
    Program { stem, endings, flag: Some(flag), place, operand: None }
}

const fn mysql_admin(stem: &'static str) -> Program {
    Program { operand: Some(Operand::NewPassword), ..program(stem, &["admin"], b'p', Place::Joined) }
}

const fn oracle(stem: &'static str) -> Program {
    Program { stem, endings: &[""], flag: None, place: Place::Anywhere, operand: Some(Operand::OracleLogin) }
}

const ORACLE_KEYWORDS: [&str; 4] = ["auxiliary", "catalog", "target", "userid"];

const MYSQL_TOOLS: &[&str] =
    &["", "binlog", "check", "dump", "import", "pump", "sh", "show", "slap", "upgrade"];
const MONGO_TOOLS: &[&str] = &["", "dump", "export", "files", "import", "restore", "sh", "stat", "top"];

pub(crate) const PROGRAMS: [Program; 27] = [
    mysql_admin("mysql"),
    mysql_admin("mariadb"),
    oracle("sqlplus"),
    oracle("sqlcl"),
    oracle("sqlldr"),
    oracle("expdp"),
    oracle("impdp"),
    oracle("rman"),
    oracle("dgmgrl"),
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
#[derive(Clone, Copy, Default)]
pub(crate) struct Command {
    program: Option<&'static Program>,
    follows_flag: bool,
    follows_other: bool,
    may_log_in: bool,
    has_flags: bool,
    has_operands: bool,
    /// Whether the last word says that the program's [`Operand`] is next.
    follows_keyword: bool,
}

impl Command {
    pub fn take(&mut self, word: &[u8]) {
        let (is_flag, is_other) = (word.starts_with(b"-") && word != b"--", is_any_of(word, &OTHERS));
        // Such as the host in `redis-cli -h mysql`.
        let is_value =
            self.follows_flag && self.program.is_some_and(|program| program.place != Place::Leading);
        self.note_operand(word, is_flag, is_value);
        if !is_flag && !is_value {
            let lasts = |program: &&Program| !is_other && program.place != Place::Leading;
            let is_run =
                |program: &&Program| !self.follows_other && (program.stem != "login" || self.may_log_in);
            let started = Program::run_by(word).filter(is_run);
            if started.is_some() {
                *self = Self::default();
            }
            self.program = started.or(self.program.filter(lasts));
        }
        (self.follows_flag, self.follows_other) = (is_flag, is_other && !is_value);
        self.may_log_in = is_any_of(word, &HAVE_LOGIN);
    }

    fn note_operand(&mut self, word: &[u8], is_flag: bool, is_value: bool) {
        self.follows_keyword = match self.program.and_then(|program| program.operand) {
            Some(Operand::NewPassword) => {
                (self.has_flags || !self.has_operands) && is_any_of(word, &["password", "old-password"])
            }
            Some(Operand::OracleLogin) => {
                is_any_of(word.strip_suffix(b"=").unwrap_or(word), &ORACLE_KEYWORDS)
            }
            None => return,
        };
        // After a flag that takes no value, as in `sqlplus -S @run.sql`, only a word's form tells.
        let is_operand = !is_value || word.iter().any(|byte| b"/@=".contains(byte));
        self.has_flags |= is_flag;
        self.has_operands |= !is_flag && is_operand && !self.follows_keyword && !word.starts_with(b"flush-");
    }

    /// What the next word is, if it may hold a password.
    pub fn operand(&self) -> Option<Operand> {
        let is_first = |operand| operand == Operand::OracleLogin && !self.has_operands;
        self.program?.operand.filter(|operand| self.follows_keyword || is_first(*operand))
    }

    /// Whether its words so far could be those of a sentence that names the program.
    pub fn may_be_prose(&self) -> bool {
        match self.operand() {
            Some(Operand::OracleLogin) => !self.has_flags && !self.follows_keyword,
            _ => !self.has_flags || self.has_operands,
        }
    }

    /// Where the password is, if `word` starts with the flag that takes one.
    pub fn password_place(&self, word: &[u8]) -> Option<Place> {
        let program = self.program?;
        word.starts_with(&[b'-', program.flag?]).then_some(program.place)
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
        if !program.stem.bytes().zip(&text[at..]).all(|(wanted, byte)| wanted == *byte) {
            return;
        }
        let name = run(text, at, 2 * LONG, is_in_name);
        // Before a slash it is a folder, or a user as in `sqlplus rman/PASSWORD`.
        let is_user =
            program.operand == Some(Operand::OracleLogin) && text.get(at + name.len()) == Some(&b'/');
        if at < self.read_to || is_user || !program.is_named(name) {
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

    /// The command as it stands at `at`, if its program has an [`Operand`].
    pub fn before(&mut self, text: &[u8], at: usize) -> Option<&Command> {
        self.command.program?.operand?;
        self.read_until(text, at);
        (self.read_to == at).then_some(&self.command)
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
