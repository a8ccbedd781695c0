"""Matchwarden's Python API. It judges with the service's own code, and needs no broker."""

from matchwarden.moderator import Moderator
from matchwarden.verdicts import NameVerdict, Verdict
from stream_app.contract.errors import UserError

__all__ = ["Moderator", "NameVerdict", "UserError", "Verdict"]
