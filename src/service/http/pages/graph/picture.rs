//! Draws the stacks and their flows.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::layout::{HEIGHT, Layout, Point};
use crate::analysis::text::{counted, printable, shortened};
use crate::service::github::escaped;
use crate::service::http::pages::parts::{self, organization_path};
use crate::service::store::flows::Flow;
use crate::service::store::paging::IndexedStack;

/// A longer name is cut, and its box's title has it whole.
const LONGEST_LABEL: usize = 40;
// These are the widths of a character in the two fonts that the style sheet gives a box, and the room beside its text.
const NAME_CHARACTER: f64 = 7.9;
const DETAIL_CHARACTER: f64 = 6.7;
const PADDING: f64 = 8.0;

pub fn stacks_of(flows: &[Flow]) -> Vec<&IndexedStack> {
    Vec::from_iter(flows.iter().flat_map(|flow| [&flow.from, &flow.to]).collect::<BTreeSet<_>>())
}

/// Returns the address of the graph of one stack and its neighbours.
pub fn focus_path(organization: &str, stack: &IndexedStack) -> String {
    let parts = [("repository", Some(&stack.repository)), ("stack", Some(&stack.name))];
    let parts = parts.into_iter().chain([("account", stack.account.as_ref()), ("region", stack.region.as_ref())]);
    let query: Vec<_> = parts.filter_map(|(name, value)| Some(format!("{name}={}", escaped(value?)))).collect();
    format!("{}?{}", organization_path(organization, "graph"), query.join("&"))
}

/// Returns a box's two lines. The second has the account and the region only where a namesake needs telling apart.
fn labels(stack: &IndexedStack, all: &[&IndexedStack]) -> [String; 2] {
    let namesakes = all.iter().filter(|other| (&other.repository, &other.name) == (&stack.repository, &stack.name));
    let repository = stack.repository.split_once('/').map_or(stack.repository.as_str(), |(_, name)| name);
    let detail = if namesakes.count() > 1 { parts::environment(stack) } else { printable(repository) };
    [printable(&stack.name), detail].map(|line| shortened(&line, LONGEST_LABEL))
}

/// Draws a curve that is level at each of the points.
fn curve(points: &[Point]) -> String {
    let bend = |pair: &[Point]| {
        let ((_, from), (x, to), middle) = (pair[0], pair[1], f64::midpoint(pair[0].0, pair[1].0));
        format!("C{middle:.0} {from:.0} {middle:.0} {to:.0} {x:.0} {to:.0}")
    };
    format!("M{:.0} {:.0}{}", points[0].0, points[0].1, points.windows(2).map(bend).collect::<String>())
}

pub fn picture(organization: &str, flows: &[Flow], focus: Option<&IndexedStack>) -> Markup {
    let stacks = stacks_of(flows);
    let index = |stack: &IndexedStack| stacks.partition_point(|other| *other < stack);
    let edges: Vec<_> = flows.iter().map(|flow| (index(&flow.from), index(&flow.to))).collect();
    let labels: Vec<_> = stacks.iter().map(|stack| labels(stack, &stacks)).collect();
    let width_of = |[name, detail]: &[String; 2]| {
        let [name, detail] = [name, detail].map(|line| line.chars().count() as f64);
        (name * NAME_CHARACTER).max(detail * DETAIL_CHARACTER).ceil() + 2.0 * PADDING
    };
    let layout = Layout::new(&labels.iter().map(width_of).collect::<Vec<_>>(), &edges);
    let (width, height) = layout.size;
    html! {
        svg width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } {
            defs {
                marker #arrow viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto" {
                    path d="M0 0L8 4L0 8z" {}
                }
            }
            @for (flow, &(from, to)) in flows.iter().zip(&edges) {
                path.edge.weak[flow.exports.is_empty()].possible[!flow.is_certain] d=(curve(&layout.course(from, to)))
                    data-from=(from) data-to=(to) marker-end="url(#arrow)" {
                    title { (printable(&flow.from.name)) " to " (printable(&flow.to.name)) ": " (counted(flow.exports.len() + flow.outputs.len(), "reference")) }
                }
            }
            @for (index, (stack, [name, detail])) in stacks.iter().zip(&labels).enumerate() {
                @let ((x, y), width) = layout.frame(index);
                a.node.focus[focus == Some(stack)] href=(focus_path(organization, stack)) data-stack=(index) transform=(format!("translate({x:.0} {y:.0})")) {
                    title { (printable(&stack.name)) " in " (printable(&stack.repository)) ", " (parts::environment(stack)) }
                    rect width=(width) height=(HEIGHT) rx="6" {}
                    text.name x=(PADDING) y="16" { (name) }
                    text x=(PADDING) y="31" { (detail) }
                }
            }
        }
    }
}
