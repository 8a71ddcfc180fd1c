"""How an English sentence speaks of its subject: as settled, as changed, or only in passing."""

from __future__ import annotations

import functools
import re
from enum import IntEnum

from omwatch.search import tokenize
from omwatch.search.supersede.things import Thing

_ENDED = """abandoned archived axed banned cancelled canceled decommissioned deleted deprecated disabled discontinued
    ditched dropped dumped killed removed renamed replaced retired reverted rewritten scrapped sunsetted superseded
    swapped terminated uninstalled unplugged withdrawn"""
_ENDING = "abandon ban cancel ditch ditching dropping forget replace replaces replacing retire retiring rewrote scrap"
_OVER = "dead defunct expired gone history obsolete out outdated over unused"
_CHANGED = """anymore bumped changed consolidated converted decreased doubled downgraded extended halved henceforth
    increased instead adjusted forbade lapsed overruled relaxed tightened
    postponed rescheduled split transferred
    migrated moved ported reduced relocated reversed revised shortened switched
    upgraded"""
_IN_PHRASES = (
    "anymore away ended favor favour instead left longer migrated moved rather rid shut stop switched"
)


def _any_of(*lists: str) -> str:
    return f"(?:{'|'.join(word for words in lists for word in words.split())})"


_REACH = 70
_SPACE = r"[ `'\"]+"
_WORD = rf"(?:(?!(?:and|but|at|off|for|from|in|on|to|with|by|because|so)\b)[\w'’./-]*\w{_SPACE})"
_PUT_OUT = (
    r"(?:(?:ripped|rip|took|taken|phased|pulled|thrown|torn|tore) out|(?:shut|turned|switched) (?:down|off))"
)
_ENDS_WHAT_FOLLOWS = re.compile(
    rf"(?i)\b(?:{_any_of(_ENDED, _ENDING)}|{_PUT_OUT}|instead of|rather than|in place of|no longer|no more|rid of"
    r"|(?:stop|stopped|not|never|n['’]t) us(?:e|ing)|away from|done with|(?:gave|giving) up on|took over from"
    rf"|(?:(?:mov|migrat|chang)(?:e|ed|ing)|switch\w*|ported)(?: \w+){{0,3}} (?:off|from))"
    rf"{_SPACE}{_WORD}{{0,2}}\Z"
)
_ENDS_WHAT_PRECEDES = re.compile(
    rf"(?i)(?:['’]s)?{_SPACE}{_WORD}{{0,2}}?"
    rf"(?:(?:is|was|are|were|been|got)(?: now| being| \w+ly)? (?:{_any_of(_ENDED, _OVER)}|{_PUT_OUT})\b(?! of)"
    rf"|(?:{_any_of(_ENDED)}|ended|gone)(?=[,.;\n]|$| (?:in|on|last|by|and)\b)"
    r"|(?:no longer|any ?more|went away|has left|left the (?:company|team))\b)"
)
_CHANGE = re.compile(
    rf"(?i)\b(?!dropped (?:off|by))(?:{_any_of(_ENDED, _CHANGED)}|{_PUT_OUT}|gone|obsolete|no longer|no more|any more"
    r"|rid of|in favou?r of|took over|takes over|used to be|went with|going forward|from (?:now|today|here) on"
    r"|rewrote|replac(?:es?|ing)|stop(?:ped)? using|(?:went|go|going) back to|these days|scratch that|re-?enabled"
    r"|turned on|(?:is|are|we|must|should) now|now (?!is|this)(?:\w+s|use|go|live|run)"
    r"|(?<!right )(?<!for )now(?=[.,;]|$)"
    r"|(?:(?:mov|chang|migrat|rais)(?:e|es|ed|ing)|(?:switch|bump|lower|cut)(?:e?s|ed|ing)?)"
    r"(?: [^\s.]\S*(?<![.!?])){0,6} (?:to|from|off))\b"
)
_STANDING = re.compile(
    r"(?i)\b(?:uses?|using|runs?|lives?|listens|go(?:es)? (?:through|to|via)|through|via|handles|holds|serves"
    r"|stores?|owns|hosts|powers|manages|set|should|(?<!this )(?<!that )(?<!it )(?:is|are) (?:all |only )?"
    r"(?:\w+ed|done|made|kept|sent|built|written|held|in|on|at|the|\d+))\b"
    r"|^we\b|^(?:the|our) (?:[\w-]+ ){1,5}(?:is|are|\w+s at)\b"
)
_EVENT = re.compile(
    r"(?i)(?!user)(?:(?!is |are )\S+ ){1,6}(?:\w{3,}ed|took|ran|had|was|were|went|broke|got)\b"
)
_ATTRIBUTION = re.compile(r"(?i)\Auser (?:said|stated)\b")
_DEMAND = re.compile(r"(?i)\b(?:should|must|not?|never|uses?|only|wants?|without)\b")
_CALLING_OFF = re.compile(
    r"(?i)\b(?:(?:turned|switched|shut) (?:off|down)|disabled|forbade|banned|stopped|no longer|no more|any ?more)\b"
)
_DECISION = re.compile(
    r"(?i)\b(?:decided|decision|chose|chosen|picked|settled on|agreed|adopted|opted|approved|prefers?|must"
    r"|requires?|user (?:wants|stated|said|corrected|set|made \S+ the)"
    r"|(?:let['’]s|we['’]ll|we will|we) (?:use|go with|stick|switch))\b"
    r"|(?:^|[.;:,] |\b(?:is|are|should|we) )(?:always|never) (?!been|had|thought)"
)
_UNSETTLED = re.compile(
    r"(?i)\?|\b(?:whether|considered|considering|wonder(?:ed|s|ing)?|might|maybe|perhaps|suggested|proposed"
    r"|thinking (?:of|about)|asked (?:if|why|how|what|which|about|where|when)"
    r"|(?:can|could) you|some ?day|decided against"
    r"|(?:not|n['’]t)(?: to)? (?:switch|move|migrat|chang|replac)\w*|rejected the (?:idea|proposal))\b"
)
_ERRAND = re.compile(
    r"(?i)\W*(?:the )?(?:assistant|(?:sub)?agent)\b(?!.*\b(?:user|decided|chose)\b)"
    r"|\W*(?:the )?user (?:reported|noticed|thanked|opened|looked|read|ran|saw)\b"
)

