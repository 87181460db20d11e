//! Keeps a pull request's comments in step with its findings. Each post opens with a hidden marker, by which the App
//! finds it again: one comment for each cause that has a line, and one review whose body holds the other causes.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Publisher;
use super::place::Remark;
use crate::analysis::report::Which;
use crate::analysis::text::{counted, digest};
use crate::service::github::pulls::{LineComment, Post};
use crate::service::model::short;

const MOST_LINE_COMMENTS: usize = 20;
/// GitHub takes 65,536 characters.
const ROOM: usize = 63_000;

const FINDING: &str = "finding";
const WITHDRAWN: &str = "withdrawn";
const OTHERS: &str = "others";

/// A post of the App's.
struct Own {
    id: i64,
    kind: String,
    keys: Vec<String>,
    body: String,
}

fn marked(kind: &str, keys: &[&str], text: &str) -> String {
    format!("<!-- stackseam {kind} {} -->\n\n{}", keys.join(" "), text.trim_end())
}

fn own(posts: Vec<Post>, login: &str) -> Vec<Own> {
    let parse = |post: Post| {
        let body = post.body.filter(|_| post.user.is_some_and(|user| user.login == login))?;
        let mut words =
            body.strip_prefix("<!-- stackseam ")?.split_once("-->")?.0.split_whitespace().map(str::to_owned);
        Some(Own { id: post.id, kind: words.next()?, keys: words.collect(), body: body.clone() })
    };
    posts.into_iter().filter_map(parse).collect()
}

fn line_comment(remark: &Remark) -> Option<LineComment> {
    let anchor = remark.anchor.as_ref()?;
    let side = if anchor.side == Which::Base { "LEFT" } else { "RIGHT" };
    Some(LineComment {
        path: anchor.path.clone(),
        body: marked(FINDING, &[&remark.key], &remark.body),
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
fn withdrawn(post: &Own, sha: &str) -> String {
    let old = without_suggestion(post.body.split_once("-->").map_or("", |(_, text)| text).trim());
    let notice = format!("No longer reported as of {}: fixed or waived.", short(sha));
    let text = if old.len() < ROOM {
        format!("{notice}\n\n<details><summary>What it said</summary>\n\n{old}\n\n</details>")
    } else {
        notice
    };
    marked(WITHDRAWN, &post.keys.iter().map(String::as_str).collect::<Vec<_>>(), &text)
}

/// The body of the review for remarks that have no line.
fn gathered(remarks: &[&Remark]) -> String {
    let mut room = ROOM;
    let mut fits =
        |remark: &Remark| room.checked_sub(remark.body.len() + remark.key.len() + 10).map(|left| room = left).is_some();
    let shown: Vec<_> = remarks.iter().filter(|remark| fits(remark)).collect();
    let mut parts: Vec<_> = shown.iter().map(|remark| without_suggestion(remark.body.trim_end())).collect();
    if shown.len() < remarks.len() {
        parts.push(format!("The `stackseam` check has {}.", counted(remarks.len() - shown.len(), "more problem")));
    }
    marked(OTHERS, &shown.iter().map(|remark| remark.key.as_str()).collect::<Vec<_>>(), &parts.join("\n\n---\n\n"))
}

impl Publisher<'_> {
    pub async fn comment(&self, repository: i64, number: i64, sha: &str, remarks: &[Remark]) -> Result<()> {
        let store = &self.app.store;
        let wanted = digest(remarks.iter().flat_map(|it| [it.key.as_str(), it.body.as_str()]));
        let (mut comments, mut reviews) = (Vec::new(), Vec::new());
        match store.commented(repository, number).await? {
            None if remarks.is_empty() => return Ok(()),
            None => {}
            Some(standing) if standing == wanted => return Ok(()),
            Some(_) => {
                let login = self.app.github.login().await?;
                comments = own(self.api.line_comments(number).await?, login);
                reviews = own(self.api.reviews(number).await?, login);
            }
        }
        store.set_commented(repository, number, "").await?;

        let mut placed = BTreeSet::new();
        for comment in &comments {
            let body = match remarks.iter().find(|remark| comment.keys.contains(&remark.key)) {
                Some(remark) if placed.insert(&remark.key) => {
                    let fresh = marked(FINDING, &[&remark.key], &remark.body);
                    // The comment's lines may no longer be those that a new suggestion is meant for.
                    if fresh == comment.body { fresh } else { without_suggestion(&fresh) }
                }
                _ if comment.kind == WITHDRAWN => continue,
                _ => withdrawn(comment, sha),
            };
            if body != comment.body {
                self.api.edit_line_comment(comment.id, &body).await?;
            }
        }

        let standing = reviews.iter().rfind(|review| review.kind == OTHERS);
        let (mut on_lines, mut others) = (Vec::new(), Vec::new());
        let unplaced: Vec<_> = remarks.iter().filter(|remark| !placed.contains(&remark.key)).collect();
        for &remark in &unplaced {
            let stays = standing.is_some_and(|review| review.keys.contains(&remark.key));
            match line_comment(remark).filter(|_| !stays && placed.len() + on_lines.len() < MOST_LINE_COMMENTS) {
                Some(comment) => on_lines.push(comment),
                None => others.push(remark),
            }
        }
        if let Err(refusal) = self.post(number, sha, standing, &on_lines, &others).await {
            // One line that GitHub does not take as part of the diff makes it refuse the whole review.
            if !refusal.is(422) || on_lines.is_empty() {
                return Err(refusal.into());
            }
            self.post(number, sha, standing, &[], &unplaced).await?;
        }
        store.set_commented(repository, number, &wanted).await
    }

    async fn post(
        &self,
        number: i64,
        sha: &str,
        standing: Option<&Own>,
        on_lines: &[LineComment],
        others: &[&Remark],
    ) -> crate::service::github::Result<()> {
        if standing.is_none() && !others.is_empty() {
            return self.api.post_review(number, sha, &gathered(others), on_lines).await;
        }
        if !on_lines.is_empty() {
            let text = format!("On {}. The `stackseam` check has the current verdict.", short(sha));
            let id = digest(on_lines.iter().map(|it| it.body.as_str()));
            self.api.post_review(number, sha, &marked("lines", &[&id], &text), on_lines).await?;
        }
        let Some(review) = standing else { return Ok(()) };
        let body = if others.is_empty() { withdrawn(review, sha) } else { gathered(others) };
        if body != review.body {
            self.api.edit_review(number, review.id, &body).await?;
        }
        Ok(())
    }
}
