//! Places boxes on a grid, with providers to the left of those that take from them, and leads arrows between them.
//!
//! A layer with many stacks wraps into several columns. Otherwise a shared network with fifty importers would be one
//! column that no screen holds.

/// These are in pixels.
pub const HEIGHT: f64 = 38.0;
const GAP_DOWN: f64 = 10.0;
const GAP_ACROSS: f64 = 56.0;
const MARGIN: f64 = 14.0;
/// How often each layer is sorted by where its neighbours are.
const SWEEPS: usize = 6;

pub type Point = (f64, f64);

#[derive(Clone, Copy)]
struct Column {
    left: f64,
    width: f64,
}

pub struct Layout {
    /// The column and the row of each box.
    cells: Vec<(usize, usize)>,
    columns: Vec<Column>,
    pub size: Point,
}

impl Layout {
    /// `widths` has the least width of each box, and an edge leads from a provider's index to a taker's.
    pub fn new(widths: &[f64], edges: &[(usize, usize)]) -> Self {
        let mut neighbours = vec![Vec::new(); widths.len()];
        for &(from, to) in edges {
            neighbours[from].push(to);
            neighbours[to].push(from);
        }
        let mut layers = layers(&neighbours, edges);
        sort_by_neighbours(&mut layers, &neighbours);
        let most_rows = (4 * widths.len()).isqrt().max(10);
        let stacked: Vec<&[usize]> = layers
            .iter()
            .flat_map(|layer| layer.chunks(layer.len().div_ceil(layer.len().div_ceil(most_rows))))
            .collect();
        let rows = stacked.iter().map(|boxes| boxes.len()).max().unwrap_or_default();
        let (mut cells, mut columns, mut left) = (vec![(0, 0); widths.len()], Vec::new(), MARGIN);
        for (column, boxes) in stacked.iter().enumerate() {
            for (place, &index) in boxes.iter().enumerate() {
                // A short column is spread over the height, so that its arrows fan out less.
                cells[index] = (column, (2 * place + 1) * rows / (2 * boxes.len()));
            }
            let width = boxes.iter().map(|&index| widths[index]).fold(0.0, f64::max);
            columns.push(Column { left, width });
            left += width + GAP_ACROSS;
        }
        Self { cells, columns, size: (left - GAP_ACROSS + MARGIN, top_of(rows) - GAP_DOWN + MARGIN) }
    }

    /// Returns the top left corner of a box, and its width.
    pub fn frame(&self, index: usize) -> (Point, f64) {
        let (column, row) = self.cells[index];
        ((self.columns[column].left, top_of(row)), self.columns[column].width)
    }

    /// An arrow leaves the side of one box that faces the other, and crosses each column on its way between two rows. One
    /// that ran behind a box would seem to start there.
    pub fn course(&self, from: usize, to: usize) -> Vec<Point> {
        let ((first, from_row), (last, to_row)) = (self.cells[from], self.cells[to]);
        if first > last {
            // An arrow against the flow runs lower, clear of one that joins the same two boxes the other way.
            let mut points = self.course(to, from);
            let ends = [0, points.len() - 1];
            ends.into_iter().for_each(|end| points[end].1 += HEIGHT * 0.3);
            points.reverse();
            return points;
        }
        let (start, end) = (top_of(from_row) + HEIGHT / 2.0, top_of(to_row) + HEIGHT / 2.0);
        let mut points = vec![(self.columns[first].left + self.columns[first].width, start)];
        for (passed, Column { left, width }) in self.columns.iter().copied().enumerate().take(last).skip(first + 1) {
            let straight = start + (end - start) * (passed - first) as f64 / (last - first) as f64;
            let row = ((straight - MARGIN + GAP_DOWN / 2.0) / (HEIGHT + GAP_DOWN)).round() as usize;
            points.extend([left, left + width].map(|x| (x, top_of(row) - GAP_DOWN / 2.0)));
        }
        points.push((self.columns[last].left, end));
        points
    }
}

