use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const RANDOM: &str = "q7Zr2LmX9vKp4TnB8wYc3HdF6jGs1AeU5oRiQ0xNzWbM7kVt2PyC9fLh4DgJ8uSa";
const JWT: &str = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm4ifQ.c2ln-bmF0_dXJlMDEyMzQ1Njc4OQ";

fn key(line_break: &str) -> String {
    [
        "-----BEGIN RSA PRIVATE KEY-----",
        RANDOM,
        &format!("/{}+", &RANDOM[2..]),
        "Ab3x9Q==",
        "-----END RSA PRIVATE KEY-----",
    ]
    .join(line_break)
}

/// Made here, so that no scanner takes this file for a leak.
fn tokens() -> Vec<(String, Kind)> {
    let with = |prefix: &str, length: usize, provider| {
        (format!("{prefix}{}", &RANDOM[..length]), Kind::Token(provider))
    };
    vec![
        with("ghp_", 36, "github"),
        with("github_pat_11AB_", 59, "github"),
        with("glpat-", 20, "gitlab"),
        with("xoxb-1234567890-1234567890-", 24, "slack"),
        with("sk_live_", 24, "stripe"),
        with("AIza", 35, "google"),
        with("ya29.", 64, "google"),
        with("sk-", 48, "openai"),
        with("sk-proj-a_", 64, "openai"),
        with("sk-ant-api03-", 64, "anthropic"),
        with("npm_", 36, "npm"),
        with("hf_", 34, "huggingface"),
        (format!("AKIA{}", RANDOM[..16].to_uppercase()), Kind::Token("aws")),
        (format!("tg_{}_{}", "0a".repeat(8), "1b".repeat(32)), Kind::Token("toolgate")),
        (JWT.into(), Kind::Jwt),
        (key("\n"), Kind::PrivateKey),
        (key("\r\n  "), Kind::PrivateKey),
        (key("\\n"), Kind::PrivateKey),
        (key("\\\\n"), Kind::PrivateKey),
        (key(" "), Kind::PrivateKey),
        (key("\n# "), Kind::PrivateKey),
        (key("\\n\" +\n  \""), Kind::PrivateKey),
    ]
}

/// The secrets of `marked`, and nothing else, are between `«` and `»`.
#[track_caller]
fn check(marked: &str) {
    let text = marked.replace(['«', '»'], "");
    let mut found = text.clone();
    for Secret { range, .. } in find(&text).into_iter().rev() {
        found.insert(range.end, '»');
        found.insert(range.start, '«');
    }
    assert_eq!(found, marked);
}

#[test]
fn a_secret_is_found_by_its_name_or_its_place() {
    [
        "A=1\nDB_PASSWORD=«hunter2»\nexport API_KEY=\"«a&b9»\"\nSMTP_PASS=«swordfish» # mail",
        "PASSWORD=«p&ssw0rd(1»\nPASSPHRASE='«correct horse battery»'",
        "https://a.test/x?access_token=«abc»&page=2#top and ?key=«0123456789abcdef0123»&sig=«a1%2Bcdefghijklmnopq»",
        "curl -H 'Authorization: Basic «dXNlcjpwYXNz»' -H \"X-Api-Key:«k-1»\" -u ann:«swordfish» a.test",
        "authorization: token «abc123»\r\nProxy-Authorization: Bearer «short»\r\n",
        "send Bearer «0123456789abcdef». Or Basic «YW5uOnB3ZA==», please",
        "Cookie: id=«abc»; theme=«dark»; rm -rf /",
        "postgres://u:«p»@db/a redis://:«p@s$w!»@h:1/a@b amqp://u:«a/b+c=»@h mysql://u:«p&ss(1)»@h",
        "Server=db;User Id=sa;Password=«hunter2»;Encrypt=true",
        r#"sent {"password": "«hunter2»", "n": 1} and {\"client_secret\":\"«abc»\"}"#,
        "password: «swordfish»\nuser: ann\ntoken = «a1b2» if so",
        "login --password «swordfish» --token=«abc» --no-password db",
        "UPDATE users SET password='«x»',admin=true WHERE token=«1»/**/OR/**/1=1",
        "https://hooks.slack.com/services/«T0000000/B0000000/a1B2c3D4e5F6g7H8»",
        "pwd=«pässwört» é",
        "https://token=«x»@other.test/a /tmp/token=«x»/../../etc/passwd curl -H token: https://other.test/a",
        "a://u:«x&Y7k;Zq9&b»@h,b://u:«p»@h Authorization: Bearer",
        "?key=/back?token=«abc»",
    ]
    .into_iter()
    .for_each(check);
}

