"""A test cannot have a user manager of its own. This script keeps its rules for finding and linking a unit."""

RUN_UNIT = """eval "exec $(sed -n 's/^ExecStart=//p' "$own")" </dev/null >/dev/null 2>&1 & echo $! > ~/systemctl.pid"""
_SCRIPT = """#!/bin/sh
echo "$@" >> "$HOME/systemctl.calls"
own="$HOME/.config/systemd/user/omwatch.service"  # it looks here, whatever the shell's XDG_CONFIG_HOME
for last; do :; done
case "$2" in
enable)
    [ "$last" = "$own" ] && exit
    if [ -e "$own" ] && [ "$(readlink "$own")" != "$last" ] && ! [ -L "$own" -a "$3" = --force ]; then
        echo "Failed to enable unit: File $own already exists." >&2; exit 1
    fi
    mkdir -p "${own%/*}" && ln -sf "$last" "$own";;
disable) if [ -L "$own" ]; then rm "$own"; fi;;
show) case "$*" in
    *FragmentPath*) if [ -e "$own" ]; then echo "$own"; fi;;
    *MainPID*) cat "$HOME/systemctl.pid";;
    esac;;
start) ON_START;;
esac
"""


def script_systemctl(home, on_start=RUN_UNIT):
    """Returns a function that gives the verbs that it was called with."""
    (home.bin / "systemctl").write_text(_SCRIPT.replace("ON_START", on_start))
    (home.bin / "systemctl").chmod(0o755)
    return lambda: [line.split()[1] for line in (home.root / "systemctl.calls").read_text().splitlines()]
