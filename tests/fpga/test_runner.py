"""The tool runner, with a fake nextpnr."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hwmad.fpga.runner import (
    NEXTPNR_LOG,
    OverfullError,
    UnroutedError,
    place_and_route,
    run_cached,
)
from hwmad.fpga.tools import Tool, ToolError
from hwmad.progress import silent

# What the fake may do, in shell commands.
FINISH = f"echo 'Info: iter=12 wires=9' > {NEXTPNR_LOG}"
GET_STUCK = f"echo 'Info: iter=300 wires=9' > {NEXTPNR_LOG}; exec sleep 60"
BE_SLOW = "exec sleep 60"


def fake_nextpnr(folder, behaviours):
    """It notes its arguments, and then acts as the first shell pattern that they match says."""
    cases = "".join(f"  {pattern}) {commands};;\n" for pattern, commands in behaviours.items())
    path = folder / "nextpnr"
    path.write_text(f'#!/bin/sh\necho "$@" >> calls\ncase "$*" in\n{cases}esac\n')
    path.chmod(0o755)
    return Tool("nextpnr-fake", str(path))


def route(folder, behaviours, arguments=("--router", "router2"), minutes=1):
    nextpnr = fake_nextpnr(folder, behaviours)
    place_and_route(nextpnr, arguments, folder=folder, seed=5, minutes=minutes)


def attempts(folder):
    """The seed and the router of each call."""
    found = []
    for line in (folder / "calls").read_text().splitlines():
        words = line.split()
        options = dict(zip(words[::2], words[1::2], strict=True))
        assert 2 * len(options) == len(words), "an option was repeated"
        assert options["--log"] == NEXTPNR_LOG
        found.append((int(options["--seed"]), options.get("--router")))
    return found


def test_a_router_that_finishes_runs_once(tmp_path):
    route(tmp_path, {"*": FINISH}, arguments=("--log", "top.tim", "--seed", "5"))
    assert attempts(tmp_path) == [(5, None)]


def test_a_stuck_router_gets_another_seed(tmp_path):
    route(tmp_path, {"*'--seed 5'*": GET_STUCK, "*": FINISH})
    assert attempts(tmp_path) == [(5, "router2"), (6, "router2")]
    assert "iter=12 " in (tmp_path / NEXTPNR_LOG).read_text()


@pytest.mark.parametrize("router", ["router2", None])
def test_router1_comes_after_three_seeds(tmp_path, router):
    arguments = ("--router", router) if router else ()
    route(tmp_path, {"*router1*": FINISH, "*": GET_STUCK}, arguments)
    assert attempts(tmp_path) == [(5, router), (6, router), (7, router), (8, "router1")]


def test_the_error_comes_when_router1_fails_too(tmp_path):
    with pytest.raises(UnroutedError, match=r"nextpnr-fake had not finished .* a larger --fold"):
        route(tmp_path, {"*router1*": BE_SLOW, "*": GET_STUCK}, minutes=0.05)
    assert attempts(tmp_path) == [(5, "router2"), (6, "router2"), (7, "router2"), (8, "router1")]


def test_a_router_that_is_only_slow_is_not_tried_again(tmp_path):
    with pytest.raises(UnroutedError, match=r"had not finished after 0\.01 minutes"):
        route(tmp_path, {"*": BE_SLOW}, minutes=0.01)
    assert attempts(tmp_path) == [(5, "router2")]


@pytest.mark.parametrize(
    ("message", "kind"),
    [("ERROR: Unable to place cell", OverfullError), ("ERROR: no such pin", ToolError)],
)
def test_a_full_chip_is_told_from_other_failures(tmp_path, message, kind):
    with pytest.raises(ToolError, match=f"nextpnr-fake failed: {message}") as caught:
        route(tmp_path, {"*": f"echo '{message}' >&2; exit 1"})
    assert caught.type is kind
    assert len(attempts(tmp_path)) == 1


class TestCache:
    @pytest.fixture(autouse=True)
    def own_cache(self, tmp_path, monkeypatch):
        monkeypatch.setenv("HWMAD_CACHE", str(tmp_path / "cache"))

    @staticmethod
    def run(job, design="design", tools=()):
        return run_cached(job, kind="test", inputs=[design], tools=tools, progress=silent)

    def test_a_job_runs_once_in_a_folder_that_is_then_deleted(self):
        def job(folder):
            assert not list(folder.iterdir())
            (folder / "product").touch()
            return folder

        first = self.run(job)
        again = self.run(job)
        assert (first.from_cache, again.from_cache) == (False, True)
        assert again.value == first.value
        assert not first.value.exists()
        assert not self.run(job, design="another").from_cache

    def test_another_version_of_a_tool_runs_the_job_again(self, tmp_path):
        for version in ("0.1", "0.2"):
            path = tmp_path / f"tool-{version}"
            path.write_text(f"#!/bin/sh\necho {version}\n")
            path.chmod(0o755)
            assert not self.run(str, tools=[Tool("tool", str(path))]).from_cache

    def test_a_job_that_is_under_way_is_waited_for(self):
        started = threading.Event()

        def slow_job(folder):
            started.set()
            time.sleep(0.5)
            return "first"

        with ThreadPoolExecutor(1) as pool:
            first = pool.submit(self.run, slow_job)
            assert started.wait(30)
            second = self.run(lambda folder: "second")
        assert first.result().value == second.value == "first"
