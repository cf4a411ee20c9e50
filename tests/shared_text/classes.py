"""Classes of written answers. The passages were written for these tests, and classmates' texts are invented words."""

# ruff: noqa: E501, RUF001

import csv
import random
import re
from functools import cache
from itertools import accumulate

import numpy as np

from collusion_edx.analysis.inputs import NO_MARK, NO_VARIANT, Attempts, Exam, Item, Learner, Outline, ProblemSettings
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings

ESSAY = (
    "When the council closed the ferry, my grandmother stopped visiting her sister across the river. "
    "The new bridge is only two miles upstream, but the bus that crosses it runs twice a day and never on Sundays. "
    "Planners counted the cars that would save eleven minutes, and they forgot the people who had always walked. "
    "I believe that a town should measure a journey by who can still make it, not by how fast the luckiest arrive. "
    "Our market shows what happens otherwise, because half of its stalls have gone since the landing stage was fenced. "
    "Some neighbours answer that the old boat lost money every winter and needed a costly engine. "
    "That is true, yet nobody expects the pavements or the street lamps to earn their keep. "
    "A small electric launch, paid for by the bridge toll, would give both banks their afternoons back. "
    "Until then the two halves of our parish will keep drifting apart, like strangers who share a postcode."
)
READING = (
    "A river carries more than water. It moves gravel in spring and silt in autumn, and each flood redraws the line "
    "between one farmer's meadow and the next. Engineers who straighten a channel buy a few dry decades for the village "
    "beside it, and send the bill downstream, where the same water now arrives sooner and all at once. The lesson of "
    "the last century is therefore a modest one: give the stream room where land is cheap, defend only what cannot be "
    "moved, and expect that every wall will one day be overtopped by a storm that its builders thought impossible. "
    "Maps should be drawn in pencil wherever the ground is younger than the church."
)
REFERENCES = [
    "Abara, T., & Lindqvist, M. (2014). Crossing points: ferries and the shape of small towns. Harbour Press.",
    "Okonedo, R. (2009). Who counts in a traffic count? Journal of Rural Movement, 12(3), 41-58.",
    'Varga, Ilona. "Tolls, Fares and Fairness on the Lower Danube." Waterways Quarterly, vol. 7, 2018, pp. 3-19.',
    "Fernhill Council, Report on the closure of the landing stage and its effects. https://example.org/ferry",
    "[5] P. Duarte and S. Wen, Small electric vessels for short urban crossings, in Proc. Inland Transport, 2021.",
    "Marsh, Edwin. The Last Boat Home and Other Essays on Getting About Without a Car. Tern Books, 1998.",
]
DEFINITIONS = [
    "Erosion is the wearing away of rock and soil by moving water, wind or ice, and their removal to another place.",
    "A watershed is the whole area of land from which rain and melted snow drain towards one river or lake.",
    "An aquifer is a buried layer of sand, gravel or cracked stone that holds water and lets it pass to a well.",
    "A delta forms where a stream slows on meeting the sea and drops more sediment than the tides can carry off.",
    "The water table is the level below which every pore in the ground is filled, and it rises after a wet season.",
    "A meander is a bend that grows because the current cuts its outer bank and builds a beach on the inner one.",
    "Discharge is the volume that flows past a given point each second, found by multiplying area by mean speed.",
    "A levee is a ridge along a channel, raised either by repeated floods or by people who hope to prevent them.",
]
TEMPLATE = """def read_gauge(path):
    # Step one: open the file and skip the header line
    with open(path) as source:
        next(source)
        rows = [line.split(",") for line in source]
    {}
def daily_mean(rows):
    # Step two: return the mean height for each day in order
    totals = defaultdict(list)
    {}
def report(means, limit):
    # Step three: print every day on which the river passed the limit
    for day, height in sorted(means.items()):
        {}
if __name__ == "__main__":
    # Do not change anything below this line before you hand it in
    report(daily_mean(read_gauge(sys.argv[1])), float(sys.argv[2]))
"""
OTHER_LANGUAGES = {
    "spanish": (
        "Cuando el ayuntamiento cerró el transbordador, mi abuela dejó de visitar a su hermana. El puente nuevo queda "
        "lejos y el autobús nunca pasa los domingos. Los técnicos contaron coches y olvidaron a quienes siempre habían "
        "caminado. Creo que un pueblo debe medir un viaje por cuántas personas todavía pueden hacerlo. Nuestro mercado "
        "perdió la mitad de sus puestos desde que vallaron el embarcadero. Algunos vecinos responden que aquella barca "
        "perdía dinero cada invierno. Es cierto, pero nadie espera que las aceras o las farolas den beneficios. Una "
        "lancha eléctrica, pagada con el peaje, devolvería las tardes a las dos orillas del río."
    ),
    "chinese": (
        "镇上停开渡船以后，我的外婆就再也没有过河看望她的妹妹。新桥虽然只在上游三公里，可是公交车每天只有两班。"
        "规划的人数清了能省下十分钟的汽车，却忘记了一向步行的居民。我认为衡量一段路程要看谁还走得了，而不是谁到得最快。"
        "码头围起来之后，集市里一半的摊位已经搬走。有些邻居说旧船每年冬天都亏钱，发动机也该换了。"
        "这话不错，但是没有人指望人行道和路灯自己赚钱。用过桥费养一条小电船，两岸的老人又可以一起喝下午茶。"
    ),
    "thai": (
        "เมื่อเทศบาลเลิกเรือข้ามฟากคุณยายของฉันก็ไม่ได้ไปเยี่ยมน้องสาวอีกเลย สะพานใหม่อยู่ไกลและรถโดยสารวิ่งเพียงวันละสองเที่ยว "
        "นักวางแผนนับแต่รถยนต์ที่ประหยัดเวลาและลืมคนที่เดินเท้ามาตลอดชีวิต ฉันคิดว่าเมืองควรวัดการเดินทางจากจำนวนคนที่ยังไปถึงได้ "
        "ตลาดของเราเสียร้านค้าไปครึ่งหนึ่งตั้งแต่ท่าน้ำถูกล้อมรั้ว เพื่อนบ้านบางคนบอกว่าเรือเก่าขาดทุนทุกฤดูหนาว "
        "เรื่องนั้นจริงแต่ไม่มีใครหวังกำไรจากทางเท้าหรือไฟถนน เรือไฟฟ้าลำเล็กจะคืนยามบ่ายให้ชาวบ้านทั้งสองฝั่ง"
    ),
    "hindi": (
        "जब नगर पालिका ने नाव बंद की तो मेरी दादी ने अपनी बहन से मिलना छोड़ दिया। नया पुल बहुत दूर है और बस रविवार को कभी नहीं चलती। "
        "योजना बनाने वालों ने गाड़ियाँ गिनीं और पैदल चलने वाले लोगों को भूल गए। मेरे विचार में यात्रा को इस बात से मापना चाहिए कि कौन उसे कर सकता है। "
        "घाट घिर जाने के बाद हमारे बाज़ार की आधी दुकानें उठ चुकी हैं। कुछ पड़ोसी कहते हैं कि पुरानी नाव हर सर्दी में घाटा देती थी। "
        "यह सच है मगर सड़क की बत्तियों से कोई कमाई की आशा नहीं रखता। बिजली की छोटी नौका दोनों किनारों को फिर जोड़ देगी।"
    ),
    "arabic": (
        "عندما أوقفت البلدية العبّارة لم تعد جدتي تزور أختها على الضفة الأخرى. الجسر الجديد بعيد والحافلة لا تمر يوم الجمعة أبدا. "
        "أحصى المخططون السيارات ونسوا الناس الذين اعتادوا المشي طوال حياتهم. أرى أن تقاس الرحلة بعدد من يستطيعون القيام بها لا بسرعتها. "
        "فقد سوقنا نصف دكاكينه منذ أن أحيط المرسى بسياج من حديد. يقول بعض الجيران إن القارب القديم كان يخسر كل شتاء. "
        "هذا صحيح ولكن لا أحد ينتظر ربحا من الأرصفة أو مصابيح الشوارع. زورق كهربائي صغير سيعيد إلى الضفتين أمسياتهما الجميلة."
    ),
}


