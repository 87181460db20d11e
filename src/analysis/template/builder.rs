//! Builds a document node by node, within the limits on depth and size.

use std::sync::Arc;

use foldhash::HashMap;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::source::Source;
use super::strings::{Deduplicator, StringId, Strings};
use super::tree::{Document, Kind, Node, NodeId, Slot, hash_key, names_function};
use crate::analysis::limits;

/// Maps with more entries get an index.
const SMALL_MAP: u32 = 12;

/// A limit that a template went past.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub enum Overflow {
    #[error("values are nested more than {} deep, which is the limit", limits::DEPTH)]
    Depth,
    #[error("the template expands to more than {} values, which is the limit", limits::TEMPLATE_NODES)]
    Nodes,
    #[error("the template expands to more than {}, which is the limit", limits::mebibytes(limits::TEMPLATE_BYTES))]
    Text,
    #[error("a key is longer than {} bytes, which is the limit", u16::MAX)]
    Key,
}

struct Open {
    index: usize,
    entries: u32,
    /// A bit for each key so far. Only when two keys share one can the map hold a duplicate.
    key_bits: u64,
    may_repeat: bool,
    flags: u8,
}

pub struct Builder {
    document: Document,
    deduplicator: Deduplicator,
    open: Vec<Open>,
    /// The key, position and flags of the next node.
    next: Slot,
}

const BLANK: Slot = Slot { key: StringId::EMPTY, content: 0, at: 0, kind: Kind::Null, flags: 0 };

/// The methods that a parser calls for each node are always inlined, since a call would cost as much as their work.
impl Builder {
    /// For the tree of a file's whole text.
    pub fn for_text(source: &Arc<Source>, text: &str) -> Self {
        Self::with_capacity(source, (text.len() / 24).min(limits::TEMPLATE_NODES))
    }

    /// For a tree that is made from a node of another.
    pub fn for_copy(original: Node<'_>) -> Self {
        Self::with_capacity(&original.document().source, original.slot().size())
    }

    fn with_capacity(source: &Arc<Source>, nodes: usize) -> Self {
        let document = Document {
            source: source.clone(),
            strings: Strings::for_nodes(nodes),
            slots: Vec::with_capacity(nodes),
            text_bytes: 0,
            indexes: HashMap::default(),
        };
        Self { document, deduplicator: Deduplicator::for_nodes(nodes), open: Vec::new(), next: BLANK }
    }

    pub fn finish(mut self) -> Document {
        if self.document.slots.is_empty() {
            self.document.slots.push(BLANK);
        }
        self.document
    }

    /// The id that the next node will get.
    pub fn next_id(&self) -> NodeId {
        NodeId(self.document.slots.len() as u32)
    }

