//! Enough of a browser for stories: it keeps the service's cookies, and follows links between it and the fake GitHub.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::fake::GitHub;
use crate::fake::people::{CLIENT_ID, CLIENT_SECRET};
use crate::world::World;

/// The public address in tests. Nothing resolves it: the browser takes it to mean the service.
pub const PUBLIC_URL: &str = "https://stackseam.example";
pub const OAUTH: [(&str, &str); 2] = [("GITHUB_CLIENT_ID", CLIENT_ID), ("GITHUB_CLIENT_SECRET", CLIENT_SECRET)];

#[derive(Debug)]
pub struct Page {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Page {
    pub fn headers<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.head.lines().filter_map(move |line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    #[track_caller]
    pub fn location(&self) -> String {
        self.headers("location").next().unwrap_or_else(|| panic!("no redirect: {self:?}")).to_owned()
    }

    /// The attribute's value that follows `before`.
    #[track_caller]
    pub fn value_after(&self, before: &str) -> String {
        let rest = self.body.split_once(before).unwrap_or_else(|| panic!("no {before} in {}", self.body)).1;
        rest.split('"').nth(1).unwrap().replace("&quot;", "\"").replace("&amp;", "&")
    }

    #[track_caller]
    pub fn expect(self, status: u16, words: &[&str]) -> Self {
        assert_eq!(self.status, status, "{}", self.body);
        for word in words {
            assert!(self.body.contains(word), "no {word:?} in {}", self.body);
        }
        self
    }

    #[track_caller]
    pub fn lacks(self, words: &[&str]) -> Self {
        for word in words {
            assert!(!self.body.contains(word), "{word:?} is in {}", self.body);
        }
        self
    }
}

#[derive(Clone)]
pub struct Browser {
    service: String,
    github: GitHub,
    pub cookies: BTreeMap<String, String>,
}

impl Browser {
    pub fn new(service: &str, github: &GitHub) -> Self {
        Self { service: service.to_owned(), github: github.clone(), cookies: BTreeMap::new() }
    }

    pub fn signed_in(world: &World, login: &str, repositories: &[i64]) -> Self {
        world.hub().people.access.insert(login.to_owned(), repositories.iter().copied().collect());
        let mut browser = Self::new(&world.server.address, &world.github);
        let callback = browser.authorize(login, "/");
        assert_eq!(browser.get(&callback).location(), "/");
        browser
    }

    /// Signs in as far as the address to which GitHub sends the browser back.
    pub fn authorize(&mut self, login: &str, next: &str) -> String {
        login.clone_into(&mut self.github.hub().people.browsing);
        let github = self.get(&format!("/auth/login?next={next}")).location();
        self.get(&github).location()
    }

    pub fn get(&mut self, url: &str) -> Page {
        self.send("GET", url, "")
    }

    pub fn post(&mut self, url: &str, fields: &[(&str, &str)]) -> Page {
        self.send("POST", url, &url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish())
    }

    #[track_caller]
    pub fn json(&mut self, path: &str) -> Value {
        serde_json::from_str(&self.get(path).expect(200, &[]).body).unwrap()
    }

    fn send(&mut self, method: &str, url: &str, body: &str) -> Page {
        let github = self.github.hub().web_url();
        let cookies = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("; ");
        let (address, path, cookies) = match url.strip_prefix(&github) {
            Some(path) => (github.trim_start_matches("http://"), path, ""),
            None => (self.service.as_str(), url.trim_start_matches(PUBLIC_URL), cookies.as_str()),
        };
        let mut stream = TcpStream::connect(address).unwrap();
        let form = format!("content-type: application/x-www-form-urlencoded\r\ncontent-length: {}", body.len());
        stream
            .write_all(format!("{method} {path} HTTP/1.0\r\ncookie: {cookies}\r\n{form}\r\n\r\n{body}").as_bytes())
            .unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        let page = Page { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() };
        for (name, value) in page.headers("set-cookie").filter_map(|cookie| cookie.split(';').next()?.split_once('=')) {
            self.cookies.insert(name.to_owned(), value.to_owned());
        }
        self.cookies.retain(|_, value| !value.is_empty());
        page
    }
}

/// One field of each of a list's items.
pub fn column(page: &Value, field: &str) -> Value {
    page["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
