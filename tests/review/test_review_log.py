"""decisions.jsonl, and the interval on the card."""

import pytest

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._records import Decision
from surglavi_hf._release.review_folder import Entry, append_entry, read_review
from surglavi_hf._release.review_sample import wilson_interval

HEADER = '{"format_version": 1}\n'


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("", ["new"]),
        (HEADER + '{"row": "cut", "decis', ["new"]),
        (HEADER + '{"row": "old", "decision": {"verdict": "accepted"}}', ["old", "new"]),
    ],
)
def test_the_log_goes_on_after_a_crash_or_an_editor(tmp_path, text, rows):
    (tmp_path / "decisions.jsonl").write_text(text)
    assert list(read_review(tmp_path).rows) == rows[:-1]
    append_entry(tmp_path, Entry(row="new", decision=Decision("rejected")))
    assert list(read_review(tmp_path).rows) == rows
    assert (tmp_path / "decisions.jsonl").read_text().startswith('{"format_version": 2,')


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"format_version": 3}\n', "newer surglavi-hf"), (HEADER + '{"row": 1}\n{"row": "a"}\n', "line 2, is damaged")],
)
def test_a_log_that_cannot_be_understood_is_not_half_applied(tmp_path, text, cause):
    (tmp_path / "decisions.jsonl").write_text(text)
    with pytest.raises(SurgLaViError, match=cause):
        read_review(tmp_path)


@pytest.mark.parametrize(("successes", "trials"), [(81, 263), (0, 20), (29, 29)])
def test_the_interval_ends_where_the_score_test_rejects(successes, trials):
    low, high = wilson_interval(successes, trials)
    assert 0 <= low <= successes / trials <= high <= 1
    for end in {low, high} - {successes / trials}:
        assert abs(successes / trials - end) / (end * (1 - end) / trials) ** 0.5 == pytest.approx(1.96, abs=0.005)
