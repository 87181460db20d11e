//! Chooses the builds to deploy on the way to a head: the fewest that will do, and of those the earliest.
//!
//! A short way is searched in full. On a long one, that would take a comparison for each two builds. But a route only has
//! to stop where an obstacle comes or goes, so samples and bisection find those places, and the search runs over them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use anyhow::Result;

/// A way with no more builds than this is searched in full.
const SEARCHED_IN_FULL: usize = 24;
/// A longer one is sampled in at least this many places.
const FEWEST_SAMPLES: usize = 16;

/// Builds in a row. Place 0 is what is deployed, and the last place is the head.
pub trait Way {
    type Obstacle: Ord + Clone;

    /// Whether that place has templates. This may fetch them.
    async fn is_built(&mut self, place: usize) -> Result<bool>;

    /// What stands against deploying `to` over `from`.
    async fn obstacles(&mut self, from: usize, to: usize) -> Result<BTreeSet<Self::Obstacle>>;
}

pub struct Search<'a, W: Way> {
    way: &'a mut W,
    head: usize,
    known: BTreeMap<(usize, usize), BTreeSet<W::Obstacle>>,
    most_comparisons: usize,
}

/// What stands between a build and the way's start, and between it and the way's end.
type Profile<Obstacle> = [BTreeSet<Obstacle>; 2];

impl<'a, W: Way> Search<'a, W> {
    pub fn new(way: &'a mut W, head: usize, most_comparisons: usize) -> Self {
        Self { way, head, known: BTreeMap::new(), most_comparisons }
    }

    /// Returns the stops of a route whose every deploy has been compared. `samples` are places that cost little to look at.
    pub async fn run(mut self, samples: &[usize]) -> Result<Option<Vec<usize>>> {
        if self.head <= SEARCHED_IN_FULL + 1 {
            return self.shortest(&Vec::from_iter(1..self.head), false).await;
        }
        let surveyed = self.survey(samples).await?;
        let (mut turns, mut before) = (Vec::new(), self.profile(0).await?);
        for &place in &surveyed {
            let profile = self.profile(place).await?;
            turns.extend((std::mem::replace(&mut before, profile) != before).then_some(place));
        }
        match self.shortest(&turns, true).await? {
            None => self.shortest(&Vec::from_iter(surveyed), false).await,
            stops => Ok(stops),
        }
    }

    async fn obstacles(&mut self, from: usize, to: usize) -> Result<BTreeSet<W::Obstacle>> {
        if from != to && !self.known.contains_key(&(from, to)) {
            self.known.insert((from, to), self.way.obstacles(from, to).await?);
        }
        Ok(self.known.get(&(from, to)).cloned().unwrap_or_default())
    }

    async fn profile(&mut self, place: usize) -> Result<Profile<W::Obstacle>> {
        Ok([self.obstacles(0, place).await?, self.obstacles(place, self.head).await?])
    }

    /// Returns the places that it has looked at. Where two neighbours among them differ, no build lies between them.
    async fn survey(&mut self, samples: &[usize]) -> Result<BTreeSet<usize>> {
        let mut surveyed: BTreeSet<_> = samples.iter().copied().collect();
        let ends: Vec<_> = [0].into_iter().chain(surveyed.iter().copied()).chain([self.head]).collect();
        let mut gaps: VecDeque<_> = ends.windows(2).map(|two| (two[0], two[1])).collect();
        // A quarter of the comparisons is left for the search itself.
        while let Some((start, end)) = gaps.pop_front().filter(|_| 4 * self.known.len() < 3 * self.most_comparisons) {
            let is_even = self.profile(start).await? == self.profile(end).await?;
            if is_even && (end - start) * FEWEST_SAMPLES <= self.head {
                continue;
            }
            let mut inside = Vec::from_iter(start + 1..end);
            inside.sort_by_key(|place| place.abs_diff(start.midpoint(end)));
            for place in inside {
                if self.way.is_built(place).await? {
                    surveyed.insert(place);
                    gaps.extend([(start, place), (place, end)]);
                    break;
                }
            }
        }
        Ok(surveyed)
    }