    pub fn built(&self, id: NodeId) -> Node<'_> {
        self.document.node(id)
    }

    #[inline(always)]
    fn add_string(&mut self, text: &str) -> Result<StringId, Overflow> {
        self.count_text(text.len())?;
        Ok(self.deduplicator.add(&mut self.document.strings, text))
    }

    /// Sets where in the source the next node stands.
    #[inline]
    pub fn at(&mut self, offset: usize) {
        self.next.at = offset as u32;
    }

    /// Puts the next node where `node`, of a document with the same source, stands.
    pub fn at_node(&mut self, node: Node<'_>) {
        self.next.at = node.slot().at;
    }

    /// Sets the key of the next node.
    #[inline(always)]
    pub fn key(&mut self, key: &str) -> Result<(), Overflow> {
        if key.len() > usize::from(u16::MAX) {
            return Err(Overflow::Key);
        }
        self.next.key = self.add_string(key)?;
        if let Some(map) = self.open.last_mut() {
            let ends = key.bytes().next().unwrap_or(0) as usize * 7 + key.bytes().next_back().unwrap_or(0) as usize;
            let bit = 1 << ((key.len() * 11 + ends) % 64);
            map.may_repeat |= map.key_bits & bit != 0;
            map.key_bits |= bit;
            map.entries += 1;
            if names_function(key) {
                map.flags |= Slot::DYNAMIC;
                self.next.flags |= Slot::FUNCTION;
            }
        }
        Ok(())
    }

    /// Makes the next node a map, or a list of maps, whose entries join the open map.
    pub fn merge_key(&mut self) {
        self.next.flags = Slot::MERGE | Slot::SHADOWED;
        if let Some(map) = self.open.last_mut() {
            map.flags |= Slot::MERGE;
        }
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, content: u32) -> Result<(), Overflow> {
        if self.document.slots.len() >= limits::TEMPLATE_NODES {
            return Err(Overflow::Nodes);
        }
        self.document.slots.push(Slot { kind, content, ..self.next });
        self.next = Slot { at: self.next.at, ..BLANK };
        Ok(())
    }

    /// A repeated string takes no room, but whoever reads the tree reads it each time.
    #[inline]
    fn count_text(&mut self, bytes: usize) -> Result<(), Overflow> {
        self.document.text_bytes += bytes;
        if self.document.text_bytes as u64 > limits::TEMPLATE_BYTES { Err(Overflow::Text) } else { Ok(()) }
    }

    #[inline(always)]
    pub fn scalar(&mut self, kind: Kind, text: &str) -> Result<(), Overflow> {
        let StringId(id) = self.add_string(text)?;
        self.push(kind, id)
    }

    #[inline(always)]
    pub fn open(&mut self, kind: Kind) -> Result<(), Overflow> {
        if self.open.len() >= limits::DEPTH {
            return Err(Overflow::Depth);
        }
        self.open.push(Open { index: self.document.slots.len(), entries: 0, key_bits: 0, may_repeat: false, flags: 0 });
        self.push(kind, 0)
    }

    #[inline(always)]
    pub fn close(&mut self) -> Result<(), Overflow> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        self.seal(open.index);
        let merges = open.flags & Slot::MERGE != 0;
        if open.may_repeat || open.entries > SMALL_MAP || merges {
            self.settle_keys(open.index, open.entries, merges)?;
        }
        self.document.slots[open.index].flags |= open.flags & Slot::DYNAMIC;
        self.inherit(open.flags);
        Ok(())
    }

    #[inline]
    fn seal(&mut self, index: usize) {
        self.document.slots[index].content = (self.document.slots.len() - index - 1) as u32;
    }

    #[inline]
    fn inherit(&mut self, flags: u8) {
        if let Some(parent) = self.open.last_mut() {
            parent.flags |= flags & Slot::DYNAMIC;
        }
    }

    /// Of two entries with one key the last wins, and a merged entry yields to any other.
    #[inline(never)]
    fn settle_keys(&mut self, map: usize, entries: u32, merges: bool) -> Result<(), Overflow> {
        let mut index = HashTable::with_capacity(entries as usize);
        let (mut entry, end) = (map + 1, self.document.slots.len());
        let mut merged = Vec::new();
        while entry < end {
            let node = Node { document: &self.document, index: entry };
            let size = node.slot().size();
            if node.slot().flags & Slot::MERGE != 0 {
                let maps: Vec<_> = if node.kind() == Kind::List { node.children().collect() } else { vec![node] };
                let maps = maps.into_iter().filter(|map| map.kind() == Kind::Map);
                merged.extend(maps.flat_map(Node::children).map(|entry| entry.index));
            } else if let Some(earlier) = self.enter(&mut index, map, entry) {
                self.document.slots[earlier].flags |= Slot::SHADOWED;
            }
            entry += size;
        }
        for original in merged {
            let key_at = |index: usize| Node { document: &self.document, index }.key();
            let key = key_at(original);
            if index.find(hash_key(key), |distance| key_at(map + *distance as usize) == key).is_none() {
                let copy = self.duplicate(original)?;
                self.enter(&mut index, map, copy);
            }
        }
        self.seal(map);
        if entries > SMALL_MAP || merges {
            self.document.indexes.insert(NodeId(map as u32), index);
            self.document.slots[map].flags |= Slot::INDEXED;
        }
        Ok(())
    }

    /// Indexes an entry, and gives the one whose key it takes over.
    fn enter(&self, index: &mut HashTable<u32>, map: usize, entry: usize) -> Option<usize> {
        let key_at = |distance: &u32| Node { document: &self.document, index: map + *distance as usize }.key();
        let distance = (entry - map) as u32;
        let key = key_at(&distance);
        match index.entry(hash_key(key), |other| key_at(other) == key, |other| hash_key(key_at(other))) {
            Entry::Occupied(mut taken) => Some(map + std::mem::replace(taken.get_mut(), distance) as usize),
            Entry::Vacant(free) => {
                free.insert(distance);
                None
            }
        }
    }

    fn duplicate(&mut self, original: usize) -> Result<usize, Overflow> {
        let (copy, size) = (self.document.slots.len(), self.document.slots[original].size());
        if copy + size > limits::TEMPLATE_NODES {
            return Err(Overflow::Nodes);
        }
        self.document.slots.extend_from_within(original..original + size);
        for offset in 0..size {
            let [from, to] = [original, copy].map(|start| NodeId((start + offset) as u32));
            let node = self.built(from);
            let (length, is_indexed) =
                (node.key().len() + node.text().map_or(0, str::len), node.slot().flags & Slot::INDEXED != 0);
            self.count_text(length)?;
            if is_indexed {
                self.document.indexes.insert(to, self.document.indexes[&from].clone());
            }
        }
        Ok(copy)
    }

    /// Adds a finished node again, as a YAML alias does.
    pub fn repeat(&mut self, original: NodeId) -> Result<(), Overflow> {
        fn height(node: Node<'_>) -> usize {
            node.children().map(|child| height(child) + 1).max().unwrap_or(0)
        }
        if self.open.len() + height(self.built(original)) > limits::DEPTH {
            return Err(Overflow::Depth);
        }
        let copy = self.duplicate(original.0 as usize)?;
        let Slot { kind, content, flags, .. } = self.document.slots[copy];
        self.document.slots[copy] =
            Slot { kind, content, flags: flags & (Slot::DYNAMIC | Slot::INDEXED) | self.next.flags, ..self.next };
        self.next = Slot { at: self.next.at, ..BLANK };
        self.inherit(flags);
        Ok(())
    }

    /// Adds a node of another document with the same source. `each` adds every child of a container in its turn.
    pub fn copy_with<E: From<Overflow>>(
        &mut self,
        node: Node<'_>,
        mut each: impl FnMut(&mut Self, Node<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.at_node(node);
        if !matches!(node.kind(), Kind::List | Kind::Map) {
            return Ok(self.scalar(node.kind(), node.text().unwrap_or_default())?);
        }
        self.open(node.kind())?;
        for child in node.children() {
            each(self, child)?;
        }
        Ok(self.close()?)
    }

    pub fn json(&mut self, value: &serde_json::Value) -> Result<(), Overflow> {
        use serde_json::Value;
        match value {
            Value::Null => self.scalar(Kind::Null, ""),
            Value::Bool(value) => self.scalar(Kind::Bool, &value.to_string()),
            Value::Number(value) => self.scalar(Kind::Number, &value.to_string()),
            Value::String(value) => self.scalar(Kind::String, value),
            Value::Array(items) => {
                self.open(Kind::List)?;
                items.iter().try_for_each(|item| self.json(item))?;
                self.close()
            }
            Value::Object(entries) => {
                self.open(Kind::Map)?;
                for (key, value) in entries {
                    self.key(key)?;
                    self.json(value)?;
                }
                self.close()
            }
        }
    }
}
