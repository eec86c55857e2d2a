//! A stdio client that costs as little as it can, since it shares the cores with the server.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use memchr::memmem;

use crate::harness::{Value, json};
use crate::table::WINDOW;

pub struct Session {
    child: Child,
    input: File,
    output: BufReader<File>,
    line: Vec<u8>,
    last_id: u64,
}

/// A call's 32 bytes of text, which name it.
pub fn text(id: u64) -> String {
    format!("<echo {id:025}>")
}

impl Session {
    /// Node gives its children sockets; most other clients give pipes.
    pub fn start(mut command: Command, sockets: bool) -> Self {
        let channel = || -> (OwnedFd, OwnedFd) {
            match sockets {
                true => UnixStream::pair().map(|(a, b)| (a.into(), b.into())),
                false => std::io::pipe().map(|(reader, writer)| (reader.into(), writer.into())),
            }
            .unwrap()
        };
        let ((their_input, input), (output, their_output)) = (channel(), channel());
        let child =
            command.stdin(their_input).stdout(their_output).stderr(Stdio::null()).spawn().unwrap();
        drop(command);
        let mut session = Self {
            child,
            input: input.into(),
            output: BufReader::with_capacity(1 << 20, output.into()),
            line: Vec::new(),
            last_id: 0,
        };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
        session.request("initialize", &hello);
        session
            .input
            .write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")
            .unwrap();
        session
    }

    /// The time from the first byte sent to the last received, and the result.
    pub fn request(&mut self, method: &str, params: &Value) -> (Duration, Value) {
        self.try_request(method, params).unwrap_or_else(|| {
            panic!("{method} failed: {:.500}", String::from_utf8_lossy(&self.line))
        })
    }

    fn try_request(&mut self, method: &str, params: &Value) -> Option<(Duration, Value)> {
        self.last_id += 1;
        let line = format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
        );
        let started = Instant::now();
        self.input.write_all(line.as_bytes()).ok()?;
        loop {
            self.read();
            let time = started.elapsed();
            let mut reply: Value = serde_json::from_slice(&self.line).ok()?;
            if reply["method"].is_null() {
                let is_good = reply["id"] == self.last_id
                    && reply["result"].is_object()
                    && reply["result"]["isError"] != true;
                return is_good.then(|| (time, reply["result"].take()));
            }
        }
    }

    pub fn try_call(&mut self, name: &str, arguments: &Value) -> Option<(Duration, Value)> {
        self.try_request("tools/call", &json!({"name": name, "arguments": arguments}))
    }

    pub fn call(&mut self, name: &str, arguments: &Value) -> (Duration, Value) {
        self.request("tools/call", &json!({"name": name, "arguments": arguments}))
    }

    /// Keeps `in_flight` calls of `tool` going for `length`, and gives the time that each took.
    pub fn echo(&mut self, tool: &str, in_flight: usize, length: Duration) -> Vec<Duration> {
        let (started, first) = (Instant::now(), self.last_id + 1);
        let (mut sent, mut times, mut batch) = (Vec::new(), Vec::new(), Vec::new());
        let (id_at, text_at) =
            (memmem::Finder::new(br#""id":"#), memmem::Finder::new(br#""text":"<echo "#));
        loop {
            if self.output.buffer().is_empty() && started.elapsed() < length {
                batch.clear();
                while sent.len() - times.len() < in_flight {
                    self.last_id += 1;
                    let (id, text) = (self.last_id, text(self.last_id));
                    writeln!(batch, r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"{tool}","arguments":{{"text":"{text}"}}}}}}"#).unwrap();
                    sent.push(Some(Instant::now()));
                }
                self.input.write_all(&batch).unwrap();
            }
            if sent.len() == times.len() {
                return times;
            }
            self.read();
            let number = |finder: &memmem::Finder| {
                let digits = self.line[finder.find(&self.line)? + finder.needle().len()..]
                    .trim_ascii_start()
                    .iter();
                Some(
                    digits
                        .take_while(|byte| byte.is_ascii_digit())
                        .fold(0, |number, digit| number * 10 + u64::from(digit - b'0')),
                )
            };
            let id = number(&id_at).filter(|id| number(&text_at) == Some(*id));
            let id = id.unwrap_or_else(|| {
                panic!("a wrong reply: {}", String::from_utf8_lossy(&self.line))
            });
            times.push(sent[(id - first) as usize].take().expect("a second reply").elapsed());
        }
    }

    pub fn calls_a_second(&mut self, tool: &str) -> f64 {
        let started = Instant::now();
        self.echo(tool, 32, WINDOW).len() as f64 / started.elapsed().as_secs_f64()
    }

    /// Megabytes resident, where the system tells.
    pub fn resident(&self) -> Option<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).ok()?;
        Some(
            status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0
                / 1e6,
        )
    }

    fn read(&mut self) {
        self.line.clear();
        let _or_the_line_is_empty = self.output.read_until(b'\n', &mut self.line);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