ENDING_TOKENS = tuple(
    dict.fromkeys(tokenize.indexable(" ".join((_ENDED, _ENDING, _OVER, _IN_PHRASES))).split())
)
"""Nearly every text that ends a thing has one of these in the index."""


class Mention(IntEnum):
    NONE = 0
    PLAIN = 1
    IN_A_CHANGE = 2
    """The thing is named in a sentence that tells of a change."""
    ENDING = 3
    """The thing is named as what was given up."""


def mention_of(thing: Thing, text: str) -> Mention:
    if ends(thing, text):
        return Mention.ENDING
    naming = [sentence for sentence in tokenize.sentences(text) if any(thing.places_in(sentence))]
    if not naming:
        return Mention.NONE
    return Mention.IN_A_CHANGE if any(map(tells_of_change, naming)) else Mention.PLAIN


def ends(thing: Thing, text: str) -> bool:
    return any(
        _ENDS_WHAT_PRECEDES.match(text, end) or _ENDS_WHAT_FOLLOWS.search(text, max(0, start - _REACH), start)
        for start, end in thing.places_in(text)
    )


@functools.lru_cache(maxsize=1024)
def tells_of_change(text: str) -> bool:
    return _CHANGE.search(text) is not None


def is_decision(text: str) -> bool:
    return _DECISION.search(text) is not None


def is_standing(text: str) -> bool:
    """Whether it says how things are done, which can change, rather than what happened once."""
    return is_decision(text) or tells_of_change(text) or _STANDING.search(text) is not None


def is_unsettled(text: str) -> bool:
    return _UNSETTLED.search(text) is not None


def is_event(text: str) -> bool:
    """Whether it only says that something happened."""
    return _EVENT.match(text) is not None and not (is_decision(text) or tells_of_change(text))


def is_remark(text: str) -> bool:
    """Whether it neither decides, demands nor changes anything."""
    return not (is_decision(_ATTRIBUTION.sub("", text)) or _DEMAND.search(text) or tells_of_change(text))


def calls_off(text: str) -> bool:
    """Whether it ends something, and so need not name what takes its place."""
    return _CALLING_OFF.search(text) is not None


def is_errand(text: str) -> bool:
    """Whether it only says what somebody did along the way."""
    return _ERRAND.match(text) is not None
