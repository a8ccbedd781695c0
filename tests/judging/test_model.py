import asyncio
import threading
from types import SimpleNamespace

import pytest

from stream_app.judging import model
from stream_app.judging.model import LinesFailedError, SlowLane, judge_in_slices
from stream_app.training.experiments.probes import said


def moderator(judge, doubted=None, settle=lambda: None):
    """A text that ends in `doubted` waits for the encoder."""
    preview = SimpleNamespace(
        doubts=lambda lines: [event.text.endswith(doubted) for event, _ in lines], settle=settle
    )
    return SimpleNamespace(judge=judge, preview=lambda: doubted and preview)


async def test_slices_follow_the_model_s_speed_and_the_length_of_lines(monkeypatch):
    clock, slices = [0.0], []
    monkeypatch.setattr(model, "monotonic", lambda: clock[0])

    def judge(utterances, now):
        clock[0] += len(utterances) / 256
        slices.append(len(utterances))
        return [utterance.event.text for utterance in utterances]

    texts = [*map(str, range(232)), *["я" * 1250] * 6]

    assert await judge_in_slices(moderator(judge), list(map(said, texts)), 0) == texts
    assert slices == [128, 52, 52, 4, 2]


@pytest.mark.parametrize("doubted", [None, "0", "1"])
async def test_a_bad_line_is_named_by_its_place_in_the_whole_batch(doubted):
    def judge(utterances, now):
        return [1 / int(utterance.event.text != "200") for utterance in utterances]

    with pytest.raises(LinesFailedError) as failure:
        await judge_in_slices(moderator(judge, doubted), [said(str(n)) for n in range(300)], 0)
    assert list(failure.value.reasons) == [200]


async def test_other_lines_are_judged_while_the_encoder_works_and_keep_their_order():
    texts, begun, judged = list(map(str, range(300))), threading.Event(), []

    def settle():
        judged.append("settled" if begun.wait(10) else "kept the loop waiting")

    def judge(utterances, now):
        begun.set()
        judged.extend(own := [utterance.event.text for utterance in utterances])
        return own

    assert await judge_in_slices(moderator(judge, "7", settle), list(map(said, texts)), 0) == texts
    assert judged.index("settled") < judged.index("7") > judged.index("299")


async def test_a_failure_of_the_encoder_s_thread_is_left_to_judging():
    failing = moderator(lambda utterances, now: utterances, "7", lambda: 1 / 0)
    utterances = [said(str(n)) for n in range(300)]
    assert await judge_in_slices(failing, utterances, 0) == utterances


async def test_the_slow_lane_takes_one_at_a_time_and_drops_work_that_is_cancelled():
    lane, entered, leave = SlowLane(), [], asyncio.Event()

    async def work(name):
        async with lane.turn():
            entered.append(name)
            await leave.wait()

    tasks = [asyncio.create_task(work(name)) for name in "abc"]
    while not entered:
        await asyncio.sleep(0)
    tasks[1].cancel()
    await asyncio.wait([tasks[1]])
    assert entered == ["a"]
    leave.set()
    await tasks[2]
    assert entered == ["a", "c"]
