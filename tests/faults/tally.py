"""What a chat was shown, held against what it asked."""

import re
from collections import Counter

from supervisor.channels.requests import REPEAT_MARK

_ANSWER = re.compile(r"answer((?: \d+)+)")
_NOTICE = re.compile(r"⚠️ (?:(\d+) of your messages|Your message) |⚠️ The model gave no answer")
_BLANK = "gave no answer"


def tally_chat(asked, texts, *, one_by_one, garbled=frozenset()):
    """A message is lost if no answer names it and no notice is left over for it.

    Where messages may share a turn, the notice of a blank reply does not say how many it stands for. It then covers
    those in `garbled`, to which the model sent rubbish.
    """
    counts, answered = Counter(), []
    told = told_unmarked = 0
    for text in texts:
        marked = text.startswith(REPEAT_MARK)
        counts["marked as a possible repeat"] += marked
        if notice := _NOTICE.search(text):
            told += int(notice[1] or 1)
            told_unmarked += 0 if marked else int(notice[1] or 1)
        elif answer := _ANSWER.search(text):
            numbers = [*map(int, answer[1].split())]
            fresh = [number for number in numbers if number not in answered]
            counts["repeated unmarked"] += not marked and fresh != numbers
            answered += fresh
    unanswered = set(asked) - set(answered)
    counts["answered"], counts["told why not"] = len(answered), min(told, len(unanswered))
    if one_by_one:
        counts["repeated unmarked"] += max(told_unmarked - len(unanswered), 0)
        counts["out of order"] += answered != sorted(answered)
    elif any(_BLANK in text for text in texts):
        unanswered -= garbled
    counts["lost"] = max(len(unanswered) - told, 0)
    return counts
