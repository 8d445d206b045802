//! What the words before a number, or its key, say that it is.

use std::cell::OnceCell;

use super::{count_before, count_from};
use crate::document::Value;

const REACH_BYTES: usize = 64;
const LONGEST_WORD: usize = 20;
/// These scripts have no spaces, so a word is looked for within its neighbours.
const UNSPACED: [(&str, Cue); 8] = [
    ("电话", Cue::Phone),
    ("電話", Cue::Phone),
    ("手机", Cue::Phone),
    ("携帯", Cue::Phone),
    ("전화", Cue::Phone),
    ("卡号", Cue::Card),
    ("信用卡", Cue::Card),
    ("カード", Cue::Card),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cue {
    Card,
    Ssn,
    Phone,
    /// A word such as `call` or `office`, which other numbers follow too.
    MaybePhone,
    Version,
    /// An identifier, a time or a size.
    Id,
    None,
}

enum Word {
    Cue(Cue),
    /// It may stand between a cue and its number, as in `my card number is`.
    Filler,
    /// Both, as in `work: …` and in `phone (work): …`.
    PhoneLabel,
}

/// What is before one place in a value. Few numbers need it, so it is read only when it is first asked.
pub(super) struct Context<'a> {
    before: &'a [u8],
    value: &'a Value<'a>,
    cue: OnceCell<Cue>,
}

impl<'a> Context<'a> {
    pub fn new(text: &'a str, value: &'a Value<'a>, at: usize) -> Self {
        Self { before: &text.as_bytes()[..at], value, cue: OnceCell::new() }
    }

    pub fn cue(&self) -> Cue {
        *self.cue.get_or_init(|| {
            let mut otherwise = Cue::None;
            let in_names = || {
                let in_name = |name: Option<&str>| {
                    // A key of the protocol must hide nothing where it is only data.
                    let name = name.filter(|name| *name != "taskId")?.as_bytes();
                    let end = name.len() - count_before(name, name.len(), 4, |byte| byte.is_ascii_digit());
                    last_cue(&name[..end], &mut Cue::None)
                };
                let cue = in_name(self.value.name()).or_else(|| in_name(self.value.outer_name()));
                // As a key, `text` or `message` says nothing.
                cue.filter(|cue| *cue != Cue::MaybePhone)
            };
            let cue = last_cue(self.before, &mut otherwise).or_else(in_names);
            cue.filter(|cue| *cue != Cue::None).unwrap_or(otherwise)
        })
    }
}

pub(super) fn names_personal_data(name: &str) -> bool {
    let name = name.trim_end_matches(|last: char| last.is_ascii_digit());
    matches!(last_cue(name.as_bytes(), &mut Cue::None), Some(Cue::Card | Cue::Ssn | Cue::Phone))
}

/// What the last word that is no filler says. `None` if the text has no such word.
fn last_cue(text: &[u8], otherwise: &mut Cue) -> Option<Cue> {
    let (floor, mut end) = (text.len().saturating_sub(REACH_BYTES), text.len());
    while end > floor {
        let length = match text[end - 1] {
            // Another number, or its placeholder, has taken whatever cue is before it.
            b'0'..=b'9' => return Some(Cue::None),
            b'n' | b't' if text[..end - 1].ends_with(b"\\") => 0,
            b'A'..=b'Z' => count_before(text, end, LONGEST_WORD, |byte| byte.is_ascii_uppercase()),
            b'a'..=b'z' | 0x80.. => {
                let lower =
                    count_before(text, end, REACH_BYTES, |byte| byte.is_ascii_lowercase() || byte > 127);
                lower + count_before(text, end - lower, 1, |byte| byte.is_ascii_uppercase())
            }
            _ => 0,
        };
        if length > 0 {
            match meaning(&text[end - length..end]) {
                Word::Cue(cue) => return Some(cue),
                Word::PhoneLabel => *otherwise = Cue::MaybePhone,
                Word::Filler => {}
            }
        }
        end -= length.max(1);
    }
    (floor > 0).then_some(Cue::None)
}

