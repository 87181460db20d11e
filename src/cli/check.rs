//! `stackseam check`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::PossibleValue;
use clap::{Args, ValueEnum, ValueHint};

use super::output::{json, print};
use crate::analysis::report::Language;
use crate::analysis::{self, Base, Context, Side};
use crate::render;
use crate::render::markdown::Frame;

#[derive(Args)]
pub struct Arguments {
    /// The proposed templates: a cloud assembly, a folder, one template, or a zip of any of these; may repeat
    #[arg(long, value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    head: Vec<PathBuf>,
    /// The deployed templates; may repeat. Without it, every stack is new
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    base: Vec<PathBuf>,
    /// A stackseam.yml, for both sides
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Option<PathBuf>,
    /// Another stackseam.yml for the base's stacks and templates
    #[arg(long, value_name = "FILE", requires = "base", value_hint = ValueHint::FilePath)]
    base_config: Option<PathBuf>,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The language of the CDK code in fixes
    #[arg(long, value_enum, default_value_t = Language::TypeScript)]
    language: Language,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
    Sarif,
    Github,
}

impl ValueEnum for Language {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()))
    }
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let checkout = std::env::current_dir().ok();
    let open = |paths: &[PathBuf], config: Option<&PathBuf>| {
        let paths: Vec<_> = paths.iter().map(|path| within(checkout.as_deref(), path)).collect();
        Side::open(&paths, config.map(PathBuf::as_path))
    };
    let head = open(&arguments.head, arguments.config.as_ref())?;
    let base_config = arguments.base_config.as_ref().or(arguments.config.as_ref());
    let base = (!arguments.base.is_empty()).then(|| open(&arguments.base, base_config)).transpose()?;
    let context = Context {
        today: chrono::Utc::now().date_naive(),
        checkout: checkout.as_ref().map(|folder| folder.display().to_string()),
        ..Context::default()
    };
    let mut report = analysis::compare(&head, &Base { side: base.as_ref(), ..Base::default() }, &context)?.report;
    report.languages_mut().for_each(|language| *language = arguments.language);
    print(|out| match arguments.format {
        Format::Text => render::text::write(out, &report),
        Format::Json => json(out, &render::json::Report::from(&report)),
        Format::Markdown => out.write_all(render::markdown::summary(&report, &Frame::default()).as_bytes()),
        Format::Sarif => json(out, &render::sarif::log(&report)),
        Format::Github => render::workflow::write(out, &report),
    })?;
    // The process ends here, and the system takes the memory back sooner than it could be freed piece by piece.
    std::mem::forget((head, base));
    Ok(ExitCode::from(u8::from(report.fails())))
}

/// GitHub places an annotation only by a path that is relative to the checkout.
fn within<'a>(checkout: Option<&Path>, path: &'a Path) -> &'a Path {
    match checkout.and_then(|folder| path.strip_prefix(folder).ok()) {
        Some(inside) if inside.as_os_str().is_empty() => Path::new("."),
        inside => inside.unwrap_or(path),
    }
}
