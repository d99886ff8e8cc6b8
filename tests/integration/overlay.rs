//! The overlay's widgets, and the showcase's scenes.

use bevy::{
    prelude::*,
    render::{
        mesh::allocator::MeshAllocator,
        render_asset::RenderAssets,
        settings::{WgpuFeatures, WgpuSettings},
        texture::GpuImage,
    },
    window::PrimaryWindow,
};
use bevy_egui::{EguiContext, EguiPlugin};
use bevy_relief::{
    overlay::{egui, overlay_ui},
    prelude::*,
};
use clap::Parser;
use egui::accesskit::Role;
use egui_kittest::{Harness, kittest::Queryable};

use crate::{
    rig::{self, Rig},
    showcase,
    terrain::hilly,
};

pub fn harness(rig: Rig) -> Harness<'static, Rig> {
    let frame = |ui: &mut egui::Ui, rig: &mut Rig| {
        rig.frames(1);
        overlay_ui(ui, rig.world());
    };
    Harness::builder().with_size([380.0, 1400.0]).build_ui_state(frame, rig)
}

fn click(ui: &mut Harness<Rig>, label: &str) {
    ui.get_by_label_contains(label).click();
    ui.run_steps(3);
}

/// Replaces the text of the nth field with this role.
pub fn type_into(ui: &mut Harness<Rig>, role: Role, nth: usize, text: &str) {
    ui.get_all_by_role(role).nth(nth).unwrap().focus();
    ui.run_steps(2);
    ui.key_press_modifiers(egui::Modifiers::COMMAND, egui::Key::A);
    ui.event(egui::Event::Text(text.into()));
    ui.run_steps(2);
    ui.key_press(egui::Key::Enter);
    ui.run_steps(2);
}

#[test]
fn an_entity_is_found_among_ten_thousand_and_edited() {
    let mut rig = Rig::new();
    rig.world().spawn_batch((0..10_000).map(|index| Name::new(format!("Pebble {index}"))));
    let parent = rig.spawn(Transform::default());
    let material = rig.add::<NormalMapped>(NormalMapped::default());
    let wanted = rig.spawn((
        Name::new("Lost Lantern"),
        MeshExplode::new(0.25),
        MeshMaterial3d(material.clone()),
        Transform::default(),
        ChildOf(parent),
    ));
    let mut ui = harness(rig);
    assert!((5..40).contains(&ui.query_all_by_label_contains("Pebble").count()));
    type_into(&mut ui, Role::TextInput, 0, "lantern");
    assert!(ui.query_by_label_contains("Pebble").is_none());
    click(&mut ui, "Lost Lantern");

    click(&mut ui, "MeshExplode");
    for (typed, expected) in [("1.5", 1.5), ("banana", 1.5), ("1e30", 100.0)] {
        type_into(&mut ui, Role::SpinButton, 0, typed);
        assert_eq!(ui.state().get::<MeshExplode>(wanted).distance, expected);
    }
    click(&mut ui, "MeshExplode");
    ui.get_by_label("Transform").click();
    ui.run_steps(3);
    for typed in ["3", "NaN", "inf"] {
        type_into(&mut ui, Role::SpinButton, 0, typed);
    }
    assert!(
        ui.state().get::<Transform>(wanted).translation.is_finite()
            && ui.state().get::<Transform>(wanted).translation.x >= 3.0
    );
    ui.get_by_label("Transform").click();
    ui.get_by_label("Material").click();
    ui.run_steps(3);
    ui.get_all_by_role(Role::CheckBox).last().unwrap().click();
    ui.run_steps(3);
    assert!(ui.state_mut().asset(&material).double_sided);

    ui.state_mut().world().despawn(wanted);
    ui.run_steps(2);
    ui.get_by_label_contains("Click an entity");
}