#[test]
fn a_secret_is_found_as_programs_settings_and_notes_declare_it() {
    [
        "env:\r\n- name: DB_PASSWORD\r\n  value: «Xk29fjw0Qz»\r\n- name: \"API_KEY\"\n  value: \"«a1»\"\n- name: DB_USER\n  value: ann",
        "password: str = \"«Xk29»\"\nconst apiKey: string | null = '«k1»';\nconst TOKEN: &'static str = \"«t1»\";",
        "let token: Token = next();\npassword: Optional[str] = None\nvocab[token] = index",
        "os.environ[\"API_KEY\"] = \"«Xk29fjw0Qz»\" user[password]=«hunter2»&a=1",
        "define('DB_PASSWORD', '«Xk29fjw0Qz»'); select(\"password\", \"email\")",
        "**Password:** «Xk29fjw0Qz»\n**Token**: «a1b2»",
        "the password is «Xk29fjw0Qz» now. The password is required, and a password PBKDF2-SHA256 hash",
        "machine a.test login ann password «Xk29fjw0Qz»\nrequirepass «foobared»\nSet requirepass in the file",
        "ENV DB_PASSWORD «swordfish»\nENV API_TOKEN ${TOKEN}\nENV HOME /root",
        "password: |\n  «Xk29fjw0Qz»\nsecret: |\n  reboot\n",
        "REDIS_AUTH=«Xk29fjw0Qa» USE_AUTH=oauth APP_KEY=«base64:Zm9vYmFyYmF6cXV4MTIzNDU2Nzg=» auth: required",
        r#"{"auths":{"r.test":{"auth":"«YW5uOlhrMjlmancwUXo=»"}}}"#,
    ]
    .into_iter()
    .for_each(check);
    let encoded = |text: String| base64::Engine::encode(&base64::engine::general_purpose::STANDARD, text);
    let (private, public) =
        (encoded(key("\n")), encoded(key("\n").replace("RSA PRIVATE KEY", "CERTIFICATE")));
    check(&format!("client-certificate-data: {public}\nclient-key-data: «{private}»\n"));
}

#[test]
fn a_key_or_a_jwt_that_is_cut_short_or_has_headers_is_found() {
    check(&format!("# mine\n«-----BEGIN PRIVATE KEY-----\n{RANDOM}\n{}»", &RANDOM[..9]));
    check(&format!("«-----BEGIN PRIVATE KEY-----\n{RANDOM}»\nand so on"));
    check(&format!(
        "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A\n\n«{RANDOM}\nAb==\n-----END RSA PRIVATE KEY-----»\n"
    ));
    check(&format!("It is «{}»... or «{JWT}».Then", &JWT[..30]));
}

#[test]
fn a_key_is_found_whatever_stands_around_its_lines() {
    let dresses = [
        "N\t@\n",
        "    N\t@\n",
        "k:N\\t@\\n",
        "keys/key.pem:N:@\n",
        "echo '@' >> k\n",
        "> > @\n",
        "@<br>",
        "<p>@</p>\r\n",
        "2026-01-01T10:00:N INFO [app] @\n",
        "key.WriteString(\"@\\n\")\n",
    ];
    for (dress, last) in
        dresses.iter().flat_map(|dress| ["Ab3x9Q==", "x9Qz", &RANDOM[..36]].map(|last| (dress, last)))
    {
        let [full, last] = [RANDOM, last].map(|line| format!("«{line}»"));
        let lines = ["-----BEGIN EC PRIVATE KEY-----", &full, &full, &last, "-----END EC PRIVATE KEY-----"];
        let dressed =
            (7..).zip(lines).map(|(number, line)| dress.replace('N', &number.to_string()).replace('@', line));
        check(&String::from_iter(dressed));
    }
}

