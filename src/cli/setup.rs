//! The arguments of `stackseam setup`, and its output.

use std::io::Write;

use super::output::print;
use crate::service::amend;

#[derive(clap::Subcommand)]
pub enum Correction {
    /// Move the App to another address
    Address {
        /// Where GitHub and browsers reach the service, such as https://stackseam.example.com
        url: String,
    },
    /// Drop the stored App, so that the next start registers another
    Forget,
}

pub fn run(correction: &Correction) -> anyhow::Result<()> {
    let paragraphs = match correction {
        Correction::Address { url } => amend::set_address(url)?,
        Correction::Forget => amend::forget_app()?,
    };
    print(|out| writeln!(out, "{}", paragraphs.join("\n\n")))
}
