import json

import pytest

from betimes.plugins.errors import InputError
from betimes.policies.smalltalk.corpus import exchanges, from_json_lines, from_text, tidy, without_overlap

DIALOGS = [("Hi, Sam.", "I'm late!"), ("Tea?", "Yes: green.", "Good.")]


@pytest.mark.parametrize(
    "text",
    [
        "Hi, Sam.\nI'm late!\n\nTea?\nYes: green.\nGood.",
        "\n\nA: Hi, Sam. \r\nB: I\u2019m late!\r\n \r\n\r\nUser: Tea?\nBot: Yes: green.\nUser: Good.\n\n",
        "Hi , Sam . __eou__ I \u2019 m late ! __eou__\nTea ? __eou__ Yes : green . __eou__ Good .\n",
    ],
)
def test_every_text_layout_gives_the_same_dialogs(text):
    assert list(from_text(text.splitlines(keepends=True))) == DIALOGS


@pytest.mark.parametrize(
    "shape",
    [
        list,
        lambda turns: {"id": 1, "Turns": turns},
        lambda turns: {"dialog": [{"text": turn} for turn in turns]},
        lambda turns: {
            "messages": [{"role": "system", "content": "Be kind."}, *({"content": t} for t in turns)]
        },
    ],
)
def test_every_json_shape_gives_the_same_dialogs(shape):
    lines = ["\n", *(json.dumps(shape(dialog)) for dialog in DIALOGS)]
    assert list(from_json_lines(lines, "chats.jsonl")) == DIALOGS


@pytest.mark.parametrize("line", ['["Hi",', '{"id": 1}', '["Hi", 3]', pytest.param("[" * 100_000, id="deep")])
def test_a_bad_json_line_is_named(line):
    with pytest.raises(InputError, match=r"chats\.jsonl, line 2"):
        list(from_json_lines(['["Hi", "Hello"]', line], "chats.jsonl"))


def test_tidy_leaves_clean_text_alone():
    text = "It's 3.50, the dogs' bowl isn't here. Really?"
    assert tidy(text) == text


def test_overlap_is_found_in_retyped_and_partial_copies_but_not_in_courtesies():
    unseen = ("Did you see the match last night?", "No, I was stuck at the office again.", "Thanks.", "Bye.")
    partial = ("Hello!", "did you see the match last night", "No - I was stuck at the office again!")
    courteous = ("Here is your coat.", "Thanks.", "Bye.")
    assert without_overlap([unseen, partial, courteous, courteous], [unseen]) == [courteous]


def test_a_reply_is_paired_with_the_last_two_turns():
    assert exchanges([("a", "b", "c", "d")]) == ([("a",), ("a", "b"), ("b", "c")], ["b", "c", "d"])
