//! Which stack takes from which, as a picture and as a table.

use std::collections::{BTreeMap, BTreeSet};

use axum::extract::Path;
use maud::{Markup, html};
use rust_sugiyama::configure::Config;

use super::organization::{self, blind_spot, heading};
use super::parts::{self, placed_stack, repository_path};
use super::visit::{Answer, Visit};
use crate::analysis::text::{counted, printable, quoted, shortened};
use crate::service::http::html::code;
use crate::service::store::exports::{Flow, Place};

/// A stack's box and the room around it, in pixels.
const WIDTH: f64 = 216.0;
const HEIGHT: f64 = 68.0;
const GAP_ACROSS: f64 = 88.0;
const GAP_DOWN: f64 = 20.0;
const MARGIN: f64 = 16.0;
const NAMES_SHOWN: usize = 5;

type Point = (f64, f64);

pub async fn show(visit: Visit, Path(name): Path<String>) -> Answer {
    let Some((organization, sight)) = organization::find(&visit, &name).await? else { return Ok(visit.not_found()) };
    let words = visit.query.q.trim();
    let page = visit.page(visit.app.store.flows(&sight, words, visit.window()).await?);
    let flows = if visit.is_json() { Vec::new() } else { page.items.clone() };
    let picture = visit.app.compute(move || picture(&flows)).await?;
    let list = |all: &[Flow]| {
        html! {
            figure {
                div.picture tabindex="0" role="group" aria-label="The stack graph. The table below has the same links." { (picture) }
                figcaption.muted { "An arrow leads from the stack that exports to the one that imports. Dashed: only outputs are read." }
            }
            (flow_table(&organization.name, all))
        }
    };
    let empty = || match words {
        "" => parts::empty(
            "No stack imports from another",
            "Links show here once the default branches of both ends have uploaded their templates.",
        ),
        _ => parts::empty(
            &format!("No linked stack matches {}", quoted(words)),
            "Try part of a stack's or a repository's name.",
        ),
    };
    visit.show(&format!("Stacks of {}", organization.name), &page, |page| {
        html! {
            (heading(&organization, "graph"))
            (parts::search(&visit, "Stack or repository", &html! {}))
            (page.or_empty(list, empty))
            (blind_spot(&organization))
        }
    })
}

fn flow_table(organization: &str, all: &[Flow]) -> Markup {
    let rows = html! {
        @for flow in all {
            @let names = flow.exports.iter().map(|it| super::exports::link(organization, it)).chain(flow.outputs.iter().map(|it| code(it)));
            tr {
                td data-label="From" { (placed_stack(&flow.from)) }
                td data-label="To" { (placed_stack(&flow.to)) }
                td data-label="Through" {
                    ul.bare {
                        @for name in names.take(NAMES_SHOWN) { li { (name) } }
                        @if count(flow) > NAMES_SHOWN { li.muted { "and " (count(flow) - NAMES_SHOWN) " more" } }
                    }
                }
            }
        }
    };
    parts::table(&["From", "To", "Through"], &rows)
}

fn count(flow: &Flow) -> usize {
    flow.exports.len() + flow.outputs.len()
}

/// The top left corner of each stack's box. Layers run from left to right, and unconnected groups lie one below another.
fn layout(flows: &[Flow]) -> BTreeMap<&Place, Point> {
    let places = Vec::from_iter(flows.iter().flat_map(|it| [&it.from, &it.to]).collect::<BTreeSet<_>>());
    let index = |place: &Place| places.partition_point(|other| *other < place) as u32;
    let mut pairs = BTreeSet::new();
    // The library panics on a loop, and one edge is enough to keep two stacks apart.
    let edges = flows.iter().map(|it| (index(&it.from), index(&it.to)));
    let edges: Vec<_> = edges.filter(|&(from, to)| from != to && pairs.insert((from.min(to), from.max(to)))).collect();
    // It lays out from top to bottom, so the axes are swapped.
    let boxes: Vec<_> = (0..places.len() as u32).map(|at| (at, (HEIGHT, WIDTH + GAP_ACROSS - GAP_DOWN))).collect();
    let config = Config { vertex_spacing: GAP_DOWN, ..Config::default() };
    let mut groups = rust_sugiyama::from_vertices_and_edges(&boxes, &edges, &config);
    groups.sort_by_key(|(group, ..)| group.iter().map(|(at, _)| *at).min());
    let (mut corners, mut top) = (BTreeMap::new(), MARGIN);
    for (group, ..) in groups {
        let downs = || group.iter().map(|(_, (down, _))| *down);
        let (first, last) = (downs().fold(f64::MAX, f64::min), downs().fold(f64::MIN, f64::max));
        corners.extend(
            group.iter().map(|&(at, (down, across))| (places[at], (MARGIN + across.abs(), top + down - first))),
        );
        top += last - first + HEIGHT + GAP_DOWN;
    }
    corners
}

