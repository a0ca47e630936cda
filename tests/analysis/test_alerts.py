import pytest
from msgspec.structs import replace

from streamer import AffectError, Analyzer, Settings, load_session
from streamer.analysis.alerts import Alerts, Rule
from tests.rigs import FIXTURE

SPOKEN = next(each for each in load_session(FIXTURE).events if each.type == "utterance")


def alerts(rule, arousals, speakers=("S1",)):
    """When alerts begin and end, for utterances of 2 s, one after the other."""
    observer, found = Alerts([Rule.parse(rule)]), []
    for n, arousal in enumerate(arousals):
        who = speakers[n % len(speakers)]
        found += observer.observe(
            replace(SPOKEN, id=n, start=2 * n, end=2 * n + 2, arousal=arousal, speaker=who)
        )
    return [(each.speaker, each.at, each.active) for each in found]


def test_an_alert_begins_after_its_time_and_ends_when_the_rule_clearly_fails():
    assert alerts("arousal > 0.6 for 10s", [0.8] * 4) == []
    assert alerts("arousal > 0.6 for 10s", [0.8] * 6 + [0.1]) == [
        ("S1", 10, True),
        ("S1", 14, False),
    ]


def test_a_score_at_the_threshold_does_not_flutter():
    assert alerts("arousal > 0.6", [0.65, 0.57] * 20) == [("S1", 2, True)]


def test_a_rule_can_be_about_one_speaker():
    assert alerts("bo: arousal > .6", [0.9] * 4, ("Ann", "Bo")) == [("Bo", 4, True)]


@pytest.mark.parametrize(
    "rule", ["__import__('os').getpid() > 0", "arousal > 6", "mood > 0.5", "arousal = 0.5", ""]
)
def test_what_is_no_rule_is_refused(engine, rule):
    with pytest.raises(AffectError) as refusal:
        Analyzer(engine=engine, settings=Settings(alerts=(rule,)))
    assert refusal.value.code == "usage"
