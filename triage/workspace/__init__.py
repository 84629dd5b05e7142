"""The use cases, one module a topic. `Workspace` is the only door for front ends."""

from triage.workspace.exporting import Exporting
from triage.workspace.gate import Gate
from triage.workspace.leaks import Leaking
from triage.workspace.organising import Organising
from triage.workspace.overview import Overviewing
from triage.workspace.preferences import Preferring
from triage.workspace.querying import Querying
from triage.workspace.replenishing import Replenishing
from triage.workspace.reporting import Reporting
from triage.workspace.settings import Settings
from triage.workspace.verifying import Verifying


class Workspace(
    Verifying,
    Exporting,
    Organising,
    Replenishing,
    Reporting,
    Preferring,
    Querying,
    Settings,
    Leaking,
    Gate,
    Overviewing,
):
    """One dataset's runs and decisions: at `path`, in TRIAGE_WORKSPACE, or in the nearest `.triage` folder.

    Each call sees whatever other processes have added, and threads may share one object.
    """
