import json

from unbuilt import unbuilt


def test_a_file_that_no_unit_compiles_is_found(tmp_path):
    alone, joined, forgotten, idle = files = [tmp_path / f"{name}.cc" for name in "abcd"]
    unity = tmp_path / "build" / "Unity" / "unity_0_cxx.cxx"
    unity.parent.mkdir(parents=True)
    unity.write_text(f'#include "{joined}"\n')
    for file in (*files, tmp_path / "a.o", tmp_path / "unity_0_cxx.o"):
        file.touch()
    entries = [
        {
            "directory": str(tmp_path),
            "file": str(file),
            "command": f"c++ -o {file.stem}.o -c {file}",
        }
        for file in (alone, unity, idle)
    ]
    (tmp_path / "build" / "compile_commands.json").write_text(json.dumps(entries))
    assert unbuilt(files, tmp_path / "build") == [forgotten, idle]
