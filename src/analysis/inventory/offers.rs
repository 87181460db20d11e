//! What the App keeps of a side once it has let go of the templates.

use std::collections::{BTreeMap, BTreeSet};

use super::links::links_of;
use super::nests::Nests;
use crate::analysis::error::InputError;
use crate::analysis::eval::Stack;
use crate::analysis::outside::Link;
use crate::analysis::side::Side;

pub struct Inventory {
    /// A side without templates has none.
    pub links: BTreeSet<Link>,
    pub nests: Nests,
    /// From each stack whose template an earlier commit has lent to that template's path.
    pub doubted_stacks: BTreeMap<String, String>,
    pub stack_count: usize,
    /// This many stacks have a part that cannot be read, and so may import more than `links` show.
    pub partly_seen_stacks: usize,
    /// For each stack's name, whether all that it offers is known by name.
    stacks: BTreeMap<String, bool>,
    /// A stack that this side lacks may be deployed all the same: its tool deletes none, or an upload went wrong.
    may_omit_stacks: bool,
}

impl Inventory {
    pub fn of(side: &Side) -> Result<Self, InputError> {
        let estate = side.estate()?;
        let mut stacks = BTreeMap::new();
        for stack in &estate.stacks {
            *stacks.entry(stack.name.clone()).or_insert(true) &= shows_its_names(stack);
        }
        let may_omit_stacks = estate.roots.is_empty()
            || estate.roots.iter().any(|root| root.root().program().is_some())
            || !side.assembly.empty_artifacts.is_empty()
            || stacks.values().any(|is_known| !is_known);
        let doubted =
            estate.stacks.iter().filter_map(|stack| Some((stack.name.clone(), stack.lent_template()?.into())));
        Ok(Self {
            links: links_of(&estate),
            nests: Nests::of(&estate),
            doubted_stacks: doubted.collect(),
            stack_count: estate.stacks.len(),
            partly_seen_stacks: estate.stacks.iter().filter(|stack| may_hide_imports(stack)).count(),
            stacks,
            may_omit_stacks,
        })
    }

    /// Whether the side has this stack, or the root that nests it. A nested stack is named `Parent/LogicalId`.
    pub fn has_stack_or_parent(&self, name: &str) -> bool {
        let parents = name.match_indices('/').map(|(end, _)| &name[..end]);
        parents.chain([name]).any(|name| self.stacks.contains_key(name))
    }

    /// Whether deploying this side surely takes away a value that another commit offered, and that `links` lack.
    pub fn surely_drops(&self, link: &Link) -> bool {
        link.certain && self.stacks.get(&link.stack).copied().unwrap_or(!self.may_omit_stacks)
    }
}

fn shows_its_names(stack: &Stack) -> bool {
    let exports = stack.outputs.iter().filter_map(|output| output.export.as_ref());
    let mut names = exports.chain(stack.survey.key_writes.iter().map(|write| &write.key));
    !stack.is_open("Outputs") && names.all(|name| name.text().is_some())
}

fn may_hide_imports(stack: &Stack) -> bool {
    stack.macro_name.is_some()
        || !stack.survey.unexpanded.is_empty()
        || stack.nestings.iter().any(|nesting| nesting.stack().is_none())
}
