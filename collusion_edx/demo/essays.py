"""The sample course's essay question. Honest essays are put together from phrases, and one is a disguised copy."""

# ruff: noqa: E501

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from collusion_edx.analysis.inputs import Learner

TITLE = "Essay: Why do towns flood sooner than the fields around them?"
WRITERS = 32

_OPENING = "Towns flood sooner than the fields around them for several reasons."
# A line is a sentence. A slash separates its parts, and a bar the ways to put each.
_PHRASES = """
Rain|A storm|A downpour|Heavy weather|A wet week/that falls on|over|landing on|reaching|hitting/\
grass|farmland|a meadow|woodland|open soil/slowly|mostly|gradually|largely|soon/soaks in.|sinks away.|drains down.|vanishes.
By contrast,|However,|In a city,|Meanwhile,|Downtown,/roofs|roads|car parks|pavements|tiled yards/\
and concrete|and tarmac|and brickwork|and patios/shed|repel|throw off|refuse|turn away/\
every drop.|nearly everything.|most water.|the whole shower.
Gutters|Pipes|Sewers|Culverts|Drains/then|next|quickly|promptly|simply/carry|rush|funnel|hurry|deliver/\
this runoff|the surplus|all that|the overflow/to one stream.|downhill.|into the river.|towards low ground.
I noticed|We measured|Our class saw|My uncle described|Local papers reported/this|the effect|such a surge|something similar/\
last spring|in October|two years ago|after a thunderstorm/near school.|beside the station.|behind our flats.|at the market.
Trees|Hedges|Roots|Leaves|Marshes/would normally|usually|otherwise|can/hold back|delay|catch|store/\
plenty,|a good part,|some moisture,|tonnes,/but builders|yet developers|although councils|until owners/\
clear them.|remove those.|cut too many.|pave over them.
Warm air|Summer heat|Traffic exhaust|A hotter climate/may also|might even|seems to|could well/\
strengthen|feed|trigger|worsen/sudden|short|violent|afternoon/cloudbursts.|showers.|storms.
Many|Several|Old|Large|Busy/ports|settlements|capitals|suburbs|districts/also stand|were founded|grew up|now spread/\
on flat land|in valleys|along estuaries|below steep hills/where|because|since/boats|mills|traders|factories/needed a landing.|wanted power.|found shelter.
Litter|Grease|Fallen twigs|Plastic bags|Loose grit/will often|can easily|may suddenly|will sometimes/block|choke|narrow|clog/\
the grates,|an outlet,|a ditch,|the inlets,/and puddles|so basements|until subways|and gardens/fill up.|go under.|become lakes.|stay wet.
To help,|As a remedy,|In future,|Therefore|For safety,/planners|engineers|residents|we|mayors/should add|could build|must protect|might try/\
ponds|green roofs|gravel drives|rain gardens|wetlands/upstream.|on each street.|wherever possible.|before winter.
"""
_ORIGINAL = (
    f"{_OPENING} Last autumn I poured one bucket on our lawn and another on the driveway, and timed them both. The lawn "
    "swallowed its share in about four minutes, while the other bucket had reached the kerb before I found my stopwatch. "
    "A town is really thousands of driveways joined together, and each of them empties into the same few pipes. The "
    "river therefore receives a whole afternoon of rain within half an hour, which is more than its bridges can let "
    "through. Farmland gets exactly as wet, but it pays the water back in small instalments over many days.\n\n"
    "My grandfather remembers a boggy paddock where the supermarket now stands. Nobody thought of it as a flood "
    "defence until it was gone and the cellars in Mill Lane began to fill. I would rather dig that paddock again than "
    "raise the walls, because a higher wall only hands the problem to the next village."
)
_COPY = (
    f"{_OPENING} A town is basically thousands of driveways joined together, and each of them emptys into the same few "
    "pipes. So the river recieves a whole afternoon of rain within half an hour, which is more than its bridges can "
    "handle. Farmland gets just as wet, but it pays the water back in small installments over many days. Climate change "
    "makes all of this worse.\n\n"
    "Last year I poured one bucket on our lawn and another on the patio, and timed them both. The lawn swallowed its "
    "share in about five minutes, while the other bucket had reached the gate before I found my stopwatch. I would "
    "rather dig ponds than raise the walls, because a higher wall only hands the problem to the next village."
)


class Essay(NamedTuple):
    learner: Learner
    text: str
    time: float


def essays(writers: Sequence[Learner], start: float) -> tuple[Essay, ...]:
    """The second writer copies from the first. All hand in within a day of `start`."""
    rng = np.random.default_rng(0)
    lines = [[part.split("|") for part in line.split("/")] for line in _PHRASES.strip().splitlines()]
    texts = [_ORIGINAL, _COPY]
    for _ in writers[2:]:
        sentences = [" ".join(rng.choice(ways) for ways in line) for line in lines]
        texts.append(" ".join([_OPENING, *sentences] if rng.random() < 0.4 else sentences))
    times = start + np.sort(rng.uniform(0, 86_400, len(writers))).round(3)
    return tuple(map(Essay, writers, texts, times.tolist()))
