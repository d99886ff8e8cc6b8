//! One terrain's frame: follow the ground, plan the tree, and bake its tiles.

use bevy::{
    camera::visibility::RenderLayers,
    math::{DAffine3, DVec2},
    platform::collections::HashSet,
    prelude::*,
};

use super::{
    Slot, Upload, Viewers,
    baker::{Baker, retire},
    layout::{Header, Layout, root_list},
    resident::Resident,
    texel::NARROW_LAYERS,
    viewers::detail_rule,
};
use crate::terrain::{
    components::{Terrain, TerrainDetail, TerrainExtent},
    field::{Field, Ground},
    lod::{Bias, Demand, Leaf, Node, Pace, Plan, Site, Tree},
    schedule::TerrainState,
    space::{Grid, Placement, lift},
};

/// How long a patch takes to ease out of its parent's shape, or back into it.
const EASE_SECONDS: f32 = 0.45;
/// How long old ground stays on show for a new grid's detail, which a fast camera may never let finish.
const PATIENCE_SECONDS: f32 = 5.0;
/// In cells: the anchor lies on multiples of this, and jumps when a viewer is twice as far.
const ANCHOR_STEP: i32 = 256;

pub(super) struct Frame<'a> {
    pub terrain: &'a Terrain,
    pub detail: &'a TerrainDetail,
    pub transform: &'a GlobalTransform,
    pub layers: Option<&'a RenderLayers>,
    pub ground: &'a Ground,
    pub layer_count: usize,
    pub viewers: &'a Viewers<'a, 'a>,
    pub state: TerrainState,
    pub seconds: f32,
    pub max_texture_side: u32,
    pub device_losses: u32,
}

#[derive(Component, Default)]
pub(crate) struct Streamer {
    shown: Option<Drawing>,
    /// The first tiles, or those for another grid or budget. They reach the GPU once they can take over.
    next: Option<TileSet>,
    is_hidden: bool,
    /// Once an atlas has had to be wide it stays so, or undoing a tint would bake everything again.
    is_wide: bool,
    device_losses: u32,
}

/// The tiles for one grid and one budget.
struct TileSet {
    layout: Layout,
    baker: Baker,
    resident: Resident,
    /// What `site` and `plan` were made for, with the view distance.
    demand: Option<(Demand, f32)>,
    site: Site,
    plan: Plan,
    missing_tiles: usize,
    seconds_old: f32,
}

/// The ground as it is drawn.
pub(crate) struct Drawing {
    tiles: TileSet,
    image: Handle<Image>,
    tree: Tree,
    /// Whether it has yet been as planned. Until then nobody is taken to be watching, and nothing eases.
    has_been_complete: bool,
    is_complete: bool,
    /// The sample at the origin of the patches' space.
    pub anchor: IVec2,
    pub leaves: Vec<Leaf>,
    /// Whether any leaf, or any tile's heights, may have changed since [`Drawing::take_news`].
    leaves_changed: bool,
    has_given_news: bool,
    header: Option<Header>,
    roots: Vec<Node>,
}

/// What has changed in a [`Drawing`].
pub(crate) struct News {
    pub uploads: Vec<Upload>,
    /// Whether this is the first of a drawing, so that nothing is left of the one before.
    pub is_first: bool,
    pub leaves_changed: bool,
    /// The tiles whose patches must be cut again.
    pub reshaped: HashSet<Node>,
}

impl Streamer {
    /// Nothing while the terrain is not drawn.
    pub fn drawing(&self) -> Option<&Drawing> {
        self.shown.as_ref().filter(|_| !self.is_hidden)
    }

    pub fn drawing_mut(&mut self) -> Option<&mut Drawing> {
        self.shown.as_mut().filter(|_| !self.is_hidden)
    }

    pub(super) fn image(&self) -> Option<&Handle<Image>> {
        self.shown.as_ref().map(|shown| &shown.image)
    }

    pub fn tiles_baking(&self) -> usize {
        let sets = self.shown.iter().map(|shown| &shown.tiles).chain(&self.next);
        sets.map(|tiles| tiles.missing_tiles + tiles.baker.rebaking()).sum()
    }

    /// Whether the drawing has all the detail that is asked for, though its ground may be out of date.
    pub fn is_complete(&self) -> bool {
        let has_room = |tiles: &TileSet| tiles.layout.is_wide || !tiles.resident.has_extras;
        self.next.is_none() && self.drawing().is_some_and(|drawing| drawing.is_complete && has_room(&drawing.tiles))
    }

