//! Golly's macrocell format: a quadtree whose nodes may be used many times.

use bevy::math::I64Vec2;

use super::{
    PatternError,
    parse::{Header, Origin, Run, Sink, check_size, lines},
    rle::{from_history, is_history},
};

/// The largest square whose coordinates fit an i64.
const MAX_LEVEL: u32 = 62;
const MAX_NODES: usize = 4_000_000;
const QUARTERS: [I64Vec2; 4] = [I64Vec2::ZERO, I64Vec2::X, I64Vec2::Y, I64Vec2::ONE];

/// A square of `2^level` cells a side.
struct Node {
    level: u32,
    content: Content,
    /// The first live cell and the end of the last, along each axis; nothing if it is empty.
    bounds: Option<(I64Vec2, I64Vec2)>,
    highest_state: u8,
}

enum Content {
    /// Two-state rows of 8, with the leftmost cell in the lowest bit.
    Rows([u8; 8]),
    States([u8; 4]),
    /// Numbers of earlier nodes, counted from 1; 0 is empty.
    Quarters([u32; 4]),
}

pub(super) fn read(text: &str, sink: Sink) -> Result<Header, PatternError> {
    let (mut header, mut nodes, mut last_line) = (Header::default(), Vec::new(), 0);
    for (number, line) in lines(text).filter(|(_, line)| !line.is_empty()).skip(1) {
        let refuse = |cause| PatternError::new(number, cause);
        if let Some(rule) = line.strip_prefix("#R") {
            (header.notes.rule, header.notes.rule_line) = (Some(rule.trim().into()), Some(number));
        } else if let Some(generation) = line.strip_prefix("#G") {
            header.notes.generation = generation.trim().parse().map_err(|_| refuse("its generation cannot be read"))?;
        } else if !line.starts_with('#') {
            let (level, mut content) = read_node(line, &nodes).map_err(refuse)?;
            if let Content::States(states) = &mut content
                && is_history(&header)
            {
                for state in states {
                    *state = from_history(*state, number)?;
                }
            }
            nodes.push(Node::new(level, content, &nodes));
            last_line = number;
        }
    }
    let Some(root) = nodes.last() else { return Ok(header) };
    if let Some((min, end)) = root.bounds {
        // A few lines can stand for more cells than any walk could visit.
        check_size(end - min, root.highest_state, last_line)?;
    }
    // Golly puts the top left of the root's south-east quarter at (0, 1).
    header.origin = Origin::At(I64Vec2::Y - (1 << (root.level - 1)));
    root.walk(I64Vec2::ZERO, &nodes, &mut |first, state| sink(Run { first, length: 1, state, line: last_line }))?;
    Ok(header)
}

fn read_node(line: &str, nodes: &[Node]) -> Result<(u32, Content), &'static str> {
    if nodes.len() == MAX_NODES {
        return Err("the tree has more than the limit of 4,000,000 nodes");
    }
    if line.starts_with(['.', '*', '$']) {
        let (mut rows, mut x, mut y) = ([0; 8], 0, 0);
        for character in line.chars() {
            match character {
                '$' => (x, y) = (0, y + 1),
                '.' | '*' if x < 8 && y < 8 => (rows[y], x) = (rows[y] | u8::from(character == '*') << x, x + 1),
                _ => return Err("a leaf must be at most 8 rows of at most 8 dots and stars"),
            }
        }
        return Ok((3, Content::Rows(rows)));
    }
    let numbers: Result<Vec<u32>, _> = line.split_whitespace().take(6).map(str::parse).collect();
    let Ok(&[level, ref quarters @ ..]) = numbers.as_deref() else { return Err("a node must be five whole numbers") };
    let quarters: [u32; 4] = quarters.try_into().map_err(|_| "a node must be five whole numbers")?;
    let is_one_level_down =
        |&number: &u32| number == 0 || nodes.get(number as usize - 1).is_some_and(|node| node.level + 1 == level);
    match level {
        1 if quarters.iter().all(|&state| state < 256) => Ok((1, Content::States(quarters.map(|state| state as u8)))),
        2..=MAX_LEVEL if quarters.iter().all(is_one_level_down) => Ok((level, Content::Quarters(quarters))),
        0 | 1 => Err("a node has level 0, or a state above 255"),
        2..=MAX_LEVEL => Err("a node's quarters must be earlier nodes, one level down"),
        _ => Err("the tree spans more than 2^62 cells, far past the limit of 16384 x 16384"),
    }
}

impl Node {
    fn new(level: u32, content: Content, nodes: &[Node]) -> Self {
        let mut node = Self { level, content, bounds: None, highest_state: 0 };
        let cells = node.cells().map(|(cell, state)| (cell, cell + 1, state));
        let quarters = node.quarters(nodes).filter_map(|(corner, quarter)| {
            quarter.bounds.map(|(min, end)| (corner + min, corner + end, quarter.highest_state))
        });
        if let Some((min, end, state)) = cells.chain(quarters).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1), a.2.max(b.2)))
        {
            (node.bounds, node.highest_state) = (Some((min, end)), state);
        }
        node
    }

    /// The live cells of a leaf.
    fn cells(&self) -> impl Iterator<Item = (I64Vec2, u8)> {
        let side = if matches!(self.content, Content::Quarters(_)) { 0 } else { 1_usize << self.level };
        let state = |x: usize, y: usize| match self.content {
            Content::Rows(rows) => rows[y] >> x & 1,
            Content::States(states) => states[2 * y + x],
            Content::Quarters(_) => 0,
        };
        let cells =
            (0..side).flat_map(move |y| (0..side).map(move |x| (I64Vec2::new(x as i64, y as i64), state(x, y))));
        cells.filter(|&(_, state)| state > 0)
    }

    /// The quarters that hold a live cell, each with its top left.
    fn quarters<'a>(&self, nodes: &'a [Node]) -> impl Iterator<Item = (I64Vec2, &'a Node)> {
        let numbers = if let Content::Quarters(numbers) = self.content { numbers } else { [0; 4] };
        let quarters = QUARTERS.into_iter().zip(numbers).filter(|&(_, number)| number > 0);
        quarters
            .map(|(corner, number)| (corner << (self.level - 1), &nodes[number as usize - 1]))
            .filter(|(_, node)| node.bounds.is_some())
    }

    fn walk(
        &self,
        corner: I64Vec2,
        nodes: &[Node],
        visit: &mut dyn FnMut(I64Vec2, u8) -> Result<(), PatternError>,
    ) -> Result<(), PatternError> {
        self.cells().try_for_each(|(cell, state)| visit(corner + cell, state))?;
        self.quarters(nodes).try_for_each(|(offset, quarter)| quarter.walk(corner + offset, nodes, visit))
    }
}
