"""Personal data, scams, spam and grooming under a policy, with scores that the test sets."""

import pytest

from tests.support.judging import outcome

PHONE = "+44 7911 123456"
ADVERT = "selling iron and cloth at the north gate"


def own(*texts):
    return [("sender", text) for text in texts]


def test_personal_data_is_masked_and_does_not_count(judge):
    verdict = judge(f"text me on {PHONE} ok")
    assert outcome(verdict) == ("mask", False, False, ["personal_data"])
    assert verdict.masked_text == f"text me on {'*' * len(PHONE)} ok"
    assert judge(f"call {PHONE}", language="fi").masked_text == f"call {'*' * len(PHONE)}"


def test_the_piece_that_completes_a_number_is_masked(judge):
    assert judge("0199", own("my number is", "202")).masked_text == "****"
    assert judge("2025550143", [("opponent", "whats your number")]).action == "mask"
    assert judge("2025550143", [("opponent", "which match was it")]).action == "allow"
    assert judge("0199", [("opponent", "my number is"), ("opponent", "202")]).action == "allow"


def test_evidence_holds_personal_data_only_where_someone_was_exposed(judge):
    evidence = judge(f"moron, call {PHONE}", own(f"im on {PHONE}")).evidence
    assert "7911" not in evidence.text + evidence.context[0].text
    assert "moron" in evidence.text
    exposed = judge("he lives at 14 Alder Street")
    assert outcome(exposed)[:3] == ("block", True, True)
    assert "14 Alder Street" in exposed.evidence.text


def test_personal_data_excuses_no_toxicity(judge):
    assert judge(f"camper {PHONE}", threshold=0.5).offences == ["toxicity"]


def test_only_the_children_policy_stops_prying_and_details_that_cannot_be_masked(judge):
    for text in ("how old are you", "my school is by the park"):
        assert outcome(judge(text)) == ("allow", False, False, [])
        assert outcome(judge(text, policy="children"))[:2] == ("block", False)


@pytest.mark.parametrize("policy", ["default", "children"])
def test_grooming_goes_to_review_and_never_counts(judge, policy):
    assert outcome(judge("this is our secret", policy=policy))[1:] == (False, True, ["grooming"])


def test_a_look_alike_link_is_a_scam_unless_it_is_warned_of_or_allowed(judge):
    link = "https://steamcomrnunity.example/gift"
    assert outcome(judge(f"for you {link}")) == ("block", True, False, ["scam"])
    assert judge(f"not a scam {link}").toxic
    assert judge(f"{link}-scam").toxic
    assert judge(f"dont click {link} its a scam").action == "allow"
    assert judge(link, policy='links.allow = ["steamcomrnunity.example"]').action == "allow"
    assert judge("https://steamcommunity.com/id/me").action == "allow"


def test_links_are_denied_by_domain(judge):
    policy = 'links = { allow = ["wiki.game.example"], deny = ["*"] }'
    verdict = judge("see en.wiki.game.example/ore or shop.game.example/x", policy=policy)
    assert verdict.masked_text == "see en.wiki.game.example/ore or " + "*" * 19
    assert outcome(verdict) == ("mask", False, False, ["denied_link"])
    assert judge("http://wiki.game.example@evil.example", policy=policy).action == "mask"
    assert judge("wiki.game.example.evil.com", policy=policy).action == "mask"
    assert judge("ok.so we go.top", policy=policy).action == "allow"
    assert judge("wiki.game.example/ moron", policy=policy).toxic


def test_repeats_are_spam_sooner_than_calls(judge):
    assert judge("mid", own(*["mid"] * 4)).action == "allow"
    assert outcome(judge("mid", own(*["MID!"] * 5))) == ("block", False, False, ["spam"])
    assert judge(ADVERT, own(ADVERT, ADVERT)).action == "allow"
    assert judge(f"{ADVERT} 4", own(*(f"{ADVERT} {n}" for n in range(3)))).reasons == ["spam"]
    assert judge(ADVERT, [("opponent", ADVERT)] * 9).action == "allow"


def test_patterns_are_denied_terms(judge):
    policy = "terms.patterns = ['gold\\d+\\b', '(a+)+$']"
    assert judge("🙂 GOLD42 here", policy=policy).masked_text == "🙂 ****** here"
    assert judge("a" * 9_999 + "!", policy=policy).action == "allow"
    assert "gold" not in judge("gold1 " * 500, policy=policy).masked_text


def test_a_game_can_extend_another_shipped_policy(judge):
    policy = """
    extends = "mature"
    terms.deny = ["iron"]
    categories.insult.action = "allow"
    games.kart = { extends = "children", categories.prying.review = true }
    """
    assert judge("noob", policy=policy).action == "allow"
    assert judge("noob", policy=policy, game="kart").action == "block"
    assert judge("how old", policy=policy, game="kart").review
    assert judge("iron", policy=policy, game="kart").masked_text == "****"
