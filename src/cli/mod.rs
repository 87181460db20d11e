//! The command line. `docs/cli.md` describes it.

mod check;
#[cfg(feature = "service")]
mod doctor;
mod format;
mod output;
mod replay;
#[cfg(feature = "service")]
mod setup;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use clap::{CommandFactory, Parser, ValueEnum, ValueHint};
use output::print;

use crate::analysis::report::{Severity, catalogue};
use crate::analysis::{self, Side};
use crate::render;

/// The input could not be reviewed. clap exits with the same status on a wrong argument.
const UNREVIEWED: u8 = 2;

#[derive(Parser)]
#[command(name = "stackseam", version, about)]
enum Command {
    /// Review a branch against its merge base, or any templates against those that are deployed
    #[command(after_help = "Exit status: 0 no error introduced, 1 at least one, 2 the input could not be reviewed.")]
    Check(check::Arguments),
    /// Review a range of history: what would have been blocked, and when it was fixed
    #[command(after_help = "Exit status: 0 whatever it finds, 2 it cannot run.")]
    Replay(replay::Arguments),
    /// Draw which stack imports from which
    Graph {
        /// A cloud assembly, a folder of templates, one template, or a zip of any of these
        #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
        paths: Vec<PathBuf>,
        /// The language of the drawing
        #[arg(long, value_enum, default_value_t = Drawing::Mermaid)]
        format: Drawing,
        /// A stackseam.yml that names and places the stacks
        #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
        config: Option<PathBuf>,
    },
    /// Say what a rule catches and how to get through, or list the rules
    Explain {
        /// A rule's id, such as export-renamed
        #[arg(value_parser = PossibleValuesParser::new(catalogue::ALL.iter().map(|rule| rule.id)), hide_possible_values = true)]
        rule: Option<String>,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Run the GitHub App; its settings come from the environment
    #[cfg(feature = "service")]
    Serve,
    /// Check the App's database, credentials, permissions and webhooks, with the same environment as `serve`
    #[cfg(feature = "service")]
    #[command(after_help = "Exit status: 0 no fault, 1 at least one.")]
    Doctor,
    /// Correct the App's address or owner and keep its history, with the same environment as `serve`
    #[cfg(feature = "service")]
    #[command(subcommand)]
    Setup(setup::Correction),
}

#[derive(Clone, Copy, ValueEnum)]
enum Drawing {
    Mermaid,
    Dot,
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    execute(Command::parse()).unwrap_or_else(|error| {
        let style = render::styles::style(Severity::Error);
        // With stderr gone too, the status is all that is left to say it.
        let _ = writeln!(anstream::stderr(), "{style}error{style:#}: {error:#}");
        ExitCode::from(UNREVIEWED)
    })
}

fn execute(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Check(arguments) => return check::run(&arguments),
        Command::Replay(arguments) => return replay::run(&arguments),
        Command::Graph { paths, format, config } => {
            let graph = analysis::export_graph(&Side::open(&paths, config.as_deref())?)?;
            let drawing = match format {
                Drawing::Mermaid => render::graph::mermaid(&graph),
                Drawing::Dot => render::graph::dot(&graph),
            };
            print(|out| out.write_all(drawing.as_bytes()))?;
        }
        Command::Explain { rule } => print(|out| match rule.as_deref().and_then(catalogue::find) {
            Some(rule) => render::reference::explain(out, rule),
            None => render::reference::list(out),
        })?,
        Command::Completions { shell } => {
            // The generator panics when it cannot write, so it gets a buffer.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "stackseam", &mut script);
            print(|out| out.write_all(&script))?;
        }
        #[cfg(feature = "service")]
        Command::Serve => crate::service::serve()?,
        #[cfg(feature = "service")]
        Command::Doctor => return doctor::run(),
        #[cfg(feature = "service")]
        Command::Setup(correction) => setup::run(&correction)?,
    }
    Ok(ExitCode::SUCCESS)
}
