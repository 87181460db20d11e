//! How far the index describes a repository or an organization: as of which commit, what is in doubt, and what to do.

use maud::{Markup, html};

use super::parts::{self, organization_path, repository_link};
use super::request::PageRequest;
use crate::analysis::text::{agreeing, counted, series};
use crate::service::http::html::{code, sentence};
use crate::service::model::BuildTool;
use crate::service::publish::upload::{WHEN_TO_UPLOAD, upload_steps};
use crate::service::store::inventory::{Organization, RepositoryRow};

/// Says what a repository must do to be seen.
pub fn upload_advice(tool: Option<BuildTool>) -> Markup {
    html! {
        p { (WHEN_TO_UPLOAD) }
        @for step in upload_steps(tool) { p { (sentence(step.lead)) } (parts::pasteable(step.yaml)) }
    }
}

/// Says why a repository's default branch has no templates.
pub fn why_unseen(request: &PageRequest, repository: &RepositoryRow) -> Markup {
    let branch = code(&repository.default_branch);
    html! {
        @match repository.failed_builds.first() {
            Some(build) if repository.expects_templates => {
                (branch) " was last built at " (parts::commit(request, &repository.name, &build.sha)) ". " (sentence(&build.cause))
            }
            _ if !repository.is_surveyed => { "The App has yet to look at " (branch) "." }
            _ if repository.expects_templates => { "It seems to have stacks, and no push to " (branch) " has uploaded their templates." }
            _ => { "No push to " (branch) " has uploaded templates, and no file's name suggests that it has stacks." }
        }
    }
}

/// Names the commit that the index describes.
pub fn as_of(request: &PageRequest, repository: &RepositoryRow) -> Markup {
    html! {
        @if let Some((sha, time)) = repository.indexed_sha.as_ref().zip(repository.indexed_at) {
            (code(&repository.default_branch)) " at " (parts::commit(request, &repository.name, sha)) ", built " (parts::time(time))
        }
    }
}

/// Warns of each way in which a repository's rows may not be what its default branch has now.
pub fn doubts(request: &PageRequest, repository: &RepositoryRow) -> Markup {
    let (name, stacks) = (&repository.name, &repository.doubted_stacks);
    let files: std::collections::BTreeSet<_> = stacks.iter().map(|doubted| &doubted.path).collect();
    html! {
        @if repository.indexed_sha.is_some() && !repository.failed_builds.is_empty() {
            div.banner.warning {
                p { b { "The data of " (repository_link(name)) " is old." } " It describes " (as_of(request, repository)) "." }
                @for build in repository.failed_builds.iter() {
                    p { "What " (parts::commit(request, name, &build.sha)) " changed may be missing. " (sentence(&build.cause)) }
                }
            }
        }
        @if !stacks.is_empty() {
            div.banner.warning {
                p {
                    b { "A template of " (repository_link(name)) " is in doubt." } " " (sentence(&series(&files))) " "
                    (agreeing(files.len(), "is empty, or is", "are empty, or are")) " no longer recognised. That deletes no stack, so "
                    (sentence(&series(stacks.iter().map(|doubted| &doubted.stack)))) " "
                    (agreeing(stacks.len(), "is", "are")) " shown as before."
                }
                p { (sentence("Restore the template, or delete its file once its stack is deleted. If the whole artifact is empty, \
                               correct the upload's `path`, or exclude its name under `artifacts` in the config.")) }
            }
        }
    }
}

/// Warns, above an organization's lists, of the repositories whose rows may be out of date.
pub fn organization_doubts(organization: &Organization) -> Markup {
    let count = organization.in_doubt as usize;
    html! {
        @if count > 0 {
            p.banner.warning {
                "The data of "
                a href=(organization_path(&organization.name, "repositories?in_doubt=true")) { (count) (agreeing(count, " repository", " repositories")) }
                " is old or in doubt."
            }
        }
    }
}

/// Says which importers an organization's pages cannot show.
pub fn blind_spots(organization: &Organization) -> Markup {
    let (unseen, partly_seen) = (organization.without_templates as usize, organization.partly_seen_stacks as usize);
    html! {
        p.muted {
            "This comes from the templates of each default branch. It cannot show stacks that are deployed from elsewhere, \
             or with other parameter values than the templates, their tools' files and the config state."
            @if unseen > 0 {
                " "
                a href=(organization_path(&organization.name, "repositories?without_templates=true")) {
                    (unseen) (agreeing(unseen, " repository uploads", " repositories upload")) " no templates"
                }
                ", so " (agreeing(unseen, "its", "their")) " stacks are not seen."
            }
            @if partly_seen > 0 {
                " In " (counted(partly_seen, "stack")) ", a macro, an include or a missing nested template may hide imports."
            }
        }
    }
}

/// Stands in for a list that is empty because no repository has templates.
pub fn nothing_uploaded(organization: &Organization) -> Option<Markup> {
    (organization.without_templates == organization.repositories).then(|| {
        html! {
            h2 { "No repository uploads its templates yet" }
            p { "Each repository's page says why, and has the workflow step for its tool." }
            a.button href=(organization_path(&organization.name, "repositories")) { "See the repositories" }
        }
    })
}
