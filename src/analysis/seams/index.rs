//! Exports and imports by name.

use std::cell::Cell;
use std::rc::Rc;

use foldhash::HashMap;

use super::Match;
use crate::analysis::eval::{Import, Output, Stack, Value, names};

/// An output that is exported.
#[derive(Debug, Clone)]
pub struct Offer {
    pub stack: Rc<Stack>,
    place: usize,
    name: Value,
}

impl Offer {
    pub fn all(stack: &Rc<Stack>) -> impl Iterator<Item = Self> {
        let outputs = stack.outputs.iter().enumerate();
        outputs.filter_map(|(place, output)| Some(Self { stack: stack.clone(), place, name: output.export.clone()? }))
    }

    pub fn output(&self) -> &Output {
        &self.stack.outputs[self.place]
    }

    pub fn name(&self) -> &Value {
        &self.name
    }

    /// Whether a tool chose the name, so that nobody outside the app should know it.
    pub fn is_generated(&self) -> bool {
        let starts =
            |text: &str| self.name.parts().first().and_then(Value::text).is_some_and(|it| it.starts_with(text));
        let ends = self.name.parts().last().and_then(Value::text).unwrap_or_default();
        let by_cdk = |id: &str| ["ExportsOutputRef", "ExportsOutputFn"].iter().any(|mark| id.contains(mark));
        by_cdk(&self.output().id) || ends.rsplit_once(':').is_some_and(|(_, id)| by_cdk(id)) || starts("sls-")
    }
}

#[derive(Debug, Clone)]
pub struct Use {
    pub stack: Rc<Stack>,
    place: usize,
}

impl Use {
    pub fn import(&self) -> &Import {
        &self.stack.survey.imports[self.place]
    }
}

#[derive(Debug)]
pub struct Index<T> {
    pub all: Vec<T>,
    names: Vec<(Value, Vec<usize>)>,
    places: HashMap<Value, usize>,
    /// The places in `names` of those with unknown parts.
    patterns: Vec<usize>,
    matches_left: Rc<Cell<usize>>,
}

impl Index<Offer> {
    pub(super) fn exports(stacks: &[Rc<Stack>], matches_left: &Rc<Cell<usize>>) -> Self {
        Self::new(stacks.iter().flat_map(Offer::all).collect(), Offer::name, matches_left)
    }
}

impl Index<Use> {
    pub(super) fn imports(stacks: &[Rc<Stack>], matches_left: &Rc<Cell<usize>>) -> Self {
        let uses =
            stacks.iter().flat_map(|it| (0..it.survey.imports.len()).map(|place| Use { stack: it.clone(), place }));
        let valid = uses.filter(|it| it.import().holder.section != "Conditions");
        Self::new(valid.collect(), |it| &it.import().name, matches_left)
    }
}

impl<T> Index<T> {
    fn new(all: Vec<T>, name: fn(&T) -> &Value, matches_left: &Rc<Cell<usize>>) -> Self {
        let mut names: Vec<(Value, Vec<usize>)> = Vec::new();
        let mut places = HashMap::default();
        for (at, item) in all.iter().enumerate().filter(|(_, item)| !name(item).has_unknown()) {
            let place = *places.entry(name(item).clone()).or_insert(names.len());
            match names.get_mut(place) {
                Some((_, items)) => items.push(at),
                None => names.push((name(item).clone(), vec![at])),
            }
        }
        let patterns = (0..names.len()).filter(|at| names[*at].0.text().is_none() && names::is_telling(&names[*at].0));
        Self { patterns: patterns.collect(), all, names, places, matches_left: matches_left.clone() }
    }

    /// Those whose name is spelled the same.
    pub fn named(&self, name: &Value) -> impl Iterator<Item = &T> + use<'_, T> {
        self.places.get(name).into_iter().flat_map(|place| &self.names[*place].1).map(|at| &self.all[*at])
    }

    /// Each set of two or more with one name.
    pub fn namesakes(&self) -> impl Iterator<Item = Vec<&T>> {
        let shared = self.names.iter().filter(|(_, items)| items.len() > 1);
        shared.map(|(_, items)| items.iter().map(|at| &self.all[*at]).collect())
    }

    /// Those whose name is the same, or would be for some values of the unknown parts.
    pub fn matching(&self, name: &Value) -> Vec<(&T, Match)> {
        let mut found: Vec<_> = self.named(name).map(|item| (item, Match::Certain)).collect();
        let mut consider = |place: usize| {
            let (other, items) = &self.names[place];
            if other != name && !names::differ(name, other) {
                found.extend(items.iter().map(|at| (&self.all[*at], Match::Possible)));
            }
        };
        let afford = |count: usize| self.matches_left.replace(self.matches_left.get().saturating_sub(count)) > count;
        match name.text() {
            Some(_) if afford(self.patterns.len()) => self.patterns.iter().for_each(|place| consider(*place)),
            None if names::is_telling(name) && afford(self.names.len()) => {
                (0..self.names.len()).filter(|at| names::is_telling(&self.names[*at].0)).for_each(consider);
            }
            _ => {}
        }
        afford(found.len());
        found
    }
}
