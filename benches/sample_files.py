"""The smallest documents and pictures that Tenon reads, at any size. Each document ends with `Quinces`."""

import json
import random
import struct
import zlib
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from extensions import words

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = (
    f'xmlns:r="{OFFICE}" '
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"'
)


def texts(count: int) -> list[str]:
    return [words(12) for _ in range(count - 1)] + ["Quinces"]


def relations(kind: str, targets: list[str]) -> str:
    rows = (f'<Relationship Id="r{n}" Type="{OFFICE}/{kind}" Target="{target}"/>' for n, target in enumerate(targets))
    return f"<Relationships>{''.join(rows)}</Relationships>"


def package(path: Path, main: str, kind: str, parts: list[str]) -> None:
    """An Office file: a main part, which names the other parts as `r0`, `r1` and so on."""
    names = [f"part{number}.xml" for number in range(len(parts))]
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("_rels/.rels", relations("officeDocument", ["main.xml"]))
        archive.writestr("main.xml", main)
        archive.writestr("_rels/main.xml.rels", relations(kind, names))
        for name, part in zip(names, parts):
            archive.writestr(name, part)


def word(path: Path, count: int) -> None:
    body = "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in texts(count))
    package(path, f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>", "", [])


def excel(path: Path, count: int) -> None:
    rows = ""
    for number, text in enumerate(texts(count)):
        numbers = f"<c><v>{number}.5</v></c>" * 9
        rows += f'<row>{numbers}<c t="inlineStr"><is><t>{text}</t></is></c></row>'
    main = f'<workbook {NAMESPACES}><sheets><sheet name="All" r:id="r0"/></sheets></workbook>'
    package(path, main, "worksheet", [f"<worksheet><sheetData>{rows}</sheetData></worksheet>"])


def powerpoint(path: Path, count: int) -> None:
    shapes = (f"<p:sp><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>" for text in texts(count))
    slides = [f"<p:sld {NAMESPACES}><p:cSld><p:spTree>{shape}</p:spTree></p:cSld></p:sld>" for shape in shapes]
    ids = "".join(f'<p:sldId r:id="r{number}"/>' for number in range(count))
    package(path, f"<p:presentation {NAMESPACES}><p:sldIdLst>{ids}</p:sldIdLst></p:presentation>", "slide", slides)


def csv(path: Path, count: int) -> None:
    path.write_text("".join(f"{number},{text}\n" for number, text in enumerate(texts(count))))


def notebook(path: Path, count: int) -> None:
    cells = [{"cell_type": "code", "source": [text], "outputs": []} for text in texts(count)]
    path.write_text(json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}, indent=1))


def picture(path: Path, pixels: int) -> None:
    """A square PNG with slight noise, which packs about as badly as a photograph."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    side = int(pixels**0.5)
    chance = random.Random(path.name)
    greys = bytes(120 + value % 4 for value in range(256))
    rows = b"".join(b"\0" + chance.randbytes(3 * side).translate(greys) for _ in range(side))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows, 1)) + chunk(b"IEND", b""))
