//! Life in a window, or from a script.

mod common;

use std::path::{Path, PathBuf};

use bevy::{input::mouse::AccumulatedMouseScroll, prelude::*};
use bevy_relief::{
    life::{LifeEdges, LifeProcessor, LifeSaved, LifeView, Pattern, RuleTable},
    prelude::*,
};
use common::{Flags, Help, Unfinished};

const KEYS: &str =
    "Left mouse: draw, with Shift erase   Right mouse: pan   Wheel: zoom   P: pause   N: step   Up, Down: speed
Space: new soup   C: clear   1-6: well-known patterns   S: save   Drop a pattern file on the window to open it";
const CLASSIC_SIZE: UVec2 = uvec2(200, 150);
/// Built in, so that a page has them too.
const WELL_KNOWN: [(&str, &str); 6] = [
    ("gosper_gun.rle", include_str!("../assets/patterns/gosper_gun.rle")),
    ("acorn.rle", include_str!("../assets/patterns/acorn.rle")),
    ("r_pentomino.cells", include_str!("../assets/patterns/r_pentomino.cells")),
    ("replicator.rle", include_str!("../assets/patterns/replicator.rle")),
    ("clocks.rle", include_str!("../assets/patterns/clocks.rle")),
    ("bugs.rle", include_str!("../assets/patterns/bugs.rle")),
];
const WIRE_WORLD: &str = include_str!("../assets/patterns/WireWorld.rule");
/// A trail has faded from sight after this many generations.
const TRAIL_LENGTH: u64 = 60;

/// Runs Life and its relatives
#[derive(clap::Parser, Resource, Clone)]
struct Arguments {
    /// A pattern: RLE, plaintext, Life 1.05 or 1.06, macrocell or MCell, gzipped or not
    file: Option<PathBuf>,
    /// Such as B3/S23, 345/2/4, B2-a/S12 or R5,C0,M1,S34..58,B34..45,NM
    #[arg(long)]
    rule: Option<String>,
    /// The rule table, if it does not lie beside the pattern
    #[arg(long, value_name = "NAME.rule")]
    table: Option<PathBuf>,
    /// Run on the CPU
    #[arg(long)]
    cpu: bool,
    /// Without it: the file's grid, or 200x150, or more if the pattern needs it
    #[arg(long, value_name = "WxH", value_parser = common::size)]
    board: Option<UVec2>,
    /// What lies beyond the board
    #[arg(long, value_parser = ["wrap", "dead"])]
    edges: Option<String>,
    /// Open no window, run this many more generations, and print the last one's population
    #[arg(long, value_name = "N")]
    generations: Option<u64>,
    /// Where the board is saved as RLE: after --generations, or when S is pressed
    #[arg(long, value_name = "OUT.rle")]
    save: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

impl Arguments {
    fn board_of_file(&self, path: &Path) -> Result<Life, String> {
        let pattern = Pattern::open(path).map_err(|error| format!("{}: {error}", path.display()))?;
        self.board(Some((path, pattern)))
    }

    fn well_known_board(&self, name: &str, text: &str) -> Result<Life, String> {
        let pattern: Pattern = text.parse().map_err(|error| format!("{name}: {error}"))?;
        let table: RuleTable = WIRE_WORLD.parse().map_err(|error| format!("WireWorld.rule: {error}"))?;
        let needs_table = pattern.rule().is_some_and(|rule| rule.starts_with(table.name()));
        self.board(Some((Path::new(name), if needs_table { pattern.with_table(&table) } else { pattern })))
    }

