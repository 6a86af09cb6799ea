//! The options' paths as a tree, and a cursor that follows a record down it.

use super::options::{Bound, Options};
use crate::value::{Path, Step};

/// A dot inside a name counts as a step, as in a CSV header.
#[derive(Clone, Default)]
pub struct Rules {
    children: Vec<(Step, Rules)>,
    is_excepted: bool,
    is_chosen: bool,
    is_unordered: bool,
    bound: Option<Bound>,
}

impl Rules {
    pub fn new(options: &Options, also_except: &[Path]) -> Rules {
        let mut rules = Rules { is_chosen: options.only.is_empty(), ..Rules::default() };
        let mut mark = |path: &Path, change: &dyn Fn(&mut Rules)| rules.mark(&split_at_dots(path), &change);
        options.only.iter().for_each(|path| mark(path, &|rules| rules.is_chosen = true));
        options.except.iter().chain(also_except).for_each(|path| mark(path, &|rules| rules.is_excepted = true));
        for path in &options.unordered {
            mark(&Path(path.0.strip_suffix(&[Step::All]).unwrap_or(&path.0).to_vec()), &|rules| {
                rules.is_unordered = true
            });
        }
        for (path, bound) in &options.within {
            path.iter().for_each(|path| mark(path, &|rules| rules.bound = Some(bound.clone())));
        }
        rules
    }

    /// The options in force at the top of a record.
    pub fn start(&self) -> Cursor<'_> {
        Cursor { rules: Some(self), bound: self.bound.as_ref(), is_compared: self.is_chosen }
    }

    fn mark(&mut self, steps: &[Step], change: &impl Fn(&mut Rules)) {
        let Some((step, rest)) = steps.split_first() else { return change(self) };
        if !self.children.iter().any(|(own, _)| own == step) {
            let inherited = self.find(|own| *own == Step::All).filter(|_| matches!(step, Step::Index(_)));
            self.children.push((step.clone(), inherited.cloned().unwrap_or_default()));
        }
        let reaches = |own: &Step| own == step || *step == Step::All && matches!(own, Step::Index(_));
        self.children.iter_mut().filter(|(own, _)| reaches(own)).for_each(|(_, child)| child.mark(rest, change));
    }

    #[inline]
    fn find(&self, test: impl Fn(&Step) -> bool) -> Option<&Rules> {
        self.children.iter().find(|(step, _)| test(step)).map(|(_, child)| child)
    }
}

/// The options in force at one place of a record.
#[derive(Clone, Copy)]
pub struct Cursor<'r> {
    rules: Option<&'r Rules>,
    pub bound: Option<&'r Bound>,
    /// False on the way to a field under `only`.
    pub is_compared: bool,
}

impl<'r> Cursor<'r> {
    /// `None` if nothing at or below the next place is compared.
    #[inline]
    fn enter(self, rules: Option<&'r Rules>) -> Option<Cursor<'r>> {
        match rules {
            None => self.is_compared.then_some(Cursor { rules, ..self }),
            Some(own) if own.is_excepted => None,
            Some(own) => Some(Cursor {
                rules,
                bound: own.bound.as_ref().or(self.bound),
                is_compared: self.is_compared || own.is_chosen,
            }),
        }
    }

    #[inline]
    pub fn member(self, name: &str) -> Option<Cursor<'r>> {
        let Some(rules) = self.rules else { return Some(self) };
        // Only a name that starts with one in the options can be one of them, and that is seldom so.
        let starts_it = |step: &Step| matches!(step, Step::Name(own) if name.starts_with(own.as_str()));
        if rules.find(starts_it).is_none() {
            return self.enter(None);
        }
        name.split('.').try_fold(self, |cursor, part| {
            cursor
                .enter(cursor.rules.and_then(|rules| rules.find(|step| matches!(step, Step::Name(own) if own == part))))
        })
    }

    #[inline]
    pub fn item(self, index: Option<usize>) -> Option<Cursor<'r>> {
        let own = |rules: &'r Rules| rules.find(|step| index.is_some_and(|index| *step == Step::Index(index as i64)));
        self.enter(self.rules.and_then(|rules| own(rules).or_else(|| rules.find(|step| *step == Step::All))))
    }

    /// Whether anything at or below these steps is compared.
    pub fn reaches(self, steps: &[Step]) -> bool {
        let Some((step, rest)) = steps.split_first() else { return true };
        let leads_on = |cursor: Option<Cursor<'r>>| cursor.is_some_and(|cursor| cursor.reaches(rest));
        match step {
            Step::Name(name) => leads_on(self.member(name)),
            Step::Index(_) | Step::All => {
                let children = self.rules.iter().flat_map(|rules| &rules.children);
                let mut named = children.filter(|(step, _)| matches!(step, Step::Index(_)));
                leads_on(self.item(None)) || named.any(|(_, rules)| leads_on(self.enter(Some(rules))))
            }
        }
    }

    pub fn is_unordered(self) -> bool {
        self.rules.is_some_and(|rules| rules.is_unordered)
    }

    pub fn has_rules_below(self) -> bool {
        self.rules.is_some_and(|rules| !rules.children.is_empty())
    }

    pub fn has_rules(self) -> bool {
        self.rules.is_some() || self.bound.is_some()
    }
}

fn split_at_dots(path: &Path) -> Vec<Step> {
    let steps = path.0.iter().flat_map(|step| match step {
        Step::Name(name) => name.split('.').map(|part| Step::Name(part.to_owned())).collect(),
        _ => vec![step.clone()],
    });
    steps.collect()
}
