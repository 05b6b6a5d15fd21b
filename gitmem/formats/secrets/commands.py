"""Secrets known by their position in a command, an SQL statement or a call."""

from collections.abc import Iterator

from gitmem.formats.secrets import scan
from gitmem.formats.secrets.scan import MARGIN, QUOTE, Span, Value, compiled

# The arguments of one command, which a backslash can carry over to the next line.
_ARGUMENTS = r"(?:\\\r?\n|(?! \| |&&|; )[^\n]){0,400}?(?<=\s)"
_WORD = r"[^\s-]\S{0,99} "
_USER = r"""(?P<quote>["'])?[\w.@\\/${}+-]{1,99}"""
_STRING = r"""(?:"[^"\n]{0,200}"|'[^'\n]{0,200}'|[\w$.]{1,40}), ?"""
_IS_STRING = f"(?={QUOTE})"
# These end a longer name, as in `HTTPBasicAuth(`.
_CALLS = ("auth(", "credential(", "credentials(", "authentication(", "authenticate(")

# A hint that starts a word, a second hint that must follow soon, and a pattern that leads from
# the first to the password. Both hints are in lower case. `…` stands for any arguments. An
# empty named group, such as `doubtful`, selects a further check in `_is_password`.
_PLACES = (
    *((program, "-p", r"\w{0,8} …-p(?! )")
      for program in ("mysql", "mariadb", "7z", "unrar", "rar")),
    ("mysqladmin", " password ", " …password "),
    ("mongo", "-p ", r"\w{0,8} …-p "),
    ("sshpass", "-p", " -p ?"),
    ("redis-cli", "-a ", " …-a "),
    ("redis-cli", "auth ", r" …(?i:auth) (?:\w{1,30} (?=\S+\r?$))?"),
    ("curl", "-u", rf" …(?:-[a-zA-Z]{{0,4}}[uU] ?|--(?:proxy-)?user[ =]){_USER}:"),
    ("http", "-a", rf"s? …(?:-a|--auth)[ =]{_USER}:"),
    *((f"{program} login", "-p", " …-p[ =]")
      for program in ("docker", "podman", "buildah", "skopeo", "nerdctl", "registry", "az", "oc")),
    *((program, "-p", r"\w{0,4} …-P ?")
      for program in ("sqlcmd", "bcp", "osql", "mosquitto_", "ipmitool", "zip", "unzip")),
    ("twine", "-p ", " …-p "),
    ("ldap", "-w ", r"\w{3,8} …-w "),
    ("smbclient", "%", rf" …-U ?{_USER}%"),
    ("lftp", "-u ", rf" …-u {_USER},"),
    ("htpasswd", " -", rf" (?:-\w+ ){{0,3}}?-(?=\w*b)(?:\w*n\w* |\w+ "
     rf"(?:-\w+ ){{0,3}}{_WORD}){_WORD}"),
    ("openssl", "pass:", " …pass:"),
    ("openssl", " -k ", " …-k "),
    ("ssh-keygen", " -", " …-[NP] "),
    ("net user", " ", f" {_WORD}(?![/*])(?=\\S+(?: /|\\r?$|`))"),
    ("net use ", "/user:", r"[^\n]{1,200}?/user:\S{1,99} (?![/*])"),
    ("masterauth ", "", "(?P<doubtful>)"),
    ("vault login ", "", "(?P<doubtful>)"),
    ("username ", " secret ", r"\S{1,40} (?:privilege \d+ )?secret (?:\d )?(?P<doubtful>)"),
    *((call, "", _IS_STRING + "(?P<doubtful>)")
      for call in ("bcrypt.hash(", "hashsync(", "password_hash(", "make_password(")),
    ("rabbitmqctl", "_", f" (?:add_user|change_password|authenticate_user) {_WORD}"),
    ("nmcli", " password ", " …password "),
    ("wpa_passphrase", " ", f" {_WORD}"),
    ("convertto-securestring", " ", f"(?i: (?:-asplaintext |-force )*(?:-string )?){_IS_STRING}"),
    ("gh secret set", " -", " …(?:-b|--body)[ =]"),
    ("sudo", "<<<", " …-S …<<< ?"),
    ("password-stdin", "<<", rf"""[^\n<]{{0,99}}<<(?:< ?|-? ?["']?\w+["']?\r?\n{MARGIN})"""),
    *((program, "chpasswd", rf"(?: -\w+)? {_USER}:(?=[^\n]{{1,200}}\| ?(?:sudo )?chpasswd)")
      for program in ("echo", "printf")),
    *((program, "|", r"""(?: -\w+| ["']%s(?:\\n)?["'])? (?=[^\n]{1,300}\|[^\n]{0,99}"""
    r"""(?:--password-stdin"""
       r"|passwd --stdin|sudo -S|--with-token|secret (?:set|create|put)))")
      for program in ("echo", "printf")),
    *((program, "/", r"(?: -\w+){0,3} (?P<quote>['\"])?\w{1,40}/(?P<oracle>)")
      for program in ("sqlplus", "expdp", "impdp", "sqlldr", "rman target")),
    ("jdbc:oracle:", "@", r"\w{3,4}:\w{1,40}/(?P<oracle>)"),
    ("login ", "password ", rf"\S{{1,99}}(?: |\r?\n{MARGIN})password (?P<netrc>)"),
    ("identified ", "by ", r"(?i:(?:with \w{1,40} )?by (?:password )?)(?P<sql>)"),
    ("set password", "=", r"(?i: for \S{1,99} ?= ?(?:password\()?)" + _IS_STRING),
    ("login(", ",", _STRING + _IS_STRING + "(?P<doubtful>)"),
    *((f"jwt.{call}(", ",", r"(?:\{[^\n]{0,200}?\}|[\w$.]{1,40}), ?(?:key=)?" + _IS_STRING
       + "(?P<doubtful>)")
      for call in ("sign", "verify", "encode", "decode")),
    ("auth=(", ",", _STRING + _IS_STRING),
    *((call, ",", _STRING * 2 + _IS_STRING)
      for call in ("mysqli_connect(", "mysql_connect(", "mysqli(", "getconnection(", "pdo(")),
    *((call, ",", _STRING + _IS_STRING + "(?P<doubtful>)") for call in _CALLS),
)  # fmt: skip


