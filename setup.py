"""Says where the packages are. Everything else is in pyproject.toml."""

from setuptools import find_packages, setup

CONFIGS = [f"object_detection.configs{inner}" for inner in ("", ".models", ".recipes")]
DATA = ["object_detection.data", "object_detection.reports.templates"]

setup(
    packages=[*find_packages(include=["object_detection*"]), *CONFIGS, *DATA],
    package_dir={"object_detection": "object_detection", "object_detection.configs": "configs"},
)
