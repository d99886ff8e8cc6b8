//! The conditions of other people's games.

use bevy::{
    camera::RenderTarget,
    core_pipeline::prepass::{DeferredPrepass, DepthPrepass, MotionVectorPrepass, NormalPrepass},
    ecs::schedule::ScheduleLabel,
    prelude::*,
    render::{
        error_handler::{RenderErrorHandler, RenderErrorPolicy},
        mesh::allocator::MeshAllocatorSettings,
        pipelined_rendering::PipelinedRenderingPlugin,
        render_resource::AsBindGroup,
        renderer::RenderDevice,
        settings::{WgpuLimits, WgpuSettings, WgpuSettingsPriority},
    },
    world_serialization::serde::WorldDeserializer,
};
use bevy_relief::{
    life::{LifeLost, LifePalette},
    normal_mapped::Parallax,
    prelude::*,
    tangent::Bricks,
    terrain::TerrainLayer,
};
use serde::de::DeserializeSeed;

use crate::{
    common::{
        classic, headless,
        outdoors::{Outdoors, Quality},
    },
    life::PROCESSORS,
    materials::solid,
    rig::{self, Picture, Rig, log, looking},
    terrain::{hills, hilly},
};

const SIZE: UVec2 = uvec2(160, 96);

/// Something of every plugin, in view of one camera.
pub struct Scene {
    pub camera: Entity,
    pub terrain: Entity,
    pub cube: Entity,
    pub sphere: Entity,
    pub board: Entity,
    pub sun: Entity,
}

impl Scene {
    pub fn new(rig: &mut Rig, size: UVec2) -> Self {
        let bricks = Bricks::default();
        let [color, normals, heights, data, glow, detail] = [
            bricks.color_map(),
            bricks.normal_map(),
            bricks.height_map(),
            solid([255; 3]),
            solid([9; 3]),
            bricks.normal_map(),
        ]
        .map(|map| rig.add(map));
        let layers =
            TerrainLayers::new([TerrainLayer::new(Color::srgb(0.2, 0.8, 0.2)).with_normal_map(normals.clone())]);
        let six_maps = NormalMapped::from_normal_map(normals.clone())
            .with_color_map(color.clone())
            .with_height_map(heights)
            .with_parallax(Parallax::Occlusion);
        let six_maps = six_maps
            .with_detail_map(detail)
            .with_emissive_map(glow)
            .with_metallic_roughness_map(data.clone())
            .with_occlusion_map(data);
        let base = StandardMaterial { base_color_texture: Some(color), normal_map_texture: Some(normals), ..default() };
        let image = rig.world().resource::<Assets<Image>>().reserve_handle();
        let screen = StandardMaterial { base_color_texture: Some(image.clone()), unlit: true, ..default() };
        let scene = Self {
            camera: rig.camera(size, looking(vec3(0.0, 14.0, 6.0), vec3(0.0, 12.0, 0.0))),
            terrain: rig.spawn((hilly(256.0), layers, TerrainDetail::default().with_budget_mib(8))),
            cube: rig.mesh(Cuboid::from_length(1.5), six_maps, Transform::from_xyz(-2.5, 12.0, 0.0)),
            sphere: rig.mesh(
                Sphere::new(1.0),
                SphereMaterial { base, extension: default() },
                Transform::from_xyz(0.0, 12.0, 0.0),
            ),
            board: rig.mesh(Rectangle::from_length(1.5), screen, Transform::from_xyz(2.5, 12.0, 0.0)),
            sun: rig.spawn(classic::sun(vec3(0.3, 1.0, 0.8))),
        };
        let mut life = Life::empty(16, 16).with_paused(true);
        life.fill(URect::new(0, 0, 16, 16), 1);
        rig.insert(scene.board, (life, LifeImage::new(image)));
        rig.insert(scene.cube, (MeshExplode::new(0.02), MeshWireframe::default(), MeshNormals::default()));
        scene
    }

