"""What a picture holds."""

import struct
import subprocess
from xml.etree import ElementTree


def svg_texts(path):
    nodes = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(node.itertext()).strip() for node in nodes]


def pdf_text(path):
    return subprocess.check_output(["pdftotext", path, "-"], text=True)


def png_size(path):
    data = path.read_bytes()
    assert data.startswith(b"\x89PNG")
    assert data.endswith(b"IEND\xaeB`\x82")
    return struct.unpack(">II", data[16:24])


def script_lines(script):
    """The points of each line in a gnuplot script, as lists of unbroken runs of number rows."""
    blocks = [part.partition("END\n")[0] for part in script.split("<< END\n")[1:]]
    return [
        [
            [[float(n) for n in row.split()] for row in run.splitlines()]
            for run in block.split("\n\n")
        ]
        for block in blocks
    ]
