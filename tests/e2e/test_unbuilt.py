import json

from unbuilt import unbuilt


def test_a_file_that_no_unit_compiles_is_found(tmp_path):
    alone, joined, forgotten = files = [tmp_path / f"{name}.cc" for name in ("a", "b", "c")]
    unity = tmp_path / "build" / "Unity" / "unity_0_cxx.cxx"
    unity.parent.mkdir(parents=True)
    unity.write_text(f'#include "{joined}"\n')
    for file in files:
        file.touch()
    entries = [
        {"directory": str(tmp_path), "file": str(file), "command": f"c++ -o out.o -c {file}"}
        for file in (alone, unity)
    ]
    (tmp_path / "build" / "compile_commands.json").write_text(json.dumps(entries))
    assert unbuilt(files, tmp_path / "build") == [forgotten]
