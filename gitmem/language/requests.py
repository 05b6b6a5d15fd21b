"""What kind of request a prompt is, by rules. Past questions are judged by the same rules.

- A `chore` is a mechanical edit, command or look-up, which needs nothing but the code.
- A `general` request is about programming in general, or about code that the prompt points to.
- A `task` is any other instruction.
- A `question` asks something.
- A `fault` reports that something is wrong.
- A `remark` is any other short text, such as a symptom in plain words.
- A `paste` is any long text.
"""

import re

from gitmem.language import frequent, phrases
from gitmem.language.terms import word_terms
from gitmem.quick_typing import Literal, NamedTuple

Kind = Literal["chore", "general", "task", "question", "fault", "remark", "paste"]

_CHORE_WORDS = 18
_OBJECT_WORDS = 12
_BRIEF_WORDS = 8
_SHORT_CHARS, _LONGEST = 60, 400
_PASTED_ERROR = ("Error:", "error:", "ERROR:", "Exception:", "error[")
_QUOTED = r"""(?<![a-zA-Z])["“「'`][^"”」'`]*["”」'`]"""
_EXTENSIONS = """
c cc cfg conf cpp cs css csv dart go gradle h hpp html ini java js json jsx kt kts lock lua md mjs
php prisma proto py pyi rb rs rst scala scss sh sql svelte swift tf toml ts tsx txt vue wxml wxss
xml yaml yml
"""

_POLITE = (
    "ok|okay|alright|now|so|and|then|also|next|just|please|pls|quickly|hey|yes|yeah|cool|great|"
    "thanks|can you|could you|would you|can u|let's|lets|go ahead and|go|i want you to|"
    "好的|好|行|那|再|先|请|麻烦|帮我|帮忙|你|顺便|然后|现在"
)
_ASKING = (
    "what|what's|whats|which|when|where|where's|wheres|who|why|how|is|are|was|were|does|did|has|"
    "should|shall|can|could|will|would|do we|do i|do you|any|explain|tell me|remind me"
)
_ASKING_ANYWHERE = (
    "why|how do|should i|should we|can i|can we|do we|"
    "吗|么|啥|咋|哪|谁|多少|多久|多大|几个|几次|几点|几天|几道|是不是|有没有|能不能|要不要|行不行|"
    "可不可以|如何|为何|怎样|解释|来着"
)
_FAULTS = (
    "traceback|exception|panic|panicked|crash|crashes|crashed|fail|fails|failed|failing|flaky|hangs|"
    "slow|wrong|broken|doesn't|doesnt|isn't|isnt|won't|wont|can't|cant|cannot|not working|bug|"
    "times out|timed out|没反应|"
    "报错|失败|异常|崩|挂了|不对|不行|不了|不上|不到|不生效|没生效|很慢|太慢|超时|卡住|卡死|很卡|爆了"
)
_RULES = (
    "never|always|must|because|from now on|going forward|we decided|remember|"
    "以后|一律|必须|不要|不能|不许|禁止|因为|记住"
)
_COMMANDS = (
    "add|make|change|write|create|update|remove|delete|drop|move|fix|implement|put|set|replace|use|"
    "give|build|generate|regenerate|convert|turn|split|pull|refactor|rewrite|run|install|upgrade|"
    "switch|show|hide|wire|enable|disable|print|log|mark|derive|export|import|send|wrap|tweak|do"
)
# Any other first word is taken for a verb if one of these follows it.
_OBJECTS = ("the", "this", "that", "these", "those", "a", "an", "all", "it", "my", "every")
_NOT_VERBS = "in|on|at|for|after|before|from|with|when|if|only|but|all|half|since|of|no|not|one"
_COMMANDS_ANYWHERE = (
    "把|加个|加上|加一|加几|加到|添加|增加|新增|写个|写一|写几|补|改成|改为|改一下|改下|换成|换个|删|"
    "去掉|移到|挪|放到|实现|生成|做个|做一个|跑下|跑一下|调大|调小|调成|统一|更新|一下|打个|建个"
)

