import threading

from stream_app.judging import model_runner
from stream_app.judging.model_runner import ModelRunner
from stream_app.training.conversation.probes import said


async def test_only_a_batch_that_should_be_quick_runs_on_the_loop(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(model_runner, "monotonic", lambda: clock[0])

    def judge(utterances, now):
        clock[0] += 0.001 * len(utterances)
        return [threading.current_thread() is threading.main_thread()]

    runner, short, long = ModelRunner(judge), said("hi"), said("x" * 10_000)
    batches = [[short], [short] * 10, [short] * 100, [long] * 4, [short]]

    on_the_loop = [(await runner.judge(batch, 0))[0] for batch in batches]

    assert on_the_loop == [False, True, False, False, True]
