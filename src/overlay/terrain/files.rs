//! Opening, saving, importing and exporting.

use std::{
    path::{Path, PathBuf},
    thread::JoinHandle,
};

use bevy::{platform::collections::HashMap, prelude::*};
use bevy_egui::egui::{self, Ui};

use super::{
    TerrainTools,
    chooser::{AssetFolder, Chooser, Chosen, name_of},
    edit,
    toolbar::undo_and_redo,
};
use crate::terrain::{
    EditError, Heightmap, LevelFile, Terrain, TerrainEdits, TerrainLevel, TerrainSaved, TerrainSnapshot,
    has_unsaved_changes, save_level,
};

/// Of an endless terrain, this many cells around its origin are exported.
const ENDLESS_EXPORT_CELLS: f32 = 4096.0;

#[derive(Clone, Copy, PartialEq)]
enum Task {
    Open,
    Import,
    Save,
    ExportHeights,
    ExportSplatMaps,
    #[cfg(feature = "bake")]
    ExportModel,
}

#[derive(Resource, Default)]
pub(super) struct Homes {
    /// The file that a terrain was last saved to, while it had this level.
    known: HashMap<(Entity, Option<AssetId<LevelFile>>), PathBuf>,
    /// The saves that the tab has begun.
    saving: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct Files {
    chooser: Chooser<Task>,
    /// What waits for the user's yes, since it would lose something.
    question: Option<(Task, Chosen)>,
    /// It gives a message. On a thread of its own, since it may hold one for minutes.
    export: Option<JoinHandle<String>>,
    #[cfg(feature = "bake")]
    model: crate::terrain::TerrainModelSettings,
}

pub(super) fn report_saves(
    mut saves: MessageReader<TerrainSaved>,
    mut tools: ResMut<TerrainTools>,
    mut homes: ResMut<Homes>,
    levels: Query<&TerrainLevel>,
) {
    for save in saves.read() {
        let Some(index) = homes.saving.iter().position(|path| *path == save.path) else { continue };
        homes.saving.remove(index);
        tools.message = match &save.result {
            Ok(()) => {
                let level = levels.get(save.terrain).ok().map(|level| level.id());
                homes.known.insert((save.terrain, level), save.path.clone());
                format!("Saved {}", save.path.display())
            }
            Err(error) => format!("{} was not saved: {error}", name_of(&save.path)),
        };
    }
}

fn home_of(world: &World, terrain: Entity) -> Option<PathBuf> {
    let of_level = || {
        let level = world.get::<TerrainLevel>(terrain)?;
        let as_asset = level.path().map(|path| world.resource::<AssetFolder>().join(path.path()));
        as_asset.or_else(|| world.resource::<Assets<LevelFile>>().get(&level.0)?.path.clone())
    };
    let level = world.get::<TerrainLevel>(terrain).map(|level| level.id());
    let saved = world.resource::<Homes>().known.get(&(terrain, level));
    saved.cloned().or_else(of_level)
}

impl Files {
    pub fn show(&mut self, ui: &mut Ui, world: &mut World, terrain: Entity, tools: &mut TerrainTools) {
        let home = home_of(world, terrain);
        let path = home.clone().unwrap_or_else(|| world.resource::<AssetFolder>().join("terrain.level"));
        let is_unsaved = has_unsaved_changes(world, terrain);
        ui.horizontal(|ui| {
            ui.strong(name_of(&path)).on_hover_text(path.display().to_string());
            if is_unsaved {
                ui.colored_label(ui.visuals().warn_fg_color, "• unsaved");
            }
        });

        let mut chosen = None;
        ui.horizontal(|ui| {
            if ui.button("Open…").clicked() {
                self.chooser.open(Task::Open, "Open a level", path.parent());
            }
            if ui.button("Save").clicked() {
                chosen = Some((Task::Save, path.clone().into()));
            }
            ui.menu_button("More", |ui| self.more(ui, &path));
            ui.separator();
            undo_and_redo(ui, world, tools);
        });
        if let Some((task, mut file)) = chosen.or(self.chooser.show(ui)) {
            file.path = with_extension(task, file.path);
            let path = &file.path;
            let would_lose = match task {
                Task::Open | Task::Import => is_unsaved,
                Task::Save => path.exists() && Some(path) != home.as_ref(),
                Task::ExportSplatMaps => first_splat_map(path).exists(),
                _ => path.exists(),
            };
            if would_lose {
                self.question = Some((task, file));
            } else {
                self.carry_out(task, &file, world, terrain, tools);
            }
        }
        if let Some((task, file)) = self.ask(ui) {
            self.carry_out(task, &file, world, terrain, tools);
        }
        if let Some(export) = self.export.take_if(|export| export.is_finished()) {
            tools.message = export.join().unwrap_or_else(|_| "The export failed".into());
        }
        // One line whatever it says, so that the tools stay where they are.
        ui.add(egui::Label::new(egui::RichText::new(&tools.message).weak()).truncate());
    }

