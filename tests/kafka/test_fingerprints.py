import random

from stream_app.kafka.fingerprints import Fingerprints


def test_it_holds_what_a_set_does():
    chance = random.Random(1)
    known = [bytes(8), b"\xff" * 8, *(chance.randbytes(8) for _ in range(5000))]
    expected = set(known[:100])
    fingerprints = Fingerprints(b"".join(expected))
    for start in range(100, len(known), 700):
        for each in known[start : start + 700]:
            fingerprints.add(each)
            expected.add(each)
        assert {each for each in known if each in fingerprints} == expected
        removed = chance.sample(known, 300)
        fingerprints.remove(b"".join(removed))
        expected.difference_update(removed)
    fingerprints.remove(b"".join(known))
    fingerprints.remove(known[0])
    assert not any(each in fingerprints for each in known)
