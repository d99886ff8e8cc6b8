//! The overlay's editor. `scripts/check-editor` drives it in a real window.

use std::{fs, path::Path};

use bevy::{
    input::{ButtonState, mouse::MouseButtonInput},
    prelude::*,
    window::{PrimaryWindow, WindowEvent, WindowResolution},
};
use bevy_relief::{
    overlay::{TerrainTools, egui},
    prelude::*,
    scatter::Scatter,
    terrain::{Band, BrushEffect, HeightSource, Pad, Road, TerrainSnapshot},
    water::{LakeStatus, River},
};
use egui::accesskit::Role;
use egui_kittest::{Harness, kittest::Queryable};

use crate::{
    common::headless,
    overlay::{harness, type_into},
    rig::{self, Rig, looking},
    terrain::{hills, hilly, history::bits, levels::ground},
};

/// The tab, and a window in which a pixel is a unit of ground seen from above.
struct Editor {
    ui: Harness<'static, Rig>,
    terrain: Entity,
    window: Entity,
}

impl Editor {
    fn new(terrain: Terrain, assets: &Path) -> Self {
        let turn = rig::with_others();
        let mut app = App::new();
        let assets = AssetPlugin { file_path: assets.to_str().unwrap().into(), ..headless::assets() };
        app.add_plugins((Rig::bevy(default()).set(assets), ReliefPlugins));
        let mut rig = Rig::start(app).holding(turn);
        let window = rig.spawn((Window { resolution: WindowResolution::new(200, 200), ..default() }, PrimaryWindow));
        rig.spawn((
            Camera3d::default(),
            Projection::from(OrthographicProjection::default_3d()),
            looking(Vec3::Y * 900.0, Vec3::ZERO),
        ));
        let layers = TerrainLayers::new(
            ["Mud", "Moss", "Ash"].map(|name| TerrainLayer::default().with_name(name).with_heights(Band::NONE)),
        );
        let terrain = rig.spawn((terrain, layers));
        rig.world().resource_mut::<TerrainTools>().radius = 10.0;
        let mut editor = Self { ui: harness(rig), terrain, window };
        editor.click("Terrain");
        editor
    }

    fn rig(&mut self) -> &mut Rig {
        self.ui.state_mut()
    }

    fn click(&mut self, label: &str) {
        self.ui.get_all_by_label(label).last().unwrap().click_accesskit();
        self.ui.run_steps(3);
    }

    fn shows(&self, words: &str) -> bool {
        self.ui.query_all_by_label_contains(words).next().is_some()
    }

    fn wait_for(&mut self, words: &str) {
        let start = std::time::Instant::now();
        while !self.shows(words) {
            assert!(start.elapsed().as_secs() < 60, "{}", self.rig().world().resource::<TerrainTools>().message);
            self.ui.step();
        }
    }

    /// Names a file in the dialog that is open, which must be in its folder.
    fn choose(&mut self, name: &str) {
        let last = self.ui.get_all_by_role(Role::TextInput).count() - 1;
        type_into(&mut self.ui, Role::TextInput, last, name);
        self.ui.run_steps(2);
    }

    fn move_to(&mut self, point: Vec2) {
        let moved = CursorMoved { window: self.window, position: point + 100.0, delta: None };
        self.rig().world().write_message(WindowEvent::CursorMoved(moved));
    }

    fn button(&mut self, state: ButtonState) {
        let input = MouseButtonInput { button: MouseButton::Left, state, window: self.window };
        self.rig().world().write_message(WindowEvent::MouseButtonInput(input));
        self.rig().world().write_message(input);
    }

    /// Holds the button at a world x and z, for frames of 1/64 s. Returns whether the game saw it.
    fn hold(&mut self, point: Vec2, frames: u32) -> bool {
        self.move_to(point);
        self.button(ButtonState::Pressed);
        let mut seen = false;
        for frame in 0..=frames {
            if frame == frames {
                self.button(ButtonState::Released);
            }
            self.ui.step();
            let buttons = self.rig().world().resource::<ButtonInput<MouseButton>>();
            seen |= buttons.get_pressed().chain(buttons.get_just_released()).count() > 0;
        }
        seen
    }