    fn more(&mut self, ui: &mut Ui, level: &Path) {
        if ui.button("Save as…").clicked() {
            self.chooser.save(Task::Save, "Save the level", level);
            ui.close();
        }
        if ui.button("Import a heightmap…").clicked() {
            self.chooser.open(Task::Import, "Import a heightmap", level.parent());
            ui.close();
        }
        for (task, title, name) in [
            (Task::ExportHeights, "Export heights", "heights.png"),
            (Task::ExportSplatMaps, "Export splat maps", "splat.png"),
            #[cfg(feature = "bake")]
            (Task::ExportModel, "Export a mesh", "terrain.glb"),
        ] {
            if ui.add_enabled(self.export.is_none(), egui::Button::new(format!("{title}…"))).clicked() {
                self.chooser.save(task, title, &level.with_file_name(name));
                ui.close();
            }
        }
        #[cfg(feature = "bake")]
        ui.add(egui::Slider::new(&mut self.model.max_error, 0.01..=100.0).logarithmic(true).text("Its error"));
    }

    /// Gives what was asked about, once the user has said yes.
    fn ask(&mut self, ui: &Ui) -> Option<(Task, Chosen)> {
        let (task, Chosen { path, .. }) = self.question.as_ref()?;
        let (question, yes) = match task {
            Task::Open | Task::Import => {
                (format!("The terrain has unsaved changes. Lose them, and open {}?", name_of(path)), "Lose them")
            }
            Task::ExportSplatMaps => {
                (format!("{} exists. Replace it and the rest?", name_of(&first_splat_map(path))), "Replace")
            }
            _ => (format!("{} exists. Replace it?", name_of(path)), "Replace"),
        };
        let modal = egui::Modal::new("bevy_relief question".into()).show(ui.ctx(), |ui| {
            ui.label(question);
            ui.horizontal(|ui| [ui.button(yes).clicked(), ui.button("Cancel").clicked()]).inner
        });
        let [is_agreed, is_refused] = modal.inner;
        self.question.take_if(|_| is_agreed || is_refused || modal.should_close()).filter(|_| is_agreed)
    }

    fn carry_out(&mut self, task: Task, file: &Chosen, world: &mut World, terrain: Entity, tools: &mut TerrainTools) {
        let path = &file.path;
        let outcome = match task {
            Task::Open => open(file, world, terrain, tools),
            Task::Import => import(file, world, terrain, tools),
            Task::Save => save(path, world, terrain),
            _ => self.export(task, path, world, terrain, tools),
        };
        tools.message = match outcome {
            Ok(verb) => format!("{verb} {}", name_of(path)),
            Err(cause) => format!("{}: {cause}", name_of(path)),
        };
    }

