"""The word lists that edits draw on: negations, antonyms, co-hyponyms and synonyms.

Co-hyponyms are words of one kind, such as the weekdays. They and the synonyms are listed only for
English: nearly every training pair has an English side, and a model that reads both sides together
learns the same from an edit to either one. Colours, parts of the body, occupations, nationalities
and "he" and "she" are left out, so that benchmarks.minimal_pairs can measure what carries over.
"""

# Each rule is a pattern and its replacement, which negates a sentence or undoes a negation.
NEGATIONS: dict[str, list[tuple[str, str]]] = {
    "en": [
        (r"\b(can)(?:not|['’]t)\b", r"\1"),
        (r"\bwon['’]t\b", "will"),
        (r"(?<!\bca|\bwo)n['’]t\b", ""),
        (r" (?:not|never|no longer)\b(?! only)", ""),
        (r"\bno (?=[a-z])(?!longer)", "some "),
        (r"\b([Dd]o|[Dd]oes) not ", ""),
        (r"\b(?:un|non-?)(?=[a-z]{3,}(?:ed|able|ly|al)\b)(?!der|i)", ""),
        (r"\b(is|are|was|were|will|would|should|could|must|may|can)\b(?!['’]| n)", r"\1 not"),
        (r"\b(is|are|was|were|would|should|could)\b(?! not|n?['’]| n)", r"\1n't"),
        (r"\b(has|have|had)(?= been| \w+ed\b)", r"\1 not"),
        (r"(?<=\b(?:[Hh]e|[Ss]he|[Tt]hey|[Ww]e|I|who) )(\w{3,}ed)\b", r"never \1"),
        (r"(?<=\b(?:[Tt]hey|[Ww]e|[Yy]ou|I) )(?!are|were|will|have|had|can|do)([a-z]{3,4}) ",
         r"do not \1 "),
    ],
    "de": [
        (r" (?:nicht|nie|niemals)\b(?! nur)", ""),
        (r"\bk(ein(?:e[mnrs]?)?)\b", r"\1"),
        (r"(?<=\b(?:ist|war|hat|hatte|gibt|gab|haben) )(ein(?:en?)?)\b", r"k\1"),
        (r"\b(ist|sind|war|waren|wird|wurde|wurden|kann|können|soll|darf) (?!nicht|kein)",
         r"\1 nicht "),
        (r"(?<!nicht) (ge[a-zäöüß]{3,}(?:t|en))(?=[.,])", r" nicht \1"),
    ],
    "ru": [
        (r"\bне (?!только)", ""),
        (r"\bнет\b", "есть"),
        (r"(?<!не) ([а-я]{2,}(?:ает|яет|ают|яют|ился|ал|ила|или|али|ится|ется)|был[аио]?|может)\b",
         r" не \1"),
    ],
    "zh": [
        (r"不(?=[是会能要可应再同知想愿])", ""),
        (r"没(?=有)", ""),
        (r"(?<![不没但还于可只总社机功性重主需])(是|会|能|应该|需要)", r"不\1"),
        (r"已经?", "尚未"),
    ],
    "ro": [
        (r"\bnu ", ""),
        (r"(?<!nu) (a fost|au fost|este|sunt|era|erau|poate|are|va)\b", r" nu \1"),
    ],
    "et": [(r"\b(?:ei ole|pole)\b", "on"), (r"\bon\b", "ei ole"), (r"\boli(?:d)?\b", "ei olnud")],
    "hi": [(r" नहीं", ""), (r"(?<!नहीं) (है|हैं|था|थी|थे|किया|होगा)(?=[ ।.,])", r" नहीं \1")],
    "gu": [(r" નથી", " છે"), (r" છે(?=[ .,])", " નથી"), (r" (હતો|હતી|હતું|હતા)", r" ન \1")],
    "ne": [(r"छैन\b", "छ"), (r" छ\b", " छैन"), (r" थियो\b", " थिएन"), (r" हो\b", " होइन")],
    "ta": [(r"இல்லை", "உள்ளது"), (r"உள்ளது", "இல்லை"), (r"முடியும்", "முடியாது"), (r"வேண்டும்", "கூடாது")],
    "te": [(r"లేదు", "ఉంది"), (r"ఉంది", "లేదు"), (r"ఉన్నాయి", "లేవు"), (r"ఉంటుంది", "ఉండదు")],
}  # fmt: skip

