"""Where a model's recorded replies are kept: beside each test file."""

from datetime import UTC, datetime
from pathlib import Path

from flowc.testing.cases import Case, Result
from flowc_runtime import ConfigError
from flowc_runtime.models.recording import Recording, Tape


class Recordings:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._read: dict[Path, Recording] = {}

    def recorder(self, case: Case) -> Tape:
        self._recording(case)  # a damaged file is refused before any model is paid
        return Tape(datetime.now(UTC).replace(microsecond=0))

    def replayer(self, case: Case) -> Tape | None:
        recorded = self._path(case).exists()
        return self._recording(case).replayer(case.key) if recorded else None

    def keep(self, result: Result, tape: Tape) -> None:
        """A run that a model's outage spoilt does not replace a good recording."""
        case, recording = result.case, self._recording(result.case)
        outage = any(isinstance(call.reply, str) for call in tape.exchanges)
        if result.failures and (outage or not tape.exchanges):
            return
        if tape.exchanges or case.key in recording.tapes:
            recording.tapes[case.key] = tape
            try:
                recording.write(path := self._path(case))
            except OSError as error:
                message = f"{path} cannot be written: {error.strerror}"
                raise ConfigError(message) from None

    def _recording(self, case: Case) -> Recording:
        if (path := self._path(case)) not in self._read:
            self._read[path] = Recording.read(path) if path.exists() else Recording()
        return self._read[path]

    def _path(self, case: Case) -> Path:
        return (self._root / case.file).with_suffix(".recording.json")
