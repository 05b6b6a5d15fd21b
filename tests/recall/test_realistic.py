"""Floors under the benchmark's figures for one Chinese project and one Chinese month."""

from collections import defaultdict
from statistics import fmean

from tests.benchmarks import realistic


def below(floors, scored):
    values = defaultdict(list)
    for column, value, _ in scored:
        values[column].append(value)
    return {name: fmean(values[name]) for name in floors if fmean(values[name]) < floors[name]}


def test_a_project_with_cues(tmp_path):
    project = realistic.load(realistic.OWN_DATA / "projects-second.json")[1]
    scored = realistic.score_project(realistic.filled_project(tmp_path, project), project)
    assert below({"hits": 0.7, "silence": 0.95, "precision": 0.65}, scored) == {}


def test_a_month(tmp_path):
    month = realistic.load(realistic.OWN_DATA / "months-second.json")[1]
    memory = realistic.filled_month(tmp_path, month)
    scored = realistic.score_month(memory, month, lambda _, text: ("", memory.recall(text).text))
    floors = {"direct": 0.5, "error": 0.8, "reversed": 0.7, "resume": 0.85, "silence": 0.9}
    assert below(floors, scored) == {}
