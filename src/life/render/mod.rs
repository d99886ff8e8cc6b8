//! The compute node that runs boards.

mod batches;
mod cells;
mod edit;
mod kernels;
mod order;
mod painter;
mod read;

pub(super) use order::{Order, Reply};

use std::collections::VecDeque;

use bevy::{
    asset::embedded_asset,
    core_pipeline::schedule::camera_driver,
    prelude::*,
    render::{
        MainWorld, RenderApp, RenderStartup,
        render_asset::RenderAssets,
        render_resource::PipelineCache,
        renderer::{RenderAdapterInfo, RenderContext, RenderGraph, RenderGraphSystems},
        texture::GpuImage,
    },
    shader::load_shader_library,
};

use super::{
    Pattern,
    cells::Answer,
    pace::PAINTED_STEPS,
    request::{Fill, Request},
};
use crate::gpu::{
    compute::timed,
    mail::{Outbox, ReplyTo},
    recycler::Recycler,
};
use cells::Cells;
use edit::Patches;
use kernels::Kernels;
use painter::Painter;

/// Call from `Plugin::finish`, where compute shaders exist.
pub(super) fn install(app: &mut App) {
    load_shader_library!(app, "cells.wgsl");
    load_shader_library!(app, "tiles.wgsl");
    load_shader_library!(app, "painting.wgsl");
    embedded_asset!(app, "plan.wgsl");
    embedded_asset!(app, "step_bits.wgsl");
    embedded_asset!(app, "step_bytes.wgsl");
    embedded_asset!(app, "plan_paint.wgsl");
    embedded_asset!(app, "edit.wgsl");
    embedded_asset!(app, "read.wgsl");
    embedded_asset!(app, "paint.wgsl");
    app.init_resource::<Outbox<Order>>()
        .sub_app_mut(RenderApp)
        .add_systems(RenderStartup, start)
        .add_systems(ExtractSchedule, take_orders)
        .add_systems(
            RenderGraph,
            run_orders.in_set(RenderGraphSystems::Render).before(camera_driver).after(crate::GpuVertexSystems),
        );
}

#[derive(Resource, Default)]
struct GpuBoards(Vec<GpuBoard>);

struct GpuBoard {
    reply_to: ReplyTo<Reply>,
    orders: VecDeque<Order>,
    cells: Option<Cells>,
    painter: Painter,
    generation: u64,
}

fn start(mut commands: Commands, assets: Res<AssetServer>, adapter: Res<RenderAdapterInfo>) {
    commands.insert_resource(Kernels::new(&assets, &adapter));
    commands.insert_resource(GpuBoards::default());
}

fn take_orders(mut main_world: ResMut<MainWorld>, mut boards: ResMut<GpuBoards>, mut kernels: ResMut<Kernels>) {
    boards.0.retain(|board| !board.reply_to.is_gone());
    if !boards.0.is_empty() {
        kernels.batches.follow_source(main_world.resource());
    }
    for order in main_world.resource_mut::<Outbox<Order>>().0.drain(..) {
        match boards.0.iter_mut().find(|board| board.reply_to == order.reply_to) {
            Some(board) => board.orders.push_back(order),
            None => boards.0.push(GpuBoard {
                reply_to: order.reply_to.clone(),
                orders: [order].into(),
                cells: None,
                painter: default(),
                generation: 0,
            }),
        }
    }
}

fn run_orders(
    mut context: RenderContext,
    mut boards: ResMut<GpuBoards>,
    mut kernels: ResMut<Kernels>,
    (mut cache, images): (ResMut<PipelineCache>, Res<RenderAssets<GpuImage>>),
    recycler: Res<Recycler>,
) {
    if kernels.batches.has_spares() {
        let cells = boards.0.iter().filter_map(|board| board.cells.as_ref());
        let in_use: Vec<_> = cells.map(|cells| kernels.batch_defines(&cells.board)).collect();
        kernels.batches.drop_unused(&mut cache, &in_use);
    }
    if boards.0.iter().all(|board| board.orders.is_empty()) || !kernels.prepare(&cache, &recycler) {
        return;
    }
    timed(&mut context, "life", |context| {
        for board in &mut boards.0 {
            while board.run_order(context, &mut kernels, &mut cache, &images).is_some() {}
        }
    });
}

