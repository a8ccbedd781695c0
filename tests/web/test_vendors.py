"""Perspective's and OpenAI's own clients, with only the address and the key changed."""

import httplib2
import openai
import pytest
from googleapiclient import discovery
from googleapiclient.errors import HttpError

from tests.support.cluster import INSULT, THREATS, Deployment

KEY = "a-key-0123456789abcdef"
FINNISH = "huomenna menen kauppaan ostamaan leipää ja maitoa koko perheelle"


@pytest.fixture(scope="module")
def guarded(broker, tmp_path_factory):
    with Deployment(broker.address, tmp_path_factory.mktemp("vendors")) as deployment:
        yield deployment, deployment.start_worker("--moderate-token", KEY)


def perspective(worker, key=KEY):
    client = discovery.build(
        "commentanalyzer",
        "v1alpha1",
        developerKey=key,
        discoveryServiceUrl=f"{worker.url}/$discovery/rest?version=v1alpha1",
        static_discovery=False,
        http=httplib2.Http(proxy_info=None),
    )

    def analyze(text, attributes=("TOXICITY",), **more):
        asked = {name: {} for name in attributes}
        body = {"comment": {"text": text}, "requestedAttributes": asked, **more}
        return client.comments().analyze(body=body).execute()

    return analyze


def moderations(worker, key=KEY):
    direct = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=f"{worker.url}/v1", api_key=key, http_client=direct).moderations


def test_perspective_s_client_gets_scores_and_spans(guarded):
    deployment, worker = guarded
    analyze = perspective(worker)

    answer = analyze(
        f"🙂 good luck. {INSULT}", ["INSULT", "THREAT"], spanAnnotations=True, clientToken="t"
    )
    insult, threat = (answer["attributeScores"][name] for name in ("INSULT", "THREAT"))
    assert insult["summaryScore"]["value"] > 0.5 > threat["summaryScore"]["value"]
    spans = [
        (each["begin"], each["end"], each["score"]["value"] > 0.5) for each in insult["spanScores"]
    ]
    assert spans == [(0, 14, False), (14, 14 + len(INSULT), True)]
    assert (answer["languages"], answer["clientToken"]) == (["en"], "t")

    high = {"INSULT": {"scoreThreshold": 0.5}, "THREAT": {"scoreThreshold": 0.5}}
    long = analyze(
        "push mid now. " * 1400 + INSULT,
        requestedAttributes=high,
        context={"entries": [{"text": "hi"}]},
    )
    assert list(long["attributeScores"]) == ["INSULT"]
    assert analyze(FINNISH, dropUnsupportedAttributes=True)["attributeScores"] == {}
    assert deployment.read("verdicts") == deployment.read("admitted") == []


@pytest.mark.parametrize(
    ("text", "more", "kind"),
    [
        ("", {}, "COMMENT_EMPTY"),
        ("é" * 10_241, {}, "COMMENT_TOO_LONG"),
        ("hi", {"attributes": []}, "NO_REQUESTED_ATTRIBUTES"),
        ("hi", {"attributes": ["FLIRTATION"]}, "UNKNOWN_ATTRIBUTE"),
        ("hi", {"languages": ["fi"]}, "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"),
        (FINNISH, {}, "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_perspective_s_client_gets_its_own_errors(guarded, text, more, kind):
    with pytest.raises(HttpError) as refusal:
        perspective(guarded[1])(text, **more)
    assert (refusal.value.status_code, refusal.value.error_details[0]["errorType"]) == (400, kind)


def test_a_wrong_key_is_refused_and_no_key_is_logged(guarded):
    worker = guarded[1]
    with pytest.raises(HttpError, match="needs a valid token"):
        perspective(worker, "a-wrong-key")("hi")
    with pytest.raises(openai.AuthenticationError, match="needs a valid token"):
        moderations(worker, "a-wrong-key").create(input="hi")
    assert worker.request(f"/v1/names?key={KEY}", {"name": "x"})[0] == 401
    assert "-key" not in worker.child.output()


def test_openai_s_client_gets_a_result_for_each_input(guarded):
    create = moderations(guarded[1]).create

    clean, insult, threat, unread = create(input=["gg", INSULT, THREATS[0], FINNISH]).results
    assert [each.flagged for each in (clean, insult, threat, unread)] == [False, True, True, False]
    assert insult.categories.harassment and not insult.categories.violence
    assert threat.category_scores.harassment_threatening > 0.8
    assert [each.category_applied_input_types.hate for each in (clean, unread)] == [["text"], []]
    assert clean.category_applied_input_types.sexual_minors == []
    type(clean).model_validate(clean.to_dict())
    parts = [{"type": "text", "text": text} for text in ("hello", INSULT)]
    assert [
        each.flagged for each in create(input=parts, model="omni-moderation-latest").results
    ] == [True]
    for wrong in ([{"type": "image_url", "image_url": {"url": "data:,"}}], [], 7):
        with pytest.raises(openai.BadRequestError):
            create(input=wrong)
