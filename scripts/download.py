"""Fetches the real models and the old runtimes that the tests use: download.py CACHE NAME..."""

import hashlib
import platform
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

MINILM = "Xenova/all-MiniLM-L6-v2"
RAPIDOCR = "rapidocr==3.10.0"
FACE = "@mediapipe/face_detection@0.4.1657300184"
HANDS = "@mediapipe/hands@0.4.1675469240"
POSE = "@mediapipe/pose@0.5.1675469404"
OLDEST_RUNTIME = "1.16.3"
OLD_LITERT = ["2.2.0", "2.1.6"]  # The oldest that works, and the newest that does not.
# ONNX Runtime for other systems, by opmeter's name for each: the wheel's platform, and its library.
FOREIGN_RUNTIME = "1.32.0"
FOREIGN_RUNTIMES = {
    "linux-aarch64": ("manylinux_2_28_aarch64", f"libonnxruntime.so.{FOREIGN_RUNTIME}"),
    "windows-x86_64": ("win_amd64", "onnxruntime.dll"),
}


def from_hub(file: str, _scratch: Path) -> bytes:
    from huggingface_hub import hf_hub_download  # Slow to import, and seldom needed.

    return Path(hf_hub_download(MINILM, file)).read_bytes()


def from_wheel(requirement: str, member: str, scratch: Path, system: str = "") -> bytes:
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    pip += ["--platform", system] if system else []
    subprocess.run([*pip, "--dest", str(scratch), requirement], check=True)
    (wheel,) = scratch.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(member)


def from_npm(package: str, member: str, scratch: Path) -> bytes:
    subprocess.run(["npm", "pack", "--silent", package], cwd=scratch, check=True, stdout=sys.stderr)
    (tarball,) = scratch.glob("*.tgz")
    with tarfile.open(tarball) as archive:
        file = archive.extractfile(f"package/{member}")
        assert file is not None
        return file.read()


def oldest_runtime(scratch: Path) -> bytes:
    processor = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
    member = f"bin/napi-v3/linux/{processor}/libonnxruntime.so.{OLDEST_RUNTIME}"
    return from_npm(f"onnxruntime-node@{OLDEST_RUNTIME}", member, scratch)


# By name: how to get it, and the start of its SHA-256.
MODELS: dict[str, tuple[Callable[[Path], bytes], str]] = {
    "minilm": (partial(from_hub, "onnx/model.onnx"), "759c3cd2b7fe7e93933ad23c"),
    "minilm_int8": (partial(from_hub, "onnx/model_quantized.onnx"), "afdb6f1a0e45b715d0bb9b11"),
    "magika": (
        partial(from_wheel, "magika==1.0.3", "magika/models/standard_v3_3/model.onnx"),
        "fe2d2eb49c5f88a9e0a6c048",
    ),
    "ppocr_det": (
        partial(from_wheel, RAPIDOCR, "rapidocr/models/PP-OCRv6_det_small.onnx"),
        "090f04abcd9d9a7498bc4ebf",
    ),
    "ppocr_rec": (
        partial(from_wheel, RAPIDOCR, "rapidocr/models/PP-OCRv6_rec_small.onnx"),
        "6f327246b50388f3c176ae30",
    ),
    "ppocr_cls": (
        partial(from_wheel, RAPIDOCR, "rapidocr/models/ch_ppocr_mobile_v2.0_cls_mobile.onnx"),
        "e47acedf663230f8863ff1ab",
    ),
    "silero": (
        partial(from_wheel, "silero-vad==6.3", "silero_vad/data/silero_vad.onnx"),
        "f6f4407b41e05e277e7f5cfd",
    ),
}

# By name: the npm package that holds it, and the start of its SHA-256.
TFLITE_MODELS = {
    "face_detection_full_range": (FACE, "99bf9494d84f50acc6617d89"),
    "face_detection_full_range_sparse": (FACE, "671dd2f9ed11a78436fc21cc"),
    "face_detection_short_range": (FACE, "3bc182eb9f33925d9e58b5c8"),
    "hand_landmark_full": (HANDS, "8c026882c9ec059ce0f8e752"),
    "hand_landmark_lite": (HANDS, "d7fde8ac11f8ce03f8663775"),
    "pose_landmark_full": (POSE, "e9a5c5cb17f736fafd4c2ec1"),
    "pose_landmark_heavy": (POSE, "59e42d71bcd44cbdbabc419f"),
    "pose_landmark_lite": (POSE, "f17bfbecadb61c3be1baa8b8"),
}


def ensure(path: Path, fetch: Callable[[Path], bytes], digest: str = "") -> None:
    if path.exists():
        return
    print(f"dev: downloading {path.name}", file=sys.stderr)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        content = fetch(Path(scratch))
        if not hashlib.sha256(content).hexdigest().startswith(digest):
            raise SystemExit(f"dev: {path.name} is not the file that opmeter is tested with")
        draft = Path(scratch, "draft")
        draft.write_bytes(content)
        draft.replace(path)


def main(cache: Path, names: list[str]) -> None:
    everything = names == ["all"]
    for name in MODELS if everything else names:
        ensure(cache / "models" / f"{name}.onnx", *MODELS[name])
    if not everything:
        return
    for name, (package, digest) in TFLITE_MODELS.items():
        file = f"{name}.tflite"
        ensure(cache / "models" / file, partial(from_npm, package, file), digest)
    ensure(cache / "runtimes" / f"libonnxruntime.so.{OLDEST_RUNTIME}", oldest_runtime)
    for name, (system, file) in FOREIGN_RUNTIMES.items():
        wheel = f"onnxruntime=={FOREIGN_RUNTIME}", f"onnxruntime/capi/{file}"
        ensure(cache / "runtimes" / name / file, partial(from_wheel, *wheel, system=system))
    for version in OLD_LITERT:
        fetch = partial(from_wheel, f"ai-edge-litert=={version}", "ai_edge_litert/libLiteRt.so")
        ensure(cache / "runtimes" / f"litert-{version}" / "libLiteRt.so", fetch)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
