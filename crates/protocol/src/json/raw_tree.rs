//! Walking JSON at any depth with each value still as it was written. Splitting it with [`super::RawObject`] at each
//! level would read the innermost text once for every level around it.

use std::borrow::Cow;

use serde_json::value::RawValue;

/// A JSON text, with the place at which each of its objects and arrays ends.
pub struct RawTree<'a> {
    json: &'a str,
    /// In the order in which they start.
    containers: Vec<Container>,
}

#[derive(Clone, Copy)]
struct Container {
    end: usize,
    /// The number of the first container that starts after its end.
    next: usize,
}

/// One value in a [`RawTree`].
#[derive(Clone, Copy)]
pub struct RawNode<'t, 'a> {
    tree: &'t RawTree<'a>,
    start: usize,
    end: usize,
    /// That of the first container that starts here or later.
    number: usize,
}

impl<'a> RawTree<'a> {
    /// Checks only the syntax: neither the depth, nor whether a key appears twice.
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        let json = serde_json::from_str::<&RawValue>(json)?.get();
        let (mut containers, mut open, mut at) = (Vec::new(), Vec::new(), 0);
        while let Some(byte) = json.as_bytes().get(at) {
            at = if *byte == b'"' { string_end(json, at) } else { at + 1 };
            if matches!(byte, b'{' | b'[') {
                open.push(containers.len());
                containers.push(Container { end: 0, next: 0 });
            } else if matches!(byte, b'}' | b']')
                && let Some(number) = open.pop()
            {
                containers[number] = Container { end: at, next: containers.len() };
            }
        }
        Ok(Self { json, containers })
    }

    pub fn root(&self) -> RawNode<'_, 'a> {
        RawNode { tree: self, start: 0, end: self.json.len(), number: 0 }
    }
}

impl<'t, 'a> RawNode<'t, 'a> {
    pub fn text(self) -> &'a str {
        &self.tree.json[self.start..self.end]
    }

    /// `None` unless it is an array.
    pub fn items(self) -> Option<impl Iterator<Item = Self>> {
        self.text().starts_with('[').then(|| self.children())
    }

    /// `None` unless it is an object, or if a key has half of a surrogate pair.
    pub fn members(self) -> Option<Vec<(Cow<'a, str>, Self)>> {
        let (mut children, mut members) =
            (self.text().starts_with('{').then(|| self.children())?, Vec::new());
        while let Some((key, value)) = children.next().map(Self::text).zip(children.next()) {
            let key = match key.contains('\\') {
                true => Cow::Owned(serde_json::from_str(key).ok()?),
                false => Cow::Borrowed(&key[1..key.len() - 1]),
            };
            members.push((key, value));
        }
        Some(members)
    }

    /// An array's items, or an object's keys and values in turn.
    fn children(self) -> impl Iterator<Item = Self> {
        let (tree, mut at, mut next) = (self.tree, self.start + 1, self.number + 1);
        let is_gap = |byte: &u8| byte.is_ascii_whitespace() || matches!(byte, b',' | b':');
        std::iter::from_fn(move || {
            let inside = &tree.json.as_bytes()[..self.end - 1];
            let (start, number) = (at + inside[at..].iter().position(|byte| !is_gap(byte))?, next);
            at = match inside[start] {
                b'{' | b'[' => {
                    next = tree.containers[number].next;
                    tree.containers[number].end
                }
                b'"' => string_end(tree.json, start),
                _ => inside[start..].iter().position(is_gap).map_or(inside.len(), |length| start + length),
            };
            Some(Self { tree, start, end: at, number })
        })
    }
}

/// Just past the string that starts at `start`.
fn string_end(json: &str, start: usize) -> usize {
    let mut at = start + 1;
    while let Some(length) = memchr::memchr2(b'"', b'\\', &json.as_bytes()[at..]) {
        if json.as_bytes()[at + length] == b'"' {
            return at + length + 1;
        }
        at += length + 2;
    }
    json.len()
}