    fn use_tool(&mut self, tool: &str, point: Vec2, frames: u32) -> TerrainSnapshot {
        self.click(tool);
        assert!(!self.hold(point, frames), "the game saw {tool}");
        let terrain = self.terrain;
        self.rig().query(|query| query.snapshot(terrain)).unwrap()
    }
}

#[test]
fn each_tool_does_its_job_unseen_by_the_game_and_is_undone_by_the_stroke() {
    let folder = tempfile::tempdir().unwrap();
    let mut editor = Editor::new(hilly(192.0), folder.path());
    let terrain = editor.terrain;
    let untouched = bits(editor.rig(), terrain);
    assert!(editor.hold(Vec2::ZERO, 2) && !editor.shows("unsaved"), "with no tool, clicks are the game's");
    let source = |point: Vec2| hills(point.x.into(), point.y.into()) as f32;
    let rise = |ground: &TerrainSnapshot, point: Vec2| ground.height(point).unwrap() - source(point);
    let spot = |index: u32| vec2((index % 5) as f32, (index / 5) as f32) * 32.0 - 64.0;

    // Sixteen frames are a quarter of a second: one and a quarter dabs, each a fifth of the radius high.
    assert!((rise(&editor.use_tool("Raise", spot(0), 16), spot(0)) - 2.5).abs() < 0.01);
    assert!((rise(&editor.use_tool("Lower", spot(1), 16), spot(1)) + 2.5).abs() < 0.01);
    assert!(editor.shows("unsaved"));

    // Each of 15 ticks takes a twelfth of what is left.
    let left = (11.0_f32 / 12.0).powi(15);
    editor.click("Flatten");
    editor.use_tool("Pick height", spot(24), 1);
    editor.hold(spot(2), 16);
    let flattened = editor.rig().query(|query| query.height(spot(2))).unwrap();
    assert!((flattened - source(spot(24)).lerp(source(spot(2)), left)).abs() < 0.01);

    let bend = |ground: &TerrainSnapshot| {
        [-1.0, 1.0].map(|z| ground.height(spot(3) + vec2(1.0, z)).unwrap()).iter().sum::<f32>()
            - 2.0 * ground.height(spot(3) + Vec2::X).unwrap()
    };
    let rough = bend(&editor.rig().query(|query| query.snapshot(terrain)).unwrap());
    assert!(bend(&editor.use_tool("Smooth", spot(3), 32)).abs() < 0.7 * rough.abs());

    editor.use_tool("Ramp", spot(5), 1);
    editor.hold(spot(7), 1);
    let on_ramp = editor.rig().query(|query| query.height(spot(6))).unwrap();
    assert!((on_ramp - source(spot(5)).midpoint(source(spot(7)))).abs() < 0.01);

    let roughened = editor.use_tool("Roughen", spot(8), 16);
    let bumps: Vec<_> = (-4..5).map(|x| rise(&roughened, spot(8) + Vec2::X * x as f32)).collect();
    assert!(bumps.iter().any(|&bump| bump > 0.02) && bumps.iter().any(|&bump| bump < -0.02), "{bumps:?}");

    let painted = editor.use_tool("Layer 2 Ash", spot(10), 16);
    assert!((painted.layer_weights(spot(10)).unwrap()[2] - (1.0 - left)).abs() < 1e-3);
    let before_tint = bits(editor.rig(), terrain);
    editor.use_tool("Tint", spot(11), 4);
    assert!(bits(editor.rig(), terrain) != before_tint);

    assert_eq!(editor.use_tool("Cut hole", spot(12), 0).height(spot(12)), None);
    assert_eq!(editor.use_tool("Fill hole", spot(12), 4).height(spot(12)), Some(source(spot(12))));
    assert!((rise(&editor.use_tool("Erase", spot(0), 16), spot(0)) - 2.5 * left).abs() < 0.01);

    // Black to white from west to east, so its middle is half of half the radius high.
    let stamp = folder.path().join("slope.png");
    image::ImageBuffer::from_fn(9, 9, |x, _| image::Luma([x as u16 * 8000])).save(&stamp).unwrap();
    editor.click("Stamp");
    editor.click("Choose an image…");
    type_into(&mut editor.ui, Role::TextInput, 0, folder.path().to_str().unwrap());
    editor.choose("slope.png");
    editor.hold(spot(13), 3);
    let stamped = editor.rig().query(|query| query.snapshot(terrain)).unwrap();
    assert!(
        Vec3::from([0.0, 2.0, 10.0].map(|x| rise(&stamped, spot(13) + Vec2::X * x)))
            .abs_diff_eq(vec3(2.5, 3.0, 0.0), 0.02)
    );

    let all = bits(editor.rig(), terrain);
    (0..11).for_each(|_| editor.click("Undo"));
    assert!(bits(editor.rig(), terrain) != untouched);
    editor.click("Undo");
    assert!(bits(editor.rig(), terrain) == untouched);
    (0..12).for_each(|_| editor.click("Redo"));
    assert!(bits(editor.rig(), terrain) == all);

    editor.click("Timings");
    assert!(editor.hold(spot(20), 2) && bits(editor.rig(), terrain) == all, "another tab gives the mouse back");
}