/// Whether a word such as `fax` or `(office)` comes just after `end`, as in a signature.
pub(super) fn has_phone_label_after(text: &[u8], end: usize) -> bool {
    let start = end + count_from(text, end, 3, |byte| matches!(byte, b' ' | b'-' | b'('));
    let end = start + count_from(text, start, LONGEST_WORD, |byte| byte.is_ascii_alphabetic());
    let next = end + count_from(text, end, 1, |byte| byte == b' ');
    // In `1 200 300 mobile users` the word belongs to the next, and in `fax: …` to the next number.
    matches!(meaning(&text[start..end]), Word::Cue(Cue::Phone) | Word::PhoneLabel)
        && !text.get(next).is_some_and(|byte| byte.is_ascii_alphabetic() || *byte == b':')
}

fn meaning(word: &[u8]) -> Word {
    let mut lower = [0; LONGEST_WORD];
    for (to, from) in lower.iter_mut().zip(word) {
        *to = from.to_ascii_lowercase();
    }
    let lower = &lower[..word.len().min(LONGEST_WORD)];
    let stem = lower.strip_suffix(b"number").filter(|stem| !stem.is_empty()).unwrap_or(lower);
    if !word.is_ascii() {
        return Word::Cue(foreign_cue(&String::from_utf8_lossy(word).to_lowercase()));
    }
    Word::Cue(match stem {
        b"card" | b"cards" | b"creditcard" | b"debitcard" | b"cardno" | b"cc" | b"ccn" | b"ccnum" => {
            Cue::Card
        }
        b"pan" | b"visa" | b"mastercard" | b"amex" | b"maestro" | b"jcb" | b"unionpay" => Cue::Card,
        b"kreditkarte" | b"kartennummer" | b"carte" | b"tarjeta" | b"carta" => Cue::Card,
        b"ssn" | b"ssns" | b"ss" | b"social" | b"socialsecurity" => Cue::Ssn,
        b"phone" | b"phones" | b"telephone" | b"tel" | b"ph" | b"mobile" | b"mob" | b"cell" => Cue::Phone,
        b"cellphone" | b"mobilephone" | b"homephone" | b"workphone" | b"phoneno" | b"landline" => Cue::Phone,
        b"fax" | b"hotline" | b"msisdn" | b"whatsapp" | b"telefon" | b"telefono" | b"telefone" => Cue::Phone,
        b"telefoon" | b"telefonnummer" | b"mobil" | b"celular" => Cue::Phone,
        b"call" | b"called" | b"calling" | b"dial" | b"ring" | b"reach" | b"reached" => Cue::MaybePhone,
        b"contact" | b"text" | b"sms" | b"message" | b"messages" | b"answer" | b"answering" => {
            Cue::MaybePhone
        }
        b"version" | b"versions" | b"ver" | b"v" | b"release" | b"build" | b"revision" => Cue::Version,
        b"firmware" | b"section" | b"chapter" | b"clause" | b"oid" => Cue::Version,
        b"id" | b"ids" | b"gid" | b"uid" | b"sid" | b"snowflake" | b"serial" | b"tracking" | b"sku" => {
            Cue::Id
        }
        b"timestamp" | b"ts" | b"nonce" | b"seed" | b"hash" | b"cursor" | b"offset" | b"size" => Cue::Id,
        b"sizes" | b"bytes" | b"inode" | b"isbn" => Cue::Id,
        b"office" | b"desk" | b"home" | b"work" | b"direct" => return Word::PhoneLabel,
        b"number" | b"numbers" | b"num" | b"no" | b"nr" | b"value" | b"digits" | b"security" | b"e"
        | b"s" | b"is" | b"was" | b"are" | b"at" | b"on" | b"to" | b"of" | b"the" | b"my" | b"me" | b"us"
        | b"our" | b"your" | b"his" | b"her" | b"him" | b"their" | b"them" | b"new" | b"primary"
        | b"main" | b"back" => {
            return Word::Filler;
        }
        _ => Cue::None,
    })
}

fn foreign_cue(word: &str) -> Cue {
    match word {
        "téléphone" | "tél" | "teléfono" | "móvil" | "телефон" | "тел" => Cue::Phone,
        "cartão" | "карта" | "карты" => Cue::Card,
        _ => UNSPACED.iter().find(|(cue, _)| word.contains(cue)).map_or(Cue::None, |(_, cue)| *cue),
    }
}
