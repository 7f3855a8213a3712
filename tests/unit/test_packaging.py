"""An image installs one extra, so that extra must bring everything its service imports."""

import runpy
import sys
from importlib import metadata

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

SERVICES = ["coordinator", "ingest", "trainer", "inference"]


def installed_with(lines, extras=()):
    """The names of these requirements, and of all that they require in turn."""
    names = set()
    for wanted in map(Requirement, lines):
        if not wanted.marker or any(wanted.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            names.add(canonicalize_name(wanted.name))
            if found := next(iter(metadata.distributions(name=wanted.name)), None):
                names |= installed_with(found.requires or [], wanted.extras)
    return names


@pytest.fixture
def requirements(pytestconfig, monkeypatch):
    monkeypatch.chdir(pytestconfig.rootpath)
    return runpy.run_path("infra/requirements.py")["requirements"]


def test_each_extra_brings_what_its_service_imports(requirements):
    owners = metadata.packages_distributions() | {"onnxruntime": ["onnxruntime"]}
    missing = {}
    for service in SERVICES:
        package = f"sterling_{service}"
        graph = grimp.build_graph(package, "sterling", include_external_packages=True, cache_dir=None)
        modules = {name.split(".")[0] for name in graph.find_upstream_modules(package, as_package=True)}
        # Shared modules import joblib and gunicorn inside the functions that only some services call.
        modules -= {"sterling", package, "compression", "joblib", "gunicorn", *sys.stdlib_module_names}
        provided = installed_with(requirements(service))
        missing[service] = {name for name in modules if not provided & set(map(canonicalize_name, owners[name]))}
    assert missing == {service: set() for service in SERVICES}


@pytest.mark.parametrize("extra", ["all", "all-gpu", "trainer", "inference", "inference-gpu"])
def test_an_extra_has_exactly_one_onnx_runtime(requirements, extra):
    assert sum(line.startswith("onnxruntime") for line in requirements(extra)) == 1
