"""Personal data, spam and names, through a worker."""

from stream_app.moderation.context import KEPT_LINES
from tests.support.cluster import INSULT, event, eventually

ADVERT = "selling iron and cloth at the north gate"


def stored(deployment):
    rows = (deployment.rows(role).values() for role in ("judging", "ledger"))
    return b"".join(value for each in rows for value in each)


def test_masked_data_is_in_no_table_and_no_verdict(shared):
    ids = {"match_id": "private", "player_id": "open-book"}
    texts = ["my cat is called quince", "mail kitowl@mail.example", f"{INSULT} +44 7911 123456"]
    shared.publish([event(n, text, **ids) for n, text in enumerate(texts)])
    shared.settle()

    kept = stored(shared) + b"".join(m.value() for m in shared.messages(shared.topic("verdicts")))
    assert b"quince" in stored(shared)
    assert b"kitowl" not in kept and b"7911 123456" not in kept


def test_a_busy_lobby_hides_no_repeat_even_from_a_new_owner(deployment):
    def round_of(number):
        crowd = [event(f"{number}-{n}", player_id=f"p{n}") for n in range(KEPT_LINES + 1)]
        deployment.publish([event(f"advert {number}", ADVERT, player_id="seller"), *crowd])
        deployment.settle()
        return deployment.verdicts()[f"advert {number}"]["reasons"]

    deployment.start_worker()
    assert [round_of(number) for number in range(3)] == [[], [], []]
    worker = deployment.rebuilt()
    assert round_of(3) == ["spam"]

    assert ADVERT.encode() in stored(deployment)
    worker.ask("/v1/players/seller", method="DELETE")
    eventually(lambda: ADVERT.encode() not in stored(deployment), "the pushed-out lines to go")


def test_names_are_judged_and_not_counted(shared):
    worker = shared.workers[0]
    shared.settle()
    before = len(shared.read("verdicts"))
    assert worker.ask("/v1/names", {"name": "QuietOtter7"})["allowed"]
    assert worker.ask("/v1/names", {"name": "xX_FuckYou_Xx", "game": "go"})["reasons"]
    assert worker.request("/v1/names", {"name": " "})[0] == 400
    assert len(shared.read("verdicts")) == before


def test_a_game_that_the_policy_does_not_name_shows_in_a_metric(shared):
    shared.publish([event(1, match_id="misspelt", game="kart-kidz")])
    shared.settle()
    _, metrics = shared.workers[0].request("/metrics")
    assert 'game="kart-kidz"' in metrics
