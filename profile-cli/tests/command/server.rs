//! A stand-in for a server or a proxy.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

/// The address of a server that answers one request.
pub fn serve(status: &str, body: Vec<u8>) -> String {
    let status = status.to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        BufReader::new(&client)
            .lines()
            .find(|line| line.as_ref().unwrap().is_empty());
        write!(
            client,
            "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n",
            body.len()
        )
        .unwrap();
        let _ = client.write_all(&body);
    });
    address
}
