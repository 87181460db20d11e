//! A set of evaluated stacks that are deployed together, and the questions that rules ask of it.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use super::ends::{Export, Import, KeyReader, KeyWriter, read_environment};
use super::index::{Budgets, Index, Match};
use super::order::Order;
use crate::analysis::assembly::{Declared, Environment, OutputRead, ReadTarget, StackKey};
use crate::analysis::budget::{Budget, Budgeted, Work};
use crate::analysis::eval::{Evaluator, STACK_OUTPUT, STORED, Stack, Symbol, Value};
use crate::analysis::schema::Shape;

/// It holds only indexes and budgets of its own. The stacks are shared, so one is cheap to make for each comparison
/// and for each step of a plan.
#[derive(Debug)]
pub struct Estate {
    pub roots: Vec<Arc<Stack>>,
    /// Parents come before their children.
    pub stacks: Vec<Arc<Stack>>,
    pub exports: Index<Export>,
    pub imports: Index<Import>,
    pub key_writers: Index<KeyWriter>,
    pub key_readers: Index<KeyReader>,
    pub order: Order,
    by_key: HashMap<StackKey, Arc<Stack>>,
    by_name: HashMap<String, Vec<Arc<Stack>>>,
    /// By artifact and `Deployment::id`.
    by_deployment: HashMap<(usize, String), Arc<Stack>>,
    /// Pairs of artifacts with a stack's name in common. They are two builds of one app, for different places.
    parallel_builds: BTreeSet<(usize, usize)>,
    budgets: Rc<Budgets>,
    /// For the expressions that are evaluated only when a rule asks, such as a resource's properties.
    evaluation: Budget,
}

impl Estate {
    pub fn new(roots: Vec<Arc<Stack>>) -> Self {
        fn flatten(stack: &Arc<Stack>, all: &mut Vec<Arc<Stack>>) {
            all.push(stack.clone());
            stack.children().for_each(|child| flatten(child, all));
        }
        let mut stacks = Vec::new();
        roots.iter().for_each(|root| flatten(root, &mut stacks));
        let mut by_name: HashMap<_, Vec<_>> = HashMap::default();
        stacks.iter().for_each(|stack| by_name.entry(stack.name.clone()).or_default().push(stack.clone()));
        let mut parallel_builds = BTreeSet::new();
        for namesakes in by_name.values().filter(|namesakes| namesakes.len() > 1) {
            let artifacts: BTreeSet<_> = namesakes.iter().map(|stack| stack.root().artifact_key).collect();
            let pairs = artifacts.iter().flat_map(|one| artifacts.iter().map(move |other| (*one, *other)));
            parallel_builds.extend(pairs.filter(|(one, other)| one != other));
        }
        let budgets = Rc::default();
        let declared = |stack: &Arc<Stack>| {
            Some(((stack.root().artifact_key, stack.root().deployment()?.id.clone()), stack.clone()))
        };
        Self {
            exports: Index::new(stacks.iter().flat_map(Export::all).collect(), Export::name, &budgets),
            imports: Index::new(stacks.iter().flat_map(Import::all).collect(), Import::name, &budgets),
            key_writers: Index::new(stacks.iter().flat_map(KeyWriter::all).collect(), KeyWriter::key, &budgets),
            key_readers: Index::new(stacks.iter().flat_map(KeyReader::all).collect(), KeyReader::key, &budgets),
            order: Order::declared(&roots),
            by_key: stacks.iter().map(|stack| (stack.key().clone(), stack.clone())).collect(),
            by_deployment: roots.iter().filter_map(declared).collect(),
            roots,
            stacks,
            by_name,
            parallel_builds,
            budgets,
            evaluation: Budget::new(Work::Evaluation),
        }
    }

    pub fn stack(&self, key: &str) -> Option<&Arc<Stack>> {
        self.by_key.get(key)
    }

    pub fn stacks_named(&self, name: &str) -> impl Iterator<Item = &Arc<Stack>> {
        self.by_name.get(name).into_iter().flatten()
    }

