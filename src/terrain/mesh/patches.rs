//! One terrain's patches: shows those of the tree, orders what must be cut, and follows the GPU's progress.

use bevy::{camera::primitives::Aabb, math::DVec2, prelude::*};

use super::{
    cut::{Cut, GpuPatch, GpuSettings, GpuViewer, Order, Reply, ShownPatches},
    motion::Jump,
    pool::{Appearance, Pool},
    views::{changed_views, viewer_table, views_of},
};
use crate::{
    gpu::mail::Inbox,
    terrain::{
        atlas::{Drawing, News, Streamer},
        components::{TerrainSpacing, TerrainStatus},
        field::Ground,
        lod::{Demand, Leaf},
        space::{Grid, lift},
    },
};

#[derive(Component, Default)]
pub(super) struct Patches {
    pool: Pool,
    /// The terrain's origin and transform then.
    last_frame: Option<(DVec2, GlobalTransform)>,
    device_losses: u32,
    /// What the patches were last cut with. Nothing while they are hidden.
    cut_with: Option<(Shared, Vec<GpuViewer>)>,
    inbox: Inbox<Reply>,
    orders: u64,
    orders_done: u64,
    cuts: u64,
    /// Not yet added to the status.
    uploaded_bytes: u64,
    loading: Loading,
}

pub(super) struct Frame<'a> {
    pub entity: Entity,
    pub origin: DVec2,
    pub spacing: TerrainSpacing,
    pub transform: &'a GlobalTransform,
    pub drawing: &'a Drawing,
    pub is_traced: bool,
}

impl Frame<'_> {
    /// Bevy culls the front faces of a mirrored mesh. So a mirrored terrain's patches are mirrored back,
    /// and their vertices are mirrored instead.
    fn x_sign(&self) -> f32 {
        self.transform.affine().matrix3.determinant().signum()
    }
}

/// What every patch's cut depends on.
#[derive(PartialEq)]
struct Shared {
    settings: GpuSettings,
    atlas: AssetId<Image>,
    grid: Grid,
    anchor: IVec2,
    water_level: f32,
    is_traced: bool,
}

/// The way to being loaded. Each step waits for how things stood when it began, so that a moving
/// camera or a steady brush cannot put the end off for ever.
#[derive(Default)]
struct Loading {
    /// The [`Ground::replaced_at`] that this is about.
    source: u64,
    revision: Option<u64>,
    order: Option<u64>,
}

impl Patches {
    pub fn despawn(&self, commands: &mut Commands) {
        self.pool.despawn(commands);
    }

    /// Starts afresh if the device is lost, or the game has despawned a patch.
    pub fn replace_if_lost(&mut self, commands: &mut Commands, device_losses: u32, exists: impl Fn(Entity) -> bool) {
        if self.device_losses != device_losses {
            // The render world has lost its orders too.
            (self.inbox, self.orders_done, self.loading) = (default(), self.orders, default());
        } else if self.pool.entities().all(exists) {
            return;
        }
        std::mem::take(&mut self.pool).despawn(commands);
        self.device_losses = device_losses;
        self.cut_with = None;
    }

    pub fn hide(&mut self, commands: &mut Commands) {
        self.pool.hide(commands);
        self.cut_with = None;
    }

    /// Puts the patches' origin at the anchor.
    pub fn place(&mut self, commands: &mut Commands, frame: &Frame) -> Option<Jump> {
        let anchor = frame.drawing.grid().map_from_sample(frame.drawing.anchor.as_dvec2());
        let under = |origin: DVec2| {
            Transform::from_translation(lift(anchor - origin, 0.0).as_vec3()).with_scale(vec3(frame.x_sign(), 1.0, 1.0))
        };
        // A frame ago, this anchor would have been where that frame's origin and transform put it.
        let (old_origin, old_transform) =
            self.last_frame.replace((frame.origin, *frame.transform)).unwrap_or((frame.origin, *frame.transform));
        self.pool.place(commands, frame.transform, under(frame.origin), old_transform.mul_transform(under(old_origin)))
    }

    /// Returns what the GPU must do, if anything.
    pub fn advance(
        &mut self,
        commands: &mut Commands,
        meshes: &mut Assets<Mesh>,
        frame: &Frame,
        news: News,
    ) -> Option<Order> {
        let drawing = frame.drawing;
        let cut = self.cut(commands, meshes, frame, &news);
        if cut.is_none() && news.uploads.is_empty() {
            return None;
        }
        self.orders += 1;
        self.uploaded_bytes += news.uploads.iter().map(|upload| upload.bytes()).sum::<u64>();
        Some(Order {
            reply_to: self.inbox.address(),
            number: self.orders,
            atlas: drawing.image(),
            uploads: news.uploads,
            cut,
        })
    }