    /// Whether the terrain, the cube, the sphere and the board each show their colour.
    fn shown(&self, rig: &Rig, picture: &Picture) -> [bool; 4] {
        let around = |point: Vec3| {
            rig::pixels(uvec2(7, 7))
                .map(|step| picture.color(rig.pixel_of(self.camera, point) + step - 3))
                .sum::<Vec3>()
                / 49.0
        };
        let [ground, cube, sphere, board] =
            [vec3(0.0, 9.8, 0.0), vec3(-2.2, 12.2, 0.75), vec3(0.0, 12.0, 1.0), vec3(2.5, 12.0, 0.0)].map(around);
        let is_brick = |color: Vec3| color.x > color.y + 15.0 && color.y > color.z;
        [ground.y > ground.x + 30.0, is_brick(cube), is_brick(sphere), board.x > 180.0 && board.z < board.x - 40.0]
    }

    fn check(&self, rig: &mut Rig) -> [bool; 4] {
        let picture = rig.picture(self.camera);
        self.shown(rig, &picture)
    }
}

#[test]
fn a_server_answers_queries_and_ignores_the_rest() {
    for with_assets in [false, true] {
        let mut rig =
            if with_assets { Rig::server((AssetPlugin::default(), ReliefPlugins)) } else { Rig::server(ReliefPlugins) };
        let terrain = rig.spawn((hilly(64.0), MeshWireframe::default(), MeshExplode::default()));
        rig.spawn(Life::default());
        rig.frames(3);
        assert!(rig.status(terrain).is_loaded());
        assert_eq!(rig.query(|terrain| terrain.height(vec2(3.0, -5.0))), Some(hills(3.0, -5.0) as f32));
    }
}

#[test]
fn default_webgpu_limits_suffice_under_a_fully_equipped_camera() {
    let turn = rig::with_others();
    let settings =
        WgpuSettings { priority: WgpuSettingsPriority::WebGPU, limits: default(), features: default(), ..default() };
    let mut rig = Rig::build(settings, ReliefPlugins).holding(turn);
    let device = rig.world().resource::<RenderDevice>();
    assert!(device.features().is_empty() && device.limits() == WgpuLimits::default());
    let scene = Scene::new(&mut rig, SIZE);
    rig.edit::<DirectionalLight>(scene.sun).shadow_maps_enabled = true;
    rig.spawn((
        PointLight { shadow_maps_enabled: true, intensity: 100.0, ..default() },
        Transform::from_xyz(0.0, 16.0, 3.0),
    ));
    let air = rig.run(|mut outdoors: Outdoors| outdoors.air(Quality::Low, 1000.0));
    rig.insert(scene.camera, (air, DepthPrepass, NormalPrepass, MotionVectorPrepass, DeferredPrepass));
    rig.spawn(Life::new(16384, 16384).with_paused(true));
    assert_eq!(scene.check(&mut rig), [true; 4]);

    // With every texture that the terrain's material can have, and water.
    let plain = rig.picture(scene.camera);
    rig.insert(scene.terrain, (TerrainLayers::natural(), bevy_relief::terrain::TerrainShadows::default()));
    let textured = rig.picture(scene.camera);
    rig.spawn(bevy_relief::water::Sea::default());
    assert!(textured != plain && rig.picture(scene.camera) != textured);
}

#[cfg(unix)]
#[test]
fn under_webgl2_limits_the_materials_and_life_work_and_the_rest_say_why_not() {
    // Bevy remembers some of a device's limits for the whole process.
    if !rig::in_own_process("true") {
        return;
    }
    let turn = rig::alone();
    let limits = WgpuLimits::downlevel_webgl2_defaults();
    let mut rig = Rig::build(
        WgpuSettings { priority: WgpuSettingsPriority::WebGL2, limits, features: default(), ..default() },
        ReliefPlugins,
    )
    .holding(turn);
    let scene = Scene::new(&mut rig, SIZE);
    assert_eq!(scene.check(&mut rig), [false, true, true, true]);
    let lines = log::take();
    assert_eq!(lines.iter().filter(|line| line.contains("terrain needs compute shaders")).count(), 1, "{lines:?}");
}

#[test]
fn with_a_buffer_for_each_mesh_the_terrain_is_the_same_and_wires_say_why_they_are_missing() {
    let _turn = rig::alone();
    let pictures = [false, true].map(|is_separate| {
        let mut rig = Rig::build(default(), ReliefPlugins);
        if is_separate {
            rig.render_world().resource_mut::<MeshAllocatorSettings>().large_threshold = 1;
        }
        let terrain = rig.spawn(hilly(900.0));
        let camera = rig.camera(SIZE, looking(vec3(0.0, 30.0, 60.0), Vec3::ZERO));
        let picture = rig.picture(camera);
        rig.insert(terrain, MeshWireframe::default());
        assert_eq!(rig.picture(camera) == picture, is_separate);
        picture
    });
    assert!(pictures[0] == pictures[1] && pictures[0].coverage() > 0.5);
    log::expect_one(&["large_threshold"]);
}

