//! Whatever a client sends to a real server, it gets one well-formed response.

#![no_main]

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::LazyLock;

static SERVER: LazyLock<SocketAddr> = LazyLock::new(|| {
    let address = TcpListener::bind("127.0.0.1:0")
        .and_then(|it| it.local_addr())
        .unwrap();
    let spec = format!("web:{address},symbols=off,quiet");
    std::mem::forget(profiled_runtime::start(spec.as_str()).unwrap());
    address
});

libfuzzer_sys::fuzz_target!(|request: &[u8]| {
    let (mut client, mut answer) = (TcpStream::connect(*SERVER).unwrap(), Vec::new());
    client.write_all(request).unwrap();
    // This also ends any recording that the request asks to wait for.
    client.shutdown(Shutdown::Write).unwrap();
    client.read_to_end(&mut answer).unwrap();

    let answer = answer
        .strip_prefix(b"HTTP/1.1 100 Continue\r\n\r\n")
        .unwrap_or(&answer);
    let mut headers = [httparse::EMPTY_HEADER; 16];
    let mut response = httparse::Response::new(&mut headers);
    let body = &answer[response.parse(answer).unwrap().unwrap()..];
    assert_ne!(response.code, Some(500));
    let length = response
        .headers
        .iter()
        .find(|it| it.name == "Content-Length");
    let length: usize = str::from_utf8(length.unwrap().value)
        .unwrap()
        .parse()
        .unwrap();
    assert_eq!(
        body.len(),
        if request.starts_with(b"HEAD ") {
            0
        } else {
            length
        }
    );
});