/// From the side of one box that faces the other, and through a gap between the boxes of each layer on the way. The
/// library places only boxes, and an arrow that ran behind one would seem to start there.
fn course(from: Point, to: Point, corners: &[Point]) -> Vec<Point> {
    // An arrow against the flow runs lower, clear of one that joins the same two boxes the other way.
    let (near, far, drop) = if from.0 < to.0 { (0.0, WIDTH, 0.5) } else { (WIDTH, 0.0, 0.8) };
    let (start, end) = ((from.0 + far, from.1 + HEIGHT * drop), (to.0 + near, to.1 + HEIGHT * drop));
    let layers = ((to.0 - from.0).abs() / (WIDTH + GAP_ACROSS)).round() as u32;
    let mut points = vec![start];
    for share in (1..layers).map(|layer| f64::from(layer) / f64::from(layers)) {
        let (x, straight) = (from.0 + (to.0 - from.0) * share, start.1 + (end.1 - start.1) * share);
        let room = |corner: &Point| (corner.1 - GAP_DOWN / 2.0, corner.1 + HEIGHT + GAP_DOWN / 2.0);
        let mut rooms = corners.iter().filter(|corner| (corner.0 - x).abs() < 1.0).map(room);
        let y = match rooms.find(|(above, below)| (*above..*below).contains(&straight)) {
            Some((above, below)) if straight - above < below - straight => above,
            Some((_, below)) => below,
            None => straight,
        };
        points.extend([(x + near, y), (x + far, y)]);
    }
    points.push(end);
    points
}

/// Level at each point.
fn curve(points: &[Point]) -> String {
    let bend = |pair: &[Point]| {
        let ((_, from), (x, to), middle) = (pair[0], pair[1], f64::midpoint(pair[0].0, pair[1].0));
        format!("C{middle:.0} {from:.0} {middle:.0} {to:.0} {x:.0} {to:.0}")
    };
    format!("M{:.0} {:.0}{}", points[0].0, points[0].1, points.windows(2).map(bend).collect::<String>())
}

fn picture(flows: &[Flow]) -> Markup {
    let corners = layout(flows);
    let width = corners.values().map(|it| it.0).fold(0.0, f64::max) + WIDTH + MARGIN;
    let height = corners.values().map(|it| it.1).fold(0.0, f64::max) + HEIGHT + MARGIN;
    let boxes = Vec::from_iter(corners.values().copied());
    let cut = |text: &str, length| shortened(&printable(text), length);
    html! {
        svg width=(width.ceil()) height=(height.ceil()) {
            defs {
                marker #arrow viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto" { path d="M0 0L8 4L0 8z" {} }
            }
            @for flow in flows {
                path.edge.weak[flow.exports.is_empty()] d=(curve(&course(corners[&flow.from], corners[&flow.to], &boxes))) marker-end="url(#arrow)" {
                    title { (printable(&flow.from.stack)) " to " (printable(&flow.to.stack)) ": " (counted(count(flow), "reference")) }
                }
            }
            @for (place, (x, y)) in &corners {
                a.node href=(repository_path(&place.repository, "reviews")) transform=(format!("translate({x:.0} {y:.0})")) {
                    title { (printable(&place.stack)) " in " (printable(&place.repository)) }
                    rect width=(WIDTH) height=(HEIGHT) rx="8" {}
                    text.name x="12" y="22" { (cut(&place.stack, 24)) }
                    text x="12" y="41" { (cut(&place.repository, 29)) }
                    text x="12" y="57" { (cut(&parts::environment(place), 29)) }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn in_any_tangle_no_box_covers_another_or_an_arrow() {
        let place = |at: u8| Place { repository: "a/b".to_owned(), stack: at.to_string(), account: None, region: None };
        for seed in 0..40 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (stacks, links) = (random.u8(1..40), random.usize(1..=100));
            let mut end = || place(random.u8(..stacks));
            let flows: Vec<_> =
                (0..links).map(|_| Flow { from: end(), to: end(), exports: Vec::new(), outputs: Vec::new() }).collect();
            let corners = layout(&flows);
            assert!(
                flows.iter().all(|it| corners.contains_key(&it.from) && corners.contains_key(&it.to)),
                "seed {seed}"
            );
            let ends: Vec<_> = flows.iter().map(|it| (corners[&it.from], corners[&it.to])).collect();
            let corners = Vec::from_iter(corners.into_values());
            for (from, to) in ends {
                let points = course(from, to, &corners);
                for (x, y) in &points[1..points.len() - 1] {
                    let covers = |it: &Point| (it.0..=it.0 + WIDTH).contains(x) && (it.1..=it.1 + HEIGHT).contains(y);
                    assert!(!corners.iter().any(covers), "seed {seed}");
                }
            }
            for (at, one) in corners.iter().enumerate() {
                let apart = |other: &Point| (one.0 - other.0).abs() >= WIDTH || (one.1 - other.1).abs() >= HEIGHT;
                assert!(corners[..at].iter().all(apart), "seed {seed}");
            }
        }
    }
}
