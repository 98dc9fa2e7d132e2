"""The conformance suite for an agent's sandbox."""

import os
import socket
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from sandbox import CommandResult, Limits, Mount, SandboxDied
from schemes.errors import BadInput, Fault
from tests.sandbox.processes import eventually, running


@pytest.fixture(scope="module")
def box(backend):
    with backend.start(label="test-shell", env={"GREETING": "héllo"}) as started:
        yield started


def test_a_command_gives_its_status_and_both_streams(box):
    assert box.run("echo $GREETING; echo oops >&2; cat; exit 7", 60) == CommandResult(7, "héllo\noops\n", False)
    assert box.run("kill -9 $$", 60).exit_status == 137


def test_quick_commands_lose_no_output(box):
    assert [box.run(f"printf {number}", 60).output for number in range(50)] == list(map(str, range(50)))


def test_a_command_may_be_longer_than_an_argument(box):
    assert box.run(f"wc -c <<'END'\n{'x' * 999_999}\nEND", 60).output == "1000000\n"


def test_any_bytes_become_text_that_can_be_stored(box):
    assert box.run(r"printf 'a\xff\0\xed\xa0\x80z' # " + "\ud800", 60).output == "a" + "\ufffd" * 5 + "z"


def test_a_time_out_kills_this_commands_processes_and_no_others(box, label):
    box.run(f"(exec -a {label}-earlier sleep 600) &", 60)
    script = f"""
        trap '' TERM
        (touch {label}.1; exec -a {label}-child sleep 600) &
        (setsid bash -c 'touch {label}.2; exec -a {label}-child sleep 600' &)
        until [ -e {label}.1 -a -e {label}.2 ]; do sleep 0.01; done
        echo both started; sleep 600
    """
    result = box.run(script, 2)
    assert result == CommandResult(137, "both started\n", True)
    assert (running(f"{label}-child"), running(f"{label}-earlier")) == (0, 1)


@pytest.mark.parametrize("prefix", ["", "setsid"])
def test_a_background_job_returns_at_once_and_goes_on(box, prefix):
    job = f"until [ -e go{prefix} ]; do sleep 0.05; done; seq 200000 && touch done{prefix}"
    assert box.run(f"{prefix} bash -c '{job}' &", 60) == CommandResult(0, "", False)
    waited = box.run(f"touch go{prefix}; until [ -e done{prefix} ]; do sleep 0.05; done", 60)
    assert waited == CommandResult(0, "", False)


def test_a_flood_shows_head_and_tail_in_flat_memory(box):
    tracemalloc.start()
    try:
        result = box.run("echo first; yes | head -c 50000000; echo last", 120)
        endless = box.run("yes", 0.3)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.output.startswith("first\ny\n") and result.output.endswith("y\nlast\n")
    assert "49,984,011 bytes left out" in result.output and endless.timed_out and peak < 5 << 20


def test_careless_kills_leave_the_sandbox_alive(box):
    kills = "for name in INT TERM STOP KILL; do kill -$name 1; done; kill -9 -1 2>/dev/null; echo sent"
    assert box.run(f"grep -q shell_server /proc/1/cmdline || exit; {kills}", 60).output == "sent\n"
    assert box.run("true", 60).exit_status == 0


def test_closing_ends_the_command(backend, label):
    with ThreadPoolExecutor(1) as pool, backend.start(label=label) as box:
        result = pool.submit(box.run, f"exec -a {label}-command bash -c 'sleep 600; true'", 3600)
        eventually(lambda: running(f"{label}-command"))
    with pytest.raises(SandboxDied):
        result.result()
    with pytest.raises(SandboxDied):
        box.run("true", 60)
    eventually(lambda: not running(label))


def test_mounts_and_the_endpoint(backend, label, tmp_path):
    for name in ("work", "public"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(f"{name}\n")
    (tmp_path / "outside").touch()
    (tmp_path / "work/link").symlink_to(tmp_path / "outside")
    (tmp_path / "program").write_text("#!/bin/sh\necho program")
    (tmp_path / "program").chmod(0o755)
    mounts = [
        Mount(tmp_path / "work", "/workspace", writable=True),
        Mount(tmp_path / "public"),
        Mount(tmp_path / "program", "/root/.tools/program"),
    ]
    script = f"""
        echo more >> file; cat {tmp_path}/public/file; /root/.tools/program
        touch {tmp_path}/public/new 2>/dev/null || echo read-only
        python -c 'import socket; s = socket.socket(socket.AF_UNIX); s.connect("{tmp_path}/public/s"); s.send(b"hi")'
    """
    with socket.create_server(str(tmp_path / "public/s"), family=socket.AF_UNIX) as endpoint:
        (tmp_path / "public/s").chmod(0o666)
        with backend.start(label=label, mounts=mounts, workdir="/workspace") as box:
            assert box.run(script, 60) == CommandResult(0, "public\nprogram\nread-only\n", False)
        with endpoint.accept()[0] as connection:
            assert connection.recv(2) == b"hi"
    assert (tmp_path / "work/file").read_text() == "work\nmore\n"
    assert (tmp_path / "outside").stat().st_uid == os.geteuid()


def test_limits_stop_a_command_and_not_the_sandbox(backend, label):
    limits = Limits(memory_bytes=400 << 20, processes=20, scratch_bytes=20 << 20)
    crowd = """python -Sc 'if True:
        import os, time
        children = 0
        while children < 40:
            try: children += bool(os.fork() or os.execlp("sleep", "sleep", "600"))
            except OSError: time.sleep(0.001)' &"""
    with backend.start(label=label, limits=limits) as box:
        assert box.run("python -Sc 'b\"x\" * (100 << 20)'", 60).exit_status == 0
        assert box.run("python -Sc 'b\"x\" * (600 << 20)'", 60).exit_status != 0
        box.run(crowd, 60)
        eventually(lambda: "All jobs were ended" in box.run("", 60).output)
        eventually(lambda: box.run("", 60).exit_status == 0)
        assert "No space left" in box.run("head -c 30000000 /dev/zero > /tmp/big", 60).output
        assert box.run("echo alive", 60).output == "alive\n"


def test_the_network_is_opt_in(bubblewrap, label):
    with socket.create_server(("127.0.0.1", 0)) as server:
        for network in (False, True):
            with bubblewrap.start(label=label, network=network) as box:
                result = box.run(f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}", 60)
            assert (result.exit_status == 0) == network


def test_what_is_missing_is_named(backend, label, tmp_path):
    with pytest.raises(BadInput, match="does not exist"):
        backend.start(label=label, mounts=[Mount(tmp_path / "nothing")])
    with pytest.raises((BadInput, Fault), match=r"(?i)gpu|device"):
        backend.start(label=label, gpus=[99])