#[test]
fn the_engines_own_entities_are_left_out_until_asked_for() {
    let mut rig = Rig::new();
    rig.spawn(Name::new("Lantern"));
    let mut ui = harness(rig);
    assert!(ui.query_by_label_contains("Lantern").is_some());
    assert!(ui.query_by_label_contains("LineGizmoRenderer").is_none());
    click(&mut ui, "The engine's own");
    assert!(ui.query_by_label_contains("LineGizmoRenderer").is_some());
}

#[test]
fn only_added_plugins_are_listed_and_one_is_switched_off() {
    let mut ui = harness(Rig::with((OverlayPlugin::default(), LifePlugin::default())));
    click(&mut ui, "Plugins");
    assert_eq!(ui.get_all_by_label("Off").count(), 2);
    ui.get_all_by_label("Off").next().unwrap().click();
    ui.run_steps(3);
    assert_eq!(*ui.state_mut().world().resource::<State<LifeState>>().get(), LifeState::Off);
}

#[test]
fn a_bad_rule_shows_its_error_in_place_and_a_good_one_runs() {
    let mut rig = Rig::new();
    let board = rig.board(Life::new(64, 64));
    let mut ui = harness(rig);
    ui.get_by_label("Life").click();
    ui.run_steps(2);
    type_into(&mut ui, Role::TextInput, 0, "B3/S2x");
    ui.get_by_label_contains("`B3/S2x` cannot be run");
    assert_eq!(ui.state().get::<Life>(board).rule, "B3/S23");
    type_into(&mut ui, Role::TextInput, 0, "B36/S23");
    assert!(ui.query_by_label_contains("cannot be run").is_none() && ui.state().get::<Life>(board).rule == "B36/S23");

    ui.get_by_role(Role::ComboBox).click();
    ui.run_steps(3);
    click(&mut ui, "Glider");
    click(&mut ui, "Step");
    ui.state_mut().settle();
    ui.run_steps(1);
    ui.get_by_label("Generation 1, population 5");
}

#[test]
fn every_section_of_every_tab_opens() {
    let mut rig = Rig::new();
    let terrain = rig.spawn(Terrain::landscape(4).with_size(Vec2::splat(100.0)));
    let camera = rig.camera(UVec2::splat(16), Transform::from_xyz(0.0, 900.0, 0.0));
    rig.settle();
    let entities = [terrain, rig.patches(terrain)[0], camera, rig.board(Life::new(8, 8)), rig.spawn(hilly(8.0))];
    let mut ui = harness(rig);
    ui.set_size(egui::vec2(380.0, 30_000.0));
    ui.ctx.memory_mut(|memory| memory.set_everything_is_visible(true));
    for entity in entities {
        ui.state_mut().world().resource_mut::<Overlay>().selected = Some(entity);
        ui.run_steps(2);
        assert!(ui.query_all_by_role(Role::SpinButton).count() > 3);
    }
    for tab in ["Resources", "Materials", "Timings", "Terrain"] {
        ui.get_all_by_label(tab).next().unwrap().click();
        ui.run_steps(2);
    }
    ui.ctx.memory_mut(|memory| memory.set_everything_is_visible(false));
    ui.state_mut().world().resource_mut::<Overlay>().selected = Some(terrain);
    ui.run_steps(2);
    click(&mut ui, "New seed");
    assert_eq!(ui.state().get::<Terrain>(terrain).source, Terrain::landscape(5).source);
}

#[test]
fn a_games_component_can_be_edited_whatever_its_name() {
    #[derive(Component, Reflect, Default)]
    #[reflect(Component)]
    struct NetSync(f32);

    let mut rig = Rig::new();
    rig.app.register_type::<NetSync>();
    let entity = rig.spawn((NetSync(1.0), GlobalTransform::IDENTITY));
    rig.world().resource_mut::<Overlay>().selected = Some(entity);
    let mut ui = harness(rig);
    ui.run_steps(2);
    assert!(ui.query_by_label("NetSync").is_some() && ui.query_by_label("GlobalTransform").is_none());
}

