import json
import re
from pathlib import Path

from click.testing import CliRunner

from betimes.cli import main

ROOT = Path(__file__).parents[2]


def check(*arguments):
    return CliRunner().invoke(main, ["items", "check", *map(str, arguments)])


def test_the_manual_shows_what_it_prints(tmp_path):
    manual = (ROOT / "docs" / "catalogs.md").read_text(encoding="utf-8")
    (tmp_path / "places.csv").write_text(re.search(r"```csv\n(.*?)```", manual, re.S)[1], encoding="utf-8")
    result = check(tmp_path / "places.csv")
    assert result.output == re.search(r"check places.csv\n(.*?)```", manual, re.S)[1]
    assert result.exit_code == 1


def test_json_for_a_good_catalog():
    result = check(ROOT / "examples" / "rasa" / "places.csv", "--json")
    summary = json.loads(result.output)
    assert (result.exit_code, summary["items"], summary["problems"]) == (0, 10, [])
    assert summary["categories"] == {"restaurant": 6, "cafe": 2, "bar": 2}


def test_a_missing_file_is_named_without_a_traceback(tmp_path):
    result = check(tmp_path / "none.csv")
    assert result.exit_code == 1
    assert "none.csv cannot be read: No such file" in result.output