/// WebGL2 refuses any other, and no limit that a test can lower shows that.
#[test]
fn the_spheres_uniform_is_a_multiple_of_sixteen_bytes() {
    let mut rig = Rig::new();
    let entries = SphereMapping::bind_group_layout_entries(rig.world().resource::<RenderDevice>(), true);
    assert!(
        matches!(entries[0].ty, wgpu::BindingType::Buffer { min_binding_size: Some(size), .. } if size.get() % 16 == 0)
    );
}

#[test]
fn every_effect_works_in_an_orthographic_view_under_a_turned_and_unevenly_scaled_parent() {
    let mut rig = Rig::new();
    let scene = Scene::new(&mut rig, SIZE);
    let turned =
        Transform::from_xyz(3.0, -2.0, 1.0).with_rotation(Quat::from_rotation_y(0.25)).with_scale(vec3(1.3, 0.8, 1.1));
    let parent = rig.spawn((turned, Visibility::default()));
    let shown = [scene.cube, scene.sphere, scene.board];
    for entity in shown.into_iter().chain([scene.terrain]) {
        // Each stays where it was, but turned and stretched.
        let place = rig.get::<Transform>(entity).translation;
        rig.insert(
            entity,
            (ChildOf(parent), Transform::from_translation(turned.compute_affine().inverse().transform_point3(place))),
        );
    }
    let scaling_mode = bevy::camera::ScalingMode::FixedVertical { viewport_height: 6.0 };
    rig.insert(
        scene.camera,
        Projection::from(OrthographicProjection { scaling_mode, ..OrthographicProjection::default_3d() }),
    );
    assert_eq!(scene.check(&mut rig), [true; 4]);
}

#[test]
fn cameras_targets_entities_and_assets_may_come_and_go() {
    let mut rig = Rig::new();
    let scene = Scene::new(&mut rig, SIZE);
    rig.edit::<Camera>(scene.camera).is_active = false;
    rig.settle();
    rig.edit::<Camera>(scene.camera).is_active = true;
    let before = rig.picture(scene.camera);

    let target = rig.get::<RenderTarget>(scene.camera).as_image().unwrap().clone();
    for size in [uvec2(1, 1), uvec2(300, 7), SIZE] {
        *rig.asset(&target) = headless::target(size);
        let passing = rig.camera(size, Transform::from_xyz(90.0, 9.0, 0.0));
        rig.frames(2);
        rig.insert(passing, RenderTarget::None { size: UVec2::ZERO });
        rig.frames(2);
        let brief = Scene::new(&mut rig, SIZE);
        rig.frames(size.x % 3);
        for entity in [passing, brief.camera, brief.terrain, brief.cube, brief.sphere, brief.board, brief.sun] {
            rig.world().despawn(entity);
        }
        rig.frames(1);
    }
    assert_eq!(rig.picture(scene.camera), before);

    let map = rig.add::<Heightmap>(Heightmap::new(uvec2(2, 2), vec![0.0; 4]).unwrap());
    let from_file = rig.spawn(Terrain::from_heightmap(map.clone()));
    rig.settle();
    rig.world().resource_mut::<Assets<Heightmap>>().remove(&map);
    let material = rig.get::<MeshMaterial3d<NormalMapped>>(scene.cube).0.clone();
    let material = rig.asset(&material).clone();
    for image in [material.normal_map, material.color_map, rig.get::<LifeImage>(scene.board).image().cloned()] {
        rig.world().resource_mut::<Assets<Image>>().remove(&image.unwrap());
    }
    rig.frames(10);
    assert!(rig.patches(from_file).is_empty());
    rig.world().despawn(from_file);
    assert!(scene.check(&mut rig)[0]);
}

