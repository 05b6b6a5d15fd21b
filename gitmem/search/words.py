"""What is known about English and Chinese words in advance, whatever a store holds."""


def _split(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Never indexed.
STOP = _split("""
a about after again all also am an and any are aren as at be because been before being both but by
can could couldn d did didn do does doesn doing don during each either else for from had hadn has
hasn have haven having he her here hers herself him himself his how i if in into is isn it its
itself just ll m me might mine must my myself no nor not of on onto or our ours ourselves re s shall
she should shouldn so some such t than that the their theirs them themselves then there these they
this those though to too until upon us ve very was wasn we were weren what when where whether which
while who whom whose why will with would wouldn yet you your yours yourself
""")

# Indexed only as part of a pair.
STOP_CHARACTERS = frozenset(
    "的了是我你您他她它们吗呢吧啊呀哦嗯这那哪些什么怎和与或在也都就还又很把被给之而及着过个一不有"
)

# Forms that the stemmer cannot bring to their base.
IRREGULAR = {
    form: base
    for base, *forms in (
        group.split(":")
        for group in """
        become:became begin:began:begun break:broke:broken bring:brought build:built buy:bought
        catch:caught child:children choose:chose:chosen come:came draw:drew:drawn drive:drove:driven
        eat:ate:eaten fall:fell:fallen feel:felt fight:fought find:found fly:flew:flown
        forget:forgot:forgotten freeze:froze:frozen get:got:gotten give:gave:given go:went:gone:goes
        grow:grew:grown hang:hung hear:heard hide:hid:hidden hold:held index:indices keep:kept
        know:knew:known lead:led lose:lost make:made man:men mean:meant meet:met mouse:mice pay:paid
        rebuild:rebuilt rewrite:rewrote:rewritten ride:rode:ridden run:ran say:said see:saw:seen
        seek:sought sell:sold send:sent show:shown sing:sang:sung sit:sat sleep:slept
        speak:spoke:spoken spend:spent stand:stood steal:stole:stolen stick:stuck swim:swam
        take:took:taken teach:taught tell:told think:thought throw:threw:thrown
        understand:understood wake:woke wear:wore:worn win:won woman:women write:wrote:written
        """.split()
    )
    for form in forms
}
