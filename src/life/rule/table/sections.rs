//! Cuts a `.rule` file into its sections, and reads its name and colours.

use bevy::prelude::*;

use super::{Contents, PatternError, Tree, is_name, transitions};
use crate::life::pattern::lines;

/// A line's number and its text, with no comment.
pub(super) type Line<'a> = (usize, &'a str);

pub(super) fn read(text: &str) -> Result<Contents, PatternError> {
    let without_comments = lines(text).map(|(number, line)| (number, line.split('#').next().unwrap_or(line).trim()));
    let lines: Vec<Line> = without_comments.filter(|(_, line)| !line.is_empty()).collect();
    let sections: Vec<&[Line]> = lines.chunk_by(|_, (_, next)| !next.starts_with('@')).collect();
    let find = |titles: &[&str]| {
        let is_wanted =
            |section: &&[Line]| section[0].1.split_whitespace().next().is_some_and(|title| titles.contains(&title));
        sections.iter().copied().find(is_wanted)
    };

    let (number, title) =
        find(&["@RULE"]).ok_or_else(|| PatternError::new(None, "it has no line like `@RULE WireWorld`"))?[0];
    let name = title.split_whitespace().nth(1).filter(|name| is_name(name));
    let name = name.ok_or_else(|| PatternError::new(number, "@RULE needs a name of letters, digits, - and _"))?;
    // As in Golly, the first of the two counts.
    let body = find(&["@TABLE", "@TREE"]).ok_or_else(|| PatternError::new(None, "it has no @TABLE and no @TREE"))?;
    let tree = if body[0].1.starts_with("@TREE") { Tree::read(body)? } else { transitions::read(body)? };
    let color_section = find(&["@COLORS"]).unwrap_or_default();

    let used = [(number, title)].into_iter().chain(body.iter().chain(color_section).copied());
    Ok(Contents {
        name: name.into(),
        colors: read_colors(color_section, tree.states as usize),
        tree,
        source: used.flat_map(|(_, line)| [line, "\n"]).collect(),
    })
}

/// Like Golly, this passes over states that the rule lacks, and lines that give no colour.
fn read_colors(section: &[Line], states: usize) -> Vec<Option<[u8; 3]>> {
    let gradient = |from: [u8; 3], to: [u8; 3]| {
        let [from, to] = [from, to].map(|color| Vec3::from(color.map(f32::from)));
        let along = move |step: usize| from.lerp(to, step as f32 / (states - 2).max(1) as f32);
        (0..states - 1).map(move |step| Some(along(step).round().as_u8vec3().to_array()))
    };
    let mut colors: Vec<_> = [None].into_iter().chain(gradient([255, 0, 0], [255, 255, 0])).collect();
    for (_, line) in section {
        let words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
        match words.map_while(|word| word.parse().ok()).collect::<Vec<u8>>()[..] {
            [red, green, blue, last_red, last_green, last_blue, ..] => {
                colors.truncate(1);
                colors.extend(gradient([red, green, blue], [last_red, last_green, last_blue]));
            }
            [state, red, green, blue, ..] if usize::from(state) < states => {
                colors[usize::from(state)] = Some([red, green, blue]);
            }
            _ => {}
        }
    }
    colors
}
