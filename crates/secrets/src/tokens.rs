//! Tokens that are known by their own form.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use self::Alphabet::{Alphanumeric, Dotted, Path, Upper, UrlSafe};
use self::Prefix::{Common, EndsWords, Unique};
use crate::words::{LONG, is_base64, is_path, is_url_safe, is_word_start, is_words, run, starts_sentence};
use crate::{Findings, Kind};

/// No secret but a private key is taken to be longer.
pub const MAX_TOKEN_BYTES: usize = 8192;
/// Of the forms that can be written with only letters, digits, `_` and `.`.
pub(crate) const SHORTEST_PLAIN_TOKEN: usize = 20;

pub(crate) struct Form {
    provider: &'static str,
    /// One that ends in a slash is an address, and no part of the secret.
    pub prefix: &'static str,
    rarity: Prefix,
    alphabet: Alphabet,
    /// Of what follows the prefix.
    shortest: usize,
    longest: usize,
}

#[derive(Clone, Copy)]
enum Prefix {
    Unique,
    /// Names start so too, as `npm_config_registry` does, so a long unbroken stretch must follow.
    Common,
    /// Words also end so, as `task-` does, so it must start a word or be followed by what no id looks like.
    EndsWords,
}

#[derive(Clone, Copy)]
enum Alphabet {
    Upper,
    Alphanumeric,
    UrlSafe,
    Dotted,
    Path,
}

const fn form(
    provider: &'static str,
    prefix: &'static str,
    rarity: Prefix,
    alphabet: Alphabet,
    [shortest, longest]: [usize; 2],
) -> Form {
    Form { provider, prefix, rarity, alphabet, shortest, longest }
}

pub(crate) const FORMS: [Form; 63] = [
    form("toolgate", "tg_", Common, UrlSafe, [21, 128]),
    form("github", "ghp_", Unique, Alphanumeric, [20, 255]),
    form("github", "gho_", Unique, Alphanumeric, [20, 255]),
    form("github", "ghu_", Unique, Alphanumeric, [20, 255]),
    form("github", "ghs_", Unique, Alphanumeric, [20, 255]),
    form("github", "ghr_", Unique, Alphanumeric, [20, 255]),
    form("github", "github_pat_", Unique, UrlSafe, [13, 255]),
    form("gitlab", "glpat-", Unique, Dotted, [18, 320]),
    form("gitlab", "gldt-", Unique, Dotted, [20, 320]),
    form("gitlab", "glrt-", Unique, Dotted, [20, 320]),
    form("gitlab", "glptt-", Unique, Dotted, [20, 320]),
    form("gitlab", "glcbt-", Unique, Dotted, [20, 320]),
    form("gitlab", "gloas-", Unique, Dotted, [20, 320]),
    form("slack", "xoxa-", Unique, UrlSafe, [16, 255]),
    form("slack", "xoxb-", Unique, UrlSafe, [16, 255]),
    form("slack", "xoxc-", Unique, UrlSafe, [16, 255]),
    form("slack", "xoxe-", Unique, UrlSafe, [16, 255]),
    form("slack", "xoxp-", Unique, UrlSafe, [16, 255]),
    form("slack", "xoxr-", Unique, UrlSafe, [16, 255]),
    form("slack", "xoxs-", Unique, UrlSafe, [16, 255]),
    form("slack", "xapp-", Common, UrlSafe, [16, 255]),
    form("slack", "hooks.slack.com/services/", Unique, Path, [24, 128]),
    form("discord", "discord.com/api/webhooks/", Common, Path, [40, 128]),
    form("stripe", "sk_live_", Common, Alphanumeric, [16, 255]),
    form("stripe", "sk_test_", Common, Alphanumeric, [16, 255]),
    form("stripe", "rk_live_", Common, Alphanumeric, [16, 255]),
    form("stripe", "rk_test_", Common, Alphanumeric, [16, 255]),
    form("stripe", "whsec_", Unique, Alphanumeric, [24, 128]),
    form("aws", "AKIA", Unique, Upper, [16, 20]),
    form("aws", "ASIA", EndsWords, Upper, [16, 20]),
    form("google", "AIza", Unique, UrlSafe, [30, 48]),
    form("google", "ya29.", Unique, Dotted, [20, 2048]),
    form("google", "GOCSPX-", Unique, UrlSafe, [20, 64]),
    form("anthropic", "sk-ant-", EndsWords, UrlSafe, [17, 255]),
    form("openai", "sk-", EndsWords, UrlSafe, [20, 255]),
    form("groq", "gsk_", Common, Alphanumeric, [40, 128]),
    form("xai", "xai-", Common, Alphanumeric, [40, 128]),
    form("perplexity", "pplx-", Unique, Alphanumeric, [40, 128]),
    form("huggingface", "hf_", Common, Alphanumeric, [30, 64]),
    form("replicate", "r8_", EndsWords, Alphanumeric, [36, 64]),
    form("npm", "npm_", Common, Alphanumeric, [30, 64]),
    form("pypi", "pypi-AgE", Unique, UrlSafe, [40, 1024]),
    form("rubygems", "rubygems_", Common, Alphanumeric, [40, 64]),
    form("docker", "dckr_pat_", Unique, UrlSafe, [20, 64]),
    form("sendgrid", "SG.", EndsWords, Dotted, [60, 80]),
    form("shopify", "shpat_", Unique, Alphanumeric, [32, 64]),
    form("shopify", "shpca_", Unique, Alphanumeric, [32, 64]),
    form("shopify", "shpss_", Unique, Alphanumeric, [32, 64]),
    form("square", "sq0atp-", Unique, UrlSafe, [22, 64]),
    form("square", "sq0csp-", Unique, UrlSafe, [40, 64]),
    form("digitalocean", "dop_v1_", Unique, Alphanumeric, [60, 80]),
    form("digitalocean", "doo_v1_", Unique, Alphanumeric, [60, 80]),
    form("databricks", "dapi", EndsWords, Alphanumeric, [32, 40]),
    form("vault", "hvs.", Common, UrlSafe, [24, 512]),
    form("linear", "lin_api_", Unique, Alphanumeric, [32, 64]),
    form("notion", "ntn_", Common, Alphanumeric, [40, 64]),
    form("atlassian", "ATATT3", Unique, UrlSafe, [60, 255]),
    form("grafana", "glsa_", Unique, UrlSafe, [32, 64]),
    form("sentry", "sntryu_", Unique, Alphanumeric, [60, 80]),
    form("postman", "PMAK-", Unique, UrlSafe, [50, 80]),
    form("supabase", "sb_secret_", Common, UrlSafe, [22, 64]),
    form("tailscale", "tskey-", Common, UrlSafe, [24, 128]),
    form("age", "AGE-SECRET-KEY-1", Unique, Upper, [58, 64]),
];

