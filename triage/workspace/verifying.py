"""Checking that the log, the data files and the releases are as they were written."""

from msgspec import Struct

from triage.errors import DamagedError
from triage.files import sha256_of
from triage.log.file import LogFile
from triage.store.folder import Folder
from triage.workspace.redaction import Redacting, files_of


class Verdict(Struct, frozen=True):
    ok: bool
    fault: str = ""  # the first one found
    entries: int = 0
    files: int = 0
    releases: int = 0


class Verifying(Redacting):
    def verify(self) -> Verdict:
        """Reads everything again, trusting no cache. It cannot tell if the log's last entries were cut off after the latest release."""
        self._need_workspace()
        try:
            self._folder.clear_cache()
            entries = LogFile(self.path, lambda message: None).read().entries
            state, folder = self._state(), Folder(self.path)
            files = dict.fromkeys(state.file(name) for entry in entries for name in files_of(entry))
            for name in files:
                folder.checked(name)
            for entry, release in state.releases:
                manifest, place = self._manifest(release), folder.releases / release.hash
                card = place / "DATASHEET.md"
                if manifest["records"] != self._records_summary(release.records) or manifest.get("reason") != entry.why:
                    raise DamagedError(
                        f"{place / 'manifest.json'} does not match the log. Restore it from git or a backup."
                    )
                if not card.is_file() or sha256_of(card) != manifest.get("datasheet"):
                    raise DamagedError(f"{card} is missing or was changed. Restore it from git or a backup.")
            known = {release.hash for _, release in state.releases}
            for place in folder.releases.glob("*/manifest.json"):
                if place.parent.name not in known:
                    self.warn(
                        f"{place.parent} has no entry in the log: its release was interrupted, or the log's end was cut off."
                    )
        except DamagedError as error:
            return Verdict(False, str(error))
        return Verdict(True, "", len(entries), len(files), len(state.releases))
