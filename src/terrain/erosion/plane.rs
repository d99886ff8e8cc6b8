//! Values over a rectangle of samples, and the filters that erosion needs.
//!
//! All of erosion uses only arithmetic and square roots, in one order, so every machine gets the same bits.

#[derive(Clone)]
pub(super) struct Plane {
    pub columns: usize,
    pub rows: usize,
    /// Row by row.
    pub values: Vec<f32>,
}

impl Plane {
    pub fn from_fn(columns: usize, rows: usize, value: impl Fn(usize, usize) -> f32) -> Self {
        let mut values = Vec::with_capacity(columns * rows);
        for z in 0..rows {
            for x in 0..columns {
                values.push(value(x, z));
            }
        }
        Self { columns, rows, values }
    }

    #[inline]
    pub fn at(&self, x: usize, z: usize) -> f32 {
        self.values[z * self.columns + x]
    }

    /// Each value, changed with the help of the same one in `other`.
    pub fn zip(mut self, other: &Self, change: impl Fn(f32, f32) -> f32) -> Self {
        for index in 0..self.values.len() {
            self.values[index] = change(self.values[index], other.values[index]);
        }
        self
    }

    /// Between the same four corners, with another number of samples.
    pub fn resized(&self, columns: usize, rows: usize) -> Self {
        let places = |from: usize, to: usize| -> Vec<(usize, f32)> {
            let place = |index: usize| (index * (from - 1)) as f64 / (to - 1) as f64;
            let split = |place: f64| ((place as usize).min(from - 2), place);
            (0..to).map(place).map(split).map(|(first, place)| (first, (place - first as f64) as f32)).collect()
        };
        let across = places(self.columns, columns);
        let down = places(self.rows, rows);
        Self::from_fn(columns, rows, |column, row| self.between(across[column], down[row]))
    }

    /// Each value averaged with its eight neighbours.
    pub fn softened(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |x, z| {
            let (west, east) = (x.saturating_sub(1), (x + 1).min(self.columns - 1));
            let in_row = |z| self.at(west, z) + 2.0 * self.at(x, z) + self.at(east, z);
            (in_row(z.saturating_sub(1)) + 2.0 * in_row(z) + in_row((z + 1).min(self.rows - 1))) / 16.0
        })
    }

    /// Pushed about by up to `reach` samples, in bends a few times that long.
    pub fn bent(&self, reach: f32, seed: u32) -> Self {
        let (columns, rows) = (self.columns / 8 + 2, self.rows / 8 + 2);
        let [along_x, along_z] = [seed, !seed].map(|seed| {
            let pushes = Self::from_fn(columns, rows, |x, z| reach * (2.0 * random(z * columns + x, seed) - 1.0));
            pushes.resized(2 * columns, 2 * rows).softened().resized(self.columns, self.rows)
        });
        Self::from_fn(self.columns, self.rows, |column, row| {
            let split = |place: f32, count: usize| {
                let place = place.clamp(0.0, (count - 1) as f32);
                let first = (place as usize).min(count - 2);
                (first, place - first as f32)
            };
            let x = split(column as f32 + along_x.at(column, row), self.columns);
            self.between(x, split(row as f32 + along_z.at(column, row), self.rows))
        })
    }

    /// Each place is a sample, and how far past it.
    #[inline]
    fn between(&self, (x, right): (usize, f32), (z, lower): (usize, f32)) -> f32 {
        let in_row = |z| self.at(x, z) * (1.0 - right) + self.at(x + 1, z) * right;
        in_row(z) * (1.0 - lower) + in_row(z + 1) * lower
    }

    /// With about half the samples along each side.
    pub fn halved(&self) -> Self {
        self.softened().resized(self.columns / 2 + 1, self.rows / 2 + 1)
    }

    /// Without anything narrower than about `2^halvings` samples.
    pub fn blurred(&self, halvings: u32) -> Self {
        match halvings {
            0 => self.softened(),
            _ => self.halved().blurred(halvings - 1).resized(self.columns, self.rows),
        }
    }
}

/// From 0 to 1.
#[inline]
pub(super) fn random(index: usize, seed: u32) -> f32 {
    let mixed = (index as u32).wrapping_mul(0x9e37_79b1) ^ seed.wrapping_mul(0x85eb_ca77);
    let mixed = (mixed ^ (mixed >> 15)).wrapping_mul(0x2c1b_3c6d);
    ((mixed ^ (mixed >> 13)).wrapping_mul(0x297a_2d39) >> 8) as f32 / (1 << 24) as f32
}
