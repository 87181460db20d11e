//! Keeps a pull request's comments in step with its findings. Each post opens with a hidden marker, by which the App
//! finds it again: one comment for each cause that has a line, and one review whose body holds the other causes.

use std::collections::BTreeSet;

use anyhow::Result;

use super::placement::Comment;
use super::publisher::Publisher;
use crate::analysis::report::SideName;
use crate::analysis::text::{counted, digest};
use crate::service::github;
use crate::service::github::pulls::{DiffSide, LineComment, Post};
use crate::service::ids::{CommitSha, PostId, PullNumber, RepositoryId};
use crate::service::store::pulls::PostedComments;

const MOST_LINE_COMMENTS: usize = 20;
/// GitHub takes 65,536 characters.
const LONGEST_BODY: usize = 63_000;

/// What a post is, as its marker says.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PostKind {
    /// It is the comment of one cause, on a line.
    Finding,
    /// It is the review that such comments came with.
    Lines,
    /// It is the review whose body holds the causes that have no line.
    Others,
    Withdrawn,
}

impl PostKind {
    const ALL: [Self; 4] = [Self::Finding, Self::Lines, Self::Others, Self::Withdrawn];

    fn name(self) -> &'static str {
        match self {
            Self::Finding => "finding",
            Self::Lines => "lines",
            Self::Others => "others",
            Self::Withdrawn => "withdrawn",
        }
    }
}

/// A post of the App's.
struct OwnPost {
    id: PostId,
    /// A newer release may have posted a kind that this one does not know.
    kind: Option<PostKind>,
    keys: Vec<String>,
    body: String,
}

fn marked(kind: PostKind, keys: &[&str], text: &str) -> String {
    format!("<!-- stackseam {} {} -->\n\n{}", kind.name(), keys.join(" "), text.trim_end())
}

fn own_posts(posts: Vec<Post>, login: &str) -> Vec<OwnPost> {
    let parse = |post: Post| {
        let body = post.body.filter(|_| post.user.is_some_and(|user| user.login == login))?;
        let mut words =
            body.strip_prefix("<!-- stackseam ")?.split_once("-->")?.0.split_whitespace().map(str::to_owned);
        let name = words.next()?;
        let kind = PostKind::ALL.into_iter().find(|kind| kind.name() == name);
        Some(OwnPost { id: post.id, kind, keys: words.collect(), body: body.clone() })
    };
    posts.into_iter().filter_map(parse).collect()
}

fn line_comment(comment: &Comment) -> Option<LineComment> {
    let anchor = comment.anchor.as_ref()?;
    let side = if anchor.side == SideName::Base { DiffSide::Left } else { DiffSide::Right };
    Some(LineComment {
        path: anchor.path.clone(),
        body: marked(PostKind::Finding, &[&comment.key], &comment.body),
        line: anchor.line,
        side,
        start_line: anchor.start_line,
        start_side: anchor.start_line.map(|_| side),
    })
}

/// A suggestion replaces the lines that its comment is on, so it is shown as plain code anywhere else.
fn without_suggestion(markdown: &str) -> String {
    markdown.replace("```suggestion", "```")
}

/// Keeps the old text, folded, so that the replies to it still make sense.
fn withdrawn(post: &OwnPost, sha: &CommitSha) -> String {
    let old = without_suggestion(post.body.split_once("-->").map_or("", |(_, text)| text).trim());
    let notice = format!("No longer reported as of {}: fixed or waived.", sha.short());
    let text = if !old.is_empty() && old.len() < LONGEST_BODY {
        format!("{notice}\n\n<details><summary>What it said</summary>\n\n{old}\n\n</details>")
    } else {
        notice
    };
    marked(PostKind::Withdrawn, &post.keys.iter().map(String::as_str).collect::<Vec<_>>(), &text)
}

/// Writes the body of the review for comments that have no line.
fn gathered(comments: &[&Comment]) -> String {
    let mut room = LONGEST_BODY;
    let mut fits = |comment: &Comment| {
        room.checked_sub(comment.body.len() + comment.key.len() + 10).map(|left| room = left).is_some()
    };
    let shown: Vec<_> = comments.iter().filter(|comment| fits(comment)).collect();
    let mut parts: Vec<_> = shown.iter().map(|comment| without_suggestion(comment.body.trim_end())).collect();
    if shown.len() < comments.len() {
        parts.push(format!("The `stackseam` check has {}.", counted(comments.len() - shown.len(), "more problem")));
    }
    marked(
        PostKind::Others,
        &shown.iter().map(|comment| comment.key.as_str()).collect::<Vec<_>>(),
        &parts.join("\n\n---\n\n"),
    )
}

