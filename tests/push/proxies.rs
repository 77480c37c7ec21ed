//! A push goes through a proxy when curl's would. A second stand-in plays the proxy.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;

use crate::stand_in::StandIn;
use crate::{OK, USER, pushing, stop};

#[test]
fn plain_http_uses_only_its_own_variables() {
    for (variable, no_proxy, is_proxied) in [
        ("HTTPS_PROXY", "", false),
        ("https_proxy", "", false),
        ("HTTP_PROXY", "", false),
        ("http_proxy", "", true),
        ("ALL_PROXY", "", true),
        ("http_proxy", "example.test,127.0.0.0/8", false),
    ] {
        let [server, proxy] = [(); 2].map(|()| StandIn::start(&[OK]));
        let spec = format!("push:http://{USER}{},mem,files=off", server.address);
        let program = pushing("labels", &spec).env("NO_PROXY", no_proxy);
        stop(
            program
                .env(variable, format!("http://{}", proxy.address))
                .spawn(),
        );
        let pushes = [&server, &proxy].map(|it| it.state().pushes.len());
        assert_eq!(
            pushes,
            [!is_proxied, is_proxied].map(usize::from),
            "{variable}"
        );
    }
}

#[test]
fn https_asks_its_proxy_for_a_tunnel_and_tells_it_no_credentials() {
    let [server, proxy] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    proxy.set_nonblocking(true).unwrap();
    let address = server.local_addr().unwrap();
    let spec = format!("push:https://{USER}{address},cpu,every=100ms,files=off");
    let program =
        pushing("busy", &spec).env("HTTPS_PROXY", proxy.local_addr().unwrap().to_string());
    let mut running = program.spawn();
    let (client, _) = running.until("a connection", |_| proxy.accept().ok());
    let lines = BufReader::new(client).lines().map(Result::unwrap);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    assert_eq!(head[0], format!("CONNECT {address} HTTP/1.1"));
    assert!(!head.concat().contains(crate::BASIC));
    drop(proxy);
    stop(running);
}

#[test]
fn a_proxy_that_cant_be_used_is_not_bypassed() {
    let [server, proxy] = [(); 2].map(|()| StandIn::start(&[OK]));
    let program = pushing("idle", &format!("push:http://{}", server.address));
    let program = program.env("ALL_PROXY", format!("socks5://{USER}{}", proxy.address));
    let refusal: String = program.run().truth("refused");
    assert!(
        refusal.contains("ALL_PROXY") && !refusal.contains("s3cr"),
        "{refusal}"
    );
}
