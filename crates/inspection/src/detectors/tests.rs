use serde_json::{Value, json};

use crate::{Detector, Document, Scanner, Shape};

/// Made here, so that no scanner takes this file for a leak.
const TOKEN: &str = concat!("ghp_", "q7Zr2LmX9vKp4TnB8wYc3HdF6jGs1AeU5oRi");
const RANDOM: &str = "q7Zr2LmX9vKp4TnB8wYc3HdF6jGs1AeU5oRiQ0xNzWbM7kVt2PyC9fLh4DgJ8uSa";
const JWT: &str = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm4ifQ.c2ln-bmF0_dXJlMDEyMzQ1Njc4OQ";

/// In each of the JSON texts, `detector` finds what is between `«` and `»`, and no detector finds anything else.
#[track_caller]
fn check_json(detector: Detector, cases: &[&str]) {
    let scanner = Scanner::new(Detector::EACH, &[]).unwrap();
    let mut wrong = Vec::new();
    for marked in cases {
        let (json, quoted) = (marked.replace(['«', '»'], ""), marked.split('«').skip(1));
        let decode = |part: &str| serde_json::from_str::<String>(&format!("\"{part}\"")).unwrap();
        let expected = quoted.map(|rest| (detector.as_str().into(), decode(rest.split('»').next().unwrap())));
        let document = Document::read(&json, Shape::Plain).unwrap();
        let found =
            scanner.scan(&document).into_iter().map(|one| (one.kind, document.text()[one.range].to_owned()));
        let found = Vec::from_iter(found);
        if found != Vec::from_iter(expected) {
            wrong.push(format!("{marked}\n  found {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[track_caller]
fn check(detector: Detector, texts: &[&str]) {
    let cases = Vec::from_iter(texts.iter().map(|text| Value::from(*text).to_string()));
    check_json(detector, &Vec::from_iter(cases.iter().map(String::as_str)));
}

#[test]
fn a_card_needs_its_checksum_and_an_issuer_or_a_word() {
    check(
        Detector::CreditCard,
        &[
            "«4111111111111111», «4111 1111 1111 1111» 12/26 and «5500-0000-0000-0004».",
            "«3782 822463 10005» or «378282246310005»; ann,«6011.0009.9013.9424»,1",
            "«4111 1111 1111 1111» «5500 0000 0000 0004» and 2 «4111111111111111» 123",
            "«４１１１\u{a0}１１１１\u{a0}１１１１\u{a0}１１１１» «41\u{200b}11111111\u{ad}111111» «٤١١١١١١١١١١١١١١١»",
            "My card number is «4222222222222». cc: «41 11 11 11 11 11 11 11», card-«4111111111111111»",
            r"a\n«4111111111111111» ?q=pay%20«4111111111111111»",
            "paid\u{200b}«4111111111111111»",
            "x://c/?card=«4111%201111%201111%201111»&q=«5500+0000+0000+0004»",
            "4111111111111112 4222222222222, 0.4111111111111111 4111111111111111.5 a4111111111111111f",
            "/orders/4111111111111111, id 4111111111111111, card 1700000000004, 41111111-1111-1111-a111-111111111111",
        ],
    );
    check_json(
        Detector::CreditCard,
        &[
            r#"{"n": «4111111111111111», "f": «4111111111111111».0, "card": {"number": «4222222222222»}}"#,
            r#"{"id": 4111111111111111, "cardId": "4111111111111111", "«4111111111111111»": 1}"#,
            r#"["4111 1111", "1111 1111", 4111, 1111, 1111, 1111]"#,
        ],
    );
}

#[test]
fn an_iban_needs_its_country_s_length_and_its_checksum() {
    check(
        Detector::Iban,
        &[
            "«DE89370400440532013000», «GB82 WEST 1234 5698 7654 32» now, «no9386011117947».",
            "IBAN:«FR14-2004-1010-0505-0001-3M02-606» «BE68\u{a0}5390\u{a0}0754\u{a0}7034» 100",
            "?to=«GB82%20WEST%201234%205698%207654%2032»&from=«BE68+5390+0754+7034»",
            "DE89370400440532013001 DE893704004405320130000 XX89370400440532013000 aDE89370400440532013000 DE89 0a1b2c3d-0a1b-4a1b-be68-539007547034",
        ],
    );
}

#[test]
fn an_ssn_needs_its_grouping_or_a_word() {
    check(
        Detector::UsSsn,
        &[
            "«078-05-1120», «078 05 1120», «078.05.1120», «078\u{2011}05\u{2011}1120»",
            "SSN: «078051120». Her social security number is «078051120»",
            "078051120, 000-12-3456, 666-12-3456, 900-12-3456, 123-00-4567, 123-45-0000, 1-078-05-1120, A-078-05-1120",
        ],
    );
    check_json(Detector::UsSsn, &[r#"{"ssn": "«078051120»", "employee_ssn": «178051120», "n": 178051120}"#]);
}

#[test]
fn a_phone_number_needs_a_form_or_a_word() {
    check(
        Detector::Phone,
        &[
            "«+14155550123», «+1 (415) 555-0123» 24 hours, «+44 (0)20 7946 0958», («+49 30 901820»), «(+33) 1 23 45 67 89»",
            "«(415) 555-0123», «415.555.0123», «1-415-555-0123 ext. 12», «415 555 0123», «555-123-4567» (24 hours)",
            "«020 7946 0958», «01.84.17.61.18», «(11) 4233-6306», «0044 20 7946 0958», ?to=«%2B14155550123»",
            "Tel: «030/901820», phone (work): «555 0123», call me at «4155550123», 电话：«13800138000»",
            "«+44 20 7946 0958» / «020 7946 0958» or «+44 20 7946 0958» - «020 7946 0959»",
            "batch sizes: 256 512 1024, 100+200+3000, 1700000000+0100",
            "«555 0123» fax\n«555 0124» (office)",
            "4155550123, 555 0123, 1 200 300 mobile users, call 12345678 failed, phone 2024-01-15, 02134-1234",
            "+37.7749295, +25 000 000, +2024-01-15, 1e+1234567890, 01-02-2024 10:30, 0-306-40615-2, 12 415 555 0123 9",
        ],
    );
    check_json(
        Detector::Phone,
        &[
            r#"{"phone": «4155550123», "phoneNumbers": ["«5550123»"], "mobile": {"number": "«5550123»"}, "phone2": «5550123»}"#,
            r#"[{"name": "Phone", "value": "«5550123»"}, {"name": "Total", "value": "5550123"}]"#,
            r#"{"phone_id": 4155550123, "text": "4155550123", "phone": {"created": 1700000000}, "a": ["phone", 5550123]}"#,
        ],
    );
}

#[test]
fn an_email_address_is_told_from_what_else_has_an_at_sign() {
    check(
        Detector::Email,
        &[
            "<«ann.o'lee+a@mail.example.co.uk»>, '«b@example.com»'. mailto:«c@example.com»?x «josé@bücher.de»",
            r"?to=«ann%40example.com»&b=%20«b@example.com» a\n«c@example.com» 请联系«d@example.com»谢谢",
            "«ann＠example．com» https://example.com/u/«ann@example.com» so...«e@example.com»--Eve",
            "ssh deploy@build.example.com",
            "logo@2x.png git@github.com:a/b react@19.0.0 a@b.c @example.com ann@localhost ssh://ann@example.com x@np.eye(2)",
        ],
    );
}

#[test]
fn an_ip_address_is_told_from_a_version() {
    check(
        Detector::IpAddress,
        &[
            "«203.0.113.7», http://«10.0.0.1»:80/, «8.8.8.8». «192.168.1.1»-«192.168.1.9» ::ffff:«198.51.100.2»",
            "«2001:db8::1», [«2a00:1450:4001:81b::200e»]:443 ip:«fe80::1ff:fe23:4567:890a»%eth0 «fdab:1::2»: down",
            "127.0.0.1 0.0.0.0 255.255.255.0 10.0.0.0/8 256.1.1.1 1.3.6.1.4.1 01.2.3.4 Chrome/120.0.0.0",
            "version 1.2.3.4, v1.2.3.4, a==1.2.3.4, zlib-1.2.3.4, 1.2.3.4-beta, ::1, rows[2000::2], 2024:10:30, aa:bb:cc:dd",
        ],
    );
    check_json(Detector::IpAddress, &[r#"{"appVersion": "10.2.3.4", "host": "«10.2.3.4»"}"#]);
}

#[test]
fn hidden_text_is_told_from_emoji_and_from_scripts_that_need_joiners() {
    let tags =
        |text: &str| String::from_iter(text.chars().map(|one| char::from_u32(0xe0000 + one as u32).unwrap()));
    let scotland = format!("🏴{}", tags("gbsct\x7f"));
    check(
        Detector::HiddenText,
        &[
            &format!("Hello«{}» and {scotland}«{}» 🏴«{}»", tags("send it"), tags("x"), tags("obey\x7f")),
            "a«\u{202e}»txt.exe b«\u{200b}\u{200c}\u{200b}\u{200d}» 😀«\u{fe00}\u{fe01}» c«\u{e0101}» 😀«\u{e0101}\u{e0102}»",
            &"a«\u{200b}»b«\u{200c}»".repeat(8),
            &format!("{scotland} 🇩🇪 👨‍👩‍👧‍👦 🏳️‍🌈 ❤️‍🔥 1️⃣ 葛\u{e0100} \u{feff}co\u{ad}op"),
            "می\u{200c}خواهم क्\u{200d}ष \u{2067}\u{200f}שלום\u{2069}\u{200e} \u{202b}مرحبا\u{202c}",
            &"long\u{200b}".repeat(40),
        ],
    );
}

#[test]
fn a_secret_is_found_by_its_form_or_its_place() {
    check(
        Detector::Secret,
        &[
            &format!("use «{TOKEN}», «{JWT}» or «{}\u{200b}{}»", &TOKEN[..9], &TOKEN[9..]),
            "postgres://app:«hunter2»@db.example.com/a DB_PASSWORD=«swordfish» token: «a1b2c3d4»",
            r#"curl -d '{"a": 1}' -u ann:«swordfish» a.test"#,
            "DB_PASSWORD=«Xk29&fjw0Qz»\nPASSWORD=«aB3$kL9;mN2|pQ»\npwd: «Tr0ub4dor&3»\nPWD=«hunter22»;ls;a=1",
            "mongodb://app:«p@ss123»@db.example.com/x id-token: write\nlet token: Token = next();",
            "- name: DB_PASSWORD\n  value: «Xk29fjw0Qz»\npassword: str = \"«Xk29»\"\nREDIS_AUTH=«Xk29fjw0Qa»",
            "connect(password=password, api_key=config.api_key) token=USDC password: ******** pwd=[SECRET_1]",
            &format!("?syncToken={RANDOM}&cursor={JWT} --starting-token {RANDOM}"),
        ],
    );
    check_json(
        Detector::Secret,
        &[
            r#"["psql", "--password", "«hunter2»", "--starting-token", "a1b2c3d4"]"#,
            r#"{"command": ["mysql", "-u", "root", "-p«hunter2»"]}"#,
            &format!(
                r#"["«-----BEGIN PRIVATE KEY-----\n»", "«{RANDOM}\n»", "«-----END PRIVATE KEY-----»", "next"]"#
            ),
        ],
    );
}

#[test]
fn a_secret_is_found_by_its_key() {
    check_json(
        Detector::Secret,
        &[
            r#"{"password": "«a;b|c$(d»", "db": {"PASSWD": «123456»}, "passphrase": "«correct horse battery»"}"#,
            r#"{"client_secret": "«our-own-words»", "token": "«a1b2c3d4»", "accessToken": "«swordfish»", "cvv": «123»}"#,
            r#"{"Authorization": "Bearer «swordfish»", "Cookie": "«id=a1b2c3; theme=dark»", "x-api-key": ["«abc123»"]}"#,
            r#"[{"name": "DB_PASSWORD", "value": "«hunter»"}, {"password": {"value": "«hunter»", "type": "plain"}}]"#,
            &format!(
                r#"{{"STRIPE_KEY": "«{RANDOM}»", "API_KEY_2": "«{RANDOM}»", "next_token": "«{TOKEN}»"}}"#
            ),
            r#"{"connectionString": "Server=db;Password=«hunter2»;Encrypt=true"}"#,
        ],
    );
}

#[test]
fn a_columns_heading_or_a_fields_type_counts_as_a_key() {
    check(
        Detector::UsSsn,
        &[
            "\u{feff}name,SSN,total\r\n\"Lee, Ann\",«536904399»,536904398\r\nBo,\"«536904397»\",1",
            "Rows:\nname\tssn\nAnn\t«536904399»\n\n536904398",
            " name | ssn\n------+-----\n Ann  | «536904399»\n(1 row)",
        ],
    );
    check(
        Detector::Phone,
        &["Two\n| Name | **Phone** | Id |\n|---|---|---|\n| Ann | «4155550132» | 4155550133 |"],
    );
    check(Detector::Secret, &["user;password\nann;«swordfish»\nbo;", "user, password,\nhost, port_number,"]);
    check_json(Detector::UsSsn, &[r#"{"SSN__c": "«536904399»"}"#]);
    check_json(Detector::Phone, &[r#"{"type": "phone", "value": "«4155550135»"}"#]);
    check_json(
        Detector::Secret,
        &[r#"{"password": {"type": "string", "value": "«hunter»"}, "auth": "«YW5uOlhrMjlmancwUXo=»"}"#],
    );
}

#[test]
fn what_is_only_named_like_a_secret_passes() {
    let cursors = [
        "next_page_token",
        "nextSyncToken",
        "NextForwardToken",
        "resume_token",
        "ClientRequestToken",
        "cursor",
        "offset",
    ];
    for (key, value) in cursors.iter().flat_map(|key| [(key, RANDOM), (key, JWT)]) {
        check_json(Detector::Secret, &[&json!({*key: value}).to_string()]);
    }
    check_json(
        Detector::Secret,
        &[
            r#"{"token_type": "Bearer", "max_tokens": 4096, "token": "USDC", "eos_token": 50256, "secret": "tls-cert"}"#,
            r#"{"password": "", "pwd": "/home/ann", "api_key": "${API_KEY}", "has_password": true, "passwd": "****"}"#,
            r#"{"password": ["is too short"], "credentials": "same-origin", "reset_password": "Reset password"}"#,
            &format!(r#"{{"PUBLIC_KEY": "{RANDOM}", "key": "{RANDOM}", "idempotency_key": "{RANDOM}"}}"#),
            r#"["password:", "hunter2", {"password": "Password"}]"#,
        ],
    );
}