#[test]
fn it_finds_a_camera_whoever_added_egui_and_does_nothing_while_hidden() {
    for order in 0..3 {
        let mut rig = match order {
            0 => Rig::new(),
            1 => Rig::with((EguiPlugin::default(), ReliefPlugins)),
            _ => Rig::with((ReliefPlugins, EguiPlugin::default())),
        };
        rig.spawn((Window { resolution: UVec2::splat(500).into(), ..default() }, PrimaryWindow));
        // With two cameras there before `PreStartup`, bevy_egui may give both a primary context, and panic.
        rig.frames(1);
        let cameras = [0, 1].map(|order| rig.spawn((Camera3d::default(), Camera { order, ..default() })));
        let panels = |rig: &mut Rig| {
            rig.frames(4);
            let shows_panel = |mut context: Mut<EguiContext>| {
                context
                    .get_mut()
                    .layer_id_at(egui::pos2(490.0, 250.0))
                    .is_some_and(|layer| layer.order == egui::Order::Middle)
            };
            rig.run(move |mut contexts: Query<&mut EguiContext>| {
                contexts.iter_mut().map(shows_panel).filter(|&shown| shown).count()
            })
        };
        assert_eq!(panels(&mut rig), 0);
        assert!(order > 0 || rig.run(|contexts: Query<&EguiContext>| contexts.is_empty()));
        rig.world().resource_mut::<Overlay>().visible = true;
        assert_eq!(panels(&mut rig), 1);
        cameras.into_iter().for_each(|camera| _ = rig.world().despawn(camera));
        assert_eq!(panels(&mut rig), 0);
        rig.spawn(Camera2d);
        assert_eq!(panels(&mut rig), 1);
        rig.set_state(OverlayState::Off);
        assert_eq!(panels(&mut rig), 0);
    }
}

#[test]
fn fifty_rounds_through_the_showcase_leave_nothing_behind() {
    let turn = rig::alone();
    // With arrays of textures, Bevy asks for the mip count of an environment map whose index is unset in
    // idle threads. SwiftShader reads it all the same, and crashes.
    let without_arrays = Some(WgpuFeatures::TEXTURE_BINDING_ARRAY);
    let mut rig = Rig::build(
        WgpuSettings { disabled_features: without_arrays, ..default() },
        (ReliefPlugins, |app: &mut App| showcase::install(app, showcase::Arguments::parse_from(["showcase"]))),
    )
    .holding(turn);
    let target = rig.add::<Image>(crate::common::headless::target(uvec2(32, 18)));
    rig.app.add_observer(move |added: On<Add, Camera3d>, mut commands: Commands| {
        commands
            .entity(added.entity)
            .insert((bevy::camera::RenderTarget::from(target.clone()), bevy::camera::ShadowLodOrigin));
    });
    let mut counts = Vec::new();
    for round in 0..50 {
        for stage in showcase::STAGES.into_iter().cycle().skip(1).take(5) {
            rig.set_state(stage);
            if round % 49 == 0 { rig.settle() } else { rig.frames(2) }
        }
        if round % 49 == 0 {
            rig.frames(10);
            counts.push(rig.holdings());
        }
    }
    println!("{counts:?}");
    assert_eq!(counts[0], counts[1]);
}

impl Rig {
    /// Entities in both worlds, assets, and what the GPU holds.
    pub fn holdings(&mut self) -> [usize; 10] {
        let (main, render) = (self.app.world(), self.app.sub_app(bevy::render::RenderApp).world());
        let live = render.resource::<bevy::render::renderer::RenderInstance>().generate_report().unwrap().hub;
        [
            main.entities().count_spawned() as usize,
            render.entities().count_spawned() as usize,
            main.resource::<Assets<Mesh>>().len(),
            main.resource::<Assets<Image>>().len(),
            main.resource::<Assets<StandardMaterial>>().len(),
            main.resource::<Assets<NormalMapped>>().len() + main.resource::<Assets<SphereMaterial>>().len(),
            render.resource::<RenderAssets<GpuImage>>().iter().count(),
            render.resource::<MeshAllocator>().index_allocation_count(),
            live.textures.num_kept_from_user,
            live.buffers.num_kept_from_user,
        ]
    }
}