#[test]
fn layers_are_arranged_and_no_file_or_unsaved_work_is_lost_unasked() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name);
    let mut editor = Editor::new(Terrain::landscape(2).with_size(Vec2::splat(192.0)), folder.path());
    let terrain = editor.terrain;
    editor.click("Add");
    editor.rig().editor(|editor| editor.apply(terrain, &Brush::new(BrushEffect::Paint(3), Vec3::ZERO, 9.0))).unwrap();
    editor.click("Move earlier");
    editor.click("Layer 1 Moss");
    editor.click("Remove");
    assert_eq!(editor.rig().query(|query| query.all_layer_weights(Vec2::ZERO)), Some(vec![0.0, 1.0, 0.0]));
    assert!(editor.shows("Layer 2 Ash") && editor.shows("unsaved"));

    fs::write(file("terrain.level"), "someone else's").unwrap();
    editor.click("Save");
    editor.click("Cancel");
    assert_eq!(fs::read(file("terrain.level")).unwrap(), b"someone else's");
    editor.click("Save");
    editor.click("Replace");
    editor.wait_for("Saved");
    assert!(!editor.shows("unsaved"));
    let saved = ground(editor.rig(), terrain);

    editor.use_tool("Raise", Vec2::ZERO, 4);
    let unsaved = ground(editor.rig(), terrain);
    for (answer, expected) in [("Cancel", &unsaved), ("Lose them", &saved)] {
        editor.click("Open…");
        editor.choose("terrain.level");
        editor.click(answer);
        assert!(ground(editor.rig(), terrain) == *expected && editor.shows("unsaved") == (answer == "Cancel"));
    }
    fs::write(file("broken.level"), "PK").unwrap();
    editor.click("Open…");
    editor.choose("broken.level");
    assert!(editor.shows("damaged") && ground(editor.rig(), terrain) == saved);

    for (task, name) in
        [("Export heights…", "heights.png"), ("Export splat maps…", "splat_0.png"), ("Export a mesh…", "terrain.glb")]
    {
        editor.click("More");
        editor.click(task);
        editor.click("Save");
        editor.wait_for(&format!("Exported {name}"));
    }
    editor.click("More");
    editor.click("Import a heightmap…");
    editor.choose("heights.png");
    let imported = ground(editor.rig(), terrain);
    assert!(imported.0.heights.iter().zip(&saved.0.heights).all(|(new, old)| (new - old).abs() < 0.01));
    assert!(imported.1 != saved.1 && editor.shows("unsaved"));
}