    /// Searches breadth first and in the order of the places, so the first route that it finds is the one wanted.
    ///
    /// With `skips_likely_failures`, a deploy is not tried if one obstacle stands both between its start and the head, and
    /// between what is deployed and its end.
    async fn shortest(&mut self, places: &[usize], skips_likely_failures: bool) -> Result<Option<Vec<usize>>> {
        let (mut routes, mut reached) = (VecDeque::from([Vec::new()]), BTreeSet::new());
        while let Some(route) = routes.pop_front() {
            let from = route.last().copied().unwrap_or(0);
            for &to in places.iter().filter(|to| **to > from) {
                if self.known.len() >= self.most_comparisons && !self.known.contains_key(&(from, to)) {
                    return Ok(None);
                } else if reached.contains(&to) || !self.way.is_built(to).await? {
                    continue;
                }
                let is_likely_to_fail = skips_likely_failures
                    && !self.obstacles(from, self.head).await?.is_disjoint(&self.obstacles(0, to).await?);
                if !is_likely_to_fail && self.obstacles(from, to).await?.is_empty() {
                    let longer = [route.as_slice(), &[to]].concat();
                    if self.obstacles(to, self.head).await?.is_empty() {
                        return Ok(Some(longer));
                    }
                    reached.insert(to);
                    routes.push_back(longer);
                }
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    /// Each build has some exports, and imports some of them. Either is a set of bits.
    #[derive(Clone, Default)]
    struct History {
        builds: Vec<Option<(u64, u64)>>,
        comparisons: usize,
    }

    impl History {
        fn locked(&self, from: usize, to: usize) -> u64 {
            self.builds[from].unwrap().1 & !self.builds[to].unwrap().0
        }

        fn search(&mut self, samples: &[usize]) -> Option<Vec<usize>> {
            let head = self.builds.len() - 1;
            Search::new(self, head, 3000).run(samples).now_or_never().unwrap().unwrap()
        }

        /// Works out the best route from each place, from the head backwards.
        fn best(&self) -> Option<Vec<usize>> {
            let head = self.builds.len() - 1;
            let mut best = BTreeMap::from([(head, Vec::new())]);
            for from in (0..head).rev().filter(|from| self.builds[*from].is_some()) {
                let open = best.iter().filter(|(to, _)| self.locked(from, **to) == 0);
                let routes = open.map(|(to, rest)| [&[*to], rest.as_slice()].concat());
                best.extend(routes.min_by_key(|route| (route.len(), route.clone())).map(|route| (from, route)));
            }
            best.remove(&0).map(|route| route[..route.len() - 1].to_vec())
        }
    }

    impl Way for History {
        type Obstacle = u32;

        async fn is_built(&mut self, place: usize) -> Result<bool> {
            Ok(self.builds[place].is_some())
        }

        async fn obstacles(&mut self, from: usize, to: usize) -> Result<BTreeSet<u32>> {
            self.comparisons += 1;
            Ok((0..64).filter(|bit| self.locked(from, to) >> bit & 1 == 1).collect())
        }
    }

    #[test]
    fn a_short_way_gives_the_earliest_of_the_shortest_routes() {
        let mut seed = 13u64;
        let mut below = |limit: u64| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (seed >> 33) % limit
        };
        let mut lengths = BTreeSet::new();
        for _ in 0..2000 {
            let (mut exports, mut imports, mut history) = (0b1111, 0b1111, History::default());
            let length = 3 + below(SEARCHED_IN_FULL as u64 - 1);
            for place in 0..length {
                history.builds.push((place == 0 || place == length - 1 || below(8) > 0).then_some((exports, imports)));
                let bit = 1 << below(4);
                match below(10) {
                    0..4 => imports &= !bit,
                    4..8 if imports & bit == 0 || below(10) == 0 => {
                        (exports, imports) = (exports & !bit, imports & !bit)
                    }
                    8 => (exports, imports) = (exports | bit, imports | bit),
                    _ => {}
                }
            }
            let best = history.best();
            if best.as_ref().is_none_or(|stops| !stops.is_empty()) {
                lengths.insert(best.as_ref().map(Vec::len));
                assert_eq!(history.search(&[]), best, "{:?}", history.builds);
            }
        }
        assert!([None, Some(1), Some(2), Some(3)].iter().all(|length| lengths.contains(length)), "{lengths:?}");
    }

    /// Each export's importer lets go at the first place of its pair, and the export goes at the second.
    fn retiring(pairs: &[(usize, usize)]) -> History {
        let bits = |has: &dyn Fn(&(usize, usize)) -> bool| {
            pairs.iter().enumerate().filter(|(_, pair)| has(pair)).map(|(bit, _)| 1 << bit).sum()
        };
        let build = |place| Some((bits(&|pair| place < pair.1), bits(&|pair| place < pair.0)));
        History { builds: (0..=500).map(build).collect(), comparisons: 0 }
    }

    #[test]
    fn five_hundred_builds_take_few_comparisons() {
        let many = Vec::from_iter((1..=40).map(|step| (12 * step, 12 * step + 5)));
        for (pairs, most) in [(&[(137, 138)][..], 100), (&[(3, 200), (150, 260), (261, 499)], 150), (&many, 700)] {
            let mut history = retiring(pairs);
            assert_eq!(history.search(&[]), Some(history.best().unwrap()));
            assert!(history.comparisons <= most, "{} for {pairs:?}", history.comparisons);
        }
    }

    #[test]
    fn a_long_way_whose_only_stop_is_not_built_has_no_route() {
        let mut history = retiring(&[(250, 251)]);
        history.builds[250] = None;
        assert_eq!(history.search(&[]), None);
    }

    #[test]
    fn a_sample_finds_a_stop_that_the_next_build_takes_back() {
        let mut history = retiring(&[(400, 450)]);
        history.builds[101] = Some((1, 0));
        assert_eq!(history.search(&[]), Some(vec![400]));
        assert_eq!(history.search(&Vec::from_iter(1..500)), Some(vec![101]));
    }
}