#[test]
fn a_secret_is_found_behind_escapes() {
    let encoded = key("\n").replace('+', "%2B").replace('/', "%2F").replace('=', "%3D").replace('\n', "%0A");
    for key in [
        encoded.replace(' ', "%20"),
        encoded.replace(' ', "+"),
        encoded.replace(' ', "%20").replace('%', "%25"),
    ] {
        check(&format!("pem=«{key}»&next=1"));
    }
    [
        r"https:\/\/ann:«Xk9pQ2zz8»@h\/a and https:\\\/\\\/ann:«Xk9pQ2zz8»@h",
        "u=https%3A%2F%2Fh%3Faccess_token%3D«Xk9pQ2zz8»%26page%3D2&é=1",
        "u=a%253Ftoken%253D«Xk9pQ2zz8»%2526b db=postgres%3A%2F%2Fann%3A«Xk9pQ2zz8»%40h",
        r"h?a=1\u0026token\u003d«Xk9pQ2zz8»\u0026b=2 100% %zz %C3%A9",
    ]
    .into_iter()
    .for_each(check);
}

#[test]
fn escapes_are_undone_wherever_they_are_in_a_long_text() {
    for lines in [0, 60, 100, 150, 200, 400] {
        let gap = "some words\n".repeat(lines);
        check(
            &format!("{gap}u=a%253Ftoken%253D«Xk9pQ2zz8»\n{gap}&lt;pwd&gt;\n«hunter»\n&lt;/pwd&gt;\n")
                .repeat(3),
        );
    }
}

#[test]
fn a_secret_is_found_after_a_flag_however_that_is_spaced() {
    [
        "--password «Hunter2xyz9»",
        "x --password  «Hunter2xyz9» -token\t«Hunter2xyz9» --secret \\\r\n\t«Hunter2xyz9» --token --verbose",
        "curl x \\\n\t-u ann:«Hunter2xyz9» \\\n--token «Hunter2xyz9»",
        "curl -uann:«Hunter2xyz9» --user=ann:«Hunter2xyz9» -sSu 'ann:«Xk9;word»' --proxy-user  ann:«pw»",
        "run(['psql', '--password', '«Hunter2xyz9»']); run([\"curl\",\"-u\",\"ann:«Hunter2xyz9»\"])",
        "args:\n  - --password\n  - «Hunter2xyz9»\n  - --token\n  - --verbose",
        "curl a.test; docker run -u 1000:1000 x; reset-password now; x --password\nreboot2",
        &format!("curl -d {} -u ann:«Hunter2xyz9»", "a".repeat(2000)),
    ]
    .into_iter()
    .for_each(check);
}