fn top_of(row: usize) -> f64 {
    MARGIN + row as f64 * (HEIGHT + GAP_DOWN)
}

/// Each box goes one layer past those of its neighbours that are placed before it. A provider is placed before its takers,
/// and a cycle is cut at the box that waits for the fewest.
fn layers(neighbours: &[Vec<usize>], edges: &[(usize, usize)]) -> Vec<Vec<usize>> {
    let (mut depths, mut waits) = (vec![None; neighbours.len()], vec![0; neighbours.len()]);
    edges.iter().for_each(|&(_, to)| waits[to] += 1);
    let mut layers: Vec<Vec<usize>> = Vec::new();
    while let Some(next) = (0..depths.len()).filter(|&index| depths[index].is_none()).min_by_key(|&index| waits[index])
    {
        let depth = neighbours[next].iter().filter_map(|&other| depths[other]).max().map_or(0, |deepest| deepest + 1);
        depths[next] = Some(depth);
        edges.iter().filter(|(from, _)| *from == next).for_each(|&(_, to)| waits[to] -= 1);
        layers.resize(layers.len().max(depth + 1), Vec::new());
        layers[depth].push(next);
    }
    layers
}

/// Fewer arrows cross when each box is about level with its neighbours.
fn sort_by_neighbours(layers: &mut [Vec<usize>], neighbours: &[Vec<usize>]) {
    let mut levels = vec![0.0; neighbours.len()];
    for sweep in 0..SWEEPS {
        for layer in layers.iter_mut() {
            let mean = |index: usize| {
                neighbours[index].iter().map(|&other| levels[other]).sum::<f64>() / neighbours[index].len() as f64
            };
            if sweep > 0 {
                layer.sort_by(|&one, &other| mean(one).total_cmp(&mean(other)));
            }
            layer
                .iter()
                .enumerate()
                .for_each(|(place, &index)| levels[index] = (place as f64 + 0.5) / layer.len() as f64);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn in_any_tangle_no_box_covers_another_or_an_arrow() {
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let widths: Vec<_> = (0..random.usize(2..70)).map(|_| f64::from(random.u8(40..))).collect();
            let count = random.usize(1..=150);
            let ends = (0..count).map(|_| (random.usize(..widths.len()), random.usize(..widths.len())));
            let edges: Vec<_> = ends.filter(|(from, to)| from != to).collect();
            let layout = Layout::new(&widths, &edges);
            let frames: Vec<_> = (0..widths.len()).map(|index| layout.frame(index)).collect();
            let is_inside = |(x, y): Point, ((left, top), width): (Point, f64)| {
                (left..=left + width).contains(&x) && (top..=top + HEIGHT).contains(&y)
            };
            for &(from, to) in &edges {
                let points = layout.course(from, to);
                assert!(
                    is_inside(points[0], frames[from]) && is_inside(points[points.len() - 1], frames[to]),
                    "seed {seed}"
                );
                let is_covered = |point: &Point| frames.iter().any(|frame| is_inside(*point, *frame));
                assert!(!points[1..points.len() - 1].iter().any(is_covered), "seed {seed}");
            }
            for (index, &((left, top), width)) in frames.iter().enumerate() {
                assert!(
                    width >= widths[index] && left + width <= layout.size.0 && top + HEIGHT <= layout.size.1,
                    "seed {seed}"
                );
                assert!(!frames[..index].iter().any(|other| is_inside((left, top), *other)), "seed {seed}");
            }
        }
    }

    #[test]
    fn the_importers_of_a_hub_wrap_into_columns() {
        let edges: Vec<_> = (1..60).map(|taker| (0, taker)).collect();
        let (width, height) = Layout::new(&[150.0; 60], &edges).size;
        assert!(width < 1100.0 && height < 760.0, "{width} by {height}");
    }
}
