//! Which `Host` headers are answered.
//!
//! A web page can point a name of its own at 127.0.0.1, and then read what a server on loopback
//! says. Its requests still carry that name, so a server on loopback answers only to local ones.

use std::net::IpAddr;

use profiled_spec::web_address;

pub(super) enum Hosts {
    /// `localhost`, loopback addresses and this name, on any port: tunnels change the port.
    Local(String),
    Any,
}

impl Hosts {
    /// For a server that was told to listen on `name`, and listens on `address`.
    pub(super) fn new(name: &str, address: IpAddr) -> Self {
        if is_loopback(address) {
            Self::Local(name.into())
        } else {
            Self::Any
        }
    }

    pub(super) fn allow(&self, header: &str) -> bool {
        let Self::Local(name) = self else {
            return true;
        };
        web_address(Some(header)).is_some_and(|(host, _)| {
            let is_spelled_out = header.trim_start_matches('[').starts_with(host);
            let is = |name: &str| host.trim_end_matches('.').eq_ignore_ascii_case(name);
            is_spelled_out && (is("localhost") || is(name) || host.parse().is_ok_and(is_loopback))
        })
    }
}

pub(super) fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

/// `localhost` is loopback whatever the resolver says, and needs none.
pub(super) fn to_bind(host: &str) -> &str {
    if host.eq_ignore_ascii_case("localhost") {
        "127.0.0.1"
    } else {
        host
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_loopback_only_local_names_are_answered() {
        let hosts = Hosts::new("box", [127, 0, 1, 1].into());
        for local in ["LocalHost", "localhost.:9", "127.0.0.2:1", "[::1]:6", "box"] {
            assert!(hosts.allow(local), "{local}");
        }
        let lookalikes = ["localhost.example", "127.0.0.1.example", "a@localhost"];
        for foreign in ["", ":80", "80", "0.0.0.0"].iter().chain(&lookalikes) {
            assert!(!hosts.allow(foreign), "{foreign}");
        }
        assert!(Hosts::new("0.0.0.0", [0; 4].into()).allow("pod.example"));
    }
}