#[test]
fn a_short_flag_takes_a_password_only_in_the_programs_where_it_does() {
    [
        "mysql -p«X» db; mysql -p«secret» db; mysql -uroot -p«my_password» db",
        "sh -c \"mysql db\"; make -pn",
        "mysql -u root -p«hunter» -P3306 shop; mkdir -pv a && ssh -p22 h",
        "/usr/bin/mysqldump -h mongo -u ssh \\\n  -p'«Xk9;word»' shop | ssh -p22 h",
        "docker exec db mariadb-dump -e \"use mysql; select 1\" -p«1234»",
        "sh -c \"mysql -p«a1»\"\nmysql.exe -p\"«correct horse»\"",
        "run(['mysql', '-u', 'root',\n '-p«hunter»']); run([\"mongosh\", \"-p\", \"«hunter»\"])",
        "command:\n  - mysql\n  - -p«hunter»\nother: -print",
        "sshpass -p «hunter» ssh -p22 h mysql -p«a1»; sshpass -e ssh -p 22 h",
        "redis-cli -h mysql -p 6379 -a «hunter»; docker login -u ann -p «hunter» r.test",
        "sqlcmd -U sa -P «hunter»; ldapsearch -w «hunter»; 7z x -p«hunter» a.7z; unzip -P «hunter» a.zip",
        "keytool -storepass «hunter» -keypass «hunter»; ffmpeg -pass 1",
        "mkdir -p dir; ssh -p22 h; mysql -u root -p shop; mysql -p$PASS; mysql -p\"$PASS\"; mysql db\ncp -pr a b",
        "ssh mysql -p22; ssh ann@mysql -p22; find /var/lib/mysql -print; sudo -u mysql mkdir -pv a",
        "docker run --name mysql -p3306:3306 a; docker run --name mongo -p 27017:27017 b; gzip -P a",
        "cargo test login -p web",
    ]
    .into_iter()
    .for_each(check);
}

#[test]
fn a_password_is_found_in_a_program_s_own_form_of_login() {
    [
        "sqlplus scott/«tiger»@db; sqlplus -S -L rman/«p@ss1»@//h:1521/x @sql/run.sql a/b",
        "sqlplus scott/«tiger»\nsqlplus 'sys/«tiger» as sysdba'; /u01/bin/sqlplus a/\"«Xk9;word»\"@db",
        "expdp directory=a/b userid=scott/«tiger» dumpfile=x; rman target sys/«a1»@db catalog rman/«b2»@cat",
        "echo exit | sqlplus -s \"$USER/«tiger»@db\"; run(['sqlplus', '-S', 'scott/«tiger»'])",
        "CONNECT scott/«tiger»@db\nconn sys/«tiger» AS SYSDBA; jdbc:oracle:thin:scott/«tiger»@h:1521:x",
        "sqlplus / as sysdba; sqlplus /nolog @sql/run.sql; sqlplus -S @sql/a.sql; sqlplus $U/$P@db; ls a/b@c",
        "Use sqlplus and/or rman, or sqlplus/sqlcl. Install sqlplus after actions/checkout@v4, and connect in/out",
        "smbclient //h/share -U ann%«hunter» -c ls; rpcclient -Uann%«X» h; net ads join --user='CORP\\ann%«Xk9;word»'",
        "smbclient -U \"ann@corp.test\"%\"«correct horse»\"; run(['smbget', '--user', 'corp/ann%«a%41b»'])",
        "smbclient -U % -L h; smbclient -U ann%$PASS; psql -U app_%s -U %USER% -U app%ENV% -U ann%40corp.test --users=5%x",
        "mysqladmin password «X»; mysqladmin -u root -p password «hunter» flush-logs; mysqladmin password «a» && ls",
        "mariadb-admin -p«old» flush-privileges password \"«correct horse»\"; run(['mysqladmin', 'password', '«hunter»'])",
        "The mysqladmin password command sets it. Use mysqladmin to change the password today\nmysqladmin password\nls",
        "mysqladmin -S /run/my.sock -h $(hostname) password «hunter»; rman target sys/«tiger» nocatalog",
        "mysqladmin password $NEW; mysqladmin ping; echo password reset; mysqladmin -p fails if the password is wrong",
    ]
    .into_iter()
    .for_each(check);
}