    /// With no pattern, the classic soup.
    fn board(&self, file: Option<(&Path, Pattern)>) -> Result<Life, String> {
        let (file, pattern) = file.unzip();
        let named = |error: &dyn ToString| {
            file.map(|path| format!("{}: ", path.display())).unwrap_or_default() + &error.to_string()
        };
        let needed = pattern.as_ref().map_or(UVec2::ZERO, Pattern::size);
        let roomy = (2 * needed).max(needed + 256).min(needed.max(UVec2::splat(Life::MAX_TABLE_SIDE)));
        let mut life = Life::empty(0, 0).with_processor(if self.cpu { LifeProcessor::Cpu } else { LifeProcessor::Gpu });
        life.size = if needed.cmple(CLASSIC_SIZE).all() { CLASSIC_SIZE } else { roomy };
        let table = self.table.as_ref().map(|path| common::open(path, RuleTable::from_bytes)).transpose()?;
        if let Some(table) = table.as_ref().or(pattern.as_ref().and_then(Pattern::table)) {
            life.set_table(table).map_err(|error| named(&error))?;
        }

        // The file's rule and grid stand, except for the parts that the flags replace.
        let split = |rule: &str| {
            rule.split_once(':').map_or((rule.to_owned(), None), |(name, grid)| (name.into(), Some(grid.to_owned())))
        };
        let (file_rule, file_grid) = split(pattern.as_ref().and_then(Pattern::rule).unwrap_or(&life.rule));
        let (rule, grid) = self.rule.as_deref().map_or((file_rule, None), split);
        let overridden = self.rule.is_some() || self.board.is_some() || self.edges.is_some();
        if overridden {
            if let Some(grid) = grid.or(file_grid).filter(|_| self.board.is_none() || self.edges.is_none()) {
                life.set_rule(&format!("B3/S23:{grid}")).map_err(|error| named(&error))?;
            }
            life.size = self.board.unwrap_or(life.size);
            life.edges = self
                .edges
                .as_ref()
                .map_or(life.edges, |edges| if edges == "dead" { LifeEdges::Dead } else { LifeEdges::Wrap });
            life.set_rule(&rule)
                .map_err(|error| if self.rule.is_some() { error.to_string() } else { named(&error) })?;
        }
        let pattern = pattern.or_else(|| common::classic::soup(life.size, 76)).ok_or("the board is too large")?;
        life.load(&if overridden { pattern.with_rule(None) } else { pattern }).map_err(|error| named(&error))?;
        Ok(life)
    }
}

/// The generations that a script has still to ask for; nothing once it has asked for all.
#[derive(Resource)]
struct Script(Option<u64>);

fn main() -> AppExit {
    let mut arguments: Arguments = common::arguments();
    let life = arguments.file.as_deref().map_or_else(|| arguments.board(None), |path| arguments.board_of_file(path));
    let life = life.unwrap_or_else(|error| common::fail(error));
    let mut app = match arguments.generations {
        #[cfg(not(target_family = "wasm"))]
        Some(_) if arguments.flags.screenshot.is_none() => app_with_no_picture(life),
        _ => app_with_picture(life, &mut arguments.flags),
    };
    let scripted = arguments.generations.is_some() || arguments.flags.screenshot.is_some();
    if scripted {
        app.insert_resource(Script(Some(arguments.generations.unwrap_or(0)))).add_systems(Update, run_script);
    } else {
        app.add_systems(
            Update,
            (
                fill_window,
                report,
                open_dropped_file,
                use_mouse.run_if(not(overlay_wants_pointer)),
                press_keys.run_if(not(overlay_wants_keyboard)),
            ),
        );
    }
    let exit = app.insert_resource(arguments).run();
    RESULT.get().inspect(|result| common::say(result));
    exit
}

#[cfg(not(target_family = "wasm"))]
fn app_with_no_picture(life: Life) -> App {
    let mut app = App::new();
    let plugins = common::headless::plugins(default()).disable::<bevy::log::LogPlugin>();
    app.add_plugins((plugins, LifePlugin::default(), bevy::app::ScheduleRunnerPlugin::default()));
    let view = LifeView::default().with_resolution(UVec2::ONE).with_zoom(1e5);
    app.world_mut().spawn((life.with_paused(true), view, Unfinished::default()));
    app
}

fn app_with_picture(life: Life, flags: &mut Flags) -> App {
    let mut app = common::app("life", flags, KEYS);
    let image = app.world().resource::<Assets<Image>>().reserve_handle();
    let view = LifeView::default().with_resolution(flags.size);
    let sprite = Sprite { custom_size: Some(flags.size.as_vec2()), ..Sprite::from_image(image.clone()) };
    app.world_mut().spawn((Name::new("Board"), life, view, LifeImage::new(image), sprite, Unfinished::default()));
    app.world_mut().spawn((Camera2d, Msaa::Off));
    app
}

/// Printed last, after the screenshot's own line.
static RESULT: std::sync::OnceLock<String> = std::sync::OnceLock::new();

fn run_script(
    mut commands: Commands,
    board: Single<(Entity, &mut Life, &LifeStatus), With<Unfinished>>,
    (mut script, arguments): (ResMut<Script>, Res<Arguments>),
    (mut saves, mut exit): (MessageReader<LifeSaved>, MessageWriter<AppExit>),
) {
    let (entity, mut life, status) = board.into_inner();
    for saved in saves.read() {
        saved.result.as_ref().inspect_err(|error| common::fail(format!("{}: {error}", saved.path.display()))).ok();
    }
    if !status.is_settled() {
        return;
    }
    match script.0 {
        Some(left @ 1..) => {
            // For a picture, the last generations go four to a frame, which keeps the trail exact.
            let slowly = if arguments.flags.screenshot.is_some() { TRAIL_LENGTH } else { 0 };
            let now = if left > slowly { left - slowly } else { left.min(4) };
            life.step(now);
            script.0 = Some(left - now);
        }
        Some(0) => {
            arguments.save.iter().for_each(|path| life.save(path));
            script.0 = None;
        }
        None => {
            let result =
                RESULT.get_or_init(|| format!("generation {} population {}", status.generation, status.population));
            // A page never exits.
            if cfg!(target_family = "wasm") {
                common::say(result);
            }
            commands.entity(entity).remove::<Unfinished>();
            if arguments.flags.screenshot.is_none() {
                exit.write(AppExit::Success);
            }
        }
    }
}

fn fill_window(window: Single<&Window, Changed<Window>>, mut board: Single<(&mut LifeView, &mut Sprite)>) {
    board.0.resolution = Some(window.physical_size());
    board.1.custom_size = Some(window.size());
}

fn report(
    board: Single<(&Life, &LifeStatus)>,
    mut window: Single<&mut Window>,
    mut saves: MessageReader<LifeSaved>,
    mut help: ResMut<Help>,
) {
    let (life, status) = *board;
    window.title =
        format!("bevy_relief: life, {}, generation {}, population {}", life.rule, status.generation, status.population);
    for LifeSaved { path, result, .. } in saves.read() {
        help.news = result
            .as_ref()
            .map_or_else(|error| format!("{}: {error}", path.display()), |()| format!("Saved {}", path.display()));
    }
}

fn open(path: &Path, board: Result<Life, String>, life: &mut Life, help: &mut Help) {
    match board {
        Ok(opened) => {
            (*life, help.news) =
                (opened.with_speed(life.speed), format!("Opened {}", path.file_name().unwrap_or_default().display()))
        }
        Err(error) => help.news = error,
    }
}

fn open_dropped_file(
    mut drops: MessageReader<FileDragAndDrop>,
    arguments: Res<Arguments>,
    mut life: Single<&mut Life>,
    mut help: ResMut<Help>,
) {
    for drop in drops.read() {
        if let FileDragAndDrop::DroppedFile { path_buf, .. } = drop {
            open(path_buf, arguments.board_of_file(path_buf), &mut life, &mut help);
        }
    }
}

fn use_mouse(
    window: Single<&Window>,
    board: Single<(&mut Life, &mut LifeView)>,
    (mouse, keys, scroll): (Res<ButtonInput<MouseButton>>, Res<ButtonInput<KeyCode>>, Res<AccumulatedMouseScroll>),
    mut last_point: Local<Vec2>,
) {
    let Some(point) = window.cursor_position().map(|cursor| cursor / window.size()) else { return };
    let (mut life, mut view) = board.into_inner();
    let last = std::mem::replace(&mut *last_point, point);
    let (from, to) = (
        view.cell_at(&life, if mouse.get_just_pressed().len() > 0 { point } else { last }),
        view.cell_at(&life, point),
    );
    if mouse.pressed(MouseButton::Left) {
        let (steps, board) = (from.distance(to).ceil().max(1.0), Rect::from_corners(Vec2::ZERO, life.size.as_vec2()));
        for cell in
            (0..=steps as u32).map(|step| from.lerp(to, step as f32 / steps)).filter(|&cell| board.contains(cell))
        {
            life.set_cell(
                cell.floor().as_ivec2(),
                u8::from(!keys.any_pressed([KeyCode::ShiftLeft, KeyCode::ShiftRight])),
            );
        }
    }
    // Whichever cell was grabbed, or zoomed in on, stays under the cursor.
    if mouse.pressed(MouseButton::Right) || scroll.delta.y != 0.0 {
        view.zoom = (view.zoom * 1.25_f32.powf(scroll.delta.y.clamp(-1.0, 1.0))).clamp(0.5, 2048.0);
        let slip = if mouse.pressed(MouseButton::Right) { from } else { to } - view.cell_at(&life, point);
        view.center = (view.center + slip / life.size.as_vec2()).clamp(Vec2::ZERO, Vec2::ONE);
    }
}

fn press_keys(
    keys: Res<ButtonInput<KeyCode>>,
    mut life: Single<&mut Life>,
    arguments: Res<Arguments>,
    mut help: ResMut<Help>,
) {
    for key in keys.get_just_pressed() {
        match key {
            KeyCode::Space => life.randomize(0.25, fastrand::u32(..)),
            KeyCode::KeyC => life.clear(),
            KeyCode::KeyP => life.paused ^= true,
            KeyCode::KeyN => {
                life.paused = true;
                life.step(1);
            }
            KeyCode::KeyS => life.save(arguments.save.clone().unwrap_or("life.rle".into())),
            KeyCode::ArrowUp | KeyCode::ArrowDown => {
                life.speed = (life.speed * if *key == KeyCode::ArrowUp { 2.0 } else { 0.5 }).clamp(0.625, 1e7);
                help.news = format!("{} generations a second", life.speed);
            }
            _ => {
                let digits = [
                    KeyCode::Digit1,
                    KeyCode::Digit2,
                    KeyCode::Digit3,
                    KeyCode::Digit4,
                    KeyCode::Digit5,
                    KeyCode::Digit6,
                ];
                let Some(index) = digits.iter().position(|digit| digit == key) else { continue };
                let (name, text) = WELL_KNOWN[index];
                open(Path::new(name), arguments.well_known_board(name, text), &mut life, &mut help);
            }
        }
    }
}
