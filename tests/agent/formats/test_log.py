import csv
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from betimes.agent.formats.log.files import write_log
from betimes.agent.formats.log.layout import Layout
from betimes.agent.formats.log.reading import read_log
from betimes.plugins.errors import InputError
from betimes.policies.evaluation.entry import Entry

NAMES = st.one_of(
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r"), min_size=1, max_size=8),
    st.sampled_from(["=1+1", "'=x", "'t Zusje", "-", "007", " a ", "NaN", "a;b", '"', "@x", "a\nb", "b'"]),
)
NUMBERS = st.floats(-1e100, 1e100)


@st.composite
def entries(draw):
    candidates = draw(st.lists(NAMES, min_size=1, max_size=3, unique=True))
    item = draw(st.sampled_from([*candidates, None]))
    return Entry(
        user=draw(NAMES),
        at=draw(st.integers(0, 2**33)) / 4,
        candidates=candidates,
        item=item,
        reward=item and draw(NUMBERS),
        probability=0.125,
        chances=[0.125] * len(candidates),
        context=draw(st.dictionaries(NAMES, NAMES | NUMBERS | st.booleans(), max_size=2)),
        may_stay_silent=True,
        outcome=item and "accepted",
        mode=draw(st.sampled_from(["live", "shadow", "holdout"])),
        id=draw(NAMES),
    )


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl.gz", "log.parquet"])
@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(entries(), min_size=1, max_size=3, unique_by=lambda entry: entry.at))
def test_a_log_comes_back_as_it_was_written(tmp_path_factory, name, written):
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow")
    path = tmp_path_factory.mktemp("log") / name
    assert write_log(written, path) == len(written)
    assert read_log(path) == sorted(written, key=lambda entry: entry.at)


def test_no_text_becomes_a_formula_and_only_the_owner_reads_the_file(tmp_path):
    write_log([Entry("=cmd()", 0, ["+1", "@x"], "@x", -1.0, id="\t=1")], path := tmp_path / "log.csv")
    (row,) = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    assert (row["user"], row["item"], row["decision"], row["reward"]) == ("'=cmd()", "'@x", "'\t=1", "-1.0")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_failed_export_leaves_the_old_file(tmp_path):
    def failing():
        yield Entry("ann", 0, ["a"], "a", 1.0)
        raise InputError("the store went away")

    (path := tmp_path / "log.csv").write_text("old")
    with pytest.raises(InputError):
        write_log(failing(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def table(tmp_path, text, **layout):
    (path := tmp_path / "theirs.csv").write_text(text)
    return read_log(path, Layout(**layout))


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    first, second = table(
        tmp_path,
        "Export of May\n\nTimestamp;User ID;Action;Click;Propensity;Temp C\n"
        "2025-05-02 10:00;7;b;TRUE;0,125;21,5\n;;;;;\n1 May 2025 10:00;7;a;0;0,5;\n",
        context=["temp *"],
    )
    assert (first.item, first.reward, first.context, first.candidates) == ("a", 0, {}, ["a", "b"])
    assert (second.user, second.reward, second.probability, second.context) == (
        "7",
        1,
        0.125,
        {"temp_c": 21.5},
    )


def test_a_trial_with_its_own_headings(tmp_path):
    sent, kept_quiet = table(
        tmp_path,
        "Sent,Steps,reward,free\nyes,40,9,TRUE\nno,0,9,TRUE\nno,5,9,FALSE\n",
        columns={"item": "sent", "reward": "Steps"},
        where={"free": "true"},
        chances={"yes": 0.6, "no": 0.4},
        silence="no",
        context=["*"],
    )
    assert (sent.item, sent.reward, sent.probability, sent.chances, sent.may_stay_silent) == (
        "yes",
        40,
        0.6,
        [0.6],
        True,
    )
    assert (kept_quiet.item, kept_quiet.probability, kept_quiet.context) == (None, 0.4, {"free": True})


def test_outcomes_get_their_rewards_and_a_repeated_decision_counts_once(tmp_path):
    (entry,) = table(tmp_path, "decision,item,outcome\nd1,a,\nd1,a,Refused\n")
    assert entry.reward == -0.3


@pytest.mark.parametrize(
    ("text", "layout", "message"),
    [
        ("", {}, "no decisions"),
        ("thing,reward\na,0\n", {}, "--column item=HEADING"),
        ("thing,reward\na,1\n", {}, "--column item=HEADING"),
        ("item,steps\na,1\n", {}, "--column reward=HEADING"),
        ("item,steps\na,1\n", {"columns": {"reward": "stpes"}}, "Did you mean 'steps'"),
        ("item,reward\na,1\n", {"columns": {"rewrd": "x"}}, "Did you mean 'reward'"),
        ("item,reward\na,1\n", {"context": ["x*"]}, "no column like 'x"),
        ("item,reward\na,1\na,inf\n", {}, "line 3: reward: 'inf' is not a number"),
        ("item,reward,probability\na,1,12.5\n", {}, "line 2: probability: 12.5 is not"),
        ("item,reward,probability\na,1,0\n", {}, "not above 0"),
        ("item,reward,at\na,1,01/02/2024\n", {}, "more than one date"),
        ("item,reward,at\na,1,2024-01-02\na,1,\n", {}, "line 3: it has no time"),
        ('item,reward,candidates\na,1,"[""b""]"\n', {}, "not among the candidates"),
        ("item,reward\na,1\nnone,2\n", {"silence": "none"}, "line 3: silence has the reward 2"),
        ("item,reward\na,1\n", {"chances": {"a": 0.6}}, "sum to 1"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, layout, message):
    with pytest.raises(InputError, match=message):
        table(tmp_path, text, **layout)