# A request that starts with one of these is a chore, whatever it is applied to.
_CHORE_VERBS = (
    "rename|commit|push|stash|rebase|squash|amend|checkout|git|tag|bump|format|reformat|fmt|lint|"
    "prettier|black|ruff|eslint|clippy|gofmt|mypy|tsc|typecheck|inline|extract|indent|dedent|"
    "reword|rephrase|capitalise|capitalize|alphabetize|alphabetise|uncomment|comment out|gitignore|"
    "annotate|simplify|shorten|tidy|reorder|derive|undo that|revert that|grep"
)
# So is an instruction about one of these.
_CHORE_OBJECTS = (
    "docstring|docstrings|jsdoc|javadoc|godoc|kdoc|comment to|comments to|a comment|doc comment|"
    "doc comments|this comment|the comment|commented|typo|typos|spelling|misspelled|grammar|"
    "wording|imports|unused|dead code|whitespace|indentation|blank lines|trailing|semicolons|"
    "format|formatting|formatter|lint|linter|fmt|prettier|eslint|clippy|ruff|mypy|gofmt|type hint|"
    "type hints|type annotation|type annotations|return type|type errors|console log|console logs|"
    "println|print statement|print statements|debug prints|todo|todos|readme|changelog|gitignore|"
    "copyright|license header|badge|a test for|tests for|a test that|unit test for|the tests|"
    "snapshots|alt text|aria label|placeholder|tooltip|a branch|new branch|the branches|the diff|"
    "its own function|its own component|its own file|own module|a helper|a constant|a const|"
    "variable|f string|f strings|list comprehension|early return|alphabetically|stash|"
    "按字母|"
    "注释|错别字|拼写|拼错|错字|改名|重命名|个名字|变量名|变量|格式化|缩进|空行|空格|标点|排下序|"
    "排个序|没用的|没用到|未使用|无用|多余的|类型注解|类型标注|类型提示|单测|个测试|单元测试|测试用例|"
    "个用例|跑下测试|跑一下测试|跑测试|版本号|升到|升一下|升级到|升级下|新分支|个分支|地分支|前分支|"
    "提交一下|提交下|提交吧|提交代码|推一下|推上去|到远程|抽个|抽成|抽出|提取成|拆成|文案|提示语|调试|"
    "打印一下|打印下|个打印|占位|版权|commit|import|push"
)
_DOCUMENTS = ("README", "CHANGELOG", "CONTRIBUTING")
_CHINESE_ONLY = ("commit", "import", "push")
# A request to change how something looks is a chore too.
_APPEARANCE = (
    "bigger|smaller|larger|wider|narrower|taller|darker|lighter|bold|bolder|rounded|centered|"
    "centred|padding|margin|spacing|font size|full width|red|green|blue|grey|gray|cyan|"
    "字号|字体|颜色|红色|绿色|蓝色|灰色|加粗|圆角|间距|边距|居中|对齐|宽一点|大一点|小一点|大点|小点|"
    "左边|右边"
)
_READING = "look at|take a look at|open|read|show me|cat|check|看下|看看|看一下|打开"
# Questions that the code answers.
_LOOKUPS = (
    "how many lines|count lines|count the lines|any todos|left in|who calls|which files|"
    "where is it defined|what branch|which branch am|"
    "多少行|搜下|搜一下|哪些文件|哪里用到|哪里调用|哪些分支|哪个分支上"
)

_CODE_AT_HAND = (
    "this function|this method|this class|this list|this array|this loop|this regex|this json|"
    "this string|this code|this snippet|this line|this block|this file|this dict|this object|"
    "these two|these lines|a function that|a regex|one liner|"
    "这段|这行|这几行|这个函数|这个方法|这个类|这个数组|这个列表|这个循环|这个正则|这个文件|这两个|这句|"
    "这几个|这样写|这么写"
)
_TEXTBOOK = (
    "difference between|what does a|what is a|what's a|whats a|what is an|shortcut|"
    "in python|in javascript|in typescript|in java|in rust|in go|in bash|in c|in css|in sql|"
    "in yaml|vim|vscode|tmux|"
    "区别|什么意思|啥意思|什么是|原理|快捷键|语法|怎么读|怎么说"
)
_OURS = "we|our|us|here|我们|咱|项目"

# Questions whose answer may be a plain record of what was done.
_RECORDS = "when|which|who|did|have we|什么时候|哪天|哪个版本|有没有|过吗|了吗|了没|过没"
_IF_DONE = "did we|did i|did you|have we|have i|过吗|过没|了吗|了没"
_INSTALLING = "install|npm install|npm i|yarn add|pip install|pull in|安装|装一下|装个|装下|引入"
_ADDING = "add|加一个|加一下|加个|加上|添加"
_PACKAGE_WORDS = ("dependency", "package", "install", "依赖", "安装")
_HISTORY = (
    "used to|previously|originally|formerly|history|before|old|at first|back then|"
    "以前|原来|原先|当初|最初|最早|历史|旧的|之前用|之前是|之前的"
)


class Request(NamedTuple):
    kind: Kind = "question"
    is_ours: bool = False  # it speaks of "we" or "our"
    wants_record: bool = False  # it asks when, or whether, something was done
    asks_if_done: bool = False  # it asks that explicitly: "did we rename it?"
    wants_history: bool = False  # it asks how things were, rather than how they are


def read(text: str) -> Request:
    """A prompt's kind, and what it asks about."""
    if len(text) > _LONGEST:
        return Request("paste")
    words, its_kind = phrases.spaced(text), kind(text)
    is_asking = "?" in text or "？" in text or _asks(words) or phrases.has(words, _FAULTS)
    record, history = (is_asking and phrases.has(words, it) for it in (_RECORDS, _HISTORY))
    is_ours, if_done = phrases.has(words, _OURS), record and phrases.has(words, _IF_DONE)
    return Request(its_kind, is_ours, record, if_done, history)


