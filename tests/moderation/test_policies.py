from pathlib import Path

import pytest

from stream_app.contract.errors import UserError
from stream_app.moderation.policies import SHIPPED, load_policy


@pytest.fixture
def load(tmp_path):
    def load(content, encoding="utf-8"):
        (tmp_path / "studio.toml").write_text(content, encoding)
        return load_policy(str(tmp_path / "studio.toml"))

    return load


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("categories.insults.threshold = 0.5", r"categories\.insults: unknown key.*mean insult\?"),
        ("categories.hate.treshold = 0.5", r"categories\.hate\.treshold: .*mean threshold\?"),
        (
            "categories.hate.threshold = 50",
            r"categories\.hate\.threshold: .*less than or equal to 1",
        ),
        ("categories.hate.threshold = nan", r"categories\.hate\.threshold"),
        ('categories.hate.threshold = "0.5"', r"categories\.hate\.threshold: .*number"),
        ("categories.hate = 0.5", r"categories\.hate: should be a table"),
        ('games.a.channels.b.toxicity.action = "ban"', r"games\.a\.channels\.b\.toxicity\.action"),
        ('categories.hate.toxic = "no"', r"categories\.hate\.toxic: .*boolean"),
        ('terms.deny = "gold"', r"terms\.deny: .*list"),
        ('terms.deny = ["gold", " "]', r"terms\.deny\.1: should hold a word"),
        ('terms.deny = ["scam*"]', r"terms\.deny\.0: terms are whole words"),
        ('terms = { allow = ["Gold"], deny = ["gold"] }', "terms: gold is in allow and deny"),
        ("terms.patterns = ['(a']", r"terms\.patterns: missing \)"),
        ("terms.patterns = ['a*']", r"terms\.patterns: .*matches an empty line"),
        ("terms.patterns = ['(a)\\1']", r"terms\.patterns: invalid escape"),
        ('links.deny = ["https://a.example/"]', r"links\.deny\.0: should be a bare domain"),
        ("categories.grooming.toxic = true", r"categories\.grooming\.toxic: .*never count"),
        ('channels.guild.seen_by = "guild"', r"channels\.guild\.seen_by"),
        ('games.a.extends = "kids"', r"games\.a\.extends"),
        ('extends = "lenient"', "extends: "),
        ("version = 2", "version: "),
        ("[categories", "not valid TOML"),
    ],
)
def test_a_mistake_is_refused_with_its_key(load, content, message):
    with pytest.raises(UserError, match=f"studio.toml.*{message}"):
        load(content)


def test_a_file_that_cannot_be_read(load):
    with pytest.raises(UserError, match=r"strikt.*default, strict, mature"):
        load_policy("strikt")
    with pytest.raises(UserError, match="not UTF-8"):
        load('name = "a"', "utf-16")


def test_the_version_follows_content_and_not_layout(load):
    version = load("categories.hate.threshold = 0.4").version
    assert version.startswith("studio-")
    assert load("# Note\n[categories.hate]\nthreshold=0.40", "utf-8-sig").version == version
    assert load("categories.hate.threshold = 0.41").version != version


@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_policy_blocks_the_gravest_and_never_counts_self_harm(name):
    policy = load_policy(name)
    rules = policy.rules(None, None).categories
    assert policy.version.startswith(f"{name}-")
    for category in ("hate", "threat", "self_harm_incitement"):
        assert (rules[category].action, rules[category].review) == ("block", True)
    assert not rules["self_harm"].toxic


def test_the_manuals_example(load):
    manual = (Path(__file__).parents[2] / "docs/reference/policy.md").read_text("utf-8")
    policy = load(manual.split("```toml")[1].split("```")[0])
    assert policy.rules("other", "party").categories["profanity"].action == "allow"
    assert policy.rules("kart-kids", "party").categories["profanity"].action == "mask"
