//! Echo calls under 2026-07-28, on 32 connections that stay open.

use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::time::Instant;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::harness::{CURRENT, Era, Process, eventually, json, request};
use crate::stdio_load::text;
use crate::table::WINDOW;

pub struct Server {
    _process: Process,
    address: String,
    token: String,
}

impl Server {
    /// Starts the server that `command` gives for an address, and warms it.
    pub fn start(command: impl Fn(&str) -> Command, token: &str) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let server =
            Self { _process: Process::start(command(&address)), address, token: token.into() };
        eventually("the server listened", || TcpStream::connect(&server.address).is_ok());
        server.calls_a_second();
        server
    }

    pub fn calls_a_second(&self) -> f64 {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let started = Instant::now();
        let connections = (0..32)
            .map(|index| connection(&self.address, &self.token, index << 32, started + WINDOW));
        let calls: u64 = runtime.block_on(futures::future::join_all(connections)).into_iter().sum();
        calls as f64 / started.elapsed().as_secs_f64()
    }
}

async fn connection(address: &str, token: &str, first: u64, end: Instant) -> u64 {
    let mut stream = tokio::net::TcpStream::connect(address).await.unwrap();
    stream.set_nodelay(true).unwrap();
    let body = request(
        Era::Stateless,
        1,
        "tools/call",
        json!({"name": "echo", "arguments": {"text": text(0)}}),
    )
    .to_string();
    let mut message = format!(
        "POST /mcp HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {token}\r\naccept: application/json, text/event-stream\r\n\
         content-type: application/json\r\nmcp-protocol-version: {CURRENT}\r\nmcp-method: tools/call\r\nmcp-name: echo\r\n\
         content-length: {}\r\n\r\n{body}",
        body.len()
    );
    let (at, mut reply, mut calls) = (message.find("<echo").unwrap(), Vec::with_capacity(4096), 0);
    while Instant::now() < end {
        let text = text(first + calls);
        message.replace_range(at..at + text.len(), &text);
        stream.write_all(message.as_bytes()).await.unwrap();
        reply.clear();
        while !is_whole(&reply) {
            assert!(stream.read_buf(&mut reply).await.unwrap() > 0, "the server hung up");
        }
        assert!(
            memchr::memmem::find(&reply, text.as_bytes()).is_some(),
            "a wrong reply: {}",
            String::from_utf8_lossy(&reply)
        );
        calls += 1;
    }
    calls
}

fn is_whole(reply: &[u8]) -> bool {
    let Some((head, body)) =
        std::str::from_utf8(reply).ok().and_then(|reply| reply.split_once("\r\n\r\n"))
    else {
        return false;
    };
    match head.split("\r\n").find_map(|line| line.strip_prefix("content-length: ")) {
        Some(length) => body.len() == length.parse::<usize>().unwrap(),
        None => body.ends_with("0\r\n\r\n"),
    }
}
