"""`make test-lowest` proves the lower bounds only if it installs exactly them."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parent.parent
DEPENDENCIES = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]


def specifiers(requirement):
    return [(specifier.operator, Version(specifier.version)) for specifier in requirement.specifier]


def pins(file):
    lines = (line.partition("#")[0].strip() for line in (ROOT / file).read_text().splitlines())
    return {canonicalize_name(pin.name): specifiers(pin) for pin in map(Requirement, filter(None, lines))}


@pytest.mark.parametrize("dependency", list(map(Requirement, DEPENDENCIES)), ids=lambda dependency: dependency.name)
def test_the_lowest_pin_is_the_lower_bound(dependency):
    (bound,) = (version for operator, version in specifiers(dependency) if operator == ">=")
    assert pins("constraints-lowest.txt").get(canonicalize_name(dependency.name)) == [("==", bound)]
