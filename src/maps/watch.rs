//! Follows the game's images as they load, change and go.

use bevy::{asset::LoadState, ecs::system::SystemParam, platform::collections::HashSet, prelude::*};

use super::texels::MapError;

#[derive(SystemParam)]
pub(crate) struct ImageWatcher<'w, 's> {
    events: MessageReader<'w, 's, AssetEvent<Image>>,
}

/// What has happened to images since a system last looked.
#[derive(Default)]
pub(crate) struct ImageNews {
    pub added: HashSet<AssetId<Image>>,
    pub modified: HashSet<AssetId<Image>>,
    /// The game has dropped its last handle to these.
    pub unused: HashSet<AssetId<Image>>,
}

impl ImageWatcher<'_, '_> {
    pub fn news(&mut self) -> ImageNews {
        let mut news = ImageNews::default();
        for event in self.events.read() {
            match *event {
                AssetEvent::Added { id } => news.added.insert(id),
                AssetEvent::Modified { id } => news.modified.insert(id),
                AssetEvent::Unused { id } => news.unused.insert(id),
                _ => continue,
            };
        }
        news
    }
}

/// Whether an image that is not in `Assets` is still on its way.
pub(crate) fn is_loading(server: &AssetServer, image: AssetId<Image>) -> bool {
    matches!(server.load_state(image), LoadState::Loading)
}

/// Logs that an image is left out, and why.
pub(crate) fn report_unusable(server: &AssetServer, image: AssetId<Image>, cause: &MapError) {
    error!("the map {} is left out: {cause}", name_of(server, image));
}

/// Its path, if it has one.
pub(crate) fn name_of(server: &AssetServer, image: AssetId<Image>) -> String {
    server.get_path(image).map_or_else(|| image.to_string(), |path| path.to_string())
}