_ANTONYMS = {
    "en": """
    good/bad better/worse best/worst high/low higher/lower highest/lowest large/small big/small
    larger/smaller largest/smallest more/less most/least many/few long/short longer/shorter new/old
    young/old early/late earlier/later before/after first/last above/below over/under with/without
    inside/outside up/down left/right north/south east/west northern/southern eastern/western
    increase/decrease increased/decreased increases/decreases increasing/decreasing rise/fall
    rose/fell rising/falling win/lose won/lost wins/loses victory/defeat winner/loser open/close
    opened/closed start/stop started/stopped began/ended begin/end beginning/end buy/sell
    bought/sold accept/reject accepted/rejected approved/rejected agreed/refused allow/forbid
    allowed/banned support/oppose supported/opposed confirmed/denied include/exclude
    included/excluded including/excluding add/remove added/removed enable/disable enabled/disabled
    success/failure successful/unsuccessful succeeded/failed true/false possible/impossible
    legal/illegal safe/dangerous easy/difficult easily/barely strong/weak stronger/weaker rich/poor
    hot/cold warm/cool fast/slow quickly/slowly heavy/light full/empty public/private
    always/never often/rarely usually/seldom all/none everyone/nobody everything/nothing
    same/different similar/different positive/negative major/minor maximum/minimum
    majority/minority friend/enemy friends/enemies allies/enemies love/hate loved/hated happy/sad
    war/peace life/death alive/dead born/died survived/died guilty/innocent arrested/released
    arrived/departed entered/left joined/quit gave/took sent/received built/destroyed
    created/destroyed attack/defend attacked/defended import/export imports/exports profit/loss
    cheap/expensive wide/narrow deep/shallow near/far top/bottom front/back past/future
    previous/next ancient/modern common/rare important/trivial simple/complex clean/dirty
    wet/dry black/white dark/bright day/night morning/evening summer/winter man/woman men/women
    father/mother son/daughter brother/sister husband/wife boy/girl king/queen male/female
    remember/forget improved/worsened improve/worsen reduce/raise reduced/raised expanded/shrank
    internal/external domestic/foreign permanent/temporary present/absent correct/wrong
    advantage/disadvantage praised/criticized help/harm helped/harmed upper/lower can/must
    one/two two/three three/four four/five five/six six/seven seven/eight eight/nine nine/ten
    second/third third/fourth hundred/thousand thousands/hundreds million/billion half/twice
    """,
    "de": """
    gut/schlecht gute/schlechte guten/schlechten besser/schlechter groß/klein große/kleine
    großen/kleinen größer/kleiner größte/kleinste hoch/niedrig hohe/niedrige hohen/niedrigen
    mehr/weniger viele/wenige lang/kurz lange/kurze neu/alt neue/alte neuen/alten früh/spät
    früher/später vor/nach erste/letzte ersten/letzten über/unter mit/ohne immer/nie oft/selten
    alle/keine links/rechts Norden/Süden Osten/Westen stieg/sank erhöht/gesenkt gewann/verlor
    gewonnen/verloren Sieg/Niederlage geöffnet/geschlossen begann/endete Anfang/Ende
    kaufen/verkaufen erlaubt/verboten möglich/unmöglich sicher/gefährlich leicht/schwer
    stark/schwach schnell/langsam richtig/falsch Krieg/Frieden Leben/Tod Tag/Nacht Mann/Frau
    Vater/Mutter Sohn/Tochter innerhalb/außerhalb zwei/drei drei/vier vier/fünf fünf/sechs
    sieben/acht neun/zehn zweite/dritte zweiten/dritten Millionen/Milliarden
    """,
    "ru": """
    хорошо/плохо лучше/хуже больше/меньше более/менее много/мало большой/маленький выше/ниже
    новый/старый новые/старые раньше/позже до/после первый/последний всегда/никогда часто/редко
    можно/нельзя быстро/медленно легко/трудно начало/конец жизнь/смерть война/мир день/ночь
    друг/враг за/против внутри/снаружи два/три три/четыре пять/шесть двух/трех
    """,
    "zh": """
    增加/减少 上升/下降 提高/降低 上涨/下跌 成功/失败 开始/结束 支持/反对 接受/拒绝 允许/禁止
    安全/危险 容易/困难 之前/之后 以上/以下 最大/最小 最高/最低 更多/更少 许多/少数 进入/离开
    胜利/失败 北部/南部 东部/西部 战争/和平 朋友/敌人 过去/未来 出生/去世 打开/关闭 包括/排除
    父亲/母亲 儿子/女儿 相同/不同 正确/错误 合法/非法 第一/最后 两个/三个 第二/第三
    """,
    "hi": """
    अच्छा/बुरा अच्छी/बुरी बड़ा/छोटा बड़ी/छोटी बड़े/छोटे अधिक/कम ज्यादा/कम पहले/बाद नया/पुराना नई/पुरानी
    जीत/हार शुरू/खत्म ऊपर/नीचे अंदर/बाहर सही/गलत आसान/मुश्किल दिन/रात वृद्धि/कमी दो/तीन चार/पांच
    """,
    "ro": """
    mare/mică mari/mici bun/rău nou/vechi primul/ultimul prima/ultima înainte/după cu/fără
    mult/puțin multe/puține nord/sud est/vest începutul/sfârșitul două/trei patru/cinci
    """,
}


