//! The two steps before GitHub: the questions, and what will be registered. Both are fetched with GET, so that the
//! browser's Back button can return to them.

use std::sync::Arc;

use axum::Form;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use serde::Deserialize;

use super::state::{LINK_LIFE, READY, Setup};
use crate::analysis::text::quoted;
use crate::service::github::UserKind;
use crate::service::http::error::Unavailable;
use crate::service::http::html::{POLICY, code, notice, sentence};
use crate::service::registration::{Deployments, manifest};
use crate::service::store::registration::Ticket;
use crate::service::{address, secret};

/// GitHub takes no longer name for an App.
const LONGEST_NAME: usize = 34;

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Answers {
    token: String,
    organization: String,
    public_url: String,
    /// A browser sends a checkbox only if it is ticked.
    gate: Option<String>,
}

impl Answers {
    async fn are_admitted(&self, setup: &Setup) -> anyhow::Result<bool> {
        Ok(setup.store.ticket(&secret::hash(&self.token)).await? == Some(Ticket::Link))
    }

    /// Returns the address of the questions, with these answers filled in.
    fn first_step(&self) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs([
            ("token", &self.token),
            ("organization", &self.organization),
            ("public_url", &self.public_url),
        ]);
        format!("/setup?{}", query.extend_pairs(self.gate.iter().map(|gate| ("gate", gate))).finish())
    }

    /// Returns the App's owner and the service's address, or what is surely wrong with them.
    fn checked(&self, setup: &Setup) -> Result<(Option<&str>, String), String> {
        let organization = Some(self.organization.trim()).filter(|name| !name.is_empty());
        if organization.is_some_and(|name| !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))) {
            return Err(
                "Give the organization's name as it stands in its address on GitHub, such as `acme-corp`.".into()
            );
        }
        let given = setup.public_url.as_ref().unwrap_or(&self.public_url);
        let public_url = address::parse(given).map_err(|fault| format!("The address {fault}."))?;
        if address::is_out_of_reach(&public_url, &setup.site.url) {
            let cure = match setup.public_url {
                Some(_) => {
                    "Start the service again with that of the proxy or tunnel in front of it as `STACKSEAM_PUBLIC_URL`."
                }
                None => "Give that of the proxy or tunnel in front of it.",
            };
            return Err(format!("GitHub cannot reach this machine's own address. {cure}"));
        }
        Ok((organization, public_url))
    }
}

fn refused() -> Response {
    let text = "It is wrong, has expired or has been used. `stackseam serve` prints a new one each time it starts without an App.";
    notice(StatusCode::FORBIDDEN, "This setup link does not hold", &html! { p { (sentence(text)) } })
}

pub async fn ask(State(setup): State<Arc<Setup>>, Query(answers): Query<Answers>) -> Result<Response, Unavailable> {
    Ok(if answers.are_admitted(&setup).await? { questions(&setup, &answers, None) } else { refused() })
}

fn questions(setup: &Setup, answers: &Answers, fault: Option<&str>) -> Response {
    let body = html! {
        p.muted { "Step 1 of 3. GitHub then makes the App, and you choose its repositories." }
        @if let Some(fault) = fault { p.banner.failure role="alert" { (sentence(fault)) } }
        form.fields action="/setup/confirm" {
            input type="hidden" name="token" value=(answers.token);
            label for="organization" { "Organization" }
            input #organization name="organization" value=(answers.organization) autofocus autocapitalize="none" aria-describedby="whose";
            p.muted #whose { "Its name on " (setup.site.url) ". You must be one of its owners. Leave this empty for your personal account." }
            label for="public_url" { "This service's address" }
            input #public_url type="url" name="public_url" required readonly[setup.public_url.is_some()] aria-describedby="where"
                value=(setup.public_url.as_ref().unwrap_or(&answers.public_url)) placeholder="https://stackseam.example.com";
            p.muted #where {
                "GitHub sends its webhooks there, and then your browser."
                @if setup.public_url.is_some() { (sentence(" It comes from `STACKSEAM_PUBLIC_URL`; to change it, start the service again.")) }
            }
            label { input type="checkbox" name="gate" checked[answers.gate.is_some()] aria-describedby="gating"; " Let it reject deploys that would fail" }
            p.muted #gating { "It then asks to write deployments, so that a repository can make it an environment's protection rule." }
            button.button { "Continue" }
        }
    };
    notice(if fault.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK }, "Register the GitHub App", &body)
}