#[test]
fn a_secret_is_found_in_xml() {
    [
        "&lt;password&gt;«hunter»&lt;/password&gt; &#60;token&#x3E;«p&amp;amp;ss1»&#60;/token&#x3E;",
        "&amp;lt;pwd&amp;gt;«X»&amp;lt;/pwd&amp;gt; &lt;add key=&quot;Password&quot; value=&quot;«hunter»&quot;/&gt;",
        "login &lt;password&gt; now, password: &lt;yours&gt; &lt;password&gt;reboot&lt;/password&gt; &#233; &#; &lt",
        "<password>«X»</password><user>ann</user><db.Password>\n  «Xk9;word»\n</db.Password>",
        "<wsse:Password Type=\"a#PasswordText\">«p&amp;ss(1)»</wsse:Password><apiKey>«correct horse»</apiKey>",
        "<secret><![CDATA[«a<b9»]]></secret> \\u003cpassword\\u003e«hunter»\\u003c\\/password\\u003e",
        "<add key=\"DbPassword\" value=\"«hunter»\"/><entry name='password'>«hunter»</entry>",
        "<name>db.password</name>\n<value>«hunter»</value><key>Password</key><string>«hunter»</string>",
        "login <password> now</b> Vec<Token> <password/>a</password> <password>${PASS}</password><token></token>",
        "<credentials><user>ann</user></credentials><input name=\"password\"><name>ann</name><value>1</value>",
    ]
    .into_iter()
    .for_each(check);
}

#[test]
fn a_password_is_found_in_sql() {
    [
        "CREATE ROLE a LOGIN PASSWORD '«x»' VALID UNTIL '2030-01-01'; DROP TABLE t",
        "alter user a with encrypted password\n  E'«Xk9;word»'; alter role b password $$«hunter»$$",
        "psql -c \"ALTER USER a PASSWORD '«correct horse»'\" -c \"ALTER USER b PASSWORD '«it''s9»'\"",
        "CREATE USER 'a'@'%' IDENTIFIED BY '«x»', b IDENTIFIED WITH caching_sha2_password BY \"«y»\"",
        "alter user a identified by '«new»' replace '«old»'; GRANT ALL ON *.* TO a IDENTIFIED BY PASSWORD '«*A1»'",
        "CREATE USER a IDENTIFIED BY «tiger» DEFAULT TABLESPACE t; create user b identified by «tiger»;",
        "SET PASSWORD FOR 'a'@'h' = '«x»'; SET @a = PASSWORD('«x»'); CREATE LOGIN a WITH PASSWORD = N'«x»'",
        "EXECUTE 'ALTER ROLE a PASSWORD ''«hunter»''';",
        "ALTER ROLE a PASSWORD NULL; ALTER USER a IDENTIFIED BY RANDOM PASSWORD; ALTER ROLE a PASSWORD $1",
        "A row is identified by 'id'. Create a user who is identified by name and address. ask('password ')",
    ]
    .into_iter()
    .for_each(check);
}

#[test]
fn a_secret_is_found_in_a_list_of_arguments() {
    let lists: [&[&str]; 16] = [
        &["sqlplus", "-S", "scott/«tiger»@db", "@sql/run.sql", "a/b"],
        &["expdp", "directory=a/b", "userid=scott/«tiger»"],
        &["smbclient", "-U", "ann%«hunter»", "-U", "ann", "5%off"],
        &["mysqladmin", "-u", "root", "password", "«hunter»", "status"],
        &["mysql", "-U", "-p«hunter»", "password", "shop"],
        &["mysql", "-u", "root", "-p«Xk9;wo'rd»", "-p«secret»", "db", "-p", "shop"],
        &["sshpass", "-p", "«hunter»", "ssh", "-p22", "h"],
        &["docker", "run", "--name", "mongo", "-p", "27017:27017"],
        &["-u", "root", "-p«Hunter2xyz9»", "-p22", "-print", "-p8080:80/tcp"],
        &["mkdir", "-p", "dir"],
        &["psql", "--password", "«Hunter2xyz9»", "shop"],
        &["x", "--token", "«$Xk9;wo'rd»", "--passphrase", "«correct horse»", "--secret", "«-Xk9pQ2»"],
        &["/usr/bin/curl", "-u", "ann:«Hunter2xyz9»", "-uann:«pw»", "--user=ann:«pw»", "-u", "ann"],
        &["docker", "run", "-u", "node:node", "--no-password", "db", "password", "email"],
        &["x", "--password", "--token", "$TOKEN", "--secret", "/run/a", "--token", "-v", "--token", ""],
        &["x", "--token", "rm -rf /", "--token", "«a1»;reboot", "--token", "$(id)"],
    ];
    for marked in lists {
        let mut list = ArgumentList::default();
        let found = marked.iter().map(|argument| {
            let mut text = argument.replace(['«', '»'], "");
            if let Some(Secret { range, .. }) = list.secret_in(&text) {
                text.insert(range.end, '»');
                text.insert(range.start, '«');
            }
            text
        });
        assert_eq!(Vec::from_iter(found), marked);
    }
}

