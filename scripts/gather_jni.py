"""Gathers the JNI libraries and all that they need, for the jar: gather_jni.py LIBRARIES OUT"""

import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Every Linux has these.
SYSTEMS_OWN = re.compile(r"(libc|libm|libdl|libpthread|libgcc_s|libstdc\+\+|libz)\.so")


def main(libraries: Path, out: Path) -> None:
    shutil.rmtree(out, ignore_errors=True)
    folder = out / f"linux-{platform.machine().replace('x86_64', 'amd64')}"
    folder.mkdir(parents=True)
    for name in ("opmeter_jni", "opmeter_analysis_jni"):
        own = libraries / f"lib{name}.so"
        needed = re.findall(r"(\S+) => (/.+) \(", subprocess.check_output(["ldd", own], text=True))
        files = {own.name: own} | {
            file: path for file, path in needed if not SYSTEMS_OWN.match(file)
        }
        for file, path in files.items():
            subprocess.run(["strip", "-o", folder / file, path], check=True)
            subprocess.run(["patchelf", "--set-rpath", "$ORIGIN", folder / file], check=True)
        (folder / f"{name}.txt").write_text("\n".join(files))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
