import json
import os
import sys

from rtpose.install import doctor
from rtpose_driver.sources import dca1000_live


def findings(rtpose, *options):
    result = rtpose.run("doctor", "--json", *options)
    return result.code, {finding["check"]: finding for finding in json.loads(result.out)}


def test_every_check_is_made_and_whatever_is_not_ok_has_a_fix(rtpose, tmp_path):
    code, found = findings(rtpose)
    checks = [
        "interpreter",
        "ROS",
        "middleware",
        "NumPy against cv_bridge",
        "shared memory",
        "socket buffers",
        "disk speed",
        "disk space",
    ]
    assert (code, list(found)) == (0, checks)
    assert all((finding["level"] == "ok") == (finding["fix"] is None) for finding in found.values())
    assert sys.executable in found["interpreter"]["found"]
    assert not list(tmp_path.iterdir())


def test_nodes_built_for_a_python_without_torch_are_an_error(rtpose, tmp_path, monkeypatch):
    (tmp_path / "lib" / "rtpose").mkdir(parents=True)
    (tmp_path / "lib" / "rtpose" / "graph").write_text("#!/bin/false\n")
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}{os.pathsep}{os.environ.get('AMENT_PREFIX_PATH', '')}")
    finding = doctor.interpreter()
    assert (finding.level, "/bin/false" in finding.found, "-m colcon build" in finding.fix) == ("error", True, True)
    (tmp_path / "lib" / "rtpose" / "graph").write_text('#!"/my robot/python"\n')
    assert "a space in its path" in doctor.interpreter().found


def test_small_buffers_no_shared_memory_and_a_missing_folder_each_get_their_fix(rtpose, tmp_path, monkeypatch):
    monkeypatch.setattr(dca1000_live, "BUFFER_BYTES", 2**16)
    code, found = findings(rtpose, "--folder", "absent")
    assert (code, found["disk speed"]["level"]) == (1, "error")
    assert "net.core.rmem_max" in found["socket buffers"]["fix"]
    assert "--shm-size" in doctor.shared_memory(tmp_path / "absent").fix