impl Alphabet {
    fn has(self, byte: u8) -> bool {
        match self {
            Upper => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Alphanumeric => byte.is_ascii_alphanumeric(),
            UrlSafe => is_url_safe(byte),
            Dotted => is_url_safe(byte) || byte == b'.',
            Path => is_url_safe(byte) || byte == b'/',
        }
    }
}

impl Form {
    pub fn read(&self, findings: &mut Findings<'_>, at: usize) -> Option<usize> {
        let (text, start) = (findings.text, at + self.prefix.len());
        if !text[at..].starts_with(self.prefix.as_bytes()) {
            return None;
        }
        let body = without_full_stop(run(text, start, self.longest, |byte| self.alphabet.has(byte)));
        let mut stretches =
            body.split(|byte| !byte.is_ascii_alphanumeric()).filter(|part| part.len() >= LONG);
        let is_token = body.len() >= self.shortest
            && match self.rarity {
                Unique => !is_words(body),
                EndsWords if !is_word_start(text, at) => stretches.any(is_mixed),
                Common | EndsWords => stretches.next().is_some() || is_mixed(body),
            };
        let first = if self.prefix.ends_with('/') { start } else { at };
        is_token.then(|| findings.add(first..start + body.len(), Kind::Token(self.provider)))
    }
}

/// Whether it changes between upper and lower case as often as random text does, and has a digit.
fn is_mixed(text: &[u8]) -> bool {
    let rises = text.windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    rises.count() >= 3 && text.iter().any(u8::is_ascii_digit)
}

fn without_full_stop(word: &[u8]) -> &[u8] {
    &word[..word.iter().rposition(|byte| *byte != b'.').map_or(0, |last| last + 1)]
}

/// Gives how far it has read, also if that was no JWT. A signed one has three parts, and an encrypted one five.
pub(crate) fn jwt(findings: &mut Findings<'_>, at: usize) -> usize {
    let text = findings.text;
    let part_end = |start| start + run(text, start, 2 * MAX_TOKEN_BYTES, is_url_safe).len();
    let (mut ends, mut count) = ([part_end(at); 5], 1);
    while ends[0] - at >= 10 && count < ends.len() && text.get(ends[count - 1]) == Some(&b'.') {
        ends[count] = part_end(ends[count - 1] + 1);
        count += 1;
    }
    let is_header =
        ["eyJhbGci", "eyJ0eXAi", "eyJraWQi"].iter().any(|start| text[at..].starts_with(start.as_bytes()));
    let is_encrypted = count == 5 && ends[4] - ends[3] > LONG;
    let token = without_full_stop(&text[at..ends[if is_encrypted { 4 } else { count.min(3) - 1 }]]);
    // One that was cut short is still known by its header, or by its claims.
    let has_claims = count > 1 && text[ends[0]..].starts_with(b".ey");
    match token.len() >= 24 && (is_header || has_claims || (count > 2 && !is_words(&text[ends[0]..ends[2]])))
    {
        true => findings.add(at..at + token.len(), Kind::Jwt),
        false => ends[0],
    }
}

/// After the word `Bearer`, where no header's name says that a credential follows.
pub(crate) fn bearer(findings: &mut Findings<'_>, after: usize) -> Option<usize> {
    let text = findings.text;
    let spaces =
        if text[after..].starts_with(b"%20") { 3 } else { run(text, after, 8, |byte| byte == b' ').len() };
    let start = Some(after + spaces).filter(|_| spaces > 0)?;
    let fits = |byte| is_base64(byte) || matches!(byte, b'-' | b'_' | b'.' | b'~');
    let token = without_full_stop(run(text, start, MAX_TOKEN_BYTES, fits));
    let end = start + token.len();
    let is_whole_text = after == "Bearer".len() && end == text.len();
    let is_token = token.len() >= if is_whole_text || !is_words(token) { 12 } else { LONG }
        && !is_path(token)
        && !starts_sentence(text, start, end);
    is_token.then(|| findings.add(start..end, Kind::Authorization))
}

/// After the word `Basic`, which starts sentences too, so what follows must decode to `user:password`.
pub(crate) fn basic(findings: &mut Findings<'_>, start: usize) -> Option<usize> {
    let token = run(findings.text, start, MAX_TOKEN_BYTES, is_base64);
    let unpadded = run(token, 0, usize::MAX, |byte| byte != b'=');
    let pair = String::from_utf8(STANDARD_NO_PAD.decode(unpadded).ok()?).ok()?;
    (pair.contains(':') && !pair.trim_end().contains(char::is_control) && !is_words(token))
        .then(|| findings.add(start..start + token.len(), Kind::Authorization))
}
