"""Says when a vendor's export changes meaning. Each function runs the `semdrift` program that came with this package.

report = semdrift.check("orders", frame, date="2026-03-10")
report.raise_if_held()
"""

from ._commands import check, diff, profile
from ._data import Data, Frame
from ._program import SemdriftError
from ._results import Column, Finding, LoadHeld, Profile, Report, Skipped, Value

__all__ = [
    "Column",
    "Data",
    "Finding",
    "Frame",
    "LoadHeld",
    "Profile",
    "Report",
    "SemdriftError",
    "Skipped",
    "Value",
    "check",
    "diff",
    "profile",
]
