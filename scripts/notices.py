"""Adds the licence notices of bundled libraries to wheels and jars: notices.py BUILD PACKAGE...

BUILD is the Ninja folder in which the wheel was compiled. Every text is read from the installed
library, so that it is the notice of the version that ships. A library without one is an error.
"""

import base64
import hashlib
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

# A notice's file name in the package, and its text.
Notices = dict[str, bytes]

DEBIAN_DOCS = Path("/usr/share/doc")
COMMON_LICENCES = Path("/usr/share/common-licenses")
# The packages load the C and C++ libraries from the user's system, and do not bundle them.
TOOLCHAIN = re.compile(r"(libc6|linux-libc|libgcc-\d+|libstdc\+\+-\d+|libclang-common-\d+)-dev")
# What Zig links statically into an agent, by the first word of the agent's system.
ZIG_EVERYWHERE = {
    "zig-compiler-rt": "LICENSE",
    "libc++": "lib/libcxx/LICENSE.TXT",
    "libc++abi": "lib/libcxxabi/LICENSE.TXT",
    "libunwind": "lib/libunwind/LICENSE.TXT",
}
ZIG_RUNTIMES = {
    "linux": ZIG_EVERYWHERE | {"glibc-start-files": "lib/libc/glibc/LICENSES"},
    "windows": ZIG_EVERYWHERE | {"mingw-w64": "lib/libc/mingw/COPYING"},
}


def missing(library: object, reason: str) -> SystemExit:
    return SystemExit(f"notices.py: no licence notice for {library}: {reason}")


def read(library: str, path: Path) -> bytes:
    if not path.is_file() or not (text := path.read_bytes()).strip():
        raise missing(library, f"{path} is missing or empty; reinstall its package")
    return text


def debian_notices(files: Iterable[str]) -> Notices:
    """The notices of the Debian packages that own these files, which may be glob patterns."""
    if not (wanted := sorted(files)):
        return {}
    search = subprocess.run(["dpkg-query", "--search", *wanted], capture_output=True, text=True)
    if search.returncode != 0:
        raise missing("a file that no Debian package installed", search.stderr.strip())
    owners = {re.split("[:,]", line)[0] for line in search.stdout.splitlines()}
    notices = {
        f"{owner}.txt": read(owner, DEBIAN_DOCS / owner / "copyright")
        for owner in owners
        if not TOOLCHAIN.fullmatch(owner)
    }
    # Debian's notices refer to the long licences by path. The user may not have those files.
    for name in re.findall(rb"/usr/share/common-licenses/([\w.-]*\w)", b" ".join(notices.values())):
        if (path := COMMON_LICENCES / name.decode()).is_file():
            notices[f"common-licenses/{path.name}"] = path.read_bytes()
    return notices


def shared_library_notices(members: Iterable[str]) -> Notices:
    """For the libraries that auditwheel and gather_jni.py copied. auditwheel adds a hash."""
    names = {PurePosixPath(member).name for member in members}
    return debian_notices(
        "*/lib/*-linux-gnu/" + re.sub(r"-[0-9a-f]{8}(?=\.so)", "", name)
        for name in names
        if re.fullmatch(r"lib(?!opmeter).*\.so[.\d]*", name)
    )


def header_notices(build: Path) -> Notices:
    """For every library whose headers the compiler read, since their code is compiled in."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    headers = {(build / name).resolve() for name in set(re.findall(r"(?m)^    (.+)", listing))}
    if not headers:
        raise SystemExit(f"notices.py: nothing has been compiled in {build}; run ./dev package")
    cache = (build / "CMakeCache.txt").read_text()
    (source,) = re.findall(r"(?m)^CMAKE_HOME_DIRECTORY:INTERNAL=(.*)", cache)
    # nanobind has its own notices, below, and Python is the user's.
    others = source, build, installed("nanobind", "nanobind"), sysconfig.get_path("include")
    folders = [Path(folder).resolve() for folder in others]
    return debian_notices(
        str(header) for header in headers if not any(map(header.is_relative_to, folders))
    )


def installed(distribution: str, path: str) -> Path:
    return Path(str(metadata.distribution(distribution).locate_file(path)))


def nanobind_notices() -> Notices:
    licence = f"nanobind-{metadata.version('nanobind')}.dist-info/licenses/LICENSE"
    # nanobind carries a hash map, whose notice is only in the first comment of its headers.
    header = installed("nanobind", "nanobind/ext/robin_map/include/tsl/robin_map.h")
    if not (comment := re.match(rb"(?s)/\*.*?Copyright.*?\*/", read("robin-map", header))):
        raise missing("robin-map", f"{header} does not start with one")
    return {
        "nanobind.txt": read("nanobind", installed("nanobind", licence)),
        "robin-map.txt": comment[0] + b"\n",
    }


def page_notices(members: dict[str, bytes]) -> Notices:
    """web/build.mjs ends the report's page with the notices of the npm packages that it bundled."""
    for name, content in members.items():
        if b"<title>opmeter</title>" in content:
            comment = re.search(rb"(?s)<!-- This page includes these libraries\.(.+?)-->", content)
            if not comment:
                raise missing(f"the HTML report in {name}", "web/build.mjs should append them")
            return {"html-report.txt": comment[1].strip() + b"\n"}
    return {}


def agent_notices(members: Iterable[str]) -> Notices:
    notices = {}
    for system in set(re.findall(r"/agents/(\w+)-", "\n".join(members))):
        if system not in ZIG_RUNTIMES:
            raise missing(f"the agent for {system}", "add what Zig links into it to ZIG_RUNTIMES")
        for library, path in ZIG_RUNTIMES[system].items():
            notices[f"{library}.txt"] = read(library, installed("ziglang", f"ziglang/{path}"))
    return notices


def record_of(members: dict[str, bytes], own_name: str) -> bytes:
    """A wheel's RECORD, which lists every file with its hash and size."""
    lines = []
    for name, content in members.items():
        if name != own_name and not name.endswith("/"):
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            lines.append(f"{name},sha256={digest.decode()},{len(content)}\n")
    return "".join([*lines, f"{own_name},,\n"]).encode()


def add_notices(package: Path, compiled_in: Notices) -> None:
    with ZipFile(package) as archive:
        entries = {entry.filename: entry for entry in archive.infolist()}
        members = {name: archive.read(name) for name in entries}
    notices = compiled_in | shared_library_notices(members)
    notices |= page_notices(members) | agent_notices(members)
    folder, record = "META-INF", None
    if package.suffix == ".whl":
        (record,) = (name for name in members if name.endswith(".dist-info/RECORD"))
        folder = record.removesuffix("/RECORD")
        notices |= nanobind_notices()

    date = next(iter(entries.values())).date_time
    for name, text in sorted(notices.items()):
        entry = ZipInfo(f"{folder}/licenses/{name}", date)
        entry.external_attr = 0o100644 << 16
        entries[entry.filename], members[entry.filename] = entry, text
    if record:
        members[record] = record_of(members, record)

    draft = package.with_suffix(".draft")
    with ZipFile(draft, "w") as archive:
        for name, entry in entries.items():
            archive.writestr(entry, members[name], ZIP_DEFLATED)
    draft.replace(package)


def main(build: Path, packages: Iterable[Path]) -> None:
    compiled_in = header_notices(build)
    for package in packages:
        add_notices(package, compiled_in)


if __name__ == "__main__":
    main(Path(sys.argv[1]), map(Path, sys.argv[2:]))