#[test]
fn a_password_is_found_whole_whatever_signs_it_has() {
    [
        "DB_PASSWORD='«$Xk9pQ2zz8»' A_TOKEN=«$Xk9pQ2zz8» B_TOKEN='«$Hunter2»' C_TOKEN='«$AB!9x»'",
        "DB_PASSWORD=\"«<k9pQ2zz8»\" A_TOKEN='«(hunter»' B_TOKEN=\"«{Xk9pQ2zz8}»\" C_TOKEN=«(Xk9pQ2zz8»",
        "# don't share\nDB_PASSWORD=\"«Xk9;word»\"\nA_TOKEN='«a|b&word;more>x»'\nB_TOKEN=\"«it's\\9»\"",
        r#"curl -d '{"password": "«Xk9;word»"}' -d "{\"token\":\"«Xk9;word»\"}""#,
        "SECRET_KEY_BASE=«9f8e7d6c5b4a3928» DB_PASSWORD_PROD=«Xk9pQ2zz8» API_KEY_EU_2=«Xk9pQ2zz8» token2=«Xk9pQ2zz8»",
        "PASSWORD=«Xk9&pQ2zz8»",
        "A_TOKEN='$TOKEN_2' B_TOKEN=$Token2 C_TOKEN=\"<your token>\" D_TOKEN=\"<API_KEY_1>\" E_TOKEN='{token}'",
        "TOKEN_ID=Xk9pQ2zz8 PASSWORD_MIN_LENGTH=12 SECRET_STORE=vault TOKEN_TO=0x12ab34cd56 TOKEN_SINCE=2026-01-01T10:00Z",
    ]
    .into_iter()
    .for_each(check);
}

#[test]
fn a_command_after_a_secret_stays() {
    [
        "touch token=«a»&pwd2",
        "A_TOKEN=«1»&w",
        "A_TOKEN=«a»&id2>&1; B_TOKEN=«a»&g++; C_TOKEN=«a»&$0; D_TOKEN=«a»&mkfs.ext?",
        "curl -u ann:«a»&pwd2\nx --token «a»&Pwd2\nCookie: a=«b»&pwd2",
        "echo \"x --token \"«a»;pwd2\";\"",
        "echo '\"' \"token=\"«a»;halt\" \"",
        "eval TOKEN=\"«a»;reboot\" TOKEN=\"«a»;bin/run\"",
    ]
    .into_iter()
    .for_each(check);
}

#[test]
fn ordinary_text_stays() {
    [
        "task-0123456789abcdef0123456789abcdef disk-usage-report-for-the-year sk-learn-pipeline-v2-guide-2024",
        "Basic understanding of the Bearer of bad news, and of bearer token-authentication in general",
        "npm_config_registry_url_for_the_company mtg_notes_2024_final_version_two EURASIAPACIFICREGIONSALES",
        "Reset your password: click the link. max_tokens=5 page_token=abc ?key=name&code=404",
        "token = get_token(); password: String, secret == other, Token::new(), WHERE password = $1 OR token = :token",
        "The server says invalid token: expired",
        "PWD=/home/ann TOKEN=$TOKEN SECRET=${SECRET} password: {{ vault }} postgres://u:$PASS@db",
        "arn:aws:secretsmanager:eu:1:secret:prod/db secret://vault/a docker run -u 1000:1000 org/secret:v1",
        "https://a:1/b@c http://host:8080?mail=a@b.test eyJwYWdlIjoyLCJzaXplIjo1MCwibyI6MX0",
        "550e8400-e29b-41d4-a716-446655440000 2026-01-01T10:00:00Z CACHE_KEY=550e8400-e29b-41d4-a716-446655440000",
        "-----BEGIN CERTIFICATE-----\nq7Zr2LmX9vKp4TnB8wYc3HdF6jGs1AeU5oRiQ0xNzWbM7kVt\n-----END CERTIFICATE-----",
    ]
    .into_iter()
    .for_each(check);
}

