//! What a path in a repository says about its file.

use crate::analysis::files::{folder_before, split_path};
use crate::analysis::report::Language;

pub fn name(path: &str) -> &str {
    split_path(path).1
}

pub fn extension(path: &str) -> &str {
    name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// An artifact lacks the folder that was uploaded, and a trace may have the checkout's in front.
pub fn may_be_same(one: &str, other: &str) -> bool {
    folder_before(one, other).or(folder_before(other, one)).is_some()
}

fn source_language(path: &str) -> Option<Language> {
    match extension(path) {
        "ts" | "mts" | "cts" | "js" | "mjs" | "cjs" => Some(Language::TypeScript),
        "py" => Some(Language::Python),
        "java" | "kt" => Some(Language::Java),
        "cs" => Some(Language::CSharp),
        "go" => Some(Language::Go),
        _ => None,
    }
}

/// Whether the file is source code that can be part of a CDK app. Tests name the same constructs, but cause nothing.
pub fn is_app_source(path: &str) -> bool {
    let (folder, name) = split_path(path);
    let aside =
        folder.split('/').any(|step| matches!(step, "test" | "tests" | "__tests__" | "node_modules" | "cdk.out"));
    let test = [".test.", ".spec.", "_test.", "Test.", "Tests."].iter().any(|mark| name.contains(mark));
    source_language(path).is_some() && !aside && !test && !name.starts_with("test_")
}

/// Tells the language of a CDK app from the command in `cdk.json`, or else from what most of `paths` are written in.
pub fn language(paths: &[&str], cdk_json: Option<&str>) -> Option<Language> {
    let settings =
        cdk_json.and_then(|text| serde_json::from_str::<serde_json::Value>(text.trim_start_matches('\u{feff}')).ok());
    settings.and_then(|settings| settings["app"].as_str().and_then(of_command)).or_else(|| of_paths(paths))
}

fn of_command(command: &str) -> Option<Language> {
    let words = || command.split([' ', '"', '\'', ';', '&']).map(name);
    let of_tool = |word: &str| match word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "node" | "npx" | "npm" | "pnpm" | "yarn" | "bun" | "tsx" | "ts-node" => Some(Language::TypeScript),
        "python" | "uv" | "poetry" | "pipenv" | "pdm" => Some(Language::Python),
        "mvn" | "mvnw" | "gradle" | "gradlew" | "java" => Some(Language::Java),
        "dotnet" => Some(Language::CSharp),
        "go" => Some(Language::Go),
        _ => None,
    };
    words().find_map(source_language).or_else(|| words().find_map(of_tool))
}

fn of_paths(paths: &[&str]) -> Option<Language> {
    let of_manifest = |path: &str| match (name(path), extension(path)) {
        ("package.json" | "package-lock.json" | "yarn.lock" | "pnpm-lock.yaml", _) => Some(Language::TypeScript),
        ("requirements.txt" | "pyproject.toml" | "poetry.lock" | "uv.lock" | "Pipfile", _) => Some(Language::Python),
        ("pom.xml" | "build.gradle" | "build.gradle.kts", _) => Some(Language::Java),
        (_, "csproj") => Some(Language::CSharp),
        ("go.mod", _) => Some(Language::Go),
        _ => None,
    };
    // The app lies under its cdk.json; the rest of a large repository may be in any language.
    let home = paths.iter().find(|path| name(path) == "cdk.json").map_or("", |path| split_path(path).0);
    let commonest = |of: &dyn Fn(&str) -> Option<Language>| {
        let found: Vec<_> = paths.iter().filter(|path| path.starts_with(home)).filter_map(|path| of(path)).collect();
        let all = Language::ALL.iter().rev().filter(|language| found.contains(language));
        all.max_by_key(|language| found.iter().filter(|other| other == language).count()).copied()
    };
    commonest(&source_language).or_else(|| commonest(&of_manifest))
}
