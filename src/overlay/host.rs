//! Finds an egui context to draw in. The overlay borrows one of the game's cameras, since one of
//! its own would break the game's `Single<&Camera>` and take over its UI.

use bevy::{
    camera::RenderTarget,
    ecs::{schedule::ScheduleLabel, system::SystemParamItem},
    prelude::*,
};
use bevy_egui::{
    EguiContext, EguiGlobalSettings, EguiMultipassSchedule, EguiPlugin, EguiPrimaryContextPass, PrimaryEguiContext,
    egui,
};

use super::{is_shown, overlay_ui};
use crate::dormant::{Need, dormant_until};

const WIDTH: f32 = 380.0;

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct OverlayPass;

/// Marks a camera whose egui context the overlay made.
#[derive(Component)]
pub(super) struct Borrowed;

#[derive(Resource, Default)]
pub(super) struct Host(Option<Entity>);

struct AnyContext;

impl Need for AnyContext {
    type Sign = (Query<'static, 'static, (), With<EguiContext>>, Res<'static, EguiGlobalSettings>);

    fn has_arisen((contexts, settings): &SystemParamItem<Self::Sign>) -> bool {
        !contexts.is_empty() || settings.auto_create_primary_context
    }
}

pub(super) fn install(app: &mut App) {
    if !app.is_plugin_added::<EguiPlugin>() {
        // Bindless textures gain the overlay nothing, and bevy_egui warns where a device lacks them.
        let egui = || EguiPlugin { bindless_mode_array_size: None, ..default() };
        dormant_until::<AnyContext>(app, |app| {
            app.add_plugins(egui());
            egui().finish(app);
        });
        app.world_mut().resource_mut::<EguiGlobalSettings>().auto_create_primary_context = false;
    }
    app.init_resource::<Host>()
        .add_systems(OverlayPass, draw::<Borrowed>.run_if(is_shown))
        .add_systems(EguiPrimaryContextPass, draw::<PrimaryEguiContext>.run_if(is_shown));
}

pub(super) fn choose_host(
    mut commands: Commands,
    cameras: Query<(Entity, &Camera, &RenderTarget, Has<EguiContext>, Has<PrimaryEguiContext>, Has<Borrowed>)>,
    mut host: ResMut<Host>,
) {
    let usable = cameras.iter().filter(|&(_, camera, target, has_context, primary, borrowed)| {
        camera.is_active && matches!(target, RenderTarget::Window(_)) && (!has_context || primary || borrowed)
    });
    let best = usable
        .max_by_key(|&(entity, camera, _, _, primary, _)| (camera.viewport.is_none(), primary, camera.order, entity));
    host.0 = best.map(|(entity, ..)| entity);
    for (entity, _, _, has_context, _, borrowed) in &cameras {
        if host.0 == Some(entity) && !has_context {
            commands.entity(entity).try_insert((
                Borrowed,
                EguiContext::default(),
                EguiMultipassSchedule::new(OverlayPass),
            ));
        } else if host.0 != Some(entity) && borrowed {
            commands
                .entity(entity)
                .try_remove::<(Borrowed, EguiMultipassSchedule)>()
                .remove_with_requires::<EguiContext>();
        }
    }
}

/// Draws if the host has the marker `M`, which says whose pass this is.
fn draw<M: Component>(world: &mut World) {
    let host = world.resource::<Host>().0.filter(|&host| world.get::<M>(host).is_some());
    let Some(context) = host.and_then(|host| Some(world.get_mut::<EguiContext>(host)?.get_mut().clone())) else {
        return;
    };
    let screen = context.content_rect();
    let panel = screen.with_min_x((screen.max.x - WIDTH).max(screen.min.x));
    egui::Area::new("bevy_relief overlay".into()).fixed_pos(panel.min).fade_in(false).show(&context, |ui| {
        ui.painter().rect_filled(panel, 0.0, ui.visuals().panel_fill);
        ui.set_clip_rect(panel);
        ui.set_min_size(panel.size());
        overlay_ui(&mut ui.new_child(egui::UiBuilder::new().max_rect(panel.shrink(8.0))), world);
    });
}
