//! The fields that a reader is asked for.

use crate::value::{Path, Value};

/// Paths of names, each with a column. The empty path is the whole record.
#[derive(Clone, Debug)]
pub struct Projection {
    paths: Vec<Path>,
    numeric: Vec<bool>,
    nodes: Vec<Node>,
}

/// One name in the tree that the paths form.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub column: Option<usize>,
    children: Vec<(String, usize)>,
}

impl Node {
    pub fn child(&self, name: &str) -> Option<usize> {
        self.children.iter().find(|(own, _)| own == name).map(|(_, node)| *node)
    }

    pub fn is_leaf(&self) -> bool {
        self.children.is_empty()
    }
}

impl Default for Projection {
    fn default() -> Self {
        Projection { paths: Vec::new(), numeric: Vec::new(), nodes: vec![Node::default()] }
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
                self.nodes[parent].children.push((name.to_owned(), child));
                child
            })
        });
        *self.nodes[node].column.get_or_insert_with(|| {
            self.paths.push(path.clone());
            self.numeric.push(false);
            self.paths.len() - 1
        })
    }

    /// Says that the column's cells will be read as numbers.
    pub fn mark_numeric(&mut self, column: usize) {
        self.numeric[column] = true;
    }

    pub fn is_numeric(&self, column: usize) -> bool {
        self.numeric[column]
    }

    pub fn paths(&self) -> &[Path] {
        &self.paths
    }

    #[inline]
    pub fn node(&self, node: usize) -> &Node {
        &self.nodes[node]
    }

    /// Hands `store` the column and value of every path at or below `node`.
    pub fn spread<'a>(&self, node: usize, value: Value<'a>, store: &mut impl FnMut(usize, Value<'a>)) {
        let node = &self.nodes[node];
        if let Some(column) = node.column {
            store(column, value);
        }
        for (name, child) in &node.children {
            self.spread(*child, value.member(name), store);
        }
    }
}