@cache
def _vocabulary(language: str) -> tuple[list[str], list[float], str]:
    """Invented words in the letters of a language, a few of which are far commoner than the rest; and what joins them."""
    sample, rng = OTHER_LANGUAGES.get(language, ESSAY.lower()), random.Random(0)
    letters = [letter for letter in sample if letter.isalpha()]
    lengths, space = {"chinese": ((1, 2), ""), "thai": ((2, 4), "")}.get(language, ((2, 8), " "))
    words = ["".join(rng.choices(letters, k=rng.randint(*lengths))) for _ in range(2000)]
    return words, list(accumulate(1 / rank for rank in range(1, 2001))), space


def own(rng: random.Random, words: int = 160, language: str = "english") -> str:
    vocabulary, weights, space = _vocabulary(language)
    sizes = [min(16, words - start) for start in range(0, words, 16)]
    return " ".join(space.join(rng.choices(vocabulary, cum_weights=weights, k=size)) + "." for size in sizes)


def classmates(count: int = 30, words: int = 160, language: str = "english", seed: int = 0) -> list[str]:
    rng = random.Random(seed)
    return [own(rng, words, language) for _ in range(count)]


def sentences(text: str) -> list[str]:
    return [one for one in re.split(r"(?<=[.。।])\s*|(?<=[\u0e00-\u0e7f]) ", text) if one]


def changed(text: str, every: int = 9) -> str:
    return " ".join("indeed" if at % every == every - 1 else word for at, word in enumerate(text.split()))


def scan_of(*questions: list[str], prompt: str = "", **settings) -> Scan:
    """Each question has a text for each learner, whose username is "l" and their position."""
    rows = [(who, item, text) for item, texts in enumerate(questions) for who, text in enumerate(texts) if text]
    learner, item = (np.array([row[at] for row in rows], np.int32) for at in (0, 1))
    attempts = Attempts(
        course_id="course",
        learners=tuple(Learner(str(who), f"l{who}") for who in range(max(map(len, questions)))),
        exams=(Exam("final", "Final"),),
        items=tuple(Item(f"q{at}", f"Question {at + 1}", 0, written=True) for at in range(len(questions))),
        answers=tuple(text for _, _, text in rows),
        labels={},
        learner=learner,
        item=item,
        answer=np.arange(len(rows), dtype=np.int32),
        correct=np.full(len(rows), NO_MARK, np.int8),
        time=1.8e9 + 60.0 * learner,
        variant=np.full(len(rows), NO_VARIANT, np.int32),
        deleted=np.zeros(len(rows), bool),
        first_lost=np.zeros(len(rows), bool),
        outline=Outline(("final",), {"q0": ProblemSettings(prompt=prompt)}),
    )
    return Scan(attempts, Settings(**settings))


def cases(scan: Scan) -> list[set[int]]:
    return [{int(member.key) for member in case.members} for case in scan.verdict.cases]


def patterns(scan: Scan) -> list[tuple[str, set[int]]]:
    return [
        (type(found.pattern).__name__, {int(scan.learners[row].key) for row in found.rows}) for found in scan.patterns
    ]


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path