def find(text: str, lower: str) -> Iterator[Span]:
    for hint, second, pattern in _PLACES:
        if hint in lower:
            yield from _after(text, lower, hint, second, pattern)


def _after(text: str, lower: str, hint: str, second: str, pattern: str) -> Iterator[Span]:
    done = 0
    for at in scan.find_all(lower, hint):
        end = at + len(hint)
        if at < done or lower.find(second, end, end + 400) < 0:
            continue
        if not (hint in _CALLS or scan.starts_word(text, at)):
            continue
        if hint == "http" and not text.startswith((" ", "s "), end):
            continue
        found = compiled("(?m)" + pattern.replace(" …", f"(?= ){_ARGUMENTS}")).match(text, end)
        if not found:
            continue
        marks = found.groupdict()
        quote, start = marks.get("quote"), found.end()
        value = scan.read_inside(text, start, quote) if quote else scan.read(text, start)
        if "oracle" in marks and "@" in value.text:
            value = value._replace(text=value.text.rpartition("@")[0])
        if _is_password(value, marks, text[max(at - 200, 0) : at]):
            span = scan.whole(text, value, "password")
            done = span[1]
            yield span


def _is_password(value: Value, marks: dict[str, str | None], earlier: str) -> bool:
    from gitmem.formats.secrets import values

    password = value.text
    if (
        not password
        or values.is_placeholder(password)
        or not (value.quote or password[0].isascii())
    ):
        return False
    statement = r"(?i)\b(?:(?:create|alter) (?:user|role)|grant|connect to) "
    if "sql" in marks and not compiled(statement).search(earlier):
        return value.quote == "'" and values.is_secret(value, "password", "likely")
    if "doubtful" in marks:
        return values.is_secret(value, "password", "likely")
    if "netrc" in marks and "machine " not in earlier:
        return False
    return bool(value.quote) or not compiled(r"--?[A-Za-z-]*$|[|<>&]+$").match(password)