    pub(super) fn advance(&mut self, frame: &Frame, images: &mut Assets<Image>) {
        let field = frame.ground.field();
        let is_lost = std::mem::replace(&mut self.device_losses, frame.device_losses) != frame.device_losses;
        if is_lost || (field.is_none() && !frame.ground.awaits_heightmap()) {
            (self.shown, self.next) = (None, None);
        }
        self.is_hidden = frame.state == TerrainState::Off;
        if self.is_hidden {
            return;
        }

        let mut sets = self.shown.iter().map(|shown| &shown.tiles).chain(&self.next);
        self.is_wide |= frame.layer_count > NARROW_LAYERS || sets.any(|tiles| tiles.resident.has_extras);
        self.next.take_if(|next| next.layout.is_wide != self.is_wide);
        if let Some(field) = field {
            let rule = detail_rule(frame.detail, &field.grid, None);
            let layout = Layout::new(field.grid, frame.detail.budget_mib, rule, self.is_wide, frame.max_texture_side);
            if self.shown.as_ref().is_some_and(|shown| shown.tiles.layout == layout) {
                self.next = None;
            } else if self.next.is_none() {
                self.next = Some(TileSet::new(layout, field, frame.ground));
            }
        }
        if let Some(next) = &mut self.next {
            next.advance(frame, &Tree::default());
        }
        let has_old_ground = self.shown.is_some();
        if let Some(next) = self.next.take_if(|next| next.can_take_over(has_old_ground)) {
            let old = self.shown.take();
            let same_image = old.as_ref().filter(|old| old.tiles.layout.has_slots_of(&next.layout));
            let image = same_image.map_or_else(|| images.add(next.layout.image()), |old| old.image.clone());
            self.shown = Some(Drawing::new(next, image));
            retire(old);
        }
        if let Some(shown) = &mut self.shown {
            self.is_hidden = shown.advance(frame).is_none();
        }
    }
}

impl TileSet {
    fn new(layout: Layout, field: &Field, ground: &Ground) -> Self {
        Self {
            baker: Baker::new(field, ground.revision()),
            resident: Resident::new(layout),
            layout,
            demand: None,
            site: default(),
            plan: default(),
            missing_tiles: 0,
            seconds_old: 0.0,
        }
    }

    fn can_take_over(&self, has_old_ground: bool) -> bool {
        let has_roots = self.demand.is_some() && self.site.roots.iter().all(|&root| self.resident.slot(root).is_some());
        has_roots && (!has_old_ground || self.missing_tiles == 0 || self.seconds_old > PATIENCE_SECONDS)
    }

    fn placement(&self, frame: &Frame) -> Option<Placement> {
        Placement::new(&self.layout.grid, frame.terrain.origin, frame.transform).ok()
    }

    /// Returns how far the viewers have moved, in cells, if there is a new plan. The tiles of `tree` are kept.
    fn advance(&mut self, frame: &Frame, tree: &Tree) -> Option<f32> {
        let placement = self.placement(frame)?;
        let grid = self.layout.grid;
        self.seconds_old += frame.seconds;
        let has_new_tiles = self.baker.collect(&mut self.resident);

        let mut demand =
            frame.viewers.demand(frame.terrain, frame.detail, frame.layers, &self.baker.shown.field, &placement);
        let old = self.demand.as_ref().map(|(old, _)| old);
        if let Some(frozen) = old.filter(|old| frame.state == TerrainState::Paused && old.viewers().next().is_some()) {
            demand = Demand { water_level: demand.water_level, ..frozen.clone() };
        }
        let steps = old.iter().flat_map(|old| old.cameras.iter().zip(&demand.cameras));
        let in_cells = demand.scale / demand.scale.xz().max_element();
        let travel = steps.map(|(old, new)| ((new.eye - old.eye) * in_cells).length() as f32).fold(0.0, f32::max);
        let view_distance = match frame.terrain.extent {
            TerrainExtent::Endless { view_distance } => view_distance,
            // Endless ground stays on show while bounded ground is baked to replace it.
            _ => self.demand.as_ref().map_or(0.0, |(_, view_distance)| *view_distance),
        };

        let demand = (demand, view_distance);
        let is_outdated = has_new_tiles || self.demand.as_ref() != Some(&demand);
        if is_outdated {
            self.site = Site::new(&grid, view_distance, &demand.0, self.layout.capacity);
            self.plan = Plan::new(&self.site, &demand.0, self.layout.capacity, |node| self.resident.relief(node));
            self.demand = Some(demand);
        }
        if is_outdated || self.missing_tiles > 0 {
            let missing = self.resident.want(self.plan.tiles.iter().copied().chain(tree.tiles()));
            self.missing_tiles = missing.len();
            self.baker.request(&missing);
        }
        if let Some(field) = frame.ground.field().filter(|field| field.grid == grid) {
            self.baker.follow(frame.ground, field, &mut self.resident);
        }
        is_outdated.then_some(travel)
    }
}

