"""What search knows of English, beyond the stemmer."""

_STOPWORDS = """
    a about above after again against ago all also am an and any anything are around as at be because been
    before being below between both but by ca can could did do does doing done during each either else ever
    every for from had has have having he her here hers herself him himself his how i if in into is it its
    itself just kind like likely many may me might more most much must my myself no nor not of on once one
    only or other our ours over own please regarding same shall she should so some something sort such than
    that the their theirs them themselves then there these they thing things this those through to too under
    until up upon us very was we were what whatever when where whether which while who whom whose why will
    with within wo would you your yours
"""
STOPWORDS = frozenset(_STOPWORDS.split())

FRAMING = """
    use choose chose choice decide decision pick prefer want need current currently now today latest default set
    provider vendor service tool library framework system platform solution approach policy strategy convention rule
    handle take get go run live keep store work listen last long often name call type method max maximum minimum
    limit length size format style time period duration interval frequency threshold amount number value option
"""
"""Words with which a question asks for a fact, and which its answer may well do without."""

ROUTINE = """
    yes yeah yep ok okay sure thanks thank great good nice cool fine perfect lgtm sounds looks look right correct hi
    hello hey go ahead continue proceed keep going carry next try retry redo now first last still really ll let make
    done finish stop wait run rerun test lint build check fix add update commit push pull merge rebase ship pr
    branch main change review work help need want think see show tell explain summarize summary better way issue
    error fail pass code file repo project reply respond comment draft plan
"""
"""Words with which a user steers any piece of work. A prompt needs others to have a subject."""

RECENCY = "last latest recent recently lately previous previously yesterday earlier left leave"
RECENT_WORK = (
    f"{RECENCY} work session time week day today off stop happen here project repo talk discuss remind"
)
"""A query of only these words, with one of `RECENCY` among them, asks for the newest sessions."""

# The stemmer cannot tell that these belong together. A question usually has the first, its answer another.
_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    child children, choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate eaten,
    fall fell fallen, feel felt, find found, fly flew flown, forget forgot forgotten, freeze froze frozen,
    get got gotten, give gave given, go went gone, grow grew grown, hang hung, hear heard, hide hid hidden,
    hold held, index indices, keep kept, know knew known, lead led, learn learnt, lose lost, make made,
    mean meant, meet met, override overrode overridden, pay paid, person people, rebuild rebuilt,
    rewrite rewrote rewritten, run ran, say said, see saw seen, sell sold, send sent, show shown, sing sang sung,
    sleep slept, speak spoke spoken, spend spent, stick stuck, take took taken, teach taught, tell told,
    think thought, throw threw thrown, understand understood, win won, write wrote written
"""
FORMS = {word: tuple(group) for group in map(str.split, _IRREGULAR.split(",")) for word in group}
