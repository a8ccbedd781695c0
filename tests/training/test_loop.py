import pytest
import torch

from stream_app.training import loop
from stream_app.training.loop import Loop

POINTS = torch.linspace(-1, 1, 40)[:, None]


def trained(checkpoint, *, stop_at=None, seed=0, dev_scores=None):
    """The weights after each step that was taken, and the final ones."""
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(1, 8), torch.nn.Dropout(), torch.nn.Linear(8, 1))
    seen = []

    def weights():
        return torch.nn.utils.parameters_to_vector(model.parameters()).tolist()

    def loss(batch):
        if len(seen) == stop_at:
            raise KeyboardInterrupt
        seen.append(weights())
        return (model(POINTS[batch]) - 3 * POINTS[batch]).square().mean()

    optimizer = torch.optim.AdamW(model.parameters(), 0.1, fused=True)
    dev_score = dev_scores and iter(dev_scores).__next__
    Loop("Test", model, optimizer, loss, checkpoint, print, dev_score=dev_score).run(
        [1] * len(POINTS), epochs=3, batch_size=10, seed=seed
    )
    return seen, weights()


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    steps, final = trained(tmp_path / "unbroken")
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "broken", stop_at=5)
    assert trained(tmp_path / "broken") == (steps[5:], final)
    assert trained(tmp_path / "broken") == ([], final)


def test_the_seed_matters(tmp_path):
    assert trained(tmp_path / "one", seed=1) != trained(tmp_path / "two", seed=2)


def test_the_best_epoch_is_kept(tmp_path):
    steps, final = trained(tmp_path / "run", dev_scores=[0.5, 0.9, 0.7])
    assert final == steps[8]
