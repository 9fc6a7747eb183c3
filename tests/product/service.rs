//! `semdrift serve`, running beside a test.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Command},
};

use crate::site::Site;

/// A process that is killed when the test ends.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

pub struct Service {
    pub process: Running,
    pub address: String,
}

impl Service {
    pub fn start(site: &Site, flags: &str) -> Self {
        Self::of(site.command(&format!("serve --listen 0 --verbose {flags}")))
    }

    pub fn of(mut command: Command) -> Self {
        let mut process = Running(command.spawn().unwrap());
        let mut log = BufReader::new(process.0.stderr.take().unwrap()).lines();
        let address = log.next().unwrap().unwrap().split("http://").nth(1).unwrap().to_owned();
        std::thread::spawn(move || log.count());
        Self { process, address }
    }

    /// The whole answer to a request such as `POST /`.
    pub fn ask(&self, request: &str) -> String {
        let (mut stream, mut answer) = (TcpStream::connect(&self.address).unwrap(), String::new());
        stream.write_all(format!("{request} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer
    }

    pub fn get(&self, path: &str) -> String {
        self.ask(&format!("GET {path}"))
    }
}