    fn export(
        &mut self,
        task: Task,
        path: &Path,
        world: &mut World,
        terrain: Entity,
        tools: &mut TerrainTools,
    ) -> Outcome {
        let ground = edit(world, tools, |editor, _| Ok(editor.query().snapshot(terrain))).flatten();
        let ground: TerrainSnapshot = ground.ok_or(EditError::NotReady(terrain))?;
        let cell_size = world.get::<Terrain>(terrain).map_or(1.0, |terrain| terrain.cell_size);
        let rect = ground
            .bounds()
            .unwrap_or(Rect::from_center_size(Vec2::ZERO, Vec2::splat(ENDLESS_EXPORT_CELLS * cell_size.abs())));
        let path = path.to_owned();
        #[cfg(feature = "bake")]
        let model = self.model;
        let write = move || -> Result<_, Box<dyn std::error::Error>> {
            match task {
                Task::ExportSplatMaps => return Ok(ground.export_splat_maps(rect, &path)?),
                #[cfg(feature = "bake")]
                Task::ExportModel => ground.model(rect, model)?.save_glb(&path)?,
                _ => ground.export_png(rect, &path)?,
            }
            Ok(vec![path])
        };
        if cfg!(target_family = "wasm") {
            return write().map(|_| "Exported");
        }
        let export = move || {
            let names = |paths: Vec<PathBuf>| paths.iter().map(|path| name_of(path)).collect::<Vec<_>>().join(", ");
            write().map_or_else(|error| error.to_string(), |paths| format!("Exported {}", names(paths)))
        };
        self.export = Some(std::thread::Builder::new().name("relief export".into()).spawn(export)?);
        Ok("Exporting")
    }
}

/// What was done, or why not.
type Outcome = Result<&'static str, Box<dyn std::error::Error>>;

fn with_extension(task: Task, path: PathBuf) -> PathBuf {
    match task {
        Task::Save if path.extension().is_none() => path.with_extension("level"),
        Task::ExportHeights if path.extension().is_none() => path.with_extension("png"),
        #[cfg(feature = "bake")]
        Task::ExportModel if path.extension().is_none() => path.with_extension("glb"),
        _ => path,
    }
}

fn first_splat_map(path: &Path) -> PathBuf {
    path.with_file_name(format!("{}_0.png", path.file_stem().unwrap_or_default().to_string_lossy()))
}

fn save(path: &Path, world: &mut World, terrain: Entity) -> Outcome {
    // A new game has no folder of assets yet.
    #[cfg(not(target_family = "wasm"))]
    path.parent().map(std::fs::create_dir_all).transpose()?;
    world.resource_mut::<Homes>().saving.push(path.into());
    save_level(path).apply(world.entity_mut(terrain));
    Ok("Saving")
}

fn open(file: &Chosen, world: &mut World, terrain: Entity, tools: &mut TerrainTools) -> Outcome {
    let level = file.level(world.resource())?;
    let has_closure = world.get::<Terrain>(terrain).is_some_and(|terrain| terrain.source.is_in_code());
    if level.lacks_source() && !has_closure {
        return Err("it was made on a closure or a streamed map, which this terrain lacks".into());
    }
    start_afresh(world, terrain, tools);
    let level = world.resource_mut::<Assets<LevelFile>>().add(level);
    world.entity_mut(terrain).insert(TerrainLevel(level));
    Ok("Opened")
}

fn import(file: &Chosen, world: &mut World, terrain: Entity, tools: &mut TerrainTools) -> Outcome {
    let map = file.heightmap()?;
    start_afresh(world, terrain, tools);
    let map = world.resource_mut::<Assets<Heightmap>>().add(map);
    world.entity_mut(terrain).insert(Terrain::from_heightmap(map));
    // It is another place, which Save must not write over the old level unasked.
    world.resource_mut::<Homes>().known.remove(&(terrain, None));
    Ok("Imported")
}

/// Drops the terrain's edits, its level and its history.
fn start_afresh(world: &mut World, terrain: Entity, tools: &mut TerrainTools) {
    edit(world, tools, |editor, history| {
        history.clear();
        editor.take_over_level_edits(terrain)?;
        editor.clear(terrain)
    });
    world.entity_mut(terrain).remove::<(TerrainLevel, TerrainEdits)>();
}