def kind(text: str) -> Kind:
    if len(text) > _LONGEST:
        return "paste"
    if text.count("\n") > 2 or any(map(text.__contains__, _PASTED_ERROR)):
        return "fault"
    plain, paths = split_paths(text)
    quoted = 0
    if not set("\"“「'`").isdisjoint(plain):  # the pattern is slow to compile
        plain, quoted = re.subn(_QUOTED, " ", plain)
    words = _without_politeness(phrases.spaced(plain))
    size = phrases.length(words)
    # "Add a test that fails" reports nothing.
    if phrases.has(words, _FAULTS) and not phrases.starts(words, "add|write|create"):
        return "fault"
    is_plain = size <= _CHORE_WORDS and not phrases.has(words, _RULES)
    if is_plain and phrases.has(words, _LOOKUPS):
        return "chore"
    signs = f"{_CODE_AT_HAND}|{_TEXTBOOK}" + ("|vs|versus" if size < _BRIEF_WORDS else "")
    is_general = is_plain and phrases.has(words, signs) and not phrases.has(words, _OURS)
    if _asks(words):
        return "general" if is_general else "question"
    is_instruction = _is_instruction(words)
    if is_plain:
        # "commit" and "import" are chores among Chinese words, and ordinary verbs in English.
        english = " ".join(word for word in words.split() if word not in _CHINESE_ONLY)
        named = f" {english} " if words.isascii() else words
        reading = phrases.starts(words, _READING)
        is_named = paths or any(map(is_identifier, plain.split()))
        if (
            phrases.starts(words, _CHORE_VERBS)
            or words.strip() in ("提交", "推送")
            or (size <= _OBJECT_WORDS and phrases.has(named, _CHORE_OBJECTS))
            or (is_instruction and any(path.upper().startswith(_DOCUMENTS) for path in paths))
            or (phrases.has(words, _APPEARANCE) and (is_instruction or size <= _BRIEF_WORDS))
            or (is_instruction and quoted and size <= 4)
            or (reading and is_named and size <= phrases.length(reading) + 1)
        ):
            return "chore"
    if is_general:
        return "general"
    if "?" in plain or "？" in plain:
        return "question"
    return "task" if is_instruction else "remark"


def implied(text: str) -> tuple[str, ...]:
    """Words that a request means without saying them: "add date-fns" is about a dependency."""
    if len(text) > _SHORT_CHARS:
        return ()
    words = _without_politeness(phrases.spaced(text))
    installing = phrases.starts(words, _INSTALLING)
    if not (verb := installing or phrases.starts(words, _ADDING)):
        return ()
    rest = text.lower().rpartition(verb)[2].strip().removeprefix("the ")
    found = re.fullmatch(r"([a-z@][a-z0-9@/.-]+)(?: package| library| to .*| for .*)?\W*", rest)
    if not found or _is_path(name := found[1]):
        return ()
    # An ordinary word is a feature to add: "logging", "pagination", "retries".
    is_word = word_terms(name) != (name,) or f" {name} " in frequent.STEMS.replace("\n", " ")
    is_package = installing or name.endswith("js") or not (name.isalpha() and is_word)
    return _PACKAGE_WORDS if is_package else ()


def _without_politeness(words: str) -> str:
    while polite := phrases.starts(words, _POLITE):
        words = " " + words[len(polite) + 1 :].lstrip()
    return words


def _asks(words: str) -> bool:
    return (
        bool(phrases.starts(words, _ASKING))
        or phrases.has(words, _ASKING_ANYWHERE)
        or words.endswith(("不 ", "没 ", "呢 "))
    )


def _is_instruction(words: str) -> bool:
    if phrases.starts(words, _COMMANDS) or phrases.has(words, _COMMANDS_ANYWHERE):
        return True
    first_two = words.split()[:2]
    return (
        len(first_two) == 2 and first_two[1] in _OBJECTS and not phrases.starts(words, _NOT_VERBS)
    )


def is_identifier(word: str) -> bool:
    """Whether a word is a name from the code, such as `SyncWorker` or `unit_price`."""
    return word.isascii() and bool(re.search("[a-z][A-Z]|[a-z]_[a-z]", word))


def split_paths(text: str) -> tuple[str, list[str]]:
    """The text with a space in place of each file's or folder's path, and those paths."""
    if "." not in text and "/" not in text:
        return text, []
    parts = re.split(r"([A-Za-z0-9_@~./\\-]+)", text)
    paths = []
    for at in range(1, len(parts), 2):
        if _is_path(parts[at].rstrip(".")):
            paths.append(parts[at].rstrip("."))
            parts[at] = " "
    return "".join(parts), paths


def _is_path(word: str) -> bool:
    name, dot, extension = word.rpartition(".")
    if dot and name and extension in _EXTENSIONS.split():
        # "node.js" and "Next.js" are products.
        return extension != "js" or "/" in name
    folders = ("src/", "app/", "lib/", "internal/", "pkg/", "tests/", "./")
    return "//" not in word and (word.count("/") > 1 or word.startswith(folders))
