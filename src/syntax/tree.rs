//! YAML or JSON text to a tree in which scalars stay as written.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use granit_parser::{Event, Parser, ScalarStyle, StrInput};

use super::{Document, Invalid, Span};

const MAX_DEPTH: usize = 128;
/// Aliases may expand a suite to about the size that could have been written out.
const MAX_WEIGHT: usize = 32 << 20;
const NODE_WEIGHT: usize = 16;

pub const QUOTING_HELP: &str = "YAML trips over an expression that starts with a quote or backtick, holds `: ` or ` #`, \
    or has commas inside `[ ]` or `{ }`; write `>-` after the key and put the expression on the next line";
const MERGE_HELP: &str = "write the keys out, or in a schema write `allOf: [*anchor]`; a key that is really named `<<` \
    goes in quotes";

#[derive(Clone, Debug)]
pub struct Node {
    pub content: Content,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Content {
    Scalar {
        text: String,
        plain: bool,
    },
    List(Vec<Node>),
    /// Keys are scalars, and none repeats.
    Map(Vec<(Node, Node)>),
}

impl Node {
    pub const QUOTING_HELP: &str = QUOTING_HELP;

    /// Whether nothing at all was written here.
    pub fn is_blank(&self) -> bool {
        matches!(&self.content, Content::Scalar { text, plain: true } if text.is_empty())
    }

    /// Merging would change the digest of a suite that has such a key, so it is refused.
    fn is_merge_key(&self) -> bool {
        matches!(&self.content, Content::Scalar { text, plain: true } if text == "<<")
    }

    pub fn text(&self) -> Result<&str, Invalid> {
        match &self.content {
            Content::Scalar { .. } if self.is_blank() => Err(self.span.error("a value is missing here")),
            Content::Scalar { text, .. } => Ok(text),
            Content::List(_) | Content::Map(_) => Err(self.span.error("expected a single value").help(QUOTING_HELP)),
        }
    }

    pub fn string(&self) -> Result<String, Invalid> {
        self.text().map(str::to_owned)
    }

    pub fn boolean(&self) -> Result<bool, Invalid> {
        self.text()?.to_lowercase().parse().map_err(|_| self.span.error("expected `true` or `false`"))
    }

    /// The items of a list, or else this node alone.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// Reads one item, or each of a list that is not empty.
    pub fn each<T>(&self, read: impl FnMut(&Node) -> Result<T, Invalid>) -> Result<Vec<T>, Invalid> {
        match self.items() {
            [] => Err(self.span.error("this list is empty, so it says nothing")),
            items => items.iter().map(read).collect(),
        }
    }

    pub fn entries(&self) -> Result<&[(Node, Node)], Invalid> {
        match &self.content {
            Content::Map(entries) => Ok(entries),
            _ => Err(self.span.error("expected keys and values, as in `key: value`")),
        }
    }

    fn measure(&self) -> Size {
        let empty = Size { weight: NODE_WEIGHT, depth: 1 };
        match &self.content {
            Content::Scalar { text, .. } => Size { weight: NODE_WEIGHT + text.len(), depth: 0 },
            Content::List(items) => items.iter().fold(empty, Size::with_child),
            Content::Map(entries) => {
                entries.iter().fold(empty, |size, (key, value)| size.with_child(key).with_child(value))
            }
        }
    }
}

/// What a tree takes up, and how deep it is.
#[derive(Clone, Copy)]
struct Size {
    weight: usize,
    depth: usize,
}

impl Size {
    fn with_child(self, child: &Node) -> Size {
        let child = child.measure();
        Size { weight: self.weight + child.weight, depth: self.depth.max(child.depth + 1) }
    }
}

/// The document's tree, or `None` if it holds nothing.
pub fn parse(document: &Arc<Document>) -> Result<Option<Node>, Invalid> {
    let mut builder =
        Builder { events: Parser::new_from_str(&document.text), document, anchors: HashMap::new(), weight: 0 };
    let root = builder.node(0)?;
    while let Some(further) = builder.node(0)? {
        if !further.is_blank() {
            let error = further.span.error("a file holds one YAML document, and this is a second");
            return Err(error.help("remove the `---` or `...` above it, or move it to a file of its own"));
        }
    }
    Ok(root.filter(|root| !root.is_blank()))
}

struct Builder<'d> {
    events: Parser<'d, StrInput<'d>>,
    document: &'d Arc<Document>,
    anchors: HashMap<usize, Node>,
    /// What anchors and aliases have copied so far.
    weight: usize,
}

