//! Loads heightmaps that Bevy's asset processor has taken for images.
//!
//! The processor writes a `.meta` file for each asset, naming the loader of its extension, and the
//! asset server then uses that loader whatever type is asked for. So a PNG never becomes a heightmap.

use bevy::{
    asset::{AssetPath, AssetServerMode},
    platform::collections::HashMap,
    prelude::*,
    tasks::{IoTaskPool, Task, futures::check_ready},
};

use super::{
    Heightmap, HeightmapError,
    loader::{HeightmapLoader, read},
    refuse,
    sidecars::Sidecars,
};

type Outcome = Result<Heightmap, HeightmapError>;

enum Rescue {
    /// It gives nothing if the file is the heightmap loader's after all.
    Reading(Task<Option<Outcome>>),
    Done(Option<HeightmapError>),
}

#[derive(Resource, Default)]
pub(crate) struct ProcessedHeightmaps(HashMap<AssetId<Heightmap>, Rescue>);

impl ProcessedHeightmaps {
    /// Call it in each frame that `handle` is missing from `heightmaps`. Returns nothing if the asset
    /// server's own state counts, and otherwise whether all is still well.
    pub fn follow(
        &mut self,
        handle: &Handle<Heightmap>,
        server: &AssetServer,
        heightmaps: &mut Assets<Heightmap>,
    ) -> Option<Result<(), HeightmapError>> {
        let path = handle.path().filter(|_| server.mode() == AssetServerMode::Processed)?;
        self.0.retain(|&id, _| server.is_managed(id));
        let rescue = self.0.entry(handle.id()).or_insert_with(|| {
            let (server, path) = (server.clone(), path.clone());
            Rescue::Reading(IoTaskPool::get().spawn(async move { read_processed(&server, &path).await }))
        });
        match rescue {
            Rescue::Done(error) => error.clone().map(Err),
            Rescue::Reading(task) => {
                if let Some(outcome) = check_ready(task) {
                    let inserted = outcome.map(|outcome| heightmaps.insert(handle, outcome?).map_err(refuse));
                    *rescue = Rescue::Done(inserted.and_then(Result::err).inspect(|error| error!("{path}: {error}")));
                }
                Some(Ok(()))
            }
        }
    }
}

async fn read_processed(server: &AssetServer, path: &AssetPath<'static>) -> Option<Outcome> {
    let files = server.get_source(path.source()).ok()?.processed_reader().ok()?;
    let meta = files.read_meta_bytes(path.path()).await.ok()?;
    if String::from_utf8_lossy(&meta).contains(HeightmapLoader::type_path()) {
        return None;
    }
    let name = path.path().file_name()?.to_string_lossy();
    let mut sidecars = Sidecars::default();
    for (sidecar, beside) in Sidecars::names(&name) {
        let mut bytes = Vec::new();
        if let Ok(mut file) = files.read(&path.path().with_file_name(beside)).await
            && file.read_to_end(&mut bytes).await.is_ok()
        {
            sidecars.0.insert(sidecar, bytes);
        }
    }
    let mut file = files.read(path.path()).await.ok()?;
    Some(read(&name, &mut *file, &sidecars, &default()).await)
}
