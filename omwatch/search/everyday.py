"""Words that name nothing in particular, in talk about software or about anything else.

A word in lower case that is not here may be a product. So words that are better known as products are left out.
"""

from omwatch.search import scripts
from omwatch.search.english import FORMS, STOPWORDS

_WORDS = """
    able absent abstract accept access account across act action active actual adapter add address admin advance
    advice affect afternoon age agent agree ahead aim alert algorithm alias align alive allow almost alone along
    already alright alternative although always among amount analysis analytics analyse analyze anchor animal
    another answer anybody anymore anyone anyway anywhere apart app appear append apply approach approve architecture
    archive area argument array arrive art article artifact artist ask aspect assert asset assign assistant assume
    async attach attempt attribute audience audit auth author auto automatic available average avoid await aware away
    baby back backend background backlog backoff backup bad badge bag balance ban band bank banner bar bare base
    baseline basic basis batch beach behavior behaviour behind believe belong benchmark benefit beside best better
    beyond big bill binary bind bit black blank blob block blog blue board body book bool boolean boot border bot bottom
    bound boundary box branch brand brief broad browser bucket budget buffer bug bulk bump bundle business busy
    button bypass byte cache calculate calendar call callback caller camp campaign cancel candidate cannot cap
    capacity capture car card care career carry cart case cat catalog catalogue category cause cell cent center
    central centre certain certificate chain challenge chance change changelog channel chapter character charge chart
    chat cheap check checkout checksum choice chunk city claim class clean cleanup clear click client clock clone
    close cloud cluster code codebase cold collect color colour column combine command comment commit common
    community company compare compatible compile complain complete complex component compress compute concept concern
    concrete concurrent condition config configure confirm conflict connect consider consistent console constant
    constraint construct consume contact contain content context continue contract control convention convert cookie
    cool copy core corner correct cost count counter country couple course cover coverage crash create credential
    credit criteria critical cross current cursor custom customer cut cycle daemon daily damage dance dark dashboard
    data database dataset date day dead deadline deal debug decide decision declare decode deep default defer define
    delay delete deliver delivery delta demand demo deny depend dependency deploy deprecate depth describe design
    desktop despite destination detail detect dev develop device diagram dialog die diff differ difficult digit
    dinner dir direct directory dirty disable discount discover discuss disk dispatch display distinct doc document
    dog dollar domain door double doubt down download draft dream drift driver drop dry due dump duplicate duration
    dynamic early easy edge edit editor effect effort eight element email embed emit empty enable encode encrypt end
    endpoint enforce engine enjoy enough ensure enter entire entity entry enum env environment equal error escape
    essential estimate etc euro even evening event everybody everyone everything everywhere evidence exact example
    exceed except exchange exclude execute exist exit expand expect expense experience expire expiry explain explicit
    explore export expose express extend extension external extra extract eye face fact factor fail failure fair
    fake fallback false family far fast fatal fault favor favorite favour favourite feature fee feed feedback fetch
    few field figure file filename filesystem fill filter final finance fine finish fire first fit five fix fixture
    flag flaky flat flight float floor flow flush focus folder follow font food footer force foreign fork form format
    former forward four fragment frame framework free frequent fresh friend front frontend full fun function further
    future game gap garden gate gateway general generate generic gift global goal good grant graph gray great green
    grey grid ground group guarantee guard guess guest guide half hand handle handler happen happy hard hardcode harm
    hash head header health heart heavy height hello help helper hey high hint history hit hobby holiday home hook
    hope host hot hour house however huge human hundred icon idea ideal identical identify idle ignore image
    immediate impact implement implicit import improve include increase increment indeed independent info inform
    infrastructure inherit init initial inject inline inner input insert inside inspect install instance instead
    integer integrate intend intent interest interface internal interval introduce invalid inventory invite invoice
    invoke involve issue item iterate job join journey judge jump key keyboard kid kill label lack land language
    laptop large last late latency later latest latter launch layer layout lazy leak least leave left legacy legal
    length less let letter level library licence license life lifecycle lifetime light limit line link lint linter
    list listen literal little live load local locale locate lock lockfile log logger logic login logo logout long
    longer look lookup loop loss lot love low lower machine mail main maintain major manage manual map margin mark
    market mask master match matter max maximum maybe measure mechanism media medium member memory mention menu merge
    message metadata method metric middle middleware migrate million min mind minimal minimum minor minute mirror
    mismatch miss mistake mix mobile mock modal mode model modern modify module
    moment money monitor month morning mount
    move movie multi multiple music mutate name narrow native nature navigate near necessary need negative neither
    nest net network never new newer newest news next nice night nil nine nobody node noise non none normal note
    nothing notice notify now null number object observe obsolete obvious occur odd off offer office offline offset
    often okay old older oldest omit online onto open operate opinion opt optimize option order ordinary organize
    origin original otherwise out outage outcome outer output outside overall overflow overhead overlap overview
    overwrite owner pack package page paint pair panel panic paper paragraph parallel param parameter parent park
    parse parser part partial particular partner party pass passion password past paste patch path pattern pause
    payload payment peak peer pending per percent perfect perform perhaps period permanent permission persist pet
    phase phone photo phrase pick picture piece pin pipe pipeline pixel place placeholder plain plan platform play
    plugin plus point pointer policy poll pool poor popular port portal position positive possible post potential
    power practice pre precise prefer prefix prepare present preserve press pretty prevent preview previous price
    primary print prior priority privacy private probe problem proceed process prod produce product profile program
    progress project promise promote prompt proof proper property propose protect protocol prove provide proxy prune
    public publish pull purchase pure purpose push put quality quarter query question queue quick quiet quite quota
    quote race raise random range rank rare rate rather ratio raw reach read reader ready real reason rebase receipt
    receive recent recipe recommend record recover red redirect reduce redundant ref refactor refer reference reflect
    refresh refund refuse regex region register registry regress regular reject relate relationship release relevant
    reload rely remain remember remind remote remove rename render repair repeat replace replay replica reply repo
    report repository represent reproduce request require rerun research reserve reset resolve resource respect
    respond response rest restart restore restrict result resume retain retire retry return reuse reveal revenue
    reverse revert review revoke right risk road role roll rollback rollout room root rotate rough round route router
    routine row rule runner runtime safe safety sale sample sandbox save scale scan scenario scene schedule schema
    scheme school scope score scratch screen screenshot script scroll search season second secret section secure
    seed seek seem segment select self semantic sense sensitive sentence separate sequence serial series serious
    serve server service session set setup seven several shape share sheet shell shift ship shop short shortcut shut
    side sidebar sign signal signature signup silent similar simple simplify since single sit site situation six
    size skill skip slice slide slight slot slow small smart smoke snapshot snippet social socket soft software solid
    solution solve somebody somehow someone sometimes somewhere soon sorry sound source space span spec special
    specific specify speed spell spike split sport spot sprint squash stable stack staff stage stale stand standard
    start startup state static status stay step still stock stop storage store storefront story straight strategy
    stream stress strict string strip strong struct structure stub student study stuff style sub subagent subject
    submit subscribe subset succeed success suffix suggest suit suite sum summarize summary super supplier supply
    support suppose sure surface surprise swap switch symbol sync syntax system tab table tag tail talk target task
    tax team tech technical temp template temporary ten tenant term terminal test text thank theme therefore third
    though thousand thread three threshold throughout thus ticket tidy tie tier tight time timeline timeout timer
    timestamp timezone tiny tip title today together toggle token tomorrow tonight tool top topic total touch toward
    town trace track trade traffic trail train transaction transfer transform translate transport travel treat tree
    trial trigger trim trip trivial trouble true truncate trust truth try tune turn tweak twice two type typical typo
    unable unique unit unknown unless unlike unused update upgrade upload upper upstream downstream usage use user
    usual util utility valid validate value variable variant various vary vendor verbose verify version versus via
    video view virtual visible visit visual voice volume wait walk wall want warehouse warm warn waste watch water
    way weak web webhook website week weekend weight welcome well whenever whereas wherever white whole wide widget
    width window wire wish without wonder word work workaround worker workflow workspace worktree world worry worse
    worst worth wow wrap wrapper writer wrong yeah year yes yesterday yet young zero zone
"""
_IN_CAPITALS_TOO = """
    user assistant agent subagent api ci cd cli cpu css db dns faq gb gui html http https id ide ip json kb mb ms ok
    os pdf pm pr qa ram readme sdk sql ssh ssl tls todo ui url utc ux vs git
    monday tuesday wednesday thursday friday saturday sunday january february march april june july august
    september october november december
"""
_ENDINGS = (
    "ing",
    "ed",
    "ly",
    "tion",
    "sion",
    "ment",
    "ness",
    "ity",
    "able",
    "ible",
    "ous",
    "ive",
    "ful",
    "ize",
)
_BEGINNINGS = ("re", "un", "pre", "sub", "non", "mis", "over")

NEVER_NAMES = frozenset(map(scripts.stem, _IN_CAPITALS_TOO.split())) | STOPWORDS
_STEMS = frozenset(map(scripts.stem, (*_WORDS.split(), *FORMS, *STOPWORDS))) | NEVER_NAMES


def has(word: str) -> bool:
    """Whether the word is listed or has a common form. `word` is in lower case."""
    return lists(word) or (len(word) > 7 and word.removesuffix("s").endswith(_ENDINGS))


def lists(word: str) -> bool:
    stem = scripts.stem(word)
    return stem in _STEMS or any(
        len(rest := stem.removeprefix(beginning)) > 3 and rest in _STEMS for beginning in _BEGINNINGS
    )
