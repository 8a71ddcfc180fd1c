"""omwatch as a Pi package: taking over once `bootstrap` has built it, and leaving once the package is removed."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from omwatch import errors
from omwatch.errors import OmwatchError, Refused
from omwatch.install import (
    agents_md,
    bootstrap,
    bridge,
    control,
    extension,
    hooks,
    locations,
    offers,
    omp,
    registration,
    units,
)
from omwatch.operations.core import version
from omwatch.paths import Paths, write_atomically
from omwatch.system import environment, launcher, manifest, pi_settings
from omwatch.system.policy import refuse_laxer_config
from omwatch.system.text import read_json

_TRIAL_SECONDS = 24 * 3600  # since Pi last loaded a package that is in no settings, as with `pi -e`
_LIBRARIES = {"semantic": "onnxruntime", "mcp": "mcp", "web": "jinja2"}


def folder_in(paths: Paths) -> Path:
    return paths.agent / bootstrap.FOLDER


def take_over(paths: Paths, root: Path, fingerprint: str, project: str) -> None:
    """Say in the manifest that this is the installation, and have the daemon run its code. The user's choices stay."""
    if conflict := pi_settings.bridge_conflict(paths.agent, Path(project)):
        raise conflict
    installed, kept = manifest.read(paths), paths.agent / bootstrap.KEPT
    earlier = installed or read_json(kept)
    parts = listed if isinstance(listed := earlier.get("parts"), list) else manifest.parts(paths)
    if earlier.get("files"):  # `omwatch install` came meanwhile
        return
    refuse_laxer_config(paths, earlier)
    facts = {**earlier, "config": str(paths.config), locations.KEY: environment.shared()}
    facts.setdefault(manifest.ON_DEMAND, not installed)
    if not earlier:
        write_atomically(folder_in(paths) / bootstrap.WELCOME, json.dumps(offers.open_to(paths)).encode())
    if not installed:
        # `doctor` says if this did not work.
        registration.follow(paths, parts, lambda _: None, bool(earlier.get(hooks.ALLOWED)))
    extension.install(paths, parts, facts)
    omp.install(paths, parts)
    kept.unlink(missing_ok=True)
    locations.write_pointer(paths)
    if agents_md.holders(paths):
        agents_md.write_rule(paths)
    projects = sorted({project, *_packages(paths).get(str(root), {}).get("projects", ())})
    _update_record(paths, root, {"projects": projects, "was_listed": _is_listed(paths, root, projects)})
    if control.running_pid(paths) and (not installed or version.problem(paths)):
        control.stop(paths)
    if not control.running_pid(paths) and not paths.stop_marker.exists():
        if warning := bridge.warning(paths):
            raise Refused("unconfirmed", warning, "Run `omwatch start` when you are ready.")
        control.start(paths)
    _update_record(paths, root, {"fingerprint": fingerprint})


def add_extras(parts: Collection[str]) -> None:
    """Install the extras that these parts need, since nobody else can in a private environment."""
    if launcher.private_folder() and _missing_extras(parts):
        prefix = Path(sys.prefix)
        try:
            bootstrap.install(prefix, Path(str(read_json(prefix / bootstrap.MARKER).get("root"))), parts)
        except bootstrap.Failed as error:
            raise OmwatchError(
                "no_extra", "What those parts need could not be installed.", str(error)
            ) from None
        importlib.invalidate_caches()


def is_abandoned(paths: Paths) -> bool:
    """Whether this is the package's installation, and no agent has that package any more."""
    if not launcher.private_folder() or not (known := _packages(paths)):
        return False
    with contextlib.suppress(OSError):
        is_on_trial = time.time() - (folder_in(paths) / bootstrap.PACKAGES).stat().st_mtime < _TRIAL_SECONDS
        for root, facts in known.items():
            if _is_listed(paths, Path(root), facts.get("projects", ())):
                _update_record(paths, Path(root), {"was_listed": True})
                return False
            if Path(root).is_dir() and is_on_trial and not facts.get("was_listed"):
                return False
        return True
    return False


def leaves_if_abandoned(paths: Paths) -> bool:
    """For what another agent still starts after `pi remove`. A daemon that finds no package only cleans up."""
    if abandoned := is_abandoned(paths):
        none = subprocess.DEVNULL
        command = [*units.omwatch_command(), "run"]
        subprocess.Popen(command, cwd="/", stdin=none, stdout=none, stderr=none, start_new_session=True)
    return abandoned


def keep_choices(paths: Paths) -> None:
    """For when the package comes back: a guard that was on must not return off."""
    with contextlib.suppress(OSError):
        write_atomically(paths.agent / bootstrap.KEPT, manifest.path(paths).read_bytes())


def refuse_to_lose_extras(paths: Paths, parts: Collection[str]) -> None:
    """Another installation is about to remove the package's environment, and what runs from it."""
    if (
        (folder_in(paths) / bootstrap.CURRENT).exists()
        and not launcher.private_folder()
        and (lost := _missing_extras(parts))
    ):
        cause = f"The Pi package's omwatch has the extra {' and '.join(lost)}, and this one does not."
        fix = f"Install this one as '.[{','.join(lost)}]', or take out those parts with --without, or use --force."
        raise Refused("no_extra", cause, fix)


def _missing_extras(parts: Collection[str]) -> list[str]:
    needed = {bootstrap.EXTRAS[part] for part in parts if part in bootstrap.EXTRAS}
    return sorted(extra for extra in needed if not importlib.util.find_spec(_LIBRARIES[extra]))


def remove_environment(paths: Paths) -> list[Path]:
    """Returns the folder, if there was one."""
    folder = folder_in(paths)
    if not (folder / bootstrap.CURRENT).is_symlink():
        return []
    shutil.rmtree(folder, ignore_errors=True)
    return [folder]


def _is_listed(paths: Paths, root: Path, projects: Collection[str]) -> bool:
    folders = (paths.agent, *(Path(project, ".pi") for project in projects))
    return any(pi_settings.may_list(folder, root, paths.agent) for folder in folders) or omp.has_plugin(root)


def _packages(paths: Paths) -> dict[str, Any]:
    return read_json(folder_in(paths) / bootstrap.PACKAGES)


def _update_record(paths: Paths, root: Path, facts: dict[str, Any]) -> None:
    known = _packages(paths)
    if (noted := known | {str(root): known.get(str(root), {}) | facts}) != known:
        write_atomically(folder_in(paths) / bootstrap.PACKAGES, json.dumps(noted, indent=2).encode())


def main() -> None:
    root, fingerprint, project = sys.argv[1:]
    try:
        take_over(Paths.from_environment(), Path(root), fingerprint, project)
    except Exception as error:
        sys.exit(str(errors.explain(error)))


if __name__ == "__main__":
    main()