    /// Shows the tree's patches, and gathers those whose triangles would now come out differently.
    fn cut(&mut self, commands: &mut Commands, meshes: &mut Assets<Mesh>, frame: &Frame, news: &News) -> Option<Cut> {
        let drawing = frame.drawing;
        let demand = drawing.demand()?;
        let settings = gpu_settings(demand, frame);
        let shared = Shared {
            settings,
            atlas: drawing.image(),
            grid: *drawing.grid(),
            anchor: drawing.anchor,
            water_level: demand.water_level,
            is_traced: frame.is_traced,
        };
        let viewers = viewer_table(demand, drawing.bias(), drawing.anchor);
        let before = self.cut_with.take().filter(|(before, _)| *before == shared && !news.is_first);
        let changed_views = before.as_ref().map_or(u64::MAX, |(_, old)| changed_views(old, &viewers));
        self.cut_with = Some((shared, viewers.clone()));

        if news.leaves_changed || before.is_none() {
            let appearances = drawing.leaves.iter().filter_map(|leaf| Some((leaf.node, appearance(frame, leaf)?)));
            self.pool.show(commands, meshes, frame.entity, &appearances.collect(), drawing.max_patches());
        } else if changed_views == 0 {
            return None;
        }

        let mut cut = Cut { settings, viewers, patches: default(), shown: None };
        for leaf in &drawing.leaves {
            let (Some(job), Some(patch)) = (job(drawing, demand, leaf), self.pool.get_mut(leaf.node)) else { continue };
            let views =
                job.side_views.to_array().into_iter().fold(1_u64 << job.inner_view, |views, view| views | 1 << view);
            let is_reshaped = news.reshaped.contains(&leaf.vertex_tile) || news.reshaped.contains(&leaf.shading_tile);
            if patch.last_job.replace(job) != Some(job) || views & changed_views != 0 || is_reshaped {
                cut.patches.insert(patch.mesh.id(), job);
            }
        }
        let shown = || ShownPatches { meshes: self.pool.shown_meshes(), capacity: drawing.max_patches() };
        (!cut.patches.is_empty()).then(|| Cut { shown: frame.is_traced.then(shown), ..cut })
    }

    pub fn report(&mut self, ground: &Ground, streamer: &Streamer, status: &mut TerrainStatus) {
        for reply in self.inbox.take() {
            match reply {
                Reply::Done { number, did_cut } => {
                    self.orders_done = number;
                    self.cuts += u64::from(did_cut);
                }
                Reply::Triangles(counts) => self.pool.note_triangles(counts),
            }
        }
        status.uploaded_bytes += std::mem::take(&mut self.uploaded_bytes);
        status.cuts = self.cuts;
        status.tiles_baking = streamer.tiles_baking() as u32;
        (status.patches, status.triangles) = self.pool.shown_counts();

        let drawing = streamer.drawing();
        if let Some((drawing, demand)) = drawing.zip(drawing.and_then(Drawing::demand)) {
            status.memory_bytes = drawing.atlas_bytes() + self.pool.bytes();
            status.coarsening =
                if demand.cameras.is_empty() { drawing.bias().foci } else { drawing.bias().cameras }.exp2();
        }
        if self.loading.source != ground.replaced_at() || drawing.is_none() {
            self.loading = Loading { source: ground.replaced_at(), ..default() };
        }
        let is_complete = streamer.is_complete() && ground.field().is_some() && !ground.awaits_splat_maps();
        let shows = |revision: u64| is_complete && drawing.is_some_and(|drawing| drawing.revision() >= revision);
        if is_complete && shows(*self.loading.revision.get_or_insert(ground.revision())) {
            self.loading.order.get_or_insert(self.orders);
        }
        status.loaded = ground.field().is_some() && self.loading.order.is_some_and(|order| self.orders_done >= order);
        status.settled = shows(ground.revision()) && self.orders_done == self.orders;
    }
}

fn gpu_settings(demand: &Demand, frame: &Frame) -> GpuSettings {
    GpuSettings {
        scale: demand.scale.as_vec3(),
        camera_count: demand.cameras.len() as u32,
        viewer_count: demand.viewers().count() as u32,
        roughness_scale: demand.rule.roughness_scale,
        tolerance: demand.rule.tolerance,
        shading: demand.rule.shading,
        integer_spacing: (frame.spacing == TerrainSpacing::Integer).into(),
        x_sign: frame.x_sign(),
    }
}

fn appearance(frame: &Frame, leaf: &Leaf) -> Option<Appearance> {
    let drawing = frame.drawing;
    let grid = drawing.grid();
    let corner = |sample: IVec2, height: f32| {
        lift((grid.clamp(sample) - drawing.anchor).as_dvec2() * grid.cell_size, height.into()).as_vec3()
    };
    let (samples, heights) = (leaf.node.samples(), drawing.heights(leaf)?);
    let mut bounds = Aabb::from_min_max(corner(samples.min, heights.x), corner(samples.max, heights.y));
    bounds.center.x *= frame.x_sign();
    Some(Appearance { slot: drawing.slot(leaf.shading_tile)?, bounds })
}

/// The render world adds where the mesh lies.
fn job(drawing: &Drawing, demand: &Demand, leaf: &Leaf) -> Option<GpuPatch> {
    let first_sample = leaf.node.samples().min;
    let texel_level = leaf.vertex_tile.level - 1;
    let in_tile = (first_sample - leaf.vertex_tile.samples().min) >> texel_level;
    let (inner_view, side_views) = views_of(leaf, demand);
    Some(GpuPatch {
        side_floors: leaf.side_floors.into(),
        side_views,
        first_sample,
        first_texel: drawing.slot(leaf.vertex_tile)?.corner() + in_tile.as_uvec2(),
        level: leaf.node.level,
        texel_shift: leaf.node.level - texel_level,
        inner_floor: leaf.floor,
        inner_view,
        shading_slot: drawing.slot(leaf.shading_tile)?.0,
        softness: leaf.softness,
        vertex_offset: 0,
        index_offset: 0,
    })
}