#[test]
fn shapes_are_placed_dragged_and_deleted_and_the_ground_eroded_with_undo() {
    let folder = tempfile::tempdir().unwrap();
    let mut editor = Editor::new(hilly(192.0), folder.path());
    let terrain = editor.terrain;
    let untouched = ground(editor.rig(), terrain);
    let road = |editor: &mut Editor| {
        editor.rig().run(|roads: Query<&Road>| {
            roads.iter().flat_map(|road| &road.points).map(|point| point.xz().round()).collect::<Vec<_>>()
        })
    };

    editor.use_tool("Road", vec2(-70.0, -70.0), 1);
    assert_eq!(road(&mut editor), []);
    editor.hold(vec2(0.0, -60.0), 1);
    editor.hold(vec2(70.0, -70.0), 1);
    editor.move_to(vec2(2.0, -60.0));
    editor.button(ButtonState::Pressed);
    editor.ui.step();
    editor.move_to(vec2(12.0, -30.0));
    editor.button(ButtonState::Released);
    editor.ui.run_steps(2);
    assert_eq!(road(&mut editor), [vec2(-70.0, -70.0), vec2(10.0, -30.0), vec2(70.0, -70.0)]);
    editor.click("Delete the point");
    assert_eq!(road(&mut editor).len(), 2);
    editor.click("Undo");
    editor.click("Undo");
    assert_eq!(road(&mut editor)[1], vec2(0.0, -60.0));

    let level = editor.use_tool("Pad", vec2(60.0, 0.0), 2);
    assert!(
        level.height(vec2(56.0, 4.0)) == level.height(vec2(64.0, -4.0)) && editor.rig().run(any_with_component::<Pad>)
    );
    editor.use_tool("River", vec2(60.0, 70.0), 1);
    editor.hold(vec2(20.0, 80.0), 1);
    assert!(editor.rig().run(any_with_component::<River>));
    // The hills have a hollow here.
    editor.use_tool("Lake", vec2(-33.0, 0.0), 1);
    editor.rig().until(|rig| rig.run(|lake: Single<&LakeStatus>| lake.level.is_some()));

    editor.click("Erosion");
    editor.click("Erode");
    editor.rig().until(|rig| matches!(rig.get::<Terrain>(terrain).source, HeightSource::Heightmap(_)));
    (0..6).for_each(|_| editor.click("Undo"));
    assert!(ground(editor.rig(), terrain) == untouched);
    editor.click("Redo");
    assert_eq!(road(&mut editor).len(), 2);
}

#[test]
fn scatter_is_added_painted_planted_and_felled_and_each_is_undone() {
    let folder = tempfile::tempdir().unwrap();
    let mut editor = Editor::new(hilly(192.0), folder.path());
    let terrain = editor.terrain;
    editor.use_tool("Grow", Vec2::ZERO, 2);
    assert!(editor.shows("Nothing grows"));
    editor.click("Add a kind");
    editor.click("Rock");
    editor.wait_for("Rock (3");
    assert!(editor.shows("instances in") && editor.shows("unsaved"));

    let near = |editor: &mut Editor| editor.rig().instances(Rect::new(-20.0, -20.0, 20.0, 20.0));
    let mut steps = vec![near(&mut editor)];
    editor.rig().world().resource_mut::<TerrainTools>().radius = 60.0;
    editor.rig().world().resource_mut::<TerrainTools>().falloff = 0.2;
    for (tool, point) in
        [("Clear", Vec2::ZERO), ("Plant", vec2(5.0, 7.0)), ("Fell", vec2(5.0, 7.0)), ("Grow", Vec2::ZERO)]
    {
        editor.use_tool(tool, point, 2);
        steps.push(near(&mut editor));
    }
    assert_eq!(steps.iter().map(Vec::len).collect::<Vec<_>>(), [steps[0].len(), 0, 1, 0, steps[0].len()]);
    assert!(steps[0].len() > 5 && steps[2][0].transform.translation.xz().distance(vec2(5.0, 7.0)) < 0.1);

    editor.click("Rules of Rock");
    editor.click("None");
    assert_eq!(editor.rig().get::<Scatter>(terrain).kinds[0].collider, None);
    for expected in steps.iter().rev() {
        editor.click("Undo");
        assert!(near(&mut editor) == *expected && editor.rig().get::<Scatter>(terrain).kinds[0].collider.is_some());
    }
    editor.click("Undo");
    assert!(editor.rig().world().get::<Scatter>(terrain).is_none());
}
