"""Keeps, of the listings of each crate's API, the names that the manual shows.

Usage: promised.py MANUAL LISTINGS OUT. A member counts if its name is in the code of a page, and its
type is either on that page too or in the signature of something that counts there.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

# About working on Tenon, rather than using it.
NOT_FOR_USERS = {"architecture.md", "compatibility.md", "performance.md"}
# No page shows their Rust API, though some of their names are everyday words.
UNDOCUMENTED = {"front_matter", "http", "index", "runtime", "text"}
# Of the kit, users are shown only these modules.
KIT_MODULES = ("bundled", "secrets", "serving", "usage")

ITEM = re.compile(r"pub (?:async |const |unsafe )*(?:\w+ )?(tenon_[\w:]+)(?:<[^>]*>(::\w+))?")
TRAITS = re.compile(r"impl.* for &?(tenon_[\w:]+)")


@dataclass(frozen=True)
class Item:
    line: str
    # The type that it belongs to, if it is not at the top of its module.
    owner: str | None
    # None for the list of a type's traits.
    name: str | None


def shown_words(root: Path) -> list[set[str]]:
    """The words in the code of each page."""
    pages = [root / "README.md", *(page for page in root.glob("docs/*.md") if page.name not in NOT_FOR_USERS)]
    code = [" ".join(re.findall(r"```.*?```|`[^`\n]+`", page.read_text(), re.DOTALL)) for page in pages]
    code += [example.read_text() for example in root.glob("examples/rust/*.rs")]
    return [set(re.findall(r"\w+", text)) for text in code]


def parse(line: str) -> Item | None:
    found = TRAITS.match(line) or ITEM.search(line)
    if not found:
        return None
    crate, *path = "".join(filter(None, found.groups())).rstrip(":").split("::")
    if not path or (crate == "tenon_kit" and path[0] not in KIT_MODULES):
        return None
    if line.startswith("impl"):
        return Item(line, path[-1], None)
    types = [part for part in path[:-1] if part[:1].isupper()]
    return Item(line, types[0] if types else None, path[-1])


def promised(items: list[Item], words: set[str]) -> set[Item]:
    types = set(words)

    def counts(item: Item) -> bool:
        if item.owner is None:
            return item.name in types
        return item.owner in types and (item.name is None or item.name in words)

    while True:
        kept = set(filter(counts, items))
        named = {name for item in kept if item.name for name in re.findall(r"::([A-Z]\w*)", item.line)}
        if named <= types:
            return kept
        types |= named


def main() -> None:
    root, listings, out = map(Path, sys.argv[1:])
    crates = {
        file.name: [item for item in map(parse, file.read_text().splitlines()) if item]
        for file in listings.glob("*.txt")
        if file.stem.removeprefix("tenon_") not in UNDOCUMENTED
    }
    everything = [item for items in crates.values() for item in items]
    kept = {item for words in shown_words(root) for item in promised(everything, words)}
    # Each feature's module.
    kept |= {item for item in everything if re.fullmatch(r"pub (use|mod) tenon_agent::\w+", item.line)}
    out.mkdir(parents=True)
    for name, items in crates.items():
        if lines := [item.line + "\n" for item in items if item in kept]:
            (out / name).write_text("".join(lines))


if __name__ == "__main__":
    main()
