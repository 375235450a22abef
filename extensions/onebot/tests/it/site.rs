//! A loopback server of pictures.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::Arc,
    thread,
};

use parking_lot::Mutex;

pub struct Site {
    pub host: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Site {
    /// It sends these bytes for each of these paths.
    pub fn of<const N: usize>(answers: [(&'static str, Vec<u8>); N]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let log = requests.clone();
        thread::spawn(move || {
            let missing = answer("404 Not Found", "x: y", b"");
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: String = lines.take_while(|line| !line.is_empty()).collect();
                let path = head.split(' ').nth(1).unwrap_or_default();
                log.lock().push(path.to_owned());
                let found = answers.iter().find(|(known, _)| *known == path);
                _ = stream.write_all(found.map_or(&missing, |(_, bytes)| bytes));
            }
        });
        Self { host, requests }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    /// The path that each connection asked for.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().clone()
    }
}

pub fn answer(status: &str, header: &str, body: &[u8]) -> Vec<u8> {
    let head = format!("HTTP/1.1 {status}\r\nconnection: close\r\n{header}\r\n\r\n");
    [head.as_bytes(), body].concat()
}

pub fn redirect(to: &str) -> Vec<u8> {
    answer("302 Found", &format!("location: {to}"), b"")
}