#[test]
fn pipelined_rendering_gives_the_same_scene() {
    let turn = rig::with_others();
    let mut app = App::new();
    app.add_plugins((Rig::bevy(default()).enable::<PipelinedRenderingPlugin>(), ReliefPlugins));
    let mut rig = Rig::start(app).holding(turn);
    let scene = Scene::new(&mut rig, SIZE);
    let target = rig.get::<RenderTarget>(scene.camera).as_image().unwrap().clone();
    let (send, pictures) = std::sync::mpsc::channel();
    rig.world().spawn(bevy::render::gpu_readback::Readback::texture(target)).observe(
        move |read: On<bevy::render::gpu_readback::ReadbackComplete>| {
            let rows = read.data.chunks(768).flat_map(|row| row[..640].chunks(4));
            send.send(Picture { size: SIZE, pixels: rows.map(|rgba| [rgba[0], rgba[1], rgba[2]]).collect() }).ok();
        },
    );
    rig.until(|rig| {
        rig.is_settled() && pictures.try_iter().last().is_some_and(|picture| scene.shown(rig, &picture) == [true; 4])
    });
    rig.life(scene.board).step(1);
    assert_eq!(rig.cells(scene.board).cells().count(), 0);
}

#[test]
fn a_lost_device_brings_terrain_materials_and_cells_back() {
    let mut rig = Rig::alone();
    rig.world().insert_resource(RenderErrorHandler(|error, _, _| {
        assert!(format!("{error:?}").contains("DeviceLost"), "{error:?}");
        RenderErrorPolicy::Recover(WgpuSettings::default().into())
    }));
    let scene = Scene::new(&mut rig, SIZE);
    rig.frames(1);
    rig.editor(|editor| editor.apply(scene.terrain, &Brush::raise(vec3(0.0, 0.0, -12.0), 9.0, 6.0))).unwrap();
    // One board is copied on the way, and goes on while the copy is fetched. Its twin is out of harm's way.
    let boards = PROCESSORS.map(|processor| rig.board(Life::new(300, 200).with_processor(processor)));
    for frame in 0..80 {
        for board in boards {
            rig.life(board).step(1);
            rig.life(board).fill(URect::new(5, frame, 40, frame + 1), 1);
        }
        rig.frames(1);
    }
    let before = rig.picture(scene.camera);

    rig.world().resource::<RenderDevice>().wgpu_device().destroy();
    rig.world().resource::<RenderDevice>().poll(wgpu::PollType::wait_indefinitely()).ok();
    rig.until(|rig| rig.messages::<LifeLost>().iter().any(|lost| lost.board == scene.board));
    rig.life(boards[0]).cancel_steps();
    let [recovered, twin] = boards.map(|board| rig.cells(board));
    assert!(recovered == twin && recovered.generation() == 80);
    assert_eq!(rig.picture(scene.camera), before);
}

#[test]
fn each_plugin_works_alone_and_in_reverse_order() {
    let plugins: [fn(&mut App); 6] = [
        |app| _ = app.add_plugins(OverlayPlugin::default()),
        |app| _ = app.add_plugins(MeshDebugPlugin::default()),
        |app| _ = app.add_plugins(LifePlugin::default()),
        |app| _ = app.add_plugins(SpherePlugin::default()),
        |app| _ = app.add_plugins(NormalMappedPlugin::default()),
        |app| _ = app.add_plugins(TerrainPlugin::default()),
    ];
    let mut rig = Rig::with(move |app: &mut App| plugins.iter().for_each(|add| add(app)));
    let scene = Scene::new(&mut rig, SIZE);
    assert_eq!(scene.check(&mut rig), [true; 4]);
    drop(rig);

    for (index, plugin) in plugins.into_iter().enumerate() {
        let mut rig = Rig::with(plugin);
        let camera = rig.camera(uvec2(32, 32), looking(vec3(0.0, 9.0, 3.0), Vec3::ZERO));
        let entity = rig.spawn(());
        match index {
            0 | 1 => {
                let mesh = Mesh3d(rig.add(Sphere::new(2.0)));
                rig.insert(entity, (mesh, MeshNormals::default()));
            }
            2 => {
                rig.insert(entity, Life::new(9, 9).with_paused(true));
                assert!(rig.cells(entity).cells().count() > 0);
                continue;
            }
            3 => _ = rig.mesh(Sphere::new(2.0), SphereMaterial::default(), default()),
            4 => _ = rig.mesh(Sphere::new(2.0), NormalMapped::default(), default()),
            _ => rig.insert(entity, hilly(16.0)),
        }
        assert!(rig.picture(camera).coverage() > 0.1, "plugin {index}");
    }
}

