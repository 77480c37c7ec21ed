//! The choice of a proxy follows curl's.

fn proxy(url: &str, env: &[(&str, &str)]) -> Result<Option<String>, String> {
    profiled_spec::proxy_for(url, |name| {
        let found = env.iter().find(|(key, _)| *key == name);
        found.map(|(_, value)| value.to_string())
    })
}

#[test]
fn a_variable_applies_to_its_own_scheme() {
    for (name, for_http, for_https) in [
        ("http_proxy", true, false),
        ("HTTP_PROXY", false, false),
        ("https_proxy", false, true),
        ("HTTPS_PROXY", false, true),
        ("all_proxy", true, true),
        ("ALL_PROXY", true, true),
    ] {
        let is_used = |url| proxy(url, &[(name, "p:1")]).unwrap().is_some();
        assert_eq!(is_used("http://localhost:4040"), for_http, "{name}");
        assert_eq!(is_used("HTTPS://localhost:4040"), for_https, "{name}");
    }
}

#[test]
fn the_scheme_and_lower_case_come_first_and_empty_is_unset() {
    let mut env = [
        ("https_proxy", "p:0"),
        ("HTTPS_PROXY", "p:1"),
        ("all_proxy", "p:2"),
        ("ALL_PROXY", "p:3"),
    ];
    for index in 0..env.len() {
        let expected = format!("http://p:{index}");
        assert_eq!(proxy("https://a.test", &env), Ok(Some(expected)));
        env[index].1 = "";
    }
    assert_eq!(proxy("https://a.test", &env), Ok(None));
}

#[test]
fn no_proxy_lists_domains_addresses_and_networks() {
    for (list, host, is_direct) in [
        ("*", "a.test", true),
        ("b.test,*", "a.test", false),
        ("a.test", "user:b.test@A.test.:80", true),
        ("b.test", "user:b.test@a.test", false),
        ("x, .a.test", "www.a.test", true),
        (".a.test", "a.test", true),
        ("a.test", "aa.test", false),
        ("a.test", "a.test.example", false),
        (",.", "a.test", false),
        ("127.0.0.1", "127.0.0.1:80", true),
        ("0.0.1", "127.0.0.1", false),
        ("127.0.0.0/8", "127.9.9.9", true),
        ("127.0.0.0/9", "127.128.0.1", false),
        ("localhost", "127.0.0.1", false),
        ("::1", "[::1]:80", true),
        ("::/127", "[::1]", true),
        ("::2", "[::1]", false),
    ] {
        let env = [("http_proxy", "p:1"), ("NO_PROXY", list)];
        let found = proxy(&format!("http://{host}/a.test"), &env).unwrap();
        assert_eq!(found.is_none(), is_direct, "{host} in {list}");
    }
}

#[test]
fn a_proxy_is_completed_or_refused_without_showing_it() {
    let with = |value| proxy("http://a.test", &[("all_proxy", value)]);
    for (value, expected) in [
        ("p", "http://p:1080"),
        ("HTTPS://u:secret@p/", "https://u:secret@p:443"),
        ("u:secret@[::1]:3128", "http://u:secret@[::1]:3128"),
    ] {
        assert_eq!(with(value), Ok(Some(expected.into())));
    }
    for value in ["socks5://u:secret@p", "http://", "p:secret", "u:1/secret@p"] {
        let error = with(value).unwrap_err();
        assert!(
            error.contains("all_proxy") && !error.contains("secret"),
            "{error}"
        );
    }
}
