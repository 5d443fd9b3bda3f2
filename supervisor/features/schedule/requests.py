"""What the command line and the Control UI ask the gateway about jobs.

Jobs and runs are those of `jobs.py`, which a gateway that has none does not load.
"""

from typing import Any

from agentproc.protocol.frames import Request


class JobsChanged(Request[None, None]):
    """The store has been written to."""


class ListJobs(Request[None, list[Any]]):
    """Every job, the soonest first, each also with `keptBy` and `onHold`."""


class SaveJob(Request[None, Any]):
    """Add a job with the owner's rights or, given an `id`, patch that one. The answer is the job."""

    fields: dict[str, Any]
    id: str | None = None


class RemoveJob(Request[None, None]):
    id: str


class RunJob(Request[None, str]):
    """The answer is the run's id, and comes before the run ends."""

    id: str


class ListJobRuns(Request[None, list[Any]]):
    """The newest first, of one job or of all."""

    id: str | None = None
    limit: int = 50


JobRequest = JobsChanged | ListJobs | SaveJob | RemoveJob | RunJob | ListJobRuns
