"""The changes that other threads may ask the writer to make."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Generic, Protocol, TypeVar

from omwatch.store.database import Database

T = TypeVar("T")


class Job(ABC, Generic[T]):
    """A change to the archive. Each kind is a frozen dataclass, declared beside the code that it concerns."""

    @abstractmethod
    def run(self, db: Database) -> T:
        """Make the change. The writer calls this on its own thread, inside a transaction."""


class JobRunner(Protocol):
    def run(self, job: Job[T], /) -> T:
        """Run the job, wait for the commit, and return the job's result."""
