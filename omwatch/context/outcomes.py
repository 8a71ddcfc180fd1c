"""What came of each hint, read from the ledger, and the weights that follow."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from omwatch.context import signals
from omwatch.context.signals import SignalKind
from omwatch.model.entry import Action, ActionKind
from omwatch.privacy.admission import Admitted
from omwatch.sources import pi
from omwatch.store import hint_outcomes as stored
from omwatch.store.database import Database
from omwatch.system import clock

START, REWARD, PENALTY = 0.5, 0.1, 0.05

_STREAK = 3
_FREE_TRIALS = 3  # an agent can ignore a right hint, so one outcome says little
_PATIENCE = timedelta(hours=1)


class HintOutcome(StrEnum):
    ENDED = "the trouble ended"
    WENT_ON = "the trouble went on"
    UNKNOWN = "no sign either way"


@dataclass(frozen=True)
class Trial:
    memory_id: str
    session_id: str
    entry_id: str
    given_at: str
    signal: str
    outcome: str | None = None
    setbacks: int = 0
    successes: int = 0
    tool: str = ""
    """The one that failed last. Another tool's success, such as a read, says nothing."""

    def after(self, action: Action, at: str) -> Trial:
        """Three setbacks in a row mean that the trouble went on. Otherwise the end of the run decides."""
        if at < self.given_at or self.outcome:
            return self
        if datetime.fromisoformat(at) - datetime.fromisoformat(self.given_at) > _PATIENCE:
            return replace(self, outcome=HintOutcome.ENDED if self.successes else HintOutcome.UNKNOWN)
        counted, event = SignalKind(self.signal).counts, signals.event_of(action, 0)
        same_tool = counted != "error" or self.tool in ("", action.tool)
        if event and event.what == counted and same_tool:
            outcome = HintOutcome.WENT_ON if self.setbacks + 1 >= _STREAK else None
            return replace(self, setbacks=self.setbacks + 1, successes=0, outcome=outcome, tool=action.tool)
        if action.act is ActionKind.SUCCESS and counted == "error" and same_tool:
            return replace(self, setbacks=0, successes=self.successes + 1)
        if action.act is ActionKind.RUN_END and (self.successes or counted != "error"):
            return replace(self, outcome=HintOutcome.ENDED)
        return (
            replace(self, outcome=HintOutcome.WENT_ON)
            if action.act is ActionKind.RUN_END and self.setbacks
            else self
        )


def follow(db: Database, session_id: str, entries: Iterable[Admitted]) -> None:
    """Open a trial for each hint in these entries, and advance the open ones. Reading them again changes nothing."""
    trials = {trial.entry_id: trial for trial in itertools.starmap(Trial, stored.open_in(db, session_id))}
    for entry in entries:
        hint = pi.hint_in(entry)
        if not (trials or hint) or not (at := clock.normalise(entry.timestamp)):
            continue
        actions = list(pi.actions_in(entry))
        for action in actions:
            trials = {id: trial.after(action, at) for id, trial in trials.items()}
        if hint and hint.signal in tuple(SignalKind):
            trials[entry.id] = Trial(
                hint.memory_id, session_id, entry.id, at, hint.signal, tool=actions[0].tool if actions else ""
            )
    stored.save(db, map(astuple, trials.values()))


def history(db: Database, memory_id: str) -> list[Trial]:
    """Oldest first. A fork's copy of a hint is the same trial."""
    copies = (Trial(*row) for row in stored.of_memory(db, memory_id))
    return list({(trial.entry_id, trial.given_at): trial for trial in copies}.values())


def weight(trials: Sequence[Trial]) -> float:
    value = START
    for trial in trials:
        step = (
            REWARD
            if trial.outcome == HintOutcome.ENDED
            else -PENALTY
            if trial.outcome == HintOutcome.WENT_ON
            else 0
        )
        value = round(min(1, max(0, value + step)), 2)
    return value


def deserves_a_hint(trials: Sequence[Trial], kind: SignalKind, recorded_at: str, least: float) -> bool:
    """Still on trial against this sort of trouble, or proven, or recorded again since it was last tried."""
    judged = [
        trial
        for trial in trials
        if trial.outcome in (HintOutcome.ENDED, HintOutcome.WENT_ON)
        and SignalKind(trial.signal).counts == kind.counts
    ]
    return len(judged) < _FREE_TRIALS or weight(trials) >= least or recorded_at > judged[-1].given_at


def describe(trials: Sequence[Trial]) -> list[str]:
    lines = [f"Hint weight: {weight(trials):.2f}" + ("" if trials else " (untried)")]
    for trial in trials[-5:]:
        lines.append(
            f"Hinted {clock.local(trial.given_at)} on {trial.signal}: {trial.outcome or 'no outcome yet'}"
        )
    return lines
