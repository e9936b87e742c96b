"""The ways in which people write yes, no and skip."""

_YES = "1 1.0 1,0 +1 y yes t true x ✓ ✔ ☑ ja j wahr oui vrai sí si sì sim verdadero vero waar да 是 对 はい 예"
_NO = "0 0.0 0,0 n no f false ☐ nein falsch non faux não nao falso nee onwaar нет 否 不是 いいえ 아니오"

YES_NO = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
"""By the word in lower case."""
SKIP = frozenset({"skip", "skipped", "s", "?", "unsure", "跳过"})
_BLANKS = "na n/a nan null none <na> ? - – — \\n #n/a #div/0! #value! #ref! #name? #num! #null!"
MISSING = frozenset({"", *_BLANKS.split()})
"""What programs and people write in a cell that has no value."""
