"""Collects the checker's diagnostics, each at the op that is being checked."""

from __future__ import annotations

from xdsl_ttnn.errors import Diagnostic, Position
from xdsl_ttnn.graph.program import Program, Step


class Findings:
    def __init__(self, program: Program) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.safe = True  # no fault, certain or possible, and no hazard
        self.subject = f"@{program.name}"
        self.position: Position | None = program.position
        self._doubted: set[tuple[str, str]] = set()

    def move_to(self, step: Step) -> None:
        """Makes `step` the subject. One that a plan added keeps the position of the op before."""
        kind = step.call.kind
        self.subject = kind if "." in kind else f"ttnn.{kind}"
        if step.origin:
            self.position = step.origin.position

    def move_to_return(self, program: Program) -> None:
        self.subject, self.position = "return", program.return_position or self.position

    def add(self, diagnostic: Diagnostic) -> None:
        self.safe = False
        self.diagnostics.append(diagnostic)

    def report(self, severity: str, message: str, notes: tuple[str, ...] = ()) -> None:
        """Records a fault or a hazard, which makes the program unsafe."""
        self.add(Diagnostic(severity, f"{self.subject} {message}", self.position, notes))

    def doubt(self, message: str) -> None:
        """Warns about the op itself. The program stays safe, since no other plan would help."""
        self.diagnostics.append(Diagnostic("warning", f"{self.subject} {message}", self.position))

    def doubt_once(self, reason: str, verdict: str = "cannot be vouched for") -> None:
        """Warns at the first such op only: repeated layers would say it hundreds of times."""
        if (self.subject, reason) not in self._doubted:
            self._doubted.add((self.subject, reason))
            self.doubt(f"{verdict}, here or below: {reason}")
