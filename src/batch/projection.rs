//! The fields that a reader is asked for.

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::Collector;
use crate::value::{Arena, Path, Value};

/// So many names are searched for one by one.
const FEW_CHILDREN: usize = 16;

/// Paths of names, each with a column. The empty path is the whole record.
#[derive(Clone, Debug)]
pub struct Projection {
    paths: Vec<Path>,
    /// For each column, how many flows read it as numbers.
    numeric: Vec<usize>,
    nodes: Vec<Node>,
    /// If a digest of each record is asked for, the top-level fields that it leaves out.
    undigested: Option<HashSet<String>>,
}

/// One name in the tree that the paths form.
#[derive(Clone, Debug, Default)]
struct Node {
    column: Option<usize>,
    children: IndexMap<String, usize, RandomState>,
}

/// What a projection asks of the value in one place.
#[derive(Clone, Copy, Default)]
pub struct Use {
    pub column: Option<usize>,
    /// The place's node, if there are paths below it.
    pub parent_node: Option<usize>,
    pub is_undigested: bool,
}

impl Node {
    fn child(&self, name: &str) -> Option<usize> {
        self.children.get(name).copied()
    }
}

impl Default for Projection {
    fn default() -> Self {
        Projection { paths: Vec::new(), numeric: Vec::new(), nodes: vec![Node::default()], undigested: None }
    }
}

impl Projection {
    pub const ROOT: usize = 0;

    /// Asks for whole records, in column 0.
    pub fn whole() -> Projection {
        let mut projection = Projection::default();
        projection.add(&Path::default());
        projection
    }

    /// Asks for a path, and returns its column.
    pub fn add(&mut self, path: &Path) -> usize {
        let node = path.names().fold(Projection::ROOT, |parent, name| {
            self.nodes[parent].child(name).unwrap_or_else(|| {
                let child = self.nodes.len();
                self.nodes.push(Node::default());
                self.nodes[parent].children.insert(name.to_owned(), child);
                child
            })
        });
        *self.nodes[node].column.get_or_insert_with(|| {
            self.paths.push(path.clone());
            self.numeric.push(0);
            self.paths.len() - 1
        })
    }

    /// Says that one more flow will read the column's cells as numbers.
    pub fn mark_numeric(&mut self, column: usize) {
        self.numeric[column] += 1;
    }

    pub fn numeric_uses(&self, column: usize) -> usize {
        self.numeric[column]
    }

    pub fn paths(&self) -> &[Path] {
        &self.paths
    }

    /// Asks for a digest of each record as it is written, but for the values of these top-level fields.
    pub fn digest_without(&mut self, names: &[String]) {
        self.undigested = Some(names.iter().cloned().collect());
    }

    pub fn has_digest(&self) -> bool {
        self.undigested.is_some()
    }

    pub fn is_undigested(&self, name: &str) -> bool {
        self.undigested.as_ref().is_some_and(|names| names.contains(name))
    }

    pub fn use_of_record(&self) -> Use {
        Use { column: self.nodes[Projection::ROOT].column, parent_node: Some(Projection::ROOT), is_undigested: false }
    }

    pub fn use_of_member(&self, parent: usize, name: &str) -> Use {
        let node = self.nodes[parent].child(name);
        Use {
            column: node.and_then(|node| self.nodes[node].column),
            parent_node: node.filter(|node| !self.nodes[*node].children.is_empty()),
            is_undigested: parent == Projection::ROOT && self.is_undigested(name),
        }
    }

    /// Adds a record to the columns.
    pub fn push<'a>(&self, record: Value<'a>, columns: &mut Collector<'a>, arena: &'a Arena) {
        columns.add_row(arena);
        self.spread(Projection::ROOT, record, columns);
    }

    /// Gives the last row the value of every path at or below `node`.
    pub fn spread<'a>(&self, node: usize, value: Value<'a>, columns: &mut Collector<'a>) {
        let node = &self.nodes[node];
        if let Some(column) = node.column {
            *columns.place(column) = value;
        }
        match value {
            Value::Object(members) if node.children.len() > FEW_CHILDREN => {
                // Of two members with one name, the first counts.
                for (name, member) in members.iter().rev() {
                    node.child(name).into_iter().for_each(|child| self.spread(child, *member, columns));
                }
            }
            _ => node.children.iter().for_each(|(name, child)| self.spread(*child, value.member(name), columns)),
        }
    }
}
