"""Which of a table's items are answered in running text. No column says so."""

from __future__ import annotations

from statistics import median

import numpy as np

from collusion_edx.analysis.arrays import Ints, evenly_spaced
from collusion_edx.analysis.inputs import NO_MARK
from collusion_edx.records.keys import block_of_type, split_item_key
from collusion_edx.records.ledger import rows_by

from ..written import OPEN_RESPONSE, as_plain_text
from .cells import is_lms_item
from .columns import Column, Table

# Chosen: the words of a typical answer. Marks on an essay are a teacher's grades, and say nothing of shared errors.
UNMARKED_WORDS, ESSAY_WORDS = 3, 50
_MOST_OPTIONS = 8
_SAMPLE, _SAMPLED_CHARACTERS = 25, 1000


def is_running_text(answers: Column, least_words: int) -> bool:
    """For answers without marks. Options are no text, however long they are, but many may hand in one essay."""
    # Imported here: compiling its patterns would slow the scan of every table of options.
    from collusion_edx.analysis.detectors.shared_text.words import word_count

    codes = answers.codes[answers.filled()]
    distinct = np.unique(codes)
    sample = [answers.values[code][:_SAMPLED_CHARACTERS] for code in distinct[evenly_spaced(len(distinct), _SAMPLE)]]
    words = median(map(word_count, sample or [""]))
    return words >= ESSAY_WORDS or (words >= least_words and 2 * len(distinct) > len(codes))


def with_written_answers(table: Table, correct: Ints) -> tuple[Table, Ints]:
    """Fills the column `written` in their rows, makes them plain text, and takes their marks away."""
    answers = table["answer"]
    possible = (correct == NO_MARK) & answers.filled()
    if max(map(len, answers.values)) > ESSAY_WORDS:
        possible |= answers.mapped(lambda answer: len(answer) > 1.5 * ESSAY_WORDS)
    if not possible.any():
        return table, correct
    item, written = table.numbered("course_id", "exam", "item"), np.zeros(len(table), np.int8)
    suspects = np.flatnonzero((np.bincount(item[possible], minlength=item.max() + 1) > 0)[item] & answers.filled())
    for rows in (suspects[some] for some in rows_by(item[suspects])):
        name, given = table["item"].values[table["item"].codes[rows[0]]], answers.take(rows)
        if is_lms_item(name):
            written[rows] = bool(block_of_type(split_item_key(name)[0], OPEN_RESPONSE))
        elif (correct[rows] == NO_MARK).all():
            written[rows] = is_running_text(given, UNMARKED_WORDS)
        else:
            written[rows] = len(np.unique(given.codes)) > _MOST_OPTIONS and is_running_text(given, ESSAY_WORDS)
    if not written.any():
        return table, correct
    table = table.having(written=Column(written, ["", "1"]))
    plain = table.combined(lambda answer, flag: as_plain_text(answer) if flag else answer, "answer", "written")
    return table.having(answer=plain), np.where(written, NO_MARK, correct).astype(correct.dtype)
