//! The entity tree. Only the rows in view are named and laid out, so it scales to large worlds.

use bevy::{
    ecs::resource::IsResource, ecs::system::SystemIdMarker, picking::pointer::PointerId,
    platform::collections::HashSet, prelude::*, window::Monitor,
};
use bevy_egui::egui::{self, Ui};

use super::Overlay;

#[derive(Default)]
pub(super) struct EntityList {
    search: String,
    lists_engines_own: bool,
    open: HashSet<Entity>,
    scroll_to: Option<Entity>,
}

/// What an entity is called: its name, or else its most telling component.
pub(super) fn label(world: &World, entity: Entity) -> String {
    let Ok(found) = world.get_entity(entity) else { return entity.to_string() };
    let kinds = [
        #[cfg(feature = "terrain")]
        (found.contains::<crate::terrain::Terrain>(), "Terrain"),
        #[cfg(feature = "terrain")]
        (found.contains::<crate::terrain::TerrainPatch>(), "Patch"),
        #[cfg(feature = "life")]
        (found.contains::<crate::life::Life>(), "Life"),
        (found.contains::<Camera>(), "Camera"),
        (found.contains::<DirectionalLight>(), "Directional light"),
        (found.contains::<PointLight>(), "Point light"),
        (found.contains::<SpotLight>(), "Spot light"),
        (found.contains::<Mesh3d>(), "Mesh"),
        (found.contains::<Window>(), "Window"),
    ];
    let kind = kinds.into_iter().find(|&(has, _)| has).map_or("Entity", |(_, kind)| kind);
    format!("{} ({entity})", found.get::<Name>().map_or(kind, Name::as_str))
}

/// Whether Bevy or a plugin made an entity for its own bookkeeping.
fn is_engines_own(world: &World, entity: Entity) -> bool {
    // These have nothing but their names to be known by.
    const GIZMO_RENDERERS: [&str; 3] = ["LineGizmoRenderer", "LineStripGizmoRenderer", "LineJointGizmoRenderer"];
    let Ok(found) = world.get_entity(entity) else { return false };
    let is_bare = found.archetype().components().is_empty();
    is_bare
        || found.contains::<Monitor>()
        || found.contains::<PointerId>()
        || found.get::<Name>().is_some_and(|name| GIZMO_RENDERERS.contains(&name.as_str()))
}

impl EntityList {
    pub fn reveal(&mut self, world: &World, entity: Entity) {
        let parent = |&entity: &Entity| world.get::<ChildOf>(entity).map(ChildOf::parent);
        self.open.extend(std::iter::successors(parent(&entity), parent).take(1000));
        self.scroll_to = Some(entity);
    }

    /// Each row's entity and depth.
    fn rows(&mut self, world: &mut World) -> Vec<(Entity, usize)> {
        let search = self.search.trim().to_lowercase();
        let mut all = world.query_filtered::<(Entity, Has<ChildOf>, Has<Name>, Has<Transform>), (Without<IsResource>, Without<Observer>, Without<SystemIdMarker>)>();
        let listed = all.iter(world).filter(|&(entity, is_child, ..)| {
            let is_found =
                if search.is_empty() { !is_child } else { label(world, entity).to_lowercase().contains(&search) };
            is_found && (self.lists_engines_own || !is_engines_own(world, entity))
        });
        // What is placed in the world, or at least named, is most likely the game's own.
        let mut roots: Vec<_> =
            listed.map(|(entity, _, named, placed)| (!placed, !named, entity.index(), entity)).collect();
        roots.sort_unstable();

        self.open.retain(|&entity| world.get_entity(entity).is_ok());
        let mut waiting: Vec<_> = roots.into_iter().rev().map(|(.., entity)| (entity, 0)).collect();
        let mut rows = Vec::with_capacity(waiting.len());
        while let Some((entity, depth)) = waiting.pop() {
            rows.push((entity, depth));
            if let Some(children) =
                world.get::<Children>(entity).filter(|_| search.is_empty() && self.open.contains(&entity))
            {
                waiting.extend(children.iter().rev().map(|child| (child, depth + 1)));
            }
        }
        rows
    }

    pub fn show(&mut self, ui: &mut Ui, world: &mut World, selected: Option<Entity>) {
        ui.add(egui::TextEdit::singleline(&mut self.search).hint_text("Search entities").desired_width(f32::INFINITY));
        ui.checkbox(&mut self.lists_engines_own, "The engine's own too");
        let rows = self.rows(world);
        let height = ui.spacing().interact_size.y;
        let mut area = egui::ScrollArea::vertical()
            .id_salt("entities")
            .max_height(0.3 * ui.available_height())
            .auto_shrink([false, true]);
        if let Some(row) =
            self.scroll_to.take().and_then(|wanted| rows.iter().position(|&(entity, _)| entity == wanted))
        {
            area = area.vertical_scroll_offset(row.saturating_sub(3) as f32 * (height + ui.spacing().item_spacing.y));
        }
        area.show_rows(ui, height, rows.len(), |ui, in_view| {
            for (place, &(entity, depth)) in rows[in_view].iter().enumerate() {
                // Ids go by place on screen, since egui warns when one rectangle changes its id.
                ui.scope_builder(egui::UiBuilder::new().id(egui::Id::new(("entity row", place))), |ui| {
                    ui.horizontal(|ui| self.row(ui, world, entity, depth, selected == Some(entity)))
                });
            }
        });
    }

    fn row(&mut self, ui: &mut Ui, world: &mut World, entity: Entity, depth: usize, selected: bool) {
        ui.spacing_mut().item_spacing.x = 2.0;
        ui.add_space(14.0 * depth as f32);
        let children = world.get::<Children>(entity).map_or(0, |children| children.len());
        let (_, arrow) = ui.allocate_exact_size(egui::Vec2::splat(14.0), egui::Sense::click());
        if children > 0 && self.search.trim().is_empty() {
            egui::collapsing_header::paint_default_icon(ui, f32::from(self.open.contains(&entity)), &arrow);
            if arrow.clicked() && !self.open.remove(&entity) {
                self.open.insert(entity);
            }
        }
        if ui.selectable_label(selected, label(world, entity)).clicked() {
            world.resource_mut::<Overlay>().selected = (!selected).then_some(entity);
        }
        if children > 0 {
            ui.weak(format!("{children} inside"));
        }
    }
}
