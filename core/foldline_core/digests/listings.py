"""Digests of file listings and of searches through files: each folder or file is named once."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from foldline_core.digests.code import DEFINITION
from foldline_core.digests.draft import LINE_CHARS, MOST_LINES, Cut, Draft, best_lines, counted
from foldline_core.digests.focus import Focus, relevance
from foldline_core.digests.values import shorten

SAMPLE_LINES = 100
LISTED_SHARE = 0.6
ASKED_PATHS = 12
ASKED_SHARE = 0.3
ASKED_STEP = 3
"""Each further path that matches the request is ranked after about this many more names from the top folder."""
MATCH_CHARS = 140

SEARCH_HIT = re.compile(r"(?P<path>[\w./@+\\-]*[./][\w-]+)(?::|-(?=\d+-))(?!//|:)(?P<text>.*)")
_LONG_FORM = re.compile(r"(?P<type>[-dl])[-rwxsStT]{9}\S*(?:\s+\S+){7}\s+(?P<name>.+)")
_TOTAL = re.compile(r"total [\d.]+[KMG]?")
_PATH = re.compile(r"(?=.*[A-Za-z])[\w./@+~\\-]+", re.ASCII)


def _mostly(lines: Sequence[str], *patterns: re.Pattern[str]) -> bool:
    sample = [line[:LINE_CHARS].strip() for line in lines[:: len(lines) // SAMPLE_LINES + 1]]
    return sum(any(pattern.fullmatch(line) for pattern in patterns) for line in sample) > LISTED_SHARE * len(sample)


def is_listing(lines: Sequence[str]) -> bool:
    return _mostly(lines, _PATH, _LONG_FORM)


def is_search(lines: Sequence[str]) -> bool:
    return _mostly([line for line in lines if line != "--"], SEARCH_HIT)


def digest_listing(lines: Sequence[str], focus: Focus) -> Draft:
    paths, remarks = [], []
    folder = ""
    for line in lines:
        line = line[: 2 * LINE_CHARS].strip()
        if entry := _LONG_FORM.fullmatch(line):
            if entry["name"] not in (".", ".."):
                paths.append(folder + entry["name"] + "/" * (entry["type"] == "d"))
        elif _PATH.fullmatch(line):
            paths.append(folder + line)
        elif line.endswith(":") and (line == ".:" or _PATH.fullmatch(line[:-1])):
            folder = line[:-1].rstrip("/") + "/"
        elif not _TOTAL.fullmatch(line):
            remarks.append(line)
    return Draft(counted(len(paths), "path"), _listing_cuts(paths, remarks, focus))


def _listing_cuts(paths: list[str], remarks: list[str], focus: Focus) -> Iterator[Cut]:
    """Rank the paths that match the request first, in full. Then list the folders from the top down, name by name."""
    asked = relevance(paths, focus)
    whole = sorted(asked, key=lambda index: (-asked[index], len(paths[index])))[:ASKED_PATHS]
    whole = [index for index in whole if asked[index] > ASKED_SHARE and "/" in paths[index].strip("/")]
    ranked = [(ASKED_STEP * (line - 1), line, 0, paths[index]) for line, index in enumerate(whole)]
    folders: defaultdict[str, list[str]] = defaultdict(list)
    for index in sorted(range(len(paths)), key=lambda index: -asked.get(index, 0)):
        if index not in whole:
            cut = paths[index].rfind("/", 0, -1) + 1
            folders[paths[index][:cut]].append(paths[index][cut:])
    names = sorted(folders)
    root = names[0] if names and names[-1].startswith(names[0]) else ""
    for line, folder in enumerate(names, len(whole)):
        depth = folder.count("/") - root.count("/")
        label = folder if folder == root else "…/" * bool(root) + folder.removeprefix(root)
        lead = f"{label} ({len(folders[folder])}): " if folder else ""
        for column, name in enumerate(folders[folder][:MOST_LINES]):
            ranked.append(((1 + column) * 4 ** min(depth, 8), line, column, f", {name}" if column else lead + name))
    ranked += [
        (5 * (1 + i), len(whole) + len(names) + i, 0, shorten(remark, LINE_CHARS)) for i, remark in enumerate(remarks)
    ]
    for _, line, column, text in sorted(ranked):
        yield line, column, text


def digest_search(lines: Sequence[str]) -> Draft:
    files: defaultdict[str, list[str]] = defaultdict(list)
    for line in lines:
        hit = SEARCH_HIT.fullmatch(line[: 2 * LINE_CHARS])
        if line != "--":
            files[hit["path"] if hit else ""].append(" ".join((hit["text"] if hit else line[: 2 * LINE_CHARS]).split()))
    shown: list[str] = []
    scores: list[float] = []
    for path, hits in files.items():
        start = len(shown)
        for position, text in enumerate(hits):
            defines = bool(DEFINITION.match(text.lstrip("0123456789:-")))
            shown.append(" " * bool(path) + shorten(text, MATCH_CHARS))
            scores.append(2 * defines + 1 / (1 + position))
        if path:
            # Rank a file's name above its best match, so that no match is shown without its file.
            shown.insert(start, f"{path} ({len(hits)}):")
            scores.insert(start, max(scores[start:]) + 1.5)
    found = sum(len(hits) for path, hits in files.items() if path)
    return Draft(
        f"{counted(found, 'line')} from {counted(len(files.keys() - {''}), 'file')}", best_lines(shown, scores)
    )
