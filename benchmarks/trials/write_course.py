"""Write one trial course as an answer table (.csv) or as a Tutor tracking log (.log), and print its truth.

    python -m benchmarks.trials.write_course DATA together course.log
    python -m benchmarks.trials.write_course DATA together big.csv --learners 20000 --items 150

The log has the lines that the LMS writes for each click, grade events, videos and page requests.
With --learners the course is a `together` course of that size, with one planted pair per 100 learners.
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.trials.cohorts import DATA_HELP, credential_pool, enlarged, plant, sittings
from benchmarks.trials.score import SCENARIOS

RUN = "TrialX+STAT101+2026"
COURSE = f"course-v1:{RUN}"
AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"


def block(kind: str, name: str) -> str:
    return f"block-v1:{RUN}+type@{kind}+block@{name}"


def line(row: Any, name: str, source: str, payload: object, shift: float = 0, worker: bool = False) -> str:
    user_id = 1000 + int(row.username.removeprefix("learner"))
    when = row.time + pd.Timedelta(seconds=shift)
    ip = "" if worker else f"192.0.2.{user_id % 250}"
    context: dict[str, object] = {"course_id": COURSE, "org_id": "TrialX", "enterprise_uuid": ""}
    if not worker:
        context |= {"user_id": user_id, "path": "/event", "course_user_tags": {}}
    if name == "problem_check" and source == "server":
        context["module"] = {"display_name": f"Question {row.item[1:]}", "usage_key": block("problem", row.item)}
    event = {
        "name": name,
        "context": context,
        "username": "" if worker else row.username,
        "session": "" if worker else f"{user_id:032x}",
        "ip": ip,
        "agent": "" if worker else AGENT,
        "host": "" if worker else "lms.example.org",
        "referer": ""
        if worker
        else f"https://lms.example.org/xblock/{block('vertical', row.exam + 'unit')}?format=Exam",
        "accept_language": "" if worker else "en-US,en;q=0.5",
        "event": payload,
        "time": when.isoformat(),
        "event_type": name,
        "event_source": source,
        "page": None,
    }
    who = "[user None] [ip None]" if worker else f"[user {user_id}] [ip {ip}]"
    stamp = f"{when:%Y-%m-%d %H:%M:%S},{when.microsecond // 1000:03}"
    return f"{stamp} INFO 27 [tracking] {who} logger.py:41 - {json.dumps(event)}\n"


def click(row: Any, rng: np.random.Generator) -> Iterator[str]:
    problem, field = block("problem", row.item), f"{row.item}_2_1"
    mark = "correct" if row.correct else "incorrect"
    graded = {
        "user_id": str(1000 + int(row.username.removeprefix("learner"))),
        "course_id": COURSE,
        "event_transaction_id": f"{row.Index:032x}",
        "event_transaction_type": "edx.grades.problem.submitted",
    }
    if rng.random() < 0.3:
        video = json.dumps({"id": f"video{rng.integers(40)}", "code": "html5", "currentTime": 0})
        yield line(row, "play_video", "browser", video, -rng.exponential(3 * 86400))
    yield line(row, f"/xblock/{block('vertical', row.exam + 'unit')}", "server", '{"GET": {}, "POST": {}}', -1)
    yield line(row, "problem_check", "browser", f"input_{field}={row.answer}", -0.1)
    yield line(
        row,
        f"/courses/{COURSE}/xblock/{problem}/handler/xmodule_handler/problem_check",
        "server",
        json.dumps({"GET": {}, "POST": {f"input_{field}": [row.answer]}}),
        -0.1,
    )
    yield line(
        row,
        "edx.grades.problem.submitted",
        "server",
        graded | {"problem_id": problem, "weighted_earned": row.correct, "weighted_possible": 1},
        -0.01,
    )
    yield line(
        row,
        "problem_check",
        "server",
        {
            "state": {
                "seed": 1,
                "student_answers": {},
                "has_saved_answers": False,
                "correct_map": {},
                "input_state": {field: {}},
                "done": None,
            },
            "problem_id": problem,
            "answers": {field: row.answer},
            "grade": row.correct,
            "max_grade": 1,
            "correct_map": {
                field: {
                    "correctness": mark,
                    "npoints": None,
                    "msg": "",
                    "hint": "",
                    "hintmode": None,
                    "queuestate": None,
                    "answervariable": None,
                }
            },
            "success": mark,
            "attempts": row.attempt,
            "submission": {
                field: {
                    "question": f"Question {row.item[1:]}",
                    "answer": f"Option {row.answer[7:]}",
                    "response_type": "multiplechoiceresponse",
                    "input_type": "choicegroup",
                    "correct": bool(row.correct),
                    "variant": "",
                    "group_label": "",
                }
            },
        },
    )
    yield line(row, "problem_graded", "browser", [f"input_{field}={row.answer}", "<div>graded</div>" * 60], 0.1)
    if pd.notna(shown := getattr(row, "answer_shown_at", None)):
        after = (shown - row.time).total_seconds()
        yield line(row, "problem_show", "browser", json.dumps({"problem": problem}), after - 0.1)
        yield line(row, "showanswer", "server", {"problem_id": problem}, after)
    yield line(
        row,
        "edx.grades.subsection.grade_calculated",
        "server",
        graded
        | {
            "block_id": block("sequential", row.exam),
            "weighted_graded_earned": row.exam_earned,
            "weighted_graded_possible": row.exam_possible,
        },
        2,
        worker=True,
    )
    yield line(
        row,
        "edx.grades.course.grade_calculated",
        "server",
        graded | {"percent_grade": row.percent, "letter_grade": "Pass" if row.percent >= 0.6 else ""},
        2,
        worker=True,
    )


def write_log(table: pd.DataFrame, path: Path, rng: np.random.Generator) -> None:
    table = table.reset_index(drop=True)
    table = table.assign(
        attempt=table.groupby(["username", "item"]).cumcount() + 1,
        exam_earned=table.groupby(["username", "exam"])["correct"].cumsum(),
        exam_possible=table.groupby("exam")["item"].transform("nunique"),
        percent=(table.groupby("username")["correct"].cumsum() / table["item"].nunique()).round(2),
    )
    with path.open("w", encoding="utf-8") as out:
        for row in table.itertuples():
            out.writelines(click(row, rng))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help=DATA_HELP)
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("path", type=Path)
    parser.add_argument("--learners", type=int)
    parser.add_argument("--items", type=int, default=75)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.learners and args.scenario != "together":
        parser.error("--learners goes with the scenario 'together'")

    rng, pool = np.random.default_rng(args.seed), credential_pool(args.data)
    if args.learners:
        course = sittings(enlarged(pool, rng, args.learners), rng, args.learners, args.items)
        course = plant(course, rng, 0.95, 0, sizes=(2,) * (args.learners // 100))
    else:
        course = SCENARIOS[args.scenario](pool, rng)
    if args.path.suffix == ".log":
        write_log(course.table(COURSE), args.path, rng)
    else:
        course.table(COURSE).to_csv(args.path, index=False)
    print(json.dumps([[f"learner{i}" for i in group] for group in course.groups]))


if __name__ == "__main__":
    main()
