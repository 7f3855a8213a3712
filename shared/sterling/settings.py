"""How a service finds the rest of its deployment: environment variables, with defaults that suit one data folder."""

import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from sterling.core.errors import Invalid


def _variable(name: str, default: str = "") -> str:
    """STERLING_<name>, or the content of the file that STERLING_<name>_FILE names."""
    if file := os.environ.get(f"STERLING_{name}_FILE"):
        try:
            return Path(file).read_text().strip()
        except OSError as error:
            raise Invalid(f"Cannot read {file} ({error.strerror}), which STERLING_{name}_FILE names.") from error
    return os.environ.get(f"STERLING_{name}") or default


@dataclass(frozen=True)
class Settings:
    data: Path
    database_url: str
    artifacts_url: str
    broker_url: str = ""  # without one, workers poll the jobs table
    inference_url: str = "http://127.0.0.1:8401"
    bind: str = "127.0.0.1:8400"  # where this service listens, in gunicorn's notation
    public_url: str = "http://127.0.0.1:8400"
    webhook_url: str = ""

    @classmethod
    def from_env(cls, data: Path | None = None) -> "Settings":
        data = (data or Path(_variable("DATA", "data"))).resolve()
        return cls(
            data=data,
            database_url=_variable("DATABASE_URL", f"sqlite:///{data / 'sterling.db'}"),
            artifacts_url=_variable("ARTIFACTS_URL", str(data / "artifacts")),
            broker_url=_variable("BROKER_URL"),
            inference_url=_variable("INFERENCE_URL", cls.inference_url),
            bind=_variable("BIND", cls.bind),
            public_url=_variable("PUBLIC_URL", cls.public_url),
            webhook_url=_variable("WEBHOOK_URL"),
        )

    def require_data(self) -> None:
        """For commands that must not make a new, empty project out of a mistyped folder."""
        if self.database_url.startswith("sqlite") and not Path(self.database_url.removeprefix("sqlite:///")).is_file():
            raise Invalid(
                f"There is no Sterling data in {self.data}. Name the folder with --data or, under Docker, "
                "run this command after `docker compose exec coordinator`."
            )


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise Invalid(
            f"Cannot write to the data folder {folder} ({error.strerror}). Choose another, or make it writable."
        ) from error


def resolve_model(name: str) -> str:
    """A folder among the deployment's models, else the name if Hugging Face could know it. No other path is read."""
    roots = _variable("MODELS", str(Settings.from_env().data / "models")).split(os.pathsep)
    for root in (Path(root).absolute() for root in roots):
        folder = Path(os.path.normpath(root / name))
        if folder.is_relative_to(root) and os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on odd names)
            return str(folder)
    if re.fullmatch(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", name, re.ASCII) and not Path(name).exists():
        return name
    raise Invalid(
        f"Unknown model {name!r}: it is neither a Hugging Face name nor a folder in {' or '.join(roots)}. "
        "Put the folder there, or start Sterling with STERLING_MODELS set to the folder that holds it."
    )


def cpu_count() -> int:
    """Threads for number crunching: STERLING_THREADS, or the cores that this process and its container may use."""
    if threads := _variable("THREADS"):
        if not threads.isdecimal() or not int(threads):
            raise Invalid(f"STERLING_THREADS must be a whole number above 0, not {threads!r}.")
        return int(threads)
    from joblib import cpu_count as usable_cores  # slow to import, and only the model services have it

    return int(usable_cores())


def requested_device() -> str:
    """STERLING_DEVICE: "cpu", "cuda", or "auto" for a GPU if there is one."""
    wanted = _variable("DEVICE", "auto")
    if wanted not in ("auto", "cpu", "cuda"):
        raise Invalid(f"STERLING_DEVICE must be auto, cpu or cuda, not {wanted!r}.")
    return wanted
