"""What a line's own form and links add to the model's score. It holds in any language."""

import re

from stream_app.contract.scores import SPAM
from stream_app.contract.utterances import Utterance
from stream_app.moderation.privacy import private_parts
from stream_app.moderation.spam import spam_score
from stream_app.policy.masks import starred
from stream_app.policy.rules import Rules
from stream_app.policy.signs import Signs
from stream_app.text.links import is_imitation, links_in

_IMITATION = 0.95
_WARNING = re.compile(
    r"(?<!not )(?<!not a )(?<!no )\b(?:scam\w*|phish\w*|fake|malware|virus|beware|estafa|golpe|"
    r"betrug|arnaque|скам|обман)\b|\b(?:don['’]?t|do not|never) (?:click|open|visit|trust|go to)\b"
    r"|\b(?:legit|safe|real)\?",
    re.IGNORECASE,
)


def signs_of(utterance: Utterance, rules: Rules) -> Signs:
    text = utterance.event.text
    private = private_parts(*utterance)
    scores = {"personal_data": float(bool(private)), SPAM: spam_score(utterance, private)}
    if not (links := links_in(text)):
        return Signs(scores, private, (), ())
    allowed = {host: rules.allows_link(host) for host in {link.host for link in links}}
    if any(not said and is_imitation(host) for host, said in allowed.items()):
        words = starred(text, [(link.start, link.end) for link in links])
        scores |= {} if _WARNING.search(words) else {"scam": _IMITATION}
    denied = [(start, end) for start, end, host, _ in links if allowed[host] is False]
    vouched = [(start, end - len(path)) for start, end, host, path in links if allowed[host]]
    return Signs(scores, private, denied, vouched)