/// `Form` reads the query of a GET, and the body of a POST.
pub async fn confirm(State(setup): State<Arc<Setup>>, Form(answers): Form<Answers>) -> Result<Response, Unavailable> {
    if !answers.are_admitted(&setup).await? {
        return Ok(refused());
    }
    let (organization, public_url) = match answers.checked(&setup) {
        Ok(checked) => checked,
        Err(fault) => return Ok(questions(&setup, &answers, Some(&fault))),
    };
    let (of_owner, of_address) =
        tokio::join!(doubt_about_owner(&setup, organization), address::doubt_about(&public_url, READY));
    let doubts: Vec<_> = of_owner.into_iter().chain(of_address).collect();
    let state = secret::token()?;
    let ticket = Ticket::State { public_url: public_url.clone(), organization: organization.map(str::to_owned) };
    setup.store.add_ticket(&secret::hash(&state), &ticket, LINK_LIFE).await?;
    // An App's name is unique on all of GitHub, which lets the person change this one.
    let name = organization.map_or("stackseam".to_owned(), |name| format!("stackseam-{name}"));
    let name: String = name.chars().take(LONGEST_NAME).collect();
    let deployments = if answers.gate.is_some() { Deployments::Gate } else { Deployments::Checks };
    let body = html! {
        p.muted { "Step 2 of 3. The App cannot write to your code." }
        @for doubt in &doubts { p.banner.warning role="alert" { (sentence(doubt)) } }
        p {
            "It will belong to " @match organization { Some(name) => (code(name)), None => b { "your personal account" } }
            ", and can be installed only there. GitHub will send its webhooks to " (code(&public_url)) ". "
            a href=(answers.first_step()) { "Change these" }
        }
        (permissions(deployments))
        form method="post" action=(setup.site.registration_url(organization, &state)) {
            input type="hidden" name="manifest" value=(manifest(&name, &public_url, deployments));
            @if doubts.is_empty() { button.button autofocus { "Create the App on GitHub" } }
            @else { button.button.plain { "Create the App on GitHub anyway" } }
        }
        p.muted { "GitHub allows an hour for its form." }
    };
    // Browsers apply `form-action` to a form's redirects too, and GitHub's lead back here, perhaps through a single sign-on.
    let policy = format!("{POLICY}; form-action 'self' https: {} {public_url}", setup.site.url);
    Ok(([(header::CONTENT_SECURITY_POLICY, policy)], notice(StatusCode::OK, "What the App may do", &body))
        .into_response())
}

/// A private server and a managed enterprise hide their organizations from strangers, so no answer proves a name wrong.
async fn doubt_about_owner(setup: &Setup, organization: Option<&str>) -> Option<String> {
    let (account, name) = (setup.site.account(organization?).await, quoted(organization?));
    match account.map(|account| account.map(|account| account.kind)) {
        Ok(Some(UserKind::Organization)) => None,
        Ok(Some(_)) => {
            Some(format!("{name} is a person and no organization. For your own account, leave the field empty."))
        }
        Ok(None) => Some(format!("GitHub shows no organization {name}. Check its spelling.")),
        Err(_) => Some(format!("GitHub did not tell whether there is an organization {name}. Check its spelling.")),
    }
}

fn permissions(deployments: Deployments) -> Markup {
    let (permissions, events) = deployments.with_the_rest();
    html! {
        table {
            thead { tr { th { "Permission" } th { "Level" } th { "For" } } }
            tbody { @for needed in &permissions { tr { td { (needed.label) } td { (needed.level) } td { (needed.purpose) } } } }
        }
        p.muted { "It hears of these events: " (events.join(", ")) "." }
    }
}
