//! The stacks of one side together: who exports, imports and reads what, and in which order they deploy.

mod change;
mod index;
mod order;
mod replacement;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub use change::{Certainty, Change, Comparer};
use foldhash::HashMap;
pub use index::{Index, Offer, Use};
pub use order::Order;

use super::assembly::{Environment, Root};
use super::eval::{Fuel, STACK_OUTPUT, Stack, Symbol, Value};
use super::{InputError, limits};

/// How surely something holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    Possible,
    Certain,
}

#[derive(Debug)]
pub struct Estate {
    pub roots: Vec<Rc<Stack>>,
    /// Parents before their children.
    pub stacks: Vec<Rc<Stack>>,
    pub exports: Index<Offer>,
    pub imports: Index<Use>,
    pub order: Order,
    by_key: HashMap<Rc<str>, Rc<Stack>>,
    by_label: HashMap<String, Vec<Rc<Stack>>>,
    /// Pairs of artifacts with a stack's name in common: two builds of one app, for different places.
    twins: BTreeSet<(usize, usize)>,
    budgets: Rc<Budgets>,
}

/// Bounds on the work that grows with pairs of things.
#[derive(Debug)]
struct Budgets {
    /// Without this, names with unknown parts go unmatched.
    matches: Fuel,
    /// Without this, look-ups find nothing, and the review must be refused.
    links: Fuel,
}

/// Evaluates a root and all that it nests.
pub fn evaluate(root: Root, fuel: &Rc<Fuel>) -> Result<Rc<Stack>, InputError> {
    let stack = Stack::of(root, fuel)?;
    if !fuel.burn(0) {
        let limit = limits::mebibytes(limits::SIDE_FUEL as u64);
        let cause = format!("loops, nested stacks and values expand to more than {limit}, which is the limit");
        return Err(InputError::new(stack.root().path(), cause).within(&stack.root().artifact.bundle.name));
    }
    Ok(Rc::new(stack))
}

impl Estate {
    pub fn of(roots: impl IntoIterator<Item = Root>) -> Result<Self, InputError> {
        let fuel = Fuel::full();
        Ok(Self::new(roots.into_iter().map(|root| evaluate(root, &fuel)).collect::<Result<_, _>>()?))
    }

    pub fn new(roots: Vec<Rc<Stack>>) -> Self {
        fn flatten(stack: &Rc<Stack>, all: &mut Vec<Rc<Stack>>) {
            all.push(stack.clone());
            stack.children().for_each(|child| flatten(child, all));
        }
        let mut stacks = Vec::new();
        roots.iter().for_each(|root| flatten(root, &mut stacks));
        let mut by_label: HashMap<_, Vec<_>> = HashMap::default();
        stacks.iter().for_each(|stack| by_label.entry(stack.name.clone()).or_default().push(stack.clone()));
        let mut twins = BTreeSet::new();
        for namesakes in by_label.values().filter(|namesakes| namesakes.len() > 1) {
            let artifacts: BTreeSet<_> = namesakes.iter().map(|stack| stack.root().artifact_key).collect();
            twins
                .extend(artifacts.iter().flat_map(|a| artifacts.iter().map(move |b| (*a, *b))).filter(|(a, b)| a != b));
        }
        let budgets =
            Rc::new(Budgets { matches: Fuel::new(limits::NAME_MATCHES), links: Fuel::new(limits::LINK_STEPS) });
        Self {
            exports: Index::exports(&stacks, &budgets),
            imports: Index::imports(&stacks, &budgets),
            order: Order::declared(&roots),
            by_key: stacks.iter().map(|stack| (stack.key().clone(), stack.clone())).collect(),
            roots,
            stacks,
            by_label,
            twins,
            budgets,
        }
    }

    pub fn stack(&self, key: &str) -> Option<&Rc<Stack>> {
        self.by_key.get(key)
    }

