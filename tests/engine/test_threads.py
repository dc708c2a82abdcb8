import threading
import time

import numpy as np
import pytest
import threadpoolctl

from mcframe.runtime import memory
from mcframe.runtime.threads import (
    Cancelled,
    CancelScope,
    acquire_slot,
    in_background,
    native_threads,
    parallel_map,
    raise_if_cancelled,
    thread_budget,
)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_nested_work_keeps_its_order_and_fills_but_never_exceeds_the_budget(threads):
    busy, counts = set(), []

    def leaf(item):
        busy.add(threading.get_ident())
        counts.append(len(busy))
        time.sleep(0.01)
        busy.discard(threading.get_ident())
        return item

    with thread_budget(threads):
        done = parallel_map(lambda i: parallel_map(leaf, range(i, i + 5)), range(4))
    assert done == [list(range(i, i + 5)) for i in range(4)]
    assert max(counts) == threads


def test_an_error_unwinds_the_other_threads():
    def work(item):
        while item:
            raise_if_cancelled()
        raise KeyError("first")

    with thread_budget(2), pytest.raises(KeyError, match="first"):
        parallel_map(work, [1, 0])


def test_ctrl_c_does_not_wait_for_a_stuck_thread():
    stuck, free = threading.Event(), threading.Event()

    def work(item):
        if threading.current_thread() is threading.main_thread():
            stuck.wait()
            raise KeyboardInterrupt
        stuck.set()
        free.wait()

    with thread_budget(2), pytest.raises(KeyboardInterrupt):
        parallel_map(work, [0, 1])
    free.set()


def test_cancelling_a_job_reaches_its_helpers():
    scope, spinning = CancelScope(), threading.Barrier(2, action=lambda: scope.errors.append(Cancelled()))

    def spin(item):
        spinning.wait()
        while True:
            raise_if_cancelled()

    with thread_budget(2), pytest.raises(Cancelled), acquire_slot(threading.Semaphore(2), scope):
        parallel_map(spin, [0, 1])
    assert not scope.threads


def test_blas_is_limited_and_restored_from_any_thread():
    def blas():
        return max(one["num_threads"] for one in threadpoolctl.threadpool_info() if one["user_api"] == "blas")

    def inside():
        with thread_budget(3):
            with native_threads():
                lent = blas()
            return lent, blas(), in_background(blas).result()

    with thread_budget(1):
        pass
    with threadpoolctl.threadpool_limits(2):
        for seen in inside(), in_background(inside).result():
            assert seen == (3, 1, 1)
            assert blas() == 2


@pytest.mark.parametrize(
    ("own", "limited"), [("0::/jobs/7/step", "jobs/7/memory.max"), ("4:memory:/j", "memory/j/memory.limit_in_bytes")]
)
def test_the_memory_limit_of_a_batch_job_is_found(tmp_path, monkeypatch, own, limited):
    (tmp_path / limited).parent.mkdir(parents=True)
    for name, text in {"own": own, "memory.max": "max", limited: "123456\n"}.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "_CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    assert memory.machine_bytes.__wrapped__() == 123456


@pytest.mark.parametrize("group", ["", "ecs/task"])
def test_the_limit_of_a_parent_group_that_a_container_cannot_see_is_found(tmp_path, monkeypatch, group):
    (folder := tmp_path / "memory" / group).mkdir(parents=True)
    (folder / "memory.limit_in_bytes").write_text("9223372036854771712\n")
    (folder / "memory.stat").write_text("rss 77\nhierarchical_memory_limit 123456\nhierarchical_memsw_limit 9\n")
    (tmp_path / "own").write_text("4:memory:/ecs/task")
    monkeypatch.setattr(memory, "_CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    assert memory.machine_bytes.__wrapped__() == 123456


def test_scratch_starts_on_a_cache_line():
    assert {memory.scratch(f"test {size}", (size,), np.float32).ctypes.data % 64 for size in range(1, 30)} == {0}
