//! One terrain's frame: plan the tree, bake its tiles, show its patches, order the cut.

use std::sync::Arc;

use bevy::{
    camera::primitives::Aabb,
    math::{DAffine3, DVec2},
    prelude::*,
};

use super::{
    atlas::{Header, Layout, root_list},
    patches::{Appearance, Pool},
    tiles::Tiles,
};
use crate::{
    gpu::losses::DeviceLosses,
    terrain::{
        Terrain, TerrainDetail, TerrainExtent, TerrainSpacing, TerrainStatus,
        field::Field,
        grid::{Placement, lift},
        ground::Ground,
        lod::{Demand, Leaf, Node, Plan, Site, Tree},
        render::{Cut, Progress, Work},
    },
};

/// An edit that touches more texels than this would stall the frame, so it bakes afresh instead.
const MAX_TEXELS_IN_FRAME: usize = 400_000;
/// In cells: the anchor lies on multiples of this, and jumps when a viewer is twice as far.
const ANCHOR_STEP: i32 = 256;

#[derive(Component)]
pub(in crate::terrain) struct Streamer {
    layout: Layout,
    device_losses: u32,
    atlas: Handle<Image>,
    pool: Pool,
    tiles: Tiles,
    tree: Tree,
    /// The [`Ground::revision`] that the tiles were baked from.
    revision: Option<u32>,
    /// What the present cut was made from.
    inputs: Option<Inputs>,
    demand: Demand,
    anchor: IVec2,
    header: Option<Header>,
    /// Whether the tree is as planned, with no tile missing.
    complete: bool,
    /// Whether the patches were cut from the tiles that are now in the atlas.
    patches_current: bool,
    orders: u64,
    first_complete_order: Option<u64>,
    progress: Arc<Progress>,
}

pub(super) struct Frame<'a> {
    pub entity: Entity,
    pub terrain: &'a Terrain,
    pub detail: &'a TerrainDetail,
    pub transform: &'a GlobalTransform,
    pub ground: &'a Ground,
    pub field: &'a Field,
    pub placement: Placement,
    /// Nothing while detail is frozen.
    pub demand: Option<Demand>,
    pub ease: f32,
}

#[derive(PartialEq)]
struct Inputs {
    demand: Demand,
    water_level: Option<f32>,
    spacing: TerrainSpacing,
    extent: TerrainExtent,
}

impl Streamer {
    pub(super) fn new(layout: Layout, device: &DeviceLosses, atlas: Handle<Image>) -> Self {
        Self {
            layout,
            device_losses: device.count(),
            atlas,
            pool: default(),
            tiles: Tiles::new(Vec::new()),
            tree: default(),
            revision: None,
            inputs: None,
            demand: default(),
            anchor: IVec2::ZERO,
            header: None,
            complete: false,
            patches_current: false,
            orders: 0,
            first_complete_order: None,
            progress: default(),
        }
    }

    /// Whether the atlas and the patches still exist, and suit `layout`.
    pub(super) fn serves(&self, layout: Layout, device: &DeviceLosses, exists: impl Fn(Entity) -> bool) -> bool {
        self.layout == layout && self.device_losses == device.count() && self.pool.entities().all(exists)
    }

    pub(super) fn has_viewers(&self) -> bool {
        !self.demand.viewers.is_empty()
    }

    pub(super) fn despawn_patches(&self, commands: &mut Commands) {
        self.pool.despawn(commands);
    }

    pub(super) fn hide(&mut self, commands: &mut Commands, meshes: &mut Assets<Mesh>, entity: Entity, ground: &Ground) {
        self.pool.show(commands, meshes, entity, &[]);
        self.inputs = None;
        if !ground.edited.is_empty() {
            self.revision = None;
        }
    }

    /// Returns what the GPU must do, if anything.
    pub(super) fn advance(
        &mut self,
        commands: &mut Commands,
        meshes: &mut Assets<Mesh>,
        mut frame: Frame,
        status: &mut TerrainStatus,
    ) -> Option<Work> {
        if let Some(demand) = frame.demand.take() {
            self.demand = demand;
        }
        let inputs = Some(Inputs {
            demand: self.demand.clone(),
            water_level: frame.terrain.water_level,
            spacing: frame.detail.spacing,
            extent: frame.terrain.extent,
        });
        let tiles_changed = self.refresh_tiles(&frame, status);
        let mut cut = None;
        if tiles_changed || !self.complete || self.inputs != inputs {
            self.inputs = inputs;
            cut = self.recut(commands, meshes, &frame, status);
        }
        // After a reset, the old patches stay on screen until there are tiles for new ones.
        let work = self.patches_current.then(|| self.order(commands, &frame, cut)).flatten();

        let uploads = work.iter().flat_map(|work| &work.uploads);
        status.uploaded_bytes += uploads.map(|upload| size_of_val(&upload.texels[..]) as u64).sum::<u64>();
        status.memory_bytes = self.layout.bytes() + self.pool.bytes();
        (status.cuts, status.triangles) = (self.progress.cuts(), self.progress.triangles());
        let complete = self.complete && !frame.ground.textures_pending;
        status.settled = complete && self.progress.orders_done() == self.orders;
        if complete {
            // A moving camera orders a cut in every frame, so wait only for the first complete one.
            status.loaded |= self.progress.orders_done() >= *self.first_complete_order.get_or_insert(self.orders);
        }
        work
    }

