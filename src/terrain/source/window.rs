//! The part of a heightmap that a terrain uses.

use std::sync::OnceLock;

use bevy::{
    math::{DAffine2, DMat2},
    prelude::*,
};

use super::{Pyramid, Shape, bounds::Bounds, heightmap::Heightmap};
use crate::terrain::{
    error::{TerrainError, require},
    space::{Grid, Lattice, Raster, overlap, range_of, samples_of},
};

/// Its samples count from its own north-west corner.
pub(crate) struct MapWindow {
    map: Heightmap,
    first: IVec2,
    /// Its last sample.
    pub last: IVec2,
    pages: Raster<Page>,
}

/// Each part is worked out when first needed. Rays need only the first, which is far cheaper.
#[derive(Default)]
struct Page {
    bounds: OnceLock<Bounds>,
    errors: OnceLock<Pyramid>,
}

impl MapWindow {
    /// A page is one cell of this level.
    pub const PAGE_LEVEL: u32 = 7;

    /// The first and last of the map's samples that `crop` keeps.
    pub fn kept_samples(map: &Heightmap, crop: Option<URect>) -> Result<IRect, TerrainError> {
        let URect { min, max } = crop.unwrap_or(URect { min: UVec2::ZERO, max: map.size() });
        let max = max.min(map.size() - 1);
        require(min.cmplt(max).all(), "crop", "a rectangle that holds at least 2 x 2 of the heightmap's samples")?;
        Ok(IRect { min: min.as_ivec2(), max: max.as_ivec2() })
    }

    pub fn new(map: Heightmap, kept: IRect) -> Self {
        let last = kept.size();
        let pages = Lattice::new(Self::PAGE_LEVEL, IRect { min: IVec2::ZERO, max: (last - 1) >> Self::PAGE_LEVEL });
        Self { map, first: kept.min, last, pages: Raster::from_fn(pages, |_| Page::default()) }
    }

    /// Beyond its edges this is the rest of the map, and beyond the map's its nearest sample.
    #[inline]
    pub fn shape(&self, sample: IVec2) -> Shape {
        self.map.nearest(self.first.x + sample.x, self.first.y + sample.y)
    }

    pub fn map(&self) -> &Heightmap {
        &self.map
    }

    /// The way from the samples of a grid that is stretched over it to those of the whole map.
    pub fn map_from_grid(&self, grid: &Grid) -> DAffine2 {
        let step = self.last.as_dvec2() / grid.bounds().max.as_dvec2();
        DAffine2::from_mat2_translation(DMat2::from_diagonal(step), self.first.as_dvec2())
    }

    pub fn has_holes(&self) -> bool {
        self.map.has_holes()
    }

    /// The lowest and highest of the whole map.
    pub fn outer_range(&self) -> Vec2 {
        self.map.height_range().into_inner().into()
    }

    /// The lowest and highest of its own samples.
    pub fn range(&self) -> Vec2 {
        if (self.last + 1).as_uvec2() == self.map.size() {
            return self.outer_range();
        }
        let pages = samples_of(self.pages.lattice.points);
        range_of(pages.flat_map(|page| self.bounds(Self::PAGE_LEVEL, page).to_array()))
    }

    fn errors(&self, page: IVec2) -> &Pyramid {
        self.pages[page].errors.get_or_init(|| {
            let samples = Lattice::new(Self::PAGE_LEVEL, IRect { min: page, max: page + 1 }).samples();
            let square = Raster::from_fn(Lattice::new(0, samples), |sample| self.shape(sample.min(self.last)));
            Pyramid::new(&square, self.last)
        })
    }

    /// The lowest and highest of one of its cells, of a level up to a page's.
    #[inline]
    pub fn bounds(&self, level: u32, cell: IVec2) -> Vec2 {
        let up = Self::PAGE_LEVEL - level;
        let page = ivec2(cell.x >> up, cell.y >> up);
        self.pages[page].bounds.get_or_init(|| self.find_bounds(page)).get(level, cell)
    }

    fn find_bounds(&self, page: IVec2) -> Bounds {
        let corner = page << Self::PAGE_LEVEL;
        Bounds::new(Self::PAGE_LEVEL, |row, heights| {
            let whole_row = self.map.row(self.first.y + (corner.y + row).min(self.last.y));
            let own = &whole_row[(self.first.x + corner.x) as usize..=(self.first.x + self.last.x) as usize];
            // A page that passes the edge repeats the last sample.
            let (inside, beyond) = heights.split_at_mut(own.len().min(heights.len()));
            inside.copy_from_slice(&own[..inside.len()]);
            beyond.fill(own[own.len() - 1]);
        })
    }

    /// See [`Pyramid::raise_errors`].
    pub fn raise_errors(&self, cells: &mut Raster<f32>, scale: f32) {
        let Lattice { level, points } = cells.lattice;
        let last_sample = ((points.max + 1) << level) - 1;
        let pages = IRect { min: points.min << level >> Self::PAGE_LEVEL, max: last_sample >> Self::PAGE_LEVEL };
        for page in overlap(pages, self.pages.lattice.points).into_iter().flat_map(samples_of) {
            self.errors(page).raise_errors(cells, scale);
        }
    }
}
