//! Life. Our times are those of whole frames, with the painting and counting in them.

use std::process::Command;

use bevy::{
    prelude::*,
    render::{
        render_resource::{binding_types::*, *},
        renderer::{RenderDevice, RenderQueue},
    },
};
use bevy_relief::{
    life::{LifeCells, LifeView, Pattern},
    prelude::*,
};

use crate::{
    Row,
    common::classic,
    median,
    rig::{Rig, pixels},
    seconds, seconds_and_mebibytes, tenfold,
};

const SIZE: UVec2 = UVec2::splat(4096);
const CELLS: f64 = 4096.0 * 4096.0;

struct Board(Rig, Entity);

impl Board {
    fn new(life: Life) -> Self {
        let mut rig = Rig::with(LifePlugin::default());
        // The baselines paint nothing.
        let board = rig.spawn((life.with_paused(true), LifeView::default().with_resolution(UVec2::ONE).with_zoom(1e5)));
        Self(rig, board)
    }

    fn soup(rule: &str) -> Self {
        let mut life = Life::empty(SIZE.x, SIZE.y).with_rule(rule);
        life.load(&soup()).unwrap();
        Self::new(life)
    }

    fn run(&mut self, generations: u64) -> f64 {
        self.0.until(Rig::is_settled);
        let goal = self.0.get::<LifeStatus>(self.1).generation + generations;
        self.0.edit::<Life>(self.1).step(generations);
        seconds(|| self.0.until(|rig| rig.get::<LifeStatus>(self.1).generation == goal))
    }

    /// In 10⁹ cell updates a second. Each run starts from a new soup and is short, since settled cells would sleep.
    fn speed(&mut self) -> f64 {
        const GENERATIONS: u64 = 400;
        self.run(GENERATIONS);
        let cells = self.0.get::<Life>(self.1).size.as_dvec2().element_product();
        median((0..5).map(|seed| {
            self.0.edit::<Life>(self.1).randomize(0.5, seed);
            cells * GENERATIONS as f64 / self.run(GENERATIONS) / 1e9
        }))
    }

    fn cells(&mut self) -> Pattern {
        self.0.edit::<Life>(self.1).read(URect::from_corners(UVec2::ZERO, SIZE));
        let mut answer = None;
        self.0.until(|rig| {
            answer = rig.messages::<LifeCells>().pop();
            answer.is_some()
        });
        answer.unwrap().cells
    }
}

fn soup() -> Pattern {
    classic::soup(SIZE, 76).unwrap()
}

pub fn against_naive() -> Row {
    let (mut ours, start) = (Board::soup("B3/S23"), soup());
    let rig = &mut ours.0;
    let bytes: Vec<_> = pixels(SIZE).flat_map(|cell| u32::from(start.state(cell)).to_le_bytes()).collect();
    let mut image = Image::new(
        Extent3d { width: SIZE.x, height: SIZE.y, ..default() },
        TextureDimension::D2,
        bytes,
        TextureFormat::R32Uint,
        default(),
    );
    image.texture_descriptor.usage |= TextureUsages::STORAGE_BINDING;
    let images = [image.clone(), image].map(|image| rig.add::<Image>(image));
    let bindings = (
        texture_2d(TextureSampleType::Uint),
        texture_storage_2d(TextureFormat::R32Uint, StorageTextureAccess::WriteOnly),
    );
    let layout =
        BindGroupLayoutDescriptor::new("naive", &BindGroupLayoutEntries::sequential(ShaderStages::COMPUTE, bindings));
    let shader = rig.add(Shader::from_wgsl(include_str!("naive_life.wgsl"), "naive_life.wgsl"));
    let id = rig.render_world().resource::<PipelineCache>().queue_compute_pipeline(ComputePipelineDescriptor {
        layout: vec![layout.clone()],
        shader,
        ..default()
    });
    rig.settle();

    let views = images.each_ref().map(|image| rig.gpu_image(image).texture_view);
    let (device, queue) =
        (rig.world().resource::<RenderDevice>().clone(), rig.world().resource::<RenderQueue>().clone());
    let cache = rig.render_world().resource::<PipelineCache>();
    let turns = [0, 1].map(|from| {
        device.create_bind_group(
            None,
            &cache.get_bind_group_layout(&layout),
            &BindGroupEntries::sequential((&views[from], &views[1 - from])),
        )
    });
    let four_generations = || {
        let mut encoder = device.create_command_encoder(&default());
        let mut pass = encoder.begin_compute_pass(&default());
        pass.set_pipeline(cache.get_compute_pipeline(id).unwrap());
        for bind_group in turns.iter().chain(&turns) {
            pass.set_bind_group(0, bind_group, &[]);
            pass.dispatch_workgroups(SIZE.x / 8, SIZE.y / 8, 1);
        }
        drop(pass);
        queue.submit([encoder.finish()]);
        device.poll(PollType::wait_indefinitely()).unwrap();
    };
    four_generations();
    let naive = median((0..5).map(|_| 4.0 * CELLS / seconds(four_generations) / 1e9));

    let bytes = rig.read_image(&images[0]).1;
    ours.run(24);
    assert!(Some(ours.cells()) == Pattern::from_fn(SIZE, |cell| bytes[4 * (cell.y * SIZE.x + cell.x) as usize]));
    let speed = ours.speed();
    (speed / naive, format!("{speed:.2} against {naive:.4} x 10⁹ cell updates a second"))
}