#[test]
fn our_systems_have_no_ambiguous_order_among_themselves() {
    let mut rig = Rig::with((ReliefPlugins, avian3d::PhysicsPlugins::default()));
    let mut ambiguous = Vec::new();
    for in_render_world in [false, true] {
        let world = if in_render_world { rig.render_world() } else { rig.world() };
        let labels: Vec<_> = world.resource::<Schedules>().iter().map(|(_, schedule)| schedule.label()).collect();
        // Extraction cannot be looked at between frames, and its systems share nothing.
        for label in labels.into_iter().filter(|label| *label != ExtractSchedule.intern()) {
            world.schedule_scope(label, |world, schedule| {
                schedule.initialize(world).unwrap();
                let names: bevy::platform::collections::HashMap<_, _> =
                    schedule.systems().unwrap().map(|(key, system)| (key, system.name().to_string())).collect();
                let pairs = schedule
                    .graph()
                    .conflicting_systems()
                    .0
                    .iter()
                    .map(|(a, b, _)| [names[a].clone(), names[b].clone()]);
                ambiguous.extend(pairs.filter(|pair| pair.iter().all(|name| name.starts_with("bevy_relief"))));
            });
        }
    }
    assert!(ambiguous.is_empty(), "{ambiguous:#?}");
}

/// Saved scenes hold these names.
#[test]
fn components_keep_their_type_paths() {
    let mut rig = Rig::server(TerrainPlugin::default());
    let registry = rig.world().resource::<AppTypeRegistry>().read();
    for name in [
        "component::Terrain",
        "detail::TerrainDetail",
        "detail::TerrainFocus",
        "detail::TerrainViewer",
        "layers::TerrainLayers",
        "material::default::TerrainDebugView",
        "physics::TerrainColliderFocus",
        "regions::TerrainRegions",
    ] {
        assert!(registry.get_with_type_path(&format!("bevy_relief::terrain::{name}")).is_some(), "{name}");
    }
}

#[test]
fn components_survive_a_scene() {
    let mut rig = Rig::new();
    let map = rig.load("maps/not here.hgt");
    let terrain = (
        Terrain::landscape(9).endless(700.0),
        TerrainDetail::default().with_budget_mib(7),
        TerrainLayers::default().with_variation(0.3),
    );
    let board = (
        Life::new(31, 17).with_rule("B36/S23").with_paused(true),
        LifePalette::default().with_fade(0.5),
        MeshNormals::default().with_length(3.0),
    );
    let saved = [rig.spawn(terrain.clone()), rig.spawn(board), rig.spawn(Terrain::from_heightmap(map))];
    rig.frames(1);
    let (registry, mut server) =
        (rig.world().resource::<AppTypeRegistry>().clone(), rig.world().resource::<AssetServer>().clone());
    let registry = registry.read();
    let builder = DynamicWorldBuilder::from_world(rig.app.world(), &registry).deny_component::<Children>();
    let text = builder.extract_entities(saved.into_iter()).build().serialize(&registry).unwrap();
    saved.into_iter().for_each(|entity| _ = rig.world().despawn(entity));

    let reader = WorldDeserializer { type_registry: &registry, load_from_path: &mut server };
    let (scene, mut loaded) =
        (reader.deserialize(&mut ron::Deserializer::from_str(&text).unwrap()).unwrap(), default());
    scene.write_to_world_with(rig.world(), &mut loaded, &registry).unwrap();
    drop(registry);
    let [landscape, board, from_file] = saved.map(|entity| loaded[&entity]);
    assert_eq!(
        (&rig.get::<Terrain>(landscape).source, rig.get::<Terrain>(landscape).extent),
        (&terrain.0.source, terrain.0.extent)
    );
    assert_eq!((rig.get(landscape), rig.get(landscape)), (&terrain.1, &terrain.2));
    assert_eq!((rig.get::<LifePalette>(board).fade, rig.get::<MeshNormals>(board).length), (0.5, 3.0));
    assert_eq!(rig.cells(board).rule(), Some("B36/S23:T31,17"));
    assert!(
        format!("{:?}", rig.get::<Terrain>(from_file).source).contains("not here.hgt")
            && rig.query(|terrain| terrain.height(Vec2::ZERO)).is_some()
    );
}
