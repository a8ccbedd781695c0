import json

import pytest

from stream_app.contract.errors import UserError
from stream_app.inference.batching import by_length
from stream_app.inference.bundle import extend_bundle, load_bundle, write_bundle
from stream_app.inference.scorers import load_scorer

FIELDS = {
    "name": "test",
    "family": "unheard-of",
    "categories": [],
    "thresholds": {},
    "scripts": ["Latin"],
    "settings": {},
    "training": {},
}


@pytest.fixture
def bundle(tmp_path):
    return write_bundle(tmp_path / "model", {"weights": b"123"}, **FIELDS)


def edit_manifest(bundle, **changes):
    path = bundle.path / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_shipped_bundle_fits_in_90_mb_with_no_file_over_50():
    sizes = [path.stat().st_size for path in load_bundle().path.iterdir()]
    assert sum(sizes) <= 90_000_000 and max(sizes) <= 50_000_000


def test_a_bundle_reads_back_and_its_version_follows_its_content(bundle):
    assert load_bundle(bundle.path) == bundle
    extended = extend_bundle(bundle, bundle.path, {"tagger.npz": b"4"})
    assert load_bundle(bundle.path).file("weights").read_bytes() == b"123"
    assert list(extended.files("tagger.")) == ["tagger.npz"]
    assert extended.version != bundle.version
    assert [path.name for path in bundle.path.parent.iterdir()] == ["model"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (
            lambda bundle: (bundle.path / "weights").write_bytes(b"124"),
            "weights fails its checksum",
        ),
        (lambda bundle: (bundle.path / "weights").unlink(), "weights is missing"),
        (lambda bundle: (bundle.path / "manifest.json").unlink(), "is not a model"),
        (lambda bundle: (bundle.path / "manifest.json").write_text("{"), "is not JSON"),
        (lambda bundle: edit_manifest(bundle, thresholds=3), "thresholds"),
        (lambda bundle: edit_manifest(bundle, files={"../model/weights": ""}), "is missing"),
        (lambda bundle: edit_manifest(bundle, format_version=3), "Upgrade Matchwarden"),
    ],
)
def test_a_damaged_bundle_is_refused_with_the_cause(bundle, damage, cause):
    damage(bundle)
    with pytest.raises(UserError, match=cause):
        load_bundle(bundle.path)


def test_writing_never_removes_a_file_that_is_no_part_of_a_model(bundle):
    (bundle.path / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match=r"notes\.txt"):
        write_bundle(bundle.path, {}, **FIELDS)
    assert (bundle.path / "notes.txt").read_text() == "mine"


def test_an_unknown_family_is_refused(bundle):
    with pytest.raises(UserError, match="unheard-of"):
        load_scorer(bundle)


def test_batches_keep_to_their_budget():
    assert by_length([5, 1, 30, 2, 5], 10) == [[1, 3], [0, 4], [2]]
    assert by_length([1, 1, 2, 9, 10], 100, slack=4) == [[0, 1, 2], [3, 4]]
