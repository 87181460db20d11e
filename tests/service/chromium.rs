//! Drives Chromium through ChromeDriver, both of which must be on the PATH.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use base64::Engine;
use serde_json::{Value, json};

use crate::server::{RUNTIME, eventually};

const ARGUMENTS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    // Back must then fetch a page again, as it does once a browser has dropped it.
    "--disable-features=BackForwardCache",
];

pub struct Chromium {
    driver: Child,
    client: reqwest::Client,
    session: String,
}

impl Chromium {
    pub fn start() -> Self {
        let mut driver = Command::new("chromedriver")
            .arg("--port=0")
            .stdout(Stdio::piped())
            .spawn()
            .expect("chromedriver on the PATH");
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines
            .find_map(|line| Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned()))
            .unwrap();
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let mut chromium = Self { driver, client, session: format!("http://127.0.0.1:{port}/session") };
        let arguments: Vec<_> =
            ARGUMENTS.into_iter().chain(nix::unistd::geteuid().is_root().then_some("--no-sandbox")).collect();
        let wanted = json!({ "goog:chromeOptions": { "args": arguments }, "goog:loggingPrefs": { "browser": "ALL" } });
        let started = chromium.call("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        chromium.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        chromium.resize(1440, 900);
        chromium
    }

    #[track_caller]
    fn call(&self, route: &str, body: Value) -> Value {
        let request = self.client.post(format!("{}{route}", self.session)).body(body.to_string());
        let text = RUNTIME.block_on(async { request.send().await?.text().await }).unwrap();
        let value = serde_json::from_str::<Value>(&text).unwrap()["value"].take();
        assert!(value.get("error").is_none(), "{route} {body}: {}", value["message"]);
        value
    }

    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call("/goog/cdp/execute", json!({ "cmd": command, "params": parameters }))
    }

    pub fn resize(&self, width: u64, height: u64) {
        self.devtools(
            "Emulation.setDeviceMetricsOverride",
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false }),
        );
    }

    pub fn prefer(&self, scheme: &str) {
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
        );
    }

    pub fn open(&self, url: &str) {
        self.call("/url", json!({ "url": url }));
    }

    pub fn back(&self) {
        self.call("/back", json!({}));
    }

    /// The value of an expression in the page.
    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.call("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// Waits until the page shows these words.
    #[track_caller]
    pub fn expect(&self, words: &str) {
        eventually(words, || self.eval("document.body?.innerText ?? ''").as_str()?.contains(words).then_some(()));
    }

    #[track_caller]
    fn element(&self, xpath: &str) -> String {
        let found = self.call("/element", json!({ "using": "xpath", "value": xpath }));
        format!("/element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    /// Clicks the last element whose own text this is.
    #[track_caller]
    pub fn click(&self, text: &str) {
        self.call(
            &(self.element(&format!("(//body//*[text()[normalize-space() = '{text}']])[last()]")) + "/click"),
            json!({}),
        );
    }

    pub fn click_in_picture(&self, text: &str) {
        self.call(&(self.element(&format!("//*[local-name() = 'text' and . = '{text}']")) + "/click"), json!({}));
    }

    pub fn fill(&self, field: &str, text: &str) {
        let element = self.element(&format!("//input[@name = '{field}']"));
        self.call(&format!("{element}/clear"), json!({}));
        self.call(&format!("{element}/value"), json!({ "text": text }));
    }

    /// What the policy has blocked and the script has thrown since the last call.
    pub fn complaints(&self) -> Vec<String> {
        let log = self.call("/se/log", json!({ "type": "browser" }));
        let entries = log.as_array().unwrap().iter().filter(|entry| entry["source"] != "network");
        entries.map(|entry| entry["message"].to_string()).collect()
    }

    /// Saves a picture of the whole page, if `STACKSEAM_PICTURES` names a folder for that.
    pub fn save_picture(&self, name: &str) {
        let Some(folder) = std::env::var_os("STACKSEAM_PICTURES") else { return };
        let size = self
            .eval("({ x: 0, y: 0, scale: 1, width: innerWidth, height: Math.min(document.body.scrollHeight, 2400) })");
        let shot = self.devtools("Page.captureScreenshot", json!({ "clip": size, "captureBeyondViewport": true }));
        let bytes = base64::prelude::BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap();
        std::fs::write(std::path::Path::new(&folder).join(format!("{name}.png")), bytes).unwrap();
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = RUNTIME.block_on(async { self.client.delete(&self.session).send().await });
        let _ = self.driver.kill().and_then(|()| self.driver.wait());
    }
}