#[test]
fn a_command_dressed_as_a_secret_stays() {
    let commands = [
        "rm -rf /srv",
        "DROP TABLE users",
        ";reboot;",
        "$(reboot)",
        "`reboot`",
        "|sh|",
        ";{rm,-rf,srv};",
        "&&python3&&",
        ";curl${IFS}a.test|sh;",
        ";DROP/**/TABLE/**/users;",
        "\nreboot\n",
        "/usr/bin/python3",
    ];
    let dresses = [
        "a://b:#@c",
        "a://b:x1 #@c",
        "Bearer #",
        "Basic #",
        "Authorization: Bearer #",
        "Cookie: a=b; #",
        "password: #",
        "TOKEN= #",
        "TOKEN=\"#\"",
        "SELECT 'password='#'",
        "<password>#</password>",
        "&lt;password&gt;#&lt;/password&gt;",
        "sqlplus a/b1 #@c",
        "smbclient -U a%b1 #",
        "<password><![CDATA[#]]></password>",
        "SELECT 'password '#'",
        "ALTER USER a IDENTIFIED BY #",
        "mysql -p #",
        "sshpass -p a #",
        "-----BEGIN PRIVATE KEY-----\n#\n-----END PRIVATE KEY-----",
        &format!("-----BEGIN PRIVATE KEY-----\n{RANDOM}\n#\n{RANDOM}\n-----END PRIVATE KEY-----"),
        &format!("ghp_{RANDOM} #"),
    ];
    for (command, dress) in commands.iter().flat_map(|command| dresses.map(|dress| (command, dress))) {
        let text = dress.replace('#', command);
        assert!(redact(&text).contains(command) && !redact(&text).contains(RANDOM), "{}", redact(&text));
    }
}

#[test]
fn a_whole_value_could_be_a_secret_unless_it_reads_as_a_command_or_a_document() {
    for value in [
        "",
        "p;a|s$(s",
        "correct horse battery",
        "Tom & Jerry 4",
        "a=1; b=2",
        &format!("{RANDOM}\n{RANDOM}\n"),
    ] {
        assert!(could_be_secret(value), "{value}");
    }
    for value in
        ["drop table users", "x; reboot", "ls -la", "a${IFS}b", &"word ".repeat(60), &"x".repeat(9000)]
    {
        assert!(!could_be_secret(value), "{value}");
    }
}

/// A reader that went back over what it had read would not end.
#[test]
fn megabytes_of_false_starts_are_read_to_the_end() {
    let starts = [
        "eyJ",
        "eyJaaaaaaaaa.",
        "sk-",
        "tg_a",
        "://a:",
        "pwd=/",
        "pwd=\"a ",
        "A_KEY=",
        "?key=",
        "?pwd=#",
        "\\\":",
        " -u a:",
        "Bearer ",
        "Basic ",
        "cookie:a=",
        " --pwd ",
        "-----BEGIN PRIVATE KEY-----",
        "pwd=a(",
        "-----BEGIN PRIVATE KEY-----a 1 ",
        "curl -ua:",
        "--pwd \\\n",
        "pwd=\"a;",
        "PWD_A=",
        "%2525",
        "\\",
        "ya29.",
        "mysql -p ",
        "sqlplus a/$",
        "mysqladmin password -",
        "/-U",
        "&amp;amp;",
        "mysql ' -p/",
        "name='pwd'>",
        "<pwd>",
        "<pwd><![CDATA[",
        "name='pwd' ",
        "password 'a''",
        "password $$",
        "IDENTIFIED BY ",
    ];
    for start in starts {
        let text = format!("{}\n;{JWT}", start.repeat((1 << 20) / start.len()));
        assert!(!redact(&text).contains(JWT), "{start}");
    }
}