impl Drawing {
    fn new(tiles: TileSet, image: Handle<Image>) -> Self {
        Self {
            tiles,
            image,
            tree: default(),
            has_been_complete: false,
            is_complete: false,
            anchor: IVec2::ZERO,
            leaves: Vec::new(),
            leaves_changed: true,
            has_given_news: false,
            header: None,
            roots: Vec::new(),
        }
    }

    /// Nothing if the terrain's transform is unusable.
    fn advance(&mut self, frame: &Frame) -> Option<()> {
        let placement = self.tiles.placement(frame)?;
        let travel = self.tiles.advance(frame, &self.tree);
        if travel.is_some() || !self.is_complete {
            let with_time = (frame.seconds / EASE_SECONDS).clamp(1e-3, 0.5);
            let pace = Pace { with_time, travel: travel.unwrap_or(0.0) };
            self.advance_tree(if self.has_been_complete { pace } else { Pace::AT_ONCE });
        }
        // A terrain under a camera that never rests must ease too.
        self.has_been_complete |= self.is_complete || self.tiles.seconds_old > PATIENCE_SECONDS;
        self.follow_with_anchor();

        let from_anchor = DAffine3::from_translation(lift(self.anchor.as_dvec2(), 0.0));
        let header = Header {
            grid: *self.grid(),
            anchor: self.anchor,
            water_level: self.demand()?.water_level,
            world_from_anchor: placement.world_from_sample * from_anchor,
        };
        if self.header.as_ref() != Some(&header) {
            self.tiles.resident.uploads.push(header.upload());
            self.header = Some(header);
        }
        Some(())
    }

    fn advance_tree(&mut self, pace: Pace) {
        let TileSet { site, plan, resident, layout, missing_tiles, .. } = &mut self.tiles;
        if self.tree.advance(site, plan, |node| resident.slot(node).is_some(), pace, layout.capacity.patches) {
            self.leaves = self.tree.leaves();
            self.leaves_changed = true;

            let mut roots: Vec<_> = self.tree.roots().collect();
            roots.sort_unstable();
            if roots != self.roots {
                let list = root_list(roots.iter().filter_map(|&root| Some((root, resident.slot(root)?))));
                resident.uploads.push(list);
                self.roots = roots;
            }
        }
        self.is_complete = *missing_tiles == 0 && self.tree.matches(site, plan);
    }

    /// Keeps the patches' origin near the first viewer, where f32 is precise.
    fn follow_with_anchor(&mut self) {
        let first = self.demand().and_then(|demand| demand.viewers().next());
        let eye = self.grid().clamp(first.map_or(DVec2::ZERO, |viewer| viewer.eye.xz()).as_ivec2());
        if (eye - self.anchor).abs().max_element() > 2 * ANCHOR_STEP {
            self.anchor = (eye + ANCHOR_STEP / 2) & !(ANCHOR_STEP - 1);
        }
    }

    pub fn take_news(&mut self) -> News {
        let Resident { uploads, reshaped, .. } = &mut self.tiles.resident;
        News {
            is_first: !std::mem::replace(&mut self.has_given_news, true),
            leaves_changed: std::mem::take(&mut self.leaves_changed) || !reshaped.is_empty(),
            uploads: std::mem::take(uploads),
            reshaped: std::mem::take(reshaped),
        }
    }

    /// The ground that is on show, which may be older than what queries see.
    pub fn field(&self) -> &Field {
        &self.tiles.baker.shown.field
    }

    /// The [`Ground::revision`] of that.
    pub fn revision(&self) -> u64 {
        self.tiles.baker.shown.revision
    }

    pub fn grid(&self) -> &Grid {
        &self.tiles.layout.grid
    }

    pub fn demand(&self) -> Option<&Demand> {
        self.tiles.demand.as_ref().map(|(demand, _)| demand)
    }

    pub fn bias(&self) -> Bias {
        self.tree.bias
    }

    pub fn image(&self) -> AssetId<Image> {
        self.image.id()
    }

    pub fn atlas_bytes(&self) -> u64 {
        self.tiles.layout.bytes()
    }

    pub fn max_patches(&self) -> usize {
        self.tiles.layout.capacity.patches
    }

    pub fn slot(&self, tile: Node) -> Option<Slot> {
        self.tiles.resident.slot(tile)
    }

    /// The lowest and highest of a patch's vertices.
    pub fn heights(&self, leaf: &Leaf) -> Option<Vec2> {
        let relief = self.tiles.resident.relief(leaf.vertex_tile)?;
        let block = if leaf.vertex_tile == leaf.node { relief.whole() } else { relief.quarter(leaf.node) };
        Some(block.flooded(self.demand()?.water_level).heights)
    }
}
