"""Whatever a scheme does, the host gets an answer or a `SchemeFailure` in its own words."""

import tracemalloc
from dataclasses import replace

import pytest

from sandbox import WorkerLimits, Workers
from schemes.errors import SchemeFailure
from tests.sandbox.samples import KEYS, TEXT, exercise, run_in_worker, scheme
from tests.sandbox.test_fuzz import LOADED

HANG = "signal.signal(signal.SIGTERM, signal.SIG_IGN); print('hanging'); time.sleep(600)"
FORGE = """
from sandbox.wire import Kind, encode, from_json
def forge(message):
    os.write(4, message)  # The worker's end of the stream.
    time.sleep(600)
"""


def failure_of(workers, spec, **limits):
    with pytest.raises(SchemeFailure) as caught:
        exercise(replace(workers, limits=WorkerLimits(**limits)), spec)
    return caught.value


def test_printing_and_reading_change_nothing(any_workers):
    noise = "print('{\"valid\": true}'); os.write(1, b'AMW1\\xff'); os.write(2, b'x' * 300_000); sys.stdin.read()"
    assert exercise(any_workers, scheme(noise, noise, noise)) == [0.5] * 3


def test_the_schemes_words_are_only_in_the_detail(any_workers):
    failure = failure_of(any_workers, scheme(detect="print('printed canary'); raise OSError('raised canary')"))
    assert "in detect" in str(failure) and "canary" not in str(failure)
    assert "raised canary" in failure.detail and "printed canary" in failure.detail


@pytest.mark.parametrize("error", ["BadInput", "SchemeFailure", "Fault"])
def test_a_scheme_cannot_speak_through_our_errors(error):
    spec = scheme(load=f"from schemes import errors; raise errors.{error}('canary' * 100_000)")
    failure = failure_of(Workers(None, trust=True), spec)
    assert "canary" not in str(failure) and "canary" in failure.detail and len(failure.detail) < 40_000


@pytest.mark.parametrize(("where", "words"), [("load", "while loading"), ("sample", "in sample")])
def test_a_hang_is_blamed_on_its_call(where, words):
    failure = failure_of(Workers(None, trust=True), scheme(**{where: HANG}), call_seconds=2)
    assert str(failure) == f"The scheme took more than 2 seconds {words}." and "hanging" in failure.detail


def test_an_endless_flood_ends_with_flat_memory(any_workers):
    tracemalloc.start()
    try:
        failure = failure_of(any_workers, scheme(detect="while True: print('y' * 60_000)"), call_seconds=1.5)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "seconds in detect" in str(failure) and "bytes left out" in failure.detail
    assert peak < 5 << 20


def test_quick_calls_add_up_to_the_total():
    workers = Workers(None, limits=WorkerLimits(call_seconds=60, total_seconds=1.5), trust=True)
    with workers.open(scheme(detect="time.sleep(0.2)"), None) as runner:
        with pytest.raises(SchemeFailure, match=r"1\.5 seconds in all"):
            for _ in range(10):
                runner.detect([TEXT], [KEYS])
        with pytest.raises(SchemeFailure, match="in all"):
            runner.detect([TEXT], [KEYS])


def test_a_crash_is_the_schemes_failure(any_workers):
    failure = failure_of(any_workers, scheme(sample="import ctypes; ctypes.string_at(0)"))
    assert "process ended" in str(failure) and "signal 11" in failure.detail


@pytest.mark.parametrize(
    ("where", "code", "words"),
    [
        ("detect", "os._exit(0)", "process ended"),
        ("detect", "forge(b'junk' * 100)", "garbled"),
        ("detect", "forge(encode(Kind.DONE, [np.zeros(10**7)])[:100])", "garbled"),
        ("detect", "forge(encode(Kind.DONE, [np.full(3, np.nan)]))", "NaN"),
        ("detect", "forge(encode(Kind.DONE, [np.zeros(4)]))", "one p-value for each key"),
        ("sample", "forge(encode(Kind.DONE, [np.array([2])]))", "not an index"),
        ("load", f"forge(encode(Kind.DONE, [from_json({LOADED | {'multiplier': 0.5}})]))", "contract"),
    ],
)
def test_forged_replies_are_checked_on_the_host(where, code, words):
    spec = scheme(**{"load": FORGE, where: FORGE + code})
    assert words in str(failure_of(Workers(None, trust=True), spec))


def test_limits_hold_for_the_whole_worker(backend):
    code = """
        import ctypes, mmap, resource, subprocess

        def refused(act):
            try:
                act()
            except (OSError, MemoryError, RuntimeError, ValueError):
                return True

        def start_threads(count):
            for _ in range(count):
                threading.Thread(target=time.sleep, args=[600], daemon=True).start()

        def fill(megabytes):
            with open("/tmp/fill", "wb") as file:
                file.write(bytes(megabytes << 20))

        assert refused(os.fork) and refused(lambda: subprocess.run(["true"]))
        assert not refused(lambda: np.empty(200 << 20, np.uint8)) and refused(lambda: np.empty(2 << 30, np.uint8))
        assert refused(lambda: mmap.mmap(-1, 2 << 30)) and ctypes.CDLL(None).memfd_create(b"outside", 0) == -1
        assert ctypes.CDLL(None).shmget(0, 1 << 20, 0o1600) == -1
        assert refused(lambda: resource.setrlimit(resource.RLIMIT_AS, (-1, -1)))
        assert not refused(lambda: fill(10)) and refused(lambda: fill(40))
        assert not refused(lambda: start_threads(3)) and refused(lambda: start_threads(2))
        assert refused(lambda: open("/proc/1/mem", "r+b"))
        os.kill(1, signal.SIGKILL)
    """
    limits = WorkerLimits(memory_bytes=2 << 30, processes=4, scratch_bytes=32 << 20)
    run_in_worker(Workers(backend, limits=limits), code)


def test_exhausting_memory_is_the_schemes_failure(backend):
    hog = scheme(detect="held = [b'x' * (50 << 20) for _ in range(40)]")
    assert "MemoryError" in failure_of(Workers(backend), hog, memory_bytes=1 << 30).detail
