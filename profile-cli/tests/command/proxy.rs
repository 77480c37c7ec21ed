//! URLs go through the proxy that curl would choose. Every server here is on the loopback.

use crate::server::serve;
use crate::shell::Shell;

/// The exit status, and what was printed.
fn top(url: &str, variables: &[(&str, &str)]) -> (i32, String) {
    let shell = Shell::new();
    let mut command = shell.command(&format!("top {url}"));
    let output = command
        .env_clear()
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

#[test]
fn only_the_variables_of_its_scheme_apply_to_a_url() {
    for (name, no_proxy, answerer) in [
        ("HTTPS_PROXY", "", "server"),
        ("HTTP_PROXY", "", "server"),
        ("http_proxy", "", "proxy"),
        ("ALL_PROXY", "", "proxy"),
        ("http_proxy", "127.0.0.0/8", "server"),
    ] {
        let [server, proxy] = ["server 1", "proxy 1"].map(|it| serve("200 OK", it.into()));
        let (_, text) = top(
            &format!("http://{server}/"),
            &[(name, &proxy), ("no_proxy", no_proxy)],
        );
        assert!(text.ends_with(&format!("  {answerer}\n")), "{name}: {text}");
    }
}

#[test]
fn a_redirect_gets_its_own_proxy() {
    let proxy = serve("200 OK", "proxy 1".into());
    let target = serve("200 OK", "server 1".into()).replace("127.0.0.1", "localhost");
    let server = serve(
        &format!("302 Found\r\nLocation: http://{target}/"),
        Vec::new(),
    );
    let variables = [("http_proxy", &*proxy), ("no_proxy", "127.0.0.1")];
    let (_, text) = top(&format!("http://{server}/"), &variables);
    assert!(text.ends_with("  proxy\n"), "{text}");
}

#[test]
fn a_proxy_that_cannot_be_used_is_not_bypassed() {
    let [server, proxy] = ["server 1", "proxy 1"].map(|it| serve("200 OK", it.into()));
    let socks = format!("socks5://me:secret@{proxy}");
    let (status, text) = top(&format!("http://{server}/"), &[("ALL_PROXY", &socks)]);
    assert!(
        status == 2 && text.contains("ALL_PROXY") && !text.contains("secret"),
        "{text}"
    );
}
