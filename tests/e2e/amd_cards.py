"""Made-up files of the amdgpu driver, under root/ in a shell's folder."""

import re


def write_amd_card(shell, number, address, **files):
    """A file whose value is None is left out."""
    device = f"root/sys/devices/{address}"
    files = {"mem_info_vram_total": 2**36, "unique_id": f"abc{number}"} | files
    for name, value in files.items():
        sensors = "hwmon/hwmon3/" if re.match(r"power1|temp|freq", name) else ""
        if value is not None:
            shell.write(f"{device}/{sensors}{name}", f"{value}\n")
    card = shell.folder / f"root/sys/class/drm/card{number}"
    card.mkdir(parents=True)
    (card / "device").symlink_to(shell.folder / device)