    /// Returns whether any tile changed.
    fn refresh_tiles(&mut self, frame: &Frame, status: &mut TerrainStatus) -> bool {
        let edited = &frame.ground.edited;
        let edited_texels: usize = edited.iter().map(|&samples| self.tiles.texels_touched(samples)).sum();
        if self.revision != Some(frame.ground.revision) || edited_texels > MAX_TEXELS_IN_FRAME {
            self.revision = Some(frame.ground.revision);
            self.tiles = Tiles::new(self.layout.tile_slots());
            (self.tree, self.first_complete_order) = default();
            (self.patches_current, status.loaded) = (false, false);
            return true;
        }
        edited.iter().for_each(|&samples| self.tiles.rebake(frame.field, samples));
        self.tiles.collect(frame.field) || edited_texels > 0
    }

    fn recut(
        &mut self,
        commands: &mut Commands,
        meshes: &mut Assets<Mesh>,
        frame: &Frame,
        status: &mut TerrainStatus,
    ) -> Option<(Site, Cut)> {
        let Frame { field, terrain, .. } = frame;
        let view_distance = match terrain.extent {
            TerrainExtent::Endless { view_distance } => view_distance,
            _ => 0.0,
        };
        let water = terrain.water_level.unwrap_or(f32::MIN);
        let drawn_heights = |tiles: &Tiles, node: Node| Some(tiles.heights(node.tile())?.max(Vec2::splat(water)));

        let site = Site::new(&field.grid, view_distance, &self.demand, self.layout.capacity);
        let plan = Plan::new(&site, &self.demand, self.layout.capacity, |node| drawn_heights(&self.tiles, node));
        status.tiles_baking = self.tiles.request(field, &plan.tiles) as u32;
        status.coarsening = plan.bias.exp2();
        let is_baked = |node| self.tiles.slot(node).is_some();
        self.tree.advance(&site, &plan, is_baked, frame.ease);
        self.complete = status.tiles_baking == 0 && self.tree.matches(&plan);
        self.patches_current |= site.roots.iter().all(|&root| is_baked(root));
        if !self.patches_current {
            return None;
        }

        let leaves = self.tree.leaves(&site, is_baked);
        self.follow_with_anchor(field);
        let appearance = |leaf: &Leaf| {
            let (samples, heights) = (leaf.node.samples(), drawn_heights(&self.tiles, leaf.node)?);
            let corner = |sample: IVec2, height: f32| {
                lift((field.grid.clamp(sample) - self.anchor).as_dvec2() * field.grid.cell_size, height.into())
                    .as_vec3()
            };
            let bounds = Aabb::from_min_max(corner(samples.min, heights.x), corner(samples.max, heights.y));
            Some((leaf.node, Appearance { slot: self.tiles.slot(leaf.node.tile())?, bounds }))
        };
        let appearances: Vec<_> = leaves.iter().filter_map(appearance).collect();
        self.pool.show(commands, meshes, frame.entity, &appearances);
        status.patches = leaves.len() as u32;

        let mut cut = Cut::new(&self.demand, self.anchor, plan.bias, frame.detail.spacing);
        for (leaf, (node, appearance)) in leaves.iter().zip(appearances) {
            // A level 0 patch is one quarter of its parent's tile.
            let quarter = (node.samples().min - node.tile().samples().min).as_uvec2();
            cut.add_patch(self.pool.mesh(node)?, leaf, appearance.slot.corner() + quarter);
        }
        Some((site, cut))
    }

    /// Keeps the patches' origin near the first viewer, where f32 is precise.
    fn follow_with_anchor(&mut self, field: &Field) {
        let eye = self.demand.viewers.first().map_or(DVec2::ZERO, |viewer| viewer.eye.xz());
        let eye = field.grid.clamp(eye.as_ivec2());
        if (eye - self.anchor).abs().max_element() > 2 * ANCHOR_STEP {
            self.anchor = (eye + ANCHOR_STEP / 2) & !(ANCHOR_STEP - 1);
        }
    }

    fn order(&mut self, commands: &mut Commands, frame: &Frame, cut: Option<(Site, Cut)>) -> Option<Work> {
        let (grid, anchor) = (frame.field.grid, self.anchor.as_dvec2());
        let translation = lift(grid.map_from_sample(anchor) - frame.terrain.origin, 0.0);
        self.pool.place(commands, frame.transform, translation.as_vec3());

        let header = Header {
            grid,
            anchor: self.anchor,
            water_level: frame.terrain.water_level,
            world_from_anchor: frame.placement.world_from_sample * DAffine3::from_translation(lift(anchor, 0.0)),
        };
        if cut.is_none() && self.header.as_ref() == Some(&header) {
            return None;
        }
        let mut uploads = std::mem::take(&mut self.tiles.uploads);
        uploads.push(header.upload());
        self.header = Some(header);
        let cut = cut.map(|(site, cut)| {
            let roots = site.roots.iter().filter_map(|&root| Some((root, self.tiles.slot(root)?)));
            uploads.push(root_list(roots));
            cut
        });
        self.orders += 1;
        Some(Work {
            atlas: self.atlas.id(),
            uploads,
            cut,
            order: self.orders,
            progress: Arc::downgrade(&self.progress),
        })
    }
}
