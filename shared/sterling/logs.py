"""One JSON object a line (key=value on a terminal), with ids and never a post's text or a secret."""

import json
import logging
import os
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

ids: ContextVar[dict[str, object] | None] = ContextVar("ids", default=None)  # added to each line: job, campaign

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "data"}
# Other errors may quote the value that caused them, so their messages appear only at STERLING_LOG=debug.
_QUOTE_NO_DATA = (AssertionError, AttributeError, ImportError, IndexError, MemoryError, NameError, OSError, TypeError)


class Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool, debug: bool) -> None:
        super().__init__()
        self.as_json, self.debug = as_json, debug

    def format(self, record: logging.LogRecord) -> str:
        time, message = datetime.fromtimestamp(record.created, UTC), record.getMessage()
        details = (ids.get() or {}) | {name: value for name, value in vars(record).items() if name not in _BUILT_IN}
        details = {name: value for name, value in details.items() if value is not None}
        trace = {"traceback": self.trace(record.exc_info[1])} if record.exc_info and record.exc_info[1] else {}
        if self.as_json:
            head = {"time": time.isoformat(timespec="milliseconds"), "level": record.levelname.lower()}
            return json.dumps(head | {"logger": record.name, "message": message} | details | trace, default=str)
        pairs = "".join(f" {name}={value}" for name, value in details.items())
        return "\n".join([f"{time.astimezone():%X} {record.levelname.lower()} {message}{pairs}", *trace.values()])

    def trace(self, error: BaseException) -> str:
        message = f": {error}" if self.debug or isinstance(error, _QUOTE_NO_DATA) else ""
        cause = self.trace(error.__cause__) + "\n" if error.__cause__ else ""
        return cause + "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__ + message


def configure() -> None:
    level = (os.environ.get("STERLING_LOG") or "info").upper()
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(as_json=not sys.stderr.isatty(), debug=level == "DEBUG"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("sterling", "sterling_coordinator", "sterling_ingest", "sterling_trainer", "sterling_inference"):
        logging.getLogger(name).setLevel(logging.getLevelNamesMapping().get(level, logging.INFO))