impl Builder<'_> {
    fn span(&self, start: &granit_parser::Marker, end: &granit_parser::Marker) -> Span {
        let offset = |marker: &granit_parser::Marker| marker.byte_offset().unwrap_or(0).min(self.document.text.len());
        Span {
            document: self.document.clone(),
            range: offset(start)..offset(end).max(offset(start)),
            line: start.line() as u64,
        }
    }

    /// The next node, or `None` at the end of what holds it.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Invalid> {
        loop {
            let Some(next) = self.events.next_event() else { return Ok(None) };
            let (event, place) = next.map_err(|error| {
                let span = self.span(error.marker(), error.marker());
                span.error(format!("invalid YAML: {}", error.info())).help(QUOTING_HELP)
            })?;
            let span = self.span(&place.start, &place.end);
            let (content, anchor) = match event {
                Event::Scalar { tag: Some(_), .. }
                | Event::SequenceStart { tag: Some(_), .. }
                | Event::MappingStart { tag: Some(_), .. } => {
                    let error = span.error("a YAML tag (`!`) is not allowed");
                    return Err(error.help("to negate an expression, write `not`"));
                }
                Event::SequenceStart { .. } | Event::MappingStart { .. } if depth >= MAX_DEPTH => {
                    return Err(too_deep(&span));
                }
                Event::Scalar { value, style, anchor_id, .. } => {
                    let text = if span.range.is_empty() { String::new() } else { value.into_owned() };
                    (Content::Scalar { text, plain: matches!(style, ScalarStyle::Plain { .. }) }, anchor_id)
                }
                Event::SequenceStart { anchor_id, .. } => (self.list(depth + 1)?, anchor_id),
                Event::MappingStart { anchor_id, .. } => (self.map(depth + 1)?, anchor_id),
                Event::Alias { anchor_id, .. } => return self.alias(anchor_id, &span, depth).map(Some),
                Event::UnresolvedAlias { .. } => return Err(span.error("this alias has no anchor").help(QUOTING_HELP)),
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } | Event::StreamEnd { .. } => return Ok(None),
                _ => continue,
            };
            let node = Node { content, span };
            if anchor != 0 {
                self.charge(node.measure().weight, &node.span)?;
                self.anchors.insert(anchor, node.clone());
            }
            return Ok(Some(node));
        }
    }

    fn alias(&mut self, anchor: usize, span: &Span, depth: usize) -> Result<Node, Invalid> {
        // An anchor is known only once its node has ended.
        let target = self.anchors.get(&anchor).ok_or_else(|| span.error("this alias refers to itself"))?;
        let size = target.measure();
        self.charge(size.weight, span)?;
        if depth + size.depth > MAX_DEPTH {
            return Err(too_deep(span));
        }
        Ok(self.anchors[&anchor].clone())
    }

    fn charge(&mut self, weight: usize, span: &Span) -> Result<(), Invalid> {
        self.weight += weight;
        if self.weight > MAX_WEIGHT {
            return Err(span.error("aliases expand the suite past the limit of 16 MiB"));
        }
        Ok(())
    }

    fn list(&mut self, depth: usize) -> Result<Content, Invalid> {
        let mut items = Vec::new();
        while let Some(item) = self.node(depth)? {
            items.push(item);
        }
        Ok(Content::List(items))
    }

    fn map(&mut self, depth: usize) -> Result<Content, Invalid> {
        let mut entries = Vec::new();
        let mut names = HashSet::new();
        while let Some(key) = self.node(depth)? {
            if key.is_merge_key() {
                return Err(key.span.error("a YAML merge key (`<<`) is not allowed").help(MERGE_HELP));
            }
            if !names.insert(key.string()?) {
                return Err(key.span.error(format!("the key `{}` is repeated", key.text()?)));
            }
            let mut value = self.node(depth)?.ok_or_else(|| key.span.error("this key has no value"))?;
            if value.is_blank() {
                value.span = key.span.clone();
            }
            entries.push((key, value));
        }
        Ok(Content::Map(entries))
    }
}

fn too_deep(span: &Span) -> Invalid {
    span.error(format!("nesting is deeper than the limit of {MAX_DEPTH}"))
}
