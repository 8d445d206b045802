//! The one pass over a text, which calls a reader wherever a secret could start.
//!
//! A reader is not called again within what it has found, and one that finds nothing reads only a bounded
//! stretch, or one in which it will not be called again. That keeps the time linear.

use crate::programs::PROGRAMS;
use crate::tokens::{self, FORMS, SHORTEST_PLAIN_TOKEN};
use crate::{Findings, Secret, assignment, declarations, flags, logins, markup, private_key, sql};

#[derive(Clone, Copy)]
enum Reader {
    Assignment,
    Flag,
    Url,
    Curl,
    Bearer,
    Basic,
    Jwt,
    PrivateKey,
    Element,
    Setting,
    Password,
    Identified,
    OracleLogin,
    EncodedKey,
    Call,
    Env,
    Directive,
}

const CUES: [(&str, Reader); 28] = [
    ("=", Reader::Assignment),
    (":", Reader::Assignment),
    ("-", Reader::Flag),
    ("/", Reader::OracleLogin),
    ("://", Reader::Url),
    ("curl", Reader::Curl),
    ("Bearer", Reader::Bearer),
    ("bearer", Reader::Bearer),
    ("BEARER", Reader::Bearer),
    ("Basic ", Reader::Basic),
    ("basic ", Reader::Basic),
    ("BASIC ", Reader::Basic),
    ("eyJ", Reader::Jwt),
    ("-----BEGIN", Reader::PrivateKey),
    ("<", Reader::Element),
    ("name=", Reader::Setting),
    ("key=", Reader::Setting),
    ("assword", Reader::Password),
    ("ASSWORD", Reader::Password),
    ("identified", Reader::Identified),
    ("Identified", Reader::Identified),
    ("IDENTIFIED", Reader::Identified),
    ("LS0tLS1CRUdJTi", Reader::EncodedKey),
    ("ENV ", Reader::Env),
    // Of `requirepass`, whose start is too common.
    ("irepass", Reader::Directive),
    ("masterauth", Reader::Directive),
    ("('", Reader::Call),
    ("(\"", Reader::Call),
];
/// The bits of the cues come first, then those of the forms, and from here those of the programs.
const FIRST_PROGRAM: usize = CUES.len() + FORMS.len();

/// A secret's last bytes may be the start of the next one.
const OVERLAP: usize = 12;

const BITS: usize = FIRST_PROGRAM + PROGRAMS.len();

const fn start_of(bit: usize) -> &'static [u8] {
    match bit {
        _ if bit < CUES.len() => CUES[bit].0,
        _ if bit < FIRST_PROGRAM => FORMS[bit - CUES.len()].prefix,
        _ => PROGRAMS[bit - FIRST_PROGRAM].stem,
    }
    .as_bytes()
}

/// For each of the first four places and each byte, a bit for each cue, form and program that can have it there.
static CANDIDATES: [[u128; 256]; 4] = {
    let (mut table, mut bit) = ([[0; 256]; 4], 0);
    while bit < BITS {
        let (start, mut cell) = (start_of(bit), 0);
        while cell < 4 * 256 {
            let (place, byte) = (cell / 256, cell % 256);
            if place >= start.len() || start[place] as usize == byte {
                table[place][byte] |= 1 << bit;
            }
            cell += 1;
        }
        bit += 1;
    }
    table
};

/// The same, where neighbours share a bit. It is quicker to ask, and rules out most of a text.
static FILTER: [[u32; 256]; 4] = {
    let (mut table, mut cell) = ([[0; 256]; 4], 0);
    while cell < 4 * 256 {
        let mut bits = CANDIDATES[cell / 256][cell % 256];
        while bits != 0 {
            let bit = bits.trailing_zeros() as usize;
            // A short one allows any byte after it, which would let too much pass for its neighbours.
            let shared = if start_of(bit).len() < 3 { start_of(bit).len() - 1 } else { 2 + bit * 30 / BITS };
            table[cell / 256][cell % 256] |= 1 << shared;
            bits &= bits - 1;
        }
        cell += 1;
    }
    table
};