    /// The stack that nests this one, and the logical id under which it does.
    pub fn parent_of<'s>(&self, stack: &'s Stack) -> Option<(&Rc<Stack>, &'s str)> {
        let (key, id) = stack.key().rsplit_once('/').filter(|_| !stack.is_root())?;
        Some((self.stack(key)?, id))
    }

    /// Whether `stack`, which may be of the other side, exports the name on this one.
    pub fn has_export(&self, stack: &Stack, name: &Value) -> bool {
        self.exports.named(name).any(|it| it.stack.key() == stack.key())
    }

    /// As `has_export`, for an import.
    pub fn has_import(&self, stack: &Stack, name: &Value) -> bool {
        self.imports.named(name).any(|it| it.stack.key() == stack.key())
    }

    /// Whether some names with unknown parts went unmatched because there were too many.
    pub fn gave_up_matching(&self) -> bool {
        !self.budgets.matches.burn(0)
    }

    /// Counts work on links. Once this is false, no answer of the estate can be trusted.
    pub fn afford(&self, steps: usize) -> bool {
        self.budgets.links.burn(steps)
    }

    /// Whether two stacks deploy to one account and region. Stacks of one repository that say nothing do.
    pub fn together(&self, a: &Stack, b: &Stack) -> Match {
        self.lies_in(a, b.environment(), b)
    }

    /// Whether `stack` is in an environment as `viewer` knows it.
    fn lies_in(&self, stack: &Stack, environment: &Environment, viewer: &Stack) -> Match {
        let (a, b) = (stack.root(), viewer.root());
        match &a.environment {
            own if !own.may_be(environment) => Match::No,
            own if own.is_known() && own == environment => Match::Certain,
            _ if self.twins.contains(&(a.artifact_key, b.artifact_key)) => Match::No,
            own if own == environment => Match::Certain,
            _ if self.afford(a.after.len() + b.after.len())
                && (a.after.contains(&b.key) || b.after.contains(&a.key)) =>
            {
                Match::Certain
            }
            _ => Match::Possible,
        }
    }

    /// The exports that `stack` would or might get for a name, surest first.
    pub fn exporters(&self, name: &Value, stack: &Stack) -> Vec<(&Offer, Match)> {
        self.near(self.exports.matching(name), |offer| &offer.stack, stack)
    }

    /// The imports that hold or might hold an export of `stack`, surest first.
    pub fn importers(&self, name: &Value, stack: &Stack) -> Vec<(&Use, Match)> {
        self.near(self.imports.matching(name), |import| &import.stack, stack)
    }

    fn near<'a, T>(
        &self,
        found: Vec<(&'a T, Match)>,
        owner: fn(&T) -> &Rc<Stack>,
        stack: &Stack,
    ) -> Vec<(&'a T, Match)> {
        let near = found.into_iter().map(|(it, named)| (it, named.min(self.together(owner(it), stack))));
        let mut near: Vec<_> = near.filter(|(_, sure)| *sure != Match::No).collect();
        near.sort_by_key(|(_, sure)| std::cmp::Reverse(*sure));
        near
    }

    /// The stack that a `Fn::GetStackOutput` with these arguments reads.
    pub fn read_target(&self, reader: &Stack, arguments: &Value) -> Option<(&Rc<Stack>, Match)> {
        let environment = read_environment(reader, arguments);
        let named = self.by_label.get(arguments.field("StackName")?.text()?).filter(|it| self.afford(it.len()))?;
        let rated = named.iter().map(|stack| {
            let unsure =
                stack.root().name.is_none() || arguments.field("RoleArn").is_some() && environment.account.is_none();
            (
                stack,
                self.lies_in(stack, &environment, reader).min(if unsure { Match::Possible } else { Match::Certain }),
            )
        });
        rated.filter(|(_, sure)| *sure != Match::No).max_by_key(|(_, sure)| *sure)
    }

    /// The value behind an import or a `Fn::GetStackOutput` of `stack`.
    pub fn resolve(&self, value: &Value, stack: &Stack) -> Option<&Value> {
        match value.symbol()? {
            Symbol::Import(name) => match self.exporters(name, stack)[..] {
                [(offer, Match::Certain)] | [(offer, Match::Certain), (_, Match::Possible), ..] => {
                    Some(&offer.output().value)
                }
                _ => None,
            },
            Symbol::Call { function: STACK_OUTPUT, arguments, .. } => {
                let (target, _) = self.read_target(stack, &arguments[0])?;
                Some(&target.output(arguments[0].field("OutputName")?.text()?)?.value)
            }
            _ => None,
        }
    }

    /// For each pair of stacks, the names that the second takes from the first.
    pub fn flows(&self) -> BTreeMap<(Rc<str>, Rc<str>), BTreeSet<String>> {
        let mut flows: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
        for stack in &self.stacks {
            let mut add = |from: &Stack, name: String| {
                flows.entry((from.key().clone(), stack.key().clone())).or_default().insert(name)
            };
            for import in &stack.survey.imports {
                let exporters = self.exporters(&import.name, stack);
                for (offer, _) in exporters.iter().filter(|(_, sure)| *sure == exporters[0].1) {
                    add(&offer.stack, offer.name().to_string());
                }
            }
            for read in &stack.survey.reads {
                if let Some((target, _)) = self.read_target(stack, &read.arguments) {
                    add(target, read.arguments.field("OutputName").map(Value::to_string).unwrap_or_default());
                }
            }
        }
        flows
    }
}

/// Where a `Fn::GetStackOutput` looks.
pub fn read_environment(reader: &Stack, arguments: &Value) -> Environment {
    let own = reader.environment();
    let account = arguments.field("RoleArn").map(|role| {
        let text = role.parts().iter().map(|part| part.text().unwrap_or("?")).collect::<String>();
        text.split(':').nth(4).filter(|it| it.bytes().all(|byte| byte.is_ascii_digit())).map(str::to_owned)
    });
    let region = arguments.field("Region").map_or(own.region.as_deref(), Value::text);
    Environment::new(account.as_ref().map_or(own.account.as_deref(), Option::as_deref), region)
}
