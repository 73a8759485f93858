"""Tells the parts of pom.xml and build.gradle that steer the tests from those that build the code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from truegreen.languages.base import EditKind

_TEST_ELEMENT = re.compile(
    r"(.*/)?build/test(SourceDirectory|OutputDirectory|Resources)"
    r"|(.*/)?properties/(skipTests|test|groups|excludedGroups|argLine|(maven\.test|surefire|failsafe)\..*)"
)
_POM_PARTS = {
    EditKind.COMMENTS: r"version|properties/(revision|project\.build\.outputTimestamp)",
    EditKind.DEPENDENCIES: r"dependencies|dependencyManagement|parent/version|properties/.*[vV]ersion"
    r"|(.*/)?plugin/version",
    EditKind.METADATA: r"name|description|url|inceptionYear|organization|licenses|developers|contributors"
    r"|mailingLists|scm|issueManagement|ciManagement|distributionManagement|reporting",
}
_GRADLE_TESTS = re.compile(
    rb"\s*(test([A-Z]\w*)?\b|testing\b|tasks\.test\b|tasks\.\w+\W+[tT]est\b|sourceSets\.test\b)"
)
_GRADLE_PARTS = {
    EditKind.COMMENTS: rb"(?m)^\s*(//.*|version\s*=?\s*[\"'][\w.+-]*[\"']\s*)$",
    EditKind.DEPENDENCIES: rb"(?m)^\s*(api|implementation|compileOnly|runtimeOnly|annotationProcessor)"
    rb"[ (]+(platform\()?([\"'][\w.:+-]+[\"']|libs\.[\w.]+)\)*\s*$",
}


def splice_pom(source: bytes | None, harness: bytes | None) -> bytes | None:
    """Give one version the other's test plugins, test dependencies, test folders and test properties."""
    ours, theirs = _parse(source), _parse(harness)
    if ours is None or theirs is None:
        return source
    old, new = list(_test_parts(ours)), list(_test_parts(theirs))
    if [(path, _shape(part)) for path, _, part in old] == [(path, _shape(part)) for path, _, part in new]:
        return source
    for _, parent, part in old:
        parent.remove(part)
    for path, _, part in new:
        _folder_at(ours, path).append(part)
    # A new test dependency may take its version from a new property.
    used = {name for _, _, part in new for name in re.findall(r"\$\{(.+?)\}", "".join(part.itertext()))}
    known = {each.tag for each in ours.iterfind("properties/*")}
    for each in theirs.iterfind("properties/*"):
        if each.tag in used - known:
            _folder_at(ours, "properties/").append(each)
    return bytes(ElementTree.tostring(ours, encoding="utf-8"))


def pom_edit_kinds(before: bytes | None, after: bytes | None) -> set[EditKind]:
    old, new = _parse(before), _parse(after)
    if old is None or new is None:
        return {EditKind.CODE}
    found = set()
    for kind, pattern in _POM_PARTS.items():
        if _take(old, pattern) != _take(new, pattern):
            found.add(kind)
    return found | {EditKind.CODE} if _shape(old) != _shape(new) else found or {EditKind.COMMENTS}


def splice_gradle(source: bytes | None, harness: bytes | None) -> bytes | None:
    """Give one version the other's test blocks and test dependencies."""
    if source is None or harness is None:
        return source
    ours, theirs = list(_marked(source)), list(_marked(harness))
    lines: list[bytes] = []
    for _, start, end, first, last in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        old, new = ours[start:end], theirs[first:last]
        if old == new:
            lines += [line for line, _ in old]
            continue
        tests = [line for line, for_tests in new if for_tests]
        if tests and any(re.search(rb"[{}]", line) for line, for_tests in old + new if not for_tests):
            return harness  # the block that holds them changed too, so it is not clear where they go
        lines += [*(line for line, for_tests in old if not for_tests), *tests]
    return source if lines == [line for line, _ in ours] else b"\n".join(lines)


def gradle_edit_kinds(before: bytes | None, after: bytes | None) -> set[EditKind]:
    old, new, found = before or b"", after or b"", set()
    for kind, pattern in _GRADLE_PARTS.items():
        taken = [[match[0].split() for match in re.finditer(pattern, text)] for text in (old, new)]
        found |= {kind} if taken[0] != taken[1] else set()
        old, new = re.sub(pattern, b"", old), re.sub(pattern, b"", new)
    code = [[line.strip() for line in text.splitlines() if line.strip()] for text in (old, new)]
    return found | {EditKind.CODE} if code[0] != code[1] else found or {EditKind.COMMENTS}


def _marked(content: bytes) -> Iterator[tuple[bytes, bool]]:
    """Each line, and whether it belongs to a statement about the tests."""
    depth = 0
    for line in content.split(b"\n"):
        for_tests = depth > 0 or bool(_GRADLE_TESTS.match(line))
        if for_tests:
            code = re.sub(rb"""'[^']*'|"[^"]*"|//.*""", b"", line)
            depth = max(0, depth + len(re.findall(rb"[{(]", code)) - len(re.findall(rb"[})]", code)))
        yield line, for_tests


def _parse(content: bytes | None) -> Element | None:
    """Parse a POM and drop its namespace, which Maven does not need."""
    try:
        root = ElementTree.fromstring(content or b"")
    except (ElementTree.ParseError, LookupError, ValueError):
        return None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    root.attrib.clear()
    return root


def _test_parts(parent: Element, path: str = "") -> Iterator[tuple[str, Element, Element]]:
    for part in parent:
        inner = path + part.tag
        if part.tag == "profile":  # it has no path of its own, so it goes whole
            yield from [(path, parent, part)] if any(_test_parts(part)) else []
        elif (
            _TEST_ELEMENT.fullmatch(inner)
            or (part.tag == "dependency" and (part.findtext("scope") or "").strip() == "test")
            or (part.tag == "plugin" and re.search("surefire|failsafe", part.findtext("artifactId") or ""))
        ):
            yield path, parent, part
        elif part.tag != "plugin":
            yield from _test_parts(part, f"{inner}/")


def _folder_at(element: Element, path: str) -> Element:
    for tag in filter(None, path.split("/")):
        found = element.find(tag)
        element = ElementTree.SubElement(element, tag) if found is None else found
    return element


def _take(parent: Element, pattern: str, path: str = "") -> list[object]:
    """Remove the elements at these paths, and give their shapes."""
    taken: list[object] = []
    for part in list(parent):
        if re.fullmatch(pattern, path + part.tag):
            parent.remove(part)
            taken += filter(None, [_shape(part)])
        else:
            taken += _take(part, pattern, f"{path}{part.tag}/")
    return taken


def _shape(element: Element) -> object:
    """Return a comparable form of an element, or None for an empty list, which a splice may leave."""
    parts, text = list(filter(None, map(_shape, element))), (element.text or "").strip()
    is_list = element.tag in ("build", "plugins", "properties", "dependencies", "profiles")
    return None if is_list and not parts else (element.tag, text, sorted(element.attrib.items()), parts)