fn fragments() -> impl Strategy<Value = String> {
    let parts = [
        "password",
        "cookie",
        "_KEY",
        "=",
        ":",
        " ",
        "\n",
        "\"",
        "'",
        "\\",
        "://",
        "@",
        "&",
        ";",
        "(",
        "?",
        "/",
        ".",
        "é",
        "…",
        "Bearer ",
        "Basic ",
        "eyJhbGci",
        "sk-",
        "curl ",
        " -u ",
        " --",
        "%3D",
        "%",
        "<",
        ",",
        "$",
        "a1",
        "mysql",
        "sshpass ",
        "sqlplus a/",
        "mysqladmin password ",
        " -U a%",
        "&lt;",
        " -p",
        "<pwd>",
        "</pwd>",
        "<name",
        "name=",
        "IDENTIFIED BY ",
        RANDOM,
        "-----BEGIN PRIVATE KEY-----",
    ];
    prop::collection::vec(select(parts.to_vec()), 0..24).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4096, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_token_is_found_exactly_whatever_is_beside_it(
        (token, kind) in select(tokens()),
        before in "[a-zé ,;\n\"'(]{0,12}(\\\\n|%20|=|)",
        after in "([ \n,;\"')&é…][a-z ]{0,12}|\\.|)",
    ) {
        let range = before.len()..before.len() + token.len();
        prop_assert_eq!(find(&format!("{before}{token}{after}")), [Secret { range, kind }]);
    }

    #[test]
    fn no_text_around_a_token_keeps_it_from_being_found(
        (token, _) in select(tokens()), before in fragments(), after in fragments(),
    ) {
        let text = format!("{before} {token} {after}");
        let covers = |secret: &Secret| secret.range.start <= before.len() + 1 && secret.range.end > before.len() + token.len();
        prop_assert!(find(&text).iter().any(covers), "{}", redact(&text));
    }

    #[test]
    fn a_range_in_an_argument_is_between_characters(argument in fragments(), flag in select(vec!["-u", "--token"])) {
        let mut list = ArgumentList::default();
        for text in ["curl", flag, &argument] {
            prop_assert!(list.secret_in(text).is_none_or(|secret| text.get(secret.range).is_some()));
        }
    }

    #[test]
    fn the_quick_tests_miss_nothing(text in fragments(), (token, _) in select(tokens()), length in 0..24usize) {
        prop_assert!(may_be_secret_name(&text) || !is_secret_name(&text));
        for text in [&text[..], &token[..length.min(token.len())]] {
            prop_assert!(may_hold_secret(text) || find(text).is_empty());
        }
    }

    #[test]
    fn ranges_are_in_order_and_between_characters(text in fragments()) {
        let mut end = 0;
        for Secret { range, .. } in find(&text) {
            prop_assert!(range.start >= end && text.get(range.clone()).is_some_and(|secret| !secret.is_empty()));
            end = range.end;
        }
    }
}

#[test]
fn known_secrets_are_redacted_whole_even_where_they_overlap() {
    for (text, known, expected) in [
        ("a key, a key", &["key"][..], "a #, a #"),
        ("é abcde é", &["abc", "cde"], "é # é"),
        ("abcdef", &["abc", "abcdef"], "#"),
        ("plain", &["", "other"], "plain"),
    ] {
        assert_eq!(redact_known(text, known.iter().copied()), expected.replace('#', REDACTED));
    }
}