impl Publisher<'_> {
    pub async fn comment(
        &self,
        repository: RepositoryId,
        number: PullNumber,
        sha: &CommitSha,
        comments: &[Comment],
    ) -> Result<()> {
        let store = &self.app.store;
        let wanted = PostedComments::Digest(digest(
            comments.iter().flat_map(|comment| [comment.key.as_str(), comment.body.as_str()]),
        ));
        // Comments can stand that the store knows nothing of, as after a transfer or a restore from a backup.
        let posted = store.posted_comments(repository, number).await?;
        let is_in_step = match posted {
            PostedComments::Never => comments.is_empty() && !store.predates_rows(repository, number).await?,
            _ => posted == wanted,
        };
        if is_in_step {
            return Ok(());
        }
        let login = self.app.github.login().await?;
        let mut line_posts = own_posts(self.api.line_comments(number).await?, login);
        let mut reviews = own_posts(self.api.reviews(number).await?, login);
        if posted == PostedComments::ForOtherReaders {
            self.erase_old_text(number, sha, comments, &mut line_posts, &mut reviews).await?;
        }
        store.save_posted_comments(repository, number, &PostedComments::Unfinished).await?;

        let mut placed = BTreeSet::new();
        for post in &line_posts {
            let body = match comments.iter().find(|comment| post.keys.contains(&comment.key)) {
                Some(comment) if placed.insert(&comment.key) => {
                    let fresh = marked(PostKind::Finding, &[&comment.key], &comment.body);
                    // The comment's lines may no longer be those that a new suggestion is meant for.
                    if fresh == post.body { fresh } else { without_suggestion(&fresh) }
                }
                _ if post.kind == Some(PostKind::Withdrawn) => continue,
                _ => withdrawn(post, sha),
            };
            if body != post.body {
                self.api.edit_line_comment(post.id, &body).await?;
            }
        }

        let standing = reviews.iter().rfind(|review| review.kind == Some(PostKind::Others));
        let (mut on_lines, mut others) = (Vec::new(), Vec::new());
        let unplaced: Vec<_> = comments.iter().filter(|comment| !placed.contains(&comment.key)).collect();
        for &comment in &unplaced {
            let stays = standing.is_some_and(|review| review.keys.contains(&comment.key));
            match line_comment(comment).filter(|_| !stays && placed.len() + on_lines.len() < MOST_LINE_COMMENTS) {
                Some(on_line) => on_lines.push(on_line),
                None => others.push(comment),
            }
        }
        if let Err(refusal) = self.post(number, sha, standing, &on_lines, &others).await {
            // One line that GitHub does not take as part of the diff makes it refuse the whole review.
            if !refusal.is(422) || on_lines.is_empty() {
                return Err(refusal.into());
            }
            self.post(number, sha, standing, &[], &unplaced).await?;
        }
        store.save_posted_comments(repository, number, &wanted).await
    }

    /// Withdraws, without their text, the posts that no present comment will replace.
    async fn erase_old_text(
        &self,
        number: PullNumber,
        sha: &CommitSha,
        comments: &[Comment],
        line_posts: &mut [OwnPost],
        reviews: &mut [OwnPost],
    ) -> github::Result<()> {
        let is_replaced = |post: &OwnPost| comments.iter().any(|comment| post.keys.contains(&comment.key));
        let erase = |post: &mut OwnPost| {
            post.body.clear();
            (post.body, post.kind) = (withdrawn(post, sha), Some(PostKind::Withdrawn));
        };
        for post in line_posts.iter_mut().filter(|post| !is_replaced(post)) {
            erase(post);
            self.api.edit_line_comment(post.id, &post.body).await?;
        }
        let stays = |post: &OwnPost| {
            post.kind == Some(PostKind::Lines) || post.kind == Some(PostKind::Others) && is_replaced(post)
        };
        for post in reviews.iter_mut().filter(|post| !stays(post)) {
            erase(post);
            self.api.edit_review(number, post.id, &post.body).await?;
        }
        Ok(())
    }

    async fn post(
        &self,
        number: PullNumber,
        sha: &CommitSha,
        standing: Option<&OwnPost>,
        on_lines: &[LineComment],
        others: &[&Comment],
    ) -> github::Result<()> {
        if standing.is_none() && !others.is_empty() {
            return self.api.post_review(number, sha, &gathered(others), on_lines).await;
        }
        if !on_lines.is_empty() {
            let text = format!("On {}. The `stackseam` check has the current verdict.", sha.short());
            let id = digest(on_lines.iter().map(|comment| comment.body.as_str()));
            self.api.post_review(number, sha, &marked(PostKind::Lines, &[&id], &text), on_lines).await?;
        }
        let Some(review) = standing else { return Ok(()) };
        let body = if others.is_empty() { withdrawn(review, sha) } else { gathered(others) };
        if body != review.body {
            self.api.edit_review(number, review.id, &body).await?;
        }
        Ok(())
    }
}
