"""Our declarations of NVML, against NVIDIA's own header."""

import re
import subprocess

from conftest import REFERENCES, REPOSITORY

OURS = (REPOSITORY / "src/collect/gpu/nvml.h").read_text()
LAYOUT = (REPOSITORY / "tests/support/nvml_layout.c").read_text()


def test_types_and_numbers_are_nvidias():
    flags = ["-fsyntax-only", "-I", REPOSITORY / "src", "-isystem", REFERENCES, "-xc", "-"]
    subprocess.run(["cc", *flags], input=LAYOUT, text=True, check=True)


def test_no_type_or_number_is_left_unchecked():
    names = re.findall(r"^    (NVML_\w+) =", OURS, re.M)
    names += re.findall(r"^struct (nvml_\w+) {", OURS, re.M)
    assert len(names) > 50
    assert [name for name in names if not re.search(rf"\b{name}\b", LAYOUT)] == []


def in_our_words(parameter, header):
    """One of NVIDIA's parameters, as nvml.h of ours would spell it."""
    kind = re.sub(r"\s*\w+$", "", parameter.strip()) if parameter != "void" else parameter
    name, pointer = kind.rstrip("* "), " *" * ("*" in kind)
    names = {theirs: f"struct {ours}" for ours, theirs in re.findall(r"SIZE\((\w+), (\w+)", LAYOUT)}
    names |= dict.fromkeys(re.findall(r"typedef enum[^{;]*{[^}]*}\s*(\w+)", header), "int")
    names |= {"nvmlDevice_t": "nvml_handle", "nvmlGpmSample_t": "nvml_gpm_handle"}
    names |= {"unsigned int": "unsigned", "nvmlGpmMetricsGet_t": "struct nvml_gpm_request"}
    return names.get(name, name) + pointer


def test_functions_take_what_nvidias_take():
    header = re.sub(r"/\*.*?\*/|//[^\n]*", "", (REFERENCES / "nvml.h").read_text(), flags=re.S)
    functions = re.findall(r"X\(\w+, (nvml\w+), (\w*), (.*)\)", OURS)
    assert len(functions) > 30
    for newer, older, parameters in functions:
        for name in filter(None, (newer, older)):
            theirs = re.search(rf"nvmlReturn_t DECLDIR {name}\s*\((.*?)\)", header, re.S)[1]
            theirs = theirs.replace("nvmlProcessInfo_v2_t", "nvmlProcessInfo_t")
            assert ", ".join(in_our_words(p, header) for p in theirs.split(",")) == parameters, name