def _both_ways(listing: str) -> dict[str, list[str]]:
    opposites: dict[str, list[str]] = {}
    for first, second in (entry.split("/") for entry in listing.split()):
        opposites.setdefault(first, []).append(second)
        opposites.setdefault(second, []).append(first)
    return opposites


ANTONYMS = {language: _both_ways(listing) for language, listing in _ANTONYMS.items()}


# No two words of a group mean the same. Groups end at a semicolon or at the end of a line.
_COHYPONYMS = """
Monday Tuesday Wednesday Thursday Friday Saturday Sunday
January February March April June July August September October November December
spring summer autumn winter; morning afternoon evening night; noon midnight dawn
today yesterday tomorrow; hourly daily weekly monthly yearly; breakfast lunch dinner
second minute hour day week month year decade century; weekend weekday
millimetre centimetre metre kilometre mile inch; millimeter centimeter meter kilometer mile yard
mm cm km; feet metres inches miles; acre hectare; gram kilogram ton ounce; mg kg ml; litre gallon
KB MB GB TB; byte kilobyte megabyte gigabyte; watt volt; Celsius Fahrenheit
dollar euro pound yen yuan rupee franc rouble cent; USD EUR GBP CNY
two three four five six seven eight nine ten eleven twelve fifteen; thirteen fourteen sixteen
twenty thirty forty fifty sixty seventy eighty ninety; dozen hundred thousand million billion
lakh crore; first second third fourth fifth sixth seventh eighth ninth tenth; half quarter
once twice; double triple; north south east west; northern southern eastern western central
northeast northwest southeast southwest; left right; horizontal vertical; length width depth weight
father mother son daughter brother sister uncle aunt cousin nephew niece wife husband
grandfather grandmother grandson granddaughter; parents children siblings neighbours
baby teenager adult; king queen prince princess duke; friend enemy stranger relative
dog cat horse cow pig sheep goat lion tiger elephant wolf monkey snake rabbit bird fish insect
apple banana mango grape lemon tomato potato onion carrot; rice wheat corn cotton sugar salt
water milk oil wine beer tea coffee juice; bread meat cheese butter egg soup cake; beef pork chicken
tree flower leaf root seed fruit; gold silver iron copper bronze aluminium; coal gas oil uranium
wood stone glass plastic paper metal leather brick; wool silk cotton
oxygen hydrogen carbon nitrogen
river lake mountain island forest valley desert sea beach cave; sun moon star planet; land air water
rain snow wind fog; flood earthquake drought storm fire; Mars Venus Jupiter Saturn
village city country continent; local national international; urban rural; federal municipal
church temple mosque school hospital museum library castle prison factory hotel theatre bank
airport station harbour stadium; road bridge tunnel canal railway; university kindergarten
kitchen bedroom bathroom garden garage; door window wall roof floor; table chair bed shelf
car bus train truck ship plane bicycle helicopter motorcycle; knife gun bomb sword; spoon fork knife
shirt shoe hat coat skirt glove; bottle bag box cup plate; army navy police
book film song painting poem; newspaper radio television website; letter email telegram
phone computer camera printer; keyboard mouse screen battery; hardware software
piano guitar violin drum flute; music dance literature architecture
football cricket tennis basketball hockey golf baseball chess; semifinal final quarterfinal
physics chemistry biology mathematics history geography philosophy economics
economic political military religious cultural scientific legal medical environmental
physical mental financial; civil criminal; oral written; solar nuclear; liquid solid
cancer diabetes malaria asthma fever cough; virus bacteria; vaccine antibiotic; cause effect
Christian Muslim Hindu Jewish Buddhist; Catholic Protestant Orthodox; Republican Democrat
liberal conservative socialist; government opposition; parliament court cabinet
Europe Asia Africa Australia; Atlantic Pacific Arctic; circle square triangle
sweet sour bitter salty; happy sad angry afraid surprised bored tired; joy fear anger shame pride
price tax salary loan profit debt; income expense; supply demand; buyer seller; employer employee
sender recipient; owner tenant; victim suspect witness; plaintiff defendant; question answer
murder theft fraud kidnapping; killed injured arrested rescued kidnapped; death birth injury
marriage divorce; married divorced; hired fired promoted; elected appointed; resigned died
buy sell rent borrow steal; bought sold rented borrowed stole; lend borrow; paid owed earned
eat drink cook; ate drank cooked; read write sing; reading writing singing; wrote read translated
walk swim fly drive climb; sit stand sleep; sat stood slept; see hear smell; saw heard felt
ask answer; push pull; laugh cry; teach learn; taught learned; found lost; came went; come go
know doubt; knew suspected hoped; think know hope fear; promised refused threatened; tried managed
admitted denied; postponed cancelled; planned completed; invited forced; repair damage replace
save delete edit copy print search rename share; add remove edit view; create delete update
saved deleted edited copied published; upload download; import export; undo redo; cut copy paste
show hide; shown hidden; lock unlock; publish unpublish; subscribe unsubscribe; install uninstall
connect disconnect; activate deactivate; expand collapse; approve reject; confirm cancel
login logout
pause resume; select deselect; encrypt decrypt; active inactive; valid invalid; online offline
required optional; available unavailable; visible invisible; ascending descending; newest oldest
yes no; next previous; forward back; input output; manual automatic; manually automatically
file folder; row column; image video document; page site; user group; username password
name address date; title description; error warning; header footer; uppercase lowercase
letter number symbol; word character sentence paragraph; date time; current previous next
must may; should can; will might; must might; could must; certainly probably; likely unlikely
is was; are were; will did; already soon; always sometimes never; often rarely; partly completely
all some; all most few; every some; everyone someone nobody; everything something nothing
both neither; only also; almost exactly; very slightly; and or; because although; if unless
before after during; since until; despite through; to from; for against; into from; behind beside
we they you; our their your my; us them; ourselves themselves; who where when why; here there
"""
# Each word of a group can nearly always stand for the others.
_SYNONYMS = """
big large; huge enormous; begin start; began started; buy purchase; bought purchased; help assist
helped assisted; show display; choose select; chosen selected; need require; needed required
quickly rapidly; fast quick; often frequently; almost nearly; maybe perhaps; although though
entire whole; enough sufficient; mistake error; film movie; child kid; children kids; autumn fall
shop store; gift present; illness disease; wrong incorrect; correct right; difficult hard
famous well-known; rich wealthy; main principal; mainly chiefly; usually normally
finally eventually
said stated; says states; try attempt; tried attempted; allow permit; allowed permitted; get obtain
built constructed; stay remain; stayed remained; happen occur; happened occurred; seem appear
answer reply; answered replied; finish complete; finished completed; change alter; changed altered
delete remove; deleted removed; picture image; photo photograph; folder directory; aim goal
job occupation; trip journey; country nation; countries nations; car automobile; doctor physician
important significant; earlier previously; soon shortly; currently presently
especially particularly
several various; everyone everybody; someone somebody; until till; among amongst; while whilst
completely entirely; immediately instantly; approximately roughly; annual yearly; died perished
"""


def _alternatives(listing: str, endings: tuple[str, ...]) -> dict[str, list[str]]:
    """Map each word to the others of its group, in each inflection.

    Many of the inflected forms are no words, but only those that a corpus has are ever used.
    """
    alternatives: dict[str, list[str]] = {}
    for stems in map(str.split, listing.replace("\n", ";").split(";")):
        for ending in endings:
            group = [
                (stem.removesuffix("e") if ending in ("ed", "ing") else stem) + ending
                for stem in stems
                if len(stem) > 2 or not ending
            ]
            for word in group:
                alternatives.setdefault(word, []).extend(other for other in group if other != word)
    return alternatives


COHYPONYMS = {"en": _alternatives(_COHYPONYMS, ("", "s", "ed", "ing"))}
SYNONYMS = {"en": _alternatives(_SYNONYMS, ("",))}
