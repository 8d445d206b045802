use super::*;

fn parse(url: &str) -> Result<PostgresUrl, UrlError> {
    PostgresUrl::parse(url, |_| None)
}

fn refusal(url: &str) -> String {
    parse(url).err().unwrap_or_else(|| panic!("{url} was accepted")).to_string()
}

#[test]
fn hosts_are_read_as_libpq_reads_them() {
    for (url, shown) in [
        ("postgres://me:hunter2@db.example:6000/tools\n", "tools at db.example:6000"),
        ("postgresql://me@a:5432,b:5433,c/tools", "tools at a:5432,b:5433,c:5432"),
        ("postgres:///tools?host=a,b&port=6000", "tools at a:6000,b:6000"),
        ("postgres://a,b/tools?port=6000", "tools at a:6000,b:6000"),
        ("postgres://me@/tools?host=a,b&port=1,2", "tools at a:1,b:2"),
        ("postgres://[::1],[2001:db8::2]:7/tools", "tools at [::1]:5432,[2001:db8::2]:7"),
        ("postgres:///tools?host=::1", "tools at [::1]:5432"),
        ("postgres://%2Frun%2Fpostgresql/tools", "tools at /run/postgresql:5432"),
        ("postgres://me:pw@/tools?host=/cloudsql/p:r:i", "tools at /cloudsql/p:r:i:5432"),
        ("postgres://me@corp:p@ss#@a?dbname=t%20s", "t s at a:5432"),
        ("postgres:///tools?hostaddr=192.0.2.1,192.0.2.2", "tools at 192.0.2.1:5432,192.0.2.2:5432"),
    ] {
        assert_eq!(parse(url).unwrap().to_string(), shown, "{url}");
    }
}

#[test]
fn tls_is_as_strict_as_libpq_makes_it() {
    for (query, mode) in [
        ("", "Prefer"),
        ("sslmode=allow", "Prefer"),
        ("ssl=true", "Require"),
        ("sslmode=verify-full&ssl=true", "VerifyFull"),
        ("sslmode=require&sslrootcert=ca.pem", "VerifyFull"),
        ("sslmode=verify-ca&sslrootcert=ca.pem", "VerifyFull"),
        ("sslrootcert=system", "VerifyFull"),
        ("sslmode=require&host=/run/postgresql", "Disable"),
    ] {
        let url = parse(&format!("postgres://a/t?{query}")).unwrap();
        assert_eq!(format!("{:?}", url.hosts[0].options.get_ssl_mode()), mode, "{query}");
    }
}

#[test]
fn what_providers_print_is_taken() {
    let query = "options=-c+jit%3Doff&application_name=a+b&connect_timeout=9&channel_binding=prefer&keepalives=1\
                 &keepalives_idle=30&pgbouncer=true&gssencmode=disable&target_session_attrs=primary";
    let url = parse(&format!("postgres://a/t?{query}")).unwrap();
    let options = &url.hosts[0].options;
    assert!(options.get_options().unwrap().ends_with("-c jit=off"));
    assert_eq!(options.get_application_name(), Some("a+b"));
    assert_eq!((url.connect_timeout.as_secs(), url.needs_writes), (9, true));
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    for query in [
        "channel_binding=require",
        "connect_timeout=soon",
        "gssencmode=require",
        "hostaddr=192.0.2.1",
        "port=1,2,3",
        "port=65536",
        "require_auth=scram-sha-256",
        "schema=tools",
        "ssl_min_protocol_version=TLSv1.3",
        "sslcrl=revoked.pem",
        "sslmod=require",
        "sslmode=no-verify",
        "sslmode=require&sslrootcert=system",
        "sslmode=verify-ca",
        "statement-cache-capacity=0",
        "target_session_attrs=prefer-standby",
        "target_session_attrs=read-only",
        "target_session_attrs=standby",
    ] {
        let name = query.split_once('=').unwrap().0;
        assert!(refusal(&format!("postgres://a,b/t?{query}")).contains(&format!("`{name}`")), "{query}");
    }
}

#[test]
fn a_variable_stands_in_for_a_missing_parameter() {
    let variable = |name: &str| (name == "PGCHANNELBINDING").then(|| "require".to_owned());
    assert!(PostgresUrl::parse("postgres://a/t", variable).is_err());
    assert!(PostgresUrl::parse("postgres://a/t?channel_binding=prefer", variable).is_ok());
}

#[test]
fn a_mistake_shows_nothing_of_the_password() {
    assert!(matches!(parse("mysql://db.example"), Err(UrlError::Scheme)));
    for password in ["hunter/2", "hunter?2", "1?hunter", "1?hunter@x=2", "hunter%ff", "hunter%00"] {
        assert!(!refusal(&format!("postgres://me:{password}@a/t")).contains("hunter"), "{password}");
    }
}