pub fn against_golly() -> Row {
    let folder = tempfile::tempdir().unwrap();
    let [start, end] = ["start.rle", "end.rle"].map(|name| folder.path().join(name));
    std::fs::write(&start, soup().with_rule(Some("B3/S23:T4096,4096")).to_rle()).unwrap();
    let bgolly = |arguments: &[&str]| Command::new("bgolly").args(["-q", "-q"]).args(arguments).arg(&start).output();
    if let Err(error) = bgolly(&["-m", "200", "-o", end.to_str().unwrap()]) {
        return (f64::NAN, format!("not measured: bgolly, from the golly package, did not start: {error}"));
    }
    let golly =
        median((0..3).map(|_| seconds(|| drop(bgolly(&["-m", "200"]))) - seconds(|| drop(bgolly(&["-m", "0"])))));

    let mut board = Board::soup("B3/S23");
    board.run(200);
    assert!(board.cells() == Pattern::from_bytes(&std::fs::read(end).unwrap()).unwrap());
    let ours = median((0..5).map(|_| {
        board.0.edit::<Life>(board.1).load(&soup()).unwrap();
        board.run(200)
    }));
    (golly / ours, format!("200 generations take {ours:.3} s against {golly:.3} s"))
}

pub fn any_rule() -> Row {
    let [life, high_life, day_and_night] = ["B3/S23", "B36/S23", "B3678/S34678"].map(|rule| Board::soup(rule).speed());
    (
        high_life.min(day_and_night) / life,
        format!(
            "B3/S23 {life:.2}, B36/S23 {high_life:.2}, B3678/S34678 {day_and_night:.2} x 10⁹ cell updates a second"
        ),
    )
}

pub fn largest_board() -> Row {
    (Board::new(Life::new(16_384, 16_384)).speed(), "x 10⁹ cell updates a second, on a soup of 16384²".into())
}

pub fn tenfold_board() -> Row {
    let mut board = Board::new(Life::new(1000, 1000));
    board.run(9);
    tenfold(4000, |side| {
        board.0.insert(board.1, Life::new(side, side).with_paused(true));
        let mut time = 0.0;
        let (_, memory) = seconds_and_mebibytes(|| time = board.run(400));
        (time, memory)
    })
}

pub fn tenfold_pattern() -> Row {
    tenfold(2048, |side| {
        // The soup stays alive, or reading would reuse its memory unseen.
        let soup = classic::soup(UVec2::splat(side), 76).unwrap();
        let text = soup.to_rle();
        seconds_and_mebibytes(|| assert_eq!(text.parse::<Pattern>().unwrap().size(), UVec2::splat(side)))
    })
}