    /// The stacks that `head` adds, removes or gives another template, each as it is here and as it is there.
    pub fn template_edits<'a>(&'a self, head: &'a Self) -> impl Iterator<Item = [Option<&'a Arc<Stack>>; 2]> {
        let in_head = head.stacks.iter().map(|new| [self.stack(new.key()), Some(new)]);
        let gone = self.stacks.iter().filter(|old| head.stack(old.key()).is_none()).map(|old| [Some(old), None]);
        in_head.chain(gone).filter(|[old, new]| old.zip(*new).is_none_or(|(old, new)| !old.has_same_template(new)))
    }

    /// The stack that nests this one, and the logical id under which it does.
    pub fn parent_of<'s>(&self, stack: &'s Stack) -> Option<(&Arc<Stack>, &'s str)> {
        let (key, id) = stack.key().rsplit_once('/').filter(|_| !stack.is_root())?;
        Some((self.stack(key)?, id))
    }

    /// Evaluates expressions of a stack on this estate's budget.
    pub fn evaluator<'a>(&'a self, stack: &'a Stack) -> Evaluator<'a> {
        Evaluator { scope: &stack.scope, budget: &self.evaluation }
    }

    /// Counts work on links that a rule does by itself.
    pub fn spend(&self, steps: usize) -> Budgeted<()> {
        self.budgets.links.spend(steps)
    }

    /// Whether some names with unknown parts went unmatched because there were too many.
    pub fn gave_up_matching(&self) -> bool {
        self.budgets.name_matches.is_exhausted()
    }

    /// Whether `stack`, which may be of the other side, exports the name on this one.
    pub fn has_export(&self, stack: &Stack, name: &Value) -> Budgeted<bool> {
        Ok(self.exports.named(name)?.any(|export| export.stack.key() == stack.key()))
    }

    /// Whether `stack`, which may be of the other side, imports the name on this one.
    pub fn has_import(&self, stack: &Stack, name: &Value) -> Budgeted<bool> {
        Ok(self.imports.named(name)?.any(|import| import.stack.key() == stack.key()))
    }

    /// Whether two stacks deploy to one account and region. Stacks of one repository that state neither are taken to.
    pub fn together(&self, one: &Stack, other: &Stack) -> Budgeted<Match> {
        self.lies_in(one, other.environment(), other)
    }

    /// Whether `stack` is in an environment as `viewer` knows it.
    fn lies_in(&self, stack: &Stack, environment: &Environment, viewer: &Stack) -> Budgeted<Match> {
        let (root, viewer) = (stack.root(), viewer.root());
        Ok(match &root.environment {
            own if !own.may_be(environment) => Match::No,
            // A StackSet's stacks go to accounts and regions of their own, which may include the others'.
            _ if root.stack_set != viewer.stack_set => Match::Possible,
            own if own.is_known() && own == environment => Match::Certain,
            _ if self.parallel_builds.contains(&(root.artifact_key, viewer.artifact_key)) => Match::No,
            _ if root
                .deployment()
                .zip(viewer.deployment())
                .is_some_and(|(ours, theirs)| ours.may_be_in_other_account(theirs)) =>
            {
                Match::Possible
            }
            own if own == environment => Match::Certain,
            // A tool's file that states a region does not set its stack apart from one whose file cannot.
            _ if [root, viewer].iter().all(|root| root.cdk().is_none() && !root.is_configured())
                && *environment == viewer.environment =>
            {
                Match::Certain
            }
            _ => {
                self.spend(root.after.len() + viewer.after.len())?;
                Match::certain_if(root.after.contains(&viewer.key) || viewer.after.contains(&root.key))
            }
        })
    }

    /// The exports that `stack` would or might get for a name, surest first.
    pub fn exporters(&self, name: &Value, stack: &Stack) -> Budgeted<Vec<(&Export, Match)>> {
        self.near(self.exports.matching(name)?, |export| &export.stack, stack)
    }

    /// The imports that lock or might lock an export of `stack`, surest first.
    pub fn importers(&self, name: &Value, stack: &Stack) -> Budgeted<Vec<(&Import, Match)>> {
        self.near(self.imports.matching(name)?, |import| &import.stack, stack)
    }

    /// The resources that would or might write a key for `stack`, surest first.
    pub fn writers(&self, key: &Value, stack: &Stack) -> Budgeted<Vec<(&KeyWriter, Match)>> {
        self.near(self.key_writers.matching(key)?, |writer| &writer.stack, stack)
    }

    /// The one resource that is sure to write a key for `stack`.
    pub fn writer(&self, key: &Value, stack: &Stack) -> Budgeted<Option<&KeyWriter>> {
        let named = self.key_writers.named(key)?.map(|writer| (writer, Match::Certain)).collect();
        Ok(match self.near(named, |writer| &writer.stack, stack)?[..] {
            [(writer, Match::Certain)] | [(writer, Match::Certain), (_, Match::Possible), ..] => Some(writer),
            _ => None,
        })
    }

    /// The reads that would or might get a key that `stack` writes, surest first.
    pub fn readers(&self, key: &Value, stack: &Stack) -> Budgeted<Vec<(&KeyReader, Match)>> {
        self.near(self.key_readers.matching(key)?, |reader| &reader.stack, stack)
    }

    fn near<'a, T>(
        &self,
        mut found: Vec<(&'a T, Match)>,
        owner: fn(&T) -> &Arc<Stack>,
        stack: &Stack,
    ) -> Budgeted<Vec<(&'a T, Match)>> {
        for (item, sure) in &mut found {
            *sure = self.together(owner(item), stack)?.min(*sure);
        }
        found.retain(|(_, sure)| *sure != Match::No);
        found.sort_by_key(|(_, sure)| std::cmp::Reverse(*sure));
        Ok(found)
    }

    /// The stack that a `Fn::GetStackOutput` with these arguments reads.
    pub fn read_target(&self, reader: &Stack, arguments: &Value) -> Budgeted<Option<(&Arc<Stack>, Match)>> {
        let name = arguments.field("StackName").and_then(Value::text);
        let Some(namesakes) = name.and_then(|name| self.by_name.get(name)) else { return Ok(None) };
        self.spend(namesakes.len())?;
        let environment = read_environment(reader, arguments);
        let is_account_unknown = arguments.field("RoleArn").is_some() && environment.account.is_none();
        let mut rated = Vec::new();
        for stack in namesakes {
            let named = Match::certain_if(stack.root().name.is_some() && !is_account_unknown);
            rated.push((stack, self.lies_in(stack, &environment, reader)?.min(named)));
        }
        Ok(rated.into_iter().filter(|(_, sure)| *sure != Match::No).max_by_key(|(_, sure)| *sure))
    }

    /// The stack with this `Deployment::id` in the artifact of `beside`.
    pub fn deployed_as(&self, beside: &Stack, id: &str) -> Option<&Arc<Stack>> {
        self.by_deployment.get(&(beside.root().artifact_key, id.to_owned()))
    }

    /// The stack whose output the reader's deploy tool reads.
    pub fn tool_read_target(&self, reader: &Stack, read: &OutputRead) -> Budgeted<Option<(&Arc<Stack>, Match)>> {
        let name = match &read.target {
            ReadTarget::Deployment(id) => {
                return Ok(self.deployed_as(reader, id).map(|target| (target, Match::Certain)));
            }
            ReadTarget::Name(name) => name,
        };
        let namesakes = self.by_name.get(name).map_or(&[][..], Vec::as_slice).iter();
        self.spend(namesakes.len())?;
        let near =
            namesakes.filter(|stack| stack.root().name.is_some() && stack.environment().may_be(reader.environment()));
        // Each stage may have a stack of that name, in an account of its own.
        let rated = near.map(|stack| (stack, Match::certain_if(stack.root().stage() == reader.root().stage())));
        Ok(rated.max_by_key(|(_, sure)| *sure))
    }

    /// The value behind an import, a `Fn::GetStackOutput` or a string from Parameter Store.
    pub fn resolve(&self, value: &Value, stack: &Stack) -> Budgeted<Option<&Value>> {
        let output = match value.symbol() {
            Some(Symbol::Import(name)) => match self.exporters(name, stack)?[..] {
                [(export, Match::Certain)] | [(export, Match::Certain), (_, Match::Possible), ..] => {
                    Some(export.output())
                }
                _ => None,
            },
            Some(Symbol::Call { function: STACK_OUTPUT, arguments, .. }) => {
                let target = self.read_target(stack, &arguments[0])?;
                target.and_then(|(target, _)| target.output(arguments[0].field("OutputName")?.text()?))
            }
            Some(Symbol::Call { function: STORED, arguments, shape: Shape::String }) => {
                return Ok(self.writer(&arguments[0], stack)?.map(|writer| &writer.write().value));
            }
            _ => None,
        };
        Ok(output.map(|output| &output.value))
    }

    /// Whether `earlier` is done before `later` needs it. `resource` is the resource of `later` that does; without one,
    /// it is the outputs, which come last. The two stacks may be of either side.
    pub fn precedes(&self, earlier: &Stack, later: &Stack, resource: Option<&str>) -> Budgeted<bool> {
        let is_around_it = earlier.root().key == later.root().key && earlier.is_within(later);
        match resource {
            None if is_around_it => Ok(earlier.key() != later.key()),
            _ => self.is_done_before((earlier, None), (later, resource)),
        }
    }

    /// Whether one stack, or one resource of it, is done before another stack, or a resource of that, begins.
    pub fn is_done_before(&self, earlier: (&Stack, Option<&str>), later: (&Stack, Option<&str>)) -> Budgeted<bool> {
        let ((earlier, first), (later, second)) = (earlier, later);
        if earlier.root().key != later.root().key {
            return self.order.root_waits_for(&later.root().key, &earlier.root().key, &self.budgets.links);
        }
        let shared = earlier.route().zip(later.route()).take_while(|(one, other)| one == other).count();
        let parent = earlier.route().take(shared).fold(earlier.root().key.to_string(), |key, id| format!("{key}/{id}"));
        match (earlier.route().nth(shared).or(first), later.route().nth(shared).or(second), self.stack(&parent)) {
            (Some(first), Some(second), Some(parent)) => {
                self.order.resource_waits_for(parent, second, first, &self.budgets.links)
            }
            _ => Ok(false),
        }
    }

    /// Whether something says in which order the two deploy, so that what it leaves open is a fault.
    pub fn declares_order(&self, one: &Stack, other: &Stack) -> bool {
        let (one, other) = (one.root(), other.root());
        match (&one.declared, &other.declared) {
            _ if one.key == other.key => true,
            (Declared::Cdk(ours), Declared::Cdk(theirs)) => {
                one.artifact_key == other.artifact_key && ours.manifest == theirs.manifest
            }
            (Declared::By(ours), Declared::By(theirs)) => {
                (ours.is_configured && theirs.is_configured || ours.is_launched_with(theirs))
                    && (self.order.mentions(&one.key) || self.order.mentions(&other.key))
            }
            _ => false,
        }
    }
}
