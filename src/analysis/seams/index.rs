//! Exports and imports by name.

use std::rc::Rc;

use foldhash::HashMap;

use super::{Budgets, Match};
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
    /// The places in `names` of those that say enough to be matched.
    telling: Vec<usize>,
    budgets: Rc<Budgets>,
}

impl Index<Offer> {
    pub(super) fn exports(stacks: &[Rc<Stack>], budgets: &Rc<Budgets>) -> Self {
        Self::new(stacks.iter().flat_map(Offer::all).collect(), Offer::name, budgets)
    }
}

impl Index<Use> {
    pub(super) fn imports(stacks: &[Rc<Stack>], budgets: &Rc<Budgets>) -> Self {
        let uses =
            stacks.iter().flat_map(|it| (0..it.survey.imports.len()).map(|place| Use { stack: it.clone(), place }));
        let valid = uses.filter(|it| it.import().holder.section != "Conditions");
        Self::new(valid.collect(), |it| &it.import().name, budgets)
    }
}

impl<T> Index<T> {
    fn new(all: Vec<T>, name: fn(&T) -> &Value, budgets: &Rc<Budgets>) -> Self {
        let mut names: Vec<(Value, Vec<usize>)> = Vec::new();
        let mut places = HashMap::default();
        for (at, item) in all.iter().enumerate().filter(|(_, item)| !name(item).has_unknown()) {
            let place = *places.entry(name(item).clone()).or_insert(names.len());
            match names.get_mut(place) {
                Some((_, items)) => items.push(at),
                None => names.push((name(item).clone(), vec![at])),
            }
        }
        let telling: Vec<_> = (0..names.len()).filter(|at| names::is_telling(&names[*at].0)).collect();
        let patterns = telling.iter().copied().filter(|at| names[*at].0.text().is_none()).collect();
        Self { patterns, telling, all, names, places, budgets: budgets.clone() }
    }

    /// Those whose name is spelled the same.
    pub fn named(&self, name: &Value) -> impl Iterator<Item = &T> + use<'_, T> {
        let places = self.places.get(name).into_iter().flat_map(|place| &self.names[*place].1);
        places.take_while(|_| self.budgets.links.burn(1)).map(|at| &self.all[*at])
    }

    /// Each set of two or more with one name.
    pub fn namesakes(&self) -> impl Iterator<Item = Vec<&T>> {
        let shared = self.names.iter().filter(|(_, items)| items.len() > 1);
        shared.map(|(_, items)| items.iter().map(|at| &self.all[*at]).collect())
    }

    /// Those whose name is the same, or would be for some values of the unknown parts.
    pub fn matching(&self, name: &Value) -> Vec<(&T, Match)> {
        let mut found: Vec<_> = self.named(name).map(|item| (item, Match::Certain)).collect();
        let candidates = match name.text() {
            Some(_) => &self.patterns[..],
            None if names::is_telling(name) => &self.telling[..],
            None => &[],
        };
        let (budget, weight) = (&self.budgets.matches, name.weight(usize::MAX));
        for (other, items) in candidates.iter().map(|place| &self.names[*place]) {
            if !budget.burn(1 + weight / 128) {
                break;
            }
            if !names::ends_differ(name, other)
                && budget.burn((weight + other.weight(usize::MAX)) / 8)
                && other != name
                && !names::differ(name, other)
                && budget.burn(4 * items.len())
            {
                found.extend(items.iter().map(|at| (&self.all[*at], Match::Possible)));
            }
        }
        found
    }
}
