//! Where a terrain's heights come from.

use std::{
    cell::RefCell,
    fmt,
    rc::Rc,
    sync::{Arc, Weak},
};

use bevy::{math::DVec2, prelude::*};
use noise::NoiseFn;

use super::{heightmap::Heightmap, tiles::TileMap};

/// Where a [`Terrain`](crate::terrain::Terrain)'s heights come from.
#[derive(Reflect, Clone, Debug, PartialEq)]
#[reflect(Clone)]
#[type_path = "bevy_relief::terrain::source"]
#[non_exhaustive]
pub enum HeightSource {
    /// The built-in mountains.
    Landscape {
        /// Each seed gives other mountains.
        seed: u32,
    },
    /// A grid of heights, usually from a file.
    Heightmap(Handle<Heightmap>),
    /// A closure or a noise function. A scene cannot save it.
    Function(HeightFn),
    /// A map that is streamed. A scene cannot save it either.
    Tiles(TileMap),
}

impl HeightSource {
    /// Whether only the game's own code can give it, so that a level must leave it out.
    pub(crate) fn is_in_code(&self) -> bool {
        matches!(self, Self::Function(_) | Self::Tiles(_))
    }
}

/// A shared function from x and z to height. Two are equal if one is a clone of the other.
#[derive(Reflect, Clone)]
#[reflect(opaque, Clone)]
#[type_path = "bevy_relief::terrain::source"]
pub struct HeightFn(Arc<dyn Fn(f64, f64) -> f64 + Send + Sync>);

impl HeightFn {
    /// Wraps `height`, which must always give the same height for the same point.
    pub fn new(height: impl Fn(f64, f64) -> f64 + Send + Sync + 'static) -> Self {
        Self(Arc::new(height))
    }

    pub(super) fn call(&self, point: DVec2) -> f64 {
        self.0(point.x, point.y)
    }
}

impl PartialEq for HeightFn {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for HeightFn {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("HeightFn")
    }
}

type LocalNoise = Rc<dyn NoiseFn<f64, 2>>;
type MakeNoise = dyn Fn() -> LocalNoise + Send + Sync;

/// Noise of which each thread makes and keeps its own copy.
pub(crate) struct PerThread(Arc<MakeNoise>);

impl PerThread {
    pub fn new<N: NoiseFn<f64, 2> + 'static>(make: impl Fn() -> N + Send + Sync + 'static) -> Self {
        Self(Arc::new(move || Rc::new(make())))
    }
}

impl NoiseFn<f64, 2> for PerThread {
    fn get(&self, point: [f64; 2]) -> f64 {
        thread_local! {
            static COPIES: RefCell<Vec<(Weak<MakeNoise>, LocalNoise)>> = default();
        }
        let maker = Arc::downgrade(&self.0);
        let noise = COPIES.with_borrow_mut(|copies| {
            if let Some((_, noise)) = copies.iter().find(|(other, _)| other.ptr_eq(&maker)) {
                return noise.clone();
            }
            copies.retain(|(maker, _)| maker.strong_count() > 0);
            let noise = self.0();
            copies.push((maker, noise.clone()));
            noise
        });
        noise.get(point)
    }
}
