"""What the studio's routes share."""

import secrets
from collections.abc import Mapping
from typing import Any

from uie_unfold.batch.catalog import Catalog
from uie_unfold.jobs.settings import Settings
from uie_unfold.web.studio.exports import Export
from uie_unfold.web.studio.library import Library
from uie_unfold.web.studio.previews import Previews


class Studio:
    def __init__(self, library: Library, catalog: Catalog, base: Settings) -> None:
        self.library, self.catalog, self.base = library, catalog, base
        self.previews = Previews(base)
        self.export: Export | None = None
        self.download: Export | None = None  # the newest that had uploads in it
        self.revision = secrets.token_hex(8)  # a page that has seen another is out of date

    def changed(self) -> dict[str, str]:
        """The revisions before and after."""
        before, self.revision = self.revision, secrets.token_hex(8)
        return {"before": before, "revision": self.revision}

    def settings(self, look: Mapping[str, Any]) -> Settings:
        return self.catalog.look(look).over(self.base)

    def close(self) -> None:
        if self.export:
            self.export.cancel()
        self.previews.close()
        self.library.uploads.close()
