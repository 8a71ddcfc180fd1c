"""What was recorded of each release, in `pinned/<version>/`."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

PINNED = Path(__file__).parent / "pinned"


@dataclass(frozen=True)
class Release:
    version: str

    @property
    def folder(self):
        return PINNED / self.version

    def read(self, name):
        return json.loads((self.folder / f"{name}.json").read_bytes())

    def write(self, name, data):
        (self.folder / f"{name}.json").write_text(json.dumps(data, indent=1, sort_keys=True) + "\n")

    def has(self, name):
        return (self.folder / f"{name}.json").exists()

    def install_manifest(self, home, **changes):
        """With an empty file for each one that it lists. An upgrade in place keeps the interpreter's path."""
        manifest = self.read("manifest") | changes
        manifest["command"][0] = sys.executable
        home.extension.mkdir(parents=True)
        for name in manifest["files"]:
            (home.extension / name).touch()
        (home.extension / "install.json").write_text(json.dumps(manifest))


RELEASES = [Release(folder.name) for folder in sorted(PINNED.glob("*/"))]