impl GpuBoard {
    /// Nothing if there is no order, or if the next must wait for a pipeline or its image.
    fn run_order(
        &mut self,
        context: &mut RenderContext,
        kernels: &mut Kernels,
        cache: &mut PipelineCache,
        images: &RenderAssets<GpuImage>,
    ) -> Option<()> {
        let order = self.orders.front_mut()?;
        // The game may have dropped or resized the image since; a later order then paints it.
        self.painter.aim(order.canvas, images.get(order.canvas.image));
        let mut requests = std::mem::take(&mut order.requests);
        let mut patches = Patches::default();
        while let Some(request) = requests.pop_front() {
            match (request, &mut self.cells) {
                (edit @ (Request::Set(_) | Request::Stamp { .. }), Some(cells)) => {
                    edit.for_each_word(&cells.board, |word| patches.add(word));
                    if !matches!(requests.front(), Some(Request::Set(_) | Request::Stamp { .. })) {
                        cells.patch(context, kernels, &mut patches);
                        self.painter.note_change(0);
                    }
                }
                (Request::Step(generations), Some(_)) => {
                    if self.step(context, kernels, cache, generations).is_none() {
                        requests.push_front(Request::Step(generations));
                        self.orders.front_mut()?.requests = requests;
                        return None;
                    }
                }
                (request, _) => self.run_request(context, kernels, request),
            }
        }

        self.orders.pop_front();
        let cells = self.cells.as_mut()?;
        cells.wake_edited(context, kernels);
        self.painter.paint(context, kernels, cells);
        let (reply_to, generation) = (self.reply_to.clone(), self.generation);
        cells.count(context, kernels, move |population, awake_tiles| {
            reply_to.send(Reply::Done { generation, population, awake_tiles });
        });
        Some(())
    }

    /// Nothing while the rule's kernels compile.
    fn step(
        &mut self,
        context: &mut RenderContext,
        kernels: &mut Kernels,
        cache: &mut PipelineCache,
        generations: u64,
    ) -> Option<()> {
        let cells = self.cells.as_mut()?;
        let steppers = kernels.steppers(cache, &cells.board, generations)?;
        cells.wake_edited(context, kernels);
        let stride = if generations <= PAINTED_STEPS { 1 } else { generations };
        for _ in 0..generations / stride {
            self.painter.paint(context, kernels, cells);
            cells.step(context, kernels, &steppers, stride);
            self.painter.note_change(stride);
        }
        self.generation = self.generation.saturating_add(generations);
        Some(())
    }

    fn run_request(&mut self, context: &mut RenderContext, kernels: &Kernels, request: Request) {
        match (request, &mut self.cells) {
            (Request::Become { board, keeps_cells }, cells) => {
                *cells = Some(Cells::new(context, kernels, board, cells.take().filter(|_| keeps_cells)));
                self.painter.repaint_all();
            }
            (Request::Restart { generation, rows }, Some(cells)) => {
                self.generation = generation;
                cells.fill(context, kernels, Fill::clearing(&cells.board, rows));
                self.painter.forget_trail();
                self.painter.note_change(0);
            }
            (Request::Fill(fill), Some(cells)) => {
                cells.fill(context, kernels, fill);
                self.painter.note_change(0);
            }
            (Request::Read { rect, save_to }, Some(cells)) => {
                let notes = cells.board.notes(rect.min, self.generation);
                let (reply_to, packing) = (self.reply_to.clone(), cells.board.packing());
                cells.read(context, kernels, rect, move |words| {
                    let cells = Pattern::from_words(rect.size(), packing, words, notes);
                    reply_to.send(Reply::Cells(Answer { rect, cells, save_to }));
                });
            }
            (Request::Copy(copy), Some(cells)) => {
                let notes = cells.board.notes(UVec2::ZERO, self.generation);
                let (size, packing) = (cells.board.size, cells.board.packing());
                cells.copy(context, move |words| _ = copy.set(Pattern::from_words(size, packing, words, notes)));
            }
            _ => {}
        }
    }
}
