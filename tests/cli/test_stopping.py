"""Real processes, stopped part of the way through."""

import json
import random
import signal
import subprocess
import sys

import pytest

from tests.support.processes import kill_once, select_command, start, wait_for_scores

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")


@pytest.fixture(scope="module", params=["surrogate", "lgaffs"])
def command(tmp_path_factory, request):
    return select_command(tmp_path_factory.mktemp("data"), 600, request.param)


@pytest.fixture(scope="module")
def unbroken(command):
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def test_a_run_killed_again_and_again_ends_as_if_it_never_was(
    command, unbroken, fairsift, tmp_path
):
    moments = random.Random(0)
    for _ in range(3):
        assert kill_once(command, tmp_path, moments.uniform(0, 0.1)) != 0
    resumed = fairsift(*command[3:], "--out", tmp_path)
    assert resumed.document == unbroken
    assert "came from its log" in resumed.err


@posix_only
def test_ctrl_c_reports_the_best_so_far_and_a_second_process_is_refused(
    command, unbroken, fairsift, tmp_path
):
    with start(command, tmp_path) as process:
        wait_for_scores(process, tmp_path)
        process.send_signal(signal.SIGSTOP)
        second = fairsift(*command[3:], "--out", tmp_path)
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGCONT)
        out, err = process.communicate()
    assert second.status == 2
    assert "Another fairsift process" in second.err
    assert process.returncode == 130
    assert "Traceback" not in err
    stopped = json.loads(out)
    assert stopped["interrupted"]
    assert 0 < stopped["evaluations"] < unbroken["evaluations"]
    assert json.loads((tmp_path / "result.json").read_text()) == stopped
    assert fairsift(*command[3:], "--out", tmp_path).document == unbroken


@posix_only
def test_a_full_disk_loses_nothing(command, unbroken, fairsift, tmp_path):
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000));"
        "import runpy; runpy.run_module('fairsift', run_name='__main__')"
    )
    with start([sys.executable, "-c", script, *command[3:]], tmp_path) as process:
        _, err = process.communicate()
    assert process.returncode == 1
    assert "disk has room" in err
    assert "Traceback" not in err
    resumed = fairsift(*command[3:], "--out", tmp_path)
    assert resumed.document == unbroken
    assert "came from its log" in resumed.err
