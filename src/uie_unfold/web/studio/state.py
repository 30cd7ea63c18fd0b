"""What the studio's routes share."""

import secrets
from collections.abc import Container, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from uie_unfold.batch.catalog import Catalog
from uie_unfold.batch.finder import File, Finder
from uie_unfold.errors import UserError
from uie_unfold.jobs.settings import Settings
from uie_unfold.web.studio.library import Item, Library
from uie_unfold.web.studio.previews import Previews
from uie_unfold.web.studio.search import Search

if TYPE_CHECKING:
    from uie_unfold.web.studio.exports import Export


class Studio:
    def __init__(self, library: Library, catalog: Catalog, base: Settings) -> None:
        self.library, self.catalog, self.base = library, catalog, base
        self.finder = Finder(catalog)
        self.search = Search(self.finder, library)
        self.previews = Previews(base)
        self.export: Export | None = None
        self.download: Export | None = None  # the newest that had uploads in it
        self.changed()

    def changed(self) -> None:
        """Call this when the items have changed."""
        self._items_revision = secrets.token_hex(8)

    def revision(self) -> str:
        """A page that has seen another is out of date."""
        return f"{self._items_revision} {self.catalog.revision()} {self.finder.progress}"

    def item(self, code: str) -> Item:
        """One whose file still holds the picture that the page was told of."""
        item = self.library.get(code)
        if (now := File.of(item.source)) != item.file:
            known = self.finder.seen(item.file)
            if not (known == self.finder.identify(now) if known else item.file.seems_unchanged()):
                raise UserError("has changed on disk. Reload the page to see it as it is now.")
        return item

    def outdated(self, codes: Container[str]) -> list[Item]:
        """Those whose files changed before they were read, so that no edit can reach them."""
        found = []
        for item in self.library.items:
            if item.file.code in codes and not self.finder.seen(item.file):
                with suppress(OSError):  # its card may come back
                    found += [] if item.file.seems_unchanged() else [item]
        return found

    def settings(self, look: Mapping[str, Any]) -> Settings:
        return self.catalog.look(look).over(self.base)

    def close(self) -> None:
        if self.export:
            self.export.cancel()
        self.search.close()
        self.finder.store_seen()
        self.previews.close()
        self.library.uploads.close()
