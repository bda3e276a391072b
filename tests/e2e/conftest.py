import os
import shlex
import subprocess

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
pytest.register_assert_rewrite("command", "serving")


@pytest.fixture(scope="session", autouse=True)
def own_roofs(tmp_path_factory):
    """Keeps the roofs that are measured beside other tests out of the user's cache."""
    import command  # noqa: F401  It finds the models before the cache moves.

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPMETER_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """opmeter's TMPDIR, which every command must leave empty."""
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    assert [path.name for path in folder.glob("opmeter*")] == []


@pytest.fixture
def software_gpu(monkeypatch):
    monkeypatch.setenv("VK_ICD_FILENAMES", "/usr/lib/chromium/vk_swiftshader_icd.json")
    monkeypatch.setenv("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")


@pytest.fixture
def recording(tmp_path):
    from in_app import recorded_in

    with recorded_in(tmp_path) as recording:
        yield recording


@pytest.fixture
def model(tmp_path):
    from models import small  # The runtime must load after its telemetry is switched off.

    return small(tmp_path / "small.onnx")


@pytest.fixture
def site(tmp_path):
    from serving import Site

    with Site(tmp_path / "recordings") as site:
        yield site


@pytest.fixture
def apart(tmp_path_factory):
    """The flags for an agent behind pipes, to which the tests' folders are an empty file system."""
    from command import AGENT

    if subprocess.run(["unshare", "-Urm", "true"]).returncode != 0:
        pytest.skip("this machine allows no mount namespace")
    folder = shlex.quote(str(tmp_path_factory.getbasetemp()))
    script = f"mount -t tmpfs none {folder} && cat | TMPDIR={folder} {AGENT} | cat"
    return "--on", "exec:unshare -Urm sh -c " + shlex.quote(script)
