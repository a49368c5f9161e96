import json
import os
import sys

from rtpose.workflows import doctor
from rtpose_core.graph import socket_buffers


def run_doctor(rtpose, *options):
    """The exit code, and the findings by the name of their check."""
    result = rtpose.run("doctor", "--json", *options)
    return result.code, {finding["check"]: finding for finding in json.loads(result.out)}


def test_every_check_is_made_and_whatever_is_not_ok_has_a_fix(rtpose, tmp_path):
    code, findings = run_doctor(rtpose)
    assert code == 0
    assert list(findings) == [
        "interpreter",
        "ROS",
        "middleware",
        "NumPy against cv_bridge",
        "shared memory",
        "socket buffers",
        "disk speed",
        "disk space",
    ]
    for finding in findings.values():
        has_fix = finding["fix"] is not None
        assert has_fix == (finding["level"] != "ok"), finding
    assert sys.executable in findings["interpreter"]["found"]
    assert not list(tmp_path.iterdir())


def test_nodes_built_for_a_python_without_torch_are_an_error(tmp_path, monkeypatch):
    script = tmp_path / "lib" / "rtpose" / "graph"
    script.parent.mkdir(parents=True)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)

    script.write_text("#!/bin/false\n")
    finding = doctor.check_interpreter()
    assert finding.level == "error"
    assert "/bin/false" in finding.found
    assert "-m colcon build" in finding.fix

    script.write_text('#!"/my robot/python"\n')
    assert "a space in its path" in doctor.check_interpreter().found


def test_small_buffers_no_shared_memory_and_a_missing_folder_each_get_their_fix(rtpose, tmp_path, monkeypatch):
    monkeypatch.setattr(socket_buffers, "WANTED_BUFFER_BYTES", 2**16)
    code, findings = run_doctor(rtpose, "--folder", "absent")
    assert code == 1
    assert findings["disk speed"]["level"] == "error"
    assert "net.core.rmem_max" in findings["socket buffers"]["fix"]
    assert "--shm-size" in doctor.check_shared_memory(tmp_path / "absent").fix
