import tracemalloc

import pytest

import tokwidget as tw
from conversations import conversation

BIG = "{% set s = 'a' * 1000000 %}"


def render(template):
    return tw.load("french-bpe").chat(conversation("a"), chat_template=template)


def repeated(start, step):
    return (
        f"{{% set n = namespace(x={start}) %}}"
        f"{{% for i in range(99) %}}{{% set n.x = {step} %}}{{% endfor %}}{{{{ n.x }}}}"
    )


@pytest.mark.parametrize(
    "template",
    [
        "{% set r = range(9999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
        "{% set a = range(100000) | list %}{% for i in a %}{{ a | sum < 0 or '' }}{% endfor %}",
        "{% set a = range(100000) | list %}{% for i in a if -1 in a %}{% endfor %}",
        "{% set a = range(100000) | list %}{{ a | select('in', a) | list | length }}",
        "{% macro f(n) %}{{ f(n - 1) ~ f(n - 1) if n else '' }}{% endmacro %}{{ f(60) }}",
        "{% for a in [1, 2] recursive %}{{ loop([1, 2]) if loop.depth < 60 }}{% endfor %}",
    ],
)
def test_a_template_that_runs_too_long(monkeypatch, template):
    monkeypatch.setattr("tokwidget.chat.sandbox.MAX_SECONDS", 0.05)
    with pytest.raises(tw.TokwidgetError, match="ran for more than"):
        render(template)


@pytest.mark.parametrize(
    "template",
    [
        repeated("'a'", "n.x + n.x"),
        repeated("'a'", "n.x ~ n.x"),
        repeated("'a'", "'%s%s' % (n.x, n.x)"),
        repeated("'a' * 9999", "n.x + n.x[1:]"),
        repeated("['a' * 9999]", "n.x + n.x"),
        repeated("'a' * 9999", "[n.x, n.x]"),
        repeated("'a' * 9999", "dict(a=n.x, b=n.x)"),
        repeated("3", "n.x * n.x"),
        "{{ 'a'.ljust(10 ** 10) }}",
        "{{ 'a' | center(10 ** 10) }}",
        "{{ ['a'] | map('center', 10 ** 10) | list }}",
        "{{ '\t'.expandtabs(10 ** 9) }}",
        "{{ 'a\nb' | indent(10 ** 10) }}",
        "{{ '%9999999999s' % 'a' }}",
        "{{ '%*s' | format(10 ** 10, 'a') }}",
        "{{ '{:>9999999999}'.format('a') }}",
        "{{ '{:{}}'.format('a', 10 ** 10) }}",
        "{{ (1).to_bytes(10 ** 10) }}",
        "{{ 1 | round(-(10 ** 9)) }}",
        "{{ [1] | batch(10 ** 10, 0) | list }}",
        "{{ [1] | slice(10 ** 10) | list }}",
        "{{ [[1]] | tojson(indent=10 ** 10) }}",
        BIG + "{{ [s] * 99999 }}",
        BIG + "{{ s.replace('a', s) }}",
        BIG + "{{ s | replace(new=s, old='') }}",
        BIG + "{{ s.join(s) }}",
        BIG + "{{ range(9999) | map('string') | join(s) }}",
        BIG + "{{ s.translate({97: s}) }}",
        BIG + "{% for i in range(9999) %}{{ s }}{% endfor %}",
        BIG + "{% set t %}{% for i in range(99999) %}{{ s[i:] }}{% endfor %}{% endset %}",
    ],
)
def test_a_template_that_allocates(monkeypatch, template):
    monkeypatch.setattr("tokwidget.chat.sandbox.MAX_TOTAL_CHARACTERS", 100_000_000)
    tw.load("french-bpe").chat(conversation("a"), chat_template="{{ 1 }}")
    tracemalloc.start()
    try:
        with pytest.raises(tw.TokwidgetError, match=r"was stopped: .* more than"):
            render(template)
        assert tracemalloc.get_traced_memory()[1] < 200_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "template",
    [
        "{{ messages.__class__.__name__ }}",
        "{{ messages[0]['__class__'].__name__ }}",
        "{{ messages[0].content.__class__.__name__ }}",
        "{{ '{0.__class__.__name__}'.format(messages) }}",
        "{{ messages.clear() }}",
        "{{ messages[0].pop('role') }}",
        "{{ messages[0]['update'](role=1) }}",
        "{{ namespace()._values.keys() }}",
        "{% for m in messages %}{{ loop._undefined.mro() }}{% endfor %}",
    ],
)
def test_a_template_reaches_nothing_but_its_data(template):
    with pytest.raises(tw.TokwidgetError, match=r"unsafe|has no attribute"):
        render(template)
