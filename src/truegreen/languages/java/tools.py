"""Finds the JDK, Maven or Gradle, and the dependencies that the user has downloaded."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

from truegreen.languages.base import Toolchain
from truegreen.languages.external.tools import DOWNLOADS, has_downloads, shown, stamp
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.sandbox import Mount

WRAPPERS = {
    "mvn": ".mvn/wrapper/maven-wrapper.properties",
    "gradle": "gradle/wrapper/gradle-wrapper.properties",
}
_IMAGES = {"mvn": "maven:3", "gradle": "gradle:8"}
# The quick compiler suits a short build. Its frames are larger, and javac recurses deeply.
_SHORT_LIVED = "-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1 -Xss8m"


def find_tools(checkouts: SandboxedCheckouts, tool: str, wrapper: bytes) -> Toolchain:
    """Mount only programs and downloaded artifacts: the files beside them hold passwords."""
    programs = (
        [_java(), _distribution(tool, wrapper) or _on_path(tool)] if checkouts.sandbox.shares_system else []
    )
    homes = [program.parent.parent for program in programs if program]
    repository, caches = maven_repository(checkouts), _gradle_home() / "caches"
    downloaded = (
        [] if _is_set_up(checkouts) else [repository, *([caches / "modules-2"] if tool == "gradle" else [])]
    )
    env = {"MAVEN_OPTS": _SHORT_LIVED, "GRADLE_OPTS": _SHORT_LIVED}
    if programs and programs[0]:
        env["JAVA_HOME"] = str(homes[0])
    if _is_set_up(checkouts):
        caches = DOWNLOADS / "gradle" / "caches"
        env["GRADLE_USER_HOME"] = str(caches.parent)
    if " " not in str(repository):  # for the user's own commands; the launcher splits this at spaces
        env["MAVEN_OPTS"] += f" -Dmaven.repo.local={repository}"
    if (caches / "modules-2").is_dir():
        env["GRADLE_RO_DEP_CACHE"] = str(caches)
    # Not a whole prefix, which may be ~/.local.
    parts = [
        home / name
        for home in homes
        for name in ("bin", "boot", "conf", "jmods", "lib", "libexec", "release")
    ]
    return Toolchain(
        {},
        stamp(folder for top in downloaded for folder in [top, *top.glob("*/*")]),
        [
            *shown([*parts, *downloaded]),
            *_maven_configuration(checkouts, homes[-1:] if tool == "mvn" else []),
        ],
        [home / "bin" for home in homes],
        env,
        image=_IMAGES[tool],
    )


def maven_repository(checkouts: SandboxedCheckouts) -> Path:
    if _is_set_up(checkouts):
        return DOWNLOADS / "maven"
    folder = Path.home() / ".m2"
    try:
        chosen = ElementTree.parse(folder / "settings.xml").findtext("{*}localRepository") or ""
    except (OSError, ElementTree.ParseError):
        chosen = ""
    path = Path(chosen.strip().replace("${user.home}", str(Path.home())))
    return path if path.is_absolute() else folder / "repository"


def _is_set_up(checkouts: SandboxedCheckouts) -> bool:
    """Whether the user's set-up command downloads the dependencies."""
    return has_downloads(checkouts) and bool(re.search(r"\b(mvn|gradle)w?\b", checkouts.settings.setup or ""))


def _gradle_home() -> Path:
    return Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle")


def _java() -> Path | None:
    chosen = Path(os.environ.get("JAVA_HOME", ""), "bin", "java")
    return chosen.resolve() if chosen.is_absolute() and chosen.exists() else _on_path("java")


def _on_path(program: str) -> Path | None:
    found = shutil.which(program)
    return Path(found).resolve() if found else None


def _distribution(tool: str, wrapper: bytes) -> Path | None:
    """The version that the project's wrapper names, if the wrapper has downloaded it."""
    named = re.search(rb"(?m)^distributionUrl=.*/(\w[\w.-]*?)-(bin|all)\.zip", wrapper)
    if not named:
        return None
    top = (Path.home() / ".m2" if tool == "mvn" else _gradle_home()) / "wrapper" / "dists"
    name = named[1].decode()
    folders = (f"{name}-*/*/{name}", f"{name}/*")
    return next((found for folder in folders for found in sorted(top.glob(f"{folder}/bin/{tool}"))), None)


def _maven_configuration(checkouts: SandboxedCheckouts, homes: list[Path]) -> list[Mount]:
    """Show the files that Maven starts from, with empty settings in place of the installation's own."""
    mounts = []
    for home in homes:
        links = [home / "bin" / "m2.conf", home / "conf" / "logging"]
        mounts += shown(path.resolve() for path in links if not path.resolve().is_relative_to(home))
        if (settings := (home / "conf" / "settings.xml").resolve()).is_file():
            empty = checkouts.new_folder("maven") / "settings.xml"
            empty.write_text("<settings/>\n")
            mounts.append(Mount(empty, settings))
    return mounts
