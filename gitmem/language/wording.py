"""The words that change when a fact is reworded, and those that change the fact.

A word that is in none of these lists may be a name, so replacing it makes another fact. That is
why no word with an opposite (high, first, add, enable) may be listed as light.
"""

from gitmem.language.words import word_set

# Light words: a sentence needs them, but they do not distinguish one fact from another.
LIGHT = word_set("""
a about actually again all also always am an and any are as at available basically be because been
being both btw but by call can choose codebase configure consider could currently decide default
define did do does doing done during each else ensure every execute fact find for from generally get
give goes got had happen has have having he hello her here hers hey hi him his hold how however i if
important in indeed into is it its itself just keep know let like listen live locate made makes me
might mine must my myself name need normally note now number occur of ok okay on onto our ours per
perform person place please prefer preference project provide put quite really rely remember require
reside run save serve set shall she should simply sit so store such sure team than thank thanks that
the their theirs them then there these they thing this those through to too typically us use user
usually utilize very via want was way we were what when whenever where which while who whose will
with work would written yes you your yours
according discuss earlier mention recall said say tell told
""")
# Other forms of these words are not light: "Go", "make", "write access", "import".
LIGHT_AS_WRITTEN = word_set("goes makes made written important generally")

# The words of a group count as its first.
SYNONYMS = {
    word: group.partition(":")[0]
    for group in word_set("""
        deploy:deployment repo:repository config:configuration database:db app:application
        folder:directory:dir doc:documentation env:environment prod:production dev:development
        auth:authentication minute:mins second:sec:s hour:hr:hrs:h postgres:postgresql:pg
        javascript:js typescript:ts python:py
        answer:reply:response:respond short:brief:concise:terse remove:delete before:prior
        big:large fast:quick start:begin:launch indent:indentation expire:expiry:expiration
        server:service:host:machine kubernetes:k8s own:owner
        0:zero 1:one 2:two 3:three 4:four 5:five 6:six 7:seven 8:eight 9:nine 10:ten 11:eleven
        12:twelve 15:fifteen 20:twenty 30:thirty 40:forty 50:fifty 60:sixty 100:hundred
        回答:回复:答复 简短:简洁:简明:精简 删除:删掉:移除 目录:文件夹 服务:服务器 仓库:代码库
        前:之前:以前 后:之后:以后 周:星期:礼拜 过期:失效:有效期 中文:汉语 英文:英语
        日:天 端口:端口号
    """)
    for word in group.split(":")[1:]
}

NEGATIONS = word_set("""
not no never none nothing nobody neither nor without cannot avoid avoids avoided dislike dislikes
instead rather except unless forbidden
不 没 无 非 未 勿 别 禁止 避免 拒绝 讨厌
""")

# Swapping the terms on either side of one of these changes the fact.
PIVOTS = word_set(
    "over than to into from before after then by under not instead rather 比 到 给 向 从 由"
)

# With one of these a sentence may mention an old fact without asserting it.
CHANGES = word_set("""
chang switch replac migrat move former previous longer upgrad drop stop 改 换 迁 升 停
""")

# They may be left out of a sentence, but not be swapped for another: they have opposites.
QUALIFIERS = word_set("only some sometimes rarely seldom maybe or 只 仅 或 偶")

# Light words that still make a statement weaker: "should pass" does not stand for "passes".
HEDGES = word_set("""
can could might should will would want usually generally normally typically 可以 应该 希望 通常 一般
""")

# They reverse a fact without a negation, so one more or less makes another fact.
REVERSALS = word_set("""
off disable disables disabled deprecated obsolete banned skip skips skipped ignore ignores ignored
bypass bypasses lacks optional broken 禁用 停用 弃用 废弃 关闭 跳过 忽略 取消
""")

# Light words that may be left out, but not replaced by another group in their row.
CONTRASTS = [
    [frozenset(sense.split()) for sense in family.split("|")]
    for family in (
        "can could might 可以 | must shall should need require 必须 应该 应当 需要",
        "get | set | put",
        "user 用户 | team 团队 | project 项目",
        "i me my 我 | you your 你 您 | he him his 他 | she her 她",
    )
]

# Light words. Many contain a negation or numeral character, but have no such meaning.
CHINESE_LIGHT = word_set("""
一个 一些 一下 一直 一般 一定 一律 一样 一起 统一 十分 非常 特别 分别 不过 不管 无论 用户 项目 使用
采用 选用 喜欢 偏好 偏爱 习惯 倾向 希望 需要 必须 应该 应当 可以 目前 现在 当前 总是 始终 通常 默认
运行 执行 进行 监听 存放 保存 存储 位于 设置 设为 作为 通过 记住 记得 注意 团队 咱们 谢谢 时候 所有
全部 已经 其实 就是 好的 编写 名叫 叫做 名为 根据 提到 说过 表示
""")
CHINESE_GLUE = frozenset(
    "的了是我你您他她它们吗呢吧啊呀哦嗯这那些和与及在也都就还又很把被给之而着个有用要会为里将请该本其于跑放时每得到从由向比来说"
)
NUMERALS = dict(zip("零一二两三四五六七八九十", [0, 1, 2, *range(2, 11)], strict=True))