/// A quick test for those who have many short texts. If it fails, [`find`](crate::find) would find nothing.
#[inline(always)]
pub fn may_hold_secret(text: &str) -> bool {
    const SIGN: u8 = 1;
    /// Ids, hashes, times and numbers have no such byte, and every secret has one in it or in its name.
    const WORD: u8 = 2;
    static CLASSES: [u8; 256] = {
        let (mut table, mut byte) = ([0; 256], 0);
        while byte < table.len() {
            table[byte] = match byte as u8 {
                b'0'..=b'9' | b'A'..=b'F' | b'a'..=b'f' | b'T' | b'Z' | b'.' => 0,
                b' ' | b'+' | b'-' | b'/' | b':' => SIGN,
                b'G'..=b'Y' | b'g'..=b'z' | b'_' => WORD,
                _ => SIGN | WORD,
            };
            byte += 1;
        }
        table
    };
    let class = |byte: u8| CLASSES[usize::from(byte)];
    match text.len() {
        length if length < "pwd=x".len() => false,
        ..SHORTEST_PLAIN_TOKEN => text.bytes().fold(0, |classes, byte| classes | class(byte)) == SIGN | WORD,
        _ => text.as_bytes().iter().any(|byte| class(*byte) & WORD != 0),
    }
}

/// In no order, and some may overlap.
pub(crate) fn scan(text: &[u8]) -> Vec<Secret> {
    let mut findings = Findings::in_text(text);
    // Where each cue's reader, and last that of the forms, has read to.
    let mut read_to = [0; CUES.len() + 1];
    let Some(last) = text.len().checked_sub(3) else { return Vec::new() };
    let passes =
        |bytes: &[u8]| (0..4).fold(!0, |bits, place| bits & FILTER[place][usize::from(bytes[place])]) != 0;
    let mut at = 0;
    while at <= last {
        at = text[at..].windows(4).position(passes).map_or(last, |skipped| at + skipped);
        let candidates =
            CANDIDATES.iter().zip(&text[at..]).fold(!0, |bits, (row, byte)| bits & row[usize::from(*byte)]);
        if candidates != 0 {
            try_candidates(&mut findings, at, candidates, &mut read_to);
        }
        at += 1;
    }
    findings.secrets
}

#[inline(never)]
fn try_candidates(findings: &mut Findings<'_>, at: usize, mut candidates: u128, read_to: &mut [usize]) {
    while candidates != 0 {
        let bit = candidates.trailing_zeros() as usize;
        candidates &= candidates - 1;
        if bit >= FIRST_PROGRAM {
            findings.command_line.note(findings.text, at, &PROGRAMS[bit - FIRST_PROGRAM]);
            continue;
        }
        let read_to = &mut read_to[bit.min(CUES.len())];
        if at < *read_to {
            continue;
        }
        let end = match CUES.get(bit) {
            None => FORMS[bit - CUES.len()].read(findings, at),
            Some((cue, _)) if cue.len() > 3 && !findings.text[at..].starts_with(cue.as_bytes()) => None,
            Some((cue, reader)) => match reader {
                Reader::Assignment => assignment::after_separator(findings, at),
                Reader::Flag => flags::read(findings, at),
                Reader::Url => assignment::url_password(findings, at + cue.len()),
                Reader::Curl => {
                    findings.last_curl = Some(at);
                    None
                }
                Reader::Bearer => tokens::bearer(findings, at + cue.len()),
                Reader::Basic => tokens::basic(findings, at + cue.len()),
                Reader::Jwt => Some(tokens::jwt(findings, at)),
                Reader::PrivateKey => private_key::read(findings, at),
                Reader::Element => markup::element(findings, at),
                Reader::Setting => markup::setting(findings, at + cue.len()),
                Reader::Password => sql::after_password(findings, at + cue.len())
                    .or_else(|| logins::new_password(findings, at + cue.len()))
                    .or_else(|| declarations::in_sentence(findings, at + cue.len())),
                Reader::EncodedKey => private_key::read_encoded(findings, at),
                Reader::Call => declarations::in_call(findings, at + cue.len()),
                Reader::Env => declarations::after_env(findings, at + cue.len()),
                Reader::Directive => declarations::after_blank(findings, at + cue.len()),
                Reader::OracleLogin => logins::oracle(findings, at),
                Reader::Identified => sql::identified(findings, at),
            },
        };
        *read_to = end.unwrap_or(at).saturating_sub(OVERLAP);
    }
}
