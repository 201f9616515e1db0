"""English words that stand in the same places: rivals change the meaning, and synonyms keep it.

Nearly every training pair has an English side, and a model that reads both sides together learns
the same from an edit to either one. Colours, parts of the body, occupations, nationalities and
"he" and "she" are left out, so that benchmarks.minimal_pairs can measure what carries over.
"""

# No two words of a group mean the same. Groups end at a semicolon or at the end of a line.
_RIVALS = """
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
    """Many of the inflected forms are no words. Only those that a corpus has are ever used."""
    found: dict[str, list[str]] = {}
    for stems in map(str.split, listing.replace("\n", ";").split(";")):
        for ending in endings:
            group = [
                (stem.removesuffix("e") if ending in ("ed", "ing") else stem) + ending
                for stem in stems
                if len(stem) > 2 or not ending
            ]
            for word in group:
                found.setdefault(word, []).extend(other for other in group if other != word)
    return found


RIVALS = {"en": _alternatives(_RIVALS, ("", "s", "ed", "ing"))}
SYNONYMS = {"en": _alternatives(_SYNONYMS, ("",))}
