//! A parameter file that only its name ties to a template proves no error. An error stands only if the sides have it
//! without those files too.

use foldhash::HashSet;

use crate::analysis::assembly::Tool;
use crate::analysis::report::Severity;
use crate::analysis::rules::Draft;
use crate::analysis::text::quoted;

/// The path of a guessed file whose values reach the draft.
fn guessed_file(draft: &Draft) -> Option<&str> {
    let stacks = [&draft.stack].into_iter().chain(draft.locations.iter().map(|location| &location.stack));
    let mut deployments = stacks.filter_map(|stack| stack.root().deployment());
    deployments.find(|deployment| deployment.tool == Tool::ParameterFile).map(|deployment| deployment.file.as_str())
}

fn may_rest_on_guess(draft: &Draft) -> bool {
    draft.severity == Severity::Error && guessed_file(draft).is_some()
}

pub(super) fn reconcile(drafts: &mut Vec<Draft>, without_files: Vec<Draft>) {
    // A name in the subject may differ with the values, and the fault's place in its template does not.
    let place = |draft: &Draft| {
        let first = draft.locations.first().map(|at| (at.stack.document().source.path.clone(), at.node));
        (draft.rule.id, draft.stack_name().to_owned(), first)
    };
    let mut errors: Vec<_> = without_files.into_iter().filter(|draft| draft.severity == Severity::Error).collect();
    let proven: HashSet<_> = errors.iter().map(place).collect();
    let with_files: HashSet<_> = drafts.iter().filter(|draft| draft.severity == Severity::Error).map(place).collect();
    for draft in drafts.iter_mut().filter(|draft| may_rest_on_guess(draft) && !proven.contains(&place(draft))) {
        let file = quoted(guessed_file(draft).unwrap_or_default());
        draft.severity = Severity::Warning;
        draft.message +=
            format!(" That holds if the deploy passes {file}, which `parameters_file` in the config can confirm.");
    }
    // Neither does a guess clear an export that is locked under the template's own defaults.
    errors.retain(|error| error.lock.is_some() && !with_files.contains(&place(error)));
    for mut error in errors {
        error.message += " That holds if the deploy passes none of the parameter files beside the templates.";
        drafts.push(error.proven(false));
    }
}
