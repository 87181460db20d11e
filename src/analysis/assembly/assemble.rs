//! Runs every reader over the artifacts of a side.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::artifact::Artifact;
use super::guess::{Evidence, Guess, Rulings};
use super::outermost::{Discover, outermost};
use super::readers::declaration::Reading;
use super::readers::parameter_file::{self, ParameterFile};
use super::readers::{cdk, git_sync, plain, samconfig, sceptre};
use super::root::{Root, check_size};
use super::rulings::{Guesses, rulings};
use super::{declared, labels};
use crate::analysis::budget::{Budget, Work};
use crate::analysis::config::Config;
use crate::analysis::error::InputError;
use crate::analysis::files::Bundle;
use crate::analysis::report::Unchecked;

/// The root stacks of one side.
#[derive(Debug, Default)]
pub struct Assembly {
    pub roots: Vec<Root>,
    pub unchecked: Vec<Unchecked>,
    /// The names of the artifacts that hold no template.
    pub empty_artifacts: Vec<String>,
    guesses: BTreeMap<Guess, Evidence>,
    inputs: Inputs,
}

/// What the readers found. Which of it becomes a root depends on the guesses that hold.
#[derive(Debug, Default)]
struct Inputs {
    synthesized: Vec<Root>,
    declared: Vec<Root>,
    undeclared: Vec<Root>,
    parameter_files: Vec<ParameterFile>,
}

pub fn assemble(bundles: Vec<Bundle>, config: &Config, discover: Discover<'_>) -> Result<Assembly, InputError> {
    let (mut assembly, mut inputs) = (Assembly::default(), Inputs::default());
    let (side_nodes, budget) = (Arc::default(), Budget::new(Work::Arguments));
    let (mut templates, mut readings) = (Vec::new(), Vec::new());
    for (number, bundle) in bundles.into_iter().enumerate() {
        let artifact = Arc::new(Artifact::new(bundle, config.templates.clone(), Arc::clone(&side_nodes)));
        let before = inputs.synthesized.len() + templates.len();
        let assembly_folders = cdk::add_stacks(&artifact, number, &mut inputs.synthesized)?;
        templates.extend(plain::templates(&artifact, number, &assembly_folders)?);
        check_size(inputs.synthesized.iter().chain(&templates))?;
        if inputs.synthesized.len() + templates.len() == before {
            assembly.empty_artifacts.push(artifact.bundle.name.clone());
        }
        let mut reading = Reading::new(artifact.clone(), number, &budget);
        for reader in [git_sync::read, samconfig::read, sceptre::read] {
            reader(&mut reading)?;
        }
        inputs.parameter_files.extend(parameter_file::all(&reading, &assembly_folders));
        readings.push(reading);
    }
    labels::tell_apart(&mut templates);
    let stacks = declared::stacks(templates, &config.stacks, readings, &inputs.synthesized, &mut assembly.unchecked)?;
    inputs.parameter_files.retain(|file| !stacks.claimed_files.contains(&file.path));
    (inputs.declared, inputs.undeclared) = (stacks.declared, stacks.undeclared);
    (assembly.roots, assembly.guesses) = inputs.roots(&Rulings::new(), discover)?;
    Ok(Assembly { inputs, ..assembly })
}

impl Inputs {
    /// A guess that `settled` does not rule on is judged by this side's own evidence.
    fn roots(
        &self,
        settled: &Rulings,
        discover: Discover<'_>,
    ) -> Result<(Vec<Root>, BTreeMap<Guess, Evidence>), InputError> {
        let under = |roots: &[Root], rulings: &Arc<Rulings>| -> Vec<Root> {
            roots.iter().map(|root| Root { rulings: rulings.clone(), ..root.clone() }).collect()
        };
        let so_far = Arc::new(settled.clone());
        let mut plain = under(&self.declared, &so_far);
        let (presumed, mut guesses) = outermost(under(&self.undeclared, &so_far), &plain, discover);
        plain.extend(parameter_file::tie(presumed, &self.parameter_files, settled, &mut guesses));
        let holds = |(guess, evidence): (&Guess, &Evidence)| {
            (guess.clone(), settled.get(guess).copied().unwrap_or_else(|| evidence.suffices()))
        };
        let rulings = Arc::new(guesses.iter().map(holds).collect());
        let mut roots = [self.synthesized.clone(), under(&plain, &rulings)].concat();
        roots.retain(|root| !root.artifact.bundle.moved_out.iter().any(|path| path == root.path()));
        check_size(&roots)?;
        Ok((roots, guesses))
    }
}

impl Assembly {
    pub fn has_templates(&self) -> bool {
        self.roots.iter().any(|root| !root.template_is_unseen())
    }

    /// Which guesses of this head hold, on both sides.
    pub fn rulings_given(&self, base: &Self) -> Rulings {
        rulings(&base.guesses(), &self.guesses())
    }

    fn guesses(&self) -> Guesses<'_> {
        let templates = self.inputs.declared.iter().chain(&self.inputs.undeclared).map(|root| (root.path(), root));
        Guesses { evidence: &self.guesses, templates: templates.collect() }
    }

    /// The guesses that tie a parameter file to a template, each ruled out.
    pub fn ties_denied(&self) -> Rulings {
        self.guesses.keys().filter(|guess| guess.resource.is_empty()).map(|guess| (guess.clone(), false)).collect()
    }

    pub fn roots_under(&self, rulings: &Rulings, discover: Discover<'_>) -> Result<Vec<Root>, InputError> {
        let is_overruled = |(guess, evidence): (&Guess, &Evidence)| {
            rulings.get(guess).is_some_and(|holds| *holds != evidence.suffices())
        };
        match self.guesses.iter().any(is_overruled) {
            true => Ok(self.inputs.roots(rulings, discover)?.0),
            false => Ok(self.roots.clone()),
        }
    }
}
