//! The compute node that runs boards.

mod cells;
mod kernels;
mod order;
mod painter;

pub(super) use order::{Canvas, Order, Reply};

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

use super::{Pattern, board::Request, pattern::Notes};
use crate::gpu::{
    compute::timed,
    mail::{Outbox, ReplyTo},
    recycler::Recycler,
};
use cells::Cells;
use kernels::Kernels;
use painter::Painter;

/// Up to this many generations in a frame are painted one by one, which keeps the trail exact.
const PAINTED_STEPS: u64 = 4;

/// Call from `Plugin::finish`, where compute shaders exist.
pub(super) fn install(app: &mut App) {
    load_shader_library!(app, "cells.wgsl");
    embedded_asset!(app, "step_bits.wgsl");
    embedded_asset!(app, "step_table.wgsl");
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

fn take_orders(mut main_world: ResMut<MainWorld>, mut boards: ResMut<GpuBoards>) {
    boards.0.retain(|board| !board.reply_to.is_gone());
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
    (cache, images): (Res<PipelineCache>, Res<RenderAssets<GpuImage>>),
    recycler: Res<Recycler>,
) {
    if boards.0.iter().all(|board| board.orders.is_empty()) || !kernels.prepare(&cache, &recycler) {
        return;
    }
    timed(&mut context, "life", |context| {
        for board in &mut boards.0 {
            while board.run_order(context, &mut kernels, &cache, &images).is_some() {}
        }
    });
}

impl GpuBoard {
    /// Nothing if there is no order, or if the next must wait for a pipeline or its image.
    fn run_order(
        &mut self,
        context: &mut RenderContext,
        kernels: &mut Kernels,
        cache: &PipelineCache,
        images: &RenderAssets<GpuImage>,
    ) -> Option<()> {
        let order = self.orders.front_mut()?;
        // The game may have dropped or resized the image since; a later order then paints it.
        self.painter.aim(order.canvas, images.get(order.canvas.image));
        while let Some(request) = order.requests.pop_front() {
            if let Request::Become(board) = request {
                self.cells = Some(Cells::new(context, kernels, board, self.cells.take()));
                self.painter.note_change(0);
                continue;
            }
            let Some(cells) = &mut self.cells else { continue };
            match request {
                Request::Step(generations) => {
                    let Some(steppers) = kernels.steppers(cache, &cells.board, generations) else {
                        order.requests.push_front(request);
                        return None;
                    };
                    let stride = if generations <= PAINTED_STEPS { 1 } else { generations };
                    for _ in 0..generations / stride {
                        self.painter.paint(context, kernels, cells);
                        cells.step(context, &steppers, stride);
                        self.painter.note_change(stride);
                    }
                    self.generation = self.generation.saturating_add(generations);
                }
                Request::Read { rect, save_to } => {
                    let position = rect.min.as_ivec2() - (cells.board.size / 2).as_ivec2();
                    let notes = Notes {
                        rule: Some(cells.board.rule_with_grid()),
                        rule_line: None,
                        position: Some(position),
                        generation: self.generation,
                    };
                    let (reply_to, packing) = (self.reply_to.clone(), cells.board.packing());
                    cells.read(context, kernels, rect, move |words| {
                        reply_to.send(Reply::Cells {
                            rect,
                            cells: Pattern::from_words(rect.size(), packing, words, notes),
                            save_to,
                        });
                    });
                }
                edit => {
                    if let Request::Restart(generation) = edit {
                        self.generation = generation;
                        self.painter.forget_trail();
                    }
                    cells.edit(context, kernels, edit);
                    self.painter.note_change(0);
                }
            }
        }
        self.orders.pop_front();
        let (reply_to, generation) = (self.reply_to.clone(), self.generation);
        let cells = self.cells.as_ref()?;
        self.painter.paint(context, kernels, cells);
        cells.count(context, kernels, move |population| reply_to.send(Reply::Done { generation, population }));
        Some(())
    }
}
